"""Requires-Dist lines: whether their markers hold, and which versions they admit."""

import functools
import re
from collections.abc import Iterable, Iterator, Sequence

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name
from packaging.version import Version

from wheelaudit.metadata.filenames import version_of
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple, format_version

# sys_platform, platform_system and os_name.
_SYSTEMS = {
    "linux": ("linux", "Linux", "posix"),
    "macos": ("darwin", "Darwin", "posix"),
    "windows": ("win32", "Windows", "nt"),
    "android": ("android", "Android", "posix"),
    "ios": ("ios", "iOS", "posix"),
}
_WINDOWS_MACHINES = {"x64": ("AMD64",), "arm64": ("ARM64",), "x86": ("x86", "AMD64")}
_USUAL_MACHINES = {
    "linux": ("x86_64", "aarch64"),
    "macos": ("arm64", "x86_64"),
    "windows": ("AMD64", "ARM64"),
}
_FIRST_AND_LAST_PATCH = (0, 99)

Minor = tuple[int, int]


@functools.lru_cache(maxsize=4096)
def parse_requirement(line: str) -> Requirement | None:
    """With its name in canonical form. None for an invalid line. The result is shared: do not change it."""
    try:
        requirement = Requirement(line)
    except (ValueError, RecursionError):
        return None
    requirement.name = canonicalize_name(requirement.name)
    return requirement


def parse_requirements(lines: Iterable[str]) -> list[Requirement]:
    """The valid ones."""
    return [requirement for line in lines if (requirement := parse_requirement(line))]


def extras_named(requirement: Requirement) -> list[str]:
    """The extras that its marker mentions."""
    return re.findall(r'extra == "([^"]*)"', str(requirement.marker))


def applies(
    requirement: Requirement,
    pythons: Sequence[Python],
    platforms: Sequence[Platform],
    extras: Iterable[str] = (),
) -> bool:
    """Whether pip would install it on any of these Pythons and platforms, with any or none of these extras."""
    if not requirement.marker:
        return True
    if "python" not in str(requirement.marker):  # Evaluating a marker is slow.
        pythons = pythons[:1]
    for extra in ("", *extras):
        for python in pythons:
            for platform in platforms:
                for environment in marker_environments(python, platform):
                    try:
                        if requirement.marker.evaluate(environment | {"extra": extra}):
                            return True
                    except (UndefinedComparison, UndefinedEnvironmentName, ValueError):
                        return True  # Such as a test of the kernel's release, which no tag states.
    return False


@functools.lru_cache(maxsize=1024)
def marker_environments(python: Python, platform: Platform) -> list[dict[str, str]]:
    """The machines that a tag stands for. Every variable is set, so that none is taken from the host."""
    environments = []
    for system, machine in _machines(platform):
        sys_platform, platform_system, os_name = _SYSTEMS.get(system, (system, system.title(), "posix"))
        for patch in _FIRST_AND_LAST_PATCH:
            full_version = format_version((*python.version, patch))
            environments.append(
                {
                    "implementation_name": "cpython",
                    "implementation_version": full_version,
                    "os_name": os_name,
                    "platform_machine": machine,
                    "platform_python_implementation": "CPython",
                    "platform_release": "99",
                    "platform_system": platform_system,
                    "platform_version": "",
                    "python_full_version": full_version,
                    "python_version": format_version(python.version),
                    "sys_platform": sys_platform,
                }
            )
    return environments


def _machines(platform: Platform) -> list[tuple[str, str]]:
    """Each system, with what `platform.machine()` says there."""
    if platform.family == "any":
        return [(system, machine) for system, machines in _USUAL_MACHINES.items() for machine in machines]
    if platform.family == "other":
        system = "emscripten" if "wasm" in platform.tag else platform.tag.partition("_")[0]
        return [(system, platform.tag.rpartition("_")[2])]
    if platform.family == "windows":
        return [("windows", machine) for machine in _WINDOWS_MACHINES.get(platform.cpu_label, ("",))]
    if platform.system == "linux":
        return [("linux", platform.cpu_label)]
    return [(platform.system, arch) for arch in platform.arches]


def bounds(
    requirements: Sequence[Requirement], pythons: Sequence[Python], platforms: Sequence[Platform]
) -> Iterator[SpecifierSet]:
    """What the requirements for one project leave pip to choose from, on each Python and platform.

    Where only extras name the project, all of them count. Where nothing names it, any version is admitted.
    """
    for python in pythons:
        for platform in platforms:
            yield _bound_on(requirements, python, platform)


def _bound_on(requirements: Sequence[Requirement], python: Python, platform: Platform) -> SpecifierSet:
    lines = [line for line in requirements if applies(line, [python], [platform])]
    if not lines:
        lines = [line for line in requirements if applies(line, [python], [platform], extras_named(line))]

    combined = SpecifierSet()
    for line in lines:
        combined &= line.specifier
    return combined


def releases_of(version: VersionTuple) -> SpecifierSet:
    """Those that begin with this major, or this major and minor."""
    return SpecifierSet(f">={format_version(version)},=={format_version(version)}.*")


def oldest_minor(specifiers: SpecifierSet) -> Minor | None:
    """That of the lower bound. None if there is none, or if nothing is admitted."""
    named = {
        (version.major, version.minor + step) for version in named_versions(specifiers) for step in (0, 1)
    }
    for minor in sorted(named):
        admits_older = not specifiers.is_subset(SpecifierSet(f">={format_version(minor)}.dev0"))
        if not admits_older and not specifiers.is_disjoint(SpecifierSet(f"=={format_version(minor)}.*")):
            return minor
    return None


def is_within_one_minor(specifiers: SpecifierSet) -> bool:
    minor = oldest_minor(specifiers)
    if minor is None:
        return specifiers.is_unsatisfiable()
    return specifiers.is_subset(SpecifierSet(f"=={format_version(minor)}.*"))


def admits(specifiers: SpecifierSet, version: str) -> bool:
    """A pre-release that is at hand counts, as for pip. A version of no valid form cannot be judged."""
    return not version_of(version) or specifiers.contains(version, prereleases=True)


def named_versions(specifiers: SpecifierSet) -> list[Version]:
    """Those that the clauses mention. A clause with === may mention any text instead."""
    versions = (version_of(clause.version.removesuffix(".*")) for clause in specifiers)
    return [version for version in versions if version]
