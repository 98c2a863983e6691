"""Which environments to try a wheel in: the distributions at hand, put together as an installer would.

Every version that can go with the wheel is in at least one of them, beside the newest of the rest.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import chain
from typing import NamedTuple

from packaging.requirements import Requirement

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Catalog, Edge, Environment, Machine, walk_requirements
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import admits
from wheelaudit.policy.platforms import FIRST_ARM64_MACOS, Platform, parse_platform
from wheelaudit.policy.pythons import NEWEST_KNOWN, OLDEST_SUPPORTED, Python, default_pythons

_OLDEST_TRIED = (3, 8)
_USUAL_PLATFORMS = ("manylinux_2_28_x86_64", "macosx_14_0_arm64", "win_amd64")

_Choice = frozenset[Distribution]


@dataclass(frozen=True)
class AtHand:
    """All that may supply the wheels of one run."""

    siblings: Sequence[Distribution] = ()  # The run's own wheels.
    wheels: Sequence[Distribution] = ()  # Those given one by one, which may be combined freely.
    environments: Sequence[Environment] = ()  # Those given as installed, each of which stays whole.

    @cached_property
    def catalog(self) -> Catalog:
        """The newest first, whatever the order in which they were given."""
        installed = [each for environment in self.environments for each in environment.distributions]
        return Catalog(tuple(sorted({*self.siblings, *self.wheels, *installed}, key=_age, reverse=True)))

    @cached_property
    def homes(self) -> dict[Distribution, Environment]:
        return {each: environment for environment in self.environments for each in environment.distributions}


def _age(distribution: Distribution) -> tuple[object, ...]:
    version = version_of(distribution.parts.version)
    return version is not None, version or 0, distribution.name, str(distribution.contents.path)


def alone(wheel: Distribution) -> Environment:
    return Environment((wheel,), tuple(machines_of(wheel)))


def choose_environments(wheel: Distribution, at_hand: AtHand) -> list[Environment]:
    """The one with the newest dependencies comes first."""
    linked = at_hand.catalog.linked_by(wheel)
    wanted = linked | {line.name for line in wheel.requirements}
    direct = [other for project in wanted for other in at_hand.catalog.by_project.get(project, ())]
    if not direct:
        return [alone(wheel)]
    machines_by_choice: dict[_Choice, list[Machine]] = {}
    for machine in machines_of(wheel, direct, at_hand.environments):
        for choice in _choices(wheel, machine, at_hand, linked):
            machines_by_choice.setdefault(choice, []).append(machine)

    planned = [
        Environment((wheel, *sorted(choice, key=lambda each: each.project)), tuple(machines))
        for choice, machines in machines_by_choice.items()
    ]
    # The fullest, and of those the newest.
    planned.sort(key=lambda plan: (len(plan.distributions), list(map(_age, plan.distributions))))
    return planned[::-1]


def machines_of(
    wheel: Distribution, dependencies: Sequence[Distribution] = (), environments: Sequence[Environment] = ()
) -> list[Machine]:
    """Those that a wheel is tried on: the usual ones that it admits, and any other that something was given for."""
    pythons = _usual_pythons(wheel)
    named = {other.pythons[0].version for other in dependencies if len(other.pythons) == 1}
    named.update(
        each.machines[0].python.version for each in environments if each.place.python.basis != "none"
    )
    pythons += [python for python in wheel.pythons if python.version in named and python not in pythons]
    platforms = [platform for platform in wheel.platforms if platform.family != "any"]
    if not platforms:
        given = {tag for other in dependencies for tag in other.platforms if tag.family != "any"}
        platforms = [*map(parse_platform, _USUAL_PLATFORMS), *sorted(given, key=lambda each: each.tag)]
    kinds: dict[object, Platform] = {}
    for platform in platforms:
        for single in _one_for_each_cpu(platform):
            kinds.setdefault((single.system, single.libc, single.arches), single)
    return [Machine(python, platform) for platform in kinds.values() for python in sorted(pythons)]


def usual_platforms(platform: Platform) -> list[Platform]:
    """The tag `any` stands for one machine of each system."""
    return list(map(parse_platform, _USUAL_PLATFORMS)) if platform.family == "any" else [platform]


def _usual_pythons(wheel: Distribution) -> list[Python]:
    """The released ones that it admits. With no floor, those that are still supported."""
    if not wheel.pythons:  # It is for another interpreter, and these only stand in for markers.
        return default_pythons()[-1:]
    released = [python for python in wheel.pythons if python.version <= NEWEST_KNOWN] or wheel.pythons[:1]
    oldest = _OLDEST_TRIED if wheel.has_python_floor else OLDEST_SUPPORTED
    return [python for python in released if python.version >= oldest] or released[-1:]


def _one_for_each_cpu(platform: Platform) -> list[Platform]:
    if platform.family != "macos" or len(platform.arches) < 2:
        return [platform]
    versions = {
        cpu: max(platform.version, FIRST_ARM64_MACOS) if cpu == "arm64" else platform.version
        for cpu in platform.arches
    }
    return [parse_platform(f"macosx_{major}_{minor}_{cpu}") for cpu, (major, minor) in versions.items()]


def _choices(wheel: Distribution, machine: Machine, at_hand: AtHand, linked: set[str]) -> list[_Choice]:
    """For one machine: each given environment, and then the wheels that none of those took in."""
    choices = []
    for environment in at_hand.environments:
        if is_for_python_of(environment, machine):
            choices += _Resolver(wheel, machine, at_hand, linked, environment).choices()
    covered = {each for choice in choices for each in choice}
    of_wheels = _Resolver(wheel, machine, at_hand, linked).choices()
    if choices:
        of_wheels = [choice for choice in of_wheels if not choice <= covered]
    return list(dict.fromkeys(choices + of_wheels))


def is_for_python_of(environment: Environment, machine: Machine) -> bool:
    profile = environment.place.python
    versions = {python.version for python in profile.candidates}
    return profile.basis == "none" or machine.python.version in versions


class _Resolver:
    """Each conflict rules one version out, so that it always ends soon. What is not at hand is left unread."""

    def __init__(
        self,
        wheel: Distribution,
        machine: Machine,
        at_hand: AtHand,
        linked: set[str],
        whole: Environment | None = None,
    ) -> None:
        self._wheel, self._machine, self._at_hand = wheel, machine, at_hand
        self._linked, self._whole = linked, whole
        self._candidates_by_project: dict[str, list[Distribution]] = {}

    def choices(self) -> list[_Choice]:
        choices = [self._resolve(None) or frozenset()]
        tried = set(choices[0])
        # Each resolution may come to projects that no earlier one did.
        while untried := [each for each in chain(*self._candidates_by_project.values()) if each not in tried]:
            for candidate in untried:
                if candidate not in tried and (choice := self._resolve(candidate)):
                    choices.append(choice)
                    tried |= choice
                tried.add(candidate)
        return choices

    def _candidates(self, project: str) -> list[Distribution]:
        """The run's own wheels come before what is installed, and that before the other wheels."""
        if project not in self._candidates_by_project:
            homes = self._at_hand.homes
            versions = self._at_hand.catalog.by_project.get(project, ())
            fitting = [other for other in versions if not why_not_together(self._wheel, other, self._machine)]
            candidates = [other for other in fitting if other not in homes]
            if self._whole:
                siblings = [other for other in candidates if other in self._at_hand.siblings]
                installed = [other for other in fitting if homes.get(other) is self._whole]
                candidates = siblings or installed or candidates
            self._candidates_by_project[project] = candidates
        return self._candidates_by_project[project]

    def _resolve(self, fixed: Distribution | None) -> _Choice | None:
        """The newest of everything that goes with `fixed`. None if that cannot be installed with the wheel."""
        excluded: set[Distribution] = set()
        chosen: dict[str, Distribution | None] = {}

        def remaining(project: str) -> list[Distribution]:
            if fixed and fixed.project == project:
                return [fixed]
            return [other for other in self._candidates(project) if other not in excluded]

        def choose(project: str) -> Distribution | None:
            return chosen.setdefault(project, next(iter(remaining(project)), None))

        while True:
            chosen.clear()
            edges = list(walk_requirements(self._wheel, self._machine, choose, self._linked))
            conflict = next(self._conflicts(edges, choose), None)
            if conflict is None:
                choice = frozenset(filter(None, chosen.values()))
                return choice if fixed is None or fixed in choice else None
            loser = self._loser(*conflict, fixed, remaining)
            if loser is None:
                return None
            excluded.add(loser)

    def _conflicts(
        self, edges: Iterable[Edge], choose: Callable[[str], Distribution | None]
    ) -> Iterator[tuple[Edge, Distribution]]:
        """The wheel's own lines were heeded before, and what is installed together stays so."""
        homes = self._at_hand.homes
        for edge in edges:
            required = choose(edge.line.name)
            if not required or edge.requirer is self._wheel or (required in homes and edge.requirer in homes):
                continue
            if not admits(edge.line.specifier, required.parts.version):
                yield edge, required

    def _loser(
        self,
        edge: Edge,
        required: Distribution,
        fixed: Distribution | None,
        remaining: Callable[[str], list[Distribution]],
    ) -> Distribution | None:
        """Which of the two gives way. An installer would rather take another version than go without."""
        requirer = edge.requirer
        if any(admits(edge.line.specifier, other.parts.version) for other in remaining(required.project)):
            return required
        if requirer is not fixed and (edge.is_optional or len(remaining(requirer.project)) > 1):
            return requirer
        return None if required is fixed else required


