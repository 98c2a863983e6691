"""Names out of a binary's string table, in bounded memory."""

import sys
from collections.abc import Iterable, Iterator, Sequence

from wheelaudit import limits
from wheelaudit.binary.view import View, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB

LONGEST_NAME = 64 * KIB  # A Bazel search path can run to tens of thousands of characters.

_WINDOW_SIZE = 8 * MIB
_MOST_SHARING = 4  # Names share their ends, and versions their names, so they add up to more than the table.


def decode_name(name: bytes) -> str:
    """Interned, because the wheels of a release repeat each other's names."""
    return sys.intern(name.decode("utf-8", "backslashreplace"))


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "backslashreplace")


class StringTable:
    """Names that end in a zero byte. A large table is held one window at a time."""

    def __init__(self, view: View, offset: int, size: int) -> None:
        require_inside(view, offset, size, "string table")
        self._view = view
        self._offset = offset
        self._size = size
        self._window = b""
        self._window_start = 0
        self._bytes_kept = 0

    def names(self, offsets: Iterable[int]) -> dict[int, str]:
        """The name at each offset, for the caller to keep."""
        distinct = list(dict.fromkeys(offsets))
        found = {}
        for position, name in self.scan(distinct):
            self._bytes_kept += len(name)
            limits.NAME_BYTES.enforce(self._bytes_kept)
            found[distinct[position]] = decode_name(name)
        return found

    def scan(self, offsets: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """Each name, after the position of its offset in `offsets`. The table is passed over once."""
        positions: Iterable[int] = range(len(offsets))
        if self._size > _WINDOW_SIZE:
            positions = sorted(positions, key=offsets.__getitem__)
        window, start, reach = self._window, self._window_start, self._reach()
        excess = -_MOST_SHARING * self._size
        for position in positions:
            offset = offsets[position]
            if not start <= offset < reach:
                self._load_window(offset)
                window, start, reach = self._window, self._window_start, self._reach()
            offset -= start
            end = window.find(0, offset, offset + LONGEST_NAME)
            if end < 0:
                end = offset + LONGEST_NAME
            excess += end - offset
            if excess > 0:
                limits.NAME_BYTES.enforce(excess)
            yield position, window[offset:end]

    def _reach(self) -> int:
        """A name that begins before this offset ends inside the window."""
        end = self._window_start + len(self._window)
        return end if end == self._size else end - LONGEST_NAME

    def _load_window(self, offset: int) -> None:
        if offset >= self._size:
            raise Malformed("a name lies outside its string table")
        start = offset if self._size > _WINDOW_SIZE else 0
        self._window = self._view.read(self._offset + start, min(_WINDOW_SIZE, self._size - start))
        self._window_start = start
