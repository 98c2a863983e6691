"""A release shaped like bitsandbytes': 31 libraries from as many jobs, merged into 4 wheels."""

import io
import json
import zipfile
from pathlib import Path

import pytest
from elftools.elf.elffile import ELFFile

from support.digests import change_a_byte, pasted_table, sha256
from support.wheels import binary, make_wheel, write_zip

X86, ARM, WINDOWS, MAC = "manylinux_2_24_x86_64", "manylinux_2_24_aarch64", "win_amd64", "macosx_14_0_arm64"
PLAIN = {
    X86: "elf/x86_64-plain.so",
    ARM: "elf/aarch64-plain.so",
    WINDOWS: "pe/x64-plain.dll",
    MAC: "macho/arm64-min11.0.dylib",
}
CUDA = [f"cuda{version}" for version in (118, 120, 121, 122, 123, 124, 125, 126, 128)]
ONLY_THE_TRAIL = ("--select", "artifact-*,digest-*")


def name_of(platform, variant):
    return f"demo/libdemo_{variant}{Path(PLAIN[platform]).suffix}"


def library(platform, variant, run=2):
    return binary(PLAIN[platform]) + (f"{variant} of run {run}".encode() if platform != MAC else b"")


def variants(platform):
    return ["cpu"] if platform == MAC else ["cpu", *CUDA]


def pack(platform, changes=()):
    members = {
        name_of(platform, variant): library(platform, variant) for variant in variants(platform)
    } | dict(changes)
    return make_wheel(
        "dist", {name: data for name, data in members.items() if data}, tag=f"py3-none-{platform}"
    )


def build_release(form="zips", wrong=None, changes=()):
    """`changes` are made by the job that merges the libraries for the platform `wrong`."""
    for platform in PLAIN:
        wheel = pack(platform, changes if platform == wrong else ())
        write_zip(Path(f"zips/wheel_{platform}.zip"), [(wheel.name, wheel.read_bytes())])
        for variant in variants(platform):
            member = f"output/{Path(name_of(platform, variant)).name}", library(platform, variant)
            write_zip(Path(f"zips/library_{platform}_{variant}.zip"), [member])
    zips = sorted(Path("zips").iterdir())
    Path("run.txt").write_text(pasted_table(zips))
    for path in zips if form == "folders" else ():
        with zipfile.ZipFile(path) as archive:
            archive.extractall(Path("folders", path.stem))
    for path in zips if form == "zips-in-folders" else ():
        Path(form, path.stem).mkdir(parents=True)
        Path(form, path.stem, path.name).write_bytes(path.read_bytes())
    return zips


def steps(result, *statuses):
    return [step for step in result.json["trail"] if step["status"] in statuses]


@pytest.mark.parametrize("form", ["zips", "folders", "zips-in-folders"])
def test_every_wheel_and_library_is_traced_to_its_own_job(check, form):
    assert len(build_release(form)) == 35
    result = check("dist", "--artifacts", form, *ONLY_THE_TRAIL)
    assert result.json["findings"] == []
    assert len(steps(result, "same")) == len(result.json["trail"]) == 35
    for step in result.json["trail"]:
        assert step["file"].removesuffix(".whl").rpartition("-")[2] in step["artifact"]


SWAP = {name_of(X86, a): library(X86, b) for a, b in [("cuda124", "cuda125"), ("cuda125", "cuda124")]}
FAULTS = {
    "swapped": (X86, SWAP, "another library"),
    "stale": (WINDOWS, {name_of(WINDOWS, "cuda126"): library(WINDOWS, "cuda126", run=1)}, "other bytes"),
    "wrong-platform": (ARM, {name_of(ARM, "cuda128"): library(X86, "cuda128")}, "another platform"),
}


