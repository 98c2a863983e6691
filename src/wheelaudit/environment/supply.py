"""Whether the standard library or a distribution's requirements supply what it imports.

A dependency that was given settles what its project holds. For the others there is a table of popular projects,
and then only the likeness of names.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment
from wheelaudit.metadata.requirements import applies, extras_named, parse_requirements
from wheelaudit.policy import stdlib
from wheelaudit.policy.packages import ANY_NAME, Package, known_package
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.python.tree import lineage, top_of
from wheelaudit.words import VersionTuple

_OLDEST_JUDGED = (3, 6)  # Wheels that admit anything older do so by neglect.
_SHORTEST_TELLING_NAME = 3
_AFFIXES = re.compile(r"^(?:python|py)-?|-?(?:python|py)?\d*$")
# Modules that a project supplies through a hook, or under a name that is not like its own.
_OTHER_SUPPLIERS = {"distutils": "setuptools", "pkg_resources": "setuptools"}


class Shortfall(NamedTuple):
    """Why an import is not sure to be there."""

    # indirect: only a requirement's own requirement has it. unknown: a requirement of unknown content may.
    kind: Literal["absent", "indirect", "unknown"]
    pythons: tuple[VersionTuple, ...]  # Where it falls short. Empty for all that the wheel admits.
    extra: str | None = None  # One that would bring it.


class Supply:
    def __init__(self, wheel: Distribution, environment: Environment) -> None:
        self._wheel, self._environment = wheel, environment
        self._platforms = wheel.platforms or (parse_platform("any"),)
        requirements = parse_requirements(wheel.fields.get("requires_dist", ()))
        self.requirements = [requirement for requirement in requirements if requirement.name != wheel.project]

    def shortfall(self, import_name: str) -> Shortfall | None:
        """None if every admitted Python has this top-level name, by itself or from a direct requirement."""
        lacking = [python for python in self._pythons if import_name not in stdlib.modules(python.version)]
        if not lacking or import_name == "__main__":
            return None
        if self._wheel.contents.kind == "installed" and self.given_has(import_name):
            return None
        suppliers = [found for found in self.requirements if self._supplies(found.name, import_name)]
        lacking = [python for python in lacking if not self._installed_on(python, suppliers)]
        if not lacking:
            return None

        versions = () if lacking == self._pythons else tuple(python.version for python in lacking)
        extras = (extra for requirement in suppliers for extra in extras_named(requirement))
        kinds = {self._from_further_requirements(import_name, python) for python in lacking}
        return Shortfall(
            min(kinds, key=("absent", "unknown", "indirect").index), versions, next(extras, None)
        )

    def given_has(self, module: str) -> bool:
        """Whether a dependency that was given has this module."""
        holders = self._environment.by_top_level.get(top_of(module), ())
        return any(
            given.project != self._wheel.project and given.modules.tree.find(module) for given in holders
        )

    def may_share_folder(self, module: str) -> str | None:
        """A requirement that was not given, and may install into the package that this module would be in."""
        tree = self._wheel.modules.tree
        package = next(
            (name for name in lineage(module) if not tree.is_shared_namespace(name)), top_of(module)
        )
        for requirement in self.requirements:
            if requirement.name in self._given or extras_named(requirement):
                continue
            if self._may_install_into(requirement.name, package):
                return requirement.name
        return None

    def _may_install_into(self, project: str, package: str) -> bool:
        if "." in package:
            return _alike(project, package.rpartition(".")[2])
        if known := known_package(project):
            return package in known.import_names
        is_relative = project.partition("-")[0] == self._wheel.project.partition("-")[0]
        return (
            is_relative or _alike(project, package) or not self._wheel.modules.is_named_for_project(package)
        )

    @cached_property
    def _given(self) -> dict[str, Distribution]:
        """The dependencies at hand, by project. Another wheel of its own project is never installed beside it."""
        dependencies = self._environment.distributions
        return {given.project: given for given in dependencies if given.project != self._wheel.project}

    @cached_property
    def _pythons(self) -> list[Python]:
        """One build of each version."""
        admitted = self._wheel.pythons
        if self._wheel.modules.oldest_python is None:
            admitted = default_pythons()
        known = [python for python in admitted if _OLDEST_JUDGED <= python.version <= stdlib.NEWEST_KNOWN]
        return list({python.version: python for python in known or admitted[:1]}.values())

    def _installed_on(self, python: Python, requirements: Sequence[Requirement]) -> list[Requirement]:
        """Those that pip installs when no extra is asked for."""
        plain = (requirement for requirement in requirements if not extras_named(requirement))
        return [requirement for requirement in plain if applies(requirement, [python], self._platforms)]

    def _supplies(self, project: str, import_name: str) -> bool:
        if _OTHER_SUPPLIERS.get(import_name) == project:
            return True
        package = self._package(project)
        if package and import_name in package.import_names:
            return True
        # Another version of a known project, or a meta-package, may have the name that it is called by.
        if package and ANY_NAME not in package.import_names:
            return project not in self._given and _core(project) == _core(import_name)
        return _alike(project, import_name)

    def _from_further_requirements(
        self, import_name: str, python: Python
    ) -> Literal["absent", "indirect", "unknown"]:
        pending = list(_projects(self._installed_on(python, self.requirements)))
        direct = set(pending)
        seen = {self._wheel.project, *pending}
        is_complete = True
        while pending:
            project = pending.pop()
            if project not in direct and self._supplies(project, import_name):
                return "indirect"
            package = self._package(project)
            if package is None or ANY_NAME in package.import_names:
                is_complete = False
            if package:
                pending += [name for name in package.requires if name not in seen]
                seen.update(package.requires)
        return "absent" if is_complete else "unknown"

    def _package(self, project: str) -> Package | None:
        given = self._given.get(project)
        if given is None:
            return known_package(project)
        import_names = given.top_level
        if given.modules.tree.pth_file:
            import_names |= {ANY_NAME}
        plain = [requirement for requirement in given.requirements if not extras_named(requirement)]
        return Package(import_names, tuple(_projects(plain)))


def _projects(requirements: Sequence[Requirement]) -> Iterator[str]:
    for requirement in requirements:
        yield requirement.name
        if requirement.extras:
            yield f"{requirement.name}[]"  # No project has this name, so what the extras bring stays unknown.


def _core(name: str) -> str:
    """'yaml' for PyYAML, and 'dateutil' for python-dateutil."""
    canonical = canonicalize_name(name)
    return _AFFIXES.sub("", canonical).replace("-", "") or canonical


def _alike(project: str, import_name: str) -> bool:
    project_core, import_core = _core(project), _core(import_name)
    if min(len(project_core), len(import_core)) < _SHORTEST_TELLING_NAME:
        return import_core == project_core or import_core in project.split("-")
    return import_core in project_core or project_core in import_core
