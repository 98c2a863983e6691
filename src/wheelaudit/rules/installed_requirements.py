"""Whether each installed distribution has what it asks for."""

import dataclasses
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.placement import Loadable
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import parse_requirement
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.release.installed import InstalledEnvironment
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sources.installed.model import EnvironmentContents, PlatformProfile, PythonProfile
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

    It also reports a module that was built for NumPy 1 beside NumPy 2, and a virtual environment whose Python
    was upgraded or is not in the image.
    """
    for environment in release.environments:
        if fault := _other_python(environment.contents):
            yield fault
        for distribution in environment.distributions:
            yield from _unmet_requirements(distribution, environment)
            yield from _built_for_numpy_1(distribution, environment)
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
            continue
        fault = _unmet(requirement, distribution, environment)
        if fault and environment.surely_needs(requirement):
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


def _built_for_numpy_1(distribution: Distribution, environment: InstalledEnvironment) -> Iterator[Fault]:
    """Many such wheels set no upper bound, so that pip sees nothing wrong."""
    versions = [numpy.parts.version for numpy in environment.by_project.get("numpy", ())]
    if not versions or any(version.startswith("1.") for version in versions):
        return
    for requirement in distribution.requirements:
        is_excluded = requirement.name == "numpy" and not _admits(requirement.specifier, versions[0])
        if is_excluded and environment.surely_needs(requirement):
            return  # That requirement is reported.

    modules = [loadable for loadable in distribution.native if loadable.module]
    # Of two builds of a module, the package picks the one that suits.
    built_for_2 = {loadable.module for loadable in modules if _numpy_major(loadable) == 2}
    broken = [
        loadable for loadable in modules if _numpy_major(loadable) == 1 and loadable.module not in built_for_2
    ]
    # A lone module may be an optional speed-up. A package that loses most of several is of no use.
    is_mostly_broken = len(broken) > max(1, len(modules) // 2)
    for loadable in broken:
        is_needed = is_mostly_broken or distribution.linkage.code.cannot_do_without(loadable)
        fault = binary_fault(
            loadable,
            message=f"was built for NumPy 1, and does not import with the installed {versions[0]}",
            plural=f"were built for NumPy 1, and do not import with the installed {versions[0]}",
            remedy=f"install a newer {distribution.project}, or numpy<2",
            severity="error" if is_needed else "warning",
        )
        yield dataclasses.replace(fault, file=distribution.name)


def _numpy_major(loadable: Loadable) -> int | None:
    return loadable.member.binary.numpy_major if loadable.member.binary else None


def _other_python(contents: EnvironmentContents) -> Fault | None:
    other = contents.other_python
    if other is None:
        return None
    own = contents.python.candidates[0]
    if other.version is None:
        return Fault(
            message=f"the Python of {contents.label} is a link to a file that the image does not have",
            remedy=f"make the environment with a Python {own} that is in the image",
            severity="warning",
        )
    source = "its interpreter is" if other.is_certain else "pyvenv.cfg names"
    return Fault(
        message=(
            f"the packages in {contents.label} were installed for Python {own}, "
            f"but {source} {other.version}, which does not find them"
        ),
        remedy="make the environment anew, and install its packages again",
        severity="error" if other.is_certain else "warning",
    )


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
