"""The symbols that dyld binds in an image, from its chained fixups or its bind opcodes."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.leb128 import read_uleb128
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.view import BytesView, unpack_at, unpack_table
from wheelaudit.errors import Malformed

# Ordinals that name no library.
SELF, MAIN_EXECUTABLE, FLAT_LOOKUP, WEAK_LOOKUP = 0, -1, -2, -3

_OPCODE_MASK, _IMMEDIATE_MASK = 0xF0, 0x0F
_SET_DYLIB_ORDINAL_IMM = 0x10
_SET_DYLIB_ORDINAL_ULEB = 0x20
_SET_DYLIB_SPECIAL_IMM = 0x30
_SET_SYMBOL_TRAILING_FLAGS_IMM = 0x40
_THREADED = 0xD0
_THREADED_SET_TABLE_SIZE = 0
_SYMBOL_FLAGS_WEAK_IMPORT = 0x1
_OPERAND_COUNTS = {  # Of the other opcodes, which say where to bind and not what.
    0x00: 0,  # DONE, which also ends each lazy bind
    0x50: 0,  # SET_TYPE_IMM
    0x60: 1,  # SET_ADDEND_SLEB
    0x70: 1,  # SET_SEGMENT_AND_OFFSET_ULEB
    0x80: 1,  # ADD_ADDR_ULEB
    0x90: 0,  # DO_BIND
    0xA0: 1,  # DO_BIND_ADD_ADDR_ULEB
    0xB0: 0,  # DO_BIND_ADD_ADDR_IMM_SCALED
    0xC0: 2,  # DO_BIND_ULEB_TIMES_SKIPPING_ULEB
}
_DONE = 0x00
_BINDING_OPCODES = (0x90, 0xA0, 0xB0, 0xC0)


class _ImportFormat(NamedTuple):
    """A row begins with one word: the ordinal, a bit for a weak import, and higher up the name's offset."""

    layout: str
    ordinal_bits: int
    name_shift: int


_IMPORT_FORMATS = {
    1: _ImportFormat("<I", ordinal_bits=8, name_shift=9),  # DYLD_CHAINED_IMPORT
    2: _ImportFormat("<I4x", ordinal_bits=8, name_shift=9),  # DYLD_CHAINED_IMPORT_ADDEND
    3: _ImportFormat("<Q8x", ordinal_bits=16, name_shift=32),  # DYLD_CHAINED_IMPORT_ADDEND64
}
_SPECIAL_ORDINALS = 15  # The highest values of the field, which are negative.


class Bind(NamedTuple):
    name: bytes
    ordinal: int
    weak: bool


def chained_binds(fixups: bytes) -> Iterator[Bind]:
    """From the data of LC_DYLD_CHAINED_FIXUPS. The chains only say where each import goes."""
    view = BytesView(fixups)
    imports_offset, names_offset, count, format_number, names_format = unpack_at(view, "<8x5I", 0)
    if format_number not in _IMPORT_FORMATS or names_format != 0:
        raise Malformed("its chained fixups are in no format that dyld knows")
    limits.SYMBOLS.enforce(count)
    layout, ordinal_bits, name_shift = _IMPORT_FORMATS[format_number]
    weak_bit = 1 << ordinal_bits
    rows = [row for (row,) in unpack_table(view, layout, imports_offset, count)]
    if not rows:
        return
    strings = StringTable(view, names_offset, view.size - names_offset)
    for position, name in strings.scan([row >> name_shift for row in rows]):
        ordinal = rows[position] % weak_bit
        if ordinal >= weak_bit - _SPECIAL_ORDINALS:
            ordinal -= weak_bit
        yield Bind(name, ordinal, weak=bool(rows[position] & weak_bit))


def opcode_binds(opcodes: bytes, *, lazy: bool) -> Iterator[Bind]:
    """From the bind or the lazy bind stream of LC_DYLD_INFO. A symbol may come more than once."""
    name, ordinal, weak = b"", SELF, False
    is_new = False  # Whether the symbol or the library has changed since the last bind.
    offset = 0
    while offset < len(opcodes):
        opcode = opcodes[offset] & _OPCODE_MASK
        immediate = opcodes[offset] & _IMMEDIATE_MASK
        offset += 1
        if opcode in _OPERAND_COUNTS:
            if opcode == _DONE and not lazy:
                return
            for _ in range(_OPERAND_COUNTS[opcode]):
                _, offset = read_uleb128(opcodes, offset)
            if is_new and opcode in _BINDING_OPCODES:
                is_new = False
                yield Bind(name, ordinal, weak)
            continue
        is_new = True
        if opcode == _SET_SYMBOL_TRAILING_FLAGS_IMM:
            end = opcodes.find(0, offset)
            if end < 0:
                raise Malformed("a name in its bind opcodes has no end")
            name, offset = opcodes[offset:end], end + 1
            weak = bool(immediate & _SYMBOL_FLAGS_WEAK_IMPORT)
        elif opcode == _SET_DYLIB_ORDINAL_IMM:
            ordinal = immediate
        elif opcode == _SET_DYLIB_ORDINAL_ULEB:
            ordinal, offset = read_uleb128(opcodes, offset)
        elif opcode == _SET_DYLIB_SPECIAL_IMM:
            ordinal = immediate - (_IMMEDIATE_MASK + 1) if immediate else SELF
        elif opcode != _THREADED:
            raise Malformed(f"it has a bind opcode, {opcode:#x}, that dyld does not know")
        elif immediate == _THREADED_SET_TABLE_SIZE:
            _, offset = read_uleb128(opcodes, offset)
