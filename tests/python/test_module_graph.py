"""What the graph of modules tells the linking rules."""

import pytest

from wheelaudit.python.graph import ModuleGraph
from wheelaudit.python.source import Source
from wheelaudit.python.tree import ModuleFile

INIT = "demo/__init__.py"


def graph(files):
    """A file whose text is None is a binary, or a source that was not read."""
    sources = {path: text and Source.from_bytes(text.encode()) for path, text in files.items()}
    return ModuleGraph({path: ModuleFile(path, source) for path, source in sources.items()}, project="demo")


def test_extension_modules_are_listed_in_the_order_of_their_import():
    extensions = ["demo/_z.abi3.so", "demo/sub/_y.pyd", "demo/_x.so"]
    sources = {INIT: "from . import a, _x\n", "demo/a.py": "import demo._z\nfrom .sub._y import f\n"}
    assert graph(sources | dict.fromkeys([*extensions, "demo/_unused.so"])).reached_extensions == extensions


@pytest.mark.parametrize(
    ("text", "answer"),
    [
        ("from ._core import f\n", "always"),
        (
            "try:\n    from . import (\n        _core,  # Fast.\n    )\nexcept ImportError:\n    pass\n",
            "sometimes",
        ),
        ("def f():\n    import demo._core.inner\n", "sometimes"),
        ("'''\nimport demo._core\n'''\n", "never"),
        ("import ctypes, _core\nctypes.CDLL('_core.so')\n", "never"),
    ],
)
def test_how_a_bare_library_is_imported(text, answer):
    assert graph({INIT: text, "demo/_core.so": None}).how_imported("demo/_core.so") == answer


def test_a_library_that_another_file_shadows_is_never_imported():
    libraries = ["demo/a.abi3.so", "demo/a.so", "demo/b.so"]
    modules = graph({INIT: "from . import a, b\n", "demo/b/__init__.py": "#"} | dict.fromkeys(libraries))
    assert [modules.how_imported(path) for path in libraries] == ["always", "never", "never"]


@pytest.mark.parametrize(
    ("text", "true"),
    [
        ("ctypes.CDLL(path)", {"preloads_libraries"}),
        ("ctypes.cdll.LoadLibrary(path)", {"preloads_libraries"}),
        ("ffi.dlopen(path)", {"preloads_libraries"}),
        ("torch.ops.load_library(path)", {"preloads_libraries"}),
        ("tf.load_op_library(path)", {"preloads_libraries"}),
        ("importlib.util.spec_from_file_location(name, path)", {"preloads_libraries"}),
        ("CDLL(path, mode=RTLD_GLOBAL)", {"preloads_libraries", "shares_symbols"}),
        ("sys.setdlopenflags(flags)", {"shares_symbols"}),
        ("os.add_dll_directory(path)", {"adds_dll_folders"}),
        ("os.environ['PATH'] += path", {"adds_dll_folders"}),
        ("os.environ['HOME']  # Not CDLL, add_dll_directory or RTLD_GLOBAL.", set()),
        (None, {"preloads_libraries", "adds_dll_folders", "shares_symbols"}),
    ],
)
def test_what_any_of_the_code_may_do(text, true):
    modules = graph({INIT: "#", "demo/unreached.py": text})
    questions = ("preloads_libraries", "adds_dll_folders", "shares_symbols")
    assert {question for question in questions if getattr(modules, question)} == true


def test_mentions():
    modules = graph({INIT: "#", "demo/a.py": "load('libdemo.so')", "demo/unread.py": None})
    assert (modules.mentions("libdemo"), modules.mentions("libother")) == (True, False)


def test_outside_imports():
    modules = graph(
        {INIT: "import os.path, demo.a\ndef f():\n    import torch\n", "demo/a.py": "from b import c"}
    )
    assert modules.outside_imports == {"os", "b"}
    assert modules.all_outside_imports == {"os", "b", "torch"}
