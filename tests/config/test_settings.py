import pytest

from support.platforms import LINUX
from support.wheels import FIXTURES, binary, make_wheel

ERROR, WARNING = "executable-stack", "fast-math"
BOTH = {ERROR: "error", WARNING: "warning"}
IGNORING = f'ignore = ["{ERROR}"]\n'


@pytest.fixture
def faulty():
    stack = binary("elf/x86_64-execstack.so")
    return make_wheel(
        adding={"demo/a.so": stack, "demo/b.so": stack, "demo/c.so": binary("elf/x86_64-fast-math.so")},
        platform=LINUX,
    )


@pytest.fixture
def settle(project):
    return lambda text: (project / "wheelaudit.toml").write_text(text, encoding="utf-8")


def waiver(rule=ERROR, **keys):
    return f'[[waive]]\nrule = "{rule}"\nreason = "a JIT needs it"\n' + "".join(
        f'{k} = "{v}"\n' for k, v in keys.items()
    )


def test_no_settings_are_needed(check, faulty):
    assert check(faulty).rules == BOTH


@pytest.mark.parametrize(
    ("name", "header"), [("pyproject.toml", "[tool.wheelaudit]\n"), ("wheelaudit.toml", "")]
)
def test_settings_are_found_above_the_working_folder(check, faulty, project, monkeypatch, name, header):
    (project / name).write_text(header + IGNORING)
    (project / "a/b").mkdir(parents=True)
    monkeypatch.chdir(project / "a/b")
    assert check(faulty).rules == {WARNING: "warning"}


def test_nearest_project_wins(check, faulty, project, settle, monkeypatch):
    settle(IGNORING)
    (project / "inner").mkdir()
    (project / "inner/pyproject.toml").write_text('[project]\nname = "inner"\n')
    monkeypatch.chdir(project / "inner")
    assert check(faulty).rules == BOTH


def test_own_file_beats_pyproject(check, wheelaudit, faulty, configure, settle):
    configure(f'tool.wheelaudit.ignore = ["{WARNING}"]')
    settle(IGNORING)
    assert check(faulty).rules == {WARNING: "warning"}
    assert "wheelaudit.toml" in wheelaudit("check", faulty, "--verbose").err


@pytest.mark.parametrize("header", ["", "[tool.wheelaudit]\n"])
def test_config_option_replaces_discovery(check, faulty, project, settle, header):
    settle("this is not TOML")
    (project / "gate.toml").write_text(header + IGNORING)
    assert check(faulty, "--config", "gate.toml").rules == {WARNING: "warning"}


@pytest.mark.parametrize("name", ["absent.toml", "."])
def test_config_that_cannot_be_read(wheelaudit, faulty, name):
    run = wheelaudit("check", faulty, "--config", name)
    assert (run.status, run.out) == (2, "")
    assert f"cannot read {name}" in run.err


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_settings_as_editors_save_them(check, faulty, project, encoding, line_end):
    text = waiver().replace("a JIT", "the café's JIT").replace("\n", line_end)
    (project / "wheelaudit.toml").write_bytes(text.encode(encoding))
    assert [each["reason"] for each in check(faulty).json["waived"]] == ["the café's JIT needs it"]


def test_utf_8_is_not_taken_for_a_code_page(check, faulty, settle):
    stored = (FIXTURES.parent / "tests/stored/v1/wheelaudit.toml").read_text()
    reason = "Buë Gögé-Miçböfâ and Zoë"
    settle(stored + waiver().replace("[[", "[[tool.wheelaudit.").replace("a JIT needs it", reason))
    assert [finding["reason"] for finding in check(faulty).json["waived"]] == [reason]


def test_settings_that_are_no_text(wheelaudit, faulty):
    run = wheelaudit("check", faulty, "--config", FIXTURES / "bin/elf/x86_64-plain.so")
    assert (run.status, "x86_64-plain.so" in run.err) == (2, True)


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("ignore = [", ["not valid TOML"]),
        ('ingore = ["fast-math"]', ["ingore", "did you mean ignore?"]),
        ('external_libraries = ["a"]', ["did you mean external-libraries?"]),
        ("zzz = 1", ["zzz", "the keys are", "waive"]),
        ('[[expect]]\n[[expect]]\nmax_size = "1 MiB"', ["expect", "block 2", "did you mean max-size?"]),
        ('ignore = ["fast-maths"]', ["fast-maths", "did you mean fast-math?"]),
        ('select = ["nothing-*"]', ["unknown rule", "nothing-*"]),
        ('severity = { msvc-runtim = "error" }', ["did you mean msvc-runtime?"]),
        (waiver("libary-missing"), ["did you mean library-missing?"]),
        ('severity = { fast-math = "fatal" }', ["severity", "error, warning or note", "fatal"]),
        ('severity = "error"', ["severity", "table"]),
        ('strict = "yes"', ["strict", "true or false"]),
        ("ignore = [1]", ["ignore", "text in quotes"]),
        ("expect = 3", ["expect", "table"]),
        ('pypi-size-limit = "large"', ["pypi-size-limit", "70 MiB"]),
        ("pypi-size-limit = true", ["pypi-size-limit", "70 MiB"]),
        ("pypi-size-limit = -1", ["pypi-size-limit", "70 MiB"]),
        ("[[target]]\npython = [3.10]", ["python", "text in quotes"]),
        ('[[waive]]\nrule = "fast-math"', ["waive", "needs a reason"]),
        ('[[waive]]\nrule = "fast-math"\nreason = " "', ["reason"]),
        ("strict = true\n[tool.wheelaudit]\nignore = []", ["strict", "outside"]),
    ],
)
def test_bad_settings_name_the_cause(wheelaudit, faulty, settle, text, words):
    settle(text)
    run = wheelaudit("check", faulty)
    assert (run.status, run.out) == (2, "")
    assert [each for each in words if each not in run.err] == []


