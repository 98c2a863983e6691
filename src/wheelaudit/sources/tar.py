"""An sdist as a source. A gzip tar file can only be read forwards, so it is read in one streaming pass."""

import hashlib
import posixpath
import tarfile
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import BinaryIO, NamedTuple, NoReturn

from zlib_ng import gzip_ng

from wheelaudit import limits
from wheelaudit.binary import sniff
from wheelaudit.errors import Malformed, OverLimit, ReadError
from wheelaudit.metadata.build_files import is_build_file
from wheelaudit.metadata.dist_info import DistInfo
from wheelaudit.metadata.filenames import split_file_name
from wheelaudit.metadata.secrets import find_secret
from wheelaudit.names import folder_of
from wheelaudit.sources.inflate import InflateError
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.metadata_files import MetadataFiles, is_pkg_info
from wheelaudit.sources.model import Contents, Irregularity, Member
from wheelaudit.sources.scan import MemberPass, Scanned, Source
from wheelaudit.sources.source import Advance, Entry, enforce_path_limits, ignore_progress
from wheelaudit.sources.tar_headers import TarHeaders
from wheelaudit.words import KIB, MIB

_GZIP_MAGIC = b"\x1f\x8b"

_COMPRESSION_RATIO = 4  # A guess, by which to order the jobs.


@dataclass(slots=True)
class TarEntry(Entry):
    is_folder: bool
    is_device: bool
    link: str  # Where a link leads, from the archive's root.
    sha256: bytes = b""  # Only of those that are worth keeping.
    has_secret: bool = False


class _Listing(NamedTuple):
    entries: Sequence[TarEntry] = ()
    irregularities: Sequence[Irregularity] = ()
    pkg_info: TarEntry | None = None
    pkg_info_bytes: bytes = b""
    kept: Mapping[str, bytes] = {}
    failure: ReadError | None = None


class TarSource(Source[TarEntry]):
    file: InputFile

    def __init__(self, file: InputFile) -> None:
        self.file = file
        self._listing: _Listing | None = None

    @property
    def entries(self) -> Sequence[TarEntry]:
        return self._listed().entries

    def open(self, advance: Advance) -> NoReturn:
        raise Malformed("its members cannot be read in any order")

    def read(self, name: str) -> bytes:
        kept = self._listed().kept
        if name not in kept:
            raise Malformed("its bytes were not kept")
        return kept[name]

    def submit(self, member_pass: MemberPass, scanned: Scanned) -> None:
        pool, cost = member_pass.pool, self.file.size * _COMPRESSION_RATIO
        pool.expect(self.file.size)
        pool.submit(lambda: self._listed(pool.advance), cost=cost, holds_gil=True)

    def contents(self, scanned: Scanned) -> Contents:
        listing, path = self._listed(), self.file.path
        info, errors = DistInfo(), [listing.failure] if listing.failure else []
        if listing.pkg_info:
            files = MetadataFiles([listing.pkg_info], lambda _: [listing.pkg_info_bytes])
            info, errors = DistInfo(metadata=files.metadata(listing.pkg_info.name)), files.errors
        return Contents(
            kind="sdist",
            name=path.name,
            path=path,
            parts=split_file_name(path.name),
            opened=listing.failure is None,
            archive=scanned.archive,
            members=tuple(_member(entry) for entry in listing.entries if not entry.is_folder),
            folders=tuple(f"{entry.name}/" for entry in listing.entries if entry.is_folder),
            info=info,
            errors=tuple(errors),
            irregularities=frozenset(listing.irregularities),
            read=self.read,
        )

    def _listed(self, advance: Advance = ignore_progress) -> _Listing:
        if self._listing is None:
            try:
                self._listing = _read(self.file, advance)
            except (Malformed, OverLimit) as error:
                self._listing = _Listing(failure=ReadError.of(error, "bytes"))
        return self._listing


def _read(file: InputFile, advance: Advance) -> _Listing:
    with file.open() as handle:
        head = handle.read(KIB)
        if not head.startswith(_GZIP_MAGIC):
            raise Malformed(f"it is {sniff.describe(head)}, not a wheel or a gzip tar file")
        handle.seek(0)
        try:
            return _list(_PlainStream(handle, advance))
        except EOFError:
            raise Malformed("it is cut short") from None
        except (gzip_ng.BadGzipFile, InflateError) as error:
            raise Malformed(f"its compressed data is damaged: {error}") from None


def _list(stream: "_PlainStream") -> _Listing:
    entries: list[TarEntry] = []
    irregularities = []
    pkg_info, pkg_info_bytes = None, b""
    keeper = _Keeper()
    declared_size = 0
    for header, stored_size in TarHeaders(stream.read):
        declared_size += max(header.size, stored_size - tarfile.BLOCKSIZE)
        limits.UNPACKED_SIZE.enforce(declared_size)
        limits.MEMBERS.enforce(len(entries) + 1)
        entry = _entry(header)
        entries.append(entry)
        if header.name == "." or header.name.startswith("./"):
            irregularities.append(Irregularity("dot-slash", entry.name))

        bytes_read = 0
        if header.type == tarfile.GNUTYPE_SPARSE:
            irregularities.append(Irregularity("sparse", entry.name))
        elif header.isfile() and (is_pkg_info(entry.name) or entry.size <= limits.TEXT_MEMBER_SIZE.maximum):
            data = stream.read(entry.size)
            bytes_read = len(data)
            keeper.look_into(entry, data)
            if is_pkg_info(entry.name):
                pkg_info, pkg_info_bytes = entry, data
        stream.skip(stored_size - bytes_read)
    stream.require_end()
    enforce_path_limits(entry.name for entry in entries)
    return _Listing(entries, irregularities, pkg_info, pkg_info_bytes, keeper.kept)


class _Keeper:
    """Takes from each passing member what will be asked for later."""

    def __init__(self) -> None:
        self.kept: dict[str, bytes] = {}
        self._used: Counter[limits.Limit] = Counter()

    def look_into(self, entry: TarEntry, data: bytes) -> None:
        if find_secret(entry.name.partition("/")[2], data):
            entry.has_secret = True
            limit = limits.SDIST_SECRETS_SIZE
        elif is_build_file(entry.name):
            limit = limits.SDIST_BUILD_FILES_SIZE
        elif entry.name.endswith((".py", ".pyx")):
            limit = limits.SDIST_MODULES_SIZE
        else:
            return
        entry.sha256 = hashlib.sha256(data).digest()
        if self._used[limit] + len(data) <= limit.maximum:
            self._used[limit] += len(data)
            self.kept[entry.name] = data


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


def _member(entry: TarEntry) -> Member:
    return Member(
        name=entry.name,
        size=entry.size,
        stored_size=entry.stored_size,
        sha256=entry.sha256,
        kind="special" if entry.is_device else "possible-secret" if entry.has_secret else "",
        link=entry.link,
        executable=entry.executable,
    )
