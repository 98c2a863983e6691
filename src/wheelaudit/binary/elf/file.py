"""An ELF file's headers and its dynamic section."""

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from elftools.elf.enums import ENUM_D_TAG_COMMON
from elftools.elf.structs import ELFStructs

from wheelaudit import limits
from wheelaudit.binary.names import StringTable
from wheelaudit.binary.view import Section, View, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB

SHT_NOBITS = 8
SHT_DYNSYM = 11
PF_X = 0x1

_EI_CLASS = 4
_E_MACHINE_OFFSET = 18
_BITS_OF_CLASS = {1: 32, 2: 64}
_ORDER_OF_ENCODING = {1: "<", 2: ">"}
_SECTION_HEADER_LAYOUTS = {32: "7I12x", 64: "2I4QI20x"}
_NOTE_HEADER_SIZE = 12
_SMALLEST_PAGE = 4 * KIB

_MOST_SEGMENTS = 1170  # What fits the 64 KiB that Linux allows.
_MOST_NOTE_SEGMENTS = 16
_MOST_NOTE_BYTES = 64 * KIB

_TAGS: dict[str, int] = {name: value for name, value in ENUM_D_TAG_COMMON.items() if isinstance(value, int)}


class SectionHeader(NamedTuple):
    name_offset: int
    type: int
    flags: int
    address: int
    offset: int
    size: int
    link: int


class Note(NamedTuple):
    owner: bytes
    type: int
    content: bytes


def round_up(size: int, alignment: int) -> int:
    return size + -size % alignment


@functools.cache
def _structs(little_endian: bool, bits: int) -> Any:
    """Building these is most of what pyelftools spends on a small file."""
    structs = ELFStructs(little_endian, bits)
    structs.create_basic_structs()
    structs.create_advanced_structs()
    return structs


class ElfFile:
    def __init__(self, view: View, *, use_sections: bool = True) -> None:
        elf_class, encoding = view.read(_EI_CLASS, 2)
        if elf_class not in _BITS_OF_CLASS or encoding not in _ORDER_OF_ENCODING:
            raise Malformed("its ELF header names no valid word size and byte order")
        self.view = view
        self.use_sections = use_sections
        self.bits = _BITS_OF_CLASS[elf_class]
        self.word_size = self.bits // 8
        # The byte order and an address, as `struct` spells them.
        self.order = _ORDER_OF_ENCODING[encoding]
        self.word = "Q" if self.bits == 64 else "I"
        self.little_endian = self.order == "<"
        self._structs = _structs(self.little_endian, self.bits)
        self.header = self.parse("Elf_Ehdr", 0)
        # The header has a name in place of the number, for the machines that pyelftools knows.
        (self.machine,) = self.unpack("H", _E_MACHINE_OFFSET)

    def parse(self, structure: str, offset: int) -> Any:
        """One of pyelftools' structures. Too slow for a long table."""
        layout = getattr(self._structs, structure)
        return layout.parse(self.view.read(offset, layout.sizeof()))

    def unpack(self, layout: str, offset: int) -> tuple[Any, ...]:
        """The fields of a `struct` layout, in the file's byte order."""
        return unpack_at(self.view, self.order + layout, offset)

    def unpack_table(self, layout: str, offset: int, count: int) -> Iterator[tuple[Any, ...]]:
        return unpack_table(self.view, self.order + layout, offset, count)

    def segments(self, kind: str) -> list[Any]:
        """The program headers of one type, such as "PT_LOAD"."""
        return self._segments_by_type.get(kind, [])

    @functools.cached_property
    def _segments_by_type(self) -> dict[str, list[Any]]:
        count = self.header.e_phnum
        entry_size = self._structs.Elf_Phdr.sizeof()
        if not 0 < count <= _MOST_SEGMENTS or self.header.e_phentsize != entry_size:
            raise Malformed("its ELF header describes no usable program headers")
        by_type: dict[str, list[Any]] = {}
        for number in range(count):
            segment = self.parse("Elf_Phdr", self.header.e_phoff + number * entry_size)
            by_type.setdefault(segment.p_type, []).append(segment)
        return by_type

    @functools.cached_property
    def section_headers(self) -> list[SectionHeader]:
        """Loaders need none of these, so a file may lack them."""
        offset, count = self.header.e_shoff, self.header.e_shnum
        if not self.use_sections or not offset or not count:
            return []
        require_inside(self.view, offset, count * self.header.e_shentsize, "headers")
        rows = self.unpack_table(_SECTION_HEADER_LAYOUTS[self.bits], offset, count)
        return [SectionHeader(*row) for row in rows]

    @functools.cached_property
    def sections(self) -> list[Section]:
        """One for each section header, or none if their names cannot be read."""
        headers = self.section_headers
        if not 0 < self.header.e_shstrndx < len(headers):
            return []
        name_table = headers[self.header.e_shstrndx]
        try:
            strings = StringTable(self.view, name_table.offset, name_table.size)
            names = strings.names(header.name_offset for header in headers)
        except Malformed:
            return []  # Packers garble them; the file still loads.
        sections = []
        for header in headers:
            stored_size = 0 if header.type == SHT_NOBITS else header.size
            sections.append(Section(names[header.name_offset], header.offset, stored_size, header.address))
        return sections

    def find_section(self, name: str) -> Section | None:
        return next((section for section in self.sections if section.name == name), None)

    def offset_of(self, address: int) -> int:
        """Where in the file the byte is that the loader maps to this address."""
        for segment in self.segments("PT_LOAD"):
            if segment.p_vaddr <= address < segment.p_vaddr + segment.p_filesz:
                return int(address - segment.p_vaddr + segment.p_offset)
        # Whole pages are mapped, and patchelf has left tables in the rest of a segment's last page.
        for segment in self.segments("PT_LOAD"):
            end = segment.p_vaddr + segment.p_filesz
            is_zero_filled = segment.p_memsz > segment.p_filesz
            if end <= address < round_up(end, _SMALLEST_PAGE) and not is_zero_filled:
                return int(address - segment.p_vaddr + segment.p_offset)
        raise Malformed(f"it refers to address {address:#x}, which none of its segments holds")

    @functools.cached_property
    def notes(self) -> list[Note]:
        notes: list[Note] = []
        for segment in self.segments("PT_NOTE")[:_MOST_NOTE_SEGMENTS]:
            size = min(segment.p_filesz, _MOST_NOTE_BYTES, self.view.size - segment.p_offset)
            if size > 0:
                data = self.view.read(segment.p_offset, size)
                notes += self._parse_notes(data, alignment=8 if segment.p_align == 8 else 4)
        return notes

    def _parse_notes(self, data: bytes, alignment: int) -> Iterator[Note]:
        start = 0
        while start + _NOTE_HEADER_SIZE <= len(data):
            owner_size, content_size, note_type = struct.unpack_from(f"{self.order}3I", data, start)
            owner_start = start + _NOTE_HEADER_SIZE
            content_start = start + round_up(_NOTE_HEADER_SIZE + owner_size, alignment)
            if content_start + content_size > len(data):
                return
            yield Note(
                owner=data[owner_start : owner_start + owner_size].rstrip(b"\0"),
                type=note_type,
                content=data[content_start : content_start + content_size],
            )
            start = content_start + round_up(content_size, alignment)


