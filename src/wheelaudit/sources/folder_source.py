"""Files on disk as a source: an installed distribution, an unpacked artifact or a lone library."""

import contextlib
import functools
import os
import stat
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import BinaryIO

from wheelaudit.binary.view import require_inside
from wheelaudit.errors import AuditError, Malformed, reason_of
from wheelaudit.python.source import Source as PythonSource
from wheelaudit.sizes import KIB
from wheelaudit.sources.source import Advance, Entry

_PIECE_SIZE = 512 * KIB
_EXECUTE_BITS = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH
_CHANGED = "it changed while it was being read"


@dataclass(slots=True)
class FileEntry(Entry):
    path: str
    modified_ns: int

    @property
    def is_plain_file(self) -> bool:
        return True


def file_entry(name: str, path: str, status: os.stat_result) -> FileEntry:
    return FileEntry(
        name=name,
        size=status.st_size,
        stored_size=status.st_size,
        executable=bool(status.st_mode & _EXECUTE_BITS),
        crc=None,
        path=path,
        modified_ns=status.st_mtime_ns,
    )


class FolderSource:
    """The entries must be regular files: opening a pipe would wait for ever."""

    def __init__(self, entries: Sequence[FileEntry]) -> None:
        self._entries = entries

    def list_members(self) -> Sequence[FileEntry]:
        return self._entries

    def pieces(self, entry: FileEntry) -> Iterator[bytes]:
        with _FileReader(advance=_ignore).open_large(entry) as member:
            yield from member.pieces()

    @contextlib.contextmanager
    def open(self, advance: Advance) -> Iterator["_FileReader"]:
        yield _FileReader(advance)


class _FileReader:
    def __init__(self, advance: Advance) -> None:
        self._advance = advance

    def read(self, entry: FileEntry) -> bytes:
        try:
            with open(entry.path, "rb", buffering=0) as handle:  # noqa: PTH123 - A `Path` for each file is slow.
                data = handle.readall()
        except OSError as error:
            raise Malformed(reason_of(error)) from None
        if len(data) != entry.size:
            raise Malformed(_CHANGED)
        self._advance(entry.size)
        return data

    @contextlib.contextmanager
    def open_large(self, entry: FileEntry) -> Iterator["_LargeFile"]:
        try:
            with open(entry.path, "rb") as handle:  # noqa: PTH123
                yield _LargeFile(handle, entry.size, self._advance)
        except OSError as error:
            raise Malformed(reason_of(error)) from None

    def keep(self, entry: FileEntry) -> PythonSource:
        return PythonSource(entry.size, functools.partial(_read_again, entry))


def _read_again(entry: FileEntry) -> bytes:
    try:
        return _FileReader(advance=_ignore).read(entry)
    except Malformed:
        raise AuditError(f"{entry.path} changed while it was being read") from None


def _ignore(amount: int) -> None:
    """For reading that does not count as progress."""


class _LargeFile:
    def __init__(self, handle: BinaryIO, size: int, advance: Advance) -> None:
        self.size = size
        self._handle = handle
        self._advance = advance

    def pieces(self) -> Iterator[bytes]:
        for offset in range(0, self.size, _PIECE_SIZE):
            length = min(_PIECE_SIZE, self.size - offset)
            self._advance(length)
            yield self.read(offset, length)

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        self._handle.seek(offset)
        data = self._handle.read(length)
        if len(data) != length:
            raise Malformed(_CHANGED)
        return data
