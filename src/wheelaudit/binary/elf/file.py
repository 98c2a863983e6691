"""The skeleton of an ELF file: header, segments and sections."""

import functools
from collections.abc import Iterator
from typing import Any

from elftools.elf.structs import ELFStructs

from wheelaudit.binary.sections import Section
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.view import View, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB

_NOBITS = 8
_MOST_SEGMENTS = 1170  # What fits the 64 KiB that Linux allows.


@functools.cache
def _structs(little_endian: bool, bits: int) -> Any:
    """Building these is most of what pyelftools spends on a small file."""
    structs = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class ElfFile:
    def __init__(self, view: View) -> None:
        self.view = view
        word_size, byte_order = view.read(4, 2)
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise Malformed("its ELF header names no valid word size and byte order")
        self.bits, self.little_endian = 32 * word_size, byte_order == 1
        self.order, self.word = "<>"[byte_order - 1], "IQ"[word_size - 1]
        self._structs = _structs(self.little_endian, self.bits)
        self.header = self.parse("Elf_Ehdr", 0)
        (self.machine,) = unpack_at(view, f"{self.order}H", 18)

    def parse(self, structure: str, offset: int) -> Any:
        layout = getattr(self._structs, structure)
        return layout.parse(self.view.read(offset, layout.sizeof()))

    @functools.cached_property
    def _segments(self) -> dict[str, list[Any]]:
        count, size = self.header.e_phnum, self._structs.Elf_Phdr.sizeof()
        if not 0 < count <= _MOST_SEGMENTS or self.header.e_phentsize != size:
            raise Malformed("its ELF header describes no usable program headers")
        by_type: dict[str, list[Any]] = {}
        for number in range(count):
            segment = self.parse("Elf_Phdr", self.header.e_phoff + number * size)
            by_type.setdefault(segment.p_type, []).append(segment)
        return by_type

    def segments(self, kind: str) -> list[Any]:
        return self._segments.get(kind, [])

    @functools.cached_property
    def section_rows(self) -> list[tuple[int, ...]]:
        """Name offset, type, flags, address, offset, size and link. Loaders need none of this."""
        if not self.header.e_shoff or not self.header.e_shnum:
            return []
        layout = f"{self.order}2I4{self.word}I{4 + self.bits // 4}x"
        require_inside(
            self.view, self.header.e_shoff, self.header.e_shnum * self.header.e_shentsize, "headers"
        )
        return list(unpack_table(self.view, layout, self.header.e_shoff, self.header.e_shnum))

    @functools.cached_property
    def sections(self) -> list[Section]:
        rows = self.section_rows
        if not 0 < self.header.e_shstrndx < len(rows):
            return []
        try:
            names = StringTable(self.view, *rows[self.header.e_shstrndx][4:6]).names(row[0] for row in rows)
        except Malformed:
            return []  # Packers garble them; the file still loads.
        return [Section(names.get(row[0], ""), row[4], 0 if row[1] == _NOBITS else row[5]) for row in rows]

    def offset_of(self, address: int) -> int:
        for segment in self.segments("PT_LOAD"):
            if segment.p_vaddr <= address < segment.p_vaddr + segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise Malformed(f"it refers to address {address:#x}, which none of its segments holds")

    def notes(self) -> Iterator[tuple[bytes, int, bytes]]:
        """Owner, type and content."""
        for segment in self.segments("PT_NOTE")[:16]:
            at, end = (
                segment.p_offset,
                min(segment.p_offset + min(segment.p_filesz, 64 * KIB), self.view.size),
            )
            padding = 7 if segment.p_align == 8 else 3
            while at + 12 <= end:
                owner_size, size, kind = unpack_at(self.view, f"{self.order}3I", at)
                content_at = at + (12 + owner_size + padding & ~padding)
                if content_at + size > end:
                    break
                yield (
                    self.view.read(at + 12, owner_size).rstrip(b"\0"),
                    kind,
                    self.view.read(content_at, size),
                )
                at = content_at + (size + padding & ~padding)
