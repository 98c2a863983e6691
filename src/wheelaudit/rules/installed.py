"""Whether an installed environment has the files that were installed, and all that they require."""

import dataclasses
from collections.abc import Iterator

from packaging.requirements import Requirement
from packaging.specifiers import InvalidSpecifier, SpecifierSet

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Place, PlatformProfile, PythonProfile, surely_holds
from wheelaudit.environment.records import Claim, Clobbered, broken_claims, has_reliable_record
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.linking.numpy import modules_that_refuse
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms
from wheelaudit.metadata.requirements import admits, parse_requirement
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.release.model import Release
from wheelaudit.release.packages import (
    clobbered_files,
    dependencies_at_hand,
    is_never_imported,
    only_marks_package,
)
from wheelaudit.rules.dist_info import difference_from_row
from wheelaudit.rules.faults import Fault, binary_fault, read_error_faults, read_errors_in
from wheelaudit.rules.registry import release_rule
from wheelaudit.sources.model import Member
from wheelaudit.words import KIB, format_version, join_words

_SEEDED_PROJECTS = ("pip", "setuptools")  # `venv` installs the wheels that come with the Python.

_JUDGED_SYSTEMS = ("linux", "macos", "windows")


@release_rule("file-modified", "error", installed="only")
def file_modified(release: Release) -> Iterator[Fault]:
    """An installed file differs from its row in RECORD, or is gone.

    Bytecode, rows with no digest, the text of scripts and editable installs are not compared. A distribution with
    no RECORD gets a note, and so does one from conda or the system's package manager, which change files after
    RECORD is written. A patch that came with the Python's own pip or setuptools is a note too. A missing script or
    data file outside site-packages is a warning, unless it belongs to a virtual environment: images often copy
    site-packages alone.
    """
    for environment in release.environments:
        claims = broken_claims(environment)
        superseded = claims.superseded  # `file-clobbered` has the one cause.
        for claim in claims.modified:
            if claim.distribution not in superseded:
                yield _modified_fault(claim)
        for distribution in environment.own_distributions:
            if distribution in superseded:
                continue
            if has_reliable_record(distribution.contents):
                yield from _absent_files(distribution, environment)
            elif fault := _not_compared(distribution):
                yield fault


def _modified_fault(claim: Claim) -> Fault:
    distribution = claim.distribution
    is_seeded = distribution.project in _SEEDED_PROJECTS
    came_so = is_seeded and claim.row.name not in distribution.contents.install.written_later
    cause = ", as patched by whoever built this Python" if came_so else ""
    return Fault(
        message=f"differs from RECORD{cause}",
        remedy=_reinstall(distribution),
        member=claim.row.name,
        detail=difference_from_row(claim.row, claim.member) or "",
        noun="file",
        severity="note" if came_so else "error",
        file=distribution.name,
        weight=_weight(claim.member),
    )


def _weight(member: Member) -> int:
    """Libraries say most about a failed import, and then Python code."""
    if member.binary:
        return 2
    return 1 if member.name.endswith(".py") else 0


def _reinstall(distribution: Distribution) -> str:
    return f"reinstall it: pip install --force-reinstall --no-deps {distribution.project}=={distribution.parts.version}"


def _absent_files(distribution: Distribution, environment: Environment) -> Iterator[Fault]:
    contents = distribution.contents
    with_digest = {row.name for row in contents.info.record or () if row.algorithm}
    unusable = {problem.member for problem in contents.errors}  # Absent metadata is `file-unreadable`.
    for name in contents.install.absent:
        if name not in with_digest or name in unusable or name.endswith(".pyc"):
            continue
        may_be_left_behind = name.startswith("../") and environment.place.kind != "venv"
        yield Fault(
            message="is in RECORD but gone",
            remedy=_reinstall(distribution),
            member=name,
            noun="file",
            severity="warning" if may_be_left_behind else "error",
            file=distribution.name,
        )


