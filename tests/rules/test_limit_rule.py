import pytest

from support.damage import patched, rewrite
from support.gpu import compressed_bundle, fatbin, hip_fatbin, offload_bundle
from support.platforms import LINUX, MAC, WINDOWS
from support.sections import with_section
from support.wheels import binary, make_sdist, make_wheel
from wheelaudit import limits

MIB = 1 << 20


def with_device_code(section, data):
    return make_wheel(
        adding={"demo/a.so": with_section(binary("elf/x86_64-plain.so"), section, data)}, platform=LINUX
    )


def claiming(member, size):
    """Change the unpacked size in this member's directory entry."""
    return lambda data: patched(data, data.rindex(member.encode()) - 22, "<I", size)


INPUTS = {
    "wheel": make_wheel,
    "sdist": lambda: make_sdist("."),
    "elf": lambda: make_wheel(fixture="elf/top-rpath.so", platform=LINUX),
    "macho": lambda: make_wheel(fixture="macho/ext-arm64.so", platform=MAC),
    "pe": lambda: make_wheel(fixture="pe/x64-plain.dll", platform=WINDOWS),
    "cuda": lambda: with_device_code(".nv_fatbin", fatbin("sm_80", "sm_90")),
    "rocm": lambda: with_device_code(".hip_fatbin", hip_fatbin(compressed_bundle(offload_bundle("gfx942")))),
}
GUARDED = {
    "MEMBERS": ["wheel", "sdist"],
    "DIRECTORY_SIZE": ["wheel", "sdist"],
    "PATH_DEPTH": ["wheel", "sdist"],
    "FOLDER_NAMES_SIZE": ["wheel", "sdist"],
    "UNPACKED_SIZE": ["wheel", "sdist"],
    "METADATA_SIZE": ["wheel", "sdist"],
    "RECORD_SIZE": ["wheel"],
    "HEADER_ENTRIES": ["elf", "macho", "pe"],
    "SYMBOLS": ["elf", "macho", "pe"],
    "NAME_BYTES": ["elf", "macho"],
    "TABLE_SIZE": ["elf", "macho"],
    "GPU_ENTRIES": ["cuda"],
    "GPU_DECOMPRESSED": ["rocm"],
}


@pytest.mark.parametrize(
    ("name", "kind"), [(name, kind) for name, kinds in GUARDED.items() for kind in kinds]
)
def test_each_limit_once_lowered(check, monkeypatch, name, kind):
    limit = getattr(limits, name)
    monkeypatch.setattr(limits, name, limit._replace(maximum=0))
    run = check(INPUTS[kind]())
    assert run.rules == {"limit-exceeded": "error"}
    assert limit.subject in run.out


def test_members_that_claim_too_much_together(check):
    path = make_wheel(adding={f"demo/part{number}": "" for number in range(9)})
    for number in range(9):
        rewrite(path, claiming(f"demo/part{number}", 4000 * MIB))
    assert "32 GiB" in check(path).only("limit-exceeded")["message"]


def test_oversized_metadata(check):
    run = check(make_wheel(description="x" * 9 * MIB))
    assert run.verdicts("limit-exceeded") == [("error", "demo-1.0.dist-info/METADATA")]


def test_binary_past_a_limit_hides_no_other_finding(check):
    many_commands = patched(binary("macho/arm64-min11.0.dylib"), 16, "<I", 70_000)
    run = check(
        make_wheel(
            adding={"demo/a.dylib": many_commands, "demo/b.dylib": binary("macho/arm64-unsigned.dylib")},
            platform=MAC,
        )
    )
    assert run.rules == {"limit-exceeded": "error", "code-signature": "error"}


def test_oversized_settings(wheelaudit, project):
    with (project / "wheelaudit.toml").open("wb") as file:
        file.truncate(limits.TEXT_INPUT_SIZE.maximum + 1)
    run = wheelaudit("check", make_wheel())
    assert run.status == 2
    assert "over the limit of 32 MiB" in run.err


@pytest.mark.parametrize("make", [make_wheel, make_sdist], ids=["wheel", "sdist"])
def test_the_depth_of_paths(check, wheelaudit, make):
    deep = make(".", {"demo/" + "d/" * 250 + "a.txt": "text"})
    assert check(deep).rules == {}
    assert wheelaudit("check", deep, "--format", "html").status == 0
    assert check(make(".", {"demo/" + "d/" * 30_000 + "a.txt": ""})).rules == {"limit-exceeded": "error"}
