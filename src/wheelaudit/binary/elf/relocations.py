"""Find the dynamic relocations of a few types, among the hundreds of thousands that a library may have."""

import struct
from collections.abc import Collection, Iterator
from typing import NamedTuple

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.errors import Malformed

_DT_RELA = 7
_WORDS_IN_REL, _WORDS_IN_RELA = 2, 3  # r_offset, r_info, and perhaps r_addend
_SYMBOL_SHIFTS = {32: 8, 64: 32}  # `r_info` has the symbol's number above the type.
_ROWS_AT_ONCE = 32_768


class _Table(NamedTuple):
    address_tag: str
    size_tag: str
    row_words: int
    relative_count: int = 0  # So many rows at its start refer to no symbol. They are most, and are skipped.


def symbols_of_relocations(dynamic: Dynamic, types: Collection[int]) -> Iterator[int]:
    """The symbol number of each relocation of these types."""
    plt_row_words = _WORDS_IN_RELA if dynamic.value("DT_PLTREL") == _DT_RELA else _WORDS_IN_REL
    tables = (
        _Table("DT_RELA", "DT_RELASZ", _WORDS_IN_RELA, relative_count=dynamic.value("DT_RELACOUNT")),
        _Table("DT_REL", "DT_RELSZ", _WORDS_IN_REL, relative_count=dynamic.value("DT_RELCOUNT")),
        _Table("DT_JMPREL", "DT_PLTRELSZ", plt_row_words),
    )
    for table in tables:
        row_size = table.row_words * dynamic.elf.word_size
        for rows in _read_rows(dynamic, table, row_size):
            for wanted in types:
                yield from _search(dynamic.elf, rows, row_size, wanted)


def _read_rows(dynamic: Dynamic, table: _Table, row_size: int) -> Iterator[bytes]:
    view = dynamic.elf.view
    try:
        offset = dynamic.offset(table.address_tag)
    except Malformed:
        return  # It has no such table.
    end = min(offset + dynamic.value(table.size_tag), view.size)
    for start in range(offset + table.relative_count * row_size, end, _ROWS_AT_ONCE * row_size):
        count = min(_ROWS_AT_ONCE, (end - start) // row_size)
        yield view.read(start, count * row_size)


def _search(elf: ElfFile, rows: bytes, row_size: int, wanted_type: int) -> Iterator[int]:
    """Only rows whose type has the right lowest byte are unpacked."""
    shift = _SYMBOL_SHIFTS[elf.bits]
    lowest_byte = elf.word_size if elf.little_endian else 2 * elf.word_size - 1
    lowest_bytes = rows[lowest_byte::row_size]
    row = lowest_bytes.find(wanted_type & 0xFF)
    while row >= 0:
        (info,) = struct.unpack_from(elf.order + elf.word, rows, row * row_size + elf.word_size)
        symbol, found_type = divmod(info, 1 << shift)
        if found_type == wanted_type:
            yield symbol
        row = lowest_bytes.find(wanted_type & 0xFF, row + 1)
