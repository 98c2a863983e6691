import random

import pytest

from support.platforms import LINUX
from support.sections import with_section
from support.wheels import binary, make_sdist, make_wheel

KIB = 1024


def noise(kibibytes):
    return random.Random(kibibytes).randbytes(kibibytes * KIB)


@pytest.fixture
def sized():
    """About 100 KiB, which unpack to 600 KiB."""
    return make_wheel(
        adding={"demo/large": noise(70), "demo/small": noise(30), "demo/zeros": bytes(500 * KIB)}
    )


@pytest.mark.parametrize(
    ("bounds", "words", "named"),
    [
        ('max-size = "90 KiB"', "over the limit of 90 KiB", "demo/large"),
        ('max-unpacked-size = "0.5 MiB"', "over the limit of 512 KiB", "demo/zeros"),
        ('member = "demo/*l*"\nmax-size = "50 KiB"', "over the limit of 50 KiB", "demo/large"),
        ('member = "demo/*l*"\nmin-size = "50 KiB"', "under the minimum of 50 KiB", "demo/small"),
    ],
)
def test_size_limit_names_members(check, configure, sized, bounds, words, named):
    configure(f"[[tool.wheelaudit.expect]]\n{bounds}")
    finding = check(sized).only("size-limit")
    assert finding["severity"] == "error"
    assert words in finding["message"]
    assert named in finding["members"]


@pytest.mark.parametrize(
    ("key", "margin", "passes"),
    [("max-size", 0, True), ("max-size", -1, False), ("min-size", 0, True), ("min-size", 1, False)],
)
def test_bounds_are_inclusive(check, configure, sized, key, margin, passes):
    size = sized.stat().st_size
    configure(f"[[tool.wheelaudit.expect]]\n{key} = {size + margin}")
    run = check(sized)
    assert run.rules == ({} if passes else {"size-limit": "error"})
    for finding in run.findings("size-limit"):
        assert f"{size:,} bytes" in finding["message"]
        assert f"{size + margin:,} bytes" in finding["message"]


def test_bounds_apply_to_matching_wheels_only(check, configure, sized):
    configure('[[tool.wheelaudit.expect]]\nwheel = "*linux*"\nmax-size = "10 KiB"')
    assert check(sized, make_wheel(adding={}, platform=LINUX)).rules == {}


def test_bound_on_a_member_that_is_absent_fails(check, configure, sized):
    configure('[[tool.wheelaudit.expect]]\nmember = "*cuda*"\nmin-size = "1 KiB"')
    run = check(sized)
    assert run.status == 1
    assert "*cuda*" in run.json["findings"][0]["message"]


@pytest.mark.parametrize(
    ("share", "rules"),
    [
        (1.01, {"pypi-size": "error"}),
        (1, {"pypi-size": "warning"}),
        (0.91, {"pypi-size": "warning"}),
        (0.89, {}),
    ],
)
def test_pypi_size(check, configure, sized, share, rules):
    configure(f"tool.wheelaudit.pypi-size-limit = {round(sized.stat().st_size / share)}")
    assert check(sized).rules == rules


def test_pypi_size_covers_sdists(check, configure, project):
    configure('tool.wheelaudit.pypi-size-limit = "10 KiB"')
    finding = check(make_sdist(project, {"data": noise(20)})).only("pypi-size")
    assert finding["severity"] == "error"
    assert "demo-1.0/data" in finding["members"]


@pytest.mark.parametrize(
    ("members", "words"),
    [
        ({"demo/a": noise(100), "demo/waste": noise(100)}, "duplicate"),
        ({"demo/waste": with_section(binary("elf/x86_64-plain.so"), ".debug_info", noise(100))}, "debug"),
        ({"demo/waste": binary("elf/x86_64-archive.a").ljust(100 * KIB, b"\n")}, "static"),
    ],
    ids=["duplicate", "debug", "static"],
)
def test_size_waste(check, members, words):
    run = check(make_wheel(adding=members, platform=LINUX), "--strict")
    assert run.status == 0
    assert run.verdicts("size-waste") == [("note", "demo/waste")]
    assert words in run.only("size-waste")["message"]
    assert "100 KiB" in run.only("size-waste")["message"]


def test_small_duplicates_are_no_waste(check):
    assert not check(
        make_wheel(adding={"demo/a/__init__.py": "", "demo/a.txt": "same", "demo/b.txt": "same"})
    ).findings("size-waste")


@pytest.mark.parametrize(
    ("key", "measure", "order"), [("max-size", "compressed", "cab"), ("max-unpacked-size", "unpacked", "bca")]
)
def test_largest_members_come_by_size(check, configure, key, measure, order):
    configure(f"[[tool.wheelaudit.expect]]\n{key} = 1")
    members = {"demo/a": noise(20), "demo/b": noise(10) + bytes(90 * KIB), "demo/c": noise(30)}
    finding = check(make_wheel(adding=members)).only("size-limit")
    assert finding["members"] == [f"demo/{name}" for name in order]
    assert f"by {measure} size" in finding["message"]


@pytest.mark.parametrize("key", ["max-size", "max-unpacked-size", "min-size"])
def test_a_member_may_be_as_large_as_its_bound(check, configure, key):
    configure(f'[[tool.wheelaudit.expect]]\nmember = "demo/data"\n{key} = 1000')
    assert check(make_wheel(adding={"demo/data": bytes(1000)})).rules == {}
