"""`fetch --requirements-of`, and the steps of a CI job around it."""

import subprocess
import sys
from pathlib import Path

import pytest

from support.index import fake_index, pypiserver
from support.platforms import LINUX
from support.wheels import binary, make_sdist, make_wheel

NEEDS_OUTSIDE = {
    LINUX: ("demo/libdemo.so", "elf/top-no-path.so"),
    "linux_x86_64": ("demo/libdemo.so", "elf/top-no-path.so"),
    "win_amd64": ("demo/demo.dll", "pe/needs-helper.dll"),
    "macosx_11_0_arm64": ("demo/libdemo.dylib", "macho/top-no-rpath.dylib"),
}


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")


@pytest.fixture
def index():
    with fake_index() as server:
        yield server


@pytest.fixture
def fetch(wheelaudit, index):
    options = ("--requirements-of", "dist", "--dest", "deps", "--index-url", index.url)
    return lambda *words: wheelaudit("fetch", *options, *words)


def user(*requires, python="cp311-cp311", platform=LINUX, **options):
    member, fixture = NEEDS_OUTSIDE[platform]
    return make_wheel(
        "dist", {member: binary(fixture)}, tag=f"{python}-{platform}", requires=requires, **options
    )


def base(version, tag=f"py3-none-{LINUX}", name="base", **options):
    return make_wheel("served", {f"{name}/__init__.py": ""}, name=name, version=version, tag=tag, **options)


def publish(index, *wheels, project="base"):
    index.serve(*map(index.offer, wheels), project=project)


def fetched():
    return {path.name for path in Path("deps").iterdir()}


def names(*wheels):
    return {wheel.name for wheel in wheels}


def test_both_ends_of_the_range_without_yanked_files_or_pre_releases(fetch, index):
    wheels = {
        version: base(version) for version in ("0.5", "1.0", "1.1", "1.5", "2.0", "2.1", "2.2rc1", "3.0")
    }
    entries = [index.offer(wheel, yanked=version in ("1.0", "2.1")) for version, wheel in wheels.items()]
    index.serve(*entries, index.offer(base("2.5", "py3-none-win_amd64")), project="base")
    user("Base>=1", "base<3")
    assert fetch().status == 0
    assert fetched() == names(wheels["1.1"], wheels["2.0"])


@pytest.mark.parametrize("version", ["1.0", "2.0rc1"])
def test_a_pin_takes_a_yanked_file_or_a_pre_release(fetch, index, version):
    index.serve(index.offer(base("1.0"), yanked=True), index.offer(base("2.0rc1")), project="base")
    user(f"base=={version}")
    fetch()
    assert fetched() == names(base(version))


