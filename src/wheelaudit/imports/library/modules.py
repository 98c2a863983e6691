"""Calls that import, that change how modules are found, or that ask what is installed."""

from functools import partial

from packaging.utils import canonicalize_name

from wheelaudit.imports.failures import Cause
from wheelaudit.imports.finder import can_import_file
from wheelaudit.imports.library.calls import SYS_MODULES, Call, ask, models_function
from wheelaudit.imports.library.names import item, set_attribute, top_level_of
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import ABSENT, UNKNOWN, FilePath, Items, Made, Module, Named, Namespace, Value
from wheelaudit.modules import top_of
from wheelaudit.policy import stdlib
from wheelaudit.trace import Traced


def set_item(process: Process, container: Value, key: Value, value: Value) -> None:
    key = process.machines.settled(key)
    if container == SYS_MODULES:
        _register_module(process, key, value)
    elif isinstance(container, Namespace):
        set_attribute(process, container.module, key, value)
    elif container is process.path:
        process.hooks[process.frame.module] = None
    elif isinstance(container, Items):
        container.is_complete = False
    elif isinstance(container, Named) and container.name.endswith(".__dict__"):
        set_attribute(process, Named(container.name.rpartition(".")[0], is_module=True), key, value)
    elif isinstance(key, str) and container is UNKNOWN:
        process.assigned.add(key)
    if isinstance(value, Namespace):
        value.module.has_unknown_names = True


def _register_module(process: Process, name: Value, value: Value) -> None:
    if not isinstance(name, str):
        process.hooks[process.frame.module] = None
        return
    replaced = process.modules.get(name)
    if replaced and replaced is not value:
        replaced.has_unknown_names = replaced.has_unknown_submodules = True
    elif isinstance(value, Module) and process.is_certain:
        process.modules[name] = value
    elif not stdlib.is_standard(name) or ask(process, stdlib.has_module, name) is False:
        process.modules[name] = Module(name, Traced(), has_unknown_names=True, has_unknown_submodules=True)


@models_function("sys.modules.setdefault", "sys.modules.__setitem__")
def _set_module(call: Call) -> Value:
    _register_module(call.process, call.get(0), call.get(1))
    return UNKNOWN


@models_function("sys.modules.get")
def _get_module(call: Call) -> Value:
    return item(call.process, SYS_MODULES, call.get(0))


@models_function(
    *(f"sys.{hooks}.{how}" for hooks in ("meta_path", "path_hooks") for how in ("append", "insert", "extend"))
)
@models_function("sys.modules.update", "site.addsitedir")
def _add_hook(call: Call) -> Value:
    process = call.process
    process.hooks.update(dict.fromkeys([process.frame.module, process.current]))
    process.hooks.update({value.module: None for value in call.arguments if isinstance(value, Made)})
    return None


@models_function("importlib.import_module")
def _import_module(call: Call) -> Value:
    name = call.get(0, "name")
    if not isinstance(name, str):
        return _import_unknown(call.process)
    bare = name.lstrip(".")
    absolute = call.importer.interpreter.absolute(bare, len(name) - len(bare), call.get(1, "package"))
    return call.importer.import_module(absolute) if absolute else _import_unknown(call.process)


@models_function("builtins.__import__")
def _dunder_import(call: Call) -> Value:
    name = call.get(0, "name")
    if not isinstance(name, str) or not name or call.get(4, "level", default=0) != 0:
        return _import_unknown(call.process)
    module = call.importer.import_module(name)
    if call.get(3, "fromlist", default=None) is None:
        return top_level_of(call.process, module, top_of(name))
    call.process.current.has_imported_unseen = True
    return UNKNOWN


def _import_unknown(process: Process) -> Value:
    process.guesses += 1
    process.current.has_imported_unseen = True
    process.step("open", None, is_global=None, is_certain=False)
    return UNKNOWN


@models_function("importlib.util.find_spec")
def _find_spec(call: Call) -> Value:
    """Code finds its own files this way. Whether another distribution is there depends on the user."""
    name, process = call.get(0, "name"), call.process
    if not isinstance(name, str):
        return ABSENT
    parent_name, _, last_name = name.rpartition(".")
    parent = process.modules.get(parent_name)
    if parent_name and not parent:
        return ABSENT
    files, _ = process.finder.candidates(last_name, parent.folders if parent else process.path.paths)
    if len(files) != 1 or files[0].distribution is not process.frame.module.distribution:
        return ABSENT
    if files[0].kind == "extension" and not process.machines.decide(partial(can_import_file, files[0])):
        return ABSENT
    return Module("", Traced(), names={"origin": FilePath(files[0].path)}, has_unknown_names=True)


@models_function("pkgutil.extend_path")
def _extend_path(call: Call) -> Value:
    return call.get(0)


@models_function(
    *(f"importlib{mark}metadata.{name}" for mark in "._" for name in ("version", "metadata", "distribution"))
)
@models_function("pkg_resources.get_distribution")
def _metadata(call: Call) -> Value:
    name, process = call.get(0, "distribution_name"), call.process
    process.guesses += 1
    if not isinstance(name, str) or not name.replace("-", "").replace("_", "").replace(".", "").isalnum():
        return UNKNOWN
    project, judged = canonicalize_name(name), process.judged
    if judged.is_installed:
        judged = process.frame.module.distribution or judged
    if not process.machines.decide(lambda machine: process.supply.has_project(project, judged, machine)):
        confidence = process.machines.decide(lambda machine: process.supply.confidence(judged, machine))
        # No requirement installs another name of the package itself.
        is_own_name = (
            canonicalize_name(top_of(process.frame.module.name)) in project and confidence == "likely"
        )
        process.guesses -= 1
        process.fail(Cause("metadata", name, "certain" if is_own_name else confidence))
    return UNKNOWN
