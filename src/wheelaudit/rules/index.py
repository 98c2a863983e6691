"""Whether the index will take the files, or has taken them."""

import datetime
import sys
from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_name

from wheelaudit.findings import Severity
from wheelaudit.metadata.filenames import SDIST_SUFFIXES, project_of, split_file_name, version_of
from wheelaudit.policy import pypi
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sizes import format_size
from wheelaudit.sources.model import HashedFile

_NEW_VERSION = "publish it under a new version, or with a build tag"


def _version(name: str) -> object:
    parts = split_file_name(name)
    return version_of(parts.version) if parts else None


def _projects(release: Release) -> Iterator[tuple[IndexProject, list[HashedFile]]]:
    for name, project in release.index.items():
        yield project, [file for file in release.files if project_of(file.name) == name]


@release_rule("index-conflict", "error")
def index_conflict(release: Release) -> Iterator[Fault]:
    """The index has this name with other bytes, or would refuse the upload.

    It also refuses the same bytes under another name, a second sdist, a file for a release that is more than 14
    days old, an archived or quarantined project, and an upload that passes the project's quota. Those limits are
    PyPI's own, and are warnings where `pypi-*` is ignored. The same bytes already there are fine, so that an
    interrupted upload can resume. It needs `--index` or `verify --published`.
    """
    policy: Severity = "warning" if release.settings.ignores("pypi-archive") else "error"
    for project, files in _projects(release):
        served = {each.name: each for each in project.files}
        for file in files:
            if (there := served.get(file.name)) and there.sha256 != file.sha256:
                message = f"the index has other bytes under this name, with SHA-256 {there.sha256}"
                remedy = "find out what was uploaded, and yank it" if release.published else _NEW_VERSION
                yield Fault(message, remedy, file=file.name)
            elif there and not release.published:
                yield Fault(
                    "the index already has it", "upload with --skip-existing", severity="note", file=file.name
                )
        if not release.published and (new := [file for file in files if file.name not in served]):
            yield from _project_refusals(project, new, release.settings.pypi_project_limit, policy)
            for file in new:
                for message in _file_refusals(project, file, new):
                    yield Fault(message, _NEW_VERSION, severity=policy, file=file.name)


def _project_refusals(
    project: IndexProject, new: Sequence[HashedFile], quota: int, policy: Severity
) -> Iterator[Fault]:
    if project.status in ("archived", "quarantined"):
        yield Fault(f"{project.name} is {project.status}, and takes no uploads", "have the project reopened")
    if not project.files:
        message = f"the index has no file of {project.name} yet"
        yield Fault(message, "nothing for a new project; otherwise check --index-url", severity="note")
    if not project.exists and project.name in {
        str(canonicalize_name(name)) for name in sys.stdlib_module_names
    }:
        message = f"a new project cannot be named {project.name}, like a standard-library module"
        yield Fault(message, "choose another name", severity=policy)
    total = sum(each.size or 0 for each in project.files) + sum(file.size for file in new)
    if total > quota:
        yield Fault(
            f"{project.name} would hold {format_size(total)}, over its quota of {format_size(quota)}",
            "delete old releases, or ask for a higher quota and set pypi-project-limit",
            severity=policy,
        )


def _file_refusals(project: IndexProject, file: HashedFile, new: Sequence[HashedFile]) -> Iterator[str]:
    others: list[IndexFile | HashedFile] = [*project.files, *(each for each in new if each.name != file.name)]
    if twin := next((each for each in others if each.sha256 == file.sha256), None):
        yield f"{twin.name} has the same bytes, and the index takes them only once"
    version = _version(file.name)
    siblings = [each for each in others if _version(each.name) == version]
    sdists = [each.name for each in siblings if each.name.endswith(SDIST_SUFFIXES)]
    if sdists and file.name.endswith(SDIST_SUFFIXES):
        yield f"a release takes one sdist, and there is also {sdists[0]}"
    opened = min(
        (each.uploaded for each in siblings if isinstance(each, IndexFile) and each.uploaded), default=None
    )
    if opened and project.read_at - opened > datetime.timedelta(days=pypi.RELEASE_OPEN_DAYS):
        yield f"its release dates from {opened:%Y-%m-%d}, and closed to new files after {pypi.RELEASE_OPEN_DAYS} days"


@release_rule("index-missing", "error")
def index_missing(release: Release) -> Iterator[Fault]:
    """After the upload, the index does not serve exactly these files.

    A file is not there, or the release has a file that was not audited. A yanked file is a warning. With
    `--partial`, the release may have other files. It needs `verify --published`.
    """
    if not release.published:
        return
    for project, files in _projects(release):
        served = {each.name: each for each in project.files}
        for file in files:
            if file.name not in served:
                remedy = "upload it; if that was just done, allow the index's cache a minute"
                yield Fault("the index does not have it", remedy, file=file.name)
            elif served[file.name].yanked:
                yield Fault(
                    "it is yanked", "un-yank it if it should be installed", severity="warning", file=file.name
                )
        if release.partial:
            continue
        names, versions = {file.name for file in files}, {_version(file.name) for file in files}
        for name in served:
            if name not in names and _version(name) in versions:
                remedy = "find out who uploaded it, or pass --partial if another job did"
                yield Fault("are in the published release, but not here", remedy, name, noun="file")
