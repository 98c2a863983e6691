"""The whole way to an index, with the real pypiserver and the real twine."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.digests import change_a_byte
from support.index import pypiserver
from support.wheels import FIXTURES, make_sdist


@pytest.fixture
def index(project, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with pypiserver("served") as address:
        yield address


def upload(index, files):
    options = f"--non-interactive --disable-progress-bar -u user -p none --repository-url {index}".split()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("TWINE_")}
    command = [sys.executable, "-m", "twine", "upload", *options, *files]
    result = subprocess.run(command, env=environment, capture_output=True)
    assert result.returncode == 0, result.stdout


@pytest.fixture
def files(project):
    sdist = make_sdist("dist", name="samplelib", version="1.0.0")
    wheels = [Path("dist", path.name) for path in sorted((FIXTURES / "dist").glob("*.whl"))]
    for path in wheels:
        path.write_bytes((FIXTURES / "dist" / path.name).read_bytes())
    return [*wheels, sdist]


@pytest.fixture
def failures(wheelaudit, index):
    """Run one step, and return each error's rule and file."""
    at_index = ("--index-url", f"{index}simple/")
    steps = {
        "check": ("check", "dist", *at_index, "--write-manifest", "SHA256SUMS"),
        "verify": ("verify", "dist", "--digests", "SHA256SUMS"),
        "published": ("verify", "dist", "--published", *at_index),
        "both": ("verify", "dist", "--published", *at_index, "--digests", "SHA256SUMS"),
    }

    def run(step):
        result = wheelaudit(*steps[step], "--format", "json")
        errors = [
            (finding["rule"], finding["file"])
            for finding in result.json["findings"]
            if finding["severity"] == "error"
        ]
        assert result.status == bool(errors)
        return errors

    return run


def test_a_release_goes_through_even_if_its_upload_is_interrupted(index, files, failures):
    assert failures("check") == failures("verify") == []
    upload(index, files[:-1])
    assert failures("published") == [("index-missing", files[-1].name)]
    assert failures("check") == []
    upload(index, files[-1:])
    assert failures("both") == []


def test_a_byte_changed_at_any_step_is_caught(index, files, failures):
    wheel, name, built = files[0], files[0].name, files[0].read_bytes()

    wheel.write_bytes(built[:100] + bytes([built[100] ^ 1]) + built[101:])  # Before the check.
    assert {file for _, file in failures("check")} == {name}
    assert not Path("SHA256SUMS").exists()

    wheel.write_bytes(built)
    assert failures("check") == []
    change_a_byte(wheel)  # On the way to the publishing job.
    assert failures("verify") == [("digest-mismatch", name)]

    upload(index, files)  # After that job's own verify, the changed file goes up.
    assert failures("both") == [("digest-mismatch", name)]
    wheel.write_bytes(built)
    assert failures("published") == [("index-conflict", name)]
    assert failures("check") == [("index-conflict", name)]

    Path("served", name).write_bytes(built)
    assert failures("published") == []
    change_a_byte(Path("served", files[-1].name))  # On the index.
    assert failures("published") == [("index-conflict", files[-1].name)]
