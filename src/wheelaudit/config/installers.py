"""Where the user's installers look for packages, and how they get there.

Only such settings are handed on to uv. A project's overrides, constraints and build options are for its own
developers: they would change what is resolved, or let something be built.
"""

import os
import re
import tomllib
import urllib.parse
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from wheelaudit.errors import AuditError, one_line
from wheelaudit.files import read_text

Table = dict[str, Any]

_ADDRESS_KEYS = ("index", "index-url", "extra-index-url", "find-links", "no-index", "torch-backend")
_ACCESS_KEYS = (
    *("index-strategy", "keyring-provider", "native-tls", "system-certs", "allow-insecure-host"),
    *("http-proxy", "https-proxy", "no-proxy", "offline", "concurrent-downloads", "cache-dir", "no-cache"),
)
_INDEX_VARIABLES = ("UV_INDEX", "UV_EXTRA_INDEX_URL", "UV_DEFAULT_INDEX", "UV_INDEX_URL")
_ADDRESS_VARIABLES = (*_INDEX_VARIABLES, "UV_FIND_LINKS", "UV_TORCH_BACKEND")
_ACCESS_VARIABLE = re.compile(
    r"UV_(INDEX_STRATEGY|INDEX_\w+_(USERNAME|PASSWORD)|KEYRING_PROVIDER|CREDENTIALS_DIR|PREVIEW_FEATURES"
    r"|NATIVE_TLS|SYSTEM_CERTS|INSECURE_HOST|HTTP_\w+|OFFLINE|CONCURRENT_\w+|CACHE_DIR|NO_CACHE|EXCLUDE_NEWER)"
)
_YES = ("1", "true", "yes", "on")
_NAMED_ADDRESS = re.compile(r"(?:(?P<name>[\w.-]+)=)?(?P<url>.+)")


class Address(NamedTuple):
    url: str | None  # None for PyPI.
    origin: str  # The option, variable or setting that gave it.


class IndexSettings(NamedTuple):
    table: Table  # As in uv.toml.
    variables: dict[str, str]  # The whole environment for uv.
    addresses: list[Address]  # The indexes, in the order in which uv asks them.

    @property
    def keeps_cache(self) -> bool:
        return not self.table.get("no-cache") and self.variables.get("UV_NO_CACHE", "").lower() not in _YES


def index_settings(url: str | None, option: str) -> IndexSettings:
    """With a `url`, which `option` gave, that is the only index. pip's variables count where uv has been told none."""
    table = _merged(_config_tables())
    variables = {
        name: value
        for name, value in os.environ.items()
        if not name.startswith("UV_") or _ACCESS_VARIABLE.fullmatch(name)
    }
    if url:
        url = _as_uv_takes_it(url.strip(), option)
        table = {key: value for key, value in table.items() if key not in _ADDRESS_KEYS}
        return IndexSettings(table, variables | {"UV_DEFAULT_INDEX": url}, [Address(url, option)])

    origins = {name: name for name in _ADDRESS_VARIABLES if os.environ.get(name)}
    if not origins.keys() & _INDEX_VARIABLES and not table.keys() & {"index", "index-url", "extra-index-url"}:
        origins |= {"UV_DEFAULT_INDEX": "PIP_INDEX_URL", "UV_INDEX": "PIP_EXTRA_INDEX_URL"}
    given = {
        name: Address(os.environ[origin], origin)
        for name, origin in origins.items()
        if os.environ.get(origin)
    }
    variables |= {name: address.url or "" for name, address in given.items()}
    return IndexSettings(table, variables, _addresses(given, table))


def _as_uv_takes_it(url: str, option: str) -> str:
    """uv would take anything else for a folder that lacks every project, and quote it."""
    if os.path.isdir(url):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        return Path(url).absolute().as_uri()
    if not re.fullmatch(r"(https?://([^/?#\s]*@)?[^/?#@\s]+|file://)([/?#][^@\s]*)?", url, re.IGNORECASE):
        raise AuditError(f"{option} must be an http or https address, with any password percent-encoded")
    if url.rstrip("/").endswith("/legacy"):
        raise AuditError(f"{option} takes the address that pip reads (.../simple/), not the one for uploads")
    return url


