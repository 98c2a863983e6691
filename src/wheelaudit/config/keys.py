"""The keys of the settings, and how the value of each is read. Options share some of the readers."""

import re
from collections.abc import Callable, Mapping, Sequence
from typing import Any, TypeVar

from wheelaudit.errors import AuditError
from wheelaudit.findings import SEVERITIES, Severity
from wheelaudit.policy.gpus import find_gpu
from wheelaudit.policy.platforms import find_machine
from wheelaudit.policy.pythons import find_python
from wheelaudit.settings import Expectation, Target, Waiver
from wheelaudit.words import VersionTuple, format_version, join_words, parse_size, parse_version, suggestion

T = TypeVar("T")
Reader = Callable[[object], Any]

_OLDEST_DRIVER_BRANCH = 100


def read_table(value: object, readers: Mapping[str, Reader]) -> dict[str, Any]:
    """The table's values by field name. An error names the key that it is about."""
    if not isinstance(value, dict):
        raise AuditError(f"expected a table, not {value!r}")
    fields = {}
    for key, item in value.items():
        if key not in readers:
            hint = suggestion(key, readers) or f"; the keys are {join_words(readers, at_most=len(readers))}"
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
    if isinstance(size, bool) or not isinstance(size, int) or size < 0:
        raise AuditError(f'expected a size such as "70 MiB", not {value!r}')
    return size


def _severity(value: object) -> Severity:
    for severity in SEVERITIES:
        if _text(value).lower() == severity:
            return severity
    raise AuditError(f"expected {join_words(SEVERITIES, last='or')}, not {value!r}")


def _severities(value: object) -> dict[str, Severity]:
    if not isinstance(value, dict):
        raise AuditError('expected a table, such as { msvc-runtime = "error" }')
    return {rule.lower(): _severity(level) for rule, level in value.items()}


def _architecture(text: str) -> str:
    if not re.fullmatch(r"(sm|compute)_\d+[af]?|gfx[\w-]+|amdgcnspirv", text.lower()):
        raise AuditError(f"{text!r} is not an architecture such as sm_90a, compute_90 or gfx942")
    return text.lower()


def find_version(text: str) -> VersionTuple:
    """550.54, also when written as R550.54 or v550.54."""
    version = parse_version(text.strip().lower().lstrip("rv"))
    if version is None:
        raise AuditError(f"{text!r} is not a version such as 12.6 or 550.54")
    return version


def find_toolkit(text: str) -> VersionTuple:
    """12.6, also when written as 12.6.3, cu126 or rocm7.2."""
    number = re.sub(r"^(cuda|cu|rocm)[ _-]?", "", text.strip().lower())
    dotted = re.sub(r"^(1\d)(\d)$", r"\1.\2", number)
    return find_version(dotted)[:2]


def is_cuda_version(driver: VersionTuple) -> bool:
    """nvidia-smi shows both numbers side by side. A driver's has three digits before the dot."""
    return driver[0] < _OLDEST_DRIVER_BRANCH


def find_repository(text: str) -> str:
    """owner/name, also when written as an address."""
    repository = text.strip().removeprefix("https://").removeprefix("github.com/").strip("/")
    if not re.fullmatch(r"[\w.-]+(/[\w.-]+)+", repository):
        raise AuditError(f"{text!r} is not a repository such as owner/name or gitlab.com/group/name")
    return repository.removesuffix(".git")


def read_target(axes: Mapping[str, Sequence[str]]) -> Target:
    """From the values of options. Unlike stored settings, these can be refused."""
    target = Target(**{axis: tuple(map(TARGET_AXES[axis], values)) for axis, values in axes.items()})
    for driver in target.driver:
        if is_cuda_version(driver):
            version = format_version(driver)
            other_option = f", or --cuda {version}" if "cuda" in axes else ""
            raise AuditError(
                f"--driver {version} is a CUDA version: give nvidia-smi's Driver Version, such as 550.54{other_option}"
            )
    return target


def _as_list(value: object) -> list[object]:
    """One value stands for a list of one."""
    return value if isinstance(value, list) else [value]


def _list_of(convert: Callable[[str], T]) -> Reader:
    def read(value: object) -> tuple[T, ...]:
        return tuple(convert(_text(item)) for item in _as_list(value))

    return read


def _blocks_of(
    build: Callable[..., T], readers: Mapping[str, Reader], required: Sequence[str] = ()
) -> Reader:
    def read_block(number: int, block: object) -> T:
        try:
            fields = read_table(block, readers)
        except AuditError as error:
            raise AuditError(f"block {number}: {error}") from None
        for key in required:
            if key not in fields:
                raise AuditError(f"block {number} needs a {key}")
        return build(**fields)

    def read(value: object) -> tuple[T, ...]:
        return tuple(read_block(number, block) for number, block in enumerate(_as_list(value), start=1))

    return read


def _expectation(**fields: Any) -> Expectation:
    """A block about the sdist is about no wheel, unless it says so."""
    if "sdist" in fields:
        fields.setdefault("wheel", ())
    return Expectation(**fields)


TARGET_AXES: dict[str, Callable[[str], Any]] = {
    "python": find_python,
    "platform": find_machine,
    "gpu": find_gpu,
    "cuda": find_toolkit,
    "rocm": find_toolkit,
    "driver": find_version,
}
_TARGET_KEYS: dict[str, Reader] = {axis: _list_of(find) for axis, find in TARGET_AXES.items()}
_EXPECT_KEYS: dict[str, Reader] = {
    "wheel": _list_of(str),
    "sdist": _list_of(str),
    "member": _list_of(str),
    "variants": _list_of(str.lower),
    "gpus": _list_of(find_gpu),
    "architectures": _list_of(_architecture),
    "max-size": _size,
    "min-size": _size,
    "max-unpacked-size": _size,
}
_WAIVE_KEYS: dict[str, Reader] = {
    "rule": _text,
    "reason": _text,
    "wheel": _list_of(str),
    "member": _list_of(str),
}
SETTINGS_KEYS: dict[str, Reader] = {
    "select": _list_of(str),
    "ignore": _list_of(str),
    "strict": _flag,
    "severity": _severities,
    "external-libraries": _list_of(str),
    "resolve": _flag,
    "resolve-extras": _list_of(str),
    "resolve-index": _text,
    "resolve-skip": _list_of(str),
    "pypi-size-limit": _size,
    "pypi-project-limit": _size,
    "expect": _blocks_of(_expectation, _EXPECT_KEYS),
    "target": _blocks_of(Target, _TARGET_KEYS),
    "waive": _blocks_of(Waiver, _WAIVE_KEYS, required=("rule", "reason")),
}
