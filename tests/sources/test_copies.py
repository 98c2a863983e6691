"""Members with the same stored bytes are inflated once, and each is still judged as if it were alone."""

import random
import struct
import zipfile
import zlib
from collections import Counter

import pytest

from support.damage import flipped, patched
from support.platforms import LINUX
from support.wheels import binary, make_wheel, record_digest
from wheelaudit.sources import zip as zip_source
from wheelaudit.sources.passes import IN_MEMORY_SIZE
from wheelaudit.sources.reading import scan_distributions

NAME = "demo/libdemo.so"
SMALL = binary("elf/x86_64-plain.so") + bytes(64)
LARGE = SMALL + random.Random(0).randbytes(1 << 14) * (IN_MEMORY_SIZE >> 14)
each_size = pytest.mark.parametrize("content", [SMALL, LARGE], ids=["small", "large"])
either_wheel = pytest.mark.parametrize("odd", [0, 1])
# Adding a multiple of the polynomial anywhere leaves a CRC as it was.
CRC_POLYNOMIAL = b"\x41\x06\x71\xdb\x01"


def release(content, **options):
    return [
        make_wheel("dist", {NAME: content}, python=python, platform=LINUX, **options)
        for python in ("py311-none", "py312-none")
    ]


def errors(run):
    found = [finding for finding in run.json["findings"] if finding["severity"] == "error"]
    return {(finding["rule"], finding["file"], *finding["members"]) for finding in found}


@each_size
def test_copies_within_and_across_wheels_are_inflated_once(content, monkeypatch):
    inflated = Counter()
    method = "read" if content is SMALL else "open_large"
    real = getattr(zip_source._ZipReader, method)

    def counting(reader, entry):
        inflated[entry.size] += 1
        return real(reader, entry)

    monkeypatch.setattr(zip_source._ZipReader, method, counting)
    scanned = scan_distributions(release(content, adding={f"{NAME}.1": content}), workers=2)
    copies = [member for contents in scanned for member in contents.members if member.binary]
    assert [member.name for member in copies] == [NAME, f"{NAME}.1"] * 2
    assert inflated[len(content)] == 1


@each_size
@either_wheel
def test_other_bytes_with_the_same_crc_are_no_copy(check, content, odd):
    tail = bytes(a ^ b for a, b in zip(content[-5:], CRC_POLYNOMIAL, strict=True))
    other = content[:-5] + tail
    assert zlib.crc32(other) == zlib.crc32(content)
    paths = release(content, compression=zipfile.ZIP_STORED)
    paths[odd].write_bytes(paths[odd].read_bytes().replace(content, other))
    assert errors(check(*paths)) == {("record-mismatch", paths[odd].name, NAME)}


@each_size
@either_wheel
def test_damage_to_one_copy_is_found_in_that_one(check, content, odd):
    paths = release(content, compression=zipfile.ZIP_STORED)
    paths[odd].write_bytes(flipped(paths[odd].read_bytes(), 500))
    assert errors(check(*paths)) == {("archive-corrupt", paths[odd].name, NAME)}


@either_wheel
@pytest.mark.parametrize(
    ("local", "central", "layout", "value"),
    [
        (8, None, "<H", zipfile.ZIP_STORED),
        (8, 10, "<H", zipfile.ZIP_STORED),
        (6, 8, "<H", 1),
        (14, None, "<I", 7),
        (14, 16, "<I", 7),
        (22, 24, "<I", len(SMALL) - 1),
    ],
    ids=["local method", "method", "encrypted", "local crc", "crc", "size"],
)
def test_each_copys_headers_are_checked(check, odd, local, central, layout, value):
    paths = release(SMALL)
    data = patched(paths[odd].read_bytes(), local, layout, value)
    if central:
        (directory,) = struct.unpack("<I2x", data[-6:])
        data = patched(data, directory + central, layout, value)
    paths[odd].write_bytes(data)
    alone = errors(check(paths[odd]))
    assert alone
    assert errors(check(*paths)) == alone


@each_size
@either_wheel
@pytest.mark.parametrize("is_right", [True, False])
def test_a_copy_is_hashed_as_its_own_record_asks(check, content, odd, is_right):
    paths = release(content)
    row = record_digest(content if is_right else b"other", "sha512")
    python = paths[odd].name.split("-")[2]
    make_wheel(
        "dist",
        {NAME: content},
        python=f"{python}-none",
        platform=LINUX,
        record_text=lambda text: text.replace(record_digest(content), row),
    )
    assert errors(check(*paths)) == (set() if is_right else {("record-mismatch", paths[odd].name, NAME)})


@pytest.mark.parametrize("order", [list, reversed])
@pytest.mark.parametrize("content", [b"libdemo.so.1", binary("wasm/ext-emscripten.so"), SMALL[:700]])
def test_a_copy_is_identified_under_its_own_name(project, content, order):
    names = list(order(["demo/data.bin", "demo/libdemo.so", "demo/libother.so", "demo/_core.abi3.so"]))

    def read(names):
        (contents,) = scan_distributions([make_wheel(project, dict.fromkeys(names, content))])
        return list(contents.members[: len(names)]), set(contents.errors)

    alone = [read([name]) for name in names]
    assert read(names) == (
        [member for members, _ in alone for member in members],
        {error for _, errors in alone for error in errors},
    )


def test_python_files_that_differ_in_line_ends_are_each_judged(check):
    sources = {
        "py311-none": "a = 1\nb = c\n",
        "py312-none": "a = 1\r\nb = c\r\n",
        "py313-none": "a = 1\r\nb = a\r\n",
    }
    wheels = [
        make_wheel("dist", {"demo/__init__.py": source.encode()}, python=python, platform=LINUX)
        for python, source in sources.items()
    ]
    assert errors(check(*wheels)) == {
        ("import-fails", wheel.name, "demo/__init__.py") for wheel in wheels[:2]
    }
