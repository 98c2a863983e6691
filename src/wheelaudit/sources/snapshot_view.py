"""Random access to a large member's plain bytes, without keeping or unpacking them."""

import bisect
from collections import deque
from collections.abc import Callable, Iterator

from wheelaudit.binary.view import require_inside
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.inflate import Snapshot, Stream

_KEPT_BYTES = 2 * MIB  # At each end, and again around the last read.
_MOST_SNAPSHOTS = 256  # Each costs about 40 KiB.
_LEAST_SPACING = MIB
_MOST_REREADS = 8  # Times the member's size; only a hostile file comes near it.
_LEAST_PIECE_COST = 64 * KIB  # Compressed data can be long and yield nothing.


class _Recent:
    """The last pieces of a stream, each with its offset."""

    def __init__(self) -> None:
        self.pieces: deque[tuple[int, bytes]] = deque()

    def add(self, offset: int, piece: bytes) -> None:
        self.pieces.append((offset, piece))
        while len(self.pieces) > 1 and offset + len(piece) - self.pieces[1][0] >= _KEPT_BYTES:
            self.pieces.popleft()


class SnapshotView:
    """Fed during the one pass over a large member; afterwards it re-inflates only what is asked for."""

    def __init__(self, size: int, resume: Callable[[Snapshot], Stream], tick: Callable[[], None]) -> None:
        self.size, self._resume, self._tick = size, resume, tick
        self._spacing = max(_LEAST_SPACING, size // _MOST_SNAPSHOTS)
        self._snapshots = [Snapshot()]
        self._ends: list[tuple[int, bytes]] = []
        self._recent = _Recent()
        self._pieces: Iterator[bytes] = iter(())
        self._cursor = size  # Where `_pieces` stands.
        self._budget = _MOST_REREADS * size + 1024 * MIB

    def record(self, piece: bytes, stream: Stream) -> None:
        offset = stream.plain_offset - len(piece)
        if offset < _KEPT_BYTES or stream.plain_offset > self.size - _KEPT_BYTES:
            self._ends.append((offset, piece))
        due = stream.plain_offset - self._snapshots[-1].plain_offset >= self._spacing
        if due and (snapshot := stream.snapshot()):
            self._snapshots.append(snapshot)

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        parts, end = [], offset + length
        while offset < end:
            start, piece = self._piece_at(offset)
            parts.append(piece[offset - start : end - start])
            offset += len(parts[-1])
        return b"".join(parts)

    def _piece_at(self, offset: int) -> tuple[int, bytes]:
        for pieces in (self._recent.pieces, self._ends):
            for start, piece in pieces:
                if start <= offset < start + len(piece):
                    return start, piece
        nearest = self._snapshots[bisect.bisect(self._snapshots, offset, key=lambda each: each[0]) - 1]
        if not nearest.plain_offset <= self._cursor <= offset:
            self._pieces, self._cursor = iter(self._resume(nearest)), nearest.plain_offset
            self._recent = _Recent()
        for piece in self._pieces:
            self._tick()
            self._budget -= max(len(piece), _LEAST_PIECE_COST)
            if self._budget < 0:
                raise OverLimit("its tables are scattered so widely that reading them passes the work limit")
            start, self._cursor = self._cursor, self._cursor + len(piece)
            if piece:
                self._recent.add(start, piece)
            if offset < self._cursor:
                return start, piece
        raise Malformed("its bytes differ on a second reading")
