"""The result of `env`, in each format."""

import zipfile

import pytest

from support.gpu_libraries import cuda_library
from support.hostile import runner_commands
from support.markdown import Rendered
from support.platforms import LINUX_2_28
from support.schemas import closed_schema, schema_faults
from support.wheels import make_wheel

SITE = "venv/lib/python3.12/site-packages"


def install(name, members=None, **options):
    wheel = make_wheel("wheels", members or {f"{name}/__init__.py": "x = 1\n"}, name=name, **options)
    with zipfile.ZipFile(wheel) as archive:
        archive.extractall(SITE)


@pytest.fixture
def one_broken():
    install("aaa")
    install("zzz", requires=["absent"])


@pytest.fixture
def gpu_packages():
    install("old", {"old/libk.so": cuda_library("sm_80")}, platform=LINUX_2_28)
    install("new", {"new/libk.so": cuda_library("sm_90")}, platform=LINUX_2_28)


def test_a_healthy_environment_is_a_few_lines(wheelaudit):
    for number in range(200):
        install(f"package{number}")
    lines = wheelaudit("env", "venv").out.splitlines()
    assert len(lines) <= 8
    assert "Python 3.12" in lines[0]
    assert lines[-1] == "200 distributions: no errors. The environment is sound."
    assert wheelaudit("env", "venv", "--verbose").out.count("ok    package") == 200


def test_broken_distributions_come_first(wheelaudit, one_broken):
    out = wheelaudit("env", "venv").out
    assert "FAIL  zzz-1.0" in out
    assert "aaa" not in out
    in_full = wheelaudit("env", "venv", "--verbose").out
    assert in_full.index("zzz") < in_full.index("aaa")


def test_the_same_fault_in_several_distributions_is_told_once(wheelaudit):
    for name in ("one", "two"):
        install(name, {f"{name}/libk.so": cuda_library("sm_90", toolkit="13.0")}, platform=LINUX_2_28)
    out = wheelaudit("env", "venv", "--gpu=h100", "--driver=550").out
    assert "FAIL  one-1.0\nFAIL  two-1.0\n  error[" in out
    assert out.count("needs driver 580") == 1


@pytest.mark.parametrize("format_", ["text", "markdown", "github", "sarif", "html"])
def test_each_format_has_the_verdict_the_fault_and_the_assumptions(wheelaudit, one_broken, format_):
    (environment,) = wheelaudit("env", "venv", "--format=json").json["environments"]
    out = wheelaudit("env", "venv", "--format", format_).out
    assert "The environment has faults" in out
    assert "zzz-1.0" in out
    assert environment["assumed"][0].split()[-1].rstrip(".") in out
    assert "to publish" not in out


def test_json_has_the_shape_of_checks(wheelaudit, one_broken, gpu_packages):
    report = wheelaudit("env", "venv", "--gpu=h100", "--driver=550", "--format=json").json
    assert schema_faults(report, closed_schema("check")) == []
    assert {file["name"]: file["sha256"] for file in report["files"]}["zzz-1.0"] is None
    assert {row["file"]: row["answer"] for row in report["matrix"]} == {"old-1.0": "no", "new-1.0": "yes"}


def test_gpu_answers_come_worst_first(wheelaudit, gpu_packages):
    arguments = ("env", "venv", "--gpu=h100", "--driver=550")
    lines = wheelaudit(*arguments).out.splitlines()
    start = lines.index("H100, driver 550")
    assert [line.split()[:2] for line in lines[start + 1 : start + 3]] == [
        ["no", "old-1.0"],
        ["yes", "new-1.0"],
    ]
    rows = Rendered(wheelaudit(*arguments, "--format=markdown").out).rows("Answer")
    assert [row["Distribution"] for row in rows] == ["old-1.0", "new-1.0"]


def test_a_question_about_a_gpu_is_answered_even_with_no_gpu_code(wheelaudit):
    install("plain")
    assert "No installed distribution has GPU code" in wheelaudit("env", "venv", "--gpu=h100").out


@pytest.mark.parametrize("format_", ["text", "markdown", "github"])
def test_an_environments_path_stays_text(wheelaudit, project, format_):
    install("plain")
    folder = (project / "venv").rename(project / "::error::##[error]\x1b[2J")
    out = wheelaudit("env", folder.name, "--format", format_).out
    assert not runner_commands(out)
    assert "\x1b" not in out


def test_a_fingerprint_outlives_the_distributions_version(wheelaudit, project):
    fingerprints = []
    for version in ("1.0", "2.0"):
        install("zzz", requires=["absent"], version=version)
        folder = (project / "venv").rename(project / version)
        (result,) = wheelaudit("env", folder, "--format=sarif").json["runs"][0]["results"]
        fingerprints.append(result["partialFingerprints"])
    assert fingerprints[0] == fingerprints[1]
