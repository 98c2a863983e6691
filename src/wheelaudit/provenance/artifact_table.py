"""Read the artifact table of a GitHub Actions run, as pasted from the browser."""

import math
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Literal, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.provenance.model import ListingRow, SizeRange
from wheelaudit.sizes import KIB

_WORD_START, _WORD_END = r"(?<![\w.-])", r"(?![\w.-])"
_AMOUNT = r"[0-9]{1,12}(?:\.[0-9]{1,6}|,[0-9]{1,2})?"
_SIZE = rf"{_WORD_START}{_AMOUNT}\s(?:Bytes?|[KMGT]i?B|B){_WORD_END}"
# A name has no form of its own: it is whatever lies between these.
_NOT_A_NAME = re.compile(
    rf"(?P<size>{_SIZE})|(?P<digest>sha256:\w*)|{_WORD_START}Expired{_WORD_END}|[|\t]", re.IGNORECASE
)
_HEADING = re.compile(r"artifacts ?\d*|produced during runtime|(name|size|digest|[\s,;\"])+", re.IGNORECASE)
_CHECKSUM_LINE = re.compile(r"^(sha256:)?[0-9a-f]{64} [ *]?\S*\w", re.IGNORECASE | re.MULTILINE)
_MARKDOWN_LINK = re.compile(r"^\[(?P<text>.+)\]\(.*")
_UNIT_INITIALS = "BKMGT"
_SIGNIFICANT_DIGITS = 3


class _Cell(NamedTuple):
    kind: Literal["name", "size", "digest"]
    text: str
    line: int


def is_artifact_table(text: str) -> bool:
    if _CHECKSUM_LINE.search(text):
        return False
    has_digest = re.search(r"sha256:\w", text, re.IGNORECASE)
    return bool(has_digest and re.search(_SIZE, text, re.IGNORECASE))


def read_artifact_table(text: str, path: Path) -> Iterator[ListingRow]:
    """Browsers put the cells on one line or on many, so only their order is relied on: name, size, digest."""
    row: ListingRow | None = None
    started = False
    for cell in _cells(text):
        source = f"{path}:{cell.line}"
        if cell.kind == "name":
            if row and _is_artifact(row, started):
                yield _require_size(row)
            row = ListingRow(name=cell.text, sha256="", source=source, is_artifact=True)
        elif not row or (cell.kind == "size" and row.sizes):
            raise AuditError(f"{source}: {cell.text} follows no artifact's name")
        elif cell.kind == "size":
            row = row._replace(sizes=_size_range(cell.text))
            started = True
        else:
            yield row._replace(sha256=cell.text, source=source)
            row = None
    if row and _is_artifact(row, started):
        yield _require_size(row)


def _is_artifact(row: ListingRow, started: bool) -> bool:
    """Titles come first, and headings may repeat. An artifact can be named like either, but it has a size."""
    if row.sizes:
        return True
    return started and not _HEADING.fullmatch(row.name)


def _require_size(row: ListingRow) -> ListingRow:
    if not row.sizes:
        raise AuditError(f"{row.source}: {row.name[:100]!r} has no size and digest: the table is cut short")
    return row


def _cells(text: str) -> Iterator[_Cell]:
    for number, line in enumerate(text.split("\n"), 1):
        position = 0
        for match in _NOT_A_NAME.finditer(line):
            if name := _name_in(line[position : match.start()]):
                yield _Cell("name", name, number)
            if match["size"]:
                yield _Cell("size", match["size"], number)
            elif match["digest"]:
                yield _Cell("digest", match["digest"], number)
            position = match.end()
        if name := _name_in(line[position:]):
            yield _Cell("name", name, number)


def _name_in(text: str) -> str | None:
    """Without the punctuation of Markdown or CSV. None for a table's ruling."""
    name = text.strip(' \xa0`*(),;"')
    name = _MARKDOWN_LINK.sub(r"\g<text>", name).replace("\\_", "_")
    return name if name.strip("-=: ") else None


def _size_range(text: str) -> SizeRange:
    """GitHub counts in 1024s, and shows three significant digits."""
    amount, unit = text.split()
    scale = KIB ** _UNIT_INITIALS.index(unit[0].upper())
    value = float(amount.replace(",", "."))
    last_digit = 0
    if value * scale >= 10**_SIGNIFICANT_DIGITS:
        last_digit = 10 ** (math.floor(math.log10(value)) + 1 - _SIGNIFICANT_DIGITS)
    least = math.floor((value - last_digit) * scale)
    most = math.ceil((value + last_digit) * scale)
    return SizeRange(least, most)
