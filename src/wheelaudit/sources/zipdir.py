"""The structure of a ZIP archive: its central directory, and each member's local header.

`zipfile` hides exactly the disagreements between the two that make installers differ.
"""

import re
import stat
import struct
from dataclasses import dataclass
from typing import BinaryIO

from wheelaudit import limits
from wheelaudit.binary import sniff
from wheelaudit.errors import Malformed
from wheelaudit.problems import Problem
from wheelaudit.sizes import MIB
from wheelaudit.words import counted

STORED, DEFLATED, BZIP2, LZMA = 0, 8, 12, 14

_END = struct.Struct("<4s4H2IH")
_END64 = struct.Struct("<4sQ2H2I4Q")
_LOCATOR_SIZE = 20
_CENTRAL = struct.Struct("<4s4x2H4x3I3H4x2I")
_LOCAL = struct.Struct("<4s2x2H4x3I2H")
_ENCRYPTED, _DESCRIPTOR, _UTF8 = 0x1, 0x8, 0x800
_ZIP64_FIELD, _UNICODE_PATH_FIELD = 0x0001, 0x7075
_IN_ZIP64 = 0xFFFFFFFF


@dataclass(slots=True)
class Entry:
    name: str
    raw_name: bytes
    flags: int
    method: int
    crc: int | None
    stored_size: int
    size: int
    offset: int
    end: int = 0  # Where the next record starts.
    executable: bool = False


def read_directory(file: BinaryIO, file_size: int, problems: list[Problem]) -> list[Entry]:
    """The entries, in the order of their data."""
    start, size, count, shift = _locate_directory(file, file_size, problems)
    limits.MEMBERS.enforce(count)
    limits.DIRECTORY_SIZE.enforce(size)
    file.seek(start)
    entries = _parse_directory(file.read(size), shift, problems)
    limits.UNPACKED_SIZE.enforce(sum(entry.size for entry in entries))
    if len(entries) != count:
        text = f"its end record counts {count:,} members, but its directory has {len(entries):,}"
        problems.append(Problem("ambiguous", text))
    entries.sort(key=lambda entry: entry.offset)
    end = start
    for entry in reversed(entries):
        entry.end, end = end, min(entry.offset, start)
    if end:
        problems.append(Problem("ambiguous", f"it has {counted(end, 'byte')} before the archive"))
    return entries


def _locate_directory(file: BinaryIO, file_size: int, problems: list[Problem]) -> tuple[int, int, int, int]:
    position, (_, disk, _, count_here, count, size, offset, comment_size) = _find_end(file, file_size)
    trailing = file_size - position - _END.size - comment_size
    if trailing < 0:
        raise Malformed("it is cut short inside its closing comment")
    if trailing:
        problems.append(Problem("ambiguous", f"it has {counted(trailing, 'byte')} after the archive"))
    if position >= _END64.size + _LOCATOR_SIZE:
        file.seek(position - _END64.size - _LOCATOR_SIZE)
        records = file.read(_END64.size + _LOCATOR_SIZE)
        if records.startswith(b"PK\6\7", _END64.size):
            narrow = (count, size, offset)
            magic, length, _, _, disk, _, count_here, count, size, offset = _END64.unpack_from(records)
            if magic != b"PK\6\6" or length != 44:
                raise Malformed("its ZIP64 end record is damaged")
            position -= len(records)
            pairs = zip(narrow, (count, size, offset), (0xFFFF, _IN_ZIP64, _IN_ZIP64), strict=True)
            if any(short not in (wide, marker) for short, wide, marker in pairs):
                problems.append(Problem("ambiguous", "its two end records disagree"))
    if disk or count_here != count:
        problems.append(Problem("ambiguous", "its end record describes an archive of several parts"))
    if position < size + offset:
        raise Malformed("bytes are missing from it: its directory is not where its end record says")
    return position - size, size, count, position - size - offset


def _find_end(file: BinaryIO, file_size: int) -> tuple[int, tuple[int, ...]]:
    for reach in (_END.size, MIB):
        base = file.seek(max(0, file_size - reach))
        tail = file.read(reach)
        if (at := tail.rfind(b"PK\5\6", 0, max(0, len(tail) - _END.size + 4))) >= 0:
            return base + at, _END.unpack_from(tail, at)
    file.seek(0)
    head = file.read(1024)
    if head and b"PK\3\4".startswith(head[:4]):
        raise Malformed(f"it is cut short: it ends after {counted(file_size, 'byte')}, with no ZIP directory")
    raise Malformed(f"it is {sniff.describe(head)}, not a ZIP archive")


