"""Which environments `--resolve` makes, with the real uv, and what it says of them."""

import html
import json
import os
from pathlib import Path

import pytest

import wheelaudit as api
from support.platforms import LINUX, WINDOWS
from support.resolving import linking_user, pure_user
from support.schemas import closed_schema, schema_faults
from support.wheels import binary, make_wheel

RULE = "requirement-unsatisfiable"
HUGE = {"size": 101 * 2**20}


def ends(result, platform="manylinux"):
    """For each end, its Python and versions."""
    tried = [each for each in result.json.get("resolved", ()) if each["file"].startswith("demo-")]
    return {each["end"]: (each["python"], each["versions"]) for each in tried if platform in each["platform"]}


def versions(result, platform="manylinux"):
    return [found for _, found in ends(result, platform).values()]


def test_only_a_declared_lower_bound_is_lowered(shelf, resolve):
    for version in "123":
        shelf.add("base", version, requires=["low>=1"])
        shelf.add("low", version)
        shelf.add("free", version)
    pure_user("base>1", "free<3")
    result = resolve()
    assert result.status == 0
    assert ends(result) == {
        "oldest": ("3.10", {"base": "2", "free": "2", "low": "3"}),
        "newest": ("3.15", {"base": "3", "free": "2", "low": "3"}),
    }
    assert len(result.json["resolved"]) == 6


@pytest.mark.parametrize("name", ["base", "libapi"])
def test_a_requirement_that_supplies_libraries_is_lowered_without_one(shelf, resolve, name):
    for version in "12":
        shelf.add_library(version, has_symbol=True, name=name)
        shelf.add("free", version)
    linking_user(name, "free")
    assert versions(resolve()) == [{name: "1", "free": "2"}, {name: "2", "free": "2"}]


def test_markers_and_tags_are_those_of_each_platform_and_not_the_hosts(shelf, resolve):
    for tag in ("manylinux_2_39_x86_64", "macosx_26_0_arm64", WINDOWS):
        shelf.add("base", "1", tag=f"py3-none-{tag}", requires=["low; os_name == 'nt'"])
    shelf.add("low", "1", requires_python=">=3.10.2")
    shelf.add("backport", "1")
    pure_user("base", "backport; python_version < '3.11'")
    result = resolve()
    assert versions(result, "macosx") == [{"backport": "1", "base": "1"}, {"base": "1"}]
    assert versions(result, "win") == [{"backport": "1", "base": "1", "low": "1"}, {"base": "1", "low": "1"}]


def test_a_pin_takes_a_yanked_file_or_a_pre_release(shelf, resolve):
    shelf.add("base", "1", listed={"yanked": True})
    shelf.add("low", "1")
    shelf.add("low", "2rc1")
    pure_user("base==1", "low==2rc1")
    assert versions(resolve()) == [{"base": "1", "low": "2rc1"}] * 2


def test_an_extra_is_added_with_those_that_it_names(shelf, resolve, wheelaudit):
    for version in "12":
        shelf.add("base", version)
    pure_user("base>=1; extra == 'fast-io'", "demo[fast-io]; extra == 'all'", "absent; extra == 'dev'")
    assert ends(resolve()) == {}
    assert versions(resolve("--extra", "ALL")) == [{"base": "1"}, {"base": "2"}]
    result = wheelaudit("check", "dist", "--extra", "fast", "--resolve-index", shelf.url)
    assert (result.status, "did you mean fast-io" in result.err) == (2, True)


def test_the_runs_own_wheels_come_before_the_index(shelf, resolve):
    shelf.add("base", "3")
    shelf.add("low", "1")
    shelf.add("plugin", "1", requires=["demo>=1", "base"])
    make_wheel("dist", name="base", version="2", members={"base/__init__.py": ""}, requires=["low"])
    pure_user("plugin")
    assert versions(resolve()) == [{"base": "2", "low": "1", "plugin": "1"}] * 2
    assert not [path for path, _ in shelf.server.seen if "demo" in path or "base" in path]


def test_the_index_steps_in_for_a_sibling_that_another_requirement_excludes(shelf, resolve):
    shelf.add("base", "1")
    shelf.add("plugin", "1", requires=["base<2"])
    make_wheel("dist", name="base", version="2", members={"base/__init__.py": ""})
    pure_user("plugin")
    assert versions(resolve()) == [{"base": "1", "plugin": "1"}] * 2


def test_an_unpublished_wheel_can_be_given(resolve):
    make_wheel("deps", name="base", members={"base/__init__.py": ""})
    pure_user("base")
    assert resolve().rules == {RULE: "error"}
    assert versions(resolve("--with", "deps")) == [{"base": "1.0"}] * 2


@pytest.mark.parametrize(
    ("requires", "words"),
    [(["base>=2", "mid"], "mid depend"), (["base>5"], "base>5"), (["absent"], "absent was not found")],
)
def test_requirements_that_nothing_meets(shelf, resolve, requires, words):
    for version in "12":
        shelf.add("base", version)
    shelf.add("mid", "1", requires=["base<2"])
    pure_user(*requires)
    finding = resolve().only(RULE)
    assert finding["severity"] == "error"
    assert "with Python 3.10 to 3.15" in finding["message"]
    assert words in finding["message"]
    assert "file:" not in finding["message"]


