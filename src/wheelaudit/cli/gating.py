"""The commands that pass or fail a release: check and verify."""

import dataclasses
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelaudit.cli.manifest import ManifestCommand, withdraw_manifest
from wheelaudit.cli.options import (
    FILE,
    Common,
    common_options,
    dependencies_option,
    paths_argument,
    rule_options,
    split_commas,
    with_options,
)
from wheelaudit.cli.outcome import OUTCOME_FORMATS, exit_with_verdict, write_outcome
from wheelaudit.cli.output import Destination, require_own_file
from wheelaudit.files import write_atomically

if TYPE_CHECKING:
    from wheelaudit.settings import Settings

_release_options = with_options(
    click.option("--partial", is_flag=True, help="These are only some of the release's files."),
    click.option(
        "--digests",
        multiple=True,
        type=FILE,
        metavar="FILE",
        help="Checksums or a GitHub artifact list to compare with.",
    ),
    click.option("--index-url", metavar="URL", help="Ask this index (its /simple/ address), not PyPI."),
    click.option(
        "--repository", metavar="OWNER/NAME", help="Verify that this repository signed the attestations."
    ),
)


@click.command(cls=ManifestCommand, short_help="May this be published?")
@paths_argument
@rule_options
@_release_options
@dependencies_option
@click.option("--baseline", multiple=True, type=click.Path(), help="An earlier release to compare with.")
@click.option(
    "--artifacts", type=FILE, metavar="DIR", help="Trace wheels and libraries to these build artifacts."
)
@click.option("--index", is_flag=True, help="Ask the index whether it would take the files.")
@click.option(
    "--write-manifest", "manifest", type=FILE, metavar="FILE", help="On a pass, list the files' SHA-256 here."
)
@common_options(*OUTCOME_FORMATS)
def check(
    common: Common,
    paths: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool | None,
    partial: bool,
    digests: tuple[Path, ...],
    index_url: str | None,
    repository: str | None,
    dependencies: tuple[str, ...],
    baseline: tuple[str, ...],
    artifacts: Path | None,
    index: bool,
    manifest: Path | None,
) -> None:
    """Check that wheels and sdists keep their promises. A PATH is a file, a folder or a glob.

    \b
    Examples:
      wheelaudit check dist/*
      wheelaudit check dist --baseline previous --with deps
      wheelaudit check dist --index --write-manifest SHA256SUMS
      wheelaudit check wheelhouse --partial --ignore 'pypi-*'
      wheelaudit check dist --format html=report.html --format sarif=report.sarif
    """
    manifests = [manifest] if manifest else []
    if manifest:
        withdraw_manifest(manifest, inputs=[*digests, common.config] if common.config else digests)
    targets = common.destinations()
    reports = _report_files(targets, other_files=[*digests, *manifests])

    from wheelaudit.commands import check as job
    from wheelaudit.commands.request import Request

    def load_settings() -> "Settings":
        return _with_repository(common.settings_with(select, ignore, strict), repository)

    request = Request(
        paths=paths,
        partial=partial,
        digests=digests,
        baseline=baseline,
        dependencies=dependencies,
        artifacts=artifacts,
        asks_index=index or index_url is not None,
        index_url=index_url,
        outputs=reports + manifests,
    )
    with common.context(load_settings) as context:
        outcome = job.check(request, context)
    write_outcome(outcome, targets, common.verbosity)
    if manifest and outcome.report.passed:
        from wheelaudit.render.manifest import render_manifest

        write_atomically(manifest, render_manifest(outcome.report))
    exit_with_verdict(outcome)


@click.command(short_help="Are these the bytes that were built, audited or published?")
@paths_argument
@rule_options
@_release_options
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
    from wheelaudit.commands import verify as job
    from wheelaudit.commands.request import Request

    def load_settings() -> "Settings":
        return _with_repository(common.settings_with(select, ignore, strict), repository)

    targets = common.destinations()
    request = Request(
        paths=paths,
        partial=partial,
        digests=digests,
        removed=split_commas(removed),
        asks_index=published or index_url is not None,
        index_url=index_url,
        outputs=_report_files(targets, other_files=digests),
    )
    with common.context(load_settings) as context:
        outcome = job.verify(request, context)
    write_outcome(outcome, targets, common.verbosity)
    exit_with_verdict(outcome)


def _with_repository(settings: "Settings", repository: str | None) -> "Settings":
    from wheelaudit.config.keys import find_repository

    if repository is None:
        return settings
    return dataclasses.replace(settings, repository=find_repository(repository))


def _report_files(targets: Sequence[Destination], other_files: Sequence[Path]) -> list[Path]:
    """The files that the reports go to, none of which may be one of the run's other files."""
    reports = [target.path for target in targets if target.path]
    for report in reports:
        require_own_file(report, other_files)
    return reports
