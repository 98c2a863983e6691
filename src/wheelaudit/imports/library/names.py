"""The names of standard modules, and the built-in ways to read and write a name."""

import operator
from collections.abc import Callable

from wheelaudit.imports import doubts
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.library.calls import (
    FOLDER_METHODS,
    LOADING_METHODS,
    RTLD_GLOBAL,
    STRING_METHODS,
    SYS_MODULES,
    Call,
    ask,
    models_function,
    models_method,
)
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import (
    ABSENT,
    UNKNOWN,
    FilePath,
    Items,
    Made,
    Method,
    Module,
    Named,
    Namespace,
    Special,
    Value,
    Varying,
    VersionInfo,
    is_constant,
)
from wheelaudit.names import base_name, folder_of
from wheelaudit.policy import stdlib

_PLAIN_DECORATORS = frozenset(
    {
        "functools.cache",
        "functools.lru_cache",
        "dataclasses.dataclass",
        "typing.final",
        "functools.total_ordering",
    }
)


def standard_module(process: Process, name: str) -> Value:
    is_there = ask(process, stdlib.has_module, name)
    return ABSENT if is_there is False else Named(name, is_module=True)


def top_level_of(process: Process, imported: Value, top: str) -> Value:
    """What `import top.inner` binds."""
    if top in process.modules:
        return process.modules[top]
    return Named(top, imported.is_standard, imported.is_standard) if isinstance(imported, Named) else UNKNOWN


def builtin(process: Process, name: str) -> Value:
    is_there = ask(process, stdlib.has_name, "builtins", name)
    return ABSENT if is_there is False else Named(f"builtins.{name}") if is_there else UNKNOWN


def star_name(process: Process, module: Named, name: str) -> Value:
    is_bound = ask(process, stdlib.star_may_bind, module.name, name)
    return ABSENT if is_bound is False else _standard_value(process, module.name, name)


def attribute(process: Process, owner: Value, name: str, raises: str = "") -> Value:
    """Of anything but a module that is followed."""
    if isinstance(owner, Named) and owner.is_module:
        if ask(process, stdlib.has_name, owner.name, name) is not False:
            return _standard_value(process, owner.name, name)
        full_name = f"{owner.name}.{name}"
        if full_name not in process.modules and not doubts.is_assigned_unseen(process, owner.name, name):
            process.fail(Cause("standard-name", full_name, raises=raises))
        process.guesses += 1
        return UNKNOWN
    if name in LOADING_METHODS or name in FOLDER_METHODS:
        return Method(owner, name)
    if isinstance(owner, FilePath) and name in _PATH_ATTRIBUTES:
        return _PATH_ATTRIBUTES[name](owner.path)
    if isinstance(owner, Varying | VersionInfo) and name in VersionInfo._fields:
        return process.machines.compute(getattr, [owner, name])
    if isinstance(owner, str | Varying | FilePath | Items | Namespace):
        process.guesses += isinstance(owner, str | Varying) and name not in STRING_METHODS
        return Method(owner, name)
    process.guesses += 1
    if isinstance(owner, Named) and owner.is_standard:
        return _standard_value(process, owner.name, name)
    if isinstance(owner, Named):
        return Named(f"{owner.name}.{name}", is_standard=False)
    return Made(owner.module) if isinstance(owner, Made) else UNKNOWN


def _parents(path: str) -> tuple[FilePath, ...]:
    parts = path.split("/")
    return tuple(FilePath("/".join(parts[:end])) for end in range(len(parts) - 1, 1, -1))


_PATH_ATTRIBUTES: dict[str, Callable[[str], Value]] = {
    "name": base_name,
    "parent": lambda path: FilePath(folder_of(path)),
    "parents": _parents,
}


def _version_info(variables: dict[str, str]) -> VersionInfo:
    major, minor, micro = map(int, variables["python_full_version"].split("."))
    return VersionInfo(major, minor, micro)


def _hex_version(variables: dict[str, str]) -> int:
    version = _version_info(variables)
    return version.major << 24 | version.minor << 16 | version.micro << 8 | 0xF0


