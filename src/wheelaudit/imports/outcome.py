"""One distribution's imports in all its environments: each cause once, with the machines on which it occurs."""

from collections.abc import Iterable, Sequence
from functools import cached_property

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Machine
from wheelaudit.failures import CONFIDENCES, STAKES, Stakes
from wheelaudit.imports.code import Code, code_of
from wheelaudit.imports.failures import Cause, ImportFailure
from wheelaudit.imports.following import Followed, Met, Reached, follow
from wheelaudit.imports.summary import ModuleSummary
from wheelaudit.modules import lineage, parent_of


class Imports:
    def __init__(self, distribution: Distribution, environments: Sequence[Environment]) -> None:
        self._distribution = distribution
        self.followed: dict[Environment, Followed] = {
            each: follow(distribution, each) for each in environments
        }

    @cached_property
    def reached(self) -> dict[str, Reached]:
        """Its own modules that ran on any machine."""
        return {
            name: each
            for followed in reversed(self.followed.values())
            for name, each in followed.reached.items()
        }

    @cached_property
    def failures(self) -> list[ImportFailure]:
        by_site: dict[object, list[Met]] = {}
        telling = set()
        for environment, followed in self.followed.items():
            # What is only possible while a requirement is unread, an environment that has it settles.
            others = (other for other in self.followed if other is not environment)
            is_partial = any({*environment.distributions} < {*other.distributions} for other in others)
            for met in filter(self._counts, followed.met):
                by_site.setdefault(met.cause.site, []).append(met)
                if not is_partial or met.cause.confidence != "possible":
                    telling.add(met.cause.site)
        failures = (self._failure(group) for site, group in by_site.items() if site in telling)
        return [failure for failure in failures if failure.machines]

    def _counts(self, met: Met) -> bool:
        cause, start = met.cause, met.start
        if start.kind == "module" and self.is_chosen_by_code(start.module):
            return False
        if start.kind == "plugin" and cause.distribution and cause.is_whole_package:
            return False  # The program that loads the plugin brings it.
        if start.kind in ("module", "plugin") and cause.distribution:
            return cause.confidence != "possible" and cause.kind != "unread"
        return cause.confidence != "possible" or cause.distribution in (self._distribution, None)

    def _failure(self, group: Sequence[Met]) -> ImportFailure:
        def weight(met: Met) -> tuple[int, int]:
            stakes = met.start.stakes(self._distribution, met.cause)
            return CONFIDENCES.index(met.cause.confidence), STAKES.index(stakes)

        worst = min(group, key=weight)
        cause = worst.cause
        # Only where the same release of a dependency is, could the failure have been seen.
        informed = [each for each in self.followed if any(_has_releases_of(each, met.cause) for met in group)]
        tried = self._promised(machine for environment in informed for machine in environment.machines)
        machines = self._promised(machine for met in group for machine in met.machines)
        stakes = worst.start.stakes(self._distribution, cause)
        return ImportFailure(
            cause=cause,
            confidence=cause.confidence,
            stakes=max(stakes, self._stakes_by_system(worst, machines, tried), key=STAKES.index),
            stops_package=stakes == "essential" and worst.start.kind == "package",
            judged=self._distribution,
            entry_point=worst.start.entry_point,
            machines=machines,
            tried=tried,
            lacked_by=tuple(dict.fromkeys(met.cause.lacked_by for met in group if met.cause.lacked_by)),
            found_in=tuple(dict.fromkeys(met.cause.distribution for met in group if met.cause.distribution)),
        )

    def _promised(self, machines: Iterable[Machine]) -> tuple[Machine, ...]:
        systems = self._distribution.named_systems
        return tuple(
            dict.fromkeys(each for each in machines if not systems or each.platform.system in systems)
        )

    def _stakes_by_system(self, met: Met, failing: Sequence[Machine], tried: Sequence[Machine]) -> Stakes:
        """The tag `any` alone does not promise that a package is of use on every system."""
        if met.start.kind == "module" and met.cause.is_on_other_system(met.machines[0]):
            return "incidental"
        is_everywhere = {each.platform.system for each in failing} >= {each.platform.system for each in tried}
        wheel = self._distribution
        if is_everywhere or not wheel.is_for_any_platform or wheel.targeted_systems:
            return "essential"
        is_promised = met.start.kind != "module" and (wheel.named_systems or wheel.claims_any_system)
        lacks_own_file = met.cause.lacked_by is self._distribution and met.cause.kind != "name"
        return "secondary" if is_promised or lacks_own_file else "incidental"

    def is_chosen_by_code(self, module: str) -> bool:
        """Whether the package imports it under a test or a handler, and so knows when it can be had."""
        return any(name in self._guarded_modules for name in lineage(module))

    @cached_property
    def _guarded_modules(self) -> set[str]:
        always = {name for name, each in self.reached.items() if each.start.kind != "module" and each.chain}
        waiting = [
            imported
            for name, reached in self.reached.items()
            for imported, is_guarded in self._imports_in(name, reached.code)
            if is_guarded and imported not in lineage(name)
        ]
        guarded: set[str] = set()
        files = self._distribution.modules
        for name in waiting:
            if name not in guarded and name not in always and name in files.paths:
                guarded.add(name)
                member = files.files[files.paths[name]]
                is_source = member.name.endswith(".py") and len(guarded) < limits.GUARDED_MODULES.maximum
                code = code_of(self._distribution, member) if is_source else None
                waiting += [each for each, _ in self._imports_in(name, code) if each not in lineage(name)]
        return guarded

    def _imports_in(self, name: str, code: object) -> list[tuple[str, bool]]:
        if not isinstance(code, Code) or not isinstance(code.summary, ModuleSummary):
            return []
        is_package = "/__init__." in self._distribution.modules.paths.get(name, "")
        return code.summary.imported_names(name if is_package else parent_of(name))


def _has_releases_of(environment: Environment, cause: Cause) -> bool:
    for involved in filter(None, (cause.distribution, cause.lacked_by)):
        installed = environment.by_project.get(involved.project, ())
        if not any(each.release_name == involved.release_name for each in installed):
            return False
    return True
