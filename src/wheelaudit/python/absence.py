"""Decide whether a name with no file may be importable all the same."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wheelaudit.python.graph import ModuleGraph, modules_run_by
from wheelaudit.python.imports import all_imports
from wheelaudit.python.namespace import Hooks, apparent_names, hooks, namespace
from wheelaudit.python.tree import Module, lineage, parent_of
from wheelaudit.python.walk import Unresolved

_GIVEN_TO_EVERY_MODULE = frozenset(
    {"__name__", "__doc__", "__file__", "__path__", "__package__", "__spec__", "__loader__", "__cached__"}
    | {"__builtins__", "__dict__", "__annotations__", "__class__"}
)


class Doubt(NamedTuple):
    """A module that runs earlier, and may supply the name."""

    kind: Literal["hook", "extension"]
    module: str


class Absent(NamedTuple):
    found: Unresolved
    doubt: Doubt | None = None


class Effects:
    """What the modules that have run so far may have done to the import system.

    Their code is read only when it is asked about, which for most distributions is never.
    """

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
            for optional in self._conditionally_imported(module):
                self._add(optional)
        self._count = max(self._count, count)
        return self

    def _conditionally_imported(self, module: Module) -> Iterator[Module]:
        for statement in module.source.fact(all_imports) if module.source else ():
            if statement.conditional:
                yield from filter(None, map(self._graph.tree.find, modules_run_by(statement, module)))

    def _add(self, module: Module) -> None:
        if module.name in self._seen or module.kind == "namespace":
            return
        self._seen.add(module.name)
        if module.kind == "extension":
            self.extension_module = self.extension_module or module.name
            return
        found = _hooks_of(module)
        if found is None or found.hooks_any_name:
            self.hooking_module = self.hooking_module or module.name
        if found:
            self.aliases |= found.aliases
            self.attributes_set |= found.attributes_set
            self.objects_filled |= found.objects_filled
            self.changes_search_path |= found.changes_search_path


def absent_imports(graph: ModuleGraph) -> Iterator[Absent]:
    """The reached imports of the distribution's own packages that nothing in it is seen to satisfy."""
    effects = Effects(graph)
    for found in graph.walk.unresolved:
        if found.name.startswith("."):
            yield Absent(found)
            continue
        parent_name, _, last_part = found.name.rpartition(".")
        parent = graph.tree.find(parent_name)
        if parent is None or (found.may_be_attribute and _plainly_defines(graph, parent, last_part)):
            continue
        if may_make_submodules(graph, parent_name):
            continue
        if found.may_be_attribute and may_define(graph, parent, last_part):
            continue

        earlier = effects.after(found.modules_before)
        if found.name in earlier.aliases:
            continue
        if found.may_be_attribute and _may_be_set_from_outside(found.name, earlier):
            continue
        yield Absent(found, _doubt(graph, found.name, earlier))


def may_make_submodules(graph: ModuleGraph, name: str) -> bool:
    """Whether this module or a parent may supply submodules that have no file."""
    for module in filter(None, map(graph.tree.find, lineage(name))):
        if module.kind == "namespace":
            continue
        found = _hooks_of(module)
        if found is None or found.hooks_own_names:
            return True
        # As six.py does. A package's hooks are weighed with those of every other module.
        if found.hooks_any_name and not module.is_package:
            return True
    return False


def may_define(graph: ModuleGraph, module: Module, name: str) -> bool:
    """Whether `from module import name` may find an attribute. Star imports are followed."""
    if name in _GIVEN_TO_EVERY_MODULE:
        return True
    pending, seen = [module], {module.name}
    while pending:
        current = pending.pop()
        if current.kind == "namespace":
            continue
        defined = current.source.fact(namespace) if current.source else None
        if defined is None or name in defined.names or "__getattr__" in defined.names:
            return True
        for statement in defined.from_imports:
            origin_name = current.absolute(statement.module, statement.level)
            for imported, bound in zip(statement.names, statement.bound, strict=True):
                # `from . import name` in an `__init__` asks for the name, and does not make it.
                asks_itself = origin_name == module.name and imported == name
                if bound == "__getattr__" or (bound == name and not asks_itself):
                    return True
            if statement.names != ("*",) or origin_name is None or origin_name in seen:
                continue
            origin = graph.tree.find(origin_name)
            if origin is None or graph.tree.find(f"{origin_name}.{name}"):
                return True
            seen.add(origin_name)
            pending.append(origin)
    return False


def _plainly_defines(graph: ModuleGraph, module: Module, name: str) -> bool:
    """Settles nearly every name without parsing anything."""
    if module.source is None:
        return module.kind != "namespace"
    for statement in graph.survey_of(module).imports:
        if name in statement.bound and module.absolute(statement.module, statement.level) != module.name:
            return True
    names = module.source.fact(apparent_names)
    return name in names or "__getattr__" in names


def _hooks_of(module: Module) -> Hooks | None:
    return module.source.fact(hooks) if module.source else None


def _may_be_set_from_outside(name: str, earlier: Effects) -> bool:
    package, _, attribute = name.rpartition(".")
    spellings = {package, package.rpartition(".")[2]}
    return attribute in earlier.attributes_set or not spellings.isdisjoint(earlier.objects_filled)


def _doubt(graph: ModuleGraph, name: str, earlier: Effects) -> Doubt | None:
    if earlier.hooking_module:
        return Doubt("hook", earlier.hooking_module)
    if earlier.extension_module and _may_come_from_extension(graph, name):
        return Doubt("extension", earlier.extension_module)
    return None


def _may_come_from_extension(graph: ModuleGraph, name: str) -> bool:
    """Compiled code can register any module. A stub, or a package that only wraps it, shows that it does."""
    stem = name.replace(".", "/")
    if f"{stem}.pyi" in graph.tree.files and not name.rpartition(".")[2].startswith("_"):
        return True
    parent = graph.tree.find(parent_of(name))
    for statement in graph.survey_of(parent).imports if parent else ():
        origin_name = parent.absolute(statement.module, statement.level) if parent else None
        origin = graph.tree.find(origin_name) if origin_name else None
        if statement.names == ("*",) and origin and origin.kind == "extension":
            return True
    return False
