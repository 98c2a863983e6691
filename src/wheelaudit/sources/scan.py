"""Share the members of one source out among the pool's jobs, and put the results together."""

import functools
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Generic, NamedTuple, Protocol

from wheelaudit.errors import Malformed
from wheelaudit.problems import Problem
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.member import IN_MEMORY_SIZE, Plan, unread_member
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Pool
from wheelaudit.sources.source import Entry, EntryT, Reader, SeekableSource

_BATCH_COST = 4 * MIB
_MEMBER_COST = 16 * KIB  # The Python work for one member takes about as long as inflating this much.
_GIL_SHARE = 8  # A job counts as holding the GIL if more than an eighth of its cost is Python work.


class MemberPass(Protocol):
    """How thoroughly members are read."""

    pool: Pool

    def wants(self, entry: Entry) -> bool: ...

    def read(self, reader: Reader[EntryT], entry: EntryT, plan: Plan, problems: list[Problem]) -> Member: ...


class _Batch(NamedTuple):
    indexes: list[int]
    cost: int


class Scan(Generic[EntryT]):
    """The results are complete once the pool has been left."""

    def __init__(self, source: SeekableSource[EntryT], entries: Sequence[EntryT]) -> None:
        self.problems: list[Problem] = []
        self._source = source
        self._entries = entries
        self._members: list[Member | None] = [None] * len(entries)

    def start(self, member_pass: MemberPass, plan: Plan) -> None:
        wanted = {index: entry for index, entry in enumerate(self._entries) if member_pass.wants(entry)}
        member_pass.pool.expect(sum(entry.stored_size for entry in wanted.values()))
        # A worker that is waiting takes the first job that it is offered.
        for batch in sorted(_batches(wanted), key=lambda batch: batch.cost, reverse=True):
            job = functools.partial(self._read_batch, batch.indexes, member_pass, plan)
            python_cost = len(batch.indexes) * _MEMBER_COST
            member_pass.pool.submit(job, cost=batch.cost, holds_gil=python_cost > batch.cost // _GIL_SHARE)

    def members(self) -> list[Member]:
        """One for each entry, read or not."""
        pairs = zip(self._members, self._entries, strict=True)
        return [member or unread_member(entry) for member, entry in pairs]

    def _read_batch(self, indexes: list[int], member_pass: MemberPass, plan: Plan) -> None:
        with self._source.open(member_pass.pool.advance) as reader:
            for index in indexes:
                entry = self._entries[index]
                try:
                    self._members[index] = member_pass.read(reader, entry, plan, self.problems)
                except Malformed as error:
                    self.problems.append(Problem.of(error, "bytes", entry.name))


def in_order(problems: Iterable[Problem]) -> tuple[Problem, ...]:
    """Without repeats, and in an order that does not depend on which thread came first."""
    return tuple(
        sorted(set(problems), key=lambda problem: (problem.member or "", problem.layer, problem.reason))
    )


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
