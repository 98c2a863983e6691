"""The names that system libraries define: glibc, GCC's runtime, zlib, musl, and macOS's own."""

import functools
import re
from collections.abc import Callable
from typing import NamedTuple

from wheelaudit.policy import linux
from wheelaudit.policy.name_tables import all_names, read_sections
from wheelaudit.policy.platforms import Platform
from wheelaudit.words import natural_key

NEWEST_GLIBC = (2, 41)
NEWEST_MUSL = (1, 2)

GLIBC_LOADER = "ld.so"  # What the tables call ld-linux-x86-64.so.2 and its like.
MUSL = "libc.so"  # And libc.musl-x86_64.so.1 or ld-musl-x86_64.so.1.

_GLIBC_CPUS = ("x86_64", "aarch64", "i686", "armv7l", "ppc64le", "s390x", "riscv64")
_MUSL_CPUS = ("x86_64", "aarch64")
_ALWAYS = "-"  # In place of a version label.

_GLIBC_LOADER_NAME = re.compile(r"ld-linux[\w-]*\.so\.\d|ld64\.so\.\d")
_MUSL_NAME = re.compile(r"libc\.so|(libc\.|ld-)musl-\w+\.so\.1")
_LIBRARIES = frozenset(
    {
        "libc.so.6",
        "libm.so.6",
        "libdl.so.2",
        "libpthread.so.0",
        "librt.so.1",
        "libutil.so.1",
        "libresolv.so.2",
        "libanl.so.1",
        "libnsl.so.1",
        "libmvec.so.1",
        "libstdc++.so.6",
        "libgcc_s.so.1",
        "libatomic.so.1",
        "libz.so.1",
    }
)

# No package has the lists of CoreFoundation, which Python links, or of the Objective-C runtime.
# Apple's libc++ also differs from LLVM's. These beginnings are a generous approximation of all three.
_APPLE_APPROXIMATION = re.compile(
    r"_{0,2}k?CF|NS[A-Z]|_?(objc|OBJC|sel|class|object|method|protocol|ivar|property|imp)_"
    r"|_Z(T[VISThvC][n\d_]*|GV)?N?K?St3__1|_Z(nw|na|dl|da)|__cxa_|_ZT[VIS]N10__cxxabiv1"
)


# The frameworks have no table either. Their C functions and constants carry one of these prefixes.
_APPLE_FRAMEWORK_NAME = re.compile(
    r"_{0,2}k?(A[BESUVX]|C[ACGILMSTV]|DA|DCS|FS|GC|HI|IO|JS|LS|MD|MIDI|MPS|MTL|QL|S[CKM]|TIS|U[CT]|VT|WK"
    r"|Sec|(Ext)?Audio|Authorization)[A-Z][A-Za-z]"
    r"|vDSP_|vImage|cblas_"
)

# Windows' own DLLs that every CPython has loaded before any module, each with a name that marks a true copy.
_LOADED_BY_WINDOWS_PYTHON = {
    "advapi32.dll": "RegCloseKey",
    "kernel32.dll": "GetLastError",
    "ntdll.dll": "NtClose",
    "rpcrt4.dll": "UuidCreate",
    "version.dll": "VerQueryValueW",
    "ws2_32.dll": "WSAStartup",
}


class Definition(NamedTuple):
    library: str
    label: str | None  # The version that brought the name to it. None if every system has it there.


class SystemSymbol(NamedTuple):
    """Where a name is defined, on the oldest system that a tag admits and on later ones."""

    present: tuple[Definition, ...]
    too_new: tuple[Definition, ...]  # Oldest first.

    @property
    def libraries(self) -> frozenset[str]:
        """Those that define it on the oldest system, as `table_name` spells them. Empty if it is too new."""
        return frozenset(definition.library for definition in self.present)

    @property
    def since(self) -> str | None:
        """Its first version label, such as GLIBCXX_3.4.26. Never None for a name that is too new."""
        return (self.present or self.too_new)[0].label


def table_name(library: str) -> str | None:
    """What the tables call a library that an ELF file needs. None if they do not have it."""
    if library in _LIBRARIES:
        return library
    if _GLIBC_LOADER_NAME.fullmatch(library):
        return GLIBC_LOADER
    if _MUSL_NAME.fullmatch(library):
        return MUSL
    return None


def covers(platform: Platform) -> bool:
    """Whether a name that `lookup` does not know is surely absent from the oldest admitted system."""
    if platform.family == "manylinux":
        return _cpu(platform) in _GLIBC_CPUS and platform.version <= NEWEST_GLIBC
    if platform.family == "musllinux":
        return _cpu(platform) in _MUSL_CPUS and platform.version <= NEWEST_MUSL
    return False


def lookup(name: str, platform: Platform) -> SystemSymbol | None:
    """None if no system library is known to have the name, at any version.

    A tag that promises no version, such as linux_x86_64, has all of glibc. A CPU that has no table gets
    the names of x86_64. A library from which a name has moved to libc is still listed beside libc.
    """
    definitions = [
        definition
        for table in _tables(platform)
        for definition in _index(table, _cpu(platform)).get(name, ())
    ]
    if not definitions:
        return None

    present = []
    too_new = []
    for definition in sorted(definitions, key=lambda definition: natural_key(definition.label or "")):
        if _is_promised(definition.label, platform):
            present.append(definition)
        else:
            too_new.append(definition)
    return SystemSymbol(tuple(present), tuple(too_new))


def apple_may_define(name: str) -> bool:
    """Whether a flat look-up on macOS may find the name, given without its underscore, in the system.

    This is exact for libSystem, in any version of macOS, and generous for what else a process has loaded.
    """
    return name in all_names("apple") or bool(_APPLE_APPROXIMATION.match(name))


def framework_may_define(framework: str, name: str) -> bool:
    """Whether the name is like those of this macOS framework, or of the others that it loads in turn."""
    return name.lower().startswith(framework.lower()) or bool(_APPLE_FRAMEWORK_NAME.match(name))


def is_glibc_only(name: str, platform: Platform) -> bool:
    """For a name that `lookup` does not know on a musl platform."""
    return covers(platform) and name in _index("glibc", _cpu(platform))


def is_hidden_by_windows(dll: str, defines: Callable[[str], bool]) -> bool:
    """Whether a DLL only shares its name with one of Windows that Python has loaded, and so is never used."""
    mark = _LOADED_BY_WINDOWS_PYTHON.get(dll.lower())
    return mark is not None and not defines(mark)


def _cpu(platform: Platform) -> str:
    return platform.arches[0] if platform.arches else ""


def _tables(platform: Platform) -> tuple[str, ...]:
    if platform.family == "musllinux":
        return ("musl", "zlib")
    return ("glibc", "gcc", "zlib")


def _is_promised(label: str | None, platform: Platform) -> bool:
    if label is None or platform.family != "manylinux":
        return True
    return linux.provides(platform.version, _cpu(platform), label)


@functools.cache
def _index(table: str, cpu: str) -> dict[str, tuple[Definition, ...]]:
    if cpu not in (_MUSL_CPUS if table == "musl" else _GLIBC_CPUS):
        cpu = "x86_64"

    index: dict[str, tuple[Definition, ...]] = {}
    for section in read_sections(table):
        library, label, *cpus = section.heading
        if cpu in cpus:
            definition = (Definition(library, None if label == _ALWAYS else label),)
            for name in section.names:
                index[name] = index.get(name, ()) + definition
    return index
