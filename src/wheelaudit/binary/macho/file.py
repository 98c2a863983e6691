"""The skeleton of a Mach-O file: its slices, and the header and load commands of each.

macholib's `MachO` loads every section and refuses unknown commands, so only its structures are used.
"""

import functools
import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from macholib import mach_o
from macholib.ptypes import sizeof

from wheelaudit import limits
from wheelaudit.binary.model import Need
from wheelaudit.binary.names import decode_name
from wheelaudit.binary.view import Section, View, Window, require_inside, unpack_at
from wheelaudit.errors import Malformed

_FAT_HEADER_SIZE = 8
_MOST_SLICES = 30  # A Java class shares the fat magic, and has its version, 45 or more, in this place.
_COMMAND_HEADER_SIZE = 8
_SEGMENT_LAYOUTS = {32: "16s8x2I4xI4xI", 64: "16s16x2Q4xI4xI"}  # segname, fileoff, filesize, initprot, flags
_SECTION_LAYOUTS = {32: "16s16x3I24x", 64: "16s16x2QI28x"}  # sectname, addr, size, offset

_OPTIONAL_LOADS = (mach_o.LC_LOAD_WEAK_DYLIB, mach_o.LC_LAZY_LOAD_DYLIB)
_LOADS = (mach_o.LC_LOAD_DYLIB, mach_o.LC_REEXPORT_DYLIB, mach_o.LC_LOAD_UPWARD_DYLIB, *_OPTIONAL_LOADS)
# From macOS 15 on, a load command may have this marker in place of its time stamp, and then has flags.
_DYLIB_USE_MARKER = 0x1A741800
_DYLIB_USE_LAYOUT = "4xI8xI"  # marker, flags
_DYLIB_USE_WEAK_LINK = 0x1
_DYLIB_USE_REEXPORT = 0x2


class LoadCommand(NamedTuple):
    type: int
    body: bytes  # After the type and the size.


class Segment(NamedTuple):
    name: str
    section_table: bytes
    offset: int
    size: int
    permissions: int
    flags: int


def split_slices(view: View) -> list[Window]:
    """A thin file is its only slice. A Java class has none."""
    magic, count = unpack_at(view, ">2I", 0)
    if magic not in (mach_o.FAT_MAGIC, mach_o.FAT_MAGIC_64):
        return [Window(view, 0, view.size)]
    if count > _MOST_SLICES:
        return []
    if not count:
        raise Malformed("it is a fat file with no slice")
    layout = mach_o.fat_arch if magic == mach_o.FAT_MAGIC else mach_o.fat_arch64
    rows = []
    for number in range(count):
        data = view.read(_FAT_HEADER_SIZE + number * sizeof(layout), sizeof(layout))
        rows.append(layout.from_str(data, _endian_=">"))
    slices = [Window(view, int(row.offset), int(row.size)) for row in rows]
    if sum(window.size for window in slices) > view.size:
        raise Malformed("its slices overlap")
    return slices


