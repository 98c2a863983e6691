"""A ZIP archive as a source: a wheel, a zipped sdist or a build artifact."""

import contextlib
from collections.abc import Iterator
from typing import BinaryIO

from wheelaudit.python.source import Source as PythonSource
from wheelaudit.sources.inflate import Stream, inflate_whole
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.irregularities import Irregularity
from wheelaudit.sources.snapshot_view import SnapshotView
from wheelaudit.sources.source import Advance, enforce_path_limits
from wheelaudit.sources.zip_header import seek_data
from wheelaudit.sources.zipdir import DEFLATED, ZipEntry, read_directory


class ZipSource:
    def __init__(self, file: InputFile) -> None:
        self._file = file
        self.irregularities: list[Irregularity] = []  # Complete once every member has been read.

    def list_members(self) -> list[ZipEntry]:
        irregularities: list[Irregularity] = []
        with self._file.open() as handle:
            entries = read_directory(handle, self._file.size, irregularities)
        enforce_path_limits(entry.name for entry in entries)
        self.irregularities += irregularities  # Those of half a directory would only mislead.
        return entries

    def pieces(self, entry: ZipEntry) -> Iterator[bytes]:
        with self._file.open() as handle:
            yield from Stream(handle, entry, seek_data(handle, entry, irregularities=[]))

    @contextlib.contextmanager
    def open(self, advance: Advance) -> Iterator["_ZipReader"]:
        with self._file.open() as handle:
            yield _ZipReader(handle, advance, self.irregularities)


class _ZipReader:
    def __init__(self, handle: BinaryIO, advance: Advance, irregularities: list[Irregularity]) -> None:
        self._handle = handle
        self._advance = advance
        self._irregularities = irregularities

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

    def keep(self, entry: ZipEntry) -> PythonSource:
        start = seek_data(self._handle, entry, irregularities=[])
        if entry.method == DEFLATED and entry.stored_size:
            return PythonSource.from_deflated(self._handle.read(entry.stored_size), entry.size)
        return PythonSource.from_bytes(inflate_whole(self._handle, entry, start))
