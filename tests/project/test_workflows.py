"""The project's own workflows, and the recipes in docs/ci.md."""

import re
import shlex
import shutil
import subprocess
import sys
import sysconfig

import pytest
import yaml

from support.markdown import code_blocks
from support.samples import BROKEN, GOOD, LINUX_WHEEL, ROOT
from wheelaudit.cli import cli

PAGE = ROOT / "docs" / "ci.md"
ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
OWN = sorted((ROOT / ".github" / "workflows").glob("*.yml"))
RECIPES = [text for text in code_blocks(PAGE, "yaml") if "\njobs:" in text]
STEPS = [
    step
    for text in (*RECIPES, *(path.read_text(encoding="utf-8") for path in OWN))
    for job in yaml.safe_load(text)["jobs"].values()
    for step in job.get("steps", ())
]
ZIZMOR = [shutil.which("zizmor", path=sysconfig.get_path("scripts")), "--offline", "--strict-collection"]


def complaints(*command, cwd=ROOT):
    done = subprocess.run(command, cwd=cwd, capture_output=True, encoding="utf-8")
    return f"exit code {done.returncode}\n{done.stdout}{done.stderr}" if done.returncode else ""


@pytest.fixture
def recipes(project):
    folder = project / ".github" / "workflows"
    folder.mkdir(parents=True)
    paths = [folder / f"recipe{number}.yml" for number in range(len(RECIPES))]
    for path, text in zip(paths, RECIPES, strict=True):
        path.write_text(text, encoding="utf-8")
    assert paths
    return paths


def test_zizmor_passes_the_workflows_and_the_action():
    options = ["--persona=pedantic", "--config=.github/zizmor.yml"]
    assert complaints(*ZIZMOR, *options, *OWN, "action.yml", ".github/dependabot.yml") == ""


def test_zizmor_passes_the_recipes(project, recipes):
    (project / "tags.yml").write_text('rules: {unpinned-uses: {config: {policies: {"*": ref-pin}}}}')
    assert complaints(*ZIZMOR, "--config=tags.yml", *recipes, cwd=project) == ""


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not installed")
def test_actionlint_passes_the_workflows_and_the_recipes(recipes):
    assert complaints("actionlint", *OWN, *recipes) == ""


def test_every_use_of_the_action_has_real_inputs_and_options():
    uses = [step.get("with", {}) for step in STEPS if re.match(r"\./$|OWNER/", step.get("uses", ""))]
    assert uses
    for inputs in uses:
        assert set(inputs) <= set(ACTION["inputs"])
        command = inputs.get("command", "check")
        paths = [] if command == "fetch" else ["dist"]
        arguments = [*paths, *shlex.split(inputs.get("args", ""))]
        assert any(cli.get_command(None, command).make_context(None, arguments).params.values())


def test_the_job_that_uploads_sarif_may_do_so_in_a_private_repository():
    (recipe,) = [yaml.safe_load(text) for text in RECIPES if "upload-sarif" in text]
    (job,) = recipe["jobs"].values()
    assert job["permissions"] == {"actions": "read", "contents": "read", "security-events": "write"}


def test_every_command_in_the_recipes_has_real_options():
    lines = re.findall(r"(?m)^[ -]*wheelaudit ((?:check|verify) .*)", PAGE.read_text(encoding="utf-8"))
    assert lines
    for command, *arguments in map(shlex.split, lines):
        assert cli.get_command(None, command).make_context(None, arguments).params["paths"] == ("dist",)


def test_the_page_lists_every_input_and_output():
    listed = re.findall(r"(?m)^\| `([\w-]+)` \|", PAGE.read_text(encoding="utf-8"))
    assert listed[: len(ACTION["inputs"]) + len(ACTION["outputs"])] == [*ACTION["inputs"], *ACTION["outputs"]]


@pytest.mark.skipif(sys.platform != "linux", reason="the step is for a Linux runner")
@pytest.mark.parametrize("change", ["none", "swapped", "added", "removed"])
def test_the_step_that_verifies_with_nothing_installed(check, project, monkeypatch, change):
    (step,) = next(yaml.safe_load(text) for text in code_blocks(PAGE, "yaml") if "sha256sum" in text)
    dist = shutil.copytree(GOOD, project / "dist")
    check(dist, "--write-manifest", "sums")
    monkeypatch.setenv("CHECKSUMS", (project / "sums").read_text().rstrip())
    if change == "removed":
        (dist / LINUX_WHEEL).unlink()
    elif change != "none":
        shutil.copy(BROKEN / LINUX_WHEEL, dist / (LINUX_WHEEL if change == "swapped" else "extra.whl"))
    assert bool(complaints("bash", "-eo", "pipefail", "-c", step["run"], cwd=dist)) == (change != "none")
