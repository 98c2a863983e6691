"""Names out of a binary's string table, in bounded memory."""

import sys
from collections.abc import Iterable

from wheelaudit import limits
from wheelaudit.binary.view import View, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB

_WINDOW = 8 * MIB
_LONGEST = 64 * KIB  # A Bazel search path can run to tens of thousands of characters.


class StringTable:
    def __init__(self, view: View, offset: int, size: int) -> None:
        require_inside(view, offset, size, "string table")
        self._view, self._offset, self._size = view, offset, size
        self._start, self._window = 0, b""
        self._bytes_given = 0

    def names(self, offsets: Iterable[int], skip_prefix: bytes = b"\0") -> dict[int, str]:
        """The name at each offset, except those with the prefix. The table is passed over once."""
        found: dict[int, str] = {}
        start, window = self._start, self._window
        reach = self._reach()
        for offset in sorted(offsets) if self._size > _WINDOW else offsets:
            if not start <= offset < reach:
                self._load(offset)
                start, window, reach = self._start, self._window, self._reach()
            at = offset - start
            if window.startswith(skip_prefix, at) or offset in found:
                continue
            end = window.find(0, at, at + _LONGEST)
            name = window[at : end if end >= 0 else at + _LONGEST]
            self._bytes_given += len(name)
            if self._bytes_given > limits.NAME_BYTES.maximum:
                limits.NAME_BYTES.enforce(self._bytes_given)
            found[offset] = sys.intern(name.decode("utf-8", "backslashreplace"))
        return found

    def _reach(self) -> int:
        end = self._start + len(self._window)
        return end if end == self._size else end - _LONGEST

    def _load(self, offset: int) -> None:
        if offset >= self._size:
            raise Malformed("a name lies outside its string table")
        self._start = offset if self._size > _WINDOW else 0
        self._window = self._view.read(self._offset + self._start, min(_WINDOW, self._size - self._start))
