"""Match files to the rows of digest listings."""

import itertools
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.names import base_name
from wheelaudit.provenance.model import ListingRow
from wheelaudit.sources.model import HashedFile


class Matching(NamedTuple):
    pairs: list[tuple[HashedFile, ListingRow]]
    unlisted: list[HashedFile]
    absent: list[ListingRow]
    unpacked: list[ListingRow]  # Artifacts that are here only as folders.


def match_listing(
    files: Sequence[HashedFile], folders: Sequence[Path], rows: Sequence[ListingRow]
) -> Matching:
    by_name: dict[str, list[ListingRow]] = {}
    for row in rows:
        for name in _file_names(row):
            by_name.setdefault(name, []).append(row)
    pairs, unlisted = [], []
    for file in files:
        candidates = by_name.get(_folded(file.name), [])
        closest = max((_shared_folders(file, row) for row in candidates), default=0)
        candidates = [row for row in candidates if _shared_folders(file, row) == closest]
        # Files of several folders may share a name.
        chosen = [row for row in candidates if row.sha256 == file.sha256] or candidates
        pairs += [(file, row) for row in chosen]
        if not chosen:
            unlisted.append(file)
    matched = {(_folded(base_name(row.name)), row.sha256) for _, row in pairs}
    artifacts_here = {row.name for _, row in pairs if row.is_artifact}
    left = [
        row
        for row in rows
        if (_folded(base_name(row.name)), row.sha256) not in matched and row.name not in artifacts_here
    ]
    left = list({row.name: row for row in left}.values())
    folder_names = {_folded(folder.name) for folder in folders}
    unpacked = [row for row in left if row.is_artifact and _folded(row.name) in folder_names]
    accounted_for = set(unpacked)
    return Matching(pairs, unlisted, [row for row in left if row not in accounted_for], unpacked)


def _folded(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def _file_names(row: ListingRow) -> Iterator[str]:
    yield _folded(base_name(row.name))
    if row.is_artifact:
        yield _folded(row.name) + ".zip"


def _shared_folders(file: HashedFile, row: ListingRow) -> int:
    pairs = zip(reversed(file.path.parts[:-1]), reversed(row.name.split("/")[:-1]), strict=False)
    return sum(1 for _ in itertools.takewhile(lambda pair: pair[0] == pair[1], pairs))
