"""Files on disk: walking a tree or an unpacked image, and reading its files as a source."""

import contextlib
import errno
import os
import stat
from collections.abc import Hashable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import BinaryIO

from wheelaudit import limits
from wheelaudit.binary.view import require_inside
from wheelaudit.errors import Malformed, reason_of
from wheelaudit.files import decode, files_below
from wheelaudit.sources.model import Contents
from wheelaudit.sources.scan import Scanned, Source, in_order
from wheelaudit.sources.source import Advance, Entry, ignore_progress
from wheelaudit.words import KIB

_PIECE_SIZE = 512 * KIB
_EXECUTE_BITS = stat.S_IXUSR | stat.S_IXGRP | stat.S_IXOTH
_CHANGED = "it changed while it was being read"

_MOST_LINK_HOPS = 40  # As in Linux.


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


class FolderSource(Source[FileEntry]):
    """Files that are no distribution. They must be regular ones: opening a pipe would wait for ever."""

    def __init__(self, path: Path, entries: Sequence[FileEntry] = ()) -> None:
        self.path = path
        self._entries = entries

    @property
    def entries(self) -> Sequence[FileEntry]:
        return self._entries

    @contextlib.contextmanager
    def open(self, advance: Advance) -> Iterator["_FileReader"]:
        yield _FileReader(advance)

    def contents(self, scanned: Scanned) -> Contents:
        return Contents(
            kind="files",
            name=self.path.name,
            path=self.path,
            parts=None,
            opened=True,
            members=tuple(scanned.members_of(self.entries)),
            errors=in_order(scanned.errors),
        )


def file_pieces(entry: FileEntry) -> Iterator[bytes]:
    """One file's bytes, outside the pass over all of them."""
    with _FileReader(advance=ignore_progress).open_large(entry) as member:
        yield from member.pieces()


class _FileReader:
    def __init__(self, advance: Advance) -> None:
        self._advance = advance

    def fingerprint(self, entry: FileEntry) -> Hashable:
        return entry.path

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


# This runs for each file of an environment, so it uses strings rather than `Path`.
class Tree:
    """In an image, `/` is the image's own top, and no link leads out of it. Otherwise it is the file system's."""

    def __init__(self, root: str, is_image: bool) -> None:
        self.is_image = is_image
        self._root = root.rstrip("/\\")
        self._folders: dict[str, str] = {}

    @classmethod
    def around(cls, folder: Path) -> tuple["Tree", str]:
        """The file system that holds a folder, and the folder's path in it."""
        real = folder.resolve()
        return cls(real.anchor, is_image=False), "".join(f"/{part}" for part in real.parts[1:])

    def host_path(self, path: str) -> Path:
        """For showing: links on the way are not followed."""
        return Path(self._root + path or "/")

    def resolve(self, path: str) -> str:
        """The path without links, where the top is the empty string. Raises `OSError` if it leads nowhere."""
        ahead = list(reversed(path.split("/")))
        here = ""
        hops = 0
        while ahead:
            part = ahead.pop()
            if part in ("", "."):
                continue
            if part == "..":
                here = here.rpartition("/")[0]
                continue
            step = f"{here}/{part}"
            if not stat.S_ISLNK(self._lstat(step).st_mode):
                here = step
                continue
            hops += 1
            if hops > _MOST_LINK_HOPS:
                raise OSError(errno.ELOOP, "its links form a loop")
            target = os.path.splitdrive(os.readlink(self._root + step))[1].replace(os.sep, "/")  # noqa: PTH115
            if target.startswith("/"):
                here = ""
            ahead.extend(reversed(target.split("/")))
        return here

    def file(self, name: str, path: str) -> FileEntry:
        """The entry of the regular file at `path`. Raises `OSError` for anything else."""
        folder, _, base = path.rpartition("/")
        if folder not in self._folders:
            self._folders[folder] = self.resolve(folder)
        real = f"{self._folders[folder]}/{base}"
        status = self._lstat(real)
        if stat.S_ISLNK(status.st_mode) or base == "..":
            real = self.resolve(real)
            status = self._lstat(real)
        if not stat.S_ISREG(status.st_mode):
            raise OSError(errno.EINVAL, "it is not a regular file")
        return file_entry(name, self._root + real, status)

    def scan(self, folder: str) -> list[os.DirEntry[str]]:
        """What lies directly in a folder, by name. Raises `OSError`."""
        with os.scandir(f"{self._root}{self.resolve(folder)}/") as entries:
            return sorted(entries, key=lambda entry: entry.name)

    def names(self, folder: str) -> list[str]:
        """Nothing for a folder that is absent or cannot be listed."""
        try:
            return [entry.name for entry in self.scan(folder)]
        except OSError:
            return []

    def files_below(self, folder: str) -> Iterator[str]:
        """Without bytecode caches. Raises `OSError`."""
        real = self.host_path(self.resolve(folder))
        for path in files_below(real, leaves_out=lambda name: name == "__pycache__"):
            yield f"{folder}/{path.relative_to(real).as_posix()}"

    def path_of(self, host_path: str) -> str:
        """The reverse of `host_path`."""
        return host_path.removeprefix(self._root).replace(os.sep, "/").rstrip("/")

    def is_folder(self, path: str) -> bool:
        try:
            return stat.S_ISDIR(self._lstat(self.resolve(path) + "/").st_mode)
        except OSError:
            return False

    def is_file(self, path: str) -> bool:
        try:
            self.file(path, path)
        except OSError:
            return False
        return True

    def text(self, path: str) -> str:
        """A small file of settings. Nothing if it is absent or cannot be read."""
        data = self.head(path, limits.METADATA_SIZE.maximum)
        return (data and decode(data)) or ""

    def head(self, path: str, size: int) -> bytes:
        """A file's first bytes. Nothing if it is absent or cannot be read."""
        try:
            with Path(self.file(path, path).path).open("rb") as file:
                return file.read(size)
        except OSError:
            return b""

    def _lstat(self, path: str) -> os.stat_result:
        try:
            return os.lstat(self._root + path)
        except ValueError:
            raise OSError(errno.EINVAL, "no file can have this name") from None


def is_inside(path: str, folder: str) -> bool:
    return path.startswith(f"{folder}/")
