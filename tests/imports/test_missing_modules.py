"""`module-missing`, `extension-missing` and `module-unread`. Each fixture is also really imported."""

import importlib.util
import marshal
import sys
import zipfile

import pytest

from support.compiler import library, needs
from support.damage import flipped, rewrite
from support.importing import import_error
from support.platforms import LINUX
from support.wheels import binary, make_wheel
from wheelaudit import limits

INIT = "demo/__init__.py"

FAILING = {
    "relative": ({INIT: "from .parts import run\n"}, "demo.parts"),
    "absolute": ({INIT: "import demo.parts.deep as deep\n"}, "demo.parts"),
    "from the package": ({INIT: "from . import parts\n__all__ = ['parts']\nparts.run()\n"}, "demo.parts"),
    "second of several": (
        {INIT: "from . import (\n  a,  # (one)\n  b as c,\n)\n", "demo/a.py": ""},
        "demo.b",
    ),
    "from a sibling": ({INIT: "from . import a\n", "demo/a.py": "from demo import b\n"}, "demo.b"),
    "two levels up": ({INIT: "import demo.a.b\n", "demo/a/b.py": "from ..c import d\n"}, "demo.c"),
    "out of the package": ({INIT: "from ..other import a\n"}, "..other"),
    "below a plain module": ({INIT: "import demo.a.b\n", "demo/a.py": ""}, "demo.a.b"),
    "after a semicolon": ({INIT: "x = ';'; import os; import demo.a\n"}, "demo.a"),
    "continued line": ({INIT: "from demo.a \\\n    import b\n"}, "demo.a"),
    "at the end": ({INIT: "def f():\n    '''\nimport x\n'''\n\nfrom .a import b"}, "demo.a"),
    "no spaces": ({INIT: "from.a import(b)\n"}, "demo.a"),
    "letter case": ({INIT: "from .Parts import a\n", "demo/parts.py": "a = 1\n"}, "demo.Parts"),
    "only a stub": ({INIT: "from ._core import a\n", "demo/_core.pyi": "a: int\n"}, "demo._core"),
    "not in a star import": ({INIT: "from .a import *\nfrom . import b\n", "demo/a.py": "c = 1\n"}, "demo.b"),
    "only a local name": ({INIT: "def f():\n    a = 1\nfrom . import a\n"}, "demo.a"),
    "a logger is no loader": (
        {INIT: "import logging\nlogging.getLogger(__name__).info('')\nfrom .a import b\n"},
        "demo.a",
    ),
    "an application is no loader": ({INIT: "app = type(__name__)\nfrom .a import b\n"}, "demo.a"),
    "a lazy loader makes no submodule": (
        {INIT: "attach = lambda name: print\n__getattr__ = attach(__name__)\nfrom .a import b\n"},
        "demo.a",
    ),
    "only the parent's path changes": (
        {INIT: "__path__.append('')\nimport demo.a\n", "demo/a/__init__.py": "from .b import c\n"},
        "demo.a.b",
    ),
    "a function's locals": ({INIT: "def f():\n    return locals()\nfrom . import a\n"}, "demo.a"),
    "a namespace's .pth file": ({INIT: "import demo.a\n", "demo-nspkg.pth": "import sys\n"}, "demo.a"),
    "an instance's attribute": (
        {INIT: "import demo.a\n", "demo/a.py": "from . import b\ndef f(self):\n    self.b = b\n"},
        "demo.b",
    ),
    "before the path changes": (
        {INIT: "from . import a\n__path__.append('')\n", "demo/a.py": "\n\n\nimport demo.b\n"},
        "demo.b",
    ),
    "another alias": ({INIT: "import sys\nsys.modules['demo.b'] = sys\nimport demo.a\n"}, "demo.a"),
    "byte order mark": ({INIT: b"\xef\xbb\xbfimport demo.a\n"}, "demo.a"),
    "CRLF": ({INIT: b"import os\r\nfrom . import \\\r\n  a\r\n"}, "demo.a"),
    "coding line": ({INIT: "# coding: cp1251\ns = '\u0436'\nimport demo.a\n".encode("cp1251")}, "demo.a"),
    "stray byte in a comment": ({INIT: b"# caf\xe9\nimport demo.a\n"}, "demo.a"),
}
FINDER = """
import sys, importlib.util
class Finder:
    def find_spec(self, name, path, target=None):
        if name == 'demo.made':
            return importlib.util.spec_from_loader(name, self)
    def create_module(self, spec): pass
    def exec_module(self, module): pass
sys.meta_path.append(Finder())
"""
ALIASING = "import sys\ndef alias(name):\n    sys.modules[name] = sys\n"
WORKING = {
    "try": {INIT: "try:\n    from ._fast import f\nexcept ImportError:\n    f = None\n"},
    "try on one line": {INIT: "try: import os; import demo.a\nexcept ImportError: pass\n"},
    "if": {INIT: "from typing import TYPE_CHECKING\nif TYPE_CHECKING:\n    from ._types import T\n"},
    "with": {INIT: "import contextlib\nwith contextlib.suppress(ImportError):\n\timport demo.a\n"},
    "def": {INIT: "def f():\n    from . import a\n"},
    "continued in a block": {INIT: "if False:\n    from demo \\\nimport a\n"},
    "docstring": {INIT: '"""Use:\n\nfrom demo.a import b\n"""\nimport os\n'},
    "quotes in a comment": {INIT: "# '''\ns = '''\nimport demo.a\n'''\n"},
    "escaped quotes": {INIT: 's = """\\"""\nimport demo.a\n"""\nt = r"\\""\nimport os\n'},
    "template": {INIT: 'n = 1\ns = f"""{n} {{\nimport demo.a\n"""\n'},
    "assigned": {INIT: "a, (b, c) = 1, (2, 3)\nfrom . import c\n"},
    "defined in a branch": {INIT: "if True:\n    class A: pass\nfrom demo import A\n"},
    "global": {INIT: "def f():\n    global a\n    a = 1\nx = f()\nfrom . import a\n"},
    "imported": {INIT: "try:\n    from os import sep as a\nfinally:\n    from . import b\n", "demo/b.py": ""},
    "star": {INIT: "from .a import *\nfrom . import b\n", "demo/a.py": "for b in [1]: pass\n"},
    "star from outside": {INIT: "from os import *\nfrom . import sep\n"},
    "module attribute": {INIT: "from . import __file__, __path__\n"},
    "lazy loader": {INIT: "def __getattr__(name):\n    return 1\nfrom . import a\n"},
    "globals": {INIT: "globals().update(a=1)\nfrom . import a\n"},
    "filled by a helper": {
        INIT: "from .tools import fill\nfill()\nfrom . import user\n",
        "demo/tools.py": "import sys\ndef fill():\n    vars(sys.modules['demo'])['a'] = 1\n",
        "demo/user.py": "from . import a\n",
    },
    "set by a sibling": {
        INIT: "from . import first, second\n",
        "demo/first.py": "import demo\ndemo.a = 1\n",
        "demo/second.py": "from . import a\n",
    },
    "alias": {INIT: "import sys, json\nsys.modules['demo.alias'] = json\nfrom demo.alias import dumps\n"},
    "computed alias": {INIT: "import sys\nsys.modules[__name__ + '.a'] = sys\nfrom .a import argv\n"},
    "alias made elsewhere": {
        INIT: "try:\n    from . import compat\nfinally:\n    pass\nfrom .a import argv\n",
        "demo/compat.py": "import sys\nfor name in 'ab':\n    sys.modules.setdefault(f'demo.{name}', sys)\n",
    },
    "changed path": {INIT: "__path__.append(__path__[0] + '/real')\nimport demo.a\n", "demo/real/a.py": ""},
    "path changed earlier": {
        INIT: "\n__path__ += [__path__[0] + '/real']\nfrom . import a\n",
        "demo/a.py": "import demo.b\n",
        "demo/real/b.py": "",
    },
    "import hook": {INIT: "from . import finder\nimport demo.made\n", "demo/finder.py": FINDER},
    "moves, as in six": {
        INIT: "from .six.moves import argv\n",
        "demo/six.py": "import sys\nsys.modules[__name__ + '.moves'] = sys\n",
    },
    "folder with no __init__": {INIT: "from .parts import a\nimport demo.data\n", "demo/parts/a.py": ""}
    | {"demo/data/table.json": "{}"},
    "a cycle": {INIT: "from . import a\n", "demo/a.py": "from . import b\n", "demo/b.py": "import demo.a\n"},
    "after an exit": {INIT: "import sys\nsys.exit()\nimport demo.a\n"},
    "after a bracket in a block": {INIT: "if (0 and\n1): x = 1; import demo.a\n"},
    "combining marks": {INIT: "import demo.\u0928\u093e\u092e\n", "demo/\u0928\u093e\u092e.py": ""},
    "a ligature": {INIT: "from .\ufb01le import a\n", "demo/file.py": "a = 1\n"},
    "a .pth file": {INIT: "import demo.a\n", "demo.pth": "import sys; sys.modules['demo.a'] = sys\n"},
    "sys by another name": {INIT: "import sys as s\ns.modules[\n  'demo.a'\n] = s\nimport demo.a\n"},
    "modules by another name": {INIT: "import sys\nall = sys.modules\nall['demo.a'] = sys\nimport demo.a\n"},
    "alias in a module that is not followed": {
        INIT: "__import__('demo.compat')\nimport demo.a\n",
        "demo/compat.py": "import sys\nsys.modules['demo.a'] = sys\n",
    },
    "hook that is called": {
        INIT: "from .tools import set_up as _set_up\n_set_up()\nimport demo.a\n",
        "demo/tools.py": f"{ALIASING}def set_up():\n    alias('demo.a')\n",
    },
    "backport of a standard module": {INIT: "import enum\n", "enum/__init__.py": "from .gone import a\n"},
    "named like a standard module": {INIT: "import email.utils\n", "email/__init__.py": ""},
    "private and unreached": {"demo/_unused.py": "from .gone import a\n"},
    "stray folder": {"other_src/lib/other/__init__.py": "from .gone import a\n"},
}


