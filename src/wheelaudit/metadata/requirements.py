"""Requires-Dist lines, and whether their markers hold for a Python and a platform."""

import functools
import re
from collections.abc import Iterable, Sequence

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import format_version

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
