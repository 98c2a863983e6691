"""What the importer knows of the standard library: which names it has, and what a few of its functions do."""

import fnmatch
import posixpath
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, NamedTuple, TypeAlias

from packaging.utils import canonicalize_name

from wheelaudit.environment.model import Machine
from wheelaudit.imports import doubts
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.process import Abandoned, Process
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
    Suppress,
    Value,
    Varying,
    VersionInfo,
    is_constant,
)
from wheelaudit.modules import top_of
from wheelaudit.names import base_name, folder_of
from wheelaudit.policy import stdlib
from wheelaudit.trace import Traced

if TYPE_CHECKING:
    from wheelaudit.imports.importer import Importer

_MODULES = Named("sys.modules")
_RTLD_GLOBAL = 0x100
_STRING_METHODS = frozenset(
    {"startswith", "endswith", "lower", "upper", "strip", "lstrip", "rstrip", "removeprefix", "removesuffix"}
    | {"split", "rsplit", "partition", "rpartition", "replace", "find", "join", "format"}
)
# These load a library whoever has them: ctypes, cffi, torch or NumPy.
_LOADING_METHODS = frozenset({"LoadLibrary", "LoadLibraryExW", "LoadLibraryW", "dlopen", "load_library"})
_FOLDER_METHODS = frozenset({"AddDllDirectory", "SetDllDirectoryW", "SetDllDirectoryA"})
_PLAIN_DECORATORS = frozenset(
    {
        "functools.cache",
        "functools.lru_cache",
        "dataclasses.dataclass",
        "typing.final",
        "functools.total_ordering",
    }
)


class Call(NamedTuple):
    importer: "Importer"
    arguments: list[Value]
    keywords: dict[str, Value]

    @property
    def process(self) -> Process:
        return self.importer.process

    def get(self, position: int, keyword: str = "", default: Value = UNKNOWN) -> Value:
        value = (
            self.arguments[position]
            if position < len(self.arguments)
            else self.keywords.get(keyword, default)
        )
        return self.process.machines.settled(value)

    def on(self, owner: Value) -> "Call":
        """With the owner of a method as the first argument."""
        return self._replace(arguments=[owner, *self.arguments])


Model: TypeAlias = Callable[[Call], Value]  # It returns ABSENT to leave the call unfollowed.
_FUNCTIONS: dict[str, Model] = {}
_METHODS: dict[tuple[type, str], Model] = {}