@pytest.mark.parametrize("form", ["zips", "folders", "zips-in-folders"])
@pytest.mark.parametrize("fault", FAULTS)
def test_a_wrong_library_is_caught(check, form, fault):
    platform, changes, words = FAULTS[fault]
    build_release(form, platform, changes)
    finding = check("dist", "--artifacts", form, *ONLY_THE_TRAIL).only("artifact-mismatch")
    assert (finding["severity"], finding["members"]) == ("error", sorted(changes))
    assert platform in finding["file"]
    assert words in finding["details"][0]


def test_a_zip_is_opened_even_with_another_file_beside_it(check):
    built = make_wheel("built", {"demo/__init__.py": ""})
    write_zip(Path("artifacts/wheel/wheel.zip"), [(built.name, built.read_bytes())])
    Path("artifacts/wheel/build.log").write_text("done")
    assert check("built", "--artifacts", "artifacts").rules == {}
    make_wheel("dist", {"demo/__init__.py": "SWAPPED = 1"})
    assert check("dist", "--artifacts", "artifacts").rules == {"artifact-mismatch": "error"}


@pytest.mark.parametrize("paths", [["dist"], [f"dist/*{ARM}.whl", "--partial"]])
def test_a_dropped_library_is_caught_though_another_platform_has_its_name(check, paths):
    build_release("zips", ARM, {name_of(ARM, "cuda121"): None})
    finding = check(*paths, "--artifacts", "zips", *ONLY_THE_TRAIL).only("artifact-mismatch")
    assert finding["severity"] == "error"
    assert finding["members"] == [f"library_{ARM}_cuda121/output/libdemo_cuda121.so"]


def test_a_library_that_went_only_to_another_systems_wheel_is_dropped(check):
    name = name_of(WINDOWS, "cuda121")
    build_release("zips", WINDOWS, {name: None})
    pack(X86, {name: library(WINDOWS, "cuda121")})
    result = check("dist", "--artifacts", "zips", *ONLY_THE_TRAIL)
    assert [step["member"] for step in steps(result, "dropped")] == ["output/libdemo_cuda121.dll"]


def test_other_platforms_are_missed_unless_partial(check):
    build_release()
    arguments = (f"dist/*{X86}.whl", "--artifacts", "zips", *ONLY_THE_TRAIL)
    assert len(steps(check(*arguments), "dropped")) == 21 + 3
    assert check(*arguments, "--partial").json["findings"] == []


def test_a_wheel_changed_after_its_job_is_caught(check):
    build_release()
    wheel = pack(MAC)
    change_a_byte(wheel)
    finding = check("dist", "--artifacts", "zips", *ONLY_THE_TRAIL).only("artifact-mismatch")
    assert (finding["severity"], finding["file"]) == ("error", wheel.name)


@pytest.mark.parametrize("command", [("verify", "zips"), ("check", "dist", "--artifacts", "zips")])
def test_the_zips_are_confirmed_by_the_runs_table(wheelaudit, command):
    zips = build_release()
    Path("run.txt").rename("zips/run.txt")
    arguments = (*command, "--digests", "zips/run.txt", *ONLY_THE_TRAIL, "--format", "json")
    assert wheelaudit(*arguments).json["findings"] == []
    change_a_byte(zips[7])
    assert wheelaudit(*arguments).only("digest-mismatch")["file"] == zips[7].name


@pytest.mark.parametrize("command", [("verify",), ("check", "dist", "--artifacts")])
def test_zips_in_a_folder_each_are_confirmed_too(wheelaudit, command):
    changed = build_release("zips-in-folders")[7]
    arguments = (*command, "zips-in-folders", "--digests", "run.txt", *ONLY_THE_TRAIL, "--format", "json")
    assert wheelaudit(*arguments).json["findings"] == []
    change_a_byte(Path("zips-in-folders", changed.stem, changed.name))
    assert wheelaudit(*arguments).only("digest-mismatch")["file"] == changed.name


