"""Distributions as they are installed together, for some Pythons and platforms.

`check`, `--with`, `matrix` and `env` differ only in which environments they build.
"""

import contextlib
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Literal, NamedTuple

from packaging.markers import Marker, UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.metadata.requirements import marker_environments
from wheelaudit.names import base_name, folder_of, may_be_library
from wheelaudit.placement import Loadable, expand, normalise_path, rpath_folders
from wheelaudit.policy import providers
from wheelaudit.policy.gpus import Gpu
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.sources.model import Member
from wheelaudit.words import VersionTuple, format_version

LayoutKind = Literal["venv", "conda", "system", "user", "target"]

# Where something was learnt. "packages" stands for the tags or binaries of the installed distributions.
Basis = Literal["tree", "packages", "none"]

_ByOwner = dict[Distribution | None, list[Loadable]]  # None stands for the system.

_IMPLEMENTATION_NAMES = {"cpython": "CPython", "pypy": "PyPy", "graalpy": "GraalVM"}

_UNKNOWABLE_MARKERS = ("platform_release", "platform_version")


class PythonProfile(NamedTuple):
    candidates: Sequence[Python]  # Each build that fits what the tree shows, likeliest first.
    basis: Basis
    full_version: str | None = None  # Such as 3.12.4.
    implementation: str = "cpython"


class OtherPython(NamedTuple):
    """What a virtual environment runs, where that is not the Python that its site-packages is for."""

    version: str | None  # Such as 3.12. None if the links to the interpreter lead nowhere.
    is_certain: bool


class GonePaths(NamedTuple):
    sources: Mapping[str, str] = {}  # The lost folder of each editable install, by its name.
    interpreters: Mapping[str, Sequence[str]] = {}  # The scripts that name each.
    is_certain: bool = False  # The environment runs where it was read, so nothing can be mounted.


class PlatformProfile(NamedTuple):
    candidates: Sequence[Platform]  # Each kind of machine that fits what the tree shows, likeliest first.
    basis: Basis
    has_exact_version: bool = False  # Otherwise it is only the least that the packages ask for.

    @property
    def description(self) -> str:
        """Such as 'Linux x86_64 with glibc 2.36'. It says only what is known."""
        platform = self.candidates[0]
        if self.basis == "none":
            return "an unknown platform"
        words = f"{system_name(platform.system)} {platform.cpu_label}"
        if self.has_exact_version:
            return f"{words} with {platform.libc} {format_version(platform.version)}"
        is_musl = all(candidate.libc == "musl" for candidate in self.candidates)
        return f"{words} with musl" if is_musl else words


class Machine(NamedTuple):
    python: Python
    platform: Platform
    gpu: Gpu | None = None
    stack: VersionTuple = ()  # The CUDA or ROCm version.
    driver: VersionTuple = ()

    @property
    def driver_system(self) -> str:
        """The system by which NVIDIA numbers its drivers."""
        return "windows" if self.platform.family == "windows" else "linux"


class System(NamedTuple):
    """What lies in the tree besides the distributions, as far as their binaries need it."""

    library_folders: Sequence[str] = ()  # Where the loader looks after a binary's own search path.
    libraries: Sequence[Member] = ()  # By absolute path. One with no `binary` is there but could not be read.
    interpreter: Member | None = None
    c_libraries: Sequence[Member] = ()  # An image's glibc or musl.

    @property
    def is_complete(self) -> bool:
        """Whether it is an image's, where a library that is not found is really absent."""
        return bool(self.c_libraries)


class Place(NamedTuple):
    """Where an environment lies on disk, and what its tree says of it. Empty for one that is only planned."""

    label: str = ""  # Its path as the user would give it.
    kind: LayoutKind = "target"
    python: PythonProfile = PythonProfile((), "none")
    platform: PlatformProfile = PlatformProfile((), "none")
    other_python: OtherPython | None = None
    gone: GonePaths = GonePaths()
    inherited: frozenset[Distribution] = frozenset()  # Those of its base Python, which are judged with that.
    shadowed: Sequence[str] = ()  # Distributions that another of their project hides, earlier on `sys.path`.
    leftovers: Sequence[str] = ()  # The folders of half-removed distributions.
    unsearched: Sequence[str] = ()  # Folders that could not be listed in the search, and may hide more.
    may_see_more: bool = False  # Whether it may also import from folders that were not read.
    names_in: Callable[[str], Sequence[str]] = lambda _: ()  # What lies in a folder on disk.


