"""The variable-length numbers of Mach-O and WebAssembly."""

from wheelaudit.errors import Malformed

_MORE = 0x80
_LONGEST = 10  # Bytes, for 64 bits.


def read_uleb128(data: bytes, offset: int) -> tuple[int, int]:
    """The number at this offset, and the offset after it."""
    value = shift = 0
    for byte in data[offset : offset + _LONGEST]:
        offset += 1
        value |= (byte & ~_MORE) << shift
        if byte < _MORE:
            return value, offset
        shift += 7
    raise Malformed("a number in one of its tables has no end")
