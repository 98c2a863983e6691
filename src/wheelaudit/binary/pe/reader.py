"""Facts about a Windows DLL or program.

pefile reads the headers. Its directory parsers stop silently at damage and at 8,192 symbols, and build an
object for each one, so the three tables that matter here are walked directly.
"""

import bisect
import itertools
import struct
import weakref
from collections.abc import Iterator
from typing import Any

import pefile

from wheelaudit import limits
from wheelaudit.binary import sections
from wheelaudit.binary.device_code.collector import Collected
from wheelaudit.binary.device_code.reader import read_device_code
from wheelaudit.binary.model import Binary, Image, Need
from wheelaudit.binary.sections import Section
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.view import View, read_up_to, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.policy.providers import is_python
from wheelaudit.sizes import KIB
from wheelaudit.words import VersionTuple

_ARCHES = {0x14C: "x86", 0x8664: "x64", 0xAA64: "arm64", 0x1C4: "arm", 0x200: "ia64"}
_EXPORTS, _IMPORTS, _RESOURCES, _CERTIFICATES, _DELAY_IMPORTS, _DOTNET = 0, 1, 2, 4, 13, 14
_DLL, _IL_ONLY, _IL_LIBRARY = 0x2000, 0x1, 0x4
_EFI_SUBSYSTEMS = range(10, 14)


class _AsBytes:
    """The part of `bytes` that pefile uses with `fast_load`. It does not document this; a test pins it."""

    def __init__(self, view: View) -> None:
        self._view = view

    def __len__(self) -> int:
        return self._view.size

    def __getitem__(self, part: slice) -> bytes:
        start, stop, _ = part.indices(self._view.size)
        return self._view.read(start, max(0, min(stop - start, 256 * KIB)))

    def find(self, needle: bytes, start: int, end: int) -> int:
        at = self[start:end].find(needle)
        return at if at < 0 else start + at


class _Headers(pefile.PE):  # type: ignore[misc]
    def is_driver(self) -> bool:
        """Asked of a writable PAGE section, only to choose a warning. The answer would parse all imports."""
        return False

    def close(self) -> None:
        """Called on damage. There is no file to close, and pefile would run the garbage collector."""


def is_pe(view: View) -> bool:
    """Text and DOS programs also begin with MZ."""
    (at,) = unpack_at(view, "<I", 0x3C) if view.size >= 0x40 else (view.size,)
    return bool(at + 4 <= view.size and view.read(at, 4) == b"PE\0\0")


def read_pe(view: View, collected: Collected) -> Binary | None:
    """None for what no CPU loads as Windows code: .NET assemblies, resources, firmware."""
    pe = _PeFile(view)
    if pe.optional.Subsystem in _EFI_SUBSYSTEMS or pe.is_managed():
        return None
    needs, imports = pe.imports()
    exports = pe.exports()
    if not (needs or exports or pe.optional.AddressOfEntryPoint):
        return None
    arch = _ARCHES.get(pe.header.Machine, f"machine {pe.header.Machine:#x}")
    if arch == "x64" and any(section.name in (".hexpthk", ".a64xrm") for section in pe.sections):
        arch = "arm64"  # ARM64EC code calls itself x64, and runs only on arm64.
    image = Image(
        "pe",
        "windows",
        arch,
        is_program=not pe.header.Characteristics & _DLL,
        soname=pe.soname(),
        needs=needs,
        c_imports=imports,
        c_exports=exports,
        signed=pe.is_signed(),
        linker_version=(pe.optional.MajorLinkerVersion, pe.optional.MinorLinkerVersion),
        file_version=pe.file_version(),
    )
    device_code = read_device_code(view, pe.sections, collected)
    stamp = pe.header.TimeDateStamp  # The nearest thing to a build id.
    return Binary(
        (image,),
        device_code,
        f"{stamp:08x}" if stamp else "",
        sections.debug_bytes(pe.sections),
        sections.code_ranges(pe.sections),
    )


