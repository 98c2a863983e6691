"""The request, the steps and the outcome that `check` and `verify` share."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit.commands.reading import Context
from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.attestations import statuses
from wheelaudit.provenance.matching import Matching, match_listing
from wheelaudit.provenance.model import Artifact, ListingRow
from wheelaudit.release.inspection import inspect_wheel
from wheelaudit.release.model import Release
from wheelaudit.report import Outcome
from wheelaudit.rules import engine
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs, PathArgument
from wheelaudit.sources.model import HashedFile

if TYPE_CHECKING:
    from wheelaudit.provenance.index import Index


class Request(NamedTuple):
    paths: Sequence[PathArgument]
    partial: bool = False
    digests: Sequence[Path] = ()
    baseline: Sequence[PathArgument] = ()
    artifacts: Path | None = None
    asks_index: bool = False
    index_url: str | None = None
    outputs: Sequence[Path] = ()  # This run's own, which a glob may have picked up from the last run.

    @property
    def excluded(self) -> list[Path]:
        """The files that are not to be judged, wherever they lie."""
        return [*self.digests, *self.outputs]


def listed_rows(request: Request) -> list[ListingRow]:
    if not request.digests:
        return []
    from wheelaudit.provenance.listings import read_listings

    return read_listings(request.digests, request.partial)


def open_index(request: Request) -> "Index | None":
    if not request.asks_index:
        return None
    from wheelaudit.provenance.index import Index

    return Index(request.index_url)


def match_files(
    rows: list[ListingRow],
    files: list[HashedFile],
    inputs: Inputs,
    artifacts: Sequence[Artifact],
    context: Context,
) -> Matching:
    """Side files need not be listed. With artifacts, each kind of listing speaks for its own kind of file."""
    names = {base_name(row.name) for row in rows}
    side_files = hash_files([path for path in inputs.side_files if path.name in names], context.workers, None)
    # A wheel that lies among the artifacts must not stand in for one that a manifest wants in the release.
    wanted = {base_name(row.name) for row in rows if not row.is_artifact and project_of(base_name(row.name))}
    zips = [artifact.file for artifact in artifacts if artifact.file and artifact.file.name not in wanted]
    folders = [*inputs.folders, *(artifact.path for artifact in artifacts if not artifact.file)]
    matching = match_listing([*files, *side_files, *zips], folders, rows)
    kinds = {row.is_artifact for row in rows}
    excused: set[HashedFile] = set()
    if kinds == {False}:
        excused = set(zips)
    elif kinds == {True} and artifacts:
        excused = set(files)
    unpacked = {row.name for row in matching.unpacked}
    unlisted = [
        file for file in matching.unlisted if file not in excused and file.path.parent.name not in unpacked
    ]
    return matching._replace(unlisted=unlisted)


def _size_limit(wheel: Distribution) -> int | None:
    limits = [block.max_size for block in wheel.expectations if block.max_size and not block.member]
    if not wheel.settings.ignores("pypi-size"):
        limits.append(wheel.settings.pypi_size_limit)
    return min(limits, default=None)


def outcome_of(command: Literal["check", "verify"], release: Release) -> Outcome:
    limits = {wheel.name: _size_limit(wheel) for wheel in release.wheels}
    return Outcome(
        command,
        engine.judge(release),
        strict=release.settings.strict,
        partial=release.partial,
        rules=engine.describe_rules(),
        paths={file.name: file.path.as_posix() for file in release.files},
        settings_path=release.settings.source,
        inspections=tuple(map(inspect_wheel, release.wheels)),
        size_limits={name: limit for name, limit in limits.items() if limit},
        matrix=None if release.matrix is None else tuple(release.matrix),
        changes=None if release.changes is None else tuple(release.changes),
        trail=None if release.trail is None else tuple(release.trail),
        attestations=tuple(statuses(release.attestations, release.files)),
    )
