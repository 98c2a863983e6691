"""`name-missing`, `import-fails` and `data-missing`. Each case is also really imported."""

import pytest

from support.importing import import_error
from support.platforms import LINUX
from support.wheels import make_wheel

INIT = "demo/__init__.py"
HERE = "import os\nHERE = os.path.dirname(os.path.abspath(__file__))\n"
FOR_CHECKERS = "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from decimal import Decimal\n"

FAILING = {
    "a name that was removed": (
        "name-missing",
        {INIT: "from .core import gone\n", "demo/core.py": "kept = 1\n"},
    ),
    "an attribute": ("name-missing", {INIT: "from . import a\nb = a.gone\n", "demo/a.py": ""}),
    "a deleted name": ("name-missing", {INIT: "from .a import b\n", "demo/a.py": "b = 1\ndel b\n"}),
    "a standard name": ("name-missing", {INIT: "from collections import Mapping\n"}),
    "a base class": ("name-missing", {INIT: "import collections\nclass A(collections.Mapping): pass\n"}),
    "a cycle": (
        "name-missing",
        {INIT: "from .a import b\nc = 1\n", "demo/a.py": "from demo import c\nb = 1\n"},
    ),
    "a submodule in a cycle": (
        "name-missing",
        {
            INIT: "import demo.a\n",
            "demo/a.py": "import demo.b\nc = 1\n",
            "demo/b.py": "import demo.a\ndemo.a.c\n",
        },
    ),
    "listed in __all__": ("name-missing", {INIT: "from .a import *\n", "demo/a.py": "__all__ = ['gone']\n"}),
    "left out of __all__": (
        "import-fails",
        {INIT: "from .a import *\nb()\n", "demo/a.py": "__all__ = ['c']\nb = c = int\n"},
    ),
    "a handler of another error": (
        "name-missing",
        {INIT: "try:\n    from os import gone\nexcept OSError: pass\n"},
    ),
    "a handler that raises": (
        "module-missing",
        {INIT: "try:\n    import demo.a\nexcept ImportError:\n    raise RuntimeError('not built')\n"},
    ),
    "a fallback that fails too": (
        "module-missing",
        {INIT: "try:\n    import demo.a\nexcept ImportError:\n    import demo.b\n"},
    ),
    "a module that failed under a handler before": (
        "name-missing",
        {
            INIT: "try:\n    import demo.a\nexcept ImportError: pass\nimport demo.a\n",
            "demo/a.py": "from os import x",
        },
    ),
    "a helper": ("module-missing", {INIT: "def load(name):\n    __import__('demo.' + name)\nload('a')\n"}),
    "a loop": (
        "module-missing",
        {INIT: "import importlib\nfor a in ('.b',):\n  importlib.import_module(a, 'demo')"},
    ),
    "an annotation": ("import-fails", {INIT: f"{FOR_CHECKERS}def f(a: Decimal): pass\n"}),
    "an annotation in a model": (
        "import-fails",
        {INIT: f"{FOR_CHECKERS}import abc\nclass A(abc.ABC):\n    a: Decimal\n"},
    ),
    "a raise": (
        "import-fails",
        {INIT: "import sys\nif sys.version_info >= (3,):\n    raise OSError('no')\n"},
    ),
    "an exit": ("import-fails", {INIT: "import sys\nif sys.version_info[0] > 2:\n    sys.exit('too new')\n"}),
    "metadata": ("import-fails", {INIT: "import importlib.metadata as m\nm.version('demo-old')\n"}),
    "a file": ("data-missing", {INIT: f"{HERE}open(os.path.join(HERE, 'a.txt'))\n"}),
    "a file by its text": ("data-missing", {INIT: f"{HERE}open(f'{{HERE}}/a.txt', 'rb')\n"}),
    "a path": (
        "data-missing",
        {INIT: "from pathlib import Path\nPath(__file__).with_name('a').read_bytes()\n"},
    ),
    "a resource": ("data-missing", {INIT: "import pkgutil\npkgutil.get_data(__name__, 'data/a.txt')\n"}),
}
WORKING = {
    "postponed": {INIT: f"from __future__ import annotations\n{FOR_CHECKERS}def f(a: Decimal): pass\n"},
    "quoted": {INIT: f"{FOR_CHECKERS}def f(a: 'Decimal'): pass\n"},
    "not called": {INIT: "def f():\n    return gone\ng = lambda: gone\n"},
    "a flag": {
        INIT: "try:\n    import gone\n    HAS = True\nexcept ImportError:\n    HAS = False\nif HAS:\n    gone.a\n"
    },
    "an unknown test": {INIT: "import os\nif os.getenv('DEMO_UNSET'):\n    gone\nelse:\n    a = 1\nb = a\n"},
    "an early return": {INIT: "import os\ndef f():\n    if os.getcwd():\n        return\n    gone\nf()\n"},
    "a later round of a loop": {
        INIT: "first = True\nfor a in range(2):\n    if not first:\n        b = 1\n    first = False\nb\n"
    },
    "an earlier error": {INIT: "try:\n    int('a')\n    gone\nexcept ValueError:\n    pass\n"},
    "an unknown manager": {
        INIT: "class A:\n    __enter__ = __exit__ = lambda *a: True\nwith A():\n    import demo.gone\n"
    },
    "a cycle in a working order": {
        INIT: "c = 1\nfrom .a import b\n",
        "demo/a.py": "from demo import c\nb = 1\n",
    },
    "a cycle under a handler": {
        INIT: "try:\n    import demo.a\nexcept ImportError: pass\nc = 1\nimport demo.a\n",
        "demo/a.py": "from demo import c\n",
    },
    "made in a loop": {
        INIT: "from .a import b\n",
        "demo/a.py": "for n in 'b c'.split():\n    globals()[n] = 1\n",
    },
    "made from a list": {
        INIT: "from .a import b\n",
        "demo/a.py": "names = []\nclass A:\n    def __init__(self): names.append('b')\nA()\n"
        "for n in names:\n    globals()[n] = 1\n",
    },
    "a function from a table": {
        INIT: "from .a import sep\n",
        "demo/a.py": "import os, sys\ndef swap():\n    sys.modules[__name__] = os\n{'a': swap}['a']()\n",
    },
    "a name that __getattr__ takes apart": {
        INIT: "from .a import HAS_B\n",
        "demo/a.py": "def __getattr__(name):\n    if name[:4] == 'HAS_':\n        return 1\n    raise AttributeError",
    },
    "made by exec": {INIT: "from .a import b\n", "demo/a.py": "exec('b = 1')\n"},
    "an enumeration's members": {
        INIT: "from .a import B\n",
        "demo/a.py": "import enum\n@enum.global_enum\nclass A(enum.IntEnum):\n    B = 1\n",
    },
    "a decorator that exports": {
        INIT: "from .a import *\nb\n",
        "demo/a.py": "__all__ = ['c']\nc = 1\ndef export(f):\n    __all__.append(f.__name__)\n@export\ndef b(): pass\n",
    },
    "the caller's frame": {
        INIT: "from .tools import add\nadd()\nb\n",
        "demo/tools.py": "import sys\ndef add():\n    sys._getframe(1).f_globals['b'] = 1\n",
    },
    "a patched standard module": {
        INIT: "import collections.abc\ncollections.Mapping = collections.abc.Mapping\nfrom collections import Mapping\n"
    },
    "a name for every module": {
        INIT: "import builtins\nbuiltins.extra = 1\nimport demo.a\n",
        "demo/a.py": "extra\n",
    },
    "its own metadata": {INIT: "import importlib.metadata as m\nm.version('Demo')\n"},
    "a packed file": {INIT: f"{HERE}open(os.path.join(HERE, 'a.txt'))\n", "demo/a.txt": ""},
    "a tested file": {INIT: f"{HERE}a = HERE + '/a.txt'\nif os.path.exists(a):\n    open(a)\n"},
    "a written file": {INIT: f"{HERE}a = HERE + '/a.txt'\nopen(a, 'w').close()\nopen(a)\n"},
    "a file under a handler": {INIT: f"{HERE}try:\n    open(HERE + '/a.txt')\nexcept IOError: pass\n"},
}


