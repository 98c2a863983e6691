"""What listings, attestations, indexes and build artifacts say about a release."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelaudit.problems import Problem
from wheelaudit.sources.model import HashedFile, Member

if TYPE_CHECKING:
    from datetime import datetime


class ListingRow(NamedTuple):
    """One row of a checksum file or an artifact table."""

    name: str  # With its folders, if the listing has any.
    sha256: str  # Empty where GitHub recorded none.
    source: str  # "file:line"
    sizes: tuple[int, int] | None = None  # Least and most: tables show rounded sizes.
    is_artifact: bool = False


class Attestation(NamedTuple):
    name: str
    fault: str = ""
    subject: str = ""
    sha256: str = ""
    predicate: str = ""
    signature_fault: str = ""
    verified_for: str = ""  # The repository whose signature was verified, if any.


class IndexFile(NamedTuple):
    name: str
    sha256: str
    size: int | None
    uploaded: datetime | None
    yanked: bool


class IndexProject(NamedTuple):
    name: str
    exists: bool
    read_at: datetime
    status: str = ""
    files: tuple[IndexFile, ...] = ()


class Artifact(NamedTuple):
    """What one build job left: a zip, an unpacked folder or a single file."""

    name: str
    path: Path
    file: HashedFile | None  # None for a folder.
    members: tuple[Member, ...]
    problems: tuple[Problem, ...] = ()
