import pytest

from support.damage import renamed
from support.platforms import LINUX, MAC, MUSL, WINDOWS
from support.wheels import binary, make_wheel

ANDROID, PYODIDE = "android_24_x86_64", "pyemscripten_2025_0_wasm32"
EXTENSIONS = {
    LINUX: "elf/ext-abi3-3.8.so",
    MUSL: "elf/ext-musl.so",
    MAC: "macho/ext-arm64.so",
    WINDOWS: "pe/ext-abi3.pyd",
    ANDROID: "elf/x86_64-tls-dynamic-2048.so",
    PYODIDE: "wasm/ext-emscripten.so",
}


def extension(python, platform, *suffixes, fixture=None, **options):
    data = binary(fixture or EXTENSIONS[platform])
    return make_wheel(
        adding={f"demo/demo{suffix}": data for suffix in suffixes},
        platform=platform,
        python=python,
        **options,
    )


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
        ("cp315-abi3.abi3t", MAC, ".abi3.so"),
        ("cp313-cp313", ANDROID, ".cpython-313-x86_64-linux-gnu.so"),
        ("cp313-cp313", ANDROID, ".cpython-313-aarch64-linux-android.so"),
        ("cp314-cp314", ANDROID, ".cpython-313-x86_64-linux-android.so"),
        ("cp313-cp313", PYODIDE, ".cpython-312-wasm32-emscripten.so"),
    ],
)
def test_suffix_that_an_admitted_python_cannot_import(check, python, platform, suffix):
    run = check(extension(python, platform, suffix))
    assert run.verdicts("extension-suffix") == [("error", f"demo/demo{suffix}")]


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
        ("cp313-cp313", ANDROID, [".cpython-313-x86_64-linux-android.so"]),
        ("cp312-cp312", ANDROID, [".cpython-312.so"]),
        ("cp313-cp313", PYODIDE, [".cpython-313-wasm32-emscripten.so"]),
    ],
)
def test_importable_suffixes(check, python, platform, suffixes):
    assert check(extension(python, platform, *suffixes)).rules == {}


def test_a_cpu_that_is_not_known_may_have_any_triplet(check):
    path = extension(
        "cp311-cp311",
        "linux_armv5l",
        ".cpython-311-arm-linux-gnueabi.so",
        fixture="elf/armv7l-tls-static-2048.so",
    )
    assert not check(path).findings("extension-suffix")
    path = extension(
        "cp311-cp311",
        "linux_armv5l",
        ".cpython-310-arm-linux-gnueabi.so",
        fixture="elf/armv7l-tls-static-2048.so",
    )
    assert check(path).findings("extension-suffix")


@pytest.mark.parametrize(
    ("platform", "fixture", "suffix"),
    [
        (PYODIDE, "elf/ext-abi3-3.8.so", ".cpython-313-x86_64-linux-gnu.so"),
        (PYODIDE, "elf/ext-abi3-3.8.so", ".cpython-313-wasm32-emscripten.so"),
        ("wasi_0_0_0_wasm32", "elf/ext-abi3-3.8.so", ".so"),
        (LINUX, "wasm/ext-emscripten.so", ".cpython-313-wasm32-emscripten.so"),
        (LINUX, "wasm/ext-emscripten.so", ".abi3.so"),
    ],
)
def test_webassembly_and_machine_code_do_not_mix(check, platform, fixture, suffix):
    run = check(extension("cp313-cp313", platform, suffix, fixture=fixture))
    assert run.verdicts("extension-suffix") == [("error", f"demo/demo{suffix}")]


def test_ctypes_library_may_have_any_suffix(check):
    name = "demo.cpython-310-x86_64-linux-gnu.so"
    members = {
        "demo/__init__.py": f"import ctypes\nctypes.CDLL(__path__[0] + '/{name}')\n",
        f"demo/{name}": binary("elf/x86_64-plain.so"),
    }
    assert check(make_wheel(adding=members, platform=LINUX)).rules == {}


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
    assert check(path).verdicts("abi3-violation") == [("error", f"demo/demo{suffix}")]
    assert symbol in wheelaudit("check", path).out


@pytest.mark.parametrize(
    ("python", "fixture"), [("cp310-abi3", "ext-abi3-3.10"), ("cp312-cp312", "ext-unstable")]
)
def test_symbols_that_the_tag_allows(check, python, fixture):
    assert check(extension(python, LINUX, ".so", fixture=f"elf/{fixture}.so")).rules == {}


@pytest.mark.parametrize(("requires_python", "severity"), [(">=3.9", "error"), (">=3.10", "warning")])
def test_a_newer_symbol_is_a_warning_where_requires_python_keeps_older_pythons_out(
    check, requires_python, severity
):
    path = extension(
        "cp39-abi3", LINUX, ".abi3.so", fixture="elf/ext-abi3-3.10.so", requires_python=requires_python
    )
    assert check(path).rules == {"abi3-violation": severity}


