"""May this be published?

The rules, and what only some options need, are imported late: the workers should be inflating by then.
"""

from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelaudit.commands import comparisons
from wheelaudit.commands.reading import Context, read_files, require_readable
from wheelaudit.commands.request import Request
from wheelaudit.metadata.filenames import project_of, split_file_name, version_of
from wheelaudit.provenance.model import Artifact
from wheelaudit.sources.inputs import PathArgument, find_inputs

if TYPE_CHECKING:
    from wheelaudit.distribution import Distribution
    from wheelaudit.report import Change, MatrixRow, Outcome, TrailStep


def check(request: Request, context: Context) -> "Outcome":
    """Read the files and whatever they are to be compared with, and run the rules."""
    inputs = find_inputs(request.paths, excluded=request.own_files)
    context.left_out.extend(inputs.left_out())
    rows = comparisons.listed_rows(request)
    index = comparisons.open_index(request)
    wheels = read_files(inputs.main, context, meanwhile=lambda: _load_rules(context))

    from wheelaudit.commands.dependencies import supply_dependencies
    from wheelaudit.commands.gate import outcome_of
    from wheelaudit.release.model import Release

    dependencies = supply_dependencies(wheels, request.dependencies, context)
    files = [wheel.contents.file for wheel in wheels]
    artifacts, trail = _trace(request, wheels, context)
    release = Release(
        settings=context.settings,
        partial=request.partial,
        files=files,
        wheels=wheels,
        dependencies=dependencies,
        listing=comparisons.match_files(rows, files, inputs, context, artifacts) if rows else None,
        artifacts=artifacts,
        trail=trail,
        matrix=_target_rows(request, wheels, context),
        changes=_changes(request, wheels, context),
        attestations=comparisons.read_attestations(inputs, context),
        index=index.projects(files) if index else {},
    )
    return outcome_of("check", release, context.left_out)


def _load_rules(context: Context) -> None:
    from wheelaudit.rules.engine import require_known_rules

    require_known_rules(context.settings)


def _trace(
    request: Request, wheels: "list[Distribution]", context: Context
) -> "tuple[list[Artifact], list[TrailStep] | None]":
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


def _target_rows(
    request: Request, wheels: "list[Distribution]", context: Context
) -> "list[MatrixRow] | None":
    if request.partial or not context.settings.target:
        return None
    from wheelaudit.release.matrix import matrix_rows

    return [row for target in context.settings.target for row in matrix_rows(wheels, target)]


def _changes(request: Request, wheels: "list[Distribution]", context: Context) -> "list[Change] | None":
    if not request.baseline:
        return None
    from wheelaudit.release.changes import compare

    files = [file for path in request.baseline for file in _baseline_files(path, context)]
    baseline = read_files(list(dict.fromkeys(files)), context)
    require_readable(baseline, "as the baseline")
    return compare(baseline, wheels, request.partial)


def _baseline_files(path: PathArgument, context: Context) -> list[Path]:
    """Only each project's newest release, since a folder that CI caches keeps the earlier ones."""
    inputs = find_inputs([path])
    context.left_out.extend(inputs.left_out())
    versions = {file: _public_version(file.name) for file in inputs.main}
    releases: dict[str, set[Version]] = {}
    for file, version in versions.items():
        if version:
            releases.setdefault(project_of(file.name), set()).add(version)
    newest = {project: max(found) for project, found in releases.items()}
    for project, found in releases.items():
        if len(found) > 1:
            context.left_out.append(
                f"Of the baseline's releases of {project}, only {newest[project]} was compared."
            )
    return [
        file for file, version in versions.items() if version in (None, newest.get(project_of(file.name)))
    ]


def _public_version(file_name: str) -> Version | None:
    """Without its local part: 1.0+cpu and 1.0+cu126 are one release."""
    parts = split_file_name(file_name)
    return version_of(parts.version.partition("+")[0]) if parts else None
