"""What a library or program says about itself, in whichever format."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.policy.platforms import BinaryFormat
from wheelaudit.policy.providers import is_python
from wheelaudit.words import VersionTuple

MAIN_PROGRAM = "<main program>"  # The `library` of a Mach-O import that only the host program can supply.

_ORDINAL = re.compile(r"#([0-9]{1,10})")

MemberKind = Literal["", "static-library", "debug-file", "possible-secret", "link-text", "special"]
Libc = Literal["", "glibc", "musl"]
Stack = Literal["plain", "executable", "unstated"]


def parse_ordinal(name: str) -> int | None:
    """The number in a name such as "#12", by which a PE file imports or forwards without a name."""
    match = _ORDINAL.fullmatch(name)
    return int(match[1]) if match else None


class Import(NamedTuple):
    """A symbol that the loader must find elsewhere.

    The name is as the compiler mangled it, without Mach-O's leading underscore. A PE ordinal is "#12".
    """

    name: str
    library: str = ""  # As its `Need` spells it. Empty where any loaded image may supply the symbol.
    version: str = ""
    weak: bool = False  # The image loads without it.

    @property
    def is_ordinal(self) -> bool:
        return parse_ordinal(self.name) is not None


class Forward(NamedTuple):
    """Where an export really is."""

    library: str
    name: str


class Exports:
    """What an image defines. This base defines nothing; each format answers from its own tables."""

    versions: frozenset[str] = frozenset()  # ELF version definitions, without the file's own name.

    def defines(self, name: str, version: str = "") -> bool:
        """Whether the loader would bind an import to this image. A forwarded name counts."""
        return False

    def starting_with(self, prefix: str) -> Iterator[str]:
        """Each exported name with this prefix, once. It may search the whole table, so ask sparingly."""
        return iter(())

    @property
    def has_forwarders(self) -> bool:
        """Whether it is a DLL that passes names on to others, which its import table need not list."""
        return False

    def forwarded(self, name: str) -> Forward | None:
        """Where a PE forwarder or a Mach-O re-exported name leads."""
        return None


NO_EXPORTS = Exports()


class Symbols(NamedTuple):
    imports: Sequence[Import] = ()
    exports: Exports = NO_EXPORTS


class Need(NamedTuple):
    """A library that an image asks the loader for."""

    name: str
    optional: bool = False  # Weak or delay-loaded.
    reexported: bool = False  # Its exports count as this image's: LC_REEXPORT_DYLIB, or an ELF filter.


CommandFaultKind = Literal[
    "repeated-rpath",
    "repeated-library",
    "repeated-segment",
    "no-uuid",
    "no-library",
    "no-install-name",
    "stray-install-name",
    "text-permissions",
    "data-permissions",
    "linkedit-permissions",
    "writable-constants",
]


class CommandFault(NamedTuple):
    """Something in a Mach-O file's load commands that dyld refuses, if the file's SDK is new enough."""

    kind: CommandFaultKind
    value: str = ""  # The path or the segment.


class VersionNeed(NamedTuple):
    """A symbol version that an ELF file requires of a library, and the imports that have it."""

    library: str
    version: str
    symbols: tuple[str, ...]


class Segment(NamedTuple):
    """A PT_LOAD segment."""

    offset: int
    address: int
    alignment: int


class NumpyUse(NamedTuple):
    """What an extension module asks of NumPy when it starts."""

    major: int | None = None  # Of NumPy's headers. A build against 2 also works with 1, but not the reverse.
    c_api: VersionTuple = ()  # The first release with the C API version that it insists on.
    array_size: int = 0  # The bytes that it expects an array to have, where old releases have fewer.
    old_pybind11: bool = False  # That of pybind11 before 2.12, which misreads NumPy 2's dtypes.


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
    symbols: Symbols = Symbols()
    signed: bool = False
    compiler: Literal["cython", "mypyc"] | None = None  # Of an extension module.
    # Modules that it certainly imports when it starts. Not all of them.
    compiled_imports: tuple[str, ...] = ()
    numpy: NumpyUse = NumpyUse()
    # ELF
    libc: Libc = ""
    version_needs: tuple[VersionNeed, ...] = ()
    segments: tuple[Segment, ...] = ()
    stack: Stack = "plain"
    static_tls: int = 0  # Bytes of its own thread storage, if it uses the initial-exec model on them.
    x86_level: int = 1  # The level that its note says is needed.
    x86_level_used: int = (
        1  # The level that some of its code uses: by its note, or 4 where AVX-512 was found.
    )
    may_use_avx512: bool = (
        False  # Some bytes look like it, and this host has no disassembler to confirm them.
    )
    dispatches_by_cpu: bool = False  # Looked for only where it may use level 3 or more.
    fast_math: bool = False
    # Mach-O
    minimum_os: VersionTuple = ()
    sdk: VersionTuple = ()
    flat_namespace: bool = False
    command_faults: tuple[CommandFault, ...] = ()
    signature_fault: str | None = None
    # PE
    linker_version: VersionTuple = ()
    file_version: VersionTuple = ()

    @property
    def c_imports(self) -> tuple[str, ...]:
        """The strong imports whose names are not mangled. For PE, only those from Python's DLL."""
        imports = [symbol for symbol in self.symbols.imports if not symbol.weak]
        if self.format == "pe":
            pythons = {need.name for need in self.needs if is_python(need.name)}
            imports = [symbol for symbol in imports if symbol.library in pythons and not symbol.is_ordinal]
        return self._unmangled(symbol.name for symbol in imports)

    @property
    def c_exports(self) -> tuple[str, ...]:
        """The exports whose names are not mangled. It lists them all: for one name, ask `symbols.exports`."""
        return self._unmangled(self.symbols.exports.starting_with(""))

    def _unmangled(self, names: Iterable[str]) -> tuple[str, ...]:
        mangled = "?" if self.format == "pe" else "_Z"
        return tuple(dict.fromkeys(name for name in names if not name.startswith(mangled)))


class Binary(NamedTuple):
    """One file. Only a fat Mach-O file has several images."""

    images: tuple[Image, ...]
    device_code: tuple[DeviceCode, ...] = ()
    build_id: str = ""
    debug_bytes: int = 0
    code_ranges: tuple[tuple[int, int], ...] = ()  # Offsets and sizes that repair tools leave alone.
