"""Read lists of digests, in the forms that people have them. The form is told from the content."""

import csv
import json
import re
from collections.abc import Iterator, Sequence
from pathlib import Path

from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.metadata.filenames import project_of
from wheelaudit.names import base_name
from wheelaudit.provenance.artifact_table import is_artifact_table, read_artifact_table
from wheelaudit.provenance.model import ListingRow

_CHECKSUM_LINES = tuple(
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"(?P<escaped>\\)?(?:sha256[:=])?(?P<digest>[0-9a-f]{32,})[ \t]+\*?(?P<name>.+)",  # GNU
        r"(?P<escaped>\\)?[\w-]+ ?\((?P<name>.+)\) ?= ?(?P<digest>[0-9a-f]{32,})",  # BSD and OpenSSL
        r"(?P<escaped>)(?:sha|md)\d+ +(?P<digest>[0-9a-f]{32,}) +(?P<name>.+)",  # Get-FileHash on screen
    )
)
_COMMIT = re.compile(r"\b[0-9a-f]{40}\b")
_PART_OF_A_ROW = re.compile(r"[0-9a-f]{16}|\.(whl|tar\.gz)\b", re.IGNORECASE)
_OTHER_DIGESTS = {32: "an MD5", 40: "a SHA-1", 96: "a SHA-384", 128: "a SHA-512"}


def read_listings(paths: Sequence[Path], partial: bool) -> list[ListingRow]:
    rows: list[ListingRow] = []
    totals: dict[int, Path] = {}  # What GitHub's pages say that they add up to.
    for path in paths:
        text = read_text(path)
        if "\0" in text:
            raise AuditError(f"{path} is not a text file, so it cannot be a list of digests")
        if document := _json_in(text):
            found = list(_read_json(document, path, totals))
        elif is_artifact_table(text):
            found = list(read_artifact_table(text, path))
        else:
            found = list(_read_lines(text, path))
        if not found:
            raise AuditError(f"{path} lists no digests")
        rows += map(_checked, found)
    count = len({row.name for row in rows if row.is_artifact})
    rows = _without_repeats(rows)
    if not partial and count < max(totals, default=0):
        total = max(totals)
        raise AuditError(
            f"{totals[total]} has {count} of {total} artifacts: fetch every page (gh api --paginate)"
        )
    return rows


def _checked(row: ListingRow) -> ListingRow:
    digest = row.sha256.strip().lower().removeprefix("sha256:")
    if (row.sha256 or not row.is_artifact) and not re.fullmatch(r"[0-9a-f]{64}", digest):
        what = _OTHER_DIGESTS.get(len(digest), repr(row.sha256[:80]))
        raise AuditError(f"{row.source}: expected a SHA-256 of 64 hex digits, not {what}")
    name = row.name.strip(" ").replace("\\", "/").removeprefix("./")
    if not base_name(name):
        raise AuditError(f"{row.source}: the digest has no file name")
    return row._replace(name=name, sha256=digest)


def _without_repeats(rows: list[ListingRow]) -> list[ListingRow]:
    kept: dict[str, ListingRow] = {}
    for row in rows:
        # A distribution's name means the same bytes in whatever folder.
        first = kept.setdefault(base_name(row.name) if project_of(base_name(row.name)) else row.name, row)
        if first.sha256 != row.sha256:
            raise AuditError(f"{row.source} gives {row.name} another digest than {first.source} does")
        if first.sizes and row.sizes and (first.sizes[0] > row.sizes[1] or row.sizes[0] > first.sizes[1]):
            raise AuditError(f"{row.source} gives {row.name} another size than {first.source} does")
    return list(kept.values())


def _read_lines(text: str, path: Path) -> Iterator[ListingRow]:
    columns: tuple[str, int, int] | None = None
    started = False
    for number, line in enumerate(map(str.strip, text.split("\n")), 1):
        source = f"{path}:{number}"
        if not line.strip('",;-= \t') or line.startswith(("#", "```")):
            continue
        if header := _csv_header(line):
            columns = header
        elif columns:
            delimiter, digest_at, name_at = columns
            cells = _cells(line, delimiter)
            if len(cells) <= max(digest_at, name_at):
                raise AuditError(f"{source}: the row lacks a Hash or a Path")
            yield ListingRow(cells[name_at], cells[digest_at], source)
        elif match := next(filter(None, (form.fullmatch(line) for form in _CHECKSUM_LINES)), None):
            name, started = match["name"], True
            if match["escaped"]:
                name = re.sub(r"\\(.)", lambda escape: {"n": "\n", "r": "\r"}.get(escape[1], escape[1]), name)
            yield ListingRow(name, match["digest"], source)
        elif started or _PART_OF_A_ROW.search(_COMMIT.sub("", line)):  # What comes before is a title.
            raise AuditError(f"{source}: expected a SHA-256 and a file name, not {line[:100]!r}")


def _cells(line: str, delimiter: str) -> list[str]:
    try:
        return [cell.strip() for cell in next(csv.reader([line], delimiter=delimiter))]
    except csv.Error:
        return []


def _csv_header(line: str) -> tuple[str, int, int] | None:
    if "ash" not in line.lower():
        return None
    for delimiter in ",;\t":
        cells = _cells(line.lower(), delimiter)
        if "hash" in cells and "path" in cells:
            return delimiter, cells.index("hash"), cells.index("path")
    return None


def _json_in(text: str) -> str:
    """Without a title or a Markdown fence, but on the same lines."""
    start = re.search(r"(?m)^[ \t]*(\{|\[\s*[\[\]{])", text)
    if not start or _PART_OF_A_ROW.search(_COMMIT.sub("", title := text[: start.start()])):
        return ""
    return "\n" * title.count("\n") + re.sub(r"(?m)^```.*", "", text[start.start() :])


def _read_json(text: str, path: Path, totals: dict[int, Path]) -> Iterator[ListingRow]:
    """Pages may follow one another, or stand in an array."""
    decoder, at = json.JSONDecoder(), 0
    space = re.compile(r"\s*")
    try:
        while (at := (match.end() if (match := space.match(text, at)) else at)) < len(text):
            document, at = decoder.raw_decode(text, at)
            yield from _json_rows(document, path, totals)
    except json.JSONDecodeError as error:
        raise AuditError(f"{path}:{error.lineno}: not valid JSON: {error.msg}") from None
    except (RecursionError, ValueError):
        raise AuditError(f"{path}: its JSON is nested too deeply, or has an endless number") from None


def _json_rows(value: object, path: Path, totals: dict[int, Path]) -> Iterator[ListingRow]:
    match value:
        case list():
            for item in value:
                yield from _json_rows(item, path, totals)
        case {"artifacts": list() as artifacts, **rest}:
            if isinstance(total := rest.get("total_count"), int):
                totals[total] = path
            yield from _json_rows(artifacts, path, totals)
        case {"Path": str() as name, "Hash": str() as digest}:
            yield ListingRow(name, digest, str(path))
        case {"name": str() as name, **rest} if rest.keys() & {"size_in_bytes", "digest"}:
            size = rest.get("size_in_bytes")
            sizes = (size, size) if isinstance(size, int) else None
            source = f"{path} (artifact {rest.get('id', name)})"
            yield ListingRow(name, str(rest.get("digest") or ""), source, sizes, is_artifact=True)
        case _:
            raise AuditError(f"{path}: expected GitHub's list of artifacts, not {json.dumps(value)[:100]}")
