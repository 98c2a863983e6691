"""Names in a binary's string tables, and compact indexes of them.

An index keeps no object for each name, and about a quarter of their bytes. Look-ups search a sorted array of
48-bit checksums, so a name that is absent from a library of 100,000 is taken for present about once in three
billion. The names themselves are kept compressed, for listing.
"""

import bisect
import functools
import itertools
import sys
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field

from zlib_ng.zlib_ng import adler32, compress, crc32, decompress

from wheelaudit import limits
from wheelaudit.binary.model import Exports
from wheelaudit.binary.view import View, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, MIB

LONGEST_NAME = 64 * KIB  # A Bazel search path can run to tens of thousands of characters.

_WINDOW_SIZE = 8 * MIB
_MOST_SHARING = 4  # Names share their ends, and versions their names, so they add up to more than the table.

ANY_TAG = range(1 << 16)

_NAMES_IN_A_BLOCK = 4096
_FASTEST = 1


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


def _checksum(name: bytes) -> int:
    """The low 16 bits are left for a tag."""
    return crc32(name) << 32 | adler32(name) & 0xFFFF0000


@functools.lru_cache(maxsize=8192)  # One import is looked for in many libraries.
def _checksum_of_import(name: str) -> int:
    return _checksum(encode_name(name))


@dataclass(frozen=True)
class NameIndex(Exports):
    """Names, each with a 16-bit tag that its format gives a meaning. A name may have several tags."""

    _keys: bytes = field(repr=False)
    _blocks: tuple[bytes, ...] = field(repr=False)  # A zero byte stands before and after each name.

    @classmethod
    def of(cls, tagged_names: Iterable[tuple[bytes, int]]) -> "NameIndex":
        remaining = iter(tagged_names)
        keys: list[int] = []
        blocks = []
        while batch := list(itertools.islice(remaining, _NAMES_IN_A_BLOCK)):
            block = b"\0".join([name for name, _ in batch])
            if not block.isascii():  # Spell bytes that are no UTF-8 as an import's name spells them.
                block = block.decode("utf-8", "backslashreplace").encode()
                batch = list(zip(block.split(b"\0"), [tag for _, tag in batch], strict=True))
            keys += [_checksum(name) | tag for name, tag in batch]
            blocks.append(compress(b"\0" + block + b"\0", _FASTEST))
        keys.sort()
        return cls(array("Q", keys).tobytes(), tuple(blocks))

    def has(self, name: str, *tag_ranges: range) -> bool:
        """Whether the name is there with a tag in one of these ranges."""
        keys = memoryview(self._keys).cast("Q")
        checksum = _checksum_of_import(name)
        first = bisect.bisect_left(keys, checksum)
        if first == len(keys) or keys[first] - checksum not in ANY_TAG:
            return False
        for tags in tag_ranges:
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
