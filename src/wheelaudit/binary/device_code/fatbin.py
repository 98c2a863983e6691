"""NVIDIA's fatbin containers, and the cubins inside them."""

import re
import struct
from collections.abc import Generator

from wheelaudit.binary.device_code import Found, Parser, Work
from wheelaudit.binary.device_code.decoders import decode, lz4_prefix, zstd_decoder
from wheelaudit.binary.device_code.model import Container
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB
from wheelaudit.words import VersionTuple

MAGIC = bytes.fromhex("50ed55ba 0100 1000")  # With the version and the header size, which never vary.

_ENTRY = struct.Struct("<H2xIQI4x2HI8xQ8xQ")
_PREFIXES = {1: "compute", 2: "sm", 8: "lto"}
_PTX, _CUBIN = 1, 2
_LZ4, _ZSTD, _SUFFIX_A, _SUFFIX_F = 0x2000, 0x8000, 0x100000, 0x200000
_RELEASE = re.compile(rb"release (\d{1,3}\.\d{1,3}), V\d")
_CUBIN_STEPS = (4 * KIB, 64 * KIB, 512 * KIB, 4 * MIB)  # The toolkit's note follows all the kernels' names.


def parse_fatbin(start: int, bound: int, work: Work) -> Parser:
    work.add(entries=1)
    header = yield from _within(start, 16, bound)
    if not header.startswith(MAGIC):
        raise Malformed(f"its CUDA section holds no fatbin at byte {start:,}")
    at, end = start + 16, start + 16 + int.from_bytes(header[8:], "little")
    if end > bound:
        raise Malformed(f"its fatbin at byte {start:,} is longer than its section")
    targets: set[str] = set()
    isa: VersionTuple = ()
    toolkit, has_code, zstd = "", None, False
    while at < end:
        work.add(entries=1)
        fields = _ENTRY.unpack((yield from _within(at, _ENTRY.size, end)))
        kind, header_size, stored_size, packed_size, minor, major, arch, flags, plain_size = fields
        payload, at = at + header_size, at + header_size + stored_size
        if header_size < _ENTRY.size or at > end or packed_size > stored_size:
            raise Malformed(f"an entry of its fatbin at byte {start:,} has impossible sizes")
        suffix = "a" if flags & _SUFFIX_A else "f" if flags & _SUFFIX_F else ""
        targets.add(f"{_PREFIXES.get(kind, f'kind{kind}')}_{arch}{suffix}")
        zstd |= kind in (_PTX, _CUBIN) and bool(flags & _ZSTD)
        if kind == _PTX:
            isa = max(isa, (major, minor))
        elif kind == _CUBIN and has_code is None:
            data = yield payload, min(packed_size or stored_size, MIB)
            toolkit, has_code = _read_cubin(data, flags, plain_size or stored_size, work)
    has_code = bool(targets) if has_code is None else has_code
    return Found(Container(frozenset(targets), toolkit, isa, zstd, has_code), end)


def _within(offset: int, length: int, bound: int) -> Generator[tuple[int, int], bytes, bytes]:
    if offset + length > bound:
        raise Malformed(f"its fatbin is cut short at byte {offset:,}")
    return (yield offset, length)


def _find_release(cubin: bytes) -> re.Match[bytes] | None:
    """Most of what comes before the note is names, which have no spaces and can be skipped quickly."""
    space = cubin.find(b" ")
    return _RELEASE.search(cubin, max(0, space - len("release"))) if space >= 0 else None


def _read_cubin(stored: bytes, flags: int, size: int, work: Work) -> tuple[str, bool]:
    """The toolkit that built a cubin, and whether it has any code."""
    toolkit, plain = "", b""
    decoder = zstd_decoder() if flags & _ZSTD else None
    for step in _CUBIN_STEPS:
        if decoder:
            plain += decode(decoder, b"" if plain else stored, step - len(plain))
        else:
            plain = lz4_prefix(stored, step) if flags & _LZ4 else stored[:step]
        if not plain.startswith(b"\x7fELF") or len(plain) < 24:
            return "", True  # Vendors encrypt some cubins; the entry's header still says what they are for.
        if plain[8] <= 7:
            version = int.from_bytes(plain[20:24], "little")
            toolkit = f"{version // 10}.{version % 10}" if 50 <= version < 1000 else ""
        elif release := _find_release(plain):
            toolkit = release[1].decode()
        if toolkit or plain[8] <= 7 or len(plain) < step or (decoder and decoder.eof):
            break
    work.add(decompressed=len(plain) if flags & (_ZSTD | _LZ4) else 0)
    if b".text." in plain:
        return toolkit, True
    # The section names come first, and end where the symbol names start with the same text.
    saw_all_names = len(plain) >= size or plain.count(b"\0.shstrtab\0") > 1
    return toolkit, not saw_all_names
