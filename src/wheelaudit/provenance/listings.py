"""Checksum files and GitHub's artifact lists, in the forms in which people save them."""

import csv
import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Literal, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.model import ListingRow, SizeRange
from wheelaudit.words import KIB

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

_DIGEST = r"(?P<digest>[0-9a-f]{32,})"
_GNU_LINE = re.compile(rf"\\?(?:sha256[:=])?{_DIGEST}[ \t]+\*?(?P<name>.+)", re.IGNORECASE)
_BSD_LINE = re.compile(rf"\\?[\w-]+ ?\((?P<name>.+)\) ?= ?{_DIGEST}", re.IGNORECASE)  # OpenSSL's too.
_POWERSHELL_LINE = re.compile(rf"(?:sha|md)\d+ +{_DIGEST} +(?P<name>.+)", re.IGNORECASE)
_ESCAPES = {"n": "\n", "r": "\r"}

_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")
_PART_OF_A_ROW = re.compile(r"[0-9a-f]{16}|\.(whl|tar\.gz)\b", re.IGNORECASE)
_JSON_START = re.compile(r"^[ \t]*(\{|\[\s*[\[\]{])", re.MULTILINE)
_MARKDOWN_FENCE = re.compile(r"^```.*", re.MULTILINE)
_NOT_SPACE = re.compile(r"\S")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_OTHER_DIGESTS = {32: "an MD5", 40: "a SHA-1", 96: "a SHA-384", 128: "a SHA-512"}

# The number of artifacts that a page of GitHub's JSON says the run has, and the file that says so.
_Totals = dict[int, Path]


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


class _CsvLayout(NamedTuple):
    delimiter: str
    hash_column: int
    path_column: int


def read_listings(paths: Sequence[Path], partial: bool) -> list[ListingRow]:
    """The rows of all these files, each once. With `partial`, a page of GitHub's JSON may be missing."""
    rows: list[ListingRow] = []
    totals: _Totals = {}
    for path in paths:
        rows += _read_listing(path, totals)
    unique_rows = _without_repeats(rows)
    if totals and not partial:
        _require_every_page(rows, totals)
    return unique_rows


def _read_listing(path: Path, totals: _Totals) -> list[ListingRow]:
    text = read_text(path)
    if "\0" in text:
        raise AuditError(f"{path} is not a text file, so it cannot be a list of digests")
    if document := _json_in(text):
        rows = list(_read_json(document, path, totals))
    elif is_artifact_table(text):
        rows = list(read_artifact_table(text, path))
    else:
        rows = list(_read_lines(text, path))
    if not rows:
        raise AuditError(f"{path} lists no digests")
    return [_normalised(row) for row in rows]


def _normalised(row: ListingRow) -> ListingRow:
    digest = row.sha256.strip().lower().removeprefix("sha256:")
    never_recorded = row.is_artifact and not row.sha256
    if not never_recorded and not _SHA256.fullmatch(digest):
        found = _OTHER_DIGESTS.get(len(digest), repr(row.sha256[:80]))
        raise AuditError(f"{row.source}: expected a SHA-256 of 64 hex digits, not {found}")
    name = row.name.strip(" ").replace("\\", "/").removeprefix("./")
    if not base_name(name):
        raise AuditError(f"{row.source}: the digest has no file name")
    return row._replace(name=name, sha256=digest)


def _without_repeats(rows: list[ListingRow]) -> list[ListingRow]:
    kept: dict[str, ListingRow] = {}
    for row in rows:
        # A distribution's name means the same bytes in whatever folder.
        file_name = base_name(row.name)
        key = file_name if project_of(file_name) else row.name
        first = kept.setdefault(key, row)
        if first.sha256 != row.sha256:
            raise AuditError(f"{row.source} gives {row.name} another digest than {first.source} does")
        if first.sizes and row.sizes and not first.sizes.overlaps(row.sizes):
            raise AuditError(f"{row.source} gives {row.name} another size than {first.source} does")
    return list(kept.values())


def _require_every_page(rows: list[ListingRow], totals: _Totals) -> None:
    count = len({row.name for row in rows if row.is_artifact})
    total = max(totals)
    if count < total:
        remedy = "fetch every page (gh api --paginate)"
        raise AuditError(f"{totals[total]} has {count} of {total} artifacts: {remedy}")


