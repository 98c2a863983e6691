import json
import textwrap
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from wheelaudit.cli import cli

settings.register_profile(
    "seeded", derandomize=True, database=None, deadline=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@dataclass
class Run:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    def findings(self, rule):
        return [finding for finding in self.json["findings"] if finding["rule"] == rule]

    def only(self, rule):
        """The one finding of this rule."""
        (finding,) = self.findings(rule)
        return finding

    def verdicts(self, rule):
        """The severity and the members of each finding of this rule."""
        return [(finding["severity"], *finding["members"]) for finding in self.findings(rule)]

    @property
    def rules(self):
        """Each rule that reported more than a note, with its worst severity."""
        found = self.json["findings"]
        return {f["rule"]: level for level in ("warning", "error") for f in found if f["severity"] == level}


@pytest.fixture(autouse=True)
def project(tmp_path, monkeypatch):
    """Every test runs in an empty project, away from the settings and CI variables around it."""
    (tmp_path / "pyproject.toml").touch()
    monkeypatch.chdir(tmp_path)
    for name in ("GITHUB_STEP_SUMMARY", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path


@pytest.fixture
def configure(project):
    def write(text):
        (project / "pyproject.toml").write_text(textwrap.dedent(text), encoding="utf-8")

    return write


@pytest.fixture
def wheelaudit():
    """The command line, run in this process."""

    def run(*arguments):
        result = CliRunner().invoke(
            cli, list(map(str, arguments)), prog_name="wheelaudit", catch_exceptions=False
        )
        assert "itself failed" not in result.stderr
        assert "its reader failed" not in result.stdout
        return Run(result.exit_code, result.stdout, result.stderr)

    return run


@pytest.fixture
def check(wheelaudit):
    """`wheelaudit check --format json`, for a run that reaches a verdict."""

    def run(*arguments):
        result = wheelaudit("check", *arguments, "--format", "json")
        assert result.status in (0, 1), result.err
        assert result.json["passed"] == (result.status == 0)
        return result

    return run


@pytest.fixture
def env(wheelaudit):
    """`wheelaudit env --format json`, for a run that reaches a verdict."""

    def run(*arguments):
        result = wheelaudit("env", *arguments, "--format", "json")
        assert result.status in (0, 1), result.err
        assert result.json["passed"] == (result.status == 0)
        return result

    return run