@pytest.mark.parametrize(("external", "severity"), [("libapi.so", "warning"), ("libother.so", "error")])
def test_an_unstable_symbol_is_a_warning_where_another_library_may_define_it(
    check, configure, external, severity
):
    configure(f'[tool.wheelaudit]\nexternal-libraries = ["{external}"]')
    module = renamed(binary("elf/ext-api.so"), "api_added", "PyApi_New")
    run = check(make_wheel(adding={"demo/demo.abi3.so": module}, platform=LINUX, python="cp39-abi3"))
    assert run.verdicts("abi3-violation") == [(severity, "demo/demo.abi3.so")]


@pytest.mark.parametrize("function", ["PyModule_Create2", "PyModuleDef_Init"])
@pytest.mark.parametrize(
    ("python", "suffix", "at_fault"),
    [
        ("cp315-abi3.abi3t", ".abi3t.so", True),
        ("cp315-abi3t", ".so", True),
        ("cp315-abi3", ".abi3.so", False),
        ("cp315-cp315t", ".so", False),
    ],
)
def test_a_module_definition_under_abi3t(check, function, python, suffix, at_fault):
    module = renamed(binary("elf/ext-abi3-3.8.so"), "PyModule_Create2", function)
    run = check(make_wheel(adding={f"demo/demo{suffix}": module}, platform=LINUX, python=python))
    assert run.rules == ({"abi3-violation": "error"} if at_fault else {})


def test_py_symbol_that_the_wheel_defines(check):
    members = {
        "demo/demo.abi3.so": renamed(binary("elf/ext-unstable.so"), "PyUnicode_New", "PyOwn_New"),
        "demo/libown.so": renamed(binary("elf/x86_64-plain.so"), "demo_value", "PyOwn_New"),
    }
    assert check(make_wheel(adding=members, platform=LINUX, python="cp310-abi3")).rules == {}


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


def importing(dll):
    """A module that needs this interpreter DLL alone."""
    module = renamed(binary("pe/ext-abi3.pyd"), "python3.dll", "user32.dll")
    return renamed(module, "api-ms-win-crt-convert-l1-1-0.dll", dll)


@pytest.mark.parametrize(
    ("python", "dll", "fits"),
    [
        ("cp310-abi3", "python3t.dll", False),
        ("cp314-cp314", "python3t.dll", False),
        ("cp315-abi3", "python3t.dll", True),
        ("cp315-abi3.abi3t", "python3t.dll", True),
        ("cp315-abi3.abi3t", "python3.dll", False),
        ("cp313-cp313t", "python313.dll", False),
        ("cp313-cp313t", "python313t.dll", True),
        ("cp312-cp312", "python312_d.dll", False),
        ("cp312-cp312", "python-native.dll", False),
        ("graalpy312-graalpy250_312_native", "python-native.dll", True),
        ("graalpy312-graalpy250_312_native", "python312.dll", False),
        ("pp311-pypy311_pp73", "libpypy3.11-c.dll", True),
    ],
)
def test_the_dll_of_each_interpreter(check, python, dll, fits):
    run = check(make_wheel(adding={"demo/demo.pyd": importing(dll)}, platform=WINDOWS, python=python))
    assert not run.findings("library-missing")
    assert run.verdicts("links-libpython") == ([] if fits else [("error", "demo/demo.pyd")])


@pytest.mark.parametrize(("library", "is_missing"), [("libssl_python.so", False), ("libssl.so", True)])
def test_libraries_of_python_for_android(check, library, is_missing):
    module = renamed(binary("elf/ext-libpython3.12.so"), "libpython3.12.so.1.0", library)
    run = check(
        make_wheel(
            adding={"demo/demo.so": renamed(module, "libc.so.6", "libc.so")},
            platform=ANDROID,
            python="cp313-cp313",
        )
    )
    assert bool(run.findings("library-missing")) == is_missing


def test_android_must_link_libpython(check):
    path = extension("cp312-cp312", "android_24_x86_64", ".so", fixture="elf/ext-libpython3.12.so")
    assert not check(path).findings("links-libpython")


def test_bundled_libpython(check):
    members = {
        "demo/demo.so": binary("elf/ext-libpython3.12.so"),
        "demo/libpython3.12.so.1.0": binary("elf/x86_64-plain.so"),
    }
    assert not check(make_wheel(adding=members, platform=LINUX, python="cp312-cp312")).findings(
        "links-libpython"
    )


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


def test_builds_for_several_pythons_are_a_fault_under_the_tag_of_one(check):
    members = {"demo/new.pyd": importing("python312.dll"), "demo/old.pyd": importing("python311.dll")}
    run = check(make_wheel(adding=members, platform=WINDOWS, python="cp312-cp312"))
    assert run.verdicts("links-libpython") == [("error", "demo/old.pyd")]