class Slice:
    """A thin file, or one CPU's part of a fat file."""

    def __init__(self, view: Window) -> None:
        self.view = view
        self.order = ">" if view.read(0, 4).startswith(b"\xfe\xed") else "<"
        (magic,) = unpack_at(view, f"{self.order}I", 0)
        if magic not in (mach_o.MH_MAGIC, mach_o.MH_MAGIC_64):
            raise Malformed("one of its slices is not Mach-O")
        self.bits = 64 if magic == mach_o.MH_MAGIC_64 else 32
        layout = mach_o.mach_header_64 if self.bits == 64 else mach_o.mach_header
        self.header = self.parse(layout, view.read(0, sizeof(layout)))
        self.commands = list(self._read_commands(start=sizeof(layout)))

    def parse(self, layout: Any, data: bytes) -> Any:
        """One of macholib's structures, from the start of `data`."""
        if len(data) < sizeof(layout):
            raise Malformed("one of its load commands is too short")
        return layout.from_str(data[: sizeof(layout)], _endian_=self.order)

    def _read_commands(self, start: int) -> Iterator[LoadCommand]:
        require_inside(self.view, start, self.header.sizeofcmds, "load commands")
        limits.HEADER_ENTRIES.enforce(self.header.ncmds)
        limits.NAME_BYTES.enforce(self.header.sizeofcmds)
        data = self.view.read(start, self.header.sizeofcmds)
        offset = 0
        for _ in range(self.header.ncmds):
            if offset + _COMMAND_HEADER_SIZE > len(data):
                raise Malformed("its load commands are damaged")
            command_type, size = struct.unpack_from(f"{self.order}2I", data, offset)
            if size < _COMMAND_HEADER_SIZE or offset + size > len(data):
                raise Malformed("its load commands are damaged")
            yield LoadCommand(command_type, data[offset + _COMMAND_HEADER_SIZE : offset + size])
            offset += size

    def bodies(self, *types: int) -> list[bytes]:
        """The body of each load command of these types."""
        return [command.body for command in self.commands if command.type in types]

    def find(self, layout: Any, *types: int) -> Any | None:
        """The first load command of these types, parsed."""
        bodies = self.bodies(*types)
        return self.parse(layout, bodies[0]) if bodies else None

    def paths(self, command_type: int) -> list[str]:
        """The value of each LC_RPATH, or of each LC_ID_DYLIB."""
        return [self._path(body) for body in self.bodies(command_type)]

    def _path(self, body: bytes) -> str:
        """Each command with a path begins with that path's offset, as LC_RPATH does."""
        start = int(self.parse(mach_o.rpath_command, body).path) - _COMMAND_HEADER_SIZE
        if not sizeof(mach_o.rpath_command) <= start < len(body):
            raise Malformed("one of its load commands has no name")
        return decode_name(body[start:].partition(b"\0")[0])

    def dylibs(self) -> list[Need]:
        """The libraries that it loads, repeats included: an ordinal counts these from one."""
        dylibs = []
        for command in self.commands:
            if command.type not in _LOADS:
                continue
            flags = self._use_flags(command.body)
            need = Need(
                name=self._path(command.body),
                optional=command.type in _OPTIONAL_LOADS or bool(flags & _DYLIB_USE_WEAK_LINK),
                reexported=command.type == mach_o.LC_REEXPORT_DYLIB or bool(flags & _DYLIB_USE_REEXPORT),
            )
            dylibs.append(need)
        return dylibs

    def _use_flags(self, body: bytes) -> int:
        layout = struct.Struct(self.order + _DYLIB_USE_LAYOUT)
        if len(body) < layout.size:
            return 0
        marker, flags = layout.unpack_from(body)
        return int(flags) if marker == _DYLIB_USE_MARKER else 0

    @functools.cached_property
    def segments(self) -> list[Segment]:
        command_type = mach_o.LC_SEGMENT_64 if self.bits == 64 else mach_o.LC_SEGMENT
        layout = struct.Struct(self.order + _SEGMENT_LAYOUTS[self.bits])
        segments = []
        for body in self.bodies(command_type):
            if len(body) < layout.size:
                raise Malformed("one of its load commands is too short")
            name, *numbers = layout.unpack_from(body)
            segments.append(Segment(_short_name(name), body[layout.size :], *numbers))
        return segments

    def sections(self) -> Iterator[Section]:
        """Their offsets are in the whole file."""
        row = struct.Struct(self.order + _SECTION_LAYOUTS[self.bits])
        for segment in self.segments:
            require_inside(self.view, segment.offset, segment.size, "segments")
            for start in range(0, len(segment.section_table) - row.size + 1, row.size):
                name, address, size, offset = row.unpack_from(segment.section_table, start)
                yield Section(_short_name(name), self.view.start + offset, size, address)


def _short_name(field: bytes) -> str:
    return field.rstrip(b"\0").decode("latin-1")
