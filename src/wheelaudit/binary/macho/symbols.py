"""A Mach-O file's symbols: bind opcodes, chained fixups, the export trie and the classic table."""

import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from macholib import mach_o

from wheelaudit import limits
from wheelaudit.binary.macho.file import Slice
from wheelaudit.binary.model import MAIN_PROGRAM, NO_EXPORTS, Exports, Forward, Import, Need, Symbols
from wheelaudit.binary.names import LONGEST_NAME, NameIndex, StringTable, decode_name, encode_name
from wheelaudit.binary.view import BytesView, read_table, read_uleb128, unpack_at, unpack_table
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
_SPECIAL_ORDINALS = 15  # The highest values of the field, which are negative.

_EXPORT_SYMBOL_FLAGS_REEXPORT = 0x08
_DEEPEST = 512  # Nodes on the way to a name; only a trie with a cycle comes near it.
_LARGEST_NODE = 4 * LONGEST_NAME
_REMEMBERED_NODES = 256

_DYLD_INFO = (mach_o.LC_DYLD_INFO, mach_o.LC_DYLD_INFO_ONLY)
_NLIST_LAYOUTS = {32: "I2xH4x", 64: "I2xH8x"}  # n_strx, n_desc
_N_WEAK_REF = 0x40
_LIBRARY_ORDINAL_SHIFT = 8
_SPECIAL_TABLE_ORDINALS = {0xFE: FLAT_LOOKUP, 0xFF: MAIN_EXECUTABLE}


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


def plain_name(name: bytes) -> str:
    """A symbol's name as the source has it. The few with no underscore, such as dyld_stub_binder, stay."""
    return decode_name(name.removeprefix(b"_"))


class _Node(NamedTuple):
    record: bytes  # Of the export whose name ends here, if any.
    edges: Sequence[tuple[bytes, int]]  # A further piece of a name, and the offset of its node.


_DEAD_END = _Node(record=b"", edges=())


@dataclass(frozen=True)
class ExportTrie(Exports):
    """Walks the file's own trie as dyld does, so a name behind damage is not found."""

    trie: bytes = field(repr=False)
    dylibs: tuple[str, ...]
    _recent_nodes: dict[int, _Node] = field(default_factory=dict, repr=False, compare=False)

    def defines(self, name: str, version: str = "") -> bool:
        return self._record(name) is not None

    def forwarded(self, name: str) -> Forward | None:
        record = self._record(name)
        if record is None:
            return None
        try:
            flags, offset = read_uleb128(record, 0)
            ordinal, offset = read_uleb128(record, offset)
        except Malformed:
            return None
        if not flags & _EXPORT_SYMBOL_FLAGS_REEXPORT or not 1 <= ordinal <= len(self.dylibs):
            return None
        other_name, _, _ = record[offset:].partition(b"\0")
        return Forward(self.dylibs[ordinal - 1], plain_name(other_name) or name)

    def starting_with(self, prefix: str) -> Iterator[str]:
        wanted = encode_name(prefix)
        seen = {""}
        for stored in self._names_below((b"_" + wanted, wanted)):
            name = plain_name(stored)
            if name.startswith(prefix) and name not in seen:
                seen.add(name)
                yield name

    def _record(self, name: str) -> bytes | None:
        wanted = encode_name(name)
        record = self._walk_to(b"_" + wanted)
        if record is None and not name.startswith("_"):
            return self._walk_to(wanted)
        return record

    def _walk_to(self, name: bytes) -> bytes | None:
        offset = 0
        for _ in range(_DEEPEST):
            record, edges = self._recent_nodes.get(offset) or self._remember_node(offset)
            if record and not name:
                return record
            for label, child in edges:
                if name.startswith(label):
                    name, offset = name[len(label) :], child
                    break
            else:
                return None
        return None

    def _remember_node(self, offset: int) -> _Node:
        """Imports come sorted, so one look-up mostly passes the nodes of the last."""
        if len(self._recent_nodes) >= _REMEMBERED_NODES:
            self._recent_nodes.clear()
        node = self._recent_nodes[offset] = _read_node(self.trie, offset)
        return node

    def _names_below(self, prefixes: tuple[bytes, bytes]) -> Iterator[bytes]:
        pending = [(b"", 0)]
        visited = set()
        name_bytes = 0
        while pending and name_bytes <= limits.TABLE_SIZE.maximum:
            name, offset = pending.pop()
            if offset in visited:
                continue
            visited.add(offset)
            record, edges = _read_node(self.trie, offset)
            if record and name.startswith(prefixes):
                yield name
            for label, child in edges:
                longer = name + label
                name_bytes += len(longer) + 1
                if longer.startswith(prefixes) or any(prefix.startswith(longer) for prefix in prefixes):
                    pending.append((longer, child))


def _read_node(trie: bytes, offset: int) -> _Node:
    """The size of a record, that record, a count of edges, and the edges. A damaged node leads nowhere."""
    try:
        record_size, offset = read_uleb128(trie, offset)
        if record_size > LONGEST_NAME:
            return _DEAD_END
        record = trie[offset : offset + record_size]
        offset += record_size
        edges = []
        edge_count = trie[offset]
        offset += 1
        limit = offset + _LARGEST_NODE
        for _ in range(edge_count):
            end = trie.index(0, offset, limit)
            child, next_edge = read_uleb128(trie, end + 1)
            edges.append((trie[offset:end], child))
            offset = next_edge
    except (Malformed, IndexError, ValueError):
        return _DEAD_END
    return _Node(record, edges)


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
    if flat or bind.ordinal in (FLAT_LOOKUP, WEAK_LOOKUP):
        return None if exports.defines(name) else Import(name, weak=bind.weak)
    if bind.ordinal == SELF:
        return None
    if bind.ordinal == MAIN_EXECUTABLE:
        return Import(name, library=MAIN_PROGRAM, weak=bind.weak)
    if not 1 <= bind.ordinal <= len(dylibs):
        raise Malformed(f"it imports from library number {bind.ordinal}, but loads {len(dylibs)}")
    dylib = dylibs[bind.ordinal - 1]
    return Import(name, library=dylib.name, weak=bind.weak or dylib.optional)


def _read_binds(piece: Slice) -> Iterator[Bind]:
    if fixups := piece.find(mach_o.linkedit_data_command, mach_o.LC_DYLD_CHAINED_FIXUPS):
        yield from chained_binds(read_table(piece.view, fixups.dataoff, fixups.datasize))
    elif info := piece.find(mach_o.dyld_info_command, *_DYLD_INFO):
        # The weak bind stream is not read. It only redirects what the image defines, or binds in these two.
        opcodes = read_table(piece.view, info.bind_off, info.bind_size)
        yield from opcode_binds(opcodes, lazy=False)
        opcodes = read_table(piece.view, info.lazy_bind_off, info.lazy_bind_size)
        yield from opcode_binds(opcodes, lazy=True)
    elif groups := piece.find(mach_o.dysymtab_command, mach_o.LC_DYSYMTAB):
        for name, description in _symbol_table(piece, groups.iundefsym, groups.nundefsym):
            ordinal = description >> _LIBRARY_ORDINAL_SHIFT
            yield Bind(
                name, _SPECIAL_TABLE_ORDINALS.get(ordinal, ordinal), weak=bool(description & _N_WEAK_REF)
            )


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
