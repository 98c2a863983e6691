"""The steps that the commands share."""

import functools
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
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
    return read_files(find_inputs(arguments).main, context)


def require_readable(wheels: "Sequence[Distribution]") -> None:
    """Refuse a file that is partly unread, for a command that has no findings in which to say so."""
    for wheel in wheels:
        for problem in wheel.contents.problems:
            if problem.hides_content:
                raise AuditError(f"cannot read all of {wheel.name}: {problem}")
    if not any(wheel.contents.is_wheel for wheel in wheels):
        raise AuditError("no wheel was given")
