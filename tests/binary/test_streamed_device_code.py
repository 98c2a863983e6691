"""Device code is found and unpacked the same, whatever pieces it arrives in."""

import io
import itertools

from hypothesis import given
from hypothesis import strategies as st

from support import gpu, lz4
from wheelaudit.binary.device_code.parsing import lz4_prefix
from wheelaudit.binary.device_code.reader import Collector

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
