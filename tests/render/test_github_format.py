import re
import urllib.parse

import pytest

from support.hostile import HOSTILE, quoting, runner_commands
from support.platforms import LINUX, WINDOWS
from support.samples import BROKEN, GOOD, WAIVER, WARNED_OF, too_new
from support.wheels import make_wheel

MIB = 1 << 20


def annotations(log):
    """Level, rule and message of each, as the runner reads them. Any other command fails the test."""
    found = []
    for line in runner_commands(log):
        assert "##[" not in line
        level, title, message = re.fullmatch(r"::(error|warning|notice) title=([^:,]*)::(.*)", line).groups()
        assert not re.search("%(?!25|0A|0D)", message)
        found.append((level, title.removeprefix("wheelaudit%3A "), urllib.parse.unquote(message)))
    return found


@pytest.fixture
def github(wheelaudit):
    return lambda *arguments: wheelaudit("check", *arguments, "--format", "github")


@pytest.fixture
def summary(project, monkeypatch):
    monkeypatch.setenv("GITHUB_STEP_SUMMARY", str(project / "summary.md"))
    return project / "summary.md"


def test_an_annotation_names_file_member_evidence_and_remedy(github, project):
    wheel = make_wheel(project, too_new(), platform=LINUX)
    ((level, rule, message),) = annotations(github(wheel).out)
    assert (level, rule) == ("error", "symbol-version-too-new")
    cause, member, remedy = message.split("\n")
    assert wheel.name in cause
    assert re.fullmatch(r" +demo/lib\.so +.*dlopen.*", member)
    assert "manylinux_2_34_x86_64" in remedy


def test_a_pass_has_a_verdict_and_no_annotation(github):
    out = github(GOOD).out
    assert not annotations(out)
    assert "Ready to publish" in out


def test_errors_come_before_an_earlier_files_warnings(github, project):
    out = github(
        make_wheel(project, WARNED_OF, platform=WINDOWS), make_wheel(project, too_new(), platform=LINUX)
    ).out
    assert [level for level, _, _ in annotations(out)] == ["error", "warning"]


def test_notes_need_verbose_and_waived_findings_are_left_out(github, configure):
    configure('[tool.wheelaudit]\nseverity = { variant-mislabeled = "note" }' + WAIVER)
    assert not annotations(github(BROKEN).out)
    found = {rule: level for level, rule, _ in annotations(github(BROKEN, "--verbose").out)}
    assert found["variant-mislabeled"] == "notice"
    assert "symbol-version-too-new" not in found


@pytest.mark.parametrize(("wheels", "last_title"), [(9, "symbol-version-too-new"), (14, "6 more")])
def test_ten_errors_at_most_with_each_rule_among_them(github, project, wheels, last_title):
    paths = [make_wheel(project, too_new(), platform=LINUX, name=f"demo{number}") for number in range(wheels)]
    paths.append(make_wheel(project, {"z.py": "1"}, name="z", after_record={"z.py": "2"}))
    found = annotations(github(*paths, "--select=symbol-*,record-*").out)
    assert len(found) == 10
    assert found[1][1].startswith("record-")
    assert found[-1][1] == last_title
    assert all(any(path.name in message for _, _, message in found) for path in paths)


def test_long_names_leave_room_for_the_remedy(github, project):
    wheel = make_wheel(
        project, too_new([f"demo/{number}{'%' * 900}.so" for number in range(12)]), platform=LINUX
    )
    ((_, _, message),) = annotations(github(wheel, "--select=symbol-*").out)
    assert len(message) <= 4096
    assert message.split("\n")[-2].strip() == "and 2 more"
    assert message.split("\n")[-1].startswith("Fix: ")


@pytest.mark.parametrize("text", HOSTILE)
def test_a_wheel_forges_no_command(github, check, project, text):
    wheel = make_wheel(project, **quoting(text))
    found = annotations(github(wheel, "--verbose").out)
    assert sorted(rule for _, rule, _ in found) == sorted(
        finding["rule"] for finding in check(wheel).json["findings"]
    )
    assert all(message.replace("\n", "").isprintable() for _, _, message in found)


def test_a_percent_sign_reads_as_itself(github, project):
    ((_, _, message),) = annotations(
        github(make_wheel(project, too_new(["demo/a%0Ab.so"]), platform=LINUX)).out
    )
    assert "demo/a%0Ab.so" in message


def test_the_markdown_is_appended_to_the_summary(github, wheelaudit, summary):
    summary.write_text("Built.")
    markdown = wheelaudit("check", BROKEN, "--format", "markdown").out
    assert summary.read_text() == "Built."
    github(BROKEN)
    assert re.fullmatch(r"Built\.\n+" + re.escape(markdown), summary.read_text(encoding="utf-8"))


@pytest.mark.parametrize("room", [0, 1, 50, 400, 1300, 1800])
def test_a_summary_that_is_nearly_full_stays_within_the_limit(github, summary, room):
    summary.write_bytes(b"x" * (MIB - room))
    assert github(BROKEN).status == 1
    assert summary.stat().st_size <= MIB
    added = summary.read_bytes()[MIB - room :].decode()
    assert ("Left out" in added) == (room >= 400)
    assert ("Not ready to publish" in added) == (room >= 1300)


def test_a_summary_that_cannot_be_written_is_named(github, summary):
    summary.mkdir()
    run = github(GOOD)
    assert run.status == 2
    assert "job summary" in run.err