def _not_compared(distribution: Distribution) -> Fault | None:
    install = distribution.contents.install
    if install.is_editable or not distribution.contents.opened:
        return None
    if install.package_manager:
        message = f"it was installed by {install.package_manager}, so its files were not compared with RECORD"
        remedy = "verify them with that package manager"
    else:
        message = "it has no RECORD with digests, so its files were not compared"
        remedy = "install it from a wheel to have them checked"
    return Fault(message=message, remedy=remedy, severity="note", file=distribution.name)


@release_rule("file-clobbered", "error", installed=True)
def file_clobbered(release: Release) -> Iterator[Fault]:
    """Two distributions claim one file, with different bytes.

    The later install overwrote the earlier, as nvidia-nccl-cu12 and nvidia-nccl-cu13 or two OpenCV flavours do.
    The finding is on the distribution that lost, and says whose bytes are there. Top-level tests, documents and
    examples, which no code imports, are a warning. So is the metadata of two versions of one project, where no file
    shows which is stale. A namespace package's `__init__.py` is not reported.

    In `check`, it compares each wheel with the dependencies that `--with` gives or that are checked beside it.
    """
    for audit in release.audits:
        if audit.distribution.contents.is_wheel:
            yield from _shared_with_dependencies(audit)
    for environment in release.environments:
        claims = broken_claims(environment)
        for clobbered in claims.clobbered:
            if clobbered.is_superseded or not _is_namespace_marker(clobbered.lost):
                yield _clobbered_fault(clobbered)
        yield from _installed_twice(environment, claims.superseded)


def _shared_with_dependencies(audit: Audit) -> Iterator[Fault]:
    wheel = audit.distribution
    for dependency in dependencies_at_hand(audit):
        for member in clobbered_files(wheel, dependency):
            yield Fault(
                message=f"is also installed by {dependency.project}, with other bytes",
                remedy="leave it to one of the two: the later install overwrites it, and either uninstall deletes it",
                member=member.name,
                detail=dependency.release_name,
                noun="file",
                severity="warning" if is_never_imported(member.name) else "error",
                file=wheel.name,
            )


def _installed_twice(environment: Environment, superseded: set[Distribution]) -> Iterator[Fault]:
    reported = {distribution.project for distribution in superseded}
    for distribution in environment.own_distributions:
        others = _other_versions(distribution, environment)
        if others and distribution.project not in reported:
            reported.add(distribution.project)
            names = join_words(other.name for other in others)
            yield Fault(
                message=f"the metadata of {names} is there too, so Python may report either version",
                remedy=_install_once(distribution),
                severity="warning",
                file=distribution.name,
            )


def _other_versions(distribution: Distribution, environment: Environment) -> list[Distribution]:
    """Those of its project whose metadata lies beside its own."""
    versions = environment.by_project[distribution.project] if distribution.contents.opened else []
    return [other for other in versions if other is not distribution]


def _install_once(distribution: Distribution) -> str:
    return f"uninstall {distribution.project}, delete any .dist-info folder that is left of it, and install it again"


def _clobbered_fault(clobbered: Clobbered) -> Fault:
    lost = clobbered.lost
    if winners := join_words(winner.name for winner in clobbered.winners):
        message = f"was overwritten by {winners}, whose bytes are there now"
    else:
        rivals = join_words(rival.distribution.name for rival in clobbered.rivals)
        message = f"is also claimed by {rivals}, with the bytes of neither there"
    remedy = "uninstall both, since removing one deletes the shared files, and install the one that you need"
    if clobbered.is_superseded:
        remedy = _install_once(lost.distribution)
    severity: Severity = "warning" if is_never_imported(lost.row.name) else "error"
    return Fault(
        message=message,
        remedy=remedy,
        member=lost.row.name,
        noun="file",
        severity=severity,
        file=lost.distribution.name,
        weight=_weight(lost.member),
    )


