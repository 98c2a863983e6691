"""Imports that go on into dependencies: with `--with`, in `matrix`, and in `env`."""

import pytest

from support.environments import plain_venv
from support.importing import import_error
from support.wheels import make_wheel

INIT = "demo/__init__.py"


@pytest.fixture
def base(project):
    def make(version, text, **options):
        return make_wheel(
            project / "with", {"base/__init__.py": text}, name="base", version=version, **options
        )

    return make


def test_the_versions_that_lack_a_name(check, base):
    path = make_wheel(adding={INIT: "\nfrom base import thing\n"}, requires=["base"])
    lacking = [base("1.0", ""), base("1.1", "")]
    having = base("2.0", "thing = 1\n")
    assert [bool(import_error("import demo", path, each)) for each in (*lacking, having)] == [
        True,
        True,
        False,
    ]
    finding = check(path, "--with", having.parent).only("name-missing")
    assert (finding["severity"], finding["members"], finding["lines"]) == ("error", [INIT], [2])
    assert "base.thing, which base 1.0 and 1.1 lack" in finding["message"]
    assert check(path, "--with", having).rules == {}


def test_a_failure_inside_a_dependency(check, wheelaudit, base):
    path = make_wheel(adding={INIT: "import base\n"}, requires=["base"])
    broken = base("1.0", "from collections import Mapping\n")
    assert "(in base 1.0)" in check(path, "--with", broken).only("name-missing")["message"]
    assert "demo -> base" in wheelaudit("check", path, "--with", broken).out


def test_a_package_that_only_an_extra_brings(check, base):
    path = make_wheel(adding={INIT: "import base\n"}, requires=["base; extra == 'all'"])
    assert "the extra `all`" in check(path, "--with", base("1.0", "")).only("import-undeclared")["message"]


def test_the_verdict_names_a_requirement_that_was_not_read(check, base):
    path = make_wheel(adding={INIT: "from base import thing\n"}, requires=["base"])
    assert any("Not tried with base" in sentence for sentence in check(path).json["left_out"])
    assert not check(path, "--with", base("1.0", "thing = 1\n")).json.get("left_out")


@pytest.mark.parametrize(
    ("text", "python", "platform", "answer"),
    [
        ("from typing import Self\n", "3.10", "win_amd64", "no"),
        ("from typing import Self\n", "3.11", "win_amd64", "yes"),
        ("import fcntl\n", "3.11", "win_amd64", "no"),
        ("import fcntl\n", "3.11", "macosx_14_0_arm64", "yes"),
    ],
)
def test_matrix_gives_the_same_answers(wheelaudit, text, python, platform, answer):
    path = make_wheel(adding={INIT: text}, requires_python=">=3.10")
    run = wheelaudit("matrix", path, "--python", python, "--platform", platform, "--format", "json")
    assert [row["answer"] for row in run.json["rows"]] == [answer]


@pytest.mark.parametrize(
    ("text", "expected"), [("import base\n", ("error", "demo-1.0")), ("", ("warning", "base-1.0"))]
)
def test_a_broken_requirement_is_told_once_for_whoever_imports_it(wheelaudit, base, text, expected):
    path = make_wheel(adding={INIT: text}, requires=["base"])
    venv = plain_venv("venv", path, base("1.0", "from os import gone\n"))
    finding = wheelaudit("env", venv, "--format", "json").only("name-missing")
    assert (finding["severity"], finding["file"]) == expected
    assert "is sound" not in wheelaudit("env", venv).out


def test_a_module_on_disk_that_no_record_lists(wheelaudit):
    site = plain_venv("venv", make_wheel(adding={INIT: "import demo.local, helper\n"}))
    assert wheelaudit("env", "venv", "--format", "json").rules.keys() == {
        "module-missing",
        "import-undeclared",
    }
    (site / "demo/local.py").touch()
    (site / "helper.py").touch()
    assert wheelaudit("env", "venv", "--format", "json").rules == {}
