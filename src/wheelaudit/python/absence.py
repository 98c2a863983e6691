"""Decide whether a name with no file may be importable all the same."""

from collections.abc import Iterator
from typing import Literal, NamedTuple

from wheelaudit.python.effects import Effects
from wheelaudit.python.graph import ModuleGraph, modules_run_by
from wheelaudit.python.hooks import first_own_hook, hooks
from wheelaudit.python.imports import all_imports
from wheelaudit.python.namespace import apparent_names, defines_function, namespace
from wheelaudit.python.tree import Module, lineage, parent_of
from wheelaudit.python.walk import Unresolved

_GIVEN_TO_EVERY_MODULE = frozenset(
    {"__name__", "__doc__", "__file__", "__path__", "__package__", "__spec__", "__loader__", "__cached__"}
    | {"__builtins__", "__dict__", "__annotations__", "__class__"}
)
_USUAL_NAMES_FOR_A_MODULE = frozenset({"mod", "module", "package", "pkg", "parent_module", "sys.modules"})


class Doubt(NamedTuple):
    """A module that runs earlier, and may supply the name."""

    # unused hook: nothing is seen to call it. stub: an extension, and a stub that describes the name.
    kind: Literal["attribute", "hook", "unused hook", "extension", "stub"]
    module: str


class Absent(NamedTuple):
    found: Unresolved
    doubt: Doubt | None = None


def absent_imports(graph: ModuleGraph) -> Iterator[Absent]:
    """The reached imports of the distribution's own packages that nothing in it is seen to satisfy."""
    effects = Effects(graph)
    for found in graph.walk.unresolved:
        if found.name.startswith("."):
            yield Absent(found)
            continue
        parent_name, _, last_part = found.name.rpartition(".")
        parent = graph.tree.find(parent_name)
        if parent is None or parent.kind == "extension":
            continue
        if found.may_be_attribute and _plainly_defines(graph, parent, last_part):
            continue
        if found.may_be_attribute and _may_define(graph, parent, last_part):
            continue
        if _may_make_submodules(graph, parent_name, found):
            continue

        earlier = effects.after(found.modules_before)
        if found.name in earlier.aliases:
            continue
        if found.may_be_attribute and _is_set_from_outside(found, parent, earlier):
            continue
        if found.may_be_attribute and _may_be_filled_by_a_call(found, parent, earlier):
            yield Absent(found, Doubt("attribute", parent.name))
        else:
            yield Absent(found, _doubt(graph, found.name, earlier))


def absent_target(
    graph: ModuleGraph, name: str, attribute: str | None, effects: Effects
) -> Literal["module", "attribute"] | None:
    """What is surely missing of an entry point's `name:attribute`. A submodule counts as an attribute."""
    parent = None
    for ancestor in lineage(name):
        module = graph.tree.find(ancestor) if parent is None or parent.is_package else None
        if module is None:
            return None if _may_make(graph, ancestor, effects) else "module"
        parent = module
    if parent is None or attribute is None or graph.tree.find(f"{name}.{attribute}"):
        return None
    if parent.source and parent.source.fact(defines_function, attribute):
        return None
    if graph.tree.is_shared_namespace(name) or _may_define(graph, parent, attribute):
        return None
    return "attribute"


def is_only_a_module(graph: ModuleGraph, package_name: str, name: str) -> bool:
    """Whether `from package import name` surely gives a module, and one that cannot be called."""
    package, module = graph.tree.find(package_name), graph.tree.find(f"{package_name}.{name}")
    if package is None or module is None or not package.is_package or _may_define(graph, package, name):
        return False
    return module.source is not None and module.source.fact(namespace) is not None


def optional_and_absent(graph: ModuleGraph, module: Module) -> Iterator[tuple[str, int]]:
    """The modules of its own packages that this one imports conditionally and that have no file, with lines."""
    for statement in module.source.fact(all_imports) if module.source else ():
        base = module.absolute(statement.module, statement.level)
        if not statement.conditional or not base:
            continue
        for name in modules_run_by(statement, module):
            parent = graph.tree.find(parent_of(name)) if "." in name else None
            if graph.tree.find(name) or parent is None or not parent.is_package:
                continue
            if graph.tree.is_shared_namespace(parent.name) or _may_make_submodules(graph, parent.name):
                continue
            # An `__init__` binds the name in its fallback too, so only a plain definition counts there.
            defines = _plainly_defines if parent == module else _may_define
            if parent.name != base or not defines(graph, parent, name.rpartition(".")[2]):
                yield name, statement.line


