"""What a library or program says about itself, in whichever format."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.words import VersionTuple

if TYPE_CHECKING:
    pass

MemberKind = Literal["", "static-library", "debug-file", "private-key", "link-text", "special"]


class Need(NamedTuple):
    name: str
    optional: bool = False  # Weak or delay-loaded.


class VersionNeed(NamedTuple):
    library: str
    version: str
    symbols: tuple[str, ...]


class Segment(NamedTuple):
    offset: int
    address: int
    alignment: int


class Image(NamedTuple):
    """An ELF or PE file, or one slice of a Mach-O file."""

    format: BinaryFormat
    system: str  # linux, android, freebsd, macos, ios, windows, ...
    arch: str  # In the words of that format's wheel tags.
    is_program: bool
    soname: str = ""
    needs: tuple[Need, ...] = ()
    rpath: tuple[str, ...] = ()
    rpath_inherited: bool = True  # False for DT_RUNPATH.
    c_imports: tuple[str, ...] = ()  # Not weak and not mangled. For PE, only those from Python's DLL.
    c_exports: tuple[str, ...] = ()  # Not mangled.
    signed: bool = False
    # ELF
    libc: Literal["", "glibc", "musl"] = ""
    version_needs: tuple[VersionNeed, ...] = ()
    segments: tuple[Segment, ...] = ()
    stack: Literal["plain", "executable", "unstated"] = "plain"
    x86_level: int = 1
    fast_math: bool = False
    # Mach-O
    minimum_os: VersionTuple = ()
    signature_fault: str = ""
    # PE
    linker_version: VersionTuple = ()
    file_version: VersionTuple = ()


class Binary(NamedTuple):
    images: tuple[Image, ...]
    device_code: tuple[DeviceCode, ...] = ()
    build_id: str = ""
    debug_bytes: int = 0
    code_ranges: tuple[tuple[int, int], ...] = ()  # Offsets and sizes that repair tools leave alone.
