"""Are these the very bytes that were built, audited or published?"""

from collections.abc import Sequence
from pathlib import Path

from wheelaudit.commands import comparisons
from wheelaudit.commands.gate import outcome_of
from wheelaudit.commands.reading import Context
from wheelaudit.commands.request import Request
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.model import ListingRow
from wheelaudit.release.model import Release
from wheelaudit.report import Outcome
from wheelaudit.rules import engine
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs, find_inputs


def verify(request: Request, context: Context) -> Outcome:
    """Hash the files, and compare them with listings, attestations or the index. No archive is opened."""
    engine.require_known_rules(context.settings)
    rows = comparisons.listed_rows(request)
    inputs = _files_to_verify(request, rows)
    index = comparisons.open_index(request)
    _require_something_to_verify(inputs, rows, asks_index=request.asks_index)
    files = hash_files(inputs.main, context.workers, context.progress)
    release = Release(
        settings=context.settings,
        partial=request.partial,
        files=files,
        listing=comparisons.match_files(rows, files, inputs, context) if rows else None,
        attestations=comparisons.read_attestations(inputs, context),
        index=index.projects(files) if index else {},
        published=request.asks_index,
    )
    return outcome_of("verify", release)


def _require_something_to_verify(inputs: Inputs, rows: Sequence[ListingRow], asks_index: bool) -> None:
    if not (rows or asks_index or inputs.attestations):
        raise AuditError("nothing to verify against: give --digests FILE or --published")
    may_be_unpacked = len(inputs.folders) > 1 and any(row.is_artifact for row in rows)
    if not inputs.main and not may_be_unpacked:
        raise AuditError("nothing to verify: no file was given")
    if asks_index and not any(project_of(path.name) for path in inputs.main):
        raise AuditError("nothing to look for on the index: no wheel or sdist was given")


def _files_to_verify(request: Request, rows: Sequence[ListingRow]) -> Inputs:
    """A listing of a whole tree, such as the build jobs' libraries, is compared with the whole tree."""
    inputs = find_inputs(request.paths, distributions_only=False, excluded=request.own_files)
    if not _lists_a_tree(rows, inputs):
        return inputs
    searched: set[Path] = set()
    while True:
        folders = {folder for folder in inputs.folders if not folder.is_symlink()}
        if folders <= searched:
            return inputs
        searched |= folders
        paths = [*request.paths, *sorted(searched)]
        inputs = find_inputs(paths, distributions_only=False, excluded=request.own_files)


def _lists_a_tree(rows: Sequence[ListingRow], inputs: Inputs) -> bool:
    """Whether it names, in some folder, a file that is no distribution and was not found at the top."""
    found = {path.name for path in (*inputs.main, *inputs.side_files)}
    in_folders = {base_name(row.name) for row in rows if "/" in row.name}
    return any(not project_of(name) for name in in_folders - found)