def _function(*names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        _FUNCTIONS.update(dict.fromkeys(names, model))
        return model

    return register


def _method(kind: type, *names: str) -> Callable[[Model], Model]:
    def register(model: Model) -> Model:
        _METHODS.update({(kind, name): model for name in names})
        return model

    return register


def call(function: Value, arguments: Call) -> Value:
    """ABSENT for a function that is not known."""
    if isinstance(function, Named) and function.name in _FUNCTIONS:
        return _FUNCTIONS[function.name](arguments)
    if not isinstance(function, Method):
        return ABSENT
    if model := _METHODS.get((type(function.owner), function.name)):
        return model(arguments.on(function.owner))
    if function.name in _LOADING_METHODS:
        return _load_by_method(function, arguments)
    if function.name in _FOLDER_METHODS:
        return _add_dll_directory(arguments)
    if isinstance(function.owner, Items | Namespace):
        arguments.importer.interpreter.evaluator.lose_sight_of([function.owner])
    elif function.name in _STRING_METHODS and not arguments.keywords:
        return _string_method(function, arguments)
    return ABSENT


# Names.


def _ask(process: Process, question: Callable[..., bool | None], *names: str) -> bool | None:
    """A question of the table, for the machines that remain."""

    def answer_on(machine: Machine) -> bool | None:
        return question(*names, machine.python.version, machine.platform.system)

    answer = process.machines.decide(answer_on, key=(question, names)) if process.machines.are_known else None
    process.guesses += answer is None
    return answer


def standard_module(process: Process, name: str) -> Value:
    is_there = _ask(process, stdlib.has_module, name)
    return ABSENT if is_there is False else Named(name, is_module=True)


def top_level_of(process: Process, imported: Value, top: str) -> Value:
    """What `import top.inner` binds."""
    if top in process.modules:
        return process.modules[top]
    return Named(top, imported.is_standard, imported.is_standard) if isinstance(imported, Named) else UNKNOWN


def builtin(process: Process, name: str) -> Value:
    is_there = _ask(process, stdlib.has_name, "builtins", name)
    return ABSENT if is_there is False else Named(f"builtins.{name}") if is_there else UNKNOWN


def star_name(process: Process, module: Named, name: str) -> Value:
    is_bound = _ask(process, stdlib.star_may_bind, module.name, name)
    return ABSENT if is_bound is False else _standard_value(process, module.name, name)


def attribute(process: Process, owner: Value, name: str, raises: str = "") -> Value:
    """Of anything but a module that is followed."""
    if isinstance(owner, Named) and owner.is_module:
        if _ask(process, stdlib.has_name, owner.name, name) is not False:
            return _standard_value(process, owner.name, name)
        if f"{owner.name}.{name}" not in process.modules and not doubts.is_assigned_unseen(
            process, owner.name, name
        ):
            process.fail(Cause("standard-name", f"{owner.name}.{name}", raises=raises))
        process.guesses += 1
        return UNKNOWN
    if name in _LOADING_METHODS or name in _FOLDER_METHODS:
        return Method(owner, name)
    if isinstance(owner, FilePath) and name in ("parent", "parents", "name"):
        return {"parent": FilePath(folder_of(owner.path)), "parents": _parents(owner)}.get(
            name, base_name(owner.path)
        )
    if isinstance(owner, Varying | VersionInfo) and name in VersionInfo._fields:
        return process.machines.compute(getattr, [owner, name])
    if isinstance(owner, str | Varying | FilePath | Items | Namespace):
        return Method(owner, name)
    process.guesses += 1
    if isinstance(owner, Named):
        return (
            _standard_value(process, owner.name, name)
            if owner.is_standard
            else Named(f"{owner.name}.{name}", False)
        )
    return Made(owner.module) if isinstance(owner, Made) else UNKNOWN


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
    **dict.fromkeys(["os.RTLD_GLOBAL", "ctypes.RTLD_GLOBAL"], _RTLD_GLOBAL),
    **dict.fromkeys(["os.RTLD_LOCAL", "ctypes.RTLD_LOCAL", "ctypes.DEFAULT_MODE"], 0),
    "os.RTLD_LAZY": 1,
    "os.RTLD_NOW": 2,
}


def _standard_value(process: Process, owner: str, name: str) -> Value:
    full_name = f"{owner}.{name}"
    if full_name in _OF_THE_MACHINE:
        return process.machines.varying(_OF_THE_MACHINE[full_name])
    if full_name in _CONSTANTS:
        return _CONSTANTS[full_name]
    if full_name == "sys.path":
        return process.path
    if full_name in process.assigned:
        return UNKNOWN
    module = stdlib.module_behind(owner, name)
    return Named(module or full_name, is_module=module is not None)


@_function("platform.system")
def _system(call: Call) -> Value:
    return call.process.machines.varying(lambda variables: variables["platform_system"])


@_function("platform.python_implementation")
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


@_function("functools.lru_cache", "dataclasses.dataclass")
def _decorator_with_options(call: Call) -> Value:
    return Named("functools.cache") if all(map(is_constant, call.arguments)) else ABSENT


def item(process: Process, container: Value, key: Value) -> Value:
    """A subscript of something that is no constant."""
    key = process.machines.settled(key)
    if container == _MODULES and isinstance(key, str) and key in process.modules:
        return process.modules[key]
    if isinstance(container, Items) and isinstance(key, int) and container is not process.path:
        container = tuple(container.values) if container.is_complete else ()
    if isinstance(container, tuple) and isinstance(key, int) and -len(container) <= key < len(container):
        return container[key]
    if isinstance(container, Named) and container.is_standard and container != _MODULES:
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
    if isinstance(value, Namespace):
        value.module.has_unknown_names = True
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


def set_item(process: Process, container: Value, key: Value, value: Value) -> None:
    key = process.machines.settled(key)
    if container == _MODULES:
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


@_function("builtins.setattr")
@_method(Namespace, "setdefault", "__setitem__")
def _setattr(call: Call) -> Value:
    owner = call.get(0)
    set_attribute(call.process, owner.module if isinstance(owner, Namespace) else owner, call.get(1), UNKNOWN)
    return UNKNOWN


