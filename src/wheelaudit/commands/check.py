"""May this be published?

The rules, and what only some options need, are imported late: the workers should be inflating by then.
"""

from typing import TYPE_CHECKING

from wheelaudit.commands import comparisons
from wheelaudit.commands.reading import Context, read_files, read_wheels, require_readable
from wheelaudit.commands.request import Request
from wheelaudit.provenance.model import Artifact
from wheelaudit.report import Change, MatrixRow, Outcome, TrailStep
from wheelaudit.sources.inputs import find_inputs

if TYPE_CHECKING:
    from wheelaudit.distribution import Distribution


def check(request: Request, context: Context) -> Outcome:
    """Read the files and whatever they are to be compared with, and run the rules."""
    inputs = find_inputs(request.paths, excluded=request.own_files)
    rows = comparisons.listed_rows(request)
    index = comparisons.open_index(request)
    wheels = read_files(inputs.main, context, meanwhile=lambda: _load_rules(context))

    from wheelaudit.commands.gate import outcome_of
    from wheelaudit.release.model import Release

    files = [wheel.contents.file for wheel in wheels]
    artifacts, trail = _trace(request, wheels, context)
    release = Release(
        settings=context.settings,
        partial=request.partial,
        files=files,
        wheels=wheels,
        listing=comparisons.match_files(rows, files, inputs, context, artifacts) if rows else None,
        artifacts=artifacts,
        trail=trail,
        matrix=_target_rows(request, wheels, context),
        changes=_changes(request, wheels, context),
        attestations=comparisons.read_attestations(inputs, context),
        index=index.projects(files) if index else {},
    )
    return outcome_of("check", release)


def _load_rules(context: Context) -> None:
    from wheelaudit.rules.engine import require_known_rules

    require_known_rules(context.settings)


def _trace(
    request: Request, wheels: "list[Distribution]", context: Context
) -> tuple[list[Artifact], list[TrailStep] | None]:
    if not request.artifacts:
        return [], None
    from wheelaudit.provenance.artifacts import trace_artifacts

    return trace_artifacts(
        request.artifacts,
        wheels,
        excluded=request.own_files,
        partial=request.partial,
        workers=context.workers,
        progress=context.progress,
    )


def _target_rows(request: Request, wheels: "list[Distribution]", context: Context) -> list[MatrixRow] | None:
    if request.partial or not context.settings.target:
        return None
    from wheelaudit.release.matrix import matrix_rows

    return [row for target in context.settings.target for row in matrix_rows(wheels, target)]


def _changes(request: Request, wheels: "list[Distribution]", context: Context) -> list[Change] | None:
    if not request.baseline:
        return None
    from wheelaudit.release.changes import compare

    baseline = read_wheels(request.baseline, context)
    require_readable(baseline)
    return compare(baseline, wheels, request.partial)
