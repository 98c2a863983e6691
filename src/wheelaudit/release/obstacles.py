"""Which of a wheel's load failures stop it on one machine, whatever its tags say."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.linking.extensions import importable, modules
from wheelaudit.linking.failures import NeedsPythonLibrary
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python


class Obstacle(NamedTuple):
    reason: str
    is_certain: bool = True


def obstacles(
    wheel: Distribution, chosen: list[Loadable], used: list[Loadable], python: Python, machine: Platform
) -> Iterator[Obstacle]:
    """`chosen` leaves out the variants that were not chosen, and `used` also what is for other machines."""
    yield from _built_for_other_machines(wheel, chosen, used, machine)
    loaded = set(used)
    for copies in modules(wheel.linkage, used) if machine.has_known_suffixes else ():
        picked = _picked_copies(wheel, copies, python, machine)
        if not picked:
            yield Obstacle(f"Python {python} does not import a file named {copies[0].file_name}")
        loaded -= set(copies) - set(picked)
    for failure in wheel.load_failures:
        if failure.loadable in loaded and (reason := failure.reason_on(python, machine)):
            yield Obstacle(f"{failure.loadable.file_name} {reason}", failure.is_certain)


def _built_for_other_machines(
    wheel: Distribution, chosen: list[Loadable], used: list[Loadable], machine: Platform
) -> Iterator[Obstacle]:
    has_nothing_to_load = bool(machine.format) and not used and not wheel.native
    for loadable in chosen:
        image = loadable.image
        is_foreign_library = loadable.fit in ("unbound", "other-system") and not image.is_program
        lacks_this_cpu = any(arch in loadable.lacks for arch in machine.arches)
        if lacks_this_cpu or (is_foreign_library and has_nothing_to_load):
            yield Obstacle(f"{loadable.file_name} is built for {system_name(image.system)} on {image.arch}")


def _picked_copies(
    wheel: Distribution, copies: list[Loadable], python: Python, machine: Platform
) -> list[Loadable]:
    """Of several copies of a module, the package picks one that suits its Python."""
    found = importable(copies, python, machine)
    if len(found) < 2:
        return found
    failures = wheel.failures(NeedsPythonLibrary)
    for_other_pythons = {failure.loadable for failure in failures if failure.reason_on(python, machine)}
    return [copy for copy in found if copy not in for_other_pythons] or found