@_method(Namespace, "update")
def _update_names(call: Call) -> Value:
    for name in (*call.keywords, *[UNKNOWN] * (len(call.arguments) - 1)):
        set_attribute(call.process, call.get(0).module, name, UNKNOWN)
    return None


@_method(Namespace, "get", "keys", "values", "items", "copy")
@_method(Items, "index", "count", "sort", "reverse")
@_function(*(f"builtins.{name}" for name in ("len", "set", "dict", "dir", "isinstance", "print", "type")))
def _only_reads(call: Call) -> Value:
    call.process.guesses += 1
    return UNKNOWN


@_function("builtins.globals")
def _globals(call: Call) -> Value:
    return Namespace(call.process.frame.module)


@_function("builtins.vars", "builtins.locals")
def _vars(call: Call) -> Value:
    frame, owner = call.process.frame, call.get(0, default=ABSENT)
    if owner is ABSENT and frame.names is not frame.module.names:
        frame.has_unknown_names = True
        return UNKNOWN
    if isinstance(owner, Named):
        return Named(f"{owner.name}.__dict__", owner.is_standard)
    owner = frame.module if owner is ABSENT else owner
    return Namespace(owner) if isinstance(owner, Module) else UNKNOWN


@_function("builtins.exec", "enum.IntEnum._convert_", "enum.IntFlag._convert_")
def _exec(call: Call) -> Value:
    frame = call.process.frame
    frame.has_unknown_names = frame.module.has_unknown_names = True
    call.process.hooks[frame.module] = None
    return ABSENT


def _found_attribute(call: Call) -> Value:
    """ABSENT only where that is certain."""
    owner, name, process = call.get(0), call.get(1), call.process
    if isinstance(owner, Module) and isinstance(name, str):
        return call.importer.attribute(owner, name, may_fail=False)
    if isinstance(owner, Named) and owner.is_module and isinstance(name, str):
        # Programs and frozen applications add their own names to sys.
        is_there = _ask(process, stdlib.has_name, owner.name, name)
        if is_there is False and owner.name not in ("sys", "builtins") and name not in process.assigned:
            return ABSENT
        return _standard_value(process, owner.name, name) if is_there else UNKNOWN
    return UNKNOWN


@_function("builtins.hasattr")
def _hasattr(call: Call) -> Value:
    value = _found_attribute(call)
    return UNKNOWN if value is UNKNOWN else value is not ABSENT


@_function("builtins.getattr")
def _getattr(call: Call) -> Value:
    if len(call.arguments) == 2 and isinstance(name := call.get(1), str):
        return call.importer.interpreter.evaluator.attribute(call.get(0), name)
    call.process.guesses += 1
    value = _found_attribute(call)
    return call.get(2) if value is ABSENT else value


# Constants and lists.


def _string_method(method: Method, call: Call) -> Value:
    if method.name == "format" and (
        not isinstance(method.owner, str) or any(mark in method.owner for mark in ":.[")
    ):
        return ABSENT  # A field could ask for any amount of memory.
    operands = [method.owner, *call.arguments]
    value = call.process.machines.compute(getattr(str, method.name), operands)
    return ABSENT if value is UNKNOWN else value


@_function("builtins.list", "builtins.tuple", "builtins.sorted")
@_method(Items, "copy")
def _copy(call: Call) -> Value:
    values = call.importer.interpreter.evaluator.items(call.get(0)) if not call.keywords else None
    return UNKNOWN if values is None else Items(list(values), module=call.process.frame.module)


@_method(Items, "append", "insert", "extend")
def _add_items(call: Call) -> Value:
    items, added, process = call.arguments[0], call.arguments[-1], call.process
    values = (
        [added] if isinstance(added, str | FilePath) else call.importer.interpreter.evaluator.items(added)
    )
    is_known = values is not None and all(isinstance(value, str | FilePath) for value in values)
    if items is process.path and not (values and all(isinstance(value, FilePath) for value in values)):
        process.hooks[process.frame.module] = None
    # What is put on the path comes last, so that a wrong guess at the order hides no installed package.
    items.values += values if values and is_known and len(items.values) < len(values) + 20_000 else ()
    items.is_complete &= is_known and (process.is_certain or isinstance(added, FilePath))
    return None


@_function("contextlib.suppress")
def _suppress(call: Call) -> Value:
    return Suppress(tuple(call.arguments))


