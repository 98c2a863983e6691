"""Which files of an index does a check need: an earlier release, or the wheels' dependencies?"""

from collections.abc import Iterable, Sequence
from pathlib import Path

from packaging.requirements import Requirement

from wheelaudit.commands.reading import Context, read_files
from wheelaudit.distribution import Distribution
from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import is_wheel_name, version_of
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.policy.platforms import system_name
from wheelaudit.provenance.index import Index
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.release.dependency_ranges import (
    Dependency,
    dependencies_of,
    linked_but_not_required,
    needs_outside_libraries,
)
from wheelaudit.release.index_selection import (
    admitted_files,
    has_platform_wheels,
    has_version,
    no_such_version,
    oldest_and_newest,
    release_files,
)
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.words import counted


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


def plan_dependencies(
    paths: Sequence[PathArgument], only: Sequence[str], dest: Path, index: Index, context: Context
) -> Plan:
    """The oldest and newest wheel of whatever may supply these wheels' libraries, or of the projects in `only`."""
    named = [_parse_name(name) for name in only]
    wheels = _read_wheels(paths, dest, context)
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


def _read_wheels(paths: Sequence[PathArgument], dest: Path, context: Context) -> list[Distribution]:
    files = [path for path in find_inputs(paths).main if is_wheel_name(path.name)]
    if any(path.parent.resolve() == dest.resolve() for path in files):
        raise AuditError(f"{dest} holds the wheels themselves: give --dest a folder of its own")
    wheels = read_files(files, context)
    for wheel in wheels:
        if not wheel.contents.info.metadata:
            raise AuditError(f"cannot read the requirements of {wheel.name}: `wheelaudit check` says why")
    return wheels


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
