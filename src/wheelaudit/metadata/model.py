"""What a .dist-info folder says."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit.metadata.entry_points import EntryPoints

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata

RowDefect = Literal[
    "size-not-a-number",
    "unknown-algorithm",
    "weak-algorithm",
    "hex-digest",
    "padded-digest",
    "not-url-safe",
    "unreadable-digest",
]


class RecordRow(NamedTuple):
    name: str
    algorithm: str  # Empty if the row has no digest.
    digest: bytes  # Empty also if it cannot be used.
    size: int | None
    defects: tuple[RowDefect, ...] = ()


class MisshapenLine(NamedTuple):
    """A line of RECORD that is not a path, a digest and a size."""

    line: int
    is_blank: bool


class Metadata(NamedTuple):
    member: str
    fields: "RawMetadata"
    unparsed: Mapping[str, list[str]]


class DistInfo(NamedTuple):
    """A part is None if its file is absent or cannot be used. An sdist has only `metadata`."""

    folder: str = ""
    metadata: Metadata | None = None
    wheel_fields: Mapping[str, list[str]] | None = None
    record: tuple[RecordRow, ...] | None = None
    misshapen_record_lines: tuple[MisshapenLine, ...] = ()
    entry_points: EntryPoints = EntryPoints()
    all_folders: tuple[str, ...] = ()  # Every .dist-info folder at the top of a wheel, which should have one.
    shadowing_metadata: str | None = None  # Another member, which twine would read in place of METADATA.
