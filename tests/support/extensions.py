"""Really build Cython and mypyc modules for the Python that runs the tests. Mark their users `needs("gcc")`.

Each function takes sources by member name, and gives binaries by member name. Results are kept for the session.
"""

import functools
import os
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.compiler import SUFFIX

_GCC = ["gcc", "-shared", "-fPIC", "-s", "-DNDEBUG", f"-I{sysconfig.get_path('include')}"]


def cython_modules(sources, flags="-O2"):
    """One module for each `.pyx` file. The sources should include the `.pxd` and `__init__.py` files."""
    return dict(_cython_modules(tuple(sources.items()), flags))


def cython_bundle(sources, stem):
    """The `.pyx` files linked into the module of `stem`.c, which alone exports its init function."""
    names = [member for member in sources if member.endswith(".pyx")]
    c_files = [f"{stem}.c", *(name.removesuffix(".pyx") + ".c" for name in names)]
    exports = f"{{ global: PyInit_{Path(stem).name}; local: *; }};"
    with _folder_of([*sources.items(), ("exports.map", exports)]) as folder:
        _run(folder, sys.executable, "-m", "cython", "-3", *names)
        _run(folder, *_GCC, "-O2", "-Wl,--version-script=exports.map", *c_files, "-o", stem + SUFFIX)
        return _built(folder)


def mypyc_modules(sources, separate=False):
    """A shim for each `.py` file but the `__init__.py`, and the libraries that hold their code."""
    return dict(_mypyc_modules(tuple(sources.items()), separate))


@contextmanager
def _folder_of(sources):
    with tempfile.TemporaryDirectory() as name:
        for member, text in sources:
            Path(name, member).parent.mkdir(parents=True, exist_ok=True)
            Path(name, member).write_text(text, encoding="utf-8")
        yield Path(name)


def _run(folder, *command):
    # Coverage would slow the compilers, which are Python programs.
    variables = {name: value for name, value in os.environ.items() if not name.startswith("COV")}
    done = subprocess.run(command, cwd=folder, env=variables, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr


def _built(folder):
    paths = [path.relative_to(folder) for path in sorted(folder.rglob(f"*{SUFFIX}"))]
    return {path.as_posix(): (folder / path).read_bytes() for path in paths if path.parts[0] != "build"}


@functools.cache
def _cython_modules(sources, flags):
    stems = [member.removesuffix(".pyx") for member, _ in sources if member.endswith(".pyx")]
    with _folder_of(sources) as folder:
        _run(folder, sys.executable, "-m", "cython", "-3", *(f"{stem}.pyx" for stem in stems))
        for stem in stems:
            _run(folder, *_GCC, *flags.split(), f"{stem}.c", "-o", stem + SUFFIX)
        return _built(folder)


@functools.cache
def _mypyc_modules(sources, separate):
    paths = [member for member, _ in sources if member.endswith(".py") and not member.endswith("__init__.py")]
    setup = f"""
import setuptools
from mypyc.build import mypycify
modules = mypycify({["--ignore-missing-imports", *paths]}, opt_level="0", debug_level="0", separate={separate})
setuptools.setup(packages=[], ext_modules=modules)
"""
    with _folder_of(sources) as folder:
        _run(folder, sys.executable, "-c", setup, "build_ext", "--inplace")
        return _built(folder)
