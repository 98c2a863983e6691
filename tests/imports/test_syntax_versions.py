"""`syntax-too-new` and `syntax-invalid`, checked against every CPython on this machine."""

import json
import subprocess

import pytest

from support.environments import plain_venv
from support.importing import import_error, interpreters
from support.platforms import LINUX
from support.wheels import make_wheel
from wheelaudit import limits
from wheelaudit.python.namespace import namespace
from wheelaudit.python.survey import invalid_syntax, survey

INIT = "demo/__init__.py"
MATCH = "match 1:\n    case 1:\n        pass\n"
ALWAYS = 4

# By the first minor version of Python 3 that compiles them.
SAMPLES = {
    ALWAYS: [
        "match = type = case = lazy = 1\nmatch[0]\nmatch (1)\nmatch -1\ntype in [1]\ntype (a)[0] = 1",
        "'x := 1'  # y := 2",
        f'"""\n{MATCH}type A = int\ndef f[T](a, /): pass\nexcept* A, B:\n"""',
        "with (a), (b) as c: pass\nwith (a) as b: pass",
        "a[b * c], a[(lambda *b: 1)()], a[lambda b, *c: 1], a[1:-1] / 2",
        "for a, *b in c: pass\ndef f():\n    return a * b, lambda a, *b: 1",
        "@a.b(c[0])\n@d  # e[0]\ndef f(a, *b, c: int = 1) -> int: pass",
        "try: pass\nexcept (A, B) as e: a, b = c\nelse: x = 1",
        "a = b if'f'else't'\nc = ' f\"{d[\"e\"]}\" t\"'",
        "from pytz.lazy import a\nx_1_000 = {\n  a: b,\n}",
    ],
    5: ["async def f(): pass"],
    6: [
        "a = f'{b}'",
        "a: int = 1",
        "a = 1_000",
        "a = f'{b:=5} {c!r:>{d}} {e == 1} {g != 2} {h:#x} {{i=}} \\N{DIGIT ONE} {j:\\x20>5}'",
        "a = f\"{b['c']} {'#'}\" + f'''{b['c']}\n{d +\n1}''' + rf'\\{e}\\N{g}'",
    ],
    7: ["from __future__ import annotations", "from __future__ import (\n  division,\n  annotations,\n)"],
    8: [
        "if (a := 1): pass",
        "a[(b := 1)], {(c := 1)}",
        "def f(a, /, b): pass",
        "def f(\n  a,\n  /,\n): pass",
        "a = lambda b, /: 1",
        "a = f'{b=}'",
        "a = F'{b = !r:>5}'",
        "def f():\n    return 1, *a",
        "def f():\n    a: int = yield",
    ],
    9: [
        "@a[0]\ndef f(): pass",
        "@a(1).b\ndef f(): pass",
        "with (a as b, c as d): pass",
        "with (\n  a() as b,\n): pass",
        "for a in *b, *c: pass",
        "{a := 1}",
    ],
    10: [MATCH, "def f():\n\tmatch (a,\n b):  # c\n\t\tcase [*d]: pass", "a[b := 1]"],
    11: ["try: pass\nexcept* A: pass", "a[*b]", "a: B[int, *C]", "def f(*a: *B): pass"],
    12: [
        "type A = int",
        "class C:\n    type A[T] = list[T]",
        "def f[T: int, *U](a=1): pass",
        "class A[T](B): pass",
        'a = f"{b["c"]}"',
        "a = rf'{b['c']}'",
        "a = f\"{'\\n'.join(b)}\"",
        'a = f"{b +\n c}"',
        'a = f"""{b  # "c\n}"""',
        'a = f"{b:{c:{d}}}"',
        'a = f"{b!r }"',
        'a = f"{f"{f"{1}"}"}"',
    ],
    13: ["def f[T = int](): pass", "type A[\n  T: list[int] = B,\n] = T", "class A[**P = ...]: pass"],
    14: ["a = t'{b}'", 'a = Rt"""b"""', "try: pass\nexcept A, B: pass", "try: pass\nexcept* a.A, B,: pass"],
}
CASES = [(minor, f"{text}\n") for minor, texts in SAMPLES.items() for text in texts]
COMPILES = """
import json, sys
def compiles(text):
    try:
        return bool(compile(text, "", "exec"))
    except SyntaxError:
        return False
print(json.dumps([compiles(text) for text in json.load(sys.stdin)]))
"""


