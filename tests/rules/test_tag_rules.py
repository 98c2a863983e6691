import pytest

from support.damage import patched
from support.gpu import cubin
from support.platforms import LINUX, MAC, UNIVERSAL, WINDOWS
from support.wheels import binary, make_wheel, member_of

CPUS = ["x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64"]
WINDOWS_CPUS = {"x86": "win32", "x64": "win_amd64", "arm64": "win_arm64"}
E_MACHINE, EM_AMDGPU, EM_XTENSA = 18, 224, 94


@pytest.mark.parametrize(
    "options",
    [
        {"filename": "demo-1.0-py3-none-win32.whl"},
        {"filename": "demo-1.0-py2.py3-none-any.whl"},
        {"filename": "demo-1.0-1-py3-none-any.whl"},
        {"wheel_text": lambda text: text + "Build: 2\n"},
        {"wheel_text": lambda text: text + "Tag: py2-none-any\n"},
    ],
)
def test_tag_mismatch(check, options):
    assert check(make_wheel(**options)).verdicts("tag-mismatch") == [("error", "demo-1.0.dist-info/WHEEL")]


def test_dotted_set_on_one_line(check):
    text = f"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nBuild: 3\nTag: py2.py3-none-manylinux2014_x86_64.{LINUX}\n"
    assert (
        check(
            make_wheel(
                adding={},
                platform=f"{LINUX}.manylinux2014_x86_64",
                python="py2.py3-none",
                build="3",
                wheel_text=text,
            )
        ).rules
        == {}
    )


@pytest.mark.parametrize(
    ("python", "platform"),
    [
        ("py3-none", "macosx_13_1_arm64"),
        ("py3-none", "macosx_10_9_arm64"),
        ("py3-none", "manylinux_2_17_arm64"),
        ("py3-none", "manylinux2010_aarch64"),
        ("py3-none", "windows_x64"),
        ("py3-abi3", LINUX),
        ("cp311-cp312", LINUX),
        ("cp312-cp312m", LINUX),
        ("cp312-cp312", "any"),
        ("python3-none", "any"),
    ],
)
def test_tag_that_no_installer_picks(check, python, platform):
    finding = check(make_wheel(adding={}, platform=platform, python=python)).only("tag-uninstallable")
    assert finding["severity"] == "error"
    assert f"{python}-{platform}" in finding["message"]


def test_dead_tag_beside_a_live_one(check):
    run = check(make_wheel(adding={}, platform="macosx_10_9_arm64.macosx_11_0_arm64"))
    assert run.verdicts("tag-uninstallable") == [("warning",)]


@pytest.mark.parametrize(
    ("python", "platform"),
    [
        ("cp330-cp330", LINUX),
        ("cp314-cp314t", "macosx_26_0_arm64"),
        ("cp311.cp312-cp311.cp312", WINDOWS),
        ("pp311-pypy311_pp73", LINUX),
        ("graalpy311-graalpy242_311_native", LINUX),
        ("cp313-cp313", "ios_13_0_arm64_iphoneos"),
        ("cp313-cp313", "android_24_arm64_v8a"),
        ("cp312-cp312", "pyodide_2024_0_wasm32"),
        ("cp312-cp312", "emscripten_3_1_58_wasm32"),
    ],
)
def test_live_tags(check, python, platform):
    assert not check(make_wheel(adding={}, platform=platform, python=python)).findings("tag-uninstallable")


@pytest.mark.parametrize("fixture", ["elf/x86_64-plain.so", "macho/ext-universal2.so", "pe/x64-plain.dll"])
def test_library_in_a_pure_wheel(check, fixture):
    assert check(make_wheel(fixture=fixture, platform="any")).verdicts("native-in-pure-wheel") == [
        ("error", member_of(fixture))
    ]


@pytest.mark.parametrize(
    "fixture",
    [
        "pe/x86-program.exe",
        "elf/x86_64-program-dynamic",
        "elf/x86_64-program-static-pie",
        "macho/arm64-program",
    ],
)
def test_program_in_a_pure_wheel_is_a_note(check, fixture):
    run = check(make_wheel(fixture=fixture, platform="any"))
    assert run.verdicts("native-in-pure-wheel") == [("note", member_of(fixture))]
    assert run.rules == {}


