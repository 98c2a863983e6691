"""Find and read the settings file."""

import re
import tomllib
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any, TypeVar

from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.findings import SEVERITIES, Severity
from wheelaudit.policy.gpus import find_gpu
from wheelaudit.policy.platforms import find_machine
from wheelaudit.policy.pythons import find_python
from wheelaudit.settings import Expectation, Settings, Target, Waiver
from wheelaudit.sizes import parse_size
from wheelaudit.words import VersionTuple, join_words, parse_version, suggestion

T = TypeVar("T")
Reader = Callable[[object], Any]


def load_settings(path: Path | None) -> Settings:
    path = path or _nearest()
    if path is None:
        return Settings()
    try:
        document = tomllib.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise AuditError(f"{path} is not valid TOML: {error}") from None
    tools = document.get("tool")
    table = tools.get("wheelaudit") if isinstance(tools, dict) else None
    is_pyproject = path.name.lower() == "pyproject.toml"
    try:
        if table is None:
            _refuse_misnamed_table(document)
            table = {} if is_pyproject else document
        elif stray := [key for key in document if key in _SETTINGS]:
            raise AuditError(f"{stray[0]} stands outside [tool.wheelaudit]")
        return Settings(str(path), **_table(table, _SETTINGS))
    except AuditError as error:
        raise AuditError(f"{path}: {error}") from None


def _refuse_misnamed_table(document: Mapping[str, object]) -> None:
    """Otherwise a release would pass with none of its settings applied."""
    inner = (
        f"{key}.{name}"
        for key in ("tool", "tools")
        if isinstance(table := document.get(key), dict)
        for name in table
    )
    for name in (*document, *inner):
        if re.fullmatch(r"(tools?\.)?wheel[-_]?audit", name, re.IGNORECASE):
            raise AuditError(f"unknown table [{name}] (did you mean [tool.wheelaudit]?)")


def _nearest() -> Path | None:
    here = Path.cwd()
    for depth, folder in enumerate((here, *here.parents)):
        for name in ("wheelaudit.toml", "pyproject.toml"):
            if (folder / name).is_file():
                return Path(*[".."] * depth, name)
    return None


def _table(value: object, readers: Mapping[str, Reader]) -> dict[str, Any]:
    if not isinstance(value, dict):
        raise AuditError(f"expected a table, not {value!r}")
    fields = {}
    for key, item in value.items():
        if key not in readers:
            hint = suggestion(key, readers) or f"; the keys are {join_words(readers, at_most=20)}"
            raise AuditError(f"unknown key {key!r}{hint}")
        try:
            fields[key.replace("-", "_")] = readers[key](item)
        except AuditError as error:
            raise AuditError(f"{key}: {error}") from None
    return fields


def _text(value: object) -> str:
    if not isinstance(value, str) or not value.strip():
        # Unquoted, 3.10 would be the number 3.1.
        raise AuditError(f"expected text in quotes, not {value!r}")
    return value.strip()


def _flag(value: object) -> bool:
    if not isinstance(value, bool):
        raise AuditError(f"expected true or false, not {value!r}")
    return value


def _size(value: object) -> int:
    size = parse_size(value) if isinstance(value, str) else value
    if type(size) is not int or size < 0:
        raise AuditError(f'expected a size such as "70 MiB", not {value!r}')
    return size


def _as_list(value: object) -> list[object]:
    """One value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def _each(convert: Callable[[str], T]) -> Callable[[object], tuple[T, ...]]:
    return lambda value: tuple(convert(_text(item)) for item in _as_list(value))


def _severities(value: object) -> dict[str, Severity]:
    if not isinstance(value, dict):
        raise AuditError('expected a table, such as { msvc-runtime = "error" }')
    known: dict[str, Severity] = {name: name for name in SEVERITIES}
    for level in value.values():
        if _text(level).lower() not in known:
            raise AuditError(f"expected {join_words(SEVERITIES, last='or')}, not {level!r}")
    return {rule.lower(): known[_text(level).lower()] for rule, level in value.items()}


def find_version(text: str) -> VersionTuple:
    if version := parse_version(text.strip().lower().lstrip("rv")):
        return version
    raise AuditError(f"{text!r} is not a version such as 12.6 or 550.54")


def find_toolkit(text: str) -> VersionTuple:
    """12.6, also when written as 12.6.3, cu126 or rocm7.2."""
    spelled = re.sub(r"^(cuda|cu|rocm)[ _-]?", "", text.strip().lower())
    if re.fullmatch(r"1\d\d", spelled):
        spelled = f"{spelled[:2]}.{spelled[2]}"
    return find_version(spelled)[:2]


def find_repository(text: str) -> str:
    repository = text.strip().removeprefix("https://").removeprefix("github.com/").strip("/")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", repository):
        raise AuditError(f"{text!r} is not a repository such as owner/name or gitlab.com/group/name")
    return repository.removesuffix(".git")


def _architecture(text: str) -> str:
    if not re.fullmatch(r"(sm|compute)_\d+[af]?|gfx[\w-]+|amdgcnspirv", text.lower()):
        raise AuditError(f"{text!r} is not an architecture such as sm_90a, compute_90 or gfx942")
    return text.lower()


def _blocks(build: Callable[..., T], readers: Mapping[str, Reader], *required: str) -> Reader:
    def read(number: int, block: object) -> T:
        try:
            table = _table(block, readers)
        except AuditError as error:
            raise AuditError(f"block {number}: {error}") from None
        if absent := [key for key in required if key not in table]:
            raise AuditError(f"block {number} needs a {absent[0]}")
        return build(**table)

    return lambda value: tuple(read(number, block) for number, block in enumerate(_as_list(value), 1))


TARGET_AXES: dict[str, Callable[[str], Any]] = {
    "python": find_python,
    "platform": find_machine,
    "gpu": find_gpu,
    "cuda": find_toolkit,
    "rocm": find_toolkit,
    "driver": find_version,
}
_EXPECT: dict[str, Reader] = {
    "wheel": _each(str),
    "member": _each(str),
    "variants": _each(str.lower),
    "gpus": _each(find_gpu),
    "architectures": _each(_architecture),
    "max-size": _size,
    "min-size": _size,
    "max-unpacked-size": _size,
}
_WAIVE: dict[str, Reader] = {"rule": _text, "reason": _text, "wheel": _each(str), "member": _each(str)}
_SETTINGS: dict[str, Reader] = {
    "select": _each(str),
    "ignore": _each(str),
    "strict": _flag,
    "severity": _severities,
    "external-libraries": _each(str),
    "pypi-size-limit": _size,
    "pypi-project-limit": _size,
    "expect": _blocks(Expectation, _EXPECT),
    "target": _blocks(Target, {axis: _each(find) for axis, find in TARGET_AXES.items()}),
    "waive": _blocks(Waiver, _WAIVE, "rule", "reason"),
}
