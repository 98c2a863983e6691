"""What `check` calls an error, `matrix` refuses or doubts, on the machines where it matters."""

import pytest

from support.damage import renamed
from support.platforms import LINUX, MAC, MUSL, WINDOWS
from support.wheels import binary, make_wheel


def answer(wheelaudit, path, python, platform):
    run = wheelaudit("matrix", path, "--python", python, "--platform", platform, "--format", "json")
    [row] = run.json["rows"]
    return row["answer"]


@pytest.mark.parametrize(
    ("fixture", "tags", "python", "machine", "expected"),
    [
        ("elf/x86_64-tls-static-2048.so", f"py3-none-{LINUX}", "3.12", LINUX, "no"),
        ("elf/x86_64-tls-static-64.so", f"py3-none-{LINUX}.{MUSL}", "3.12", LINUX, "yes"),
        ("elf/x86_64-tls-static-64.so", f"py3-none-{LINUX}.{MUSL}", "3.12", MUSL, "no"),
        ("macho/ext-repeated-rpath-sdk26.so", f"py3-none-{MAC}", "3.12", "macosx_15_3_arm64", "yes"),
        ("macho/ext-repeated-rpath-sdk26.so", f"py3-none-{MAC}", "3.12", "macosx_15_4_arm64", "no"),
        ("macho/ext-repeated-rpath-sdk14.so", f"py3-none-{MAC}", "3.12", "macosx_15_4_arm64", "yes"),
        ("elf/ext-abi3-3.8.so", f"cp315-abi3.abi3t-{LINUX}", "3.15", LINUX, "yes"),
        ("elf/ext-abi3-3.8.so", f"cp315-abi3.abi3t-{LINUX}", "3.15t", LINUX, "no"),
        ("elf/ext-libpython3.12.so", f"py3-none-{LINUX}", "3.11", LINUX, "no"),
        ("elf/ext-libpython3.12.so", f"py3-none-{LINUX}", "3.12", LINUX, "unknown"),
        ("elf/x86_64-zlib-blacklisted.so", f"py3-none-{LINUX}", "3.12", LINUX, "unknown"),
        ("pe/needs-ucrtbased.dll", f"py3-none-{WINDOWS}", "3.12", WINDOWS, "unknown"),
        ("pe/ext-abi3.pyd", f"py3-none-{WINDOWS}", "3.13", WINDOWS, "yes"),
        ("pe/ext-abi3.pyd", f"py3-none-{WINDOWS}", "3.13t", WINDOWS, "no"),
    ],
)
def test_the_answer_on_one_machine(wheelaudit, fixture, tags, python, machine, expected):
    python_tags, _, platform = tags.rpartition("-")
    name = "demo/demo.pyd" if platform == WINDOWS else "demo/demo.so"
    path = make_wheel(adding={name: binary(fixture)}, platform=platform, python=python_tags)
    assert answer(wheelaudit, path, python, machine) == expected


def test_a_sanitizer_build(wheelaudit):
    module = renamed(binary("elf/ext-libpython3.12.so"), "libpython3.12.so.1.0", "libasan.so.8")
    assert (
        answer(wheelaudit, make_wheel(adding={"demo/demo.so": module}, platform=LINUX), "3.12", LINUX)
        == "unknown"
    )
