"""Which of uv's settings `--resolve` follows, and what it does when the index fails."""

import base64
import os
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from support.index import fake_index
from support.process import command, posix_only
from support.resolving import pure_user


@pytest.fixture(autouse=True)
def release(shelf):
    for version in "12":
        shelf.add("base", version)
    pure_user("base>=1", platform="win_amd64")


def tried(result):
    return [each["versions"] for each in result.json["resolved"]]


BOTH_ENDS = [{"base": "1"}, {"base": "2"}]


@pytest.mark.parametrize("variable", ["UV_DEFAULT_INDEX", "UV_INDEX_URL", "UV_INDEX", "PIP_INDEX_URL"])
def test_the_index_of_a_variable(shelf, check, monkeypatch, variable):
    monkeypatch.setenv(variable, shelf.url)
    assert tried(check("dist", "--resolve")) == BOTH_ENDS


@pytest.mark.parametrize("place", ["pyproject.toml", "uv.toml", "user", "named"])
def test_the_index_of_a_file(shelf, check, monkeypatch, place):
    user_file = Path(os.environ["XDG_CONFIG_HOME"], "uv", "uv.toml")
    monkeypatch.setenv("APPDATA", os.environ["XDG_CONFIG_HOME"])
    path = user_file if place == "user" else Path(place)
    if place == "named":
        monkeypatch.setenv("UV_CONFIG_FILE", place)
    path.parent.mkdir(parents=True, exist_ok=True)
    table = "tool.uv.pip" if place == "pyproject.toml" else "pip"
    path.write_text(f'[{table}]\nindex-url = "{shelf.url}"\n')
    assert tried(check("dist", "--resolve")) == BOTH_ENDS


def test_a_folder_is_relative_to_the_file_that_names_it(check, configure, monkeypatch):
    configure('[tool.uv]\nno-index = true\nfind-links = ["served"]')
    monkeypatch.chdir("dist")
    assert tried(check(".", "--resolve")) == BOTH_ENDS


def test_the_credentials_of_a_named_index(shelf, check, configure, monkeypatch):
    configure(f'[[tool.uv.index]]\nname = "ours"\nurl = "{shelf.url}"\ndefault = true')
    monkeypatch.setenv("UV_INDEX_OURS_USERNAME", "me")
    monkeypatch.setenv("UV_INDEX_OURS_PASSWORD", "s3cret")
    assert check("dist", "--resolve").status == 0
    assert ("/simple/base/", f"Basic {base64.b64encode(b'me:s3cret').decode()}") in shelf.server.seen


def test_the_option_overrides_every_other_index(resolve, configure, monkeypatch):
    with fake_index() as other:
        configure(f'[[tool.uv.index]]\nurl = "{other.url}"')
        monkeypatch.setenv("UV_EXTRA_INDEX_URL", other.url)
        assert (tried(resolve()), other.seen) == (BOTH_ENDS, [])


def test_the_index_to_publish_to_is_not_resolved_from(resolve):
    with fake_index() as other:
        assert tried(resolve("--index-url", other.url)) == BOTH_ENDS
        assert other.seen == [("/simple/demo/", None)]


def test_what_is_set_for_the_projects_developers_changes_nothing(resolve, configure, monkeypatch):
    configure("""
        [tool.uv]
        override-dependencies = ["base==2"]
        resolution = "lowest"
        [tool.uv.pip]
        output-file = "requirements.txt"
        no-deps = true
    """)
    Path("constraints.txt").write_text("base>1")
    monkeypatch.setenv("UV_CONSTRAINT", "constraints.txt")
    assert tried(resolve()) == BOTH_ENDS
    assert not Path("requirements.txt").exists()


def test_with_no_cache_nothing_is_kept(resolve, monkeypatch):
    monkeypatch.setenv("UV_NO_CACHE", "1")
    assert tried(resolve()) == BOTH_ENDS
    assert not Path(os.environ["UV_CACHE_DIR"]).exists()


@pytest.mark.parametrize(
    ("path", "answer", "words"),
    [
        ("/t0ken/base/", (401, "text/html", b""), "401"),
        ("/t0ken/base/", (403, "text/html", b""), "403"),
        ("/t0ken/base/", (503, "text/html", b""), "503"),
        ("/t0ken/base/", (200, "text/plain", b"hello"), "text/plain"),
        ("/files/base-1-py3-none-any.whl", (500, "text/html", b""), "500"),
        ("/files/base-1-py3-none-any.whl", (200, "text/html", b"Sign in"), "invalid package format"),
    ],
)
def test_an_index_that_fails_is_exit_2_and_shows_no_secret(shelf, wheelaudit, path, answer, words):
    shelf.server.answers["/t0ken/base/"] = shelf.server.answers["/simple/base/"]
    shelf.server.answer(answer, path=path)
    pure_user("base==1", platform="win_amd64")
    url = shelf.url.replace("//", "//deployer:s3cret@").replace("simple", "t0ken")
    result = wheelaudit("check", "dist", "--resolve-index", url, "-v")
    assert (result.status, result.out) == (2, "")
    assert words in result.err
    assert not any(secret in result.err for secret in ("deployer", "s3cret", "t0ken"))


def test_other_bytes_than_the_page_lists_are_exit_2(shelf, wheelaudit):
    shelf.add("base", "3", listed={"hashes": {"sha256": "0" * 64}})
    result = wheelaudit("check", "dist", "--resolve-index", shelf.url)
    assert (result.status, "mismatch" in result.err) == (2, True)


def test_offline_is_exit_2_until_the_cache_has_everything(shelf, wheelaudit, monkeypatch):
    statuses = []
    for offline in "101":
        monkeypatch.setenv("UV_OFFLINE", offline)
        statuses.append(wheelaudit("check", "dist", "--resolve-index", shelf.url).status)
    assert statuses == [2, 0, 0]


@pytest.mark.parametrize("url", ["", "me:s3cret@127.0.0.1/simple", "http://me:s3cret#@127.0.0.1/", "absent"])
def test_a_bad_address_is_refused_without_being_repeated(wheelaudit, url):
    result = wheelaudit("check", "dist", "--resolve-index", url)
    assert (result.status, "--resolve-index" in result.err, "s3cret" in result.err) == (2, True, False)


@pytest.mark.parametrize("text", ["index = [", "index = [1]", "pip = 1"])
def test_settings_that_uv_would_refuse_are_exit_2(shelf, wheelaudit, text):
    Path("uv.toml").write_text(text)
    result = wheelaudit("check", "dist", "--resolve-index", shelf.url)
    assert (result.status, "uv.toml" in result.err) == (2, True)


def test_without_uv_it_names_the_extra(shelf, wheelaudit, monkeypatch):
    monkeypatch.setitem(sys.modules, "uv", None)
    assert "wheelaudit[resolve]" in wheelaudit("check", "dist", "--resolve-index", shelf.url).err


@posix_only
def test_a_run_that_is_terminated_ends_uv_and_leaves_nothing(shelf):
    asked, hung_up = threading.Event(), threading.Event()

    def stall(handler):
        asked.set()
        handler.rfile.read()
        hung_up.set()

    shelf.server.answer(stall, path="/simple/base/")
    with subprocess.Popen(command("check", "dist", "--resolve-index", shelf.url)) as process:
        assert asked.wait(60)
        process.terminate()
    assert (process.returncode, hung_up.wait(10)) == (143, True)
    assert not list(Path(os.environ["UV_CACHE_DIR"]).glob(".wheelaudit*"))
