"""Finding environments, telling their Python and platform, and linking within them."""

import os
from pathlib import Path

import pytest

from support.environments import (
    API_FIXTURES,
    SITE,
    api_provider,
    api_user,
    link,
    needs_links,
    package,
    plain_venv,
    unpack,
    write,
)
from support.platforms import LINUX, MAC, MUSL, WINDOWS
from support.wheels import binary, core_metadata

VENV_SITES = {"linux": SITE, "macos": SITE, "windows": "Lib/site-packages"}


def described(run):
    return [
        (Path(found["path"]).as_posix(), found["python"], found["platform"])
        for found in run.json["environments"]
    ]


def names(run):
    return [file["name"] for file in run.json["files"]]


@pytest.mark.parametrize("system", API_FIXTURES)
@pytest.mark.parametrize(("release", "rules"), [("new", {}), ("old", {"symbol-undefined": "error"})])
def test_symbols_between_the_packages_of_each_system(env, system, release, rules):
    plain_venv(
        "venv", api_user(system, requires=["base"]), api_provider(release, system), site=VENV_SITES[system]
    )
    run = env("venv")
    assert run.rules == rules
    assert described(run) == [("venv", "3.12", API_FIXTURES[system][0])]


@pytest.mark.parametrize(
    "config",
    [
        "version_info = 3.11.9.final.0\n",
        "\ufeffHome = C:\\Python311\r\n\r\nVersion = 3.11.9\r\n",
        "version = 3.11.9".encode("utf-16"),
    ],
    ids=["virtualenv", "bom", "utf-16"],
)
def test_the_forms_of_pyvenv_cfg(env, config):
    plain_venv("venv", package("demo"), site="Lib/site-packages", config=config)
    assert described(env("venv")) == [("venv", "3.11", None)]


@pytest.mark.parametrize(
    ("marker", "python"), [("python310.dll", "3.10"), ("conda-meta/python-3.9.19-h1_0_cpython.json", "3.9")]
)
def test_the_python_of_a_windows_installation(env, marker, python):
    write(f"python/{marker}")
    write("python/python.exe", binary("pe/x64-program.exe"))
    unpack("python/Lib/site-packages", package("demo"))
    assert described(env("python")) == [("python", python, WINDOWS)]


@pytest.mark.parametrize(
    ("tags", "python", "platform"),
    [
        ([f"cp311-cp311-{LINUX}", "cp39-abi3-manylinux_2_28_x86_64"], "3.11", "manylinux_2_28_x86_64"),
        ([f"cp313-cp313t-{MUSL}"], "3.13t", MUSL),
        (["cp39-abi3-macosx_10_9_universal2", "py3-none-macosx_12_0_x86_64"], None, "macosx_12_0_x86_64"),
        (["cp310-cp310-win32"], "3.10", "win32"),
    ],
)
def test_a_target_folder_is_for_what_its_wheels_are_for(env, tags, python, platform):
    unpack("target", *(package(f"demo{number}", tag=tag) for number, tag in enumerate(tags)))
    run = env("target")
    assert (run.rules, described(run)) == ({}, [("target", python, platform)])


def test_the_interpreter_in_the_tree_outvotes_the_wheels(env):
    plain_venv("venv", package("demo", tag=f"py3-none-{MAC}"))
    write("venv/bin/python", binary("elf/x86_64-program-dynamic"))
    assert "not for Linux x86_64" in env("venv").only("requirement-unmet")["message"]


@needs_links
def test_nothing_of_the_host_is_read_for_a_plain_environment(env, project):
    site = plain_venv("venv", api_user())
    link("venv/bin/python", write(project / "elsewhere/python", binary("macho/arm64-program")))
    link(site / "shared/libapi.so", write(project / "host/libapi.so", binary("elf/libapi-new.so")))
    assert described(env("venv")) == [("venv", "3.12", LINUX)]
    assert env("venv").findings("library-missing")
    assert env("venv", "--library-path", "host").json["findings"] == []


@needs_links
def test_lib64_and_repeated_paths_are_one_environment(env):
    site = plain_venv("venv", package("demo"))
    link("venv/lib64", "lib")
    assert names(env("venv", site, "venv/lib64/python3.12/site-packages")) == ["demo-1.0"]


