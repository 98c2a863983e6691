"""Credentials in a file. Only their kind and their line leave this module, never their value."""

import codecs
import json
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.names import base_name

# A macaroon in base64 begins the same way for every index that runs PyPI's software.
_INDEX_TOKEN = re.compile(r"pypi-AgE[\w-]{40,}", re.ASCII)
_MASKED_TOKEN = re.compile(r"[xX]{8}|(?i:example|your[_-]?token)")
_ADDRESS_LOGIN = re.compile(r"://(?P<user>[^\s/:@]{0,500})(?::(?P<password>[^\s/@]{0,500}))?@")
_SHORTEST_TOKEN = 20  # In the place of an address's user.
_TO_REDACT = re.compile(r"(?<=pypi-)AgE[\w-]+|(?<=://)(?!git@)[^\s/@]+(?=@)")

# At the start of a line, or as the value in a service account's JSON. Encrypted keys have headers first.
_PRIVATE_KEY = re.compile(
    r"""
    (?: ^ | "private_key":\ ?" ) -----BEGIN\ [A-Z0-9 ]{0,20}PRIVATE\ KEY(?:\ BLOCK)?-----
    (?: \s | \\n ){1,8} (?: [\w-]{1,20}:\ [^\n]{1,200}\s{1,8} ){0,4} (?P<body>[\w+/=][\w+/=-]{7,63})
    """,
    re.MULTILINE | re.VERBOSE,
)
# A key that stands in one of these shows or tests something.
_CODE_OR_PROSE = re.compile(r"\.(?:py[ix]?|c|cc|cpp|h|go|rs|js|md|rst|pod|html)$")

_CREDENTIAL_FILE = re.compile(
    r"""
      \.(?:pypirc|netrc|npmrc|git-credentials|envrc) | _netrc | pip\.(?:conf|ini) | auth\.toml
    | \.env\.[\w.-]+ | [\w-]*\.env
    """,
    re.IGNORECASE | re.VERBOSE,
)
_LISTS_REQUIREMENTS = re.compile(r"METADATA|PKG-INFO|requirements[\w.-]*\.txt|(?:pyproject|uv)\.toml|Pipfile")
_REQUIREMENT_LINE = re.compile(r"Requires-Dist:|--(?:extra-)?index-url|-i |[\w-]*url ?=")
_ASSIGNMENT = re.compile(r"(?:export |set )?(?P<name>[^\s=]{1,200}?) ?\s*[=:]\s*(?P<value>[^=].*)")
_SECRET_NAME = re.compile(
    r"(?:token|secret|pass(?:word|wd|phrase)|(?:^|_)(?:pass|pwd|pat|auth)|(?:api|_)key)$", re.IGNORECASE
)
_NETRC_PASSWORD = re.compile(r"(?:^|\s)password\s+(?P<value>\S+)")
_GIT_HEADER = re.compile(r"extraheader ?= ?\"?authorization: \w+ (?P<value>\S+)", re.IGNORECASE)

_TESTS = re.compile(r"(?:^|[/_.-])(?:(?:unit)?test|mock|dummy|fake|fuzz|fixture|e2e)")  # As in dummyserver.
# Another project has published what these hold.
_VENDORED = re.compile(
    r"(?:^|/)_?(?:vendor(?:ed)?|third[_-]?party|3rdparty|deps|node_modules|site-packages)/"
)
_EXAMPLES = re.compile(
    r"(?:^|[/_.-])(?:examples?|samples?|demos|docs?|tutorials?|templates?|benchmarks?|snakeoil)(?=[/_.-]|$)"
    r"|\.env\.(?:dist|defaults?|tpl|tmpl|j2|jinja2?|in)$|\{\{"
)
# One of the first kind makes a value a placeholder. Those of the second do if it has no other word.
_PLACEHOLDER_WORD = re.compile(
    r"your\w*|example|sample|dummy|fake|placeholder|change(?:me|this|it)?|replace(?:me)?|insert|todo|here"
    r"|redacted|insecure|x{3,}"
)
_PLAIN_WORD = re.compile(
    r"(?:my)?(?:pass(?:word)?|secret|token|key)|pypi|api|my|super|test(?:ing)?|dev|development|local|user|admin"
    r"|root|guest|postgres|none|null|true|false|yes|no|foo|bar|x|\d{1,6}"
)


