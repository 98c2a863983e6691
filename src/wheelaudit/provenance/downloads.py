"""Keep an index's files in a folder, each checked against what the index says of it."""

import hashlib
import os
import re
from collections.abc import Callable
from pathlib import Path
from typing import Literal

from wheelaudit.errors import AuditError, OverLimit, reason_of
from wheelaudit.files import atomic_file
from wheelaudit.provenance.index import Indexes
from wheelaudit.provenance.model import IndexFile
from wheelaudit.sources.pool import Progress
from wheelaudit.words import GIB, MIB

# No folder, drive, stream or hidden file, on any system.
_PLAIN_NAME = re.compile(r"[A-Za-z0-9][A-Za-z0-9._+!-]*")
_LARGEST_FILE = 32 * GIB  # For a page that gives no sizes.

Stored = Literal["downloaded", "kept"]


class _Checker:
    """Compares bytes, as they pass, with the size and every digest that the index lists."""

    def __init__(self, file: IndexFile) -> None:
        self._file = file
        self._hashes = {name: hashlib.new(name, usedforsecurity=False) for name in file.digests}
        self._size = 0

    def update(self, piece: bytes) -> None:
        self._size += len(piece)
        for running_hash in self._hashes.values():
            running_hash.update(piece)

    def mismatch(self) -> str | None:
        for name, listed in self._file.digests.items():
            actual = self._hashes[name].hexdigest()
            if actual != listed:
                return f"its {name} is {actual}, but the index lists {listed}"
        if self._file.size not in (None, self._size):
            return f"it has {self._size:,} bytes, but the index lists {self._file.size:,}"
        return None


class Downloads:
    """The folder that `fetch` fills."""

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        try:
            folder.mkdir(parents=True, exist_ok=True)
            self.names_at_start = {path.name for path in folder.iterdir()}
        except FileExistsError:
            raise AuditError(f"cannot write to {folder}: it is not a folder") from None
        except OSError as error:
            raise AuditError(f"cannot write to {folder}: {reason_of(error)}") from None

    def store(self, file: IndexFile, index: Indexes, progress: Progress | None) -> Stored:
        """Download the file unless it is here already. Other bytes under its name are never replaced."""
        if not _PLAIN_NAME.fullmatch(file.name):
            raise AuditError(
                f"the index at {index.hosts} lists {file.name[:200]!r}, which is no plain file name"
            )
        path = self.folder / file.name
        if not os.path.lexists(path):
            with atomic_file(path) as stream:
                _download(file, index, stream.write, progress)
            return "downloaded"
        if not path.is_file():
            raise AuditError(f"will not replace {path}, which is not a regular file")
        if not file.digests:
            served = hashlib.sha256()
            _download(file, index, served.update, progress)
            file = file._replace(digests={"sha256": served.hexdigest()})
        if not self._has_copy_of(file):
            raise AuditError(
                f"will not replace {path}, which differs from the index's file: move it, or give another --dest"
            )
        return "kept"

    def remove_copy_of(self, file: IndexFile) -> bool:
        """Remove it only if it has the index's bytes, and so can be fetched again."""
        if not self._has_copy_of(file):
            return False
        path = self.folder / file.name
        try:
            path.unlink()
        except OSError as error:
            raise AuditError(f"cannot remove {path}: {reason_of(error)}") from None
        return True

    def _has_copy_of(self, file: IndexFile) -> bool:
        path = self.folder / file.name
        if not file.digests or not path.is_file():
            return False
        checker = _Checker(file)
        try:
            with path.open("rb") as stream:
                while piece := stream.read(MIB):
                    checker.update(piece)
        except OSError as error:
            raise AuditError(f"cannot read {path}: {reason_of(error)}") from None
        return checker.mismatch() is None


def _download(
    file: IndexFile, index: Indexes, write: Callable[[bytes], object], progress: Progress | None
) -> None:
    checker = _Checker(file)
    if progress:
        progress.expect(file.size or 0)

    def consume(piece: bytes) -> None:
        write(piece)
        checker.update(piece)
        if progress:
            progress.advance(len(piece))

    try:
        index.download(file, consume, most=file.size or _LARGEST_FILE)
        mismatch = checker.mismatch()
    except OverLimit as error:
        mismatch = str(error)
    if mismatch:
        raise AuditError(f"{file.name} is not the file that the index lists: {mismatch}")
