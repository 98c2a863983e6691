"""Which files `verify` takes from a folder, and which may be absent."""

import json
from pathlib import Path

import pytest

from support.digests import change_a_byte, sha256
from support.wheels import make_wheel


def write(name, text):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


@pytest.fixture
def verify(wheelaudit):
    return lambda folder, *more: wheelaudit("verify", folder, "--digests", "SUMS", *more, "--format", "json")


@pytest.fixture
def wheels():
    platforms = ("win32", "win_amd64", "macosx_11_0_arm64")
    paths = [make_wheel("dist", {"demo/__init__.py": ""}, tag=f"py3-none-{name}") for name in platforms]
    write("SUMS", "".join(f"{sha256(path)}  {path.name}\n" for path in paths))
    return paths


def test_removed_wheels_are_excused_and_named(verify, wheels):
    wheels[2].unlink()
    assert verify("dist").status == 1
    run = verify("dist", "--removed", "*macosx*")
    assert (run.status, wheels[2].name in run.json["left_out"][0]) == (0, True)


def test_removed_excuses_no_other_wheel(verify, wheels):
    wheels[0].unlink()
    wheels[2].unlink()
    assert verify("dist", "--removed", "*macosx*").only("digest-missing")["members"] == [wheels[0].name]


def test_a_wheel_that_was_not_removed_after_all_is_compared(verify, wheels):
    change_a_byte(wheels[2])
    assert verify("dist", "--removed", "*macosx*").only("digest-mismatch")["file"] == wheels[2].name


def test_removed_needs_a_listing(wheelaudit, wheels):
    run = wheelaudit("verify", "dist", "--removed", "*macosx*")
    assert (run.status, "--removed" in run.err) == (2, True)


@pytest.mark.parametrize("suffix", ["", ".zip"], ids=["never zipped", "not unpacked"])
def test_artifacts_in_a_folder_each(verify, suffix):
    paths = {name: write(f"artifacts/{name}/{name}{suffix}", name * 9) for name in ("liba.so", "libb.so")}
    rows = [
        {"name": name, "size_in_bytes": path.stat().st_size, "digest": f"sha256:{sha256(path)}"}
        for name, path in paths.items()
    ]
    write("SUMS", json.dumps({"total_count": 2, "artifacts": rows}))
    assert verify("artifacts").status == 0
    paths["libb.so"].write_text("libc.so" * 9)
    assert verify("artifacts").rules == {"digest-mismatch": "error"}


def test_a_listed_tree_is_compared_at_any_depth(verify):
    paths = [write(f"built/job{number}/a/b/lib.so", str(number)) for number in range(3)]
    write("SUMS", "".join(f"{sha256(path)}  {path.as_posix()}\n" for path in paths))
    assert verify("built").status == 0
    write("built/job0/a/b/c/extra.so", "")
    assert verify("built").only("digest-missing")["file"] == "extra.so"


def test_a_deeper_wheel_is_named(verify, wheels):
    deep = make_wheel("dist/old", {"demo/__init__.py": ""}, version="0.9")
    assert deep.as_posix() in verify("dist").json["left_out"][0]
