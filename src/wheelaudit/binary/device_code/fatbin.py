"""NVIDIA's fatbin containers."""

import struct
from typing import NamedTuple

from wheelaudit.binary.device_code.cubin import Compression, Cubin, read_cubin
from wheelaudit.binary.device_code.model import Container
from wheelaudit.binary.device_code.parsing import Budget, Parsed, Parser, Reading, Request
from wheelaudit.errors import Malformed
from wheelaudit.sizes import MIB
from wheelaudit.words import VersionTuple

MAGIC = bytes.fromhex("50ed55ba 0100 1000")  # With the version and the header size, which never vary.

_HEADER_SIZE = 16  # The magic, then the size of the entries.
_MOST_CUBIN_BYTES = MIB

_KIND_PTX = 1
_KIND_CUBIN = 2
_KIND_LTO = 8
_TARGET_PREFIXES = {_KIND_PTX: "compute", _KIND_CUBIN: "sm", _KIND_LTO: "lto"}

_FLAG_DEBUG = 0x2
_FLAG_LZ4 = 0x2000
_FLAG_ZSTD = 0x8000
_FLAG_ARCH_SPECIFIC = 0x100000
_FLAG_FAMILY_SPECIFIC = 0x200000

_ENTRY_LAYOUT = struct.Struct("<H2xIQI4x2HI8xQ8xQ")


class _Entry(NamedTuple):
    """The fields of `_ENTRY_LAYOUT`: the header of one target's code."""

    kind: int
    header_size: int
    stored_size: int  # With padding.
    compressed_size: int  # Zero if it is not compressed, as is `plain_size`.
    version_minor: int
    version_major: int
    architecture: int
    flags: int
    plain_size: int

    @property
    def target(self) -> str:
        prefix = _TARGET_PREFIXES.get(self.kind, f"kind{self.kind}")
        target = f"{prefix}_{self.architecture}"
        if self.flags & _FLAG_ARCH_SPECIFIC:
            return target + "a"
        if self.flags & _FLAG_FAMILY_SPECIFIC:
            return target + "f"
        return target

    @property
    def compression(self) -> Compression:
        if self.kind not in (_KIND_PTX, _KIND_CUBIN):
            return None  # LTO IR sets the zstd flag without being a zstd frame.
        if self.flags & _FLAG_ZSTD:
            return "zstd"
        if self.flags & _FLAG_LZ4:
            return "lz4"
        return None


def parse_fatbin(start: int, bound: int, budget: Budget) -> Parser:
    """Parse the container at `start`, which must end by `bound`. Only its first cubin is looked into."""
    budget.spend(entries=1)
    header = yield from _read_within(Request(start, _HEADER_SIZE), bound)
    if not header.startswith(MAGIC):
        raise Malformed(f"its CUDA section holds no fatbin at byte {start:,}")
    position = start + _HEADER_SIZE
    end = position + int.from_bytes(header[len(MAGIC) :], "little")
    if end > bound:
        raise Malformed(f"its fatbin at byte {start:,} is longer than its section")

    targets: set[str] = set()
    ptx_isa: VersionTuple = ()
    uses_zstd = debug = False
    cubin: Cubin | None = None
    while position < end:
        budget.spend(entries=1)
        entry_header = yield from _read_within(Request(position, _ENTRY_LAYOUT.size), end)
        entry = _Entry._make(_ENTRY_LAYOUT.unpack(entry_header))
        payload = position + entry.header_size
        position = payload + entry.stored_size
        if (
            entry.header_size < _ENTRY_LAYOUT.size
            or position > end
            or entry.compressed_size > entry.stored_size
        ):
            raise Malformed(f"an entry of its fatbin at byte {start:,} has impossible sizes")

        targets.add(entry.target)
        uses_zstd = uses_zstd or entry.compression == "zstd"
        debug = debug or bool(entry.flags & _FLAG_DEBUG)
        if entry.kind == _KIND_PTX:
            ptx_isa = max(ptx_isa, (entry.version_major, entry.version_minor))
        elif entry.kind == _KIND_CUBIN and cubin is None:
            cubin = yield from _read_cubin_of(entry, payload, budget)

    container = Container(
        targets=frozenset(targets),
        toolkit=cubin.toolkit if cubin else None,
        ptx_isa=ptx_isa,
        zstd=uses_zstd,
        has_code=cubin.has_code if cubin else bool(targets),
        debug=debug,
        device_runtime=cubin is not None and cubin.is_device_runtime,
    )
    return Parsed(container, end)


def _read_within(request: Request, bound: int) -> Reading[bytes]:
    if request.end > bound:
        raise Malformed(f"its fatbin is cut short at byte {request.offset:,}")
    return (yield request)


def _read_cubin_of(entry: _Entry, payload: int, budget: Budget) -> Reading[Cubin]:
    stored = yield Request(payload, min(entry.compressed_size or entry.stored_size, _MOST_CUBIN_BYTES))
    return read_cubin(
        stored, compression=entry.compression, size=entry.plain_size or entry.stored_size, budget=budget
    )