def test_a_requirement_with_no_file_for_one_platform(shelf, resolve):
    shelf.add("base", "1", tag=f"py3-none-{WINDOWS}.{LINUX}")
    pure_user("base")
    assert "installed on macosx_14_0_arm64 with" in resolve().only(RULE)["message"]
    pure_user("base; sys_platform != 'darwin'")
    assert resolve("--strict").status == 0


def test_only_the_systems_that_a_wheel_names_are_promised(shelf, resolve, configure):
    shelf.add("base", "1", tag=f"py3-none-{WINDOWS}")
    pure_user("base", metadata=["Classifier: Operating System :: Microsoft :: Windows"])
    result = resolve()
    assert (result.findings(RULE), {each["platform"] for each in result.json["resolved"]}) == ([], {WINDOWS})
    configure('[[tool.wheelaudit.target]]\nplatform = "macosx_14_0_arm64"')
    assert "installed on macosx_14_0_arm64 with" in resolve().only(RULE)["message"]


def test_the_pythons_between_the_ends_are_still_tried(shelf, resolve):
    shelf.add("base", "1")
    pure_user("base", text="import sys, base\nif sys.version_info[:2] == (3, 12):\n    import distutils\n")
    assert "on Python 3.12" in resolve().only("module-missing")["message"]


def test_a_reason_that_goes_through_every_release_is_summed_up(shelf, resolve):
    for minor in range(12):
        shelf.add("base", f"1.{minor}", tag=f"cp39-cp39-{LINUX}" if minor % 2 else f"py3-none-{WINDOWS}")
    pure_user("base>=1", platform=LINUX)
    assert resolve().only(RULE)["message"].endswith(". No suitable release of base has a wheel for it.")


def test_an_old_python_that_the_requirements_leave_behind(shelf, resolve):
    shelf.add("base", "1", requires_python=">=3.12")
    pure_user("base")
    result = resolve()
    assert (result.rules, ends(result)["oldest"][0]) == ({RULE: "error"}, "3.12")
    assert "with Python 3.10 and 3.11." in result.only(RULE)["message"]


def test_a_python_with_no_wheels_yet_is_a_note(shelf, resolve):
    for minor in (12, 14):
        shelf.add("base", "1", tag=f"cp3{minor}-cp3{minor}-{LINUX}")
    pure_user("base", requires_python=">=3.12", platform=LINUX)
    result = resolve()
    assert (result.only(RULE)["severity"], ends(result)["newest"][0]) == ("note", "3.14")
    for minor, severity in ((15, "note"), (13, "error")):
        wheel = make_wheel("single", tag=f"cp3{minor}-cp3{minor}-{LINUX}", requires=["base"])
        assert resolve(path=wheel).only(RULE)["severity"] == severity


def test_a_contradiction_on_the_newest_python_alone_is_an_error(shelf, resolve):
    shelf.add("base", "1")
    pure_user("base", "base>1; python_version >= '3.15'")
    assert resolve().only(RULE)["severity"] == "error"


def test_an_ancient_pure_release_does_not_stand_for_the_newest(shelf, resolve):
    """On the newest Python, users would build `core` rather than go back to base 1."""
    shelf.add("base", "1")
    shelf.add("base", "2", requires=["core"])
    shelf.add_sdist("core", "1")
    for minor in (12, 13):
        shelf.add("core", "1", tag=f"cp3{minor}-cp3{minor}-{LINUX}")
    pure_user("base", requires_python=">=3.12", platform=LINUX)
    result = resolve()
    assert ends(result)["newest"] == ("3.13", {"base": "2", "core": "1"})
    assert not result.findings(RULE)


def test_an_sdist_is_named_and_never_built_whatever_uv_is_told(shelf, resolve, configure, monkeypatch):
    configure('[tool.uv]\nno-build = false\nno-binary = true\n[tool.uv.pip]\nno-binary = [":all:"]')
    monkeypatch.setenv("UV_NO_BINARY", "1")
    shelf.add("mid", "1", requires=["source"])
    shelf.add_sdist("source", "1")
    shelf.add_sdist("mid", "1")
    pure_user("mid", f"local @ {Path('served/source-1.tar.gz').absolute().as_uri()}")
    result = resolve("--ignore", "pypi-*")
    assert (result.status, versions(result)) == (0, [{"mid": "1"}] * 2)
    assert result.json["resolved"][0]["unread"] == {"local": "url", "source": "sdist"}
    assert "Not checked: source (only an sdist, which is never built)." in result.json["left_out"]
    assert not Path("built").exists()
    assert not [path for path in shelf.downloads if path.endswith(".tar.gz")]


