"""Changed, missing, overwritten and unreadable files in an environment."""

import os
import shutil
import time

import pytest

from support.environments import (
    link,
    mark_editable,
    needs_links,
    package,
    pip_target,
    pip_venv,
    plain_venv,
    unpack,
    write,
)
from support.wheels import binary, record_digest

PKGUTIL = '__path__ = __import__("pkgutil").extend_path(__path__, __name__)\n'


def tool_wheel():
    members = {
        "tool/__init__.py": "def main(): pass\n",
        "tool-1.0.data/scripts/helper": "#!python\nprint()\n",
        "tool-1.0.data/data/share/tool/notes.txt": "notes",
        "tool-1.0.data/headers/tool.h": "",
    }
    return package("tool", members, entry_points="[console_scripts]\ntool = tool:main\n")


def append_row(site, row):
    with (site / "demo-1.0.dist-info/RECORD").open("a") as record:
        record.write(f"{row}\n")


def test_what_pip_installed_is_sound_until_it_is_changed(env, project):
    site = pip_venv("venv", tool_wheel())
    assert env("venv").json["findings"] == env(site).json["findings"] == []

    shutil.rmtree(site / "tool/__pycache__")
    write(next(project.glob("venv/*/helper")), "#!/usr/bin/env python\nprint()\n")
    assert env("venv").json["findings"] == []

    write(site / "tool/__init__.py", "def main(): fail\n")
    (project / "venv/share/tool/notes.txt").unlink()
    changed, gone = env("venv").findings("file-modified")
    assert (changed["file"], changed["members"]) == ("tool-1.0", ["tool/__init__.py"])
    assert changed["details"] == ["another sha256"]
    assert (gone["severity"], gone["message"]) == ("error", "1 file is in RECORD but gone")


def test_pip_moves_a_target_folders_scripts_and_data_after_it_writes_record(env):
    target = pip_target("target", tool_wheel())
    assert env(target).json["findings"] == []
    write(target / "share/tool/notes.txt", "other")
    assert env(target).verdicts("file-modified") == [("error", "share/tool/notes.txt")]


@pytest.mark.parametrize("folder", ["copied/lib/python3.12/site-packages", "app/a/b/packages"])
def test_scripts_that_were_not_copied_with_site_packages_are_a_warning(env, folder):
    site = unpack(folder, package("demo"))
    append_row(site, f"../../../bin/demo,{record_digest(b'')},0")
    assert env(site).verdicts("file-modified") == [("warning", "../../../bin/demo")]


def test_a_native_program_among_the_scripts_is_compared(env):
    site, program = plain_venv("venv", package("demo")), binary("elf/x86_64-program-static")
    append_row(site, f"../../../bin/demo,{record_digest(program)},{len(program)}")
    write("venv/bin/demo", program)
    assert env("venv").findings("file-modified") == []
    write("venv/bin/demo", program + b"\0")
    assert env("venv").verdicts("file-modified") == [("error", "../../../bin/demo")]


@pytest.mark.parametrize("algorithm", ["sha256", "sha512"])
def test_a_large_file_is_compared_by_its_own_algorithm(env, algorithm):
    site, content = plain_venv("venv", package("demo")), bytes(3 << 20)
    append_row(site, f"demo/large,{record_digest(content, algorithm)},{len(content)}")
    write(site / "demo/large", content)
    assert env("venv").rules == {}
    write(site / "demo/large", content[:-1] + b"\1")
    assert env("venv").rules == {"file-modified": "error"}


def test_rows_without_a_digest_and_bytecode_are_not_compared(env):
    site = plain_venv("venv", package("demo", {"demo/__init__.py": "", "demo/old.pyc": "a"}))
    write(site / "demo/old.pyc", "b")
    append_row(site, "demo/cache.bin,,")
    assert env("venv").json["findings"] == []


def test_an_editable_install_is_not_compared(env):
    site = plain_venv("venv", package("demo", {"demo.pth": "/src\n"}))
    mark_editable(site / "demo-1.0.dist-info")
    write(site / "demo.pth", f"{site.resolve().parent}\n")
    run = env("venv")
    assert run.json["findings"] == []
    assert "editable installs were not read: demo-1.0" in run.out


