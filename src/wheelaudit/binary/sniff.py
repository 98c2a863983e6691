"""Say what a file is, when it is not what its name claims."""

import codecs
import re

from wheelaudit.binary.view import View, unpack_at

ARCHIVE_MAGIC = b"!<arch>\n"
PLAIN_TEXT = "plain text"

_SIGNATURES = {
    b"version https://git-lfs": "a Git LFS pointer",
    b"PK\x03\x04": "a ZIP archive",
    b"\x1f\x8b": "a gzip file",
    b"BZh": "a bzip2 file",
    b"\xfd7zXZ": "an xz file",
    b"\x28\xb5\x2f\xfd": "a zstd file",
    b"\x7fELF": "an ELF binary",
}
_CONTROL_BYTE = re.compile(rb"[\x00-\x08\x0e-\x1a\x1c-\x1f]")
_SNIFFED_SIZE = 1024
_TAR_MAGIC_OFFSET = 257
_DOS_HEADER_SIZE = 0x40
_PE_POINTER_OFFSET = 0x3C
_PE_MAGIC = b"PE\0\0"


def is_text(head: bytes) -> bool:
    return not _CONTROL_BYTE.search(head, 0, _SNIFFED_SIZE)


def describe(head: bytes) -> str:
    """What a file with these first bytes is, to follow "it is"."""
    if not head:
        return "empty"
    head = head.removeprefix(codecs.BOM_UTF8)
    for signature, description in _SIGNATURES.items():
        if head.startswith(signature):
            return description
    if head.startswith(b"ustar", _TAR_MAGIC_OFFSET):
        return "an uncompressed tar file"
    if head[:_SNIFFED_SIZE].lstrip().lower().startswith((b"<!doctype html", b"<html")):
        return "an HTML page"
    return PLAIN_TEXT if is_text(head) else "data of no known kind"


def has_pe_header(view: View) -> bool:
    """For a file that begins with MZ, as text and DOS programs may too."""
    if view.size < _DOS_HEADER_SIZE:
        return False
    end = pe_header_offset(view)
    return end <= view.size and view.read(end - len(_PE_MAGIC), len(_PE_MAGIC)) == _PE_MAGIC


def pe_header_offset(view: View) -> int:
    """Where the file header begins, after the magic."""
    (offset,) = unpack_at(view, "<I", _PE_POINTER_OFFSET)
    return int(offset) + len(_PE_MAGIC)
