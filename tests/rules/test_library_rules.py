import pytest

from support.damage import renamed
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel, member_of

MID, LEAF = binary("elf/libmid.so.1"), binary("elf/libleaf.so.1")
REPAIRED = {"demo.libs/libmid.so.1": MID, "demo.libs/libleaf.so.1": LEAF}
DELOCATED = {f"demo/.dylibs/{name}": binary(f"macho/{name}") for name in ("libmid.dylib", "libleaf.dylib")}


def needing(library, platform=LINUX, **options):
    data = renamed(binary("elf/needs-absolute.so"), "/opt/vendor/lib/libleaf.so.1", library)
    return make_wheel(adding={"demo/top.so": data}, platform=platform, **options)


@pytest.mark.parametrize(
    ("fixture", "platform", "library"),
    [
        ("elf/top-rpath.so", LINUX, "libmid.so.1"),
        ("macho/top-rpath.dylib", MAC, "libmid.dylib"),
        ("macho/needs-loader-path.dylib", MAC, "libleaf.dylib"),
        ("pe/needs-helper.dll", WINDOWS, "helper.dll"),
    ],
)
def test_library_with_no_provider(check, fixture, platform, library):
    run = check(make_wheel(fixture=fixture, platform=platform))
    assert run.verdicts("library-missing") == [("error", member_of(fixture))]
    assert library in run.only("library-missing")["message"]


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("macho/weak-loads-optional.dylib", MAC),
        ("pe/delay-loads-optional.dll", WINDOWS),
        ("elf/top-rpath-sibling.so", LINUX),
    ],
)
def test_doubtful_need_is_a_warning(check, fixture, platform):
    assert check(make_wheel(fixture=fixture, platform=platform)).rules == {"library-missing": "warning"}


@pytest.mark.parametrize("platform", [WINDOWS, MAC])
def test_needs_of_a_foreign_binary_are_warnings(check, platform):
    assert check(make_wheel(fixture="elf/top-rpath.so", platform=platform)).rules == {
        "foreign-binary": "error",
        "library-missing": "warning",
    }


def test_needs_of_a_program_in_a_pure_wheel_are_warnings(check):
    program = renamed(binary("pe/x64-program.exe"), "KERNEL32.dll", "unknown.dll")
    assert check(make_wheel(adding={"demo/run.exe": program})).rules == {"library-missing": "warning"}


@pytest.mark.parametrize(
    "library", ["ld-linux-x86-64.so.2", "libm.so.6", "libstdc++.so.6", "libz.so.1", "libGL.so.1"]
)
def test_system_libraries(check, library):
    assert check(needing(library), "--ignore", "symbol-undefined").rules == {}


@pytest.mark.parametrize("library", ["libssl.so.3", "libgomp.so.1", "libcrypt.so.1"])
def test_common_libraries_that_the_policy_lacks(check, library):
    assert check(needing(library)).rules == {"library-missing": "error"}


def test_external_libraries(check, configure):
    configure('tool.wheelaudit.external-libraries = ["libmid.so.*"]')
    assert check(needing("libmid.so.1")).rules == {}
    assert check(needing("libleaf.so.1")).rules == {"library-missing": "error"}


@pytest.mark.parametrize(
    ("fixture", "platform", "package"),
    [
        ("elf/needs-libtorch.so", LINUX, "torch"),
        ("elf/needs-cudart12.so", LINUX, "nvidia-cuda-runtime-cu12"),
        ("elf/needs-cudart12.so", LINUX, "torch"),
        ("pe/needs-cudart12.dll", WINDOWS, "torch"),
    ],
)
def test_library_of_a_package_must_be_required(check, fixture, platform, package):
    assert check(make_wheel(fixture=fixture, platform=platform)).rules == {"library-undeclared": "warning"}
    assert (
        check(make_wheel(fixture=fixture, platform=platform, requires=[f"{package.upper()}>=2"])).rules == {}
    )


def test_torch_brings_openmp(check):
    assert check(needing("libgomp.so.1", requires=["torch"])).rules == {}


@pytest.mark.parametrize("library", ["libcuda.so.1", "libamdhip64.so.6", "libibverbs.so.1"])
def test_drivers_and_vendor_stacks_are_notes(check, library):
    run = check(needing(library))
    assert run.rules == {}
    assert run.verdicts("library-undeclared") == [("note", "demo/top.so")]


def test_rpath_is_inherited(check):
    assert (
        check(
            make_wheel(adding={"demo/top.so": binary("elf/top-rpath.so"), **REPAIRED}, platform=LINUX)
        ).rules
        == {}
    )


