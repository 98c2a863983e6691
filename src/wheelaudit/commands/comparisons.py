"""What `check` and `verify` both compare their files with: listings, attestations and the index."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from wheelaudit.commands.reading import Context
from wheelaudit.commands.request import Request
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.attestation_files import read_attestation
from wheelaudit.provenance.matching import Matching, match_listing
from wheelaudit.provenance.model import Artifact, Attestation, ListingRow
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs
from wheelaudit.sources.model import HashedFile

if TYPE_CHECKING:
    from wheelaudit.provenance.index import Index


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
