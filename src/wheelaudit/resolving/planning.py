"""Which versions a wheel is tried with: on each platform, both ends of what it admits."""

from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import machines_of, why_not_together
from wheelaudit.environment.model import Machine
from wheelaudit.environment.resolution import Refusal
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import marker_environments, parse_requirement, parse_requirements
from wheelaudit.names import matches
from wheelaudit.policy import providers
from wheelaudit.policy.pythons import NEWEST_KNOWN, usual_build
from wheelaudit.resolving.uv import NoSolution, Pin, Question, Solution, Uv, target_for
from wheelaudit.words import MIB

_LOWER_BOUNDS = (">=", ">", "==", "===", "~=")
_LARGE = 100 * MIB


class Choice(NamedTuple):
    """What an installer would put beside the wheel on one machine."""

    machine: Machine
    lowered: frozenset[str]  # The projects that are in their oldest version.
    pins: tuple[Pin, ...] = ()
    local: tuple[Distribution, ...] = ()  # Wheels of this run.
    sdists: frozenset[str] = frozenset()  # The projects that it would have to build.

    def version_of(self, project: str) -> Version | None:
        return next((pin.version for pin in self.pins if pin.project == project), None)


class Ends(NamedTuple):
    """Those of one platform. It has none if nothing can be installed there."""

    oldest: Choice | None
    newest: Choice | None
    refusals: list[Refusal]


