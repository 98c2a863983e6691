"""Prints, as JSON, what the standard library of the Python that runs this file holds.

Run it with `-I -S`, on CPython 3.8 or later. Its input is JSON too: for each module, more names to ask
the module's `__getattr__` for.
"""

import contextlib
import importlib
import importlib.machinery
import io
import json
import re
import symtable
import sys
import types
import warnings
from pathlib import Path

# Packagers leave these out, whole or in part. They are neither imported nor looked into.
LEFT_OUT = re.compile(r"(.*\.)?(tests?|idlelib|turtledemo|_+[a-z]*test.*|_?xx.*|__p?hello.*|_sysconfig.+)")
# Importing one of these runs a program.
PROGRAMS = re.compile(r"(.*\.)?(__main__|antigravity|this)")


def modules_in(folder, prefix=""):
    for path in sorted(folder.iterdir()):
        name, dot, suffix = path.name.partition(".")
        if not re.fullmatch(r"[\w-]+" if dot else r"\w+", name) or name in ("__init__", "__pycache__"):
            continue
        if path.is_dir() and not dot:
            yield prefix + name
            if not LEFT_OUT.fullmatch(name):
                yield from modules_in(path, f"{prefix}{name}.")
        elif dot + suffix in importlib.machinery.all_suffixes():
            yield prefix + name


def import_all():
    """For each module: True if it imports, False if that raises ImportError, None if it cannot be told."""
    names = {*sys.builtin_module_names, *getattr(sys, "stdlib_module_names", ())}
    for folder in map(Path, sys.path):
        if folder.is_dir() and folder != Path(sys.prefix):  # On Windows, the prefix is on the path.
            names.update(modules_in(folder))

    outcomes = {}
    for name in sorted(names):
        if LEFT_OUT.fullmatch(name):
            outcomes[name] = None
        elif PROGRAMS.fullmatch(name):
            outcomes[name] = True
        else:
            outcomes[name] = try_import(name)
    # Some have no file of their own, as os.path has not.
    return {**dict.fromkeys(sys.modules, True), **outcomes}


def try_import(name):
    try:
        importlib.import_module(name)
    except ImportError:
        return False
    except Exception:
        return None
    return True


def file_of(module):
    return Path(vars(module).get("__file__") or "")


def source_of(module):
    path = file_of(module)
    return path.read_bytes().decode("utf-8", "replace") if path.suffix == ".py" else ""


def bound_names(source):
    """The globals that the source binds on any branch, or in any function."""
    symbols = symtable.symtable(source, "module", "exec").get_symbols()
    return [
        symbol.get_name()
        for symbol in symbols
        if symbol.is_assigned() or symbol.is_imported() or symbol.is_declared_global()
    ]


def kind_of(value):
    """Facts as the table spells them. A module may have several names."""
    if isinstance(value, types.ModuleType):
        return [f"={name}" for name, module in sys.modules.items() if module is value]
    if not issubclass(type(value), type):
        return []
    metaclasses = set(type(value).__mro__) - {type}
    if any("__or__" in vars(metaclass) or "__ror__" in vars(metaclass) for metaclass in metaclasses):
        return []
    if value is type:
        is_generic = sys.version_info >= (3, 9)
    else:
        is_generic = hasattr(value, "__class_getitem__") or hasattr(type(value), "__getitem__")
    return ["class", "generic" if is_generic else "not-generic"]


def describe(module, more_names):
    source = source_of(module)
    candidates = {*vars(module), *dir(module)}
    if hasattr(module, "__getattr__"):
        candidates.update(more_names, re.findall(r"[A-Za-z_]\w*", source))
        candidates -= set(dir(types.ModuleType)) - set(vars(module))

    names = {}
    for name in sorted(filter(str.isidentifier, candidates)):
        # A lazy import that fails raises ImportError.
        with contextlib.suppress(AttributeError, ImportError):
            names[name] = kind_of(getattr(module, name))
    public = [name for name in vars(module) if not name.startswith("_")]
    return {"names": names, "star": list(getattr(module, "__all__", public)), "bound": bound_names(source)}


def main():
    more_names = json.load(sys.stdin)
    warnings.simplefilter("ignore")
    with contextlib.redirect_stdout(io.StringIO()):
        outcomes = import_all()
        contents = {
            name: describe(sys.modules[name], more_names.get(name, ()))
            for name in sorted(outcomes)
            if outcomes[name] and not PROGRAMS.fullmatch(name)
        }
    shared = [name for name in contents if file_of(sys.modules[name]).suffix == ".so"]
    json.dump({"modules": outcomes, "contents": contents, "shared": shared}, sys.stdout)


if __name__ == "__main__":
    main()
