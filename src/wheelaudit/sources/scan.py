"""The one scan over any source: its members are shared out among the pool's jobs, and the results put together."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from typing import Any, Generic

from wheelaudit.errors import Malformed, ReadError
from wheelaudit.metadata.dist_info import DistInfo
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.model import Contents, HashedFile, Member
from wheelaudit.sources.passes import (
    IN_MEMORY_SIZE,
    FullPass,
    LinkingPass,
    Originals,
    read_checked,
    unread_member,
)
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.source import Advance, Entry, EntryT, Plan, Reader, ignore_progress
from wheelaudit.words import KIB, MIB

_BATCH_COST = 4 * MIB
_MEMBER_COST = 16 * KIB  # The Python work for one member takes about as long as inflating this much.
_GIL_SHARE = 8  # A job counts as holding the GIL if more than an eighth of its cost is Python work.
_COPY_SPEED_UP = 4  # Hashing a copy's stored bytes is about four times as fast as inflating as many.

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
    lists_crcs = False  # Whether its list of members shows which may be copies of each other.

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
        wanted = [[(self, index)] for index, entry in enumerate(self.entries) if member_pass.wants(entry)]
        _submit({self: scanned}, member_pass, wanted)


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
        compared: dict[Source[Any], Scanned] = {}
        for source in sources:
            scanned = results[source] = Scanned()
            if source.file and member_pass.hashes:
                source.file.hash_on(pool, then=functools.partial(setattr, scanned, "archive"))
            if source.lists_crcs and member_pass.hashes:
                compared[source] = scanned
            else:
                source.submit(member_pass, scanned)
        _submit(compared, member_pass, _look_alikes(compared))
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


# Members that are read by one job, each as its source and its position there. Several may be copies.
_Group = list[tuple[Source[Any], int]]


def _look_alikes(sources: Iterable[Source[Any]]) -> Iterable[_Group]:
    """A CRC proves nothing. It only spares a member that has no look-alike the search for its original."""
    groups: dict[tuple[int | None, int, int], _Group] = {}
    for source in sources:
        for index, entry in enumerate(source.entries):
            groups.setdefault((entry.crc, entry.size, entry.stored_size), []).append((source, index))
    return groups.values()


@dataclass
class _Batch:
    """One job. It holds all the copies of a member, so no worker waits for another's or repeats its work."""

    # Each member's position in its source, and whether it has look-alikes.
    positions: dict[Source[Any], list[tuple[int, bool]]] = field(default_factory=dict)
    count: int = 0
    stored_size: int = 0
    cost: int = 0

    def add(self, group: _Group, first: Entry) -> None:
        count = len(group)
        for source, index in group:
            self.positions.setdefault(source, []).append((index, count > 1))
        self.count += count
        self.stored_size += count * first.stored_size
        self.cost += first.size + count * _MEMBER_COST + (count - 1) * first.stored_size // _COPY_SPEED_UP

    def read(
        self,
        results: Mapping[Source[Any], Scanned],
        member_pass: MemberPass,
        plans: Mapping[Source[Any], Plan],
    ) -> None:
        originals: Originals = {}
        for source, positions in self.positions.items():
            entries, plan, scanned = source.entries, plans[source], results[source]
            with source.open(member_pass.pool.advance) as reader:
                for index, has_look_alikes in positions:
                    entry = entries[index]
                    try:
                        scanned.members[index] = member_pass.read(
                            reader, entry, plan, scanned.errors, originals if has_look_alikes else None
                        )
                    except Malformed as error:
                        scanned.errors.append(ReadError.of(error, "bytes", entry.name))


def _submit(
    results: Mapping[Source[Any], Scanned], member_pass: MemberPass, groups: Iterable[_Group]
) -> None:
    pool = member_pass.pool
    # A worker that is waiting takes the first job that it is offered.
    batches = sorted(_batches(groups), key=lambda batch: batch.cost, reverse=True)
    plans = {source: source.plan for source in results}
    pool.expect(sum(batch.stored_size for batch in batches))
    for batch in batches:
        job = functools.partial(batch.read, results, member_pass, plans)
        pool.submit(job, cost=batch.cost, holds_gil=batch.count * _MEMBER_COST > batch.cost // _GIL_SHARE)


def _batches(groups: Iterable[_Group]) -> Iterator[_Batch]:
    """Runs of neighbouring small members, and each large member alone."""
    run = _Batch()
    for group in groups:
        source, index = group[0]
        entry = source.entries[index]
        batch = _Batch() if entry.size > IN_MEMORY_SIZE else run
        batch.add(group, entry)
        if batch is not run:
            yield batch
        elif run.cost >= _BATCH_COST:
            yield run
            run = _Batch()
    if run.count:
        yield run
