"""What listings, attestations, indexes and build artifacts say about a release."""

from collections.abc import Mapping
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

from packaging.version import Version

from wheelaudit.errors import ReadError
from wheelaudit.sources.model import HashedFile, Member


class SizeRange(NamedTuple):
    """The sizes in bytes that a stated size may stand for, since tables round them."""

    least: int
    most: int

    def admits(self, size: int) -> bool:
        return self.least <= size <= self.most

    def overlaps(self, other: "SizeRange") -> bool:
        return self.least <= other.most and other.least <= self.most


class ListingRow(NamedTuple):
    """One row of a checksum file or an artifact table."""

    name: str  # With its folders, if the listing has any.
    sha256: str  # Empty where GitHub recorded none.
    source: str  # "file:line"
    sizes: SizeRange | None = None
    is_artifact: bool = False


class Attestation(NamedTuple):
    """A PEP 740 file. If it is malformed, only `name` and `fault` are known."""

    name: str
    fault: str | None = None
    subject: str = ""
    sha256: str = ""
    predicate_type: str = ""
    signature_fault: str | None = None
    unknown_issuer: str | None = None  # Who vouches for the signer, if that cannot be verified here.
    verified_for: str | None = None  # The repository whose signature was verified.


class IndexFile(NamedTuple):
    """One file on a project's page."""

    name: str
    url: str
    version: Version | None  # None if the name is not that of one of the project's files.
    digests: Mapping[str, str]  # In lower-case hex, by the algorithms that every Python has.
    size: int | None
    uploaded: datetime | None
    yanked: bool
    requires_python: str

    @property
    def sha256(self) -> str | None:
        return self.digests.get("sha256")


class IndexProject(NamedTuple):
    """What an index's page says of a project."""

    name: str
    exists: bool
    read_at: datetime
    on_pypi: bool  # Or on TestPyPI.
    status: str | None = None
    files: tuple[IndexFile, ...] = ()


class Artifact(NamedTuple):
    """What one build job left: a zip, an unpacked folder or a single file."""

    name: str
    path: Path
    file: HashedFile | None  # None for a folder.
    members: tuple[Member, ...]
    problems: tuple[ReadError, ...] = ()
