"""Parse RECORD leniently, noting how each row departs from the format."""

import base64
import binascii
import csv
import hashlib
import io
from collections.abc import Iterable
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.errors import Malformed
from wheelaudit.metadata.dist_info import decode_utf8
from wheelaudit.metadata.model import MisshapenLine, RecordRow, RowDefect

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
