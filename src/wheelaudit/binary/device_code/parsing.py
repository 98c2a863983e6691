"""What the readers of containers share: stepping through bytes as they arrive, and decompressing them.

A parser is a generator: it yields the range that it wants next, never going backwards, and is sent those bytes.
So one parser serves both a stream in passing and a seekable view.
"""

import sys
import zlib
from collections.abc import Generator
from typing import NamedTuple, Protocol, TypeVar

from wheelaudit import limits
from wheelaudit.binary.device_code.model import Container
from wheelaudit.errors import Malformed

# A bundle's window is the whole bundle. Untouched pages cost no memory, but decoding to the end touches them all.
_LARGEST_WINDOW_BITS = 31 if sys.maxsize > 1 << 32 else 30
_FILLED_WINDOW_BITS = 27

_LZ4_LONG_LENGTH = 15  # In either half of a token: more length bytes follow.
_LZ4_SHORTEST_MATCH = 4
_LZ4_DISTANCE_SIZE = 2

_Result = TypeVar("_Result")


class Decoder(Protocol):
    """The interface of the standard library's zstd, bz2 and lzma decompressors."""

    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /, max_length: int) -> bytes: ...


class ZlibDecoder:
    """A `Decoder` for zlib, whose own decompressor hands back the input that it has not used."""

    def __init__(self) -> None:
        self._inflater = zlib.decompressobj()
        self.needs_input = True

    @property
    def eof(self) -> bool:
        return self._inflater.eof

    @property
    def unused_data(self) -> bytes:
        return self._inflater.unused_data

    def decompress(self, data: bytes, /, max_length: int) -> bytes:
        plain = self._inflater.decompress(self._inflater.unconsumed_tail + data, max_length)
        self.needs_input = len(plain) < max_length
        return plain


def zstd_decoder(*, to_the_end: bool = False) -> Decoder:
    # Imported here because only wheels with device code need it.
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    window_bits = _FILLED_WINDOW_BITS if to_the_end else _LARGEST_WINDOW_BITS
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: window_bits})


def decode(decoder: Decoder, data: bytes, most: int) -> bytes:
    """Up to `most` more bytes, or `Malformed`."""
    try:
        return decoder.decompress(data, most)
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has an error class of its own, in a lazily imported module.
        raise Malformed(f"its compressed device code is damaged: {error}") from None


def lz4_prefix(data: bytes, most: int) -> bytes:
    """About `most` bytes of a raw LZ4 block, or as many as `data` holds."""
    plain = bytearray()
    position = 0
    while position < len(data) and len(plain) < most:
        literal_length, match_length = divmod(data[position], 16)
        position += 1

        if literal_length == _LZ4_LONG_LENGTH:
            literal_length, position = _lz4_long_length(data, position)
        plain += data[position : position + literal_length]
        position += literal_length
        if position + _LZ4_DISTANCE_SIZE > len(data):
            break

        distance = data[position] | data[position + 1] << 8
        position += _LZ4_DISTANCE_SIZE
        if not 0 < distance <= len(plain):
            raise Malformed("its LZ4-compressed device code is damaged")
        if match_length == _LZ4_LONG_LENGTH:
            match_length, position = _lz4_long_length(data, position)
        match_length = min(match_length + _LZ4_SHORTEST_MATCH, most)

        start = len(plain) - distance
        match = plain[start : start + match_length]
        if match_length > distance:  # It overlaps its own output, and so repeats.
            match = (match * (match_length // distance + 1))[:match_length]
        plain += match
    return bytes(plain)


def _lz4_long_length(data: bytes, position: int) -> tuple[int, int]:
    """A length that goes on after its token, and the position behind it."""
    length = _LZ4_LONG_LENGTH
    while position < len(data):
        extension = data[position]
        length += extension
        position += 1
        if extension != 255:
            break
    return length, position


class Request(NamedTuple):
    """The bytes that a parser wants."""

    offset: int
    length: int

    @property
    def end(self) -> int:
        return self.offset + self.length


class Parsed(NamedTuple):
    container: Container
    end: int


class Budget:
    """What all the containers of one binary have cost. Each is cheap to repeat, so the limits are on the sum."""

    def __init__(self) -> None:
        self._entries = 0
        self._decompressed = 0

    def spend(self, *, entries: int = 0, decompressed: int = 0) -> None:
        self._entries += entries
        self._decompressed += decompressed
        self.enforce()

    def enforce(self) -> None:
        """Raise `OverLimit` if more has been spent than the limits allow."""
        limits.GPU_ENTRIES.enforce(self._entries)
        limits.GPU_DECOMPRESSED.enforce(self._decompressed)


Reading = Generator[Request, bytes, _Result]
Parser = Reading[Parsed]
