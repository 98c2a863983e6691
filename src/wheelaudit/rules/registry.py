"""How a rule is declared. Its docstring is what `explain`, the rules page and SARIF show."""

import dataclasses
import functools
import importlib
import inspect
from collections.abc import Callable, Iterable, Iterator
from typing import Literal, NamedTuple, TypedDict, Unpack

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.release.model import Need, Release
from wheelaudit.report import RuleInfo
from wheelaudit.rules.faults import Fault, with_bound

# The modules that declare rules. Findings and the documentation follow this order.
_SECTIONS: dict[str, tuple[str, ...]] = {
    "Archive and contents": ("archive", "dist_info", "contents", "core_metadata"),
    "Secrets and licences": ("secrets", "bundled"),
    "Tags and Python ABI": ("tags", "python_abi"),
    "Python modules": ("imports", "entry_points", "syntax", "dropped"),
    "Libraries": ("libraries", "symbols", "dependencies", "debug_builds"),
    "Linux": ("linux",),
    "macOS": ("macos",),
    "Windows": ("windows",),
    "GPU variants": ("variants", "gpu"),
    "Sizes": ("sizes",),
    "The release as a whole": ("release", "sdist"),
    "Digests and provenance": ("digests",),
    "The index": ("index",),
    "What PyPI refuses": ("pypi", "pypi_metadata"),
    "Installed environments": ("installed",),
}
_SECTION_OF = {module: section for section, modules in _SECTIONS.items() for module in modules}
_NO_DOCSTRING = "Python's -OO option has removed this description.\n\nRun without -OO to read it."

ReleaseJudge = Callable[[Release], Iterable[Fault]]
FileJudge = Callable[[Distribution], Iterable[Fault]]
AuditJudge = Callable[[Audit], Iterable[Fault]]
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
    installed: Installed = False  # Whether it judges installed distributions too, or only those.
    reports_unread: bool = False  # It reports what could not be read, so `select` never leaves it out.
    has_work: Callable[[Release], bool] | None = None  # For one that only enforces what the settings ask.

    def can_run(self, release: Release) -> bool:
        """Whether there is something for it to judge."""
        if self.needs:
            return release.has(self.needs)
        return any(map(self.judges, release.wheels))

    def judges(self, distribution: Distribution) -> bool:
        is_its_kind = bool(self.installed) if distribution.is_installed else self.installed != "only"
        return is_its_kind and (self.applies is None or self.applies(distribution))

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
        _declare_for_each(
            _info(rule_id, severity, judge), judge, lambda audit: judge(audit.distribution), applies, traits
        )
        return judge

    return declare


def wheel_rule(
    rule_id: str, severity: Severity, **traits: Unpack[Traits]
) -> Callable[[FileJudge], FileJudge]:
    """Declare a rule that runs for each wheel that could be opened, by what is in it."""
    return file_rule(rule_id, severity, _is_opened_wheel, **traits)


def audit_rule(
    rule_id: str, severity: Severity, **traits: Unpack[Traits]
) -> Callable[[AuditJudge], AuditJudge]:
    """Declare a rule that runs for each wheel that could be opened, by what happens in its environments."""

    def declare(judge: AuditJudge) -> AuditJudge:
        _declare_for_each(_info(rule_id, severity, judge), judge, judge, _is_opened_wheel, traits)
        return judge

    return declare


def _declare_for_each(
    info: RuleInfo,
    declared: Callable[..., object],
    judge: AuditJudge,
    applies: Callable[[Distribution], bool] | None,
    traits: Traits,
) -> None:
    def judge_each(release: Release) -> Iterator[Fault]:
        for audit in release.audits:
            if rule.judges(audit.distribution):
                for fault in judge(audit):
                    yield dataclasses.replace(
                        with_bound(fault, audit.resolution), file=audit.distribution.name
                    )

    rule = _declared[info.id] = Rule(info, judge_each, _module_of(declared), applies, **traits)


def _info(rule_id: str, severity: Severity, judge: Callable[..., object]) -> RuleInfo:
    summary, _, explanation = inspect.cleandoc(judge.__doc__ or _NO_DOCSTRING).partition("\n\n")
    section = _SECTION_OF[_module_of(judge)]
    return RuleInfo(id=rule_id, severity=severity, section=section, summary=summary, explanation=explanation)


def _module_of(judge: Callable[..., object]) -> str:
    return judge.__module__.rpartition(".")[2]


def is_opened(distribution: Distribution) -> bool:
    return distribution.contents.opened


def _is_opened_wheel(distribution: Distribution) -> bool:
    contents = distribution.contents
    return contents.opened and contents.kind in ("wheel", "installed")


@functools.cache
def all_rules() -> dict[str, Rule]:
    """Every rule by its id, in the order of the documentation."""
    modules = list(_SECTION_OF)
    for module in modules:
        importlib.import_module(f"wheelaudit.rules.{module}")
    in_order = sorted(_declared.values(), key=lambda rule: modules.index(rule.module))
    return {rule.info.id: rule for rule in in_order}
