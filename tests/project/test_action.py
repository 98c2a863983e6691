"""Runs the shell steps of action.yml as a runner would, from a copy of the checkout."""

import os
import re
import shutil
import subprocess
import sys
import sysconfig
from typing import NamedTuple

import pytest
import yaml

from support.formats import BROKEN, GOOD, LINUX_WHEEL, ROOT, code_blocks, warning_wheel

ACTION = yaml.safe_load((ROOT / "action.yml").read_text(encoding="utf-8"))
EXPRESSION = re.compile(r"\$\{\{ (.*?) \}\}")
BASH = ["bash", "--noprofile", "--norc", "-eo", "pipefail", "-c"]

pytestmark = pytest.mark.skipif(
    sys.platform == "win32", reason="the Test workflow runs the action itself there"
)


class Result(NamedTuple):
    status: int
    log: str
    outputs: dict
    summary: str


def evaluated(text, context):
    return EXPRESSION.sub(lambda m: next(filter(None, map(context.get, m[1].split(" || "))), ""), text)


def read_outputs(path):
    entries = re.findall(r"(?ms)^([\w-]+)(?:=([^\n]*)|<<(\w+)\n(.*?)\n\3)$", path.read_text(encoding="utf-8"))
    return {name: line or lines for name, line, _, lines in entries}


@pytest.fixture(scope="session")
def checkout(tmp_path_factory):
    folder = tmp_path_factory.mktemp("the action")
    for name in ("src", "scripts", "requirements"):
        shutil.copytree(ROOT / name, folder / name)
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    return folder


@pytest.fixture
def action(checkout, tmp_path_factory):
    def run(**inputs):
        temp = tmp_path_factory.mktemp("runner temp")
        output, summary = temp / "output", temp / "summary"
        summary.touch()
        runner = os.environ | {
            "GITHUB_ACTION_PATH": str(checkout),
            "GITHUB_OUTPUT": str(output),
            "GITHUB_STEP_SUMMARY": str(summary),
            "RUNNER_TEMP": str(temp),
            # pip finds every pin among the tests' own packages, and may look nowhere else.
            "PYTHONPATH": sysconfig.get_path("purelib"),
            "PIP_NO_INDEX": "1",
        }
        context = {
            f"inputs.{name}": inputs.pop(name, own["default"]) for name, own in ACTION["inputs"].items()
        }
        assert not inputs
        context["steps.python.outputs.python-path"] = sys.executable
        log = ""
        for step in (step for step in ACTION["runs"]["steps"] if "run" in step):
            output.write_text("")
            variables = {name: evaluated(value, context) for name, value in step["env"].items()}
            done = subprocess.run(
                [*BASH, step["run"]], env=runner | variables, capture_output=True, text=True
            )
            log += done.stdout + done.stderr
            context |= {
                f"steps.{step['id']}.outputs.{key}": value for key, value in read_outputs(output).items()
            }
            if done.returncode:
                break
        outputs = {name: evaluated(own["value"], context) for name, own in ACTION["outputs"].items()}
        return Result(done.returncode, log, outputs, summary.read_text(encoding="utf-8"))

    return run


def test_inputs_reach_the_shell_through_the_environment_only():
    assert [step for step in ACTION["runs"]["steps"] if "${{" in step.get("run", "")] == []


def test_the_five_lines_gate_a_release_and_verify_holds_it_to_their_output(action, project):
    five_lines = code_blocks(ROOT / "docs" / "ci.md", "yaml")[0]
    assert len(five_lines.splitlines()) == 5
    shutil.copytree(GOOD, project / "dist")
    (project / "click.py").write_text("raise SystemExit('the project was imported')")
    gate = action(**yaml.safe_load(five_lines)[0]["with"])
    assert gate.status == 0, gate.log
    assert "Ready to publish" in gate.summary.splitlines()[0]
    assert (project / gate.outputs["manifest"]).read_text() == gate.outputs["checksums"] + "\n"
    assert len(gate.outputs["checksums"].splitlines()) == 4

    assert action(command="verify", checksums=gate.outputs["checksums"]).status == 0
    shutil.copy(BROKEN / LINUX_WHEEL, project / "dist")
    swapped = action(command="verify", checksums=gate.outputs["checksums"])
    assert swapped.status == 1
    assert re.search(f"(?m)^::error .*{LINUX_WHEEL}", swapped.log)


def test_a_failure_is_annotated_and_approves_nothing(action, project):
    (project / "SHA256SUMS").write_text(f"{'0' * 64}  {LINUX_WHEEL}\n")
    run = action(paths=str(BROKEN), manifest="SHA256SUMS", args="--format sarif=report.sarif")
    assert run.status == 1
    assert len(re.findall("(?m)^::error ", run.log)) == 2
    assert "libsample_cuda130.so" in run.summary
    assert run.outputs == {"manifest": "", "checksums": ""}
    assert not (project / "SHA256SUMS").exists()
    assert (project / "report.sarif").exists()


def test_paths_and_options_are_never_read_by_a_shell(action, project):
    first, second = "my wheels é", "-$(touch ran); `touch ran`"
    warning_wheel(project / first)
    shutil.copytree(GOOD, project / second)
    run = action(
        paths=f"{first}/*.whl\r\n\n  {second}\n",
        args="--select 'msvc-*'\n--format 'json=a $(touch ran).json' --format json=back\\slash#1",
        manifest="out put/sums",
    )
    assert run.status == 0, run.log
    assert "::warning title=wheelaudit%3A msvc-runtime" in run.log
    assert run.outputs["manifest"] == str(project / "out put" / "sums")
    assert len(run.outputs["checksums"].splitlines()) == 5
    written = {path.name for path in project.iterdir()} - {first, second, "pyproject.toml"}
    assert written == {"a $(touch ran).json", "back\\slash#1", "out put"}


@pytest.mark.parametrize(
    ("inputs", "words"),
    [
        ({"paths": "absent/*.whl"}, "no file matches"),
        ({"paths": ""}, "Missing argument"),
        ({"command": "show"}, "check or verify"),
        ({"command": "verify"}, "nothing to verify against"),
        ({"args": "--ignore 'pypi-*"}, "never closed"),
        ({"args": "--write-manifest sums"}, "input `manifest`"),
    ],
)
def test_bad_inputs_never_pass(action, inputs, words):
    run = action(**{"paths": str(GOOD)} | inputs)
    assert run.status == 2
    assert words in run.log


def test_a_failed_installation_stops_the_action(action):
    run = action(paths=str(GOOD), python="no-such-python")
    assert run.status != 0
    assert "no-such-python" in run.log
    assert run.summary == ""
