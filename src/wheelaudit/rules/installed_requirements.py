"""Whether each installed distribution has what it asks for."""

from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.release.installed import InstalledEnvironment
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import NAMES, Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sources.installed.model import PlatformProfile, PythonProfile
from wheelaudit.words import join_words

_JUDGED_SYSTEMS = ("linux", "macos", "windows")


@release_rule("requirement-unmet", "error", installed="only")
def requirement_unmet(release: Release) -> Iterator[Fault]:
    """An installed distribution lacks something that it requires.

    A requirement is absent or at an excluded version, or the distribution is for another Python or platform than
    the environment's. Extras do not count, nor does a requirement whose marker depends on something that the tree
    does not tell. It is a warning for a distribution from conda or the system, whose packagers choose requirements
    of their own, for an absent one that may lie in a folder that was not read, and for another Python's tag on
    libraries that are no extension modules.
    """
    for environment in release.environments:
        for distribution in environment.distributions:
            yield from _unmet_requirements(distribution, environment)
            if fault := _wrong_python(distribution, environment.contents.python):
                yield fault
            if fault := _wrong_platform(distribution, environment.contents.platform):
                yield fault


def _severity(distribution: Distribution) -> Severity:
    return "warning" if distribution.contents.install.package_manager else "error"


def _unmet_requirements(distribution: Distribution, environment: InstalledEnvironment) -> Iterator[Fault]:
    for line in distribution.fields.get("requires_dist", ()):
        requirement = parse_requirement(line)
        if requirement is None:
            yield Fault(
                message=f"its requirement {line!r} is not valid, so it was not checked",
                remedy="install a newer version, since pip can no longer read this one",
                severity="warning",
                file=distribution.name,
            )
        elif environment.surely_needs(requirement) and (
            fault := _unmet(requirement, distribution, environment)
        ):
            yield fault


def _unmet(
    requirement: Requirement, distribution: Distribution, environment: InstalledEnvironment
) -> Fault | None:
    wanted = f"{requirement.name}{requirement.specifier}"
    installed = environment.by_project.get(requirement.name, [])
    if not installed and environment.contents.may_see_more:
        return Fault(
            message=f"it requires {NAMES}, not installed here but perhaps in a folder that was not read",
            remedy="give the whole image, or install what is missing",
            names=(wanted,),
            severity="warning",
            file=distribution.name,
        )
    if not installed:
        return Fault(
            message=f"it requires {NAMES}, not installed here",
            remedy="install what is missing",
            names=(wanted,),
            severity=_severity(distribution),
            file=distribution.name,
        )
    versions = [candidate.parts.version for candidate in installed]
    if any(_admits(requirement.specifier, version) for version in versions):
        return None
    return Fault(
        message=f"it requires {wanted}, but {join_words(versions)} is installed",
        remedy=f"install versions of {distribution.project} and {requirement.name} that agree",
        severity=_severity(distribution),
        file=distribution.name,
    )


def _admits(specifier: SpecifierSet, version: str) -> bool:
    """An installed pre-release counts, as for pip. A version of no valid form cannot be judged."""
    return not version_of(version) or specifier.contains(version, prereleases=True)


def _wrong_python(distribution: Distribution, profile: PythonProfile) -> Fault | None:
    parts = distribution.parts
    in_use = f"Python {profile.full_version or profile.candidates[0]}"
    if profile.implementation == "cpython" and parts.abis and not _tags_admit(distribution, profile):
        # A wheel of ctypes libraries may have been renamed for every Python, with its WHEEL file left as it was.
        only_libraries = distribution.native and not any(
            loadable.module for loadable in distribution.loadables
        )
        return Fault(
            message=f"it was built for {'.'.join(parts.pythons)}-{'.'.join(parts.abis)}, not for {in_use}",
            remedy="install it with this environment's own Python",
            severity="warning" if only_libraries else _severity(distribution),
            file=distribution.name,
        )
    if not _requires_python_admits(distribution, profile):
        return Fault(
            message=f"it requires Python {distribution.fields['requires_python']}, but this is {in_use}",
            remedy="install a version that supports this Python",
            severity=_severity(distribution),
            file=distribution.name,
        )
    return None


def _tags_admit(distribution: Distribution, profile: PythonProfile) -> bool:
    parts = distribution.parts
    if any(python.version < (3,) for python in profile.candidates):
        return True  # Only the tags of Python 3 are known.

    def build(python: Python) -> object:
        return python.version if parts.abis == ("none",) else (python.version, python.threading_flag)

    admitted = {build(python) for python in admitted_pythons(parts, requires_python="")}
    return any(build(python) in admitted for python in profile.candidates)


def _requires_python_admits(distribution: Distribution, profile: PythonProfile) -> bool:
    if not profile.full_version:
        return any(distribution.allows_python(python.version) for python in profile.candidates)
    try:
        return _admits(SpecifierSet(distribution.fields.get("requires_python", "")), profile.full_version)
    except InvalidSpecifier:
        return True  # As pip does.


def _wrong_platform(distribution: Distribution, profile: PlatformProfile) -> Fault | None:
    tags = promised_platforms(distribution.parts)
    if not tags or any(tag.system not in _JUDGED_SYSTEMS or not tag.arches for tag in tags):
        return None
    if any(_runs_on(tag, machine, profile) for tag in tags for machine in profile.candidates):
        return None
    machine = profile.candidates[0]
    in_use = machine.tag if profile.evidence != "none" else f"a {machine.system} environment"
    return Fault(
        message=f"it was built for {join_words(tag.tag for tag in tags)}, not for {in_use}",
        remedy="install it on the machine, or in the image, that is to run it",
        severity=_severity(distribution),
        file=distribution.name,
    )


def _runs_on(tag: Platform, machine: Platform, profile: PlatformProfile) -> bool:
    if tag.system != machine.system or not set(tag.arches) & set(machine.arches):
        return False
    if tag.libc and tag.libc != machine.libc:
        return False
    return not profile.has_exact_version or tag.version <= machine.version
