"""One input file: opening it, hashing it, and noticing if it changes meanwhile."""

import contextlib
import hashlib
import os
import stat
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.sources.model import HashedFile
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.words import KIB

_BUFFER_SIZE = 16 * KIB  # It is filled anew for each member that is read by itself.
_HASH_STEP = 512 * KIB
_HASH_SPEED_UP = 4  # Hashing alone is about four times as fast as inflating.


class InputFile:
    """A file that the user named. Failing to read it ends the run."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.status = self._stat()
        self.size = self.status.st_size

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A handle for one job. A memory map would crash the process if the file shrank."""
        try:
            with self.path.open("rb", _BUFFER_SIZE) as file:
                yield file
        except OSError as error:
            raise self._unreadable(error) from None

    def hash_on(self, pool: Pool, then: Callable[[HashedFile], object]) -> None:
        pool.expect(self.size)
        pool.submit(lambda: then(self._hashed(pool)), cost=self.size // _HASH_SPEED_UP)

    def require_unchanged(self) -> None:
        if _identity(self._stat()) != _identity(self.status):
            raise AuditError(f"{self.path} changed while it was being read: wait until it is fully written")

    def _hashed(self, pool: Pool) -> HashedFile:
        digest = hashlib.sha256()
        step = min(_HASH_STEP, self.size + 1)
        with self.open() as file:
            while piece := file.read(step):
                digest.update(piece)
                pool.advance(len(piece))
        return HashedFile(self.path, self.size, digest.hexdigest())

    def _stat(self) -> os.stat_result:
        try:
            status = self.path.stat()
        except OSError as error:
            raise self._unreadable(error) from None
        if not stat.S_ISREG(status.st_mode):
            raise AuditError(f"cannot read {self.path}: it is not a regular file")
        return status

    def _unreadable(self, error: OSError) -> AuditError:
        return AuditError(f"cannot read {self.path}: {reason_of(error)}")


def hash_files(paths: Sequence[Path], workers: int | None, progress: Progress | None) -> list[HashedFile]:
    files = [InputFile(path) for path in paths]
    hashed: list[HashedFile] = []
    with Pool(workers, progress) as pool:
        for file in files:
            file.hash_on(pool, then=hashed.append)
    for file in files:
        file.require_unchanged()
    by_path = {file.path: file for file in hashed}
    return [by_path[path] for path in paths]


def _identity(status: os.stat_result) -> tuple[int, ...]:
    return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns
