"""The DLLs that a PE file imports from, and the names and ordinals that it takes from each."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.model import Need
from wheelaudit.binary.pe.file import PeFile
from wheelaudit.binary.symbols import Import

_DESCRIPTOR_LAYOUT = "<I8x2I"  # OriginalFirstThunk, Name, FirstThunk
_DELAY_DESCRIPTOR_LAYOUT = "<2I8xI12x"  # Attributes, DllNameRVA, ImportNameTableRVA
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
    imports = []
    sources = []  # The library of each of `name_addresses`, and whether it is delayed. The names are read together.
    name_addresses = []
    for descriptor in [*_descriptors(pe), *_delay_descriptors(pe)]:
        need = needs.setdefault(descriptor.library.lower(), Need(descriptor.library, descriptor.delayed))
        for thunk in _thunks(pe, descriptor.thunks):
            if thunk >> (pe.bits - 1):
                imports.append(
                    Import(f"#{thunk & _ORDINAL_MASK}", library=need.name, weak=descriptor.delayed)
                )
            else:
                sources.append((need.name, descriptor.delayed))
                name_addresses.append(thunk - descriptor.base + _HINT_SIZE)
        limits.SYMBOLS.enforce(len(imports) + len(name_addresses))
    for name, (library, delayed) in zip(pe.names_at(name_addresses), sources, strict=True):
        imports.append(Import(name, library=library, weak=delayed))
    return tuple(needs.values()), tuple(dict.fromkeys(imports))


def _descriptors(pe: PeFile) -> Iterator[_Descriptor]:
    table = pe.directory("IMPORT").address
    if not table:
        return
    for lookup_table, name, address_table in pe.rows(table, _DESCRIPTOR_LAYOUT):
        if not name:
            return
        # Until the loader fills it in, the address table is a copy of the other, which some linkers omit.
        yield _Descriptor(pe.file_name_at(name), thunks=lookup_table or address_table)


def _delay_descriptors(pe: PeFile) -> Iterator[_Descriptor]:
    table = pe.directory("DELAY_IMPORT").address
    if not table:
        return
    for attributes, name, name_table in pe.rows(table, _DELAY_DESCRIPTOR_LAYOUT):
        if not name:
            return
        base = 0 if attributes & _DELAY_ADDRESSES_ARE_RELATIVE else pe.optional_header.ImageBase
        thunks = name_table - base if name_table else 0
        yield _Descriptor(pe.file_name_at(name - base), thunks=thunks, delayed=True, base=base)


def _thunks(pe: PeFile, table: int) -> Iterator[int]:
    """Each is an ordinal if its highest bit is set, and otherwise the address of a hint and a name."""
    if not table:
        return
    for (thunk,) in pe.rows(table, _THUNK_LAYOUTS[pe.bits]):
        if not thunk:
            return
        yield thunk