_OF_THE_MACHINE: dict[str, Callable[[dict[str, str]], object]] = {
    "sys.version_info": _version_info,
    "sys.hexversion": _hex_version,
    "sys.platform": lambda variables: variables["sys_platform"],
    "sys.implementation.name": lambda variables: variables["implementation_name"],
    "os.name": lambda variables: variables["os_name"],
}
_CONSTANTS: dict[str, Value] = {
    "typing.TYPE_CHECKING": False,
    **dict.fromkeys(["os.sep", "os.path.sep"], Special.SEPARATOR),
    **dict.fromkeys(["os.pardir", "os.path.pardir"], ".."),
    **dict.fromkeys(["os.RTLD_GLOBAL", "ctypes.RTLD_GLOBAL"], RTLD_GLOBAL),
    **dict.fromkeys(["os.RTLD_LOCAL", "ctypes.RTLD_LOCAL", "ctypes.DEFAULT_MODE"], 0),
    "os.RTLD_LAZY": 1,
    "os.RTLD_NOW": 2,
}


def _standard_value(process: Process, owner: str, name: str) -> Value:
    full_name = f"{owner}.{name}"
    if full_name in process.assigned and full_name != "sys.path":
        return UNKNOWN
    if full_name in _OF_THE_MACHINE:
        return process.machines.varying(_OF_THE_MACHINE[full_name])
    if full_name in _CONSTANTS:
        return _CONSTANTS[full_name]
    if full_name == "sys.path":
        return process.path
    module = stdlib.module_behind(owner, name)
    return Named(module or full_name, is_module=module is not None)


@models_function("platform.system")
def _system(call: Call) -> Value:
    return call.process.machines.varying(lambda variables: variables["platform_system"])


@models_function("platform.python_implementation")
def _implementation(call: Call) -> Value:
    return call.process.machines.varying(lambda variables: variables["platform_python_implementation"])


def is_plain_class(process: Process, value: Value) -> bool:
    """Whether its metaclass is known to add no `|`, and no names to a class body."""
    if isinstance(value, Named) and value.is_standard:
        module, _, name = value.name.rpartition(".")
        return stdlib.is_plain_class(module, name, process.machines.oldest)
    return isinstance(value, Made) and value.is_plain_class


def keeps_behaviour(decorator: Value) -> bool:
    return isinstance(decorator, Named) and decorator.name in _PLAIN_DECORATORS


@models_function("functools.lru_cache", "dataclasses.dataclass")
def _decorator_with_options(call: Call) -> Value:
    return Named("functools.cache") if all(map(is_constant, call.arguments)) else ABSENT


def item(process: Process, container: Value, key: Value) -> Value:
    """A subscript of something that is no constant."""
    key = process.machines.settled(key)
    if container == SYS_MODULES and isinstance(key, str) and key in process.modules:
        return process.modules[key]
    if isinstance(container, tuple) and isinstance(key, int) and -len(container) <= key < len(container):
        return container[key]
    if container and isinstance(container, tuple) and isinstance(key, slice) and is_constant(container):
        part = process.machines.compute(operator.getitem, [container, key])
        return Items(list(part)) if isinstance(part, tuple) else UNKNOWN
    if isinstance(container, Named) and container.is_standard and container != SYS_MODULES:
        module, _, name = container.name.rpartition(".")
        is_generic = process.machines.decide(
            lambda machine: stdlib.is_subscriptable(module, name, machine.python.version), key=container
        )
        if is_generic is False and process.machines.are_known and not process.frame.module.compiler:
            process.fail(Cause("subscript", container.name.removeprefix("builtins.")))
        if is_generic or (module == "typing" and name != "Annotated"):
            return Special.TYPE
    process.guesses += 1
    return Made(container.module) if isinstance(container, Made) else UNKNOWN


