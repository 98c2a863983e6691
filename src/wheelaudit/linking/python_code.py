"""How a distribution's Python code comes to load its binaries."""

from collections.abc import Iterator
from functools import cached_property

from wheelaudit.distribution import Distribution
from wheelaudit.names import base_name
from wheelaudit.placement import Loadable
from wheelaudit.python.graph import modules_run_by
from wheelaudit.python.imports import all_imports
from wheelaudit.python.tree import Module, module_name, top_of
from wheelaudit.python.walk import Reach

_FOREIGN_FUNCTION_MODULES = ("ctypes", "cffi")
_DYNAMIC_IMPORTS = (b"import_module", b"__import__")


class PythonCode:
    def __init__(self, distribution: Distribution) -> None:
        self._distribution = distribution
        self._mentioned: dict[str, bool] = {}

    def path_of(self, binary: Loadable) -> str:
        """Its path as the module graph knows it."""
        return binary.path.removeprefix(self._distribution.site_packages + "/")

    def always_imports(self, module: Loadable) -> bool:
        """Whether importing a top-level package imports it, or it is a top-level module itself."""
        return self.path_of(module) in self._positions

    def package_always_imports(self, module: Loadable) -> bool:
        return "/" in self.path_of(module) and self.always_imports(module)

    def has_import_of(self, module: Loadable) -> bool:
        """Whether any statement of the code imports it."""
        graph, path = self._distribution.modules, self.path_of(module)
        if graph.how_imported(path) == "never":
            return False
        # A top-level module counts as imported by its users.
        return "/" in path or any(graph.importers_of(module.import_name))

    def cannot_do_without(self, module: Loadable) -> bool:
        """Like `always_imports`, but also where a failure is caught only to be raised again."""
        if self.always_imports(module):
            return True
        from wheelaudit.python.essential import is_essential  # Only a fault leads here.

        name = module_name(self.path_of(module))
        return name is not None and is_essential(self._distribution.modules, name)

    def position(self, module: Loadable) -> int:
        """In the order of import. A module that is not always imported comes after all that are."""
        return self._positions.get(self.path_of(module), len(self._positions))

    def package_importing(self, module: Loadable) -> str | None:
        """The top-level package whose import always brings it in."""
        reach = self._reach(module)
        return reach.root if reach else None

    @cached_property
    def imported_packages(self) -> frozenset[str]:
        """The top-level packages outside it and the standard library that its code imports anywhere."""
        return _third_party(self._distribution.modules.all_outside_imports)

    def packages_imported_before(self, module: Loadable) -> frozenset[str] | None:
        """For the first extension module that a package imports. None if more than those may have run."""
        reach = self._reach(module)
        if not reach or not reach.importer or self._first_extension is not reach:
            return None
        return self._packages_before_first_extension

    def mentions(self, text: str) -> bool:
        if text not in self._mentioned:
            self._mentioned[text] = self._distribution.modules.mentions(text)
        return self._mentioned[text]

    def opens(self, library: Loadable) -> bool:
        """Whether its Python code loads this library with ctypes or cffi, and nothing else could be its host."""
        if library.is_entry_point or self._has_programs or self.is_dlopen_called_beside(library):
            return False
        graph = self._distribution.modules
        if not graph.preloads_libraries or graph.all_outside_imports.isdisjoint(_FOREIGN_FUNCTION_MODULES):
            return False
        return self._unlinked_names == {library.file_name} or self.mentions(
            library.file_name.partition(".")[0]
        )

    def is_dlopen_called_beside(self, binary: Loadable) -> bool:
        """Whether another of its binaries may load libraries, unseen."""
        return any(caller is not binary for caller in self._dlopen_callers)

    @cached_property
    def _dlopen_callers(self) -> list[Loadable]:
        return [binary for binary in self._native if _calls_dlopen(binary)]

    @cached_property
    def _unlinked_names(self) -> set[str]:
        """The file names of the binaries that no other one needs."""
        needed = {base_name(need.name) for binary in self._native for need in binary.image.needs}
        return {binary.file_name for binary in self._native} - needed

    @cached_property
    def _native(self) -> list[Loadable]:
        return [binary for binary in self._distribution.loadables if binary.fit == "native"]

    @cached_property
    def _has_programs(self) -> bool:
        return any(binary.image.is_program for binary in self._native)

    @cached_property
    def _positions(self) -> dict[str, int]:
        return {path: number for number, path in enumerate(self._distribution.modules.reached_extensions)}

    def _reach(self, module: Loadable) -> Reach | None:
        return self._distribution.modules.reached.get(module_name(self.path_of(module)) or "")

    @cached_property
    def _first_extension(self) -> Reach | None:
        """None where users have several ways in. What a compiled module imports cannot be seen."""
        reached = self._distribution.modules.reached.values()
        if len({top_of(reach.root) for reach in reached}) > 1:
            return None
        return next((reach for reach in reached if reach.module.kind == "extension"), None)

    @cached_property
    def _packages_before_first_extension(self) -> frozenset[str] | None:
        graph = self._distribution.modules
        begun = dict(self._running_at(self._first_extension))
        packages = set()
        for module, last_line in begun.items():
            if not module.source or module.source.fact(_imports_dynamically):
                return None
            for statement in module.source.fact(all_imports):
                if last_line is not None and statement.line > last_line:
                    break
                for name in modules_run_by(statement, module):
                    target = graph.tree.find(name)
                    if graph.tree.is_shared_namespace(name):
                        packages.add(top_of(name))
                    elif target and statement.conditional and target not in begun:
                        return None
        return _third_party(frozenset(packages))

    def _running_at(self, extension: Reach | None) -> Iterator[tuple[Module, int | None]]:
        """The modules that have begun by then, each with the line at which it waits. None if it has finished."""
        waiting_at = {}
        step = extension
        while step and step.importer:
            waiting_at[step.importer.module.name] = step.line
            step = step.importer
        for name, reach in self._distribution.modules.reached.items():
            if reach is extension:
                return
            yield reach.module, waiting_at.get(name)


def _third_party(names: frozenset[str]) -> frozenset[str]:
    from wheelaudit.policy import stdlib  # Its tables take 5 ms, and only a fault leads here.

    return frozenset(name for name in names if not stdlib.versions_with(name))


def _imports_dynamically(source: bytes) -> bool:
    return any(word in source for word in _DYNAMIC_IMPORTS)


def _calls_dlopen(binary: Loadable) -> bool:
    return any(symbol.name == "dlopen" for symbol in binary.image.symbols.imports)
