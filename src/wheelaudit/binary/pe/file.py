"""The skeleton of a PE file: headers, sections and directories.

pefile's `PE` takes a millisecond for the headers alone, and its directory parsers stop silently at damage and at
8,192 symbols. So only its structures are used, and the tables that matter here are walked directly.
"""

import bisect
import struct
from collections.abc import Iterator, Sequence
from itertools import takewhile
from operator import itemgetter
from typing import Any, NamedTuple

import pefile

from wheelaudit import limits
from wheelaudit.binary.names import LONGEST_NAME, NameBatch, StringTable
from wheelaudit.binary.sniff import pe_header_offset
from wheelaudit.binary.view import Section, View, read_up_to, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed

_MAX_PATH = 260
_ROWS_AT_ONCE = 64
_OPTIONAL_HEADERS = {
    32: pefile.PE.__IMAGE_OPTIONAL_HEADER_format__,
    64: pefile.PE.__IMAGE_OPTIONAL_HEADER64_format__,
}
_SECTION_LAYOUT = "<8s4I16x"  # Name, VirtualSize, VirtualAddress, SizeOfRawData, PointerToRawData


class Directory(NamedTuple):
    address: int = 0
    size: int = 0


class _Mapping(NamedTuple):
    address: int
    size: int
    offset: int


class PeFile:
    """Addresses here are relative to the image's base."""

    def __init__(self, view: View) -> None:
        self.view = view
        start = pe_header_offset(view)
        self.header = self._parse(pefile.PE.__IMAGE_FILE_HEADER_format__, start)
        start += self.header.sizeof()
        require_inside(view, start, self.header.SizeOfOptionalHeader, "PE headers")
        self.bits = 64 if unpack_at(view, "<H", start) == (pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS,) else 32
        self.optional_header = self._parse(_OPTIONAL_HEADERS[self.bits], start)
        directory_count = min(
            self.optional_header.NumberOfRvaAndSizes, pefile.IMAGE_NUMBEROF_DIRECTORY_ENTRIES
        )
        self._directories = list(
            unpack_table(view, "<2I", start + self.optional_header.sizeof(), directory_count)
        )
        self.sections: list[Section] = []
        self._mappings = [_Mapping(address=0, size=self.optional_header.SizeOfHeaders, offset=0)]
        self._read_sections(start + self.header.SizeOfOptionalHeader)
        self._mapped_addresses = [mapping.address for mapping in self._mappings]

    def _parse(self, layout: Any, offset: int) -> Any:
        """One of pefile's structures."""
        structure = pefile.Structure(layout)
        require_inside(self.view, offset, structure.sizeof(), "PE headers")
        structure.__unpack__(self.view.read(offset, structure.sizeof()))
        return structure

    def _read_sections(self, table: int) -> None:
        count = self.header.NumberOfSections
        require_inside(self.view, table, count * struct.calcsize(_SECTION_LAYOUT), "PE headers")
        rows = unpack_table(self.view, _SECTION_LAYOUT, table, count)
        for name, virtual_size, address, padded_size, offset in sorted(rows, key=lambda row: row[2]):
            if not address:  # The headers are there.
                raise Malformed("its section table is damaged")
            size = min(virtual_size or padded_size, padded_size)
            if size:
                require_inside(self.view, offset, size, "sections")
                self._mappings.append(_Mapping(address, padded_size, offset))
            self.sections.append(Section(name.rstrip(b"\0").decode("latin-1"), offset, size, address))

    def directory(self, name: str) -> Directory:
        """By the end of its name in winnt.h, such as "EXPORT". Its address is zero if it is absent."""
        number = pefile.DIRECTORY_ENTRY[f"IMAGE_DIRECTORY_ENTRY_{name}"]
        return Directory(*self._directories[number]) if number < len(self._directories) else Directory()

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

    def scan_names(self, addresses: Sequence[int]) -> Iterator[NameBatch]:
        """As `StringTable.batches`. A PE file has no string table, but keeps such names close together."""
        if not addresses:
            return iter(())
        offsets = self._offsets_of(addresses)
        start = min(offsets)
        end = min(max(offsets) + LONGEST_NAME, self.view.size)
        return StringTable(self.view, start, end - start).batches([offset - start for offset in offsets])

    def names_at(self, addresses: Sequence[int]) -> list[bytes]:
        """The name at each address, for the caller to keep."""
        names = [b""] * len(addresses)
        name_bytes = 0
        for positions, batch in self.scan_names(addresses):
            name_bytes += sum(map(len, batch))
            limits.NAME_BYTES.enforce(name_bytes)
            for position, name in zip(positions, batch, strict=True):
                names[position] = name
        return names

    def rows(self, address: int, layout: str, last_lacks: int) -> list[tuple[Any, ...]]:
        """The rows of a table that ends before the first in which the field at `last_lacks` is zero."""
        row_size = struct.calcsize(layout)
        offset = self.offset_of(address)
        rows: list[tuple[Any, ...]] = []
        while True:
            require_inside(self.view, offset, row_size)
            count = min(_ROWS_AT_ONCE, (self.view.size - offset) // row_size)
            batch = struct.iter_unpack(layout, self.view.read(offset, count * row_size))
            found = list(takewhile(itemgetter(last_lacks), batch))
            rows += found
            limits.HEADER_ENTRIES.enforce(len(rows))
            if len(found) < count:
                return rows
            offset += count * row_size
