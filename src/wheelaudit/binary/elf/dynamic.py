"""What an ELF file tells the dynamic loader: libraries, search paths, symbols and their versions."""

import itertools

from elftools.elf.enums import ENUM_D_TAG_COMMON

from wheelaudit import limits
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.model import VersionNeed
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.view import unpack_at, unpack_table
from wheelaudit.errors import Malformed

_TAGS: dict[str, int] = {name: value for name, value in ENUM_D_TAG_COMMON.items() if isinstance(value, int)}
_DYNSYM = 11
_GLOBAL, _WEAK = 1, 2
_WEAK_VERSION = 2


class Dynamic:
    def __init__(self, elf: ElfFile) -> None:
        self._elf = elf
        self._values: dict[int, list[int]] = {}
        for segment in elf.segments("PT_DYNAMIC")[:1]:
            count = segment.p_filesz // (elf.bits // 4)
            limits.HEADER_ENTRIES.enforce(count)
            table = unpack_table(elf.view, f"{elf.order}2{elf.word}", elf.offset_of(segment.p_vaddr), count)
            for tag, value in itertools.takewhile(lambda pair: pair[0], table):
                self._values.setdefault(tag, []).append(value)
        if self._values and not self.has("DT_STRTAB"):
            raise Malformed("its dynamic section has no string table")
        start = self.offset("DT_STRTAB") if self._values else 0
        self._strings = StringTable(elf.view, start, self.value("DT_STRSZ"))

    def has(self, tag: str) -> bool:
        return _TAGS[tag] in self._values

    def value(self, tag: str) -> int:
        return self._values.get(_TAGS[tag], [0])[-1]

    def offset(self, tag: str) -> int:
        return self._elf.offset_of(self.value(tag))

    def texts(self, tag: str) -> list[str]:
        offsets = self._values.get(_TAGS[tag], [])
        names = self._strings.names(offsets)
        return [names[offset] for offset in offsets if offset in names]

    def symbols(self) -> tuple[tuple[str, ...], tuple[str, ...], tuple[VersionNeed, ...]]:
        """Imports, exports and version needs."""
        elf, count = self._elf, self._symbol_count()
        limits.SYMBOLS.enforce(count)
        undefined: list[tuple[int, int, int]] = []
        defined: list[int] = []
        if count:
            layout = elf.order + ("IBxH16x" if elf.bits == 64 else "I8xBxH")
            table = unpack_table(elf.view, layout, self.offset("DT_SYMTAB"), count)
            for number, (name, info, section) in enumerate(table):
                if not section:
                    undefined.append((number, name, info >> 4))
                elif info >> 4:
                    defined.append(name)
        names = self._strings.names(name for _, name, _ in undefined)
        exports = tuple(self._strings.names(defined, skip_prefix=b"_Z").values())
        strong = (names.get(name, "") for _, name, binding in undefined if binding == _GLOBAL)
        imports = tuple(name for name in strong if name and not name.startswith("_Z"))
        users: dict[int, list[str]] = {}
        if count and self.has("DT_VERSYM"):
            versions = list(unpack_table(elf.view, f"{elf.order}H", self.offset("DT_VERSYM"), count))
            for number, name, _ in undefined:
                users.setdefault(versions[number][0] & 0x7FFF, []).append(names.get(name, ""))
        return imports, exports, self._version_needs(users)

    def _version_needs(self, users: dict[int, list[str]]) -> tuple[VersionNeed, ...]:
        rows: list[tuple[int, int, int]] = []
        at = self.offset("DT_VERNEED") if self.has("DT_VERNEED") else 0
        walked = itertools.count()
        while at:
            library = self._elf.parse("Elf_Verneed", at)
            version_at = at + library.vn_aux
            while version_at:
                limits.HEADER_ENTRIES.enforce(next(walked))
                version = self._elf.parse("Elf_Vernaux", version_at)
                if not version.vna_flags & _WEAK_VERSION:
                    rows.append((library.vn_file, version.vna_name, version.vna_other & 0x7FFF))
                version_at = version_at + version.vna_next if version.vna_next else 0
            at = at + library.vn_next if library.vn_next else 0
        names = self._strings.names(offset for row in rows for offset in row[:2])
        return tuple(
            VersionNeed(names.get(library, ""), names.get(version, ""), tuple(users.pop(index, ())))
            for library, version, index in rows
        )

    def _symbol_count(self) -> int:
        """The dynamic section does not state it; a section header or a hash table gives it away."""
        elf = self._elf
        if not self.has("DT_SYMTAB"):
            return 0
        symbol_size, start = (24 if elf.bits == 64 else 16), self.value("DT_SYMTAB")
        for _, kind, _, address, _, size, _ in elf.section_rows:
            if kind == _DYNSYM and address == start:
                return size // symbol_size
        if self.has("DT_GNU_HASH") and (count := self._count_from_gnu_hash()):
            return count
        if self.has("DT_HASH"):
            wide = elf.header.e_machine == "EM_S390" and elf.bits == 64
            return int(unpack_at(elf.view, elf.order + ("2Q" if wide else "2I"), self.offset("DT_HASH"))[1])
        tables = ("DT_STRTAB", "DT_VERSYM", "DT_GNU_HASH", "DT_RELA", "DT_REL")
        following = [self.value(tag) for tag in tables if self.value(tag) > start]
        return (min(following, default=start) - start) // symbol_size

    def _count_from_gnu_hash(self) -> int:
        elf, at = self._elf, self.offset("DT_GNU_HASH")
        bucket_count, first_hashed, bloom_words = unpack_at(elf.view, f"{elf.order}3I", at)
        at += 16 + bloom_words * elf.bits // 8
        (last,) = max(unpack_table(elf.view, f"{elf.order}I", at, bucket_count), default=(0,))
        if not last or last < first_hashed:
            return 0
        chains = at + 4 * (bucket_count - first_hashed)
        while not unpack_at(elf.view, f"{elf.order}I", chains + 4 * last)[0] & 1:
            last += 1
            limits.SYMBOLS.enforce(last)
        return int(last + 1)
