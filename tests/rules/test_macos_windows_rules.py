import struct

import pytest

from support.damage import flipped, patched, renamed
from support.platforms import MAC, UNIVERSAL, WINDOWS
from support.wheels import binary, make_wheel

INTEL = "macosx_10_13_x86_64"


def tampered(data, slice_start=0):
    """Change the first byte after the load commands, which a signature's first page covers."""
    (commands_size,) = struct.unpack_from("<I", data, slice_start + 20)
    return flipped(data, slice_start + 32 + commands_size)


def linked_by(data, minor):
    (header,) = struct.unpack_from("<I", data, 0x3C)
    return patched(data, header + 26, "2B", 14, minor)


@pytest.mark.parametrize(
    ("fixture", "platform", "words"),
    [
        ("arm64-min13.0", MAC, "13.0"),
        ("arm64-min14.0", "macosx_13_0_arm64", "14.0"),
        ("arm64-min13.0", f"macosx_14_0_arm64.{MAC}", "13.0"),
        ("x86_64-min11.0", INTEL, "11.0"),
        ("x86_64-min10.13", "macosx_10_9_x86_64", "10.13"),
        ("universal2", "macosx_10_9_universal2", "10.13"),
        ("arm64-ios", "macosx_14_0_arm64", "iOS"),
    ],
)
def test_macos_target_too_new(check, fixture, platform, words):
    run = check(make_wheel(fixture=f"macho/{fixture}.dylib", platform=platform))
    assert run.verdicts("macos-target-too-new") == [("error", f"demo/{fixture}.dylib")]
    assert words in run.only("macos-target-too-new")["message"]


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [
        ("universal2", UNIVERSAL),
        ("arm64-min13.0", "macosx_13_0_arm64"),
        ("arm64-min11.0", "macosx_14_0_arm64"),
        ("x86_64-min10.13", INTEL),
        ("x86_64-signed", INTEL),
        ("arm64-ios", "ios_14_0_arm64_iphoneos"),
    ],
)
def test_sound_apple_binaries(check, fixture, platform):
    assert check(make_wheel(fixture=f"macho/{fixture}.dylib", platform=platform)).rules == {}


@pytest.mark.parametrize(("platform", "severity"), [("macosx_11_0_x86_64", "warning"), (INTEL, "error")])
def test_a_newer_minor_of_the_tags_own_major_is_a_warning(check, platform, severity):
    data = binary("macho/x86_64-min11.0.dylib")
    for_macos_11_0 = struct.pack("<2I", 1, 0x0B0000)  # The platform and minos of LC_BUILD_VERSION.
    data = patched(data, data.index(for_macos_11_0), "<2I", 1, 0x0B0300)
    run = check(make_wheel(adding={"demo/a.dylib": data}, platform=platform))
    assert run.rules == {"macos-target-too-new": severity}
    assert "macosx_12_0_x86_64" in run.only("macos-target-too-new")["remedy"]


def with_repeat(fixture):
    members = {
        "demo/demo.so": binary(f"macho/{fixture}.so"),
        "demo/libapi.dylib": binary("macho/libapi-new.dylib"),
    }
    return make_wheel(adding=members, platform=MAC, python="cp312-cp312")


@pytest.mark.parametrize(
    ("fixture", "severity", "value"),
    [
        ("ext-repeated-rpath-sdk14", "warning", "@loader_path"),
        ("ext-repeated-rpath-sdk26", "error", "@loader_path"),
        ("ext-repeated-dylib-sdk14", "warning", "@rpath/libapi.dylib"),
        ("ext-repeated-dylib-sdk26", "error", "@rpath/libapi.dylib"),
    ],
)
def test_repeated_load_command(check, wheelaudit, fixture, severity, value):
    path = with_repeat(fixture)
    assert check(path).rules == {"load-command-duplicate": severity}
    assert value in wheelaudit("check", path).out


def test_a_file_that_names_no_sdk_is_granted_nothing(check):
    data = binary("macho/ext-repeated-rpath-sdk14.so")
    build_version = data.index(struct.pack("<2I", 1, 0x0B0000))  # Its platform, minos and sdk.
    path = make_wheel(adding={"demo/demo.so": patched(data, build_version + 8, "<I", 0)}, platform=MAC)
    assert check(path).verdicts("load-command-duplicate") == [("error", "demo/demo.so")]


def test_load_commands_that_occur_once(check):
    assert check(with_repeat("ext-api")).rules == {}


