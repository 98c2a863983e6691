"""The wheel that `matrix` names is the one that real pip downloads."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.matrix import ask
from support.wheels import binary, make_wheel

WHEELS = [
    {"tag": "py3-none-any", "requires_python": ">=3.9"},
    {"tag": "cp312-cp312-manylinux2014_x86_64"},
    {"tag": "cp312-cp312-manylinux_2_28_x86_64"},
    {"tag": "cp310-abi3-manylinux_2_28_x86_64"},
    {"tag": "cp313-cp313t-manylinux_2_28_x86_64"},
    {"tag": "cp312-cp312-musllinux_1_1_x86_64"},
    {"tag": "cp312-cp312-macosx_10_13_universal2"},
    {"tag": "cp312-cp312-macosx_14_0_arm64"},
    {"tag": "py3-none-win_amd64", "build": "2"},
    {"tag": "py3-none-win_amd64", "build": "10"},
    {"tag": "py3-none-win32", "version": "1.0+cu118"},
    {"tag": "py3-none-win32", "version": "1.0+cu126"},
    {"tag": "py3-none-win_arm64", "version": "2.0rc1"},
    {"tag": "py3-none-any", "version": "1.1", "requires_python": ">=3.14"},
]
# Given --platform, pip leaves out the older glibc and musl versions that it accepts on the machine itself.
OLDER = {
    "manylinux_2_31_x86_64": [f"manylinux_2_{minor}_x86_64" for minor in range(30, 16, -1)]
    + ["manylinux2014_x86_64"],
    "manylinux_2_17_x86_64": ["manylinux2014_x86_64"],
    "musllinux_1_2_x86_64": ["musllinux_1_1_x86_64"],
}


def pip_downloads(python, platform):
    command = [
        sys.executable,
        "-m",
        "pip",
        "download",
        "--isolated",
        "--disable-pip-version-check",
        "--no-cache-dir",
    ]
    command += ["--no-index", "--find-links=dist", "--no-deps", "--dest=picked", "--implementation=cp"]
    command += [f"--python-version={python.rstrip('t')}", f"--abi=cp{python.replace('.', '')}"]
    command += [f"--platform={tag}" for tag in (platform, *OLDER.get(platform, ()))]
    environment = {**os.environ, "PIP_CONFIG_FILE": os.devnull}
    run = subprocess.run([*command, "demo"], capture_output=True, text=True, env=environment, check=False)
    assert run.returncode == 0 or "a different Python" in run.stderr, run.stderr
    return next((path.name for path in Path().glob("picked/*.whl")), None)


@pytest.mark.parametrize(
    ("python", "platform"),
    [
        ("3.12", "manylinux_2_31_x86_64"),
        ("3.12", "manylinux_2_17_x86_64"),
        ("3.13", "manylinux_2_31_x86_64"),
        ("3.13t", "manylinux_2_31_x86_64"),
        ("3.14", "manylinux_2_31_x86_64"),
        ("3.8", "manylinux_2_31_x86_64"),
        ("3.12", "musllinux_1_2_x86_64"),
        ("3.12", "macosx_13_0_arm64"),
        ("3.12", "macosx_15_0_arm64"),
        ("3.12", "win_amd64"),
        ("3.12", "win32"),
        ("3.12", "win_arm64"),
    ],
)
def test_selection_agrees_with_pip(wheelaudit, python, platform):
    for options in WHEELS:
        make_wheel("dist", {"demo.py": ""}, **options)
    assert ask(wheelaudit, "dist", python=python, platform=platform)["file"] == pip_downloads(
        python, platform
    )


PORTABLE, LOCAL = "cp312-cp312-manylinux_2_17_x86_64", "cp312-cp312-linux_x86_64"


@pytest.mark.parametrize(
    ("broken", "shown", "answer", "remark"),
    [
        (None, PORTABLE, "yes", f"pip from 26.3 on picks demo-1.0-{LOCAL}.whl"),
        (PORTABLE, PORTABLE, "no", f"pip from 26.3 on picks demo-1.0-{LOCAL}.whl"),
        (LOCAL, LOCAL, "no", f"uv and older pip pick demo-1.0-{PORTABLE}.whl"),
    ],
)
def test_where_installers_differ_the_worse_wheel_answers(wheelaudit, broken, shown, answer, remark):
    for tag in (PORTABLE, LOCAL):
        files = (
            {"demo/demo.cpython-311-x86_64-linux-gnu.so": binary("elf/ext-abi3-3.8.so")}
            if tag == broken
            else {}
        )
        make_wheel("dist", {"demo/__init__.py": "", **files}, tag=tag)
    row = ask(wheelaudit, "dist", python="3.12", platform="manylinux_2_28_x86_64")
    assert (row["file"], row["answer"]) == (f"demo-1.0-{shown}.whl", answer)
    assert remark in row["reason"]


def test_installers_agree_where_the_python_tag_decides(wheelaudit):
    for tag in (PORTABLE, "py3-none-linux_x86_64"):
        make_wheel("dist", {"demo.py": ""}, tag=tag)
    row = ask(wheelaudit, "dist", python="3.12", platform="manylinux_2_28_x86_64")
    assert row["file"] == f"demo-1.0-{PORTABLE}.whl"
    assert "26.3" not in row["reason"]
