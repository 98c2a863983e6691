"""Who may supply a package that the environment lacks.

A dependency that was read settles what its project holds. For the others there is a table of popular projects, and
then only the likeness of names.
"""

import functools
import re
from collections.abc import Iterable
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Machine, walk_requirements
from wheelaudit.failures import Confidence
from wheelaudit.imports.failures import Cause
from wheelaudit.modules import top_of
from wheelaudit.policy import stdlib
from wheelaudit.policy.packages import ANY_NAME, known_package

_SHORTEST_TELLING_NAME = 3
_AFFIXES = re.compile(r"^(?:python|py)-?|-?(?:python|py)?\d*$")
_SUPPLIED_BY_HOOK = {"distutils": "setuptools"}
_SUPPLIED_BY_OLD_VERSIONS = {("setuptools", "pkg_resources"): "<82"}
_IN_MOST_ENVIRONMENTS = "pip"


class Supplied(NamedTuple):
    """It is in a requirement that was not read."""

    is_direct: bool


class _Installed(NamedTuple):
    """What a plain install of one distribution brings on one machine."""

    direct: set[str]
    read: set[str]
    unread: dict[str, list[Requirement]]  # With what the table says that they require in turn.
    is_known: bool  # Whether the table has all of those.

    @property
    def confidence(self) -> Confidence:
        """That they lack something which none of them is known to have."""
        if not self.unread:
            return "certain"
        return "likely" if self.is_known else "possible"


class Supply:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self._installed: dict[tuple[Distribution, Machine], _Installed] = {}

    def of_absent(
        self, name: str, root: Distribution, asker: Distribution, machine: Machine
    ) -> Supplied | Cause:
        """For a top-level name, or one in a namespace. `root` is what the user installed."""
        installed = self._brought_by(root, machine)
        lines = asker.requirements_on(machine.python, machine.platform)
        suppliers = [project for project, each in installed.unread.items() if _supplies(project, each, name)]
        if suppliers:
            return Supplied(is_direct=any(line.name in suppliers for line in lines))
        confidence = self.confidence(root, machine)
        if stdlib.is_standard(name):
            return _of_standard(name, installed, confidence)
        if name == _IN_MOST_ENVIRONMENTS and confidence == "certain":
            confidence = "likely"
        for extra in asker.extras:
            extra_lines = asker.requirements_on(machine.python, machine.platform, extra)
            if any(_supplies(line.name, [line], name) for line in extra_lines):
                return Cause("extra", name, confidence, extra=extra)
        return Cause("undeclared", name, confidence)

    def of_present(
        self, name: str, holder: Distribution, root: Distribution, machine: Machine
    ) -> Cause | None:
        """What is wrong with the wheel's import of a dependency that is at hand."""
        installed = self._brought_by(root, machine)
        if holder.project in installed.direct:
            return None
        if holder.project in installed.read or holder.project in installed.unread:
            return Cause("indirect", name, "possible")
        for extra in root.extras:
            lines = root.requirements_on(machine.python, machine.platform, extra)
            if any(line.name == holder.project for line in lines):
                return Cause("extra", name, installed.confidence, extra=extra)
        return Cause("undeclared", name, installed.confidence)

    def confidence(self, root: Distribution, machine: Machine) -> Confidence:
        """That nothing unread has a name which none of it is known to have."""
        if self._environment.is_installed:
            return "possible" if self._environment.place.may_see_more else "certain"
        return self._brought_by(root, machine).confidence

    def has_project(self, project: str, root: Distribution, machine: Machine) -> bool:
        return project in self._environment.by_project or project in self._brought_by(root, machine).unread

    def sharing_folder(self, package: str, owner: Distribution, root: Distribution, machine: Machine) -> str:
        """A requirement that was not read, and may install into this package of `owner`. Empty if there is none."""
        installed = self._brought_by(root, machine)
        for project in installed.unread:
            if known := known_package(project):
                may_share = top_of(package) in known.import_names
            else:
                is_relative = project.partition("-")[0] == owner.project.partition("-")[0]
                is_named_alike = _alike(project, package.rpartition(".")[2])
                is_foreign = is_relative or not is_in_project_name(owner, package)
                may_share = is_named_alike or (is_foreign and "." not in package)
            if may_share:
                return project
        return ""

    def _brought_by(self, root: Distribution, machine: Machine) -> _Installed:
        if (root, machine) not in self._installed:
            self._installed[root, machine] = self._walk(root, machine)
        return self._installed[root, machine]

    def _walk(self, root: Distribution, machine: Machine) -> _Installed:
        direct, read = set(), set()
        unread: dict[str, list[Requirement]] = {}
        for edge in walk_requirements(root, machine, self._environment.find):
            if edge.is_optional:
                break
            project, found = edge.line.name, self._environment.find(edge.line.name)
            if edge.requirer is root:
                direct.add(project)
            if found and found.is_read_in_full:
                read.add(project)
            else:
                unread.setdefault(project, []).append(edge.line)

        is_known = not any(line.extras for lines in unread.values() for line in lines)
        waiting = [] if self._environment.is_installed else list(unread)
        for project in waiting:
            package = known_package(project)
            is_known = is_known and package is not None and ANY_NAME not in package.import_names
            for further in package.requires if package else ():
                if further not in unread and further not in read and further != root.project:
                    unread[further] = []
                    waiting.append(further)
        return _Installed(direct, read, unread, is_known)


