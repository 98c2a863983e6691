"""`secret-file`. Every credential here is made up."""

import pytest

from support.wheels import make_sdist, make_wheel, write_zip

VALUE = "q7Zr4kLm9Xw2Tb8Vn3Hs6Jd1"
TOKEN = "pypi-" + "AgE" + VALUE * 3


def private_key(label="PRIVATE KEY", headers="", body=VALUE):
    return f"-----BEGIN {label}-----\n{headers}{body}\n-----END {label}-----\n"


LEAKS = {
    ".pypirc": f"[pypi]\nusername = __token__\npassword = {VALUE}\n",
    ".netrc": f"machine index.test\n  login me\n  password {VALUE}\n",
    ".env": f"DEBUG=1\n\nexport API_TOKEN='{VALUE}'  # For the service.\n",
    ".env.production": f"A=1\nB=2\nDATABASE_URL=postgres://me:{VALUE}@db.test/main\n",
    ".git/config": f'[core]\n[remote "origin"]\n\turl = https://{VALUE}@git.test/me/demo\n',
    "vendor/tests/.git/config": f"[http]\n\n\textraheader = AUTHORIZATION: basic {VALUE}\n",
    "demo/pip.conf": f"[global]\n\nindex-url = https://me:{VALUE}@index.test/simple\n",
    "demo/requirements.txt": f"six\n\n--extra-index-url https://me:{VALUE}@index.test/simple\n",
    "demo/upload.py": f"import os\n\nTOKEN = '{TOKEN}'\n",
    "demo/docs/upload.md": f"Run this:\n\ntwine upload -p {TOKEN}\n",
    "demo/deploy.pem": "Bag Attributes\n\n" + private_key("RSA PRIVATE KEY"),
    "demo/latest/contest.key": "\n\n" + private_key(),
    "demo/id_ed25519": "\n\n" + private_key("OPENSSH PRIVATE KEY"),
    "demo/locked.key": "\n\n" + private_key("RSA PRIVATE KEY", headers="Proc-Type: 4,ENCRYPTED\n\n"),
    "demo/account.json": '{\n"a": 1,\n"private_key": "' + private_key().replace("\n", "\\n") + '"}',
}
HARMLESS = [
    (".env.example", f"API_TOKEN={VALUE}\n"),
    (".env", "API_TOKEN=\nSECRET_KEY=changeme\nPASSWORD=${PASSWORD}\nAPI_KEY=<your key>\nDEBUG=true\n"),
    (".env", f"# API_TOKEN={VALUE}\nPUBLIC_KEY={VALUE}\nBUILD={VALUE}\n"),
    (".pypirc", "[pypi]\nusername = __token__\npassword = pypi-your-token-here\n"),
    (".netrc", "machine index.test login me\n"),
    (".git/config", '[remote "origin"]\n\turl = ssh://git@git.test/me/demo\n'),
    ("demo/pip.conf", "[global]\nindex-url = https://${USER}:${TOKEN}@index.test/simple\n"),
    ("demo/tests/server.pem", private_key()),
    ("mockserver/certs/server.key", private_key()),
    ("third_party/tls/tool/server.key", private_key()),
    ("demo/examples/server.key", private_key()),
    ("demo/parser.py", f'"""\n{private_key()}"""\n'),
    ("demo/ca.pem", private_key("CERTIFICATE")),
    ("demo/blank.key", private_key(body="your-key-here")),
    ("demo/guide.txt", "pypi-" + "AgE" + "x" * 60),
]


@pytest.fixture(params=["wheel", "sdist"])
def packed(request, project):
    """The file, and the name of the member in it."""

    def pack(path, content):
        if request.param == "wheel":
            return make_wheel(adding={path: content}), path
        return make_sdist(project, {path: content}), f"demo-1.0/{path}"

    return pack


@pytest.mark.parametrize("path", LEAKS)
def test_a_credential_fails_with_its_line_and_without_its_value(check, packed, path):
    file, member = packed(path, LEAKS[path])
    run = check(file)
    assert run.verdicts("secret-file") == [("error", member)]
    assert run.only("secret-file")["lines"] == [3]
    assert VALUE not in run.out


@pytest.mark.parametrize(("path", "content"), HARMLESS)
def test_examples_placeholders_and_test_keys(check, packed, path, content):
    assert check(packed(path, content)[0]).findings("secret-file") == []


@pytest.mark.parametrize("path", [".pypirc", "demo/deploy.pem", "demo/docs/upload.md"])
@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_as_windows_writes_it(check, packed, path, encoding):
    file, member = packed(path, LEAKS[path].replace("\n", "\r\n").encode(encoding))
    assert check(file).verdicts("secret-file") == [("error", member)]


def test_a_token_among_tests_may_be_made_up(check, packed):
    file, member = packed("demo/tests/conftest.py", f"TOKEN = '{TOKEN}'\n")
    assert check(file).verdicts("secret-file") == [("warning", member)]


def test_a_token_deep_in_a_large_wheel(check):
    members = {f"demo/part{number}.py": f"A = {number}\n" for number in range(1000)}
    wheel = make_wheel(adding=members | {"demo/a/b/c/d/notes.h": f"// {TOKEN}\n"})
    assert check(wheel).verdicts("secret-file") == [("error", "demo/a/b/c/d/notes.h")]


def test_a_zip_sdist(check, project):
    entries = [("demo-1.0/PKG-INFO", "Name: demo\nVersion: 1.0\n"), ("demo-1.0/.pypirc", LEAKS[".pypirc"])]
    run = check(write_zip(project / "demo-1.0.zip", entries))
    assert run.verdicts("secret-file") == [("error", "demo-1.0/.pypirc")]


@pytest.mark.parametrize("form", ["text", "json", "markdown", "html", "sarif", "github"])
def test_no_format_shows_the_password_of_a_requirement(wheelaudit, project, form):
    make_wheel(project / "old", version="0.9")
    make_wheel(project / "dist", requires=[f"base @ https://me:{VALUE}@index.test/base-1.0-py3-none-any.whl"])
    run = wheelaudit("check", "dist", "--baseline", "old", "--verbose", "--format", form)
    assert (run.status, "secret-file" in run.out, VALUE in run.out + run.err) == (1, True, False)
    changes = wheelaudit("diff", "old", "dist").out
    assert ("index.test" in changes, VALUE in changes) == (True, False)


def test_one_cause_is_one_finding(check):
    wheel = make_wheel(adding={".env": LEAKS[".env"]})
    assert check(wheel).rules == {"secret-file": "error"}
    assert check(wheel, "--ignore", "secret-file").rules == {"stray-file": "warning"}


def test_a_key_that_is_meant_can_be_waived(check, configure):
    configure('[[tool.wheelaudit.waive]]\nrule = "secret-file"\nmember = "*/local.pem"\nreason = "public"\n')
    run = check(make_wheel(adding={"demo/local.pem": private_key(), "demo/other.pem": private_key()}))
    assert run.verdicts("secret-file") == [("error", "demo/other.pem")]