class Planner:
    """Puts the questions about one wheel to uv."""

    def __init__(
        self, wheel: Distribution, at_hand: Sequence[Distribution], uv: Uv, extras: Iterable[str] = ()
    ) -> None:
        """The wheels `at_hand` supply it before the index does, and the earlier before the later."""
        self.wheel, self._uv = wheel, uv
        self._at_hand = [other for other in at_hand if other.project != wheel.project and can_stand_in(other)]
        self._extras = [extra for extra in extras if extra in wheel.extras]
        self.lines = _lines_of(wheel)
        self._homes = {glob for name in wheel.linked_names for glob in providers.packages_with(name)}
        # The projects that its binaries take libraries from. Before any is read, names and search paths tell.
        self.suppliers: set[str] = {
            canonicalize_name(link.provider.name)
            for link in (Audit(wheel).linkage.links if wheel.loadables else ())
            if link.provider.kind in ("package", "sibling")
        }
        self.platforms: list[list[Machine]] = []  # The machines of each, oldest Python first.
        self.unresolved: list[str] = []
        self._sort_machines()

    def _sort_machines(self) -> None:
        by_tag: dict[str, list[Machine]] = {}
        unresolved: list[str] = []
        systems = self.wheel.named_systems
        for machine in machines_of(self.wheel):
            if systems and machine.platform.system not in systems:
                continue
            if not self.lines_on(machine):
                by_tag.setdefault(machine.platform.tag, []).append(machine)
            elif not self.wheel.pythons:
                unresolved += self.wheel.parts.pythons
            elif machine.python.threading_flag:
                unresolved.append(f"Python {machine.python}")
            elif not target_for(machine.platform):
                unresolved.append(machine.platform.tag)
            else:
                by_tag.setdefault(machine.platform.tag, []).append(machine)
        self.platforms = [machines for machines in by_tag.values() if any(map(self.lines_on, machines))]
        self.unresolved = list(dict.fromkeys(unresolved))

    def lines_on(self, machine: Machine) -> list[Requirement]:
        """Its own, with the extras that were asked for, and those that these name in turn."""
        lines = []
        extras = ["", *self._extras]
        for extra in extras:
            for line in self.wheel.requirements_on(machine.python, machine.platform, extra):
                if line.name == self.wheel.project:
                    extras += sorted(set(map(canonicalize_name, line.extras)) - set(extras))
                else:
                    lines.append(line)
        return lines

    def stand_in_lines(self, machine: Machine) -> Sequence[Requirement]:
        """uv evaluates their markers itself."""
        return self.lines

    def supplies_libraries(self, project: str) -> bool:
        return project in self.suppliers or providers.any_matches(project, self._homes)

    def is_skipped(self, project: str) -> bool:
        return any(matches(project, canonicalize_name(glob)) for glob in self.wheel.settings.resolve_skip)

    def why_left_out(self, pin: Pin, machine: Machine) -> str | None:
        if self.is_skipped(pin.project):
            return "skipped"
        is_large = (pin.size or 0) > _LARGE
        if not is_large or self.supplies_libraries(pin.project):
            return None
        return None if any(line.name == pin.project for line in self.lines_on(machine)) else "large"

    def unread(self, choice: Choice) -> dict[str, str]:
        """The projects that an installer would add, and that are not read, each with the reason."""
        reasons = {pin.project: self.why_left_out(pin, choice.machine) for pin in choice.pins}
        reasons |= dict.fromkeys(choice.sdists, "sdist")
        for line in self.lines_on(choice.machine):
            if line.url or self.is_skipped(line.name):
                reasons[line.name] = "url" if line.url else "skipped"
        return {project: reason for project, reason in sorted(reasons.items()) if reason}

    def ends(self, machines: Sequence[Machine]) -> Ends:
        """The oldest Python that it can be installed on, and the newest for which nothing more has to be built."""
        refusals = []
        for machine in machines:
            oldest = self.choose(machine, self._lowered_on(machine))
            if isinstance(oldest, Choice):
                break
            is_too_new = oldest.lacks_files and self._resolves_just_before(machine)
            refusals.append(Refusal(machine, oldest.reason, oldest.lacks_files, is_too_new))
        else:
            return Ends(None, None, refusals)

        candidates = []
        for machine in reversed(machines[machines.index(oldest.machine) :]):
            newest = self._newest_on(machine)
            if isinstance(newest, NoSolution):
                refusals.append(
                    Refusal(machine, newest.reason, newest.lacks_files, is_too_new=newest.lacks_files)
                )
            elif newest.sdists <= oldest.sdists:
                return Ends(oldest, newest, refusals)
            else:
                candidates.append(newest)
        return Ends(oldest, min(candidates, key=lambda choice: len(choice.sdists), default=None), refusals)

    def _lowered_on(self, machine: Machine) -> frozenset[str]:
        return frozenset(
            line.name
            for line in self.lines_on(machine)
            if self.supplies_libraries(line.name)
            or any(clause.operator in _LOWER_BOUNDS for clause in line.specifier)
        )

    def _resolves_just_before(self, machine: Machine) -> bool:
        """For a wheel that is made for the very newest Python alone."""
        major, minor = machine.python.version
        if (major, minor) < NEWEST_KNOWN:
            return False
        earlier = machine._replace(python=usual_build((major, minor - 1)))
        return earlier.python not in self.wheel.pythons and isinstance(self.choose(earlier), Choice)

    def _newest_on(self, machine: Machine) -> Choice | NoSolution:
        """Kept to wheels, uv goes back to ancient releases where a user's installer would build an sdist."""
        choice = self.choose(machine)
        if isinstance(choice, NoSolution):
            return choice
        variables = marker_environments(machine.python, machine.platform)[-1]
        behind = [
            f"{pin.project}>={pin.version.public}"
            for pin in self._newest_anywhere
            if (choice.version_of(pin.project) or pin.version) < Version(pin.version.public)
            and (not pin.marker or pin.marker.evaluate(variables))
        ]
        caught_up = self.choose(machine, constraints=behind) if behind else choice
        return caught_up if isinstance(caught_up, Choice) else choice

    @cached_property
    def _newest_anywhere(self) -> Sequence[Pin]:
        machine = self.platforms[0][0]
        question = self._question(machine, frozenset(), self._local(machine), ())._replace(target=None)
        answer, _ = self._without_sdists(question)
        return answer.pins if isinstance(answer, Solution) else ()

    def choose(
        self, machine: Machine, lowered: frozenset[str] = frozenset(), constraints: Sequence[str] = ()
    ) -> Choice | NoSolution:
        """All but the `lowered` projects are in their newest version."""
        if not self.lines_on(machine):
            return Choice(machine, lowered)
        local = self._local(machine)
        answer, sdists = self._without_sdists(self._question(machine, lowered, local, constraints))
        if (
            isinstance(answer, NoSolution) and local
        ):  # Another requirement may want the index's version of one.
            answer, sdists = self._without_sdists(self._question(machine, lowered, [], constraints))
        if isinstance(answer, NoSolution):
            return answer
        taken = tuple(other for other in local if other.project in answer.stand_ins)
        return Choice(machine, lowered, answer.pins, taken, sdists)

    def _local(self, machine: Machine) -> list[Distribution]:
        fitting = [other for other in self._at_hand if not why_not_together(self.wheel, other, machine)]
        return list({other.project: other for other in reversed(fitting)}.values())

    def _question(
        self,
        machine: Machine,
        lowered: frozenset[str],
        local: Sequence[Distribution],
        constraints: Sequence[str],
    ) -> Question:
        """The wheel's lines reach uv inside a stand-in, so that only those that are named beside it are lowered."""
        address = self._stand_in(self.wheel, self.stand_in_lines(machine))
        own = f"{self.wheel.project}[{','.join(self._extras)}] @ {address}"
        theirs = [f"{other.project} @ {self._stand_in(other, _lines_of(other))}" for other in local]
        excluded = {line.name for line in self.lines_on(machine) if line.url or self.is_skipped(line.name)}
        return Question(
            requirements=(*sorted(lowered - excluded), own),
            python=machine.python,
            target=target_for(machine.platform),
            constraints=(*theirs, *constraints),
            excluded=frozenset(excluded),
        )

    def _stand_in(self, wheel: Distribution, lines: Sequence[Requirement]) -> str:
        """An address in a wheel's metadata is never followed."""
        return self._uv.stand_in(
            wheel.project, Version(wheel.parts.version), [line for line in lines if not line.url]
        )

    def _without_sdists(self, question: Question) -> tuple[Solution | NoSolution, frozenset[str]]:
        """What could only be built is left out, until the rest resolves or fails for another reason."""
        sdists: frozenset[str] = frozenset()
        while True:
            answer = self._uv.resolve(question._replace(excluded=question.excluded | sdists))
            if isinstance(answer, Solution) or answer.sdists <= sdists:
                return answer, sdists
            sdists |= answer.sdists


