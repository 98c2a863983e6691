import pytest

from support.damage import renamed
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel

RULE = "debug-runtime"


def dll_needing(library):
    return renamed(binary("pe/x64-plain.dll"), "api-ms-win-crt-convert-l1-1-0.dll", library)


def library_needing(library):
    return renamed(binary("elf/ext-libpython3.12.so"), "libpython3.12.so.1.0", library)


@pytest.mark.parametrize(
    "library",
    [
        "ucrtbased.dll",
        "VCRUNTIME140D.dll",
        "vcruntime140_1d.dll",
        "MSVCP140D.dll",
        "clang_rt.asan_dynamic-x86_64.dll",
    ],
)
def test_debug_dlls(check, library):
    assert check(make_wheel(adding={"demo/a.dll": dll_needing(library)}, platform=WINDOWS)).rules == {
        RULE: "error"
    }


@pytest.mark.parametrize("library", ["libasan.so.8", "libtsan.so.2", "libubsan.so.1", "libclang_rt.asan.so"])
def test_a_sanitizer_runtime_is_one_finding(check, library):
    run = check(
        make_wheel(adding={"demo/demo.so": library_needing(library)}, platform=LINUX, python="cp312-cp312")
    )
    assert run.rules == {RULE: "error"}
    assert library in run.only(RULE)["message"]


def test_bundling_the_runtime_does_not_help(check):
    name = "libasan-1a2b3c4d.so"
    members = {"demo/demo.so": library_needing(name), f"demo/{name}": binary("elf/x86_64-tls-static-2048.so")}
    run = check(make_wheel(adding=members, platform=LINUX, python="cp312-cp312"))
    assert run.verdicts(RULE) == [("error", "demo/demo.so")]
    assert not run.findings("static-tls")


def test_clang_links_no_runtime(check):
    module = renamed(binary("elf/ext-abi3-3.8.so"), "PyLong_FromLong", "__asan_init")
    assert check(make_wheel(adding={"demo/demo.so": module}, platform=LINUX, python="cp312-cp312")).rules == {
        RULE: "error"
    }


def test_a_sanitizer_on_macos(check):
    module = renamed(binary("macho/ext-api.so"), "@rpath/libapi.dylib", "libasan.8.dylib")
    assert check(make_wheel(adding={"demo/demo.so": module}, platform=MAC)).verdicts(RULE) == [
        ("error", "demo/demo.so")
    ]


def test_a_runtime_that_nothing_needs_and_a_similar_name(check):
    members = {
        "demo/libclang_rt.asan-x86_64.so": binary("elf/x86_64-plain.so"),
        "demo/demo.so": library_needing("libsane.so.1"),
    }
    assert not check(make_wheel(adding=members, platform=LINUX, python="cp312-cp312")).findings(RULE)


@pytest.mark.parametrize(
    ("fixture", "expected"), [("debug", [("warning", "demo/debug.so")]), ("lineinfo", [])]
)
def test_device_code_built_for_debugging(check, fixture, expected):
    assert (
        check(make_wheel(fixture=f"cuda/{fixture}.so", platform="manylinux_2_36_x86_64")).verdicts(RULE)
        == expected
    )