def _parse_directory(data: bytes, shift: int, problems: list[Problem]) -> list[Entry]:
    entries: list[Entry] = []
    at = 0
    while at < len(data):
        if not data.startswith(b"PK\1\2", at) or at + _CENTRAL.size > len(data):
            raise Malformed(f"its directory is damaged at entry {len(entries) + 1:,}")
        fields = _CENTRAL.unpack_from(data, at)
        _, flags, method, crc, stored_size, size, name_size, extra_size, comment_size, attributes, offset = (
            fields
        )
        mode = attributes >> 16
        extra_at = at + _CENTRAL.size + name_size
        raw_name = data[at + _CENTRAL.size : extra_at]
        at = extra_at + extra_size + comment_size
        try:
            name = raw_name.decode("utf-8" if flags & _UTF8 or raw_name.isascii() else "cp437")
        except UnicodeDecodeError:
            raise Malformed(f"the member name {raw_name!r} is not the UTF-8 that it claims to be") from None
        if not flags & _UTF8 and not raw_name.isascii():
            problems.append(Problem("pypi-archive", "have a non-ASCII name without the UTF-8 flag", name))
        if comment_size:
            problems.append(Problem("pypi-archive", "have a ZIP comment", name))
        if extra_size:
            extras = _extra_fields(data[extra_at : extra_at + extra_size])
            if extras is None:
                raise Malformed(f"the directory entry of {name} has a cut-off extra field")
            size, stored_size, offset = _widen([size, stored_size, offset], extras)
            if any(key == _UNICODE_PATH_FIELD and value[5:] != name.encode() for key, value in extras):
                problems.append(Problem("ambiguous", "have a second, different name in an extra field", name))
        entries.append(Entry(name, raw_name, flags, method, crc, stored_size, size, offset + shift))
        entries[-1].executable = stat.S_ISREG(mode) and bool(mode & 0o111)
        if not len(entries) % 1024:
            limits.MEMBERS.enforce(len(entries))
    if at != len(data):
        raise Malformed("its directory is damaged at its last entry")
    return entries


def _extra_fields(data: bytes) -> list[tuple[int, bytes]] | None:
    fields, at = [], 0
    while at + 4 <= len(data):
        key, size = struct.unpack_from("<2H", data, at)
        at += 4 + size
        fields.append((key, data[at - size : at]))
    return fields if at <= len(data) else None


def _widen(values: list[int], extras: list[tuple[int, bytes]]) -> list[int]:
    field = next((value for key, value in extras if key == _ZIP64_FIELD), b"")
    wide = (number for (number,) in struct.iter_unpack("<Q", field[: len(field) & ~7]))
    return [next(wide, value) if value == _IN_ZIP64 else value for value in values]


def seek_data(file: BinaryIO, entry: Entry, problems: list[Problem]) -> int:
    """Check the local header against the directory, and return where the file now stands: at the data."""
    file.seek(min(entry.offset, entry.end))
    header = file.read(_LOCAL.size)
    if len(header) < _LOCAL.size or not header.startswith(b"PK\3\4"):
        raise Malformed("no local header where the directory says")
    _, flags, method, crc, stored_size, size, name_size, extra_size = _LOCAL.unpack(header)
    if (flags | entry.flags) & _ENCRYPTED:
        raise Malformed("encrypted")
    start: int = entry.offset + _LOCAL.size + name_size + extra_size
    gap = entry.end - start - entry.stored_size
    if gap < 0:
        raise Overlap
    name = file.read(name_size)
    if extra_size:
        extras = _extra_fields(file.read(extra_size))
        if extras is None or _pypi_refuses(extras, extra_size, method):
            problems.append(Problem("pypi-archive", "have a malformed extra field", entry.name))
        size, stored_size = _widen([size, stored_size], extras or [])
    agree = name == entry.raw_name and method == entry.method
    if flags & _DESCRIPTOR:
        problems.append(Problem("pypi-archive", "use a data descriptor, as streamed archives do", entry.name))
        if gap in (12, 16, 20, 24):
            descriptor = struct.Struct("<3I" if gap < 20 else "<I2Q")  # After an optional signature.
            file.seek(entry.end - descriptor.size)
            crc, stored_size, size = descriptor.unpack(file.read(descriptor.size).ljust(descriptor.size))
            file.seek(start)
            gap = 0
    if not agree or (crc, stored_size, size) != (entry.crc, entry.stored_size, entry.size):
        problems.append(
            Problem("ambiguous", "have a local header that differs from the directory", entry.name)
        )
    if gap:
        problems.append(Problem("ambiguous", "are followed by bytes that belong to no member", entry.name))
    if method not in (STORED, DEFLATED):
        problems.append(Problem("pypi-archive", "use a compression other than deflate", entry.name))
    return start


class Overlap(Malformed):
    """A member that runs into the next. It is left unread, or one stream could be inflated many times."""


def _pypi_refuses(extras: list[tuple[int, bytes]], size: int, method: int) -> bool:
    keys = [key for key, _ in extras if key in (_ZIP64_FIELD, _UNICODE_PATH_FIELD)]
    lengths = (0, 8, 16, 24, 28) if method == STORED else (0, 16, 24, 28)
    return (
        sum(4 + len(value) for _, value in extras) != size
        or len(set(keys)) < len(keys)
        or any(key == _ZIP64_FIELD and len(value) not in lengths for key, value in extras)
        or any(key == _UNICODE_PATH_FIELD and _is_unprintable(value[5:]) for key, value in extras)
    )


def _is_unprintable(name: bytes) -> bool:
    """Not UTF-8, or with a control character."""
    return bool(re.search(r"[\0-\x1f\x7f\udc80-\udcff]", name.decode("utf-8", "surrogateescape")))