@pytest.mark.parametrize("case", FAILING)
def test_an_import_that_fails(check, case):
    rule, members = FAILING[case]
    path = make_wheel(adding=members)
    assert import_error("import demo", path)
    assert check(path).rules == {rule: "error"}


@pytest.mark.parametrize("case", WORKING)
def test_a_look_alike_that_imports(check, case):
    path = make_wheel(adding=WORKING[case])
    assert import_error("import demo", path) is None
    assert check(path).rules == {}


@pytest.mark.parametrize(
    ("text", "admitted", "failing", "true_range"),
    [
        ("from typing import Self\n", ">=3.9", "on Python 3.9 and 3.10", ">=3.11"),
        ("import cgi\n", ">=3.10", "on Python 3.13 to 3.15", ">=3.10,<3.13"),
        ("A = int | None\n", ">=3.9", "on Python 3.9", ">=3.10"),
        ("def f(a: list[int]): pass\n", ">=3.8", "on Python 3.8", ">=3.9"),
        (f"{FOR_CHECKERS}a: Decimal\n", ">=3.12", "on Python 3.12 and 3.13", ">=3.14"),
    ],
)
def test_the_pythons_that_fail_and_the_range_that_would_be_true(check, text, admitted, failing, true_range):
    (finding,) = check(make_wheel(adding={INIT: text}, requires_python=admitted)).json["findings"]
    assert finding["severity"] == "error"
    assert finding["message"].endswith(failing)
    assert finding["remedy"].endswith(f"Requires-Python to {true_range}")
    assert check(make_wheel(adding={INIT: text}, requires_python=true_range)).rules == {}


