"""Requirements, Pythons and platforms that an installed distribution does not get."""

import pytest

from support.environments import SITE, link, needs_links, package, pip_venv, plain_venv, unpack, write
from support.platforms import LINUX, MAC, MUSL, WINDOWS
from support.wheels import binary


def messages(run):
    return [finding["message"] for finding in run.findings("requirement-unmet")]


def test_in_an_environment_that_pip_made(env):
    pip_venv("venv", package("demo", requires=["other>=2", "gone", "lost<3"]), package("other"))
    run = env("venv")
    assert run.rules == {"requirement-unmet": "error"}
    assert messages(run) == [
        "it requires other>=2, but 1.0 is installed",
        "it requires gone and lost<3, not installed here",
    ]


@pytest.mark.parametrize(
    ("requirement", "is_unmet"),
    [
        ("Other.Name>=1.0a1", False),
        ("other-name>=0.9", False),
        ("other-name[extra]", False),
        ("other-name>=2", True),
        ("gone; extra == 'test'", False),
        ("gone; python_version < '3.12'", False),
        ("gone; python_version >= '3.12'", True),
        ("gone; python_full_version < '3.12.4'", False),
        ("gone; python_full_version < '3.12.5'", True),
        ("gone; sys_platform == 'win32'", False),
        ("gone; sys_platform == 'linux' and platform_machine == 'x86_64'", True),
        ("gone; platform_machine == 'aarch64'", False),
        ("gone; platform_release >= '5'", False),
        ("gone; implementation_name == 'pypy'", False),
    ],
)
def test_markers_and_versions(env, requirement, is_unmet):
    other = package("other_name", version="1.0rc1+cpu", tag=f"py3-none-{LINUX}")
    plain_venv("venv", package("demo", requires=[requirement]), other)
    assert env("venv").rules == ({"requirement-unmet": "error"} if is_unmet else {})


def test_a_marker_must_hold_on_all_that_the_environment_may_be(env):
    requires = ["a; sys_platform == 'linux'", "b; python_version < '3.11'", "c; python_version >= '3'"]
    run = env(unpack("target", package("demo", requires=requires)))
    assert messages(run) == ["it requires c, not installed here"]
    (environment,) = run.json["environments"]
    assert (environment["python"], environment["platform"]) == (None, None)
    assert "Nothing tells the Python version" in environment["assumed"][0]


def test_an_invalid_requirement_is_no_pass(env):
    plain_venv("venv", package("demo", requires=["other>=>1"]))
    assert env("venv").rules == {"requirement-unmet": "warning"}


def test_doubt_where_the_systems_packages_are_visible_but_unread(env):
    config = "version = 3.12.4\ninclude-system-site-packages = true\n"
    plain_venv("venv", package("demo", requires=["gone"]), config=config)
    assert env("venv").rules == {"requirement-unmet": "warning"}


@pytest.mark.parametrize(
    ("line", "severity"),
    [
        ("/opt/shared/lib/python3.12/site-packages", "warning"),
        ("import site; site.addsitedir('/usr/lib/python3/dist-packages')", "warning"),
        ("/src/demo", "error"),
    ],
)
def test_doubt_where_a_pth_file_adds_another_environment(env, line, severity):
    write(plain_venv("venv", package("demo", requires=["gone"])) / "more.pth", f"{line}\n")
    assert env("venv").rules == {"requirement-unmet": severity}


def test_doubt_where_a_packager_chose_the_requirements(env):
    write("conda/conda-meta/history")
    unpack(f"conda/{SITE}", package("demo", requires=["gone"]), installer="conda")
    assert env("conda").rules == {"requirement-unmet": "warning"}


@pytest.mark.parametrize(
    ("tag", "fits"),
    [
        (f"cp312-cp312-{LINUX}", True),
        (f"cp39-abi3-{LINUX}", True),
        ("cp312-cp312-linux_x86_64", True),
        ("py2.py3-none-any", True),
        ("py2-none-any", False),
        ("py313-none-any", False),
        (f"cp311-cp311-{LINUX}", False),
        (f"cp313-abi3-{LINUX}", False),
        (f"pp310-pypy310_pp73-{LINUX}", False),
        (f"py3-none-{WINDOWS}", False),
        (f"py3-none-{MAC}", False),
        (f"py3-none-{MUSL}", False),
        ("py3-none-manylinux_2_17_aarch64", False),
    ],
)
def test_a_wheel_for_another_python_or_platform(env, tag, fits):
    natives = [package(name, tag=f"py3-none-{LINUX}") for name in ("one", "two")]
    plain_venv("venv", package("demo", tag=tag), *natives)
    assert [finding["file"] for finding in env("venv").findings("requirement-unmet")] == (
        [] if fits else ["demo-1.0"]
    )


