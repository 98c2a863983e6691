"""Decode the beginning of compressed device code."""

import sys
from typing import Protocol

from wheelaudit.errors import Malformed

_LARGEST_WINDOW_BITS = 31  # A bundle's window is the whole bundle. Untouched pages cost no memory.
_FILLED_WINDOW_BITS = 27  # Decoding to the end touches them all.


class Decoder(Protocol):
    @property
    def eof(self) -> bool: ...
    @property
    def needs_input(self) -> bool: ...
    @property
    def unused_data(self) -> bytes: ...
    def decompress(self, data: bytes, /, max_length: int) -> bytes: ...


def zstd_decoder(to_the_end: bool = False) -> Decoder:
    if sys.version_info >= (3, 14):
        from compression import zstd
    else:
        from backports import zstd
    bits = _FILLED_WINDOW_BITS if to_the_end else _LARGEST_WINDOW_BITS if sys.maxsize > 1 << 32 else 30
    return zstd.ZstdDecompressor(options={zstd.DecompressionParameter.window_log_max: bits})


def decode(decoder: Decoder, data: bytes, most: int) -> bytes:
    try:
        return decoder.decompress(data, most)
    except MemoryError:
        raise
    except Exception as error:  # Each decoder has an error class of its own, in a lazily imported module.
        raise Malformed(f"its compressed device code is damaged: {error}") from None


def lz4_prefix(data: bytes, most: int) -> bytes:
    """About `most` bytes of a raw LZ4 block, or as many as `data` holds."""
    plain, at = bytearray(), 0

    def length(nibble: int) -> int:
        nonlocal at
        extended = nibble == 15
        while extended and at < len(data):
            nibble += data[at]
            extended = data[at] == 255
            at += 1
        return nibble

    while at < len(data) and len(plain) < most:
        token = data[at]
        at += 1
        count = length(token >> 4)
        plain += data[at : at + count]
        at += count + 2
        if at > len(data):
            break
        distance = data[at - 2] | data[at - 1] << 8
        count = min(length(token & 15) + 4, most)
        if not 0 < distance <= len(plain):
            raise Malformed("its LZ4-compressed device code is damaged")
        start = len(plain) - distance
        match = plain[start : start + count]
        plain += match if count <= distance else (match * (count // distance + 1))[:count]
    return bytes(plain)
