import json
import os
import textwrap
from dataclasses import dataclass

import pytest
from click.testing import CliRunner
from hypothesis import HealthCheck, settings

from support.index import fake_index
from support.resolving import Shelf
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
    for name in os.environ:
        if name.startswith("UV_") or name.endswith("_INDEX_URL"):
            monkeypatch.delenv(name)
    # A folder of uv's own, beside the project.
    monkeypatch.setenv("UV_CACHE_DIR", f"{tmp_path}-uv")
    monkeypatch.setenv("XDG_CONFIG_HOME", f"{tmp_path}-config")
    return tmp_path


@pytest.fixture
def shelf(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("UV_HTTP_RETRIES", "0")
    with fake_index() as server:
        yield Shelf(server)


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
def resolve(check, shelf):
    """`check` of dist, with the requirements from the shelf."""
    return lambda *arguments, path="dist": check(path, "--resolve", "--resolve-index", shelf.url, *arguments)


@pytest.fixture
def env(wheelaudit):
    """`wheelaudit env --format json`, for a run that reaches a verdict."""

    def run(*arguments):
        result = wheelaudit("env", *arguments, "--format", "json")
        assert result.status in (0, 1), result.err
        assert result.json["passed"] == (result.status == 0)
        return result

    return run