def test_no_record_is_a_note(env):
    (plain_venv("venv", package("demo")) / "demo-1.0.dist-info/RECORD").unlink()
    run = env("venv")
    assert run.verdicts("file-modified") == [("note",)]
    assert "demo-1.0" in run.json["left_out"][0]


def test_a_package_manager_keeps_its_own_account(env):
    site = unpack("site-packages", package("demo"), installer="conda")
    write(site / "demo/__init__.py", "PREFIX = '/opt/conda'\n")
    assert "installed by conda" in env(site).only("file-modified")["message"]
    assert env(site).rules == {}


@pytest.mark.parametrize(
    ("name", "seconds_after_record", "severity"),
    [("pip", -5, "note"), ("pip", 5, "error"), ("demo", -5, "error")],
)
def test_only_a_patch_that_came_with_pythons_own_pip_is_excused(env, name, seconds_after_record, severity):
    patched = write(plain_venv("venv", package(name)) / name / "__init__.py", "PATCHED = True\n")
    os.utime(patched, (time.time() + seconds_after_record,) * 2)
    assert env("venv").only("file-modified")["severity"] == severity


def test_the_later_of_two_pip_installs_wins(env):
    wheels = [package(name, {"shared/__init__.py": f"OWNER = '{name}'\n"}) for name in ("two", "one")]
    site = pip_venv("venv", *wheels)
    run = env("venv")
    assert run.rules == {"file-clobbered": "error"}
    assert run.only("file-clobbered")["file"] == "two-1.0"
    assert "overwritten by one-1.0" in run.only("file-clobbered")["message"]

    write(site / "shared/__init__.py", "OWNER = None\n")
    run = env("venv")
    assert run.rules == {"file-clobbered": "error"}
    assert ["neither" in finding["message"] for finding in run.findings("file-clobbered")] == [True, True]


@pytest.mark.parametrize(
    ("path", "first", "second", "severity"),
    [
        ("shared/data.txt", "same", "same", None),
        ("shared/__init__.py", "", "\n", None),
        ("shared/__init__.py", "", "VALUE = 1\n", None),
        ("shared/__init__.py", PKGUTIL, "", None),
        ("shared/__init__.py", "# A namespace.\n", PKGUTIL, None),
        ("shared/__init__.py", "VALUE = 1\n" * 200, "", "error"),
        ("shared/data.txt", "", "other", "error"),
        ("tests/test_it.py", "a = 1", "b = 2", "warning"),
        ("LICENSE", "MIT", "BSD", "warning"),
    ],
)
def test_what_counts_as_overwritten(env, path, first, second, severity):
    plain_venv("venv", package("one", {path: first}), package("two", {path: second}))
    assert env("venv").rules == ({"file-clobbered": severity} if severity else {})


def test_the_metadata_of_an_old_version_was_left_behind(env):
    plain_venv("venv", *(package("demo", {"demo.py": f"V = {version}"}, version=version) for version in "12"))
    finding = env("venv").only("file-clobbered")
    assert finding["file"] == "demo-1"
    assert "demo-2" in finding["message"]


@needs_links
@pytest.mark.parametrize(
    ("replace", "cause"),
    [
        (lambda path: link(path, path.name), "loop"),
        (lambda path: path.mkdir(), "not a regular file"),
        (lambda path: os.mkfifo(path), "not a regular file"),
    ],
    ids=["loop", "folder", "pipe"],
)
@pytest.mark.parametrize(
    "member", ["demo/data.txt", "demo-1.0.dist-info/METADATA", "demo-1.0.dist-info/RECORD"]
)
def test_something_else_in_a_files_place(env, replace, cause, member):
    path = plain_venv("venv", package("demo", {"demo/data.txt": ""})) / member
    path.unlink()
    replace(path)
    finding = env("venv", "--select", "requirement-unmet").only("file-unreadable")
    assert (finding["severity"], finding["members"]) == ("error", [member])
    assert cause in finding["details"][0]


def test_a_file_without_permission(env, monkeypatch):
    def refusing_open(path, *arguments, **options):
        if path.endswith("secret.txt"):
            raise PermissionError(13, "Permission denied")
        return open(path, *arguments, **options)  # noqa: PTH123

    plain_venv("venv", package("demo", {"demo/secret.txt": ""}))
    # File modes do not stop root, as which tests often run.
    monkeypatch.setattr("wheelaudit.sources.folder.open", refusing_open, raising=False)
    run = env("venv")
    assert run.rules == {"file-unreadable": "error"}
    assert run.only("file-unreadable")["details"] == ["permission denied"]


