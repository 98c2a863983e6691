"""Find the dynamic relocations of a few types, among the hundreds of thousands that a library may have."""

import struct
from collections.abc import Collection, Iterator

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.view import read_up_to
from wheelaudit.errors import Malformed

_ROWS_AT_ONCE = 32_768
# The tags of a table's address, size and count of leading relative relocations, and the words in a row.
_TABLES = (("DT_RELA", "DT_RELASZ", "DT_RELACOUNT", 3), ("DT_REL", "DT_RELSZ", "DT_RELCOUNT", 2))
_SYMBOL_SHIFTS = {32: 8, 64: 32}  # `r_info` has the symbol's number above the type.


def symbols_of_relocations(dynamic: Dynamic, types: Collection[int]) -> Iterator[int]:
    """The symbol number of each relocation of these types. Those of the PLT are not searched."""
    elf = dynamic.elf
    shift = _SYMBOL_SHIFTS[elf.bits]
    type_mask = (1 << shift) - 1
    for rows, row_size in _pieces(dynamic):
        # Most pieces have no such row, which the lowest byte of each type shows at little cost.
        lowest_byte = elf.word_size if elf.little_endian else 2 * elf.word_size - 1
        lowest_bytes = rows[lowest_byte::row_size]
        for wanted in types:
            row = lowest_bytes.find(wanted & 0xFF)
            while row >= 0:
                (info,) = struct.unpack_from(elf.order + elf.word, rows, row * row_size + elf.word_size)
                if info & type_mask == wanted:
                    yield info >> shift
                row = lowest_bytes.find(wanted & 0xFF, row + 1)


def _pieces(dynamic: Dynamic) -> Iterator[tuple[bytes, int]]:
    """Whole rows, with the size of one. The relative relocations, which are most, are skipped."""
    view = dynamic.elf.view
    for address_tag, size_tag, relative_count_tag, words in _TABLES:
        if not dynamic.value(size_tag):
            continue
        try:
            table = dynamic.offset(address_tag)
        except Malformed:
            continue  # A packed program unpacks its own.
        row_size = words * dynamic.elf.word_size
        start = table + dynamic.value(relative_count_tag) * row_size
        end = min(table + dynamic.value(size_tag), view.size)
        for offset in range(start, end, _ROWS_AT_ONCE * row_size):
            row_count = min(_ROWS_AT_ONCE, (end - offset) // row_size)
            yield read_up_to(view, offset, row_count * row_size), row_size
