"""One pass over one ZIP member, which yields its CRC, its digests and its binary facts."""

import hashlib
from collections.abc import Callable
from typing import BinaryIO

from zlib_ng import zlib_ng

from wheelaudit.binary.formats import FirstPass, classify_other, format_of, read_binary
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.binary.view import BytesView, View, read_up_to
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.problems import Problem
from wheelaudit.sizes import KIB, MIB
from wheelaudit.sources import zipdir
from wheelaudit.sources.inflate import Stream, inflate_whole
from wheelaudit.sources.model import Member
from wheelaudit.sources.pool import Cancelled, Pool
from wheelaudit.sources.snapshot_view import SnapshotView
from wheelaudit.sources.zipdir import Entry

IN_MEMORY_SIZE = 2 * MIB

Parsed = dict[bytes, Binary | MemberKind | None]


class _Tally:
    """All that is worked out from a large member's pieces as they pass."""

    def __init__(self, size: int, algorithm: str) -> None:
        self.crc, self.hashes = 0, [hashlib.new(name) for name in dict.fromkeys(("sha256", algorithm))]
        self.first_pass: FirstPass | None = None
        self._size, self._begun = size, False

    def add(self, piece: bytes) -> None:
        if not self._begun and (form := format_of(piece)):
            self.first_pass = FirstPass(form, self._size)
        self._begun = True
        self.crc = zlib_ng.crc32(piece, self.crc)
        for each in self.hashes:
            each.update(piece)
        if self.first_pass:
            self.first_pass.feed(piece)


class MemberReader:
    """Reads members from one open file, and notes their problems."""

    def __init__(self, file: BinaryIO, pool: Pool, parsed: Parsed, problems: list[Problem]) -> None:
        self._file, self._pool, self._problems = file, pool, problems
        self._parsed = parsed  # By SHA-256 and shared by the whole run: identical binaries are parsed once.

    def read(self, entry: Entry, algorithm: str) -> Member:
        try:
            start = zipdir.seek_data(self._file, entry, self._problems)
            if entry.size > IN_MEMORY_SIZE:
                return self._read_streaming(entry, start, algorithm)
            return self._read_whole(entry, start, algorithm)
        except zipdir.Overlap:
            self._problems.append(Problem("ambiguous", "overlap another member", entry.name))
        except Malformed as error:
            self._problems.append(Problem("corrupt", str(error), entry.name))
        return Member(entry.name, entry.size, entry.stored_size)

    def read_whole_file(self, name: str, size: int) -> Member:
        """For a file that stands alone, outside any archive."""
        return self._read_streaming(Entry(name, b"", 0, zipdir.STORED, None, size, size, 0), 0, "sha256")

    def _read_whole(self, entry: Entry, start: int, algorithm: str) -> Member:
        data = inflate_whole(self._file, entry, start)
        self._pool.advance(entry.stored_size)
        _require_crc(entry, zlib_ng.crc32(data))
        sha256 = hashlib.sha256(data).digest()
        digest = sha256 if algorithm == "sha256" else hashlib.new(algorithm, data).digest()

        def first_pass(form: BinaryFormat) -> FirstPass:
            gathered = FirstPass(form, len(data))
            if form == "elf":  # Which alone may lack a section table to say where the device code is.
                gathered.feed(data)
            return gathered

        return self._identify(entry, sha256, digest, BytesView(data), first_pass)

    def _read_streaming(self, entry: Entry, start: int, algorithm: str) -> Member:
        file, pool = self._file, self._pool
        view = SnapshotView(entry.size, lambda at: Stream(file, entry, start, at), lambda: pool.advance(0))
        stream, tally, reported = Stream(file, entry, start), _Tally(entry.size, algorithm), 0
        with pool.relay(tally.add) as hand_over:
            for piece in stream:
                pool.advance(stream.stored_offset - reported)
                reported = stream.stored_offset
                if piece:
                    view.record(piece, stream)
                    hand_over(piece)
                del piece  # See `Stream`.
        _require_crc(entry, tally.crc)
        digests = tally.hashes[0].digest(), tally.hashes[-1].digest()
        return self._identify(
            entry, *digests, view, lambda form: tally.first_pass or FirstPass(form, entry.size)
        )

    def _identify(
        self,
        entry: Entry,
        sha256: bytes,
        digest: bytes,
        view: View,
        first_pass: Callable[[BinaryFormat], FirstPass],
    ) -> Member:
        found: Binary | MemberKind | None = None
        try:
            head = read_up_to(view, 0, KIB)
            if form := format_of(head):
                if sha256 not in self._parsed:
                    self._parsed[sha256] = read_binary(form, view, first_pass(form))
                found = self._parsed[sha256]
            if found is None:
                found = classify_other(entry.name, head)
        except (Malformed, OverLimit) as error:
            self._problems.append(Problem.of(error, "binary", entry.name))
        except (Cancelled, OSError, MemoryError):
            raise
        except Exception as error:  # A reader's own fault must not hide the findings on other members.
            self._problems.append(Problem("binary", f"its reader failed with {error!r}", entry.name))
        if isinstance(found, Binary):
            return Member(entry.name, entry.size, entry.stored_size, sha256, digest, binary=found)
        return Member(entry.name, entry.size, entry.stored_size, sha256, digest, found or "")


def _require_crc(entry: Entry, crc: int) -> None:
    if entry.crc not in (crc, None):
        raise Malformed("a bad CRC")
