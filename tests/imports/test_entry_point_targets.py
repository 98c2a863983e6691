"""`entry-point-broken`. pip's own reader and a real import confirm each script."""

import subprocess
import sys

import pytest

from support.importing import import_error
from support.wheels import make_wheel

MEMBERS = {
    "demo/cli.py": "import os\ndef main(): pass\nclass App:\n    def run(self): pass\n'''\ndef quoted(): pass\n'''\n",
    "demo/guarded.py": "if __name__ == '__main__':\n    def main(): pass\nelse:\n    start = print\n",
    "demo/again.py": "from .cli import *\n",
    "demo/lazy.py": "def __getattr__(name):\n    return print\n",
    "demo/branch.py": "try:\n    from .cli import main as start\nexcept ImportError:\n    raise\n",
    "demo/aliases.py": "import sys\nsys.modules[__name__ + '.made'] = sys\n",
}


def with_script(target, group="console_scripts", **options):
    return make_wheel(adding=MEMBERS, entry_points=f"[{group}]\ntool = {target}\n", **options)


def starts(path, target):
    """Runs the import that installers write into a script."""
    module, _, attribute = target.partition(" [")[0].partition(":")
    return import_error(f"from {module} import {attribute.partition('.')[0]}", path) is None


def pip_installs(path):
    command = [sys.executable, "-m", "pip", "install", "--no-index", "--no-compile", "--target", "out", path]
    return subprocess.run(command, capture_output=True).returncode == 0


@pytest.mark.parametrize(
    "target",
    [
        "demo.cli:main",
        "demo.cli : main [extra]",
        "demo.cli:App.run",
        "demo:cli.main",
        "demo.again:main",
        "demo.lazy:anything",
        "demo.guarded:start",
        "demo.branch:start",
        "demo.aliases.made:exit",
        "json.tool:main",
    ],
)
def test_a_script_that_starts(check, target):
    path = with_script(target)
    assert starts(path, target)
    assert check(path).findings("entry-point-broken") == []


@pytest.mark.parametrize("group", ["console_scripts", "gui_scripts"])
@pytest.mark.parametrize(
    ("target", "words"),
    [
        ("demo.gone:main", "needs the module demo.gone"),
        ("demo.guarded:main", "needs main"),
        ("demo.cli.main:main", "needs the module demo.cli.main"),
        ("src.demo.cli:main", "neither the wheel nor a requirement"),
        ("demo.cli:start", "needs start"),
        ("demo.cli:run", "needs run"),
        ("demo.cli:quoted", "needs quoted"),
        ("demo.again:start", "needs start"),
        ("demo:main", "needs main"),
        ("demo.2cli:main", "'2cli' cannot be a name"),
        ("demo.import:main", "'import' cannot be a name"),
    ],
)
def test_a_script_that_cannot_start(check, group, target, words):
    path = with_script(target, group)
    assert not starts(path, target)
    finding = check(path).only("entry-point-broken")
    assert (finding["severity"], finding["lines"]) == ("error", [2])
    assert words in finding["message"]


@pytest.mark.parametrize("line", ["tool = demo.c-li:main", "tool = demo.cli", "tool demo.cli:main"])
def test_a_line_that_pip_refuses(check, line):
    path = make_wheel(adding=MEMBERS, entry_points=f"[console_scripts]\n{line}\n")
    assert not pip_installs(path)
    assert check(path, "--ignore", "pypi-*").rules == {"entry-point-broken": "error"}


def test_pip_installs_a_sound_line():
    assert pip_installs(with_script("demo.cli:main"))


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        ("demo.cli", {}),
        ("demo.tests.gone", {}),
        ("demo.gone", {"entry-point-broken": "warning"}),
        ("demo.cli:Gone", {"entry-point-broken": "warning"}),
        ("demo/cli.py", {"entry-point-broken": "warning"}),
    ],
)
def test_other_groups_get_a_warning(check, target, rules):
    assert check(with_script(target, "demo.plugins")).rules == rules


@pytest.mark.parametrize(
    ("target", "requirement", "rules"),
    [
        ("other.cli:main", "other", {}),
        ("other.cli:main", "unheard-of", {}),
        ("demo.gone:main", "demo-core", {}),
        ("other.cli:main", "requests", {"entry-point-broken": "warning"}),
    ],
)
def test_a_module_that_a_requirement_may_have(check, target, requirement, rules):
    assert check(with_script(target, requires=[requirement])).rules == rules


def test_a_script_that_calls_a_module(check):
    path = with_script("demo:cli")
    assert "not callable" in import_error("from demo import cli; cli()", path)
    assert "calls demo.cli, which is a module" in check(path).only("entry-point-broken")["message"]


def test_a_function_that_hides_the_module_of_its_name(check):
    members = {"demo/__init__.py": "from .main import main\n", "demo/main.py": "def main(): pass\n"}
    path = make_wheel(adding=members, entry_points="[console_scripts]\ntool = demo:main\n")
    assert import_error("from demo import main; main()", path) is None
    assert check(path).rules == {}


def test_a_module_that_is_installed_beside_the_script(check):
    members = {"demo-1.0.data/scripts/helper.py": "def main(): pass\n"}
    path = make_wheel(adding=members, entry_points="[console_scripts]\ntool = helper:main\n")
    assert pip_installs(path)
    assert subprocess.run([sys.executable, "out/bin/tool"]).returncode == 0
    assert check(path).rules == {}


@pytest.mark.parametrize(("requires", "is_broken"), [([], True), (["click; extra == 'cli'"], False)])
def test_a_target_that_an_extra_supplies(check, requires, is_broken):
    path = with_script("click.cli:main", requires=requires, metadata=["Provides-Extra: cli"])
    assert bool(check(path).findings("entry-point-broken")) == is_broken