def set_attribute(process: Process, owner: Value, name: Value, value: Value) -> None:
    process.guesses += not isinstance(owner, Module)
    if isinstance(value, Namespace):
        value.module.has_unknown_names = True
    if owner is UNKNOWN and not isinstance(name, str) and process.frame.local_names is None:
        module = process.frame.module
        if module.code and (module.code.has("getmodule") or module.code.has("sys.modules")):
            module.has_unknown_names = True
    if isinstance(owner, Module):
        if not isinstance(name, str) or name == "__class__":
            owner.has_unknown_names = True
        else:
            # Another importer of that module may run before this one.
            process.bind(owner.names, name, value if owner is process.frame.module else UNKNOWN)
    elif isinstance(owner, Named) and owner.name == "sys" and name in ("path", "meta_path", "path_hooks"):
        if value is not process.path:
            process.hooks[process.frame.module] = None
    elif isinstance(owner, Named) and owner.is_module:
        process.assigned.update(
            [name, f"{owner.name}.{name}"] if isinstance(name, str) else [f"{owner.name}.*"]
        )
    elif isinstance(name, str) and (owner is UNKNOWN or (isinstance(owner, Made) and not owner.is_class)):
        process.assigned.add(name)


@models_function("builtins.setattr")
@models_method(Namespace, "setdefault", "__setitem__")
def _setattr(call: Call) -> Value:
    owner = call.get(0)
    set_attribute(call.process, owner.module if isinstance(owner, Namespace) else owner, call.get(1), UNKNOWN)
    return UNKNOWN


@models_method(Namespace, "update")
def _update_names(call: Call) -> Value:
    for name in (*call.keywords, *[UNKNOWN] * (len(call.arguments) - 1)):
        set_attribute(call.process, call.get(0).module, name, UNKNOWN)
    return None


@models_method(Namespace, "get", "keys", "values", "items", "copy")
@models_method(Items, "index", "count")
@models_function(
    *(f"builtins.{name}" for name in ("len", "set", "dict", "dir", "isinstance", "print", "type"))
)
@models_function("logging.debug", "logging.info")
def _only_reads(call: Call) -> Value:
    call.process.guesses += 1
    return UNKNOWN


@models_function("builtins.globals")
def _globals(call: Call) -> Value:
    return Namespace(call.process.frame.module)


@models_function("builtins.vars", "builtins.locals")
def _vars(call: Call) -> Value:
    frame, owner = call.process.frame, call.get(0, default=ABSENT)
    if owner is ABSENT and frame.names is not frame.module.names:
        frame.has_unknown_names = True
        return UNKNOWN
    if isinstance(owner, Named):
        return Named(f"{owner.name}.__dict__", owner.is_standard)
    owner = frame.module if owner is ABSENT else owner
    return Namespace(owner) if isinstance(owner, Module) else UNKNOWN


@models_function("builtins.exec", "enum.IntEnum._convert_", "enum.IntFlag._convert_")
def _exec(call: Call) -> Value:
    frame = call.process.frame
    frame.has_unknown_names = frame.module.has_unknown_names = True
    return ABSENT


@models_function("sys._getframe", "inspect.currentframe")
def _frame(call: Call) -> Value:
    """Its `f_globals` are a module's names."""
    if call.process.frame.local_names is None:
        call.process.frame.module.has_unknown_names = True
    return ABSENT


@models_function("gettext.install", "builtins.__dict__.update")
def _add_builtins(call: Call) -> Value:
    call.process.assigned.add("builtins.*")
    return ABSENT


@models_function("typing.TypeVar")
def _type_variable(_: Call) -> Value:
    return Special.TYPE


def _found_attribute(call: Call) -> Value:
    """ABSENT only where that is certain."""
    owner, name, process = call.get(0), call.get(1), call.process
    if isinstance(owner, Module) and isinstance(name, str):
        return call.importer.attribute(owner, name, may_fail=False)
    if isinstance(owner, Named) and owner.is_module and isinstance(name, str):
        # Programs and frozen applications add their own names to sys.
        is_there = ask(process, stdlib.has_name, owner.name, name)
        if is_there is False and owner.name not in ("sys", "builtins") and name not in process.assigned:
            return ABSENT
        return _standard_value(process, owner.name, name) if is_there else UNKNOWN
    return UNKNOWN


@models_function("builtins.hasattr")
def _hasattr(call: Call) -> Value:
    value = _found_attribute(call)
    return UNKNOWN if value is UNKNOWN else value is not ABSENT


@models_function("builtins.getattr")
def _getattr(call: Call) -> Value:
    if len(call.arguments) == 2 and isinstance(name := call.get(1), str):
        return call.importer.interpreter.evaluator.attribute(call.get(0), name)
    call.process.guesses += 1
    value = _found_attribute(call)
    return call.get(2) if value is ABSENT else value
