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
