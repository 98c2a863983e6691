import re
import shutil
import urllib.parse

import pytest

from support.hostile import HOSTILE, quoting
from support.platforms import LINUX
from support.samples import BROKEN, GOOD, LINUX_WHEEL, WAIVER, full_check, too_new
from support.wheels import make_wheel

LEVELS = {"error", "warning", "note"}


@pytest.fixture
def sarif(wheelaudit):
    """The results of a run, once the log has all that SARIF 2.1.0 and code scanning require."""

    def results(*arguments):
        log = wheelaudit(*arguments, "--format", "sarif").json
        assert log["version"] == "2.1.0"
        assert log["$schema"].endswith("sarif-schema-2.1.0.json")
        (run,) = log["runs"]
        assert run["tool"]["driver"]["name"] == "wheelaudit"
        for result in run["results"]:
            assert run["tool"]["driver"]["rules"][result["ruleIndex"]]["id"] == result["ruleId"]
            assert result["level"] in LEVELS
            assert result["message"]["text"]
            assert result["locations"][0]["physicalLocation"]["region"]["startLine"] == 1
            assert re.fullmatch(r"[\w.~%-]+(/[\w.~%-]+)*", uri(result), re.ASCII)
            assert ".." not in uri(result).split("/")
        assert len(set(map(fingerprint, run["results"]))) == len(run["results"])
        return run["results"]

    return results


def uri(result):
    return result["locations"][0]["physicalLocation"]["artifactLocation"]["uri"]


def fingerprint(result):
    return result["partialFingerprints"]["primaryLocationLineHash"]


def test_every_rule_has_help_within_code_scannings_limits(wheelaudit):
    rules = wheelaudit("check", GOOD, "--format=sarif").json["runs"][0]["tool"]["driver"]["rules"]
    explained = wheelaudit("explain", "--format=json").json["rules"]
    assert {rule["id"]: rule["defaultConfiguration"]["level"] for rule in rules} == {
        rule["id"]: rule["severity"] for rule in explained
    }
    for rule in rules:
        assert all(0 < len(rule[key]["text"]) <= 1024 for key in ("shortDescription", "fullDescription"))
        assert rule["shortDescription"]["text"] in rule["help"]["text"]


def test_results_are_the_reports_findings(sarif, wheelaudit, project):
    arguments = full_check(project)
    findings = wheelaudit(*arguments, "--format=json").json["findings"]
    standing = [result for result in sarif(*arguments) if "suppressions" not in result]
    assert [(result["ruleId"], result["level"]) for result in standing] == [
        (finding["rule"], finding["severity"]) for finding in findings
    ]


def test_a_pass_is_an_empty_list_which_closes_earlier_alerts(sarif):
    assert sarif("check", GOOD, "--select=symbol-version-*") == []


def test_a_waived_finding_is_suppressed_and_blocks_nothing(sarif, project, configure):
    configure(WAIVER)
    (result,) = sarif("check", make_wheel(project, too_new(), platform=LINUX), "--select=symbol-*")
    assert result["level"] == "note"
    assert result["suppressions"] == [{"kind": "external", "justification": "needs a newer distribution"}]


def test_the_location_is_relative_and_encoded(sarif, project):
    wheel = make_wheel(project / "my dist é#", too_new(), platform=LINUX)
    (result,) = sarif("check", wheel, "--select=symbol-*")
    assert urllib.parse.unquote(uri(result)) == f"my dist é#/{wheel.name}"
    assert result["locations"][0]["logicalLocations"][0]["name"] == "demo/lib.so"


def test_a_file_outside_the_project_is_located_by_name(sarif):
    assert set(map(uri, sarif("check", BROKEN))) == {LINUX_WHEEL}


def test_a_finding_about_the_release_is_located_at_the_settings(sarif, configure):
    configure('[[tool.wheelaudit.expect]]\nwheel = "*riscv64*"')
    (result,) = (result for result in sarif("check", GOOD) if result["level"] == "error")
    assert uri(result) == "pyproject.toml"


def test_verify_locates_changed_and_missing_files(sarif, project):
    shutil.copytree(BROKEN, project / "dist")
    (project / "sums").write_text(f"{'0' * 64}  {LINUX_WHEEL}\n{'1' * 64}  gone.whl\n")
    assert set(map(uri, sarif("verify", "dist", "--digests=sums"))) == {
        f"dist/{LINUX_WHEEL}",
        "pyproject.toml",
    }


def test_a_fingerprint_outlives_the_version_folder_and_members(sarif, project):
    wheels = (
        make_wheel(project / "a", too_new(), platform=LINUX),
        make_wheel(
            project / "b", too_new(["demo/one.so", "demo/two.so"]), platform=LINUX, version="2.1", build="3"
        ),
        make_wheel(project / "a", too_new(), platform=LINUX, name="other"),
    )
    first, later, other = (fingerprint(*sarif("check", wheel, "--select=symbol-*")) for wheel in wheels)
    assert first == later != other


@pytest.mark.parametrize("text", HOSTILE)
def test_a_wheel_makes_no_link_or_placeholder(sarif, project, text):
    for result in sarif("check", make_wheel(project, **quoting(text))):
        message = result["message"]["text"]
        assert not set("[]{}") & set(re.sub(r"\\[\\\[\]]|{{|}}", "", message))
        assert message.replace("\n", "").isprintable()
