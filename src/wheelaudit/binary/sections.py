"""What named sections say, in whichever binary format."""

from collections.abc import Iterable
from typing import NamedTuple

_DEBUG_PREFIXES = (".debug", ".zdebug", "__debug", "/")  # A PE section with a long name is called "/4".
_CODE: tuple[str, ...] = (".text", ".rodata", ".data", "__text", "__cstring", "__const")
_CODE += (".nv_fatbin", ".nv_fatb", ".hip_fatbin", ".hip_fat")


class Section(NamedTuple):
    name: str
    offset: int
    size: int  # Zero if it has no bytes in the file.


def debug_bytes(sections: Iterable[Section]) -> int:
    return sum(section.size for section in sections if section.name.startswith(_DEBUG_PREFIXES))


def code_ranges(sections: Iterable[Section]) -> tuple[tuple[int, int], ...]:
    return tuple(sorted((each.offset, each.size) for each in sections if each.name in _CODE and each.size))
