"""Facts about a Mach-O file, thin or fat."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from macholib import mach_o

from wheelaudit import limits
from wheelaudit.binary.compiled import with_compiler
from wheelaudit.binary.macho.codesign import PageHashes, signature_fault
from wheelaudit.binary.macho.file import Slice, split_slices
from wheelaudit.binary.macho.symbols import is_flat_namespace, read_symbols
from wheelaudit.binary.model import Binary, CommandFault, CommandFaultKind, Image, MemberKind, Need
from wheelaudit.binary.numpy_abi import numpy_use
from wheelaudit.binary.sniff import ARCHIVE_MAGIC
from wheelaudit.binary.view import Section, View, code_ranges, debug_bytes, read_up_to
from wheelaudit.words import VersionTuple

_ARCHES = {7: "i386", 0x1000007: "x86_64", 12: "arm", 0x100000C: "arm64", 18: "ppc", 0x1000012: "ppc64"}
_SUBTYPES = {("x86_64", 8): "x86_64h", ("arm64", 2): "arm64e"}
_SUBTYPE_MASK = 0xFF
_PLATFORMS = {1: "macos", 2: "ios", 3: "tvos", 4: "watchos", 6: "mac catalyst", 7: "ios", 11: "visionos"}
_OLD_VERSION_COMMANDS = {
    mach_o.LC_VERSION_MIN_MACOSX: "macos",
    mach_o.LC_VERSION_MIN_IPHONEOS: "ios",
    mach_o.LC_VERSION_MIN_TVOS: "tvos",
    mach_o.LC_VERSION_MIN_WATCHOS: "watchos",
}
_LOADABLE_TYPES = (mach_o.MH_EXECUTE, mach_o.MH_DYLIB, mach_o.MH_BUNDLE)
_UUID_SIZE = 16

_READ, _WRITE, _EXECUTE = 1, 2, 4
_SG_READ_ONLY = 0x10
_SEGMENT_PERMISSIONS: dict[str, tuple[int, CommandFaultKind]] = {
    "__TEXT": (_READ | _EXECUTE, "text-permissions"),
    "__DATA": (_READ | _WRITE, "data-permissions"),
    "__DATA_CONST": (_READ | _WRITE, "data-permissions"),
    "__LINKEDIT": (_READ, "linkedit-permissions"),
}


class _Target(NamedTuple):
    system: str
    minimum_os: VersionTuple = ()
    sdk: VersionTuple = ()


def read_macho(view: View, pages: PageHashes) -> Binary | MemberKind:
    """The file's facts, or only its kind if dyld would load none of its slices."""
    pieces, kind = _loadable_slices(view)
    if not pieces:
        return kind
    images = []
    uuids = []
    all_sections: list[Section] = []
    for piece in pieces:
        sections = list(piece.sections())
        all_sections += sections
        limits.HEADER_ENTRIES.enforce(len(all_sections))
        image = _read_image(piece, view)
        numpy = numpy_use(view, sections, image)
        images.append(image._replace(signature_fault=_signature_fault(piece, pages), numpy=numpy))
        uuids += [body[:_UUID_SIZE].hex() for body in piece.bodies(mach_o.LC_UUID)]
    return Binary(
        images=tuple(images),
        build_id="+".join(uuids),
        debug_bytes=debug_bytes(all_sections),
        code_ranges=code_ranges(all_sections),
    )


def read_macho_for_linking(view: View) -> Binary | MemberKind:
    """Only what dyld reads to bind an image: signatures are not verified."""
    pieces, kind = _loadable_slices(view)
    if not pieces:
        return kind
    return Binary(images=tuple(_read_image(piece, view) for piece in pieces))


def _loadable_slices(view: View) -> tuple[list[Slice], MemberKind]:
    """The slices that dyld would load, and the kind of the others."""
    pieces = []
    kind: MemberKind = ""
    for window in split_slices(view):
        if read_up_to(window, 0, len(ARCHIVE_MAGIC)) == ARCHIVE_MAGIC:
            kind = "static-library"
            continue
        piece = Slice(window)
        if piece.header.filetype in _LOADABLE_TYPES:
            pieces.append(piece)
        elif piece.header.filetype == mach_o.MH_DSYM:
            kind = "debug-file"
    return pieces, kind


def _signature_fault(piece: Slice, pages: PageHashes) -> str | None:
    signature = piece.find(mach_o.linkedit_data_command, mach_o.LC_CODE_SIGNATURE)
    if not signature:
        return None
    return signature_fault(piece.view, signature.dataoff, signature.datasize, pages)


