"""Which files a path, folder or glob stands for, and what stops a run."""

import pytest

from support.platforms import LINUX
from support.wheels import FIXTURES, binary, make_sdist, make_wheel

PURE = {"demo/__init__.py": ""}


def names(run):
    return [file["name"] for file in run.json["files"]]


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
    run = wheelaudit("check", make_wheel(), *arguments)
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
    path = make_wheel()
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
    other = make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX)
    run = check(name, other, make_wheel())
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


def test_wheels_below_an_sdist_are_checked(check):
    make_sdist("dist")
    make_wheel(
        "dist/linux", {"demo/top.so": (binary("elf/top-no-path.so"))}, tag="py3-none-manylinux_2_17_x86_64"
    )
    assert check("dist").rules == {"library-missing": "error"}


def test_show_takes_lone_libraries_among_wheels(wheelaudit):
    given = [FIXTURES / "bin/pe/x64-plain.dll", make_wheel(), FIXTURES / "bin/elf/libleaf.so.1"]
    assert names(wheelaudit("show", *given, "--format", "json")) == [path.name for path in given]


def test_show_does_not_write_over_its_library(wheelaudit, project):
    library = project / "libdemo.so"
    library.write_bytes(binary("elf/x86_64-plain.so"))
    assert wheelaudit("show", library, "--output", library).status == 2
    assert library.read_bytes() == binary("elf/x86_64-plain.so")


@pytest.mark.parametrize(
    "address",
    ["https://me:SECRET@example.test/simple/", "https://SECRET@example.test", "http://a.test/?key=SECRET"],
)
@pytest.mark.parametrize(
    "words",
    [
        ("check",),
        ("env",),
        ("check", "dist", "--with"),
        ("check", "dist", "--digests"),
        ("check", "dist", "--jobs"),
        ("diff", "dist", "dist"),
        ("fetch", "--dest", "out"),
    ],
    ids=" ".join,
)
def test_an_address_in_the_wrong_place_shows_no_credentials(wheelaudit, words, address):
    make_wheel("dist")
    run = wheelaudit(*words, address)
    assert (run.status, "SECRET" in run.out + run.err, "****" in run.err) == (2, False, True)
