"""Binaries that are cut short, or whose claims would cost time or memory without bound."""

import struct

import pytest

from support import gpu
from support.damage import (
    patched,
    pe_section_table,
    with_last_section_repeated,
    without_section_headers,
)
from support.symbol_tools import facts_of
from support.wheels import binary, make_wheel
from wheelaudit import limits
from wheelaudit.errors import Malformed

LINUX, MACOS, WINDOWS = (
    f"py3-none-{platform}" for platform in ("manylinux_2_17_x86_64", "macosx_11_0_universal2", "win_amd64")
)
ELF, PE = binary("elf/x86_64-plain.so"), binary("pe/x64-plain.dll")


def said(finding):
    return " ".join([finding["message"], *finding.get("details", ())])


@pytest.mark.parametrize(
    "name",
    [
        "elf/x86_64-glibc2.17.so",
        "elf/i686-plain.so",
        "elf/s390x-plain.so",
        "cuda/sm90-zstd-cubins.so",
        "macho/ext-arm64.so",
        "macho/ext-x86_64.so",
        "macho/universal2.dylib",
        "macho/ext-api-chained.so",
        "pe/ext-abi3.pyd",
        "pe/api-forwarding.dll",
        "pe/delay-loads-optional.dll",
    ],
)
def test_every_truncation_is_refused_or_loses_nothing(name):
    whole = binary(name)
    facts, size = facts_of(whole), len(whole)
    # Each length in the headers and near the end, and a sample between.
    for length in {*range(4, 600), *range(600, size, 61), *range(size - 300, size)}:
        try:
            found = facts_of(whole[:length])
        except Malformed:
            continue
        assert found == facts or (found is None and b"PE\0\0" not in whole[:length]), length


