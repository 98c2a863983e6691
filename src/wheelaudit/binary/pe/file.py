"""The skeleton of a PE file: headers, sections and directories.

pefile reads the headers. Its directory parsers stop silently at damage and at 8,192 symbols, and build an
object for each one, so the tables that matter here are walked directly.
"""

import bisect
import struct
import weakref
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import pefile

from wheelaudit import limits
from wheelaudit.binary.names import LONGEST_NAME, StringTable, decode_name
from wheelaudit.binary.view import Section, View, read_up_to, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB

_MAX_PATH = 260
_LONGEST_HEADER_READ = 256 * KIB
_ROWS_AT_ONCE = 64


class Directory(NamedTuple):
    address: int = 0
    size: int = 0


class _Mapping(NamedTuple):
    address: int
    size: int
    offset: int


class _AsBytes:
    """The part of `bytes` that pefile uses with `fast_load`. It does not document this; a test pins it."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __len__(self) -> int:
        return self._view.size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._view.size)
        length = min(stop - start, _LONGEST_HEADER_READ)
        return self._view.read(start, max(0, length))

    def find(self, needle: bytes, start: int, end: int) -> int:
        position = self[start:end].find(needle)
        return position if position < 0 else start + position


class _Headers(pefile.PE):  # type: ignore[misc]
    def is_driver(self) -> bool:
        """Asked of a writable PAGE section, only to choose a warning. The answer would parse all imports."""
        return False

    def close(self) -> None:
        """Called on damage. There is no file to close, and pefile would run the garbage collector."""


class PeFile:
    """Addresses here are relative to the image's base."""

    def __init__(self, view: View) -> None:
        try:
            # pefile's objects refer to each other, and would keep the view's buffers until a collection.
            parsed = _Headers(data=_AsBytes(weakref.proxy(view)), fast_load=True)
        except pefile.PEFormatError as error:
            raise Malformed(f"its PE headers are damaged: {error.value}") from None
        self.view = view
        self.header: Any = parsed.FILE_HEADER
        self.optional_header: Any = parsed.OPTIONAL_HEADER
        self.bits = 64 if self.optional_header.Magic == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS else 32
        if len(parsed.sections) != self.header.NumberOfSections:
            raise Malformed("its section table is damaged or cut short")
        self.sections: list[Section] = []
        self._mappings = [_Mapping(address=0, size=self.optional_header.SizeOfHeaders, offset=0)]
        for section in parsed.sections:  # pefile has sorted them by address.
            self._add_section(section)
        self._mapped_addresses = [mapping.address for mapping in self._mappings]

    def _add_section(self, section: Any) -> None:
        offset = section.PointerToRawData
        padded_size = section.SizeOfRawData
        size = min(section.Misc_VirtualSize or padded_size, padded_size)
        if size:
            require_inside(self.view, offset, size, "sections")
            self._mappings.append(_Mapping(section.VirtualAddress, padded_size, offset))
        self.sections.append(Section(section.Name.rstrip(b"\0").decode("latin-1"), offset, size))

    def directory(self, name: str) -> Directory:
        """By the end of its name in winnt.h, such as "EXPORT". Its address is zero if it is absent."""
        number = pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]
        entries = self.optional_header.DATA_DIRECTORY
        if number >= len(entries):
            return Directory()
        return Directory(entries[number].VirtualAddress, entries[number].Size)

    def offset_of(self, address: int) -> int:
        """Where in the file the byte is that the loader maps to this address."""
        start, size, offset = self._mappings[bisect.bisect(self._mapped_addresses, address) - 1]
        if start <= address < start + size:
            return address - start + offset
        raise Malformed(f"it refers to address {address:#x}, which none of its sections holds")

    def _offsets_of(self, addresses: Sequence[int]) -> list[int]:
        lowest, highest = min(addresses), max(addresses)
        if bisect.bisect(self._mapped_addresses, lowest) != bisect.bisect(self._mapped_addresses, highest):
            return [self.offset_of(address) for address in addresses]
        shift = self.offset_of(highest) - highest  # One section holds them all, as is usual.
        return [address + shift for address in addresses]

    def file_name_at(self, address: int) -> str:
        data = read_up_to(self.view, self.offset_of(address), _MAX_PATH)
        return data.partition(b"\0")[0].decode("latin-1")

    def scan_names(self, addresses: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """As `StringTable.scan`. A PE file has no string table, but keeps such names close together."""
        if not addresses:
            return iter(())
        offsets = self._offsets_of(addresses)
        start = min(offsets)
        end = min(max(offsets) + LONGEST_NAME, self.view.size)
        return StringTable(self.view, start, end - start).scan([offset - start for offset in offsets])

    def names_at(self, addresses: Sequence[int]) -> list[str]:
        """The name at each address, for the caller to keep."""
        names = [""] * len(addresses)
        name_bytes = 0
        for position, name in self.scan_names(addresses):
            name_bytes += len(name)
            limits.NAME_BYTES.enforce(name_bytes)
            names[position] = decode_name(name)
        return names

    def rows(self, address: int, layout: str) -> Iterator[tuple[Any, ...]]:
        """The rows of a table that does not state its length. The caller stops at the one that ends it."""
        row_size = struct.calcsize(layout)
        offset = self.offset_of(address)
        count = 0
        while True:
            require_inside(self.view, offset, row_size)
            batch = min(_ROWS_AT_ONCE, (self.view.size - offset) // row_size)
            for row in struct.iter_unpack(layout, self.view.read(offset, batch * row_size)):
                limits.HEADER_ENTRIES.enforce(count)
                yield row
                count += 1
            offset += batch * row_size
