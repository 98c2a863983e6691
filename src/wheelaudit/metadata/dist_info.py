"""Parse METADATA, WHEEL and RECORD leniently. The rules judge what they say."""

import base64
import binascii
import csv
import hashlib
import io
import re

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.metadata.model import Metadata, RecordRow
from wheelaudit.problems import Problem

_WEAK_ALGORITHMS = ("md5", "sha1", "sha224", "sha3_224")
_DIGEST_SIZES = {
    name: hashlib.new(name, usedforsecurity=False).digest_size
    for name in hashlib.algorithms_guaranteed
    if not name.startswith("shake")
}
_FROM_URL_SAFE = bytes.maketrans(b"-_+/", b"+/!!")


def _text(data: bytes) -> str:
    if data.startswith(b"\xef\xbb\xbf"):
        raise Malformed("it starts with a byte order mark, which installers take for part of the first line")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError as error:
        raise Malformed(f"it is not UTF-8 (byte {error.start:,})") from None


def parse_metadata(member: str, data: bytes) -> Metadata:
    from packaging.metadata import parse_email

    _require_plain_headers(re.split(rb"\n\r?\n", data, maxsplit=1)[0])
    fields, unparsed = parse_email(_text(data))
    for key in ("name", "version"):
        if key not in fields:
            raise Malformed(f"it has {'more than one' if key in unparsed else 'no'} {key.title()} field")
    return Metadata(member, fields, unparsed)


def _require_plain_headers(headers: bytes) -> None:
    """The e-mail parser passes over all fields once for each name, and follows nested messages to any depth."""
    names = re.findall(rb"(?<![^\r\n])([!-9;-~]*):", headers)
    limits.METADATA_FIELDS.enforce(len(names))
    limits.METADATA_FIELD_NAMES.enforce(len(set(names)))
    if re.search(rb"(?i)(?<![^\r\n])content-type:\s*(multipart|message)/", headers):
        raise Malformed("it has a Content-Type field that makes it a container of messages")


def parse_wheel_fields(data: bytes) -> dict[str, list[str]]:
    """Keys are in lower case. Like installers, this stops at the first blank line."""
    fields: dict[str, list[str]] = {}
    for line in _text(data).splitlines():
        if not line:
            break
        key, colon, value = line.partition(":")
        if colon:
            fields.setdefault(key.lower(), []).append(value.strip())
    version = fields.get("wheel-version", [""])[0]
    if not re.fullmatch(r"1(\.\d+)*", version):
        raise Malformed(
            f"installers refuse Wheel-Version {version}" if version else "it has no Wheel-Version"
        )
    return fields


def parse_record(member: str, data: bytes, problems: list[Problem]) -> tuple[RecordRow, ...]:
    # Twice as many rows as there may be members, however their ends are written.
    limits.MEMBERS.enforce(max(data.count(b"\n"), data.count(b"\r"), data.count(b",") // 2) // 2)
    rows = []
    reader = csv.reader(io.StringIO(_text(data), newline=""))
    misshapen: list[str] = []
    try:
        for cells in reader:
            if len(cells) == 3 and cells[0]:
                rows.append(_record_row(cells[0].replace("\\", "/"), cells[1], cells[2], problems))
            elif len(misshapen) < 10:
                misshapen.append(f"line {reader.line_num} {'lacks three fields' if cells else 'is blank'}")
    except csv.Error as error:
        raise Malformed(f"line {reader.line_num} is not CSV: {error}") from None
    if misshapen:
        problems.append(Problem("record", ", ".join(misshapen), member))
    return tuple(rows)


def _record_row(name: str, hash_text: str, size_text: str, problems: list[Problem]) -> RecordRow:
    size = int(size_text) if size_text.isdecimal() and len(size_text) < 20 else None
    if size is None and size_text:
        problems.append(Problem("record", "a size that is not a number", name))
    if not hash_text:
        return RecordRow(name, "", b"", size)
    algorithm, _, encoded = hash_text.partition("=")
    digest, fault = _decode_digest(encoded, _DIGEST_SIZES.get(algorithm, 0))
    if algorithm not in _DIGEST_SIZES:
        algorithm, digest, fault = "unknown", b"", "an unknown hash algorithm"
    elif algorithm in _WEAK_ALGORITHMS:
        digest, fault = b"", f"{algorithm}, which is too weak"
    if fault:
        problems.append(Problem("record", fault, name))
    return RecordRow(name, algorithm, digest, size)


def _decode_digest(encoded: str, size: int) -> tuple[bytes, str]:
    """The digest, even from a wrong spelling, and what is wrong with that spelling."""
    try:
        if len(encoded) == (size * 4 + 2) // 3:
            padded = encoded.encode().translate(_FROM_URL_SAFE) + b"=" * (-len(encoded) % 4)
            if b"!" not in padded:
                return binascii.a2b_base64(padded, strict_mode=True), ""
        if len(encoded) == size * 2:
            return bytes.fromhex(encoded), "a hex digest"
        if len(digest := base64.urlsafe_b64decode(encoded + "==")) == size:
            return digest, "a padded digest" if encoded.endswith("=") else "base64 that is not URL-safe"
    except ValueError:
        pass
    return b"", "an unreadable digest"
