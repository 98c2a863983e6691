"""The manual's commands work and print what it shows, and its reference pages leave nothing out."""

import inspect
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from markdown_it import MarkdownIt

from published import fetch
from support.index import pypiserver
from support.markdown import code_blocks
from support.samples import ROOT
from support.schemas import schema
from support.wheels import FIXTURES, make_wheel
from wheelaudit import api, limits
from wheelaudit.cli import cli

DOCS = ROOT / "docs"
GUIDE = [ROOT / "README.md", *sorted(DOCS.glob("*.md"))]
PAGES = [*GUIDE, ROOT / "CHANGELOG.md", *sorted(DOCS.glob("contributing/*.md"))]

needs_posix = pytest.mark.skipif(sys.platform == "win32", reason="the commands are for a POSIX shell")


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def steps(page, language):
    """Each command of these blocks, with the output that follows it."""
    return re.findall(r"(?m)^\$ (.*)\n((?:(?!\$ ).*\n)*)", "".join(code_blocks(page, language)))


def script(page, having):
    (text,) = [text for text in code_blocks(page, "sh") if having in text]
    return text.splitlines()


@pytest.fixture
def shell(project):
    """Runs a command in a stand-in for a clone, with the tests' own Python."""
    for name in ("dist", "broken"):
        shutil.copytree(FIXTURES / name, project / "fixtures" / name)
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = os.environ | {"PATH": search_path, "no_proxy": "127.0.0.1", "PYTHONUTF8": "1"}

    def run(command):
        text = f'wheelaudit() {{ python3 -m wheelaudit "$@"; }}\n{command}'
        done = subprocess.run(["sh", "-c", text], env=variables, capture_output=True, encoding="utf-8")
        return done.returncode, done.stdout

    return run


def assert_runs_as_shown(shell, command, shown):
    status, output = shell(command)
    assert status == ("FAIL" in shown), command
    assert re.fullmatch(re.escape(shown).replace(re.escape("...\n"), "(?s:.+)"), output), output


@needs_posix
@pytest.mark.parametrize("page", [page for page in GUIDE if steps(page, "console")], ids=name_of)
def test_commands_print_what_the_page_shows(shell, page):
    # The wheel that docs/imports.md describes.
    members = {
        "demo/__init__.py": "from demo.core import load\n",
        "demo/core.py": "from datetime import UTC\nfrom demo.parts import Part\n\ndef load(): ...\n",
    }
    make_wheel(
        "dist",
        members,
        requires_python=">=3.10",
        wheel_text=lambda text: text.replace("wheelaudit-tests", "setuptools"),
    )
    for command, shown in steps(page, "console"):
        assert_runs_as_shown(shell, command, shown)


@needs_posix
def test_the_readmes_one_command_passes_the_sample_release(shell):
    shutil.copytree("fixtures/dist", "dist")
    (command,) = script(ROOT / "README.md", "wheelaudit check")
    assert_runs_as_shown(shell, command, "...\n4 files: no errors. Ready to publish.\n")


@needs_posix
def test_the_waiver_that_is_shown_is_the_one_that_is_written(shell, project):
    page = DOCS / "checking.md"
    (command,) = [command for command, _ in steps(page, "console") if "--add-waivers" in command]
    shell(command)
    (waiver,) = code_blocks(page, "toml")
    assert waiver in (project / "pyproject.toml").read_text()


@needs_posix
def test_the_baseline_is_fetched_and_compared(shell):
    make_wheel("index", {"mypackage/__init__.py": "", "mypackage/data/a.json": ""}, name="mypackage")
    make_wheel("dist", {"mypackage/__init__.py": ""}, name="mypackage", version="1.1")
    download, comparison = script(DOCS / "releases.md", "--baseline")
    with pypiserver("index") as url:
        assert shell(f"{download} --index-url {url}simple/")[0] == 0
    status, output = shell(comparison)
    assert (status, "files-dropped" in output) == (0, True)


@needs_posix
def test_the_settings_from_init_fail_a_release_that_loses_a_wheel(shell):
    shutil.copytree("fixtures/dist", "dist")
    (command,) = script(DOCS / "releases.md", "wheelaudit init")
    assert shell(f"{command}\nwheelaudit check")[0] == 0
    assert shell("rm dist/*win_amd64.whl; wheelaudit check")[0] == 1