@pytest.mark.parametrize(
    ("name", "member", "tag"),
    [
        ("elf/x86_64-plain.so", "demo/lib{}.so", LINUX),
        ("macho/universal2.dylib", "demo/lib{}.dylib", MACOS),
        ("pe/x64-plain.dll", "demo/lib{}.dll", WINDOWS),
    ],
)
def test_each_truncated_library_of_a_wheel_is_named(check, project, name, member, tag):
    whole = binary(name)
    # One to three bytes could be text, as a linker script is.
    lengths = [0, *range(4, 70), *range(70, len(whole) * 3 // 4, len(whole) // 40)]
    cut = {member.format(length): whole[:length] for length in lengths}
    run = check(make_wheel(project, {**cut, member.format("whole"): whole}, tag=tag))
    assert {each for finding in run.findings("binary-unreadable") for each in finding["members"]} == set(cut)


def test_bad_members_hide_no_finding_on_the_others(check, project):
    members = {
        "demo/a-corrupt.txt": "these bytes change",
        "demo/b-cut.so": ELF[:700],
        "demo/c-fatbin.so": gpu.with_section(ELF, ".nv_fatbin", gpu.fatbin("sm_80")[:-8]),
        "demo/d-new.so": binary("elf/x86_64-glibc2.34.so"),
        "demo/e-stack.so": binary("elf/x86_64-execstack.so"),
    }
    healthy = {name: members[name] for name in ("demo/d-new.so", "demo/e-stack.so")}
    expected = check(make_wheel(project / "healthy", healthy, tag=LINUX)).json["findings"]
    path = make_wheel(project, members, tag=LINUX, compression=0)
    path.write_bytes(path.read_bytes().replace(b"these bytes", b"those bytes"))
    run = check(path)
    assert {name for finding in expected for name in finding["members"]} == set(healthy)
    assert all(finding in run.json["findings"] for finding in expected)
    assert run.only("archive-corrupt")["members"] == ["demo/a-corrupt.txt"]
    unreadable = [name for finding in run.findings("binary-unreadable") for name in finding["members"]]
    assert sorted(unreadable) == ["demo/b-cut.so", "demo/c-fatbin.so"]


def test_sections_of_device_code_may_not_overlap(check, project):
    library = with_last_section_repeated(gpu.with_section(ELF, ".nv_fatbin", bytes(1 << 20)), 10_000)
    run = check(make_wheel(project, {"demo/lib.so": library}, tag=LINUX))
    assert "overlap" in said(run.only("binary-unreadable"))


def test_slices_may_not_overlap(check, project):
    fat = binary("macho/universal2.dylib")
    repeated = patched(fat, 4, ">I600s", 30, fat[8:28] * 30)
    run = check(make_wheel(project, {"demo/lib.dylib": repeated}, tag=MACOS))
    assert "overlap" in said(run.only("binary-unreadable"))


def silent_cubin(compression):
    """A megabyte that never names its toolkit, so all of it is searched."""
    plain = gpu.cubin(90, toolkit="13.0")[:64] + bytes(1 << 20)
    return gpu.container(gpu.entry(gpu.KIND_CUBIN, 90, plain, compression=compression))


def sizeless_bundle(method):
    return gpu.compressed_bundle(gpu.offload_bundle("gfx942") + bytes(1 << 20), version=1, method=method)


@pytest.mark.parametrize("strip", [bytes, without_section_headers])
@pytest.mark.parametrize(
    ("section", "make", "compression"),
    [
        (".nv_fatbin", silent_cubin, "zstd"),
        (".nv_fatbin", silent_cubin, "lz4"),
        (".hip_fatbin", sizeless_bundle, "zstd"),
        (".hip_fatbin", sizeless_bundle, "zlib"),
    ],
)
def test_the_decompression_limit_is_on_all_containers_together(
    check, project, monkeypatch, section, make, compression, strip
):
    monkeypatch.setattr(limits, "GPU_DECOMPRESSED", limits.GPU_DECOMPRESSED._replace(maximum=4 << 20))
    host, one = gpu.padded(ELF, 4096), make(compression)
    members = {
        f"demo/lib{count}.so": strip(gpu.with_section(host, section, gpu.hip_fatbin(*[one] * count)))
        for count in (3, 5)
    }
    assert check(make_wheel(project, members, tag=LINUX)).only("limit-exceeded")["members"] == [
        "demo/lib5.so"
    ]


def test_a_bundle_with_an_endless_target_name_is_unreadable(check, project):
    library = gpu.with_section(ELF, ".hip_fatbin", gpu.offload_bundle("gfx" + "9" * 5000))
    run = check(make_wheel(project, {"demo/lib.so": library}, tag=LINUX))
    assert "ROCm" in said(run.only("binary-unreadable"))


def test_a_pe_file_with_a_blank_row_in_its_section_table_is_damaged():
    table, _ = pe_section_table(PE)
    with pytest.raises(Malformed, match="section table"):
        facts_of(patched(PE, table, "40s", b""))
    with pytest.raises(Malformed, match="PE headers"):
        facts_of(PE[: table + 10])


def test_exports_are_found_among_thousands_of_sections():
    """Each name once cost a pass over the section table."""
    (table, _), sections, exports = pe_section_table(PE), 2000, 100_000
    start, address = 0x20000, 0x1000 * sections
    data = (
        struct.pack("<24xI4xI4x8s", exports, address + 48, b"demo")
        + struct.pack("<I", address + 40) * exports
    )
    rows = [(1, 0x1000 * number, 1, start) for number in range(1, sections)]
    rows.append((len(data), address, len(data), start))
    (signature_at,) = struct.unpack_from("<I", PE, 60)
    head = patched(PE[:table], signature_at + 6, "<H", sections)
    head = patched(head, table - 128, "<2I120x", address, 40)
    head += b"".join(struct.pack("<8s4I16x", b".rdata", *row) for row in rows)
    assert facts_of(head.ljust(start, b"\0") + data).images[0].c_exports == ("demo",)


@pytest.mark.parametrize("fixture", ["elf/x86_64-plain.so", "macho/arm64-min11.0.dylib", "pe/x64-plain.dll"])
@pytest.mark.parametrize("length", [1, 2, 3])
def test_library_cut_inside_its_magic(check, fixture, length):
    name = "demo/" + fixture.rpartition("/")[2]
    path = make_wheel("dist", {name: binary(fixture)[:length]}, tag="py3-none-manylinux_2_17_x86_64")
    assert check(path).only("binary-unreadable")["members"] == [name]