def why_not_together(wheel: Distribution, dependency: Distribution, machine: Machine) -> str | None:
    """Why pip would not install the two on this machine, by their tags and the wheel's own requirements."""
    if not any(_installs_on(platform, machine.platform) for platform in dependency.platforms):
        return "is for another platform"
    if not _shares_python(wheel, dependency, machine.python):
        return "is for another Python"
    if line := _excluding_line(wheel, dependency, machine):
        return f"is excluded by {dependency.project}{line.specifier}"
    return None


def _excluding_line(wheel: Distribution, dependency: Distribution, machine: Machine) -> Requirement | None:
    """All the lines hold at once. Where only extras name the project, one extra that admits it is enough."""
    first = None
    for extra in ("", *wheel.extras):
        lines = wheel.requirements_on(machine.python, machine.platform, extra)
        lines = [line for line in lines if line.name == dependency.project]
        if not lines:
            continue
        excluding = [line for line in lines if not admits(line.specifier, dependency.parts.version)]
        if not excluding:
            return None
        if not extra:
            return excluding[0]
        first = first or excluding[0]
    return first


def _installs_on(tag: Platform, machine: Platform) -> bool:
    """A new enough machine takes the tags of every age."""
    if tag.family == "any" or tag.tag == machine.tag:
        return True
    if tag.libc and machine.libc and tag.libc != machine.libc:
        return False
    return tag.system == machine.system and not set(tag.arches).isdisjoint(machine.arches)


def _shares_python(wheel: Distribution, dependency: Distribution, python: Python) -> bool:
    if not wheel.pythons or not dependency.pythons:  # One is for another interpreter, such as PyPy.
        tags = (*wheel.parts.pythons, *dependency.parts.pythons)
        return "py3" in tags or len(set(tags)) < len(tags)
    if "none" in (*wheel.parts.abis, *dependency.parts.abis):  # That suits free-threaded builds too.
        return any(python.version == admitted.version for admitted in dependency.pythons)
    return python in dependency.pythons


class PassedOver(NamedTuple):
    """A given version of a requirement that is in none of the environments."""

    dependency: Distribution
    reason: str
    has_substitute: bool  # Whether another version of its project is.


class Given(NamedTuple):
    """What became of all that `--with` brought. What no wheel has a use for is not mentioned."""

    used: Sequence[Distribution]
    passed_over: Sequence[PassedOver]
