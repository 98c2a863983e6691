"""What else in the process could define a symbol. Each answer ends a sentence that begins with "unless"."""

from functools import cached_property

from wheelaudit.linking import mangling
from wheelaudit.linking.companions import is_part_of
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.lookup.ownership import is_nvidias
from wheelaudit.linking.lookup.scope import Scope
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.preloading import frameworks, is_library_only


class Suppliers:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self._installation = linkage.installation

    def of_any_name(self, importer: Loadable) -> str | None:
        return self.global_library or self._host_of(importer)

    @cached_property
    def global_library(self) -> str | None:
        """One that the wheel's code, or a package that was not given, may load with RTLD_GLOBAL."""
        project = self._installation.project
        parts = [line.name for line in self._installation.requirements if is_part_of(line, project)]
        for package in (*self._frameworks, *parts):
            if package not in self._linkage.related.given:
                return _loaded_by(package)
        if self._installation.modules.shares_symbols:
            return "a library that is loaded with RTLD_GLOBAL does"
        return None

    def named_in(self, importer: Loadable, name: str, scope: Scope) -> str | None:
        """A requirement that was not given, and that a plugin may take the symbol from without linking to it."""
        if scope.has_unread_beyond_system:
            return None

        owner = (mangling.namespace_of(name) or name).lower().lstrip("_")
        is_every_module_global = importer.image.format == "macho"
        for package in self._not_given:
            if owner.startswith(package.replace("-", "_")):
                return _loaded_by(package)
            if is_every_module_global and package in self._installation.project.split("-"):
                return _loaded_by(package)
            if is_library_only(package) and self._frameworks and is_nvidias(name):
                return _loaded_by(self._frameworks[0])
        return None

    @cached_property
    def _frameworks(self) -> list[str]:
        return frameworks(self._installation)

    @cached_property
    def _not_given(self) -> list[str]:
        return sorted(self._linkage.related.not_given)

    def _host_of(self, importer: Loadable) -> str | None:
        """None where Python loads it, which adds no symbols but its own."""
        if self._linkage.is_loaded_by_python(importer) or self._linkage.sole_dependency_of(importer):
            return None
        return "a preloaded library does" if importer.image.is_program else "the program that loads it does"


def _loaded_by(package: str) -> str:
    return f"{package} loads a library that does"
