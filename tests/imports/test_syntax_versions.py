"""`syntax-too-new` and `syntax-invalid`."""

import pytest

from support.environments import plain_venv
from support.importing import import_error
from support.platforms import LINUX
from support.syntax import MATCH, REFUSED
from support.wheels import make_wheel
from wheelaudit import limits

INIT = "demo/__init__.py"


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


@pytest.mark.parametrize(("content", "line", "reason"), REFUSED, ids=lambda value: str(value)[:24])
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


ON_WINDOWS = "import sys\nif sys.platform == 'win32':\n    from . import windows\n"


def test_the_floor_is_that_of_the_newest_syntax_on_any_system(check):
    members = {INIT: ON_WINDOWS, "demo/windows.py": "type A = int\n", "demo/_other.py": MATCH}
    path = make_wheel(
        adding=members, requires_python=">=3.9", metadata="Classifier: Operating System :: OS Independent"
    )
    findings = check(path).findings("syntax-too-new")
    assert {member for finding in findings for member in finding["members"]} == members.keys() - {INIT}
    assert {finding["remedy"] for finding in findings} == {
        "write it in older syntax, or set Requires-Python to >=3.12"
    }


def test_a_broken_module_for_one_system_is_to_be_corrected(check):
    run = check(make_wheel(adding={INIT: ON_WINDOWS, "demo/windows.py": "a = (\n"}))
    assert run.only("syntax-invalid")["remedy"] == "correct the file, and save it as UTF-8"