@pytest.mark.parametrize("case", FAILING)
def test_an_import_that_fails(check, case):
    members, name = FAILING[case]
    path = make_wheel(adding=members)
    assert "Error" in import_error("import demo", path)
    finding = check(path).only("module-missing")
    assert finding["severity"] == "error"
    assert f"imports {name}," in finding["message"]


@pytest.mark.parametrize("case", WORKING)
def test_a_look_alike_that_imports(check, case):
    path = make_wheel(adding=WORKING[case])
    assert import_error("import demo", path) is None
    assert check(path).rules == {}


def test_a_hook_that_nothing_calls_supplies_nothing(check):
    path = make_wheel(adding={INIT: "from .tools import alias\nimport demo.a\n", "demo/tools.py": ALIASING})
    assert "demo.a" in import_error("import demo", path)
    assert check(path).rules == {"module-missing": "error"}


def test_a_call_of_a_builtin_adds_no_name(check):
    path = make_wheel(adding={INIT: "int()\nimport demo.a\n", "demo/a.py": "from . import b\n"})
    assert check(path).verdicts("module-missing") == [("error", "demo/a.py")]


def test_modules_that_are_only_bytecode(check, project):
    bytecode = importlib.util.MAGIC_NUMBER + bytes(12) + marshal.dumps(compile("", "", "exec"))
    members = {
        INIT: "import demo.a\n",
        "demo/a.pyc": bytecode,
        "demo/b/__init__.pyc": bytecode,
        "demo/b/c.pyc": bytecode,
    }
    this_python = "=={}.{}.*".format(*sys.version_info)
    path = make_wheel(project, members, requires_python=this_python)
    assert import_error("import demo.b.c", path) is None
    assert check(path).rules == {}
    assert (
        "bytecode is for another Python"
        in check(make_wheel(project, members)).only("module-missing")["message"]
    )
    leftovers = {"demo/__init__.pyc": bytecode, "demo/old.pyc": bytecode}
    assert check(make_wheel(project, members | leftovers)).only("stray-file")["members"] == list(leftovers)


