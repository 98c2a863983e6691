"""An ELF file's dynamic symbols and their versions."""

import itertools
import operator
import struct
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.elf.file import SHT_DYNSYM, Dynamic
from wheelaudit.binary.model import Exports, Import, VersionNeed
from wheelaudit.binary.names import NameIndex

INDEX_MASK = 0x7FFF
HIDDEN = 0x8000  # Set in the index of `name@version`, and clear in that of the default, `name@@version`.

_VER_FLG_BASE = 0x1
_VER_FLG_WEAK = 0x2
_VERNEED_LAYOUT = "4x3I"  # vn_file, vn_aux, vn_next
_VERNAUX_LAYOUT = "4x2H2I"  # vna_flags, vna_other, vna_name, vna_next
_VERDEF_LAYOUT = "2x2H6x2I"  # vd_flags, vd_ndx, vd_aux, vd_next

_STB_GLOBAL, _STB_WEAK, _STB_GNU_UNIQUE = 1, 2, 10
_STT_NOTYPE, _STT_OBJECT, _STT_FUNC, _STT_COMMON, _STT_TLS, _STT_GNU_IFUNC = 0, 1, 2, 5, 6, 10
_STV_INTERNAL, _STV_HIDDEN = 1, 2
_SHN_UNDEF = 0
_TYPE_MASK, _VISIBILITY_MASK = 0xF, 0x3
_BINDING_SHIFT = 4

_SYMBOL_LAYOUTS = {32: "I8x2BH", 64: "I2BH16x"}  # st_name, st_info, st_other, st_shndx
# Each `st_info` that the loader binds an import to.
_EXPORTED_INFOS = frozenset(
    binding << _BINDING_SHIFT | symbol_type
    for binding in (_STB_GLOBAL, _STB_WEAK, _STB_GNU_UNIQUE)
    for symbol_type in (_STT_NOTYPE, _STT_OBJECT, _STT_FUNC, _STT_COMMON, _STT_TLS, _STT_GNU_IFUNC)
)

_VER_NDX_GLOBAL = 1
_FIRST_VERSION = 2
_UNVERSIONED = range(_FIRST_VERSION)
# An import with no version gets the default one, or the first, which is taken to predate versioning.
_DEFAULT_OR_FIRST = range((HIDDEN | _FIRST_VERSION) + 1)


class RequiredVersion(NamedTuple):
    version_index: int
    library: str
    version: str
    weak: bool  # The file loads even if the library lacks this version.


def required_versions(dynamic: Dynamic) -> list[RequiredVersion]:
    if not dynamic.has("DT_VERNEED"):
        return []
    rows: list[tuple[int, int, int, int]] = []
    for entry, (library, first_version) in _linked_list(
        dynamic, _VERNEED_LAYOUT, dynamic.offset("DT_VERNEED")
    ):
        for _, (flags, index, version) in _linked_list(dynamic, _VERNAUX_LAYOUT, entry + first_version):
            limits.HEADER_ENTRIES.enforce(len(rows))
            rows.append((index, library, version, flags))
    libraries = dynamic.strings.names(library for _, library, _, _ in rows)
    versions = dynamic.strings.names(version for _, _, version, _ in rows)
    return [
        RequiredVersion(
            index & INDEX_MASK, libraries[library], versions[version], bool(flags & _VER_FLG_WEAK)
        )
        for index, library, version, flags in rows
    ]


def defined_versions(dynamic: Dynamic) -> dict[str, int]:
    """The index of each version. The base definition only names the file, and is left out."""
    if not dynamic.has("DT_VERDEF"):
        return {}
    indexes = {}  # By the offset of the name.
    for entry, (flags, index, first_name) in _linked_list(
        dynamic, _VERDEF_LAYOUT, dynamic.offset("DT_VERDEF")
    ):
        if not flags & _VER_FLG_BASE:
            (name,) = dynamic.elf.unpack("I", entry + first_name)
            indexes[name] = index & INDEX_MASK
    names = dynamic.strings.names(indexes)
    return {names[name]: index for name, index in indexes.items()}


def _linked_list(dynamic: Dynamic, layout: str, offset: int) -> Iterator[tuple[int, list[int]]]:
    """The offset and fields of each entry. Its last field, the distance to the next, is left out."""
    count = 0
    while True:
        limits.HEADER_ENTRIES.enforce(count)
        *fields, distance = dynamic.elf.unpack(layout, offset)
        yield offset, fields
        if not distance:
            return
        offset += distance
        count += 1


@dataclass(frozen=True)
class ElfExports(Exports):
    """Answers as glibc's `check_match` does."""

    names: NameIndex  # Tagged with their version indexes.
    version_indexes: dict[str, int] = field(hash=False)
    versions: frozenset[str] = frozenset()

    def defines(self, name: str, version: str = "") -> bool:
        if not version:
            return self.names.has(name, _DEFAULT_OR_FIRST)
        index = self.version_indexes.get(version)
        if index is None:
            return self.names.has(name, _UNVERSIONED)
        hidden = index | HIDDEN
        return self.names.has(name, range(index, index + 1), range(hidden, hidden + 1), _UNVERSIONED)

    def starting_with(self, prefix: str) -> Iterator[str]:
        return self.names.starting_with(prefix)


class _Undefined(NamedTuple):
    name_offset: int
    binding: int
    version_index: int


