"""Are these the very bytes that were built, audited or published?"""

from collections.abc import Iterator, Sequence
from pathlib import Path

import click

from wheelaudit.cli.options import (
    Common,
    common_options,
    paths_argument,
    release_options,
    rule_options,
    split_commas,
    with_repository,
)
from wheelaudit.cli.output import (
    OUTCOME_FORMATS,
    exit_with_verdict,
    report_files,
    write_outcome,
)
from wheelaudit.cli.reading import Context, Request, listed_rows, match_files, open_index, read_attestations
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name, member_matches
from wheelaudit.provenance.matching import Matching
from wheelaudit.provenance.model import ListingRow
from wheelaudit.release.model import Release
from wheelaudit.report import Outcome
from wheelaudit.rules import engine
from wheelaudit.rules.verdict import outcome_of
from wheelaudit.settings import Settings
from wheelaudit.sources.input_file import hash_files
from wheelaudit.sources.inputs import Inputs, children, files_in, find_files, visible_files_below
from wheelaudit.words import join_words


@click.command(short_help="Are these the bytes that were built, audited or published?")
@paths_argument
@rule_options
@release_options
@click.option(
    "--removed", multiple=True, metavar="GLOB", help="These listed files were taken out on purpose."
)
@click.option("--published", is_flag=True, help="Confirm that the index serves exactly these files.")
@common_options(*OUTCOME_FORMATS)
def verify(
    common: Common,
    paths: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool | None,
    partial: bool,
    digests: tuple[Path, ...],
    index_url: str | None,
    repository: str | None,
    removed: tuple[str, ...],
    published: bool,
) -> None:
    """Confirm files by their SHA-256, with none missing and none extra. No archive is opened.

    \b
    Examples:
      wheelaudit verify dist --digests SHA256SUMS
      wheelaudit verify dist --digests SHA256SUMS --removed '*macosx*'
      wheelaudit verify artifacts --digests run-artifacts.txt
      wheelaudit verify dist --published
    """

    def load_settings() -> Settings:
        return with_repository(common.settings_with(select, ignore, strict), repository)

    targets = common.destinations()
    request = Request(
        paths=paths,
        partial=partial,
        digests=digests,
        removed=split_commas(removed),
        asks_index=published or index_url is not None,
        index_url=index_url,
        outputs=report_files(targets, other_files=digests),
    )
    with common.context(load_settings) as context:
        outcome = verify_files(request, context)
    write_outcome(outcome, targets, common.verbosity)
    exit_with_verdict(outcome)


def verify_files(request: Request, context: Context) -> Outcome:
    """Hash the files, and compare them with listings, attestations or the index. No archive is opened."""
    engine.require_known_rules(context.settings)
    if request.removed and not request.digests:
        raise AuditError("--removed takes files out of a listing, so it needs --digests FILE")
    rows = listed_rows(request)
    inputs = _files_to_verify(request, rows)
    index = open_index(request)
    _require_something_to_verify(inputs, rows, asks_index=request.asks_index)
    files = hash_files(inputs.main, context.workers, context.progress)
    context.left_out.extend(inputs.left_out())
    listing = None
    if rows:
        listing = _without_removed(match_files(rows, files, inputs, context), request.removed, context)
    release = Release(
        settings=context.settings,
        partial=request.partial,
        files=files,
        listing=listing,
        attestations=read_attestations(inputs, context),
        index=index.projects(files) if index else {},
        published=request.asks_index,
    )
    return outcome_of("verify", release, context.left_out)


def _require_something_to_verify(inputs: Inputs, rows: Sequence[ListingRow], asks_index: bool) -> None:
    if not (rows or asks_index or inputs.attestations):
        raise AuditError("nothing to verify against: give --digests FILE or --published")
    folder_names = {folder.name for folder in inputs.folders}
    has_unpacked_artifacts = any(row.is_artifact and row.name in folder_names for row in rows)
    if not inputs.main and not has_unpacked_artifacts:
        raise AuditError("nothing to verify: no file was given")
    if asks_index and not any(project_of(path.name) for path in inputs.main):
        raise AuditError("nothing to look for on the index: no wheel or sdist was given")


def _files_to_verify(request: Request, rows: Sequence[ListingRow]) -> Inputs:
    """A listing of a whole tree, such as the build jobs' libraries, is compared with the whole tree."""
    artifacts = {row.name for row in rows if row.is_artifact}
    artifact_files = artifacts | {f"{name}.zip" for name in artifacts}

    def with_artifacts(folder: Path) -> Iterator[Path]:
        """actions/download-artifact gives each a folder of its own, even one that it does not unpack."""
        yield from files_in(folder)
        for inner in children(folder, Path.is_dir):
            yield from (file for file in children(inner, Path.is_file) if file.name in artifact_files)

    inputs = find_files(request.paths, with_artifacts if artifacts else files_in, request.own_files)
    if _lists_a_tree(rows, inputs):
        return find_files(request.paths, visible_files_below, request.own_files)
    return inputs


def _without_removed(listing: Matching, globs: Sequence[str], context: Context) -> Matching:
    """Excuse the absence of the listed files that `--removed` names. One that is still here is compared."""
    absent = []
    removed = []
    for row in listing.absent:
        if any(member_matches(row.name, glob) for glob in globs):
            removed.append(row.name)
        else:
            absent.append(row)
    if removed:
        context.left_out.append(f"Listed, but removed on purpose: {join_words(removed)}.")
    return listing._replace(absent=absent)


def _lists_a_tree(rows: Sequence[ListingRow], inputs: Inputs) -> bool:
    """Whether it names, in some folder, a file that is no distribution and was not found at the top."""
    found = {path.name for path in (*inputs.main, *inputs.side_files)}
    in_folders = {base_name(row.name) for row in rows if "/" in row.name}
    return any(not project_of(name) for name in in_folders - found)
