"""The one scan over any source: its members are shared out among the pool's jobs, and the results put together."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic, NamedTuple

from wheelaudit.errors import Malformed, ReadError
from wheelaudit.metadata.dist_info import DistInfo
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.model import Contents, HashedFile, Member
from wheelaudit.sources.passes import IN_MEMORY_SIZE, FullPass, LinkingPass, read_checked, unread_member
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.source import Advance, Entry, EntryT, Plan, Reader, ignore_progress
from wheelaudit.words import KIB, MIB

_BATCH_COST = 4 * MIB
_MEMBER_COST = 16 * KIB  # The Python work for one member takes about as long as inflating this much.
_GIL_SHARE = 8  # A job counts as holding the GIL if more than an eighth of its cost is Python work.

MemberPass = FullPass | LinkingPass


@dataclass
class Scanned:
    """What the jobs have found of one source."""

    members: dict[int, Member] = field(default_factory=dict)  # By the position of the entry.
    errors: list[ReadError] = field(default_factory=list)
    archive: HashedFile | None = None

    def members_of(self, entries: Sequence[Entry]) -> list[Member]:
        """One for each entry, read or not."""
        return [self.members.get(index) or unread_member(entry) for index, entry in enumerate(entries)]


class Source(ABC, Generic[EntryT]):
    """Lists members and gives their bytes: an archive or a folder. It can be asked anything, in any order."""

    file: InputFile | None = None  # The archive, if it is one.

    @property
    @abstractmethod
    def entries(self) -> Sequence[EntryT]:
        """Empty if there is no complete list, which is then among the errors of its contents."""

    @property
    def plan(self) -> Plan:
        return Plan()

    @property
    def info(self) -> DistInfo:
        """Its metadata, where that can be read apart from the other members."""
        return DistInfo()

    @abstractmethod
    def open(self, advance: Advance) -> AbstractContextManager[Reader[EntryT]]:
        """Access for one job."""

    @abstractmethod
    def contents(self, scanned: Scanned) -> Contents: ...

    def read(self, name: str) -> bytes:
        """One small member, outside the pass over all of them."""
        if name not in self._entries_by_name:
            raise Malformed("it is absent")
        with self.open(ignore_progress) as reader:
            return read_checked(reader, self._entries_by_name[name])

    @functools.cached_property
    def _entries_by_name(self) -> dict[str, EntryT]:
        return {entry.name: entry for entry in self.entries}

    def outline(self) -> Contents:
        """Its name, tags, metadata and list of members, with no member read."""
        return self.contents(Scanned())

    def submit(self, member_pass: MemberPass, scanned: Scanned) -> None:
        """Give the pool the jobs that read its members into `scanned`."""
        wanted = {index: entry for index, entry in enumerate(self.entries) if member_pass.wants(entry)}
        member_pass.pool.expect(sum(entry.stored_size for entry in wanted.values()))
        # A worker that is waiting takes the first job that it is offered.
        for batch in sorted(_batches(wanted), key=lambda batch: batch.cost, reverse=True):
            job = functools.partial(self._read_batch, batch.indexes, member_pass, self.plan, scanned)
            python_cost = len(batch.indexes) * _MEMBER_COST
            member_pass.pool.submit(job, cost=batch.cost, holds_gil=python_cost > batch.cost // _GIL_SHARE)

    def _read_batch(self, indexes: list[int], member_pass: MemberPass, plan: Plan, scanned: Scanned) -> None:
        with self.open(member_pass.pool.advance) as reader:
            for index in indexes:
                entry = self.entries[index]
                try:
                    scanned.members[index] = member_pass.read(reader, entry, plan, scanned.errors)
                except Malformed as error:
                    scanned.errors.append(ReadError.of(error, "bytes", entry.name))


def scan(
    sources: Iterable[Source[Any]],
    depth: Callable[[Pool], MemberPass],
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> dict[Source[Any], Contents]:
    """Read them all on one pool. `meanwhile` runs on this thread once the pool has all its jobs."""
    results: dict[Source[Any], Scanned] = {}
    with Pool(workers, progress) as pool:
        member_pass = depth(pool)
        for source in sources:
            scanned = results[source] = Scanned()
            if source.file and member_pass.hashes:
                source.file.hash_on(pool, then=functools.partial(setattr, scanned, "archive"))
            source.submit(member_pass, scanned)
        for source in results:
            _ = source.info  # Parsed while the workers are busy.
        meanwhile()
    for source in results:
        if source.file:
            source.file.require_unchanged()
    return {source: source.contents(scanned) for source, scanned in results.items()}


def in_order(errors: Iterable[ReadError]) -> tuple[ReadError, ...]:
    """Without repeats, and in an order that does not depend on which thread came first."""
    return tuple(sorted(set(errors), key=lambda error: (error.member or "", error.layer, error.reason)))


class _Batch(NamedTuple):
    indexes: list[int]
    cost: int


def _batches(entries: Mapping[int, Entry]) -> Iterator[_Batch]:
    """Runs of neighbouring small members, and each large member alone."""
    indexes: list[int] = []
    cost = 0
    for index, entry in entries.items():
        if entry.size > IN_MEMORY_SIZE:
            yield _Batch([index], entry.size + _MEMBER_COST)
            continue
        indexes.append(index)
        cost += entry.size + _MEMBER_COST
        if cost >= _BATCH_COST:
            yield _Batch(indexes, cost)
            indexes = []
            cost = 0
    if indexes:
        yield _Batch(indexes, cost)