def can_stand_in(wheel: Distribution) -> bool:
    """Whether uv could be told of it. Other rules report a wheel with no valid name, version or metadata."""
    named = parse_requirement(wheel.project)
    is_named = (
        named is not None and named.name == wheel.project and version_of(wheel.parts.version) is not None
    )
    return is_named and wheel.contents.is_wheel and wheel.contents.info.metadata is not None


def newest_first(wheels: Iterable[Distribution]) -> list[Distribution]:
    return sorted(filter(can_stand_in, wheels), key=lambda wheel: Version(wheel.parts.version), reverse=True)


def plan(planners: Sequence[Planner], uv: Uv) -> dict[Planner, list[Ends]]:
    """For each wheel, the ends on each of its platforms."""
    jobs = [(planner, machines) for planner in planners for machines in planner.platforms]
    planned: dict[Planner, list[Ends]] = {planner: [] for planner in planners}
    for (planner, _), ends in zip(jobs, uv.map(lambda job: job[0].ends(job[1]), jobs), strict=True):
        planned[planner].append(ends)
    return planned


def choices_of(platforms: Iterable[Ends]) -> Iterator[Choice]:
    return (choice for ends in platforms for choice in (ends.newest, ends.oldest) if choice)


def _lines_of(wheel: Distribution) -> list[Requirement]:
    return parse_requirements(wheel.fields.get("requires_dist", ()))
