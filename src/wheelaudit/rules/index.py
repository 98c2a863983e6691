"""Whether the index will take the files, or has taken them."""

import dataclasses
import datetime
from collections.abc import Iterator, Sequence

from packaging.version import Version

from wheelaudit.findings import Severity
from wheelaudit.metadata.filenames import (
    SDIST_SUFFIXES,
    is_wheel_name,
    project_of,
    split_file_name,
    version_of,
)
from wheelaudit.policy import pypi
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sources.model import HashedFile
from wheelaudit.words import format_size

_NEW_VERSION = "publish it under a new version"


def _version_in(file_name: str) -> Version | None:
    parts = split_file_name(file_name)
    return version_of(parts.version) if parts else None


def _files_of(project: IndexProject, release: Release) -> list[HashedFile]:
    return [file for file in release.files if project_of(file.name) == project.name]


@release_rule("index-conflict", "error", needs="index")
def index_conflict(release: Release) -> Iterator[Fault]:
    """The index has this name with other bytes, or would refuse the upload.

    It also refuses the same bytes under another name, a second sdist, a file for a release that is more than 14
    days old, an archived or quarantined project, and an upload that passes the project's quota. Those limits are
    PyPI's own, and are warnings where `pypi-*` is ignored. The same bytes already there are fine, so that an
    interrupted upload can resume. It needs `--index` or `verify --published`.
    """
    pypi_severity: Severity = "warning" if release.settings.ignores("pypi-archive") else "error"
    for project in release.index.values():
        served = {file.name: file for file in project.files}
        new_files = []
        for file in _files_of(project, release):
            if file.name in served:
                yield from _name_taken(project, file, served[file.name], release.published)
            else:
                new_files.append(file)
        if release.published or not new_files:
            continue
        yield from _project_refusals(project, new_files, release.settings.pypi_project_limit, pypi_severity)
        for file in new_files:
            for fault in _file_refusals(project, file, new_files):
                yield dataclasses.replace(fault, severity=pypi_severity, file=file.name)


def _name_taken(
    project: IndexProject, file: HashedFile, served: IndexFile, published: bool
) -> Iterator[Fault]:
    if served.sha256 != file.sha256:
        yield Fault(
            message=f"the index has other bytes under this name, with SHA-256 {served.sha256}",
            remedy="find out what was uploaded, and yank it" if published else _rename(project, file),
            file=file.name,
        )
    elif not published:
        # twine refuses that option for any other index.
        remedy = "upload with --skip-existing" if project.on_pypi else "leave it out of the upload"
        yield Fault(message="the index already has it", remedy=remedy, severity="note", file=file.name)


def _rename(project: IndexProject, file: HashedFile) -> str:
    """Only a wheel can have a build tag, and only an open release would take it."""
    if is_wheel_name(file.name) and not _closed_release_date(project, _version_in(file.name)):
        return f"{_NEW_VERSION}, or with a build tag"
    return _NEW_VERSION


def _project_refusals(
    project: IndexProject, new_files: Sequence[HashedFile], quota: int, pypi_severity: Severity
) -> Iterator[Fault]:
    if project.status in ("archived", "quarantined"):
        yield Fault(
            message=f"{project.name} is {project.status}, and takes no uploads",
            remedy="have the project reopened",
        )
    if not project.files:
        yield Fault(
            message=f"the index has no file of {project.name} yet",
            remedy="nothing for a new project; otherwise check --index-url",
            severity="note",
        )
    if not project.exists and _is_standard_library_name(project.name):
        yield Fault(
            message=f"a new project cannot be named {project.name}, like a standard-library module",
            remedy="choose another name",
            severity=pypi_severity,
        )
    used = sum(file.size or 0 for file in project.files)
    total = used + sum(file.size for file in new_files)
    if total > quota:
        yield Fault(
            message=f"{project.name} would hold {format_size(total)}, over its quota of {format_size(quota)}",
            remedy="delete old releases, or ask for a higher quota and set pypi-project-limit",
            severity=pypi_severity,
        )


def _is_standard_library_name(name: str) -> bool:
    from wheelaudit.policy import stdlib  # 4 ms.

    return stdlib.pypi_refuses(name)


def _file_refusals(
    project: IndexProject, file: HashedFile, new_files: Sequence[HashedFile]
) -> Iterator[Fault]:
    others: list[IndexFile | HashedFile] = [*project.files]
    others += [other for other in new_files if other.name != file.name]
    if twins := [other.name for other in others if other.sha256 == file.sha256]:
        message = f"{twins[0]} has the same bytes, and the index takes them only once"
        yield Fault(message=message, remedy=_rename(project, file))

    version = _version_in(file.name)
    if file.name.endswith(SDIST_SUFFIXES):
        for other in others:
            if other.name.endswith(SDIST_SUFFIXES) and _version_in(other.name) == version:
                message = f"a release takes one sdist, and there is also {other.name}"
                yield Fault(message=message, remedy=_NEW_VERSION)
                break

    if opened := _closed_release_date(project, version):
        days = pypi.RELEASE_OPEN_DAYS
        message = f"its release dates from {opened:%Y-%m-%d}, and closed to new files after {days} days"
        yield Fault(message=message, remedy=_NEW_VERSION)


def _closed_release_date(project: IndexProject, version: Version | None) -> datetime.datetime | None:
    """When the release was first uploaded, if that is so long ago that it takes no more files."""
    uploads = [file.uploaded for file in project.files if file.uploaded and file.version == version]
    if uploads and project.read_at - min(uploads) > datetime.timedelta(days=pypi.RELEASE_OPEN_DAYS):
        return min(uploads)
    return None


@release_rule("index-missing", "error", needs="published")
def index_missing(release: Release) -> Iterator[Fault]:
    """After the upload, the index does not serve exactly these files.

    A file is not there, or the release has a file that was not audited. A yanked file is a warning. With
    `--partial`, the release may have other files. It needs `verify --published`.
    """
    for project in release.index.values():
        files = _files_of(project, release)
        yield from _not_served(project, files)
        if not release.partial:
            yield from _not_audited(project, files)


def _not_served(project: IndexProject, files: Sequence[HashedFile]) -> Iterator[Fault]:
    served = {file.name: file for file in project.files}
    for file in files:
        if file.name not in served:
            yield Fault(
                message="the index does not have it",
                remedy="upload it; if that was just done, allow the index's cache a minute",
                file=file.name,
            )
        elif served[file.name].yanked:
            yield Fault(
                message="it is yanked",
                remedy="un-yank it if it should be installed",
                severity="warning",
                file=file.name,
            )


def _not_audited(project: IndexProject, files: Sequence[HashedFile]) -> Iterator[Fault]:
    names = {file.name for file in files}
    versions = {_version_in(name) for name in names}
    for served in project.files:
        if served.name not in names and served.version in versions:
            yield Fault(
                message="is in the published release, but not here",
                remedy="find out who uploaded it, or pass --partial if another job did",
                member=served.name,
                noun="file",
            )
