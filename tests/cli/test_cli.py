import contextlib
import hashlib
import os
import re
import shutil
import subprocess
import sys
from importlib.metadata import version

import pytest
from click.testing import CliRunner

from support.host import LINUX, holding, wheel
from support.process import command, posix_only
from support.wheels import FIXTURES, binary, make_sdist, make_wheel
from wheelaudit.cli import cli

COLOUR = re.compile(r"\x1b\[[\d;]*m")
PURE = {"demo/__init__.py": ""}


def names(run):
    return [file["name"] for file in run.json["files"]]


def test_sample_release_passes(check):
    run = check(FIXTURES / "dist")
    assert (run.status, len(names(run))) == (0, 4)


def test_broken_sample_fails_for_its_two_faults(check):
    errors = {rule for rule, severity in check(FIXTURES / "broken").rules.items() if severity == "error"}
    assert errors == {"symbol-version-too-new", "variant-mislabeled"}


def test_report_gives_size_and_digest(check):
    path = wheel()
    (file,) = check(path).json["files"]
    data = path.read_bytes()
    assert (file["name"], file["size"], file["sha256"]) == (
        path.name,
        len(data),
        hashlib.sha256(data).hexdigest(),
    )


@pytest.mark.parametrize("form", ["text", "json", "markdown", "github", "sarif"])
@pytest.mark.parametrize(("fixture", "status"), [("plain", 0), ("fast-math", 0), ("execstack", 1)])
def test_exit_code_whatever_the_format(wheelaudit, fixture, status, form):
    run = wheelaudit("check", holding(f"elf/x86_64-{fixture}.so", LINUX), "--format", form)
    assert (run.status, run.err) == (status, "")


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["absent.whl"], "no such file or folder: absent.whl"),
        (["dist/*.whl"], "no file matches dist/*.whl"),
        ([""], "no such file"),
        (["empty"], "nothing to check"),
        (["--jobs", "0"], "--jobs"),
        (["--format", "jsn"], "did you mean json?"),
        (["--frobnicate"], "--frobnicate"),
    ],
)
def test_could_not_run_even_beside_a_good_wheel(wheelaudit, project, arguments, words):
    (project / "empty").mkdir()
    run = wheelaudit("check", wheel(), *arguments)
    assert (run.status, run.out) == (2, "")
    assert words in run.err


def test_no_path_is_no_pass(wheelaudit):
    assert wheelaudit("check").status == 2


@pytest.mark.parametrize("argument", ["dist/*", "dist/demo-?.0*", "**/demo-*", "dist", "dist/"])
def test_globs_and_folders(check, project, argument):
    made = make_wheel(project / "dist", PURE), make_sdist(project / "dist")
    assert sorted(names(check(argument))) == sorted(path.name for path in made)


def test_folder_of_downloaded_artifacts(check, project):
    made = [make_wheel(project / "dist" / tag, PURE, tag=f"py3-none-{tag}") for tag in ("win32", "win_amd64")]
    assert names(check("dist")) == [path.name for path in made]


def test_a_file_given_twice_is_checked_once(check):
    path = wheel()
    assert names(check(path, path.name, ".")) == [path.name]


@pytest.mark.parametrize("suffix", [".asc", ".sigstore.json", ".metadata", ".sha256"])
def test_side_files_are_recognised(check, wheelaudit, project, suffix):
    path = make_wheel(project / "dist", PURE)
    for name in (path.name + suffix, "SHA256SUMS", ".gitignore"):
        (path.parent / name).write_text("text")
    (path.parent / "list.txt").write_text(f"{'0' * 64}  {path.name}\n")
    run = check(*path.parent.iterdir())
    assert (run.rules, names(run)) == ({}, [path.name])
    assert wheelaudit("check", f"{path}{suffix}").status == 2


@pytest.mark.parametrize(
    ("name", "content", "words"),
    [
        ("demo-1.0-py3-none-win32.whl", b"", "empty"),
        ("demo-1.0-py3-none-win32.whl", b"PK\3\4" + bytes(60), "cut short"),
        ("demo-1.0.tar.gz", b"<html>Sign in</html>", "HTML page"),
        ("notes.txt", b"Remember to upload.\n", "text"),
    ],
)
def test_bad_file_beside_others(check, project, name, content, words):
    (project / name).write_bytes(content)
    other = holding("elf/x86_64-execstack.so", LINUX)
    run = check(name, other, wheel())
    finding = run.only("archive-corrupt")
    assert (run.status, finding["file"], len(names(run))) == (1, name, 3)
    assert words in finding["message"]
    assert run.only("executable-stack")["file"] == other.name


@pytest.mark.parametrize("folder", ["my builds", "Zoë's café", "构建", "build [1]"])
def test_unusual_paths(check, wheelaudit, project, folder):
    path = make_wheel(project / folder, PURE)
    assert names(check(path)) == names(check(folder)) == [path.name]
    assert wheelaudit("check", folder, "--output", f"{folder}/résumé 1.txt").status == 0
    assert path.name in (project / folder / "résumé 1.txt").read_text(encoding="utf-8")


