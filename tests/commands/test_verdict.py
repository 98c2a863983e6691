"""The verdict claims no more than was checked, and says what was left out."""

from pathlib import Path

import pytest

import wheelaudit as api
from support.digests import sha256
from support.platforms import LINUX
from support.wheels import binary, make_sdist, make_wheel

CODE = {"demo/__init__.py": "X = 1\n"}
WAIVER = '[[waive]]\nrule = "{}"\nreason = "signed again"'


def settle(text):
    Path("wheelaudit.toml").write_text(text)


def left_out(run):
    return " ".join(run.json["left_out"])


@pytest.fixture
def changed():
    """A wheel that was rebuilt after SUMS was written."""
    path = make_wheel("dist", CODE)
    Path("SUMS").write_text(f"{sha256(path)}  {path.name}\n")
    return make_wheel("dist", {"demo/__init__.py": "X = 2\n"})


@pytest.mark.parametrize("command", ["check", "verify"])
@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("", ["--select", "pypi-*"]),
        ("", ["--ignore", "*"]),
        ('select = ["symbol-*"]', []),
        ('ignore = ["*-mismatch"]', []),
        ('ignore = ["digest-*"]', []),
        ('severity = { "*" = "warning" }', []),
        (WAIVER.format("*"), []),
        (WAIVER.format("digest-mismatc?"), []),
    ],
)
def test_no_glob_or_selection_hides_a_changed_wheel(wheelaudit, changed, command, text, options):
    settle(text)
    run = wheelaudit(command, "dist", "--digests", "SUMS", *options, "--format", "json")
    assert (run.status, run.only("digest-mismatch")["severity"]) == (1, "error")


@pytest.mark.parametrize("form", ["text", "markdown", "github", "html"])
@pytest.mark.parametrize(
    ("text", "words"),
    [
        ('ignore = ["Digest-Mismatch"]', "digest-mismatch is switched off"),
        ('severity = { digest-mismatch = "note" }', "which the settings lower"),
        (WAIVER.format("digest-mismatch"), "which the settings waive"),
    ],
)
def test_the_exact_id_switches_a_comparison_off_aloud(wheelaudit, changed, text, words, form):
    settle(text)
    run = wheelaudit("verify", "dist", "--digests", "SUMS", "--format", form)
    assert run.status == 0
    assert words in run.out
    assert "digests match" not in run.out


def test_settings_for_other_rules_leave_the_match_confirmed(wheelaudit):
    path = make_wheel("dist", CODE)
    Path("SUMS").write_text(f"{sha256(path)}  {path.name}\n")
    settle('select = ["record-*"]\nignore = ["pypi-*", "index-conflict"]')
    assert "The digests match" in wheelaudit("verify", "dist", "--digests", "SUMS").out
    assert left_out(wheelaudit("verify", "dist", "--digests", "SUMS", "--format", "json")) == ""


@pytest.mark.parametrize(("level", "reported"), [("error", "error"), ("note", "warning")])
def test_a_glob_may_only_raise_a_comparison(check, level, reported):
    make_wheel("old", CODE, tag="py3-none-win32", version="0.9")
    for folder, version in (("old", "0.9"), ("dist", "1.0")):
        make_wheel(folder, CODE, tag="py3-none-win_amd64", version=version)
    settle(f'select = ["record-*"]\nseverity = {{ "release-*" = "{level}" }}')
    assert check("dist", "--baseline", "old").rules == {"release-regression": reported}


@pytest.mark.parametrize(
    "options",
    [
        ["--ignore", "*"],
        ["--select", "record-*", "--ignore", "record-*"],
        ["--select", "index-*"],
        ["--select", "unused-waiver"],
    ],
)
def test_nothing_left_to_judge(wheelaudit, options):
    make_wheel("dist", CODE)
    run = wheelaudit("check", "dist", *options, "--write-manifest", "SUMS")
    assert (run.status, run.out) == (2, "")
    assert "nothing is left to judge" in run.err
    assert not Path("SUMS").exists()


@pytest.mark.parametrize(
    ("rule", "text"),
    [
        ("release-incomplete", '[[expect]]\nwheel = "*"'),
        ("size-limit", '[[expect]]\nmax-size = "1 MiB"'),
        ("gpu-*-covered", '[[expect]]\nwheel = "*win*"\ngpus = ["h100"]'),
        ("variant-missing,variant-unexpected", "[[expect]]\nvariants = []"),
        ("target-not-covered", '[[target]]\npython = "3.12"'),
    ],
)
def test_a_rule_that_enforces_settings_judges_nothing_without_them(wheelaudit, rule, text):
    make_wheel("dist", CODE)
    run = wheelaudit("check", "dist", "--select", rule)
    assert (run.status, "nothing is left to judge" in run.err) == (2, True)
    settle(text)
    assert wheelaudit("check", "dist", "--select", rule).status == 0


