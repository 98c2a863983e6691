"""Paths that are made from `__file__`, and the files that they are used to open."""

import fnmatch
import posixpath
from collections.abc import Sequence
from typing import Literal

from wheelaudit.distribution import Distribution
from wheelaudit.imports.failures import Cause
from wheelaudit.imports.library.calls import Call, models_function, models_method
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import ABSENT, UNKNOWN, FilePath, Gives, Items, Module, Special, Value
from wheelaudit.names import base_name, folder_of


def _joined(start: Value, parts: Sequence[Value]) -> Value:
    if not isinstance(start, FilePath) or not all(isinstance(part, str) for part in parts):
        return UNKNOWN
    if any(":" in part or part.startswith(("/", "\\")) for part in parts):  # It may be an absolute path.
        return UNKNOWN
    return _normalised("/".join([start.path, *parts]))


def _normalised(path: str) -> FilePath:
    """A slash at the end stays, for text may be added to it."""
    path = path.replace("\\", "/")
    return FilePath(posixpath.normpath(path) + "/" * path.endswith("/"))


def _bare(path: Value) -> Value:
    return FilePath(path.path.rstrip("/")) if isinstance(path, FilePath) else path


def path_operation(operator: str, path: FilePath, others: Sequence[Value]) -> Value:
    if operator == "Div":
        return _bare(_joined(path, others))
    texts = ["/" if other is Special.SEPARATOR else other for other in others]
    if operator in ("Add", "Format") and all(isinstance(text, str) for text in texts):
        return _normalised(path.path + "".join(texts))
    return UNKNOWN


@models_function("os.path.join")
def _join(call: Call) -> Value:
    parts = [call.get(position) for position in range(len(call.arguments))]
    starts = [position for position, part in enumerate(parts) if isinstance(part, FilePath)]
    return _joined(parts[starts[-1]], parts[starts[-1] + 1 :]) if starts else UNKNOWN


@models_function(
    "pathlib.Path", "pathlib.PurePath", *(f"os.path.{name}" for name in ("abspath", "realpath", "normpath"))
)
@models_method(FilePath, "joinpath", "resolve", "absolute")
def _path(call: Call) -> Value:
    return _bare(_join(call))


@models_function("builtins.str", "os.fspath")
@models_method(FilePath, "as_posix")
def _same_path(call: Call) -> Value:
    return call.get(0) if isinstance(call.get(0), FilePath) else ABSENT


@models_method(FilePath, "with_suffix")
def _with_suffix(call: Call) -> Value:
    return path_operation("Add", FilePath(posixpath.splitext(call.get(0).path)[0]), [call.get(1)])


@models_function("os.path.dirname")
def _dirname(call: Call) -> Value:
    return FilePath(folder_of(path.path)) if isinstance(path := call.get(0), FilePath) else UNKNOWN


@models_function("os.path.split")
def _split(call: Call) -> Value:
    return (_dirname(call), base_name(path.path)) if isinstance(path := call.get(0), FilePath) else UNKNOWN


@models_method(FilePath, "with_name")
def _with_name(call: Call) -> Value:
    return _joined(_dirname(call), [call.get(1)])


def _test_path(call: Call, as_file: bool, as_folder: bool) -> Value:
    """What is not packed may have been made since."""
    path, finder = _bare(call.get(0)), call.process.finder
    if not isinstance(path, FilePath):
        return UNKNOWN
    if finder.file_at(path.path):
        return as_file
    call.process.touched_paths.add(path.path)
    return as_folder if finder.is_folder(path.path) else UNKNOWN


@models_function("os.path.exists")
@models_method(FilePath, "exists")
def _exists(call: Call) -> Value:
    return _test_path(call, as_file=True, as_folder=True)


@models_function("os.path.isfile")
@models_method(FilePath, "is_file")
def _is_file(call: Call) -> Value:
    return _test_path(call, as_file=True, as_folder=False)


@models_function("os.path.isdir")
@models_method(FilePath, "is_dir")
def _is_folder(call: Call) -> Value:
    return _test_path(call, as_file=False, as_folder=True)


@models_function("os.listdir")
def _listdir(call: Call) -> Value:
    folder = _bare(call.get(0))
    require_file(call.process, folder, "data")
    names = call.process.finder.names_in(folder.path) if isinstance(folder, FilePath) else []
    call.process.work += len(names) // 16
    return Items(names) if names else ABSENT


