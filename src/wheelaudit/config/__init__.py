"""Find and read the settings file."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wheelaudit.config.keys import SETTINGS_KEYS, read_table
from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.settings import Settings

OWN_FILE, PYPROJECT = "wheelaudit.toml", "pyproject.toml"


def load_settings(path: Path | None) -> Settings:
    """From `path`, or else from the nearest settings file at or above the working folder."""
    path = path or _nearest_file()
    if path is None:
        return Settings()
    document = _parse(path)
    try:
        return Settings(source=str(path), **read_table(_own_table(document, path), SETTINGS_KEYS))
    except AuditError as error:
        raise AuditError(f"{path}: {error}") from None


def _nearest_file() -> Path | None:
    here = Path.cwd()
    for depth, folder in enumerate((here, *here.parents)):
        for name in (OWN_FILE, PYPROJECT):
            if (folder / name).is_file():
                return Path("../" * depth, name)
    return None


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise AuditError(f"{path} is not valid TOML: {error}") from None


def _own_table(document: Mapping[str, object], path: Path) -> object:
    """[tool.wheelaudit], or else the whole of a file that is not a pyproject.toml."""
    tools = document.get("tool")
    if isinstance(tools, dict) and "wheelaudit" in tools:
        for key in document:
            if key in SETTINGS_KEYS:
                raise AuditError(f"{key} stands outside [tool.wheelaudit]")
        return tools["wheelaudit"]
    # Otherwise a release would pass with none of its settings applied.
    for name in _table_names(document):
        if re.fullmatch(r"(tools?\.)?wheel[-_]?audit", name, re.IGNORECASE):
            raise AuditError(f"unknown table [{name}] (did you mean [tool.wheelaudit]?)")
    return {} if path.name.lower() == PYPROJECT else document


def _table_names(document: Mapping[str, object]) -> Iterator[str]:
    yield from document
    for parent in ("tool", "tools"):
        table = document.get(parent)
        if isinstance(table, dict):
            yield from (f"{parent}.{name}" for name in table)