def test_glob_below_a_folder_with_brackets(check, project):
    path = make_wheel(project / "build [1]", PURE)
    assert names(check(project / "build [1]" / "*.whl")) == [path.name]


@pytest.mark.parametrize("form", ["text", "json"])
def test_same_bytes_whatever_the_jobs(wheelaudit, project, form):
    shutil.copytree(FIXTURES / "dist", project / "dist")
    shutil.copytree(FIXTURES / "broken", project / "dist", dirs_exist_ok=True)
    outputs = {wheelaudit("check", "dist", "-v", "--format", form, "--jobs", jobs).out for jobs in (1, 2, 7)}
    (output,) = outputs
    assert "GLIBC_2.34" in output


def test_notes_need_verbose(wheelaudit):
    path = holding("elf/needs-libcuda.so", LINUX)
    assert "note[" not in wheelaudit("check", path).out
    assert "note[library-undeclared]" in wheelaudit("check", path, "--verbose").out


def test_quiet_shows_only_what_fails(wheelaudit):
    good, bad = wheel(), holding("elf/x86_64-execstack.so", LINUX)
    assert wheelaudit("check", good, "--quiet").out == ""
    output = wheelaudit("check", good, bad, "--quiet").out
    assert bad.name in output
    assert good.name not in output


def test_version(wheelaudit):
    run = wheelaudit("--version")
    assert (run.status, run.out) == (0, f"wheelaudit {version('wheelaudit')}\n")


@pytest.mark.parametrize("words", [[], *([name] for name in cli.commands)], ids=str)
def test_every_help_has_examples(wheelaudit, words):
    run = wheelaudit(*words, "--help")
    assert run.status == 0
    assert " ".join(["wheelaudit", *words]) in run.out.partition("Examples:")[2]


@pytest.mark.parametrize(
    ("typed", "offered"),
    [
        ("ch", "check"),
        ("check --select fast", "fast-math"),
        ("check --format sa", "sarif"),
        ("explain fast", "fast-math"),
    ],
)
def test_shell_completion(typed, offered):
    shell = {
        "_WHEELAUDIT_COMPLETE": "zsh_complete",
        "COMP_WORDS": f"wheelaudit {typed}",
        "COMP_CWORD": str(len(typed.split())),
    }
    assert CliRunner().invoke(cli, env=shell, prog_name="wheelaudit").stdout.splitlines()[1::3] == [offered]


def test_python_dash_m():
    arguments = [sys.executable, "-m", "wheelaudit", "check", holding("elf/x86_64-execstack.so", LINUX)]
    result = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert (result.returncode, result.stderr) == (1, "")
    assert "error[executable-stack]" in result.stdout


def on_terminal(*arguments, **environment):
    """What a terminal receives from a scan that lasts long enough for a progress bar."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    launch = command(*arguments, "--jobs", 1, mid_scan="time.sleep(0.3)")
    received = b""
    with subprocess.Popen(
        launch, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | environment
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while piece := os.read(ours, 4096):
                received += piece
    os.close(ours)
    return received.decode(errors="replace")


@posix_only
def test_terminal_gets_progress_and_colour():
    shown = on_terminal("check", wheel())
    assert "B/s" in shown
    assert COLOUR.search(shown)


@posix_only
def test_no_color_and_quiet_on_a_terminal():
    shown = on_terminal("check", holding("elf/x86_64-execstack.so", LINUX), "--quiet", NO_COLOR="1")
    assert "error[executable-stack]" in shown
    assert "B/s" not in shown
    assert "\x1b" not in shown


def test_no_colour_in_a_pipe(wheelaudit):
    assert "\x1b" not in wheelaudit("check", holding("elf/x86_64-execstack.so", LINUX)).out


def test_wheels_below_an_sdist_are_checked(check):
    make_sdist("dist")
    make_wheel(
        "dist/linux", {"demo/top.so": (binary("elf/top-no-path.so"))}, tag="py3-none-manylinux_2_17_x86_64"
    )
    assert check("dist").rules == {"library-missing": "error"}


def test_show_takes_lone_libraries_among_wheels(wheelaudit):
    given = [FIXTURES / "bin/pe/x64-plain.dll", wheel(), FIXTURES / "bin/elf/libleaf.so.1"]
    assert names(wheelaudit("show", *given, "--format", "json")) == [path.name for path in given]


def test_show_does_not_write_over_its_library(wheelaudit, project):
    library = project / "libdemo.so"
    library.write_bytes(binary("elf/x86_64-plain.so"))
    assert wheelaudit("show", library, "--output", library).status == 2
    assert library.read_bytes() == binary("elf/x86_64-plain.so")
