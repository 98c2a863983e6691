"""Read the metadata files of any source."""

import re
from collections.abc import Callable, Iterable, Mapping
from typing import Generic, TypeVar

from wheelaudit import limits
from wheelaudit.errors import Malformed, OverLimit, ReadError
from wheelaudit.metadata.dist_info import (
    DistInfo,
    Metadata,
    Record,
    parse_metadata,
    parse_record,
    parse_wheel_fields,
)
from wheelaudit.metadata.entry_points import EntryPoints, parse_entry_points
from wheelaudit.sources.source import EntryT

_OTHER_ALGORITHM = re.compile(rb"=(?<!,sha256=)")

T = TypeVar("T")


class MetadataFiles(Generic[EntryT]):
    """A file that cannot be used gives None, and a error."""

    def __init__(self, entries: Iterable[EntryT], pieces: Callable[[EntryT], Iterable[bytes]]) -> None:
        self.entries = {entry.name: entry for entry in entries}
        self.errors: list[ReadError] = []
        self.unreadable: list[ReadError] = []  # Kept apart, because a pass over all members meets these too.
        self._pieces = pieces

    def dist_info(self, folder: str, record: Record | None) -> DistInfo:
        return DistInfo(
            folder=folder,
            metadata=self.metadata(f"{folder}/METADATA"),
            wheel_fields=self.wheel_fields(folder),
            record=record.rows if record else None,
            misshapen_record_lines=record.misshapen_lines if record else (),
            entry_points=self.entry_points(folder),
        )

    def metadata(self, name: str) -> Metadata | None:
        return self._parse(name, lambda data: parse_metadata(name, data))

    def wheel_fields(self, folder: str) -> Mapping[str, list[str]] | None:
        return self._parse(f"{folder}/WHEEL", parse_wheel_fields)

    def entry_points(self, folder: str) -> EntryPoints:
        name = f"{folder}/entry_points.txt"
        if name not in self.entries:
            return EntryPoints()
        return self._parse(name, parse_entry_points) or EntryPoints()

    def record(self, folder: str) -> Record | None:
        return self._parse(f"{folder}/RECORD", parse_record)

    def record_may_name_other_algorithms(self, folder: str) -> bool:
        """Much quicker than parsing it."""
        return bool(self._parse(f"{folder}/RECORD", _OTHER_ALGORITHM.search))

    def shadowing_metadata(self, folder: str) -> str | None:
        """twine takes the shallowest member with METADATA in its name and a Metadata-Version in its bytes."""
        names = [name for name in self.entries if "METADATA" in name]
        for name in sorted(names, key=lambda name: (name.count("/"), name.split("/"))):
            if name == f"{folder}/METADATA":
                break
            if self.entries[name].size <= limits.METADATA_SIZE.maximum:
                data = self._read(name)
                if data and b"Metadata-Version" in data:
                    return name
        return None

    def _parse(self, name: str, parser: Callable[[bytes], T]) -> T | None:
        try:
            data = self._read(name)
            return None if data is None else parser(data)
        except (Malformed, OverLimit) as error:
            self.errors.append(ReadError.of(error, "metadata", name))
            return None

    def _read(self, name: str) -> bytes | None:
        entry = self.entries.get(name)
        if not entry:
            raise Malformed("it is absent")
        limit = limits.RECORD_SIZE if name.endswith("RECORD") else limits.METADATA_SIZE
        limit.enforce(entry.size)
        try:
            return b"".join(self._pieces(entry))
        except Malformed as error:
            self.unreadable.append(ReadError.of(error, "bytes", name))
            return None


def is_pkg_info(name: str) -> bool:
    """Whether an sdist's member is its metadata, which lies directly in the top folder."""
    return name.partition("/")[2] == "PKG-INFO"