@needs_links
def test_files_that_are_links_into_a_cache(env, project):
    """As uv makes them with --link-mode=symlink, here in a project's folder."""
    site = plain_venv("project/.venv", package("demo", {"demo.py": "VALUE = 1"}))
    (site / "demo.py").unlink()
    link(site / "demo.py", write(project / "cache/demo.py", "VALUE = 1"))
    assert env("project").json["findings"] == []


def test_environments_do_not_supply_each_other(env):
    plain_venv("one", package("demo", requires=["other"]), package("other"))
    plain_venv("two", package("demo", requires=["other"]))
    run = env("one", "two")
    assert names(run) == ["demo-1.0 in one", "other-1.0", "demo-1.0 in two"]
    assert run.only("requirement-unmet")["file"] == "demo-1.0 in two"


def test_a_conda_environment_has_libraries_of_its_own(env):
    write("conda/conda-meta/python-3.12.4-h1_0_cpython.json")
    unpack(f"conda/{SITE}", api_user(), installer="conda")
    write("conda/lib/libapi.so", binary("elf/libapi-new.so"))
    assert env("conda").rules == env(f"conda/{SITE}").rules == {}
    write("conda/lib/libapi.so", binary("elf/libapi-old.so"))
    assert env("conda").rules == {"symbol-undefined": "error"}


def egg_info(site, name, version, **files):
    folder = Path(site, f"{name}-{version}.egg-info")
    write(folder / "PKG-INFO", core_metadata(name, version))
    for stem, text in files.items():
        write(folder / f"{stem}.txt", text)


def test_the_older_forms_of_metadata_count(env, project):
    site = plain_venv("venv", package("demo", requires=["egg>=2", "single", "develop", "zipped"]))
    egg_info(site, "egg", "2.0", requires="gone\n\n[test]\npytest\n\n[:python_version < '3']\nsix\n")
    write(site / "single-1.0-py3.12.egg-info", core_metadata("single", "1.0"))
    write(site / "zipped-1.0-py3.12.egg/EGG-INFO/PKG-INFO", core_metadata("zipped", "1.0"))
    egg_info("source", "develop", "0.1")
    write(site / "develop.egg-link", f"{(project / 'source').as_posix().removeprefix(project.drive)}\n.")
    finding = env("venv").only("requirement-unmet")
    assert (finding["file"], finding["message"]) == ("egg-2.0", "it requires gone, not installed here")


def test_an_interrupted_uninstall_is_mentioned(env):
    write(plain_venv("venv", package("demo")) / "~emo-0.9.dist-info/METADATA", core_metadata("demo", "0.9"))
    run = env("venv")
    assert names(run) == ["demo-1.0"]
    assert "~emo-0.9.dist-info" in run.json["left_out"][0]


def test_debians_two_folders_are_one_environment(env):
    system = Path("image/usr/lib/python3/dist-packages")
    egg_info(system, "base", "1.0", top_level="shared\n")
    write(system / "shared/demo.cpython-311-x86_64-linux-gnu.so", binary("elf/ext-api.so"))
    write(system / "shared/libapi.so", binary("elf/libapi-old.so"))
    egg_info(system, "demo", "0.5")
    unpack("image/usr/local/lib/python3.11/dist-packages", package("demo", requires=["base"]))
    run = env("image")
    assert described(run) == [("image/usr", "3.11", LINUX)]
    assert names(run) == ["demo-1.0", "base-1.0"]
    assert run.rules == {"symbol-undefined": "error"}
    assert "first on the path: demo-0.5" in run.out
    assert env("image/usr/local/lib/python3.11/dist-packages").rules == {"requirement-unmet": "warning"}


