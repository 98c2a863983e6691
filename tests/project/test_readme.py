"""The README's commands work, and print what it shows."""

import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from published import PINS, fetch
from support.index import pypiserver
from support.wheels import FIXTURES, binary, make_wheel

README = (FIXTURES.parent / "README.md").read_text("utf-8")

RUN = """#!/bin/sh
[ "$1" != fetch ] || set -- "$@" --index-url "$(cat "$(dirname "$0")/index-url")"
exec python3 -m wheelaudit "$@"
"""

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="the README's commands are for a POSIX shell")


def steps(language):
    """Each command of these blocks, with the output that follows it."""
    text = "".join(re.findall(rf"(?s)```{language}\n(.*?)```", README))
    for command, output in re.findall(r"(?m)^\$ (.*\n(?:> .*\n)*)((?:(?!\$ ).*\n)*)", text):
        yield command.replace("\n> ", "\n"), output


def stand_ins(folder):
    """Small wheels with the names, the fault and the warnings of the real release."""
    libraries = {
        "manylinux_2_24_x86_64": {"cpu.so": "elf/x86_64-plain.so", "xpu2025.so": "elf/x86_64-glibc2.34.so"},
        "manylinux_2_24_aarch64": {"cpu.so": "elf/aarch64-plain.so"},
        "macosx_14_0_arm64": {"cpu.dylib": "macho/arm64-min14.0.dylib"},
        "win_amd64": {"cpu.dll": "pe/needs-msvcp140.dll"},
        "win_arm64": {"cpu.dll": "pe/arm64-plain.dll"},
    }
    for platform, own in libraries.items():
        members = {f"bitsandbytes/libbitsandbytes_{name}": binary(fixture) for name, fixture in own.items()}
        members |= {"tests/stray.py": ""} if platform == "win_arm64" else {}
        make_wheel(folder, members, name="bitsandbytes", version="0.50.2", tag=f"py3-none-{platform}")


def published(folder):
    folder.mkdir()
    for name in PINS["sha256"]:
        if name.startswith("bitsandbytes-0.50.2"):
            shutil.copy(fetch(name), folder)


@pytest.fixture
def shell(project):
    """Runs commands in a stand-in for a clone, whose scripts/run is the environment that is already set up."""
    shutil.copytree(FIXTURES / "dist", project / "fixtures/dist")
    shutil.copytree(FIXTURES / "broken", project / "fixtures/broken")
    (project / "scripts").mkdir()
    (project / "scripts/run").write_text(RUN)
    (project / "scripts/run").chmod(0o755)
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    offline = {"PATH": search_path, "no_proxy": "127.0.0.1"}
    folder = project

    def run(command):
        nonlocal folder
        script = f"{command}\nstatus=$?; pwd; exit $status"
        done = subprocess.run(
            ["sh", "-c", script], cwd=folder, env=os.environ | offline, capture_output=True, text=True
        )
        *lines, folder = done.stdout.splitlines()
        return done.returncode, "".join(f"{line}\n" for line in lines)

    return run


def assert_runs_as_shown(shell, command, shown):
    status, output = shell(command)
    assert status == ("Not ready" in shown), command
    assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(?s:.+)"), output), output


def test_first_command_passes_the_sample_release(shell):
    status, output = shell(re.search(r"```sh\n(.*)", README)[1])
    assert (status, output.splitlines()[-1]) == (0, "4 files: no errors. Ready to publish.")


@pytest.mark.parametrize("fill_index", [stand_ins, pytest.param(published, marks=pytest.mark.corpus)])
def test_walk_through_ends_in_a_gated_release(shell, project, fill_index):
    fill_index(project / "index")
    with pypiserver(project / "index") as url:
        (project / "scripts/index-url").write_text(f"{url}simple/")
        for command, shown in steps("console"):
            assert_runs_as_shown(shell, command, shown)
    assert len((project / "demo/SHA256SUMS").read_text().splitlines()) == 5
    assert shell("rm dist/*win_arm64.whl; ../scripts/run check dist")[0] == 1


def test_the_broken_sample_fails(shell):
    assert "fixtures/broken has one that fails" in README
    assert shell("scripts/run check fixtures/broken")[0] == 1


def test_the_lines_for_your_own_project(shell, project):
    make_wheel(
        project / "index", {"mypackage/__init__.py": "", "mypackage/data/a.json": ""}, name="mypackage"
    )
    make_wheel(project / "dist", {"mypackage/__init__.py": ""}, name="mypackage", version="1.1")
    lines = re.search(r"(?s)## In your own project.*?```sh\n(.*?)```", README)[1].splitlines()
    with pypiserver(project / "index") as url:
        (project / "scripts/index-url").write_text(f"{url}simple/")
        results = [shell(line.replace("wheelaudit", "scripts/run")) for line in lines]
    assert [status for status, _ in results] == [0, 0, 0]
    assert "files-dropped" in results[-1][1]


@pytest.mark.corpus
def test_opening_example_is_real(shell, project):
    ((command, shown),) = steps("text")
    shutil.copy(fetch(re.search(r"\S+\.whl", command)[0]), project)
    (project / "torch-wheels").mkdir()
    for version in ("2.3.0", "2.5.1"):
        (project / "torch-wheels" / (name := f"torch-{version}-cp311-none-macosx_11_0_arm64.whl")).symlink_to(
            fetch(name)
        )
    assert_runs_as_shown(shell, command, shown)


@pytest.mark.parametrize(
    "page", ["README.md", *(f"docs/{each.name}" for each in sorted(FIXTURES.parent.glob("docs/*.md")))]
)
def test_links_lead_to_files(page):
    path = FIXTURES.parent / page
    targets = re.findall(r'(?:\]\(|src=")(?!https?:|#)([^)"#]+)', path.read_text("utf-8"))
    assert [target for target in targets if not (path.parent / target).exists()] == []