class Dynamic:
    """The entries, by the names of their tags. It is empty for a static program."""

    def __init__(self, elf: ElfFile) -> None:
        self.elf = elf
        self._values = _read_entries(elf)
        if not self._values:
            self.strings = StringTable(elf.view, 0, 0)
        elif self.has("DT_STRTAB"):
            self.strings = StringTable(elf.view, self.offset("DT_STRTAB"), self.value("DT_STRSZ"))
        else:
            raise Malformed("its dynamic section has no string table")

    def has(self, tag: str) -> bool:
        return _TAGS[tag] in self._values

    def value(self, tag: str) -> int:
        """Zero if the tag is absent. Of several entries the loader takes the last."""
        values = self._values.get(_TAGS[tag])
        return values[-1] if values else 0

    def offset(self, tag: str) -> int:
        """The place in the file of the table whose address the tag gives."""
        return self.elf.offset_of(self.value(tag))

    def texts(self, tag: str) -> list[str]:
        """The string of each entry with this tag, unless it is empty."""
        offsets = self._values.get(_TAGS[tag], [])
        names = self.strings.names(offsets)
        return [names[offset] for offset in offsets if names[offset]]

    def text(self, tag: str) -> str:
        """The last of `texts`, or an empty string."""
        texts = self.texts(tag)
        return texts[-1] if texts else ""


def _read_entries(elf: ElfFile) -> dict[int, list[int]]:
    segments = elf.segments("PT_DYNAMIC")
    if not segments:
        return {}
    count = segments[0].p_filesz // (2 * elf.word_size)
    limits.HEADER_ENTRIES.enforce(count)
    values: dict[int, list[int]] = {}
    for tag, value in elf.unpack_table(f"2{elf.word}", elf.offset_of(segments[0].p_vaddr), count):
        if tag == _TAGS["DT_NULL"]:
            break
        values.setdefault(tag, []).append(value)
    return values
