"""Facts about an ELF library or program."""

import re

from wheelaudit.binary.compiled import with_compiler
from wheelaudit.binary.device_code.reader import Collected, read_device_code
from wheelaudit.binary.elf.code import has_fast_math, static_tls_size
from wheelaudit.binary.elf.cpu import (
    BASELINE,
    ISA_1_NEEDED,
    ISA_1_USED,
    EvexScreen,
    isa_level,
    with_cpu_facts,
)
from wheelaudit.binary.elf.file import PF_X, SHT_NOBITS, Dynamic, ElfFile
from wheelaudit.binary.elf.symbols import SymbolTable
from wheelaudit.binary.model import Binary, Image, Libc, MemberKind, Need, Segment, Stack, Symbols
from wheelaudit.binary.numpy_abi import numpy_use
from wheelaudit.binary.view import View, code_ranges, debug_bytes, read_up_to, require_inside
from wheelaudit.errors import Malformed

_ARCHES = {  # By machine, word size and byte order.
    ("EM_386", 32, "little"): "i686",
    ("EM_X86_64", 64, "little"): "x86_64",
    ("EM_AARCH64", 64, "little"): "aarch64",
    ("EM_ARM", 32, "little"): "armv7l",
    ("EM_PPC64", 64, "big"): "ppc64",
    ("EM_PPC64", 64, "little"): "ppc64le",
    ("EM_S390", 64, "big"): "s390x",
    ("EM_RISCV", 64, "little"): "riscv64",
    ("EM_LOONGARCH", 64, "little"): "loongarch64",
}
_DEVICE_MACHINES = {
    83,  # AVR
    94,  # Xtensa
    140,  # TI C6000
    164,  # Hexagon
    182,  # Intel GPUs, before they had the number 205
    190,  # CUDA
    205,  # Intel GPUs
    224,  # AMD GPUs
    247,  # BPF
    251,  # NEC VE
    264,  # AMD AIE
    4137,  # Ascend
}
_SYSTEM_OF_ABI = {"ELFOSABI_FREEBSD": "freebsd", "ELFOSABI_SOLARIS": "solaris", "ELFOSABI_OPENBSD": "openbsd"}
_SYSTEM_OF_NOTE = {b"Android": "android", b"FreeBSD": "freebsd", b"NetBSD": "netbsd", b"OpenBSD": "openbsd"}
_GLIBC = re.compile(r"lib(c|m)\.so\.6|libpthread\.so\.0|libdl\.so\.2|.*(ld-linux.*|ld64\.so\.\d)", re.DOTALL)
_MUSL = re.compile(r"libc\.so|libc\.musl-\w+\.so\.1|.*ld-musl-.*", re.DOTALL)

_EF_ARM_ABI_FLOAT_SOFT = 0x200
_DF_1_PIE = 0x8000000
_NT_GNU_BUILD_ID = 3
_LONGEST_INTERPRETER = 256


def read_elf(view: View, collected: Collected | None, screen: EvexScreen | None) -> Binary | MemberKind:
    """The file's facts, or only its kind if no loader would take it. With no `screen`, its code is not searched."""
    elf = ElfFile(view)
    kind = _unloadable_kind(elf)
    if kind is not None:
        return kind
    dynamic = Dynamic(elf)
    table = SymbolTable(dynamic)
    image = with_compiler(_read_image(dynamic, table), view, lambda: elf.sections)
    if not image.is_program:
        image = image._replace(
            static_tls=static_tls_size(dynamic, table, image.arch),
            fast_math=has_fast_math(dynamic, image.arch),
        )
    if screen and image.arch == "x86_64":
        image = with_cpu_facts(image, dynamic, table, screen)
    return Binary(
        images=(image._replace(numpy=numpy_use(view, elf.sections, image)),),
        device_code=read_device_code(view, elf.sections, collected),
        build_id=_build_id(elf),
        debug_bytes=debug_bytes(elf.sections),
        code_ranges=code_ranges(elf.sections),
    )


def read_elf_for_linking(view: View) -> Binary | MemberKind:
    """Only what the loader reads. The section table is at the file's end, and is seldom needed."""
    elf = ElfFile(view, use_sections=False)
    kind = _unloadable_kind(elf)
    if kind is not None:
        return kind
    dynamic = Dynamic(elf)
    image = _read_image(dynamic, SymbolTable(dynamic))
    return Binary(images=(with_compiler(image, view, lambda: ElfFile(view).sections),))


def _unloadable_kind(elf: ElfFile) -> MemberKind | None:
    """None for a library or a program."""
    if elf.header.e_type in ("ET_REL", "ET_CORE") or elf.machine in _DEVICE_MACHINES:
        return ""
    if elf.header.e_type not in ("ET_DYN", "ET_EXEC"):
        raise Malformed("its ELF header names no known kind of file")
    if _is_debug_file(elf):
        return "debug-file"
    _require_whole_segments(elf)
    return "" if _is_firmware(elf) else None


