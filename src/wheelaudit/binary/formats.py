"""Tell by its first bytes what a member is, and hand it to that format's reader."""

import re

from wheelaudit.binary import sniff
from wheelaudit.binary.device_code.collector import Collector
from wheelaudit.binary.macho.codesign import PageHashes
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.binary.view import View
from wheelaudit.errors import Malformed
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.policy.platforms import BinaryFormat

_MACHO_MAGICS = ("feedface", "feedfacf", "cefaedfe", "cffaedfe", "cafebabe", "cafebabf")
_FORMATS: dict[bytes, BinaryFormat] = {b"\x7fELF": "elf"}
_FORMATS |= {bytes.fromhex(magic): "macho" for magic in _MACHO_MAGICS}
_EXTENSION_NAME = re.compile(r"\.(pyd|(abi3|cpython-|pypy\d)[\w-]*\.so)$", re.IGNORECASE)
_OTHER_LOADABLE = (b"\0asm", b"\x01\xdf", b"\x01\xf7", b"<bigaf>")  # WebAssembly and AIX.


def format_of(head: bytes) -> BinaryFormat | None:
    return "pe" if head.startswith(b"MZ") else _FORMATS.get(head[:4])


class FirstPass:
    """What is gathered while a large binary streams by, to spare inflating it again."""

    def __init__(self, form: BinaryFormat, size: int) -> None:
        self.pages, self.collector = PageHashes(), Collector(size)
        self.feed = self.pages.feed if form == "macho" else self.collector.feed


def read_binary(form: BinaryFormat, view: View, first_pass: FirstPass) -> Binary | MemberKind | None:
    """None if the member only began like a binary. Each reader is imported when first needed."""
    if form == "elf":
        from wheelaudit.binary.elf.reader import read_elf

        return read_elf(view, first_pass.collector.collected)
    if form == "macho":
        from wheelaudit.binary.macho.reader import read_macho

        return read_macho(view, first_pass.pages)
    from wheelaudit.binary.pe.reader import is_pe, read_pe

    return (read_pe(view, first_pass.collector.collected) or "") if is_pe(view) else None


def classify_other(name: str, head: bytes) -> MemberKind:
    """For a member that is no binary. Raises `Malformed` if its name says that it should be one."""
    if head.startswith(b"!<arch>\n"):
        return "static-library"
    if head.startswith(b"-----BEGIN ") and b"PRIVATE KEY" in head[:64]:
        return "private-key"
    if not LIBRARY_NAME.search(name) or head.startswith(_OTHER_LOADABLE):
        return ""
    if head.startswith(b"MZ") and not sniff.is_text(head):
        raise Malformed("cut short or damaged: its PE header is missing")
    if 0 < len(head) < 4:
        raise Malformed("cut short inside its first bytes")
    what = sniff.describe(head)
    if what != "plain text" or _EXTENSION_NAME.search(name):
        raise Malformed(f"it is {what}")
    is_link = len(head) < 512 and re.fullmatch(rb"[\w./+@-]+\.(so[\d.]*|dylib)", head)
    return "link-text" if is_link else ""
