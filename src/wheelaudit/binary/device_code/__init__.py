"""Device code inside libraries. docs/gpu.md describes the byte layouts.

A parser here is a generator: it yields the (offset, length) that it wants next, never going backwards, and
is sent those bytes. So one parser serves both a stream in passing and a seekable view.
"""

from collections.abc import Generator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.device_code.model import Container


class Found(NamedTuple):
    container: Container
    end: int


class Work:
    """What all the containers of one binary have cost. Each is cheap to repeat, so the limits are on the sum."""

    def __init__(self) -> None:
        self._entries = self._decompressed = 0

    def add(self, entries: int = 0, decompressed: int = 0) -> None:
        self._entries += entries
        self._decompressed += decompressed
        limits.GPU_ENTRIES.enforce(self._entries)
        limits.GPU_DECOMPRESSED.enforce(self._decompressed)


Parser = Generator[tuple[int, int], bytes, Found]