@dataclass(frozen=True, eq=False)
class Catalog:
    """Distributions that can be looked up. They need not go together."""

    distributions: tuple[Distribution, ...]

    @cached_property
    def by_project(self) -> dict[str, list[Distribution]]:
        """Even an environment may have two versions, after a failed upgrade."""
        return self._index(lambda distribution: [distribution.project])

    @cached_property
    def by_top_level(self) -> dict[str, list[Distribution]]:
        return self._index(lambda distribution: distribution.top_level)

    def linked_by(self, user: Distribution) -> set[str]:
        """The projects whose libraries it may use without naming them, as fbgemm_gpu does torch's."""
        if not user.loadables or self.by_project.keys() <= {user.project}:
            return set()
        found: list[Distribution] = []
        for folder in _searched_folders(user):
            found += self._by_library_folder.get(folder, ())
        for name in user.modules.imported_near_the_top:
            found += [other for other in self.by_top_level.get(name, ()) if other in self._with_libraries]
        needed = {need.name for loadable in user.loadables for need in loadable.image.needs}
        for glob in {glob for name in needed for glob in providers.packages_with(name)}:
            found += self._with_libraries_matching(glob)
        return {other.project for other in found} - {user.project}

    @cached_property
    def _by_library_folder(self) -> dict[str, list[Distribution]]:
        return self._index(
            lambda distribution: set(map(folder_of, filter(may_be_library, distribution.paths)))
        )

    @cached_property
    def _with_libraries(self) -> set[Distribution]:
        return {holder for holders in self._by_library_folder.values() for holder in holders}

    @cached_property
    def _with_libraries_matching(self) -> Callable[[str], list[Distribution]]:
        """Each glob is matched once, however many distributions link to its projects."""
        holders = self._with_libraries
        return cache(lambda glob: [each for each in holders if providers.any_matches(each.project, [glob])])

    def _index(self, keys_of: Callable[[Distribution], Iterable[str]]) -> dict[str, list[Distribution]]:
        index: dict[str, list[Distribution]] = {}
        for distribution in self.distributions:
            for key in keys_of(distribution):
                index.setdefault(key, []).append(distribution)
        return index


def _searched_folders(user: Distribution) -> set[str]:
    folders: set[str] = set()
    for loadable in user.loadables:
        folders.update(rpath_folders(loadable))
        paths = [expand(need.name, loadable) for need in loadable.image.needs]
        folders.update(folder_of(path) for path in paths if path)
    return folders - {user.site_packages}


class Edge(NamedTuple):
    """One line of Requires-Dist that an installer would come to."""

    requirer: Distribution
    line: Requirement
    is_optional: bool  # It is reached only through an extra of the root, or a project that the root links.


def walk_requirements(
    root: Distribution,
    machine: Machine,
    find: Callable[[str], Distribution | None],
    linked: Iterable[str] = (),
) -> Iterator[Edge]:
    """First all that a plain install brings, and then what the root's extras and the `linked` projects add."""
    followed: set[tuple[Distribution, str]] = set()
    optional = [(root, extra) for extra in root.extras]
    optional += [(found, "") for project in sorted(linked) if (found := find(project))]
    for starts, is_optional in (([(root, "")], False), (optional, True)):
        waiting = deque(starts)
        while waiting:
            requirer, extra = step = waiting.popleft()
            if step in followed:
                continue
            followed.add(step)
            for line in requirer.requirements_on(machine.python, machine.platform, extra):
                required = root if line.name == root.project else find(line.name)
                if required not in (root, requirer):
                    yield Edge(requirer, line, is_optional)
                if required:
                    extras = sorted(map(canonicalize_name, line.extras))
                    waiting += [(required, name) for name in ("", *extras)]


class Dependencies(NamedTuple):
    """What one distribution may count on in one environment. An unrelated one lends it nothing."""

    present: dict[str, Distribution]  # By project.
    lines: list[Requirement]  # Its own, and those of what is present.
    unread: set[str]  # The projects that may hold anything, for they are not here or could not be read.


# A format, a CPU and a name, since a loader passes over other files. Loaders make too many for a named tuple.
LookupKey = tuple[str, str, str]


def lookup_key(binary: Loadable, name: str) -> LookupKey:
    """The key under which a library of this name or path would suit `binary`. Windows ignores case."""
    image = binary.image
    return image.format, image.arch, name.lower() if image.format == "pe" else name