def _read_image(dynamic: Dynamic, table: SymbolTable) -> Image:
    elf = dynamic.elf
    is_program = _is_program(dynamic)
    if not is_program and not elf.segments("PT_DYNAMIC"):
        raise Malformed("it is a library with no dynamic section")
    arch = _arch(elf)
    needs = _needs(dynamic)
    segments = [Segment(load.p_offset, load.p_vaddr, load.p_align) for load in elf.segments("PT_LOAD")]
    return Image(
        format="elf",
        system=_system(elf),
        arch=arch,
        is_program=is_program,
        soname=dynamic.text("DT_SONAME"),
        needs=needs,
        rpath=_rpath(dynamic),
        rpath_inherited=not dynamic.has("DT_RUNPATH"),
        symbols=Symbols(table.imports(), table.exports()),
        libc=_libc(elf, needs),
        version_needs=table.version_needs(),
        segments=tuple(segments),
        stack=_stack(elf),
        x86_level=isa_level(elf, ISA_1_NEEDED) if arch == "x86_64" else BASELINE,
        x86_level_used=isa_level(elf, ISA_1_USED) if arch == "x86_64" else BASELINE,
    )


def _is_debug_file(elf: ElfFile) -> bool:
    """`objcopy --only-keep-debug` keeps the headers of the code that it drops."""
    if not elf.use_sections:
        return any(segment.p_filesz == 0 for segment in elf.segments("PT_DYNAMIC"))
    for section, header in zip(elf.sections, elf.section_headers, strict=False):
        if section.name in (".text", ".dynamic") and header.type == SHT_NOBITS and header.size:
            return True
    return False


def _require_whole_segments(elf: ElfFile) -> None:
    loads = elf.segments("PT_LOAD")
    if not loads:
        raise Malformed("it has no loadable segment")
    for segment in loads:
        require_inside(elf.view, segment.p_offset, segment.p_filesz, "segments")


def _arch(elf: ElfFile) -> str:
    machine = elf.header.e_machine
    byte_order = "little" if elf.little_endian else "big"
    arch = _ARCHES.get((machine, elf.bits, byte_order))
    if arch == "armv7l" and elf.header.e_flags & _EF_ARM_ABI_FLOAT_SOFT:
        return "soft-float arm"
    if arch:
        return arch
    if not isinstance(machine, str):
        machine = f"machine {elf.machine}"
    return f"{elf.bits}-bit {byte_order}-endian {machine}"


def _is_firmware(elf: ElfFile) -> bool:
    """A static program with no sign of an operating system, or laid out for a board."""
    if elf.header.e_type != "ET_EXEC":
        return False
    if elf.segments("PT_DYNAMIC") or elf.segments("PT_INTERP") or elf.segments("PT_TLS"):
        return False
    if elf.find_section(".gopclntab"):  # Go's linker may leave no other sign.
        return False
    # A Linux program maps its own headers; a board's image starts with its vector table.
    maps_its_headers = elf.segments("PT_LOAD")[0].p_offset == 0
    if elf.bits == 32 and _arch(elf) != "i686" and not maps_its_headers:
        return True
    return not elf.segments("PT_GNU_STACK")


def _is_program(dynamic: Dynamic) -> bool:
    """PT_INTERP is no sign: libc, libcap and Qt's libraries have one, to print their versions."""
    if dynamic.elf.header.e_type == "ET_EXEC" or dynamic.value("DT_FLAGS_1") & _DF_1_PIE:
        return True
    return dynamic.has("DT_DEBUG")  # All that old linkers leave of a position-independent program.


def _system(elf: ElfFile) -> str:
    for note in elf.notes:
        if note.owner in _SYSTEM_OF_NOTE:
            return _SYSTEM_OF_NOTE[note.owner]
    return _SYSTEM_OF_ABI.get(elf.header.e_ident.EI_OSABI, "linux")


def _build_id(elf: ElfFile) -> str:
    for note in elf.notes:
        if note.owner == b"GNU" and note.type == _NT_GNU_BUILD_ID:
            return note.content.hex()
    return ""


def _needs(dynamic: Dynamic) -> tuple[Need, ...]:
    """glibc loads a filter's library too, and looks there first. An auxiliary one may be absent."""
    filters = dynamic.texts("DT_FILTER")
    auxiliaries = dynamic.texts("DT_AUXILIARY")
    required = dict.fromkeys(filters + dynamic.texts("DT_NEEDED"))
    filtees = dict.fromkeys(filters + auxiliaries)
    return tuple(
        Need(name, optional=name not in required, reexported=name in filtees) for name in filtees | required
    )


def _rpath(dynamic: Dynamic) -> tuple[str, ...]:
    """With a DT_RUNPATH, the loader ignores DT_RPATH."""
    path = dynamic.text("DT_RUNPATH" if dynamic.has("DT_RUNPATH") else "DT_RPATH")
    if not path:
        return ()
    return tuple(dict.fromkeys(path.split(":")))


def _libc(elf: ElfFile, needs: tuple[Need, ...]) -> Libc:
    names = [need.name for need in needs]
    if interpreters := elf.segments("PT_INTERP"):
        path = read_up_to(elf.view, interpreters[0].p_offset, _LONGEST_INTERPRETER)
        names.append(path.partition(b"\0")[0].decode("latin-1"))
    if any(_MUSL.fullmatch(name) for name in names):
        return "musl"
    if any(_GLIBC.fullmatch(name) for name in names):
        return "glibc"
    return ""


def _stack(elf: ElfFile) -> Stack:
    segments = elf.segments("PT_GNU_STACK")
    if not segments:
        return "unstated"
    return "executable" if segments[-1].p_flags & PF_X else "plain"
