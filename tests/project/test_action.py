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

from support.index import pypiserver
from support.markdown import code_blocks
from support.platforms import WINDOWS
from support.samples import BROKEN, GOOD, LINUX_WHEEL, ROOT, WARNED_OF
from support.wheels import binary, make_wheel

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
    def run(fetched_python=sys.executable, **inputs):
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
        if not context["inputs.python"]:
            context["steps.python.outputs.python-path"] = str(fetched_python)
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


def recipe_steps(having):
    """The steps of the one recipe in docs/ci.md that has this text."""
    (text,) = [text for text in code_blocks(ROOT / "docs" / "ci.md", "yaml") if having in text]
    recipe = yaml.safe_load(text)
    if isinstance(recipe, list):
        return recipe
    (job,) = recipe["jobs"].values()
    return job["steps"]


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


def test_the_tag_must_name_the_version(action):
    assert action(paths=str(GOOD), **{"expect-version": "v1.0.0"}).status == 0
    run = action(paths=str(GOOD), **{"expect-version": "v1.0.1"})
    assert (run.status, "version-unexpected" in run.log) == (1, True)


def test_paths_and_options_are_never_read_by_a_shell(action, project):
    first, second = "my wheels é", "-$(touch ran); `touch ran`"
    make_wheel(project / first, WARNED_OF, platform=WINDOWS)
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
        ({"paths": ""}, "`paths` is empty"),
        ({"command": "show"}, "check or verify"),
        ({"command": "verify", "baseline": "previous"}, "`baseline` does not go with verify"),
        ({"command": "fetch", "checksums": "0 a.whl"}, "`checksums` does not go with fetch"),
        ({"dependencies": "absent"}, "absent"),
        ({"expect-version": "main"}, "'main' is no version"),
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


def test_the_five_lines_pass_after_a_first_adoption(action, wheelaudit, project):
    """One error is waived, and a warning is left standing."""
    make_wheel(project / "dist", WARNED_OF, platform=WINDOWS)
    library = {"demo/libnew.so": binary("elf/x86_64-glibc2.34.so")}
    make_wheel("dist", library, tag="py3-none-manylinux_2_28_x86_64")
    (step,) = recipe_steps("name: Audit the release")
    assert wheelaudit("init", "dist", "--output", "wheelaudit.toml").status == 0
    assert action(**step["with"]).status == 1

    with (project / "wheelaudit.toml").open("a") as settings:
        settings.write('[[tool.wheelaudit.waive]]\nrule = "symbol-version-too-new"\nreason = "known"\n')
    run = action(**step["with"])
    assert run.status == 0, run.log
    assert "::warning " in run.log


def test_the_recipe_that_removes_wheels_excuses_only_those(action, project):
    shutil.copytree(GOOD, project / "dist")
    removal, verification = recipe_steps("--removed")
    inputs = verification["with"] | {"checksums": action().outputs["checksums"]}
    subprocess.run([*BASH, removal["run"]], check=True)
    run = action(**inputs)
    assert run.status == 0, run.log
    (project / "dist" / LINUX_WHEEL).unlink()
    assert action(**inputs).status == 1


def test_the_recipe_that_fetches_compares_and_links(action, project):
    tag = "py3-none-manylinux_2_28_x86_64"
    for version, library in (("1", "old"), ("2", "new")):
        members = {"mypackage/libapi.so": binary(f"elf/libapi-{library}.so")}
        make_wheel("served", members, name="base", version=version, tag=tag)
    make_wheel("served", {"mypackage/__init__.py": ""}, name="mypackage", version="1", tag=tag)
    members = {"mypackage/demo.so": binary("elf/ext-api.so")}
    make_wheel("dist", members, name="mypackage", version="2", tag=tag, requires=["base"])

    steps = recipe_steps("command: fetch")
    *fetches, audit = [step["with"] for step in steps if step.get("uses", "").startswith("OWNER/")]
    with pypiserver("served") as address:
        for inputs in fetches:
            run = action(**inputs | {"args": f"{inputs['args']} --index-url {address}simple/"})
            assert run.status == 0, run.log
    (cache,) = [step["with"] for step in steps if "cache" in step.get("uses", "")]
    assert [len(list((project / folder).iterdir())) for folder in cache["path"].split()] == [1, 2]

    run = action(**audit)
    assert run.status == 1, run.log
    assert "symbol-undefined" in run.log
    assert "release-regression" in run.log


def test_the_recipe_that_resolves(action, shelf, monkeypatch, configure):
    cache, audit = recipe_steps("resolve: true")
    assert cache["with"]["path"] == audit["env"]["UV_CACHE_DIR"]
    monkeypatch.setenv("UV_DEFAULT_INDEX", shelf.url)
    make_wheel("dist", requires=["absent"], platform=WINDOWS)
    runs = [action(resolve=str(audit["with"]["resolve"]).lower())]
    configure("[tool.wheelaudit]\nresolve = true")
    for run in (*runs, action()):
        assert (run.status, "requirement-unsatisfiable" in run.log) == (1, True), run.log
        assert "action-index.txt" in run.log
    assert [action(resolve=word).status for word in ("false", "maybe")] == [0, 2]


@pytest.mark.parametrize(
    ("args", "pins"),
    [("--strict", None), ("--index-url=not-an-address", "action-index.txt"), ("--repository a/b", "run.txt")],
)
def test_extras_are_installed_only_when_asked_for(action, args, pins):
    run = action(paths=str(GOOD), args=args)
    assert re.findall(r"extras in requirements/(\S+)", run.log) == ([pins] if pins else [])


def test_each_set_of_the_actions_pins_adds_to_the_last():
    base, index, everything = (
        {line.split()[0] for line in (ROOT / "requirements" / name).read_text().splitlines()}
        for name in ("action.txt", "action-index.txt", "run.txt")
    )
    assert base < index < everything
    assert any(pin.startswith("pypi-simple==") for pin in index - base)
    assert any(pin.startswith("pypi-attestations==") for pin in everything - index)


@pytest.mark.skipif(sys.platform != "linux", reason="only there does a fetched Python need a library path")
def test_a_fetched_python_starts_outside_the_hosted_tool_cache(action, project):
    python = project / "tool cache" / "bin" / "python"
    python.parent.mkdir(parents=True)
    python.write_text(
        f"""#!/bin/sh
        case ":$LD_LIBRARY_PATH:" in *":{project}/tool cache/lib:"*) exec "{sys.executable}" "$@";; esac
        echo "libpython3.13.so.1.0: cannot open shared object file" >&2
        exit 127
        """
    )
    python.chmod(0o755)
    assert "libpython" in action(paths=str(GOOD), python=str(python)).log
    run = action(fetched_python=python, paths=str(GOOD))
    assert run.status == 0, run.log
