"""Settings that have no effect are named in the verdict."""

from pathlib import Path

import pytest

from support.platforms import LINUX
from support.wheels import binary, make_wheel

CODE = {"demo/__init__.py": ""}
OWN_TABLE = "[tool.wheelaudit]\nstrict = false\n"


@pytest.mark.parametrize(
    ("header", "named"),
    [
        ("[[wheelaudit.expect]]", "wheelaudit"),
        ("[[tool.wheel-audit.expect]]", "tool.wheel-audit"),
        ("[[tool.wheelaudt.expect]]", "tool.wheelaudt"),
        ("[[tol.wheelaudit.expect]]", "tol.wheelaudit"),
        ('["tool.wheelaudit"]', '"tool.wheelaudit"'),
        ('[["tool.wheelaudit.expect"]]', '"tool.wheelaudit.expect"'),
        ("[[tool.expect]]", "tool.expect"),
    ],
)
def test_a_misspelt_table_beside_the_right_one(check, configure, header, named):
    configure(f"{OWN_TABLE}{header}\nmax-size = 1")
    (sentence,) = check(make_wheel("dist", CODE)).json["left_out"]
    assert sentence.startswith(f"pyproject.toml: {named} was not read")


@pytest.mark.parametrize("header", ["[tool.whelaudit]", "[[expect]]"])
def test_a_misplaced_table_on_its_own(check, configure, header):
    configure(f"{header}\nmax-size = 1")
    assert "was not read" in check(make_wheel("dist", CODE)).json["left_out"][0]


def test_any_other_table_in_our_own_file(check):
    Path("wheelaudit.toml").write_text(f"{OWN_TABLE}[[waiver]]\nrule = 'fast-math'")
    assert "waiver was not read" in check(make_wheel("dist", CODE)).json["left_out"][0]


def test_look_alikes_are_left_alone(check, configure):
    configure(
        f"{OWN_TABLE}[tool.auditwheel]\n[tool.cibuildwheel]\n[tool.wheel]\n[tool.ruff]\nselect = []\n"
        "[dependency-groups]\nwheelaudit = ['wheelaudit']\n[tool.uv.sources]\nwheelaudit = { path = '.' }"
    )
    assert check(make_wheel("dist", CODE)).json["left_out"] == []


@pytest.mark.parametrize(("text", "named"), [(OWN_TABLE, True), ("[project]", False), ("not TOML", False)])
def test_a_shadowed_pyproject(check, wheelaudit, configure, text, named):
    configure(text)
    Path("wheelaudit.toml").write_text("strict = false")
    assert (
        any("pyproject.toml" in sentence for sentence in check(make_wheel("dist", CODE)).json["left_out"])
        == named
    )
    assert ("pyproject.toml" in wheelaudit("matrix", make_wheel("dist", CODE)).err) == named
    assert check(make_wheel("dist", CODE), "--config", "wheelaudit.toml").json["left_out"] == []


@pytest.mark.parametrize(("inner", "named"), [("[project]", True), (OWN_TABLE, False)])
def test_settings_above_a_project_without_any(check, configure, monkeypatch, inner, named):
    configure(OWN_TABLE)
    Path("inner").mkdir()
    Path("inner/pyproject.toml").write_text(inner)
    monkeypatch.chdir("inner")
    assert bool(check(make_wheel("dist", CODE)).json["left_out"]) == named


def test_an_expect_block_for_no_wheel(check, configure):
    configure("[[tool.wheelaudit.expect]]\nwheel = []\nmax-size = 1")
    assert "expect block 1 has wheel = []" in check(make_wheel("dist", CODE)).json["left_out"][0]


@pytest.mark.parametrize("key", ["wheel", "member"])
def test_an_empty_list_waives_nothing(check, configure, key):
    configure(f'[[tool.wheelaudit.waive]]\nrule = "executable-stack"\nreason = "a JIT"\n{key} = []')
    run = check(make_wheel("dist", {"demo/a.so": binary("elf/x86_64-execstack.so")}, tag=f"py3-none-{LINUX}"))
    assert (run.rules["executable-stack"], run.json["waived"]) == ("error", [])
    assert f"{key} = [], and waives nothing" in run.json["left_out"][0]


def test_a_cuda_version_given_as_a_driver(check, wheelaudit, configure):
    run = wheelaudit("matrix", make_wheel("dist", CODE), "--driver", "12.4")
    assert (run.status, "is a CUDA version" in run.err, "--cuda 12.4" in run.err) == (2, True, True)
    configure('[[tool.wheelaudit.target]]\ndriver = ["12.4", "550"]')
    assert "CUDA version 12.4 as a driver" in check(make_wheel("dist", CODE)).json["left_out"][0]