def _read_image(piece: Slice, view: View) -> Image:
    target = _target(piece)
    dylibs = piece.dylibs()
    rpaths = piece.paths(mach_o.LC_RPATH)
    install_names = piece.paths(mach_o.LC_ID_DYLIB)
    image = Image(
        format="macho",
        system=target.system,
        arch=_arch(piece),
        is_program=piece.header.filetype == mach_o.MH_EXECUTE,
        soname=install_names[0] if install_names else "",
        needs=_without_repeats(dylibs),
        rpath=tuple(dict.fromkeys(rpaths)),
        symbols=read_symbols(piece, dylibs),
        signed=bool(piece.bodies(mach_o.LC_CODE_SIGNATURE)),
        minimum_os=target.minimum_os,
        sdk=target.sdk,
        flat_namespace=is_flat_namespace(piece),
        command_faults=tuple(dict.fromkeys(_command_faults(piece, rpaths, dylibs))),
    )
    return with_compiler(image, view, lambda: list(piece.sections()))


def _arch(piece: Slice) -> str:
    cpu = int(piece.header.cputype)
    arch = _ARCHES.get(cpu, f"CPU type {cpu}")
    return _SUBTYPES.get((arch, piece.header.cpusubtype & _SUBTYPE_MASK), arch)


def _target(piece: Slice) -> _Target:
    targets = []
    for command in piece.commands:
        if command.type == mach_o.LC_BUILD_VERSION:
            build = piece.parse(mach_o.build_version_command, command.body)
            platform = int(build.platform)
            system = _PLATFORMS.get(platform, f"Apple platform {platform}")
            targets.append(_Target(system, _unpack_version(build.minos), _unpack_version(build.sdk)))
        elif command.type in _OLD_VERSION_COMMANDS:
            minimum = piece.parse(mach_o.version_min_command, command.body)
            system = _OLD_VERSION_COMMANDS[command.type]
            # This command once had no field for the SDK, so dyld takes a Mac's zero for the minimum.
            sdk = minimum.version if system == "macos" and not minimum.sdk else minimum.sdk
            targets.append(_Target(system, _unpack_version(minimum.version), _unpack_version(sdk)))
    for target in targets:
        if target.system == "macos":  # A "zippered" library serves Mac Catalyst as well.
            return target
    return targets[0] if targets else _Target("macos")


def _unpack_version(packed: int) -> VersionTuple:
    """Major and minor, of a number that is xxxx.yy.zz in hexadecimal."""
    return int(packed) >> 16, int(packed) >> 8 & 0xFF


def _without_repeats(dylibs: Sequence[Need]) -> tuple[Need, ...]:
    """lld both loads and re-exports a library, in two commands."""
    reexported = {dylib.name for dylib in dylibs if dylib.reexported}
    return tuple(dict.fromkeys(dylib._replace(reexported=dylib.name in reexported) for dylib in dylibs))


def _command_faults(piece: Slice, rpaths: Sequence[str], dylibs: Sequence[Need]) -> Iterator[CommandFault]:
    """What dyld checks before it maps a file."""
    is_dylib = piece.header.filetype == mach_o.MH_DYLIB
    if piece.header.filetype == mach_o.MH_EXECUTE and not piece.bodies(mach_o.LC_LOAD_DYLINKER):
        return  # The kernel starts a static program without dyld.
    yield from _repeats("repeated-rpath", rpaths)
    # A library is repeated whichever kinds of command load it.
    yield from _repeats("repeated-library", [dylib.name for dylib in dylibs])
    yield from _repeats("repeated-segment", [segment.name for segment in piece.segments])
    if not piece.bodies(mach_o.LC_UUID):
        yield CommandFault("no-uuid")
    if not dylibs:
        yield CommandFault("no-library")
    if is_dylib != bool(piece.bodies(mach_o.LC_ID_DYLIB)):
        yield CommandFault("no-install-name" if is_dylib else "stray-install-name")

    is_for_shared_cache = is_dylib and piece.bodies(mach_o.LC_CODE_SEGMENT_SPLIT_INFO)
    for segment in piece.segments:
        if segment.name in _SEGMENT_PERMISSIONS:
            permissions, kind = _SEGMENT_PERMISSIONS[segment.name]
            if segment.permissions != permissions:
                yield CommandFault(kind, segment.name)
        if segment.name == "__DATA_CONST" and not segment.flags & _SG_READ_ONLY and not is_for_shared_cache:
            yield CommandFault("writable-constants")


def _repeats(kind: CommandFaultKind, values: Sequence[str]) -> list[CommandFault]:
    return [CommandFault(kind, value) for value, count in Counter(values).items() if count > 1]
