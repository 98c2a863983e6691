"""Bisect the releases of a requirement that is at fault, for the nearest that works.

uv lists no releases, so the version numbers are halved, and uv names the release nearest to each cut.
"""

import itertools
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.environment.model import Environment, walk_requirements
from wheelaudit.environment.resolution import Bound, Resolution, Symptom, symptom_of
from wheelaudit.findings import Severity, is_milder
from wheelaudit.report import Bisection
from wheelaudit.resolving.installing import Installer
from wheelaudit.resolving.planning import Choice, Ends, Planner
from wheelaudit.words import format_version, sorted_unique

_STRIDES = (1, 1, 2, 4, 8, 16)  # In minor versions, where nothing is known to work.
_MOST_SERIES_BETWEEN = 12  # Where both ends fail. A library's ABI may hold for one minor version only.
_MOST_REQUIRERS = 2


class Fault(NamedTuple):
    """A failure that a requirement has a part in."""

    symptom: Symptom
    severity: Severity
    projects: tuple[str, ...]  # The one that lacks something comes first.


def faults_in(audit: Audit) -> list[Fault]:
    return [
        Fault(symptom_of(failure), failure.severity, tuple(dict.fromkeys(each.project for each in blamed)))
        for failure, blamed in audit.blamed_dependencies
        if failure.severity != "note"
    ]


class _Trial(NamedTuple):
    """The wheel with one release of the suspect."""

    version: Version
    choice: Choice
    faults: Sequence[Fault]


class Bisector:
    """For one wheel."""

    def __init__(self, planner: Planner, installer: Installer, audit: Audit, resolution: Resolution) -> None:
        """`audit` has both ends on every platform."""
        self.planner, self._installer, self._resolution = planner, installer, resolution
        self._environments = audit.environments
        self._reported = {fault.symptom for fault in faults_in(audit)}
        self._blamed = {
            each
            for failure, blamed in audit.blamed_dependencies
            for each in blamed
            if failure.severity != "note"
        }
        self._faults: dict[tuple[object, ...], list[Fault]] = {}
        self._explained: set[tuple[object, ...]] = set()

    def reported_faults(self, choice: Choice) -> list[Fault]:
        """Those at one end that the report will have. What fails on one system alone may be only a note there."""
        if self._blamed.isdisjoint(self._installer.environment(self.planner, choice).distributions):
            return []
        return [fault for fault in self.faults(choice) if fault.symptom in self._reported]

    def faults(self, choice: Choice) -> list[Fault]:
        key = (choice.machine, choice.pins, choice.local)
        if key not in self._faults:
            environment = self._installer.environment(self.planner, choice)
            self._faults[key] = faults_in(
                Audit(self.planner.wheel, [environment], known_from=self._environments)
            )
        return self._faults[key]

    def explain(self, ends: Ends) -> None:
        """Add a bound for each requirement that fails at either end. Platforms that fail alike share one search."""
        for choice, other in ((ends.oldest, ends.newest), (ends.newest, ends.oldest)):
            by_projects: dict[tuple[str, ...], list[Fault]] = {}
            for fault in self.reported_faults(choice) if choice else ():
                by_projects.setdefault(fault.projects[:1], []).append(fault)
            for (project,), faults in by_projects.items():
                assert choice is not None
                key = (project, choice.version_of(project), frozenset(faults))
                if key not in self._explained:
                    self._explained.add(key)
                    self._search(faults, choice, other, is_oldest=choice is ends.oldest)

    def _search(self, faults: Sequence[Fault], choice: Choice, other: Choice | None, is_oldest: bool) -> None:
        for project, upwards in self._suspects(faults, choice, is_oldest):
            version = choice.version_of(project)
            if not version:  # It is one of this run's wheels.
                continue
            search = _Search(self, project, _Trial(version, choice, self.faults(choice)), faults, upwards)
            bound = search.bound(other.version_of(project) if other else None)
            if len(search.trials) > 1 and search.summary() not in self._resolution.bisections:
                self._resolution.bisections.append(search.summary())
            if bound:
                self._resolution.bounds.append(bound)
                return

    def _suspects(
        self, faults: Sequence[Fault], choice: Choice, is_oldest: bool
    ) -> Iterator[tuple[str, bool]]:
        """Each with whether a newer release is to be looked for. Raising a bound is better advice than a cap."""
        blamed = list(dict.fromkeys(project for fault in faults for project in fault.projects))
        yield from ((project, True) for project in blamed if project in choice.lowered)
        indirect = set(blamed) - {line.name for line in self.planner.lines_on(choice.machine)}
        environment = self._installer.environment(self.planner, choice)
        requirers = [
            each for each in sorted(choice.lowered - {*blamed}) if indirect & _brought_by(each, environment)
        ]
        yield from ((project, True) for project in requirers[:_MOST_REQUIRERS])
        for upwards in (False, True) if is_oldest else (False,):
            yield from ((project, upwards) for project in blamed if project not in choice.lowered)


def _brought_by(project: str, environment: Environment) -> set[str]:
    requirer = environment.find(project)
    edges = walk_requirements(requirer, environment.machines[0], environment.find) if requirer else ()
    return {edge.line.name for edge in edges if not edge.is_optional}


