"""Which Python a needed libpython belongs to."""

import pytest

from support.damage import renamed
from support.matrix import ask
from support.platforms import LINUX, MAC
from support.wheels import binary, make_wheel

ANSWERS = [("3.11", "no"), ("3.12", "unknown")]


@pytest.mark.parametrize(("python", "expected"), ANSWERS)
def test_digits_in_its_folder_are_no_version(wheelaudit, python, expected):
    module = renamed(binary("elf/ext-libpython3.12.so"), "libpython3.12.so.1.0", "/64/libpython3.12.so")
    wheel = make_wheel(adding={"demo/demo.so": module}, platform=LINUX)
    assert ask(wheelaudit, wheel, python=python, platform=LINUX)["answer"] == expected


@pytest.mark.parametrize(("python", "expected"), ANSWERS)
def test_a_framework_has_its_version_in_a_folder(wheelaudit, python, expected):
    wheel = make_wheel(adding={"demo/demo.so": binary("macho/ext-python-framework.so")}, platform=MAC)
    assert ask(wheelaudit, wheel, python=python, platform=MAC)["answer"] == expected
