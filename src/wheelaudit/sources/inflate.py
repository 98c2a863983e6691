"""A ZIP member's plain bytes, as a stream or in any order, and never more of them than it declares."""

import bisect
import bz2
import lzma
import struct
from collections import deque
from collections.abc import Callable, Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from zlib_ng import zlib_ng

from wheelaudit.binary.view import require_inside
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.sources.source import Advance
from wheelaudit.sources.zip_format import BZIP2, DEFLATED, LZMA, STORED, ZipEntry
from wheelaudit.words import GIB, KIB, MIB

InflateError = cast(type[Exception], zlib_ng.error)  # Its type stubs declare an instance.

_INPUT_STEP = 128 * KIB
_OUTPUT_STEP = MIB
_RAW_DEFLATE = -zlib_ng.MAX_WBITS
_LZMA_HEADER = struct.Struct(
    "<2xHBI"
)  # A version, the size of the rest, the packed options, the dictionary's size.
_LZMA_PROPERTIES_SIZE = 5
_LARGEST_LZMA_DICTIONARY = 64 * MIB
_DAMAGED = "damaged compressed data"

_KEPT_BYTES = 2 * MIB  # At each end, and again around the last read.
_MOST_SNAPSHOTS = 256  # Each costs about 40 KiB.
_LEAST_SPACING = MIB
_MOST_REREADS = 8  # Times the member's size; only a hostile file comes near it.
_LEAST_BUDGET = GIB
_LEAST_PIECE_COST = 64 * KIB  # Compressed data can be long and yield nothing.

_Placed = tuple[int, bytes]  # A piece, after its offset.


class Snapshot(NamedTuple):
    """A point from which inflating can resume."""

    plain_offset: int = 0
    stored_offset: int = 0
    inflater: Any = None  # zlib-ng's type stubs leave out `copy`.


def inflate_whole(file: BinaryIO, entry: ZipEntry, start: int) -> bytes:
    """For a small member, with the file standing at `start`."""
    has_plausible_size = entry.stored_size <= 2 * entry.size + KIB
    if entry.method == DEFLATED and has_plausible_size:
        inflater = zlib_ng.decompressobj(_RAW_DEFLATE)
        try:
            data = inflater.decompress(file.read(entry.stored_size), entry.size + 1)
            if inflater.eof and len(data) == entry.size and not inflater.unused_data:
                return data
        except InflateError:
            pass  # The general path says what is wrong.
    return b"".join(Stream(file, entry, start))


class Stream:
    """A member's plain bytes in pieces, from its beginning or from a snapshot.

    Each piece is let go before the next is made, whose buffer can then grow in place, with no copying.
    """

    def __init__(self, file: BinaryIO, entry: ZipEntry, start: int, resume: Snapshot | None = None) -> None:
        resume = resume or Snapshot()
        self.plain_offset = resume.plain_offset
        self.stored_offset = resume.stored_offset
        self._file = file
        self._entry = entry
        self._start = start
        self._inflater: Any = (
            resume.inflater.copy() if resume.inflater else zlib_ng.decompressobj(_RAW_DEFLATE)
        )

    def snapshot(self) -> Snapshot | None:
        """None where one is impossible, or would have to keep unread input."""
        if self._entry.method == STORED:
            return Snapshot(self.plain_offset, self.stored_offset)
        if self._entry.method != DEFLATED or self._inflater.unconsumed_tail or self._inflater.eof:
            return None
        return Snapshot(self.plain_offset, self.stored_offset, self._inflater.copy())

    def __iter__(self) -> Iterator[bytes]:
        for piece in self._decode():
            self.plain_offset += len(piece)
            if self.plain_offset > self._entry.size:
                raise Malformed("longer than its declared size")
            yield piece
            del piece
        if self.plain_offset < self._entry.size:
            raise Malformed("shorter than its declared size")

    def _decode(self) -> Iterator[bytes]:
        method = self._entry.method
        if method == STORED:
            return iter(self._read, b"")
        if method == DEFLATED:
            return self._inflate()
        if method == BZIP2:
            return self._decompress(bz2.BZ2Decompressor())
        if method == LZMA:
            return self._decompress(self._lzma_decompressor())
        raise Malformed(f"compression method {method}, which installers cannot read")

    def _read(self, most: int | None = None) -> bytes:
        remaining = self._entry.stored_size - self.stored_offset
        self._file.seek(self._start + self.stored_offset)
        data = self._file.read(min(most or _INPUT_STEP, remaining))
        self.stored_offset += len(data)
        return data

    def _output_limit(self) -> int:
        """One byte more than is declared, which is enough to notice a member that is longer."""
        return min(_OUTPUT_STEP, self._entry.size - self.plain_offset + 1)

    def _inflate(self) -> Iterator[bytes]:
        inflater = self._inflater
        while not inflater.eof and self._entry.stored_size:
            data = inflater.unconsumed_tail or self._read()
            try:
                piece = inflater.decompress(data, self._output_limit())
            except InflateError:
                raise Malformed(_DAMAGED) from None
            if not piece and not data and not inflater.eof:
                raise Malformed("compressed data that is cut short")
            yield piece
            del piece
        self._require_end(inflater.unused_data)

    def _decompress(self, decompressor: bz2.BZ2Decompressor | lzma.LZMADecompressor) -> Iterator[bytes]:
        while not decompressor.eof:
            data = b""
            if decompressor.needs_input:
                data = self._read()
                if not data:
                    return  # An LZMA stream may lack an end marker; the size and CRC still have to agree.
            try:
                piece = decompressor.decompress(data, self._output_limit())
            except (OSError, lzma.LZMAError):
                raise Malformed(_DAMAGED) from None
            yield piece
        self._require_end(decompressor.unused_data)

    def _lzma_decompressor(self) -> lzma.LZMADecompressor:
        header = self._read(_LZMA_HEADER.size).ljust(_LZMA_HEADER.size, b"\xff")
        properties_size, options, dictionary_size = _LZMA_HEADER.unpack(header)
        if properties_size != _LZMA_PROPERTIES_SIZE:
            raise Malformed(_DAMAGED)
        # The options are packed as (pb * 5 + lp) * 9 + lc.
        options, context_bits = divmod(options, 9)
        position_bits, literal_position_bits = divmod(options, 5)
        lzma_filter = {
            "id": lzma.FILTER_LZMA1,
            "dict_size": min(dictionary_size, _LARGEST_LZMA_DICTIONARY),
            "lc": context_bits,
            "lp": literal_position_bits,
            "pb": position_bits,
        }
        try:
            return lzma.LZMADecompressor(lzma.FORMAT_RAW, filters=[lzma_filter])
        except lzma.LZMAError:
            raise Malformed(_DAMAGED) from None

    def _require_end(self, unused: bytes) -> None:
        if unused or self.stored_offset < self._entry.stored_size:
            raise Malformed("extra bytes after its compressed data")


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
