"""What the parsers of containers have in common.

A parser is a generator: it yields the range that it wants next, never going backwards, and is sent those bytes.
So one parser serves both a stream in passing and a seekable view.
"""

from collections.abc import Generator
from typing import NamedTuple, TypeVar

from wheelaudit import limits
from wheelaudit.binary.device_code.model import Container


class Request(NamedTuple):
    """The bytes that a parser wants."""

    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


class Parsed(NamedTuple):
    container: Container
    end: int


class Budget:
    """What all the containers of one binary have cost. Each is cheap to repeat, so the limits are on the sum."""

    def __init__(self) -> None:
        self._entries = 0
        self._decompressed = 0

    def spend(self, *, entries: int = 0, decompressed: int = 0) -> None:
        self._entries += entries
        self._decompressed += decompressed
        self.enforce()

    def enforce(self) -> None:
        """Raise `OverLimit` if more has been spent than the limits allow."""
        limits.GPU_ENTRIES.enforce(self._entries)
        limits.GPU_DECOMPRESSED.enforce(self._decompressed)


_Result = TypeVar("_Result")
Reading = Generator[Request, bytes, _Result]
Parser = Reading[Parsed]
