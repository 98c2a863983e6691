import re
import shutil
import sys

import pytest

from support.hostile import HOSTILE, quoting, runner_commands
from support.platforms import LINUX, WINDOWS
from support.samples import BROKEN, GOOD, LINUX_WHEEL, WAIVER, WARNED_OF, full_check, too_new
from support.wheels import make_wheel

COLOUR = re.compile(r"\x1b\[[\d;]+m")


def test_findings_stand_under_their_file_and_the_verdict_comes_last(wheelaudit, project):
    bad, doubtful = (
        make_wheel(project, too_new(), platform=LINUX),
        make_wheel(project, WARNED_OF, platform=WINDOWS),
    )
    lines = wheelaudit("check", bad, doubtful).out.splitlines()
    assert [line.split()[0] for line in lines[:6]] == [
        *("FAIL", "error[symbol-version-too-new]", "demo/lib.so", "fix:"),
        *("ok", "warning[msvc-runtime]"),
    ]
    assert (lines[0].split()[1], lines[4].split()[1]) == (bad.name, doubtful.name)
    assert lines[-1] == "2 files: 1 error, 1 warning. Not ready to publish."


def test_a_failure_without_errors_says_that_it_is_strict(wheelaudit, project):
    lines = wheelaudit("check", make_wheel(project, WARNED_OF, platform=WINDOWS), "--strict").out.splitlines()
    assert lines[0].startswith("FAIL")
    assert lines[-1] == "1 file: no errors, 1 warning (strict). Not ready to publish."


def test_part_of_a_release_is_never_ready_to_publish(wheelaudit):
    run = wheelaudit("check", GOOD / LINUX_WHEEL, "--partial")
    assert run.status == 0
    assert "Ready to publish" not in run.out


def test_quiet_shows_only_what_fails(wheelaudit, project):
    assert wheelaudit("check", make_wheel(project, WARNED_OF, platform=WINDOWS), "--quiet").out == ""
    out = wheelaudit(
        "check",
        make_wheel(project, WARNED_OF, platform=WINDOWS),
        make_wheel(project, too_new(), platform=LINUX),
        "--quiet",
    ).out
    assert "symbol-version-too-new" in out
    assert "win_amd64" not in out


def test_a_long_list_is_shortened_unless_verbose_but_never_in_json(wheelaudit, check, project):
    members = [f"demo/lib{number}.so" for number in range(30)]
    arguments = (make_wheel(project, too_new(members), platform=LINUX), "--select=symbol-*")
    out = wheelaudit("check", *arguments).out
    assert f"and {30 - out.count('demo/lib')} more" in out
    assert wheelaudit("check", *arguments, "--verbose").out.count("demo/lib") == 30
    assert check(*arguments).only("symbol-version-too-new")["members"] == members


def test_a_waived_finding_shows_its_reason(wheelaudit, project, configure):
    configure(WAIVER)
    out = wheelaudit("check", make_wheel(project, too_new(), platform=LINUX)).out
    assert out.startswith("ok")
    assert "reason: needs a newer distribution" in out
    assert "1 waived" in out.splitlines()[-1]


def test_what_was_confirmed_is_said(wheelaudit, project):
    out = wheelaudit(*full_check(project)).out
    assert re.search(r"Artifacts: \d+ same", out)
    assert "Targets: 1 combination" in out
    assert "signature NOT checked" in out


@pytest.mark.parametrize(
    ("variables", "coloured"),
    [("", False), ("FORCE_COLOR=1", True), ("FORCE_COLOR=0", False), ("FORCE_COLOR=1 NO_COLOR=1", False)],
)
def test_colour_changes_no_words_and_reaches_no_file(wheelaudit, project, monkeypatch, variables, coloured):
    for variable in variables.split():
        monkeypatch.setenv(*variable.split("="))
    out = wheelaudit("check", BROKEN, "--format", "text=log").out
    assert ("\x1b" in out) == coloured
    assert COLOUR.sub("", out) == (project / "log").read_text(encoding="utf-8")


@pytest.mark.parametrize("format_", ["text", "json", "sarif"])
@pytest.mark.parametrize("text", HOSTILE)
def test_a_member_reaches_no_terminal_or_runner(wheelaudit, project, format_, text):
    out = wheelaudit("check", make_wheel(project, **quoting(text)), "--verbose", "--format", format_).out
    assert "symbol-version-too-new" in out
    assert out.replace("\n", "").isprintable()
    assert not runner_commands(out)


@pytest.mark.parametrize("text", HOSTILE)
def test_json_gives_a_name_back_exactly(check, project, text):
    if "\\" in text and sys.platform == "win32":
        pytest.skip("zipfile turns backslashes into slashes on Windows")
    assert check(make_wheel(project, **quoting(text))).only("symbol-version-too-new")["members"] == [
        f"{text}.so"
    ]


@pytest.mark.skipif(sys.platform == "win32", reason="Windows allows no such file names")
@pytest.mark.parametrize("command", ["check", "show", "matrix"])
@pytest.mark.parametrize("text", ["::error::", " ::error::", "##[error]", "\x1b[2J", "a\n::error::"])
def test_a_file_name_reaches_no_terminal_or_runner(wheelaudit, project, command, text):
    run = wheelaudit(command, shutil.copy(BROKEN / LINUX_WHEEL, project / f"{text}{LINUX_WHEEL}"))
    log = run.out + run.err
    assert log.replace("\n", "").isprintable()
    assert not runner_commands(log)


def test_an_error_message_reaches_no_terminal_or_runner(wheelaudit):
    err = wheelaudit("check", "a\n::error::b\x1b[2J##[error]").err
    assert err.startswith("wheelaudit: error: no ")
    assert err.rstrip("\n").isprintable()
    assert not runner_commands(err)
