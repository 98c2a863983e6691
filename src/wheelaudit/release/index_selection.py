"""Which of an index's files `fetch` takes: one release, or both ends of a requirement's range."""

import bisect
import operator
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelaudit.errors import AuditError
from wheelaudit.metadata.compatibility import requires_python_admits
from wheelaudit.metadata.filenames import FileName, is_wheel_name, split_file_name
from wheelaudit.metadata.version_bounds import named_versions
from wheelaudit.policy.platforms import Platform, accepted_tags
from wheelaudit.policy.pythons import Python
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.release.dependency_ranges import Dependency
from wheelaudit.release.selection import Preference, preference
from wheelaudit.words import join_words

_NEAREST_ON_EACH_SIDE = 3


class _Candidate(NamedTuple):
    file: IndexFile
    name: FileName


class _Pick(NamedTuple):
    version: Version
    python: Python
    file: IndexFile


def admitted_files(project: IndexProject, specifier: SpecifierSet) -> list[IndexFile]:
    """Those in the range that may be fetched."""
    return [file for file in project.files if _admits(specifier, file)]


def release_files(project: IndexProject, specifier: SpecifierSet) -> list[IndexFile]:
    """Every file of the latest release that `specifier` admits."""
    admitted = admitted_files(project, specifier)
    versions = {file.version for file in admitted if file.version}
    if not versions:
        raise no_such_version(project, specifier)
    # `==1.0` also admits 1.0+cpu, which is another release.
    named = named_versions(specifier)
    exact = versions.intersection(named) if _is_pinned(specifier) else set()
    version = max(exact or versions)
    return [file for file in admitted if file.version == version]


def no_such_version(project: IndexProject, specifier: SpecifierSet) -> AuditError:
    """The error for a range that admits nothing, with the versions nearest to it."""
    versions = sorted({file.version for file in project.files if file.version})
    if not versions:
        return AuditError(f"the index has no file of {project.name}")
    named = named_versions(specifier)
    position = bisect.bisect(versions, max(named)) if named else len(versions)
    nearest = versions[max(0, position - _NEAREST_ON_EACH_SIDE) : position + _NEAREST_ON_EACH_SIDE]
    listed = join_words(map(str, nearest), at_most=len(nearest))
    wanted = f"{project.name}{specifier}"
    if has_version(project, specifier):
        reason = "has only pre-releases or yanked files, which are fetched only if pinned with =="
        return AuditError(f"{wanted} {reason}; nearest versions: {listed}")
    return AuditError(f"the index has no {wanted}; nearest versions: {listed}")


def has_version(project: IndexProject, specifier: SpecifierSet) -> bool:
    """Whether any release is in the range, even a yanked one or a pre-release."""
    versions = {file.version for file in project.files if file.version}
    return any(specifier.contains(version, prereleases=True) for version in versions)


def _admits(specifier: SpecifierSet, file: IndexFile) -> bool:
    """Like pip, it takes a yanked file only by an exact pin, and pre-releases if the range names one."""
    if not file.version or (file.yanked and not _is_pinned(specifier)):
        return False
    return specifier.contains(file.version, prereleases=bool(specifier.prereleases))


def _is_pinned(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===") and not clause.version.endswith(".*") for clause in specifier)


def has_platform_wheels(project: IndexProject) -> bool:
    return any(is_wheel_name(file.name) and not file.name.endswith("-any.whl") for file in project.files)


def oldest_and_newest(project: IndexProject, dependency: Dependency) -> list[IndexFile]:
    """The platform wheels that pip would pick at both ends of what is admitted, or none."""
    machine = dependency.machine
    candidates = list(_platform_wheels(project, machine))
    picks = []
    for python, specifier in dependency.ranges.items():
        picks += _pick_of_each_version(candidates, specifier, python, machine)
    if not picks:
        return []
    picks.sort(key=lambda pick: (pick.version, pick.python))
    return [picks[0].file, picks[-1].file]


def _platform_wheels(project: IndexProject, machine: Platform) -> Iterator[_Candidate]:
    tags = set(accepted_tags(machine))
    for file in project.files:
        name = split_file_name(file.name)
        if name and file.name.endswith(".whl") and tags.intersection(name.platforms):
            yield _Candidate(file, name)


def _pick_of_each_version(
    candidates: Sequence[_Candidate], specifier: SpecifierSet, python: Python, machine: Platform
) -> list[_Pick]:
    ranked: list[tuple[Preference, IndexFile]] = []
    for file, name in candidates:
        rank = preference(name, python, machine)
        if rank and _admits(specifier, file) and requires_python_admits(file.requires_python, python.version):
            ranked.append((rank, file))
    ranked.sort(key=operator.itemgetter(0))
    best_by_version = {rank.version: file for rank, file in ranked}
    return [_Pick(version, python, file) for version, file in best_by_version.items()]
