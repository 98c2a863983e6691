"""What must hold for any input. The examples are seeded, so every run tries the same ones."""

import functools
import io
import itertools
import random
import zipfile
import zlib
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from support import gpu, lz4
from support.damage import flipped
from support.wheels import binary, make_wheel
from wheelaudit.binary import view
from wheelaudit.binary.device_code.collector import Collector
from wheelaudit.binary.device_code.decoders import lz4_prefix
from wheelaudit.sources import inflate, snapshot_view, zip_header, zipdir

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflate": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}
TAG = "py3-none-manylinux_2_17_x86_64"
MEMBERS = {"demo/__init__.py": b"value = 1\n" * 30, "demo/lib.so": binary("elf/x86_64-plain.so")}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)
masks = st.integers(1, 255)


def named_by(run, *rules):
    errors = [each for rule in rules for each in run.findings(rule) if each["severity"] == "error"]
    return {member for finding in errors for member in finding["members"]}


@settings(max_examples=40)
@given(name=st.sampled_from([*MEMBERS, "demo-1.0.dist-info/METADATA"]), place=st.integers(0), mask=masks)
def test_a_changed_byte_is_caught_although_the_crc_fits(check, project, name, place, mask):
    with zipfile.ZipFile(make_wheel(project, MEMBERS, tag=TAG)) as wheel:
        content = wheel.read(name)
    changed = {name: flipped(content, place % len(content), mask)}
    assert named_by(
        check(make_wheel(project, MEMBERS, tag=TAG, after_record=changed)), "record-mismatch"
    ) == {name}


@each_method
@settings(max_examples=30)
@given(name=st.sampled_from(list(MEMBERS)), place=st.integers(), mask=masks)
def test_a_changed_byte_of_the_stored_form_is_caught(check, project, method, name, place, mask):
    path = make_wheel(project, MEMBERS, tag=TAG, compression=method)
    with zipfile.ZipFile(path) as wheel:
        entry = wheel.getinfo(name)
    start = entry.header_offset + 30 + len(name)
    path.write_bytes(flipped(path.read_bytes(), start + place % entry.compress_size, mask))
    caught = named_by(check(path), "archive-corrupt")
    if caught != {name}:  # Compressed data has bits that say nothing, such as deflate's padding.
        assert (caught, method == zipfile.ZIP_STORED) == (set(), False)
        with zipfile.ZipFile(path) as wheel:
            assert wheel.read(name) == MEMBERS[name]


@functools.cache
def content(kind, size):
    noise = random.Random(0).randbytes(size)
    eighth = size // 8
    return {
        "noise": noise,
        "repetitive": (noise[:7] * size)[:size],
        "mixed": noise[:eighth] + bytes(size - 3 * eighth) + noise[-2 * eighth :],
    }[kind]


def view_of(plain, method):
    file = io.BytesIO()
    with zipfile.ZipFile(file, "w", method, compresslevel=1) as archive:
        archive.writestr("member", plain)
    (entry,) = zipdir.read_directory(file, len(file.getvalue()), [])
    start = zip_header.seek_data(file, entry, [])
    seekable = snapshot_view.SnapshotView(
        entry.size, lambda at: inflate.Stream(file, entry, start, at), lambda amount: None
    )
    assert b"".join(seekable.pieces()) == plain
    return seekable


@each_method
@pytest.mark.parametrize("kind", ["noise", "repetitive", "mixed"])
@settings(max_examples=12)
@given(
    steps=st.tuples(st.integers(7, 900), st.integers(50, 3000)),
    reads=st.lists(st.tuples(st.integers(0, 30_000), st.integers(0, 9000)), min_size=4, max_size=12),
)
def test_the_view_equals_the_plain_bytes(method, kind, steps, reads):
    """At a small scale, so that reads cross many pieces and snapshots, and miss what is kept."""
    plain = content(kind, 30_000)
    with (
        mock.patch.multiple(inflate, _INPUT_STEP=steps[0], _OUTPUT_STEP=steps[1]),
        mock.patch.multiple(snapshot_view, _KEPT_BYTES=1000, _LEAST_SPACING=1000, _LEAST_PIECE_COST=0),
    ):
        seekable = view_of(plain, method)
        for offset, most in reads:
            assert view.read_up_to(seekable, offset, most) == plain[offset : offset + most]


@pytest.mark.parametrize(
    ("method", "kind"),
    [("stored", "noise"), ("deflate", "noise"), ("deflate", "mixed"), ("deflate", "repetitive")],
)
def test_the_view_equals_the_plain_bytes_at_full_scale(method, kind):
    plain, chance = content(kind, 9 << 20), random.Random(0)
    seekable = view_of(plain, METHODS[method])
    for _ in range(25):
        offset, most = chance.randrange(len(plain)), 1 << chance.randrange(23)
        assert zlib.crc32(view.read_up_to(seekable, offset, most)) == zlib.crc32(
            plain[offset : offset + most]
        )


BUNDLE = gpu.offload_bundle("gfx942")
CONTAINERS = [
    ("cuda", gpu.container()),
    ("cuda", gpu.fatbin("sm_80", "compute_90")),
    ("cuda", gpu.fatbin("sm_100f", toolkit="13.0", compression="zstd")),
    ("cuda", gpu.container(gpu.entry(gpu.KIND_CUBIN, 90, b""))),
    ("rocm", BUNDLE),
    *(("rocm", gpu.compressed_bundle(BUNDLE, version=version)) for version in (1, 2, 3)),
    ("rocm", gpu.compressed_bundle(BUNDLE, version=1, method="zlib")),
]
FALSE_STARTS = [b"CCOB", gpu.BUNDLE_MAGIC, gpu.container()[:8], gpu.fatbin("sm_80", "sm_90")[:200]]


def collected(data, steps):
    collector, file, sizes = Collector(len(data)), io.BytesIO(data), itertools.cycle(steps)
    while piece := file.read(next(sizes)):
        collector.feed(piece)
    return {key: found.container for key, found in collector.collected.items()}


splits = st.lists(st.integers(1, 30) | st.integers(490, 540) | st.integers(1, 5000), min_size=1, max_size=5)


@given(containers=st.lists(st.sampled_from(CONTAINERS), min_size=1, max_size=5), steps=splits)
def test_the_collector_finds_every_container_in_any_pieces(containers, steps):
    data, starts = b"host", []
    for backend, container in containers:
        data = gpu.padded(data, 512 if backend == "rocm" else 8)
        starts.append((backend, len(data)))
        data += container
    assert list(collected(data, [len(data)])) == starts
    assert collected(data, steps) == collected(data, [len(data)])


@given(
    parts=st.lists(st.sampled_from([each for _, each in CONTAINERS] + FALSE_STARTS * 2), max_size=8),
    steps=splits,
)
def test_false_starts_do_not_make_the_pieces_matter(parts, steps):
    data = b"".join(gpu.padded(part, 512) for part in parts)
    assert collected(data, steps) == collected(data, [len(data)])


runs = st.lists(st.tuples(st.binary(min_size=1, max_size=300), st.integers(1, 40)), max_size=6)


@given(runs=runs, most=st.integers(1, 5000), cut=st.integers(0, 500))
def test_lz4_gives_back_what_was_compressed(runs, most, cut):
    plain = b"".join(text * times for text, times in runs)
    block = lz4.compress_block(plain)
    assert lz4_prefix(block, len(plain)) == plain
    assert lz4_prefix(block, most)[:most] == plain[:most]
    assert plain.startswith(lz4_prefix(block[:cut], len(plain)))
