"""Which of the given distributions go together, as an installer would choose."""

import itertools
from pathlib import Path

import pytest

from support.environments import mark_editable, plain_venv, write
from support.platforms import LINUX
from support.wheels import binary, make_wheel

FAILS = {"symbol-undefined": "error"}


def user(*requires, python="cp312-cp312"):
    members = {
        "demo/__init__.py": "import base\nfrom . import demo\n",
        "demo/demo.so": binary("elf/ext-api.so"),
    }
    return make_wheel("dist", members, tag=f"{python}-{LINUX}", requires=requires)


def base(age, version="1.0", folder="deps", python="cp312-cp312"):
    init = "import ctypes\nctypes.CDLL(__path__[0] + '/libapi.so')\n"
    members = {"base/__init__.py": init, "base/libapi.so": binary(f"elf/libapi-{age}.so")}
    return make_wheel(folder, members, name="base", version=version, tag=f"{python}-{LINUX}")


def pure(name, version="1.0", requires=(), folder="deps"):
    return make_wheel(folder, {f"{name}/__init__.py": ""}, name=name, version=version, requires=requires)


def tried(run):
    return sorted((trial["version"], trial["links"]) for trial in run.json.get("link_trials", []))


@pytest.mark.parametrize("installed", [False, True])
def test_two_builds_of_one_version_are_both_tried_in_any_order(check, installed):
    user("base")
    for age in ("old", "new"):
        wheel = base(age, folder=f"{age}-wheel" if installed else age)
        if installed:
            plain_venv(age, wheel)
    one, other = (check("dist", "--with", a, "--with", b) for a, b in itertools.permutations(["old", "new"]))
    assert (one.rules, tried(one)) == (FAILS, [("1.0", False), ("1.0", True)])
    assert one.json == other.json


@pytest.mark.parametrize(
    "second", ["base", "base<3", "base; extra == 'test'", "base>=1; sys_platform == 'linux'"]
)
def test_all_lines_for_a_project_hold_at_once(check, second):
    base("old", "1.0"), base("new", "2.0")
    assert tried(check(user("base>=2", second), "--with", "deps")) == [("2.0", True)]


def test_extras_that_exclude_each_other_admit_a_version_each(check):
    base("old", "1.0"), base("new", "2.0"), base("new", "3.0")
    run = check(user("base==1.0; extra == 'a'", "base==2.0; extra == 'b'"), "--with", "deps")
    assert tried(run) == [("1.0", False), ("2.0", True)]


@pytest.mark.parametrize(
    ("pins", "expected"),
    [
        ({"1.0": "base==2.0"}, [("2.0", True)]),
        ({"1.0": "base==1.0"}, [("1.0", False)]),
        ({"1.0": "base==1.0", "2.0": "base==2.0"}, [("1.0", False), ("2.0", True)]),
        ({"1.0": "base==2.0", "2.0": "base==3.0"}, [("2.0", True)]),
        ({"1.0": "base==2.0; sys_platform == 'win32'"}, [("1.0", False), ("2.0", True)]),
    ],
)
def test_the_pins_of_a_requirement_count(check, pins, expected):
    base("old", "1.0"), base("new", "2.0")
    for version, pin in pins.items():
        pure("mid", version, [pin])
    assert tried(check(user("base", "mid"), "--with", "deps")) == expected


def test_an_extra_cannot_pin_away_what_the_wheel_needs(check):
    base("new", "2.0"), pure("mid", requires=["base<2"])
    assert tried(check(user("base>=2", "mid; extra == 'old'"), "--with", "deps")) == [("2.0", True)]


def test_each_environment_serves_its_own_python(check):
    for digits, age in (("311", "new"), ("312", "old")):
        python = f"cp{digits}-cp{digits}"
        user("base", python=python)
        site = f"lib/python3.{digits[1:]}/site-packages"
        plain_venv(f".tox/{digits}", base(age, python=python), site=site, config="home = /usr/bin\n")
    (finding,) = check("dist", "--with", ".tox").findings("symbol-undefined")
    assert "cp312" in finding["file"]


def test_an_environment_stays_whole(check):
    plain_venv("venv", base("old", folder="wheels"), pure("mid", requires=["base>=2"], folder="wheels"))
    assert check(user("base", "mid"), "--with", "venv").rules == FAILS


def test_a_wheel_fills_what_an_environment_lacks(check):
    plain_venv("venv", pure("mid", requires=["base"], folder="wheels"))
    assert check(user("mid"), "--with", "venv", "--with", base("old")).rules["symbol-undefined"] == "error"


def test_a_wheel_of_the_run_replaces_its_installed_forerunner(check):
    plain_venv("venv", base("old", folder="wheels"))
    user("base"), base("new", "2.0", folder="dist")
    assert check("dist", "--with", "venv").rules == {}


def test_an_unrelated_fault_in_an_environment_is_no_error(check):
    plain_venv("venv", base("new"))
    Path("venv/lib/python3.12/site-packages/junk-1.0.dist-info").mkdir()
    assert check(user("base"), "--with", "venv").rules == {}


def test_an_editable_dependency_may_hold_anything(check):
    plain_venv("venv", make_wheel("deps", {"base.pth": "/src\n"}, name="base"))
    assert check(user("base"), "--with", "venv").rules["library-missing"] == "error"
    mark_editable(Path("venv/lib/python3.12/site-packages/base-1.0.dist-info"))
    assert check(user("base"), "--with", "venv").status == 0


@pytest.mark.parametrize(
    "requires", [[], ["other; python_version < '3.9'"], ["other; sys_platform == 'nothing'"]]
)
def test_what_no_wheel_needs_is_not_passed_over(check, requires):
    wheel = make_wheel("dist", {"demo/__init__.py": ""}, requires=requires, requires_python=">=3.8")
    plain_venv("venv", wheel, pure("other"))
    assert check(wheel, "--with", "venv").json["findings"] == []


def test_an_environment_for_another_python_is_passed_over(check):
    plain_venv("venv", pure("base"))
    run = check(user("base", python="cp311-cp311"), "--with", "venv")
    assert run.only("dependency-passed-over")["details"] == ["is installed for another Python"]


def test_a_pth_file_adds_a_folder_of_distributions(env):
    wheel = make_wheel("dist", {"demo/__init__.py": "import other\n"}, requires=["other"])
    plain_venv("venv", wheel)
    plain_venv("venv", pure("other"), site="extra")
    assert env("venv").rules["requirement-unmet"] == "error"
    write("venv/lib/python3.12/site-packages/extra.pth", "../../../extra\n")
    assert env("venv").rules == {}
