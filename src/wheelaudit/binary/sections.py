"""What named sections say, in whichever binary format."""

from collections.abc import Iterable
from typing import NamedTuple

_DEBUG_PREFIXES = (".debug", ".zdebug", "__debug", "/")  # A PE section with a long name is called "/4".
_HOST_CODE = (".text", ".rodata", ".data", "__text", "__cstring", "__const")
_DEVICE_CODE = (".nv_fatbin", ".nv_fatb", ".hip_fatbin", ".hip_fat")


class Section(NamedTuple):
    name: str
    offset: int
    size: int  # Zero if it has no bytes in the file.


def debug_bytes(sections: Iterable[Section]) -> int:
    """The size of the debug information."""
    return sum(section.size for section in sections if section.name.startswith(_DEBUG_PREFIXES))


def code_ranges(sections: Iterable[Section]) -> tuple[tuple[int, int], ...]:
    """The offset and size of each section that repair tools leave alone, in the file's order."""
    ranges = []
    for section in sections:
        if section.size and (section.name in _HOST_CODE or section.name in _DEVICE_CODE):
            ranges.append((section.offset, section.size))
    return tuple(sorted(ranges))