class _PeFile:
    def __init__(self, view: View) -> None:
        self._view = view
        try:
            # pefile's objects refer to each other, and would keep the view's buffers until a collection.
            parsed = _Headers(data=_AsBytes(weakref.proxy(view)), fast_load=True)
        except pefile.PEFormatError as error:
            raise Malformed(f"its PE headers are damaged: {error.value}") from None
        self.header: Any = parsed.FILE_HEADER
        self.optional: Any = parsed.OPTIONAL_HEADER
        self._wide = self.optional.Magic == pefile.OPTIONAL_HEADER_MAGIC_PE_PLUS
        if len(parsed.sections) != self.header.NumberOfSections:
            raise Malformed("its section table is damaged or cut short")
        self.sections: list[Section] = []
        self._mapped: list[tuple[int, int, int]] = [(0, self.optional.SizeOfHeaders, 0)]
        for each in parsed.sections:
            offset, stored = each.PointerToRawData, each.SizeOfRawData
            size = min(each.Misc_VirtualSize or stored, stored)
            require_inside(view, offset if size else 0, size, "sections")
            self.sections.append(Section(each.Name.rstrip(b"\0").decode("latin-1"), offset, size))
            if stored:
                self._mapped.append((each.VirtualAddress, stored, offset))
        self._starts = [start for start, _, _ in self._mapped]  # pefile has sorted them.

    def _directory(self, number: int) -> tuple[int, int]:
        entries = self.optional.DATA_DIRECTORY
        return (entries[number].VirtualAddress, entries[number].Size) if number < len(entries) else (0, 0)

    def _offset(self, address: int) -> int:
        start, size, offset = self._mapped[bisect.bisect(self._starts, address) - 1]
        if start <= address < start + size:
            return address - start + offset
        raise Malformed(f"it refers to address {address:#x}, which none of its sections holds")

    def _name(self, address: int) -> str:
        return read_up_to(self._view, self._offset(address), 260).partition(b"\0")[0].decode("latin-1")

    def _rows(self, address: int, layout: str, key: int) -> Iterator[tuple[Any, ...]]:
        """A table that ends at the first row whose `key` field is zero."""
        for number in itertools.count() if address else ():
            limits.HEADER_ENTRIES.enforce(number)
            row = unpack_at(self._view, layout, self._offset(address) + number * struct.calcsize(layout))
            if not row[key]:
                return
            yield row

    def is_signed(self) -> bool:
        return bool(self._directory(_CERTIFICATES)[1])

    def is_managed(self) -> bool:
        address, _ = self._directory(_DOTNET)
        return bool(
            address and unpack_at(self._view, "<16xI", self._offset(address))[0] & (_IL_ONLY | _IL_LIBRARY)
        )

    def imports(self) -> tuple[tuple[Need, ...], tuple[str, ...]]:
        """The DLLs that it needs, and the names that it takes from Python's."""
        needs: dict[str, Need] = {}
        python_tables = []
        for names, name, addresses in self._rows(self._directory(_IMPORTS)[0], "<I8x2I", key=1):
            library = self._name(name)
            needs.setdefault(library.lower(), Need(library))
            if is_python(library):
                python_tables.append(names or addresses)
        for relative, name in self._rows(self._directory(_DELAY_IMPORTS)[0], "<2I24x", key=1):
            library = self._name(name if relative & 1 else name - self.optional.ImageBase)
            needs.setdefault(library.lower(), Need(library, optional=True))
        layout, by_ordinal = ("<Q", 1 << 63) if self._wide else ("<I", 1 << 31)
        thunks = (thunk for table in python_tables[:4] for (thunk,) in self._rows(table, layout, key=0))
        return tuple(needs.values()), tuple(self._name(thunk + 2) for thunk in thunks if thunk < by_ordinal)

    def soname(self) -> str:
        """The name that it was linked under. The loader ignores it, so it may be anything."""
        address, _ = self._directory(_EXPORTS)
        try:
            (name,) = unpack_at(self._view, "<12xI", self._offset(address)) if address else (0,)
            return self._name(name) if name else ""
        except Malformed:
            return ""

    def exports(self) -> tuple[str, ...]:
        address, _ = self._directory(_EXPORTS)
        count, table = unpack_at(self._view, "<24xI4xI", self._offset(address)) if address else (0, 0)
        limits.SYMBOLS.enforce(count)
        if not count:
            return ()
        offsets = [
            self._offset(name) for (name,) in unpack_table(self._view, "<I", self._offset(table), count)
        ]
        start = min(offsets)
        strings = StringTable(self._view, start, min(max(offsets) + 4 * KIB, self._view.size) - start)
        return tuple(strings.names((offset - start for offset in offsets), skip_prefix=b"?").values())

    def file_version(self) -> VersionTuple:
        address, size = self._directory(_RESOURCES)
        # Only the C++ runtime's version matters, and it has few resources.
        if not address or size > 16 * KIB:
            return ()
        try:
            _, found, rest = read_up_to(self._view, self._offset(address), size).partition(
                b"\xbd\x04\xef\xfe"
            )
        except Malformed:
            return ()
        return tuple(reversed(struct.unpack_from("<2H", rest, 4))) if found and len(rest) >= 8 else ()
