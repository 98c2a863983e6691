"""Every format says what was left out, and claims no more than was checked."""

import json
import shutil

import pytest

from support.hostile import HOSTILE, runner_commands
from support.samples import GOOD, LINUX_WHEEL
from support.wheels import make_wheel

FORMATS = ["text", "json", "markdown", "github", "sarif", "html"]


@pytest.fixture
def changed_wheel(wheelaudit, project):
    """The arguments of a `verify` whose only wheel has changed since it was listed."""
    shutil.copy(GOOD / LINUX_WHEEL, project)
    (project / "sums").write_text(f"{'0' * 64}  {LINUX_WHEEL}\n")
    return "verify", LINUX_WHEEL, "--digests", "sums"


@pytest.mark.parametrize("format_", FORMATS)
def test_an_ignored_rule_is_named_beside_the_verdict(wheelaudit, project, format_):
    wheel = make_wheel(project, {"demo.py": "x = 1"})
    assert wheelaudit("check", wheel, "--format=json").json["left_out"] == []
    (sentence,) = wheelaudit("check", wheel, "--ignore=stray-file", "--format=json").json["left_out"]
    assert "stray-file" in sentence
    assert sentence in wheelaudit("check", wheel, "--ignore=stray-file", "--format", format_).out


def test_sarif_has_what_was_left_out_as_a_notification_and_not_as_an_alert(wheelaudit, project):
    wheel = make_wheel(project, {"demo.py": "x = 1"})
    (run,) = wheelaudit("check", wheel, "--ignore=stray-file", "--format=sarif").json["runs"]
    (notification,) = run["invocations"][0]["toolExecutionNotifications"]
    assert "stray-file" in notification["message"]["text"]
    assert run["results"] == []


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize(
    "settings",
    [
        'ignore = ["digest-mismatch"]',
        'severity = { digest-mismatch = "note" }',
        'waive = [{ rule = "digest-mismatch", reason = "signed again" }]',
    ],
)
def test_an_excused_mismatch_is_never_called_a_match(wheelaudit, configure, changed_wheel, settings, format_):
    configure(f"[tool.wheelaudit]\n{settings}")
    run = wheelaudit(*changed_wheel, "--format", format_)
    assert run.status == 0
    assert "The digests match" not in run.out
    if format_ == "json":
        assert json.loads(run.out)["unconfirmed"] == ["digest-mismatch"]
    else:
        assert "digests were not confirmed" in run.out


def test_quiet_breaks_its_silence_only_for_an_unconfirmed_comparison(wheelaudit, changed_wheel):
    assert wheelaudit("check", LINUX_WHEEL, "--ignore=stray-file", "--quiet").out == ""
    out = wheelaudit(*changed_wheel, "--ignore=digest-mismatch", "--quiet").out
    assert "digest-mismatch" in out
    assert "not confirmed" in out


def test_a_quiet_failure_says_what_was_left_out(wheelaudit, changed_wheel):
    lines = wheelaudit("check", *changed_wheel[1:], "--ignore=stray-file", "--quiet").out.splitlines()
    assert any("stray-file" in line for line in lines)
    assert lines[-1].endswith("Not ready to publish.")


@pytest.mark.parametrize("format_", FORMATS)
@pytest.mark.parametrize("text", [text for text in HOSTILE if "##" in text or "\x1b" in text])
def test_the_name_of_a_file_that_was_passed_over_stays_text(wheelaudit, project, text, format_):
    make_wheel("dist", {"demo.py": "x = 1"})
    make_wheel(project / "dist" / "deep" / "er" / text, {"demo.py": "x = 2"})
    out = wheelaudit("check", "dist", "--format", format_).out
    assert "deep" in out
    assert "\x1b" not in out
    assert format_ == "html" or not runner_commands(out)