@pytest.mark.parametrize("table", ["tool.wheel-audit", "tool.WheelAudit", "tools.wheelaudit", "wheelaudit"])
def test_misnamed_table_is_not_passed_over(wheelaudit, faulty, configure, table):
    configure(f"[{table}]\nstrict = true")
    run = wheelaudit("check", faulty)
    assert run.status == 2
    assert f"[{table}]" in run.err
    assert "[tool.wheelaudit]" in run.err


def test_other_tools_tables_are_left_alone(check, faulty, configure):
    configure("[tool.auditwheel]\nstrict = 1\n[tool.wheel]\nignore = 2")
    assert check(faulty).rules == BOTH


@pytest.mark.parametrize("option", ["--select", "--ignore"])
def test_unknown_rule_in_an_option(wheelaudit, faulty, option):
    run = wheelaudit("check", faulty, option, "fastmath")
    assert run.status == 2
    assert "did you mean fast-math?" in run.err


@pytest.mark.parametrize(
    ("text", "options", "reported"),
    [
        ("", ["--select", "fast-*"], {WARNING}),
        ("", ["--select", ERROR, "--select", WARNING], {ERROR, WARNING}),
        ("", ["--ignore", f"{ERROR},{WARNING}"], set()),
        ("", ["--select", "*", "--ignore", "exec*"], {WARNING}),
        (f'select = "{ERROR}"', [], {ERROR}),
        (f'select = ["{ERROR}"]', ["--select", WARNING], {WARNING}),
        (IGNORING, ["--select", ERROR], {ERROR}),
        (IGNORING, ["--ignore", WARNING], set()),
    ],
)
def test_selection(check, faulty, settle, text, options, reported):
    settle(text)
    assert set(check(faulty, *options).rules) == reported


def test_selection_does_not_pass_an_unreadable_file(check):
    path = make_wheel()
    path.write_bytes(b"")
    assert check(path, "--select", WARNING).rules == {"archive-corrupt": "error"}


@pytest.mark.parametrize(
    ("text", "options", "status"),
    [
        ("", [], 0),
        ("", ["--strict"], 1),
        ("strict = true", [], 1),
        ("strict = true", ["--no-strict"], 0),
        ("strict = false", ["--strict"], 1),
        ('severity = { fast-math = "error" }', [], 1),
        ('severity = { fast-math = "note" }', ["--strict"], 0),
        ('severity = { fast-math = "note", "*" = "error" }', [], 0),
        ('severity = { fast-math = "error" }', ["--ignore", WARNING], 0),
        (waiver(WARNING), ["--strict"], 0),
    ],
)
def test_what_fails_a_warning(check, settle, text, options, status):
    settle(text)
    assert check(make_wheel(fixture="elf/x86_64-fast-math.so", platform=LINUX), *options).status == status


def test_severity_lowers_an_error(check, faulty, settle):
    settle(f'severity = {{ {ERROR} = "warning" }}')
    run = check(faulty)
    assert (run.status, run.rules[ERROR]) == (0, "warning")


def test_raising_a_rule_leaves_its_notes(check, settle):
    settle('severity = { library-undeclared = "error" }')
    assert check(make_wheel(fixture="elf/needs-libcuda.so", platform=LINUX)).rules == {}


@pytest.mark.parametrize("member", ["demo/a.so", "a.so", "*/a.*"])
def test_waiver_takes_only_matching_members(check, faulty, settle, member):
    settle(waiver(member=member))
    run = check(faulty)
    assert run.rules == BOTH
    assert run.verdicts(ERROR) == [("error", "demo/b.so")]
    assert run.only(ERROR)["message"].startswith("1 library asks")
    (waived,) = run.json["waived"]
    assert (waived["rule"], waived["members"], waived["reason"]) == (ERROR, ["demo/a.so"], "a JIT needs it")


def test_waiver_takes_only_matching_wheels(check, faulty, settle):
    other = make_wheel(fixture="elf/x86_64-execstack.so", platform="manylinux_2_28_x86_64")
    settle(waiver(wheel="*2_17*"))
    run = check(faulty, other)
    assert run.only(ERROR)["file"] == other.name
    assert [each["file"] for each in run.json["waived"]] == [faulty.name]


def test_waived_error_passes_and_is_shown(wheelaudit, faulty, settle):
    settle(waiver())
    run = wheelaudit("check", faulty)
    assert run.status == 0
    assert "a JIT needs it" in run.out


@pytest.mark.parametrize("text", [waiver("debug-runtime"), waiver(member="z.so"), waiver(wheel="*win*")])
def test_unused_waiver(check, faulty, settle, text):
    settle(text)
    finding = check(faulty).only("unused-waiver")
    assert (finding["severity"], finding["file"]) == ("warning", None)


@pytest.mark.parametrize(
    ("text", "options"),
    [
        (waiver() + waiver(member="a.so"), []),
        (waiver("debug-runtime"), ["--partial"]),
        (waiver("debug-runtime"), ["--ignore", "debug-runtime"]),
        (waiver("index-conflict"), []),
    ],
    ids=["overlapping", "partial", "rule ignored", "rule needs an option"],
)
def test_waiver_that_may_be_of_use(check, faulty, settle, text, options):
    settle(text)
    assert not check(faulty, *options).findings("unused-waiver")
