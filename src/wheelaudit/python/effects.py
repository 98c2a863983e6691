"""What the modules that run before an import may have done to the import system."""

from wheelaudit.python.graph import ModuleGraph, modules_run_by
from wheelaudit.python.imports import Import, apparent_imports
from wheelaudit.python.namespace import hooks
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
        self._seen: set[str] = set()
        self.aliases: set[str] = set()
        self.attributes_set: set[str] = set()
        self.objects_filled: set[str] = set()
        self.hooking_module: str | None = None
        self.extension_module: str | None = None
        self.changes_search_path = False

    def after(self, count: int) -> "Effects":
        """Takes in the first `count` reached modules, and those that they import conditionally."""
        for module in self._order[self._count : count]:
            self._add(module)
            for statement in module.source.fact(apparent_imports) if module.source else ():
                self._add_imported(statement, module)
        self._count = max(self._count, count)
        return self

    def _add_imported(self, statement: Import, importer: Module) -> None:
        if top_of(statement.module) in _COMPILING_IMPORTERS and not statement.level:
            self.hooking_module = self.hooking_module or importer.name
        if statement.conditional:
            for module in filter(None, map(self._graph.tree.find, modules_run_by(statement, importer))):
                self._add(module)

    def _add(self, module: Module) -> None:
        if module.name in self._seen or module.kind == "namespace":
            return
        self._seen.add(module.name)
        if module.kind == "extension":
            self.extension_module = self.extension_module or module.name
            return
        found = module.source.fact(hooks) if module.source else None
        if found is None or found.hooks_any_name:
            self.hooking_module = self.hooking_module or module.name
        if found:
            self.aliases |= found.aliases
            self.attributes_set |= found.attributes_set
            self.objects_filled |= found.objects_filled
            self.changes_search_path |= found.changes_search_path
