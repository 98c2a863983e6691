"""The extra fields of a ZIP header, of which two can change what is unpacked: ZIP64 sizes and a second name."""

import struct
from typing import NamedTuple

ZIP64 = 0x0001
UNICODE_PATH = 0x7075
IN_ZIP64 = 0xFFFFFFFF  # In a header: the real number is in the ZIP64 field.
FIELD_HEADER = struct.Struct("<2H")

_WIDE_NUMBER = struct.Struct("<Q")
_UNICODE_PATH_START = 5  # After a version and a CRC.


class ExtraField(NamedTuple):
    key: int
    value: bytes


def parse(data: bytes) -> list[ExtraField] | None:
    """None if the last field is cut off."""
    fields = []
    at = 0
    while at + FIELD_HEADER.size <= len(data):
        key, size = FIELD_HEADER.unpack_from(data, at)
        start = at + FIELD_HEADER.size
        at = start + size
        fields.append(ExtraField(key, data[start:at]))
    return fields if at <= len(data) else None


def widen(numbers: list[int], fields: list[ExtraField]) -> list[int]:
    """A header's numbers, with each that is marked as too large taken from the ZIP64 field in turn."""
    data = next((field.value for field in fields if field.key == ZIP64), b"")
    widened: list[int] = []
    at = 0
    for number in numbers:
        if number == IN_ZIP64 and at + _WIDE_NUMBER.size <= len(data):
            widened.extend(_WIDE_NUMBER.unpack_from(data, at))
            at += _WIDE_NUMBER.size
        else:
            widened.append(number)
    return widened


def unicode_paths(fields: list[ExtraField]) -> list[bytes]:
    return [field.value[_UNICODE_PATH_START:] for field in fields if field.key == UNICODE_PATH]