def _may_make(graph: ModuleGraph, name: str, effects: Effects) -> bool:
    """Whether a module with no file may be there once its parents have run."""
    parent = parent_of(name)
    if _may_make_submodules(graph, parent):
        return True
    earlier = effects.after(len(graph.reached))
    return name in earlier.aliases or _doubt(graph, name, earlier) is not None


def _may_make_submodules(graph: ModuleGraph, name: str, found: Unresolved | None = None) -> bool:
    """Whether this module or a parent may supply submodules that have no file, by the time of that import."""
    modules = filter(None, map(graph.tree.find, lineage(name)))
    modules_with_code = [module for module in modules if module.kind != "namespace"]
    for module in modules_with_code:
        if module.source is None:
            return True
        # A package with an `__init__` has a `__path__` of its own, whatever its parents do to theirs.
        if module == modules_with_code[-1] and (hook_line := module.source.fact(first_own_hook)):
            running_line = found.line_running_in(module) if found else None
            if running_line is None or hook_line <= running_line:
                return True
        # As six.py does. A package's hooks are weighed with those of every other module.
        if not module.is_package and module.source.fact(hooks).may_hook:
            return True
    return False


def _may_define(graph: ModuleGraph, module: Module, name: str) -> bool:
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


def _plainly_defines(graph: ModuleGraph, package: Module, name: str) -> bool:
    """Settles nearly every name without parsing anything. Star imports are followed."""
    modules = [package]
    for module in modules:
        for statement in graph.survey_of(module).imports:
            if name in statement.bound:
                if module.absolute(statement.module, statement.level) != package.name:
                    return True
            elif statement.names == ("*",):
                origin = graph.tree.find(module.absolute(statement.module, statement.level) or "")
                if origin and origin not in modules:
                    modules.append(origin)
    return any(
        module.source and not module.source.fact(apparent_names).isdisjoint((name, "__getattr__"))
        for module in modules
    )


def _is_set_from_outside(found: Unresolved, package: Module, earlier: Effects) -> bool:
    """Whether other code sets an attribute of this name, or computed attributes of this package."""
    if found.name.rpartition(".")[2] in earlier.attributes_set and found.importer.module != package:
        return True
    return not earlier.objects_filled.isdisjoint((package.name, package.name.rpartition(".")[2]))


def _may_be_filled_by_a_call(found: Unresolved, package: Module, earlier: Effects) -> bool:
    if found.importer.module == package:
        return False  # An `__init__` that imports a name from itself means a submodule.
    defined = package.source.fact(namespace) if package.source else None
    if defined and defined.calls_for_effect:
        return True
    return not earlier.objects_filled.isdisjoint(_USUAL_NAMES_FOR_A_MODULE)


def _doubt(graph: ModuleGraph, name: str, earlier: Effects) -> Doubt | None:
    if hooking := earlier.module_with_used_hook() or graph.tree.pth_file:
        return Doubt("hook", hooking)
    if earlier.extension_module and (doubt := _doubt_of_extension(graph, name, earlier.extension_module)):
        return doubt
    if registrar := _registrar(graph, name):
        return Doubt("hook", registrar)
    return Doubt("unused hook", earlier.module_with_hook) if earlier.module_with_hook else None


def _registrar(graph: ModuleGraph, name: str) -> str | None:
    """A module that puts this very name in `sys.modules`. It may run by a way that was not followed."""
    for module in graph.source_modules:
        source = module.source
        if source and source.fact(bytes.__contains__, b"modules[") and name in source.fact(hooks).aliases:
            return module.name
    return None


def _doubt_of_extension(graph: ModuleGraph, name: str, extension: str) -> Doubt | None:
    # Compiled code can register any module. But a private one with a stub is more likely one that was not built.
    has_stub = f"{name.replace('.', '/')}.pyi" in graph.tree.files
    is_wrapper = _wraps_an_extension(graph, parent_of(name))
    if has_stub and (is_wrapper or not name.rpartition(".")[2].startswith("_")):
        return Doubt("stub", extension)
    return Doubt("extension", extension) if is_wrapper else None


def _wraps_an_extension(graph: ModuleGraph, name: str) -> bool:
    package = graph.tree.find(name)
    if package is None:
        return False
    for statement in graph.survey_of(package).imports:
        origin = graph.tree.find(package.absolute(statement.module, statement.level) or "")
        if statement.names == ("*",) and origin and origin.kind == "extension":
            return True
    return False
