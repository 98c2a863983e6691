"""Find and read the settings file.

Settings are never dropped without a word. What an earlier version accepted must still open, so some mistakes are
warnings, which every verdict prints.
"""

import dataclasses
import difflib
import os
import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from wheelaudit.config.keys import SETTINGS_KEYS, is_cuda_version, read_table
from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.settings import Settings
from wheelaudit.words import format_version, join_words

OWN_FILE, PYPROJECT = "wheelaudit.toml", "pyproject.toml"

_TOOL = "wheelaudit"
_LIKENESS = 0.85  # One slip of the fingers, but not auditwheel or cibuildwheel.

Document = Mapping[str, Any]


def load_settings(path: Path | None) -> Settings:
    """From `path`, or else from the nearest settings file at or above the working folder."""
    others: list[Path] = []
    if path is None:
        found = list(_settings_files())
        if not found:
            return Settings()
        path, *others = found
    document = parse_toml(read_text(path), path)
    try:
        table = _own_table(document, path)
        settings = Settings(source=str(path), is_stated=bool(table), **read_table(table, SETTINGS_KEYS))
    except AuditError as error:
        raise AuditError(f"{path}: {error}") from None
    warnings = [
        f"{path}: {mistake}." for mistake in (*_stray_keys(document, path), *_futile_blocks(settings))
    ]
    warnings += _shadowed_files(path, others, has_settings=bool(table))
    return dataclasses.replace(settings, warnings=tuple(warnings))


def parse_toml(text: str, path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise AuditError(f"{path} is not valid TOML: {error}") from None


def has_tool_table(document: Document) -> bool:
    """Whether it has [tool.wheelaudit]."""
    tools = document.get("tool")
    return isinstance(tools, dict) and _TOOL in tools


def _settings_files() -> Iterator[Path]:
    """The nearest first."""
    here = Path.cwd()
    for depth, folder in enumerate((here, *here.parents)):
        for name in (OWN_FILE, PYPROJECT):
            if os.path.isfile(folder / name):  # noqa: PTH113 (Path.is_file raises in a closed folder)
                yield Path("../" * depth, name)


def _own_table(document: Document, path: Path) -> object:
    """[tool.wheelaudit], or else the whole of a file that is not a pyproject.toml."""
    if has_tool_table(document):
        for key in document:
            if key in SETTINGS_KEYS:
                raise AuditError(f"{key} stands outside [tool.wheelaudit]")
        return document["tool"][_TOOL]
    for name in _key_paths(document):
        if re.fullmatch(r"(tools?\.)?wheel[-_]?audit", name.strip('"'), re.IGNORECASE):
            raise AuditError(f"unknown table [{name}] (did you mean [tool.wheelaudit]?)")
    return {} if path.name.lower() == PYPROJECT else document


def _key_paths(document: Document) -> dict[str, object]:
    """The keys of the two top levels, such as 'tool' and 'tool.ruff', with their values."""
    paths = {f'"{key}"' if "." in key else key: value for key, value in document.items()}
    for parent, table in document.items():
        if isinstance(table, dict):
            paths |= {f"{parent}.{name}": value for name, value in table.items()}
    return paths


def _stray_keys(document: Document, path: Path) -> Iterator[str]:
    """Keys and tables that are not read, although they seem to be meant for us."""
    if not has_tool_table(document) and path.name.lower() != PYPROJECT:
        return  # The whole file was read.
    for key_path, value in _key_paths(document).items():
        if key_path in ("tool", f"tool.{_TOOL}"):
            continue
        is_at_top = "." not in key_path.removeprefix("tool.")
        is_ours = key_path.removeprefix("tool.") in SETTINGS_KEYS or (is_at_top and path.name == OWN_FILE)
        if is_ours or (_is_table(value) and _resembles_tool(key_path)):
            yield f"{key_path} was not read, since it is outside [tool.wheelaudit]"


def _is_table(value: object) -> bool:
    """A [table] or [[blocks]], unlike a dependency group that is named for us."""
    blocks = value if isinstance(value, list) else [value]
    return all(isinstance(block, dict) for block in blocks)


def _resembles_tool(key_path: str) -> bool:
    """Judged by its last key, or by each part of a name that was quoted whole."""
    is_quoted = key_path.endswith('"')
    names = key_path.lower().strip('"').split(".")
    return bool(difflib.get_close_matches(_TOOL, names if is_quoted else names[-1:], cutoff=_LIKENESS))


def _futile_blocks(settings: Settings) -> Iterator[str]:
    for number, expectation in enumerate(settings.expect, start=1):
        if not expectation.wheel and not expectation.sdist:
            yield f"expect block {number} has wheel = [], and applies to no wheel"
    for number, waiver in enumerate(settings.waive, start=1):
        for key, globs in (("wheel", waiver.wheel), ("member", waiver.member)):
            if globs == ():
                yield f"waive block {number} has {key} = [], and waives nothing"
    for number, target in enumerate(settings.target, start=1):
        if versions := [format_version(driver) for driver in target.driver if is_cuda_version(driver)]:
            yield f"target block {number} gives the CUDA version {join_words(versions)} as a driver, not as cuda"


def _shadowed_files(used: Path, others: list[Path], has_settings: bool) -> list[str]:
    """A project's own settings replace those of the folders above on purpose, but its lack of any does not."""
    for other in others:
        if has_settings and other.parent != used.parent:
            break
        if _holds_settings(other):
            return [f"The settings in {other} were not read, since {used} comes first."]
    return []


def _holds_settings(path: Path) -> bool:
    try:
        document = parse_toml(read_text(path), path)
    except AuditError:
        return False  # This run does not depend on the file, so it must not fail for it.
    return has_tool_table(document) or (path.name == OWN_FILE and bool(document))
