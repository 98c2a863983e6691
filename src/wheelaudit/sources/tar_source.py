"""A gzip tar file as a source. It can only be read forwards, so it is listed in one streaming pass."""

import posixpath
import tarfile
from collections.abc import Iterator
from dataclasses import dataclass
from typing import BinaryIO

from zlib_ng import gzip_ng

from wheelaudit import limits
from wheelaudit.binary import sniff
from wheelaudit.errors import Malformed
from wheelaudit.names import folder_of
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.inflate import InflateError
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.irregularities import Irregularity
from wheelaudit.sources.metadata_files import is_pkg_info
from wheelaudit.sources.source import Advance, Entry, enforce_path_limits
from wheelaudit.sources.tar_headers import TarHeaders

_GZIP_MAGIC = b"\x1f\x8b"


@dataclass(slots=True)
class TarEntry(Entry):
    is_folder: bool
    is_device: bool
    link: str  # Where a link leads, from the archive's root.


class TarSource:
    def __init__(self, file: InputFile, advance: Advance) -> None:
        self.irregularities: list[Irregularity] = []
        self.pkg_info: TarEntry | None = None
        self._pkg_info_bytes = b""
        self._file = file
        self._advance = advance

    def list_members(self) -> list[TarEntry]:
        with self._file.open() as handle:
            head = handle.read(KIB)
            if not head.startswith(_GZIP_MAGIC):
                raise Malformed(f"it is {sniff.describe(head)}, not a wheel or a gzip tar file")
            handle.seek(0)
            try:
                return self._list(_PlainStream(handle, self._advance))
            except EOFError:
                raise Malformed("it is cut short") from None
            except (gzip_ng.BadGzipFile, InflateError) as error:
                raise Malformed(f"its compressed data is damaged: {error}") from None

    def pieces(self, entry: TarEntry) -> Iterator[bytes]:
        """Only PKG-INFO is kept as the stream passes, since an sdist's other members are not inspected."""
        if entry is not self.pkg_info:
            raise Malformed("its bytes were not kept")
        yield self._pkg_info_bytes

    def _list(self, stream: "_PlainStream") -> list[TarEntry]:
        entries: list[TarEntry] = []
        declared_size = 0
        for header, stored_size in TarHeaders(stream.read):
            declared_size += max(header.size, stored_size - tarfile.BLOCKSIZE)
            limits.UNPACKED_SIZE.enforce(declared_size)
            limits.MEMBERS.enforce(len(entries) + 1)
            entry = _entry(header)
            entries.append(entry)
            if header.name == "." or header.name.startswith("./"):
                self.irregularities.append(Irregularity("dot-slash", entry.name))

            bytes_read = 0
            if header.type == tarfile.GNUTYPE_SPARSE:
                self.irregularities.append(Irregularity("sparse", entry.name))
            elif header.isfile() and is_pkg_info(entry.name):
                self.pkg_info = entry
                self._pkg_info_bytes = stream.read(entry.size)
                bytes_read = len(self._pkg_info_bytes)
            stream.skip(stored_size - bytes_read)
        stream.require_end()
        enforce_path_limits(entry.name for entry in entries)
        return entries


class _PlainStream:
    def __init__(self, handle: BinaryIO, advance: Advance) -> None:
        self._handle = handle
        self._advance = advance
        self._plain = gzip_ng.GzipNGFile(fileobj=handle)
        self._plain_offset = 0
        self._reported = 0

    def read(self, size: int) -> bytes:
        limits.METADATA_SIZE.enforce(size)
        data: bytes = self._plain.read(size)
        self._plain_offset += len(data)
        limits.UNPACKED_SIZE.enforce(self._plain_offset)
        stored_offset = self._handle.tell()
        self._advance(stored_offset - self._reported)
        self._reported = stored_offset
        return data

    def skip(self, size: int) -> None:
        while size:
            piece = self.read(min(MIB, size))
            if not piece:
                raise Malformed("it does not hold a whole tar archive: unexpected end of data")
            size -= len(piece)

    def require_end(self) -> None:
        """Only padding may follow the last member."""
        while rest := self.read(MIB):
            if rest.count(0) != len(rest):
                raise Malformed("it has a damaged tar header, or data after the end of the archive")
        if not self._plain_offset:
            raise Malformed("it does not hold a whole tar archive: empty file")


def _entry(header: tarfile.TarInfo) -> TarEntry:
    name = header.name.removeprefix("./")
    link = ""
    if header.islnk():
        link = header.linkname
    elif header.issym():
        link = posixpath.join(folder_of(name), header.linkname)
    return TarEntry(
        name=name,
        size=header.size,
        stored_size=0,  # The archive is compressed as a whole.
        executable=header.isfile() and bool(header.mode & 0o111),
        crc=None,
        is_folder=header.isdir(),
        is_device=header.isdev(),
        link=link,
    )
