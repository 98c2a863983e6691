"""Bounded access to a binary's bytes, its sections and its variable-length numbers."""

import struct
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple, Protocol

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.words import MIB

_PIECE_SIZE = MIB

_MORE = 0x80
_LONGEST = 10  # Bytes, for 64 bits.

_DEBUG_PREFIXES = (".debug", ".zdebug", "__debug", "/")  # A PE section with a long name is called "/4".
_HOST_CODE = (".text", ".rodata", ".data", "__text", "__cstring", "__const")
_DEVICE_CODE = (".nv_fatbin", ".nv_fatb", ".hip_fatbin", ".hip_fat")


class View(Protocol):
    size: int

    def read(self, offset: int, length: int) -> bytes:
        """Exactly `length` bytes, or `Malformed`."""
        ...


def require_inside(view: View, offset: int, length: int, what: str = "data") -> None:
    """Raise `Malformed`, naming `what`, unless the view holds all of these bytes."""
    if offset < 0 or length < 0 or offset + length > view.size:
        raise Malformed(f"cut short: its {what} would end at byte {offset + length:,} of {view.size:,}")


def read_up_to(view: View, offset: int, most: int) -> bytes:
    """Fewer than `most` bytes where the view ends first."""
    length = min(most, view.size - offset)
    return view.read(offset, max(0, length))


def read_table(view: View, offset: int, length: int) -> bytes:
    """Bytes whose length the file itself states, and which is therefore held to a limit."""
    require_inside(view, offset, length, "tables")
    limits.TABLE_SIZE.enforce(length)
    return view.read(offset, length)


def read_pieces(view: View, offset: int, length: int, overlap: int) -> Iterator[tuple[int, bytes]]:
    """A long range in pieces, each after its offset. Any `overlap` bytes in a row lie whole in one of them."""
    end = min(offset + length, view.size)
    for start in range(offset, end, _PIECE_SIZE):
        yield start, view.read(start, min(_PIECE_SIZE + overlap, end - start))


def unpack_at(view: View, layout: str, offset: int) -> tuple[Any, ...]:
    """The fields of one `struct` layout."""
    return struct.unpack(layout, view.read(offset, struct.calcsize(layout)))


def unpack_table(view: View, layout: str, offset: int, count: int) -> Iterator[tuple[Any, ...]]:
    """The fields of `count` rows of one `struct` layout."""
    return struct.iter_unpack(layout, read_table(view, offset, struct.calcsize(layout) * count))


class BytesView:
    """A view of bytes that are already in memory."""

    def __init__(self, data: bytes) -> None:
        self.data = data
        self.size = len(data)

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        return self.data[offset : offset + length]


class Window:
    """A part of another view, such as one slice of a fat file."""

    def __init__(self, view: View, start: int, size: int) -> None:
        require_inside(view, start, size, "slice")
        self._view = view
        self.start = start
        self.size = size

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        return self._view.read(self.start + offset, length)


def read_uleb128(data: bytes, offset: int) -> tuple[int, int]:
    """The number at this offset, and the offset after it."""
    value = shift = 0
    for byte in data[offset : offset + _LONGEST]:
        offset += 1
        value |= (byte & ~_MORE) << shift
        if byte < _MORE:
            return value, offset
        shift += 7
    raise Malformed("a number in one of its tables has no end")


class Section(NamedTuple):
    name: str
    offset: int
    size: int  # Zero if it has no bytes in the file.
    address: int = 0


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
