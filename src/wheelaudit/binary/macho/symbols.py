"""A Mach-O file's symbols: bind opcodes, chained fixups, the export trie and the classic table."""

import itertools
import re
import struct
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from macholib import mach_o

from wheelaudit import limits
from wheelaudit.binary.macho.file import Slice
from wheelaudit.binary.model import MAIN_PROGRAM, NO_EXPORTS, Exports, Forward, Import, Need, Symbols
from wheelaudit.binary.names import (
    LONGEST_NAME,
    NameIndex,
    StringTable,
    decode_name,
    encode_name,
    shared_import,
)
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
_DONE = 0x00  # It also ends each lazy bind.
# Most of a stream says where to bind, and not what. The patterns pass over that, a bounded stretch at a time.
_NUMBER = rb"[\x80-\xff]{0,9}[\x00-\x7f]"
# SET_TYPE_IMM; SET_ADDEND_SLEB, SET_SEGMENT_AND_OFFSET_ULEB and ADD_ADDR_ULEB
_PLACE = rb"[\x50-\x5f]|[\x60-\x8f]%b" % _NUMBER
# DO_BIND and DO_BIND_ADD_ADDR_IMM_SCALED; DO_BIND_ADD_ADDR_ULEB; DO_BIND_ULEB_TIMES_SKIPPING_ULEB
_BIND = rb"[\x90-\x9f\xb0-\xbf]|[\xa0-\xaf]%b|[\xc0-\xcf]%b%b" % (_NUMBER, _NUMBER, _NUMBER)
_PLACES_AND_BINDS = re.compile(rb"(?:%b|(%b)){1,256}" % (_PLACE, _BIND))
_LAZY_PLACES_AND_BINDS = re.compile(rb"(?:[\x00-\x0f]|%b|(%b)){1,256}" % (_PLACE, _BIND))
_PLACING_OPCODES = range(0x50, _THREADED)
_BINDS_AT_ONCE = 256
_SPECIAL_ORDINALS = 15  # The highest values of the field, which are negative.

_EXPORT_SYMBOL_FLAGS_REEXPORT = 0x08
_DEEPEST = 512  # Nodes on the way to a name; only a trie with a cycle comes near it.
_LARGEST_NODE = 4 * LONGEST_NAME
_REMEMBERED_NODES = 256
_REMEMBERED_RECORDS = 16_384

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


Bind = tuple[bytes, int, bool]  # A name, the ordinal of its library, and whether it is weak.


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
        yield name, ordinal, bool(rows[position] & weak_bit)


def opcode_binds(opcodes: bytes, *, lazy: bool) -> Iterator[Bind]:
    """From the bind or the lazy bind stream of LC_DYLD_INFO. A symbol may come more than once."""
    name, ordinal, weak = b"", SELF, False
    pass_over = (_LAZY_PLACES_AND_BINDS if lazy else _PLACES_AND_BINDS).match
    offset = 0
    while offset < len(opcodes):
        opcode = opcodes[offset] & _OPCODE_MASK
        if opcode == _DONE and not lazy:
            return
        if opcode == _DONE or opcode in _PLACING_OPCODES:
            stretch = pass_over(opcodes, offset)
            if not stretch:
                raise Malformed("a number in one of its tables has no end")
            if stretch[1]:
                yield name, ordinal, weak
            offset = stretch.end()
            continue
        immediate = opcodes[offset] & _IMMEDIATE_MASK
        offset += 1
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
    _recent_records: dict[str, bytes] = field(default_factory=dict, repr=False, compare=False)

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
        """Many modules, in each of a release's wheels, ask one library for the same names."""
        if name in self._recent_records:
            return self._recent_records[name]
        wanted = encode_name(name)
        record = self._walk_to(b"_" + wanted)
        if record is None and not name.startswith("_"):
            record = self._walk_to(wanted)
        if record is not None and len(self._recent_records) < _REMEMBERED_RECORDS:
            self._recent_records[name] = record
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
    binds = _distinct(_read_binds(piece))
    exports = _read_exports(piece, dylibs)
    imports = _imports(binds, dylibs, exports, flat=is_flat_namespace(piece))
    return Symbols(tuple(dict.fromkeys(imports)), exports)


def _distinct(all_binds: Iterator[Bind]) -> list[Bind]:
    found: dict[Bind, None] = {}
    name_bytes = 0
    while batch := dict.fromkeys(itertools.islice(all_binds, _BINDS_AT_ONCE)):
        name_bytes += sum(len(bind[0]) for bind in batch if bind not in found)
        found.update(batch)
        limits.NAME_BYTES.enforce(name_bytes)
        limits.SYMBOLS.enforce(len(found))
    return list(found)


def _imports(binds: list[Bind], dylibs: Sequence[Need], exports: Exports, *, flat: bool) -> Iterator[Import]:
    """Without the names that the image binds to its own definitions."""
    for stored_name, ordinal, weak in binds:
        name = stored_name.removeprefix(b"_")
        if not name:
            continue
        if flat or ordinal in (FLAT_LOOKUP, WEAK_LOOKUP):
            symbol = shared_import(name, "", weak)
            if not exports.defines(symbol.name):
                yield symbol
        elif 1 <= ordinal <= len(dylibs):
            dylib = dylibs[ordinal - 1]
            yield shared_import(name, dylib.name, weak or dylib.optional)
        elif ordinal == MAIN_EXECUTABLE:
            yield shared_import(name, MAIN_PROGRAM, weak)
        elif ordinal != SELF:
            raise Malformed(f"it imports from library number {ordinal}, but loads {len(dylibs)}")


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
        for descriptions, names in _symbol_table(piece, groups.iundefsym, groups.nundefsym):
            for description, name in zip(descriptions, names, strict=True):
                ordinal = description >> _LIBRARY_ORDINAL_SHIFT
                yield name, _SPECIAL_TABLE_ORDINALS.get(ordinal, ordinal), bool(description & _N_WEAK_REF)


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
        return NameIndex.of(([name.removeprefix(b"_") for name in names], None) for _, names in defined)
    return NO_EXPORTS


def _symbol_table(piece: Slice, first: int, count: int) -> Iterator[tuple[list[int], list[bytes]]]:
    """The `n_desc` and name of a run of symbols, in batches. Files for macOS 10.5 and older have only this table."""
    table = piece.find(mach_o.symtab_command, mach_o.LC_SYMTAB)
    if not table or not count:
        return
    limits.SYMBOLS.enforce(count)
    layout = piece.order + _NLIST_LAYOUTS[piece.bits]
    rows = list(unpack_table(piece.view, layout, table.symoff + first * struct.calcsize(layout), count))
    strings = StringTable(piece.view, int(table.stroff), int(table.strsize))
    for positions, names in strings.batches([name_offset for name_offset, _ in rows]):
        yield [rows[position][1] for position in positions], names
