import os
from pathlib import Path

import pytest

from support.platforms import LINUX
from support.process import posix_only, run_process
from support.wheels import make_wheel

needs_full_device = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
# The worker never goes on, so the scan cannot end before the signal is handled.
CTRL_C = "os.kill(os.getpid(), signal.SIGINT)\nthreading.Event().wait()"


@pytest.fixture
def good():
    return make_wheel(fixture="elf/x86_64-plain.so", platform=LINUX)


@pytest.fixture
def gate(good, project):
    """Run a check that would pass, over an earlier run's manifest, and see that it leaves no file behind."""

    def run(*arguments, **options):
        (project / "SHA256SUMS").write_text(f"{'0' * 64}  {good.name}\n")
        result = run_process("check", good.name, "--write-manifest", "SHA256SUMS", *arguments, **options)
        assert {path.name for path in project.iterdir()} <= {good.name, "pyproject.toml"}
        assert len(result.stderr.splitlines()) == 1, result.stderr
        return result

    return run


def test_undisturbed_run_writes_its_manifest(good, project):
    assert run_process("check", good, "--write-manifest", "SHA256SUMS").returncode == 0
    assert good.name in (project / "SHA256SUMS").read_text()


@posix_only
@pytest.mark.parametrize("jobs", [1, 4])
def test_ctrl_c(gate, jobs):
    result = gate("--jobs", jobs, "--format", "json=report.json", mid_scan=CTRL_C)
    assert (result.returncode, result.stdout) == (130, "")
    assert "interrupted" in result.stderr


@posix_only
def test_input_without_read_permission(gate, good):
    good.chmod(0)
    if os.access(good, os.R_OK):
        pytest.skip("this user may read every file")
    result = gate()
    assert (result.returncode, result.stdout) == (2, "")
    assert f"cannot read {good.name}: permission denied" in result.stderr


def test_read_error(gate, good):
    result = gate(mid_scan="raise OSError(5, 'Input/output error')")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"cannot read {good.name}: input/output error" in result.stderr


@posix_only
@pytest.mark.parametrize(
    ("kind", "words"), [("dangling link", "no such file"), ("pipe", "not a regular file")]
)
def test_input_that_is_no_file(gate, good, kind, words):
    good.unlink()
    if kind == "pipe":
        os.mkfifo(good)
    else:
        good.symlink_to("gone")
    result = gate()
    assert (result.returncode, result.stdout) == (2, "")
    assert words in result.stderr


@posix_only
@pytest.mark.parametrize(
    "change",
    [
        "with open(path, 'ab') as file: file.write(b'more')",
        "os.truncate(path, 200)",
        "with open(path, 'r+b') as file: file.write(b'X')\nos.utime(path, (0, 0))",
        "import shutil\nshutil.copy2(path, 'copy')\nos.replace('copy', path)",
    ],
    ids=["grows", "shrinks", "edited", "replaced"],
)
def test_file_changes_during_the_scan(gate, good, change):
    result = gate(mid_scan=change)
    assert (result.returncode, result.stdout) == (2, "")
    assert f"{good.name} changed while it was being read" in result.stderr


@posix_only
def test_file_is_deleted_during_the_scan(gate, good):
    result = gate(mid_scan="os.unlink(path)")
    assert (result.returncode, result.stdout) == (2, "")
    assert f"cannot read {good.name}" in result.stderr


@needs_full_device
def test_full_disk_under_stdout(gate):
    with Path("/dev/full").open("w") as full:
        result = gate(stdout=full)
    assert result.returncode == 2
    assert "no space left" in result.stderr


@needs_full_device
def test_full_disk_under_the_report(gate):
    result = gate("--output", "/dev/full")
    assert result.returncode == 2
    assert "cannot write /dev/full: no space left" in result.stderr


@posix_only
@pytest.mark.parametrize(
    ("arguments", "name"), [([], "SHA256SUMS"), (["--output", "report.txt"], "report.txt")]
)
def test_disk_fills_part_way_through_a_file(gate, arguments, name):
    result = gate(*arguments, mid_scan="import resource\nresource.setrlimit(resource.RLIMIT_FSIZE, (20, 20))")
    assert result.returncode == 2
    assert f"cannot write {name}: file too large" in result.stderr


def test_out_of_memory(gate):
    result = gate(mid_scan="raise MemoryError")
    assert (result.returncode, result.stdout) == (2, "")
    assert "out of memory" in result.stderr


def test_own_fault_is_not_a_verdict(gate):
    result = gate(mid_scan="raise ZeroDivisionError")
    assert (result.returncode, result.stdout) == (2, "")
    assert "wheelaudit itself failed" in result.stderr


@pytest.mark.parametrize("wanted", [False, True])
def test_own_fault_gives_its_traceback_on_request(wanted):
    environment = os.environ | {"WHEELAUDIT_TRACEBACK": str(int(wanted))}
    result = run_process("check", make_wheel("dist", {}), mid_scan="raise ZeroDivisionError", env=environment)
    assert result.returncode == 2
    assert ("in mid_scan" in result.stderr) == wanted
    assert ("WHEELAUDIT_TRACEBACK=1" in result.stderr) != wanted
