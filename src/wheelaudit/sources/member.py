"""The one pass over a member, which yields its CRC, its digests and the facts of each reader."""

import hashlib
from collections.abc import Callable, Mapping
from typing import NamedTuple

from zlib_ng import zlib_ng

from wheelaudit.binary.formats import FirstPass, classify_other, format_of, needs_first_pass, read_binary
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.binary.view import BytesView, View, read_up_to
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.problems import Problem
from wheelaudit.python.source import Source as PythonSource
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Cancelled, Pool
from wheelaudit.sources.source import Entry, EntryT, Overlap, Reader

IN_MEMORY_SIZE = 2 * MIB

_HEAD_SIZE = KIB

# None for a member that only began like a binary.
Parsed = Binary | MemberKind | None


class Plan(NamedTuple):
    """What is wanted of some members of one source, besides what is found out about them all. By name."""

    algorithms: Mapping[str, str] = {}  # Where RECORD uses another than SHA-256.
    python_files: Mapping[str, Entry] = {}


class Identity(NamedTuple):
    kind: MemberKind = ""
    binary: Binary | None = None


class FullPass:
    """Reads every byte of every member. One serves a whole run, so that identical files are parsed once."""

    def __init__(self, pool: Pool, *, device_code: bool = True) -> None:
        self.pool = pool
        self._device_code = device_code
        # By SHA-256.
        self._parsed: dict[bytes, Parsed] = {}
        self._python_files: dict[bytes, PythonSource] = {}

    def wants(self, entry: Entry) -> bool:
        return True

    def read(self, reader: Reader[EntryT], entry: EntryT, plan: Plan, problems: list[Problem]) -> Member:
        """Raises `Malformed` if the bytes cannot be had. A binary that cannot be parsed adds to `problems`."""
        algorithm = plan.algorithms.get(entry.name, "sha256")
        read = self._read_large if entry.size > IN_MEMORY_SIZE else self._read_small
        try:
            sha256, record_digest, identity = read(reader, entry, algorithm, problems)
        except Overlap:
            return unread_member(entry)  # The source notes it as an irregularity.

        python = None
        if plan.python_files.get(entry.name) is entry:
            python = self._python_files.get(sha256) or self._python_files.setdefault(
                sha256, reader.keep(entry)
            )
        return Member(
            name=entry.name,
            size=entry.size,
            stored_size=entry.stored_size,
            sha256=sha256,
            record_digest=record_digest,
            kind=identity.kind,
            binary=identity.binary,
            executable=entry.executable,
            python=python,
        )

    def _read_small(
        self, reader: Reader[EntryT], entry: EntryT, algorithm: str, problems: list[Problem]
    ) -> tuple[bytes, bytes, Identity]:
        data = read_checked(reader, entry)
        sha256 = hashlib.sha256(data).digest()
        record_digest = sha256 if algorithm == "sha256" else hashlib.new(algorithm, data).digest()
        view = BytesView(data)

        def parse(form: BinaryFormat) -> Parsed:
            first_pass = FirstPass(form, len(data))
            if needs_first_pass(data):
                first_pass.feed(data)
            return self._parse_once(sha256, form, view, first_pass)

        return sha256, record_digest, identify(entry.name, view, parse, problems)

    def _read_large(
        self, reader: Reader[EntryT], entry: EntryT, algorithm: str, problems: list[Problem]
    ) -> tuple[bytes, bytes, Identity]:
        tally = _Tally(entry, algorithm)
        with reader.open_large(entry) as view:
            with self.pool.relay(tally.add) as hand_over:
                for piece in view.pieces():
                    hand_over(piece)
                    del piece  # So that the next one can grow in place.
            require_crc(entry, tally.crc)
            sha256 = tally.hashes["sha256"].digest()

            def parse(form: BinaryFormat) -> Parsed:
                return self._parse_once(sha256, form, view, tally.first_pass or FirstPass(form, entry.size))

            identity = identify(entry.name, view, parse, problems)
        return sha256, tally.hashes[algorithm].digest(), identity

    def _parse_once(self, sha256: bytes, form: BinaryFormat, view: View, first_pass: FirstPass) -> Parsed:
        if sha256 not in self._parsed:
            self._parsed[sha256] = read_binary(form, view, first_pass, device_code=self._device_code)
        return self._parsed[sha256]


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
    name: str, view: View, parse: Callable[[BinaryFormat], Parsed], problems: list[Problem]
) -> Identity:
    """What a member is. `parse` is called if it begins like a binary, and a failure is added to `problems`."""
    try:
        head = read_up_to(view, 0, _HEAD_SIZE)
        form = format_of(head, name)
        parsed = parse(form) if form else None
        if isinstance(parsed, Binary):
            return Identity(binary=parsed)
        return Identity(classify_other(name, head) if parsed is None else parsed)
    except (Malformed, OverLimit) as error:
        problems.append(Problem.of(error, "binary", name))
    except (Cancelled, OSError, MemoryError):
        raise
    except Exception as error:  # A reader's own fault must not hide the findings on other members.
        problems.append(Problem("binary", f"its reader failed with {error!r}", name))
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