@pytest.mark.parametrize("command", [("verify",), ("check", "dist", "--artifacts")])
def test_artifacts_that_were_never_zipped_are_confirmed(wheelaudit, command):
    pack(MAC)
    files = [Path("built", name, name) for name in ("libdemo_cpu.dylib", "notes.txt")]
    for file, content in zip(files, (library(MAC, "cpu"), b"notes"), strict=True):
        file.parent.mkdir(parents=True)
        file.write_bytes(content)
    rows = [{"name": file.name, "digest": f"sha256:{sha256(file)}"} for file in files]
    Path("run.json").write_text(json.dumps({"total_count": 2, "artifacts": rows}))
    arguments = (*command, "built", "--digests", "run.json", *ONLY_THE_TRAIL, "--format", "json")
    assert wheelaudit(*arguments).json["findings"] == []
    files[1].write_bytes(b"other")
    assert wheelaudit(*arguments).only("digest-mismatch")["file"] == "notes.txt"


@pytest.mark.parametrize("folder", ["built/.dylibs", "built/job/demo/.dylibs"])
def test_libraries_in_delocates_hidden_folder_are_traced(check, folder):
    Path(folder).mkdir(parents=True)
    Path(folder, "libdemo_cpu.dylib").write_bytes(binary("macho/arm64-min14.0.dylib"))
    result = check(pack(MAC), "--artifacts", "built", *ONLY_THE_TRAIL)
    assert [step["status"] for step in result.json["trail"]] == ["differs"]


@pytest.mark.parametrize("command", [("verify", "folders"), ("check", "dist", "--artifacts", "folders")])
def test_unpacked_folders_cannot_be_confirmed(wheelaudit, command):
    build_release("folders")
    result = wheelaudit(*command, "--digests", "run.txt", *ONLY_THE_TRAIL, "--format", "json")
    (finding,) = result.json["findings"]
    assert (result.status, len(finding["members"])) == (1, 35)
    assert "cannot be confirmed" in finding["message"]
    assert "zip that wraps" in finding["message"]


@pytest.mark.parametrize("options", [["--partial"], ["--removed", "*"]])
def test_no_file_at_all_is_no_match(wheelaudit, options):
    build_release()
    Path("downloads/unrelated").mkdir(parents=True)
    result = wheelaudit("verify", "downloads", "--digests", "run.txt", *options)
    assert (result.status, "nothing to verify" in result.err) == (2, True)


def test_the_runs_table_is_never_taken_for_the_wheels_digests(wheelaudit):
    build_release()
    result = wheelaudit("verify", "dist", "--digests", "run.txt", "--partial", "--format", "json")
    assert result.rules == {"digest-missing": "error"}
    assert all("zip that wraps" in finding["message"] for finding in result.json["findings"])


@pytest.fixture(params=["raw", "zip", "folder"])
def trace(request, check):
    """Trace a wheel that holds one library to artifacts of one form."""

    def run(built, name, data, platform):
        for number, (file, content) in enumerate(built):
            if request.param == "zip":
                write_zip(Path(f"built/job{number}.zip"), [(file, content)])
                continue
            path = Path("built", "" if request.param == "raw" and not number else f"job{number}", file)
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(content)
        wheel = make_wheel("dist", {f"demo/{name}": data}, tag=f"py3-none-{platform}")
        return check(wheel, "--artifacts", "built", *ONLY_THE_TRAIL)

    return run


ELF, PATCHED_ELF = binary("elf/build-id.so"), binary("elf/build-id-patched.so")
DYLIB, DLL = binary("macho/needs-homebrew.dylib"), binary("pe/needs-helper.dll")
DELOCATED = DYLIB.replace(b"/opt/homebrew/opt/libomp/lib/", b"@loader_path/.dylibs/homebrw/")
REPAIRS = {
    "untouched": ("libdemo.so", ELF, "libdemo.so", ELF, X86, "same"),
    "renamed": ("libdemo.so", ELF, "libdemo-0a1b2c3d.so", ELF, X86, "renamed"),
    "patchelf": ("libdemo.so", ELF, "libdemo-0a1b2c3d.so", PATCHED_ELF, X86, "patched"),
    "patchelf-new-name": ("libdemo.so", ELF, "libother.so.1", PATCHED_ELF, X86, "patched"),
    "delocate": ("libdemo.dylib", DYLIB, "libdemo.dylib", DELOCATED, MAC, "patched"),
    "delvewheel": (
        "a.dll",
        DLL,
        f"a-{'0f' * 16}.dll",
        DLL.replace(b"helper.", b"help-1."),
        WINDOWS,
        "patched",
    ),
    "stripped-elf": ("libdemo.so", ELF + bytes(4096), "libdemo.so", ELF, X86, "patched"),
    "stripped-macho": ("libdemo.dylib", DYLIB + bytes(4096), "libdemo.dylib", DYLIB, MAC, "patched"),
    "stripped-pe": ("a.dll", DLL + bytes(4096), "a.dll", DLL, WINDOWS, "patched"),
}


