"""Clang's offload bundles, plain and compressed, which hold ROCm device code."""

import struct
from collections.abc import Generator

from zlib_ng import zlib_ng

from wheelaudit.binary.device_code import Found, Parser, Work
from wheelaudit.binary.device_code.decoders import Decoder, decode, zstd_decoder
from wheelaudit.binary.device_code.model import Container
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB

PLAIN_MAGIC, COMPRESSED_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__", b"CCOB"

_TABLE_ROOM = 64 * KIB  # Real tables are under 2 KiB.
_LONGEST_ID = 256
_STEP = 256 * KIB  # More than one zstd block.
_COMPRESSED_HEADERS = {1: (0, 20), 2: (4, 24), 3: (8, 32)}  # Width of the total size, size of the header.


def parse_bundle(start: int, bound: int, work: Work) -> Parser:
    work.add(entries=1)
    head = yield start, min(_TABLE_ROOM, bound - start)
    if head.startswith(PLAIN_MAGIC):
        targets, size = _read_table(head, work)
        end = start + size
    elif head.startswith(COMPRESSED_MAGIC) and len(head) >= 32:
        table, end = yield from _decompress_table(head, start, bound, work)
        targets, _ = _read_table(table, work)
    else:
        raise Malformed(f"its ROCm section holds no bundle at byte {start:,}")
    if end > bound:
        raise Malformed(f"its ROCm bundle at byte {start:,} is longer than its section")
    return Found(Container(targets, has_code=bool(targets)), end)


def _decompress_table(
    head: bytes, start: int, bound: int, work: Work
) -> Generator[tuple[int, int], bytes, tuple[bytes, int]]:
    version, method = struct.unpack_from("<2H", head, 4)
    if version not in _COMPRESSED_HEADERS or method > 1:
        raise Malformed(f"its ROCm bundle has an unknown compression (version {version}, method {method})")
    width, header_size = _COMPRESSED_HEADERS[version]
    end = start + int.from_bytes(head[8 : 8 + width], "little") if width else bound
    if not start + header_size < end <= bound:
        raise Malformed(f"its ROCm bundle at byte {start:,} has an impossible size")
    decoder: Decoder = zstd_decoder(to_the_end=version == 1) if method else zlib_ng._ZlibDecompressor()
    at, table = start + header_size, b""
    # Version 1 states no size, so its end shows only by decoding all of it.
    while not decoder.eof and (version == 1 or len(table) < _TABLE_ROOM):
        data = b""
        if decoder.needs_input:
            if at >= end:
                raise Malformed(f"its ROCm bundle at byte {start:,} is cut short")
            data = yield at, min(_STEP, end - at)
            at += len(data)
        piece = decode(decoder, data, MIB if version == 1 else _TABLE_ROOM)
        table += piece[: _TABLE_ROOM - len(table)]
        work.add(decompressed=len(piece))
    return table, at - len(decoder.unused_data) if version == 1 else end


def _read_table(data: bytes, work: Work) -> tuple[frozenset[str], int]:
    """The targets and the size of the bundle."""
    targets, at = set(), len(PLAIN_MAGIC) + 8
    size = at
    try:
        magic, count = struct.unpack_from("<24sQ", data)
        if magic != PLAIN_MAGIC:
            raise struct.error
        for _ in range(count):
            offset, length, name_length = struct.unpack_from("<3Q", data, at)
            at += 24 + name_length
            if at > len(data) or not 0 < name_length <= _LONGEST_ID:
                raise struct.error
            name = data[at - name_length : at].decode("latin-1")
            size = max(size, at, offset + length)
            if target := name.partition("amdhsa-")[2].partition("-")[2]:
                targets.add(target)
    except struct.error:
        raise Malformed("the table of one of its ROCm bundles is damaged") from None
    work.add(entries=count)
    return frozenset(targets), size
