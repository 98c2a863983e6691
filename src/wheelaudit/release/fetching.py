"""Which files of an index `fetch` takes."""

import bisect
from collections.abc import Iterable, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet

from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import project_of
from wheelaudit.metadata.requirements import named_versions, parse_requirement
from wheelaudit.provenance.index import Indexes
from wheelaudit.provenance.model import IndexFile, IndexProject
from wheelaudit.words import join_words

_NEAREST_ON_EACH_SIDE = 3


def release_files(project: IndexProject, specifier: SpecifierSet) -> list[IndexFile]:
    """Every file of the latest release that `specifier` admits."""
    admitted = [file for file in project.files if file.version and (_is_pinned(specifier) or not file.yanked)]
    # As PEP 440 asks, a pre-release is taken where the range names one, or has nothing else.
    versions = set(specifier.filter({file.version for file in admitted if file.version}))
    if not versions:
        raise _no_such_version(project, specifier)
    # `==1.0` also admits 1.0+cpu, which is another release.
    named = named_versions(specifier)
    exact = versions.intersection(named) if _is_pinned(specifier) else set()
    version = max(exact or versions)
    return [file for file in admitted if file.version == version]


def _no_such_version(project: IndexProject, specifier: SpecifierSet) -> AuditError:
    """The error for a range that admits nothing, with the versions nearest to it."""
    versions = sorted({file.version for file in project.files if file.version})
    if not versions:
        return AuditError(f"the index has no file of {project.name}")
    named = named_versions(specifier)
    position = bisect.bisect(versions, max(named)) if named else len(versions)
    nearest = versions[max(0, position - _NEAREST_ON_EACH_SIDE) : position + _NEAREST_ON_EACH_SIDE]
    listed = join_words(map(str, nearest), at_most=len(nearest))
    wanted = f"{project.name}{specifier}"
    if any(specifier.contains(version, prereleases=True) for version in versions):
        reason = "has only yanked files, which are fetched only if pinned with =="
        return AuditError(f"{wanted} {reason}; nearest versions: {listed}")
    return AuditError(f"the index has no {wanted}; nearest versions: {listed}")


def _is_pinned(specifier: SpecifierSet) -> bool:
    return any(clause.operator in ("==", "===") and not clause.version.endswith(".*") for clause in specifier)


class Plan:
    """The files to fetch, and what the user should know about those that were left out."""

    def __init__(self, indexes: Indexes) -> None:
        self.indexes = indexes
        self.files: dict[str, IndexFile] = {}
        self.notes: list[str] = []
        self._projects: dict[str, IndexProject] = {}

    def project(self, name: str) -> IndexProject:
        """The index is asked once for each."""
        if name not in self._projects:
            self._projects[name] = self.indexes.project(name)
        return self._projects[name]

    def add(self, files: Iterable[IndexFile]) -> None:
        for file in files:
            self.files.setdefault(file.name, file)

    def note(self, text: str) -> None:
        if text not in self.notes:
            self.notes.append(text)

    def other_files(self, names: Iterable[str]) -> list[IndexFile]:
        """Those of these names that the index has, of the projects that are fetched, and that are not wanted."""
        unwanted = set(names) - self.files.keys()
        projects = set(map(project_of, unwanted)) & set(map(project_of, self.files))
        listed = {file.name: file for name in sorted(projects - {""}) for file in self.project(name).files}
        return [file for name, file in listed.items() if name in unwanted]


def plan_releases(names: Sequence[str], plan: Plan) -> None:
    """Add every file of each NAME[==VERSION]."""
    for wanted in [parse_name(name) for name in names]:
        project = plan.project(wanted.name)
        if not project.exists:
            raise AuditError(f"the index at {plan.indexes.hosts} has no project named {wanted.name}")
        plan.add(release_files(project, wanted.specifier))


def parse_name(text: str) -> Requirement:
    requirement = parse_requirement(text.strip())
    if not requirement or requirement.url or requirement.marker:
        raise AuditError(f"{text!r} is not a project's name, or one with a version such as demo==1.0")
    return requirement
