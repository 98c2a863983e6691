"""Random access to a member's plain bytes, without keeping or unpacking them."""

import struct
from collections.abc import Iterator
from typing import Any, Protocol

from wheelaudit import limits
from wheelaudit.errors import Malformed


class View(Protocol):
    size: int

    def read(self, offset: int, length: int) -> bytes:
        """Exactly `length` bytes, or `Malformed`."""
        ...


def require_inside(view: View, offset: int, length: int, what: str = "data") -> None:
    if offset < 0 or length < 0 or offset + length > view.size:
        raise Malformed(f"cut short: its {what} would end at byte {offset + length:,} of {view.size:,}")


def read_up_to(view: View, offset: int, most: int) -> bytes:
    return view.read(offset, max(0, min(most, view.size - offset)))


def unpack_at(view: View, layout: str, offset: int) -> tuple[Any, ...]:
    return struct.unpack(layout, view.read(offset, struct.calcsize(layout)))


def unpack_table(view: View, layout: str, offset: int, count: int) -> Iterator[tuple[Any, ...]]:
    length = struct.calcsize(layout) * count
    require_inside(view, offset, length, "tables")
    limits.TABLE_SIZE.enforce(length)
    return struct.iter_unpack(layout, view.read(offset, length))


class BytesView:
    def __init__(self, data: bytes) -> None:
        self.data, self.size = data, len(data)

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        return self.data[offset : offset + length]


class Window:
    """A part of another view, such as one slice of a fat file."""

    def __init__(self, view: View, start: int, size: int) -> None:
        require_inside(view, start, size, "slice")
        self._view, self.start, self.size = view, start, size

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        return self._view.read(self.start + offset, length)
