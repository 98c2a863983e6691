"""A Python that no name table covers is said to be unchecked."""

import pytest

from support.platforms import LINUX, WINDOWS
from support.wheels import binary, make_wheel

CODE = {"demo/__init__.py": "import json\n"}
IMPORTS, SYMBOLS = "Imports from the standard library", "Symbols of the C API"


def unchecked(run):
    return [sentence for sentence in run.json["left_out"] if "no table of names" in sentence]


@pytest.mark.parametrize(
    ("python", "name", "subjects"),
    [
        ("cp320-cp320", "Python 3.20", [IMPORTS, SYMBOLS]),
        ("cp320-cp320t", "Python 3.20t", [IMPORTS, SYMBOLS]),
        ("pp311-pypy311_pp73", "pp311", [IMPORTS, SYMBOLS]),
        ("cp27-cp27mu", "cp27", [IMPORTS, SYMBOLS]),
        ("cp37-cp37m", "Python 3.7", [IMPORTS]),
        ("cp37-abi3", "", []),
        ("cp315-cp315t", "", []),
    ],
)
@pytest.mark.parametrize("platform", [LINUX, WINDOWS])
def test_a_wheel_with_an_extension(check, platform, python, name, subjects):
    member, fixture = (
        ("demo.so", "elf/ext-abi3-3.8.so") if platform == LINUX else ("demo.pyd", "pe/ext-abi3.pyd")
    )
    wheel = make_wheel("dist", {**CODE, f"demo/{member}": binary(fixture)}, tag=f"{python}-{platform}")
    assert unchecked(check(wheel)) == [
        f"{subject} were not checked for {name} (no table of names)." for subject in subjects
    ]


@pytest.mark.parametrize(("requires_python", "count"), [("", 0), (">=3.15", 0), (">=3.20", 1)])
def test_a_pure_wheel(check, requires_python, count):
    assert len(unchecked(check(make_wheel("dist", CODE, requires_python=requires_python)))) == count


def test_nothing_is_said_where_the_rules_are_off(check):
    assert not unchecked(check(make_wheel("dist", CODE, tag="cp320-none-any"), "--select", "record-*"))
