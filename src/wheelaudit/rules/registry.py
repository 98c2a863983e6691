"""How a rule is declared. Its docstring is what `explain`, the rules page and SARIF show.

Every module in this package is searched for rules. One that `_SECTIONS` does not place names its section in
a constant, as in `SECTION = "Libraries"`, and comes last in it.
"""

import dataclasses
import functools
import importlib
import inspect
import pkgutil
import sys
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, TypedDict, Unpack

from wheelaudit import rules
from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.release.model import Need, Release
from wheelaudit.report import RuleInfo
from wheelaudit.rules.faults import Fault

# Findings and the documentation follow this order.
_SECTIONS: dict[str, tuple[str, ...]] = {
    "Archive and contents": ("archive", "dist_info", "contents"),
    "Tags and Python ABI": ("tags", "python_abi"),
    "Python modules": (),
    "Libraries": ("libraries", "search_paths"),
    "Linux": ("linux",),
    "macOS": ("macos",),
    "Windows": ("windows",),
    "GPU variants": ("variants", "gpu"),
    "Sizes": ("sizes",),
    "The release as a whole": ("release",),
    "Digests and provenance": ("digests",),
    "The index": ("index",),
    "What PyPI refuses": ("pypi", "pypi_metadata"),
    "Installed environments": (),
}
_NO_DOCSTRING = "Python's -OO option has removed this description.\n\nRun without -OO to read it."

ReleaseJudge = Callable[[Release], Iterable[Fault]]
FileJudge = Callable[[Distribution], Iterable[Fault]]
Installed = bool | Literal["only"]


class Traits(TypedDict, total=False):
    """The keywords of a declaration, which `Rule` explains."""

    needs: Need
    serves: Need
    installed: Installed
    reports_unread: bool
    has_work: Callable[[Release], bool]


class Rule(NamedTuple):
    info: RuleInfo
    judge: ReleaseJudge
    module: str
    applies: Callable[[Distribution], bool] | None = None  # To which files, if not to all.
    needs: Need | None = None  # The comparison that it makes, without which it has nothing to judge.
    serves: Need | None = None  # A comparison that it takes part in, although it also runs without.
    installed: Installed = False  # Whether `env` runs it too, or only `env` does.
    reports_unread: bool = False  # It reports what could not be read, so `select` never leaves it out.
    has_work: Callable[[Release], bool] | None = None  # For one that only enforces what the settings ask.

    def can_run(self, release: Release) -> bool:
        """Whether this is its kind of run, and there is something for it to judge."""
        if release.installed and not self.installed:
            return False
        if self.installed == "only" and not release.installed:
            return False
        if self.needs:
            return release.has(self.needs)
        return any(self.applies is None or self.applies(distribution) for distribution in release.wheels)

    def is_comparison(self, release: Release) -> bool:
        """Whether it makes a comparison that this run was asked for."""
        comparison = self.needs or self.serves
        return comparison is not None and release.has(comparison)


_declared: dict[str, Rule] = {}


def release_rule(
    rule_id: str, severity: Severity, **traits: Unpack[Traits]
) -> Callable[[ReleaseJudge], ReleaseJudge]:
    """Declare a rule that runs once for the whole release."""

    def declare(judge: ReleaseJudge) -> ReleaseJudge:
        info = _info(rule_id, severity, judge)
        _declared[rule_id] = Rule(info, judge, _module_of(judge), **traits)
        return judge

    return declare


def file_rule(
    rule_id: str,
    severity: Severity,
    applies: Callable[[Distribution], bool] | None = None,
    **traits: Unpack[Traits],
) -> Callable[[FileJudge], FileJudge]:
    """Declare a rule that runs for each wheel and sdist, even one that could not be opened."""

    def declare(judge: FileJudge) -> FileJudge:
        def judge_every_file(release: Release) -> Iterator[Fault]:
            for distribution in release.wheels:
                if applies is None or applies(distribution):
                    for fault in judge(distribution):
                        yield dataclasses.replace(fault, file=distribution.name)

        info = _info(rule_id, severity, judge)
        _declared[rule_id] = Rule(info, judge_every_file, _module_of(judge), applies, **traits)
        return judge

    return declare


def wheel_rule(
    rule_id: str, severity: Severity, **traits: Unpack[Traits]
) -> Callable[[FileJudge], FileJudge]:
    """Declare a rule that runs for each wheel that could be opened, or in `env` for each distribution."""
    return file_rule(rule_id, severity, _is_opened_wheel, **traits)


def _info(rule_id: str, severity: Severity, judge: Callable[..., object]) -> RuleInfo:
    summary, _, explanation = inspect.cleandoc(judge.__doc__ or _NO_DOCSTRING).partition("\n\n")
    section = _listed_section(_module_of(judge)) or sys.modules[judge.__module__].SECTION
    return RuleInfo(id=rule_id, severity=severity, section=section, summary=summary, explanation=explanation)


def _module_of(judge: Callable[..., object]) -> str:
    return judge.__module__.rpartition(".")[2]


def _is_opened_wheel(distribution: Distribution) -> bool:
    contents = distribution.contents
    return contents.opened and contents.kind in ("wheel", "installed")


@functools.cache
def all_rules() -> dict[str, Rule]:
    """Every rule by its id, in the order of the documentation."""
    for module in pkgutil.iter_modules(rules.__path__):
        importlib.import_module(f"{rules.__name__}.{module.name}")
    return {rule.info.id: rule for rule in sorted(_declared.values(), key=_position)}


def _listed_section(module: str) -> str | None:
    for section, modules in _SECTIONS.items():
        if module in modules:
            return section
    return None


def _position(rule: Rule) -> tuple[int, int, str]:
    listed = _SECTIONS[rule.info.section]
    within_section = listed.index(rule.module) if rule.module in listed else len(listed)
    return list(_SECTIONS).index(rule.info.section), within_section, rule.module
