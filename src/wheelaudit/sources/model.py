"""What was read from the inputs. Facts carry no judgement."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.metadata.filenames import FileName, is_wheel_name
from wheelaudit.metadata.model import DistInfo
from wheelaudit.problems import Problem

if TYPE_CHECKING:
    pass


class Member(NamedTuple):
    name: str
    size: int
    stored_size: int
    sha256: bytes = b""  # Empty where the bytes could not be read, and in a tar file.
    record_digest: bytes = b""  # By the algorithm that RECORD names.
    kind: MemberKind = ""
    binary: Binary | None = None
    link: str = ""  # Where a link in a tar file leads, from the archive's root.


class HashedFile(NamedTuple):
    path: Path
    size: int
    sha256: str

    @property
    def name(self) -> str:
        return self.path.name


class Contents(NamedTuple):
    file: HashedFile
    parts: FileName | None
    opened: bool  # False when there is no complete list of members to judge.
    members: tuple[Member, ...] = ()
    folders: tuple[str, ...] = ()
    info: DistInfo = DistInfo()
    problems: tuple[Problem, ...] = ()

    @property
    def name(self) -> str:
        return self.file.name

    @property
    def is_wheel(self) -> bool:
        return is_wheel_name(self.name)

    @property
    def unpacked_size(self) -> int:
        return sum(member.size for member in self.members)
