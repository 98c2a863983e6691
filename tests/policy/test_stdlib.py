"""The table of the standard library, against CPython's release notes and the interpreters on this machine."""

import sys

import pytest

from name_tables.stdlib import STRAY_MODULES, probe
from support.importing import interpreters
from wheelaudit.policy import stdlib

THIS_SYSTEM = {"darwin": "macos", "win32": "windows"}.get(sys.platform, "linux")


def minors_where(answer, question, *names, system="linux"):
    return [minor for minor in stdlib.MINORS if question(*names, (3, minor), system) is answer]


@pytest.mark.parametrize("minor", stdlib.MINORS)
def test_nothing_that_a_real_interpreter_has_is_denied(minor):
    if minor not in interpreters():
        pytest.skip(f"needs Python 3.{minor}")
    version = (3, minor)
    real = probe([interpreters()[minor]], {})

    modules = [name for name, imports in real["modules"].items() if imports and not STRAY_MODULES.match(name)]
    answers = {name: stdlib.has_module(name, version, THIS_SYSTEM) for name in modules}
    for module in filter(answers.get, real["contents"]):
        content = real["contents"][module]
        for name, facts in content["names"].items():
            answers[module, name] = stdlib.has_name(module, name, version, THIS_SYSTEM)
            if stdlib.is_plain_class(module, name, version):
                assert "class" in facts, (module, name)
            if stdlib.is_subscriptable(module, name, version) is False:
                assert "not-generic" in facts, (module, name)
        for name in content["star"]:
            assert stdlib.star_may_bind(module, name, version, THIS_SYSTEM), (module, name)

    assert [asked for asked, answer in answers.items() if answer is False] == []
    assert sum(answer is True for answer in answers.values()) > 0.9 * len(answers) > 10_000


@pytest.mark.parametrize(
    ("module", "first", "last"),
    [
        ("zoneinfo", 9, 15),
        ("tomllib", 11, 15),
        ("importlib.resources.abc", 11, 15),
        ("compression.zstd", 14, 15),
        ("imp", 8, 11),
        ("distutils.core", 8, 11),
        ("cgi", 8, 12),
    ],
)
@pytest.mark.parametrize("system", ["linux", "macos", "windows", "android"])
def test_a_module_is_absent_outside_its_lifetime(module, first, last, system):
    absent = [minor for minor in stdlib.MINORS if not first <= minor <= last]
    assert minors_where(False, stdlib.has_module, module, system=system) == absent


@pytest.mark.parametrize(
    ("module", "name", "first", "last"),
    [
        ("functools", "cache", 9, 15),
        ("typing", "Self", 11, 15),
        ("datetime", "UTC", 11, 15),
        ("itertools", "batched", 12, 15),
        ("builtins", "frozendict", 15, 15),
        ("collections", "Mapping", 8, 9),
        ("inspect", "getargspec", 8, 10),
        ("ast", "Num", 8, 13),
    ],
)
@pytest.mark.parametrize("system", ["linux", "macos", "windows"])
def test_a_name_is_absent_outside_its_lifetime(module, name, first, last, system):
    absent = [minor for minor in stdlib.MINORS if not first <= minor <= last]
    assert minors_where(False, stdlib.has_name, module, name, system=system) == absent


@pytest.mark.parametrize(
    ("asked", "linux", "macos", "windows"),
    [
        ("fcntl", True, True, False),
        ("winreg", False, False, True),
        ("pty", True, True, False),
        ("curses", True, True, None),  # windows-curses completes it.
        ("tkinter.ttk", True, True, None),
        ("dbm.gnu", None, None, None),
        ("test.support", None, None, None),
        ("json.missing", False, False, False),
        ("os fork", True, True, False),
        ("signal SIGKILL", True, True, False),
        ("os startfile", False, False, True),
        ("select epoll", True, False, False),
        ("json missing", False, False, False),
        ("json _private", None, None, None),
        ("socket SO_OF_ANOTHER_KERNEL", None, None, None),
    ],
)
def test_systems_differ(asked, linux, macos, windows):
    question = stdlib.has_name if " " in asked else stdlib.has_module
    answers = [question(*asked.split(), (3, 12), system) for system in ("linux", "macos", "windows")]
    assert answers == [linux, macos, windows]


def test_a_name_of_a_patch_release_is_unknown():
    assert minors_where(None, stdlib.has_name, "tarfile", "data_filter") == [8, 9, 10, 11]
    assert (
        stdlib.has_name("importlib.util", "threading", (3, 12), "linux") is None
    )  # It came, and went again.


def test_a_python_outside_the_table_is_unknown():
    assert stdlib.has_module("json", (3, 99), "linux") is None
    assert stdlib.has_module("brand_new", (3, 99), "linux") is None
    assert stdlib.has_name("typing", "Self", (3, 7), "linux") is None


def test_the_module_behind_an_attribute():
    assert stdlib.module_behind("os", "path") == "os.path"
    assert stdlib.module_behind("shutil", "os") == "os"
    assert stdlib.module_behind("os", "getcwd") is None


def test_a_star_import_obeys_all():
    assert stdlib.star_may_bind("json", "dumps", (3, 12), "linux")
    assert not stdlib.star_may_bind("json", "codecs", (3, 12), "linux")


def test_classes_became_generic_one_by_one():
    assert stdlib.is_subscriptable("builtins", "list", (3, 8)) is False
    assert stdlib.is_subscriptable("builtins", "list", (3, 9)) is True
    assert stdlib.is_subscriptable("array", "array", (3, 11)) is False
    assert stdlib.is_subscriptable("sys", "argv", (3, 11)) is None
