"""`fetch NAME`: which files it takes, and how it stores them."""

import base64
import gzip
import hashlib
import shutil
import ssl
import subprocess
import threading
from pathlib import Path

import pytest

from support.index import fake_index
from support.process import command, posix_only
from support.wheels import make_sdist, make_wheel
from wheelaudit.provenance import transfer

CODE = {"demo/__init__.py": ""}
WHEEL = "demo-1.0-py3-none-any.whl"


@pytest.fixture
def index(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    with fake_index() as server:
        yield server


@pytest.fixture
def fetch(wheelaudit, index):
    return lambda *words: wheelaudit("fetch", *words, "--dest", "out", "--index-url", index.url)


def release(version="1.0", **options):
    return make_wheel("served", CODE, version=version, **options)


def fetched():
    return sorted(path.name for path in Path("out").iterdir())


@pytest.mark.parametrize("form", ["json", "html"])
@pytest.mark.parametrize(
    ("wanted", "version"),
    [
        ("demo", "1.10"),
        ("Demo==1.9.0", "1.9"),
        ("demo<1.10", "1.9+cpu"),
        ("demo==1.*", "1.10"),
        ("demo==1.11", "1.11"),
        ("demo==2.0rc1", "2.0rc1"),
    ],
)
def test_yanked_files_and_pre_releases_need_a_pin(fetch, index, form, wanted, version):
    versions = ("1.10", "1.9", "1.9+cpu", "1.11", "2.0rc1")
    index.serve(*(index.offer(release(number), yanked=number == "1.11") for number in versions), form=form)
    assert fetch(wanted).status == 0
    assert fetched() == [f"demo-{version}-py3-none-any.whl"]


def test_every_file_of_the_release_and_no_other(fetch, index):
    files = [release(), release(tag="py3-none-win32"), make_sdist("served")]
    yanked = index.offer(release(tag="py2-none-any"), yanked=True)
    index.serve(*map(index.offer, files), yanked, index.offer(release("0.9")))
    assert fetch("demo").status == 0
    assert fetched() == sorted(file.name for file in files)
    assert all(Path("out", file.name).read_bytes() == file.read_bytes() for file in files)


@pytest.mark.parametrize(
    ("wanted", "words"),
    [
        ("absent", "no project named absent"),
        ("demo==4.5", "no demo==4.5; nearest versions: 2, 3, 4, 5, 6 and 7"),
        ("demo>8", "only yanked files"),
        ("demo=1", "not a project's name"),
        ("../demo", "not a project's name"),
    ],
)
def test_what_the_index_lacks_is_exit_2_and_makes_no_folder(fetch, index, wanted, words):
    index.serve(*(index.offer(release(version), yanked=version == "9") for version in "123456789"))
    result = fetch(wanted)
    assert (result.status, Path("out").exists()) == (2, False)
    assert words in result.err


def test_a_right_file_is_not_downloaded_again(fetch, index):
    index.serve(index.offer(release()))
    fetch("demo")
    index.seen.clear()
    assert fetch("demo").out.split()[:2] == ["kept", WHEEL]
    assert [path for path, _ in index.seen] == ["/simple/demo/"]


@pytest.mark.parametrize("fields", [{}, {"hashes": {}}])
def test_a_local_build_of_the_same_name_is_never_replaced(fetch, index, fields):
    index.serve(index.offer(release(), **fields))
    built = make_wheel("out", {"demo/__init__.py": "LOCAL = True"})
    before = built.read_bytes()
    result = fetch("demo", "--prune")
    assert (result.status, built.read_bytes(), fetched()) == (2, before, [WHEEL])
    assert "differs from the index's file" in result.err


@posix_only
def test_a_download_that_is_terminated_leaves_nothing(index):
    index.serve(index.offer(release()))
    asked = threading.Event()

    def stall(handler):
        asked.set()
        index.closing.wait(30)

    index.answer(stall, path=f"/files/{WHEEL}")
    with subprocess.Popen(command("fetch", "demo", "--dest", "out", "--index-url", index.url)) as process:
        assert asked.wait(30)
        process.terminate()
    assert (process.returncode, fetched()) == (143, [])


@pytest.mark.parametrize(
    ("fields", "words"),
    [
        ({"hashes": {"sha256": "0" * 64}}, "its sha256 is"),
        ({"hashes": {"md5": "0" * 32}}, "its md5 is"),
        ({"hashes": {}, "size": 10}, "more than 10 bytes"),
        ({"hashes": {}, "size": 10_000}, "lists 10,000"),
        ({"url": "/files/gone"}, "HTTP 404"),
        ({"url": "file:///absent/demo.whl"}, "not a valid http or https"),
    ],
)
def test_a_failed_download_leaves_the_folder_as_it_was(fetch, index, fields, words):
    index.serve(index.offer(release(), **fields))
    Path("out").mkdir()
    Path("out", "notes").write_bytes(b"earlier")
    result = fetch("demo")
    assert (result.status, fetched()) == (2, ["notes"])
    assert words in result.err


def test_every_listed_digest_must_match(fetch, index):
    entry = index.offer(release())
    entry["hashes"]["sha512"] = hashlib.sha512(b"other").hexdigest()
    index.serve(entry)
    assert (fetch("demo").status, fetched()) == (2, [])


def test_a_file_with_no_digest_is_said_to_be_unchecked(fetch, index):
    index.serve(index.offer(release(), hashes={}))
    for stored in ("downloaded", "kept"):
        result = fetch("demo")
        assert (result.status, result.out.split()[0]) == (0, stored)
        assert "no digest" in result.out


def test_a_download_that_drips_or_breaks_off_leaves_nothing(fetch, index, monkeypatch):
    index.serve(index.offer(release()))
    start = b"HTTP/1.0 200 OK\r\nContent-Length: 9999\r\n\r\n"
    index.answer(lambda handler: handler.wfile.write(start), path=f"/files/{WHEEL}")
    assert "the connection failed" in fetch("demo").err
    index.answer(index.dripping(start), path=f"/files/{WHEEL}")
    monkeypatch.setattr(transfer, "_DEADLINE", 1)
    assert "timed out" in fetch("demo").err
    assert fetched() == []


def test_an_sdist_labelled_as_gzip_encoded_is_stored_as_it_is(fetch, index):
    sdist = make_sdist("served")
    index.serve(index.offer(sdist))
    response = b"HTTP/1.0 200 OK\r\nContent-Encoding: gzip\r\n\r\n" + sdist.read_bytes()
    index.answer(lambda handler: handler.wfile.write(response), path=f"/files/{sdist.name}")
    assert fetch("demo").status == 0
    assert b"PKG-INFO" in gzip.decompress(Path("out", sdist.name).read_bytes())


@pytest.mark.parametrize(
    "name",
    [
        f"../{WHEEL}",
        "demo-1.0-1/../../x-py3-none-any.whl",
        "demo-1.0-1\\..\\..\\x-py3-none-any.whl",
        "demo-1.0-1:stream-py3-none-any.whl",
    ],
)
def test_a_name_from_the_index_never_leaves_the_folder(fetch, index, project, name):
    index.serve(index.offer(release(), filename=name))
    assert fetch("demo").status == 2
    assert list(project.rglob("*.whl")) == [project / "served" / WHEEL]


@pytest.mark.skipif("sys.platform == 'win32'", reason="Links need a privilege there")
def test_a_link_in_the_folder_is_not_written_through(fetch, index):
    index.serve(index.offer(release()))
    Path("mine").write_text("mine")
    Path("out").mkdir()
    Path("out", WHEEL).symlink_to("../mine")
    assert (fetch("demo").status, Path("mine").read_text()) == (2, "mine")


def test_only_prune_removes_anything_and_only_what_can_be_fetched_again(fetch, index):
    old, rebuilt = release("0.8"), release("0.9")
    index.serve(index.offer(old), index.offer(rebuilt), index.offer(release()))
    fetch("demo==0.8")
    mine = [
        make_wheel("out", {"demo/__init__.py": "MINE = 1"}, version="0.9"),
        make_sdist("out", name="other"),
    ]
    assert "--prune" in fetch("demo").out
    assert old.name in fetched()
    assert fetch("demo", "--prune").status == 0
    assert fetched() == sorted([WHEEL, *(path.name for path in mine)])


def test_quiet_prints_nothing(fetch, index):
    index.serve(index.offer(release()))
    result = fetch("demo", "--quiet")
    assert (result.status, result.out, result.err, fetched()) == (0, "", "", [WHEEL])


def test_a_file_is_no_destination(fetch, index):
    index.serve(index.offer(release()))
    Path("out").write_text("mine")
    assert "not a folder" in fetch("demo").err


@pytest.mark.parametrize("words", [(), ("demo", "--requirements-of", "dist"), ("demo", "--only", "other")])
def test_usage_errors_ask_the_index_nothing(fetch, index, words):
    assert (fetch(*words).status, index.seen) == (2, [])


def test_a_pre_release_is_taken_where_there_is_nothing_else(fetch, index):
    index.serve(index.offer(release("0.9")), index.offer(release("2.0.dev1")))
    assert (fetch("demo>=1").status, fetched()) == (0, ["demo-2.0.dev1-py3-none-any.whl"])


def test_it_waits_as_long_as_the_index_asks_but_not_for_ever(fetch, index, monkeypatch):
    waits = []
    monkeypatch.setattr("urllib3.util.retry.time.sleep", waits.append)
    index.serve(index.offer(release()))

    def busy(seconds):
        return lambda handler: handler.wfile.write(b"HTTP/1.0 429 Busy\r\nRetry-After: %d\r\n\r\n" % seconds)

    index.answer(busy(3), busy(3600), *index.answers["/simple/demo/"])
    assert (fetch("demo").status, waits) == (0, [3, 20])


@pytest.mark.parametrize("takes_ranges", [True, False])
def test_a_download_that_is_cut_goes_on(fetch, index, takes_ranges):
    wheel = make_wheel("served", {"demo/noise": hashlib.shake_128().digest(300_000)})
    index.serve(index.offer(wheel))
    data, starts = wheel.read_bytes(), []

    def cut(handler):
        handler.wfile.write(b"HTTP/1.0 200 OK\r\nContent-Length: %d\r\n\r\n" % len(data) + data[:200_000])

    def rest(handler):
        starts.append(int(handler.headers["Range"].removeprefix("bytes=").rstrip("-")))
        status, body = (206, data[starts[0] :]) if takes_ranges else (200, data)
        handler.wfile.write(b"HTTP/1.0 %d OK\r\n\r\n" % status + body)

    index.answer(cut, rest, path=f"/files/{WHEEL}")
    assert fetch("demo").status == 0
    assert Path("out", WHEEL).read_bytes() == data
    assert starts[0] > 100_000


@pytest.mark.skipif(not shutil.which("openssl"), reason="It makes the certificate")
def test_the_certificates_in_ssl_cert_file_are_trusted(wheelaudit, index, monkeypatch):
    request = "openssl req -x509 -newkey rsa:2048 -nodes -keyout key -out cert -subj /CN=index -addext"
    subprocess.run([*request.split(), "subjectAltName=IP:127.0.0.1"], check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("cert", "key")
    with fake_index(tls) as server:
        server.serve(server.offer(release()))
        words = ("fetch", "demo", "--dest", "out", "--index-url", server.url)
        assert "not trusted" in wheelaudit(*words).err
        monkeypatch.setenv("SSL_CERT_FILE", str(Path("cert").absolute()))
        assert wheelaudit(*words).status == 0


@pytest.mark.parametrize(("user", "sent"), [("me", b"me:s3cret"), ("other", b"other:")])
def test_netrc_has_the_password_of_the_user_in_the_address(wheelaudit, index, monkeypatch, user, sent):
    Path("netrc").write_text("machine 127.0.0.1 login me password s3cret\n")
    monkeypatch.setenv("NETRC", "netrc")
    index.serve(index.offer(release()))
    wheelaudit("fetch", "demo", "--dest", "out", "--index-url", index.url.replace("//", f"//{user}@"))
    assert {login for _, login in index.seen} == {f"Basic {base64.b64encode(sent).decode()}"}


@pytest.mark.parametrize("form", ["json", "html"])
def test_a_status_or_a_field_that_is_not_understood_is_passed_over(fetch, index, form):
    odd = {"provenance": "/integrity/demo", "core-metadata": "yes", "gpg-sig": 0, "size": None}
    index.serve(index.offer(release(), **odd), status="frozen", form=form)
    assert (fetch("demo").status, fetched()) == (0, [WHEEL])


@pytest.mark.parametrize("variable", ["PIP_INDEX_URL", "UV_INDEX_URL", "UV_DEFAULT_INDEX"])
def test_the_index_is_that_of_the_installers(wheelaudit, index, monkeypatch, variable):
    index.serve(index.offer(release()))
    monkeypatch.setenv(variable, index.url)
    assert (wheelaudit("fetch", "demo", "--dest", "out").status, fetched()) == (0, [WHEEL])
    monkeypatch.setenv(variable, "me:s3cret@nowhere")
    error = wheelaudit("fetch", "demo", "--dest", "out").err
    assert f"{variable} must be" in error
    assert "s3cret" not in error


def test_a_name_that_the_first_index_has_reaches_no_other(wheelaudit, index, configure, monkeypatch):
    with fake_index() as public:
        configure(f"""
            [[tool.uv.index]]
            url = "{public.url}"
            default = true

            [[tool.uv.index]]
            name = "our-own"
            url = "{index.url}"
        """)
        monkeypatch.setenv("UV_INDEX_OUR_OWN_USERNAME", "me")
        index.serve(index.offer(release()))
        public.serve(public.offer(release(name="other")), project="other")
        assert wheelaudit("fetch", "demo", "other", "--dest", "out").status == 0
    assert public.seen == [("/simple/other/", None), ("/files/other-1.0-py3-none-any.whl", None)]
    assert all(login for _, login in index.seen)
