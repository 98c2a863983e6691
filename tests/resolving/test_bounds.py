"""The bound that `--resolve` names, by bisecting a requirement's releases."""

import pytest

from support.damage import renamed
from support.platforms import LINUX, WINDOWS
from support.resolving import THING, linking_user, pure_user
from support.wheels import binary, make_wheel

TEN = [f"1.{minor}" for minor in range(10)]
UNEVEN = ["0.9", "1.0", "1.26.3", "1.26.4", "2.0.0", "2.0.1", "2.0.1.1", "2.1", "2024.5", "1!0.1"]


def libraries(shelf, releases, working):
    for version in releases:
        shelf.add_library(version, has_symbol=version in working)


def remedies(result, rule="symbol-undefined"):
    return {finding["remedy"] for finding in result.findings(rule)}


@pytest.mark.parametrize(
    ("releases", "working", "bound"),
    [
        (TEN, TEN[4:], ">=1.4"),
        (TEN, TEN[9:], ">=1.9"),
        (TEN, TEN[:7], "<1.7"),
        (UNEVEN, UNEVEN[3:], ">=1.26.4"),
        (UNEVEN, UNEVEN[6:], ">=2.0.1.1"),
        (UNEVEN, UNEVEN[:4], "<2.0.0"),
        (["1.0+cpu", "1.1+cpu", "1.2rc1", "1.2+cpu", "1.3+cpu"], ["1.2rc1", "1.2+cpu", "1.3+cpu"], ">=1.2"),
    ],
)
def test_the_nearest_release_that_links(shelf, resolve, releases, working, bound):
    libraries(shelf, releases, working)
    linking_user("base>=0.1")
    result = resolve()
    assert (result.status, remedies(result)) == (1, {f"require base{bound}"})
    linking_user(f"base>=0.1,{bound}")
    assert resolve().status == 0


def test_a_long_history_takes_few_downloads(shelf, resolve):
    releases = [f"1.{minor}" for minor in range(64)]
    libraries(shelf, releases, releases[37:])
    linking_user("base>=1")
    result = resolve()
    assert remedies(result) == {"require base>=1.37"}
    (bisection,) = result.json["bisections"]
    assert len(bisection["working"] + bisection["failing"]) <= 8


def test_no_release_is_advised_where_none_works(shelf, resolve):
    libraries(shelf, TEN, working=())
    linking_user("base>=1")
    result = resolve()
    assert result.status == 1
    assert all("no release that was tried works" in remedy for remedy in remedies(result))


def test_a_window_between_two_ends_that_fail(shelf, resolve):
    libraries(shelf, TEN[:7], working=TEN[3:5])
    shelf.add(
        "base", "1.7", tag=f"py3-none-{LINUX}", members={"demo/libapi.so.2": binary("elf/libleaf.so.1")}
    )
    linking_user("base>=1")
    assert remedies(resolve()) == {"require base>=1.3,<1.5"}


def test_a_release_that_has_no_wheel_for_the_failing_python_is_tried_on_another(shelf, resolve):
    for version, python in (("1", "cp311"), ("2", "cp311"), ("3", "cp311"), ("3", "cp312")):
        library = binary(f"elf/libapi-{'old' if version == '3' else 'new'}.so")
        shelf.add("base", version, members={"demo/libapi.so": library}, tag=f"{python}-{python}-{LINUX}")
    linking_user("base>=1", requires_python=">=3.11,<3.13")
    assert remedies(resolve()) == {"require base<3 (2 was tried on Python 3.11, as the nearest with a wheel)"}


@pytest.mark.parametrize("version", ["1.0", "1.0+torch2.1"])
def test_the_torch_advice_names_only_what_was_seen_to_link(shelf, resolve, version):
    def as_torchs(fixture):
        return renamed(
            renamed(binary(fixture), "libapi.so", "libc10.so"), "_ZN3api5firstEv", "_ZN3c105firstEv"
        )

    for minor in range(1, 7):
        library = as_torchs("elf/libapi-new.so")
        if minor != 4:
            library = (
                renamed(library, "_ZN3c105firstEv", "_ZN3c105otherEv")
                if minor < 4
                else as_torchs("elf/libapi-old.so")
            )
        shelf.add("torch", f"2.{minor}.0", members={"torch/lib/libc10.so": library}, tag=f"py3-none-{LINUX}")
    members = {"demo/__init__.py": "import torch", "demo/demo.so": as_torchs("elf/ext-api.so")}
    make_wheel("dist", members, version=version, tag=f"cp312-cp312-{LINUX}", requires=["torch>=2.1"])
    result = resolve()
    assert remedies(result) == {"require torch>=2.4.0,<2.5.0"}
    assert remedies(result, "requirement-too-loose") == {
        "require torch==2.4.*, which it was seen to link with"
    }


USES_THING = "from base import thing\n"


