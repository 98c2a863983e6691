"""May this be published?"""

from wheelaudit.commands.gate import Request, listed_rows, match_files, open_index, outcome_of
from wheelaudit.commands.reading import Context, read_files, read_wheels, require_readable
from wheelaudit.distribution import Distribution
from wheelaudit.provenance.attestation_files import read_attestation
from wheelaudit.provenance.model import Artifact
from wheelaudit.release.model import Release
from wheelaudit.report import Change, MatrixRow, Outcome, TrailStep
from wheelaudit.rules import engine
from wheelaudit.sources.inputs import find_inputs


def check(request: Request, context: Context) -> Outcome:
    settings = context.settings
    inputs = find_inputs(request.paths, excluded=request.excluded)
    rows = listed_rows(request)
    index = open_index(request)
    wheels = read_files(inputs.main, context, meanwhile=lambda: engine.require_known_rules(settings))
    files = [wheel.contents.file for wheel in wheels]
    artifacts, trail = _trace(request, wheels, context)
    release = Release(
        settings,
        request.partial,
        files,
        wheels,
        listing=match_files(rows, files, inputs, artifacts, context) if rows else None,
        artifacts=artifacts,
        trail=trail,
        matrix=_target_rows(wheels, context) if settings.target and not request.partial else None,
        changes=_changes(request, wheels, context) if request.baseline else None,
        attestations=[read_attestation(path, settings.repository) for path in inputs.attestations],
        index=index.projects(files) if index else {},
    )
    return outcome_of("check", release)


def _trace(
    request: Request, wheels: list[Distribution], context: Context
) -> tuple[list[Artifact], list[TrailStep] | None]:
    if not request.artifacts:
        return [], None
    from wheelaudit.provenance.artifacts import trace_artifacts

    return trace_artifacts(
        request.artifacts,
        wheels,
        excluded=request.excluded,
        partial=request.partial,
        workers=context.workers,
        progress=context.progress,
    )


def _target_rows(wheels: list[Distribution], context: Context) -> list[MatrixRow]:
    from wheelaudit.release.matrix import matrix_rows

    return [row for target in context.settings.target for row in matrix_rows(wheels, target)]


def _changes(request: Request, wheels: list[Distribution], context: Context) -> list[Change]:
    from wheelaudit.release.changes import compare

    baseline = read_wheels(request.baseline, context)
    require_readable(baseline)
    return compare(baseline, wheels, request.partial)