def test_unsigned_arm64(check):
    assert check(make_wheel(fixture="macho/arm64-unsigned.dylib", platform=MAC)).rules == {
        "code-signature": "error"
    }


@pytest.mark.parametrize(
    ("fixture", "platform", "severity"),
    [("arm64-min11.0", MAC, "error"), ("x86_64-signed", INTEL, "warning")],
)
def test_stale_signature(check, fixture, platform, severity):
    path = make_wheel(adding={"demo/a.dylib": tampered(binary(f"macho/{fixture}.dylib"))}, platform=platform)
    assert check(path).rules == {"code-signature": severity}


@pytest.mark.parametrize(("platform", "rules"), [(UNIVERSAL, {"code-signature": "error"}), (INTEL, {})])
def test_stale_slice_counts_where_the_tag_needs_it(check, platform, rules):
    data = binary("macho/universal2.dylib")
    arm64_slice = data.index(bytes.fromhex("cffaedfe0c000001"))
    assert (
        check(make_wheel(adding={"demo/a.dylib": tampered(data, arm64_slice)}, platform=platform)).rules
        == rules
    )


def importer_of(library):
    return renamed(binary("pe/x64-plain.dll"), "api-ms-win-crt-convert-l1-1-0.dll", library)


@pytest.mark.parametrize("library", ["MSVCP140.dll", "vcomp140.dll", "concrt140.dll"])
def test_msvc_runtime_not_bundled(check, library):
    run = check(make_wheel(adding={"demo/a.dll": importer_of(library)}, platform=WINDOWS))
    assert run.rules == {"msvc-runtime": "warning"}
    assert library.lower() in run.only("msvc-runtime")["message"].lower()


def test_msvc_runtime_under_its_plain_name(check):
    members = {"demo/a.dll": binary("pe/needs-msvcp140.dll"), "demo/msvcp140.dll": binary("pe/x64-plain.dll")}
    assert check(make_wheel(adding=members, platform=WINDOWS)).verdicts("msvc-runtime") == [
        ("warning", "demo/msvcp140.dll")
    ]


@pytest.mark.parametrize(
    ("runtime_minor", "expected"), [(29, [("warning", "demo/a.dll")]), (40, []), (44, [])]
)
def test_bundled_runtime_against_its_importers_linker(check, runtime_minor, expected):
    name = "msvcp140-1a2b3c4d.dll"
    members = {
        "demo/a.dll": linked_by(importer_of(name), 40),
        f"demo.libs/{name}": linked_by(binary("pe/x64-plain.dll"), runtime_minor),
    }
    assert check(make_wheel(adding=members, platform=WINDOWS)).verdicts("msvc-runtime") == expected


@pytest.mark.parametrize(
    "library",
    [
        "VCRUNTIME140.dll",
        "vcruntime140_1.dll",
        "ucrtbase.dll",
        "WS2_32.dll",
        "msxml6.dll",
        "MFC42.DLL",
        "taskschd.dll",
        "Windows.Media.dll",
        "api-ms-win-core-synch-l1-2-0.dll",
        "API-MS-Win-Core-Path-L1-1-0.dll",
        "ext-ms-win-gdi-dc-l1-2-0.dll",
    ],
)
def test_dlls_that_come_with_python_or_windows(check, library):
    assert check(make_wheel(adding={"demo/a.dll": importer_of(library)}, platform=WINDOWS)).rules == {}


@pytest.mark.parametrize(
    ("library", "severity"),
    [
        ("libcrypto.dll", "error"),
        ("api-ms-win-made-up-l1-1-0.dll", "error"),
        ("api-ms-win-crt-made-l1-1-0.dll", "error"),
        ("api-ms-win-core-synch.dll", "error"),
        ("api-ms-win-core-newer-l1-1-0.dll", "warning"),
    ],
)
def test_dlls_that_only_look_like_windows(check, library, severity):
    assert check(make_wheel(adding={"demo/a.dll": importer_of(library)}, platform=WINDOWS)).rules == {
        "library-missing": severity
    }


@pytest.mark.parametrize(("platform", "is_reported"), [(WINDOWS, True), ("win_arm64", False), (MAC, False)])
def test_only_a_dll_that_the_platform_can_load_needs_the_msvc_runtime(check, platform, is_reported):
    run = check(make_wheel(fixture="pe/needs-msvcp140.dll", platform=platform))
    assert bool(run.findings("msvc-runtime")) == is_reported
