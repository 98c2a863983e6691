"""The steps of `--resolve`: plan, download, audit, and look for the bounds that would be true."""

import contextlib
from collections.abc import Iterable, Iterator, Mapping, Sequence

from packaging.utils import canonicalize_name

from wheelaudit.audit import Audit
from wheelaudit.config.installers import index_settings
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Machine
from wheelaudit.environment.resolution import Resolution
from wheelaudit.errors import AuditError
from wheelaudit.report import ResolvedEnvironment
from wheelaudit.resolving.bounds import Bisector, faults_in
from wheelaudit.resolving.installing import Installer, Watcher
from wheelaudit.resolving.planning import Choice, Ends, Planner, can_stand_in, choices_of, newest_first, plan
from wheelaudit.resolving.uv import Uv, open_uv, scratch_folder
from wheelaudit.settings import Settings
from wheelaudit.words import suggestion


@contextlib.contextmanager
def resolved_audits(
    environments: Mapping[Distribution, Sequence[Environment]],
    given: Sequence[Distribution],
    settings: Settings,
    workers: int | None,
    watcher: Watcher,
) -> Iterator[list[Audit]]:
    """Each distribution is also tried in the `environments` that it has without resolving.

    The requirements' files can be read for as long as the block runs.
    """
    wheels = list(filter(can_stand_in, environments))
    extras = _known_extras(settings.resolve_extras, wheels)
    at_hand = [*newest_first(wheels), *newest_first(given)]
    with (
        open_uv(index_settings(settings.resolve_index, "--resolve-index")) as uv,
        scratch_folder(uv.cache_folder) as folder,
        contextlib.closing(uv),  # Before its files are removed.
    ):
        installer = Installer(uv, folder, settings, workers, watcher)
        planned = _plan_and_install([Planner(wheel, at_hand, uv, extras) for wheel in wheels], uv, installer)
        audits = {
            planner.wheel: _audit(planner, platforms, environments[planner.wheel], installer)
            for planner, platforms in planned.items()
        }
        yield [audits.get(each) or Audit(each, environments[each]) for each in environments]


def _known_extras(extras: Iterable[str], wheels: Sequence[Distribution]) -> list[str]:
    known: set[str] = {extra for wheel in wheels for extra in wheel.extras}
    known.update(
        canonicalize_name(extra) for wheel in wheels for extra in wheel.fields.get("provides_extra", ())
    )
    for extra in extras:
        if wheels and canonicalize_name(extra) not in known:
            raise AuditError(f"no wheel has an extra named {extra!r}{suggestion(extra, known)}")
    return [canonicalize_name(extra) for extra in extras]


def _plan_and_install(planners: Sequence[Planner], uv: Uv, installer: Installer) -> dict[Planner, list[Ends]]:
    """A requirement's files may show that it supplies libraries, and that it is to be lowered after all."""
    while True:
        planned = plan(planners, uv)
        choices = [(planner, choice) for planner in planners for choice in choices_of(planned[planner])]
        installer.install(choices)
        learnt = False
        for planner, choice in choices:
            suppliers = _suppliers(planner.wheel, installer.environment(planner, choice))
            learnt |= not all(map(planner.supplies_libraries, suppliers))
            planner.suppliers |= suppliers
        if not learnt:
            return planned


def _suppliers(wheel: Distribution, environment: Environment) -> set[str]:
    suppliers = set()
    for loadable in wheel.native:
        for need in loadable.image.needs:
            owners = environment.libraries_by_owner(need.name, loadable)
            if wheel not in owners:
                suppliers |= {owner.project for owner in owners if owner}
    return suppliers


def _audit(
    planner: Planner, platforms: Sequence[Ends], usual: Sequence[Environment], installer: Installer
) -> Audit:
    resolution = Resolution(unresolved=planner.unresolved)

    def audit_of(platforms: Sequence[Ends]) -> Audit:
        choices = [*filter(None, (ends.newest for ends in platforms)), *choices_of(platforms)]
        resolved = [installer.environment(planner, choice) for choice in choices]
        return Audit(planner.wheel, _joined(resolved, usual), resolution)

    audit = audit_of(platforms)
    if faults_in(audit):
        bisector = Bisector(planner, installer, audit, resolution)
        checked = [_as_users_get_it(ends, bisector) for ends in platforms]
        if checked != platforms:
            platforms, audit = checked, audit_of(checked)
        for ends in platforms:
            bisector.explain(ends)
    for ends in platforms:
        resolution.refusals += ends.refusals
        resolution.tried += _descriptions(planner, ends, installer)
    return audit


def _as_users_get_it(ends: Ends, bisector: Bisector) -> Ends:
    """The newest wheel of a project is not to blame if users would build a newer sdist instead."""

    def checked(choice: Choice | None) -> Choice | None:
        if not choice:
            return None
        blamed = {
            project for fault in bisector.reported_faults(choice) for project in fault.projects
        } - choice.lowered
        constraints: list[str] = []
        for pin in [pin for pin in choice.pins if pin.project in blamed]:
            newer = f"{pin.project}>{pin.version.public}"
            answer = bisector.planner.choose(choice.machine, choice.lowered, [*constraints, newer])
            if isinstance(answer, Choice) and pin.project in answer.sdists:
                choice = answer
                constraints.append(newer)
        return choice

    return ends._replace(oldest=checked(ends.oldest), newest=checked(ends.newest))


def _joined(resolved: Sequence[Environment], usual: Sequence[Environment]) -> list[Environment]:
    """Those with the same distributions become one. The wheel alone is still tried on the Pythons in between."""
    covered = {machine for environment in resolved for machine in environment.machines}
    machines: dict[tuple[Distribution, ...], list[Machine]] = {}
    for environment in resolved:
        machines.setdefault(environment.distributions, []).extend(environment.machines)
    for environment in usual:
        is_alone = len(environment.distributions) == 1
        if left := [machine for machine in environment.machines if not is_alone or machine not in covered]:
            machines.setdefault(environment.distributions, []).extend(left)
    return [
        Environment(distributions, tuple(dict.fromkeys(each))) for distributions, each in machines.items()
    ]


def _descriptions(planner: Planner, ends: Ends, installer: Installer) -> Iterator[ResolvedEnvironment]:
    for end, choice in (("oldest", ends.oldest), ("newest", ends.newest)):
        if choice:
            _, *others = installer.environment(planner, choice).distributions
            damaged = {other.project: "damaged" for other in others if not other.is_read_in_full}
            yield ResolvedEnvironment(
                file=planner.wheel.name,
                end=end,
                python=str(choice.machine.python),
                platform=choice.machine.platform.tag,
                versions={other.project: other.parts.version for other in others},
                direct=tuple(sorted({line.name for line in planner.lines_on(choice.machine)})),
                unread=planner.unread(choice) | damaged,
            )
