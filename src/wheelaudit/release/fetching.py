"""Which files of an index a check needs: an earlier release, or the wheels' dependencies."""

import bisect
import operator
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError
from wheelaudit.metadata.compatibility import requires_python_admits
from wheelaudit.metadata.filenames import FileName, is_wheel_name, split_file_name, version_of
from wheelaudit.metadata.requirements import (
    applies,
    extras_named,
    named_versions,
    parse_requirement,
    parse_requirements,
)
from wheelaudit.policy.platforms import Platform, accepted_tags, parse_platform, system_name
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python
from wheelaudit.provenance.index import Index
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.release.selection import Preference, preference
from wheelaudit.words import counted, join_words

# The providers of a library that another wheel may stand in for.
_OUTSIDE_PROVIDERS = ("package", "sibling", "vendor", "external", "missing")
_FAR_FUTURE = 99

_NEAREST_ON_EACH_SIDE = 3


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
    if any(problem.hides_content for problem in wheel.contents.errors):
        return True
    return any(link.provider.kind in _OUTSIDE_PROVIDERS for link in Audit(wheel).linkage.links)


def linked_but_not_required(wheel: Distribution) -> list[str]:
    """The well-known packages whose libraries it needs, and which no requirement of its own brings."""
    undeclared = [
        link for link in Audit(wheel).linkage.links if link.provider.kind == "package" and not link.declared
    ]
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


class _Candidate(NamedTuple):
    file: IndexFile
    name: FileName


class _Pick(NamedTuple):
    version: Version
    python: Python
    file: IndexFile


def admitted_files(project: IndexProject, specifier: SpecifierSet) -> list[IndexFile]:
    """Those in the range that may be fetched."""
    return [file for file in project.files if _admits(specifier, file)]


def release_files(project: IndexProject, specifier: SpecifierSet) -> list[IndexFile]:
    """Every file of the latest release that `specifier` admits."""
    admitted = admitted_files(project, specifier)
    versions = {file.version for file in admitted if file.version}
    if not versions:
        raise no_such_version(project, specifier)
    # `==1.0` also admits 1.0+cpu, which is another release.
    named = named_versions(specifier)
    exact = versions.intersection(named) if _is_pinned(specifier) else set()
    version = max(exact or versions)
    return [file for file in admitted if file.version == version]


def no_such_version(project: IndexProject, specifier: SpecifierSet) -> AuditError:
    """The error for a range that admits nothing, with the versions nearest to it."""
    versions = sorted({file.version for file in project.files if file.version})
    if not versions:
        return AuditError(f"the index has no file of {project.name}")
    named = named_versions(specifier)
    position = bisect.bisect(versions, max(named)) if named else len(versions)
    nearest = versions[max(0, position - _NEAREST_ON_EACH_SIDE) : position + _NEAREST_ON_EACH_SIDE]
    listed = join_words(map(str, nearest), at_most=len(nearest))
    wanted = f"{project.name}{specifier}"
    if has_version(project, specifier):
        reason = "has only pre-releases or yanked files, which are fetched only if pinned with =="
        return AuditError(f"{wanted} {reason}; nearest versions: {listed}")
    return AuditError(f"the index has no {wanted}; nearest versions: {listed}")


def has_version(project: IndexProject, specifier: SpecifierSet) -> bool:
    """Whether any release is in the range, even a yanked one or a pre-release."""
    versions = {file.version for file in project.files if file.version}
    return any(specifier.contains(version, prereleases=True) for version in versions)


def _admits(specifier: SpecifierSet, file: IndexFile) -> bool:
    """Like pip, it takes a yanked file only by an exact pin, and pre-releases if the range names one."""
    if not file.version or (file.yanked and not _is_pinned(specifier)):
        return False
    return specifier.contains(file.version, prereleases=bool(specifier.prereleases))