def _is_namespace_marker(lost: Claim) -> bool:
    """Whether nothing was lost of an `__init__.py`: it was empty, or is short and its replacement has no code."""
    if not lost.row.name.endswith("/__init__.py") or lost.row.size is None:
        return False
    if lost.row.size <= len("\r\n"):
        return True
    return lost.row.size <= KIB and only_marks_package(lost.distribution, lost.member)


@release_rule("file-unreadable", "error", installed="only", reports_unread=True)
def file_unreadable(release: Release) -> Iterator[Fault]:
    """An installed file, or a distribution's metadata, cannot be read.

    The finding gives the cause: no permission, links that form a loop, a folder or a pipe in a file's place, a row
    of RECORD that leads out of the environment, or metadata that is absent or damaged. A folder of an
    image that could not be searched for environments is a warning.
    """
    for environment in release.environments:
        for distribution in environment.own_distributions:
            for fault in _unreadable_files(distribution, environment):
                yield dataclasses.replace(fault, file=distribution.name)
        for folder in environment.place.unsearched:
            yield Fault(
                message="could not be searched for environments",
                remedy="run as a user who may read it, or give each environment's own path",
                member=folder,
                noun="folder",
                severity="warning",
            )


def _unreadable_files(distribution: Distribution, environment: Environment) -> Iterator[Fault]:
    remedy = "correct its permissions or links, or reinstall the distribution"
    yield from read_error_faults(read_errors_in(distribution, "bytes"), "cannot be read", remedy, noun="file")

    info = distribution.contents.info
    if not info.metadata and not info.record and _other_versions(distribution, environment):
        return  # An upgrade left the emptied folder, which is `file-clobbered`.
    remedy = "reinstall the distribution, or delete the folder if it is left over from an old one"
    yield from read_error_faults(
        read_errors_in(distribution, "metadata"), "cannot be used", remedy, noun="metadata file"
    )
    if lines := [str(misshapen.line) for misshapen in info.misshapen_record_lines if not misshapen.is_blank]:
        yield Fault(
            message=f"RECORD is malformed at line {join_words(lines)}, so some files were not compared",
            remedy=_reinstall(distribution),
            member=f"{info.folder}/RECORD",
            severity="warning",
        )


@release_rule("path-missing", "error", installed="only")
def path_missing(release: Release) -> Iterator[Fault]:
    """An editable install's sources, or the Python that scripts name, are no longer where the installer saw them.

    Installers write absolute paths, which break when a project or a virtual environment is moved or deleted. Lost
    sources are a warning in an image or in another machine's environment, where they may be mounted later. Scripts
    are a warning, since the packages still import. Paths with a drive letter and Windows launchers are not checked.
    """
    for environment in release.environments:
        gone = environment.place.gone
        for name, folder in gone.sources.items():
            yield Fault(
                message=f"it is an editable install of {folder}, which is gone",
                remedy="install it again from where its sources are now, or uninstall it",
                severity="error" if gone.is_certain else "warning",
                file=name,
            )
        for interpreter, scripts in gone.interpreters.items():
            for script in scripts:
                yield Fault(
                    message=f"cannot start, since {interpreter} is gone",
                    remedy=f"make {environment.place.label} anew, and install its packages again",
                    member=script,
                    noun="script",
                    severity="warning",
                )


@release_rule("requirement-unmet", "error", installed="only")
def requirement_unmet(release: Release) -> Iterator[Fault]:
    """An installed distribution lacks something that it requires.

    A requirement is absent or at an excluded version, or the distribution is for another Python or platform than
    the environment's. Extras do not count, nor does a requirement whose marker depends on something that the tree
    does not tell. It is a warning for a distribution from conda or the system, whose packagers choose requirements
    of their own, for an absent one that may lie in a folder that was not read, and for another Python's tag on
    libraries that are no extension modules.

    It also reports a module that was built for NumPy 1 beside NumPy 2, or for a newer NumPy than is installed, and a
    virtual environment whose Python was upgraded or is not in the image.
    """
    for environment in release.environments:
        if fault := _other_python(environment.place):
            yield fault
        for distribution in environment.own_distributions:
            yield from _unmet_requirements(distribution, environment)
            if fault := _wrong_python(distribution, environment.place.python):
                yield fault
            if fault := _wrong_platform(distribution, environment.place.platform):
                yield fault
    for audit in release.audits:
        if audit.distribution.is_installed:
            yield from _unsuited_numpy(audit)


