"""What a .dist-info or .egg-info folder says: core metadata, WHEEL and RECORD."""

import base64
import binascii
import codecs
import csv
import functools
import hashlib
import io
import json
import re
from collections.abc import Iterable, Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.metadata.entry_points import EntryPoints
from wheelaudit.metadata.filenames import FileName, split_file_name

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

RowDefect = Literal[
    "size-not-a-number",
    "unknown-algorithm",
    "weak-algorithm",
    "hex-digest",
    "padded-digest",
    "not-url-safe",
    "unreadable-digest",
]

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_LINE_START = rb"(?<![^\r\n])"
_FIELD_NAME = re.compile(_LINE_START + rb"([!-9;-~]*):")
_CONTAINER_TYPE = re.compile(_LINE_START + rb"content-type:\s*(multipart|message)/", re.IGNORECASE)
_KNOWN_WHEEL_VERSION = re.compile(r"1(\.\d+)*")

_WEAK_ALGORITHMS = ("md5", "sha1", "sha224", "sha3_224")
_DIGEST_SIZES = {
    name: hashlib.new(name, usedforsecurity=False).digest_size
    for name in hashlib.algorithms_guaranteed
    if not name.startswith("shake")
}
_FROM_URL_SAFE = bytes.maketrans(b"-_+/", b"+/!!")  # The characters of plain base64 become invalid.
_FIELDS_IN_A_ROW = 3
_MOST_MISSHAPEN_LINES = 10
_MOST_SIZE_DIGITS = 19

_PURE_TAG = ("py3", "none", "any")
_BACK_ENDS = {
    "setuptools": "setuptools",
    "bdist_wheel": "setuptools",
    "scikit-build-core": "cmake",
    "skbuild": "cmake",
    "py-build-cmake": "cmake",
    "cmeel": "cmake",
    "meson": "meson",
    "maturin": "maturin",
    "hatchling": "hatch",
    "flit": "flit",
    "poetry": "poetry",
    "poetry-core": "poetry",
    "pdm-backend": "pdm",
    "pdm-pep517": "pdm",
    "uv": "uv",
}


class RecordRow(NamedTuple):
    name: str
    algorithm: str  # Empty if the row has no digest.
    digest: bytes  # Empty also if it cannot be used.
    size: int | None
    defects: tuple[RowDefect, ...] = ()


class MisshapenLine(NamedTuple):
    """A line of RECORD that is not a path, a digest and a size."""

    line: int
    is_blank: bool


class Metadata(NamedTuple):
    member: str
    fields: "RawMetadata"
    unparsed: Mapping[str, list[str]]


class DistInfo(NamedTuple):
    """A part is None if its file is absent or cannot be used. An sdist has only `metadata`."""

    folder: str = ""
    metadata: Metadata | None = None
    wheel_fields: Mapping[str, list[str]] | None = None
    record: tuple[RecordRow, ...] | None = None
    misshapen_record_lines: tuple[MisshapenLine, ...] = ()
    entry_points: EntryPoints = EntryPoints()
    all_folders: tuple[str, ...] = ()  # Every .dist-info folder at the top of a wheel, which should have one.
    shadowing_metadata: str | None = None  # Another member, which twine would read in place of METADATA.

    @property
    def back_end(self) -> str:
        """The kind of build that WHEEL's Generator names, as in `_BACK_ENDS`. Empty for any other."""
        for generator in (self.wheel_fields or {}).get("generator", ()):  # delocate adds a line of its own.
            if back_end := _BACK_ENDS.get(generator.lower().partition(" ")[0]):
                return back_end
        return ""


def decode_utf8(data: bytes) -> str:
    """Installers read metadata as UTF-8 and nothing else, so no other form is accepted here."""
    if data.startswith(codecs.BOM_UTF8):
        raise Malformed("it starts with a byte order mark, which installers take for part of the first line")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not UTF-8 (byte {error.start:,})") from None


def parse_metadata(member: str, data: bytes) -> Metadata:
    """METADATA or PKG-INFO, which must have one name and one version."""
    from packaging.metadata import parse_email  # It takes 25 ms, which can pass while the pool is at work.

    headers, *_ = _END_OF_HEADERS.split(data, maxsplit=1)
    _require_plain_headers(headers)
    fields, unparsed = parse_email(decode_utf8(data))
    for key in ("name", "version"):
        if key not in fields:
            how_many = "more than one" if key in unparsed else "no"
            raise Malformed(f"it has {how_many} {key.title()} field")
    return Metadata(member, fields, unparsed)


def import_names(values: Iterable[str]) -> set[str]:
    """Those of Import-Name or Import-Namespace, without `; private`. An empty field names none."""
    return {value.partition(";")[0].strip() for value in values} - {""}


def parse_wheel_fields(data: bytes) -> dict[str, list[str]]:
    """Keys are in lower case. Like installers, this stops at the first blank line."""
    fields: dict[str, list[str]] = {}
    for line in decode_utf8(data).splitlines():
        if not line:
            break
        key, colon, value = line.partition(":")
        if colon:
            fields.setdefault(key.lower(), []).append(value.strip())

    version, *_ = fields.get("wheel-version", [""])
    if not version:
        raise Malformed("it has no Wheel-Version")
    if not _KNOWN_WHEEL_VERSION.fullmatch(version):
        raise Malformed(f"installers refuse Wheel-Version {version}")
    return fields


