"""A ZIP archive as a source: a wheel, a zipped sdist or a build artifact."""

import contextlib
import hashlib
from collections.abc import Hashable, Iterator, Sequence
from functools import cached_property
from typing import BinaryIO, NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.errors import Malformed, OverLimit, ReadError
from wheelaudit.metadata.dist_info import DistInfo, Record, other_algorithms
from wheelaudit.metadata.filenames import is_wheel_name, split_file_name
from wheelaudit.sources.inflate import SnapshotView, Stream, inflate_whole
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.metadata_files import MetadataFiles, is_pkg_info
from wheelaudit.sources.model import Contents, Irregularity
from wheelaudit.sources.scan import Scanned, Source, in_order
from wheelaudit.sources.source import Advance, Plan, enforce_path_limits
from wheelaudit.sources.zip_format import ZipEntry, read_directory, seek_data
from wheelaudit.words import KIB

_HASH_STEP = 512 * KIB


class _Directory(NamedTuple):
    entries: Sequence[ZipEntry] = ()
    irregularities: Sequence[Irregularity] = ()
    failure: ReadError | None = None


class ZipSource(Source[ZipEntry]):
    file: InputFile
    lists_crcs = True

    def __init__(self, file: InputFile, as_dependency: bool = False) -> None:
        """Of a dependency's metadata, only METADATA is of use."""
        self.file = file
        self._as_dependency = as_dependency
        self._parts = split_file_name(file.path.name)
        self._is_wheel = is_wheel_name(file.path.name)
        self._irregular_members: list[Irregularity] = []  # Noted as they are read.

    @property
    def entries(self) -> Sequence[ZipEntry]:
        return self._directory.entries

    def pieces(self, entry: ZipEntry) -> Iterator[bytes]:
        """One member's bytes, outside the pass over all of them."""
        with self.file.open() as handle:
            yield from Stream(handle, entry, seek_data(handle, entry, irregularities=[]))

    @contextlib.contextmanager
    def open(self, advance: Advance) -> Iterator["_ZipReader"]:
        with self.file.open() as handle:
            yield _ZipReader(handle, advance, self._irregular_members)

    @cached_property
    def plan(self) -> Plan:
        if self._as_dependency:
            return Plan()
        # Parsing RECORD can wait until the pool is at work, unless it asks for other digests.
        folder = self._dist_info_folders.folder
        is_needed = folder and self._metadata_files.record_may_name_other_algorithms(folder)
        algorithms = other_algorithms(self._record.rows) if is_needed and self._record else {}
        return Plan(algorithms)

    @cached_property
    def info(self) -> DistInfo:
        files, found = self._metadata_files, self._dist_info_folders
        if not self._is_wheel:
            name = next(filter(is_pkg_info, files.entries), None)
            return DistInfo(metadata=files.metadata(name) if name else None)
        if not found.folder:
            return found
        if self._as_dependency:
            return found._replace(metadata=files.metadata(f"{found.folder}/METADATA"))
        return files.dist_info(found.folder, self._record)._replace(
            all_folders=found.all_folders, shadowing_metadata=files.shadowing_metadata(found.folder)
        )

    def contents(self, scanned: Scanned) -> Contents:
        info, failure = self.info, self._directory.failure
        errors = [*scanned.errors, *self._metadata_files.errors]
        if failure:
            errors.append(failure)
        elif self._as_dependency:
            errors += self._metadata_files.unreadable
            if not info.folder:
                errors.append(ReadError("metadata", "it has no .dist-info folder"))
        members = scanned.members_of(self.entries)
        return Contents(
            kind="wheel" if self._is_wheel else "sdist",
            name=self.file.path.name,
            path=self.file.path,
            parts=self._parts,
            opened=failure is None,
            archive=scanned.archive,
            members=tuple(member for member in members if not member.name.endswith("/")),
            folders=tuple(member.name for member in members if member.name.endswith("/")),
            info=info,
            errors=in_order(errors),
            read=self.read,
            irregularities=frozenset([*self._directory.irregularities, *self._irregular_members]),
        )

    @cached_property
    def _directory(self) -> _Directory:
        irregularities: list[Irregularity] = []
        try:
            with self.file.open() as handle:
                entries = read_directory(handle, self.file.size, irregularities)
            enforce_path_limits(entry.name for entry in entries)
        except (Malformed, OverLimit) as error:
            return _Directory(failure=ReadError.of(error, "bytes"))
        return _Directory(entries, irregularities)

    @cached_property
    def _metadata_files(self) -> MetadataFiles[ZipEntry]:
        return MetadataFiles(self.entries, self.pieces)

    @cached_property
    def _record(self) -> Record | None:
        return self._metadata_files.record(self._dist_info_folders.folder)

    @cached_property
    def _dist_info_folders(self) -> DistInfo:
        """Of several folders, the one that the wheel's name points to is read."""
        top_folders = {
            name.partition("/")[0] for name in self._metadata_files.entries if ".dist-info/" in name
        }
        folders = tuple(sorted(folder for folder in top_folders if folder.endswith(".dist-info")))
        if not folders or not self._is_wheel:
            return DistInfo()
        if self._parts:
            own_name = canonicalize_name(f"{self._parts.project}-{self._parts.version}.dist-info")
            for folder in folders:
                if canonicalize_name(folder) == own_name:
                    return DistInfo(folder, all_folders=folders)
        return DistInfo(folders[0], all_folders=folders)


class _ZipReader:
    def __init__(self, handle: BinaryIO, advance: Advance, irregularities: list[Irregularity]) -> None:
        self._handle = handle
        self._advance = advance
        self._irregularities = irregularities

    def fingerprint(self, entry: ZipEntry) -> Hashable:
        seek_data(self._handle, entry, self._irregularities)
        digest = hashlib.sha256()
        for remaining in range(entry.stored_size, 0, -_HASH_STEP):
            digest.update(self._handle.read(min(remaining, _HASH_STEP)))
            self._advance(0)
        return digest.digest(), entry.method, entry.size, entry.crc

    def read(self, entry: ZipEntry) -> bytes:
        start = seek_data(self._handle, entry, self._irregularities)
        data = inflate_whole(self._handle, entry, start)
        self._advance(entry.stored_size)
        return data

    @contextlib.contextmanager
    def open_large(self, entry: ZipEntry) -> Iterator[SnapshotView]:
        start = seek_data(self._handle, entry, self._irregularities)
        yield SnapshotView(
            entry.size,
            resume=lambda snapshot: Stream(self._handle, entry, start, snapshot),
            advance=self._advance,
        )
