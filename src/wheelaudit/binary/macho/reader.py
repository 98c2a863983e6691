"""Facts about a Mach-O file, thin or fat.

macholib's `MachO` loads every section and refuses unknown commands, so only its structures are used.
"""

import struct
from collections.abc import Iterator
from typing import Any

from macholib import mach_o
from macholib.ptypes import sizeof

from wheelaudit import limits
from wheelaudit.binary import sections
from wheelaudit.binary.macho.codesign import PageHashes, signature_fault
from wheelaudit.binary.model import Binary, Image, MemberKind, Need
from wheelaudit.binary.sections import Section
from wheelaudit.binary.strings import StringTable
from wheelaudit.binary.view import View, Window, require_inside, unpack_at, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.words import VersionTuple

_ARCHES = {7: "i386", 0x1000007: "x86_64", 12: "arm", 0x100000C: "arm64", 18: "ppc", 0x1000012: "ppc64"}
_SUBTYPES = {(0x1000007, 8): "x86_64h", (0x100000C, 2): "arm64e"}
_PLATFORMS = {1: "macos", 2: "ios", 3: "tvos", 4: "watchos", 6: "mac catalyst", 7: "ios", 11: "visionos"}
_OLD_VERSION_COMMANDS = {
    mach_o.LC_VERSION_MIN_MACOSX: "macos",
    mach_o.LC_VERSION_MIN_IPHONEOS: "ios",
    mach_o.LC_VERSION_MIN_TVOS: "tvos",
    mach_o.LC_VERSION_MIN_WATCHOS: "watchos",
}
_LOADS = (
    mach_o.LC_LOAD_DYLIB,
    mach_o.LC_REEXPORT_DYLIB,
    mach_o.LC_LOAD_UPWARD_DYLIB,
    mach_o.LC_LOAD_WEAK_DYLIB,
    mach_o.LC_LAZY_LOAD_DYLIB,
)
_OPTIONAL_LOADS = _LOADS[3:]
_MOST_SLICES = 30  # A Java class shares the fat magic, and has its version, 45 or more, in this place.
_WEAK_REFERENCE = 0x40


def read_macho(view: View, pages: PageHashes) -> Binary | MemberKind:
    images, ids = [], []
    all_sections: list[Section] = []
    other: MemberKind = ""
    for window in _slices(view):
        if window.size >= 8 and window.read(0, 8) == b"!<arch>\n":
            other = "static-library"
            continue
        piece = _Slice(window)
        if piece.header.filetype == mach_o.MH_DSYM:
            other = "debug-file"
        elif piece.header.filetype in (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE):
            all_sections += piece.sections()
            limits.HEADER_ENTRIES.enforce(len(all_sections))
            images.append(piece.image(pages))
            ids += [body[:16].hex() for body in piece.bodies(mach_o.LC_UUID)]
    if not images:
        return other
    debug_bytes, code_ranges = sections.debug_bytes(all_sections), sections.code_ranges(all_sections)
    return Binary(tuple(images), (), "+".join(ids), debug_bytes, code_ranges)


def _slices(view: View) -> list[Window]:
    magic, count = unpack_at(view, ">2I", 0)
    if magic not in (mach_o.FAT_MAGIC, mach_o.FAT_MAGIC_64):
        return [Window(view, 0, view.size)]
    if count > _MOST_SLICES:
        return []
    if not count:
        raise Malformed("it is a fat file with no slice")
    layout = mach_o.fat_arch if magic == mach_o.FAT_MAGIC else mach_o.fat_arch64
    size = sizeof(layout)
    rows = [layout.from_str(view.read(8 + number * size, size), _endian_=">") for number in range(count)]
    slices = [Window(view, int(row.offset), int(row.size)) for row in rows]
    if sum(each.size for each in slices) > view.size:
        raise Malformed("its slices overlap")
    return slices


def _version(packed: int) -> VersionTuple:
    return int(packed) >> 16, int(packed) >> 8 & 0xFF


