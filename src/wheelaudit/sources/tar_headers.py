"""The headers of a tar stream.

`tarfile` reads each fixed header. Its handling of the extended ones takes time and memory without bound, in
ways that differ between Python versions, so those are read here.
"""

import re
import tarfile
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.errors import Malformed

_BLOCK = tarfile.BLOCKSIZE
_LONG_NAMES = {tarfile.GNUTYPE_LONGNAME: b"path", tarfile.GNUTYPE_LONGLINK: b"linkpath"}
_EXTENSIONS = (*_LONG_NAMES, tarfile.XHDTYPE, tarfile.XGLTYPE, tarfile.SOLARIS_XHDTYPE)
_MOST_EXTENSIONS = 8  # For one entry, which has use for four.
_MOST_DIGITS = 29

_PAX_RECORD = re.compile(rb"(?P<length>\d{1,20}) (?P<key>[^=]+)=")
_SPARSE_KEYS = (b"GNU.sparse.realsize", b"GNU.sparse.size", b"GNU.sparse.map", b"GNU.sparse.major")
_PAX_KEYS = {b"path", b"linkpath", b"size", b"GNU.sparse.name", *_SPARSE_KEYS}

# In the header of an old GNU sparse file, and in the blocks that continue its map.
_STORED_SIZE_FIELD = slice(124, 136)
_REAL_SIZE_FIELD = slice(483, 495)
_HEADER_CONTINUES = slice(482, 483)
_MAP_CONTINUES = slice(504, 505)

_Fields = dict[bytes, bytes]


class Header(NamedTuple):
    info: tarfile.TarInfo
    stored_size: int  # Of the data behind it, with padding, which the caller has to read or skip.


class TarHeaders:
    def __init__(self, read: Callable[[int], bytes]) -> None:
        """`read` gives exactly as many bytes as it is asked for, unless the stream ends."""
        self._read = read
        self._global_fields: _Fields = {}
        self._listed_bytes = 0

    def __iter__(self) -> Iterator[Header]:
        while header := self._next():
            self._count(len(header.info.name) + len(header.info.linkname))
            yield header

    def _next(self) -> Header | None:
        fields: _Fields = {}
        for extensions_read in range(_MOST_EXTENSIONS):
            block = self._read(_BLOCK)
            if extensions_read == 0 and not block.strip(b"\0"):
                return None
            info = _parse_block(block)
            if info.type not in _EXTENSIONS:
                return self._complete(info, block, self._global_fields | fields)

            data = self._read_extension(info.size)
            if info.type in _LONG_NAMES:
                name, _, _ = data.partition(b"\0")
                fields.setdefault(_LONG_NAMES[info.type], name)
            elif info.type == tarfile.XGLTYPE:
                self._global_fields |= _pax_fields(data)
            else:
                fields = _pax_fields(data) | fields  # As in tarfile, the first to speak wins.
        raise Malformed("one of its members has an endless chain of tar headers")

    def _read_extension(self, size: int) -> bytes:
        limits.METADATA_SIZE.enforce(size)
        self._count(size)
        return self._read(_padded(size))[:size]

    def _complete(self, info: tarfile.TarInfo, block: bytes, fields: _Fields) -> Header:
        """Apply what the extended headers said to the member's own."""
        name = fields.get(b"GNU.sparse.name", fields.get(b"path"))
        if name is not None:
            info.name = name.decode("utf-8", "backslashreplace").rstrip("/")
        if b"linkpath" in fields:
            info.linkname = fields[b"linkpath"].decode("utf-8", "backslashreplace")
        info.size = _parse_size(fields.get(b"size"), default=info.size)

        has_data = info.isreg() or info.type not in tarfile.SUPPORTED_TYPES
        stored_size = _padded(info.size) if has_data else 0
        if info.type == tarfile.GNUTYPE_SPARSE:
            info.size = _old_sparse_size(block)
            self._skip_sparse_map(block)
        elif any(key in fields for key in _SPARSE_KEYS):
            info.type = tarfile.GNUTYPE_SPARSE
            real_size = fields.get(b"GNU.sparse.realsize") or fields.get(b"GNU.sparse.size")
            info.size = _parse_size(real_size, default=info.size)
        return Header(info, stored_size)

    def _skip_sparse_map(self, header_block: bytes) -> None:
        continues = any(header_block[_HEADER_CONTINUES])
        while continues:
            self._count(_BLOCK)
            continues = any(self._read(_BLOCK)[_MAP_CONTINUES])

    def _count(self, size: int) -> None:
        self._listed_bytes += size
        limits.DIRECTORY_SIZE.enforce(self._listed_bytes)


def _parse_block(block: bytes) -> tarfile.TarInfo:
    try:
        info = tarfile.TarInfo.frombuf(block, "utf-8", "backslashreplace")
    except tarfile.HeaderError as error:
        raise Malformed(f"it does not hold a whole tar archive: {error}") from None
    if info.size < 0:
        raise Malformed("one of its tar headers points backwards")
    return info


def _old_sparse_size(block: bytes) -> int:
    """Swapping the two sizes lets `tarfile` decode the real one, and leaves the checksum right."""
    swapped = bytearray(block)
    swapped[_STORED_SIZE_FIELD] = block[_REAL_SIZE_FIELD]
    swapped[_REAL_SIZE_FIELD] = block[_STORED_SIZE_FIELD]
    return _parse_block(bytes(swapped)).size


def _pax_fields(data: bytes) -> _Fields:
    """Each record is `length key=value` and a line end."""
    fields = {}
    at = 0
    while at < len(data) and data[at]:
        record = _PAX_RECORD.match(data, at)
        end = at + int(record["length"]) if record else at
        if not record or not record.end() < end <= len(data):
            raise Malformed("it has a damaged extended tar header")
        if record["key"] in _PAX_KEYS:
            fields[record["key"]] = data[record.end() : end - 1]
        at = end
    return fields


def _parse_size(text: bytes | None, default: int) -> int:
    if text is None:
        return default
    if not text.isdigit() or len(text) > _MOST_DIGITS:
        raise Malformed("one of its tar headers has a size that is not a number")
    return int(text)


def _padded(size: int) -> int:
    return size + -size % _BLOCK