@pytest.mark.parametrize("minor", range(5, 15))
def test_the_samples_are_what_real_interpreters_say(minor):
    if minor not in interpreters():
        pytest.skip(f"Python 3.{minor} is not installed")
    texts = [text for _, text in CASES]
    command = [interpreters()[minor], "-W", "ignore", "-c", COMPILES]
    done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True, check=True)
    assert dict(zip(texts, json.loads(done.stdout), strict=True)) == {
        text: needs <= minor for needs, text in CASES
    }


@pytest.mark.parametrize(("needs", "text"), CASES)
def test_each_sample_against_each_floor(needs, text):
    assert invalid_syntax(text.encode()) is None
    assert namespace(text.encode()) is not None
    for oldest in range(ALWAYS, 16):
        found = survey(text.encode(), (3, oldest)).too_new
        assert (found and found.needs) == ((3, needs) if needs > oldest else None), f"on 3.{oldest}"


def test_the_line_is_that_of_the_syntax_itself():
    assert survey(b"'''\n'''\ndef f(\n  a,\n  /,\n): pass\n", (3, 7)).too_new.line == 5


def test_the_finding_gives_the_line_and_the_bound_to_write(check):
    members = {INIT: "from . import a\n", "demo/a.py": f"(b := 1)\n\n{MATCH}"}
    run = check(make_wheel(adding=members, requires_python=">=3.7"))
    finding = run.only("syntax-too-new")
    assert (finding["severity"], finding["members"], finding["lines"]) == ("error", ["demo/a.py"], [3])
    assert "Python 3.7 refuses" in finding["message"]
    assert ">=3.10" in finding["remedy"]
    assert "`match` statement needs Python 3.10; demo -> demo.a" in run.out


@pytest.mark.parametrize(
    ("python", "requires_python", "fails"),
    [
        ("py3-none", ">=3.9", True),
        ("py3-none", ">=3.10", False),
        ("py3-none", ">3.9", True),
        ("py3-none", ">=3.9,!=3.9.*", False),
        ("py3-none", "", False),
        ("cp311-cp311", ">=3.8", False),
        ("cp39-abi3", ">=3.8", True),
        ("cp39-abi3", "", True),
        ("cp39-cp39", "", True),
    ],
)
def test_the_floor_comes_from_the_tags_and_requires_python(check, python, requires_python, fails):
    run = check(
        make_wheel(adding={INIT: MATCH}, platform=LINUX, python=python, requires_python=requires_python)
    )
    assert run.verdicts("syntax-too-new") == ([("error", INIT)] if fails else [])


def test_a_python_that_is_long_out_of_use_gets_a_warning(check):
    assert check(make_wheel(adding={INIT: "a = f'{1}'\n"}, requires_python=">=3")).rules == {
        "syntax-too-new": "warning"
    }


def test_an_unreached_module_gets_a_warning(check):
    members = {INIT: "def f():\n    from . import lazy\n", "demo/lazy.py": MATCH, "demo/other.py": MATCH}
    run = check(make_wheel(adding=members, requires_python=">=3.9"))
    assert run.verdicts("syntax-too-new") == [("warning", "demo/lazy.py", "demo/other.py")]


GUARD = "import sys\nif sys.version_info >= (3, 10):\n    from . import new\n"


