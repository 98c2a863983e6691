"""The steps of `check` after its files were read: their environments, what they are compared with, the verdict."""

from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING

from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.cli.reading import (
    Context,
    Request,
    match_files,
    read_attestations,
    read_files,
    require_readable,
)
from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import Given
from wheelaudit.environment.given import plan_environments
from wheelaudit.environment.model import Environment
from wheelaudit.metadata.filenames import project_of, split_file_name, version_in_tag, version_of
from wheelaudit.provenance.model import Artifact, ListingRow
from wheelaudit.release.changes import compare
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.release.model import Release
from wheelaudit.report import MatrixRow, Outcome, TrailStep
from wheelaudit.rules.verdict import outcome_of
from wheelaudit.sources.inputs import Inputs, PathArgument, find_inputs

if TYPE_CHECKING:
    from wheelaudit.provenance.index import Index


def judge_release(
    request: Request,
    inputs: Inputs,
    wheels: Sequence[Distribution],
    rows: Sequence[ListingRow],
    index: "Index | None",
    context: Context,
) -> Outcome:
    environments, given = plan_environments(
        wheels, request.dependencies, context.settings, context.workers, context.progress
    )
    files = [wheel.contents.file for wheel in wheels]
    artifacts, trail = _trace(request, wheels, context)
    baseline = _baseline(request, context)
    with _audits(environments, given, context) as audits:
        release = Release(
            settings=context.settings,
            partial=request.partial,
            files=files,
            audits=audits,
            dependencies=given if request.dependencies else None,
            listing=match_files(rows, files, inputs, context, artifacts) if rows else None,
            artifacts=artifacts,
            trail=trail,
            matrix=_target_rows(request, audits, context),
            changes=compare([Audit(file) for file in baseline], audits, request.partial)
            if baseline
            else None,
            baseline=baseline,
            expected_version=version_in_tag(request.expected_version or ""),
            attestations=read_attestations(inputs, context),
            index=index.projects(files) if index else {},
        )
        return outcome_of("check", release, context.left_out)


def _audits(
    environments: Mapping[Distribution, Sequence[Environment]], given: Given, context: Context
) -> AbstractContextManager[list[Audit]]:
    if not context.settings.resolve:
        return nullcontext([Audit(wheel, its_own) for wheel, its_own in environments.items()])
    from wheelaudit.resolving.audits import resolved_audits  # It needs an extra.
    from wheelaudit.resolving.installing import Watcher

    watcher = Watcher(context.say, context.progress)
    return resolved_audits(environments, given.used, context.settings, context.workers, watcher)


def _trace(
    request: Request, wheels: Sequence[Distribution], context: Context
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


def _target_rows(request: Request, audits: Sequence[Audit], context: Context) -> list[MatrixRow] | None:
    if request.partial or not context.settings.target:
        return None
    return [row for target in context.settings.target for row in matrix_rows(audits, target)]


def _baseline(request: Request, context: Context) -> list[Distribution]:
    if not request.baseline:
        return []
    files = [file for path in request.baseline for file in _baseline_files(path, context)]
    baseline = read_files(list(dict.fromkeys(files)), context)
    require_readable(baseline, "as the baseline")
    return baseline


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
