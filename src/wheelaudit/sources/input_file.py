"""One input file: opening it, hashing it, and noticing if it changes meanwhile."""

import contextlib
import hashlib
import stat
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import BinaryIO

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.sizes import KIB
from wheelaudit.sources.model import HashedFile
from wheelaudit.sources.pool import Pool, Progress


class InputFile:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._identity = self._identify()
        self.size = self._identity[0]
        self._sha256 = ""

    def _identify(self) -> tuple[int, ...]:
        with self._naming_errors():
            status = self.path.stat()
        if not stat.S_ISREG(status.st_mode):
            raise AuditError(f"cannot read {self.path}: it is not a regular file")
        return status.st_size, status.st_ino, status.st_mtime_ns, status.st_ctime_ns

    @contextlib.contextmanager
    def _naming_errors(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise AuditError(f"cannot read {self.path}: {reason_of(error)}") from None

    @contextlib.contextmanager
    def open(self) -> Iterator[BinaryIO]:
        """A handle for one job. A memory map would crash the process if the file shrank."""
        with self._naming_errors(), self.path.open("rb", 64 * KIB) as file:
            yield file

    def hash_on(self, pool: Pool) -> None:
        def hash_file() -> None:
            digest = hashlib.sha256()
            with self.open() as file:
                while piece := file.read(min(512 * KIB, self.size + 1)):
                    digest.update(piece)
                    pool.advance(len(piece))
            self._sha256 = digest.hexdigest()

        pool.expect(self.size)
        pool.submit(hash_file, cost=self.size // 4)  # Hashing alone is about four times as fast as inflating.

    def finish(self) -> HashedFile:
        if self._identify() != self._identity:
            raise AuditError(f"{self.path} changed while it was being read: wait until it is fully written")
        return HashedFile(self.path, self.size, self._sha256)


def hash_files(paths: Sequence[Path], workers: int | None, progress: Progress | None) -> list[HashedFile]:
    sources = [InputFile(path) for path in paths]
    with Pool(workers, progress) as pool:
        for source in sources:
            source.hash_on(pool)
    return [source.finish() for source in sources]
