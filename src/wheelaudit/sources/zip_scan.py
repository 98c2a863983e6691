"""Plan the jobs that read one ZIP archive, and put their results together."""

import functools
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TypeVar

from packaging.utils import canonicalize_name

from wheelaudit import limits
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.metadata import dist_info
from wheelaudit.metadata.entry_points import parse_entry_points
from wheelaudit.metadata.filenames import is_wheel_name, split_file_name
from wheelaudit.metadata.model import DistInfo
from wheelaudit.problems import Problem
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources import zipdir
from wheelaudit.sources.inflate import Stream
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.member import IN_MEMORY_SIZE, MemberReader, Parsed
from wheelaudit.sources.model import Contents, Member
from wheelaudit.sources.pool import Pool
from wheelaudit.sources.zipdir import Entry

_BATCH_COST = 4 * MIB
_MEMBER_COST = 16 * KIB  # The Python work for one member takes about as long as inflating this much.
_OTHER_ALGORITHM = re.compile(rb"=(?<!,sha256=)")

T = TypeVar("T")


class ZipScan:
    def __init__(self, source: InputFile, parsed: Parsed) -> None:
        self._source, self._parsed = source, parsed
        self._parts = split_file_name(source.path.name)
        self._is_wheel = is_wheel_name(source.path.name)
        self._entries: list[Entry] | None = None
        self._by_name: dict[str, Entry] = {}
        self._members: dict[int, Member] = {}
        self._problems: list[Problem] = []
        self._info = DistInfo()

    def start(self, pool: Pool) -> None:
        try:
            with self._source.open() as file:
                self._entries = zipdir.read_directory(file, self._source.size, self._problems)
        except (Malformed, OverLimit) as error:
            self._problems = [Problem.of(error, "corrupt")]
            return
        self._by_name = {entry.name: entry for entry in self._entries}
        if self._is_wheel and (folder := self._find_dist_info()):
            self._info = DistInfo(folder)
            # Parsing RECORD can wait until the pool is at work, unless it asks for other digests.
            if self._parse(f"{folder}/RECORD", lambda _, data: _OTHER_ALGORITHM.search(data)):
                self._read_record()
        rows = self._info.record or ()
        algorithms = {row.name: row.algorithm for row in rows if row.digest and row.algorithm != "sha256"}
        pool.expect(sum(entry.stored_size for entry in self._entries))
        for batch, cost in _batches(self._entries):
            job = functools.partial(self._read_members, batch, algorithms, pool)
            pool.submit(job, cost, holds_gil=len(batch) * _MEMBER_COST > cost // 8)

    def read_metadata(self) -> None:
        """Kept apart from `start`, because it imports a slow library while the pool is already at work."""
        if folder := self._info.folder:
            if self._info.record is None:
                self._read_record()
            metadata = self._parse(f"{folder}/METADATA", dist_info.parse_metadata)
            fields = self._parse(f"{folder}/WHEEL", lambda _, data: dist_info.parse_wheel_fields(data))
            self._info = self._info._replace(metadata=metadata, wheel_fields=fields)
            if (name := f"{folder}/entry_points.txt") in self._by_name:
                data = self._parse(name, lambda _, data: data) or b""
                self._info = self._info._replace(entry_points=parse_entry_points(data))
        elif not self._is_wheel:
            for name in self._by_name:
                if name.partition("/")[2] == "PKG-INFO":
                    self._info = DistInfo(metadata=self._parse(name, dist_info.parse_metadata))
                    break

    def finish(self) -> Contents:
        read = [self._members[number] for number in range(len(self._entries or ()))]
        return Contents(
            kind="wheel" if self._is_wheel else "sdist",
            name=self._source.path.name,
            path=self._source.path,
            archive=self._source.finish(),
            parts=self._parts,
            opened=self._entries is not None,
            members=tuple(member for member in read if not member.name.endswith("/")),
            folders=tuple(member.name for member in read if member.name.endswith("/")),
            info=self._info,
            problems=tuple(sorted(set(self._problems), key=lambda each: (each.member or "", *each[:2]))),
        )

    def _read_members(self, batch: range, algorithms: dict[str, str], pool: Pool) -> None:
        with self._source.open() as file:
            reader = MemberReader(file, pool, self._parsed, self._problems)
            for number, entry in zip(batch, (self._entries or [])[batch.start : batch.stop], strict=True):
                member = reader.read(entry, algorithms.get(entry.name, "sha256"))
                self._members[number] = member._replace(executable=True) if entry.executable else member

    def _find_dist_info(self) -> str:
        tops = {name.partition("/")[0] for name in self._by_name if ".dist-info/" in name}
        found = sorted(top for top in tops if top.endswith(".dist-info"))
        if len(found) != 1:
            text = f"it has {len(found)} .dist-info folders: {', '.join(found[:5])}"
            if not found:
                inner = [name for name in self._by_name if name.endswith(".whl")]
                text = "it has no .dist-info folder" + (f"; it is a zip around {inner[0]}" if inner else "")
            self._problems.append(Problem("dist-info", text))
        own = canonicalize_name("-".join(self._parts[:2]) + ".dist-info") if self._parts else ""
        return min(found, key=lambda folder: canonicalize_name(folder) != own, default="")

    def _read_record(self) -> None:
        parse = functools.partial(dist_info.parse_record, problems=self._problems)
        self._info = self._info._replace(record=self._parse(f"{self._info.folder}/RECORD", parse))

    def _parse(self, name: str, parser: Callable[[str, bytes], T]) -> T | None:
        entry = self._by_name.get(name)
        try:
            if not entry:
                raise Malformed("it is absent")
            (limits.RECORD_SIZE if name.endswith("RECORD") else limits.METADATA_SIZE).enforce(entry.size)
            try:
                data = b"".join(_plain_pieces(self._source, entry))
            except Malformed:
                return None  # The pass over all members reports it.
            return parser(name, data)
        except (Malformed, OverLimit) as error:
            self._problems.append(Problem.of(error, "dist-info", name))
            return None


def _batches(entries: Sequence[Entry]) -> Iterator[tuple[range, int]]:
    """Runs of neighbouring small members, and each large member alone."""
    start = cost = 0
    for number, entry in enumerate(entries):
        if cost and (cost >= _BATCH_COST or max(entry.size, entries[number - 1].size) > IN_MEMORY_SIZE):
            yield range(start, number), cost
            start, cost = number, 0
        cost += entry.size + _MEMBER_COST
    if cost:
        yield range(start, len(entries)), cost


def _plain_pieces(source: InputFile, entry: Entry) -> Iterator[bytes]:
    with source.open() as file:
        yield from Stream(file, entry, zipdir.seek_data(file, entry, []))


def read_member(path: Path, name: str) -> Iterator[bytes]:
    source = InputFile(path)
    with source.open() as file:
        entries = zipdir.read_directory(file, source.size, [])
    for entry in [each for each in entries if each.name == name][-1:]:
        yield from _plain_pieces(source, entry)