def test_a_row_that_leaves_the_environment_is_not_followed(env, project):
    site = plain_venv("venv", package("demo"))
    outside = write(project / "outside.txt", "text")
    for name in ("../../../../outside.txt", outside.as_posix().removeprefix(outside.drive)):
        append_row(site, f"{name},{record_digest(b'other')},5")
    run = env("venv")
    assert run.rules == {"file-unreadable": "error"}
    assert run.only("file-unreadable")["details"] == ["it lies outside the environment"]


@pytest.mark.parametrize(
    ("name", "content", "severity"),
    [
        ("METADATA", None, "error"),
        ("METADATA", "Name: demo\n", "error"),
        ("RECORD", b"\xff", "error"),
        ("RECORD", "a\n", "warning"),
    ],
)
def test_damaged_metadata(env, name, content, severity):
    path = plain_venv("venv", package("demo")) / "demo-1.0.dist-info" / name
    path.unlink()
    if content:
        write(path, content)
    run = env("venv")
    assert run.rules["file-unreadable"] == severity
    assert run.only("file-unreadable")["file"] == "demo-1.0"


def test_a_record_of_endless_depth(env):
    append_row(plain_venv("venv", package("demo")), "d/" * 30_000 + "a.py,,")
    assert env("venv").rules == {"limit-exceeded": "error"}


def test_an_old_versions_own_files_are_not_also_missed(env):
    old = package("demo", {"demo/__init__.py": "V = 1", "demo/old.py": ""}, version="1")
    site = plain_venv("venv", old, package("demo", {"demo/__init__.py": "V = 2"}, version="2"))
    (site / "demo/old.py").unlink()
    run = env("venv")
    assert run.rules == {"file-clobbered": "error"}
    assert "uninstall demo, delete any .dist-info" in run.only("file-clobbered")["remedy"]


def test_two_versions_of_which_no_file_shows_the_stale_one(env):
    site = plain_venv("venv", package("demo", version="1"), package("demo", version="2"))
    assert env("venv").verdicts("file-clobbered") == [("warning",)]
    for path in (site / "demo-1.dist-info").iterdir():
        path.unlink()
    assert env("venv").rules == {"file-clobbered": "warning"}


def test_overwritten_libraries_are_listed_first(env):
    wheels = []
    for name in ("old", "new"):
        members = {"a.txt": name, "b.py": f"# {name}", "libapi.so": binary(f"elf/libapi-{name}.so")}
        wheels.append(package(name, members))
    plain_venv("venv", *wheels)
    assert env("venv").only("file-clobbered")["members"] == ["libapi.so", "b.py", "a.txt"]


@pytest.mark.parametrize("record", ["", "demo/__init__.py,,\n"])
def test_a_record_that_vouches_for_nothing_is_no_silent_pass(env, record):
    write(plain_venv("venv", package("demo")) / "demo-1.0.dist-info/RECORD", record)
    run = env("venv")
    assert run.verdicts("file-modified") == [("note",)]
    assert "demo-1.0" in run.json["left_out"][0]


def test_rows_for_a_folder_and_for_bytecode_under_pycache_prefix(env):
    site = plain_venv("venv", package("demo"))
    append_row(site, "../../../../Library/Caches/com.apple.python/demo/__init__.cpython-312.pyc,,")
    append_row(site, "demo,,")
    assert env("venv").json["findings"] == []


def test_an_unreadable_file_is_one_finding(env):
    site = plain_venv("venv", package("demo", {"demo/__init__.py": "import demo.part", "demo/part.py": ""}))
    (site / "demo/part.py").unlink()
    (site / "demo/part.py").mkdir()
    (site / "demo-1.0.dist-info/METADATA").unlink()
    assert env("venv").rules == {"file-unreadable": "error"}


def test_each_reason_for_not_comparing_files_is_given_once(env):
    site = plain_venv("venv", package("edited"), package("unrecorded"))
    mark_editable(site / "edited-1.0.dist-info")
    (site / "unrecorded-1.0.dist-info/RECORD").unlink()
    out = env("venv").out
    assert "editable installs were not read: edited-1.0." in out
    assert "no reliable RECORD: unrecorded-1.0." in out
