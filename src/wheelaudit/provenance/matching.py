"""Match a release's files with the rows of a listing, and with attestations."""

import unicodedata
from collections import defaultdict
from collections.abc import Hashable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.metadata.filenames import split_file_name, version_of
from wheelaudit.names import base_name
from wheelaudit.provenance.model import Attestation, ListingRow
from wheelaudit.report import AttestationStatus, SignatureState
from wheelaudit.sources.model import HashedFile

# Where no folder tells many rows of one name apart, each file would be paired with all of them.
_MOST_ROWS_FOR_A_FILE = 4


class Matching(NamedTuple):
    """Which row speaks for which file, and what is left over on either side."""

    pairs: list[tuple[HashedFile, ListingRow]]
    unlisted: list[HashedFile]
    absent: list[ListingRow]
    unpacked: list[ListingRow]  # Artifacts that are here only as folders.


class _RowTree:
    """Rows by their paths, read backwards from the file name. A node has all the rows whose paths end so."""

    def __init__(self) -> None:
        self.rows: list[ListingRow] = []
        self.by_digest: dict[str, list[ListingRow]] = {}
        self._parents: defaultdict[str, _RowTree] = defaultdict(_RowTree)

    def add(self, path: Sequence[str], row: ListingRow) -> None:
        node = self
        for part in reversed(path):
            node = node._parents[part]
            node.rows.append(row)
            node.by_digest.setdefault(row.sha256, []).append(row)

    def closest(self, path: Sequence[str]) -> "_RowTree":
        """The rows of this file name that share most of its folders."""
        node = self
        for part in reversed(path):
            if part not in node._parents:
                break
            node = node._parents[part]
        return node


def match_listing(
    files: Sequence[HashedFile], folders: Sequence[Path], rows: Sequence[ListingRow]
) -> Matching:
    """Pair by file name. Where several rows have that name, by the folders above it, and then by digest."""
    tree = _RowTree()
    for row in rows:
        for path in _paths_of(row):
            tree.add(path, row)

    pairs = []
    unlisted = []
    matched: list[ListingRow] = []
    lists_seen: set[int] = set()
    for file in files:
        closest = tree.closest([*file.path.parent.parts, _composed(file.name)])
        if not closest.rows:
            unlisted.append(file)
        candidates = closest.by_digest.get(file.sha256) or closest.rows
        pairs += [(file, row) for row in candidates[:_MOST_ROWS_FOR_A_FILE]]
        if id(candidates) not in lists_seen:
            lists_seen.add(id(candidates))
            matched += candidates

    folder_names = {_composed(folder.name) for folder in folders}
    absent = []
    unpacked = []
    for row in _unmatched(rows, matched):
        if row.is_artifact and _composed(row.name) in folder_names:
            unpacked.append(row)
        else:
            absent.append(row)
    return Matching(pairs=pairs, unlisted=unlisted, absent=absent, unpacked=unpacked)


def _paths_of(row: ListingRow) -> Iterator[list[str]]:
    """Where the row's file may be. An artifact is saved under its name, with or without ".zip"."""
    *folders, name = row.name.split("/")
    yield [*folders, _composed(name)]
    if row.is_artifact and not folders:
        yield [f"{_composed(name)}.zip"]


def _unmatched(rows: Sequence[ListingRow], matched: Sequence[ListingRow]) -> list[ListingRow]:
    """One file accounts for every row that has its name and digest."""
    files_here = {_name_and_digest(row) for row in matched}
    by_name = {}
    for row in rows:
        if _name_and_digest(row) not in files_here:
            by_name[row.name] = row
    return list(by_name.values())


def _name_and_digest(row: ListingRow) -> tuple[str, str]:
    return _composed(base_name(row.name)), row.sha256


def _composed(name: str) -> str:
    """macOS stores an accent apart from its letter."""
    return unicodedata.normalize("NFC", name)


def attested_files(
    attestations: Sequence[Attestation], files: Sequence[HashedFile]
) -> Iterator[tuple[Attestation, HashedFile | None]]:
    """Each attestation with its file, by name as twine does: FILE.KIND.attestation, or FILE.attestation."""
    by_name = {file.name: file for file in files}
    for attestation in attestations:
        without_suffix = attestation.name.rpartition(".")[0]
        without_kind = without_suffix.rpartition(".")[0]
        yield attestation, by_name.get(without_suffix) or by_name.get(without_kind)


def subject_fault(attestation: Attestation, file: HashedFile) -> str | None:
    """Why the attestation is not about this file, if it is not."""
    if attestation.fault:
        return attestation.fault
    if _identity(attestation.subject) != _identity(file.name):
        return f"its subject is {attestation.subject}"
    if attestation.sha256 != file.sha256:
        return f"it names other bytes, {attestation.sha256}"
    return None


def _identity(file_name: str) -> Hashable:
    """Equal for two spellings of one distribution's name."""
    parts = split_file_name(file_name)
    if not parts:
        return file_name
    suffix = file_name.rpartition(".")[2]
    return (
        canonicalize_name(parts.project),
        version_of(parts.version),
        parts.build,
        frozenset(parts.tags),
        parts.variant_label,
        suffix,
    )


def statuses(attestations: Sequence[Attestation], files: Sequence[HashedFile]) -> Iterator[AttestationStatus]:
    """What a report shows of each attestation that has a file."""
    for attestation, file in attested_files(attestations, files):
        if not file:
            continue
        matches = subject_fault(attestation, file) is None
        # A signature for other bytes proves nothing here.
        signer = attestation.verified_for if matches else None
        yield AttestationStatus(
            name=attestation.name,
            file=file.name,
            digest="matches" if matches else "differs",
            signature=_signature_state(attestation, signer),
            repository=signer,
        )


def _signature_state(attestation: Attestation, signer: str | None) -> SignatureState:
    if attestation.signature_fault:
        return "failed"
    return "verified" if signer else "not checked"