def _of_standard(name: str, installed: _Installed, confidence: Confidence) -> Cause:
    """A backport is named like its module, so a requirement of another name is no great hope."""
    is_in_oldest = stdlib.has_module(name, (3, stdlib.MINORS[0]), "linux")
    was_removed = is_in_oldest and not stdlib.has_module(name, stdlib.NEWEST_KNOWN, "linux")
    if not was_removed or confidence != "possible":
        return Cause("standard-module", name)
    # One that only some Pythons need may stand in for a removed module, and bring those that went with it.
    for project, lines in installed.unread.items():
        if not known_package(project) and any("python_" in str(line.marker) for line in lines):
            return Cause("standard-module", name, "possible", remark=f"{project} brings it")
    return Cause("standard-module", name, "likely")


def _supplies(project: str, lines: Iterable[Requirement], name: str) -> bool:
    top = top_of(name)
    if _SUPPLIED_BY_HOOK.get(top) == project:
        return True
    if old_versions := _SUPPLIED_BY_OLD_VERSIONS.get((project, top)):
        return any(line.specifier.is_subset(SpecifierSet(old_versions)) for line in lines)
    package = known_package(project)
    if package and top in package.import_names:
        return True
    # Another version of a known project, or a meta-package, may have the name that it is called by.
    if package and ANY_NAME not in package.import_names:
        return _core(project) == _core(top)
    return any(_alike(project, part) for part in name.split("."))


def is_in_project_name(distribution: Distribution, module: str) -> bool:
    """Whether the project's name holds this module's, as PyYAML holds 'yaml'. Separators do not count."""
    squeezed = canonicalize_name(module).replace("-", "")
    if len(squeezed) < _SHORTEST_TELLING_NAME:  # Two letters are in many a name by chance.
        return squeezed in (*distribution.project.split("-"), _core(distribution.project))
    return squeezed in distribution.project.replace("-", "")


@functools.lru_cache(maxsize=4096)
def _core(name: str) -> str:
    """'yaml' for PyYAML, and 'dateutil' for python-dateutil."""
    canonical = canonicalize_name(name)
    return _AFFIXES.sub("", canonical).replace("-", "") or canonical


def _alike(project: str, import_name: str) -> bool:
    project_core, import_core = _core(project), _core(import_name)
    if min(len(project_core), len(import_core)) < _SHORTEST_TELLING_NAME:
        return import_core == project_core or import_core in project.split("-")
    return import_core in project_core or project_core in import_core
