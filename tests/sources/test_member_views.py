"""Random access to a compressed member gives its plain bytes."""

import functools
import io
import random
import zipfile
import zlib
from unittest import mock

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from wheelaudit.binary import view
from wheelaudit.sources import inflate
from wheelaudit.sources import inflate as snapshot_view
from wheelaudit.sources import zip_format as zip_header
from wheelaudit.sources import zip_format as zipdir

METHODS = {
    "stored": zipfile.ZIP_STORED,
    "deflate": zipfile.ZIP_DEFLATED,
    "bzip2": zipfile.ZIP_BZIP2,
    "lzma": zipfile.ZIP_LZMA,
}
each_method = pytest.mark.parametrize("method", METHODS.values(), ids=METHODS)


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
