import pytest

from support.host import LINUX, MAC, MUSL, WINDOWS, renamed, verdicts, wheel
from support.wheels import binary, make_wheel

EXTENSIONS = {
    LINUX: "elf/ext-abi3-3.8.so",
    MUSL: "elf/ext-musl.so",
    MAC: "macho/ext-arm64.so",
    WINDOWS: "pe/ext-abi3.pyd",
}


def extension(python, platform, *suffixes, fixture=None, **options):
    data = binary(fixture or EXTENSIONS[platform])
    return wheel({f"demo/demo{suffix}": data for suffix in suffixes}, platform, python, **options)


@pytest.mark.parametrize(
    ("python", "platform", "suffix"),
    [
        ("cp312-cp312", LINUX, ".cpython-311-x86_64-linux-gnu.so"),
        ("cp312-cp312", LINUX, ".cpython-312-aarch64-linux-gnu.so"),
        ("cp312-cp312", LINUX, ".cpython-312-darwin.so"),
        ("cp310-abi3", LINUX, ".cpython-310-x86_64-linux-gnu.so"),
        ("py3-none", LINUX, ".cpython-312-x86_64-linux-gnu.so"),
        ("cp311.cp312-cp311.cp312", LINUX, ".cpython-312-x86_64-linux-gnu.so"),
        ("cp313-cp313t", LINUX, ".cpython-313-x86_64-linux-gnu.so"),
        ("pp311-pypy311_pp73", LINUX, ".cpython-311-x86_64-linux-gnu.so"),
        ("cp311-cp311", MUSL, ".cpython-311-x86_64-linux-gnu.so"),
        ("cp312-cp312", MAC, ".cpython-311-darwin.so"),
        ("cp312-cp312", WINDOWS, ".cp311-win_amd64.pyd"),
        ("cp312-cp312", WINDOWS, ".cp312-win32.pyd"),
        ("cp310-abi3", WINDOWS, ".abi3.pyd"),
    ],
)
def test_suffix_that_an_admitted_python_cannot_import(check, python, platform, suffix):
    run = check(extension(python, platform, suffix))
    assert verdicts(run, "extension-suffix") == [("error", f"demo/demo{suffix}")]


@pytest.mark.parametrize(
    ("python", "platform", "suffixes"),
    [
        ("cp312-cp312", LINUX, [".cpython-312-x86_64-linux-gnu.so"]),
        ("cp313-cp313t", LINUX, [".cpython-313t-x86_64-linux-gnu.so"]),
        ("cp37-cp37m", LINUX, [".cpython-37m-x86_64-linux-gnu.so"]),
        ("cp312-cp312", LINUX, [".so"]),
        ("cp312-cp312", LINUX, [".abi3.so"]),
        ("cp38-abi3", LINUX, [".abi3.so"]),
        ("pp311-pypy311_pp73", LINUX, [".pypy311-pp73-x86_64-linux-gnu.so"]),
        ("cp311.cp312-cp311.cp312", MAC, [".cpython-311-darwin.so", ".cpython-312-darwin.so"]),
        ("py3-none", MAC, [".cpython-311-darwin.so", ".cpython-312-darwin.so"]),
        ("cp310-cp310", MUSL, [".cpython-310-x86_64-linux-gnu.so"]),
        ("cp311-cp311", MUSL, [".cpython-311-x86_64-linux-musl.so"]),
        ("cp38-abi3", WINDOWS, [".pyd"]),
        ("cp312-cp312", WINDOWS, [".cp312-win_amd64.pyd"]),
    ],
)
def test_importable_suffixes(check, python, platform, suffixes):
    assert check(extension(python, platform, *suffixes)).rules == {}


def test_ctypes_library_may_have_any_suffix(check):
    path = extension("py3-none", LINUX, ".cpython-310-x86_64-linux-gnu.so", fixture="elf/x86_64-plain.so")
    assert check(path).rules == {}


def test_requires_python_narrows_what_the_tag_admits(check):
    path = extension("py3-none", MAC, ".cpython-312-darwin.so", requires_python="==3.12.*")
    assert check(path).rules == {}


@pytest.mark.parametrize(
    ("fixture", "platform", "suffix", "symbol"),
    [
        ("elf/ext-unstable.so", LINUX, ".abi3.so", "PyUnicode_New"),
        ("elf/ext-abi3-3.10.so", LINUX, ".abi3.so", "PyModule_AddObjectRef"),
        ("macho/ext-unstable.so", MAC, ".abi3.so", "PyUnicode_New"),
        ("pe/ext-abi3-unstable.pyd", WINDOWS, ".pyd", "PyUnicode_New"),
    ],
)
def test_symbol_outside_the_stable_abi(check, wheelaudit, fixture, platform, suffix, symbol):
    path = extension("cp39-abi3", platform, suffix, fixture=fixture)
    assert verdicts(check(path), "abi3-violation") == [("error", f"demo/demo{suffix}")]
    assert symbol in wheelaudit("check", path).out