@pytest.mark.parametrize(
    "declaration",
    [
        "__path__ = __import__('pkgutil').extend_path(__path__, __name__)\n",
        "try:\n    import pkg_resources\n    pkg_resources.declare_namespace(__name__)\nexcept ImportError: pass\n",
    ],
)
def test_a_namespace_with_an_init(check, project, declaration):
    members = {
        "space/__init__.py": declaration,
        "space/demo/__init__.py": "import space.other, space.demo.gone\n",
    }
    path = make_wheel(project, members, name="space-demo", requires=["unheard-of"])
    other = make_wheel(project, {"space/other.py": ""}, name="unheard-of")
    assert "space.demo.gone" in import_error("import space.demo", path, other)
    finding = check(path).only("module-missing")
    assert finding["severity"] == "error"
    assert "imports space.demo.gone," in finding["message"]


def test_a_namespace_that_no_requirement_adds_to(check, project):
    path = make_wheel(project, {"space/demo/__init__.py": "import space.other\n"}, name="space-demo")
    assert "space.other" in import_error("import space.demo", path)
    run = check(path)
    assert run.rules == {"import-undeclared": "error"}
    assert "imports space.other," in run.only("import-undeclared")["message"]


def test_a_wheel_for_python_2_is_not_judged_by_python_3(check):
    path = make_wheel(adding={INIT: "import urllib2\nprint 'a'\n"}, tag="py2-none-any")
    assert check(path).rules == {}


