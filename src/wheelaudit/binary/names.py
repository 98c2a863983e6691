"""Names in a binary's string tables, and compact indexes of them.

An index keeps no object for each name, and about a quarter of their bytes. Look-ups search a sorted array of
48-bit checksums, so a name that is absent from a library of 100,000 is taken for present about once in three
billion. The names themselves are kept compressed, for listing.
"""

import bisect
import functools
import operator
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from zlib_ng.zlib_ng import adler32, compress, crc32, decompress

from wheelaudit import limits
from wheelaudit.binary.model import Exports, Import
from wheelaudit.binary.view import View, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, MIB

LONGEST_NAME = 64 * KIB  # A Bazel search path can run to tens of thousands of characters.

_WINDOW_SIZE = 8 * MIB
_MOST_SHARING = 4  # Names share their ends, and versions their names, so they add up to more than the table.

ANY_TAG = range(1 << 16)

_NAMES_IN_A_BATCH = (
    256  # They are counted against the limit together, and each may be as long as the longest.
)
_FASTEST = 1
_MOST_SHARED_IMPORTS = 32_768

NameBatch = tuple[Sequence[int], list[bytes]]  # The positions of some offsets in a list, and the names there.


def decode_name(name: bytes) -> str:
    """Interned, because the wheels of a release repeat each other's names."""
    return sys.intern(name.decode("utf-8", "backslashreplace"))


def encode_name(name: str) -> bytes:
    return name.encode("utf-8", "backslashreplace")


@functools.lru_cache(maxsize=_MOST_SHARED_IMPORTS)
def shared_import(name: bytes, library: str, weak: bool) -> Import:
    """The modules of a release import much the same names, and finding one again is quicker than making it."""
    return Import(decode_name(name), library, weak=weak)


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
        found: dict[int, str] = {}
        for positions, batch in self.batches(distinct):
            self._bytes_kept += sum(map(len, batch))
            limits.NAME_BYTES.enforce(self._bytes_kept)
            found.update(zip(map(distinct.__getitem__, positions), map(decode_name, batch), strict=True))
        return found

    def scan(self, offsets: Sequence[int]) -> Iterator[tuple[int, bytes]]:
        """Each name, after the position of its offset in `offsets`."""
        for positions, batch in self.batches(offsets):
            yield from zip(positions, batch, strict=True)

    def batches(self, offsets: Sequence[int]) -> Iterator[NameBatch]:
        """All the names, a few at a time. The table is passed over once."""
        positions: Sequence[int] = range(len(offsets))
        if self._size > _WINDOW_SIZE:
            positions = sorted(positions, key=offsets.__getitem__)
            offsets = sorted(offsets)
        if max(offsets, default=-1) >= self._size:
            raise Malformed("a name lies outside its string table")
        excess = -_MOST_SHARING * self._size
        first = 0
        while first < len(offsets):
            if not self._window_start <= offsets[first] < self._reach():
                self._load_window(offsets[first])
            end = min(first + _NAMES_IN_A_BATCH, len(offsets))
            if self._size > _WINDOW_SIZE:
                end = bisect.bisect_left(offsets, self._reach(), first, end)
            batch = self._names_in_window(offsets[first:end])
            excess += sum(map(len, batch))
            limits.NAME_BYTES.enforce(excess)
            yield positions[first:end], batch
            first = end

    def _names_in_window(self, offsets: Sequence[int]) -> list[bytes]:
        window, find = self._window, self._window.find
        names = []
        for offset in offsets:
            start = offset - self._window_start
            end = find(0, start, start + LONGEST_NAME)
            names.append(window[start : end if end >= 0 else start + LONGEST_NAME])
        return names

    def _reach(self) -> int:
        """A name that begins before this offset ends inside the window."""
        end = self._window_start + len(self._window)
        return end if end == self._size else end - LONGEST_NAME

    def _load_window(self, offset: int) -> None:
        start = offset if self._size > _WINDOW_SIZE else 0
        self._window = self._view.read(self._offset + start, min(_WINDOW_SIZE, self._size - start))
        self._window_start = start


def _checksums(names: Iterable[bytes]) -> list[int]:
    """The low 16 bits are left for a tag."""
    return [crc32(name) << 32 | adler32(name) & 0xFFFF0000 for name in names]


@functools.lru_cache(maxsize=_MOST_SHARED_IMPORTS)  # One import is looked for in many libraries.
def _checksum_of_import(name: str) -> int:
    return _checksums([encode_name(name)])[0]


@dataclass(frozen=True)
class NameIndex(Exports):
    """Names, each with a 16-bit tag that its format gives a meaning. A name may have several tags."""

    _keys: Sequence[int] = field(repr=False, hash=False)
    _blocks: tuple[bytes, ...] = field(repr=False)  # A zero byte stands before and after each name.

    @classmethod
    def of(cls, batches: Iterable[tuple[list[bytes], Iterable[int] | None]]) -> "NameIndex":
        """From batches of names, each with their tags if they have any."""
        keys: list[int] = []
        blocks = []
        for names, tags in batches:
            block = b"\0".join(names)
            if not block.isascii():  # Spell bytes that are no UTF-8 as an import's name spells them.
                block = block.decode("utf-8", "backslashreplace").encode()
                names = block.split(b"\0")
            keys += _checksums(names) if tags is None else map(operator.or_, _checksums(names), tags)
            blocks.append(compress(b"\0" + block + b"\0", _FASTEST))
        keys.sort()
        return cls(array("Q", keys), tuple(blocks))

    def has(self, name: str, *tag_ranges: range) -> bool:
        """Whether the name is there with a tag in one of these ranges."""
        keys = self._keys
        checksum = _checksum_of_import(name)
        first = bisect.bisect_left(keys, checksum)
        if first == len(keys) or (first_tag := keys[first] - checksum) not in ANY_TAG:
            return False
        for tags in tag_ranges:
            if first_tag in tags:
                return True
            position = bisect.bisect_left(keys, checksum + tags.start, first)
            if position < len(keys) and keys[position] - checksum in tags:
                return True
        return False

    def defines(self, name: str, version: str = "") -> bool:
        return self.has(name, ANY_TAG)

    def starting_with(self, prefix: str) -> Iterator[str]:
        wanted = b"\0" + encode_name(prefix)
        seen = {b""}
        for compressed in self._blocks:
            block = decompress(compressed)
            start = block.find(wanted)
            while start >= 0 and (end := block.find(0, start + 1)) >= 0:
                name = block[start + 1 : end]
                if name not in seen:
                    seen.add(name)
                    yield name.decode()
                start = block.find(wanted, end)
