"""`import-undeclared`."""

import pytest

from support.importing import import_error
from support.wheels import make_wheel

INIT = "demo/__init__.py"


def severities(run):
    return [finding["severity"] for finding in run.findings("import-undeclared")]


@pytest.mark.parametrize(
    ("name", "requires", "expected"),
    [
        ("numpy", [], ["error"]),
        ("numpy", ["NumPy>=2"], []),
        ("yaml", ["PyYAML"], []),
        ("PIL.Image", ["pillow"], []),
        ("cv2", ["opencv-python-headless"], []),
        ("pkg_resources", ["setuptools<80"], []),
        ("pkg_resources", ["setuptools<90"], ["warning"]),
        ("rare_thing", ["python-rare-thing"], []),
        ("os.path, __main__", [], []),
        ("typing_extensions", ["PyYAML"], ["warning"]),
        ("numpy", ["requests"], ["warning"]),
        ("urllib3", ["requests"], ["note"]),
        ("socks", ["requests[socks]"], ["note"]),
        ("numpy", ["unheard-of"], ["note"]),
        ("numpy", ["unheard-of; extra == 'all'"], ["error"]),
        ("numpy", ["numpy; extra == 'all'"], ["error"]),
        ("numpy", ["numpy<2; python_version < '3.12'", "numpy>=2; python_version >= '3.12'"], []),
    ],
)
def test_what_the_requirements_supply(check, name, requires, expected):
    assert severities(check(make_wheel(adding={INIT: f"import {name}\n"}, requires=requires))) == expected


@pytest.mark.parametrize(
    ("requirement", "severity"),
    [
        ("standard-aifc; python_version >= '3.13'", "note"),
        ("unheard-of", "warning"),
        ("six; python_version >= '3.13'", "error"),
    ],
)
def test_a_stand_in_for_one_removed_module_may_bring_another(check, requirement, severity):
    wheel = make_wheel(adding={INIT: "import audioop\n"}, requires_python=">=3.12", requires=[requirement])
    assert [finding["severity"] for finding in check(wheel).findings("module-missing")] == [severity]


@pytest.mark.parametrize(
    ("name", "requires_python", "requires", "where"),
    [
        ("tomllib", ">=3.9", [], "on Python 3.9 and 3.10"),
        ("tomllib", ">=3.11", [], None),
        ("imp", ">=3.9,<3.13", [], "on Python 3.12"),
        ("imp", ">=3.9,<3.12", [], None),
        ("distutils", ">=3.9", ["setuptools; python_version >= '3.12'"], None),
        ("cgi", ">=3.9", ["legacy-cgi; python_version >= '3.13'"], None),
        ("tomli", ">=3.9,<3.13", ["tomli; python_version < '3.11'"], "on Python 3.11 and 3.12"),
        ("dataclasses", "", [], None),
    ],
)
def test_each_admitted_python_counts(check, name, requires_python, requires, where):
    run = check(
        make_wheel(adding={INIT: f"import {name}\n"}, requires_python=requires_python, requires=requires)
    )
    messages = [finding["message"] for finding in run.json["findings"] if finding["severity"] == "error"]
    assert [message[message.index("on Python") :] for message in messages] == ([where] if where else [])


def test_the_finding_gives_the_import(check):
    path = make_wheel(
        adding={INIT: "from . import a\n", "demo/a.py": "import os\nfrom numpy.linalg import norm\n"}
    )
    assert "No module named 'numpy'" in import_error("import demo", path)
    finding = check(path).only("import-undeclared")
    assert (finding["members"], finding["lines"]) == (["demo/a.py"], [2])
    assert "imports numpy," in finding["message"]


@pytest.mark.parametrize(
    "members",
    [
        {INIT: "import helper\n", "helper.py": ""},
        {INIT: "try:\n    import numpy\nexcept ImportError:\n    pass\n"},
        {INIT: "import sys\nsys.modules['other'] = sys\nimport other\n"},
        {
            INIT: "import sys\nsys.path.insert(0, __path__[0] + '/lib')\nimport other\n",
            "demo/lib/other.py": "",
        },
        {INIT: "import other\n", "demo.pth": "demo/lib\n", "demo/lib/other.py": ""},
        {"demo/_plot.py": "import numpy\n", "conftest.py": "import numpy\n"},
    ],
)
def test_look_alikes_that_import(check, members):
    path = make_wheel(adding=members)
    assert import_error("import demo", path) is None
    assert check(path).findings("import-undeclared") == []


@pytest.mark.parametrize(("platform", "expected"), [("win_amd64", []), ("manylinux_2_17_x86_64", ["error"])])
def test_a_backslash_in_a_pth_file_parts_folders_on_windows(check, platform, expected):
    members = {INIT: "import other\n", "demo.pth": "extra\\lib\r\n", "extra/lib/other.py": ""}
    assert severities(check(make_wheel(adding=members, platform=platform))) == expected


def test_find_spec_of_a_package_that_is_only_at_hand_stays_a_test(check, project):
    code = "import importlib.util\nif importlib.util.find_spec('base'):\n    import base\n"
    wheel = make_wheel(adding={INIT: code}, requires=["base; extra == 'all'"])
    base = make_wheel(project / "with", {"base/__init__.py": ""}, name="base")
    assert severities(check(wheel, "--with", base)) == []


def test_a_sibling_is_not_importable_by_its_bare_name(check):
    path = make_wheel(adding={INIT: "import other\n", "demo/other.py": ""})
    assert "No module named 'other'" in import_error("import demo", path)
    assert check(path).verdicts("import-undeclared") == [("error", INIT)]


def test_a_script_may_be_for_an_extra(check):
    members = {"demo/cli.py": "import click\ndef main(): pass\n"}
    scripts = "[console_scripts]\ndemo = demo.cli:main\n"
    assert severities(check(make_wheel(adding=members, entry_points=scripts))) == ["warning"]
    assert severities(
        check(make_wheel(adding=members, entry_points=scripts, requires=["click; extra == 'cli'"]))
    ) == ["note"]


@pytest.mark.parametrize(
    ("name", "base_requires", "expected"),
    [
        ("unlike", [], []),
        ("base", [], ["error"]),
        ("numpy", [], ["error"]),
        ("numpy", ["numpy"], ["note"]),
        ("numpy", ["unheard-of"], ["note"]),
    ],
)
def test_a_given_requirement_settles_it(check, project, name, base_requires, expected):
    base = make_wheel(project / "with", {"unlike/__init__.py": ""}, name="base", requires=base_requires)
    path = make_wheel(adding={INIT: f"import {name}\n"}, requires=["base"])
    assert severities(check(path, "--with", base)) == expected
