import os
import shutil
import subprocess
from pathlib import Path

import pytest

from support.digests import change_a_byte, sha256
from support.wheels import binary, make_sdist, make_wheel

MANIFEST = Path("SHA256SUMS")
CODE = {"demo/__init__.py": ""}


@pytest.fixture
def files(project):
    return [make_wheel("dist", CODE), make_sdist("dist")]


@pytest.fixture
def approved(wheelaudit, files):
    assert wheelaudit("check", "dist", "--write-manifest", MANIFEST).status == 0
    return files


@pytest.fixture
def verify(wheelaudit):
    return lambda *more: wheelaudit("verify", "dist", "--digests", MANIFEST, *more, "--format", "json")


def test_it_lists_bare_names_and_leaves_nothing_else(approved, project):
    assert MANIFEST.read_bytes() == "".join(f"{sha256(path)}  {path.name}\n" for path in approved).encode()
    assert {path.name for path in project.iterdir()} == {"dist", "pyproject.toml", MANIFEST.name}


@pytest.mark.skipif(not shutil.which("sha256sum"), reason="needs coreutils")
def test_sha256sum_reads_it(approved):
    command = ["sha256sum", "--strict", "-c", "../SHA256SUMS"]
    assert subprocess.run(command, cwd="dist", capture_output=True).returncode == 0
    change_a_byte(approved[0])
    assert subprocess.run(command, cwd="dist", capture_output=True).returncode == 1


def test_the_same_bytes_verify(approved, verify):
    result = verify()
    assert (result.status, result.json["findings"]) == (0, [])
    assert [file["sha256"] for file in result.json["files"]] == list(map(sha256, approved))


@pytest.mark.parametrize("which", [0, 1])
def test_a_changed_byte_is_caught(approved, verify, which):
    before = sha256(approved[which])
    change_a_byte(approved[which])
    result = verify()
    finding = result.only("digest-mismatch")
    assert (result.status, finding["file"]) == (1, approved[which].name)
    assert before in finding["message"]
    assert sha256(approved[which]) in finding["message"]


def test_an_absent_file_fails_unless_partial(approved, verify):
    approved[1].unlink()
    assert verify().only("digest-missing")["members"] == [approved[1].name]
    assert verify("--partial").status == 0


@pytest.mark.parametrize("name", ["demo-0.9-py3-none-any.whl", "notes.txt"])
@pytest.mark.parametrize("options", [[], ["--partial"]])
def test_an_extra_file_always_fails(approved, verify, name, options):
    Path("dist", name).write_text("extra")
    result = verify(*options)
    assert (result.status, result.only("digest-missing")["file"]) == (1, name)


def test_rules_selected_for_check_do_not_disarm_verify(approved, verify, configure):
    configure('[tool.wheelaudit]\nselect = ["pypi-*"]')
    change_a_byte(approved[0])
    assert verify().rules == {"digest-mismatch": "error"}


def test_it_may_lie_among_the_files(wheelaudit, files):
    assert wheelaudit("check", "dist/*", "--write-manifest", "dist/approved.txt").status == 0
    again = [*files, "dist/approved.txt", "--write-manifest", "dist/approved.txt"]
    assert wheelaudit("check", *again).status == 0
    assert wheelaudit("verify", "dist", "--digests", "dist/approved.txt").status == 0


@pytest.mark.parametrize(
    ("arguments", "status"),
    [
        (["broken"], 1),
        (["doubtful", "--strict"], 1),
        (["no-such-folder"], 2),
        (["dist/*.nothing"], 2),
        ([""], 2),
        (["dist", "--no-such-option"], 2),
        (["dist", "--jobs", "0"], 2),
        (["dist", "--format", "nonsense"], 2),
        (["dist", "--ignore", "no-such-rule"], 2),
        (["dist", "--config", "absent.toml"], 2),
        (["dist", "--digests", "absent.txt"], 2),
        (["dist", "--artifacts", "absent"], 2),
        (["dist", "--output", "pyproject.toml/report.txt"], 2),
    ],
)
def test_a_failed_run_leaves_no_earlier_manifest(wheelaudit, approved, arguments, status):
    make_wheel("broken", CODE, after_record={"demo/late.py": ""})
    make_wheel("doubtful", {**CODE, "demo/cached.pyc": ""})
    assert wheelaudit("check", *arguments, f"--write-manifest={MANIFEST}").status == status
    assert not MANIFEST.exists()


def test_an_interrupted_write_leaves_nothing(wheelaudit, approved, project, monkeypatch):
    def interrupt(descriptor):
        raise KeyboardInterrupt

    monkeypatch.setattr(os, "fsync", interrupt)
    assert wheelaudit("check", "dist", "--write-manifest", MANIFEST).status == 130
    assert {path.name for path in project.iterdir()} == {"dist", "pyproject.toml"}


