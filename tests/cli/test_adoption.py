"""The first minutes: commands with no arguments, and waivers for what fails today."""

import shutil
import tomllib
from pathlib import Path

import pytest

from support.environments import package, plain_venv
from support.platforms import LINUX
from support.samples import WARNED_OF, too_new
from support.wheels import make_wheel

RULE = "symbol-version-too-new"


def broken(names=("demo/lib.so",), **options):
    return make_wheel(Path("dist"), adding=too_new(names), **({"platform": LINUX} | options))


def waivers(path="pyproject.toml"):
    document = tomllib.loads(Path(path).read_text(encoding="utf-8"))
    return document.get("tool", {}).get("wheelaudit", document)["waive"]


def test_bare_check_takes_dist(wheelaudit, check):
    run = wheelaudit("check")
    assert (run.status, "no folder dist" in run.err) == (2, True)
    path = broken()
    assert check().only(RULE)["file"] == path.name


@pytest.mark.parametrize(
    ("variables", "expected"),
    [
        ({}, ".venv"),
        ({"VIRTUAL_ENV": "active", "CONDA_PREFIX": "conda"}, "active"),
        ({"CONDA_PREFIX": "conda", "CONDA_DEFAULT_ENV": "work"}, "conda"),
        ({"CONDA_PREFIX": "conda", "CONDA_DEFAULT_ENV": "base"}, ".venv"),
    ],
)
def test_bare_env_takes_the_active_environment_or_the_projects(
    wheelaudit, env, monkeypatch, variables, expected
):
    for name in ("VIRTUAL_ENV", "CONDA_PREFIX", "CONDA_DEFAULT_ENV"):
        monkeypatch.delenv(name, raising=False)
    run = wheelaudit("env")
    assert (run.status, "no environment is active" in run.err) == (2, True)
    for folder in (".venv", "active", "conda"):
        plain_venv(folder, package("demo"))
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert env().json["environments"][0]["path"] == expected


def test_added_waivers_cover_todays_errors_in_the_next_release_and_nothing_else(check):
    path = broken(["demo/lib[1].so", "demo/other.so"])
    run = check("--add-waivers", 'the "old" image')
    assert (run.status, len(run.json["waived"])) == (0, 1)
    assert "added 1 waiver to pyproject.toml" in run.err
    assert waivers() == [
        {
            "rule": RULE,
            "wheel": path.name.replace("1.0", "*"),
            "member": ["demo/lib[[]1].so", "demo/other.so"],
            "reason": 'the "old" image',
        }
    ]

    path.unlink()
    broken(["demo/lib[1].so", "demo/other.so", "demo/new.so"], version="1.1")
    assert check().verdicts(RULE) == [("error", "demo/new.so")]
    shutil.rmtree("dist")
    broken(["demo/other.so"], python="cp312-cp312")
    assert check().verdicts(RULE) == [("error", "demo/other.so")]


def test_wheels_with_the_same_faults_share_a_waiver_and_a_second_run_adds_none(check):
    broken(python="cp311-cp311"), broken(python="cp312-cp312")
    broken(["demo/other.so"], python="cp313-cp313")
    assert check("--add-waivers", "known").status == 0
    own = [waiver for waiver in waivers() if waiver["rule"] == RULE]
    assert [(waiver["member"], len(waiver["wheel"]) == 2) for waiver in own] == [
        ("demo/lib.so", True),
        ("demo/other.so", False),
    ]
    before = Path("pyproject.toml").read_bytes()
    assert "nothing fails" in check("--add-waivers", "again").err
    assert Path("pyproject.toml").read_bytes() == before


def test_a_member_whose_name_holds_the_version(check):
    def misrecorded(version):
        shutil.rmtree("dist", ignore_errors=True)
        make_wheel(Path("dist"), version=version, after_record={f"demo-{version}.dist-info/extra": "a"})

    misrecorded("1.0")
    assert check("--add-waivers", "known").status == 0
    assert waivers()[0]["member"] == "demo-*.dist-info/extra"
    misrecorded("2.0")
    assert check().rules == {}


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("name", "before", "after"),
    [
        (
            "pyproject.toml",
            "# Top.\n[tool.wheelaudit]  # Ours.\nignore = [ 'pypi-*' ]\n",
            "\n# Lint.\n[tool.ruff]\n",
        ),
        ("pyproject.toml", "[project]\nname='demo'\n# The end.\n", ""),
        ("wheelaudit.toml", "strict = false\n[[expect]]\nmax-size = '1 MiB'\n", ""),
    ],
)
def test_the_rest_of_the_file_is_kept(check, name, before, after, line_end):
    Path(name).write_text(before + after, newline=line_end)
    broken()
    assert check("--add-waivers", "known").status == 0
    text = Path(name).read_bytes().decode()
    assert text.startswith(before.replace("\n", line_end))
    assert text.endswith(after.replace("\n", line_end))
    assert text.count("\n") == text.count(line_end)
    assert len(waivers(name)) == 1


def test_with_no_settings_file_one_is_made(check):
    Path("pyproject.toml").unlink()
    broken()
    assert check("--add-waivers", "known").status == 0
    assert waivers("wheelaudit.toml")[0]["rule"] == RULE


def test_a_file_that_cannot_take_blocks_is_left_alone(wheelaudit, configure):
    configure("[tool.wheelaudit]\nwaive = []\n")
    broken()
    run = wheelaudit("check", "--add-waivers", "known")
    assert (run.status, "cannot add waivers" in run.err) == (2, True)
    assert waivers() == []


def test_warnings_are_waived_only_where_they_fail(check):
    make_wheel(Path("dist"), adding=WARNED_OF, platform="win_amd64")
    assert "nothing fails" in check("--add-waivers", "known").err
    assert check("--add-waivers", "known", "--strict").status == 0
    assert check("--strict").status == 0


def test_a_mismatch_of_these_very_files_is_never_waived(check):
    path = broken()
    Path("sums").write_text(f"{'0' * 64}  {path.name}\n")
    run = check("--add-waivers", "known", "--digests", "sums")
    assert run.rules == {"digest-mismatch": "error"}
    assert "no waiver for digest-mismatch" in run.err


@pytest.mark.parametrize("options", [[" "], ["known", "--write-manifest", "SHA256SUMS"]])
def test_waivers_need_a_reason_and_approve_nothing(wheelaudit, options):
    broken()
    assert wheelaudit("check", "--add-waivers", *options).status == 2
    assert Path("pyproject.toml").read_text() == ""


def test_the_settings_file_is_named_only_if_it_has_settings(wheelaudit, configure):
    path = make_wheel()
    assert "settings from" not in wheelaudit("check", path, "-v").err
    configure("[tool.wheelaudit]\nstrict = true\n")
    assert "settings from pyproject.toml" in wheelaudit("check", path, "-v").err
