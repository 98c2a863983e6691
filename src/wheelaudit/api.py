"""The public Python API. Import its names from `wheelaudit`."""

import os
from collections.abc import Iterable
from pathlib import Path

from wheelaudit.commands import check as check_job
from wheelaudit.commands import describe
from wheelaudit.commands.gate import Request
from wheelaudit.commands.reading import Context
from wheelaudit.config import load_settings
from wheelaudit.errors import AuditError
from wheelaudit.findings import Finding
from wheelaudit.report import Inspection, Report
from wheelaudit.settings import Settings

__all__ = ["AuditError", "Finding", "Inspection", "Report", "check", "inspect"]


def check(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    *,
    config: str | os.PathLike[str] | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool | None = None,
    partial: bool = False,
) -> Report:
    """Audit wheels and sdists, as `wheelaudit check` does.

    Settings come from `config`, or else from the nearest `wheelaudit.toml` or `pyproject.toml`.
    A damaged file is a finding. `AuditError` is raised where the command would exit with 2.
    """
    settings = load_settings(Path(config) if config else None).with_options(
        _texts(select), _texts(ignore), strict
    )
    arguments = [paths] if isinstance(paths, str | os.PathLike) else list(paths)
    return check_job.check(Request(arguments, partial), Context(settings)).report


def inspect(path: str | os.PathLike[str]) -> Inspection:
    """Describe one wheel or sdist, as `wheelaudit show` does. What could not be read is in `problems`."""
    if not Path(path).is_file():
        raise AuditError(f"{'not a file' if Path(path).exists() else 'no such file'}: {os.fspath(path)}")
    return describe.show([path], Context(Settings()))[0]


def _texts(values: Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
