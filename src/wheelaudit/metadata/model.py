"""What a .dist-info folder says."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, NamedTuple

from wheelaudit.metadata.entry_points import EntryPoints

if TYPE_CHECKING:
    from packaging.metadata import RawMetadata


class RecordRow(NamedTuple):
    name: str
    algorithm: str
    digest: bytes
    size: int | None


class Metadata(NamedTuple):
    member: str
    fields: RawMetadata
    unparsed: Mapping[str, list[str]]


class DistInfo(NamedTuple):
    folder: str = ""
    metadata: Metadata | None = None
    wheel_fields: Mapping[str, list[str]] | None = None
    record: tuple[RecordRow, ...] | None = None
    entry_points: EntryPoints = EntryPoints()
