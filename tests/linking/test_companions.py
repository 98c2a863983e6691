"""Layouts that published wheels use and that only look like faults, each beside the real fault."""

import pytest

from support.platforms import LINUX
from support.wheels import binary, make_wheel

MACOS = "py3-none-macosx_14_0_arm64"


@pytest.mark.parametrize(("requires", "severity"), [(["demo-runtime"], "warning"), (["numpy"], "error")])
def test_search_path_into_a_folder_that_a_sister_wheel_fills(check, project, requires, severity):
    members = {"demo/top.dylib": binary("macho/top-rpath.dylib")}
    wheel = make_wheel(project, members, tag=MACOS, requires=requires)
    assert check(wheel).rules == {"library-missing": severity}


@pytest.mark.parametrize(("requirement", "severity"), [("libmid-cu12", "warning"), ("pyramid", "error")])
def test_requirement_that_is_named_like_the_library(check, project, requirement, severity):
    members = {"demo/top.so": binary("elf/top-no-path.so")}
    wheel = make_wheel(project, members, platform=LINUX, requires=[requirement])
    assert check(wheel).rules == {"library-missing": severity}


@pytest.mark.parametrize(("requires", "rules"), [(["torch"], {}), ([], {"library-unreachable": "warning"})])
def test_renamed_copy_does_not_stand_in_for_a_declared_provider(check, project, requires, rules):
    members = {
        "demo/core.so": binary("elf/needs-cudart12.so"),
        "demo.libs/libcudart.1a2b3c4d.so.12": binary("elf/soname-libcudart12.so"),
    }
    wheel = make_wheel(project, members, platform=LINUX, requires=requires)
    assert check(wheel, "--ignore", "bundled-license").rules == rules


@pytest.mark.parametrize(
    ("requirement", "severity"),
    [
        ("pymid-core==1.0", "warning"),
        ("pymid-core; sys_platform == 'linux'", "warning"),
        ("pymid-core==1.0; platform_system == 'Darwin'", "error"),
        ("mid~=2.0", "warning"),
        ("mid>=2.0", "error"),
        ("numpy==2.0", "error"),
    ],
)
def test_sister_wheel_or_pinned_package_may_hold_the_library(check, project, requirement, severity):
    members = {"pymid/top.so": binary("elf/top-no-path.so")}
    wheel = make_wheel(project, members, name="pymid", platform=LINUX, requires=[requirement])
    assert check(wheel).rules == {"library-missing": severity}


@pytest.mark.parametrize(
    ("search_path", "rules"), [(b"/usr/lib", {}), (b"@loader_path", {"library-missing": "warning"})]
)
def test_macos_system_library_under_an_rpath_name(check, project, search_path, rules):
    library = binary("macho/top-rpath.dylib").replace(b"@rpath/libmid.dylib", b"@rpath/libz.1.dylib")
    library = library.replace(b"@loader_path/.dylibs", search_path.ljust(20, b"\0"))
    wheel = make_wheel(project, {"demo/top.dylib": library}, tag=MACOS)
    assert check(wheel, "--ignore", "code-signature").rules == rules


@pytest.mark.parametrize(("python", "rules"), [("312", {}), ("311", {"extension-suffix": "error"})])
def test_module_with_a_flavour_in_its_name_is_judged_by_its_last_suffix(check, project, python, rules):
    members = {f"pkg/demo.mpich.cpython-{python}-x86_64-linux-gnu.so": binary("elf/ext-abi3-3.8.so")}
    assert check(make_wheel(project, members, tag="cp312-cp312-manylinux_2_17_x86_64")).rules == rules


@pytest.mark.parametrize(
    ("requires", "rules"), [(["nvidia-cuda-runtime-core"], {}), ([], {"library-missing": "error"})]
)
def test_provider_that_is_split_into_two_wheels(check, project, requires, rules):
    members = {"nvidia/binding.so": binary("elf/needs-cudart12.so")}
    wheel = make_wheel(project, members, name="nvidia-cuda-runtime-cu12", platform=LINUX, requires=requires)
    assert check(wheel).rules == rules
