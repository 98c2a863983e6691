"""The records of a ZIP archive: its directory, local headers and extra fields.

`zipfile` hides exactly the disagreements within an archive that make installers differ.
"""

import re
import stat
import struct
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple

from wheelaudit import limits
from wheelaudit.binary import sniff
from wheelaudit.errors import Malformed
from wheelaudit.sources.model import Irregularity, IrregularityKind
from wheelaudit.sources.source import Entry, Overlap
from wheelaudit.words import KIB, MIB, counted

ZIP64 = 0x0001
UNICODE_PATH = 0x7075
IN_ZIP64 = 0xFFFFFFFF  # In a header: the real number is in the ZIP64 field.
FIELD_HEADER = struct.Struct("<2H")

_WIDE_NUMBER = struct.Struct("<Q")
_UNICODE_PATH_START = 5  # After a version and a CRC.

STORED, DEFLATED, BZIP2, LZMA = 0, 8, 12, 14
LOCAL_MAGIC = b"PK\3\4"

_CENTRAL_MAGIC = b"PK\1\2"
_END_MAGIC = b"PK\5\6"
_END64_MAGIC = b"PK\6\6"
_LOCATOR_MAGIC = b"PK\6\7"
_CENTRAL = struct.Struct("<4x4x2H4x3I3H4x2I")
_END = struct.Struct("<4xH2x2H2IH")
_END64 = struct.Struct("<4sQ4xI4x4Q")
_END64_LENGTH = 44  # What its own length field says.
_LOCATOR_SIZE = 20
_COUNT_IN_ZIP64 = 0xFFFF
_UTF8_FLAG = 0x800
_EXECUTE_BITS = 0o111
_ENTRIES_BETWEEN_CHECKS = 1024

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


@dataclass(slots=True)
class ZipEntry(Entry):
    raw_name: bytes
    flags: int
    method: int
    offset: int
    end: int = 0  # Where the next record starts.


class _EndRecord(NamedTuple):
    position: int
    disk: int
    count_on_disk: int
    member_count: int
    directory_size: int
    directory_offset: int


def read_directory(file: BinaryIO, file_size: int, irregularities: list[Irregularity]) -> list[ZipEntry]:
    """The entries, in the order of their data."""
    record = _read_end_records(file, file_size, irregularities)
    limits.MEMBERS.enforce(record.member_count)
    limits.DIRECTORY_SIZE.enforce(record.directory_size)

    start = file.seek(record.position - record.directory_size)
    shift = start - record.directory_offset  # Not zero if something was put in front of the archive.
    entries = _parse_directory(file.read(record.directory_size), shift, irregularities)
    limits.UNPACKED_SIZE.enforce(sum(entry.size for entry in entries))
    if len(entries) != record.member_count:
        irregularities.append(Irregularity("member-count", found=len(entries), declared=record.member_count))

    entries.sort(key=lambda entry: entry.offset)
    next_record = start
    for entry in reversed(entries):
        entry.end = next_record
        next_record = min(entry.offset, start)
    if next_record:
        irregularities.append(Irregularity("leading-bytes", found=next_record))
    return entries


def _read_end_records(file: BinaryIO, file_size: int, irregularities: list[Irregularity]) -> _EndRecord:
    position, data = _find_end_record(file, file_size)
    *fields, comment_size = _END.unpack(data)
    record = _EndRecord(position, *fields)
    trailing = file_size - position - _END.size - comment_size
    if trailing < 0:
        raise Malformed("it is cut short inside its closing comment")
    if trailing:
        irregularities.append(Irregularity("trailing-bytes", found=trailing))

    if wide_record := _read_zip64_end_record(file, position):
        if not _records_agree(record, wide_record):
            irregularities.append(Irregularity("end-records-differ"))
        record = wide_record
    if record.disk or record.count_on_disk != record.member_count:
        irregularities.append(Irregularity("several-parts"))
    if record.position < record.directory_size + record.directory_offset:
        raise Malformed("bytes are missing from it: its directory is not where its end record says")
    return record


def _find_end_record(file: BinaryIO, file_size: int) -> tuple[int, bytes]:
    """Its position and its bytes. It is last in the file, unless a comment or junk follows."""
    for reach in (_END.size, MIB):
        tail_start = file.seek(max(0, file_size - reach))
        tail = file.read(reach)
        search_end = max(0, len(tail) - _END.size + len(_END_MAGIC))
        at = tail.rfind(_END_MAGIC, 0, search_end)
        if at >= 0:
            return tail_start + at, tail[at : at + _END.size]

    file.seek(0)
    head = file.read(KIB)
    if head and LOCAL_MAGIC.startswith(head[: len(LOCAL_MAGIC)]):
        raise Malformed(f"it is cut short: it ends after {counted(file_size, 'byte')}, with no ZIP directory")
    raise Malformed(f"it is {sniff.describe(head)}, not a ZIP archive")