@pytest.mark.parametrize(
    ("tag", "named"),
    [
        ("py3-none-manylinux_2_17_ppc64le", "manylinux_2_17_ppc64le"),
        (f"cp314-cp314t-{LINUX}", "Python 3.14t"),
        (f"pp311-pypy311_pp73-{LINUX}", "pp311"),
    ],
)
def test_what_uv_has_no_target_for_is_named(shelf, resolve, tag, named):
    pure_user("base", tag=tag)
    result = resolve()
    assert (result.findings(RULE), shelf.server.seen) == ([], [])
    assert (
        f"Not checked: the requirements on {named} (uv cannot resolve for that)." in result.json["left_out"]
    )


@pytest.mark.parametrize(
    "platform",
    [
        *("manylinux_2_28_aarch64", "manylinux_2_39_riscv64", "linux_x86_64", "musllinux_1_2_x86_64"),
        *("musllinux_1_2_aarch64", "macosx_10_13_universal2", "win32", "win_arm64", "android_24_arm64_v8a"),
        *("android_24_x86_64", "ios_13_0_arm64_iphoneos", "ios_13_0_x86_64_iphonesimulator"),
        *("ios_13_0_arm64_iphonesimulator", "pyodide_2024_0_wasm32", "pyodide_2025_0_wasm32"),
        "pyemscripten_2026_0_wasm32",
    ],
)
def test_each_target_takes_the_wheels_of_its_tag(shelf, resolve, platform):
    shelf.add("base", "1", tag=f"cp313-cp313-{platform}")
    pure_user("base", tag=f"cp313-cp313-{platform}")
    assert versions(resolve(), platform="") == [{"base": "1"}] * 2


def test_a_large_indirect_requirement_is_left_out_unless_the_binaries_need_it(shelf, resolve):
    shelf.add("base", "1", requires=["weights", "nvidia-cuda-runtime-cu12"], listed=HUGE)
    shelf.add("weights", "1", listed=HUGE)
    shelf.add("nvidia-cuda-runtime-cu12", "1", listed=HUGE)
    pure_user("base", platform=LINUX)
    result = resolve()
    assert versions(result) == [{"base": "1"}] * 2
    assert "and weights (indirect, and above 100 MiB)" in " ".join(result.json["left_out"])
    pure_user("base", platform=LINUX, libraries=binary("elf/needs-cudart12.so"))
    assert versions(resolve()) == [{"base": "1", "nvidia-cuda-runtime-cu12": "1"}] * 2


def test_a_setting_leaves_out_others(shelf, resolve, configure):
    configure('[tool.wheelaudit]\nresolve-skip = ["Low_*", "private"]')
    shelf.add("base", "1", requires=["low-level"])
    shelf.add("low-level", "1")
    pure_user("base", "private>=1")
    result = resolve()
    assert (result.status, versions(result)) == (0, [{"base": "1"}] * 2)
    assert "Not checked: low-level and private (in resolve-skip)." in result.json["left_out"]


def test_the_total_comes_first_and_a_second_run_downloads_nothing(shelf, resolve):
    for version in "12":
        shelf.add("base", version, listed={"size": 2**20}, with_metadata=True)
    pure_user("base>=1")
    assert resolve().err == "wheelaudit: downloading 2 wheels (2 MiB) of requirements\n"
    assert len([path for path in shelf.downloads if path.endswith(".whl")]) == 2
    shelf.server.seen.clear()
    assert resolve().err == ""
    assert not [path for path in shelf.downloads if path.endswith(".whl")]
    assert not list(Path(os.environ["UV_CACHE_DIR"]).glob(".wheelaudit*"))


def test_every_format_shows_what_was_tried(shelf, resolve):
    for minor in range(3):
        shelf.add_library(f"1.{minor}", has_symbol=minor > 0)
    linking_user("base>=1")
    formats = ("text", "markdown", "github", "sarif", "html")
    result = resolve(*(f"--format={name}={name}.out" for name in formats))
    assert schema_faults(result.json, closed_schema("check")) == []
    for name in formats:
        text = html.unescape(Path(f"{name}.out").read_text(encoding="utf-8")).replace("\\", "")
        for words in ("oldest", "base 1.0", "3.15", "base 1.2", "with base 1.1 and 1.2, but not with 1.0"):
            assert words in text, name
    json.loads(Path("sarif.out").read_text(encoding="utf-8"))


def test_it_is_a_setting_and_an_argument(shelf, check, configure):
    shelf.add("base", "1")
    pure_user("base", "absent; extra == 'dev'")
    assert "Not tried with base (--resolve" in " ".join(check("dist").json["left_out"])
    assert api.check("dist", resolve_index=shelf.url).left_out == ()
    assert not api.check("dist", resolve_index=shelf.url, extras="dev")
    configure(f'[tool.wheelaudit]\nresolve = true\nresolve-index = "{shelf.url}"\nresolve-extras = "dev"')
    assert check("dist").rules == {RULE: "error"}
    assert check("dist", "--no-resolve").status == 0
    assert api.check("dist", resolve=False)


def test_a_file_that_cannot_be_resolved_for_is_left_to_the_other_rules(shelf, resolve):
    pure_user("base").write_bytes(b"no zip")
    make_wheel("dist", name="odd", version="one", requires=["base"])
    assert (resolve().status, shelf.server.seen) == (1, [])
