"""Read files that are no distributions: any ZIP archive, a folder, or one file by itself."""

import functools
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.errors import AuditError, Malformed, reason_of
from wheelaudit.problems import Problem
from wheelaudit.sizes import MIB
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import files_below
from wheelaudit.sources.member import MemberReader, Parsed
from wheelaudit.sources.model import HashedFile, Member
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.zip_scan import ZipScan, read_member


class Collection(NamedTuple):
    path: Path
    file: HashedFile | None  # None for a folder.
    members: tuple[Member, ...]
    problems: tuple[Problem, ...]


def read_collections(
    paths: Sequence[Path], workers: int | None = None, progress: Progress | None = None
) -> list[Collection]:
    """A folder's members are its files, by their relative names. A wheel or any other file is its only member."""
    parsed: Parsed = {}
    try:
        scans = [_Zipped(path, parsed) if _is_zip(path) else _Loose(path, parsed) for path in paths]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    with Pool(workers, progress) as pool:
        for scan in scans:
            scan.start(pool)
    return [scan.finish() for scan in scans]


def _is_zip(path: Path) -> bool:
    """`gh api` saves an artifact under whatever name it is given."""
    if not path.is_file() or path.suffix.lower() in (".whl", ".zip"):
        return path.is_file() and path.suffix.lower() == ".zip"
    with path.open("rb") as file:
        return file.read(4) == b"PK\3\4"


class _Zipped:
    def __init__(self, path: Path, parsed: Parsed) -> None:
        self._source = InputFile(path)
        self._scan = ZipScan(self._source, parsed)

    def start(self, pool: Pool) -> None:
        self._source.hash_on(pool)
        self._scan.start(pool)

    def finish(self) -> Collection:
        read = self._scan.finish()
        problems = tuple(each for each in read.problems if each.hides_content)
        return Collection(read.file.path, read.file, read.members, problems)


class _Loose:
    def __init__(self, path: Path, parsed: Parsed) -> None:
        self._path, self._parsed, self._is_folder = path, parsed, path.is_dir()
        root, files = (path, files_below(path)) if self._is_folder else (path.parent, iter([path]))
        self._sources = {file.relative_to(root).as_posix(): InputFile(file) for file in files}
        self._members: dict[str, Member] = {}
        self._problems: list[Problem] = []

    def start(self, pool: Pool) -> None:
        for name, source in self._sources.items():
            pool.expect(source.size)
            pool.submit(functools.partial(self._read, name, source, pool), source.size)

    def _read(self, name: str, source: InputFile, pool: Pool) -> None:
        with source.open() as file:
            try:
                self._members[name] = MemberReader(file, pool, self._parsed, self._problems).read_whole_file(
                    name, source.size
                )
            except Malformed:
                raise AuditError(f"{source.path} changed while it was being read") from None

    def finish(self) -> Collection:
        files = [
            source.finish()._replace(sha256=self._members[name].sha256.hex())
            for name, source in self._sources.items()
        ]
        members = tuple(self._members[name] for name in self._sources)
        file = None if self._is_folder else files[0]
        return Collection(self._path, file, members, tuple(sorted(self._problems)))


def member_pieces(place: Path, name: str) -> Iterator[bytes]:
    if place.is_dir() or place.name == name:
        with InputFile(place / name if place.is_dir() else place).open() as file:
            yield from iter(lambda: file.read(MIB), b"")
        return
    try:
        yield from read_member(place, name)
    except Malformed:
        raise AuditError(f"{place} changed while it was being read") from None
