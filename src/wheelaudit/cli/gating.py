"""The commands that pass or fail: check and verify."""

import contextlib
import dataclasses
import itertools
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NoReturn

import click

from wheelaudit.cli.options import (
    FILE,
    Common,
    common_options,
    complete_rule,
    paths_argument,
    split_commas,
    with_options,
)
from wheelaudit.cli.output import Destination, complain, emit, require_own_file
from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import decode, write_atomically

if TYPE_CHECKING:
    from wheelaudit.report import Outcome
    from wheelaudit.settings import Settings

_FORMATS = ("text", "json", "markdown", "github", "sarif", "html")

_gate_options = with_options(
    click.option(
        "--select",
        multiple=True,
        metavar="RULE",
        shell_complete=complete_rule,
        help="Run only these rules. Takes globs.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="RULE",
        shell_complete=complete_rule,
        help="Skip these rules. Takes globs.",
    ),
    click.option("--strict/--no-strict", default=None, help="Fail on warnings too."),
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


class _Check(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        words = [part for word in args for part in (word.split("=", 1) if word.startswith("--") else [word])]
        try:
            return super().parse_args(ctx, args)
        except click.UsageError:  # This is a failed run too.
            pairs = list(itertools.pairwise(words))
            inputs = [Path(value) for option, value in pairs if option in ("--digests", "--config")]
            for path in (Path(value) for option, value in pairs if option == "--write-manifest"):
                with contextlib.suppress(AuditError):
                    _withdraw_manifest(path, inputs)
            raise


@click.command(cls=_Check, short_help="May this be published?")
@paths_argument
@_gate_options
@click.option("--baseline", multiple=True, type=click.Path(), help="An earlier release to compare with.")
@click.option(
    "--artifacts", type=FILE, metavar="DIR", help="Trace wheels and libraries to these build artifacts."
)
@click.option("--index", is_flag=True, help="Ask the index whether it would take the files.")
@click.option(
    "--write-manifest", "manifest", type=FILE, metavar="FILE", help="On a pass, list the files' SHA-256 here."
)
@common_options(*_FORMATS)
def check(
    common: Common,
    paths: tuple[str, ...],
    partial: bool,
    digests: tuple[Path, ...],
    baseline: tuple[str, ...],
    artifacts: Path | None,
    index: bool,
    index_url: str | None,
    manifest: Path | None,
    **choices: Any,
) -> None:
    """Check that wheels and sdists keep their promises. A PATH is a file, a folder or a glob.

    \b
    Examples:
      wheelaudit check dist/*
      wheelaudit check dist --index --write-manifest SHA256SUMS
      wheelaudit check wheelhouse --partial --ignore 'pypi-*'
      wheelaudit check dist --format html=report.html --format sarif=report.sarif
    """
    if manifest:
        _withdraw_manifest(manifest, [*digests, *filter(None, [common.config])])
    targets, outputs = _plan_output(common, digests, manifest)
    with common.context(_settings(common, **choices)) as context:
        from wheelaudit.commands import check as job
        from wheelaudit.commands.gate import Request

        asks_index = index or index_url is not None
        request = Request(paths, partial, digests, baseline, artifacts, asks_index, index_url, outputs)
        outcome = job.check(request, context)
    _finish(outcome, targets, common, manifest)


@click.command(short_help="Are these the bytes that were built, audited or published?")
@paths_argument
@_gate_options
@click.option("--published", is_flag=True, help="Confirm that the index serves exactly these files.")
@common_options(*_FORMATS)
def verify(
    common: Common,
    paths: tuple[str, ...],
    partial: bool,
    digests: tuple[Path, ...],
    published: bool,
    index_url: str | None,
    **choices: Any,
) -> None:
    """Confirm files by their SHA-256, with none missing and none extra. No archive is opened.

    \b
    Examples:
      wheelaudit verify dist --digests SHA256SUMS
      wheelaudit verify artifacts --digests run-artifacts.txt
      wheelaudit verify dist --published
    """
    targets, outputs = _plan_output(common, digests, None)
    # A selection of rules that was written for `check` must not leave this with nothing to compare.
    settings = _settings(common, **choices)
    if not choices["select"]:
        settings = dataclasses.replace(settings, select=())
    with common.context(settings) as context:
        from wheelaudit.commands import verify as job
        from wheelaudit.commands.gate import Request

        asks_index = published or index_url is not None
        request = Request(
            paths, partial, digests, asks_index=asks_index, index_url=index_url, outputs=outputs
        )
        outcome = job.verify(request, context)
    _finish(outcome, targets, common, None)


def _settings(
    common: Common, select: Sequence[str], ignore: Sequence[str], strict: bool | None, repository: str | None
) -> "Settings":
    from wheelaudit.config import find_repository

    settings = common.settings().with_options(split_commas(select), split_commas(ignore), strict)
    if repository is None:
        return settings
    return dataclasses.replace(settings, repository=find_repository(repository))


def _plan_output(
    common: Common, digests: Sequence[Path], manifest: Path | None
) -> tuple[list[Destination], list[Path]]:
    targets = common.destinations()
    reports = [each.path for each in targets if each.path]
    others = [manifest] if manifest else []
    for path in reports:
        require_own_file(path, [*digests, *others])
    return targets, reports + others


def _withdraw_manifest(manifest: Path, inputs: Sequence[Path]) -> None:
    """First of all, so that no failure can leave an earlier manifest looking like this run's approval."""
    require_own_file(manifest, inputs)
    try:
        if manifest.is_file():
            with manifest.open("rb") as file:
                is_binary = "\0" in decode(file.read(1024))
            if is_binary or manifest.name == "wheelaudit.toml":  # Inputs that no option names one by one.
                raise AuditError(f"will not overwrite {manifest}, which is not a manifest")
            manifest.resolve().unlink()
    except OSError as error:
        raise AuditError(f"cannot remove the earlier {manifest}: {reason_of(error)}") from None


def _finish(
    outcome: "Outcome", targets: Sequence[Destination], common: Common, manifest: Path | None
) -> NoReturn:
    if common.verbosity > 0 and outcome.settings_path:
        complain(f"settings from {outcome.settings_path}")
    renderers = {each.format: _renderer(each.format) for each in targets}
    emit(targets, renderers, outcome, common.verbosity)
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and any(each.format == "github" for each in targets):
        _append_summary(Path(summary), outcome, common.verbosity)
    if manifest and outcome.report.passed:
        from wheelaudit.render.manifest import render_manifest

        write_atomically(manifest, render_manifest(outcome.report))
    raise click.exceptions.Exit(0 if outcome.report.passed else 1)


def _renderer(name: str) -> "Callable[[Outcome, int], str]":
    """Only the formats that were asked for are imported."""
    if name == "text":
        from wheelaudit.render.text import render_outcome
    elif name == "json":
        from wheelaudit.render.json import render_outcome
    elif name == "markdown":
        from wheelaudit.render.markdown import render_outcome
    elif name == "github":
        from wheelaudit.render.github import render_outcome
    elif name == "sarif":
        from wheelaudit.render.sarif import render_outcome
    else:
        from wheelaudit.render.html import render_outcome
    return render_outcome


def _append_summary(path: Path, outcome: "Outcome", verbosity: int) -> None:
    from wheelaudit.render import markdown

    try:
        with path.open("ab") as file:
            room = markdown.SUMMARY_LIMIT - file.tell() - 1
            if text := markdown.render_outcome(outcome, verbosity, room):
                separator = b"\n" if file.tell() else b""
                file.write(separator + text.encode())
    except OSError as error:
        raise AuditError(f"cannot write the job summary {path}: {reason_of(error)}") from None
