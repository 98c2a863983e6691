"""Metadata that is wrong for any index, with the real pip as the judge."""

import subprocess
import sys

import pytest

from support.wheels import make_wheel

CODE = {"demo/__init__.py": ""}
NEVER = "os_name == 'none'"
REFUSED = {
    "operator": {"requires": ["other>=>1"]},
    "empty": {"requires": [""]},
    "behind an extra": {"requires": ["other>=1.*; extra == 'x'"]},
    "folded": {"requires": [f"other;\n {NEVER}"]},
    "comparison": {"requires": ["other; os_name ~= 'posix'"]},
    "lock-file marker": {"requires": ["other; 'x' in extras"]},
    "name": {"metadata_text": lambda text: text.replace("demo", "demo ")},
    "suffix": {"filename": "demo-1.0-py3-none-any.WHL"},
}
INSTALLED = {
    "old brackets": {"requires": [f"other (>=1) ; {NEVER}  "]},
    "on the next line": {"requires": [f"\n other; {NEVER}"]},
    "kernel": {"requires": [f"other; platform_release >= '20' and {NEVER}"]},
    "by URL": {"requires": [f"other @ https://example.org/other.zip ; {NEVER}"]},
    "unknown field": {"metadata": "Colour: blue"},
    "extra's name": {"metadata": "Provides-Extra: -x"},
    "future": {"metadata_text": lambda text: text.replace("2.4", "3.0")},
}


@pytest.mark.parametrize("case", [*REFUSED, *INSTALLED])
def test_it_is_an_error_exactly_where_pip_refuses(check, case):
    wheel = make_wheel("dist", CODE, **(REFUSED | INSTALLED)[case])
    command = [sys.executable, "-m", "pip", "--isolated", "install", "--no-index", "--dry-run", wheel]
    assert bool(subprocess.run(command, capture_output=True).returncode) == (case in REFUSED)
    expected = {"metadata-invalid": "error"} if case in REFUSED else {}
    assert check(wheel, "--ignore", "pypi-*").rules == expected


@pytest.mark.parametrize(("case", "rule"), [("operator", "pypi-metadata"), ("suffix", "pypi-filename")])
def test_pypis_refusal_keeps_its_own_rule_and_waiver(check, configure, case, rule):
    wheel = make_wheel("dist", CODE, **REFUSED[case])
    assert check(wheel).rules == {rule: "error", "metadata-invalid": "error"}
    assert check(wheel, "--select", "pypi-*").rules == {rule: "error"}
    configure(f'[[tool.wheelaudit.waive]]\nrule = "{rule}"\nreason = "a private index"')
    assert check(wheel).rules == {"metadata-invalid": "error"}


def test_a_requires_python_that_pip_ignores(check):
    wheel = make_wheel("dist", CODE, requires_python="3.9+")
    assert check(wheel).rules == {"pypi-metadata": "error"}
    assert check(wheel, "--ignore", "pypi-*").rules == {"metadata-invalid": "warning"}


@pytest.mark.parametrize(("namespace", "messages"), [("demo", 1), ("demo ; private", 1), ("demo.plugins", 0)])
def test_a_name_is_either_exclusive_or_shared(check, namespace, messages):
    wheel = make_wheel(
        "dist",
        CODE | {"demo/plugins/a.py": ""},
        metadata=f"Import-Name: demo\nImport-Namespace: {namespace}",
        metadata_text=lambda text: text.replace("2.4", "2.5"),
    )
    found = [finding["message"] for finding in check(wheel).json["findings"]]
    assert found == ["both Import-Name and Import-Namespace list demo"] * messages
