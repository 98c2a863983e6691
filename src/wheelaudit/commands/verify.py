"""Are these the very bytes that were built, audited or published?"""

from pathlib import Path

from wheelaudit.commands.gate import Request, listed_rows, match_files, open_index, outcome_of
from wheelaudit.commands.reading import Context
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.attestation_files import read_attestation
from wheelaudit.provenance.model import ListingRow
from wheelaudit.release.model import Release
from wheelaudit.report import Outcome
from wheelaudit.rules import engine
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs, find_inputs


def verify(request: Request, context: Context) -> Outcome:
    """No archive is opened."""
    settings = context.settings
    engine.require_known_rules(settings)
    rows = listed_rows(request)
    inputs = _files_to_verify(request, rows)
    index = open_index(request)
    if not (rows or index or inputs.attestations):
        raise AuditError("nothing to verify against: give --digests FILE or --published")
    may_be_unpacked = len(inputs.folders) > 1 and any(row.is_artifact for row in rows)
    if not inputs.main and not may_be_unpacked:
        raise AuditError("nothing to verify: no file was given")
    if index and not any(project_of(path.name) for path in inputs.main):
        raise AuditError("nothing to look for on the index: no wheel or sdist was given")
    files = hash_files(inputs.main, context.workers, context.progress)
    release = Release(
        settings,
        request.partial,
        files,
        listing=match_files(rows, files, inputs, (), context) if rows else None,
        attestations=[read_attestation(path, settings.repository) for path in inputs.attestations],
        index=index.projects(files) if index else {},
        published=bool(index),
    )
    return outcome_of("verify", release)


def _files_to_verify(request: Request, rows: list[ListingRow]) -> Inputs:
    """A listing of a whole tree, such as the build jobs' libraries, is compared with the whole tree."""
    inputs = find_inputs(request.paths, distributions_only=False, excluded=request.excluded)
    here = {path.name for path in (*inputs.main, *inputs.side_files)}
    nested = {base_name(row.name) for row in rows if "/" in row.name} - here
    if all(map(project_of, nested)):
        return inputs
    searched: set[Path] = set()
    while inner := {folder for folder in inputs.folders if not folder.is_symlink()} - searched:
        searched |= inner
        inputs = find_inputs(
            [*request.paths, *sorted(searched)], distributions_only=False, excluded=request.excluded
        )
    return inputs
