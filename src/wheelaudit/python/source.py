"""What the one pass keeps of a Python file.

Which files matter, and for which Python, is known only once the whole distribution has been read. Most never
need a close look. So the pass keeps a file's compressed bytes, within a budget, and does no work on them.
"""

import functools
from collections.abc import Callable, Hashable, Iterable
from typing import Any, NamedTuple, Self, TypeVar, TypeVarTuple, cast

from zlib_ng import zlib_ng

from wheelaudit import limits

_RAW_DEFLATE = -15
_FASTEST = 1

Fact = TypeVar("Fact")
Arguments = TypeVarTuple("Arguments")


class Source:
    """One `.py` file. Distributions that hold the same bytes may share it, and so share the work on it."""

    __slots__ = ("_facts", "read", "size")

    def __init__(self, size: int, read: Callable[[], bytes]) -> None:
        self.size = size
        self.read = read
        self._facts: dict[Hashable, Any] = {}

    @classmethod
    def from_deflated(cls, stored: bytes, size: int) -> Self:
        """From the bytes of a deflated ZIP member, which were already found to inflate to `size`."""
        return cls(size, functools.partial(zlib_ng.decompress, stored, _RAW_DEFLATE, size or 1))

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        return cls.from_deflated(zlib_ng.compress(data, _FASTEST, _RAW_DEFLATE), len(data))

    def fact(self, find: Callable[[bytes, *Arguments], Fact], *arguments: *Arguments) -> Fact:
        """The result of `find(the file's bytes, *arguments)`, worked out once."""
        key = (find, *arguments)
        if key not in self._facts:
            self._facts[key] = find(self.read(), *arguments)
        return cast(Fact, self._facts[key])


class Candidate(NamedTuple):
    name: str
    size: int
    stored_size: int


def sources_to_keep(members: Iterable[Candidate]) -> set[str]:
    """The names of one distribution's Python files that fit the limits. Those nearest the top come first."""
    candidates = [
        member
        for member in members
        if member.name.endswith((".py", ".pyw")) and member.size <= limits.SOURCE_SIZE.maximum
    ]
    candidates.sort(key=lambda member: (member.name.count("/"), member.name))
    kept = set()
    size = stored_size = 0
    for member in candidates:
        size += member.size
        stored_size += member.stored_size
        if size > limits.SOURCES_SIZE.maximum or stored_size > limits.SOURCES_STORED_SIZE.maximum:
            break
        kept.add(member.name)
    return kept