class SymbolTable:
    def __init__(self, dynamic: Dynamic) -> None:
        self._dynamic = dynamic
        self._undefined: dict[int, _Undefined] = {}  # By their numbers in the table.
        self._export_names = array("I")
        self._export_versions = array("H")
        self._export_infos = bytearray()
        self._sort_symbols()
        self._import_names = dynamic.strings.names(symbol.name_offset for symbol in self._undefined.values())
        self._required = required_versions(dynamic)

    def _sort_symbols(self) -> None:
        dynamic, elf = self._dynamic, self._dynamic.elf
        count = _count_symbols(dynamic)
        limits.SYMBOLS.enforce(count)
        if not count:
            return
        symbols = elf.unpack_table(_SYMBOL_LAYOUTS[elf.bits], dynamic.offset("DT_SYMTAB"), count)
        version_indexes: Iterable[int] = itertools.repeat(_VER_NDX_GLOBAL)
        if dynamic.has("DT_VERSYM"):
            rows = elf.unpack_table("H", dynamic.offset("DT_VERSYM"), count)
            version_indexes = map(operator.itemgetter(0), rows)
        for number, (name, info, other, section), version in zip(
            range(count), symbols, version_indexes, strict=False
        ):
            if section == _SHN_UNDEF:
                self._undefined[number] = _Undefined(name, info >> _BINDING_SHIFT, version & INDEX_MASK)
            elif info in _EXPORTED_INFOS and other & _VISIBILITY_MASK not in (_STV_INTERNAL, _STV_HIDDEN):
                self._export_names.append(name)
                self._export_versions.append(version)
                self._export_infos.append(info)

    def is_import(self, number: int) -> bool:
        """Whether a relocation's symbol is another file's. Number zero stands for the file itself."""
        return number != 0 and number in self._undefined

    def exports_ifunc(self) -> bool:
        return any(info & _TYPE_MASK == _STT_GNU_IFUNC for info in set(self._export_infos))

    def imports(self) -> tuple[Import, ...]:
        required_by_index = {required.version_index: required for required in self._required}
        imports = []
        for symbol in self._undefined.values():
            name = self._import_names[symbol.name_offset]
            if not name or symbol.binding not in (_STB_GLOBAL, _STB_WEAK):
                continue
            weak = symbol.binding == _STB_WEAK
            if required := required_by_index.get(symbol.version_index):
                imports.append(Import(name, required.library, required.version, weak))
            else:
                imports.append(Import(name, weak=weak))
        return tuple(imports)

    def exports(self) -> ElfExports:
        batches = self._dynamic.strings.batches(self._export_names)
        version_at = self._export_versions.__getitem__
        index = NameIndex.of((names, map(version_at, positions)) for positions, names in batches)
        defined = defined_versions(self._dynamic)
        return ElfExports(names=index, version_indexes=defined, versions=frozenset(defined))

    def version_needs(self) -> tuple[VersionNeed, ...]:
        """The versions without which the file does not load."""
        users: dict[int, list[str]] = {}
        for symbol in self._undefined.values():
            users.setdefault(symbol.version_index, []).append(self._import_names[symbol.name_offset])
        return tuple(
            VersionNeed(required.library, required.version, tuple(users.pop(required.version_index, ())))
            for required in self._required
            if not required.weak
        )


def _count_symbols(dynamic: Dynamic) -> int:
    """The dynamic section does not state it; a section header or a hash table gives it away."""
    if not dynamic.has("DT_SYMTAB"):
        return 0
    symbol_size = struct.calcsize("=" + _SYMBOL_LAYOUTS[dynamic.elf.bits])
    start = dynamic.value("DT_SYMTAB")
    for header in dynamic.elf.section_headers:
        if header.type == SHT_DYNSYM and header.address == start:
            return header.size // symbol_size
    if dynamic.has("DT_GNU_HASH") and (count := _count_by_gnu_hash(dynamic)):
        return count
    if dynamic.has("DT_HASH"):
        return _count_by_sysv_hash(dynamic)
    # With nothing hashed, the table ends where the next one begins.
    tables = [dynamic.value(tag) for tag in ("DT_STRTAB", "DT_VERSYM", "DT_GNU_HASH", "DT_RELA", "DT_REL")]
    end = min((address for address in tables if address > start), default=start)
    return (end - start) // symbol_size


def _count_by_sysv_hash(dynamic: Dynamic) -> int:
    elf = dynamic.elf
    has_wide_entries = elf.header.e_machine == "EM_S390" and elf.bits == 64
    _, chain_count = elf.unpack("2Q" if has_wide_entries else "2I", dynamic.offset("DT_HASH"))
    return int(chain_count)


def _count_by_gnu_hash(dynamic: Dynamic) -> int:
    """Follow the last chain to its end. Zero if no symbol is hashed."""
    elf = dynamic.elf
    header_size, entry_size, end_of_chain = 16, 4, 0x1
    table = dynamic.offset("DT_GNU_HASH")
    bucket_count, first_hashed, bloom_words = elf.unpack("3I", table)
    buckets = table + header_size + bloom_words * elf.word_size
    chains = buckets + bucket_count * entry_size
    (last,) = max(elf.unpack_table("I", buckets, bucket_count), default=(0,))
    if not last or last < first_hashed:
        return 0
    while True:
        (hash_value,) = elf.unpack("I", chains + (last - first_hashed) * entry_size)
        if hash_value & end_of_chain:
            return int(last + 1)
        last += 1
        limits.SYMBOLS.enforce(last)
