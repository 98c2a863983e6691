"""Turn a member's stored bytes into its plain bytes, never more of them than it declares."""

import bz2
import lzma
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO, NamedTuple, cast

from zlib_ng import zlib_ng

from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.zipdir import BZIP2, DEFLATED, LZMA, STORED, ZipEntry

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