@pytest.mark.parametrize("repair", REPAIRS)
def test_a_repaired_library_is_shown_and_passes(trace, repair):
    built_name, built, name, data, platform, status = REPAIRS[repair]
    result = trace([(built_name, built)], name, data, platform)
    (step,) = result.json["trail"]
    assert (step["status"], result.rules) == (status, {})
    assert step["artifact"].endswith(built_name)
    assert [finding["severity"] for finding in result.json["findings"]] == ["note"] * (status != "same")
    if repair in ("patchelf", "delocate"):
        assert "build id" in step["detail"]


def test_two_builds_fused_into_one_pass(trace):
    built = [
        ("libdemo.dylib", binary(f"macho/{name}.dylib")) for name in ("arm64-min11.0", "x86_64-min10.13")
    ]
    result = trace(built, "libdemo.dylib", binary("macho/universal2.dylib"), "macosx_10_13_universal2")
    assert ([step["status"] for step in result.json["trail"]], result.rules) == (["patched"], {})


def with_other_code(data):
    at = ELFFile(io.BytesIO(data)).get_section_by_name(".text")["sh_offset"]
    return data[:at] + bytes([data[at] ^ 1]) + data[at + 1 :]


@pytest.mark.parametrize(
    ("built", "packed"),
    [
        (binary("elf/build-id-rebuilt.so"), PATCHED_ELF),
        (ELF, with_other_code(PATCHED_ELF)),
        (binary("elf/exports-three-rebuilt.so") + bytes(4096), binary("elf/exports-three.so")),
        (ELF, binary("elf/x86_64-musl.so")),
    ],
    ids=["another-build-id", "same-id-other-code", "no-id-other-code", "another-libc"],
)
def test_a_repair_does_not_hide_another_build(trace, built, packed):
    result = trace([("libdemo.so", built)], "libdemo-0a1b2c3d.so", packed, X86)
    assert ([step["status"] for step in result.json["trail"]], result.status) == (["differs"], 1)


def test_artifacts_that_explain_nothing_are_not_a_silent_pass(trace):
    result = trace([("build.log", b"done")], "libdemo.so", ELF, X86)
    assert result.rules == {"artifact-mismatch": "warning"}


def test_programs_and_logs_need_not_reach_a_wheel(trace):
    built = [("libdemo.so", ELF), ("run-tests", binary("elf/x86_64-program-static")), ("build.log", b"done")]
    assert trace(built, "libdemo.so", ELF, X86).json["findings"] == []


def test_a_damaged_artifact_is_an_error(check):
    zips = build_release()
    zips[0].write_bytes(zips[0].read_bytes()[:200])
    result = check("dist", "--artifacts", "zips", *ONLY_THE_TRAIL)
    (finding,) = (found for found in result.json["findings"] if found["severity"] == "error")
    assert finding["members"] == [zips[0].stem]
    assert "cut short" in finding["details"][0]


@pytest.mark.parametrize("place", ["empty", "absent"])
def test_no_artifacts_is_a_usage_error(wheelaudit, place):
    Path("empty").mkdir()
    result = wheelaudit("check", pack(MAC), "--artifacts", place)
    assert result.status == 2
    assert place in result.err
