"""The steps that the commands share: reading their files, and what those are compared with."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.attestations import read_attestation
from wheelaudit.provenance.matching import Matching, match_listing
from wheelaudit.provenance.model import Artifact, Attestation, ListingRow
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs, PathArgument, find_inputs
from wheelaudit.sources.model import HashedFile
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.reading import scan_distributions

if TYPE_CHECKING:
    from wheelaudit.provenance.index import Index

if TYPE_CHECKING:
    from wheelaudit.distribution import Distribution
    from wheelaudit.settings import Settings


class Request(NamedTuple):
    paths: Sequence[PathArgument]
    partial: bool = False
    digests: Sequence[Path] = ()
    removed: Sequence[str] = ()  # Globs for listed files that were taken out on purpose.
    baseline: Sequence[PathArgument] = ()
    dependencies: Sequence[PathArgument] = ()
    artifacts: Path | None = None
    asks_index: bool = False
    index_url: str | None = None
    expected_version: str | None = None  # Or a tag.
    outputs: Sequence[Path] = ()  # This run's own, which a glob may have picked up from the last run.

    @property
    def own_files(self) -> list[Path]:
        """The files that play another part in this run, and are not to be judged wherever they lie."""
        return [*self.digests, *self.outputs]


@dataclass(frozen=True)
class Context:
    """What every command runs with."""

    load_settings: "Callable[[], Settings]"
    workers: int | None = None
    progress: Progress | None = None
    say: Callable[[str], None] | None = None  # Tells of a long wait before it begins.
    left_out: list[str] = field(default_factory=list)  # The steps add a sentence on whatever they pass over.

    @functools.cached_property
    def settings(self) -> "Settings":
        """Loaded on first use, so that workers can start to inflate before that."""
        return self.load_settings()


def read_files(
    paths: Sequence[Path], context: Context, meanwhile: Callable[[], object] | None = None
) -> "list[Distribution]":
    """Read wheels and sdists. The settings are loaded, and `meanwhile` runs, while the workers are busy."""

    def prepare() -> None:
        _ = context.settings
        if meanwhile:
            meanwhile()

    scanned = scan_distributions(paths, context.workers, context.progress, prepare)
    from wheelaudit.distribution import Distribution  # Not before the workers have started.

    files = [Distribution(contents, context.settings) for contents in scanned]
    sdists = {
        file.release_name: file for file in files if file.contents.kind == "sdist" and file.is_read_in_full
    }
    return [
        Distribution(file.contents, context.settings, sdist=sdists.get(file.release_name))
        if file.contents.is_wheel
        else file
        for file in files
    ]


def read_wheels(arguments: Iterable[PathArgument], context: Context) -> "list[Distribution]":
    """Read the wheels and sdists that these files, folders and globs give."""
    inputs = find_inputs(arguments)
    context.left_out.extend(inputs.left_out())
    return read_files(inputs.main, context)


def require_readable(wheels: "Sequence[Distribution]", role: str = "") -> None:
    """For a command that needs a wheel, and has no findings in which to say that part of a file is unread."""
    for wheel in wheels:
        require_wholly_read(wheel)
    if not any(wheel.contents.is_wheel for wheel in wheels):
        raise AuditError(f"no wheel was given {role}".rstrip())


def require_wholly_read(distribution: "Distribution") -> None:
    for problem in distribution.contents.errors:
        if problem.hides_content:
            raise AuditError(f"cannot read all of {distribution.name}: {problem}")


def listed_rows(request: Request) -> list[ListingRow]:
    """The rows of every `--digests` file."""
    if not request.digests:
        return []
    from wheelaudit.provenance.listings import read_listings  # Most runs have no listing.

    return read_listings(request.digests, request.partial)


def open_index(request: Request) -> "Index | None":
    if not request.asks_index:
        return None
    from wheelaudit.provenance.index import Index  # It needs an extra.

    return Index(request.index_url)


def read_attestations(inputs: Inputs, context: Context) -> list[Attestation]:
    return [read_attestation(path, context.settings.repository) for path in inputs.attestations]


def match_files(
    rows: Sequence[ListingRow],
    files: Sequence[HashedFile],
    inputs: Inputs,
    context: Context,
    artifacts: Sequence[Artifact] = (),
) -> Matching:
    """Side files need not be listed. With artifacts, each kind of listing speaks for its own kind of file."""
    listed_names = {base_name(row.name) for row in rows}
    listed_side_files = [path for path in inputs.side_files if path.name in listed_names]
    side_files = hash_files(listed_side_files, context.workers, None)
    artifact_files = _artifact_files(artifacts, rows)
    artifact_folders = [artifact.path for artifact in artifacts if not artifact.file]
    matching = match_listing(
        [*files, *side_files, *artifact_files], [*inputs.folders, *artifact_folders], rows
    )

    excused: set[HashedFile] = set()
    if not any(row.is_artifact for row in rows):
        excused = set(artifact_files)
    elif artifacts and all(row.is_artifact for row in rows):
        excused = set(files)
    unpacked = {row.name for row in matching.unpacked}
    unlisted = [
        file for file in matching.unlisted if file not in excused and file.path.parent.name not in unpacked
    ]
    return matching._replace(unlisted=unlisted)


def _artifact_files(artifacts: Sequence[Artifact], rows: Sequence[ListingRow]) -> list[HashedFile]:
    """A wheel that lies among the artifacts must not stand in for one that a manifest wants in the release."""
    listed_files = {base_name(row.name) for row in rows if not row.is_artifact}
    distributions = set(filter(project_of, listed_files))
    return [
        artifact.file for artifact in artifacts if artifact.file and artifact.file.name not in distributions
    ]
