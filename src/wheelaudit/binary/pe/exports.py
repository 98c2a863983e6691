"""What a PE file exports, by name and by ordinal, and which of that it forwards to other DLLs."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.name_index import NameIndex
from wheelaudit.binary.pe.file import PeFile
from wheelaudit.binary.symbols import Exports, Forward, parse_ordinal
from wheelaudit.binary.view import unpack_at, unpack_table
from wheelaudit.errors import Malformed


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
        ordinal = parse_ordinal(name)
        if ordinal is None:
            return self.names.defines(name)
        slot = ordinal - self.first_ordinal
        return 0 <= slot < len(self.filled_slots) and bool(self.filled_slots[slot])

    def starting_with(self, prefix: str) -> Iterator[str]:
        return self.names.starting_with(prefix)

    def forwarded(self, name: str) -> Forward | None:
        return self.forwards.get(name)


def read_exports(pe: PeFile) -> PeExports:
    directory = _read_directory(pe)
    functions = _read_numbers(pe, "<I", directory.functions, directory.function_count)
    name_addresses = _read_numbers(pe, "<I", directory.names, directory.name_count)
    names = NameIndex.of((name, 0) for _, name in pe.scan_names(name_addresses))
    forwards = {}
    if by_slot := _read_forwarders(pe, functions):
        for slot, forward in by_slot.items():
            forwards[f"#{directory.first_ordinal + slot}"] = forward
        slots = _read_numbers(pe, "<H", directory.name_slots, directory.name_count)
        forwarded = [position for position, slot in enumerate(slots) if slot in by_slot]
        found = pe.names_at([name_addresses[position] for position in forwarded])
        for position, name in zip(forwarded, found, strict=True):
            forwards[name] = by_slot[slots[position]]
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
        library, _, name = text.rpartition(".")
        if library:
            forwards[slot] = Forward(library if "." in library else f"{library}.dll", name)
    return forwards
