"""`files-dropped`, and the modules and data in `diff`."""

import pytest

from support.platforms import LINUX
from support.wheels import binary, make_sdist, make_wheel

BASE = {"demo/__init__.py": "", "demo/core.py": "A = 1\n", "demo/other.json": "[]"}
PARTS = {"demo/parts/__init__.py": "", "demo/parts/a.py": "B = 1\n", "demo/parts/deep/b.py": "C = 1\n"}
TABLES = {"demo/data/a.json": "{}", "demo/data/b.json": "[1]"}
EXTENSION = binary("elf/x86_64-plain.so")


@pytest.fixture
def compare(wheelaudit, check, project):
    def run(before, after):
        make_wheel(project / "old", BASE | before, tag=f"py3-none-{LINUX}")
        make_wheel(project / "new", BASE | after, tag=f"py3-none-{LINUX}", version="2.0")
        changes = wheelaudit("diff", "old", "new", "--format", "json").json["changes"]
        told = [
            (change["effect"], change["text"]) for change in changes if change["topic"] in ("module", "data")
        ]
        return told, check("new", "--baseline", "old")

    return run


@pytest.mark.parametrize(
    ("before", "after", "text"),
    [
        (PARTS, {}, "package dropped: demo/parts (3 modules)"),
        (TABLES, {}, "2 data files dropped in demo/data: a.json and b.json"),
        (
            TABLES | {"demo/data/__init__.py": ""},
            {"demo/data/__init__.py": ""},
            "2 data files dropped in demo/data",
        ),
        ({"demo/a.csv": "1"}, {}, "1 data file dropped in demo: a.csv; no .csv file is left"),
        (
            {"demo-1.0.data/data/share/demo/a.json": "1"},
            {},
            "1 data file dropped in .data: data/share/demo/a.json",
        ),
        ({"demo/bin/tool": binary("elf/x86_64-program-static")}, {}, "1 data file dropped in demo/bin: tool"),
        ({"demo/py.typed": ""}, {}, "no py.typed file is left"),
        ({"demo/_speedups.so": EXTENSION}, {}, "1 module dropped in demo: _speedups"),
        ({"helper.py": "D = 1\n"}, {}, "1 module dropped in the top level: helper"),
    ],
)
def test_a_loss(compare, before, after, text):
    ((effect, told),), run = compare(before, after)
    assert (effect, text in told) == ("loss", True), told
    finding = run.only("files-dropped")
    assert (finding["severity"], finding["details"]) == ("warning", [told])
    assert not any(told in finding["details"] for finding in run.findings("release-regression"))


def moved(members, old, new):
    return {path.replace(old, new): f"{content}\n" for path, content in members.items()}


@pytest.mark.parametrize(
    ("before", "after"),
    [
        (PARTS, moved(PARTS, "parts", "pieces")),
        (PARTS, {"demo/parts.py": "B = C = 1\n"}),
        ({"demo/parts.py": "B = C = 1\n"}, PARTS),
        (TABLES, moved(TABLES, "data", "tables")),
        ({"demo/a.csv": "1"}, {"demo/b.txt": "1"}),
        ({"demo/static/app.1f3a.js": "1"}, {"demo/static/app.9c2e.js": "2"}),
        (TABLES, {"demo/data/a.json": "{}"}),
        ({"demo/.cache/a.sum": "1"}, {}),
        ({"demo/_private.py": "D = 1\n"}, {}),
        ({"demo/_parts/__init__.py": "D = 1\n"}, {}),
        (moved(PARTS | TABLES, "demo/", "demo/tests/"), {}),
        ({"demo/docs/index.html": "", "demo/README.md": "", "demo/core.c": ""}, {}),
    ],
)
def test_a_change_that_is_listed_but_is_no_loss(compare, before, after):
    told, run = compare(before, after)
    assert "change" in {effect for effect, _ in told}
    assert run.findings("files-dropped") == []


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ({"demo.libs/libz-0a1b2c3d.so.1": EXTENSION}, {"demo.libs/libz-4e5f6a7b.so.1": EXTENSION}),
        ({"demo/_a.cpython-311-x86_64-linux-gnu.so": EXTENSION}, {"demo/_a.abi3.so": EXTENSION}),
        ({"1f3a__mypyc.so": EXTENSION}, {"9c2e__mypyc.so": EXTENSION}),
        ({"demo-1.0.data/scripts/tool.py": ""}, {"demo-2.0.data/scripts/tool.py": ""}),
        ({"demo/a.py": ""}, {"demo-2.0.data/purelib/demo/a.py": ""}),
    ],
)
def test_no_change(compare, before, after):
    assert compare(before, after)[0] == []


def test_gains_are_grouped_by_folder(compare):
    assert compare({}, PARTS | TABLES | {"demo/new.py": ""})[0] == [
        ("gain", "1 module added in demo: new"),
        ("gain", "package added: demo/parts (3 modules)"),
        ("gain", "2 data files added in demo/data: a.json and b.json"),
    ]


@pytest.fixture
def left_out(check, project):
    def run(only_in_sdist, wheel=BASE, root="src/", version="1.0"):
        sources = {root + path: "" for path in BASE | only_in_sdist}
        make_sdist(project / "dist", sources | {"tools/demo/a.py": ""}, version=version)
        make_wheel(project / "dist", wheel, tag=f"py3-none-{LINUX}")
        return [
            member for finding in check("dist").findings("files-dropped") for member in finding["members"]
        ]

    return run


@pytest.mark.parametrize("root", ["", "src/", "python/lib/"])
def test_modules_that_only_the_sdist_has(left_out, root):
    assert left_out(PARTS | {"demo/single.py": ""}, root=root) == [*sorted(PARTS), "demo/single.py"]


@pytest.mark.parametrize(
    "path",
    [
        "demo/tests/a.py",
        "demo/test_a.py",
        "demo/conftest.py",
        "demo/examples/a.py",
        "demo/_a.py",
        "other/a.py",
    ],
)
def test_what_an_sdist_may_have_alone(left_out, path):
    assert left_out({path: ""}) == []


def test_an_sdist_of_another_version_is_not_compared(left_out):
    assert left_out(PARTS, version="0.9") == []


def test_a_module_that_another_platforms_wheel_has(left_out, project):
    make_wheel(project / "dist", BASE | {"demo/windows.py": ""}, tag="py3-none-win_amd64")
    assert left_out({"demo/windows.py": ""}) == []


def test_a_compiled_project_keeps_build_scripts_among_its_sources(left_out):
    wheel = BASE | {"demo/compiled.so": EXTENSION, "demo/core.py": "def f():\n    from . import used\n"}
    extra = dict.fromkeys(["demo/compiled.py", "demo/generate.py", "demo/c/make.py", "demo/used.py"], "")
    assert left_out(extra | {"demo/parts/__init__.py": ""}, wheel) == [
        "demo/parts/__init__.py",
        "demo/used.py",
    ]


def test_modules_that_became_bytecode_are_not_dropped(check, project):
    modules = ["demo/__init__.py", "demo/parts/__init__.py", "demo/parts/a.py"]
    old = make_wheel(project / "old", dict.fromkeys(modules, "a = 1\n"), version="0.9")
    new = make_wheel(project / "new", {f"{name}c": b"compiled" for name in modules})
    assert check(new, "--baseline", old).rules == {}