def test_runpath_is_not_inherited(check):
    run = check(make_wheel(adding={"demo/top.so": binary("elf/top-runpath.so"), **REPAIRED}, platform=LINUX))
    assert run.rules == {"library-unreachable": "warning"}
    assert run.only("library-unreachable")["members"] == ["demo.libs/libmid.so.1"]


@pytest.mark.parametrize(
    ("member", "fixture"),
    [
        ("demo.libs/top.so", "top-no-path"),
        ("demo/deeper/top.so", "top-rpath"),
        ("demo/top.so", "top-rpath-origin"),
    ],
)
def test_elf_library_off_the_search_path(check, member, fixture):
    run = check(
        make_wheel(
            adding={member: binary(f"elf/{fixture}.so"), "demo.libs/libmid.so.1": LEAF}, platform=LINUX
        )
    )
    assert run.verdicts("library-unreachable") == [("warning", member)]


@pytest.mark.parametrize(
    ("top", "libraries", "rules"),
    [
        ("demo-1.0.data/platlib/demo", "demo.libs", {}),
        ("demo", "demo-1.0.data/purelib/demo.libs", {}),
        ("demo-1.0.data/scripts", "demo-1.0.data/data/demo.libs", {}),
        ("demo", "demo-1.0.data/data/demo.libs", {"library-unreachable": "warning"}),
    ],
)
def test_search_follows_the_installed_layout(check, top, libraries, rules):
    members = {
        f"{top}/top.so": binary("elf/top-rpath.so"),
        f"{libraries}/libmid.so.1": MID,
        f"{libraries}/libleaf.so.1": LEAF,
    }
    assert check(make_wheel(adding=members, platform=LINUX)).rules == rules


def test_libraries_that_need_each_other(check):
    members = {
        "demo/top.so": binary("elf/top-rpath.so"),
        **REPAIRED,
        "demo.libs/libleaf.so.1": binary("elf/top-no-path.so"),
    }
    assert check(make_wheel(adding=members, platform=LINUX), "--ignore", "symbol-undefined").rules == {}


def test_cycle_with_no_search_path(check):
    members = {"demo/libmid.so.1": MID, "demo/libleaf.so.1": binary("elf/top-no-path.so")}
    assert check(make_wheel(adding=members, platform=LINUX)).verdicts("library-unreachable") == [
        ("warning", *sorted(members))
    ]


@pytest.mark.parametrize("fixture", ["top-rpath", "needs-loader-path"])
def test_dyld_search(check, fixture):
    members = {
        "demo/top.dylib": binary("macho/top-rpath.dylib"),
        "demo/other.dylib": binary(f"macho/{fixture}.dylib"),
    }
    assert check(make_wheel(adding={**members, **DELOCATED}, platform=MAC)).rules == {}


def test_rpath_name_with_no_lc_rpath(check):
    run = check(
        make_wheel(adding={"demo/top.dylib": binary("macho/top-no-rpath.dylib"), **DELOCATED}, platform=MAC)
    )
    assert run.rules == {"library-unreachable": "warning"}
    assert "demo/top.dylib" in run.only("library-unreachable")["members"]


@pytest.mark.parametrize("member", ["demo/helper.dll", "demo/HELPER.DLL", "demo.libs/deep/Helper.dll"])
def test_windows_searches_any_folder_in_any_case(check, member):
    members = {"demo/top.dll": binary("pe/needs-helper.dll"), member: binary("pe/helper.dll")}
    assert check(make_wheel(adding=members, platform=WINDOWS)).rules == {}


def test_linux_minds_case(check):
    members = {"demo/top.so": binary("elf/top-rpath-origin.so"), "demo/LIBMID.so.1": LEAF}
    assert check(make_wheel(adding=members, platform=LINUX)).rules == {"library-missing": "error"}


@pytest.mark.parametrize(
    ("fixture", "platform"), [("macho/needs-homebrew.dylib", MAC), ("elf/needs-absolute.so", LINUX)]
)
def test_absolute_library_path(check, fixture, platform):
    assert check(make_wheel(fixture=fixture, platform=platform)).rules == {"absolute-library-path": "error"}


def test_own_install_name_may_be_absolute(check):
    assert check(make_wheel(fixture="macho/absolute-install-name.dylib", platform=MAC)).rules == {}


@pytest.mark.parametrize(
    ("fixture", "platform", "severity"),
    [
        ("elf/top-runpath-build.so", LINUX, "warning"),
        ("elf/top-runpath-relative.so", LINUX, "warning"),
        ("macho/top-rpath-build.dylib", MAC, "warning"),
        ("elf/top-runpath-cuda.so", LINUX, "note"),
    ],
)
def test_build_path_leak(check, fixture, platform, severity):
    assert check(make_wheel(fixture=fixture, platform=platform)).verdicts("build-path-leak") == [
        (severity, member_of(fixture))
    ]