@pytest.mark.parametrize("tagged", CPUS)
def test_each_linux_cpu_takes_only_its_own_code(check, tagged):
    members = {f"demo/lib{chr(97 + n)}.so": binary(f"elf/{cpu}-plain.so") for n, cpu in enumerate(CPUS)}
    others = [member for member, cpu in zip(members, CPUS, strict=True) if cpu != tagged]
    run = check(make_wheel(adding=members, platform=f"manylinux_2_31_{tagged}"))
    assert run.verdicts("wrong-architecture") == [("error", *others)]


@pytest.mark.parametrize("tagged", WINDOWS_CPUS)
@pytest.mark.parametrize("built", WINDOWS_CPUS)
def test_each_windows_cpu_takes_only_its_own_code(check, built, tagged):
    run = check(make_wheel(fixture=f"pe/{built}-plain.dll", platform=WINDOWS_CPUS[tagged]))
    assert run.rules == ({} if built == tagged else {"wrong-architecture": "error"})


@pytest.mark.parametrize(
    ("fixture", "platform", "absent"),
    [
        ("macho/x86_64-min10.13.dylib", MAC, "arm64"),
        ("macho/x86_64-min10.13.dylib", UNIVERSAL, "arm64"),
        ("macho/arm64-min11.0.dylib", UNIVERSAL, "x86_64"),
        ("macho/arm64-min11.0.dylib", f"macosx_11_0_x86_64.{MAC}", "x86_64"),
        ("elf/x86_64-plain.so", f"manylinux_2_17_aarch64.{LINUX}", "aarch64"),
        ("elf/armv7l-softfloat-plain.so", "manylinux_2_17_armv7l", "armv7l"),
        ("elf/x86_64-plain.so", "manylinux2014_aarch64", "aarch64"),
        ("pe/x64-plain.dll", "win32.win_amd64", "x86"),
    ],
)
def test_every_promised_cpu_needs_code(check, fixture, platform, absent):
    run = check(make_wheel(fixture=fixture, platform=platform))
    assert run.verdicts("wrong-architecture") == [("error", member_of(fixture))]
    assert absent in run.only("wrong-architecture")["message"]


@pytest.mark.parametrize("platform", [UNIVERSAL, MAC, "macosx_10_13_x86_64"])
def test_fat_file_serves_each_of_its_cpus(check, platform):
    assert check(make_wheel(fixture="macho/universal2.dylib", platform=platform)).rules == {}


@pytest.mark.parametrize(
    ("right", "spare", "platform"),
    [
        ("elf/x86_64-plain.so", "elf/i686-plain.so", LINUX),
        ("pe/x64-plain.dll", "pe/x86-plain.dll", WINDOWS),
        ("macho/arm64-min11.0.dylib", "macho/x86_64-min10.13.dylib", MAC),
    ],
)
def test_spare_twin_is_only_foreign(check, right, spare, platform):
    run = check(
        make_wheel(
            adding={"demo/own/attach.bin": binary(right), "demo/other/attach.bin": binary(spare)},
            platform=platform,
        )
    )
    assert run.rules == {"foreign-binary": "warning"}
    assert run.only("foreign-binary")["members"] == ["demo/other/attach.bin"]


def test_linked_library_for_another_cpu_is_one_error(check):
    members = {
        "demo/top.so": binary("elf/top-rpath-origin.so"),
        "demo/libmid.so.1": binary("elf/aarch64-plain.so"),
    }
    run = check(make_wheel(adding=members, platform=LINUX))
    assert run.rules == {"wrong-architecture": "error"}
    assert run.only("wrong-architecture")["members"] == ["demo/libmid.so.1"]