def test_rules_for_wheels_have_nothing_to_judge_in_an_sdist(wheelaudit):
    make_sdist("dist")
    assert wheelaudit("check", "dist", "--select", "fast-math").status == 2
    assert wheelaudit("check", "dist", "--select", "archive-corrupt").status == 0


def test_nothing_left_to_verify(wheelaudit, changed):
    run = wheelaudit("verify", "dist", "--digests", "SUMS", "--ignore", "digest-mismatch,digest-missing")
    assert (run.status, run.out) == (2, "")


@pytest.mark.parametrize(
    ("options", "words"),
    [
        (["--ignore", "pypi-*"], "Ignored rules: pypi-*."),
        (["--select", "record-*"], "selected: record-*."),
        (["--partial"], "--partial"),
    ],
)
@pytest.mark.parametrize("form", ["text", "json", "sarif"])
def test_options_that_narrow_a_run_are_stated(wheelaudit, options, words, form):
    run = wheelaudit("check", make_wheel("dist", CODE), *options, "--format", form)
    assert (run.status, words in run.out) == (0, True)


@pytest.mark.parametrize("options", [[], ["--select", "*"], ["--ignore", "index-*"]])
def test_a_whole_run_leaves_nothing_out(check, options):
    assert left_out(check(make_wheel("dist", CODE), *options)) == ""


def test_a_lowered_error_is_stated(check):
    settle('severity = { "*" = "note" }')
    run = check(make_wheel("dist", {"demo/a.so": binary("elf/x86_64-execstack.so")}, tag=f"py3-none-{LINUX}"))
    assert (run.status, "lower the findings of executable-stack" in left_out(run)) == (0, True)


def test_the_api_reads_what_was_left_out():
    assert api.check(make_wheel("dist", CODE), ignore=["pypi-*"]).left_out == ("Ignored rules: pypi-*.",)


@pytest.mark.parametrize("beside", ["dist", "dist/job1"])
def test_deeper_wheels_are_named(check, wheelaudit, beside):
    make_wheel(beside, CODE)
    deep = make_wheel("dist/job2/wheelhouse", CODE, name="other")
    assert deep.as_posix() in left_out(check("dist"))
    assert deep.as_posix() in wheelaudit("show", "dist").err
    assert left_out(check("dist", deep)) == ""


def test_only_deeper_wheels(wheelaudit):
    deep = make_wheel("dist/job/wheelhouse", CODE)
    run = wheelaudit("check", "dist")
    assert (run.status, deep.as_posix() in run.err) == (2, True)


def test_other_files_in_a_folder_are_named(check):
    make_wheel("dist", CODE)
    for name in ("demo-1.0.tar.bz2", "SHA256SUMS", ".gitignore", "report.txt"):
        Path("dist", name).write_text("text")
    assert check("dist", "--format", "text=dist/report.txt").json["left_out"] == [
        "Passed over, as neither wheel nor sdist: dist/demo-1.0.tar.bz2."
    ]


def test_a_baseline_folder_gives_its_newest_release(check):
    make_wheel("old", CODE, tag="py3-none-win32", version="0.9")
    for folder, version in (("old", "0.10"), ("dist", "1.0")):
        make_wheel(folder, CODE, tag="py3-none-win_amd64", version=version)
    run = check("dist", "--baseline", "old")
    assert (run.rules, "only 0.10 was compared" in left_out(run)) == ({}, True)


def test_a_baseline_without_a_wheel_is_named(wheelaudit):
    make_sdist("old", version="0.9")
    make_wheel("dist", CODE)
    run = wheelaudit("check", "dist", "--baseline", "old")
    assert (run.status, "no wheel was given as the baseline" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("argument", "advice"),
    [("demo==1.0", "wheelaudit fetch demo==1.0 --dest"), ("site", "wheelaudit env site")],
)
def test_what_is_for_another_command(wheelaudit, argument, advice):
    Path("site/demo-1.0.dist-info").mkdir(parents=True)
    Path("site/demo").mkdir()
    Path("site/demo/data.zip").touch()
    run = wheelaudit("check", argument)
    assert (run.status, advice in run.err) == (2, True)


def test_a_quiet_pass_still_names_what_was_passed_over_unasked(wheelaudit):
    make_wheel("dist", CODE)
    run = wheelaudit("check", "dist", "--quiet", "--partial", "--ignore", "pypi-*")
    assert (run.status, run.out, run.err) == (0, "", "")
    deep = make_wheel("dist/job/wheelhouse", CODE, name="other")
    settle("[[expect]]\nwheel = []")
    run = wheelaudit("check", "dist", "--quiet")
    assert (run.status, run.out) == (0, "")
    assert deep.as_posix() in run.err
    assert "wheel = []" in run.err


def test_a_waived_and_lowered_warning_is_stated_as_waived_alone(check):
    settle('severity = { "*" = "note" }\n' + WAIVER.format("stray-file"))
    run = check(make_wheel(adding={"demo/cached.pyc": ""}))
    assert [finding["rule"] for finding in run.json["waived"]] == ["stray-file"]
    assert "lower the findings" not in left_out(run)