def _read_zip64_end_record(file: BinaryIO, end_position: int) -> _EndRecord | None:
    position = end_position - _END64.size - _LOCATOR_SIZE
    if position < 0:
        return None
    file.seek(position)
    data = file.read(_END64.size + _LOCATOR_SIZE)
    if not data.startswith(_LOCATOR_MAGIC, _END64.size):
        return None
    magic, length, *fields = _END64.unpack_from(data)
    if magic != _END64_MAGIC or length != _END64_LENGTH:
        raise Malformed("its ZIP64 end record is damaged")
    return _EndRecord(position, *fields)


def _records_agree(narrow: _EndRecord, wide: _EndRecord) -> bool:
    return (
        narrow.member_count in (wide.member_count, _COUNT_IN_ZIP64)
        and narrow.directory_size in (wide.directory_size, IN_ZIP64)
        and narrow.directory_offset in (wide.directory_offset, IN_ZIP64)
    )


def _parse_directory(data: bytes, shift: int, irregularities: list[Irregularity]) -> list[ZipEntry]:
    entries: list[ZipEntry] = []
    at = 0
    while at < len(data):
        name_start = at + _CENTRAL.size
        if not data.startswith(_CENTRAL_MAGIC, at) or name_start > len(data):
            raise Malformed(f"its directory is damaged at entry {len(entries) + 1:,}")
        flags, method, crc, stored_size, size, name_size, extra_size, comment_size, attributes, offset = (
            _CENTRAL.unpack_from(data, at)
        )
        extra_start = name_start + name_size
        at = extra_start + extra_size + comment_size

        raw_name = data[name_start:extra_start]
        name = _decode_name(raw_name, flags, irregularities)
        mode = attributes >> 16
        executable = bool(mode & _EXECUTE_BITS) and stat.S_ISREG(mode)  # pip's test.
        entry = ZipEntry(name, size, stored_size, executable, crc, raw_name, flags, method, offset)
        if comment_size:
            irregularities.append(Irregularity("comment", name))
        if extra_size:
            _apply_extra_fields(entry, data[extra_start : extra_start + extra_size], irregularities)
        entry.offset += shift

        entries.append(entry)
        if len(entries) % _ENTRIES_BETWEEN_CHECKS == 0:
            limits.MEMBERS.enforce(len(entries))
    if at != len(data):
        raise Malformed("its directory is damaged at its last entry")
    return entries


def _decode_name(raw_name: bytes, flags: int, irregularities: list[Irregularity]) -> str:
    if not flags & _UTF8_FLAG and not raw_name.isascii():
        name = raw_name.decode("cp437")
        irregularities.append(Irregularity("unflagged-name", name))
        return name
    try:
        return raw_name.decode("utf-8")
    except UnicodeDecodeError:
        raise Malformed(f"the member name {raw_name!r} is not the UTF-8 that it claims to be") from None


def _apply_extra_fields(entry: ZipEntry, data: bytes, irregularities: list[Irregularity]) -> None:
    fields = parse(data)
    if fields is None:
        raise Malformed(f"the directory entry of {entry.name} has a cut-off extra field")
    entry.size, entry.stored_size, entry.offset = widen([entry.size, entry.stored_size, entry.offset], fields)
    if any(path != entry.name.encode() for path in unicode_paths(fields)):
        irregularities.append(Irregularity("second-name", entry.name))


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
        fields = parse(file.read(extra_size)) or []
        size, stored_size = widen([size, stored_size], fields)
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
    if sum(FIELD_HEADER.size + len(field.value) for field in fields) != extra_size:
        yield "extra-field-cut-off"

    zip64_lengths = [len(field.value) for field in fields if field.key == ZIP64]
    paths = unicode_paths(fields)
    if len(zip64_lengths) > 1 or len(paths) > 1:
        yield "extra-field-repeated"

    usual_lengths = (*_ZIP64_LENGTHS, _ONE_SIZE_LENGTH) if method == STORED else _ZIP64_LENGTHS
    if any(length not in usual_lengths for length in zip64_lengths):
        yield "zip64-field-length"
    if any(_UNPRINTABLE.search(path.decode("utf-8", "surrogateescape")) for path in paths):
        yield "unicode-path-unprintable"
