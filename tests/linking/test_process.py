"""Libraries are loaded in one process, in the order of the imports. Each wheel is really imported too."""

import sysconfig

import pytest

from support import compiler
from support.compiler import HOST_TAG, library, module
from support.environments import plain_venv
from support.importing import import_error
from support.wheels import make_wheel

pytestmark = compiler.needs("gcc")

PYTHON = sysconfig.get_python_version()
HEAD = "import ctypes, os, sys\nHERE = os.path.dirname(__file__)\n"
IMPORT = "from . import _core\n"
OPEN = "ctypes.CDLL(os.path.join(HERE, 'lib', 'libwork.so'))\n"
OPEN_UNKNOWN = "ctypes.CDLL(os.path.join(HERE, os.environ.get('DEMO_FOLDER', 'lib'), 'libwork.so'))\n"


def work(*functions):
    return library(defines=functions or ["work"], soname="libwork.so")


def package(init, members, **options):
    return make_wheel("dist", {"demo/__init__.py": HEAD + init, **members}, tag=HOST_TAG, **options)


def off_the_path():
    return {
        "demo/_core.so": module(calls=["work"], links={"libwork.so": work()}),
        "demo/lib/libwork.so": work(),
    }


@pytest.mark.parametrize(
    ("init", "imports", "severity"),
    [
        (OPEN + IMPORT, True, None),
        (f"def prepare():\n    {OPEN}prepare()\n{IMPORT}", True, None),
        (OPEN_UNKNOWN + IMPORT, True, "warning"),
        (IMPORT + OPEN, False, "error"),
        (f"def prepare():\n    {OPEN}{IMPORT}", False, "error"),
        ("ctypes.CDLL('libm.so.6')\n" + IMPORT, False, "error"),
        (f"if sys.platform == 'win32':\n    {OPEN}{IMPORT}", False, "error"),
    ],
)
def test_only_what_earlier_code_really_loads_counts(check, init, imports, severity):
    wheel = package(init, off_the_path())
    assert (import_error("import demo", wheel) is None) == imports
    assert check(wheel).rules.get("library-unreachable") == severity


def test_a_module_that_a_function_imports_is_loaded_on_top_of_the_package(check):
    wheel = package(f"{OPEN}def run():\n    {IMPORT}", off_the_path())
    assert import_error("import demo; demo.run()", wheel) is None
    assert check(wheel).findings("library-unreachable") == []


def test_a_large_file_that_nothing_imports_changes_nothing(check):
    wheel = package(IMPORT, off_the_path() | {"demo/table.py": "#" * (5 << 20)})
    assert check(wheel).rules["library-unreachable"] == "error"


@pytest.mark.parametrize("is_packed", [True, False])
def test_a_library_for_ctypes_that_was_left_out(check, is_packed):
    wheel = package(OPEN, {"demo/lib/libwork.so" if is_packed else "demo/lib/libother.so": work()})
    assert (import_error("import demo", wheel) is None) == is_packed
    assert check(wheel).rules == ({} if is_packed else {"library-missing": "error"})


def test_a_library_that_ctypes_opens_must_find_its_own(check):
    members = {"demo/lib/libwork.so": library(links={"libleaf.so": library()}), "demo/libleaf.so": library()}
    wheel = package(OPEN, members)
    assert "libleaf.so" in import_error("import demo", wheel)
    assert check(wheel).rules == {"library-unreachable": "error"}


@pytest.mark.parametrize(
    ("init", "imports"),
    [
        ("from .old import _core\nfrom .new import _core\n", False),
        ("from .new import _core\nfrom .old import _core\n", True),
        ("if os.environ.get('DEMO_OLD'):\n    from .old import _core\nfrom .new import _core\n", True),
        ("from .new import _core\n", True),
    ],
)
def test_the_first_library_of_a_name_serves_all(check, init, imports):
    members = {}
    for folder, functions in (("old", ["work"]), ("new", ["work", "added"])):
        bundled = work(*functions)
        core = module(calls=functions, links={"libwork.so": bundled}, rpath="$ORIGIN")
        members |= {
            f"demo/{folder}/{file}": data for file, data in (("_core.so", core), ("libwork.so", bundled))
        }
        members[f"demo/{folder}/__init__.py"] = ""
    wheel = package(init, members)
    assert (import_error("import demo", wheel) is None) == imports
    messages = [(each["severity"], each["message"]) for each in check(wheel).findings("symbol-undefined")]
    expected = "1 library needs 1 symbol from libwork.so, but gets demo/old/libwork.so, which is loaded first"
    assert messages == ([] if imports else [("error", expected)])


@pytest.mark.parametrize(("theirs", "imports"), [(["work"], False), (["work", "added"], True)])
def test_a_dependency_loads_its_copy_first(check, theirs, imports):
    base_files = {"base/__init__.py": HEAD + OPEN, "base/lib/libwork.so": work(*theirs)}
    base = make_wheel("deps", base_files, name="base", tag=HOST_TAG)
    bundled = work("work", "added")
    core = module(calls=["added"], links={"libwork.so": bundled}, rpath="$ORIGIN")
    wheel = package(
        "import base\n" + IMPORT, {"demo/_core.so": core, "demo/libwork.so": bundled}, requires=["base"]
    )
    assert (import_error("import demo", wheel, base) is None) == imports
    assert check(wheel, "--with", base).rules == ({} if imports else {"symbol-undefined": "error"})


