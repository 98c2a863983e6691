"""The steps that the jobs share."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.settings import Settings
from wheelaudit.sources.distributions import scan_distributions
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.sources.pool import Progress

if TYPE_CHECKING:
    from wheelaudit.distribution import Distribution


class Context(NamedTuple):
    settings: Settings
    workers: int | None = None
    progress: Progress | None = None


def read_files(
    paths: Sequence[Path], context: Context, meanwhile: Callable[[], object] = lambda: None
) -> "list[Distribution]":
    dists = scan_distributions(paths, context.workers, context.progress, meanwhile)
    from wheelaudit.distribution import Distribution

    return [Distribution(contents, context.settings) for contents in dists]


def read_wheels(arguments: Iterable[PathArgument], context: Context) -> "list[Distribution]":
    return read_files(find_inputs(arguments).main, context)


def require_readable(wheels: "Sequence[Distribution]") -> None:
    """For a job that has no findings in which to say so."""
    for wheel in wheels:
        if problem := next((each for each in wheel.contents.problems if each.hides_content), None):
            raise AuditError(f"cannot read all of {wheel.name}: {problem}")
    if not any(wheel.contents.is_wheel for wheel in wheels):
        raise AuditError("no wheel was given")
