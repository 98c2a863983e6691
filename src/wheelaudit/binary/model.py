"""What a library or program says about itself, in whichever format."""

from typing import Literal, NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.binary.symbols import Symbols
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.words import VersionTuple

MemberKind = Literal["", "static-library", "debug-file", "private-key", "link-text", "special"]


class Need(NamedTuple):
    name: str
    optional: bool = False  # Weak or delay-loaded.
    reexported: bool = False  # Its exports count as this image's: LC_REEXPORT_DYLIB, or an ELF filter.


class RepeatedCommand(NamedTuple):
    """A Mach-O load command that occurs more than once with the same value."""

    command: Literal["LC_RPATH", "LC_LOAD_DYLIB"]
    value: str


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
    symbols: Symbols = Symbols()
    signed: bool = False
    # ELF
    libc: Literal["", "glibc", "musl"] = ""
    version_needs: tuple[VersionNeed, ...] = ()
    segments: tuple[Segment, ...] = ()
    stack: Literal["plain", "executable", "unstated"] = "plain"
    static_tls: int = 0  # Bytes of its own thread storage, if it uses the initial-exec model on them.
    x86_level: int = 1  # The level that its note says is needed.
    x86_level_used: int = 1  # The level that its note says some of its code uses.
    dispatches_by_cpu: bool = False  # Looked for only where the used level is 3 or more.
    fast_math: bool = False
    # Mach-O
    minimum_os: VersionTuple = ()
    sdk: VersionTuple = ()
    flat_namespace: bool = False
    repeated_commands: tuple[RepeatedCommand, ...] = ()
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
    numpy_major: int | None = None  # Of the NumPy headers that an extension module was built against.
