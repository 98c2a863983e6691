"""What the modules that run before an import may have done to the import system."""

from wheelaudit.python.graph import ModuleGraph, modules_run_by
from wheelaudit.python.hooks import hooks, names_used_on_import
from wheelaudit.python.imports import Import, apparent_imports
from wheelaudit.python.tree import Module, top_of

# These teach `import` to load other kinds of file.
_COMPILING_IMPORTERS = frozenset(
    {"coconut", "cppimport", "enaml", "hy", "import_ipynb", "importnb", "maturin_import_hook", "pyximport"}
    | {"rustimport"}
)


class Effects:
    """Grows as it is asked about later imports. For most distributions it is never asked, and reads nothing."""

    def __init__(self, graph: ModuleGraph) -> None:
        self._graph = graph
        self._order = [reach.module for reach in graph.reached.values()]
        self._count = 0
        self._seen: dict[str, Module] = {}
        self._hooking_names: dict[str, str] = {}  # The module that defines each.
        self.aliases: set[str] = set()
        self.attributes_set: set[str] = set()
        self.objects_filled: set[str] = set()
        self._hooking_module: str | None = None
        self.extension_module: str | None = None
        self.changes_search_path = False

    @property
    def may_change_search(self) -> bool:
        """Whether a top-level name may now be found somewhere new."""
        return self.changes_search_path or bool(self._hooking_module or self._hooking_names)

    def after(self, count: int) -> "Effects":
        """Takes in the first `count` reached modules, and those that they import conditionally."""
        for module in self._order[self._count : count]:
            self._add(module)
            for statement in module.source.fact(apparent_imports) if module.source else ():
                self._add_imported(statement, module)
        self._count = max(self._count, count)
        return self

    @property
    def module_with_hook(self) -> str | None:
        """One that defines a function or class that hooks, whether or not it is used."""
        return next(iter(self._hooking_names.values()), None)

    def module_with_used_hook(self) -> str | None:
        """One that hooks as it is imported, or whose hook another module uses as it is imported."""
        if self._hooking_module or not self._hooking_names:
            return self._hooking_module
        for module in self._seen.values():
            used = module.source.fact(names_used_on_import) if module.source else frozenset()
            for name, definer in self._hooking_names.items():
                if name.lstrip("_") in used:
                    return definer
        return None

    def _add_imported(self, statement: Import, importer: Module) -> None:
        if top_of(statement.module) in _COMPILING_IMPORTERS and not statement.level:
            self._hooking_module = self._hooking_module or importer.name
        if statement.conditional:
            for module in filter(None, map(self._graph.tree.find, modules_run_by(statement, importer))):
                self._add(module)

    def _add(self, module: Module) -> None:
        if module.name in self._seen or module.kind == "namespace":
            return
        self._seen[module.name] = module
        if module.kind == "extension":
            self.extension_module = self.extension_module or module.name
            return
        found = module.source.fact(hooks) if module.source else None
        if found is None or found.hooks_on_import:
            self._hooking_module = self._hooking_module or module.name
        if found:
            self._hooking_names |= dict.fromkeys(found.hooking_names, module.name)
            self.aliases |= found.aliases
            self.attributes_set |= found.attributes_set
            self.objects_filled |= found.objects_filled
            self.changes_search_path |= found.changes_search_path
