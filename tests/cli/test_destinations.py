import json
import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.platforms import LINUX, WINDOWS
from support.samples import BROKEN, GOOD, LINUX_WHEEL, WARNED_OF, too_new
from support.wheels import make_wheel

FORMATS = ["text", "json", "markdown", "github", "sarif", "html"]


def run_process(*arguments, encoding="utf-8", **streams):
    environment = os.environ | {"PYTHONIOENCODING": encoding, "PYTHONUNBUFFERED": ""}
    streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
    return subprocess.run([sys.executable, "-m", "wheelaudit", *arguments], env=environment, **streams)


@pytest.fixture
def closed_pipe():
    reader, writer = os.pipe()
    os.close(reader)
    yield writer
    os.close(writer)


@pytest.mark.parametrize("format_", FORMATS)
def test_the_exit_code_does_not_depend_on_the_format(wheelaudit, project, format_):
    doubtful = make_wheel(project, WARNED_OF, platform=WINDOWS)
    (project / "empty.whl").touch()
    runs = [
        (0, "check", GOOD, "--write-manifest", "sums"),
        (0, "check", doubtful),
        (1, "check", doubtful, "--strict"),
        (1, "check", BROKEN),
        (1, "check", "empty.whl"),
        (2, "check", "absent.whl"),
        (0, "verify", GOOD, "--digests", "sums"),
        (1, "verify", BROKEN, "--digests", "sums"),
    ]
    for status, *arguments in runs:
        run = wheelaudit(*arguments, "--format", format_)
        assert (run.status, bool(run.out)) == (status, status != 2), (arguments, run.err)


def test_one_run_writes_every_format_as_separate_runs_do(wheelaudit, project):
    run = wheelaudit("check", BROKEN, *(f"--format={name}=reports é/{name}" for name in FORMATS))
    assert run.status == 1
    assert run.out.startswith("FAIL")
    for name in FORMATS:
        alone = wheelaudit("check", BROKEN, "--format", name, "--jobs", "1").out
        assert (project / "reports é" / name).read_text(encoding="utf-8") == alone


def test_output_takes_the_format_that_names_no_file(wheelaudit, project):
    run = wheelaudit("check", GOOD, "--format=JSON", "--format=json", "--format=sarif=a=b", "--output=report")
    assert run.out == ""
    assert json.loads((project / "report").read_text())["passed"]
    assert json.loads((project / "a=b").read_text())["version"] == "2.1.0"


def test_a_tilde_is_the_home_folder(wheelaudit, project, monkeypatch):
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(project / "home"))
    wheelaudit("check", GOOD, "--format", "json=~/report.json")
    assert (project / "home" / "report.json").exists()


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--format=sarf", "did you mean sarif"),
        ("--format=xyz", "the formats are text"),
        ("--format=json --format=sarif", "sarif=FILE"),
        ("--format=json=a --format=sarif=./a", "also reads or writes"),
        ("--format=json=a --write-manifest=a", "also reads or writes"),
        ("--output=demo-1.0-py3-none-any.whl", "named like an input"),
        ("--output=pyproject.toml", "named like the settings"),
        ("--format=json=wheelaudit.toml", "named like the settings"),
        ("--output=.", "folder"),
        ("--output=pyproject.toml/report --write-manifest=sums", "cannot write"),
    ],
)
def test_a_bad_destination_is_refused_and_nothing_is_written(wheelaudit, project, options, words):
    run = wheelaudit("check", GOOD, *options.split())
    assert run.status == 2
    assert words in run.err
    assert [(path.name, path.stat().st_size) for path in project.iterdir()] == [("pyproject.toml", 0)]


@pytest.mark.parametrize("encoding", ["cp1252", "ascii"])
def test_text_fits_a_narrow_console(project, encoding):
    done = run_process(
        "check", make_wheel(project, too_new(["demo/模块é.so"]), platform=LINUX), encoding=encoding
    )
    assert (done.returncode, done.stderr) == (1, b"")
    assert "demo/\\u6a21\\u5757" in done.stdout.decode(encoding)
    assert done.stdout.rstrip().endswith(b"Not ready to publish.")


def test_a_grid_has_plain_marks_on_a_narrow_console():
    done = run_process("show", GOOD / LINUX_WHEEL, encoding="cp1252")
    assert done.returncode == 0
    assert "# built for it" in done.stdout.decode("ascii")


@pytest.mark.parametrize("format_", ["markdown", "github"])
def test_documents_are_utf8_on_any_console(project, format_):
    done = run_process(
        "check",
        make_wheel(project, too_new(["demo/模块.so"]), platform=LINUX),
        "--format",
        format_,
        encoding="cp1252",
    )
    assert done.returncode == 1
    assert "demo/模块.so" in done.stdout.decode("utf-8")


@pytest.mark.parametrize("format_", ["text", "json"])
@pytest.mark.parametrize(("release", "status"), [(GOOD, 0), (BROKEN, 1)])
def test_a_closed_pipe_changes_no_verdict(project, closed_pipe, format_, release, status):
    done = run_process("check", release, "--format", format_, "--write-manifest=sums", stdout=closed_pipe)
    assert (done.returncode, done.stderr) == (status, b"")
    assert (project / "sums").exists() == (status == 0)


@pytest.mark.parametrize(("release", "status"), [(GOOD, 0), ("absent", 2)])
def test_nor_does_a_closed_pipe_for_messages(closed_pipe, release, status):
    done = run_process("check", release, "--verbose", stdout=closed_pipe, stderr=closed_pipe)
    assert done.returncode == status


@pytest.mark.skipif(sys.platform != "linux", reason="needs /dev/full")
def test_a_full_disk_is_not_a_pass(project):
    with Path("/dev/full").open("wb") as full:
        done = run_process("check", GOOD, "--write-manifest=sums", stdout=full)
    assert done.returncode == 2
    assert b"cannot write to stdout" in done.stderr
    assert not (project / "sums").exists()
