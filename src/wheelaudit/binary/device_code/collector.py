"""Parse device code containers as a binary streams by.

The section table comes last, so containers are found by their magic, and kept by offset for when it is known
which of them count. A container that is missed or fails here is read again through the view.
"""

from collections.abc import Iterator

from wheelaudit.binary.device_code import Found, Parser, Work, bundle, fatbin
from wheelaudit.binary.device_code.model import Backend
from wheelaudit.errors import Malformed, OverLimit

PARSERS = {"cuda": fatbin.parse_fatbin, "rocm": bundle.parse_bundle}

_BUNDLE_MAGICS = (bundle.PLAIN_MAGIC, bundle.COMPRESSED_MAGIC)
_FATBIN_ALIGNMENT, _PROBED_AT_ONCE = 8, 64 * 1024
_RAREST_BYTE = 3  # Of the magic: as rare as any in x86 code, and far rarer in aarch64 code.
_BUNDLE_ALIGNMENT = 512  # 4,096 within a section, but a PE section is aligned only this far.
_MOST_FALSE_STARTS = 1000


class Collected(dict[tuple[Backend, int], Found]):
    def __init__(self) -> None:
        super().__init__()
        self.after_padding: dict[int, int] = {}  # From a container's end to the end of the zeros behind it.
        self.work = Work()


class Collector:
    def __init__(self, size: int) -> None:
        self.collected = Collected()
        self._size = size
        self._window, self._start = b"", 0  # The bytes at hand, and their offset.
        self._wanted = (0, 0)  # With no parser at work, where the search goes on.
        self._active: tuple[Backend, int, Parser] | None = None
        self._false_starts = 0
        self._last_end = -1
        self._next_fatbin = -1  # In the window, or its length if there is none.

    def feed(self, piece: bytes) -> None:
        if self._active and self._window:
            self._bridge(piece)
        else:
            self._window = self._window + piece if self._window else piece
        self._next_fatbin, end = -1, self._start + len(self._window)
        while sum(self._wanted) <= end and self._false_starts < _MOST_FALSE_STARTS:
            offset, length = self._wanted
            if self._active:
                self._step(self._window[offset - self._start : offset - self._start + length])
            elif not self._begin(offset - self._start):
                self._wanted = (max(offset, self._cut_magic(end)), 0)
                break
        given_up = self._false_starts >= _MOST_FALSE_STARTS
        keep_from = end if given_up else min(self._wanted[0], end)
        self._window, self._start = self._window[keep_from - self._start :], keep_from

    def _bridge(self, piece: bytes) -> None:
        """Answer a request that began in an earlier piece, without copying all of this one."""
        piece_start = self._start + len(self._window)
        if (missing := sum(self._wanted) - piece_start) <= len(piece):
            self._step(self._window + memoryview(piece)[:missing])
        if self._wanted[0] >= piece_start:
            self._window, self._start = piece, piece_start
        else:
            self._window += piece

    def _cut_magic(self, end: int) -> int:
        """Where a magic may begin that the next piece completes. Keeping bytes costs a copy of that piece."""
        if 0 < (cut := end % _BUNDLE_ALIGNMENT) < len(bundle.PLAIN_MAGIC) and any(
            magic.startswith(self._window[-cut:]) for magic in _BUNDLE_MAGICS
        ):
            return end - max(cut, 7)
        return end - 7 if fatbin.MAGIC[0] in self._window[-7:] else end

    def _begin(self, at: int) -> bool:
        window = self._window
        if self._start + at == self._last_end:
            block = window[at : at + 4096]
            if zeros := len(block) - len(block.lstrip(b"\0")):
                self.collected.after_padding[self._last_end] = self._last_end + zeros
                self._last_end += zeros
        if self._next_fatbin < at:
            self._next_fatbin = _find_fatbin(window, at + -(self._start + at) % _FATBIN_ALIGNMENT)
        first = at + -(self._start + at) % _BUNDLE_ALIGNMENT
        for place in _places_with_initial(window, first, self._next_fatbin):
            if window.startswith(_BUNDLE_MAGICS, place):
                return self._activate("rocm", self._start + place)
        return self._next_fatbin < len(window) and self._activate("cuda", self._start + self._next_fatbin)

    def _activate(self, backend: Backend, start: int) -> bool:
        self._active = backend, start, PARSERS[backend](start, self._size, self.collected.work)
        self._step(None)
        return True

    def _step(self, data: bytes | None) -> None:
        assert self._active
        backend, start, parser = self._active
        try:
            self._wanted = next(parser) if data is None else parser.send(data)
            return
        except StopIteration as stop:
            found: Found = stop.value
            self.collected[backend, start] = found
            resume = self._last_end = found.end
        except (Malformed, OverLimit):
            self._false_starts += 1
            resume = start + 8
        # What lies before the last bytes asked for may be gone, depending on how the pieces fell.
        self._active, self._wanted = None, (max(resume, self._wanted[0]), 0)


def _find_fatbin(window: bytes, first: int) -> int:
    """The first aligned magic, or the window's length.

    Searching every byte holds the GIL for a sixth of the scan. Looking at the magic's rarest byte, in aligned
    places only, is four times as fast.
    """
    for start in range(first, len(window), _PROBED_AT_ONCE):
        probes, number = window[start + _RAREST_BYTE : start + _PROBED_AT_ONCE : _FATBIN_ALIGNMENT], -1
        while (number := probes.find(fatbin.MAGIC[_RAREST_BYTE], number + 1)) >= 0:
            if window.startswith(fatbin.MAGIC, start + number * _FATBIN_ALIGNMENT):
                return start + number * _FATBIN_ALIGNMENT
    return len(window)


def _places_with_initial(window: bytes, first: int, end: int) -> Iterator[int]:
    """The aligned places that hold the first letter of a bundle's magic."""
    initials, number = window[first:end:_BUNDLE_ALIGNMENT].replace(b"_", b"C"), -1
    while (number := initials.find(b"C", number + 1)) >= 0:
        yield first + number * _BUNDLE_ALIGNMENT
