"""How a rule is declared. Its docstring is what `explain`, the rules page and SARIF show."""

import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.release.model import Release
from wheelaudit.report import RuleInfo
from wheelaudit.rules.faults import Fault

_SECTIONS = {
    "archive": "Archive and contents",
    "dist_info": "Archive and contents",
    "contents": "Archive and contents",
    "tags": "Tags and Python ABI",
    "python_abi": "Tags and Python ABI",
    "libraries": "Libraries",
    "linux": "Linux",
    "macos": "macOS",
    "windows": "Windows",
    "variants": "GPU variants",
    "gpu": "GPU variants",
    "sizes": "Sizes",
    "release": "The release as a whole",
    "digests": "Digests and provenance",
    "index": "The index",
    "pypi": "What PyPI refuses",
    "pypi_metadata": "What PyPI refuses",
}


ReleaseJudge = Callable[[Release], Iterable[Fault]]
WheelJudge = Callable[[Distribution], Iterable[Fault]]


class Rule(NamedTuple):
    info: RuleInfo
    judge: ReleaseJudge


_declared: dict[str, dict[str, Rule]] = {module: {} for module in _SECTIONS}


def _declare(rule_id: str, severity: Severity, source: Callable[..., object], judge: ReleaseJudge) -> None:
    summary, _, explanation = inspect.cleandoc(source.__doc__ or "").partition("\n\n")
    module = source.__module__.rpartition(".")[2]
    _declared[module][rule_id] = Rule(
        RuleInfo(rule_id, severity, _SECTIONS[module], summary, explanation), judge
    )


def release_rule(rule_id: str, severity: Severity) -> Callable[[ReleaseJudge], ReleaseJudge]:
    """Once for the whole run."""

    def declare(judge: ReleaseJudge) -> ReleaseJudge:
        _declare(rule_id, severity, judge, judge)
        return judge

    return declare


def file_rule(
    rule_id: str, severity: Severity, applies: Callable[[Distribution], bool] = lambda wheel: True
) -> Callable[[WheelJudge], WheelJudge]:
    """For each wheel and sdist, even one that could not be opened."""

    def declare(judge: WheelJudge) -> WheelJudge:
        def judge_each(release: Release) -> Iterator[Fault]:
            for wheel in filter(applies, release.wheels):
                yield from (fault._replace(file=wheel.name) for fault in judge(wheel))

        _declare(rule_id, severity, judge, judge_each)
        return judge

    return declare


def wheel_rule(rule_id: str, severity: Severity) -> Callable[[WheelJudge], WheelJudge]:
    """For each wheel that could be opened."""
    return file_rule(rule_id, severity, lambda wheel: wheel.contents.is_wheel and wheel.contents.opened)


def all_rules() -> dict[str, Rule]:
    for module in _SECTIONS:
        importlib.import_module(f"{__package__}.{module}")
    return {rule_id: rule for rules in _declared.values() for rule_id, rule in rules.items()}
