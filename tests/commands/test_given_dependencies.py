"""`--with` reaches `check`, `matrix` and the API."""

import pytest

import wheelaudit as api
from support.platforms import LINUX
from support.wheels import binary, make_wheel

TAG = f"py3-none-{LINUX}"


@pytest.fixture
def needy():
    """It needs libmid.so.1 from a package that it requires."""
    members = {"demo/__init__.py": "import mid\n", "demo/top.so": binary("elf/top-no-path.so")}
    return make_wheel("dist", members, tag=TAG, requires=["mid"])


@pytest.fixture
def supplier():
    members = {f"mid/{name}": binary(f"elf/{name}") for name in ("libmid.so.1", "libleaf.so.1")}
    return make_wheel("deps", {"mid/__init__.py": "", **members}, tag=TAG, name="mid")


def test_a_dependency_is_read_but_not_judged(check, needy, supplier):
    assert check(needy).findings("library-missing")
    run = check(needy, "--with", "deps")
    assert not run.findings("library-missing")
    assert [file["name"] for file in run.json["files"]] == [needy.name]


@pytest.mark.parametrize("given", [str, lambda path: [path.parent]])
def test_the_api_takes_dependencies(needy, supplier, given):
    assert "library-missing" in {finding.rule for finding in api.check(needy).findings}
    report = api.check(needy, dependencies=given(supplier))
    assert "library-missing" not in {finding.rule for finding in report.findings}


def test_matrix_says_when_a_requirement_was_given_in_vain(wheelaudit, needy, supplier):
    make_wheel("windows", {"mid/__init__.py": ""}, tag="py3-none-win_amd64", name="mid")
    assert wheelaudit("matrix", needy, "--with", "deps", "--with", "windows").err == ""
    assert "win_amd64.whl is for another platform" in wheelaudit("matrix", needy, "--with", "windows").err


def test_matrix_refuses_a_dependency_that_cannot_be_opened(wheelaudit, needy, supplier):
    supplier.write_bytes(b"")
    run = wheelaudit("matrix", needy, "--with", "deps")
    assert (run.status, supplier.name in run.err) == (2, True)


@pytest.mark.parametrize("command", ["check", "matrix"])
def test_a_dependency_that_is_not_there(wheelaudit, needy, command):
    run = wheelaudit(command, needy, "--with", "absent")
    assert (run.status, "absent" in run.err) == (2, True)
