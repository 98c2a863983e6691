"""Random access to a large ZIP member's plain bytes, without keeping or unpacking them."""

import bisect
from collections import deque
from collections.abc import Callable, Iterator

from wheelaudit.binary.view import require_inside
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.sizes import GIB, KIB, MIB
from wheelaudit.sources.inflate import Snapshot, Stream
from wheelaudit.sources.source import Advance

_KEPT_BYTES = 2 * MIB  # At each end, and again around the last read.
_MOST_SNAPSHOTS = 256  # Each costs about 40 KiB.
_LEAST_SPACING = MIB
_MOST_REREADS = 8  # Times the member's size; only a hostile file comes near it.
_LEAST_BUDGET = GIB
_LEAST_PIECE_COST = 64 * KIB  # Compressed data can be long and yield nothing.

_Placed = tuple[int, bytes]  # A piece, after its offset.


class SnapshotView:
    """Notes where inflating can resume during the one pass, and afterwards inflates only what is asked for."""

    def __init__(self, size: int, resume: Callable[[Snapshot], Stream], advance: Advance) -> None:
        self.size = size
        self._resume = resume
        self._advance = advance
        self._spacing = max(_LEAST_SPACING, size // _MOST_SNAPSHOTS)
        self._snapshots = [Snapshot()]
        self._ends: list[_Placed] = []
        self._recent: deque[_Placed] = deque()
        self._reread: Iterator[bytes] = iter(())
        self._reread_offset = size
        self._budget = _MOST_REREADS * size + _LEAST_BUDGET

    def pieces(self) -> Iterator[bytes]:
        stream = self._resume(Snapshot())
        reported = 0
        for piece in stream:
            self._advance(stream.stored_offset - reported)
            reported = stream.stored_offset
            if piece:
                self._record(piece, stream)
                yield piece
            del piece  # See `Stream`.

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        end = offset + length
        parts = []
        while offset < end:
            start, piece = self._kept_piece(offset) or self._inflate_piece(offset)
            part = piece[offset - start : end - start]
            parts.append(part)
            offset += len(part)
        return b"".join(parts)

    def _record(self, piece: bytes, stream: Stream) -> None:
        end = stream.plain_offset
        start = end - len(piece)
        if start < _KEPT_BYTES or end > self.size - _KEPT_BYTES:
            self._ends.append((start, piece))
        is_due = end - self._snapshots[-1].plain_offset >= self._spacing
        if is_due and (snapshot := stream.snapshot()):
            self._snapshots.append(snapshot)

    def _kept_piece(self, offset: int) -> _Placed | None:
        for kept in (self._recent, self._ends):
            for start, piece in kept:
                if start <= offset < start + len(piece):
                    return start, piece
        return None

    def _inflate_piece(self, offset: int) -> _Placed:
        after = bisect.bisect(self._snapshots, offset, key=lambda snapshot: snapshot.plain_offset)
        nearest = self._snapshots[after - 1]
        if not nearest.plain_offset <= self._reread_offset <= offset:
            self._reread = iter(self._resume(nearest))
            self._reread_offset = nearest.plain_offset
            self._recent.clear()

        for piece in self._reread:
            self._charge(len(piece))
            start = self._reread_offset
            self._reread_offset += len(piece)
            if piece:
                self._keep_recent(start, piece)
            if offset < self._reread_offset:
                return start, piece
        raise Malformed("its bytes differ on a second reading")

    def _charge(self, length: int) -> None:
        self._advance(0)
        self._budget -= max(length, _LEAST_PIECE_COST)
        if self._budget < 0:
            raise OverLimit("its tables are scattered so widely that reading them passes the work limit")

    def _keep_recent(self, start: int, piece: bytes) -> None:
        self._recent.append((start, piece))
        end = start + len(piece)
        while len(self._recent) > 1:
            second_start, _ = self._recent[1]
            if end - second_start < _KEPT_BYTES:
                break
            self._recent.popleft()
