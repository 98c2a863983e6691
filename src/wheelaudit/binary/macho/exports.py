"""What a Mach-O image exports. Callers leave out the underscore that compilers put before each name."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field

from wheelaudit import limits
from wheelaudit.binary.leb128 import read_uleb128
from wheelaudit.binary.strings import LONGEST_NAME, decode_name, encode_name
from wheelaudit.binary.symbols import Exports, Forward
from wheelaudit.errors import Malformed

_EXPORT_SYMBOL_FLAGS_REEXPORT = 0x08
_EDGE = re.compile(rb"([^\0]{0,%d}+)\0([\x80-\xff]{0,9}+[\0-\x7f])" % LONGEST_NAME)
_DEEPEST = 512  # Nodes on the way to a name; only a trie with a cycle comes near it.


def plain_name(name: bytes) -> str:
    """A symbol's name as the source has it. The few with no underscore, such as dyld_stub_binder, stay."""
    return decode_name(name.removeprefix(b"_"))


@dataclass(frozen=True)
class ExportTrie(Exports):
    """Walks the file's own trie as dyld does, so a name behind damage is not found.

    A node is the size of its export's record, that record, a count of edges, and the edges. An edge is a
    piece of a name, and the offset of the node that it leads to.
    """

    trie: bytes = field(repr=False)
    dylibs: tuple[str, ...]

    def defines(self, name: str, version: str = "") -> bool:
        return self._record(name) is not None

    def forwarded(self, name: str) -> Forward | None:
        record = self._record(name)
        if record is None:
            return None
        try:
            flags, offset = read_uleb128(record, 0)
            ordinal, offset = read_uleb128(record, offset)
        except Malformed:
            return None
        if not flags & _EXPORT_SYMBOL_FLAGS_REEXPORT or not 1 <= ordinal <= len(self.dylibs):
            return None
        other_name, _, _ = record[offset:].partition(b"\0")
        return Forward(self.dylibs[ordinal - 1], plain_name(other_name) or name)

    def starting_with(self, prefix: str) -> Iterator[str]:
        wanted = encode_name(prefix)
        seen = {""}
        for stored in self._names_below((b"_" + wanted, wanted)):
            name = plain_name(stored)
            if name.startswith(prefix) and name not in seen:
                seen.add(name)
                yield name

    def _record(self, name: str) -> bytes | None:
        wanted = encode_name(name)
        try:
            record = self._walk_to(b"_" + wanted)
            if record is None and not name.startswith("_"):
                record = self._walk_to(wanted)
        except Malformed:
            return None
        return record

    def _walk_to(self, name: bytes) -> bytes | None:
        node = 0
        for _ in range(_DEEPEST):
            record_size, record = read_uleb128(self.trie, node)
            if record_size and not name:
                return self.trie[record : record + min(record_size, LONGEST_NAME)]
            for label, link in self._edges(record + record_size):
                if name.startswith(label):
                    name = name[len(label) :]
                    node, _ = read_uleb128(self.trie, link)
                    break
            else:
                return None
        return None

    def _names_below(self, prefixes: tuple[bytes, bytes]) -> Iterator[bytes]:
        pending = [(b"", 0)]
        visited = set()
        name_bytes = 0
        while pending and name_bytes <= limits.TABLE_SIZE.maximum:
            name, node = pending.pop()
            if node in visited:
                continue
            visited.add(node)
            try:
                record_size, record = read_uleb128(self.trie, node)
                for label, link in self._edges(record + record_size):
                    longer = name + label
                    name_bytes += len(longer) + 1
                    if longer.startswith(prefixes) or any(prefix.startswith(longer) for prefix in prefixes):
                        child, _ = read_uleb128(self.trie, link)
                        pending.append((longer, child))
            except Malformed:
                continue
            if record_size and name.startswith(prefixes):
                yield name

    def _edges(self, offset: int) -> Iterator[tuple[bytes, int]]:
        """Each label, and where the offset of its node is written. Most of those are never read."""
        count = int.from_bytes(self.trie[offset : offset + 1])
        offset += 1
        for _ in range(count):
            edge = _EDGE.match(self.trie, offset)
            if not edge:
                raise Malformed("an edge of the trie has no end")
            offset = edge.end()
            yield edge[1], edge.start(2)