class _Slice:
    def __init__(self, view: Window) -> None:
        self._view = view
        magic = view.read(0, 4)
        self._order = ">" if magic.startswith(b"\xfe\xed") else "<"
        (number,) = struct.unpack(f"{self._order}I", magic)
        if number not in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64):
            raise Malformed("one of its slices is not Mach-O")
        self._wide = number == mach_o.MH_MAGIC_64
        layout = mach_o.mach_header_64 if self._wide else mach_o.mach_header
        self.header = self._parse(layout, view.read(0, sizeof(layout)))
        self._commands = list(self._read_commands(sizeof(layout)))

    def _parse(self, layout: Any, data: bytes) -> Any:
        if len(data) < sizeof(layout):
            raise Malformed("one of its load commands is too short")
        return layout.from_str(data[: sizeof(layout)], _endian_=self._order)

    def _read_commands(self, start: int) -> Iterator[tuple[int, bytes]]:
        require_inside(self._view, start, self.header.sizeofcmds, "load commands")
        limits.HEADER_ENTRIES.enforce(self.header.ncmds)
        limits.NAME_BYTES.enforce(self.header.sizeofcmds)
        data, at = self._view.read(start, self.header.sizeofcmds), 0
        for _ in range(self.header.ncmds):
            kind, size = struct.unpack(f"{self._order}2I", data[at : at + 8].ljust(8, b"\0"))
            if size < 8 or at + size > len(data):
                raise Malformed("its load commands are damaged")
            yield kind, data[at + 8 : at + size]
            at += size

    def bodies(self, *kinds: int) -> list[bytes]:
        return [body for kind, body in self._commands if kind in kinds]

    def _text(self, body: bytes) -> str:
        start = int(self._parse(mach_o.rpath_command, body).path) - 8
        if not 4 <= start < len(body):
            raise Malformed("one of its load commands has no name")
        return body[start:].partition(b"\0")[0].decode("utf-8", "backslashreplace")

    def sections(self) -> Iterator[Section]:
        command = mach_o.segment_command_64 if self._wide else mach_o.segment_command
        row = struct.Struct(self._order + ("16s24xQI28x" if self._wide else "16s20x2I24x"))
        for body in self.bodies(mach_o.LC_SEGMENT_64 if self._wide else mach_o.LC_SEGMENT):
            segment = self._parse(command, body)
            require_inside(self._view, segment.fileoff, segment.filesize, "segments")
            rows = body[sizeof(command) :]
            for name, size, offset in row.iter_unpack(rows[: len(rows) - len(rows) % row.size]):
                yield Section(name.rstrip(b"\0").decode("latin-1"), self._view.start + offset, size)

    def image(self, pages: PageHashes) -> Image:
        cpu = int(self.header.cputype)
        system, minimum_os = self._target()
        imports, exports = self._symbols()
        signatures = [
            self._parse(mach_o.linkedit_data_command, body) for body in self.bodies(mach_o.LC_CODE_SIGNATURE)
        ]
        faults = (signature_fault(self._view, each.dataoff, each.datasize, pages) for each in signatures[:1])
        needs = (
            Need(self._text(body), kind in _OPTIONAL_LOADS) for kind, body in self._commands if kind in _LOADS
        )
        return Image(
            "macho",
            system,
            _SUBTYPES.get((cpu, self.header.cpusubtype & 0xFF)) or _ARCHES.get(cpu, f"CPU type {cpu}"),
            self.header.filetype == mach_o.MH_EXECUTE,
            soname="".join(map(self._text, self.bodies(mach_o.LC_ID_DYLIB)[:1])),
            needs=tuple(dict.fromkeys(needs)),
            rpath=tuple(dict.fromkeys(map(self._text, self.bodies(mach_o.LC_RPATH)))),
            c_imports=imports,
            c_exports=exports,
            minimum_os=minimum_os,
            signed=bool(signatures),
            signature_fault="".join(faults),
        )

    def _target(self) -> tuple[str, VersionTuple]:
        targets = []
        for kind, body in self._commands:
            if kind == mach_o.LC_BUILD_VERSION:
                build = self._parse(mach_o.build_version_command, body)
                platform = int(build.platform)
                targets.append(
                    (_PLATFORMS.get(platform, f"Apple platform {platform}"), _version(build.minos))
                )
            elif kind in _OLD_VERSION_COMMANDS:
                minimum = self._parse(mach_o.version_min_command, body).version
                targets.append((_OLD_VERSION_COMMANDS[kind], _version(minimum)))
        # A "zippered" library serves macOS and Mac Catalyst.
        return min(targets, key=lambda target: target[0] != "macos", default=("macos", ()))

    def _symbols(self) -> tuple[tuple[str, ...], tuple[str, ...]]:
        tables, groups = self.bodies(mach_o.LC_SYMTAB), self.bodies(mach_o.LC_DYSYMTAB)
        if not tables or not groups:
            return (), ()
        table = self._parse(mach_o.symtab_command, tables[0])
        group = self._parse(mach_o.dysymtab_command, groups[0])
        layout = self._order + ("I2xH8x" if self._wide else "I2xH4x")
        strings = StringTable(self._view, int(table.stroff), int(table.strsize))

        def names(first: int, count: int) -> tuple[str, ...]:
            limits.SYMBOLS.enforce(count)
            rows = unpack_table(self._view, layout, table.symoff + first * struct.calcsize(layout), count)
            found = strings.names((name for name, flags in rows if not flags & _WEAK_REFERENCE), b"__Z")
            return tuple(name.removeprefix("_") for name in found.values())

        return names(group.iundefsym, group.nundefsym), names(group.iextdefsym, group.nextdefsym)