def test_rocm_search_path_is_a_note(check):
    data = renamed(binary("elf/top-runpath-build.so"), "/home/runner/work/build", "/opt/rocm-6.4/lib")
    assert check(make_wheel(adding={"demo/a.so": data}, platform=LINUX)).verdicts("build-path-leak") == [
        ("note", "demo/a.so")
    ]


@pytest.mark.parametrize(
    ("member", "fixture", "platform"),
    [
        ("demo.libs/libcuda.so.1", "elf/soname-libcuda.so", LINUX),
        ("demo/libinnocent.so", "elf/soname-libcuda.so", LINUX),
        ("demo.libs/libcuda-1a2b3c4d.so.550.54", "elf/x86_64-plain.so", LINUX),
        ("demo/stubs/libnvidia-ml.so", "elf/x86_64-plain.so", LINUX),
        ("demo/NVCUDA.DLL", "pe/x64-plain.dll", WINDOWS),
        ("demo/innocent.dll", "pe/named-nvcuda.dll", WINDOWS),
    ],
)
def test_driver_bundled(check, member, fixture, platform):
    assert check(make_wheel(adding={member: binary(fixture)}, platform=platform)).verdicts(
        "driver-bundled"
    ) == [("error", member)]


def test_libraries_named_like_the_driver(check):
    members = {
        "demo/libcudart.so.12": binary("elf/soname-libcudart12.so"),
        "demo/libuct_cuda.so": binary("elf/needs-libcuda.so"),
    }
    assert check(make_wheel(adding=members, platform=LINUX)).rules == {"bundled-license": "warning"}


def test_plain_linux_tag_does_not_excuse_the_manylinux_one(check):
    run = check(
        make_wheel(
            "dist",
            {"demo/top.so": binary("elf/top-no-path.so")},
            tag="py3-none-linux_x86_64.manylinux_2_17_x86_64",
        )
    )
    assert run.only("library-missing")["severity"] == "error"


def test_driver_with_a_dotted_hash(check):
    members = {"demo.libs/libcuda.1a2b3c4d.so.1": binary("elf/x86_64-plain.so")}
    assert check(make_wheel("dist", members, tag="py3-none-manylinux_2_17_x86_64")).rules == {
        "driver-bundled": "error"
    }


def test_absolute_path_of_a_foreign_binary_is_a_warning(check):
    run = check(make_wheel(fixture="macho/needs-homebrew.dylib", platform=LINUX))
    assert run.verdicts("absolute-library-path") == [("warning", "demo/needs-homebrew.dylib")]


def test_absolute_path_of_an_optional_library_is_a_warning(check):
    data = renamed(
        binary("macho/weak-loads-optional.dylib"), "@rpath/liboptional.dylib", "/opt/liboptional.dylib"
    )
    run = check(make_wheel(adding={"demo/top.dylib": data}, platform=MAC), "--ignore", "code-signature")
    assert run.rules == {"absolute-library-path": "warning"}


def test_musl_inherits_a_runpath(check):
    members = {"demo/top.so": binary("elf/top-runpath.so"), **REPAIRED}
    for name, data in members.items():
        members[name] = renamed(data, "libc.so.6", "libc.so") if b"libc.so.6" in data else data
    assert check(make_wheel(adding=members, platform="musllinux_1_2_x86_64")).rules == {}


def test_a_link_packed_as_text_is_not_also_an_unreachable_library(check):
    members = {
        "demo/top.so": binary("elf/top-rpath-origin.so"),
        "demo/libmid.so.1": "libmid.so.1.0",
        "demo/libmid.so.1.0": renamed(binary("elf/libleaf.so.1"), "libleaf.so.1", "libmid.so.1"),
    }
    run = check(make_wheel(adding=members, platform=LINUX))
    assert run.verdicts("binary-unreadable") == [("error", "demo/libmid.so.1")]
    assert run.findings("library-unreachable") == []


@pytest.mark.parametrize(("search_path", "rules"), [("", {}), (":", {"build-path-leak": "warning"})])
def test_only_a_wholly_empty_search_path_is_harmless(check, search_path, rules):
    data = renamed(binary("elf/top-runpath-relative.so"), "build/lib", search_path)
    run = check(make_wheel(adding={"demo/top.so": data}, platform=LINUX), "--select", "build-path-leak")
    assert run.rules == rules
