"""Which of the distributions at hand count for a wheel, and the environments in which to try it."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from packaging.requirements import Requirement

from wheelaudit.linking.environment import Installation
from wheelaudit.linking.search import expand, rpath_folders
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import extras_named
from wheelaudit.names import folder_of
from wheelaudit.policy import providers
from wheelaudit.policy.platforms import Platform

Versions = Mapping[str, Sequence[Installation]]  # By project, newest first.


@dataclass(frozen=True)
class Related:
    """The distributions at hand whose libraries a wheel may count on, and those that it lacks."""

    given: Versions
    requirements: Sequence[Requirement]  # Its own, and those of what is given, which pip installs too.

    @cached_property
    def not_given(self) -> set[str]:
        """The requirements that may have any library, for they were not given or could not be read."""
        read = {
            project
            for project, versions in self.given.items()
            if all(version.is_read_in_full for version in versions)
        }
        return {requirement.name for requirement in self.requirements} - read


def why_passed_over(wheel: Installation, dependency: Installation) -> str | None:
    """Why pip would not install the two together. None if the dependency counts for the wheel."""
    if dependency.project == wheel.project:
        return "is the project that is being checked"
    if not any(_share_a_machine(ours, theirs) for ours in wheel.platforms for theirs in dependency.platforms):
        return "is for another platform"
    if not _share_a_python(wheel, dependency):
        return "is for another Python"
    version = version_of(dependency.parts.version)
    named = [requirement for requirement in wheel.requirements if requirement.name == dependency.project]
    if version and named and not any(line.specifier.contains(version, prereleases=True) for line in named):
        return f"is excluded by {named[0].name}{named[0].specifier}"
    return None


def _share_a_machine(ours: Platform, theirs: Platform) -> bool:
    """A new enough machine takes the tags of every age."""
    if "any" in (ours.family, theirs.family) or ours.tag == theirs.tag:
        return True
    if ours.libc and theirs.libc and ours.libc != theirs.libc:
        return False
    return ours.system == theirs.system and not set(ours.arches).isdisjoint(theirs.arches)


def _share_a_python(wheel: Installation, dependency: Installation) -> bool:
    if not wheel.pythons or not dependency.pythons:  # One is for another interpreter, such as PyPy.
        tags = (*wheel.parts.pythons, *dependency.parts.pythons)
        return "py3" in tags or len(set(tags)) < len(tags)
    if "none" in (*wheel.parts.abis, *dependency.parts.abis):  # That suits free-threaded builds too.
        versions = {python.version for python in wheel.pythons}
        return any(python.version in versions for python in dependency.pythons)
    return not set(wheel.pythons).isdisjoint(dependency.pythons)


def by_version(dependencies: Sequence[Installation]) -> Versions:
    versions: dict[str, list[Installation]] = {}
    for dependency in sorted(dependencies, key=_age, reverse=True):
        versions.setdefault(dependency.project, []).append(dependency)
    return versions


def _age(dependency: Installation) -> tuple[object, ...]:
    version = version_of(dependency.parts.version)
    return (True, version, dependency.name) if version else (False, dependency.name)


def related_to(wheel: Installation, at_hand: Versions) -> Related:
    """What the wheel requires or links to, and what those require in turn.

    An unrelated distribution that happens to bundle a library of the right name is not loaded for this one.
    """
    given: dict[str, Sequence[Installation]] = {}
    requirements = list(wheel.requirements)
    waiting = [wanted for requirement in requirements for wanted in _wanted_by(requirement)]
    waiting += [(project, None) for project in _linked_projects(wheel, at_hand)]
    followed = set()
    while waiting:
        project, extra = waiting.pop()
        if (project, extra) in followed or project == wheel.project or project not in at_hand:
            continue
        followed.add((project, extra))
        given[project] = at_hand[project]
        for requirement in at_hand[project][0].requirements:
            behind = extras_named(requirement)
            is_wanted = extra in behind or (extra is None and not behind)
            if is_wanted and requirement.name != wheel.project:
                requirements.append(requirement)
                waiting += _wanted_by(requirement)
    return Related(given, requirements)


def _wanted_by(requirement: Requirement) -> list[tuple[str, str | None]]:
    """Its project by itself, and with each extra."""
    return [(requirement.name, extra) for extra in (None, *sorted(requirement.extras))]


def _linked_projects(wheel: Installation, at_hand: Versions) -> Iterator[str]:
    """Those that it uses without naming them, as fbgemm_gpu does torch."""
    if not wheel.loadables or not at_hand:
        return
    needed = {need.name for loadable in wheel.loadables for need in loadable.image.needs}
    packages = {glob for name in needed for glob in providers.packages_with(name)}
    searched = _searched_folders(wheel) - {wheel.site_packages}
    for project, versions in at_hand.items():
        newest = versions[0]
        if not newest.loadables:
            continue
        is_searched = searched and any(folder_of(library.path) in searched for library in newest.loadables)
        is_imported = not newest.top_level.isdisjoint(wheel.modules.outside_imports)
        if is_searched or is_imported or providers.any_matches(project, packages):
            yield project


def _searched_folders(wheel: Installation) -> set[str]:
    folders: set[str] = set()
    for loadable in wheel.loadables:
        folders.update(rpath_folders(loadable))
        paths = [expand(need.name, loadable) for need in loadable.image.needs]
        folders.update(folder_of(path) for path in paths if path)
    return folders


def runs_on(dependency: Installation, cpu: str) -> bool:
    return any(not platform.arches or cpu in platform.arches for platform in dependency.platforms)


def combinations(given: Versions) -> list[tuple[Installation, ...]]:
    """The sets of dependencies to try. Each CPU has its own, since a universal2 wheel is installed on two."""
    versions = [version for versions in given.values() for version in versions]
    cpus = {cpu for version in versions for platform in version.platforms for cpu in platform.arches}
    if len(cpus) < 2:
        return list(_varying_one_at_a_time(given))

    found: list[tuple[Installation, ...]] = []
    for cpu in sorted(cpus):
        found += _varying_one_at_a_time({project: _for_cpu(given[project], cpu) for project in given})
    return list(dict.fromkeys(found))


def _for_cpu(versions: Sequence[Installation], cpu: str) -> Sequence[Installation]:
    return [version for version in versions if runs_on(version, cpu)] or versions[:1]


def _varying_one_at_a_time(given: Versions) -> Iterator[tuple[Installation, ...]]:
    """The newest version of each, and then each other version on its own beside the newest of the rest."""
    newest = {project: versions[0] for project, versions in given.items()}
    yield tuple(newest.values())
    for project, versions in given.items():
        if any(version.loadables for version in versions):
            for older in versions[1:]:
                yield tuple((newest | {project: older}).values())
