"""Our verdicts on the fixtures, beside those of the tools that maintainers already trust."""

import json
import platform
import subprocess
import sys
import zipfile

import pytest
from abi3audit._audit import audit
from abi3audit._extract import make_specs
from delocate.delocating import _calculate_minimum_wheel_name
from packaging import tags

import wheelaudit as api
from support.platforms import LINUX, MAC, WINDOWS
from support.wheels import binary, make_wheel

needs_auditwheel = pytest.mark.skipif(
    sys.platform != "linux" or platform.libc_ver()[0] != "glibc", reason="auditwheel runs on Linux only"
)


def auditwheel_show(path):
    command = [sys.executable, "-m", "auditwheel", "show", "--json", path]
    return json.loads(subprocess.run(command, capture_output=True, check=True, timeout=120).stdout)


@needs_auditwheel
@pytest.mark.parametrize(
    "fixture",
    [
        *(f"{cpu}-plain" for cpu in ("x86_64", "i686", "aarch64", "armv7l", "ppc64le", "s390x", "riscv64")),
        *("x86_64-glibc2.17", "x86_64-glibc2.34", "aarch64-glibc2.34", "x86_64-glibcxx3.4.30"),
    ],
)
def test_oldest_manylinux_tag_is_auditwheels(check, fixture):
    cpu = fixture.partition("-")[0]
    path = make_wheel(fixture=f"elf/{fixture}.so", platform=f"manylinux_2_39_{cpu}")
    theirs = auditwheel_show(path)["sym_tag"]
    assert not check(make_wheel(fixture=f"elf/{fixture}.so", platform=theirs)).findings(
        "symbol-version-too-new"
    )
    assert api.inspect(path).oldest_tags == (theirs,)


@needs_auditwheel
@pytest.mark.parametrize(
    "fixture",
    ["x86_64-zlib-allowed", "x86_64-zlib-blacklisted", "x86_64-pyfpe-weak", "top-no-path", "needs-absolute"],
)
def test_manylinux_verdict_is_auditwheels(check, fixture):
    path = make_wheel(fixture=f"elf/{fixture}.so", platform=LINUX)
    oldest = auditwheel_show(path)["overall_tag"]
    assert check(path).json["passed"] == (oldest in ("manylinux_2_5_x86_64", "manylinux_2_12_x86_64", LINUX))


@needs_auditwheel
@pytest.mark.parametrize("bundled", [["libmid.so.1"], ["libmid.so.1", "libleaf.so.1"]])
def test_outside_libraries_are_auditwheels(bundled):
    members = {f"demo.libs/{name}": binary(f"elf/{name}") for name in bundled}
    path = make_wheel(adding={"demo/top.so": binary("elf/top-rpath.so"), **members}, platform=LINUX)
    ours = [
        name
        for each in api.inspect(path).outside_libraries
        if each.kind != "system"
        for name in each.libraries
    ]
    assert ours == list(auditwheel_show(path)["external_libs"])


@pytest.mark.parametrize(
    ("fixture", "cpu"),
    [
        ("arm64-min11.0", "arm64"),
        ("arm64-min13.0", "arm64"),
        ("arm64-min14.0", "arm64"),
        ("x86_64-min10.13", "x86_64"),
        ("x86_64-min11.0", "x86_64"),
        ("universal2", "universal2"),
    ],
)
def test_oldest_macos_tag_is_delocates(check, project, fixture, cpu):
    path = make_wheel(fixture=f"macho/{fixture}.dylib", platform=f"macosx_15_0_{cpu}")
    with zipfile.ZipFile(path) as archive:
        archive.extractall(project / "unpacked")
    name, _ = _calculate_minimum_wheel_name(path.name, project / "unpacked", None)
    theirs = name.removesuffix(".whl").rpartition("-")[2]
    assert api.inspect(path).oldest_tags == (theirs,)
    assert check(make_wheel(fixture=f"macho/{fixture}.dylib", platform=theirs)).rules == {}


@pytest.mark.parametrize("python", ["cp39", "cp310"])
@pytest.mark.parametrize(
    ("fixture", "tag"),
    [
        ("elf/ext-abi3-3.8.so", LINUX),
        ("elf/ext-abi3-3.10.so", LINUX),
        ("elf/ext-unstable.so", LINUX),
        ("macho/ext-arm64.so", MAC),
        ("macho/ext-unstable.so", MAC),
        ("pe/ext-abi3.pyd", WINDOWS),
        ("pe/ext-abi3-unstable.pyd", WINDOWS),
    ],
)
def test_abi3_verdict_is_abi3audits(check, fixture, tag, python):
    member = "demo/demo.pyd" if tag == WINDOWS else "demo/demo.abi3.so"
    path = make_wheel(adding={member: binary(fixture)}, platform=tag, python=f"{python}-abi3")
    (spec,) = make_specs(str(path))
    (result,) = map(audit, spec._extractor())
    assert bool(check(path).findings("abi3-violation")) == bool(
        result.non_abi3_symbols or result.future_abi3_objects
    )


@pytest.mark.parametrize("cpu", ["x86_64", "arm64", "universal2", "intel", "aarch64"])
def test_live_macos_tags_are_packagings(check, cpu):
    machines = [(version, arch) for version in ((10, 15), (26, 0)) for arch in ("x86_64", "arm64")]
    picked = {
        tag
        for version, arch in machines
        if (version, arch) != ((10, 15), "arm64")
        for tag in tags.mac_platforms(version, arch)
    }
    versions = ["9_0", "10_9", "10_16", "10_17", "11_0", "11_1", "14_0", "14_2", "26_0"]
    tried = {f"macosx_{version}_{cpu}" for version in versions}
    assert (
        tried - dead_among(check, {tag: make_wheel(adding={}, platform=tag) for tag in tried})
        == tried & picked
    )


def test_live_python_tags_are_packagings(check):
    picked = set()
    for minor in range(7, 15):
        for flags in ["m"] if minor < 8 else ["", "t"] if minor > 12 else [""]:
            picked.update(tags.cpython_tags((3, minor), [f"cp3{minor}{flags}"], [WINDOWS]))
        picked.update(tags.compatible_tags((3, minor), f"cp3{minor}", [WINDOWS]))
    pythons = ["py3", "py312", "cp3", "cp37", "cp312", "cp313"]
    abis = ["none", "abi3", "cp37m", "cp312", "cp312m", "cp312t", "cp313t"]
    tried = {
        tags.Tag(python, abi, where): make_wheel(adding={}, platform=where, python=f"{python}-{abi}")
        for python in pythons
        for abi in abis
        for where in (WINDOWS, "any")
    }
    assert tried.keys() - dead_among(check, tried) == tried.keys() & picked


def dead_among(check, wheels):
    dead = {finding["file"] for finding in check(*wheels.values()).findings("tag-uninstallable")}
    return {tag for tag, path in wheels.items() if path.name in dead}
