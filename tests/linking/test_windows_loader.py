"""Where Windows looks for a DLL, and which one it takes."""

import pytest

from support.damage import renamed
from support.wheels import binary, make_wheel

IMPORT = "from . import demo\n"
MODULE, OLD, NEW = binary("pe/ext-api.pyd"), binary("pe/api-old.dll"), binary("pe/api-new.dll")
FORWARDING = binary("pe/api-forwarding.dll")


def windows(files, init=IMPORT, python="cp311-cp311", **options):
    members = {"demo/__init__.py": init, "demo/demo.pyd": MODULE, **files}
    return make_wheel("dist", members, tag=f"{python}-win_amd64", **options)


@pytest.mark.parametrize(
    ("target", "rules"),
    [
        ({"demo/impl.dll": NEW}, {}),
        ({"demo/lib/impl.dll": NEW}, {"library-unreachable": "error"}),
        ({}, {"library-missing": "error"}),
    ],
)
def test_a_forwarder_leads_to_another_dll(check, target, rules):
    assert check(windows({"demo/api.dll": FORWARDING, **target})).rules == rules


def test_a_forwarder_that_nothing_imports_needs_no_dll(check):
    members = {"demo/__init__.py": "", "demo/api.dll": FORWARDING}
    assert check(make_wheel("dist", members, tag="py3-none-win_amd64")).rules == {}


@pytest.mark.parametrize(("file", "rules"), [("api.dll", {}), ("other.dll", {"library-missing": "error"})])
def test_a_name_with_no_suffix_is_a_dll(check, file, rules):
    assert (
        check(windows({"demo/demo.pyd": renamed(MODULE, "api.dll", "api"), f"demo/{file}": NEW})).rules
        == rules
    )


@pytest.mark.parametrize(("name", "rules"), [("version", {"symbol-undefined": "error"}), ("edition", {})])
def test_a_dll_named_like_one_that_python_has_loaded(check, name, rules):
    run = check(windows({"demo/demo.pyd": renamed(MODULE, "api.dll", name), f"demo/{name}.dll": NEW}))
    assert run.rules == rules
    assert all("but gets Windows' own" in each["message"] for each in run.findings("symbol-undefined"))


HEAD = "import ctypes, glob, os\nHERE = os.path.dirname(__file__)\nLIB = os.path.join(HERE, 'lib')\n"
ADD = "os.add_dll_directory(LIB)\n"
ON_PATH = "os.environ['PATH'] += ';' + LIB\n"
BESIDE_MODULE = """
import importlib.util
spec = importlib.util.find_spec('demo.demo')
if spec is not None and spec.origin:
    os.add_dll_directory(os.path.join(os.path.dirname(spec.origin), '{}'))
"""
PATCH = """
def _patch():
    import os
    if os.path.isdir(folder := os.path.abspath(os.path.join(os.path.dirname(__file__), os.pardir, 'demo', 'lib'))):
        os.add_dll_directory(folder)
_patch()
"""


@pytest.mark.parametrize(
    ("init", "severity"),
    [
        (ADD + IMPORT, None),
        (PATCH + IMPORT, None),
        (f"with os.add_dll_directory(LIB):\n    {IMPORT}", None),
        ("ctypes.WinDLL(os.path.join(LIB, 'API.dll'))\n" + IMPORT, None),
        ("for dll in glob.glob(os.path.join(LIB, '*.dll')):\n    ctypes.WinDLL(dll)\n" + IMPORT, None),
        (BESIDE_MODULE.format("lib") + IMPORT, None),
        (BESIDE_MODULE.format(".") + IMPORT, "error"),
        ("os.add_dll_directory(os.environ['SDK'])\n" + IMPORT, "warning"),
        (IMPORT + ADD, "error"),
        ("os.add_dll_directory(HERE)\n" + IMPORT, "error"),
        (ON_PATH + IMPORT, "error"),
        ("ctypes.WinDLL('kernel32')\n" + IMPORT, "error"),
    ],
)
def test_a_folder_counts_from_when_it_is_added(check, init, severity):
    assert check(windows({"demo/lib/api.dll": NEW}, HEAD + init)).rules.get("library-unreachable") == severity


@pytest.mark.parametrize(
    ("folder", "severity"), [("os.environ['SDK']", "error"), ("os.getcwd() + '.libs'", "warning")]
)
def test_a_renamed_dll_is_in_no_folder_but_the_wheels(check, folder, severity):
    dll = "a-0123abcd.dll"
    core = renamed(binary("pe/ext-python311.pyd"), "api-ms-win-crt-convert-l1-1-0.dll", dll)
    files = {"demo/demo.pyd": core, f"demo.libs/{dll}": NEW}
    run = check(windows(files, f"import os\nos.add_dll_directory({folder})\n{IMPORT}"))
    assert run.rules["library-unreachable"] == severity


def test_path_was_searched_before_python_3_8(check):
    wheel = windows({"demo/lib/api.dll": NEW}, HEAD + ON_PATH + IMPORT, python="cp37-cp37m")
    assert check(wheel).rules["library-unreachable"] == "warning"


@pytest.mark.parametrize(
    ("line", "fails"), [("import os; os.add_dll_directory(os.environ['SDK'])\n", False), ("demo/lib\n", True)]
)
def test_a_pth_file_may_add_a_folder(check, line, fails):
    assert check(windows({"demo/lib/api.dll": NEW, "demo.pth": line})).status == fails


@pytest.mark.parametrize(
    ("init", "rules"),
    [
        (IMPORT, {"library-unreachable": "warning"}),
        ("os.add_dll_directory(HERE)\n" + IMPORT, {"library-unreachable": "warning"}),
        (IMPORT + "ctypes.WinDLL(os.path.join(HERE, 'api.dll'))\n", {}),
    ],
)
def test_delay_loading_takes_only_what_is_loaded(check, init, rules):
    files = {"demo/demo.pyd": binary("pe/ext-api-delayed.pyd"), "demo/api.dll": OLD}
    assert (
        check(windows(files, "import ctypes, os\nHERE = os.path.dirname(__file__)\n" + init)).rules == rules
    )


@pytest.mark.parametrize(
    ("first", "rules"), [(NEW, {}), (OLD, {"symbol-undefined": "error"})], ids=["new", "old"]
)
def test_the_first_dll_of_a_name_serves_all(check, first, rules):
    init = HEAD + "ctypes.WinDLL(os.path.join(LIB, 'api.dll'))\n" + IMPORT
    assert check(windows({"demo/lib/api.dll": first, "demo/api.dll": NEW}, init)).rules == rules