@needs_posix
def test_the_upload_is_checked_before_and_after(shell, project):
    wheel = make_wheel("dist", version="1.2")
    (project / "index").mkdir()
    gate, before, _, after = script(DOCS / "releases.md", "twine upload")
    with pypiserver("index") as url:
        index = f"--index-url {url}simple/"
        assert [shell(line)[0] for line in (f"{gate} {index}", before, f"{after} {index}")] == [0, 0, 1]
        shutil.copy(wheel, "index")
        assert shell(f"{after} {index}")[0] == 0


@needs_posix
def test_fetched_requirements_are_checked_against(shell, shelf):
    shelf.add("base", "1.0", text="")
    shelf.add("base", "2.0")
    make_wheel("dist", {"demo/__init__.py": "from base import thing"}, requires=["base>=1"])
    download, comparison = script(DOCS / "dependencies.md", "--requirements-of")
    assert shell(f"{download} --index-url {shelf.url}")[0] == 0
    status, output = shell(comparison)
    assert (status, "name-missing" in output) == (1, True)


@needs_posix
@pytest.mark.corpus
def test_the_torchtext_example_is_real(shell, project):
    ((command, shown),) = [step for step in steps(DOCS / "dependencies.md", "text") if "torchtext" in step[0]]
    shutil.copy(fetch(re.search(r"\S+\.whl", command)[0]), project)
    (project / "torch-wheels").mkdir()
    for version in ("2.3.0", "2.5.1"):
        name = f"torch-{version}-cp311-none-macosx_11_0_arm64.whl"
        (project / "torch-wheels" / name).symlink_to(fetch(name))
    assert_runs_as_shown(shell, command, shown)


def test_the_python_example_runs(project, capsys):
    shutil.copytree(FIXTURES / "broken", project / "fixtures/broken")
    (example,) = code_blocks(DOCS / "commands.md", "python")
    exec(example, {})
    assert "error symbol-version-too-new" in capsys.readouterr().out


def test_every_command_option_and_argument_of_the_api_is_listed():
    text = (DOCS / "commands.md").read_text("utf-8")
    commands = cli.list_commands(None)
    parameters = [each for name in commands for each in cli.get_command(None, name).params]
    options = {
        option for each in parameters for option in each.opts + each.secondary_opts if option[:2] == "--"
    }
    assert set(re.findall(r"`(--[\w-]+)", text)) == options | {"--help"}
    assert set(re.findall(r"(?m)^\| `(\w+) [\[A-Z]", text)) == set(commands)
    for function in (api.check, api.check_environment):
        (row,) = re.findall(rf"(?m)^\| `{function.__name__}\(paths\)` \|.*\|(.*)\|$", text)
        assert ["paths", *re.findall(r"\w+", row)] == list(inspect.signature(function).parameters)


def test_every_setting_is_listed():
    settings = schema("settings")
    tables = [settings, *(settings["$defs"][name] for name in ("expect", "target", "waive"))]
    listed = set(re.findall(r"`([\w-]+)`", (DOCS / "settings.md").read_text("utf-8")))
    assert {key for table in tables for key in table["properties"]} - listed == set()


def test_every_limit_is_listed():
    text = (DOCS / "contributing/limits.md").read_text("utf-8")
    declared = [each for each in vars(limits).values() if isinstance(each, limits.Limit)]
    assert declared
    amounts = {each.subject: each.describe(each.maximum) for each in declared}
    assert [
        subject for subject, amount in amounts.items() if not re.search(rf" {amount}\b(?!,\d)", text)
    ] == []


def anchors(page):
    """As GitHub makes them from the headings."""
    tokens = MarkdownIt().parse(page.read_text("utf-8"))
    headings = [
        tokens[index + 1].content for index, token in enumerate(tokens) if token.type == "heading_open"
    ]
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=name_of)
def test_links_lead_to_files_and_headings(page):
    broken = []
    for link in re.findall(r'(?:\]\(|src=")(?!https?:)([^)"]+)', page.read_text("utf-8")):
        file, _, anchor = link.partition("#")
        target = page.parent / file if file else page
        if not target.exists() or (anchor and anchor not in anchors(target)):
            broken.append(link)
    assert broken == []
