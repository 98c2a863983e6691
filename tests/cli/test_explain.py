import re
import subprocess
import sys

import pytest

from support.wheels import FIXTURES
from wheelaudit.rules.engine import describe_rules

RULES = describe_rules()


@pytest.mark.parametrize("rule", RULES.values(), ids=RULES)
def test_every_rule_is_explained(wheelaudit, rule):
    assert re.fullmatch(r"[^\n]+\.", rule.summary)
    assert rule.explanation.endswith(".")
    run = wheelaudit("explain", rule.id)
    assert run.status == 0
    assert rule.severity in run.out
    assert "".join(rule.explanation.split()) in "".join(run.out.split())


def test_without_a_rule_all_are_listed(wheelaudit):
    assert set(RULES) <= set(wheelaudit("explain").out.split())


def test_unknown_rule(wheelaudit):
    run = wheelaudit("explain", "libary-missing")
    assert (run.status, run.out) == (2, "")
    assert "did you mean library-missing" in run.err


def test_rules_page_is_current(wheelaudit):
    page = (FIXTURES.parent / "docs/rules.md").read_text(encoding="utf-8")
    generated = wheelaudit("explain", "--format", "markdown").out
    assert page == generated, "run: wheelaudit explain --format markdown --output docs/rules.md"


@pytest.mark.parametrize("arguments", [[], ["fast-math"], ["--format", "markdown"]])
def test_python_without_docstrings(arguments):
    command = [sys.executable, "-B", "-OO", "-m", "wheelaudit", "explain", *arguments]
    result = subprocess.run(command, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (0, "")
    assert "fast-math" in result.stdout
    assert "-OO" in result.stdout
