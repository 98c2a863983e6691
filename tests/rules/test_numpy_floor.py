"""The oldest NumPy that a module takes, against its requirement and against a NumPy that is there."""

import pytest

from support.damage import renamed
from support.environments import package, plain_venv
from support.platforms import LINUX, MAC, MUSL, WINDOWS
from support.wheels import binary, make_wheel

RULE = "requirement-too-loose"
MODULE = "demo/demo.so"
PLATFORMS = {
    "linux-x86_64": LINUX,
    "linux-aarch64": "manylinux_2_17_aarch64",
    "macos-arm64": MAC,
    "windows-x64": WINDOWS,
}


def wheel_of(checks, *requires, build="linux-x86_64", python="cp39-cp39", platform=None, adding=None):
    member = "demo/demo.pyd" if "windows" in build else MODULE
    members = {member: binary(f"numpy/{build}-{checks}"), **(adding or {})}
    return make_wheel(adding=members, platform=platform or PLATFORMS[build], python=python, requires=requires)


def numpy_wheel(version):
    return make_wheel("given", name="numpy", version=version, members={"numpy/__init__.py": ""})


@pytest.mark.parametrize("build", PLATFORMS)
@pytest.mark.parametrize("checks", ["api-1.22", "sizes-1.22-inlined"])
def test_a_lower_bound_below_what_the_module_checks(check, build, checks):
    finding = check(wheel_of(checks, "numpy>=1.21,<2", build=build)).only(RULE)
    assert finding["severity"] == "warning"
    assert "needs NumPy 1.22 or later" in finding["message"]
    assert "numpy>=1.22" in finding["remedy"]
    assert not check(wheel_of(checks, "numpy>=1.22,<2", build=build)).findings(RULE)


@pytest.mark.parametrize("build", ["linux-x86_64", "linux-aarch64", "windows-x64"])
def test_an_array_size_that_is_an_argument(check, build):
    run = check(wheel_of("sizes-1.20", "numpy<2", build=build))
    assert "needs NumPy 1.20 or later" in run.only(RULE)["message"]


@pytest.mark.parametrize("build", PLATFORMS)
def test_the_size_of_a_dtype_shows_a_build_for_numpy_1(check, build):
    run = check(wheel_of("sizes-1.20", "numpy>=1.20", build=build))
    assert "does not import with NumPy 2" in run.only(RULE)["message"]


def test_sizes_that_every_numpy_has(check):
    assert check(wheel_of("sizes-any", "numpy"), "--with", numpy_wheel("2.3.0")).rules == {}


def test_a_release_that_the_module_names(check):
    assert "numpy>=2.4" in check(wheel_of("api-2.4", "numpy>=2", python="cp313-cp313")).only(RULE)["remedy"]


@pytest.mark.parametrize(
    "options",
    [
        {"python": "cp310-cp310"},
        {"build": "macos-arm64"},
        {"platform": MUSL},
    ],
)
def test_a_numpy_that_has_no_wheel_there_does_not_count(check, options):
    assert not check(wheel_of("sizes-1.20", "numpy<2", **options)).findings(RULE)


def test_each_python_has_its_own_bound(check):
    lines = ['numpy>=1.22,<2; python_version >= "3.10"', 'numpy>=1.19,<2; python_version < "3.10"']
    assert check(wheel_of("api-1.22", *lines)).findings(RULE)
    assert not check(wheel_of("api-1.22", *lines, python="cp310-cp310")).findings(RULE)


@pytest.mark.parametrize(
    ("version", "errors", "answer"),
    [("1.21.6", 1, "no"), ("1.22.0rc1", 0, "yes"), ("1.26.4", 0, "yes"), ("2.0.2", 1, "no")],
)
def test_a_given_numpy(check, wheelaudit, version, errors, answer):
    arguments = wheel_of("api-1.22", "numpy>=1.19.0rc1"), "--with", numpy_wheel(version)
    findings = check(*arguments).findings(RULE)
    assert len(findings) == 2  # One for each end of the range, whether or not it was met.
    assert [version in each["message"] for each in findings if each["severity"] == "error"] == [True] * errors
    matrix = wheelaudit("matrix", *arguments, "--python=3.9", f"--platform={LINUX}", "--format=json")
    assert [row["answer"] for row in matrix.json["rows"]] == [answer]


def test_a_module_that_asks_for_more_than_the_others_is_optional(check):
    extra = {"demo/text.so": renamed(binary("numpy/linux-x86_64-api-2.4"), "PyInit_demo", "PyInit_text")}
    path = wheel_of("api-1.22", "numpy>=1.22,<2", adding=extra)
    assert check(path).verdicts(RULE) == [("note", "demo/text.so")]
    assert check(path, "--with", numpy_wheel("1.26.4")).verdicts(RULE) == [("note", "demo/text.so")]


@pytest.mark.parametrize(("installed", "rules"), [("2.3.5", {"requirement-unmet": "error"}), ("2.4.0", {})])
def test_an_installed_numpy(env, installed, rules):
    members = {"demo/__init__.py": "from . import demo", MODULE: binary("numpy/linux-x86_64-api-2.4")}
    wheel = package("demo", members, tag=f"cp312-cp312-{LINUX}", requires=["numpy"])
    plain_venv("venv", wheel, package("numpy", version=installed))
    assert env("venv").rules == rules
