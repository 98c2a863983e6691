"""The entries of a tar stream.

`tarfile` reads each fixed header. Its handling of the extended ones takes time and memory without bound, in
ways that differ between Python versions, so those are read here.
"""

import re
import tarfile
from collections.abc import Callable, Iterator

from wheelaudit import limits
from wheelaudit.errors import Malformed

_BLOCK = tarfile.BLOCKSIZE
_LONG_NAMES = {tarfile.GNUTYPE_LONGNAME: b"path", tarfile.GNUTYPE_LONGLINK: b"linkpath"}
_EXTENSIONS = (*_LONG_NAMES, tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_MOST_EXTENSIONS = 8  # For one entry, which has use for four.
_PAX_RECORD = re.compile(rb"(\d{1,20}) ([^=]+)=")
_SPARSE_KEYS = (b"GNU.sparse.realsize", b"GNU.sparse.size", b"GNU.sparse.map", b"GNU.sparse.major")
_PAX_KEYS = {b"path", b"linkpath", b"size", b"GNU.sparse.name", *_SPARSE_KEYS}


class TarEntries:
    def __init__(self, read: Callable[[int], bytes]) -> None:
        """`read` gives exactly as many bytes as it is asked for, unless the stream ends."""
        self._read = read
        self._global: dict[bytes, bytes] = {}
        self._listed_bytes = 0

    def __iter__(self) -> Iterator[tuple[tarfile.TarInfo, int]]:
        """Each entry, and the length of its data with padding, which the caller has to read or skip."""
        while found := self._next():
            self._count(len(found[0].name) + len(found[0].linkname))
            yield found

    def _next(self) -> tuple[tarfile.TarInfo, int] | None:
        fields: dict[bytes, bytes] = {}
        for extensions in range(_MOST_EXTENSIONS):
            block = self._read(_BLOCK)
            if not block.strip(b"\0") and not extensions:
                return None
            entry = _header(block)
            if entry.type not in _EXTENSIONS:
                return self._complete(entry, block, self._global | fields)
            limits.METADATA_SIZE.enforce(entry.size)
            self._count(entry.size)
            data = self._read(_padded(entry.size))[: entry.size]
            if entry.type in _LONG_NAMES:
                fields.setdefault(_LONG_NAMES[entry.type], data.partition(b"\0")[0])
            elif entry.type == tarfile.XGLTYPE:
                self._global |= _pax_fields(data)
            else:
                fields = _pax_fields(data) | fields  # As in tarfile, the first to speak wins.
        raise Malformed("one of its members has an endless chain of tar headers")

    def _complete(
        self, entry: tarfile.TarInfo, block: bytes, fields: dict[bytes, bytes]
    ) -> tuple[tarfile.TarInfo, int]:
        if (name := fields.get(b"GNU.sparse.name", fields.get(b"path"))) is not None:
            entry.name = name.decode("utf-8", "backslashreplace").rstrip("/")
        if b"linkpath" in fields:
            entry.linkname = fields[b"linkpath"].decode("utf-8", "backslashreplace")
        entry.size = _size(fields.get(b"size"), entry.size)
        stored = _padded(entry.size) if entry.isreg() or entry.type not in tarfile.SUPPORTED_TYPES else 0
        if entry.type == tarfile.GNUTYPE_SPARSE:
            # With the unpacked size in the place of the stored one, the checksum still holds.
            entry.size = _header(
                block[:124] + block[483:495] + block[136:483] + block[124:136] + block[495:]
            ).size
            has_more = block[482]
            while has_more:
                self._count(_BLOCK)
                has_more = any(self._read(_BLOCK)[504:505])
        elif any(key in fields for key in _SPARSE_KEYS):
            entry.type = tarfile.GNUTYPE_SPARSE
            entry.size = _size(fields.get(_SPARSE_KEYS[0]) or fields.get(_SPARSE_KEYS[1]), entry.size)
        return entry, stored

    def _count(self, size: int) -> None:
        self._listed_bytes += size
        limits.DIRECTORY_SIZE.enforce(self._listed_bytes)


def _header(block: bytes) -> tarfile.TarInfo:
    try:
        entry = tarfile.TarInfo.frombuf(block, "utf-8", "backslashreplace")
    except tarfile.HeaderError as error:
        raise Malformed(f"it does not hold a whole tar archive: {error}") from None
    if entry.size < 0:
        raise Malformed("one of its tar headers points backwards")
    return entry


def _pax_fields(data: bytes) -> dict[bytes, bytes]:
    fields, at = {}, 0
    while at < len(data) and data[at]:
        record = _PAX_RECORD.match(data, at)
        if not record or not record.end() < (at := at + int(record[1])) <= len(data):
            raise Malformed("it has a damaged extended tar header")
        if record[2] in _PAX_KEYS:
            fields[record[2]] = data[record.end() : at - 1]
    return fields


def _size(text: bytes | None, default: int) -> int:
    if text is not None and not (text.isdigit() and len(text) < 30):
        raise Malformed("one of its tar headers has a size that is not a number")
    return int(text or default)


def _padded(size: int) -> int:
    return size + -size % _BLOCK