@pytest.mark.parametrize(
    ("fixture", "platform"),
    [("pe/x64-plain.dll", LINUX), ("elf/x86_64-execstack.so", MAC), ("macho/arm64-unsigned.dylib", WINDOWS)],
)
def test_binary_for_another_system(check, fixture, platform):
    assert check(make_wheel(fixture=fixture, platform=platform)).rules == {"foreign-binary": "error"}
    own = {LINUX: "elf/x86_64-plain.so", MAC: "macho/arm64-min11.0.dylib", WINDOWS: "pe/x64-plain.dll"}
    adding = {"demo/own.bin": binary(own[platform])}
    beside_its_own = make_wheel(fixture=fixture, adding=adding, platform=platform)
    assert check(beside_its_own).rules == {"foreign-binary": "warning"}


@pytest.mark.parametrize("platform", [LINUX, WINDOWS, "any"])
def test_device_code_and_firmware_are_not_foreign(check, platform):
    members = {
        "demo/kernel.cubin": cubin(90),
        "demo/kernel.hsaco": patched(binary("elf/x86_64-no-libc.so"), E_MACHINE, "<H", EM_AMDGPU),
        "demo/firmware.elf": patched(binary("elf/i686-plain.so"), E_MACHINE, "<H", EM_XTENSA),
    }
    assert check(make_wheel(adding=members, platform=platform)).rules == {}


@pytest.mark.parametrize("build", ["", "1-"])
@pytest.mark.parametrize(
    ("fixture", "rules"), [("plain", {}), ("glibc2.34", {"symbol-version-too-new": "error"})]
)
def test_wheel_with_a_variant_label_is_inspected(check, build, fixture, rules):
    name = f"demo-1.0-{build}py3-none-{LINUX}-x86_64_v3.whl"
    path = make_wheel(
        fixture=f"elf/x86_64-{fixture}.so", platform=LINUX, filename=name, build=build.strip("-")
    )
    assert check(path, "--ignore", "pypi-*").rules == rules


@pytest.mark.parametrize(
    ("extra", "rules"),
    [({}, {"wrong-architecture": "error"}), ({"demo/a.dll": binary("pe/x64-plain.dll")}, {})],
)
def test_each_tagged_system_needs_a_build(check, extra, rules):
    members = {"demo/liba.so": binary("elf/x86_64-plain.so")} | extra
    assert check(make_wheel("dist", members, tag="py3-none-manylinux_2_17_x86_64.win_amd64")).rules == rules


@pytest.mark.parametrize(
    ("requires_python", "rules"),
    [(">=3.13", {"tag-uninstallable": "error"}), (">3.12.1,<3.12.9", {}), ("==3.12.4", {})],
)
def test_requires_python_against_the_tag(check, requires_python, rules):
    members = {"a/demo.cpython-312-x86_64-linux-gnu.so": binary("elf/ext-abi3-3.8.so")}
    assert (
        check(
            make_wheel(
                "dist", members, tag="cp312-cp312-manylinux_2_17_x86_64", requires_python=requires_python
            )
        ).rules
        == rules
    )


@pytest.mark.parametrize(
    ("fixtures", "platform", "rules"),
    [
        (["elf/x86_64-plain.so"], "pyemscripten_2025_0_wasm32", {"foreign-binary": "error"}),
        (["wasm/side-module.wasm"], LINUX, {"foreign-binary": "error"}),
        (["wasm/side-module.wasm"], "any", {"native-in-pure-wheel": "error"}),
        (["wasm/side-module.wasm", "elf/x86_64-plain.so"], LINUX, {"foreign-binary": "warning"}),
        (["wasm/side-module.wasm"], "pyemscripten_2025_0_wasm32", {}),
    ],
)
def test_libraries_and_webassembly(check, fixtures, platform, rules):
    members = {f"demo/lib{number}.so": binary(fixture) for number, fixture in enumerate(fixtures)}
    assert check(make_wheel(adding=members, platform=platform)).rules == rules


@pytest.mark.parametrize("platform", ["any", LINUX])
def test_a_wasm_file_is_data(check, platform):
    assert check(make_wheel(fixture="wasm/plain.wasm", platform=platform)).rules == {}


@pytest.mark.parametrize("line", ["py2.py3-none", "py2.py3-none-any-more"])
def test_a_malformed_tag_is_quoted_as_written(check, line):
    run = check(make_wheel(wheel_text=lambda text: f"{text}Tag: {line}\n"))
    assert line in str(run.only("tag-mismatch"))
