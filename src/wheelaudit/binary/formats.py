"""Tell by its first bytes what a member is, and hand it to that format's reader."""

import re
from typing import TYPE_CHECKING, Literal

from wheelaudit.binary import sniff, wasm
from wheelaudit.binary.device_code.reader import Collector
from wheelaudit.binary.macho.codesign import PageHashes
from wheelaudit.binary.model import Binary, MemberKind
from wheelaudit.binary.view import View
from wheelaudit.errors import Malformed
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.policy.platforms import BinaryFormat

if TYPE_CHECKING:
    from wheelaudit.binary.elf.cpu import EvexScreen

_MAGIC_SIZE = 4
_ELF_MAGIC = b"\x7fELF"
_DOS_MAGIC = b"MZ"
_MACHO_MAGICS = (
    b"\xfe\xed\xfa\xce",  # Big-endian, 32 and 64 bits.
    b"\xfe\xed\xfa\xcf",
    b"\xce\xfa\xed\xfe",  # Little-endian.
    b"\xcf\xfa\xed\xfe",
    b"\xca\xfe\xba\xbe",  # Fat.
    b"\xca\xfe\xba\xbf",
)
_AIX_MAGICS = (b"\x01\xdf", b"\x01\xf7", b"<bigaf>")

_EXTENSION_NAME = re.compile(r"\.(pyd|(abi3|cpython-|pypy\d)[\w-]*\.so)$", re.IGNORECASE)
_LINK_TARGET = re.compile(rb"[\w./+@-]+\.(so[\d.]*|dylib)")
_LONGEST_LINK = 511
# Where an ELF header has e_shoff and e_shnum.
_SECTION_TABLE_FIELDS_32 = (slice(32, 36), slice(48, 50))
_SECTION_TABLE_FIELDS_64 = (slice(40, 48), slice(60, 62))


NameClaim = Literal["", "library", "extension"]


def claim_of(name: str) -> NameClaim:
    """All that a member's name adds to its bytes, in telling what it is."""
    if not LIBRARY_NAME.search(name):
        return ""
    return "extension" if _EXTENSION_NAME.search(name) else "library"


def format_of(head: bytes, name: str = "") -> BinaryFormat | None:
    """The format that a file's first bytes claim. Only its reader can tell whether they are right.

    WebAssembly counts only under a library's name. A `.wasm` file is data, for a browser or a runtime.
    """
    if head.startswith(_ELF_MAGIC):
        return "elf"
    if head.startswith(_MACHO_MAGICS):
        return "macho"
    if head.startswith(_DOS_MAGIC):
        return "pe"
    if head.startswith(wasm.MAGIC) and claim_of(name):
        return "wasm"
    return None


def needs_first_pass(head: bytes) -> bool:
    """Whether a file must be fed to its `FirstPass` even if it is cheap to read at any place.

    That is so for an ELF file with no section table, since nothing else says where its device code is.
    """
    if not head.startswith(_ELF_MAGIC):
        return False
    fields = _SECTION_TABLE_FIELDS_64 if head.startswith(_ELF_MAGIC + b"\2") else _SECTION_TABLE_FIELDS_32
    return any(not any(head[field]) for field in fields)


class FirstPass:
    """What is gathered while a large binary streams by, to spare inflating it again."""

    def __init__(self, form: BinaryFormat, size: int) -> None:
        self.pages = PageHashes()
        self.collector = Collector(size)
        self._consumers = [self.pages.feed if form == "macho" else self.collector.feed]
        self.screen: EvexScreen | None = None
        if form == "elf":
            from wheelaudit.binary.elf import cpu  # See `read_binary`.

            self.screen = cpu.EvexScreen()
            self._consumers.append(self.screen.feed)

    def feed(self, piece: bytes) -> None:
        for consume in self._consumers:
            consume(piece)


def read_binary(
    form: BinaryFormat,
    view: View,
    first_pass: FirstPass,
    *,
    device_code: bool = True,
    instructions: bool = True,
) -> Binary | MemberKind | None:
    """The binary's facts, or its kind if no loader takes it, or None if it only began like a binary."""
    collected = first_pass.collector.collected if device_code else None
    # Each reader's library takes 10 ms or more to import, and most runs meet one format or none.
    if form == "elf":
        from wheelaudit.binary.elf.reader import read_elf

        return read_elf(view, collected, first_pass.screen if instructions else None)
    if form == "macho":
        from wheelaudit.binary.macho.reader import read_macho

        return read_macho(view, first_pass.pages)
    if form == "wasm":
        return wasm.read_wasm(view)
    if not sniff.has_pe_header(view):
        return None
    from wheelaudit.binary.pe.reader import read_pe

    return read_pe(view, collected)


def read_for_linking(form: BinaryFormat, view: View) -> Binary | MemberKind | None:
    """As `read_binary`, for a dependency: only its images' libraries, search paths and symbols are complete."""
    if form == "elf":
        from wheelaudit.binary.elf.reader import read_elf_for_linking

        return read_elf_for_linking(view)
    if form == "macho":
        from wheelaudit.binary.macho.reader import read_macho_for_linking

        return read_macho_for_linking(view)
    if form == "wasm":
        return wasm.read_wasm(view)
    if not sniff.has_pe_header(view):
        return None
    from wheelaudit.binary.pe.reader import read_pe_for_linking

    return read_pe_for_linking(view)


def classify_other(name: str, head: bytes) -> MemberKind:
    """The kind of a member that is no binary. Raises `Malformed` if its name says that it should be one."""
    if head.startswith(sniff.ARCHIVE_MAGIC):
        return "static-library"
    claim = claim_of(name)
    if not claim or head.startswith(_AIX_MAGICS):
        return ""
    return _classify_false_library(claim, head)


def _classify_false_library(claim: NameClaim, head: bytes) -> MemberKind:
    """Text may bear a library's name, as a linker script does, but not an extension module's."""
    if head.startswith(_DOS_MAGIC) and not sniff.is_text(head):
        raise Malformed("cut short or damaged: its PE header is missing")
    if 0 < len(head) < _MAGIC_SIZE:
        raise Malformed("cut short inside its first bytes")
    description = sniff.describe(head)
    if description != sniff.PLAIN_TEXT or claim == "extension":
        raise Malformed(f"it is {description}")
    if len(head) <= _LONGEST_LINK and _LINK_TARGET.fullmatch(head):
        return "link-text"
    return ""
