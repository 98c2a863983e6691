"""Read what the build jobs left: zips, unpacked folders and single files."""

import hashlib
from collections.abc import Sequence
from pathlib import Path

from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.provenance.builds import Builds
from wheelaudit.provenance.model import Artifact
from wheelaudit.provenance.trail import StoredBinary, Tracer
from wheelaudit.report import TrailStep
from wheelaudit.sources.collections import Collection, member_pieces, read_collections
from wheelaudit.sources.inputs import children
from wheelaudit.sources.pool import Progress

_HIDDEN_LIBRARY_FOLDERS = (".dylibs", ".libs")


def trace_artifacts(
    place: Path,
    wheels: Sequence[Distribution],
    *,
    excluded: Sequence[Path],
    partial: bool,
    workers: int | None,
    progress: Progress | None,
) -> tuple[list[Artifact], list[TrailStep]]:
    """The artifacts in `place`, and the trail from them to the wheels.

    `excluded` are files that play another part in this run, such as the artifacts' own listing.
    """
    collections = read_collections(_find_artifacts(place, excluded), workers, progress)
    artifacts = [_as_artifact(collection) for collection in collections]
    tracer = Tracer(Builds(artifacts), wheels)
    code_digests = {key: _code_digest(binaries) for key, binaries in tracer.code_to_read().items()}
    return artifacts, tracer.trace(code_digests, partial)


def _find_artifacts(place: Path, excluded: Sequence[Path]) -> list[Path]:
    try:
        if not place.is_dir():
            return [place]
        others = {path.resolve() for path in excluded}
        entries = children(place, lambda path: path.resolve() not in others)
        entries += [place / name for name in _HIDDEN_LIBRARY_FOLDERS if (place / name).is_dir()]
        paths = [path for entry in entries for path in _as_downloaded(entry)]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    if not paths:
        raise AuditError(f"{place} has no artifacts")
    return paths


def _as_downloaded(entry: Path) -> list[Path]:
    """download-artifact puts an artifact in a folder even if it unpacks nothing. That folder is no artifact."""
    if not entry.is_dir():
        return [entry]
    inner = children(entry, lambda _: True)
    if inner and all(path.is_file() and _is_whole_artifact(path) for path in inner):
        return inner
    own_zip = entry / f"{entry.name}.zip"
    return [own_zip, entry] if own_zip.is_file() else [entry]


def _is_whole_artifact(file: Path) -> bool:
    """A zip that was kept as it is, or a file that was never zipped and gave the artifact its name."""
    return file.suffix.lower() == ".zip" or file.name == file.parent.name


def _as_artifact(collection: Collection) -> Artifact:
    name = collection.path.name
    return Artifact(
        name=name.removesuffix(".zip") if collection.file else name,
        path=collection.path,
        file=collection.file,
        members=collection.members,
        problems=collection.problems,
    )


def _code_digest(binaries: Sequence[StoredBinary]) -> bytes:
    """One hash of the parts of these binaries that repair tools leave alone. This reads them again."""
    digest = hashlib.sha256()
    for place, member in binaries:
        code_ranges = member.binary.code_ranges if member.binary else ()
        piece_offset = 0
        for piece in member_pieces(place, member.name):
            for offset, size in code_ranges:
                start = max(0, offset - piece_offset)
                end = max(0, offset + size - piece_offset)
                digest.update(memoryview(piece)[start:end])
            piece_offset += len(piece)
    return digest.digest()
