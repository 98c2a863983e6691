"""What lies at the top of a wheel whose build back end was pointed at the wrong folder."""

import pytest

from support.importing import import_error
from support.wheels import make_wheel


@pytest.mark.parametrize("member", ["src/demo/__init__.py", "__init__.py"])
def test_a_package_at_the_wrong_depth(check, project, member):
    path = make_wheel(project, {member: ""})
    assert "No module named 'demo'" in import_error("import demo", path)
    assert check(path).verdicts("stray-file") == [("warning", member)]


def test_a_src_folder_inside_the_package(check):
    assert check(make_wheel(adding={"demo/src/kernel.c": ""})).rules == {}


def test_data_that_is_named_like_a_document(check, project):
    assert check(make_wheel(project, {"demo/licenses.json": "{}"})).rules == {}
    assert check(make_wheel(project, {"demo/LICENSE.txt": ""})).rules == {"empty-wheel": "warning"}
