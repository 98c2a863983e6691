"""Files that version 0.1.0 wrote. They stand for users' own, so never write them again."""

import json
import tomllib

from support.samples import ROOT
from support.schemas import schema, schema_faults

STORED = ROOT / "tests" / "stored" / "v1"
WHEELS, SETTINGS = STORED / "dist", STORED / "wheelaudit.toml"
REPORT = json.loads((STORED / "report.json").read_text(encoding="utf-8"))


def test_the_manifest_is_read_whole(wheelaudit):
    assert wheelaudit("verify", WHEELS, "--digests", STORED / "SHA256SUMS").status == 0
    first, second = sorted(WHEELS.iterdir())
    for given, absent in ((first, second), (second, first)):
        run = wheelaudit("verify", given, "--digests", STORED / "SHA256SUMS")
        assert run.status == 1
        assert absent.name in run.out


def test_the_manifest_is_still_written_the_same(check, project):
    check(WHEELS, "--config", SETTINGS, "--write-manifest", "sums")
    assert (project / "sums").read_bytes() == (STORED / "SHA256SUMS").read_bytes()


def test_the_report_and_settings_fit_todays_schemas():
    assert schema_faults(REPORT, schema("report")) == []
    assert schema_faults(tomllib.loads(SETTINGS.read_text())["tool"]["wheelaudit"], schema("settings")) == []


def test_the_settings_still_give_every_key_and_value_of_the_report(check):
    prose = ("message", "remedy", "details", "reason")

    def holds(new, old, key=""):
        if isinstance(old, dict):
            return all(name in new and holds(new[name], value, name) for name, value in old.items())
        if isinstance(old, list):
            return all(any(holds(item, wanted, key) for item in new) for wanted in old)
        return isinstance(new, str) if key in prose else new == old

    report = check(WHEELS, "--config", SETTINGS).json
    assert [key for key in REPORT if not holds(report.get(key), REPORT[key])] == []


def test_the_settings_still_hold_a_release_to_their_expectations(check):
    run = check(next(WHEELS.glob("*win_amd64.whl")), "--config", SETTINGS)
    assert run.status == 1
    assert any("manylinux" in finding["message"] for finding in run.json["findings"])
