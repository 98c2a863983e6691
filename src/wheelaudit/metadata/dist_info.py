"""Parse METADATA and WHEEL leniently. The rules judge what they say."""

import codecs
import re

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.metadata.model import Metadata

_END_OF_HEADERS = re.compile(rb"\n\r?\n")
_LINE_START = rb"(?<![^\r\n])"
_FIELD_NAME = re.compile(_LINE_START + rb"([!-9;-~]*):")
_CONTAINER_TYPE = re.compile(_LINE_START + rb"content-type:\s*(multipart|message)/", re.IGNORECASE)
_KNOWN_WHEEL_VERSION = re.compile(r"1(\.\d+)*")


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
