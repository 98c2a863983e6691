"""May this be published?

The rules and all that they stand on are imported late: the workers should be inflating by then.
"""

import contextlib
import itertools
import os
import re
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

import click

from wheelaudit.cli.options import (
    FILE,
    Common,
    common_options,
    dependencies_option,
    optional_paths_argument,
    release_options,
    resolve_options,
    rule_options,
    split_commas,
    with_repository,
)
from wheelaudit.cli.output import (
    OUTCOME_FORMATS,
    exit_with_verdict,
    report_files,
    require_own_file,
    write_outcome,
)
from wheelaudit.cli.reading import Context, Request, listed_rows, open_index, read_files
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import read_text, write_atomically
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES, version_in_tag
from wheelaudit.sources.inputs import find_inputs

if TYPE_CHECKING:
    from wheelaudit.report import Outcome
    from wheelaudit.settings import Settings
_MANIFEST_LINE = re.compile(r"\\?[0-9a-fA-F]{64} [ *](?P<name>.+)")


class ManifestCommand(click.Command):
    """A command that withdraws the earlier manifest even when its arguments cannot be parsed."""

    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        given = list(args)  # Click consumes the list.
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:
            inputs = [*_paths_after("--digests", given), *_paths_after("--config", given)]
            for manifest in _paths_after("--write-manifest", given):
                with contextlib.suppress(AuditError):
                    withdraw_manifest(manifest, inputs)
            raise


def _paths_after(option: str, arguments: Sequence[str]) -> list[Path]:
    """The values of `--option FILE` and `--option=FILE`."""
    paths = [Path(value) for name, value in itertools.pairwise(arguments) if name == option]
    for argument in arguments:
        name, equals, value = argument.partition("=")
        if name == option and equals:
            paths.append(Path(value))
    return paths


def withdraw_manifest(manifest: Path, inputs: Sequence[Path]) -> None:
    """Call this first of all, so that no failure can leave an earlier manifest looking like an approval."""
    require_own_file(manifest, inputs)
    try:
        if not manifest.is_file():
            return
        if not _is_manifest(manifest):
            raise AuditError(f"will not overwrite {manifest}, which is not a manifest")
        manifest.resolve().unlink()
    except OSError as error:
        raise AuditError(f"cannot remove the earlier {manifest}: {reason_of(error)}") from None


def _is_manifest(path: Path) -> bool:
    """Whether it is `sha256sum`'s list of a release. An empty file, as `mktemp` leaves it, will do."""
    try:
        lines = read_text(path).split("\n")
    except AuditError:
        return False
    names = []
    for line in filter(str.strip, lines):
        row = _MANIFEST_LINE.fullmatch(line)
        if not row:
            return False
        names.append(row["name"].strip().lower())
    return not names or any(name.endswith(DISTRIBUTION_SUFFIXES) for name in names)


@click.command(cls=ManifestCommand, short_help="May this be published?")
@optional_paths_argument
@rule_options
@release_options
@dependencies_option
@resolve_options
@click.option("--baseline", multiple=True, type=click.Path(), help="An earlier release to compare with.")
@click.option(
    "--expect-version", metavar="VERSION", help="Fail on any other version. It may be a tag, such as v1.2."
)
@click.option(
    "--artifacts", type=FILE, metavar="DIR", help="Trace wheels and libraries to these build artifacts."
)
@click.option("--index", is_flag=True, help="Ask the index whether it would take the files.")
@click.option(
    "--write-manifest", "manifest", type=FILE, metavar="FILE", help="On a pass, list the files' SHA-256 here."
)
@click.option(
    "--add-waivers",
    "waiver_reason",
    metavar="REASON",
    help="Waive what fails today in the settings file, and check again.",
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
    resolve: bool | None,
    extras: tuple[str, ...],
    resolve_index: str | None,
    baseline: tuple[str, ...],
    expect_version: str | None,
    artifacts: Path | None,
    index: bool,
    manifest: Path | None,
    waiver_reason: str | None,
) -> None:
    """Check that wheels and sdists keep their promises. A PATH is a file, a folder or a glob.

    With no PATH, it checks the folder dist.

    \b
    Examples:
      wheelaudit check
      wheelaudit check dist --resolve
      wheelaudit check dist --add-waivers 'known in 1.2'
      wheelaudit check dist --baseline previous --with deps
      wheelaudit check dist --expect-version v1.2 --index --write-manifest SHA256SUMS
      wheelaudit check wheelhouse --partial --ignore 'pypi-*'
      wheelaudit check dist --format html=report.html --format sarif=report.sarif
    """
    manifests = [manifest] if manifest else []
    if manifest:
        withdraw_manifest(manifest, inputs=[*digests, common.config] if common.config else digests)
    if waiver_reason is not None and not waiver_reason.strip():
        raise AuditError("--add-waivers needs a reason")
    if waiver_reason and manifest:
        raise AuditError(
            "--add-waivers does not go with --write-manifest: read the waivers before you approve"
        )
    if not paths and not os.path.lexists("dist"):
        raise AuditError("nothing to check: there is no folder dist here, and no wheel or sdist was given")
    targets = common.destinations()
    reports = report_files(targets, other_files=[*digests, *manifests])

    def load_settings() -> "Settings":
        settings = with_repository(common.settings_with(select, ignore, strict), repository)
        return settings.with_resolving(resolve, split_commas(extras), resolve_index)

    request = Request(
        paths=paths or ["dist"],
        partial=partial,
        digests=digests,
        baseline=baseline,
        dependencies=dependencies,
        expected_version=expect_version,
        artifacts=artifacts,
        asks_index=index or index_url is not None,
        index_url=index_url,
        outputs=reports + manifests,
    )
    with common.context(load_settings) as context:
        outcome = check_release(request, context)
    if waiver_reason:
        from wheelaudit.cli.waiving import add_waivers

        if add_waivers(outcome, waiver_reason.strip()):
            with common.context(load_settings) as context:
                outcome = check_release(request, context)
    write_outcome(outcome, targets, common.verbosity)
    if manifest and outcome.report.passed:
        from wheelaudit.render.manifest import render_manifest

        write_atomically(manifest, render_manifest(outcome.report))
    exit_with_verdict(outcome)


def check_release(request: Request, context: Context) -> "Outcome":
    """Read the files and whatever they are to be compared with, and run the rules."""
    if request.expected_version is not None and not version_in_tag(request.expected_version):
        raise AuditError(
            f"the expected version {request.expected_version!r} is no version or tag such as v1.2"
        )
    inputs = find_inputs(request.paths, excluded=request.own_files)
    context.left_out.extend(inputs.left_out())
    rows, index = listed_rows(request), open_index(request)
    wheels = read_files(inputs.main, context, meanwhile=lambda: _load_rules(context))

    from wheelaudit.cli.gate import judge_release

    return judge_release(request, inputs, wheels, rows, index, context)


def _load_rules(context: Context) -> None:
    from wheelaudit.rules.engine import require_known_rules

    require_known_rules(context.settings)
