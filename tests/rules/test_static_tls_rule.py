import pytest

from support import compiler
from support.damage import patched, program_header, renamed
from support.importing import import_error
from support.platforms import LINUX, MUSL
from support.wheels import binary, make_wheel

PT_TLS, P_MEMSZ = 7, 40
MODULE = "demo/demo.so"


def with_block(size):
    """An extension module with this many bytes of initial-exec thread storage."""
    data = binary("elf/x86_64-tls-static-2048.so")
    return patched(data, program_header(data, PT_TLS) + P_MEMSZ, "<Q", size)


def severities(run):
    return [finding["severity"] for finding in run.findings("static-tls")]


@pytest.mark.parametrize(
    ("size", "platform", "expected"),
    [
        (256, LINUX, []),
        (1712, LINUX, ["warning"]),
        (1713, LINUX, ["error"]),
        (8, MUSL, ["error"]),
        (8, f"{LINUX}.{MUSL}", ["error"]),
        (8, "android_24_x86_64", ["error"]),
    ],
)
def test_what_each_loader_keeps(check, size, platform, expected):
    assert severities(check(make_wheel(adding={MODULE: with_block(size)}, platform=platform))) == expected


@pytest.mark.parametrize("cpu", ["aarch64", "i686", "s390x"])
def test_other_cpus(check, cpu):
    path = make_wheel(
        adding={MODULE: binary(f"elf/{cpu}-tls-static-2048.so")}, platform=f"manylinux_2_17_{cpu}"
    )
    assert severities(check(path)) == ["error"]


@pytest.mark.parametrize("platform", [LINUX, MUSL])
@pytest.mark.parametrize("fixture", ["x86_64-tls-dynamic-2048.so", "x86_64-tls-foreign.so"])
def test_dynamic_storage_and_another_librarys(check, fixture, platform):
    assert severities(check(make_wheel(adding={MODULE: binary(f"elf/{fixture}")}, platform=platform))) == []


def test_a_library_that_a_module_needs(check):
    members = {MODULE: binary("elf/ext-api.so"), "demo/libapi.so": with_block(4096)}
    assert check(make_wheel(adding=members, platform=LINUX)).verdicts("static-tls") == [
        ("error", "demo/libapi.so")
    ]


def test_a_library_that_no_module_needs(check):
    run = check(make_wheel(adding={"demo/libplugin.so": with_block(4096)}, platform=LINUX))
    assert run.rules == {"static-tls": "warning"}


@pytest.mark.parametrize(("name", "expected"), [("libmalloc.so", []), ("libapi.so", ["error"])])
def test_an_allocator_is_for_preloading_unless_a_module_needs_it(check, name, expected):
    allocator = renamed(with_block(4096), "demo_block", "malloc")
    members = {MODULE: binary("elf/ext-api.so"), f"demo/{name}": allocator}
    assert severities(check(make_wheel(adding=members, platform=LINUX))) == expected


def test_a_programs_library_is_loaded_at_the_start(check):
    program = renamed(binary("elf/x86_64-program-dynamic"), "libc.so.6", "$ORIGIN/a")
    members = {"demo/tool": program, "demo/a": with_block(4096)}
    assert severities(check(make_wheel(adding=members, platform=LINUX))) == []


@pytest.mark.parametrize(("second_size", "expected"), [(500, []), (900, [("error", "demo/libapi.so")])])
def test_the_libraries_of_one_import_share_the_reserve(check, second_size, expected):
    members = {
        MODULE: renamed(binary("elf/ext-api.so"), "libc.so.6", "libb.so"),
        "demo/libapi.so": with_block(1000),
        "demo/libb.so": with_block(second_size),
    }
    assert check(make_wheel(adding=members, platform=LINUX)).verdicts("static-tls") == expected


def block_of(size):
    block = f'__thread char block[{size}] __attribute__((tls_model("initial-exec")));'
    return block + "char *use(void) { return block; }"


@compiler.needs("gcc")
@pytest.mark.parametrize(("names", "expected"), [(["one"], []), (["one", "two"], ["error"])])
def test_the_modules_that_a_package_imports_share_the_reserve(check, names, expected):
    members = {f"demo/{name}.so": compiler.module(block_of(1000), name=name) for name in ("one", "two")}
    members["demo/__init__.py"] = f"from . import {', '.join(names)}\n"
    wheel = make_wheel("dist", members, tag=compiler.HOST_TAG)
    assert (import_error("import demo", wheel) is None) == (not expected)
    assert severities(check(wheel)) == expected


@compiler.needs("gcc")
def test_a_library_that_the_code_opens(check):
    init = "import ctypes\nctypes.CDLL(__path__[0] + '/libwork.so')\n"
    members = {"demo/__init__.py": init, "demo/libwork.so": compiler.library(block_of(4096))}
    wheel = make_wheel("dist", members, tag=compiler.HOST_TAG)
    assert "static TLS" in import_error("import demo", wheel)
    assert severities(check(wheel)) == ["error"]