@pytest.mark.parametrize(
    "members",
    [
        {INIT: GUARD, "demo/new.py": MATCH},
        {INIT: GUARD, "demo/new.py": "from .deeper import *\n", "demo/deeper.py": MATCH},
        {INIT: GUARD, "demo/new/__init__.py": "", "demo/new/a.py": MATCH},
        {INIT: "try:\n    from . import new\nexcept SyntaxError:\n    pass\n", "demo/new.py": MATCH},
        {"demo/_py310.py": MATCH},
        {"demo/tests/__init__.py": MATCH},
        {"demo/templates/__init__.py": MATCH},
        {"demo/cases/a.py": MATCH},
        {"demo/_vendor/__init__.py": MATCH},
        {"demo/skeleton.py": f"{{% if a %}}\n{MATCH}"},
    ],
)
def test_newer_syntax_that_is_meant(check, members):
    assert check(make_wheel(adding=members, requires_python=">=3.9")).findings("syntax-too-new") == []


def test_the_search_of_unreached_modules_says_where_it_stopped(check, monkeypatch):
    monkeypatch.setattr(limits, "UNREACHED_SOURCES_SIZE", limits.UNREACHED_SOURCES_SIZE._replace(maximum=50))
    run = check(make_wheel(adding={"demo/_a.py": MATCH, "demo/_b.py": MATCH}, requires_python=">=3.9"))
    assert run.verdicts("syntax-too-new") == [("warning", "demo/_a.py"), ("note",)]
    assert "left out 1 module" in run.out


@pytest.mark.parametrize(
    ("content", "line", "reason"),
    [
        ("a = 1\nprint 'b'\n", 2, "Python 2"),
        ('"""A\nB"""\ndef f():\nreturn\n', 4, "indented block is missing"),
        ("a = (\n", 1, "never closed"),
        ("a = 1\nb = 'c\n", 2, "never closed"),
        ("<<<<<<< HEAD\na = 1\n=======\n>>>>>>> other\n", 1, "merge conflict"),
        (b"a = 1\n\nb = 'caf\xe9'\n", 3, "not UTF-8"),
        (b"# coding: ascii\n# caf\xe9\n", 1, "not ascii"),
        (b"\xef\xbb\xbf# coding: latin-1\n", 1, "byte order mark"),
        ("a = 1\n".encode("utf-16"), 1, "UTF-16"),
        ("a = " + "(" * 5000 + ")" * 5000, 1, "nested too deeply"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_module_that_no_python_compiles(check, content, line, reason):
    path = make_wheel(adding={INIT: content})
    assert "Error" in import_error("import demo", path)
    run = check(path)
    assert (run.rules, run.only("syntax-invalid")["lines"]) == ({"syntax-invalid": "error"}, [line])
    assert reason in run.out
    assert check(make_wheel(adding={"demo/_unreached.py": content})).rules == {}


def test_a_wheel_for_python_2_is_not_parsed(check):
    assert check(make_wheel(adding={INIT: "print 'a'\n"}, python="py2-none")).findings("syntax-invalid") == []


def test_an_expression_too_deep_for_the_parser_is_no_crash(check):
    text = "a = " + "+".join("1" * 50_000) + "\nb = " + "-" * 50_000 + "1\nfrom . import a\n"
    assert check(make_wheel(adding={INIT: text}, requires_python=">=3.8")).status == 0


def test_the_remedy_is_one_that_its_reader_can_apply(check, env):
    path = make_wheel(adding={INIT: MATCH}, requires_python=">=3.9")
    site = plain_venv("venv", path, site="lib/python3.9/site-packages", config="version = 3.9.1\n")
    assert "set Requires-Python to >=3.10" in check(path).only("syntax-too-new")["remedy"]
    assert "use Python 3.10 or later" in env(site).only("syntax-too-new")["remedy"]


def test_a_large_package_is_compiled_in_full(check):
    text = "".join(f"def f{number}(a):\n    return a\n" for number in range(15_000)) + "def g():\n    break\n"
    assert check(make_wheel(adding={INIT: text})).rules == {"syntax-invalid": "error"}
