"""Verify the page hashes of a Mach-O code signature, as the kernel does when it maps a page."""

import hashlib
import struct
from typing import NamedTuple

from wheelaudit.binary.view import Window, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, MIB

_CSMAGIC_EMBEDDED_SIGNATURE = 0xFADE0CC0
_CSMAGIC_CODEDIRECTORY = 0xFADE0C02
_DIRECTORY_SLOTS = (0, *range(0x1000, 0x1005))  # The first, and the five alternatives.
_SUPERBLOB_HEADER_SIZE = 12
_MOST_BLOBS = 64
_ALGORITHMS = {1: "sha1", 3: "sha256", 2: "sha256", 4: "sha384"}  # By hash type, weakest first.
_SHORTEST_HASH = 20
_USUAL_PAGE_SIZE = 4 * KIB
_LARGEST_PAGE_SIZE = MIB
_SHA256_SIZE = 32


class PageHashes:
    """SHA-256 of each 4 KiB page, taken during the one pass in the hope that the signature uses them."""

    def __init__(self) -> None:
        self._digests = bytearray()
        self._partial_page = b""

    def feed(self, piece: bytes) -> None:
        data = memoryview(self._partial_page + piece)
        end = len(data) - len(data) % _USUAL_PAGE_SIZE
        self._digests += b"".join(_hash_pages(data[:end], _USUAL_PAGE_SIZE, "sha256"))
        self._partial_page = bytes(data[end:])

    def digests(self, view: Window, size: int, page_size: int, algorithm: str) -> list[bytes]:
        """The hash of each page at the start of a slice. Only those that the pass did not take are read again."""
        digests = []
        first_page, misalignment = divmod(view.start, _USUAL_PAGE_SIZE)
        if not misalignment and (page_size, algorithm) == (_USUAL_PAGE_SIZE, "sha256"):
            taken = self._digests[first_page * _SHA256_SIZE : (first_page + size // page_size) * _SHA256_SIZE]
            digests = [digest for (digest,) in struct.iter_unpack(f"{_SHA256_SIZE}s", taken)]
        for start in range(len(digests) * page_size, size, _LARGEST_PAGE_SIZE):
            data = view.read(start, min(_LARGEST_PAGE_SIZE, size - start))
            digests += _hash_pages(memoryview(data), page_size, algorithm)
        return digests


def _hash_pages(data: memoryview, page_size: int, algorithm: str) -> list[bytes]:
    new = getattr(hashlib, algorithm)
    return [new(data[start : start + page_size]).digest() for start in range(0, len(data), page_size)]


class _CodeDirectory(NamedTuple):
    hashes_offset: int  # In the signature.
    page_count: int
    code_size: int
    hash_size: int
    hash_type: int
    page_size: int


def signature_fault(view: Window, offset: int, size: int, pages: PageHashes) -> str | None:
    """Why the signature at this place in the slice is invalid, or None."""
    require_inside(view, offset, size, "signature")
    signature = Window(view, offset, size)
    try:
        directory = _strongest_directory(signature)
        _require_consistent(directory, code_end=offset)
        wrong = _wrong_pages(view, signature, directory, pages)
    except Malformed:
        return "the signature is damaged"
    if not wrong:
        return None
    fault = f"page {wrong[0]} of {directory.page_count:,} does not match its hash"
    if len(wrong) > 1:
        fault += f", nor do {len(wrong) - 1:,} more"
    return fault


def _strongest_directory(signature: Window) -> _CodeDirectory:
    """The one that the kernel takes."""
    magic, _, count = unpack_at(signature, ">3I", 0)
    if magic != _CSMAGIC_EMBEDDED_SIGNATURE or count > _MOST_BLOBS:
        raise Malformed("it is no embedded signature")
    by_hash_type = {}
    for slot, offset in unpack_table(signature, ">2I", _SUPERBLOB_HEADER_SIZE, count):
        if slot not in _DIRECTORY_SLOTS:
            continue
        fields = unpack_at(signature, ">I12xI8x2I2BxB", offset)
        magic, hashes_offset, page_count, code_size, hash_size, hash_type, page_bits = fields
        if magic == _CSMAGIC_CODEDIRECTORY:
            by_hash_type[hash_type] = _CodeDirectory(
                hashes_offset=offset + hashes_offset,
                page_count=page_count,
                code_size=code_size,
                hash_size=hash_size,
                hash_type=hash_type,
                page_size=1 << page_bits,
            )
    for hash_type in reversed(_ALGORITHMS):
        if hash_type in by_hash_type:
            return by_hash_type[hash_type]
    raise Malformed("it has no code directory")


def _require_consistent(directory: _CodeDirectory, code_end: int) -> None:
    if not _USUAL_PAGE_SIZE <= directory.page_size <= _LARGEST_PAGE_SIZE:
        raise Malformed("its page size is unusable")
    if directory.hash_size < _SHORTEST_HASH:
        raise Malformed("its hashes are too short")
    page_starts = range(0, directory.code_size, directory.page_size)
    if directory.code_size > code_end or directory.page_count != len(page_starts):
        raise Malformed("its hashes do not cover the code")


def _wrong_pages(view: Window, signature: Window, directory: _CodeDirectory, pages: PageHashes) -> list[int]:
    algorithm = _ALGORITHMS[directory.hash_type]
    hashes = unpack_table(signature, f"{directory.hash_size}s", directory.hashes_offset, directory.page_count)
    digests = pages.digests(view, directory.code_size, directory.page_size, algorithm)
    size = directory.hash_size
    return [number for number, (stated,) in enumerate(hashes) if digests[number][:size] != stated]
