"""Compile tiny libraries and modules with the machine's gcc."""

import functools
import os
import platform
import shutil
import subprocess
import sys
import sysconfig
import tempfile
from pathlib import Path

import pytest

VERSION = "{}{}".format(*sys.version_info)
GLIBC = platform.libc_ver()[1].replace(".", "_")
HOST_TAG = f"cp{VERSION}-cp{VERSION}-manylinux_{GLIBC}_{platform.machine()}"
SUFFIX = sysconfig.get_config_var("EXT_SUFFIX")

# Written out, so that neither Python's headers nor the time to compile them are needed.
_MODULE = """
void *PyModuleDef_Init(void *);
static struct { long count; void *base[4]; const char *name; void *rest[8]; } definition = {1, {0}, "NAME"};
void *PyInit_NAME(void) { return PyModuleDef_Init(&definition); }
"""


def needs(*programs):
    """Skips a test where a compiler is absent, except in CI on Linux, where it must run."""
    is_absent = not GLIBC or not all(map(shutil.which, programs))
    is_required = bool(GLIBC and os.environ.get("CI"))
    return pytest.mark.skipif(is_absent and not is_required, reason=f"needs Linux with {', '.join(programs)}")


@functools.cache
def _compile(compiler, source, flags, libraries):
    with tempfile.TemporaryDirectory() as folder:
        for name, data in libraries:
            Path(folder, name).write_bytes(data)
        linked = [f"-l:{name}" for name, _ in libraries]
        language = "-xc++" if compiler == "g++" else "-xc"
        command = [compiler, "-fPIC", "-s", "-o", "out", language, "-", "-L.", "-Wl,--no-as-needed"]
        subprocess.run([*command, *flags, *linked], input=source, text=True, cwd=folder, check=True)
        return Path(folder, "out").read_bytes()


def library(
    source="", *flags, defines=(), calls=(), links=None, soname="", rpath="", runpath="", compiler="gcc"
):
    """A shared library that defines and calls these C functions. `links` has libraries by file name."""
    source += "".join(f"int {name}(void) {{ return 1; }}" for name in defines)
    source += "".join(f"int {name}(void);" for name in calls)
    if calls:
        source += f"__attribute__((used)) static int caller(void) {{ return {' + '.join(f'{n}()' for n in calls)}; }}"
    options = ["-shared", *flags]
    if soname:
        options.append(f"-Wl,-soname,{soname}")
    if rpath:
        options.append(f"-Wl,--disable-new-dtags,-rpath,{rpath}")
    if runpath:
        options.append(f"-Wl,--enable-new-dtags,-rpath,{runpath}")
    return _compile(compiler, source, tuple(options), tuple((links or {}).items()))


def init_source(name):
    return _MODULE.replace("NAME", name)


def module(source="", *flags, name="_core", **options):
    """An extension module. The other arguments are those of `library`."""
    init = init_source(name)
    if options.get("compiler") == "g++":
        init = f'extern "C" {{ {init} }}'
    return library(source + init, *flags, **options)


def program(source, *flags, compiler="gcc"):
    return _compile(compiler, source, flags, ())
