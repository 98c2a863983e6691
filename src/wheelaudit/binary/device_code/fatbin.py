"""NVIDIA's containers, and the cubins and PTX in them."""

import re
import struct
from collections.abc import Iterator
from typing import Literal, NamedTuple

from wheelaudit.binary.device_code.model import Container
from wheelaudit.binary.device_code.parsing import (
    Budget,
    Parsed,
    Parser,
    Reading,
    Request,
    decode,
    lz4_prefix,
    zstd_decoder,
)
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, MIB, VersionTuple

Compression = Literal["lz4", "zstd"] | None

_ELF_MAGIC = b"\x7fELF"
_EI_ABIVERSION = 8
_E_TYPE = 16
_ET_REL = 1
_E_VERSION = slice(20, 24)
_LAST_ABI_WITHOUT_NOTE = 7  # Up to here `e_version` holds the toolkit: 126 for 12.6.
_PLAUSIBLE_TOOLKITS = range(50, 1000)

_TOOLKIT_NOTE = re.compile(rb"release (\d{1,3}\.\d{1,3}), V\d")
_PREFIX_SIZES = (4 * KIB, 64 * KIB, 512 * KIB, 4 * MIB)  # The toolkit's note follows all the kernels' names.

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


class Cubin(NamedTuple):
    toolkit: str | None
    has_code: bool
    is_device_runtime: bool = False


def read_cubin(stored: bytes, *, compression: Compression, size: int, budget: Budget) -> Cubin:
    """Decode no more of `stored` than it takes to find the toolkit. `size` is that of the whole, plain cubin."""
    toolkit = None
    plain = b""
    for plain in _growing_prefixes(stored, compression):
        if not plain.startswith(_ELF_MAGIC) or len(plain) < _E_VERSION.stop:
            # Vendors encrypt some cubins; the entry's header still says what they are for.
            return Cubin(toolkit=None, has_code=True)
        if plain[_EI_ABIVERSION] <= _LAST_ABI_WITHOUT_NOTE:
            toolkit = _toolkit_in_header(plain)
            break
        toolkit = _toolkit_in_note(plain)
        if toolkit:
            break
    if compression:
        budget.spend(decompressed=len(plain))
    return Cubin(toolkit, has_code=_may_have_code(plain, size), is_device_runtime=_is_device_runtime(plain))


def _growing_prefixes(stored: bytes, compression: Compression) -> Iterator[bytes]:
    decoder = zstd_decoder() if compression == "zstd" else None
    plain = b""
    for size in _PREFIX_SIZES:
        if decoder:
            unread = b"" if plain else stored
            plain += decode(decoder, unread, size - len(plain))
        elif compression == "lz4":
            plain = lz4_prefix(stored, size)
        else:
            plain = stored[:size]
        yield plain
        if len(plain) < size or (decoder and decoder.eof):
            return


def _toolkit_in_header(plain: bytes) -> str | None:
    version = int.from_bytes(plain[_E_VERSION], "little")
    if version not in _PLAUSIBLE_TOOLKITS:
        return None
    major, minor = divmod(version, 10)
    return f"{major}.{minor}"


def _toolkit_in_note(plain: bytes) -> str | None:
    # Most of what comes before the note is names, which have no spaces and can be skipped quickly.
    first_space = plain.find(b" ")
    if first_space < 0:
        return None
    match = _TOOLKIT_NOTE.search(plain, max(0, first_space - len("release")))
    return match[1].decode() if match else None


def _is_device_runtime(plain: bytes) -> bool:
    """Its kernels' names hold that of its source file. So do those of a linked cubin that took them in."""
    return plain[_E_TYPE] == _ET_REL and b"_cuda_device_runtime_" in plain


def _may_have_code(plain: bytes, size: int) -> bool:
    """False only for a link stub, which names no section of code."""
    if b".text." in plain:
        return True
    # The section names come first, and end where the symbol names start with the same text.
    saw_all_names = len(plain) >= size or plain.count(b"\0.shstrtab\0") > 1
    return not saw_all_names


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