@_function("warnings.catch_warnings", "contextlib.nullcontext", "contextlib.closing", "threading.Lock")
def _plain_manager(_: Call) -> Value:
    return Special.PLAIN_MANAGER


@_function("sys.exit", "builtins.exit", "builtins.quit")
def _exit(call: Call) -> Value:
    if call.process.handling or isinstance(call.get(0), str):
        call.importer.interpreter.throw("SystemExit", call.get(0))
    raise Abandoned


# The import system.


def _register_module(process: Process, name: Value, value: Value) -> None:
    if not isinstance(name, str):
        process.hooks[process.frame.module] = None
        return
    replaced = process.modules.get(name)
    if replaced and replaced is not value:
        replaced.has_unknown_names = replaced.has_unknown_submodules = True
    elif isinstance(value, Module) and process.is_certain:
        process.modules[name] = value
    elif not stdlib.is_standard(name) or _ask(process, stdlib.has_module, name) is False:
        process.modules[name] = Module(name, Traced(), has_unknown_names=True, has_unknown_submodules=True)


@_function("sys.modules.setdefault", "sys.modules.__setitem__")
def _set_module(call: Call) -> Value:
    _register_module(call.process, call.get(0), call.get(1))
    return UNKNOWN


@_function("sys.modules.get")
def _get_module(call: Call) -> Value:
    return item(call.process, _MODULES, call.get(0))


@_function(
    *(f"sys.{hooks}.{how}" for hooks in ("meta_path", "path_hooks") for how in ("append", "insert", "extend"))
)
@_function("sys.modules.update", "site.addsitedir")
def _add_hook(call: Call) -> Value:
    process = call.process
    process.hooks.update(dict.fromkeys([process.frame.module, process.current]))
    process.hooks.update({value.module: None for value in call.arguments if isinstance(value, Made)})
    return None


@_function("importlib.import_module")
def _import_module(call: Call) -> Value:
    name = call.get(0, "name")
    if not isinstance(name, str):
        return _import_unknown(call.process)
    bare = name.lstrip(".")
    absolute = call.importer.interpreter.absolute(bare, len(name) - len(bare), call.get(1, "package"))
    return call.importer.import_module(absolute) if absolute else _import_unknown(call.process)


@_function("builtins.__import__")
def _dunder_import(call: Call) -> Value:
    name = call.get(0, "name")
    if not isinstance(name, str) or not name or call.get(4, "level", default=0) != 0:
        return _import_unknown(call.process)
    module = call.importer.import_module(name)
    has_no_list = call.get(3, "fromlist", default=None) is None
    return top_level_of(call.process, module, top_of(name)) if has_no_list else UNKNOWN


def _import_unknown(process: Process) -> Value:
    process.guesses += 1
    process.step("open", None, is_global=None, is_certain=False)
    return UNKNOWN


@_function("pkgutil.extend_path")
def _extend_path(call: Call) -> Value:
    return call.get(0)


@_function(
    *(f"importlib{mark}metadata.{name}" for mark in "._" for name in ("version", "metadata", "distribution"))
)
@_function("pkg_resources.get_distribution")
def _metadata(call: Call) -> Value:
    name, process = call.get(0, "distribution_name"), call.process
    process.guesses += 1
    if not isinstance(name, str) or not name.replace("-", "").replace("_", "").replace(".", "").isalnum():
        return UNKNOWN
    project, judged = canonicalize_name(name), process.judged
    if not process.machines.decide(lambda machine: process.supply.has_project(project, judged, machine)):
        confidence = process.machines.decide(lambda machine: process.supply.confidence(judged, machine))
        # No requirement installs another name of the package itself.
        is_own_name = (
            canonicalize_name(top_of(process.frame.module.name)) in project and confidence == "likely"
        )
        process.guesses -= 1
        process.fail(Cause("metadata", name, "certain" if is_own_name else confidence))
    return UNKNOWN


# Paths and files.


def _parents(path: FilePath) -> tuple[FilePath, ...]:
    parts = path.path.split("/")
    return tuple(FilePath("/".join(parts[:end])) for end in range(len(parts) - 1, 1, -1))


def _joined(start: Value, parts: Sequence[Value]) -> Value:
    if not isinstance(start, FilePath) or not all(
        isinstance(part, str) and ":" not in part for part in parts
    ):
        return UNKNOWN
    if any(part.startswith(("/", "\\")) for part in parts):
        return UNKNOWN
    return FilePath(posixpath.normpath("/".join([start.path, *parts]).replace("\\", "/")))