def test_async_is_a_name_before_python_3_7(check):
    members = {INIT: "async = 1\n"}
    assert check(make_wheel(adding=members, requires_python="==3.6.*")).rules == {}
    assert check(make_wheel(adding=members, requires_python=">=3.6")).rules == {"syntax-invalid": "error"}


def test_the_chain_and_the_line_are_given(check, wheelaudit):
    path = make_wheel(
        adding={INIT: "from .core import run\n", "demo/core.py": '"""A\nB"""\nfrom demo.parts import run\n'}
    )
    finding = check(path).only("module-missing")
    assert (finding["members"], finding["lines"]) == (["demo/core.py"], [3])
    assert "demo -> demo.core -> demo.parts" in wheelaudit("check", path).out


@pytest.mark.parametrize(("length", "words"), [(150, "demo -> ... -> demo.m146"), (3000, "past a limit)")])
def test_a_long_chain_is_shortened_and_meets_a_limit(wheelaudit, length, words):
    members = {f"demo/m{number}.py": f"from .m{number + 1} import a\n" for number in range(length)}
    run = wheelaudit("check", make_wheel(adding={INIT: "import demo.m0\n", **members}))
    assert words in " ".join(run.out.split())


def test_a_script_reaches_modules_too(check):
    members = {"demo/cli.py": "from .gone import a\ndef main(): pass\n"}
    run = check(make_wheel(adding=members, entry_points="[console_scripts]\ntool = demo.cli:main\n"))
    assert run.verdicts("module-missing") == [("error", "demo/cli.py")]
    assert "the script tool -> demo.cli -> demo.gone" in run.out


def test_newer_syntax_than_the_hosts_hides_no_import(check):
    text = 'type A[T = int] = list[T]\ns = f"{d["a"]:{"#"}}" + t"{1}"\nfrom .gone import a\n'
    assert check(make_wheel(adding={INIT: text}, requires_python=">=3.14")).rules == {
        "module-missing": "error"
    }


def test_packages_in_the_data_folder(check, project):
    path = make_wheel(
        project, {"demo-1.0.data/purelib/demo/__init__.py": "import demo.a, demo.b\n", "demo/a.py": ""}
    )
    assert "imports demo.b," in check(path).only("module-missing")["message"]


def test_a_namespace_is_shared_but_its_packages_are_not(check, project):
    members = {"space/demo/__init__.py": "import space.other\nfrom . import gone\n"}
    path = make_wheel(project, members, name="space-demo", requires=["space-other"])
    finding = check(path).only("module-missing")
    assert finding["severity"] == "error"
    assert "imports space.demo.gone," in finding["message"]


def test_a_folder_that_a_requirement_shares(check, project):
    path = make_wheel(adding={INIT: "import demo.base\n"}, requires=["demo-base"])
    has_it = make_wheel(project / "has", {"demo/base.py": ""}, name="demo-base")
    lacks_it = make_wheel(project / "lacks", {"demo_base.py": ""}, name="demo-base")
    assert import_error("import demo", path, has_it) is None
    assert check(path).verdicts("module-missing") == [("note", INIT)]
    assert check(path, "--with", has_it).verdicts("module-missing") == []
    assert check(path, "--with", lacks_it).verdicts("module-missing") == [("error", INIT)]


def test_another_wheel_of_the_project_supplies_nothing(check):
    whole, lacking = (
        make_wheel(adding={INIT: "import demo.a\n", "demo/a.py": ""}),
        make_wheel(adding={INIT: "import demo.a\n"}, platform=LINUX),
    )
    assert check(whole, lacking).only("module-missing")["file"] == lacking.name


