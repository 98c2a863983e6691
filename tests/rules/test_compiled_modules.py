"""Imports that go through real Cython and mypyc modules. Each verdict is confirmed by a real import."""

from pathlib import Path

import pytest

from support.compiler import HOST_TAG, SUFFIX, needs
from support.environments import pip_venv
from support.extensions import cython_bundle, cython_modules, mypyc_modules
from support.importing import import_error
from support.wheels import make_sdist, make_wheel

pytestmark = needs("gcc")

INIT = "demo/__init__.py"
HELPERS = {"demo/helpers.py": "def scale(a):\n    return a\n"}
CYTHON = {
    INIT: "from ._core import area\n",
    "demo/_shapes.pxd": "cdef class Shape:\n    cdef int sides\n",
    "demo/_shapes.pyx": "cdef class Shape:\n    pass\n",
    "demo/_core.pyx": """\
from demo._shapes cimport Shape
from demo.helpers import scale
try:
    import demo.optional
except ImportError:
    pass
def area(Shape shape):
    import demo.lazy
    return scale(shape.sides)
""",
}
MYPYC = {
    INIT: "from .a import double\n",
    "demo/a.py": "from demo.b import add\ndef double(x: int) -> int:\n    return add(x, x)\n",
    "demo/b.py": "from demo.helpers import scale\ndef add(x: int, y: int) -> int:\n    return scale(x) + y\n",
}


def cython(with_sources=False):
    return {**(CYTHON if with_sources else {INIT: CYTHON[INIT]}), **HELPERS, **cython_modules(CYTHON)}


def mypyc(with_sources=True):
    return {**(MYPYC if with_sources else {INIT: MYPYC[INIT]}), **HELPERS, **mypyc_modules(MYPYC)}


def wheel(members, without=None, **options):
    kept = {name: content for name, content in members.items() if not without or without not in name}
    return make_wheel(Path("dist"), kept, tag=HOST_TAG, **options)


def errors(run):
    return [finding for finding in run.json["findings"] if finding["severity"] == "error"]


def assert_one_error(run, rule, words):
    (error,) = errors(run)
    assert error["rule"] == rule
    assert words in " ".join([error["message"], *error["details"]])


@pytest.mark.parametrize("with_sources", [False, True])
@pytest.mark.parametrize("build", [cython, mypyc])
def test_a_healthy_build(check, build, with_sources):
    path = wheel(build(with_sources))
    assert import_error("import demo", path) is None
    assert check(path, "--ignore=build-path-leak").rules == {}  # Some Pythons link with their own folder.


@pytest.mark.parametrize("with_sources", [False, True])
@pytest.mark.parametrize(("build", "lost"), [(cython, f"_shapes{SUFFIX}"), (mypyc, "__mypyc")])
def test_a_module_that_the_binary_names_was_not_packed(check, env, build, lost, with_sources):
    path = wheel(build(with_sources), without=lost)
    name = import_error("import demo", path).removeprefix("ModuleNotFoundError: No module named ").strip("'")
    assert name.endswith(lost.removesuffix(SUFFIX))
    assert_one_error(check(path), "module-missing", name)
    assert_one_error(env(pip_venv("venv", path)), "module-missing", name)


@pytest.mark.parametrize("build", [cython, mypyc])
def test_a_module_that_the_source_imports_was_not_packed(check, build):
    path = wheel(build(with_sources=True), without="helpers")
    assert "No module named 'demo.helpers'" in import_error("import demo", path)
    assert_one_error(check(path), "module-missing", "demo.helpers")


@pytest.mark.parametrize(("build", "sources"), [(cython, CYTHON), (mypyc, MYPYC)])
def test_the_source_may_be_in_the_sdist(check, build, sources):
    path = wheel(build(with_sources=False), without="helpers")
    assert "No module named 'demo.helpers'" in import_error("import demo", path)
    assert errors(check(path)) == []
    sdist = make_sdist(Path("dist"), {**sources, **HELPERS, "pyproject.toml": ""})
    assert_one_error(check(path, sdist), "module-missing", "demo.helpers")
    other = make_sdist(Path("other"), {**sources, "pyproject.toml": ""}, version="2.0")
    assert check(path, other).findings("module-missing") == []
    assert errors(check(wheel(build(with_sources=False)), sdist)) == []


@pytest.mark.parametrize("build", [cython, mypyc])
def test_a_name_that_the_source_imports_was_renamed(check, build):
    path = wheel(build(with_sources=True) | {"demo/helpers.py": "def rescale(a):\n    return a\n"})
    assert "cannot import name" in import_error("import demo", path)
    assert_one_error(check(path), "name-missing", "scale")


def test_a_cimported_module_is_looked_for_in_the_dependencies(check):
    members = cython()
    shapes = f"demo/_shapes{SUFFIX}"
    path = wheel(members, without=shapes, requires=["base"])
    good = make_wheel(Path("good"), {shapes: members[shapes]}, name="base", tag=HOST_TAG)
    bad = make_wheel(Path("bad"), {"base.py": ""}, name="base", version="2.0")
    assert import_error("import demo", path, good) is None
    assert errors(check(path, "--with", good)) == []
    assert "No module named 'demo._shapes'" in import_error("import demo", path, bad)
    assert_one_error(check(path, "--with", bad), "module-missing", "demo._shapes")


@pytest.mark.parametrize("build", [cython, mypyc])
def test_a_handler_around_the_compiled_module_is_respected(check, build):
    members = build(with_sources=True)
    members[INIT] = f"try:\n    {members[INIT]}except ImportError:\n    pass\n"
    path = wheel(members, without="helpers")
    assert import_error("import demo", path) is None
    assert errors(check(path)) == []


BUNDLE = """\
#include <Python.h>
PyObject *PyInit__core(void), *PyInit__shapes(void);
static PyObject *create(PyObject *self, PyObject *spec) {
    int is_core = !PyUnicode_CompareWithASCIIString(PyObject_GetAttrString(spec, "name"), "demo._core");
    return PyModule_FromDefAndSpec((PyModuleDef *)(is_core ? PyInit__core() : PyInit__shapes()), spec);
}
static PyObject *execute(PyObject *self, PyObject *module) {
    return PyModule_ExecDef(module, PyModule_GetDef(module)) ? NULL : Py_NewRef(Py_None);
}
static PyMethodDef methods[] = {{"create", create, METH_O}, {"execute", execute, METH_O}, {0}};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "_bundle", 0, -1, methods};
PyMODINIT_FUNC PyInit__bundle(void) { return PyModule_Create(&definition); }
"""
BUNDLE_FINDER = """\
import sys
from importlib.machinery import ModuleSpec
from . import _bundle
class Finder:
    create_module, exec_module = _bundle.create, _bundle.execute
    def find_spec(self, name, path, target=None):
        if name.startswith("demo._"):
            return ModuleSpec(name, self)
sys.meta_path.append(Finder())
from ._core import area
"""


def test_modules_that_are_linked_into_one_binary_do_not_start_with_it(check):
    bundle = cython_bundle(CYTHON | {"demo/_bundle.c": BUNDLE}, "demo/_bundle")
    path = wheel({INIT: BUNDLE_FINDER, **HELPERS, **bundle})
    assert import_error("import demo", path) is None
    assert check(path, "--ignore=build-path-leak").rules == {}

    path = wheel({INIT: f"from .lost import name\n{BUNDLE_FINDER}", **HELPERS, **bundle})
    assert "No module named 'demo.lost'" in import_error("import demo", path)
    assert_one_error(check(path), "module-missing", "demo.lost")
