"""Read what the build jobs left: zips, unpacked folders and single files."""

import functools
import hashlib
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError, Malformed, reason_of
from wheelaudit.problems import Problem
from wheelaudit.provenance.builds import Builds
from wheelaudit.provenance.model import Artifact
from wheelaudit.provenance.trail import StoredBinary, Tracer
from wheelaudit.report import TrailStep
from wheelaudit.sizes import MIB
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import children, files_below
from wheelaudit.sources.member import MemberReader, Parsed
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.zip_scan import ZipScan, read_member


def trace_artifacts(
    place: Path,
    wheels: Sequence[Distribution],
    *,
    excluded: Sequence[Path],
    partial: bool,
    workers: int | None,
    progress: Progress | None,
) -> tuple[list[Artifact], list[TrailStep]]:
    """The artifacts in `place`, and the trail from them to the wheels."""
    artifacts = scan_artifacts(place, excluded, workers, progress)
    tracer = Tracer(Builds(artifacts), wheels)
    code_digests = {key: _code_digest(binaries) for key, binaries in tracer.code_to_read().items()}
    return artifacts, tracer.trace(code_digests, partial)


def scan_artifacts(
    place: Path, excluded: Sequence[Path], workers: int | None, progress: Progress | None
) -> list[Artifact]:
    """`aside` are files that play another part in this run, such as the artifacts' own listing."""
    parsed: Parsed = {}
    try:
        others = {path.resolve() for path in excluded}
        paths = children(place, lambda path: path.resolve() not in others) if place.is_dir() else [place]
        scans = [
            _ZipArtifact(path, parsed) if _is_zip(path) else _LooseArtifact(path, parsed) for path in paths
        ]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    if not scans:
        raise AuditError(f"{place} has no artifacts")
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


class _ZipArtifact:
    def __init__(self, path: Path, parsed: Parsed) -> None:
        self._source = InputFile(path)
        self._scan = ZipScan(self._source, parsed)

    def start(self, pool: Pool) -> None:
        self._source.hash_on(pool)
        self._scan.start(pool)

    def finish(self) -> Artifact:
        read = self._scan.finish()
        problems = tuple(each for each in read.problems if each.hides_content)
        return Artifact(read.name.removesuffix(".zip"), read.file.path, read.file, read.members, problems)


class _LooseArtifact:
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

    def finish(self) -> Artifact:
        files = [
            source.finish()._replace(sha256=self._members[name].sha256.hex())
            for name, source in self._sources.items()
        ]
        members = tuple(self._members[name] for name in self._sources)
        file = None if self._is_folder else files[0]
        return Artifact(self._path.name, self._path, file, members, tuple(sorted(self._problems)))


def _code_digest(binaries: Sequence[StoredBinary]) -> bytes:
    """One hash of the parts of these binaries that repair tools leave alone. This reads them again."""
    digest = hashlib.sha256()
    for place, member in binaries:
        ranges = member.binary.code_ranges if member.binary else ()
        offset = 0
        for piece in _pieces(place, member.name):
            for start, size in ranges:
                digest.update(memoryview(piece)[max(0, start - offset) : max(0, start + size - offset)])
            offset += len(piece)
    return digest.digest()


def _pieces(place: Path, name: str) -> Iterator[bytes]:
    if place.is_dir() or place.name == name:
        with InputFile(place / name if place.is_dir() else place).open() as file:
            yield from iter(lambda: file.read(MIB), b"")
        return
    try:
        yield from read_member(place, name)
    except Malformed:
        raise AuditError(f"{place} changed while it was being read") from None
