"""The public Python API. Import its names from `wheelaudit`."""

import os
from collections.abc import Iterable
from pathlib import Path

from wheelaudit.cli.check import check_release
from wheelaudit.cli.describing import inspect_files
from wheelaudit.cli.env import check_environments
from wheelaudit.cli.reading import Context, Request
from wheelaudit.config import load_settings
from wheelaudit.config.keys import read_target
from wheelaudit.errors import AuditError
from wheelaudit.findings import Finding
from wheelaudit.report import Inspection, Report
from wheelaudit.settings import Settings
from wheelaudit.sources.inputs import PathArgument

__all__ = ["AuditError", "Finding", "Inspection", "Report", "check", "check_environment", "inspect"]


def check(
    paths: PathArgument | Iterable[PathArgument],
    *,
    config: PathArgument | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool | None = None,
    partial: bool = False,
    dependencies: PathArgument | Iterable[PathArgument] = (),
    expect_version: str | None = None,
    resolve: bool | None = None,
    extras: Iterable[str] = (),
    resolve_index: str | None = None,
) -> Report:
    """Audit wheels and sdists, as `wheelaudit check` does.

    Settings come from `config`, or else from the nearest `wheelaudit.toml` or `pyproject.toml`.
    `dependencies` are what `--with` takes, and `resolve`, `extras` and `resolve_index` are as the options of
    those names. The report is true only if it passed.
    A damaged file is a finding. `AuditError` is raised where the command would exit with 2.
    """
    request = Request(
        paths=_paths(paths),
        partial=partial,
        dependencies=_paths(dependencies),
        expected_version=expect_version,
    )
    settings = _context(config, select, ignore, strict).settings.with_resolving(
        resolve, _texts(extras), resolve_index
    )
    return check_release(request, Context(load_settings=lambda: settings)).report


def check_environment(
    paths: PathArgument | Iterable[PathArgument],
    *,
    config: PathArgument | None = None,
    select: Iterable[str] = (),
    ignore: Iterable[str] = (),
    strict: bool | None = None,
    gpu: Iterable[str] = (),
    driver: Iterable[str] = (),
    library_path: PathArgument | Iterable[PathArgument] = (),
) -> Report:
    """Audit installed environments or unpacked images, as `wheelaudit env` does.

    The report has a distribution where that of `check` has a file. Settings and errors are as there.
    """
    target = read_target({"gpu": _texts(gpu), "driver": _texts(driver)})
    folders = [os.fspath(folder) for folder in _paths(library_path)]
    return check_environments(_paths(paths), target, _context(config, select, ignore, strict), folders).report


def inspect(path: PathArgument) -> Inspection:
    """Describe one wheel, sdist or library, as `wheelaudit show` does. What could not be read is in `problems`."""
    if not Path(path).exists():
        raise AuditError(f"no such file: {os.fspath(path)}")
    if not Path(path).is_file():
        raise AuditError(f"not a file: {os.fspath(path)}")
    (inspection,) = inspect_files([path], Context(load_settings=Settings))
    return inspection


def _context(
    config: PathArgument | None, select: Iterable[str], ignore: Iterable[str], strict: bool | None
) -> Context:
    from_file = load_settings(Path(config) if config else None)
    settings = from_file.with_options(_texts(select), _texts(ignore), strict)
    return Context(load_settings=lambda: settings)


def _paths(paths: PathArgument | Iterable[PathArgument]) -> list[PathArgument]:
    return [paths] if isinstance(paths, str | os.PathLike) else list(paths)


def _texts(values: Iterable[str]) -> tuple[str, ...]:
    return (values,) if isinstance(values, str) else tuple(values)
