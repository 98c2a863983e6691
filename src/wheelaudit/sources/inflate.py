"""Turn a member's stored bytes into its plain bytes, never more of them than it declares."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, BinaryIO, NamedTuple, cast

from zlib_ng import zlib_ng

from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.zipdir import BZIP2, DEFLATED, LZMA, STORED, Entry

if TYPE_CHECKING:
    import lzma

InflateError = cast(type[Exception], zlib_ng.error)  # Its type stubs declare an instance.

_INPUT_STEP = 128 * KIB
_OUTPUT_STEP = MIB
_LARGEST_LZMA_DICTIONARY = 64 * MIB


class Snapshot(NamedTuple):
    """A point from which inflating can resume."""

    plain_offset: int = 0
    stored_offset: int = 0
    inflater: Any = None  # zlib-ng's type stubs leave out `copy`.


def inflate_whole(file: BinaryIO, entry: Entry, start: int) -> bytes:
    """For a small member, with the file standing at `start`."""
    if entry.method == DEFLATED and entry.stored_size <= 2 * entry.size + KIB:
        inflater = zlib_ng.decompressobj(-15)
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

    def __init__(self, file: BinaryIO, entry: Entry, start: int, resume: Snapshot | None = None) -> None:
        self._file, self._entry, self._start = file, entry, start
        self.plain_offset, self.stored_offset, inflater = resume or Snapshot()
        self._inflater: Any = inflater.copy() if inflater else zlib_ng.decompressobj(-15)

    def snapshot(self) -> Snapshot | None:
        """None where one is impossible, or would have to keep unread input."""
        if self._entry.method == STORED:
            return Snapshot(self.plain_offset, self.stored_offset)
        if self._entry.method != DEFLATED or self._inflater.unconsumed_tail or self._inflater.eof:
            return None
        return Snapshot(self.plain_offset, self.stored_offset, self._inflater.copy())

    def __iter__(self) -> Iterator[bytes]:
        method = self._entry.method
        if method not in (STORED, DEFLATED, BZIP2, LZMA):
            raise Malformed(f"compression method {method}, which installers cannot read")
        pieces = (
            iter(self._read, b"")
            if method == STORED
            else self._inflate()
            if method == DEFLATED
            else self._rare()
        )
        for piece in pieces:
            self.plain_offset += len(piece)
            if self.plain_offset > self._entry.size:
                raise Malformed("longer than its declared size")
            yield piece
            del piece
        if self.plain_offset < self._entry.size:
            raise Malformed("shorter than its declared size")

    def _read(self, most: int = 0) -> bytes:
        self._file.seek(self._start + self.stored_offset)
        data = self._file.read(min(most or _INPUT_STEP, self._entry.stored_size - self.stored_offset))
        self.stored_offset += len(data)
        return data

    def _room(self) -> int:
        return min(_OUTPUT_STEP, self._entry.size - self.plain_offset + 1)

    def _inflate(self) -> Iterator[bytes]:
        inflater = self._inflater
        while not inflater.eof and self._entry.stored_size:
            data = inflater.unconsumed_tail or self._read()
            try:
                piece = inflater.decompress(data, self._room())
            except InflateError:
                raise Malformed("damaged compressed data") from None
            if not piece and not data and not inflater.eof:
                raise Malformed("compressed data that is cut short")
            yield piece
            del piece
        self._require_end(inflater.unused_data)

    def _require_end(self, unused: bytes) -> None:
        if unused or self.stored_offset < self._entry.stored_size:
            raise Malformed("extra bytes after its compressed data")

    def _rare(self) -> Iterator[bytes]:
        import bz2
        import lzma

        decoder: bz2.BZ2Decompressor | lzma.LZMADecompressor
        try:
            decoder = bz2.BZ2Decompressor() if self._entry.method == BZIP2 else self._lzma_decoder()
        except lzma.LZMAError:
            raise Malformed("damaged compressed data") from None
        while not decoder.eof:
            data = self._read() if decoder.needs_input else b""
            if decoder.needs_input and not data:
                return  # An LZMA stream may lack an end marker; the size and CRC still have to agree.
            try:
                piece = decoder.decompress(data, self._room())
            except (OSError, lzma.LZMAError):
                raise Malformed("damaged compressed data") from None
            yield piece
        self._require_end(decoder.unused_data)

    def _lzma_decoder(self) -> "lzma.LZMADecompressor":
        import lzma

        header = self._read(9).ljust(9, b"\xff")
        position_bits, rest = divmod(header[4], 45)
        literal_position_bits, context_bits = divmod(rest, 9)
        dictionary = min(int.from_bytes(header[5:], "little"), _LARGEST_LZMA_DICTIONARY)
        options = {"lc": context_bits, "lp": literal_position_bits, "pb": position_bits}
        return lzma.LZMADecompressor(
            lzma.FORMAT_RAW, filters=[{"id": lzma.FILTER_LZMA1, "dict_size": dictionary, **options}]
        )
