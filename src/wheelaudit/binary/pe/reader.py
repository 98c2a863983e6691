"""Facts about a Windows DLL or program."""

import struct

from wheelaudit.binary.compiled import with_compiler
from wheelaudit.binary.device_code.reader import Collected, read_device_code
from wheelaudit.binary.model import Binary, Image, MemberKind, Symbols
from wheelaudit.binary.numpy_abi import numpy_use
from wheelaudit.binary.pe.file import PeFile
from wheelaudit.binary.pe.symbols import read_dll_name, read_exports, read_imports
from wheelaudit.binary.view import View, code_ranges, debug_bytes, read_up_to, unpack_at
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB, VersionTuple

_ARCHES = {0x14C: "x86", 0x8664: "x64", 0xAA64: "arm64", 0x1C4: "arm", 0x200: "ia64"}
_ARM64EC_SECTIONS = (".hexpthk", ".a64xrm")
_EFI_SUBSYSTEMS = range(10, 14)
_IMAGE_FILE_DLL = 0x2000
_COMIMAGE_FLAGS_ILONLY = 0x1
_COMIMAGE_FLAGS_IL_LIBRARY = 0x4
_FIXED_FILE_INFO_SIGNATURE = b"\xbd\x04\xef\xfe"
_LARGEST_SEARCHED_RESOURCES = 16 * KIB  # Only the C++ runtime's version matters, and it has few resources.


def read_pe(view: View, collected: Collected | None) -> Binary | MemberKind:
    """The file's facts, or no kind for what no CPU loads as Windows code: .NET, resources, firmware."""
    pe = PeFile(view)
    image = _read_image(pe)
    if image is None:
        return ""
    time_stamp = pe.header.TimeDateStamp  # The nearest thing to a build id.
    numpy = numpy_use(view, pe.sections, image)
    return Binary(
        images=(image._replace(file_version=_file_version(pe), numpy=numpy),),
        device_code=read_device_code(view, pe.sections, collected),
        build_id=f"{time_stamp:08x}" if time_stamp else "",
        debug_bytes=debug_bytes(pe.sections),
        code_ranges=code_ranges(pe.sections),
    )


def read_pe_for_linking(view: View) -> Binary | MemberKind:
    """Only the headers, the imports and the exports."""
    image = _read_image(PeFile(view))
    return "" if image is None else Binary(images=(image,))


def _read_image(pe: PeFile) -> Image | None:
    optional_header = pe.optional_header
    if optional_header.Subsystem in _EFI_SUBSYSTEMS or _is_managed(pe):
        return None
    needs, imports = read_imports(pe)
    exports = read_exports(pe)
    has_exports = any(exports.filled_slots) or any(exports.starting_with(""))
    if not (needs or has_exports or optional_header.AddressOfEntryPoint):
        return None
    image = Image(
        format="pe",
        system="windows",
        arch=_arch(pe),
        is_program=not pe.header.Characteristics & _IMAGE_FILE_DLL,
        soname=read_dll_name(pe),
        needs=needs,
        symbols=Symbols(imports, exports),
        signed=bool(pe.directory("SECURITY").size),
        linker_version=(optional_header.MajorLinkerVersion, optional_header.MinorLinkerVersion),
    )
    return with_compiler(image, pe.view, lambda: pe.sections)


def _is_managed(pe: PeFile) -> bool:
    address = pe.directory("COM_DESCRIPTOR").address
    if not address:
        return False
    (flags,) = unpack_at(pe.view, "<16xI", pe.offset_of(address))
    return bool(flags & (_COMIMAGE_FLAGS_ILONLY | _COMIMAGE_FLAGS_IL_LIBRARY))


def _arch(pe: PeFile) -> str:
    arch = _ARCHES.get(pe.header.Machine, f"machine {pe.header.Machine:#x}")
    if arch == "x64" and any(section.name in _ARM64EC_SECTIONS for section in pe.sections):
        return "arm64"  # ARM64EC code calls itself x64, and runs only on arm64.
    return arch


def _file_version(pe: PeFile) -> VersionTuple:
    address, size = pe.directory("RESOURCE")
    if not address or size > _LARGEST_SEARCHED_RESOURCES:
        return ()
    try:
        resources = read_up_to(pe.view, pe.offset_of(address), size)
    except Malformed:
        return ()
    _, _, file_info = resources.partition(_FIXED_FILE_INFO_SIGNATURE)
    layout = struct.Struct("<4x2H")
    if len(file_info) < layout.size:
        return ()
    minor, major = layout.unpack_from(file_info)
    return major, minor
