"""Facts about an ELF library or program."""

import re
import struct
from typing import Literal

from wheelaudit.binary import sections
from wheelaudit.binary.device_code.collector import Collected
from wheelaudit.binary.device_code.reader import read_device_code
from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.fast_math import has_fast_math
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.model import Binary, Image, MemberKind, Need, Segment
from wheelaudit.binary.view import View, read_up_to, require_inside
from wheelaudit.errors import Malformed

_ARCHES = {  # Machine, word size, little-endian.
    (3, 32, True): "i686",
    (62, 64, True): "x86_64",
    (183, 64, True): "aarch64",
    (40, 32, True): "armv7l",
    (21, 64, False): "ppc64",
    (21, 64, True): "ppc64le",
    (22, 64, False): "s390x",
    (243, 64, True): "riscv64",
    (258, 64, True): "loongarch64",
}
# AVR, Xtensa, TI C6000, Hexagon, Intel GPUs (two), CUDA, AMD GPU, BPF, NEC VE, AMD AIE, Ascend.
_DEVICE_MACHINES = {83, 94, 140, 164, 182, 205, 190, 224, 247, 251, 264, 4137}
_SYSTEMS = {"ELFOSABI_FREEBSD": "freebsd", "ELFOSABI_SOLARIS": "solaris", "ELFOSABI_OPENBSD": "openbsd"}
_NOTE_OWNERS = {b"Android": "android", b"FreeBSD": "freebsd", b"NetBSD": "netbsd", b"OpenBSD": "openbsd"}
_GLIBC = re.compile(r"lib(c|m)\.so\.6|libpthread\.so\.0|libdl\.so\.2|.*(ld-linux.*|ld64\.so\.\d)", re.DOTALL)
_MUSL = re.compile(r"libc\.so|libc\.musl-\w+\.so\.1|.*ld-musl-.*", re.DOTALL)
_ARM_SOFT_FLOAT, _EXECUTABLE, _PIE = 0x200, 0x1, 0x8000000
_BUILD_ID_NOTE, _PROPERTY_NOTE, _X86_ISA_NEEDED = 3, 5, 0xC0008002


def read_elf(view: View, collected: Collected) -> Binary | MemberKind:
    elf = ElfFile(view)
    if elf.header.e_type in ("ET_REL", "ET_CORE") or elf.machine in _DEVICE_MACHINES:
        return ""
    if elf.header.e_type not in ("ET_DYN", "ET_EXEC"):
        raise Malformed("its ELF header names no known kind of file")
    if _is_debug_file(elf):
        return "debug-file"
    loads = elf.segments("PT_LOAD")
    if not loads:
        raise Malformed("it has no loadable segment")
    for segment in loads:
        require_inside(view, segment.p_offset, segment.p_filesz, "segments")
    arch = _arch(elf)
    if _is_firmware(elf, arch):
        return ""
    notes = list(elf.notes())
    build_id = next(
        (content for owner, kind, content in notes if (owner, kind) == (b"GNU", _BUILD_ID_NOTE)), b""
    )
    return Binary(
        (_image(elf, arch, notes),),
        read_device_code(view, elf.sections, collected),
        build_id.hex(),
        sections.debug_bytes(elf.sections),
        sections.code_ranges(elf.sections),
    )


def _image(elf: ElfFile, arch: str, notes: list[tuple[bytes, int, bytes]]) -> Image:
    dynamic = Dynamic(elf)
    is_program = (
        elf.header.e_type == "ET_EXEC" or bool(dynamic.value("DT_FLAGS_1") & _PIE) or dynamic.has("DT_DEBUG")
    )
    if not is_program and not elf.segments("PT_DYNAMIC"):
        raise Malformed("it is a library with no dynamic section")
    imports, exports, version_needs = dynamic.symbols()
    needed = list(dict.fromkeys(dynamic.texts("DT_NEEDED")))
    has_runpath = dynamic.has("DT_RUNPATH")  # The loader then ignores DT_RPATH.
    paths = dynamic.texts("DT_RUNPATH" if has_runpath else "DT_RPATH")[-1:]
    systems = (_NOTE_OWNERS[owner] for owner, _, _ in notes if owner in _NOTE_OWNERS)
    stack = elf.segments("PT_GNU_STACK")
    return Image(
        "elf",
        next(systems, _SYSTEMS.get(elf.header.e_ident.EI_OSABI, "linux")),
        arch,
        is_program,
        soname="".join(dynamic.texts("DT_SONAME")[-1:]),
        needs=tuple(map(Need, needed)),
        rpath=tuple(dict.fromkeys(entry for path in paths for entry in path.split(":"))),
        rpath_inherited=not has_runpath,
        c_imports=imports,
        c_exports=exports,
        libc=_libc(elf, needed),
        version_needs=version_needs,
        segments=tuple(
            Segment(load.p_offset, load.p_vaddr, load.p_align) for load in elf.segments("PT_LOAD")
        ),
        stack="unstated" if not stack else "executable" if stack[-1].p_flags & _EXECUTABLE else "plain",
        x86_level=_x86_level(elf, notes) if arch == "x86_64" else 1,
        fast_math=not is_program and has_fast_math(elf, dynamic, arch),
    )


def _arch(elf: ElfFile) -> str:
    arch = _ARCHES.get((elf.machine, elf.bits, elf.little_endian))
    if arch == "armv7l" and elf.header.e_flags & _ARM_SOFT_FLOAT:
        return "soft-float arm"
    machine = elf.header.e_machine if isinstance(elf.header.e_machine, str) else f"machine {elf.machine}"
    return arch or f"{elf.bits}-bit {'little' if elf.little_endian else 'big'}-endian {machine}"


def _is_debug_file(elf: ElfFile) -> bool:
    """`objcopy --only-keep-debug` keeps the headers of the code that it drops."""
    named = zip(elf.sections, elf.section_rows, strict=False)
    return any(
        section.name in (".text", ".dynamic") and row[5] and not section.size for section, row in named
    )


def _is_firmware(elf: ElfFile, arch: str) -> bool:
    """A static program with no sign of an operating system, or laid out for a board."""
    if elf.header.e_type != "ET_EXEC" or any(map(elf.segments, ("PT_DYNAMIC", "PT_INTERP", "PT_TLS"))):
        return False
    if any(section.name == ".gopclntab" for section in elf.sections):
        return False
    # A Linux program maps its own headers; a board's image starts with its vector table.
    on_a_board = elf.bits == 32 and arch != "i686" and elf.segments("PT_LOAD")[0].p_offset != 0
    return on_a_board or not elf.segments("PT_GNU_STACK")


def _libc(elf: ElfFile, needed: list[str]) -> Literal["", "glibc", "musl"]:
    loaders = [read_up_to(elf.view, each.p_offset, 256) for each in elf.segments("PT_INTERP")[:1]]
    names = [*(loader.partition(b"\0")[0].decode("latin-1") for loader in loaders), *needed]
    if any(map(_MUSL.fullmatch, names)):
        return "musl"
    return "glibc" if any(map(_GLIBC.fullmatch, names)) else ""


def _x86_level(elf: ElfFile, notes: list[tuple[bytes, int, bytes]]) -> int:
    for owner, kind, content in notes:
        at = 0
        while (owner, kind) == (b"GNU", _PROPERTY_NOTE) and at + 12 <= len(content):
            key, size, value = struct.unpack_from(f"{elf.order}3I", content, at)
            if key == _X86_ISA_NEEDED:
                return max(1, int(value & 0xF).bit_length())
            at += 8 + (size + 7 & ~7)
    return 1
