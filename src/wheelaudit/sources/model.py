"""What was read from the inputs. Facts carry no judgement."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Literal, NamedTuple

from wheelaudit import limits
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.errors import Malformed, ReadError
from wheelaudit.metadata.dist_info import DistInfo
from wheelaudit.metadata.filenames import FileName

IrregularityKind = Literal[
    # Of a whole ZIP archive.
    "leading-bytes",
    "trailing-bytes",
    "member-count",
    "end-records-differ",
    "several-parts",
    # Of one of its members.
    "overlap",
    "gap",
    "local-header-differs",
    "second-name",
    "unflagged-name",
    "comment",
    "data-descriptor",
    "rare-compression",
    "extra-field-cut-off",
    "extra-field-repeated",
    "zip64-field-length",
    "unicode-path-unprintable",
    # Of a member of a tar archive.
    "sparse",
    "dot-slash",  # Stored as `./name`, or it is the entry `.` itself.
]

ContentsKind = Literal[
    "wheel",
    "sdist",
    "installed",
    "binary",  # A library or program that was given by itself, and is the only member.
    "files",  # A folder or a file that is no distribution, such as a build artifact.
]


class Irregularity(NamedTuple):
    kind: IrregularityKind
    member: str | None = None
    found: int = 0  # How many bytes or members, where the kind is about a number.
    declared: int = 0


class Member(NamedTuple):
    """One file of a distribution."""

    name: str
    size: int
    stored_size: int
    sha256: bytes = b""  # Empty where the bytes were not or could not be read.
    record_digest: bytes = b""  # By the algorithm that RECORD names.
    kind: MemberKind = ""
    binary: Binary | None = None
    link: str = ""  # Where a link in a tar file leads, from the archive's root.
    executable: bool = False  # Whether it has an execute bit once it is installed.


class HashedFile(NamedTuple):
    path: Path
    size: int
    sha256: str
    label: str | None = None  # What to call it, if not by its path's last part.

    @property
    def name(self) -> str:
        return self.label or self.path.name


class InstallFacts(NamedTuple):
    """What only an installed distribution has."""

    package_manager: str | None = None  # Such as conda or rpm, which change files after RECORD is written.
    is_editable: bool = False
    absent: tuple[str, ...] = ()  # The files in RECORD that are not on disk.
    written_later: frozenset[str] = frozenset()  # Those newer than RECORD, which an installer writes last.


def _not_kept(member: str) -> bytes:
    raise Malformed("its bytes were not kept")


class Contents(NamedTuple):
    """All that was read of one distribution."""

    kind: ContentsKind
    name: str  # The file's, or for an installed distribution such as `numpy-2.3.1`.
    path: Path  # The file, or the .dist-info folder of an installed distribution.
    parts: FileName | None  # From the file's name, or from an installed METADATA and WHEEL.
    opened: bool  # False when there is no complete list of members to judge.
    archive: HashedFile | None = None  # None if it is installed, or was read only as a dependency.
    members: tuple[Member, ...] = ()
    folders: tuple[str, ...] = ()
    info: DistInfo = DistInfo()
    errors: tuple[ReadError, ...] = ()
    irregularities: frozenset[Irregularity] = frozenset()
    # For an installed distribution: the absolute POSIX path of the folder that its members' names start from.
    site_packages: str = ""
    install: InstallFacts = InstallFacts()
    # A member's bytes, from the disk again. Mind its size first. Raises `Malformed` if they cannot be had.
    # Of a tar file, only the modules (.py and .pyx), the build files and the files with a secret can.
    read: Callable[[str], bytes] = _not_kept

    @property
    def file(self) -> HashedFile:
        """What stands for it in a report. With no archive, that has the unpacked size and no digest."""
        return self.archive or HashedFile(self.path, self.unpacked_size, sha256="", label=self.name)

    @property
    def is_wheel(self) -> bool:
        return self.kind == "wheel"

    @property
    def unpacked_size(self) -> int:
        return sum(member.size for member in self.members)

    @property
    def by_name(self) -> dict[str, Member]:
        """Of two members with one name, the last is what gets installed, and what `read` gives."""
        return {member.name: member for member in self.members}

    def read_small(self, member: Member) -> bytes | None:
        """None if it is too large, was not kept, or is damaged, which is then among `errors`."""
        if member.size > limits.TEXT_MEMBER_SIZE.maximum:
            return None
        try:
            return self.read(member.name)
        except Malformed:
            return None

    def read_text(self, member: Member) -> str:
        """Empty where `read_small` gives nothing."""
        data = self.read_small(member) or b""
        return data.decode(json.detect_encoding(data), "replace")

    def members_with(self, kind: IrregularityKind) -> list[str]:
        """The names of those that are irregular in this way."""
        return sorted(found.member for found in self.irregularities if found.kind == kind and found.member)