class Secret(NamedTuple):
    line: int
    kind: str  # Such as "a private key".
    is_certain: bool = True


def has_secret_marker(data: bytes) -> bool:
    """A quick test for what any token or key has, whatever the file's name."""
    is_utf16 = data.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE))  # As PowerShell writes.
    return b"pypi-AgE" in data or b"PRIVATE KEY" in data or is_utf16


def may_have_logins(path: str) -> bool:
    """Whether it is a file for credentials, or one that gives the addresses of requirements."""
    return _has_credentials(path) or _LISTS_REQUIREMENTS.fullmatch(base_name(path)) is not None


def _has_credentials(path: str) -> bool:
    return (
        bool(_CREDENTIAL_FILE.fullmatch(base_name(path)))
        or (".git/" in path and path.endswith("/config"))
        or path.endswith(".aws/credentials")
    )


def find_secret(path: str, data: bytes) -> Secret | None:
    """The first one. `path` is the member's name without an sdist's top folder."""
    if not may_have_logins(path) and not has_secret_marker(data):
        return None
    text = data.decode(json.detect_encoding(data), "replace").replace("\r\n", "\n")
    return next(_secrets(path, text), None)


def _secrets(path: str, text: str) -> Iterator[Secret]:
    is_clone = ".git/" in path  # Its own settings are no test or example, wherever it lies.
    is_test = bool(_TESTS.search(path.lower()) or _VENDORED.search(path.lower())) and not is_clone
    for token in _INDEX_TOKEN.finditer(
        text
    ):  # A whole token is nobody's example, but a test may make one up.
        if not _MASKED_TOKEN.search(token[0]):
            yield Secret(text.count("\n", 0, token.start()) + 1, "an index token", is_certain=not is_test)
    if is_test or (_EXAMPLES.search(path.lower()) and not is_clone):
        return
    if not _CODE_OR_PROSE.search(path):
        for key in _PRIVATE_KEY.finditer(text):
            if not _is_placeholder(key["body"]):
                yield Secret(text.count("\n", 0, key.start()) + 1, "a private key")
    if may_have_logins(path):
        yield from _logins(path, text)


def _logins(path: str, text: str) -> Iterator[Secret]:
    has_credentials = _has_credentials(path)
    for number, line in enumerate(map(str.strip, text.split("\n")), start=1):
        if (has_credentials or _REQUIREMENT_LINE.match(line)) and _has_login(line):
            yield Secret(number, "an address with a password or token")
        elif has_credentials and not _is_placeholder(_credential(path, line)):
            yield Secret(number, "a password or token")


def _has_login(line: str) -> bool:
    for login in _ADDRESS_LOGIN.finditer(line):
        token = login["user"] if len(login["user"]) >= _SHORTEST_TOKEN else ""
        if not _is_placeholder(login["password"] or token):
            return True
    return False


def _credential(path: str, line: str) -> str:
    """The value that a line of such a file gives to a password or token, if it does."""
    if line.startswith(("#", ";")):
        return ""
    if path.endswith("netrc"):
        password = _NETRC_PASSWORD.search(line)
        return password["value"] if password else ""
    if header := _GIT_HEADER.match(line):  # As actions/checkout leaves it.
        return header["value"]
    assignment = _ASSIGNMENT.match(line)
    if (
        not assignment
        or not _SECRET_NAME.search(assignment["name"])
        or "public" in assignment["name"].lower()
    ):
        return ""
    return assignment["value"].partition(" #")[0].strip().strip("\"'")


def _is_placeholder(value: str) -> bool:
    """Also a variable, a comment or a file's path."""
    if value.startswith(("$", "<", "{", "[", "%", "# ", "./", "~/")) or value.endswith(("...", ">", "***")):
        return True
    words = re.findall(r"[a-z0-9]+", value.lower())
    return any(map(_PLACEHOLDER_WORD.fullmatch, words)) or all(map(_PLAIN_WORD.fullmatch, words))


def redacted(text: str) -> str:
    """With stars for each index token and each address's login, for text that quotes from a file."""
    return _TO_REDACT.sub("****", text) if "://" in text or "pypi-" in text else text