@pytest.mark.parametrize(
    ("target", "options"),
    [
        ("dist/demo-1.0-py3-none-any.whl", []),
        ("dist/demo-1.0-py3-none-any.whl", ["--no-such-option"]),
        ("dist/demo-1.0.tar.gz", []),
        ("pyproject.toml", []),
        ("wheelaudit.toml", []),
        ("SHA256SUMS", ["--digests", "./SHA256SUMS"]),
        ("SHA256SUMS", ["--digests", "SHA256SUMS", "--no-such-option"]),
        ("built/libdemo.so", ["--artifacts", "built"]),
    ],
)
def test_it_never_overwrites_an_input(wheelaudit, approved, target, options):
    Path("wheelaudit.toml").write_text("strict = true\n")
    Path("built").mkdir()
    Path("built/libdemo.so").write_bytes(binary("elf/x86_64-plain.so"))
    before = Path(target).read_bytes()
    assert wheelaudit("check", "dist", "--write-manifest", target, *options).status == 2
    assert Path(target).read_bytes() == before


@pytest.mark.parametrize("joined", [False, True])
def test_manifests_of_matrix_jobs_combine(wheelaudit, files, joined):
    for number, path in enumerate(files):
        assert wheelaudit("check", path, "--partial", "--write-manifest", f"{number}.txt").status == 0
    MANIFEST.write_text(Path("0.txt").read_text() + Path("1.txt").read_text() * 2)
    options = ["--digests", MANIFEST] if joined else ["--digests", "0.txt", "--digests", "1.txt"]
    assert wheelaudit("verify", "dist", *options).status == 0
    assert wheelaudit("verify", "dist", "--digests", "0.txt").status == 1


def test_manifests_that_disagree_are_refused(wheelaudit, approved, verify):
    Path("other.txt").write_text(f"{'0' * 64}  job/{approved[1].name}\n")
    result = verify("--digests", "other.txt")
    assert result.status == 2
    assert "other.txt:1" in result.err
    assert "SHA256SUMS:2" in result.err


def test_check_compares_digests_too(check, approved):
    change_a_byte(approved[0])
    assert check("dist", "--digests", MANIFEST).rules == {"digest-mismatch": "error"}


def test_an_artifact_does_not_stand_in_for_an_absent_wheel(check, approved):
    Path("built").mkdir()
    approved[0].rename(Path("built", approved[0].name))
    result = check("dist", "--digests", MANIFEST, "--artifacts", "built")
    assert result.only("digest-missing")["members"] == [approved[0].name]


def test_verify_needs_something_to_compare_with(wheelaudit, files):
    result = wheelaudit("verify", "dist")
    assert result.status == 2
    assert "--digests" in result.err


@pytest.mark.parametrize("folder", ["dist", "no-such-folder"])
@pytest.mark.parametrize(
    "text", ["# Demo\n", f"Our checksums:\n{'0' * 64}  demo.whl\n", f"{'0' * 64}  libdemo.so\n"]
)
def test_it_replaces_only_a_manifest(wheelaudit, files, folder, text):
    Path("README.md").write_text(text)
    result = wheelaudit("check", folder, "--write-manifest", "README.md")
    assert (result.status, "not a manifest" in result.err) == (2, True)
    assert Path("README.md").read_text() == text


@pytest.mark.parametrize("earlier", [b"", f"{'A' * 64} *demo.whl\r\n\r\n".encode("utf-16")])
def test_it_replaces_an_empty_file_or_a_resaved_manifest(wheelaudit, files, verify, earlier):
    MANIFEST.write_bytes(earlier)
    assert wheelaudit("check", "dist", "--write-manifest", MANIFEST).status == 0
    assert verify().status == 0


def test_another_name_for_the_listing_is_the_listing(wheelaudit, approved):
    os.link(MANIFEST, "alias")
    assert wheelaudit("check", "dist", "--digests", MANIFEST, "--write-manifest", "alias").status == 2
    assert Path("alias").samefile(MANIFEST)


def test_names_that_differ_in_case_are_one_file_where_the_file_system_says_so(wheelaudit, files):
    Path("probe").touch()
    expected = 2 if Path("PROBE").exists() else 0
    assert wheelaudit("check", "dist", "--write-manifest", "sums", "--output", "SUMS").status == expected


@pytest.mark.skipif(os.name != "posix", reason="needs symbolic links")
def test_unwritten_names_are_one_file_in_a_folder_that_ignores_case(wheelaudit, files):
    Path("out").mkdir()
    if not Path("OUT").exists():
        Path("OUT").symlink_to("out")  # The folder then answers to both spellings, as on macOS.
    result = wheelaudit("check", "dist", "--write-manifest", "out/sums", "--output", "out/SUMS")
    assert (result.status, "also reads or writes" in result.err) == (2, True)
