"""Calls that load a library, or change where and how libraries are loaded."""

import posixpath

from wheelaudit.imports.library.calls import RTLD_GLOBAL, Call, models_function
from wheelaudit.imports.library.files import require_file
from wheelaudit.imports.process import Process
from wheelaudit.imports.values import UNKNOWN, FilePath, Gives, Method, Value


def _is_global(mode: Value) -> bool | None:
    return bool(mode & RTLD_GLOBAL) if isinstance(mode, int) else None


def _load(process: Process, library: Value, is_global: bool | None) -> Value:
    if isinstance(library, FilePath):
        require_file(process, library, "library")
        process.step("open", library.path, is_global)
    elif library is not None:  # None is the program itself.
        process.step("open", library if isinstance(library, str) else None, is_global)
    process.guesses += 1
    return UNKNOWN


@models_function("ctypes.CDLL", "ctypes.WinDLL", "ctypes.PyDLL", "ctypes.OleDLL")
def _cdll(call: Call) -> Value:
    return _load(call.process, call.get(0, "name"), _is_global(call.get(1, "mode", default=0)))


def load_by_method(method: Method, call: Call) -> Value:
    if method.name == "load_library" and len(call.arguments) != 1:
        return _load(call.process, UNKNOWN, is_global=None)  # It is told a name, and finds the file itself.
    mode = call.get(1, "flags", default=0) if method.name == "dlopen" else 0
    if isinstance(call.get(0), FilePath) and not posixpath.splitext(call.get(0).path)[1]:
        return _load(call.process, UNKNOWN, _is_global(mode))  # It may add the suffix.
    return _load(call.process, call.get(0), _is_global(mode))


@models_function("os.add_dll_directory")
def _add_existing_dll_directory(call: Call) -> Value:
    """Unlike the functions of Windows itself, it raises for a folder that is not there."""
    if isinstance(folder := call.get(0), FilePath):
        require_file(call.process, folder, "data")
    return add_dll_directory(call)


def add_dll_directory(call: Call) -> Value:
    folder = call.get(0)
    call.process.step("add-folder", folder.path.rstrip("/") if isinstance(folder, FilePath) else None)
    return Gives()


@models_function("sys.getdlopenflags")
def _dlopen_flags(call: Call) -> Value:
    return {True: RTLD_GLOBAL, False: 0, None: UNKNOWN}[call.process.shares_symbols]


@models_function("sys.setdlopenflags")
def _set_dlopen_flags(call: Call) -> Value:
    is_global = _is_global(call.get(0))
    call.process.shares_symbols = is_global if call.process.is_certain or is_global is False else None
    return None
