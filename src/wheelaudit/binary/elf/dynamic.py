"""The dynamic section, by which an ELF file tells the loader what it needs and where its tables are."""

from elftools.elf.enums import ENUM_D_TAG_COMMON

from wheelaudit import limits
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.strings import StringTable
from wheelaudit.errors import Malformed

_TAGS: dict[str, int] = {name: value for name, value in ENUM_D_TAG_COMMON.items() if isinstance(value, int)}


class Dynamic:
    """The entries, by the names of their tags. It is empty for a static program."""

    def __init__(self, elf: ElfFile) -> None:
        self.elf = elf
        self._values = _read_entries(elf)
        if not self._values:
            self.strings = StringTable(elf.view, 0, 0)
        elif self.has("DT_STRTAB"):
            self.strings = StringTable(elf.view, self.offset("DT_STRTAB"), self.value("DT_STRSZ"))
        else:
            raise Malformed("its dynamic section has no string table")

    def has(self, tag: str) -> bool:
        return _TAGS[tag] in self._values

    def value(self, tag: str) -> int:
        """Zero if the tag is absent. Of several entries the loader takes the last."""
        values = self._values.get(_TAGS[tag])
        return values[-1] if values else 0

    def offset(self, tag: str) -> int:
        """The place in the file of the table whose address the tag gives."""
        return self.elf.offset_of(self.value(tag))

    def texts(self, tag: str) -> list[str]:
        """The string of each entry with this tag, unless it is empty."""
        offsets = self._values.get(_TAGS[tag], [])
        names = self.strings.names(offsets)
        return [names[offset] for offset in offsets if names[offset]]

    def text(self, tag: str) -> str:
        """The last of `texts`, or an empty string."""
        texts = self.texts(tag)
        return texts[-1] if texts else ""


def _read_entries(elf: ElfFile) -> dict[int, list[int]]:
    segments = elf.segments("PT_DYNAMIC")
    if not segments:
        return {}
    count = segments[0].p_filesz // (2 * elf.word_size)
    limits.HEADER_ENTRIES.enforce(count)
    values: dict[int, list[int]] = {}
    for tag, value in elf.unpack_table(f"2{elf.word}", elf.offset_of(segments[0].p_vaddr), count):
        if tag == _TAGS["DT_NULL"]:
            break
        values.setdefault(tag, []).append(value)
    return values