@models_function("glob.glob")
@models_method(FilePath, "glob")
def _glob(call: Call) -> Value:
    pattern = _join(call)
    if not isinstance(pattern, FilePath) or "**" in pattern.path:
        return ABSENT
    folder = folder_of(pattern.path)
    names = call.process.finder.names_in(folder.rstrip("/"))
    if not names:
        return ABSENT
    matching = [name for name in names if fnmatch.fnmatchcase(name, base_name(pattern.path))]
    if any(name.startswith(".") for name in matching):
        return ABSENT  # Only some ways of globbing pass over these.
    return Items([FilePath(f"{folder}/{name}") for name in matching])


def require_file(process: Process, wanted: Value, kind: Literal["data", "library"]) -> None:
    if not isinstance(wanted, FilePath):
        process.guesses += 1
        return
    finder, path = process.finder, wanted.path.rstrip("/")
    folder, name = folder_of(path), base_name(path)
    if finder.file_at(path) or finder.is_folder(path):
        return
    owner, asker = finder.owner_of(path), process.frame.module.distribution or process.judged
    may_be_there = not owner.is_read_in_full if owner else not _is_beside_packages(process, path, asker)
    if (
        may_be_there
        or process.may_have_made(path)
        or finder.is_unlisted(folder, name)
        or _may_be_written(process)
    ):
        process.guesses += 1
        return
    # Windows adds .dll to a library's name, and only Linux minds the letter case.
    spellings = {each.lower() for each in finder.names_in(folder)} & {name.lower(), f"{name.lower()}.dll"}
    if spellings and not process.machines.decide(lambda machine: machine.platform.system == "linux"):
        return
    is_in_function = kind == "data" and process.frame.local_names is not None
    is_doubtful = is_in_function or (owner is None and (kind == "library" or bool(asker.requirements)))
    inner = posixpath.relpath(path, (owner or asker).site_packages)
    process.fail(Cause(kind, inner, "likely" if is_doubtful else "certain", lacked_by=owner))


def _is_beside_packages(process: Process, path: str, asker: Distribution) -> bool:
    """As a README is in a source tree: in site-packages itself, or with a `src` layout just above it."""
    is_near = path.startswith(f"{asker.site_packages}/") or folder_of(path) == folder_of(asker.site_packages)
    return (
        is_near
        and not path.endswith(".py")
        and not any(path in each.paths for each in process.environment.distributions)
    )


def _may_be_written(process: Process) -> bool:
    module = process.frame.module
    return module in process.entered and module.code is not None and module.code.may_write_files


@models_function("builtins.open", "io.open", "codecs.open", "gzip.open")
@models_method(FilePath, "open")
def _open(call: Call) -> Value:
    path, mode = call.get(0, "file"), call.get(1, "mode", default="r")
    if isinstance(mode, str) and "r" in mode:
        require_file(call.process, path, "data")
    elif isinstance(path, FilePath):
        call.process.touched_paths.add(path.path)
    call.process.guesses += 1
    return Gives()


@models_method(FilePath, "read_text", "read_bytes")
def _read(call: Call) -> Value:
    require_file(call.process, call.get(0), "data")
    return UNKNOWN


@models_method(FilePath, "write_text", "write_bytes", "touch", "mkdir")
def _write(call: Call) -> Value:
    call.process.touched_paths.add(call.get(0).path)
    return ABSENT


@models_function("importlib.resources.files", "importlib_resources.files")
def _package_folder(call: Call) -> Value:
    package = call.get(0, "package", default=call.keywords.get("anchor", UNKNOWN))
    module = call.importer.import_module(package) if isinstance(package, str) and package else package
    if not isinstance(module, Module) or module.is_namespace or module.has_unknown_submodules:
        return UNKNOWN
    if module.folders:
        return FilePath(module.folders[0])
    return _dirname(call._replace(arguments=[module.names.get("__file__")]))


@models_function(
    "pkgutil.get_data",
    *(f"importlib.resources.{how}_{what}" for how in ("read", "open") for what in ("text", "binary")),
)
def _read_resource(call: Call) -> Value:
    require_file(call.process, _joined(_package_folder(call), [call.get(1, "resource")]), "data")
    call.process.guesses += 1
    return Gives()


@models_function("importlib.resources.as_file")
def _as_file(call: Call) -> Value:
    return Gives(call.get(0))


@models_function("importlib.resources.path")
def _resource_path(call: Call) -> Value:
    return Gives(_joined(_package_folder(call), [call.get(1, "resource")]))
