"""Verify the page hashes of a Mach-O code signature, as the kernel does when it maps a page."""

import hashlib
from collections.abc import Iterator

from wheelaudit.binary.view import Window, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB, MIB

_EMBEDDED_SIGNATURE, _CODE_DIRECTORY = 0xFADE0CC0, 0xFADE0C02
_DIRECTORY_SLOTS = (0, *range(0x1000, 0x1005))
_ALGORITHMS = {1: "sha1", 3: "sha256", 2: "sha256", 4: "sha384"}  # Weakest first; the kernel takes the last.
_USUAL_PAGE = 4 * KIB
_DIGEST_SIZE = 32


class PageHashes:
    """SHA-256 of each 4 KiB page, taken during the one pass in the hope that the signature uses them."""

    def __init__(self) -> None:
        self._digests = bytearray()
        self._rest = b""

    def feed(self, piece: bytes) -> None:
        data = memoryview(self._rest + piece)
        whole = len(data) - len(data) % _USUAL_PAGE
        pages = (data[at : at + _USUAL_PAGE] for at in range(0, whole, _USUAL_PAGE))
        self._digests += b"".join([hashlib.sha256(page).digest() for page in pages])
        self._rest = bytes(data[whole:])

    def known(self, offset: int, length: int, algorithm: str) -> bytes:
        if offset % _USUAL_PAGE or (length, algorithm) != (_USUAL_PAGE, "sha256"):
            return b""
        at = offset // _USUAL_PAGE * _DIGEST_SIZE
        return bytes(self._digests[at : at + _DIGEST_SIZE])


def signature_fault(view: Window, offset: int, size: int, pages: PageHashes) -> str:
    """Why the signature is invalid, or nothing."""
    require_inside(view, offset, size, "signature")
    try:
        blob = Window(view, offset, size)
        directories = sorted(_directories(blob))
        if not directories:
            raise Malformed
        return _compare_pages(view, blob, directories[-1][1], offset, pages)
    except Malformed:
        return "the signature is damaged"


def _directories(blob: Window) -> Iterator[tuple[int, int]]:
    """The strength and place of each code directory."""
    magic, _, count = unpack_at(blob, ">3I", 0)
    if magic != _EMBEDDED_SIGNATURE or count > 64:
        return
    for slot, at in unpack_table(blob, ">2I", 12, count):
        if slot in _DIRECTORY_SLOTS:
            magic, kind = unpack_at(blob, ">I33xB", at)
            if magic == _CODE_DIRECTORY and kind in _ALGORITHMS:
                yield list(_ALGORITHMS).index(kind), at


def _compare_pages(view: Window, blob: Window, at: int, code_end: int, pages: PageHashes) -> str:
    hashes_at, count, limit, width, kind, page_bits = unpack_at(blob, ">16xI8x2I2BxB", at)
    page_size, algorithm = 1 << page_bits, _ALGORITHMS[kind]
    if (
        not _USUAL_PAGE <= page_size <= MIB
        or width < 20
        or limit > code_end
        or count != -(-limit // page_size)
    ):
        raise Malformed
    wrong = []
    for number, (stated,) in enumerate(unpack_table(blob, f"{width}s", at + hashes_at, count)):
        start = number * page_size
        length = min(page_size, limit - start)
        actual = pages.known(view.start + start, length, algorithm)
        if (actual or hashlib.new(algorithm, view.read(start, length)).digest())[:width] != stated:
            wrong.append(number)
    if not wrong:
        return ""
    others = f", nor do {len(wrong) - 1:,} more" if len(wrong) > 1 else ""
    return f"page {wrong[0]} of {count:,} does not match its hash{others}"
