"""Help, the version, and shell completion."""

import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from support.platforms import LINUX
from support.wheels import make_wheel
from wheelaudit.cli import cli


def test_version(wheelaudit):
    run = wheelaudit("--version")
    assert (run.status, run.out) == (0, f"wheelaudit {version('wheelaudit')}\n")


@pytest.mark.parametrize("words", [[], *([name] for name in cli.list_commands(None))], ids=str)
def test_every_help_has_examples(wheelaudit, words):
    run = wheelaudit(*words, "--help")
    assert run.status == 0
    assert " ".join(["wheelaudit", *words]) in run.out.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", "check"),
        ("check --select fast", "fast-math"),
        ("check --format sa", "sarif"),
        ("explain fast", "fast-math"),
    ],
)
def test_shell_completion(typed, offered):
    shell = {
        "_WHEELAUDIT_COMPLETE": "zsh_complete",
        "COMP_WORDS": f"wheelaudit {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert CliRunner().invoke(cli, env=shell, prog_name="wheelaudit").stdout.splitlines()[1::3] == [offered]


def test_python_dash_m():
    arguments = [
        sys.executable,
        "-m",
        "wheelaudit",
        "check",
        make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX),
    ]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (1, "")
    assert "error[executable-stack]" in result.stdout