def _severity(distribution: Distribution) -> Severity:
    return "warning" if distribution.contents.install.package_manager else "error"


def _unmet_requirements(distribution: Distribution, environment: Environment) -> Iterator[Fault]:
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
        if fault and surely_holds(requirement.marker, environment.place):
            yield fault


def _unmet(requirement: Requirement, distribution: Distribution, environment: Environment) -> Fault | None:
    wanted = f"{requirement.name}{requirement.specifier}"
    installed = environment.by_project.get(requirement.name, [])
    if not installed and environment.place.may_see_more:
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
    if any(admits(requirement.specifier, version) for version in versions):
        return None
    return Fault(
        message=f"it requires {wanted}, but {join_words(versions)} is installed",
        remedy=f"install versions of {distribution.project} and {requirement.name} that agree",
        severity=_severity(distribution),
        file=distribution.name,
    )


def _unsuited_numpy(audit: Audit) -> Iterator[Fault]:
    """Many such wheels set no bound, so that pip sees nothing wrong."""
    distribution, environment = audit.distribution, audit.environments[0]
    numpy = environment.find("numpy")
    failures = list(modules_that_refuse(distribution, numpy))
    if not numpy or not failures:
        return
    version = numpy.parts.version
    for requirement in distribution.requirements:
        is_excluded = requirement.name == "numpy" and not admits(requirement.specifier, version)
        if is_excluded and surely_holds(requirement.marker, environment.place):
            return  # That requirement is reported.

    modules = [loadable for loadable in distribution.native if loadable.module]
    # A lone module may be an optional speed-up. A package that loses most of several is of no use.
    is_mostly_broken = len(failures) > max(1, len(modules) // 2)
    for failure in failures:
        is_needed = is_mostly_broken or audit.linkage.is_essential(failure.loadable)
        if failure.confidence == "possible" and not is_needed:
            continue
        build = f"{format_version(failure.floor.release)} or later" if failure.is_too_old else "1"
        age = "an older" if failure.is_too_old else "a newer"
        fault = binary_fault(
            failure.loadable,
            message=f"was built for NumPy {build}, and does not import with the installed {version}",
            plural=f"were built for NumPy {build}, and do not import with the installed {version}",
            remedy=f"install {age} {distribution.project}, or {failure.bound}",
            detail=failure.detail,
            severity="error" if is_needed else "warning",
        )
        yield dataclasses.replace(fault, file=distribution.name)


def _other_python(place: Place) -> Fault | None:
    other = place.other_python
    if other is None:
        return None
    own = place.python.candidates[0]
    if other.version is None:
        return Fault(
            message=f"the Python of {place.label} is a link to a file that the image does not have",
            remedy=f"make the environment with a Python {own} that is in the image",
            severity="warning",
        )
    source = "its interpreter is" if other.is_certain else "pyvenv.cfg names"
    return Fault(
        message=(
            f"the packages in {place.label} were installed for Python {own}, "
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
        return admits(SpecifierSet(distribution.fields.get("requires_python", "")), profile.full_version)
    except InvalidSpecifier:
        return True  # As pip does.


def _wrong_platform(distribution: Distribution, profile: PlatformProfile) -> Fault | None:
    tags = promised_platforms(distribution.parts)
    if not tags or any(tag.system not in _JUDGED_SYSTEMS or not tag.arches for tag in tags):
        return None
    if any(_runs_on(tag, machine, profile) for tag in tags for machine in profile.candidates):
        return None
    machine = profile.candidates[0]
    in_use = profile.description if profile.basis != "none" else f"a {machine.system} environment"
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
