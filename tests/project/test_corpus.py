"""Widely used wheels have exactly the errors that independent tools confirm. Opt in with `-m corpus`."""

import pytest

from published import PINS, fetch


@pytest.mark.corpus
@pytest.mark.parametrize("name", PINS["sha256"])
def test_published_wheel_has_only_its_confirmed_errors(check, name):
    # Many of these projects have a raised size limit.
    findings = check(fetch(name), "--ignore", "pypi-size").json["findings"]
    members = {}
    for finding in findings:
        if finding["severity"] == "error":
            members.setdefault(finding["rule"], set()).update(finding["members"])
    assert {rule: len(each) for rule, each in members.items()} == PINS["errors"].get(name, {})
