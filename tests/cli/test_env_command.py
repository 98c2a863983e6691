"""`wheelaudit env` as a user meets it."""

import pytest

from support.environments import api_provider, api_user, package, plain_venv, write
from support.platforms import LINUX
from support.wheels import binary


@pytest.fixture
def broken():
    site = plain_venv(
        "venv", package("demo", {"demo.py": ""}), api_user(requires=["base"]), api_provider("old")
    )
    write(site / "demo.py", "PATCHED = True\n")
    return "venv"


def test_a_healthy_environment_is_a_few_lines(wheelaudit):
    plain_venv("venv", *(package(f"demo{number}") for number in range(200)))
    run = wheelaudit("env", "venv")
    assert run.status == 0
    assert len(run.out.splitlines()) <= 6
    assert "200 distributions" in run.out


@pytest.mark.parametrize("format_name", ["text", "json", "markdown", "github", "sarif", "html"])
def test_every_format(wheelaudit, broken, format_name):
    run = wheelaudit("env", broken, "--format", format_name)
    assert run.status == 1
    for word in ("file-modified", "symbol-undefined", "demo.py"):
        assert word in run.out


def test_settings_and_waivers(env, configure, broken):
    configure(
        """
        [tool.wheelaudit]
        ignore = ["symbol-undefined"]

        [[tool.wheelaudit.waive]]
        rule = "file-modified"
        wheel = "demo-*"
        member = "demo.py"
        reason = "Patched on purpose."
        """
    )
    run = env(broken)
    assert run.rules == {}
    assert [finding["rule"] for finding in run.json["waived"]] == ["file-modified"]


def test_nothing_is_changed(env, project, broken):
    def snapshot():
        return {path: path.stat().st_mtime_ns for path in (project / broken).rglob("*")}

    before = snapshot()
    env(broken)
    assert snapshot() == before


def test_a_gpu_and_a_driver(env):
    members = {"demo/kernels.so": binary("cuda/static-cudart.so")}
    plain_venv("venv", package("demo", members, tag=f"py3-none-{LINUX}"), package("pure"))
    assert env("venv", "--gpu", "H100", "--driver", "580").rules == {}
    assert env("venv", "--gpu", "A100").only("gpu-not-covered")["file"] == "demo-1.0"
    assert "driver" in env("venv", "--gpu", "H100", "--driver", "550").only("gpu-not-covered")["message"]


@pytest.mark.parametrize(
    ("path", "words"),
    [
        ("absent", "no such folder: absent"),
        ("", "no environment was given"),
        ("empty", "no distribution is installed in empty"),
        ("bare", "no distribution is installed in bare"),
        ("wheels/demo-1.0-py3-none-any.whl", "use `wheelaudit check`"),
        ("venv/pyvenv.cfg", "is a file"),
    ],
)
def test_paths_that_hold_no_environment(wheelaudit, project, path, words):
    plain_venv("venv", package("demo"))
    plain_venv("bare")
    (project / "empty").mkdir()
    run = wheelaudit("env", "venv", path)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_device_code_is_read_only_when_it_is_asked_about(wheelaudit):
    members = {"demo/kernels.so": binary("cuda/static-cudart.so")}
    plain_venv("venv", package("demo-cu13", members, tag=f"py3-none-{LINUX}"))
    unasked = wheelaudit("env", "venv", "--format=markdown").out
    assert "GPU code was not checked" in unasked
    assert "kernels.so" not in unasked
    asked = wheelaudit("env", "venv", "--format=markdown", "--gpu=H100").out
    assert "GPU code was not checked" not in asked
    assert "kernels.so" in asked


def test_a_path_that_cannot_be_looked_at(wheelaudit):
    run = wheelaudit("env", "a" * 5000)
    assert run.status == 2
    assert "itself failed" not in run.err
