"""List an sdist in one streaming pass, and read its PKG-INFO."""

import posixpath
import tarfile
from typing import BinaryIO

from zlib_ng import gzip_ng

from wheelaudit import limits
from wheelaudit.binary import sniff
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.metadata import dist_info
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.metadata.model import DistInfo
from wheelaudit.names import folder_of
from wheelaudit.problems import Problem
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.inflate import InflateError
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.model import Contents, Member
from wheelaudit.sources.pool import Pool
from wheelaudit.sources.tar_headers import TarEntries


class _Forward:
    """The plain tar stream."""

    def __init__(self, file: BinaryIO, pool: Pool) -> None:
        self._file, self._pool = file, pool
        self._plain = gzip_ng.GzipNGFile(fileobj=file)
        self.position = self._reported = 0

    def read(self, size: int) -> bytes:
        limits.METADATA_SIZE.enforce(size)
        data: bytes = self._plain.read(size)
        self.position += len(data)
        limits.UNPACKED_SIZE.enforce(self.position)
        consumed = self._file.tell()
        self._pool.advance(consumed - self._reported)
        self._reported = consumed
        return data

    def skip(self, size: int) -> None:
        while size:
            if not (piece := self.read(min(MIB, size))):
                raise Malformed("it does not hold a whole tar archive: unexpected end of data")
            size -= len(piece)


class TarScan:
    def __init__(self, source: InputFile) -> None:
        self._source = source
        self._members: list[Member] = []
        self._folders: list[str] = []
        self._problems: list[Problem] = []
        self._pkg_info: tuple[str, bytes] | None = None
        self._info, self._opened = DistInfo(), False

    def start(self, pool: Pool) -> None:
        pool.expect(self._source.size)
        pool.submit(lambda: self._read(pool), self._source.size * 4, holds_gil=True)

    def finish(self) -> Contents:
        if self._opened and self._pkg_info:
            try:
                self._info = DistInfo(metadata=dist_info.parse_metadata(*self._pkg_info))
            except (Malformed, OverLimit) as error:
                self._problems.append(Problem.of(error, "dist-info", self._pkg_info[0]))
        parts = split_file_name(self._source.path.name)
        listing = (tuple(self._members), tuple(self._folders)) if self._opened else ((), ())
        path, archive = self._source.path, self._source.finish()
        return Contents(
            "sdist",
            path.name,
            path,
            parts,
            self._opened,
            archive,
            *listing,
            self._info,
            tuple(self._problems),
        )

    def _read(self, pool: Pool) -> None:
        with self._source.open() as file:
            head = file.read(KIB)
            file.seek(0)
            try:
                if not head.startswith(b"\x1f\x8b"):
                    raise Malformed(f"it is {sniff.describe(head)}, not a wheel or a gzip tar file")
                self._list(_Forward(file, pool))
                self._opened = True
            except (Malformed, OverLimit) as error:
                self._problems = [Problem.of(error, "corrupt")]
            except EOFError:
                self._problems = [Problem("corrupt", "it is cut short")]
            except (gzip_ng.BadGzipFile, InflateError) as error:
                self._problems = [Problem("corrupt", f"its compressed data is damaged: {error}")]

    def _list(self, stream: _Forward) -> None:
        declared = 0
        for entry, stored_size in TarEntries(stream.read):
            declared += max(entry.size, stored_size - tarfile.BLOCKSIZE)
            limits.UNPACKED_SIZE.enforce(declared)
            limits.MEMBERS.enforce(len(self._members) + len(self._folders) + 1)
            name = entry.name.removeprefix("./")
            self._add(entry, name)
            if entry.type == tarfile.GNUTYPE_SPARSE:
                self._problems.append(Problem("pypi-archive", "are stored as sparse", name))
            elif entry.isfile() and name.partition("/")[2] == "PKG-INFO":
                self._pkg_info = name, stream.read(entry.size)
                stored_size -= len(self._pkg_info[1])
            stream.skip(stored_size)
        while rest := stream.read(MIB):
            if rest.count(0) != len(rest):
                raise Malformed("it has a damaged tar header, or data after the end of the archive")
        if not stream.position:
            raise Malformed("it does not hold a whole tar archive: empty file")

    def _add(self, entry: tarfile.TarInfo, name: str) -> None:
        if entry.isdir():
            self._folders.append(name + "/")
            return
        link = entry.linkname if entry.islnk() else ""
        if entry.issym():
            link = posixpath.join(folder_of(name), entry.linkname)
        self._members.append(Member(name, entry.size, 0, kind="special" if entry.isdev() else "", link=link))