def history(shelf, releases, working, name="base", **options):
    for version in releases:
        shelf.add(name, version, THING if version in working else "", **options)


@pytest.mark.parametrize(
    ("line", "releases", "working", "bound"),
    [
        ("base>=1.1", TEN, TEN[4:], ">=1.4"),
        ("base>=1.1", TEN, TEN[:7], "<1.7"),
        ("base", TEN, TEN[1:3], "<1.3"),
        ("base", TEN, TEN[:1], "<1.1"),
        ("base", ["2.3.3", "2.3.4", "2.3.5", "2.3.6"], ["2.3.3", "2.3.4"], "<2.3.5"),
        ("base", [str(major) for major in range(60, 86)], [str(major) for major in range(60, 72)], "<72"),
    ],
)
def test_the_nearest_release_that_has_a_name(shelf, resolve, line, releases, working, bound):
    history(shelf, releases, working)
    pure_user(line, text=USES_THING)
    finding = resolve().only("name-missing")
    assert (finding["severity"], finding["remedy"]) == ("error", f"require base{bound}")
    assert "on Python" not in finding["message"]
    pure_user(line, f"base{bound}", text=USES_THING)
    result = resolve()
    assert (result.json["findings"], result.json["left_out"]) == ([], [])


def test_one_bound_cures_every_name(shelf, resolve):
    for minor in range(8):
        shelf.add("base", f"1.{minor}", "first = 1\n" * (minor >= 2) + "second = 1\n" * (minor >= 5))
    pure_user("base>=1", text="from base import first\nfrom base import second\n")
    assert remedies(resolve(), "name-missing") == {"require base>=1.5"}


def test_a_warning_that_no_release_cures_does_not_hide_the_bound(shelf, resolve):
    history(shelf, TEN, TEN[4:])
    members = {"demo/__init__.py": USES_THING, "demo/tools.py": "from base import never\n"}
    make_wheel("dist", members, requires=["base>=1"])
    advice = {finding["severity"]: finding["remedy"] for finding in resolve().findings("name-missing")}
    assert advice["error"] == "require base>=1.4"
    assert ">=" not in advice["warning"]


def test_a_name_that_no_release_has_takes_one_more_look_at_most(shelf, resolve):
    history(shelf, TEN, working=())
    pure_user("base>=1", text=USES_THING)
    result = resolve()
    assert (
        result.only("name-missing")["remedy"]
        == "correct the import: no release of base that was tried has it"
    )
    assert result.json["bisections"] == [
        {"file": "demo-1.0-py3-none-any.whl", "project": "base", "working": [], "failing": ["1.0", "1.9"]}
    ]


def test_an_old_requirement_is_raised_rather_than_its_own_requirement_capped(shelf, resolve):
    history(shelf, "123", working="12", name="low")
    for minor in range(6):
        shelf.add("base", f"1.{minor}", "from low import thing\n" if minor < 3 else THING, requires=["low"])
    pure_user("base>=1", text=USES_THING)
    assert remedies(resolve(), "name-missing") == {"require base>=1.3"}


def test_a_requirement_of_a_requirement_is_capped_where_nothing_newer_helps(shelf, resolve):
    history(shelf, "123", working="12", name="low")
    shelf.add("base", "1", "from low import thing\n", requires=["low"])
    pure_user("base>=1", text=USES_THING)
    assert remedies(resolve(), "name-missing") == {"require low<3"}


def test_an_old_release_that_the_oldest_python_breaks(shelf, resolve):
    for minor in range(4):
        shelf.add("base", f"1.{minor}", "from collections import Mapping\n" * (minor < 2) + THING)
    pure_user("base>=1", text=USES_THING)
    assert remedies(resolve(), "name-missing") == {"require base>=1.2"}


def test_an_old_wheel_is_not_blamed_where_users_would_build_a_newer_sdist(shelf, resolve):
    shelf.add("base", "1", "")
    pure_user("base", text=USES_THING)
    assert resolve().rules == {"name-missing": "error"}
    shelf.add_sdist("base", "2")
    result = resolve()
    assert result.rules == {}
    assert "Not checked: base (only an sdist, which is never built)." in result.json["left_out"]


def test_a_release_whose_own_library_does_not_load(shelf, resolve):
    for minor in range(6):
        library = binary("pe/needs-helper.dll" if minor < 2 else "pe/x64-plain.dll")
        text = "import ctypes, os\nctypes.CDLL(os.path.join(os.path.dirname(__file__), 'top.dll'))\n"
        shelf.add("base", f"1.{minor}", text, members={"base/top.dll": library}, tag=f"py3-none-{WINDOWS}")
    pure_user("base>=1", text="import base", platform=WINDOWS, libraries=binary("pe/x64-plain.dll"))
    assert remedies(resolve(), "library-missing") == {"require base>=1.2"}
    pure_user("base>=1", text="import base", platform=WINDOWS)
    assert remedies(resolve(), "library-missing") == {"require base>=1.2"}