def _is_pinned(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===") and not clause.version.endswith(".*") for clause in specifier)


def has_platform_wheels(project: IndexProject) -> bool:
    return any(is_wheel_name(file.name) and not file.name.endswith("-any.whl") for file in project.files)


def oldest_and_newest(project: IndexProject, dependency: Dependency) -> list[IndexFile]:
    """The platform wheels that pip would pick at both ends of what is admitted, or none."""
    machine = dependency.machine
    candidates = list(_platform_wheels(project, machine))
    picks = []
    for python, specifier in dependency.ranges.items():
        picks += _pick_of_each_version(candidates, specifier, python, machine)
    if not picks:
        return []
    picks.sort(key=lambda pick: (pick.version, pick.python))
    return [picks[0].file, picks[-1].file]


def _platform_wheels(project: IndexProject, machine: Platform) -> Iterator[_Candidate]:
    tags = set(accepted_tags(machine))
    for file in project.files:
        name = split_file_name(file.name)
        if name and file.name.endswith(".whl") and tags.intersection(name.platforms):
            yield _Candidate(file, name)


def _pick_of_each_version(
    candidates: Sequence[_Candidate], specifier: SpecifierSet, python: Python, machine: Platform
) -> list[_Pick]:
    ranked: list[tuple[Preference, IndexFile]] = []
    for file, name in candidates:
        rank = preference(name, python, machine)
        if rank and _admits(specifier, file) and requires_python_admits(file.requires_python, python.version):
            ranked.append((rank, file))
    ranked.sort(key=operator.itemgetter(0))
    best_by_version = {rank.version: file for rank, file in ranked}
    return [_Pick(version, python, file) for version, file in best_by_version.items()]


class Plan:
    """The files to fetch, and what the user should know about those that were left out."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.files: dict[str, IndexFile] = {}
        self.notes: list[str] = []
        self._projects: dict[str, IndexProject] = {}

    def project(self, name: str) -> IndexProject:
        """The index is asked once for each."""
        if name not in self._projects:
            self._projects[name] = self.index.project(name)
        return self._projects[name]

    def add(self, files: Iterable[IndexFile]) -> None:
        for file in files:
            self.files.setdefault(file.name, file)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def other_files(self) -> list[IndexFile]:
        """What else the index has of the projects that were looked up."""
        listed = {file.name: file for project in self._projects.values() for file in project.files}
        return [file for name, file in listed.items() if file.version and name not in self.files]


def plan_releases(names: Sequence[str], index: Index) -> Plan:
    """Every file of each NAME[==VERSION]."""
    plan = Plan(index)
    for wanted in [_parse_name(name) for name in names]:
        project = plan.project(wanted.name)
        if not project.exists:
            raise AuditError(f"the index at {index.host} has no project named {wanted.name}")
        plan.add(release_files(project, wanted.specifier))
    return plan


def plan_dependencies(wheels: Sequence[Distribution], only: Sequence[str], index: Index) -> Plan:
    """The oldest and newest wheel of whatever may supply these wheels' libraries, or of the projects in `only`."""
    named = [_parse_name(name) for name in only]
    plan = Plan(index)
    linking = [wheel for wheel in wheels if needs_outside_libraries(wheel)]
    if not wheels:
        plan.note("no wheel was given, and an sdist links nothing")
    elif len(linking) < len(wheels):
        self_contained = counted(len(wheels) - len(linking), "wheel")
        plan.note(f"nothing to fetch for {self_contained} with no need of another package's libraries")
    for wheel in linking:
        if not wheel.pythons:
            plan.note(f"nothing to fetch for {wheel.name}, which is not for CPython 3")
            continue
        for dependency in dependencies_of(wheel, named):
            if _is_among(dependency, wheels):
                plan.note(f"{dependency.name} is among the given wheels, and was not fetched")
            else:
                plan.add(_pick_dependency(dependency, wheel, plan))
        if not named:
            for package in linked_but_not_required(wheel):
                plan.note(f"{wheel.project} links {package} without requiring it: fetch it with --only")
    if not plan.files and not plan.notes:
        plan.note("no requirement with platform wheels applies here: --only can name another dependency")
    return plan


def _parse_name(text: str) -> Requirement:
    requirement = parse_requirement(text.strip())
    if not requirement or requirement.url or requirement.marker:
        raise AuditError(f"{text!r} is not a project's name, or one with a version such as demo==1.0")
    return requirement


def _is_among(dependency: Dependency, wheels: Sequence[Distribution]) -> bool:
    """Wheels that are checked together supply each other, and may well be unpublished."""
    for wheel in wheels:
        version = version_of(wheel.parts.version)
        if wheel.project == dependency.name and version and dependency.admits(version):
            return True
    return False


def _pick_dependency(dependency: Dependency, wheel: Distribution, plan: Plan) -> list[IndexFile]:
    if dependency.by_url:
        plan.note(f"{dependency.name} is required by URL, and was not fetched")
        return []
    project = plan.project(dependency.name)
    if not project.exists:
        absence = f"the index at {plan.index.host} has no project named {dependency.name}"
        if dependency.is_named:
            raise AuditError(absence)
        raise AuditError(f"{absence}, which {wheel.project} needs; name those that it has with --only")
    specifiers = list(dependency.ranges.values())
    if not any(has_version(project, specifier) for specifier in specifiers):
        raise no_such_version(project, specifiers[0])
    files = oldest_and_newest(project, dependency)
    if not files and (dependency.is_named or has_platform_wheels(project)):
        plan.note(_why_none(project, dependency, wheel))
    return files


def _why_none(project: IndexProject, dependency: Dependency, wheel: Distribution) -> str:
    specifiers = list(dependency.ranges.values())
    if not any(admitted_files(project, specifier) for specifier in specifiers):
        return str(no_such_version(project, specifiers[0]))
    machine = f"{system_name(dependency.machine.system)} {dependency.machine.cpu_label}"
    return f"{dependency.name}{specifiers[0]} has no platform wheel that suits {wheel.name} on {machine}"