def test_each_wheel_follows_its_own_platform_and_markers(fetch, index):
    tags = ("manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "musllinux_1_2_x86_64", "win_amd64", "win32")
    tags += ("macosx_14_0_universal2",)
    publish(index, *(base(version, f"py3-none-{tag}") for version in "123" for tag in tags))
    for platform in NEEDS_OUTSIDE:
        markers = ("sys_platform == 'linux'", "os_name == 'nt'", "platform_machine == 'arm64'")
        user(*(f"base=={version}; {marker}" for version, marker in enumerate(markers, 1)), platform=platform)
    fetch()
    assert fetched() == {
        "base-1-py3-none-manylinux_2_28_x86_64.whl",
        "base-2-py3-none-win_amd64.whl",
        "base-3-py3-none-macosx_14_0_universal2.whl",
    }


def test_a_wheel_for_many_pythons_gets_the_ends_over_all_of_them(fetch, index):
    built_for = {"1": (9, 10), "2": (9, 10, 11), "3": (10, 11, 12), "4": (11, 12), "5": (12,)}
    wheels = [
        base(version, f"cp3{n}-cp3{n}-{LINUX}") for version, minors in built_for.items() for n in minors
    ]
    publish(index, *wheels)
    requires = ("base>=2; python_version < '3.12'", "base<5; python_version >= '3.12'")
    user(*requires, python="cp39-abi3", requires_python=">=3.10")
    fetch()
    assert fetched() == {f"base-2-cp310-cp310-{LINUX}.whl", f"base-4-cp312-cp312-{LINUX}.whl"}


@pytest.mark.parametrize("form", ["json", "html"])
def test_the_dependencys_requires_python_counts(fetch, index, form):
    too_new = index.offer(base("3")) | {"requires-python": ">=3.12"}
    index.serve(index.offer(base("1")), index.offer(base("2")), too_new, project="base", form=form)
    user("base")
    fetch()
    assert fetched() == names(base("1"), base("2"))


def test_among_the_files_of_a_version_it_picks_what_pip_does(fetch, index):
    tags = [
        f"{python}-{platform}"
        for python in ("py3-none", "cp39-abi3")
        for platform in (LINUX, "manylinux_2_28_x86_64")
    ]
    publish(index, *(base("1", tag, build=build) for tag in tags for build in ("2", "10")))
    user("base")
    fetch()
    machine = f"--python-version 3.11 --platform manylinux_2_28_x86_64 --platform {LINUX} --only-binary :all:"
    command = f"-m pip --isolated download base --no-index --find-links served --dest pip {machine}"
    subprocess.run([sys.executable, *command.split()], check=True, capture_output=True)
    assert fetched() == names(*Path("pip").iterdir())


def test_a_pure_wheel_gets_its_requirements_and_theirs_but_no_extra(fetch, index):
    publish(index, *(base(version, "py3-none-any", requires=["low>=1"]) for version in "123"))
    publish(index, *(base(version, "py3-none-any", name="low") for version in "12"), project="low")
    make_wheel("dist", requires=["base>=2", "unknown; extra == 'dev'"])
    result = fetch()
    assert fetched() == {f"{release}-py3-none-any.whl" for release in ("base-2", "base-3", "low-2")}
    assert result.out.startswith("Downloading 3 files (")
    assert "note" not in result.out


def test_prune_removes_what_an_earlier_range_asked_for(fetch, index):
    publish(index, *map(base, "123"))
    user("base>=1")
    fetch()
    user("base>=2")
    assert (fetch("--prune").status, fetched()) == (0, names(base("2"), base("3")))


def test_a_folder_of_wheels_that_uv_is_told_of_is_copied_from(wheelaudit, configure, index, monkeypatch):
    monkeypatch.setenv("UV_DEFAULT_INDEX", index.url)
    configure('[tool.uv]\nfind-links = ["served"]')
    wheel = base("1")
    user("base")
    assert wheelaudit("fetch", "--requirements-of", "dist", "--dest", "deps").status == 0
    assert Path("deps", wheel.name).read_bytes() == wheel.read_bytes()


@pytest.mark.parametrize(
    ("requires", "only", "versions"),
    [
        (["base>=2", "unknown"], "BASE", "24"),
        (["base>=2"], "base<4", "23"),
        (["base==1; extra == 'old'", "base==4; extra == 'new'"], "base", "1"),
        ([], "base>=3", "34"),
        (["base; sys_platform == 'win32'"], "base", ""),
    ],
)
def test_only_narrows_it_or_names_what_is_not_required(fetch, index, requires, only, versions):
    publish(index, *map(base, "1234"))
    user(*requires)
    assert fetch("--only", only).status == 0
    assert fetched() == names(*map(base, versions))


@pytest.mark.parametrize(
    "make",
    [
        lambda: make_sdist("dist", requires=["base"]),
        lambda: user("base @ file:///absent/base.whl"),
        lambda: user("base", python="pp311-pypy311_pp73"),
        lambda: (user("base==1"), base("1").rename(f"dist/base-1-py3-none-{LINUX}.whl")),
        user,
    ],
    ids=["sdist", "by URL", "PyPy", "released together", "no requirements"],
)
def test_where_there_is_nothing_to_fetch_it_says_so_and_leaves_the_folder(fetch, index, make):
    make()
    result = fetch()
    assert (result.status, fetched(), index.seen) == (0, set(), [])
    assert result.out.startswith("note: ")


def test_a_package_that_is_linked_but_not_required_is_pointed_out(fetch, index):
    publish(index, base("1"))
    members = {"demo/libdemo.so": binary("elf/needs-libtorch.so")}
    make_wheel("dist", members, tag=f"py3-none-{LINUX}", requires=["base"])
    assert "demo links torch without requiring it" in fetch().out


def test_a_requirement_with_no_wheel_for_this_machine_is_noted(fetch, index):
    publish(index, base("1", "py3-none-win_amd64"))
    user("base")
    result = fetch()
    assert (result.status, fetched()) == (0, set())
    assert "no wheels with a matching platform tag" in result.out


@pytest.mark.parametrize(
    ("line", "words"), [("unknown", "unknown was not found"), ("base>2", "only base<=2 is available")]
)
def test_a_requirement_that_the_index_cannot_meet_is_exit_2(fetch, index, line, words):
    publish(index, base("1"), base("2"))
    user(line)
    result = fetch()
    assert result.status == 2
    assert words in result.err


def test_a_dependency_with_only_pre_releases_is_taken(fetch, index):
    publish(index, base("1b1"))
    user("base")
    assert (fetch().status, fetched()) == (0, names(base("1b1")))


def test_a_misspelt_name_is_exit_2(fetch):
    user("base")
    assert "bsae was not found" in fetch("--only", "bsae").err


def test_a_wheel_that_cannot_be_read_is_exit_2(fetch):
    user("base").write_bytes(b"not a zip")
    assert "cannot read the requirements" in fetch().err


def test_dependencies_never_go_among_the_wheels_to_upload(fetch):
    user("base")
    assert "a folder of its own" in fetch("--dest", "dist").err


def test_a_ci_job_with_a_cache_on_a_real_index(wheelaudit, check):
    """The second run finds the first one's folders, and a newer release on the index."""

    def build(folder, version, platforms):
        for platform in platforms:
            make_wheel(folder, {"demo/__init__.py": ""}, version=version, tag=f"py3-none-{platform}")

    def run_job(url):
        assert wheelaudit("fetch", "demo", "--dest", "previous", "--index-url", url).status == 0
        assert (
            wheelaudit("fetch", "--requirements-of", "dist", "--dest", "deps", "--index-url", url).status == 0
        )
        return check("dist", "--baseline", "previous", "--with", "deps").rules

    build("dist", "3.0", ["win_amd64"])
    build("served", "1.0", ["win_amd64", "win32"])
    with pypiserver("served") as address:
        assert "release-regression" in run_job(f"{address}simple/")
        build("served", "2.0", ["win_amd64"])
        assert "release-regression" not in run_job(f"{address}simple/")