def path_operation(operator: str, path: FilePath, others: Sequence[Value]) -> Value:
    if operator == "Div":
        return _joined(path, others)
    texts = ["/" if other is Special.SEPARATOR else other for other in others]
    if operator in ("Add", "Format") and all(isinstance(text, str) for text in texts):
        joined = (path.path + "".join(texts)).replace("\\", "/")
        return FilePath(posixpath.normpath(joined) + "/" * joined.endswith("/"))
    return UNKNOWN


@_function("os.path.join", "pathlib.Path", "pathlib.PurePath")
@_method(FilePath, "joinpath")
def _join(call: Call) -> Value:
    parts = [call.get(position) for position in range(len(call.arguments))]
    starts = [position for position, part in enumerate(parts) if isinstance(part, FilePath)]
    return _joined(parts[starts[-1]], parts[starts[-1] + 1 :]) if starts else UNKNOWN


@_function("builtins.str", "os.fspath", *(f"os.path.{name}" for name in ("abspath", "realpath", "normpath")))
@_method(FilePath, "resolve", "absolute", "as_posix")
def _same_path(call: Call) -> Value:
    return call.get(0) if isinstance(call.get(0), FilePath) else ABSENT


@_function("os.path.dirname")
def _dirname(call: Call) -> Value:
    return FilePath(folder_of(path.path)) if isinstance(path := call.get(0), FilePath) else UNKNOWN


@_function("os.path.split")
def _split(call: Call) -> Value:
    return (_dirname(call), base_name(path.path)) if isinstance(path := call.get(0), FilePath) else UNKNOWN


@_method(FilePath, "with_name")
def _with_name(call: Call) -> Value:
    return _joined(_dirname(call), [call.get(1)])


@_function(*(f"os.path.{name}" for name in ("exists", "isfile", "isdir")))
@_method(FilePath, "exists", "is_file", "is_dir")
def _exists(call: Call) -> Value:
    """What is not packed may have been made since, so the answer is never no."""
    path, finder = call.get(0), call.process.finder
    if not isinstance(path, FilePath):
        return UNKNOWN
    call.process.touched_paths.add(path.path)
    return Special.TRUTHY if finder.file_at(path.path) or finder.is_folder(path.path.rstrip("/")) else UNKNOWN


def _names_in(process: Process, folder: Value) -> list[str] | None:
    is_packed = isinstance(folder, FilePath) and process.finder.is_folder(folder.path.rstrip("/"))
    return process.finder.names_in(folder.path.rstrip("/")) or None if is_packed else None


@_function("os.listdir")
def _listdir(call: Call) -> Value:
    names = _names_in(call.process, call.get(0))
    return ABSENT if names is None else Items(list(names))


@_function("glob.glob")
@_method(FilePath, "glob")
def _glob(call: Call) -> Value:
    pattern = _join(call)
    names = (
        _names_in(call.process, FilePath(folder_of(pattern.path))) if isinstance(pattern, FilePath) else None
    )
    if names is None or "**" in pattern.path:
        return ABSENT
    matching = [name for name in names if fnmatch.fnmatchcase(name, base_name(pattern.path))]
    return Items([FilePath(f"{folder_of(pattern.path)}/{name}") for name in matching])


def _require_file(process: Process, path: Value, kind: str) -> None:
    process.guesses += not isinstance(path, FilePath)
    finder = process.finder
    if not isinstance(path, FilePath) or finder.file_at(path.path) or finder.is_folder(path.path):
        return
    folder, name = folder_of(path.path), base_name(path.path)
    owner = finder.owner_of(path.path)
    is_made = process.may_have_made(path.path)
    if owner is None or is_made or finder.is_unlisted(folder, name) or not owner.is_read_in_full:
        process.guesses += 1
        return
    # Windows adds .dll to a library's name, and only Linux minds the letter case.
    spellings = {each.lower() for each in finder.names_in(folder)} & {name.lower(), f"{name.lower()}.dll"}
    if spellings and not process.machines.decide(lambda machine: machine.platform.system == "linux"):
        return
    inner = path.path.removeprefix(f"{owner.site_packages}/")
    if kind == "library":
        process.fail(Cause("library", inner, lacked_by=owner))
    else:
        is_in_function = process.frame.local_names is not None
        process.fail(Cause("data", inner, "likely" if is_in_function else "certain", lacked_by=owner))


