"""The one pass over a member: in full, or only as far as linking against it needs."""

import hashlib
from collections.abc import Callable, Hashable
from typing import NamedTuple

from zlib_ng import zlib_ng

from wheelaudit.binary.formats import (
    FirstPass,
    claim_of,
    classify_other,
    format_of,
    needs_first_pass,
    read_binary,
    read_for_linking,
)
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.binary.view import BytesView, View, read_up_to, require_inside
from wheelaudit.errors import Malformed, OverLimit, ReadError
from wheelaudit.metadata.secrets import has_secret_marker
from wheelaudit.names import may_be_library
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Cancelled, Pool
from wheelaudit.sources.source import Entry, EntryT, LargeMember, Overlap, Plan, Reader
from wheelaudit.words import KIB, MIB

IN_MEMORY_SIZE = 2 * MIB

_HEAD_SIZE = KIB

# None for a member that only began like a binary.
Parsed = Binary | MemberKind | None

_WORTH_FINISHING = 16 * MIB  # With no more than this left to inflate, the CRC is checked after all.


class Identity(NamedTuple):
    kind: MemberKind = ""
    binary: Binary | None = None


# What came of reading a member: its SHA-256, its digest by RECORD's algorithm, and what it is.
_Learnt = tuple[bytes, bytes, Identity]
# That, for the members that a job has read and that others may be copies of.
Originals = dict[Hashable, _Learnt]


class FullPass:
    """Reads every byte of every member. One serves a whole run, so that identical files are parsed once."""

    hashes = True

    def __init__(self, pool: Pool) -> None:
        self.pool = pool
        # By SHA-256.
        self._parsed: dict[tuple[bytes, bool, bool], Parsed] = {}

    def wants(self, entry: Entry) -> bool:
        return True

    def read(
        self,
        reader: Reader[EntryT],
        entry: EntryT,
        plan: Plan,
        errors: list[ReadError],
        originals: Originals | None = None,
    ) -> Member:
        """Raises `Malformed` if the bytes cannot be had. A binary that cannot be parsed adds to `errors`."""
        try:
            if originals is None:
                sha256, record_digest, identity = self._read_bytes(reader, entry, plan, errors)
            else:
                sha256, record_digest, identity = self._read_once(reader, entry, plan, errors, originals)
        except Overlap:
            return unread_member(entry)  # The source notes it as an irregularity.

        return Member(
            name=entry.name,
            size=entry.size,
            stored_size=entry.stored_size,
            sha256=sha256,
            record_digest=record_digest,
            kind=identity.kind,
            binary=identity.binary,
            executable=entry.executable,
        )

    def _read_once(
        self, reader: Reader[EntryT], entry: EntryT, plan: Plan, errors: list[ReadError], originals: Originals
    ) -> _Learnt:
        """A copy of a member that was read without fault is not inflated."""
        key = (
            reader.fingerprint(entry),
            claim_of(entry.name),
            plan.algorithms.get(entry.name),
            plan.device_code,
            plan.instructions,
        )
        if learnt := originals.get(key):
            self.pool.advance(entry.stored_size)
            return learnt
        own_errors: list[ReadError] = []
        learnt = self._read_bytes(reader, entry, plan, own_errors)
        if own_errors:
            errors += own_errors
        else:
            originals[key] = learnt
        return learnt

    def _read_bytes(
        self, reader: Reader[EntryT], entry: EntryT, plan: Plan, errors: list[ReadError]
    ) -> _Learnt:
        read = self._read_large if entry.size > IN_MEMORY_SIZE else self._read_small
        return read(reader, entry, plan, errors)

    def _read_small(
        self, reader: Reader[EntryT], entry: EntryT, plan: Plan, errors: list[ReadError]
    ) -> _Learnt:
        algorithm = plan.algorithms.get(entry.name, "sha256")
        data = read_checked(reader, entry)
        sha256 = hashlib.sha256(data).digest()
        record_digest = sha256 if algorithm == "sha256" else hashlib.new(algorithm, data).digest()
        view = BytesView(data)

        def parse(form: BinaryFormat) -> Parsed:
            first_pass = FirstPass(form, len(data))
            if needs_first_pass(data):
                first_pass.feed(data)
            return self._parse_once(sha256, plan, form, view, first_pass)

        identity = identify(entry.name, view, parse, errors)
        is_installed = entry.is_plain_file  # It has been published already.
        if not identity.kind and not identity.binary and not is_installed and has_secret_marker(data):
            identity = Identity("possible-secret")
        return sha256, record_digest, identity

    def _read_large(
        self, reader: Reader[EntryT], entry: EntryT, plan: Plan, errors: list[ReadError]
    ) -> _Learnt:
        algorithm = plan.algorithms.get(entry.name, "sha256")
        tally = _Tally(entry, algorithm)
        with reader.open_large(entry) as view:
            with self.pool.relay(tally.add) as hand_over:
                for piece in view.pieces():
                    hand_over(piece)
                    del piece  # So that the next one can grow in place.
            require_crc(entry, tally.crc)
            sha256 = tally.hashes["sha256"].digest()

            def parse(form: BinaryFormat) -> Parsed:
                return self._parse_once(
                    sha256, plan, form, view, tally.first_pass or FirstPass(form, entry.size)
                )

            identity = identify(entry.name, view, parse, errors)
        return sha256, tally.hashes[algorithm].digest(), identity

    def _parse_once(
        self, sha256: bytes, plan: Plan, form: BinaryFormat, view: View, first_pass: FirstPass
    ) -> Parsed:
        key = (sha256, plan.device_code, plan.instructions)
        if key not in self._parsed:
            self._parsed[key] = read_binary(
                form, view, first_pass, device_code=plan.device_code, instructions=plan.instructions
            )
        return self._parsed[key]