@pytest.mark.parametrize(
    ("fixture", "severity"), [("x86_64-plain.so", "warning"), ("ext-abi3-3.8.so", "error")]
)
def test_only_an_extension_module_is_bound_to_the_python_of_its_tag(env, fixture, severity):
    plain_venv("venv", package("demo", {"demo.so": binary(f"elf/{fixture}")}, tag=f"cp36-cp36m-{LINUX}"))
    assert env("venv").only("requirement-unmet")["severity"] == severity


def test_two_wheels_that_contradict_each_other(env):
    plain_venv("venv", package("one", tag=f"py3-none-{LINUX}"), package("two", tag=f"py3-none-{MAC}"))
    assert env("venv").rules == {"requirement-unmet": "error"}


@pytest.mark.parametrize(
    ("abi", "fits"), [("cp313t", True), ("none", True), ("cp313", False), ("abi3", False)]
)
def test_a_free_threaded_environment(env, abi, fits):
    wheel = package("demo", tag=f"cp313-{abi}-{LINUX}")
    plain_venv("venv", wheel, site="lib/python3.13t/site-packages", config="version = 3.13.1")
    assert env("venv").rules == ({} if fits else {"requirement-unmet": "error"})


@pytest.mark.parametrize(("specifier", "fits"), [(">=3.12.4", True), (">=3.12.5", False), ("<3.12", False)])
def test_requires_python(env, specifier, fits):
    plain_venv("venv", package("demo", requires_python=specifier))
    assert messages(env("venv")) == (
        [] if fits else [f"it requires Python {specifier}, but this is Python 3.12.4"]
    )


@pytest.mark.parametrize(
    ("built_for", "installed", "code", "severity"),
    [
        (1, "2.1.0", "from . import demo", "error"),
        (1, "2.1.0", "", "warning"),
        (1, "1.26.4", "from . import demo", None),
        (2, "2.1.0", "from . import demo", None),
        (2, "1.26.4", "from . import demo", None),
    ],
)
def test_the_numpy_that_a_module_was_built_for(env, built_for, installed, code, severity):
    members = {"demo/__init__.py": code, "demo/demo.so": binary(f"elf/ext-numpy{built_for}.so")}
    wheel = package("demo", members, tag=f"cp312-cp312-{LINUX}", requires=["numpy>=1.21"])
    plain_venv("venv", wheel, package("numpy", version=installed))
    assert env("venv").verdicts("requirement-unmet") == ([(severity, "demo/demo.so")] if severity else [])


def test_a_package_whose_modules_are_mostly_for_numpy_1(env):
    members = {f"demo/{part}/demo.so": binary("elf/ext-numpy1.so") for part in ("sparse", "linalg")}
    plain_venv(
        "venv", package("demo", members, tag=f"cp312-cp312-{LINUX}"), package("numpy", version="2.1.0")
    )
    assert env("venv").rules == {"requirement-unmet": "error"}


def test_a_bound_on_numpy_is_the_one_cause(env):
    members = {"demo.so": binary("elf/ext-numpy1.so")}
    wheel = package("demo", members, tag=f"cp312-cp312-{LINUX}", requires=["numpy<2"])
    plain_venv("venv", wheel, package("numpy", version="2.1.0"))
    assert messages(env("venv")) == ["it requires numpy<2, but 2.1.0 is installed"]


def test_an_upgraded_environment_has_left_its_packages_behind(env):
    plain_venv("venv", package("demo"), config="version = 3.13.1")
    run = env("venv")
    assert run.rules == {"requirement-unmet": "warning"}
    assert "installed for Python 3.12, but pyvenv.cfg names 3.13" in messages(run)[0]


@needs_links
@pytest.mark.parametrize(
    ("present", "severity"), [("python3.12", None), ("python3.13", "error"), ("perl", "warning")]
)
def test_the_python_that_an_images_environment_links_to(env, present, severity):
    plain_venv("image/opt/venv", package("demo"))
    write("image/usr/lib/libc.so.6", binary("elf/x86_64-no-libc.so"))
    write(f"image/usr/bin/{present}", binary("elf/x86_64-program-static"))
    link("image/usr/bin/python3", present if present.startswith("python") else "python3.12")
    link("image/opt/venv/bin/python", "/usr/bin/python3")
    assert env("image").rules == ({"requirement-unmet": severity} if severity else {})
    assert env("image/opt/venv").rules == {}
