"""Which Python and which kind of machine an environment is for, from its tree alone."""

import re
from collections.abc import Collection, Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from wheelaudit.environment.discovery import Layout
from wheelaudit.environment.model import Basis, OtherPython, PlatformProfile, PythonProfile, System
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import FIRST_ARM64_MACOS, Platform, parse_platform
from wheelaudit.policy.pythons import NEWEST_KNOWN, Python, default_pythons, usual_build
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, format_version, parse_version

T = TypeVar("T", bound=Hashable)

_OLDEST_CANDIDATE = (3, 6)
_FIRST_FREE_THREADED = (3, 13)
_FOLDER_NAME = re.compile(r"(?P<implementation>[a-z]+)(?P<major>\d)\.(?P<minor>\d{1,2})(?P<threading>t?)")
_VERSION = re.compile(r"(?P<major>\d)\.(?P<minor>\d{1,2})(?P<patch>\.\d{1,3})?")
_CONDA_PACKAGE = re.compile(r"python-(\d[\d.]*).*\.json")
_HEADER_VERSION = re.compile(r'#define PY_VERSION\s+"([\d.]+)')
_WINDOWS_DLL = re.compile(r"python(\d)(\d{1,2})t?\.dll", re.IGNORECASE)
_EXTENSION_SUFFIX = re.compile(r"\.(?:cpython-|cp)3(?P<minor>\d{1,2})(?P<flags>[a-z]*)-[\w-]+\.(?:so|pyd)$")

_VERSIONED_NAME = re.compile(r"python(3\.\d{1,2})")
_MINOR_VERSION = re.compile(r"3\.\d{1,2}")
_LINUX_FAMILIES = ("manylinux", "musllinux")
_FAMILIES_BY_LIBC = {"glibc": ("manylinux",), "musl": ("musllinux",)}
_WINDOWS_TAGS = {"x64": "win_amd64", "arm64": "win_arm64", "x86": "win32"}
_LEAST_VERSIONS = {"manylinux": (2, 17), "musllinux": (1, 2), "macos": FIRST_ARM64_MACOS}
_MACOS_HOME = re.compile(r"^/(Users|Library|Applications|opt/homebrew)/|\.framework/|-macos-")
_LINUX_HOME = re.compile(r"^/(home|root)/|-linux-")


def best_supported(candidates: Sequence[T], votes: Sequence[Collection[T]]) -> list[T]:
    """The first candidate that most votes allow, with those that exactly the same votes allow.

    Packages that contradict each other cannot all be right, so a tie between them is broken and one gets reported.
    """
    voters = {
        candidate: {number for number, allowed in enumerate(votes) if candidate in allowed}
        for candidate in candidates
    }
    best = max(voters.values(), key=len)
    return [candidate for candidate in voters if voters[candidate] == best]


def python_profile(layout: Layout, distributions: Sequence[Contents]) -> PythonProfile:
    """The folders' names count first, then pyvenv.cfg and the like, and last what the packages were built for."""
    stated = [match for text in _stated_versions(layout) if (match := _VERSION.match(text))]
    folder = _FOLDER_NAME.fullmatch(layout.interpreter or "")
    implementation = layout.venv_config.get("implementation", "cpython").lower()
    basis: Basis = "tree"
    if folder:
        candidates = [usual_build(_version_in(folder), free_threaded=bool(folder["threading"]))]
        if folder["implementation"] != "python":
            implementation = folder["implementation"]
    elif stated:
        candidates = _narrowed(_builds_of(_version_in(stated[0])), distributions)
    else:
        versions = [python.version for python in reversed(default_pythons(_OLDEST_CANDIDATE))]
        versions.append((3, NEWEST_KNOWN[1] + 1))
        candidates = _narrowed(
            [build for version in versions for build in _builds_of(version)], distributions
        )
        basis = "packages" if len({python.version for python in candidates}) == 1 else "none"

    full_versions = (
        match[0] for match in stated if match["patch"] and _version_in(match) == candidates[0].version
    )
    return PythonProfile(candidates, basis, next(full_versions, None), implementation)