def _require_plain_headers(headers: bytes) -> None:
    """The e-mail parser passes over all fields once for each name, and follows nested messages to any depth."""
    names = _FIELD_NAME.findall(headers)
    limits.METADATA_FIELDS.enforce(len(names))
    limits.METADATA_FIELD_NAMES.enforce(len(set(names)))
    if _CONTAINER_TYPE.search(headers):
        raise Malformed("it has a Content-Type field that makes it a container of messages")


class Record(NamedTuple):
    rows: tuple[RecordRow, ...]
    misshapen_lines: tuple[MisshapenLine, ...]  # The first few.


def parse_record(data: bytes) -> Record:
    # Up to twice as many rows as there may be members, however their ends are written.
    row_count = max(data.count(b"\n"), data.count(b"\r"), data.count(b",") // (_FIELDS_IN_A_ROW - 1))
    limits.MEMBERS.enforce(row_count // 2)

    rows = []
    misshapen: list[MisshapenLine] = []
    reader = csv.reader(io.StringIO(decode_utf8(data), newline=""))
    try:
        for cells in reader:
            if len(cells) == _FIELDS_IN_A_ROW and cells[0]:
                rows.append(_parse_row(*cells))
            elif len(misshapen) < _MOST_MISSHAPEN_LINES:
                misshapen.append(MisshapenLine(reader.line_num, is_blank=not cells))
    except csv.Error as error:
        raise Malformed(f"line {reader.line_num} is not CSV: {error}") from None
    return Record(tuple(rows), tuple(misshapen))


def other_algorithms(rows: Iterable[RecordRow]) -> dict[str, str]:
    """By member, for the rows whose digest is not SHA-256."""
    return {row.name: row.algorithm for row in rows if row.digest and row.algorithm != "sha256"}


@functools.lru_cache(maxsize=16_384)  # The wheels of a release have most rows in common.
def _parse_row(path: str, hash_text: str, size_text: str) -> RecordRow:
    name = path.replace("\\", "/")
    defects: tuple[RowDefect, ...] = ()
    size = None
    if size_text.isdecimal() and len(size_text) <= _MOST_SIZE_DIGITS:
        size = int(size_text)
    elif size_text:
        defects = ("size-not-a-number",)
    if not hash_text:
        return RecordRow(name, "", b"", size, defects)

    algorithm, _, encoded = hash_text.partition("=")
    if algorithm not in _DIGEST_SIZES:
        return RecordRow(name, "unknown", b"", size, (*defects, "unknown-algorithm"))
    if algorithm in _WEAK_ALGORITHMS:
        return RecordRow(name, algorithm, b"", size, (*defects, "weak-algorithm"))
    digest, defect = _decode_digest(encoded, _DIGEST_SIZES[algorithm])
    if defect:
        defects = (*defects, defect)
    return RecordRow(name, algorithm, digest, size, defects)


def _decode_digest(encoded: str, size: int) -> tuple[bytes, RowDefect | None]:
    """The digest, even from a wrong spelling, and what is wrong with that spelling."""
    unpadded_length = (size * 4 + 2) // 3
    try:
        if len(encoded) == unpadded_length:
            padded = encoded.encode().translate(_FROM_URL_SAFE) + b"=" * (-len(encoded) % 4)
            if b"!" not in padded:
                return binascii.a2b_base64(padded, strict_mode=True), None
        if len(encoded) == size * 2:
            return bytes.fromhex(encoded), "hex-digest"
        digest = base64.urlsafe_b64decode(encoded + "==")
    except ValueError:
        return b"", "unreadable-digest"
    if len(digest) != size:
        return b"", "unreadable-digest"
    return digest, "padded-digest" if encoded.endswith("=") else "not-url-safe"


def installed_name(project: str, version: str, tags: Iterable[str]) -> FileName:
    """The name that its wheel had, from the Tag lines of WHEEL. With none, it claims to run anywhere."""
    names = [name for tag in tags if (name := split_file_name(f"project-0-{tag}.whl"))]
    if not names:
        python, abi, platform = _PURE_TAG
        return FileName(project, version, pythons=(python,), abis=(abi,), platforms=(platform,))
    return FileName(
        project,
        version,
        pythons=tuple(dict.fromkeys(python for name in names for python in name.pythons)),
        abis=tuple(dict.fromkeys(abi for name in names for abi in name.abis)),
        platforms=tuple(dict.fromkeys(platform for name in names for platform in name.platforms)),
    )


def is_editable(direct_url: str) -> bool:
    """From the text of direct_url.json."""
    try:
        return json.loads(direct_url)["dir_info"]["editable"] is True
    except (ValueError, LookupError, TypeError, RecursionError):
        return False


def egg_requirements(requires_text: str) -> list[str]:
    """Requires-Dist lines from requires.txt, whose sections are `[extra:marker]`."""
    requirements = []
    markers: list[str] = []
    for line in filter(None, map(str.strip, requires_text.splitlines())):
        if line.startswith("["):
            extra, _, marker = line.strip("[]").partition(":")
            markers = [f"({marker})"] if marker else []
            if extra:
                markers.append(f'extra == "{extra}"')
        elif markers:
            requirements.append(f"{line} ; {' and '.join(markers)}")
        else:
            requirements.append(line)
    return requirements
