"""A PE file's imports and exports."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.model import Exports, Forward, Import, Need, parse_ordinal
from wheelaudit.binary.names import NameIndex, decode_name, shared_import
from wheelaudit.binary.pe.file import PeFile
from wheelaudit.binary.view import unpack_at, unpack_table
from wheelaudit.errors import Malformed

_DESCRIPTOR_LAYOUT = "<I8x2I"  # OriginalFirstThunk, Name, FirstThunk
_DELAY_DESCRIPTOR_LAYOUT = "<2I8xI12x"  # Attributes, DllNameRVA, ImportNameTableRVA
_NAME_FIELD = 1  # In both.
_THUNK_LAYOUTS = {32: "<I", 64: "<Q"}
_DELAY_ADDRESSES_ARE_RELATIVE = 0x1
_ORDINAL_MASK = 0xFFFF
_HINT_SIZE = 2  # Before each name.


class _Descriptor(NamedTuple):
    library: str
    thunks: int  # The address of its table of names and ordinals.
    delayed: bool = False
    base: int = 0  # To take off each address in that table.


def read_imports(pe: PeFile) -> tuple[tuple[Need, ...], tuple[Import, ...]]:
    """Windows ignores the case of a DLL's name, so each is spelled as where it first occurs."""
    needs: dict[str, Need] = {}
    by_ordinal: list[Import] = []
    # For each import by name. The names are read together.
    addresses: list[int] = []
    libraries: list[str] = []
    delays: list[bool] = []
    first_ordinal = 1 << (pe.bits - 1)
    for library, table, delayed, base in [*_descriptors(pe), *_delay_descriptors(pe)]:
        library = needs.setdefault(library.lower(), Need(library, delayed)).name
        # A thunk is an ordinal if its highest bit is set, and otherwise the address of a hint and a name.
        thunks = pe.rows(table, _THUNK_LAYOUTS[pe.bits], last_lacks=0) if table else []
        ordinals = [thunk & _ORDINAL_MASK for (thunk,) in thunks if thunk >= first_ordinal]
        by_ordinal += [Import(f"#{ordinal}", library, weak=delayed) for ordinal in ordinals]
        addresses += [thunk - base + _HINT_SIZE for (thunk,) in thunks if thunk < first_ordinal]
        libraries += [library] * (len(thunks) - len(ordinals))
        delays += [delayed] * (len(thunks) - len(ordinals))
        limits.SYMBOLS.enforce(len(by_ordinal) + len(addresses))
    by_name = map(shared_import, pe.names_at(addresses), libraries, delays)
    return tuple(needs.values()), tuple(dict.fromkeys([*by_ordinal, *by_name]))


def _descriptors(pe: PeFile) -> Iterator[_Descriptor]:
    table = pe.directory("IMPORT").address
    if not table:
        return
    for lookup_table, name, address_table in pe.rows(table, _DESCRIPTOR_LAYOUT, last_lacks=_NAME_FIELD):
        # Until the loader fills it in, the address table is a copy of the other, which some linkers omit.
        yield _Descriptor(_as_dll(pe.file_name_at(name)), thunks=lookup_table or address_table)


def _delay_descriptors(pe: PeFile) -> Iterator[_Descriptor]:
    table = pe.directory("DELAY_IMPORT").address
    if not table:
        return
    for attributes, name, name_table in pe.rows(table, _DELAY_DESCRIPTOR_LAYOUT, last_lacks=_NAME_FIELD):
        base = 0 if attributes & _DELAY_ADDRESSES_ARE_RELATIVE else pe.optional_header.ImageBase
        thunks = name_table - base if name_table else 0
        yield _Descriptor(_as_dll(pe.file_name_at(name - base)), thunks=thunks, delayed=True, base=base)


def _as_dll(name: str) -> str:
    """Windows gives a name with no suffix the usual one."""
    return name if "." in name else f"{name}.dll"


class _ExportDirectory(NamedTuple):
    dll_name: int = 0
    first_ordinal: int = 0
    function_count: int = 0
    name_count: int = 0
    functions: int = 0
    names: int = 0
    name_slots: int = 0  # For each name, its function's place in `functions`.


@dataclass(frozen=True)
class PeExports(Exports):
    names: NameIndex
    first_ordinal: int
    filled_slots: bytes  # For each ordinal from the first, whether it has a function.
    forwards: dict[str, Forward] = field(hash=False)  # By name, and by "#" and ordinal.

    def defines(self, name: str, version: str = "") -> bool:
        ordinal = parse_ordinal(name) if name.startswith("#") else None
        if ordinal is None:
            return self.names.defines(name)
        slot = ordinal - self.first_ordinal
        return 0 <= slot < len(self.filled_slots) and bool(self.filled_slots[slot])

    def starting_with(self, prefix: str) -> Iterator[str]:
        return self.names.starting_with(prefix)

    @property
    def has_forwarders(self) -> bool:
        return bool(self.forwards)

    def forwarded(self, name: str) -> Forward | None:
        return self.forwards.get(name)


def read_exports(pe: PeFile) -> PeExports:
    directory = _read_directory(pe)
    functions = _read_numbers(pe, "<I", directory.functions, directory.function_count)
    name_addresses = _read_numbers(pe, "<I", directory.names, directory.name_count)
    names = NameIndex.of((batch, None) for _, batch in pe.scan_names(name_addresses))
    forwards = {}
    if by_slot := _read_forwarders(pe, functions):
        for slot, forward in by_slot.items():
            forwards[f"#{directory.first_ordinal + slot}"] = forward
        slots = _read_numbers(pe, "<H", directory.name_slots, directory.name_count)
        forwarded = [position for position, slot in enumerate(slots) if slot in by_slot]
        found = pe.names_at([name_addresses[position] for position in forwarded])
        for position, name in zip(forwarded, found, strict=True):
            forwards[decode_name(name)] = by_slot[slots[position]]
    return PeExports(
        names=names,
        first_ordinal=directory.first_ordinal,
        filled_slots=bytes(map(bool, functions)),
        forwards=forwards,
    )


def read_dll_name(pe: PeFile) -> str:
    """The name that it was linked under. The loader ignores it, so it may be anything."""
    try:
        address = _read_directory(pe).dll_name
        return pe.file_name_at(address) if address else ""
    except Malformed:
        return ""


def _read_directory(pe: PeFile) -> _ExportDirectory:
    address = pe.directory("EXPORT").address
    if not address:
        return _ExportDirectory()
    return _ExportDirectory(*unpack_at(pe.view, "<12x7I", pe.offset_of(address)))


def _read_numbers(pe: PeFile, layout: str, address: int, count: int) -> list[int]:
    limits.SYMBOLS.enforce(count)
    if not count:
        return []
    return [number for (number,) in unpack_table(pe.view, layout, pe.offset_of(address), count)]


def _read_forwarders(pe: PeFile, functions: list[int]) -> dict[int, Forward]:
    """By slot. A function whose address lies in the export directory is text, such as "OTHER.name"."""
    start, size = pe.directory("EXPORT")
    slots = [slot for slot, address in enumerate(functions) if start <= address < start + size]
    limits.HEADER_ENTRIES.enforce(len(slots))
    forwards = {}
    for slot, text in zip(slots, pe.names_at([functions[slot] for slot in slots]), strict=True):
        library, _, name = decode_name(text).rpartition(".")
        if library:
            forwards[slot] = Forward(_as_dll(library), name)
    return forwards