def test_an_image_holds_several_environments_and_things_that_are_none(env):
    write("image/usr/local/lib/python3.12/os.py")
    unpack(f"image/usr/local/{SITE}", package("base"))
    sharing = "home = /usr/local/bin\ninclude-system-site-packages = true\n"
    plain_venv("image/opt/shares", package("one", requires=["base"]), config=sharing)
    plain_venv("image/opt/alone", package("two", requires=["base"]))
    unpack("image/var/task", package("three", requires=["base"]))
    unpack("image/root/.cache/uv/archive", package("cached"))
    unpack("image/srv/tool/_vendor", package("vendored"))
    unpack("image/srv/unzipped", package("unzipped"), installer=None)
    write("image/opt/conda/pkgs/urls")
    unpack("image/opt/conda/pkgs/demo/site-packages", package("downloaded"))
    run = env("image")
    assert sorted(names(run)) == ["base-1.0", "one-1.0", "three-1.0", "two-1.0"]
    assert run.only("requirement-unmet")["file"] == "two-1.0"


@needs_links
def test_links_stay_inside_an_image(env, project):
    site = plain_venv(
        "image/opt/venv", package("demo", {"demo/a.txt": "a", "demo/b.txt": "b", "demo/c.txt": "c"})
    )
    write("image/data/a.txt", "a")
    write("image/b.txt", "b")
    targets = {"a.txt": "/data/a.txt", "b.txt": "../" * 20 + "b.txt", "c.txt": write(project / "c.txt", "c")}
    for name, target in targets.items():
        (site / "demo" / name).unlink()
        link(site / "demo" / name, target)
    link("image/opt/loop", "/opt")
    assert env("image").verdicts("file-modified") == [("error", "demo/c.txt")]


@needs_links
@pytest.mark.parametrize("name", ["site-packages", "site-packages/other-1.0.dist-info"])
def test_a_folder_that_is_a_loop(env, name):
    plain_venv("image/opt/good", package("demo"))
    link(f"image/opt/bad/lib/python3.12/{name}", Path(name).name)
    run = env("image")
    assert run.rules == {"file-unreadable": "error"}
    assert "loop" in run.out


def forbid(monkeypatch, folder_name):
    """File modes do not stop root, as which tests often run."""

    def refusing_scandir(path, scandir=os.scandir):
        if folder_name in Path(path).parts:
            raise PermissionError(13, "Permission denied", path)
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing_scandir)


@pytest.mark.parametrize(
    ("path", "folder"), [("image", "image/opt"), ("image/opt/venv", "image/opt/venv/lib")]
)
def test_a_closed_folder_is_not_taken_for_an_empty_one(wheelaudit, monkeypatch, path, folder):
    plain_venv("image/opt/venv", package("demo"))
    forbid(monkeypatch, Path(folder).name)
    run = wheelaudit("env", path)
    assert run.status == 2
    assert f"{Path(folder)} could not be searched" in run.err


def test_a_closed_dist_info_is_one_unreadable_file(env, monkeypatch):
    plain_venv("venv", package("demo"))
    forbid(monkeypatch, "demo-1.0.dist-info")
    assert env("venv").verdicts("file-unreadable") == [("error", "demo-1.0.dist-info/METADATA")]


def test_a_folder_that_cannot_be_searched_is_named(env, monkeypatch):
    plain_venv("image/opt/venv", package("demo"))
    write("image/private/file")
    forbid(monkeypatch, "private")
    assert env("image").verdicts("file-unreadable") == [("warning", str(Path("image/private")))]


@needs_links
@pytest.mark.parametrize("at_the_top", ["app.egg-info/PKG-INFO", "pyvenv.cfg", "pyproject.toml"])
def test_what_lies_at_an_images_top_does_not_open_the_host(env, project, at_the_top):
    for name in ("usr/bin/sh", "etc/hosts", "proc/.keep", at_the_top):
        write(f"image/{name}")
    site = plain_venv("image/opt/venv", package("demo", {"demo.py": "VALUE = 1"}))
    (site / "demo.py").unlink()
    link(site / "demo.py", write(project / "host.py", "VALUE = 1"))
    assert env("image").verdicts("file-modified") == [("error", "demo.py")]


@pytest.mark.parametrize("path", ["venv/lib", "venv/lib/python3.12"])
def test_a_folder_between_an_environments_top_and_its_packages(env, path):
    plain_venv("venv", package("demo"))
    assert [python for _, python, _ in described(env(path))] == ["3.12"]