@pytest.mark.parametrize("requirement", ["requests", "unheard-of"])
def test_other_requirements_share_no_folder(check, requirement):
    path = make_wheel(adding={INIT: "import demo.base\n"}, requires=[requirement])
    assert check(path).verdicts("module-missing") == [("error", INIT)]


REGISTERS_MODULES = """
void *PyImport_AddModule(const char *), *PyModuleDef_Init(void *);
static struct { long count; void *base[4]; const char *name; void *rest[8]; } definition = {1, {0}, "_core"};
void *PyInit__core(void) {
    PyImport_AddModule("demo._core.inner");
    PyImport_AddModule("demo.beside");
    return PyModuleDef_Init(&definition);
}
"""


@needs("gcc")
@pytest.mark.parametrize(
    ("members", "works", "severities"),
    [
        ({INIT: "from ._core.inner import __name__\n"}, True, []),
        ({INIT: "from ._core import *\nimport demo.beside\n"}, True, []),
        ({INIT: "from . import _core\nimport demo._other\n", "demo/_other.pyi": ""}, False, ["error"]),
    ],
)
def test_what_an_extension_module_may_register(check, members, works, severities):
    path = make_wheel(adding={"demo/_core.so": library(REGISTERS_MODULES)} | members, platform=LINUX)
    assert (import_error("import demo", path) is None) == works
    assert [finding["severity"] for finding in check(path).findings("module-missing")] == severities


OPTIONAL_EXTENSION = {INIT: "try:\n    from . import _speedups\nexcept ImportError:\n    pass\n"}


def test_an_optional_extension_that_was_not_built(check):
    run = check(make_wheel(adding=OPTIONAL_EXTENSION, platform=LINUX))
    assert run.rules == {"extension-missing": "warning"}
    assert "demo._speedups" in run.only("extension-missing")["message"]


def test_a_fallback_that_binds_the_name_does_not_hide_it(check):
    text = "try:\n    from . import _speedups\nexcept ImportError:\n    _speedups = None\n"
    assert check(make_wheel(adding={INIT: text}, platform=LINUX)).rules == {"extension-missing": "warning"}


def test_optional_imports_that_are_no_failed_build(check):
    assert check(make_wheel(adding=OPTIONAL_EXTENSION)).rules == {}
    assert (
        check(
            make_wheel(
                adding=OPTIONAL_EXTENSION | {"demo/libdemo.so": binary("elf/x86_64-plain.so")}, platform=LINUX
            )
        ).rules
        == {}
    )
    assert (
        check(
            make_wheel(adding={INIT: "def f():\n    from . import a, f\n", "demo/a.py": ""}, platform=LINUX)
        ).rules
        == {}
    )


@pytest.mark.parametrize(
    "text", ["#" * limits.SOURCE_SIZE.maximum + "\n", "# coding: other\n", "# coding: hex\n"], ids=len
)
def test_a_reached_module_that_is_not_read(check, text):
    reached = check(
        make_wheel(adding={INIT: "from .big import a\n", "demo/big.py": text}), "--select", "stray-file"
    )
    assert reached.verdicts("module-unread") == [("warning", "demo/big.py")]
    assert check(make_wheel(adding={"demo/big.py": text})).rules == {}


def test_the_modules_past_the_limit_for_all_are_unread(check, monkeypatch):
    monkeypatch.setattr(limits, "SOURCES_SIZE", limits.SOURCES_SIZE._replace(maximum=100))
    members = {INIT: "import demo.first, demo.last\n", "demo/first.py": "#" * 50, "demo/last.py": "#" * 51}
    assert check(make_wheel(adding=members)).verdicts("module-unread") == [("warning", "demo/last.py")]


def test_a_damaged_module_is_not_also_called_unread(check):
    path = make_wheel(adding={INIT: "MARK = 1\n"}, compression=zipfile.ZIP_STORED)
    rewrite(path, lambda data: flipped(data, data.index(b"MARK")))
    assert check(path).rules == {"archive-corrupt": "error"}


def test_a_name_that_a_star_may_bring_from_an_extension_module(check):
    members = {
        INIT: "from .demo import *\nfrom . import user\n",
        "demo/user.py": "from demo import compiled_name\n",
        "demo/demo.so": binary("elf/ext-api.so"),
    }
    assert check(make_wheel(adding=members, platform=LINUX), "--select", "module-*").rules == {}