@dataclass(frozen=True, eq=False)
class Environment(Catalog):
    """One wheel alone is the smallest."""

    machines: tuple[Machine, ...]  # Those on which an installer would put just these together.
    system: System = field(default_factory=System)
    place: Place = field(default_factory=Place)

    @property
    def is_installed(self) -> bool:
        return bool(self.place.label)

    @cached_property
    def own_distributions(self) -> list[Distribution]:
        return [each for each in self.distributions if each not in self.place.inherited]

    @cached_property
    def cpus(self) -> frozenset[str]:
        return frozenset(cpu for machine in self.machines for cpu in machine.platform.arches)

    def find(self, project: str) -> Distribution | None:
        versions = self.by_project.get(project)
        return versions[-1] if versions else None

    def dependencies_of(self, root: Distribution) -> Dependencies:
        """What it requires or links to, with any extra, and what those require in turn."""
        linked = self.linked_by(root)
        lines = {
            id(edge.line): edge.line  # Hashing a requirement is slow.
            for machine in self.machines
            for edge in walk_requirements(root, machine, self.find, linked)
        }
        named = dict.fromkeys(line.name for line in lines.values())
        present = {project: found for project in (*named, *sorted(linked)) if (found := self.find(project))}
        unread = {
            project for project in named if project not in present or not present[project].is_read_in_full
        }
        return Dependencies(present, list(lines.values()), unread)

    def owner(self, loadable: Loadable) -> Distribution | None:
        """None for a library of the system."""
        return self._owners.get(loadable)

    def library_at(self, path: str, importer: Loadable) -> Loadable | None:
        """The file at this path, if `importer` could load it."""
        return self._by_path.get(lookup_key(importer, path))

    def binaries_at(self, path: str) -> list[Loadable]:
        """The images of the file at this path, for whichever CPU."""
        found = (self.library_at(path, binary) for binary in self._one_of_each_kind)
        return [binary for binary in found if binary]

    def libraries_by_owner(self, name: str, importer: Loadable) -> _ByOwner:
        """The files with this file name or soname, in whichever folder, that `importer` could load."""
        return self._by_name.get(lookup_key(importer, base_name(name)), {})

    @cached_property
    def _owners(self) -> dict[Loadable, Distribution | None]:
        owners: dict[Loadable, Distribution | None] = {}
        for distribution in self.distributions:
            owners.update(dict.fromkeys(distribution.loadables, distribution))
        for member in self.system.libraries:
            path, platforms = normalise_path(member.name), (self.machines[0].platform,)
            for image in member.binary.images if member.binary else ():
                owners[Loadable(member, image, path, platforms)] = None
        return owners

    @cached_property
    def _one_of_each_kind(self) -> list[Loadable]:
        return list({(binary.image.format, binary.image.arch): binary for binary in self._owners}.values())

    @cached_property
    def _by_path(self) -> dict[LookupKey, Loadable]:
        return {lookup_key(loadable, loadable.path): loadable for loadable in reversed(self._owners)}

    @cached_property
    def _by_name(self) -> dict[LookupKey, _ByOwner]:
        by_name: dict[LookupKey, _ByOwner] = {}
        for loadable, owner in self._owners.items():
            names = {loadable.file_name}
            if loadable.image.soname and loadable.image.format != "pe":
                names.add(base_name(loadable.image.soname))
            for name in names:
                by_name.setdefault(lookup_key(loadable, name), {}).setdefault(owner, []).append(loadable)
        return by_name


def surely_holds(marker: Marker | None, place: Place) -> bool:
    """Whether it holds, with no extra, on each Python and machine that the environment may be for."""
    if marker is None:
        return True
    if any(name in str(marker) for name in _UNKNOWABLE_MARKERS):
        return False
    known = {
        "extra": "",
        "implementation_name": place.python.implementation,
        "platform_python_implementation": _IMPLEMENTATION_NAMES.get(place.python.implementation, ""),
    }
    if place.python.full_version:
        known["python_full_version"] = place.python.full_version
    with contextlib.suppress(UndefinedComparison, UndefinedEnvironmentName, ValueError):
        return all(
            marker.evaluate(variables | known)
            for python in place.python.candidates
            for platform in place.platform.candidates
            for variables in marker_environments(python, platform)
        )
    return False