def _version_in(match: re.Match[str]) -> VersionTuple:
    return int(match["major"]), int(match["minor"])


def _stated_versions(layout: Layout) -> Iterator[str]:
    yield layout.configured_version
    if layout.kind == "conda":
        names = layout.tree.names(f"{layout.prefix}/conda-meta")
        yield from (match[1] for name in names if (match := _CONDA_PACKAGE.fullmatch(name)))
    header = layout.tree.text(f"{layout.prefix}/include/{layout.interpreter}/patchlevel.h")
    yield from _HEADER_VERSION.findall(header)
    if layout.is_windows:
        for name in layout.tree.names(layout.prefix):
            if match := _WINDOWS_DLL.fullmatch(name):
                yield format_version(map(int, match.groups()))


def _builds_of(version: VersionTuple) -> list[Python]:
    if version < _FIRST_FREE_THREADED:
        return [usual_build(version)]
    return [usual_build(version), usual_build(version, free_threaded=True)]


def _narrowed(candidates: Sequence[Python], distributions: Sequence[Contents]) -> list[Python]:
    return best_supported(candidates, [_builds_allowed(contents, candidates) for contents in distributions])


def _builds_allowed(contents: Contents, candidates: Sequence[Python]) -> set[Python]:
    if not contents.parts or not contents.info.metadata:
        return set()
    if contents.info.wheel_fields is None:
        suffixes = [match for member in contents.members if (match := _EXTENSION_SUFFIX.search(member.name))]
        if suffixes:
            return {Python((3, int(match["minor"])), match["flags"]) for match in suffixes}
    admitted = admitted_pythons(contents.parts, contents.info.metadata.fields.get("requires_python", ""))
    if contents.parts.abis != ("none",):
        return set(admitted)
    versions = {python.version for python in admitted}
    return {python for python in candidates if python.version in versions}  # Free-threaded builds too.


def other_python(layout: Layout, has_system: bool) -> OtherPython | None:
    """The interpreter's links are followed only in an image with a system, since others lead to the host."""
    own = _VERSIONED_NAME.match(layout.interpreter or "")
    if layout.kind != "venv" or not own:
        return None
    if has_system:
        present = layout.tree.names(f"{layout.prefix}/bin")
        links = [path for path in layout.interpreter_paths if base_name(path) in present]
        programs = [layout.tree.resolve(link) for link in links if layout.tree.is_file(link)]
        if links and not programs:
            return OtherPython(version=None, is_certain=False)
        versions = [match[1] for path in programs if (match := _VERSIONED_NAME.match(base_name(path)))]
        if versions:
            return None if own[1] in versions else OtherPython(versions[0], is_certain=True)

    # A second `venv` in the same folder rewrites pyvenv.cfg, and may leave the first Python in place.
    configured = _MINOR_VERSION.match(layout.configured_version)
    if configured and configured[0] != own[1]:
        return OtherPython(configured[0], is_certain=False)
    return None


class _Machine(NamedTuple):
    family: str  # As in a platform tag.
    arch: str


_USUAL_MACHINES = (
    _Machine("manylinux", "x86_64"),
    _Machine("manylinux", "aarch64"),
    _Machine("musllinux", "x86_64"),
    _Machine("musllinux", "aarch64"),
    _Machine("macos", "arm64"),
    _Machine("macos", "x86_64"),
    _Machine("windows", "x64"),
    _Machine("windows", "arm64"),
)


