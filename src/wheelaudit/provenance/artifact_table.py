"""Read the artifact table of a GitHub Actions run, as pasted from the browser."""

import math
import re
from collections.abc import Iterator
from pathlib import Path

from wheelaudit.errors import AuditError
from wheelaudit.provenance.model import ListingRow

_SIZE = r"(?<![\w.-])([0-9]{1,12}(?:\.[0-9]{1,6}|,[0-9]{1,2})?)\s(Bytes?|[KMGT]i?B|B)(?![\w.-])"
_PIECE = re.compile(rf"{_SIZE}|(sha256:\w*)|(?<![\w.-])Expired(?![\w.-])|[|\t]", re.IGNORECASE)
_HEADING = re.compile(r"artifacts ?\d*|produced during runtime|(name|size|digest|[\s,;\"])+", re.IGNORECASE)


def is_artifact_table(text: str) -> bool:
    has_checksum_lines = re.search(r"(?im)^(sha256:)?[0-9a-f]{64} [ *]?\S*\w", text)
    has_cells = re.search(r"(?i)sha256:\w", text) and re.search(_SIZE, text, re.IGNORECASE)
    return bool(has_cells and not has_checksum_lines)


def read_artifact_table(text: str, path: Path) -> Iterator[ListingRow]:
    """Browsers put the cells on one line or on many, so only their order is relied on: name, size, digest."""
    row: ListingRow | None = None
    started = False
    for number, kind, value in _cells(text):
        source = f"{path}:{number}"
        if kind == "name":
            if row and _is_artifact(row, started):
                yield _finished(row)
            row = ListingRow(value, "", source, is_artifact=True)
        elif not row or (kind == "size" and row.sizes):
            raise AuditError(f"{source}: {value} follows no artifact's name")
        elif kind == "size":
            row, started = row._replace(sizes=_size_range(value)), True
        else:
            yield row._replace(sha256=value, source=source)
            row = None
    if row and _is_artifact(row, started):
        yield _finished(row)


def _is_artifact(row: ListingRow, started: bool) -> bool:
    """Titles come first, and headings may repeat. An artifact can be named like either, but it has a size."""
    return bool(row.sizes) or (started and not _HEADING.fullmatch(row.name))


def _finished(row: ListingRow) -> ListingRow:
    if not row.sizes:
        raise AuditError(f"{row.source}: {row.name[:100]!r} has no size and digest: the table is cut short")
    return row


def _cells(text: str) -> Iterator[tuple[int, str, str]]:
    for number, line in enumerate(text.split("\n"), 1):
        at = 0
        for match in (*_PIECE.finditer(line), None):
            name = line[at : match.start() if match else None].strip(' \xa0`*(),;"')
            name = re.sub(r"^\[(.+)\]\(.*", r"\1", name).replace("\\_", "_")  # From Markdown.
            if name.strip("-=: "):
                yield number, "name", name
            if match:
                at = match.end()
                if match[1] or match[3]:
                    yield number, "size" if match[1] else "digest", match[0]


def _size_range(text: str) -> tuple[int, int]:
    """GitHub counts in 1024s, and shows three significant digits."""
    amount, unit = text.split()
    scale = 1024 ** "BKMGT".index(unit[0].upper())
    value = float(amount.replace(",", "."))
    step = 10 ** (math.floor(math.log10(value)) - 2) if value and value * scale >= 1000 else 0
    return math.floor((value - step) * scale), math.ceil((value + step) * scale)