class _Tally:
    """All that is worked out from a large member's pieces as they pass."""

    def __init__(self, entry: Entry, algorithm: str) -> None:
        self.crc = 0
        self.hashes = {name: hashlib.new(name) for name in ("sha256", algorithm)}
        self.first_pass: FirstPass | None = None
        self._entry = entry
        self._has_begun = False

    def add(self, piece: bytes) -> None:
        if not self._has_begun:
            self._has_begun = True
            self._begin(piece)
        if self._entry.crc is not None:
            self.crc = zlib_ng.crc32(piece, self.crc)
        for digest in self.hashes.values():
            digest.update(piece)
        if self.first_pass:
            self.first_pass.feed(piece)

    def _begin(self, head: bytes) -> None:
        form = format_of(head, self._entry.name)
        if form and (not self._entry.is_plain_file or needs_first_pass(head)):
            self.first_pass = FirstPass(form, self._entry.size)


def identify(
    name: str, view: View, parse: Callable[[BinaryFormat], Parsed], errors: list[ReadError]
) -> Identity:
    """What a member is. `parse` is called if it begins like a binary, and a failure is added to `errors`."""
    try:
        head = read_up_to(view, 0, _HEAD_SIZE)
        form = format_of(head, name)
        parsed = parse(form) if form else None
        if isinstance(parsed, Binary):
            return Identity(binary=parsed)
        return Identity(classify_other(name, head) if parsed is None else parsed)
    except (Malformed, OverLimit) as error:
        errors.append(ReadError.of(error, "binary", name))
    except (Cancelled, OSError, MemoryError):
        raise
    except Exception as error:  # A reader's own fault must not hide the findings on other members.
        errors.append(ReadError("binary", f"its reader failed with {error!r}", name))
    return Identity()


def read_checked(reader: Reader[EntryT], entry: EntryT) -> bytes:
    """A small member's bytes, which have the CRC that its source lists."""
    data = reader.read(entry)
    if entry.crc is not None:
        require_crc(entry, zlib_ng.crc32(data))
    return data


def require_crc(entry: Entry, crc: int) -> None:
    if entry.crc not in (crc, None):
        raise Malformed("a bad CRC")


def unread_member(entry: Entry) -> Member:
    return Member(entry.name, entry.size, entry.stored_size, executable=entry.executable)


class LinkingPass:
    """Hashes nothing, and leaves each library once its tables have been read."""

    hashes = False

    def __init__(self, pool: Pool, only_libraries: bool = True) -> None:
        self.pool = pool
        self._only_libraries = only_libraries

    def wants(self, entry: Entry) -> bool:
        return not self._only_libraries or may_be_library(entry.name)

    def read(
        self,
        reader: Reader[EntryT],
        entry: EntryT,
        plan: Plan,
        errors: list[ReadError],
        originals: Originals | None = None,
    ) -> Member:
        if entry.size <= IN_MEMORY_SIZE:
            identity = _identify(entry, BytesView(read_checked(reader, entry)), errors)
        else:
            with reader.open_large(entry) as member:
                if entry.is_plain_file:
                    identity = _identify(entry, member, errors)
                else:
                    view = _OnDemand(member)
                    identity = _identify(entry, view, errors)
                    if view.size - view.reached <= _WORTH_FINISHING:
                        view.inflate_to(view.size + 1)
                        require_crc(entry, view.crc)
        return unread_member(entry)._replace(kind=identity.kind, binary=identity.binary)


def _identify(entry: Entry, view: View, errors: list[ReadError]) -> Identity:
    return identify(entry.name, view, lambda form: read_for_linking(form, view), errors)


class _OnDemand:
    """Makes the first pass over a member only as far as it is read."""

    def __init__(self, member: LargeMember) -> None:
        self.size = member.size
        self.reached = 0
        self.crc = 0
        self._member = member
        self._pieces = member.pieces()

    def read(self, offset: int, length: int) -> bytes:
        require_inside(self, offset, length)
        self.inflate_to(offset + length)
        return self._member.read(offset, length)

    def inflate_to(self, offset: int) -> None:
        while self.reached < offset and (piece := next(self._pieces, None)):
            self.crc = zlib_ng.crc32(piece, self.crc)
            self.reached += len(piece)
            del piece  # So that the next one can grow in place.