def platform_profile(layout: Layout, distributions: Sequence[Contents], system: System) -> PlatformProfile:
    """The interpreter or the C library decides if it is in the tree. Otherwise the packages vote."""
    votes = list(filter(None, map(_machines_allowed, distributions)))
    possible = sorted(_machines_of_tree(system))
    basis: Basis = "tree"
    if not possible:
        families = _families_of(layout)
        known = [*_USUAL_MACHINES, *sorted(set().union(*votes))]
        possible = [machine for machine in known if machine.family in families]
        basis = "packages" if any(vote.intersection(possible) for vote in votes) else "none"

    machines = best_supported(possible, votes)
    glibc = _glibc_version(system.c_libraries) if machines[0].family == "manylinux" else None
    platforms = [_platform(machine, glibc or _least_version(machine, distributions)) for machine in machines]
    return PlatformProfile(platforms, basis, has_exact_version=glibc is not None)


def _machines_of_tree(system: System) -> set[_Machine]:
    if system.interpreter:
        return _machines_of([system.interpreter])
    machines: set[_Machine] = set()
    for library in system.c_libraries:
        family = "musllinux" if "ld-musl" in library.name else "manylinux"
        machines |= {_Machine(family, machine.arch) for machine in _machines_of([library])}
    return machines


def _families_of(layout: Layout) -> Sequence[str]:
    """Those that lay an environment out like this."""
    home = layout.venv_config.get("home", "")
    if layout.is_windows:
        return ("windows",)
    if layout.kind == "target":
        return (*_LINUX_FAMILIES, "macos", "windows")
    if _MACOS_HOME.search(home) or ".framework/" in layout.prefix:
        return ("macos",)
    if _LINUX_HOME.search(home) or layout.tree.is_folder(f"{layout.prefix}/lib64"):
        return _LINUX_FAMILIES
    return (*_LINUX_FAMILIES, "macos")


def _machines_allowed(contents: Contents) -> set[_Machine]:
    """By its tags. Where those do not tell, because it was built in place, by its binaries."""
    if not contents.parts:
        return set()
    platforms = promised_platforms(contents.parts)
    tagged = {machine for platform in platforms for machine in _machines_tagged(platform)}
    if contents.info.wheel_fields is None:
        return _machines_of(contents.members)
    if any(platform.family == "linux" for platform in platforms):
        return tagged & _machines_of(contents.members) or tagged
    return tagged


def _machines_tagged(platform: Platform) -> Iterator[_Machine]:
    for family in _LINUX_FAMILIES if platform.family == "linux" else (platform.family,):
        yield from (_Machine(family, arch) for arch in platform.arches)


def _machines_of(members: Iterable[Member]) -> set[_Machine]:
    machines: set[_Machine] = set()
    for member in members:
        for image in member.binary.images if member.binary else ():
            if image.system == "linux":
                families = _FAMILIES_BY_LIBC.get(image.libc, _LINUX_FAMILIES)
                machines.update(_Machine(family, image.arch) for family in families)
            elif image.system in ("macos", "windows"):
                machines.add(_Machine(image.system, image.arch))
    return machines


def _glibc_version(c_libraries: Iterable[Member]) -> VersionTuple | None:
    """The newest symbol version that libc defines, which is that of its release or, if that added none, just before."""
    versions = []
    for library in c_libraries:
        for image in library.binary.images if library.binary else ():
            for name in image.symbols.exports.versions:
                if version := parse_version(name.removeprefix("GLIBC_")):
                    versions.append(version[:2])
    return max(versions, default=None)


def _least_version(machine: _Machine, distributions: Sequence[Contents]) -> VersionTuple:
    """The oldest system on which an installer would have taken all these wheels."""
    versions: list[VersionTuple] = [_LEAST_VERSIONS.get(machine.family, ())]
    for contents in distributions:
        platforms = promised_platforms(contents.parts) if contents.parts else ()
        own = [platform for platform in platforms if platform.family == machine.family and not platform.dead]
        versions.append(min((platform.version for platform in own), default=()))
    return max(versions)


def _platform(machine: _Machine, version: VersionTuple) -> Platform:
    if machine.family == "windows":
        return parse_platform(_WINDOWS_TAGS.get(machine.arch, f"win_{machine.arch}"))
    major, minor = version
    name = "macosx" if machine.family == "macos" else machine.family
    return parse_platform(f"{name}_{major}_{minor}_{machine.arch}")
