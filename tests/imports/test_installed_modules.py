"""The rules on Python modules in `wheelaudit env`."""

import zipfile

import pytest

from support.environments import package, plain_venv
from support.wheels import make_wheel

INIT = "demo/__init__.py"


@pytest.fixture
def installed(wheelaudit, project):
    """The rules that `env` reports for the project `demo` and its neighbours, given as members by name."""

    def run(members, neighbours=None, **options):
        wheels = [make_wheel(project / "dist", members, **options)]
        wheels += [
            make_wheel(project / "dist", files, name=name) for name, files in (neighbours or {}).items()
        ]
        for path in wheels:
            with zipfile.ZipFile(path) as archive:
                archive.extractall(project / "image/lib/python3.9/site-packages")
        return wheelaudit("env", "image", "--format", "json").rules

    return run


def test_a_module_that_is_missing(installed):
    assert installed({INIT: "import demo.parts\n"}) == {"module-missing": "error"}


def test_a_module_that_a_neighbour_installs(installed):
    assert installed({INIT: "import demo.parts\n"}, {"other": {"demo/parts.py": ""}}) == {}


def test_syntax_is_judged_by_the_environments_python(installed):
    assert installed({INIT: "(a := 1)\n", "demo/_a.py": "type A = int\n"}, requires_python=">=3.7") == {}
    assert installed({INIT: "type A = int\n"}) == {"syntax-too-new": "error"}


def test_an_undeclared_import_is_fine_where_it_is_installed(installed):
    assert installed({INIT: "import helper\n"}) == {"import-undeclared": "error"}
    assert installed({INIT: "import helper\n"}, {"other": {"helper.py": ""}}) == {}


def test_what_only_a_script_imports_is_a_warning(installed):
    members = {INIT: "", "demo/cli.py": "import helper\ndef main(): pass\n"}
    assert installed(members, entry_points="[console_scripts]\ndemo = demo.cli:main\n") == {
        "import-undeclared": "warning"
    }


def test_a_requirement_that_is_absent_is_told_once(installed):
    assert installed({INIT: "import yaml\n"}, requires=["PyYAML"]) == {"requirement-unmet": "error"}


def test_a_script_whose_function_is_missing(installed):
    rules = installed({INIT: ""}, entry_points="[console_scripts]\ndemo = demo:main\n")
    assert rules == {"entry-point-broken": "error"}


def test_the_remedies_are_for_a_user(installed, wheelaudit):
    installed({INIT: "import helper, demo.parts\n"}, entry_points="[console_scripts]\ndemo = demo.cli:main\n")
    text = " ".join(wheelaudit("env", "image").out.split())
    assert "demo.parts, which is not installed" in text
    assert "demo.cli, which is not installed" in text
    assert "reinstall demo" in text
    assert "install the project that has it" in text


@pytest.mark.parametrize(
    ("asked", "severity"),
    [("base", "error"), ("base[fast-io]", "warning"), ("base[Fast_IO]", "warning"), ("base[all]", "warning")],
)
def test_a_package_that_an_extra_brings_counts_as_required(env, asked, severity):
    extras = ['broken; extra == "fast-io"', 'base[fast-io,all]; extra == "all"']
    site = plain_venv(
        "venv",
        package("app", requires=[asked]),
        package("base", requires=extras),
        package("broken", {"broken/__init__.py": "import broken.gone\n"}),
    )
    assert env(site).only("module-missing")["severity"] == severity


def test_each_part_of_a_shared_namespace_is_found_in_its_own_distribution(env):
    def part(name, text):
        return package(f"space-cloud-{name}", {f"space/cloud/{name}/__init__.py": text})

    site = plain_venv(
        "venv",
        part("first", "from space.cloud import second, single\nimport space.cloud.second.added\n"),
        part("second", "import space.cloud.second.gone\n"),
        package("single", {"space/cloud/single.py": "", "space/cloud/second/added.py": ""}),
    )
    run = env(site)
    assert run.rules == {"module-missing": "error"}
    assert "space.cloud.second.gone" in run.out
    assert "added" not in run.out
