"""Write the outcome of a command that passes or fails, in each format that was asked for."""

import importlib
import os
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NoReturn

import click

from wheelaudit.cli.output import Destination, complain, emit
from wheelaudit.errors import AuditError, reason_of

if TYPE_CHECKING:
    from wheelaudit.report import Outcome

OUTCOME_FORMATS = ("text", "json", "markdown", "github", "sarif", "html")


def write_outcome(outcome: "Outcome", targets: Sequence[Destination], verbosity: int) -> None:
    """The format `github` also adds to the job summary."""
    if verbosity > 0 and outcome.settings_path:
        complain(f"settings from {outcome.settings_path}")
    if verbosity < 0 and outcome.report.passed and not outcome.unconfirmed:  # No verdict will be printed.
        for sentence in outcome.warnings:
            complain(f"warning: {sentence}")
    renderers = {target.format: _renderer(target.format) for target in targets}
    emit(targets, renderers, outcome, verbosity)
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and "github" in renderers:
        _append_summary(Path(summary), outcome, verbosity)


def exit_with_verdict(outcome: "Outcome") -> NoReturn:
    raise click.exceptions.Exit(0 if outcome.report.passed else 1)


def _renderer(format_name: str) -> "Callable[[Outcome, int], str]":
    """Each format is a module of that name. Only those that were asked for are imported."""
    module = importlib.import_module(f"wheelaudit.render.{format_name}")
    render: Callable[[Outcome, int], str] = module.render_outcome
    return render


def _append_summary(path: Path, outcome: "Outcome", verbosity: int) -> None:
    from wheelaudit.render import markdown

    try:
        with path.open("ab") as file:
            separator = b"\n" if file.tell() else b""
            room = markdown.SUMMARY_LIMIT - file.tell() - len(b"\n")
            text = markdown.render_outcome(outcome, verbosity, room)
            if text:
                file.write(separator + text.encode())
    except OSError as error:
        raise AuditError(f"cannot write the job summary {path}: {reason_of(error)}") from None