@pytest.mark.parametrize(
    ("classifier", "expected"),
    [
        ("Typing :: Typed", ["note"]),
        ("Operating System :: OS Independent", ["warning"]),
        ("Operating System :: POSIX :: Linux", []),
        ("Operating System :: Microsoft :: Windows", ["error"]),
    ],
)
def test_a_module_that_only_some_systems_have(check, classifier, expected):
    run = check(make_wheel(adding={INIT: "import fcntl\n"}, metadata=[f"Classifier: {classifier}"]))
    assert [finding["severity"] for finding in run.findings("module-missing")] == expected


def test_one_run_shows_every_cause(check):
    run = check(make_wheel(adding={INIT: "import demo.a\nfrom os import b\nc\n"}))
    assert run.rules == {"module-missing": "error", "name-missing": "error", "import-fails": "error"}


@pytest.mark.parametrize(
    ("member", "text", "expected"),
    [
        ("demo/api.py", "from os import gone\n", ["warning"]),
        ("demo/api.py", "import numpy\n", ["note"]),
        ("demo/backends/__init__.py", "from os import gone\n", ["note"]),
        ("demo/tests/__init__.py", "from os import gone\n", []),
    ],
)
def test_a_module_that_the_package_does_not_import(check, member, text, expected):
    assert [
        finding["severity"] for finding in check(make_wheel(adding={member: text})).json["findings"]
    ] == expected


def test_a_module_that_the_package_imports_only_where_it_works(check):
    members = {
        INIT: "import sys\nif sys.platform == 'sunos5':\n    import demo.a\n",
        "demo/a.py": "import demo.b\n",
    }
    assert check(make_wheel(adding=members | {"demo/b.py": "from os import gone\n"})).json["findings"] == []


@pytest.mark.parametrize(("spelled", "expected"), [("other", {"name-missing": "warning"}), ("thing", {})])
def test_a_name_behind_getattr(check, spelled, expected):
    lazy = f"def __getattr__(name):\n    if name == '{spelled}':\n        return 1\n    raise AttributeError(name)\n"
    path = make_wheel(adding={INIT: "from .lazy import thing\n", "demo/lazy.py": lazy})
    assert bool(import_error("import demo", path)) == bool(expected)
    assert check(path).rules == expected


@pytest.mark.parametrize("call", ["load()\n", ""])
def test_a_file_that_a_function_opens(check, call):
    text = f"{HERE}def load(name='a.txt'):\n    with open(os.path.join(HERE, 'a.txt')): pass\n{call}"
    path = make_wheel(adding={INIT: text})
    assert "FileNotFoundError" in import_error("import demo; demo.load()", path)
    assert check(path).rules == {"data-missing": "warning"}
    assert check(make_wheel(adding={INIT: text, "demo/a.txt": ""})).rules == {}


def test_a_folder_for_dlls_that_is_not_packed(check):
    """The comparison with Wine really imports such a wheel."""
    add = "os.add_dll_directory(os.path.join(HERE, 'bin'))\n"

    def rules(code, **members):
        return check(make_wheel(adding={INIT: HERE + code, **members}, platform="win_amd64")).rules

    assert rules(add)["data-missing"] == "error"
    assert "data-missing" not in rules(add, **{"demo/bin/a.txt": ""})
    assert "data-missing" not in rules(f"if os.path.isdir(os.path.join(HERE, 'bin')): {add}")
    assert "data-missing" not in rules(f"try: {add}except OSError: pass\n")


def test_a_lazy_import_stops_only_those_who_use_it(check):
    members = {
        INIT: "lazy from .gone import a\nlazy from .b import c\nd = 1\n",
        "demo/b.py": "from demo import d\nc = d\n",
    }
    assert check(make_wheel(adding=members, requires_python=">=3.15")).verdicts("module-missing") == [
        ("warning", INIT)
    ]


@pytest.mark.parametrize(("target", "expected"), [("demo.gone", {"module-missing": "warning"}), ("demo", {})])
def test_a_start_file(check, target, expected):
    members = {INIT: "def go(): pass\n", "demo.start": f"{target}:go\n"}
    assert check(make_wheel(adding=members, requires_python=">=3.15")).rules == expected


def test_loops_and_calls_meet_a_limit(wheelaudit):
    loops = "".join(f"{' ' * depth}for a{depth} in '0123456789':\n" for depth in range(12))
    run = wheelaudit("check", make_wheel(adding={INIT: f"{loops}{' ' * 12}b = 1\nimport demo.gone\n"}))
    assert "demo.gone" in run.out
    assert "all of demo (unreadable, or past a limit)" in " ".join(run.out.split())


def test_a_public_module_for_another_system(check):
    finding = check(make_wheel(adding={"demo/keys.py": "import winreg\n"}, platform=LINUX)).only(
        "module-missing"
    )
    assert finding["severity"] == "note"
    assert finding["message"].endswith("lacks on Linux")


@pytest.mark.parametrize(("top", "severity"), [("em", "warning"), ("dem", "error")])
def test_two_letters_of_the_projects_name_do_not_make_a_module_its_own(check, top, severity):
    assert check(make_wheel(adding={f"{top}.py": "import numpy\n"})).rules == {"import-undeclared": severity}
