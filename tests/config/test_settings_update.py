"""`init --output` renews its own blocks, and keeps what the user wrote."""

import os
import shutil
import tomllib
from pathlib import Path

import pytest

from support.gpu_libraries import cuda_library
from support.wheels import FIXTURES, make_wheel

STORED = FIXTURES.parent / "tests/stored/v1"
OWN_FILE = Path("wheelaudit.toml")
WAIVER = (
    '\n# Ask before removing this.\n[[tool.wheelaudit.waive]]\nrule = "index-conflict"\nreason = "keep me"\n'
)
USERS_BLOCK = '\n# Our oldest card.\n[[tool.wheelaudit.expect]]\ngpus   = [ "a100" ] # promised\n'
LAYOUTS = {
    "empty": "",
    "other tools only": '[project]\nname = "demo"\n\n[tool.ruff]\nx = 1',
    "table only": "[tool.wheelaudit]\nstrict = true  # always\n\n# Lint\n[tool.ruff]\nx = 1\n",
    "waiver only": WAIVER,
    "interleaved": f"[tool.wheelaudit]\n{USERS_BLOCK}\n[build-system]\n{WAIVER}{USERS_BLOCK}# The end.\n",
    "brackets in values": f'[tool.x]\na = [\n[1],\n]\nb = """\n[[tool.wheelaudit.expect]]\n# c"""\n{WAIVER}',
}


@pytest.fixture
def init(wheelaudit):
    def run(folder, output=OWN_FILE):
        result = wheelaudit("init", folder, "--output", output)
        assert result.status == 0, result.err
        return Path(output).read_text(encoding="utf-8")

    return run


def release(folder, *targets, platforms=("manylinux_2_28_x86_64",), version="1.0"):
    for platform in platforms:
        members = {"demo/__init__.py": "", "demo/libkernels.so": cuda_library(*targets)}
        make_wheel(folder, members, tag=f"py3-none-{platform}", version=version)
    return folder


def keeps_lines(before, after):
    remaining = iter(after.splitlines())
    return all(line in remaining for line in before.splitlines())


@pytest.mark.parametrize("version", ["1.0", "1.0+cu126"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_a_pyproject_keeps_every_line(init, check, configure, layout, version):
    configure(LAYOUTS[layout])
    text = init(release("one", "sm_80", version=version), "pyproject.toml")
    assert keeps_lines(LAYOUTS[layout].lstrip(), text)
    assert init("one", "pyproject.toml") == text
    assert check("one").status == 0
    assert check(release("two", "sm_70", version=version)).rules["gpu-not-covered"] == "error"


@pytest.mark.parametrize("text", ["strict = false\n", WAIVER.replace("tool.wheelaudit.", "")])
def test_settings_at_the_top_of_a_file_stay_there(init, check, text):
    OWN_FILE.write_text(text)
    updated = init(release("one", "sm_80", version="1.0+cu126"))
    assert keeps_lines(text, updated)
    assert "tool" not in tomllib.loads(updated)
    assert check("one").status == 0
    assert check(release("two", "sm_70")).rules == {"gpu-not-covered": "error"}


def test_own_blocks_follow_the_release(init, check):
    platforms = ("manylinux_2_28_x86_64", "manylinux_2_34_x86_64")
    OWN_FILE.write_text(init(release("one", "sm_70", "sm_80", platforms=platforms)) + WAIVER + USERS_BLOCK)
    assert check(release("two", "sm_80")).status == 1
    text = init("two")
    assert (WAIVER in text, USERS_BLOCK in text, "2_34" in text, "sm_70" in text) == (
        True,
        True,
        False,
        False,
    )
    assert check("two").status == 0


def test_additions_to_an_own_block_stay(init, check):
    text = init(release("one", "sm_70", "sm_80"))
    OWN_FILE.write_text(text.replace('"sm_80"]', '"sm_80"]  # ask first\n# For the lab.\ngpus = ["a100"]'))
    text = init(release("two", "sm_80"))
    assert 'architectures = ["sm_80"]  # ask first\n# For the lab.\ngpus = ["a100"]' in text


def test_a_block_without_the_mark_is_the_users(init):
    text = init(release("one", "sm_80")).replace("  # from init\n", "\n").replace('KiB"', 'MiB"')
    OWN_FILE.write_text(text)
    assert init("one") == text


def test_unmarked_blocks_of_the_first_version_are_kept_as_the_users_own(init):
    shutil.copy(STORED / "wheelaudit.toml", OWN_FILE)
    before = tomllib.loads(OWN_FILE.read_text())["tool"]["wheelaudit"]
    after = tomllib.loads(init(release("one", "sm_80")))["tool"]["wheelaudit"]
    blocks = after.pop("expect")
    assert [block for block in before.pop("expect") if block not in blocks] == []
    assert after == before


def test_the_users_own_values_beat_the_guesses(init):
    OWN_FILE.write_text('[tool.wheelaudit]\nignore = ["pypi-tag"]\n')
    settings = tomllib.loads(init(release("one", "sm_80", version="1.0+cu126")))["tool"]["wheelaudit"]
    assert settings["ignore"] == ["pypi-tag"]


def test_line_ends_and_permissions_stay(init):
    OWN_FILE.write_bytes(WAIVER.replace("\n", "\r\n").encode())
    OWN_FILE.chmod(0o600)
    init(release("one", "sm_80"))
    assert b"\n" not in OWN_FILE.read_bytes().replace(b"\r\n", b"")
    assert os.name != "posix" or OWN_FILE.stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(
    "text",
    [
        "Some notes.\n",
        '[tool.wheelaudit]\nexpect = [{ max-size = "1 MiB" }]\n',
        '[tool.wheelaudit.expect]\nmax-size = "1 MiB"\n',
        "[tool]\nwheelaudit = { strict = true }\n",
        "[tool]\nwheelaudit = 3\n",
        "[[tool.wheelaudit]]\n",
    ],
)
def test_what_cannot_be_updated_is_left_alone(wheelaudit, text):
    OWN_FILE.write_text(text)
    run = wheelaudit("init", release("one", "sm_80", version="1.0+cu126"), "--output", OWN_FILE)
    assert (run.status, OWN_FILE.read_text()) == (2, text)
    assert str(OWN_FILE) in run.err
