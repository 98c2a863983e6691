"""The imports and exports of a Mach-O slice, from whichever tables dyld would use."""

import struct
from collections.abc import Iterator, Sequence

from macholib import mach_o

from wheelaudit import limits
from wheelaudit.binary.macho import binds
from wheelaudit.binary.macho.binds import Bind
from wheelaudit.binary.macho.exports import ExportTrie, plain_name
from wheelaudit.binary.macho.file import Slice
from wheelaudit.binary.model import Need
from wheelaudit.binary.name_index import NameIndex
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.symbols import MAIN_PROGRAM, NO_EXPORTS, Exports, Import, Symbols
from wheelaudit.binary.view import read_table, unpack_table
from wheelaudit.errors import Malformed

_DYLD_INFO = (mach_o.LC_DYLD_INFO, mach_o.LC_DYLD_INFO_ONLY)
_NLIST_LAYOUTS = {32: "I2xH4x", 64: "I2xH8x"}  # n_strx, n_desc
_N_WEAK_REF = 0x40
_LIBRARY_ORDINAL_SHIFT = 8
_SPECIAL_ORDINALS = {0xFE: binds.FLAT_LOOKUP, 0xFF: binds.MAIN_EXECUTABLE}


def is_flat_namespace(piece: Slice) -> bool:
    return not piece.header.flags & mach_o.MH_TWOLEVEL


def read_symbols(piece: Slice, dylibs: Sequence[Need]) -> Symbols:
    """`dylibs` are those of `Slice.dylibs`."""
    found = _distinct(_read_binds(piece))
    exports = _read_exports(piece, dylibs)
    imports = []
    for bind in found:
        if symbol := _as_import(bind, dylibs, exports, flat=is_flat_namespace(piece)):
            imports.append(symbol)
    return Symbols(tuple(dict.fromkeys(imports)), exports)


def _distinct(all_binds: Iterator[Bind]) -> list[Bind]:
    found: dict[Bind, None] = {}
    name_bytes = 0
    for bind in all_binds:
        if bind not in found:
            found[bind] = None
            name_bytes += len(bind.name)
            limits.NAME_BYTES.enforce(name_bytes)
            limits.SYMBOLS.enforce(len(found))
    return list(found)


def _as_import(bind: Bind, dylibs: Sequence[Need], exports: Exports, *, flat: bool) -> Import | None:
    """None if the image binds the name to its own definition."""
    name = plain_name(bind.name)
    if not name:
        return None
    if flat or bind.ordinal in (binds.FLAT_LOOKUP, binds.WEAK_LOOKUP):
        return None if exports.defines(name) else Import(name, weak=bind.weak)
    if bind.ordinal == binds.SELF:
        return None
    if bind.ordinal == binds.MAIN_EXECUTABLE:
        return Import(name, library=MAIN_PROGRAM, weak=bind.weak)
    if not 1 <= bind.ordinal <= len(dylibs):
        raise Malformed(f"it imports from library number {bind.ordinal}, but loads {len(dylibs)}")
    dylib = dylibs[bind.ordinal - 1]
    return Import(name, library=dylib.name, weak=bind.weak or dylib.optional)


def _read_binds(piece: Slice) -> Iterator[Bind]:
    if fixups := piece.find(mach_o.linkedit_data_command, mach_o.LC_DYLD_CHAINED_FIXUPS):
        yield from binds.chained_binds(read_table(piece.view, fixups.dataoff, fixups.datasize))
    elif info := piece.find(mach_o.dyld_info_command, *_DYLD_INFO):
        # The weak bind stream is not read. It only redirects what the image defines, or binds in these two.
        opcodes = read_table(piece.view, info.bind_off, info.bind_size)
        yield from binds.opcode_binds(opcodes, lazy=False)
        opcodes = read_table(piece.view, info.lazy_bind_off, info.lazy_bind_size)
        yield from binds.opcode_binds(opcodes, lazy=True)
    elif groups := piece.find(mach_o.dysymtab_command, mach_o.LC_DYSYMTAB):
        for name, description in _symbol_table(piece, groups.iundefsym, groups.nundefsym):
            ordinal = description >> _LIBRARY_ORDINAL_SHIFT
            yield Bind(name, _SPECIAL_ORDINALS.get(ordinal, ordinal), weak=bool(description & _N_WEAK_REF))


def _read_exports(piece: Slice, dylibs: Sequence[Need]) -> Exports:
    trie = b""
    if command := piece.find(mach_o.linkedit_data_command, mach_o.LC_DYLD_EXPORTS_TRIE):
        trie = read_table(piece.view, command.dataoff, command.datasize)
    elif info := piece.find(mach_o.dyld_info_command, *_DYLD_INFO):
        trie = read_table(piece.view, info.export_off, info.export_size)
    if trie:
        return ExportTrie(trie, tuple(dylib.name for dylib in dylibs))
    if groups := piece.find(mach_o.dysymtab_command, mach_o.LC_DYSYMTAB):
        defined = _symbol_table(piece, groups.iextdefsym, groups.nextdefsym)
        return NameIndex.of((name.removeprefix(b"_"), 0) for name, _ in defined)
    return NO_EXPORTS


def _symbol_table(piece: Slice, first: int, count: int) -> Iterator[tuple[bytes, int]]:
    """The name and `n_desc` of a run of symbols. Files for macOS 10.5 and older have only this table."""
    table = piece.find(mach_o.symtab_command, mach_o.LC_SYMTAB)
    if not table or not count:
        return
    limits.SYMBOLS.enforce(count)
    layout = piece.order + _NLIST_LAYOUTS[piece.bits]
    rows = list(unpack_table(piece.view, layout, table.symoff + first * struct.calcsize(layout), count))
    strings = StringTable(piece.view, int(table.stroff), int(table.strsize))
    for position, name in strings.scan([name_offset for name_offset, _ in rows]):
        _, description = rows[position]
        yield name, description
