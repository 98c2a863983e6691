"""`wheelaudit check` from its input to its exit code."""

import hashlib
import shutil

import pytest

from support.platforms import LINUX
from support.wheels import FIXTURES, make_wheel


def names(run):
    return [file["name"] for file in run.json["files"]]


def test_sample_release_passes(check):
    run = check(FIXTURES / "dist")
    assert (run.status, len(names(run))) == (0, 4)


def test_broken_sample_fails_for_its_two_faults(check):
    errors = {rule for rule, severity in check(FIXTURES / "broken").rules.items() if severity == "error"}
    assert errors == {"symbol-version-too-new", "variant-mislabeled"}


def test_report_gives_size_and_digest(check):
    path = make_wheel()
    (file,) = check(path).json["files"]
    data = path.read_bytes()
    assert (file["name"], file["size"], file["sha256"]) == (
        path.name,
        len(data),
        hashlib.sha256(data).hexdigest(),
    )


@pytest.mark.parametrize("form", ["text", "json", "markdown", "github", "sarif"])
@pytest.mark.parametrize(("fixture", "status"), [("plain", 0), ("fast-math", 0), ("execstack", 1)])
def test_exit_code_whatever_the_format(wheelaudit, fixture, status, form):
    run = wheelaudit(
        "check", make_wheel(fixture=f"elf/x86_64-{fixture}.so", platform=LINUX), "--format", form
    )
    assert (run.status, run.err) == (status, "")


@pytest.mark.parametrize("form", ["text", "json"])
def test_same_bytes_whatever_the_jobs(wheelaudit, project, form):
    shutil.copytree(FIXTURES / "dist", project / "dist")
    shutil.copytree(FIXTURES / "broken", project / "dist", dirs_exist_ok=True)
    outputs = {wheelaudit("check", "dist", "-v", "--format", form, "--jobs", jobs).out for jobs in (1, 2, 7)}
    (output,) = outputs
    assert "GLIBC_2.34" in output
