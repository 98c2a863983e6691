"""Files that versions 0.1.0 and 0.2.0 wrote. They stand for users' own, so never write them again."""

import json
import tomllib

import pytest

from support.samples import ROOT
from support.schemas import schema, schema_faults

STORED = ROOT / "tests" / "stored" / "v1"
WHEELS, SETTINGS = STORED / "dist", STORED / "wheelaudit.toml"
SECOND = STORED / "0.2.0"
# The folder of each version's files, with the arguments that gave its report.
RUNS = {STORED: [WHEELS], SECOND: [WHEELS, SECOND / "plugin", "--with", SECOND / "deps"]}
each_version = pytest.mark.parametrize("folder", RUNS, ids=["0.1.0", "0.2.0"])


def report_in(folder):
    return json.loads((folder / "report.json").read_text(encoding="utf-8"))


@each_version
def test_the_manifest_is_read_whole(wheelaudit, folder):
    assert wheelaudit("verify", WHEELS, "--digests", folder / "SHA256SUMS").status == 0
    first, second = sorted(WHEELS.iterdir())
    for given, absent in ((first, second), (second, first)):
        run = wheelaudit("verify", given, "--digests", folder / "SHA256SUMS")
        assert run.status == 1
        assert absent.name in run.out


def test_the_manifest_is_still_written_the_same(check, project):
    check(WHEELS, "--config", SETTINGS, "--write-manifest", "sums")
    assert (project / "sums").read_bytes() == (STORED / "SHA256SUMS").read_bytes()


@each_version
def test_the_report_and_settings_fit_todays_schemas(folder):
    settings = tomllib.loads((folder / "wheelaudit.toml").read_text())
    assert schema_faults(report_in(folder), schema("report")) == []
    assert schema_faults(settings["tool"]["wheelaudit"], schema("settings")) == []


@each_version
def test_the_settings_still_give_every_key_and_value_of_the_report(check, folder):
    prose = ("message", "remedy", "details", "reason", "left_out")

    def holds(new, old, key=""):
        if isinstance(old, dict):
            return all(name in new and holds(new[name], value, name) for name, value in old.items())
        if isinstance(old, list):
            return all(any(holds(item, wanted, key) for item in new) for wanted in old)
        return isinstance(new, str) if key in prose else new == old

    stored = report_in(folder)
    report = check(*RUNS[folder], "--config", folder / "wheelaudit.toml").json
    assert [key for key in stored if not holds(report.get(key), stored[key], key)] == []


def test_the_settings_still_hold_a_release_to_their_expectations(check):
    run = check(next(WHEELS.glob("*win_amd64.whl")), "--config", SETTINGS)
    assert run.status == 1
    assert any("manylinux" in finding["message"] for finding in run.json["findings"])