def _addresses(given: dict[str, Address], table: Table) -> list[Address]:
    def of_variable(name: str) -> Iterator[Address]:
        text, origin = given.get(name, Address("", name))
        for word in (text or "").split():
            if match := _NAMED_ADDRESS.fullmatch(word):
                yield Address(_with_login(match["url"], match["name"]), origin)

    def of_tables(is_default: bool) -> Iterator[Address]:
        for index in table.get("index", ()):
            if not index.get("explicit") and index.get("default", False) == is_default:
                yield Address(_with_login(index["url"], index.get("name")), "uv's setting `index`")

    extras = [*of_variable("UV_INDEX"), *of_variable("UV_EXTRA_INDEX_URL"), *of_tables(is_default=False)]
    extras += [Address(url, "uv's setting `extra-index-url`") for url in table.get("extra-index-url", ())]
    defaults = [*of_variable("UV_DEFAULT_INDEX"), *of_variable("UV_INDEX_URL"), *of_tables(is_default=True)]
    defaults.append(Address(table.get("index-url"), "uv's setting `index-url`"))
    return [*extras, defaults[0]]


def _with_login(url: str, index_name: str | None) -> str:
    """uv takes the credentials of a named index from two variables."""
    prefix = "UV_INDEX_" + re.sub(r"\W", "_", index_name or "").upper()
    login = [
        urllib.parse.quote(os.environ.get(f"{prefix}_{part}", ""), safe="")
        for part in ("USERNAME", "PASSWORD")
    ]
    if not index_name or not any(login) or "@" in url:
        return url
    return url.replace("://", f"://{':'.join(login)}@", 1)


def _config_tables() -> Iterator[Table]:
    """Those of the files that uv would read, the strongest first."""
    if named := os.environ.get("UV_CONFIG_FILE"):
        yield from _of_indexes(_read(Path(named)), Path(named))
        return
    if os.environ.get("UV_NO_CONFIG", "").lower() in _YES:
        return
    # A member of a workspace has the settings of its root.
    found = list(_project_tables())
    for table, path in [*found[:1], *(each for each in found[1:] if "workspace" in each[0])]:
        yield from _of_indexes(table, path)
    for path in _user_and_system_files():
        if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises in a folder that is closed to us)
            yield from _of_indexes(_read(path), path)


def _project_tables() -> Iterator[tuple[Table, Path]]:
    for folder in (Path.cwd(), *Path.cwd().parents):
        own, shared = folder / "uv.toml", folder / "pyproject.toml"
        if os.path.isfile(own):  # noqa: PTH113
            yield _read(own), own
        elif os.path.isfile(shared):  # noqa: PTH113
            tools = _read(shared).get("tool")
            if isinstance(tools, dict) and isinstance(tools.get("uv"), dict):
                yield tools["uv"], shared


def _user_and_system_files() -> list[Path]:
    if os.name == "nt":
        folders = [os.environ.get("APPDATA", ""), os.environ.get("PROGRAMDATA", "")]
    else:
        user = os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")  # noqa: PTH111
        folders = [user, *(os.environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":"), "/etc"]
    return [Path(folder, "uv", "uv.toml") for folder in folders if folder]


def _read(path: Path) -> Table:
    try:
        return tomllib.loads(read_text(path))
    except tomllib.TOMLDecodeError as error:
        raise AuditError(f"cannot read uv's settings in {path}: {one_line(error)}") from None


def _of_indexes(table: Table, path: Path) -> Iterator[Table]:
    """That for `uv pip` comes first. A folder that is named relative to the file stays the same folder."""

    def anchored(location: str) -> str:
        return location if "://" in location else str(path.absolute().parent / location)

    try:
        for whole in (table.get("pip", {}), table):
            part = {key: whole[key] for key in (*_ADDRESS_KEYS, *_ACCESS_KEYS) if key in whole}
            for key in part.keys() & {"extra-index-url", "find-links"}:
                part[key] = [anchored(location) for location in part[key]]
            if "index-url" in part:
                part["index-url"] = anchored(part["index-url"])
            if "index" in part:
                part["index"] = [index | {"url": anchored(index["url"])} for index in part["index"]]
            yield part
    except (TypeError, KeyError):
        raise AuditError(
            f"cannot read uv's settings in {path}: an index is not written as uv takes it"
        ) from None


def _merged(tables: Iterator[Table]) -> Table:
    """As in uv, lists are joined, and of anything else the first counts."""
    merged: Table = {}
    for table in tables:
        for key, value in table.items():
            if isinstance(value, list) and isinstance(merged.get(key), list):
                merged[key] = merged[key] + value
            else:
                merged.setdefault(key, value)
    return merged
