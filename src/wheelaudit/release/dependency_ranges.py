"""Which versions of other projects a wheel may be installed with, on each kind of machine."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.requirements import applies, extras_named, parse_requirements
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python

# The providers of a library that another wheel may stand in for.
_OUTSIDE_PROVIDERS = ("package", "sibling", "vendor", "external", "missing")
_FAR_FUTURE = 99


class Dependency(NamedTuple):
    """What one wheel admits of one project on one kind of machine."""

    name: str
    machine: Platform
    ranges: Mapping[Python, SpecifierSet]  # For each Python on which it is needed.
    is_named: bool  # By the user.
    by_url: bool

    def admits(self, version: Version) -> bool:
        return any(specifier.contains(version, prereleases=True) for specifier in self.ranges.values())


def dependencies_of(wheel: Distribution, named: Sequence[Requirement]) -> Iterator[Dependency]:
    """Its requirements without extras. Or only the `named` ones, even if behind an extra or not required."""
    lines_by_name: dict[str, list[Requirement]] = defaultdict(list)
    for requirement in parse_requirements(wheel.fields.get("requires_dist", ())):
        lines_by_name[requirement.name].append(requirement)
    for wanted in named or [Requirement(name) for name in lines_by_name]:
        lines = lines_by_name.get(wanted.name, [wanted])
        for machine in _machines_of(wheel):
            ranges = {}
            by_url = False
            for python in _released_pythons(wheel):
                if applying := _applying(lines, python, machine, or_by_an_extra=bool(named)):
                    ranges[python] = _intersection([wanted, *applying])
                    by_url = by_url or any(line.url for line in applying)
            if ranges:
                yield Dependency(wanted.name, machine, ranges, is_named=bool(named), by_url=by_url)


def _applying(
    lines: Sequence[Requirement], python: Python, machine: Platform, or_by_an_extra: bool
) -> list[Requirement]:
    """The lines whose markers hold with no extra. Failing that, those of the first extra that has any."""
    extras = [extra for line in lines for extra in extras_named(line)] if or_by_an_extra else []
    for extra in ("", *extras):
        if applying := [line for line in lines if applies(line, [python], [machine], [extra])]:
            return applying
    return []


def _intersection(requirements: Sequence[Requirement]) -> SpecifierSet:
    specifier = SpecifierSet()
    for requirement in requirements:
        specifier &= requirement.specifier
    return specifier


def _released_pythons(wheel: Distribution) -> list[Python]:
    released = [python for python in wheel.pythons if python.version <= NEWEST_KNOWN]
    return released or wheel.pythons[:1]


def needs_outside_libraries(wheel: Distribution) -> bool:
    """Whether it links anything but itself, Python, the system and drivers. An unread member may."""
    if any(problem.hides_content for problem in wheel.contents.problems):
        return True
    return any(link.provider.kind in _OUTSIDE_PROVIDERS for link in wheel.links)


def linked_but_not_required(wheel: Distribution) -> list[str]:
    """The well-known packages whose libraries it needs, and which no requirement of its own brings."""
    undeclared = [link for link in wheel.links if link.provider.kind == "package" and not link.declared]
    return sorted({link.provider.name for link in undeclared})


def _machines_of(wheel: Distribution) -> list[Platform]:
    """An up-to-date machine of each kind that installs it, where a dependency may have a newer tag than its own."""
    machines = [machine for platform in wheel.platforms for machine in _newest_machines(platform)]
    return list(dict.fromkeys(machines))


def _newest_machines(platform: Platform) -> Iterator[Platform]:
    if platform.family == "musllinux":
        yield parse_platform(f"musllinux_1_{_FAR_FUTURE}_{platform.cpu_label}")
    elif platform.system == "linux":
        yield parse_platform(f"manylinux_2_{_FAR_FUTURE}_{platform.cpu_label}")
    elif platform.family == "macos":
        for arch in platform.arches:
            yield parse_platform(f"macosx_{_FAR_FUTURE}_0_{arch}")
    elif platform.family in ("android", "ios"):
        yield platform._replace(version=(_FAR_FUTURE, *platform.version[1:]))
    elif platform.family != "any":
        yield platform
