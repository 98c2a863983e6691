"""Read wheels and sdists, all on one pool."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Protocol

from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.member import FullPass
from wheelaudit.sources.model import Contents
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.zip_scan import ZipScan

_ZIP_SUFFIXES = (".whl", ".zip", ".egg")


class _Started(Protocol):
    def finish(self) -> Contents: ...


def scan_distributions(
    paths: Sequence[Path],
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Contents]:
    """The contents of each file, in order. `meanwhile` runs on this thread once the pool has all its jobs."""
    files = [InputFile(path) for path in paths]
    scans: dict[InputFile, _Started] = {}
    with Pool(workers, progress) as pool:
        full_pass = FullPass(pool)
        for file in sorted(files, key=lambda file: file.size, reverse=True):
            file.hash_on(pool)
            scans[file] = _start(file, full_pass)
        for scan in scans.values():
            if isinstance(scan, ZipScan):
                scan.read_metadata()
        meanwhile()
    return [scans[file].finish() for file in files]


def _start(file: InputFile, full_pass: FullPass) -> _Started:
    if file.path.name.lower().endswith(_ZIP_SUFFIXES):
        scan = ZipScan(file)
        scan.start(full_pass)
        return scan
    from wheelaudit.sources.tar_scan import TarScan  # With tarfile and gzip it takes 5 ms.

    return TarScan(file, full_pass.pool)
