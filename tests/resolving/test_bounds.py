"""The bound that `--resolve` names, by bisecting a requirement's releases."""

import pytest

from support.damage import renamed
from support.platforms import LINUX
from support.resolving import linking_user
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
