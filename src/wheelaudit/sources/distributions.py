"""Read wheels and sdists, all on one pool."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.member import Parsed
from wheelaudit.sources.model import Contents
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.zip_scan import ZipScan

if TYPE_CHECKING:
    from wheelaudit.sources.tar_scan import TarScan


def scan_distributions(
    paths: Sequence[Path],
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Contents]:
    """`meanwhile` runs on this thread once the pool has all its jobs."""
    sources = [InputFile(path) for path in paths]
    parsed: Parsed = {}
    scans = [_scan_for(source, parsed) for source in sources]
    with Pool(workers, progress) as pool:
        for source, scan in sorted(zip(sources, scans, strict=True), key=lambda pair: -pair[0].size):
            source.hash_on(pool)
            scan.start(pool)
        for scan in scans:
            if isinstance(scan, ZipScan):
                scan.read_metadata()
        meanwhile()
    return [scan.finish() for scan in scans]


def _scan_for(source: InputFile, parsed: Parsed) -> "ZipScan | TarScan":
    if source.path.name.lower().endswith((".whl", ".zip", ".egg")):
        return ZipScan(source, parsed)
    from wheelaudit.sources.tar_scan import TarScan

    return TarScan(source)
