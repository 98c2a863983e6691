"""What a Mach-O image exports. Callers leave out the underscore that compilers put before each name."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.binary.leb128 import read_uleb128
from wheelaudit.binary.strings import LONGEST_NAME, decode_name, encode_name
from wheelaudit.binary.symbols import Exports, Forward
from wheelaudit.errors import Malformed

_EXPORT_SYMBOL_FLAGS_REEXPORT = 0x08
_DEEPEST = 512  # Nodes on the way to a name; only a trie with a cycle comes near it.
_LARGEST_NODE = 4 * LONGEST_NAME
_REMEMBERED_NODES = 256


def plain_name(name: bytes) -> str:
    """A symbol's name as the source has it. The few with no underscore, such as dyld_stub_binder, stay."""
    return decode_name(name.removeprefix(b"_"))


class _Node(NamedTuple):
    record: bytes  # Of the export whose name ends here, if any.
    edges: Sequence[tuple[bytes, int]]  # A further piece of a name, and the offset of its node.


_DEAD_END = _Node(record=b"", edges=())


@dataclass(frozen=True)
class ExportTrie(Exports):
    """Walks the file's own trie as dyld does, so a name behind damage is not found."""

    trie: bytes = field(repr=False)
    dylibs: tuple[str, ...]
    _recent_nodes: dict[int, _Node] = field(default_factory=dict, repr=False, compare=False)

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
        record = self._walk_to(b"_" + wanted)
        if record is None and not name.startswith("_"):
            return self._walk_to(wanted)
        return record

    def _walk_to(self, name: bytes) -> bytes | None:
        offset = 0
        for _ in range(_DEEPEST):
            record, edges = self._recent_nodes.get(offset) or self._remember_node(offset)
            if record and not name:
                return record
            for label, child in edges:
                if name.startswith(label):
                    name, offset = name[len(label) :], child
                    break
            else:
                return None
        return None

    def _remember_node(self, offset: int) -> _Node:
        """Imports come sorted, so one look-up mostly passes the nodes of the last."""
        if len(self._recent_nodes) >= _REMEMBERED_NODES:
            self._recent_nodes.clear()
        node = self._recent_nodes[offset] = _read_node(self.trie, offset)
        return node

    def _names_below(self, prefixes: tuple[bytes, bytes]) -> Iterator[bytes]:
        pending = [(b"", 0)]
        visited = set()
        name_bytes = 0
        while pending and name_bytes <= limits.TABLE_SIZE.maximum:
            name, offset = pending.pop()
            if offset in visited:
                continue
            visited.add(offset)
            record, edges = _read_node(self.trie, offset)
            if record and name.startswith(prefixes):
                yield name
            for label, child in edges:
                longer = name + label
                name_bytes += len(longer) + 1
                if longer.startswith(prefixes) or any(prefix.startswith(longer) for prefix in prefixes):
                    pending.append((longer, child))


def _read_node(trie: bytes, offset: int) -> _Node:
    """The size of a record, that record, a count of edges, and the edges. A damaged node leads nowhere."""
    try:
        record_size, offset = read_uleb128(trie, offset)
        if record_size > LONGEST_NAME:
            return _DEAD_END
        record = trie[offset : offset + record_size]
        offset += record_size
        edges = []
        edge_count = trie[offset]
        offset += 1
        limit = offset + _LARGEST_NODE
        for _ in range(edge_count):
            end = trie.index(0, offset, limit)
            child, next_edge = read_uleb128(trie, end + 1)
            edges.append((trie[offset:end], child))
            offset = next_edge
    except (Malformed, IndexError, ValueError):
        return _DEAD_END
    return _Node(record, edges)