@pytest.mark.parametrize(
    ("init", "imports", "severity"),
    [
        (OPEN.replace("))", "), ctypes.RTLD_GLOBAL)") + IMPORT, True, None),
        (OPEN_UNKNOWN.replace(".so'))", ".so'), ctypes.RTLD_GLOBAL)") + IMPORT, True, "warning"),
        (IMPORT + OPEN.replace("))", "), ctypes.RTLD_GLOBAL)"), False, "error"),
        (OPEN + IMPORT, False, "error"),
        ("sys.setdlopenflags(os.RTLD_NOW | os.RTLD_GLOBAL)\nfrom . import first\n" + IMPORT, True, None),
        ("from . import first\n" + IMPORT, False, "error"),
    ],
)
def test_symbols_are_shared_from_when_a_library_is_loaded_globally(check, init, imports, severity):
    definer = {"demo/first.so": module(name="first", defines=["work"])} if "first" in init else off_the_path()
    wheel = package(init, definer | {"demo/_core.so": module(calls=["work"])})
    assert (import_error("import demo", wheel) is None) == imports
    assert check(wheel).rules.get("symbol-undefined") == severity


@pytest.mark.parametrize(
    ("init", "severity"),
    [
        ("ctypes.CDLL(os.path.join(os.environ['SDK'], 'libwork.so'))\n" + IMPORT, "warning"),
        ("ctypes.CDLL(os.path.join(os.environ['SDK'], 'libother.so'))\n" + IMPORT, "error"),
        (IMPORT + "ctypes.CDLL(os.path.join(os.environ['SDK'], 'libwork.so'))\n", "error"),
    ],
)
def test_the_code_may_find_a_library_on_the_users_machine(check, init, severity):
    wheel = package(init, {"demo/_core.so": off_the_path()["demo/_core.so"]})
    assert check(wheel).rules == {"library-missing": severity}


def base_with(leaf, needed="libleaf.so", init=""):
    """Its libbase.so calls `leaf`, in the library beside it."""
    links = {needed: library(defines=["leaf"])}
    members = {
        "base/__init__.py": init,
        "base/libbase.so": library(defines=["work"], calls=["leaf"], links=links, rpath="$ORIGIN"),
        **{f"base/{path}": library(defines=[function]) for path, function in leaf.items()},
    }
    return make_wheel("deps", members, name="base", tag=HOST_TAG)


def user_of_base():
    core = module(calls=["work"], links={"libbase.so": library()}, rpath="$ORIGIN/../base")
    return package(IMPORT, {"demo/_core.so": core}, requires=["base"])


@pytest.mark.parametrize(
    ("leaf", "rule"),
    [
        ({"libleaf.so": "leaf"}, None),
        ({}, "library-missing"),
        ({"lib/libleaf.so": "leaf"}, "library-unreachable"),
        ({"libleaf.so": "other"}, "symbol-undefined"),
    ],
)
def test_a_fault_one_step_down(check, wheelaudit, leaf, rule):
    wheel, base = user_of_base(), base_with(leaf)
    assert (import_error("import demo", wheel, base) is None) == (rule is None)
    run = check(wheel, "--with", base)
    assert run.rules == ({rule: "error"} if rule else {})
    assert all(each["message"].endswith("(in base 1.0)") for each in run.findings(rule))
    assert [trial["links"] for trial in run.json["link_trials"]] == [not rule]
    rows = wheelaudit("matrix", wheel, "--with", base, "--format", "json").json["rows"]
    assert all((row["answer"] == "yes") == (not rule) for row in rows)


@pytest.mark.parametrize(("init", "rules"), [("import base\n", {"library-missing": "error"}), ("", {})])
def test_a_pure_wheel_meets_what_its_dependency_loads(check, init, rules):
    base = base_with({}, init="import ctypes\nctypes.CDLL(__path__[0] + '/libbase.so')\n")
    wheel = make_wheel("dist", {"demo/__init__.py": init}, requires=["base"])
    assert bool(import_error("import demo", wheel, base)) == bool(rules)
    assert check(wheel, "--with", base).rules == rules


@pytest.mark.parametrize(("needed", "is_fault"), [("libleaf.so", True), ("libleaf.so.1", False)])
def test_a_dependency_may_leave_a_versioned_library_to_the_system(check, env, needed, is_fault):
    wheel, base = user_of_base(), base_with({}, needed)
    assert check(wheel, "--with", base).status == is_fault
    assert (
        env(
            plain_venv(
                "venv",
                wheel,
                base,
                site=f"lib/python{PYTHON}/site-packages",
                config=f"version = {PYTHON}.0\n",
            )
        ).status
        == is_fault
    )


def test_what_an_import_meets_is_reported_first_and_by_itself(check):
    core = library(links={"libneeded.so.1": library()})
    members = {
        "demo/_core.so": module(links={"libcore.so": core, "libalso.so.1": library()}, rpath="$ORIGIN"),
        "demo/_second.so": module(name="_second", links={"libcore.so": core}, rpath="$ORIGIN"),
        "demo/libcore.so": core,
        "demo/a_plugin.so": library(links={"libextra.so.1": library()}),
    }
    imported, others = check(package("", members)).findings("library-missing")
    assert imported["members"] == ["demo/libcore.so", "demo/_core.so"]
    assert others["members"] == ["demo/a_plugin.so"]
    assert others["message"].endswith("(not loaded by any import)")
