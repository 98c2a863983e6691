"""Random programs over a small vocabulary, really imported on each Python that is at hand.

Nothing in them is made on purpose to work or to fail: the same few names are bound, deleted, imported and used in
any order, so that cycles, shadowing and handlers meet in ways that no list of cases has.
"""

import json
import random
import subprocess
import textwrap
import zipfile

import pytest

from support.importing import interpreters
from support.wheels import make_wheel

NAMES = ["x", "y"]
MODULES = ["a", "b", "c"]
STANDARD = [
    "from typing import Self",
    "import tomllib",
    "import imp",
    "from math import lcm",
    "list[int]",
    "int | str",
]
ERRORS = ["ImportError", "NameError", "AttributeError", "(ImportError, NameError)", "Exception"]

IMPORT_EACH = """
import importlib, json, sys
failures = []
for package in sys.argv[1:]:
    try:
        importlib.import_module(package)
    except Exception:
        failures.append(package)
print(json.dumps(failures))
"""


def statement(chance, package, depth, has_unknowns):
    name, module = chance.choice(NAMES), chance.choice(MODULES)
    simple = [
        *[f"{name} = 1", f"def {name}(): pass", f"class {name}: pass"] * 2,
        *[f"from .{module} import {name}", f"from . import {module}", f"import {package}.{module}"] * 2,
        f"from .{module} import *",
        f"from {package} import {name}",
        f"import {package}.{module} as module\nmodule.{name}",
        f"[{name}]",
        f"{name} = 1\ndel {name}",
        chance.choice(STANDARD),
    ]
    if depth == 0 or chance.random() < 0.6:
        return chance.choice(simple)

    def inner():
        return textwrap.indent(block(chance, package, depth - 1, has_unknowns), "    ")

    tests = [f"sys.version_info >= (3, {chance.randrange(9, 14)})", "sys.platform != 'aix'"]
    tests += ["len(sys.argv) > 1", "len(sys.argv) < 1"] * has_unknowns
    kind = chance.choice(["if", "try", "try"])
    if kind == "if":
        return f"if {chance.choice(tests)}:\n{inner()}\nelse:\n{inner()}"
    return f"try:\n{inner()}\nexcept {chance.choice(ERRORS)}:\n{inner()}"


def block(chance, package, depth, has_unknowns):
    return "\n".join(statement(chance, package, depth, has_unknowns) for _ in range(chance.randint(1, 2)))


def random_members(chance, package, has_unknowns):
    def text():
        definitions = "".join(f"{name} = 0\n" for name in NAMES if chance.random() < 0.6)
        return f"import sys\n{definitions}{block(chance, package, 2, has_unknowns)}\n"

    members = {f"{package}/{module}.py": text() for module in MODULES}
    return members | {f"{package}/__init__.py": f"{text()}import {package}.a\n"}


@pytest.mark.parametrize(("seed", "has_unknowns"), [(1, False), (2, False), (3, True)])
def test_an_error_is_a_real_failure(check, project, seed, has_unknowns):
    chance = random.Random(seed)
    pythons = {minor: path for minor, path in interpreters().items() if minor >= 8}
    admitted = ",".join(
        [">=3.8,<3.16", *(f"!=3.{minor}.*" for minor in range(8, 16) if minor not in pythons)]
    )
    packages = [f"demo{number}" for number in range(150)]
    for package in packages:
        members = random_members(chance, package, has_unknowns)
        path = make_wheel(project / "dist", members, name=package, requires_python=admitted)
        with zipfile.ZipFile(path) as archive:
            archive.extractall(project / "site")

    failing = set()
    for python in pythons.values():
        command = [python, "-SEB", "-Wignore", "-c", IMPORT_EACH, *packages]
        failing.update(
            json.loads(subprocess.run(command, cwd="site", capture_output=True, check=True).stdout)
        )
    findings = check("dist").json["findings"]
    refused = {finding["file"].partition("-")[0] for finding in findings if finding["severity"] == "error"}

    assert len(packages) / 5 < len(failing) < len(packages) * 4 / 5
    assert refused <= failing
    # A test that the importer cannot evaluate hides what is behind it.
    assert len(refused) >= len(failing) * (0.6 if has_unknowns else 0.9)