@pytest.mark.parametrize(
    ("python", "fixture"), [("cp310-abi3", "ext-abi3-3.10"), ("cp312-cp312", "ext-unstable")]
)
def test_symbols_that_the_tag_allows(check, python, fixture):
    assert check(extension(python, LINUX, ".so", fixture=f"elf/{fixture}.so")).rules == {}


def test_py_symbol_that_the_wheel_defines(check):
    members = {
        "demo/demo.abi3.so": renamed(binary("elf/ext-unstable.so"), "PyUnicode_New", "PyOwn_New"),
        "demo/libown.so": renamed(binary("elf/x86_64-plain.so"), "demo_value", "PyOwn_New"),
    }
    assert check(wheel(members, LINUX, "cp310-abi3")).rules == {}


@pytest.mark.parametrize(
    ("fixture", "python", "platform", "suffix", "library"),
    [
        ("elf/ext-libpython3.12.so", "cp312-cp312", LINUX, ".so", "libpython3.12.so.1.0"),
        ("macho/ext-python-framework.so", "cp312-cp312", MAC, ".so", "Python.framework"),
        ("pe/ext-python311.pyd", "cp312-cp312", WINDOWS, ".pyd", "python311.dll"),
        ("pe/ext-python311.pyd", "cp311-abi3", WINDOWS, ".pyd", "python311.dll"),
        ("pe/ext-python312.pyd", "py3-none", WINDOWS, ".pyd", "python312.dll"),
    ],
)
def test_links_libpython(check, fixture, python, platform, suffix, library):
    run = check(extension(python, platform, suffix, fixture=fixture))
    assert run.rules == {"links-libpython": "error"}
    assert library in run.only("links-libpython")["message"]


def test_windows_links_the_tags_own_dll(check):
    assert check(extension("cp312-cp312", WINDOWS, ".pyd", fixture="pe/ext-python312.pyd")).rules == {}


def test_android_must_link_libpython(check):
    path = extension("cp312-cp312", "android_24_x86_64", ".so", fixture="elf/ext-libpython3.12.so")
    assert not check(path).findings("links-libpython")


def test_bundled_libpython(check):
    members = {
        "demo/demo.so": binary("elf/ext-libpython3.12.so"),
        "demo/libpython3.12.so.1.0": binary("elf/x86_64-plain.so"),
    }
    assert not check(wheel(members, LINUX, "cp312-cp312")).findings("links-libpython")


@pytest.mark.parametrize(
    ("names", "tag", "at_fault"),
    [
        (
            ["a/demo.cpython-311-x86_64-linux-gnu.so", "b/demo.cpython-312-x86_64-linux-gnu.so"],
            "cp312-cp312",
            1,
        ),
        (
            ["a/py311/demo.cpython-311-x86_64-linux-gnu.so", "a/py312/demo.cpython-312-x86_64-linux-gnu.so"],
            "cp311.cp312-cp311.cp312",
            0,
        ),
        (
            ["a/demo.cpython-311-x86_64-linux-gnu.so", "a/demo.cpython-312-x86_64-linux-gnu.so"],
            "cp311-abi3",
            2,
        ),
        (["a/demo.pypy39-pp73-x86_64-linux-gnu.so"], "pp310-pypy310_pp73", 1),
        (["a/demo.pypy310-pp73-x86_64-linux-gnu.so"], "pp310-pypy310_pp73", 0),
    ],
)
def test_copies_of_a_module(check, names, tag, at_fault):
    found = check(
        make_wheel(
            "dist", dict.fromkeys(names, binary("elf/ext-abi3-3.8.so")), tag=f"{tag}-manylinux_2_17_x86_64"
        )
    ).findings("extension-suffix")
    assert [member for finding in found for member in finding["members"]] == names[:at_fault]


def test_foreign_module_under_this_platforms_suffix(check):
    members = {
        "a/liba.so": binary("elf/x86_64-plain.so"),
        "a/demo.cpython-312-x86_64-linux-gnu.so": binary("macho/ext-x86_64.so"),
    }
    assert (
        check(make_wheel("dist", members, tag="cp312-cp312-manylinux_2_17_x86_64")).rules["extension-suffix"]
        == "error"
    )
