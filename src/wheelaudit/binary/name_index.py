"""A set of exported names that keeps no object for each, and about a quarter of their bytes.

Look-ups search a sorted array of 48-bit checksums, so a name that is absent from a library of 100,000 is
taken for present about once in three billion. The names themselves are kept compressed, for listing.
"""

import bisect
import functools
import itertools
from array import array
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from zlib_ng.zlib_ng import adler32, compress, crc32, decompress

from wheelaudit.binary.strings import encode_name
from wheelaudit.binary.symbols import Exports

ANY_TAG = range(1 << 16)

_NAMES_IN_A_BLOCK = 4096
_FASTEST = 1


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