class _Search:
    """In one direction from a release that fails."""

    def __init__(
        self, bisector: Bisector, project: str, start: _Trial, faults: Sequence[Fault], upwards: bool
    ) -> None:
        self._bisector, self._project, self._start, self._upwards = bisector, project, start, upwards
        self._symptoms = frozenset(fault.symptom for fault in faults)
        self._mildest: Severity = "warning"  # Of the faults that a release must not have.
        self.trials = {start.version: start}

    def bound(self, at_other_end: Version | None) -> Bound | None:
        working = self._any_that_works(at_other_end)
        if not working:
            return None
        while between := self._between(self._failing_beside(working), working.version):
            if self._works(between):
                working = between
        python = working.choice.machine.python
        return Bound(
            self._project,
            works=working.version,
            fails=self._failing_beside(working),
            cures=self._symptoms - {fault.symptom for fault in working.faults},
            other_python=None if python == self._start.choice.machine.python else python,
        )

    def summary(self) -> Bisection:
        def versions(works: bool) -> tuple[str, ...]:
            return sorted_unique(
                str(each.version) for each in self.trials.values() if self._works(each) == works
            )

        return Bisection(self._bisector.planner.wheel.name, self._project, versions(True), versions(False))

    def _own_faults(self, trial: _Trial) -> set[Fault]:
        return {
            fault
            for fault in trial.faults
            if (fault.symptom in self._symptoms or self._project in fault.projects)
            and not is_milder(fault.severity, than=self._mildest)
        }

    def _works(self, trial: _Trial) -> bool:
        return not self._own_faults(trial)

    def _failing_beside(self, working: _Trial) -> Version:
        failing = [version for version, trial in self.trials.items() if not self._works(trial)]
        if self._upwards:
            return max(version for version in failing if version < working.version)
        return min(version for version in failing if version > working.version)

    def _any_that_works(self, at_other_end: Version | None) -> _Trial | None:
        start = self._start.version
        far = None
        if self._upwards:
            far = self._try([f">{start.public}"], lowest=False)
        elif at_other_end and at_other_end < start:
            far = self._try([f"<={at_other_end.public}"], lowest=False)
        if not far:
            return None if self._upwards else next(filter(self._works, self._ever_older()), None)
        if self._works(far):
            return far
        has_errors = [
            any(fault.severity == "error" for fault in self._own_faults(each)) for each in (self._start, far)
        ]
        if has_errors == [True, False]:  # No release may cure the warnings too.
            self._mildest = "error"
            return far
        if self._own_faults(far) == self._own_faults(self._start):  # The version has nothing to do with it.
            return None
        return next(filter(self._works, self._each_series(*sorted([start, far.version]))), None)

    def _ever_older(self) -> Iterator[_Trial]:
        version = self._start.version
        for stride in _STRIDES:
            series = (
                (version.major, version.minor - stride + 1)
                if version.minor
                else (version.major - stride + 1, 0)
            )
            cut = _version(version.epoch, [max(number, 0) for number in series])
            trial = self._try([f"<{cut}"], lowest=False) or self._try([f"<{version.public}"], lowest=True)
            if not trial:
                return
            yield trial
            version = trial.version

    def _each_series(self, low: Version, high: Version) -> Iterator[_Trial]:
        """The first release of each minor version between the two. The search from the other end finds the same."""
        for _ in range(_MOST_SERIES_BETWEEN):
            cut = _version(low.epoch, (low.major, low.minor + 1))
            trial = self._try([f">={cut}", f"<{high.public}"], lowest=True)
            if not trial:
                return
            yield trial
            low = trial.version

    def _between(self, one: Version, other: Version) -> _Trial | None:
        low, high = sorted([one, other])
        inside = [f">{low.public}", f"<{high.public}"]
        cut = _halfway(low, high)
        upper_half = self._try([*inside, f">={cut}"], lowest=True) if cut < high else None
        return upper_half or self._try([*inside, f"<{cut}"], lowest=False)

    def _try(self, clauses: Sequence[str], lowest: bool) -> _Trial | None:
        """With the oldest or newest release in this range. None if it has no new one that can be installed."""
        choice = self._choose(clauses, lowest)
        version = choice.version_of(self._project) if choice else None
        # uv takes a pre-release where a range has nothing else, which no user's range would lead to.
        if not choice or not version or version.is_prerelease or version in self.trials:
            return None
        self.trials[version] = _Trial(version, choice, self._bisector.faults(choice))
        return self.trials[version]

    def _choose(self, clauses: Sequence[str], lowest: bool) -> Choice | None:
        """A release may have no wheel for the Python that failed. It is then tried on the nearest that has one."""
        planner, start = self._bisector.planner, self._start.choice
        lowered = start.lowered | {self._project} if lowest else start.lowered - {self._project}
        machines = next(machines for machines in planner.platforms if start.machine in machines)
        position = machines.index(start.machine)
        for machine in machines[position:] if self._upwards else machines[position::-1]:
            answer = planner.choose(machine, lowered, [self._project + ",".join(clauses)])
            if isinstance(answer, Choice) and self._project not in answer.sdists:
                return answer
            if not isinstance(answer, Choice) and not answer.lacks_files:
                break
        return None


def _halfway(low: Version, high: Version) -> Version:
    """In the first part of the number that differs. It is above `low`, unless the two have the same number."""
    shared: list[int] = []
    for lower, higher in itertools.zip_longest(low.release, high.release, fillvalue=0):
        if lower != higher and low.epoch == high.epoch:
            return _version(high.epoch, [*shared, (lower + higher + 1) // 2])
        shared.append(higher)
    return _version(high.epoch, shared)


def _version(epoch: int, release: Sequence[int]) -> Version:
    return Version(f"{epoch}!{format_version(release)}")