def _may_be_title(text: str) -> bool:
    """A title may name a commit, but nothing else that looks like a digest or a distribution."""
    return not _PART_OF_A_ROW.search(_COMMIT.sub("", text))


def _read_lines(text: str, path: Path) -> Iterator[ListingRow]:
    layout: _CsvLayout | None = None
    started = False
    for number, line in enumerate(text.split("\n"), 1):
        line = line.strip()
        source = f"{path}:{number}"
        is_ruling = not line.strip('",;-= \t')
        if is_ruling or line.startswith(("#", "```")):
            continue
        if header := _csv_header(line):
            layout = header
        elif layout:
            yield _csv_row(line, layout, source)
        elif row := _checksum_row(line, source):
            started = True
            yield row
        elif started or not _may_be_title(line):
            raise AuditError(f"{source}: expected a SHA-256 and a file name, not {line[:100]!r}")


def _checksum_row(line: str, source: str) -> ListingRow | None:
    match = _GNU_LINE.fullmatch(line) or _BSD_LINE.fullmatch(line) or _POWERSHELL_LINE.fullmatch(line)
    if not match:
        return None
    name = match["name"]
    if line.startswith("\\"):  # How sha256sum marks a name with escapes in it.
        name = re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), name)
    return ListingRow(name=name, sha256=match["digest"], source=source)


def _csv_header(line: str) -> _CsvLayout | None:
    line = line.lower()
    if "hash" not in line:
        return None
    for delimiter in ",;\t":
        cells = _csv_cells(line, delimiter)
        if "hash" in cells and "path" in cells:
            return _CsvLayout(delimiter, hash_column=cells.index("hash"), path_column=cells.index("path"))
    return None


def _csv_row(line: str, layout: _CsvLayout, source: str) -> ListingRow:
    cells = _csv_cells(line, layout.delimiter)
    if len(cells) <= max(layout.hash_column, layout.path_column):
        raise AuditError(f"{source}: the row lacks a Hash or a Path")
    return ListingRow(name=cells[layout.path_column], sha256=cells[layout.hash_column], source=source)


def _csv_cells(line: str, delimiter: str) -> list[str]:
    try:
        cells = next(csv.reader([line], delimiter=delimiter))
    except csv.Error:
        return []
    return [cell.strip() for cell in cells]


def _json_in(text: str) -> str | None:
    """Without a title or a Markdown fence, but on the same lines."""
    start = _JSON_START.search(text)
    if not start:
        return None
    title, document = text[: start.start()], text[start.start() :]
    if not _may_be_title(title):
        return None
    return "\n" * title.count("\n") + _MARKDOWN_FENCE.sub("", document)


def _read_json(text: str, path: Path, totals: _Totals) -> Iterator[ListingRow]:
    """Pages may follow one another, or stand in an array."""
    decoder = json.JSONDecoder()
    position = 0
    try:
        while start := _NOT_SPACE.search(text, position):
            page, position = decoder.raw_decode(text, start.start())
            yield from _json_rows(page, path, totals)
    except json.JSONDecodeError as error:
        raise AuditError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise AuditError(f"{path}: its JSON is nested too deeply, or has an endless number") from None


def _json_rows(value: object, path: Path, totals: _Totals) -> Iterator[ListingRow]:
    match value:
        case list():
            for item in value:
                yield from _json_rows(item, path, totals)
        case {"artifacts": list() as artifacts, **rest}:
            total = rest.get("total_count")
            if isinstance(total, int):
                totals[total] = path
            yield from _json_rows(artifacts, path, totals)
        case {"Path": str() as name, "Hash": str() as digest}:
            yield ListingRow(name=name, sha256=digest, source=str(path))
        case {"name": str() as name, **rest} if "size_in_bytes" in rest or "digest" in rest:
            size = rest.get("size_in_bytes")
            yield ListingRow(
                name=name,
                sha256=str(rest.get("digest") or ""),
                source=f"{path} (artifact {rest.get('id', name)})",
                sizes=SizeRange(size, size) if isinstance(size, int) else None,
                is_artifact=True,
            )
        case _:
            raise AuditError(f"{path}: expected GitHub's list of artifacts, not {json.dumps(value)[:100]}")
