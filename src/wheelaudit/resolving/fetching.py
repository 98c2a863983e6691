"""`fetch --requirements-of`: the files that `--resolve` would try these wheels with."""

import hashlib
from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.errors import AuditError
from wheelaudit.provenance.model import IndexFile
from wheelaudit.release.fetching import Plan, parse_name
from wheelaudit.report import WHY_UNREAD
from wheelaudit.resolving.planning import Ends, Planner, can_stand_in, choices_of, newest_first, plan
from wheelaudit.resolving.uv import Pin, Uv, open_uv


class _FetchPlanner(Planner):
    """Nothing is read here, so where a library's home is unknown, any requirement may be it."""

    def __init__(
        self, wheel: Distribution, wheels: Sequence[Distribution], uv: Uv, only: Sequence[Requirement]
    ):
        self._only = only
        super().__init__(wheel, wheels, uv)
        links = Audit(wheel).linkage.links
        self.undeclared = {
            link.provider.name for link in links if link.provider.kind == "package" and not link.declared
        }
        self.suppliers |= {line.name for line in only}
        if any(link.provider.kind == "missing" for link in links):
            self.suppliers |= {line.name for line in wheel.requirements}

    def lines_on(self, machine: Machine) -> list[Requirement]:
        """With `only`, just those projects, also if they are behind an extra or not required."""
        if not self._only:
            return super().lines_on(machine)
        lines = []
        required = {line.name for line in self.lines}
        for wanted in self._only:
            groups = (
                [
                    line
                    for line in self.wheel.requirements_on(machine.python, machine.platform, extra)
                    if line.name == wanted.name
                ]
                for extra in ("", *self.wheel.extras)
            )
            own = next(filter(None, groups), [])
            if own or wanted.name not in required:
                lines += [
                    wanted,
                    *(line if line.url else Requirement(f"{line.name}{line.specifier}") for line in own),
                ]
        return lines

    def stand_in_lines(self, machine: Machine) -> Sequence[Requirement]:
        return self.lines_on(machine) if self._only else super().stand_in_lines(machine)

    def wants(self, project: str) -> bool:
        return not self._only or any(line.name == project for line in self._only)


def plan_dependencies(wheels: Sequence[Distribution], only: Sequence[str], downloads: Plan) -> None:
    """Add both ends of these wheels' requirements, or only the projects in `only`."""
    named = [parse_name(name) for name in only]
    if not wheels:
        downloads.note("no wheel was given, and the requirements of an sdist are not known")
    with open_uv(downloads.indexes.settings) as uv:
        at_hand = newest_first(wheels)
        planners = [_FetchPlanner(wheel, at_hand, uv, named) for wheel in wheels if can_stand_in(wheel)]
        planned = plan(planners, uv)
    for planner in planners:
        platforms = planned[planner]
        _require_some_solution(planner, platforms)
        for choice in choices_of(platforms):
            pins = [pin for pin in choice.pins if not planner.why_left_out(pin, choice.machine)]
            downloads.add(_index_file(pin) for pin in pins if planner.wants(pin.project))
        for note in _notes(planner, platforms):
            downloads.note(note)
        for package in sorted(planner.undeclared) if not only else ():
            downloads.note(
                f"{planner.wheel.project} links {package} without requiring it: fetch it with --only"
            )
    if not downloads.files and not downloads.notes:
        downloads.note("no requirement applies here: --only can name another dependency")


def _require_some_solution(planner: Planner, platforms: Sequence[Ends]) -> None:
    """That a platform has no wheels of a requirement is only noted."""
    for ends in platforms:
        if not ends.oldest and not ends.refusals[0].lacks_files:
            raise AuditError(
                f"cannot resolve the requirements of {planner.wheel.name}: {ends.refusals[0].reason}"
            )


def _notes(planner: _FetchPlanner, platforms: Sequence[Ends]) -> Iterator[str]:
    name = planner.wheel.name
    for target in planner.unresolved:
        yield f"nothing to fetch for {name}, since uv cannot resolve for {target}"
    for ends in platforms:
        if not ends.oldest:
            yield f"nothing to fetch for {name} on {ends.refusals[0].machine.platform.tag}: {ends.refusals[0].reason}"
    for choice in choices_of(platforms):
        for other in choice.local:
            yield f"{other.project} is among the given wheels, and was not fetched"
        for project, reason in planner.unread(choice).items():
            if planner.wants(project):
                yield f"{project} was not fetched ({WHY_UNREAD[reason]})"


def _index_file(pin: Pin) -> IndexFile:
    digests = {name: digest for name, digest in pin.digests if name in hashlib.algorithms_guaranteed}
    return IndexFile(
        pin.file, pin.url, pin.version, digests, pin.size, uploaded=None, yanked=False, requires_python=""
    )