@_function("builtins.open", "io.open", "codecs.open", "gzip.open")
@_method(FilePath, "open")
def _open(call: Call) -> Value:
    path, mode = call.get(0, "file"), call.get(1, "mode", default="r")
    if isinstance(mode, str) and "r" in mode:
        _require_file(call.process, path, "data")
    elif isinstance(path, FilePath):
        call.process.touched_paths.add(path.path)
    call.process.guesses += 1
    return Special.PLAIN_MANAGER


@_method(FilePath, "read_text", "read_bytes")
def _read(call: Call) -> Value:
    _require_file(call.process, call.get(0), "data")
    return UNKNOWN


@_method(FilePath, "write_text", "write_bytes", "touch", "mkdir")
def _write(call: Call) -> Value:
    call.process.touched_paths.add(call.get(0).path)
    return ABSENT


@_function("importlib.resources.files", "importlib_resources.files")
def _package_folder(call: Call) -> Value:
    package = call.get(0, "package", default=call.keywords.get("anchor", UNKNOWN))
    module = call.importer.import_module(package) if isinstance(package, str) and package else package
    if not isinstance(module, Module) or module.is_namespace or module.has_unknown_submodules:
        return UNKNOWN
    if module.folders:
        return FilePath(module.folders[0])
    return _dirname(call._replace(arguments=[module.names.get("__file__")]))


@_function(
    "pkgutil.get_data",
    *(f"importlib.resources.{how}_{what}" for how in ("read", "open") for what in ("text", "binary")),
)
def _read_resource(call: Call) -> Value:
    _require_file(call.process, _joined(_package_folder(call), [call.get(1, "resource")]), "data")
    call.process.guesses += 1
    return Special.PLAIN_MANAGER


# Libraries.


def _is_global(mode: Value) -> bool | None:
    return bool(mode & _RTLD_GLOBAL) if isinstance(mode, int) else None


def _load(process: Process, library: Value, is_global: bool | None) -> Value:
    if isinstance(library, FilePath):
        _require_file(process, library, "library")
    if library is not None:  # None is the program itself.
        target = (
            library.path if isinstance(library, FilePath) else library if isinstance(library, str) else None
        )
        process.step("open", target, is_global)
    process.guesses += 1
    return UNKNOWN


@_function("ctypes.CDLL", "ctypes.WinDLL", "ctypes.PyDLL", "ctypes.OleDLL")
def _cdll(call: Call) -> Value:
    return _load(call.process, call.get(0, "name"), _is_global(call.get(1, "mode", default=0)))


def _load_by_method(method: Method, call: Call) -> Value:
    if (
        method.name == "load_library" and len(call.arguments) != 1
    ):  # It is told a name, and finds the file itself.
        return _load(call.process, UNKNOWN, is_global=None)
    mode = call.get(1, "flags", default=0) if method.name == "dlopen" else 0
    if isinstance(call.get(0), FilePath) and not posixpath.splitext(call.get(0).path)[1]:
        return _load(call.process, UNKNOWN, _is_global(mode))  # It may add the suffix.
    return _load(call.process, call.get(0), _is_global(mode))


@_function("os.add_dll_directory")
def _add_existing_dll_directory(call: Call) -> Value:
    """Unlike the functions of Windows itself, it raises for a folder that is not there."""
    if isinstance(folder := call.get(0), FilePath):
        _require_file(call.process, FilePath(folder.path.rstrip("/")), "data")
    return _add_dll_directory(call)


def _add_dll_directory(call: Call) -> Value:
    folder = call.get(0)
    call.process.step("add-folder", folder.path.rstrip("/") if isinstance(folder, FilePath) else None)
    return Special.PLAIN_MANAGER


@_function("sys.getdlopenflags")
def _dlopen_flags(call: Call) -> Value:
    return {True: _RTLD_GLOBAL, False: 0, None: UNKNOWN}[call.process.shares_symbols]


@_function("sys.setdlopenflags")
def _set_dlopen_flags(call: Call) -> Value:
    is_global = _is_global(call.get(0))
    call.process.shares_symbols = is_global if call.process.is_certain or is_global is False else None
    return None
