import shutil
from importlib.resources import files

import pytest

import wheelaudit as api
from support.platforms import LINUX
from support.wheels import FIXTURES, make_wheel


@pytest.mark.parametrize(
    "given", [str, lambda path: path, lambda path: [path], lambda path: path.parent.glob("*.whl")]
)
def test_check_agrees_with_the_command(check, given):
    path = make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX)
    report, expected = api.check(given(path)), check(path).json
    assert isinstance(report, api.Report)
    assert not report.passed
    assert [file.sha256 for file in report.files] == [file["sha256"] for file in expected["files"]]
    assert [(each.rule, each.severity, list(each.members), each.message) for each in report.findings] == [
        (each["rule"], each["severity"], each["members"], each["message"]) for each in expected["findings"]
    ]


def test_check_takes_settings_and_options(configure, project, capsys):
    path = make_wheel(fixture="elf/x86_64-fast-math.so", platform=LINUX)
    configure("tool.wheelaudit.strict = true")
    (project / "lax.toml").touch()
    assert not api.check(path).passed
    assert api.check(path, strict=False).passed
    assert api.check(path, ignore="fast-math").passed
    assert api.check(path, select=["record-*"]).passed
    assert api.check(path, config="lax.toml").passed
    assert capsys.readouterr() == ("", "")


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: api.check("absent.whl"), "no such file"),
        (lambda: api.check([]), "nothing to check"),
        (lambda: api.check(make_wheel(), ignore=["fastmath"]), "unknown rule"),
        (lambda: api.inspect("absent.whl"), "no such file"),
        (lambda: api.inspect("."), "not a file"),
    ],
)
def test_what_cannot_run_raises(call, words):
    with pytest.raises(api.AuditError, match=words):
        call()


def test_inspect():
    found = api.inspect(make_wheel(fixture="elf/x86_64-glibc2.34.so", platform=LINUX))
    assert isinstance(found, api.Inspection)
    assert (found.platforms, found.oldest_tags, found.problems) == ((LINUX,), ("manylinux_2_34_x86_64",), ())
    assert [(each.member, each.architectures) for each in found.binaries] == [
        ("demo/x86_64-glibc2.34.so", ("x86_64",))
    ]


def test_damaged_file_raises_nothing():
    path = make_wheel()
    path.write_bytes(b"")
    assert [each.rule for each in api.check(path).findings] == ["archive-corrupt"]
    assert "empty" in api.inspect(path).problems[0]


def test_public_names():
    assert all(getattr(api, name).__doc__ for name in api.__all__)
    assert not hasattr(api, "scan_distributions")
    assert files("wheelaudit").joinpath("py.typed").is_file()


def test_inspect_takes_a_lone_library():
    found = api.inspect(FIXTURES / "bin/pe/x64-plain.dll")
    assert [(binary.member, binary.format) for binary in found.binaries] == [("x64-plain.dll", "pe")]


def test_check_environment_agrees_with_the_command(wheelaudit, project):
    shutil.unpack_archive(make_wheel(), "site", format="zip")
    assert api.check_environment("site").passed
    (project / "site/demo/__init__.py").write_text("CHANGED = True\n")
    report, expected = api.check_environment("site"), wheelaudit("env", "site", "--format", "json").json
    assert not report.passed
    assert [finding.message for finding in report.findings] == [
        found["message"] for found in expected["findings"]
    ]
    assert api.check_environment(["site"], ignore="file-modified").passed
    with pytest.raises(api.AuditError, match="is a CUDA version"):
        api.check_environment("site", gpu="H100", driver="12.4")


def test_a_report_is_true_only_if_it_passed():
    assert api.check(make_wheel(fixture="elf/x86_64-plain.so", platform=LINUX))
    assert not api.check(make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX))
