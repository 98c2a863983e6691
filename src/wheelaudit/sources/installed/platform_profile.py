"""Which kind of machine an environment is for, from its tree alone."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.metadata.compatibility import promised_platforms
from wheelaudit.policy.platforms import FIRST_ARM64_MACOS, Platform, parse_platform
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.installed.model import Evidence, PlatformProfile, Surroundings
from wheelaudit.sources.installed.votes import best_supported
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, parse_version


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
_LINUX_FAMILIES = ("manylinux", "musllinux")
_FAMILIES_BY_LIBC = {"glibc": ("manylinux",), "musl": ("musllinux",)}
_WINDOWS_TAGS = {"x64": "win_amd64", "arm64": "win_arm64", "x86": "win32"}
_LEAST_VERSIONS = {"manylinux": (2, 17), "musllinux": (1, 2), "macos": FIRST_ARM64_MACOS}
_MACOS_HOME = re.compile(r"^/(Users|Library|Applications|opt/homebrew)/|\.framework/|-macos-")
_LINUX_HOME = re.compile(r"^/(home|root)/|-linux-")


def platform_profile(
    layout: Layout, distributions: Sequence[Contents], surroundings: Surroundings
) -> PlatformProfile:
    """The interpreter or the C library decides if it is in the tree. Otherwise the packages vote."""
    votes = list(filter(None, map(_machines_allowed, distributions)))
    possible = sorted(_machines_of_tree(surroundings))
    evidence: Evidence = "tree"
    if not possible:
        families = _families_of(layout)
        known = [*_USUAL_MACHINES, *sorted(set().union(*votes))]
        possible = [machine for machine in known if machine.family in families]
        evidence = "packages" if any(vote.intersection(possible) for vote in votes) else "none"

    machines = best_supported(possible, votes)
    glibc = _glibc_version(surroundings.c_libraries) if machines[0].family == "manylinux" else None
    platforms = [_platform(machine, glibc or _least_version(machine, distributions)) for machine in machines]
    return PlatformProfile(platforms, evidence, has_exact_version=glibc is not None)


def _machines_of_tree(surroundings: Surroundings) -> set[_Machine]:
    if surroundings.interpreter:
        return _machines_of([surroundings.interpreter])
    machines: set[_Machine] = set()
    for library in surroundings.c_libraries:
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
