"""Say what a file is, when it is not what its name claims."""

import re

_SIGNATURES = (
    (b"version https://git-lfs", "a Git LFS pointer"),
    (b"PK\x03\x04", "a ZIP archive"),
    (b"\x1f\x8b", "a gzip file"),
    (b"BZh", "a bzip2 file"),
    (b"\xfd7zXZ", "an xz file"),
    (b"\x28\xb5\x2f\xfd", "a zstd file"),
    (b"\x7fELF", "an ELF binary"),
)
_BINARY_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")


def is_text(head: bytes) -> bool:
    return not _BINARY_BYTE.search(head, 0, 1024)


def describe(head: bytes) -> str:
    if not head:
        return "empty"
    head = head.removeprefix(b"\xef\xbb\xbf")
    if known := next((name for signature, name in _SIGNATURES if head.startswith(signature)), None):
        return known
    if head[257:262] == b"ustar":
        return "an uncompressed tar file"
    if head[:1024].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "an HTML page"
    return "plain text" if is_text(head) else "data of no known kind"
