"""Package indexes on loopback: the real pypiserver, and one whose every answer a test chooses."""

import contextlib
import datetime
import html
import http.server
import json
import socket
import subprocess
import sys
import threading
import time
from pathlib import Path

import pytest

from support.digests import sha256

JSON = "application/vnd.pypi.simple.v1+json"


class Handler(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers.get("Authorization")))
        answers = self.server.answers.get(self.path, [(404, "text/plain", b"")])
        answer = answers.pop(0) if len(answers) > 1 else answers[0]
        with contextlib.suppress(ConnectionError):
            if callable(answer):
                answer(self)
                return
            status, kind, body = answer
            self.send_response(status)
            self.send_header("Content-Type", kind)
            self.send_header("Content-Length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)

    def do_HEAD(self):
        """uv asks whether it may read part of a wheel."""
        self.send_error(405)

    def log_message(self, *arguments):
        pass


class FakeIndex(http.server.ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.seen, self.answers = [], {}
        self.url = f"http://127.0.0.1:{self.server_port}/simple/"
        self.closing = threading.Event()

    def answer(self, *answers, path="/simple/demo/"):
        """In turn, and the last for ever. Each is (status, type, body), or a function of the handler."""
        self.answers[path] = list(answers)

    def serve(self, *files, form="json", status="active", project="demo"):
        """A project's page, with files as `served` gives them."""
        if form == "json":
            page = {"meta": {"api-version": "1.4"}, "name": project, "project-status": {"status": status}}
            answer = (200, JSON, json.dumps(page | {"files": files}).encode())
        else:
            page = f'<meta name="pypi:project-status" content="{status}">' + "".join(map(_link, files))
            answer = (200, "text/html", page.encode())
        self.answer(answer, path=f"/simple/{project}/")

    def offer(self, path, **fields):
        """Serve this file's bytes, and return its entry for a page."""
        self.answer((200, "application/octet-stream", path.read_bytes()), path=f"/files/{path.name}")
        return served(path.name, sha256(path), size=path.stat().st_size) | fields

    def dripping(self, start):
        """An answer that never ends, and is never silent for long."""

        def drip(handler):
            handler.wfile.write(start)
            while not self.closing.wait(0.01):
                handler.wfile.write(b"x")

        return drip


def _link(file):
    attributes = " data-yanked" if file["yanked"] else ""
    if "requires-python" in file:
        attributes += f' data-requires-python="{html.escape(file["requires-python"])}"'
    return f'<a href="{file["url"]}#sha256={file["hashes"]["sha256"]}"{attributes}>{file["filename"]}</a>'


def served(name, digest=None, *, days_old=0, size=1, yanked=False, url=None):
    """With the digest of the file of that name in dist, unless another is given."""
    uploaded = datetime.datetime.now(datetime.UTC) - datetime.timedelta(days=days_old)
    return {
        "filename": name,
        "url": url or f"/files/{name}",
        "hashes": {"sha256": digest or sha256(Path("dist", name))},
        "size": size,
        "upload-time": uploaded.isoformat(),
        "yanked": yanked,
    }


@contextlib.contextmanager
def fake_index(tls=None):
    with FakeIndex() as server:
        if tls:
            server.socket = tls.wrap_socket(server.socket, server_side=True)
            server.url = server.url.replace("http:", "https:")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.closing.set()
            server.shutdown()


@contextlib.contextmanager
def pypiserver(folder):
    """The address of a real index that serves this folder, and takes uploads into it."""
    Path(folder).mkdir(exist_ok=True)
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
    options = f"run -i 127.0.0.1 -p {port} -a . -P . --disable-fallback {folder}".split()
    with (
        Path("server.log").open("w") as log,
        subprocess.Popen([sys.executable, "-m", "pypiserver", *options], stdout=log, stderr=log) as server,
    ):
        try:
            _wait_for(server, port)
            yield f"http://127.0.0.1:{port}/"
        finally:
            server.kill()


def _wait_for(server, port):
    for _ in range(1200):
        with socket.socket() as probe:
            if probe.connect_ex(("127.0.0.1", port)) == 0:
                return
        assert server.poll() is None, Path("server.log").read_text()
        time.sleep(0.05)
    pytest.fail("pypiserver did not start")
