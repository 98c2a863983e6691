import base64
import socket
from pathlib import Path

import pytest

from support.digests import sha256
from support.index import JSON, fake_index, served
from support.wheels import make_sdist, make_wheel
from wheelaudit.provenance import transfer

CODE = {"demo/__init__.py": ""}
API_VERSION = b'<meta name="pypi:repository-version" content="1.1">'
WHEEL, SDIST, OTHER = "demo-1.0-py3-none-any.whl", "demo-1.0.tar.gz", "demo-1.0-py3-none-win32.whl"


@pytest.fixture
def index():
    with fake_index() as server:
        yield server


@pytest.fixture(autouse=True)
def release(project, monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setenv("NETRC", str(project / "netrc"))
    monkeypatch.setattr(transfer, "_RETRY", transfer._RETRY.new(backoff_factor=0))
    return make_wheel("dist", CODE), make_sdist("dist")


@pytest.fixture
def before(check, index):
    return lambda *options: check("dist", "--index-url", index.url, *options)


@pytest.fixture
def after(wheelaudit, index):
    return lambda *options: wheelaudit(
        "verify", "dist", "--published", "--index-url", index.url, *options, "--format", "json"
    )


both_forms = pytest.mark.parametrize("form", ["json", "html"])


def test_a_new_project_is_fine_and_takes_one_request(index, before):
    assert before("--strict").status == 0
    assert index.seen == [("/simple/demo/", None)]


def test_an_unknown_project_is_said_aloud(wheelaudit, index):
    result = wheelaudit("check", "dist", "--index-url", index.url)
    assert result.status == 0
    assert "404" in result.out
    assert "404" in wheelaudit("check", "dist", "--index-url", index.url, "--quiet").err


@pytest.mark.parametrize("name", ["asyncio", "urllib2", "annotationlib", "xml.dom", "thread"])
def test_a_new_project_cannot_take_the_name_of_any_pythons_module(check, index, name):
    wheel = make_wheel("other", CODE, name=name)
    assert check(wheel, "--index-url", index.url).rules == {"index-conflict": "error"}


@pytest.mark.parametrize(
    "body",
    [
        b"<!DOCTYPE html><html><body></body></html>",
        b"<html><head><title>Simple Index</title></head><body></body></html>",
        API_VERSION + b"<p>Nothing yet</p>",
        b"<title>Links for Demo</title><h1>Links for Demo</h1>",
        b'<h1>root/pypi: links for demo</h1><form><input type="submit" value="Refresh"></form>',
        b'<h1>Index of /simple/demo/</h1><a href="../">../</a>',
        b'{"meta": {"api-version": "1.0"}, "name": "Demo", "files": []}',
    ],
)
def test_a_real_page_with_no_files_is_fine(index, before, body):
    index.answer((200, "text/html", body))
    assert "no file of demo yet" in before("--strict").only("index-conflict")["message"]


@pytest.mark.parametrize(
    ("form", "label"), [("json", "text/html"), ("json", "application/json"), ("html", JSON)]
)
def test_a_mislabelled_page_is_read_for_what_it_is(index, before, form, label):
    index.serve(served(WHEEL, "0" * 64), form=form)
    ((status, _, body),) = index.answers["/simple/demo/"]
    index.answer((status, label, body))
    assert before().rules == {"index-conflict": "error"}


def test_a_web_servers_listing_with_shortened_names_is_read_by_its_links(index, before):
    page = f'<h1>Index of /simple/demo/</h1><a href="{WHEEL}#sha256={"0" * 64}">demo-1.0-py3..&gt;</a>'
    index.answer((200, "text/html", page.encode()))
    assert before().rules == {"index-conflict": "error"}


@pytest.mark.parametrize("start", [b"HTTP/1.0 200 OK\r\nX-Header: ", b"HTTP/1.0 200 OK\r\n\r\n<html>"])
def test_a_dripping_page_meets_the_deadline(wheelaudit, index, monkeypatch, start):
    monkeypatch.setattr(transfer, "_DEADLINE", 0.2)
    index.answer(index.dripping(start))
    result = wheelaudit("check", "dist", "--index-url", index.url)
    assert result.status == 2
    assert "timed out" in result.err


def test_an_endless_page_is_cut_off(wheelaudit, index, monkeypatch):
    monkeypatch.setattr(transfer, "_LARGEST_PAGE", 1000)
    index.answer((200, "text/html", b"<h1>Links for demo</h1>" + b" " * 1000))
    assert "too large" in wheelaudit("check", "dist", "--index-url", index.url).err


@pytest.mark.parametrize(("days_old", "takes_a_build_tag"), [(0, [WHEEL]), (15, [])])
def test_a_build_tag_is_advised_only_where_it_would_help(index, before, days_old, takes_a_build_tag):
    index.serve(served(WHEEL, "0" * 64, days_old=days_old), served(SDIST, "1" * 64))
    make_wheel("dist", CODE, tag="py3-none-win32")
    findings = before().findings("index-conflict")
    assert len(findings) == (3 if days_old else 2)
    assert [finding["file"] for finding in findings if "build tag" in finding["remedy"]] == takes_a_build_tag


@pytest.mark.parametrize("on_pypi", [False, True])
def test_skip_existing_is_advised_only_where_twine_takes_it(index, before, monkeypatch, on_pypi):
    if on_pypi:
        monkeypatch.setattr("wheelaudit.provenance.index._PYPI_HOST", f"127.0.0.1:{index.server_port}")
    index.serve(served(WHEEL))
    assert ("--skip-existing" in before().only("index-conflict")["remedy"]) == on_pypi


@both_forms
def test_an_interrupted_upload_can_resume(index, before, form):
    index.serve(served(WHEEL), served("demo-0.9.tar.gz", "0" * 64, days_old=400), form=form)
    assert before("--strict").status == 0


@both_forms
def test_a_name_taken_by_other_bytes(index, before, after, form):
    index.serve(served(WHEEL, "0" * 64), served(SDIST), form=form)
    for result in (before(), before("--ignore", "pypi-*"), after()):
        finding = result.json["findings"][0]
        assert (result.status, finding["rule"], finding["file"]) == (1, "index-conflict", WHEEL)
        assert "0" * 64 in finding["message"]


@both_forms
@pytest.mark.parametrize(
    ("status", "refused"), [("active", 0), ("deprecated", 0), ("archived", 1), ("quarantined", 1)]
)
def test_project_statuses(index, before, form, status, refused):
    index.serve(served("demo-0.9.tar.gz", "0" * 64), form=form, status=status)
    result = before()
    assert result.status == refused
    assert [status in finding["message"] for finding in result.json["findings"]] == [True] * refused


@pytest.mark.parametrize(("days_old", "closed"), [(13, []), (15, [WHEEL, SDIST])])
def test_a_release_closes_after_14_days(index, before, days_old, closed):
    index.serve(served(OTHER, "0" * 64, days_old=days_old), served("demo-1.0-py2-none-any.whl", "1" * 64))
    findings = before().findings("index-conflict")
    assert sorted(finding["file"] for finding in findings if "14 days" in finding["message"]) == sorted(
        closed
    )
    assert before().status == bool(closed)
    assert before("--ignore", "pypi-*").status == 0


def test_a_closed_release_still_takes_the_same_bytes(index, before):
    index.serve(served(WHEEL, days_old=99), served(SDIST, days_old=99))
    assert before("--strict").status == 0


@pytest.mark.parametrize("excess", [0, 1])
def test_the_project_quota(index, before, release, configure, excess):
    room = sum(path.stat().st_size for path in release)
    index.serve(served("demo-0.9.tar.gz", "0" * 64, size=10 * 2**30 - room + excess))
    result = before()
    assert result.status == excess
    assert ["quota" in finding["message"] for finding in result.json["findings"]] == [True] * excess
    configure('[tool.wheelaudit]\npypi-project-limit = "20 GiB"')
    assert before().status == 0


def test_the_same_bytes_under_another_name(index, before, release):
    index.serve(served("demo-0.9-py3-none-any.whl", sha256(release[0])))
    finding = before().only("index-conflict")
    assert (finding["severity"], finding["file"]) == ("error", WHEEL)
    assert "same bytes" in finding["message"]


def test_a_second_sdist(index, before):
    index.serve(served("demo-1.0.0.tar.gz", "0" * 64))
    finding = before().only("index-conflict")
    assert (finding["severity"], finding["file"]) == ("error", SDIST)
    assert "one sdist" in finding["message"]


@both_forms
def test_published_means_exactly_these_files(index, after, form):
    index.serve(served(WHEEL), served(SDIST), served("demo-0.9.tar.gz", "0" * 64), form=form)
    assert after().json["findings"] == []
    index.serve(served(WHEEL), form=form)
    assert (after("--partial").status, after().only("index-missing")["file"]) == (1, SDIST)
    index.serve(served(WHEEL), served(SDIST), served(OTHER, "0" * 64), form=form)
    assert (after("--partial").status, after().only("index-missing")["members"]) == (0, [OTHER])
    index.serve(served(WHEEL, yanked=True), served(SDIST), form=form)
    assert after().rules == {"index-missing": "warning"}


def test_an_absent_project_is_not_published(after):
    assert after().rules == {"index-missing": "error"}
    assert after().json["left_out"] == ["The index does not know demo (HTTP 404)."]


@pytest.mark.parametrize(("suffix", "status"), [(b"", 0), (b"!", 1)])
def test_without_digests_the_files_are_downloaded(index, after, release, suffix, status):
    index.serve(*(served(path.name) | {"hashes": {"md5": "0" * 32}} for path in release))
    for path in release:
        index.answer(
            (200, "application/octet-stream", path.read_bytes() + suffix), path=f"/files/{path.name}"
        )
    assert after().status == status


def test_a_passing_failure_is_retried(index, after):
    index.serve(served(WHEEL), served(SDIST))
    index.answer((503, "text/plain", b""), (429, "text/plain", b""), *index.answers["/simple/demo/"])
    assert (after().status, len(index.seen)) == (0, 3)


@pytest.mark.parametrize(
    ("answer", "words", "requests"),
    [
        ((401, "text/plain", b""), "HTTP 401: check the credentials", 1),
        ((403, "text/plain", b""), "HTTP 403", 1),
        ((500, "text/plain", b""), "HTTP 500", 3),
        ((503, "text/plain", b""), "HTTP 503", 3),
        ((200, JSON, b"{"), "not a project page", 1),
        ((200, JSON, b'{"files": 1}'), "not a project page", 1),
        ((200, JSON, b"[" * 100_000), "not a project page", 1),
        (
            (200, JSON, b'{"meta": {"api-version": "1.0"}, "name": "other", "files": []}'),
            "not a project page",
            1,
        ),
        (
            (200, JSON, b'{"meta": {"api-version": "2.0"}, "name": "demo", "files": []}'),
            "not a project page",
            1,
        ),
        ((202, "text/html", b""), "HTTP 202", 1),
        ((204, "text/html", b""), "HTTP 204", 1),
        ((302, "text/html", b""), "HTTP 302", 1),
        ((304, "text/html", b""), "HTTP 304", 1),
        ((200, "text/html", b""), "not a project page", 1),
        ((200, "text/html", b"<h1>demo is down for maintenance</h1>"), "not a project page", 1),
        ((200, "text/html", b'<script src="app.js"></script><div id="root"></div>'), "not a project page", 1),
        ((200, "text/html", b'<meta http-equiv="refresh" content="0; url=/sso">'), "not a project page", 1),
        ((200, "text/html", b"<h1>Links for other</h1>"), "not a project page", 1),
        ((200, "text/html", b'<a href="vpn-2.0.zip">vpn-2.0.zip</a>'), "not a project page", 1),
        ((200, "text/html", API_VERSION + b'<a href="other/">other</a>'), "not a project page", 1),
        ((200, "text/html", API_VERSION + b'<a href="a-1.tar.gz">a-1.tar.gz</a>'), "not a project page", 1),
        ((200, "image/png", b""), "not a project page", 1),
        ((200, "text/html", b'<a href="/login">Sign in</a>'), "not a project page", 1),
        ((200, "text/html", b"<form><input type=password></form>"), "not a project page", 1),
    ],
)
def test_an_unusable_index_stops_the_run_and_shows_no_secret(wheelaudit, index, answer, words, requests):
    index.answer(answer)
    url = index.url.replace("//", "//deployer:s3cret@")
    result = wheelaudit("check", "dist", "--index-url", url, "--write-manifest", "SHA256SUMS", "-v")
    assert (result.status, result.out, len(index.seen)) == (2, "", requests)
    assert words in result.err
    assert "s3cret" not in result.err
    assert "deployer" not in result.err
    assert not Path("SHA256SUMS").exists()


@pytest.mark.parametrize("listens", [False, True])
def test_a_closed_or_silent_port(wheelaudit, monkeypatch, listens):
    monkeypatch.setattr(transfer, "_TIMEOUT", (0.5, 0.05))
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        host = f"127.0.0.1:{port.getsockname()[1]}"
        result = wheelaudit("check", "dist", "--index-url", f"http://me:s3cret@{host}/t0ken/simple/")
    assert result.status == 2
    assert f"cannot use the index at {host}: {'it timed out' * listens}" in result.err
    assert "s3cret" not in result.err
    assert "t0ken" not in result.err


@pytest.mark.parametrize(
    "url",
    [
        "me:s3cret@127.0.0.1:{port}/simple/",
        "ftp://me:s3cret@127.0.0.1:{port}/",
        "http://127.0.0.1:{port}#s3cret@127.0.0.1:{port}/simple/",
        "http://me:s3cret@127.0.0.1:{port}/legacy/",
    ],
)
def test_a_bad_address_is_refused_without_being_repeated(wheelaudit, index, url):
    result = wheelaudit("check", "dist", "--index-url", url.format(port=index.server_port))
    assert (result.status, index.seen) == (2, [])
    assert "--index-url" in result.err
    assert "s3cret" not in result.err


@pytest.fixture
def storage():
    with fake_index() as server:
        yield server


def test_credentials_go_to_the_index_alone(wheelaudit, index, storage, release):
    storage.answer((200, "application/octet-stream", release[0].read_bytes()), path="/file")
    index.serve(served(WHEEL, url=storage.url.replace("simple/", "file")) | {"hashes": {}})
    url = index.url.replace("//", "//me:s3cret%2F@")
    result = wheelaudit("check", "dist", "--index-url", url, "--format", "json", "-v")
    assert result.status == 0
    assert index.seen == [("/simple/demo/", f"Basic {base64.b64encode(b'me:s3cret/').decode()}")]
    assert storage.seen == [("/file", None)]
    assert "s3cret" not in result.out + result.err
