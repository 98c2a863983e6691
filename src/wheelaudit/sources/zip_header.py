"""The local header in front of each ZIP member, which should repeat what the directory says."""

import re
import struct
from collections.abc import Iterator
from typing import BinaryIO

from wheelaudit.errors import Malformed
from wheelaudit.sources import zip_extras
from wheelaudit.sources.irregularities import Irregularity, IrregularityKind
from wheelaudit.sources.source import Overlap
from wheelaudit.sources.zip_extras import ExtraField
from wheelaudit.sources.zipdir import DEFLATED, LOCAL_MAGIC, STORED, ZipEntry

_LOCAL = struct.Struct("<4x2x2H4x3I2H")
_ENCRYPTED_FLAG = 0x1
_DESCRIPTOR_FLAG = 0x8
_NARROW_DESCRIPTOR = struct.Struct("<3I")
_WIDE_DESCRIPTOR = struct.Struct("<I2Q")
# By the room behind the data. Either form may come after a signature of four bytes.
_DESCRIPTORS = {12: _NARROW_DESCRIPTOR, 16: _NARROW_DESCRIPTOR, 20: _WIDE_DESCRIPTOR, 24: _WIDE_DESCRIPTOR}
_ZIP64_LENGTHS = (0, 16, 24, 28)
_ONE_SIZE_LENGTH = 8  # Enough for a stored member, whose two sizes are the same.
_UNPRINTABLE = re.compile(r"[\0-\x1f\x7f\udc80-\udcff]")  # A control character, or a byte that is not UTF-8.


def seek_data(file: BinaryIO, entry: ZipEntry, irregularities: list[Irregularity]) -> int:
    """Check the local header against the directory, and return where the file now stands: at the data."""
    file.seek(min(entry.offset, entry.end))
    header = file.read(_LOCAL.size)
    if len(header) < _LOCAL.size or not header.startswith(LOCAL_MAGIC):
        raise Malformed("no local header where the directory says")
    flags, method, crc, stored_size, size, name_size, extra_size = _LOCAL.unpack(header)
    if (flags | entry.flags) & _ENCRYPTED_FLAG:
        raise Malformed("encrypted")
    start: int = entry.offset + _LOCAL.size + name_size + extra_size
    gap = entry.end - start - entry.stored_size
    if gap < 0:
        irregularities.append(Irregularity("overlap", entry.name))
        raise Overlap("it overlaps another member")

    raw_name = file.read(name_size)
    if extra_size:
        fields = zip_extras.parse(file.read(extra_size)) or []
        size, stored_size = zip_extras.widen([size, stored_size], fields)
        for kind in _irregular_fields(fields, extra_size, method):
            irregularities.append(Irregularity(kind, entry.name))
    if flags & _DESCRIPTOR_FLAG:
        irregularities.append(Irregularity("data-descriptor", entry.name))
        if descriptor := _DESCRIPTORS.get(gap):
            file.seek(entry.end - descriptor.size)
            crc, stored_size, size = descriptor.unpack(file.read(descriptor.size).ljust(descriptor.size))
            file.seek(start)
            gap = 0

    in_header = (raw_name, method, crc, stored_size, size)
    if in_header != (entry.raw_name, entry.method, entry.crc, entry.stored_size, entry.size):
        irregularities.append(Irregularity("local-header-differs", entry.name))
    if gap:
        irregularities.append(Irregularity("gap", entry.name, found=gap))
    if method not in (STORED, DEFLATED):
        irregularities.append(Irregularity("rare-compression", entry.name))
    return start


def _irregular_fields(fields: list[ExtraField], extra_size: int, method: int) -> Iterator[IrregularityKind]:
    if sum(zip_extras.FIELD_HEADER.size + len(field.value) for field in fields) != extra_size:
        yield "extra-field-cut-off"

    zip64_lengths = [len(field.value) for field in fields if field.key == zip_extras.ZIP64]
    paths = zip_extras.unicode_paths(fields)
    if len(zip64_lengths) > 1 or len(paths) > 1:
        yield "extra-field-repeated"

    usual_lengths = (*_ZIP64_LENGTHS, _ONE_SIZE_LENGTH) if method == STORED else _ZIP64_LENGTHS
    if any(length not in usual_lengths for length in zip64_lengths):
        yield "zip64-field-length"
    if any(_UNPRINTABLE.search(path.decode("utf-8", "surrogateescape")) for path in paths):
        yield "unicode-path-unprintable"
