"""Clang's offload bundles, plain and compressed, which hold ROCm device code."""

import struct
from typing import NamedTuple

from wheelaudit.binary.device_code.model import Container
from wheelaudit.binary.device_code.parsing import (
    Budget,
    Decoder,
    Parsed,
    Parser,
    Reading,
    Request,
    ZlibDecoder,
    decode,
    zstd_decoder,
)
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, MIB

PLAIN_MAGIC = b"__CLANG_OFFLOAD_BUNDLE__"
COMPRESSED_MAGIC = b"CCOB"

_TABLE_HEADER = struct.Struct("<24sQ")  # The magic, and the number of entries.
_TABLE_ENTRY = struct.Struct("<3Q")  # The code's offset and size, and the length of the id that follows.
_TABLE_ROOM = 64 * KIB  # Real tables are under 2 KiB.
_LONGEST_ID = 256
_DAMAGED_TABLE = "the table of one of its ROCm bundles is damaged"

_COMPRESSED_START = struct.Struct("<4x2H")  # After the magic: the version and the method.
_METHOD_ZLIB = 0
_METHOD_ZSTD = 1
_INPUT_STEP = 256 * KIB  # More than one zstd block.


class _CompressedHeader(NamedTuple):
    size: int
    total_size_width: int  # Of the field after `_COMPRESSED_START`. Version 1 has none.


_COMPRESSED_HEADERS = {
    1: _CompressedHeader(size=20, total_size_width=0),
    2: _CompressedHeader(size=24, total_size_width=4),
    3: _CompressedHeader(size=32, total_size_width=8),
}
_LONGEST_HEADER = max(header.size for header in _COMPRESSED_HEADERS.values())


def parse_bundle(start: int, bound: int, budget: Budget) -> Parser:
    """Parse the bundle at `start`, which must end by `bound`. Only its table of targets is read."""
    budget.spend(entries=1)
    head = yield Request(start, min(_TABLE_ROOM, bound - start))
    if head.startswith(PLAIN_MAGIC):
        targets, size = _read_table(head, budget)
        end = start + size
    elif head.startswith(COMPRESSED_MAGIC) and len(head) >= _LONGEST_HEADER:
        table, end = yield from _decompress_table(head, start, bound, budget)
        targets, _ = _read_table(table, budget)
    else:
        raise Malformed(f"its ROCm section holds no bundle at byte {start:,}")
    if end > bound:
        raise Malformed(f"its ROCm bundle at byte {start:,} is longer than its section")
    return Parsed(Container(targets, has_code=bool(targets)), end)


def _decompress_table(head: bytes, start: int, bound: int, budget: Budget) -> Reading[tuple[bytes, int]]:
    """The beginning of the plain bundle, and where the compressed one ends."""
    version, method = _COMPRESSED_START.unpack_from(head)
    header = _COMPRESSED_HEADERS.get(version)
    if not header or method not in (_METHOD_ZLIB, _METHOD_ZSTD):
        raise Malformed(f"its ROCm bundle has an unknown compression (version {version}, method {method})")

    # With no size stated, the end shows only by decoding all of it.
    to_the_end = not header.total_size_width
    total_size = head[_COMPRESSED_START.size : _COMPRESSED_START.size + header.total_size_width]
    end = bound if to_the_end else start + int.from_bytes(total_size, "little")
    position = start + header.size
    if not position < end <= bound:
        raise Malformed(f"its ROCm bundle at byte {start:,} has an impossible size")

    decoder: Decoder = zstd_decoder(to_the_end=to_the_end) if method == _METHOD_ZSTD else ZlibDecoder()
    output_step = MIB if to_the_end else _TABLE_ROOM
    table = b""
    while not decoder.eof and (to_the_end or len(table) < _TABLE_ROOM):
        data = b""
        if decoder.needs_input:
            if position >= end:
                raise Malformed(f"its ROCm bundle at byte {start:,} is cut short")
            data = yield Request(position, min(_INPUT_STEP, end - position))
            position += len(data)
        plain = decode(decoder, data, output_step)
        table += plain[: _TABLE_ROOM - len(table)]
        budget.spend(decompressed=len(plain))
    if to_the_end:
        end = position - len(decoder.unused_data)
    return table, end


def _read_table(data: bytes, budget: Budget) -> tuple[frozenset[str], int]:
    """The targets and the size of the plain bundle that `data` begins."""
    if len(data) < _TABLE_HEADER.size or not data.startswith(PLAIN_MAGIC):
        raise Malformed(_DAMAGED_TABLE)
    _, count = _TABLE_HEADER.unpack_from(data)
    position = bundle_size = _TABLE_HEADER.size
    targets = set()
    for _ in range(count):
        id_start = position + _TABLE_ENTRY.size
        if id_start > len(data):
            raise Malformed(_DAMAGED_TABLE)
        code_offset, code_size, id_length = _TABLE_ENTRY.unpack_from(data, position)
        position = id_start + id_length
        if position > len(data) or not 0 < id_length <= _LONGEST_ID:
            raise Malformed(_DAMAGED_TABLE)
        bundle_size = max(bundle_size, position, code_offset + code_size)
        if target := _target_of(data[id_start:position].decode("latin-1")):
            targets.add(target)
    budget.spend(entries=count)
    return frozenset(targets), bundle_size


def _target_of(entry_id: str) -> str | None:
    """gfx90a:xnack- for hipv4-amdgcn-amd-amdhsa--gfx90a:xnack-, and None for the host's entry."""
    _, _, after_system = entry_id.partition("amdhsa-")
    _environment, _, target = after_system.partition("-")
    return target or None
