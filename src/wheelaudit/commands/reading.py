"""The steps that the commands share."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING

from wheelaudit.errors import AuditError
from wheelaudit.sources.distributions import scan_distributions
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.sources.pool import Progress

if TYPE_CHECKING:
    from wheelaudit.distribution import Distribution
    from wheelaudit.settings import Settings


@dataclass(frozen=True)
class Context:
    """What every command runs with."""

    load_settings: "Callable[[], Settings]"
    workers: int | None = None
    progress: Progress | None = None
    left_out: list[str] = field(default_factory=list)  # The steps add a sentence on whatever they pass over.

    @functools.cached_property
    def settings(self) -> "Settings":
        """Loaded on first use, so that workers can start to inflate before that."""
        return self.load_settings()


def read_files(
    paths: Sequence[Path], context: Context, meanwhile: Callable[[], object] | None = None
) -> "list[Distribution]":
    """Read wheels and sdists. The settings are loaded, and `meanwhile` runs, while the workers are busy."""

    def prepare() -> None:
        _ = context.settings
        if meanwhile:
            meanwhile()

    scanned = scan_distributions(paths, context.workers, context.progress, prepare)
    from wheelaudit.distribution import Distribution  # Not before the workers have started.

    return [Distribution(contents, context.settings) for contents in scanned]


def read_wheels(arguments: Iterable[PathArgument], context: Context) -> "list[Distribution]":
    """Read the wheels and sdists that these files, folders and globs give."""
    inputs = find_inputs(arguments)
    context.left_out.extend(inputs.left_out())
    return read_files(inputs.main, context)


def require_readable(wheels: "Sequence[Distribution]", role: str = "") -> None:
    """For a command that needs a wheel, and has no findings in which to say that part of a file is unread."""
    for wheel in wheels:
        require_wholly_read(wheel)
    if not any(wheel.contents.is_wheel for wheel in wheels):
        raise AuditError(f"no wheel was given {role}".rstrip())


def require_wholly_read(distribution: "Distribution") -> None:
    for problem in distribution.contents.problems:
        if problem.hides_content:
            raise AuditError(f"cannot read all of {distribution.name}: {problem}")
