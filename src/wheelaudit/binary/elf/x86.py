"""Which x86-64 level a file needs or uses, and whether it asks the CPU before it uses one."""

import re
import struct
from collections.abc import Iterable

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.file import PF_X, ElfFile, round_up
from wheelaudit.binary.elf.relocations import symbols_of_relocations
from wheelaudit.binary.elf.symbol_table import SymbolTable
from wheelaudit.binary.symbols import Import
from wheelaudit.binary.view import read_pieces

ISA_1_NEEDED = 0xC0008002
ISA_1_USED = 0xC0010002
BASELINE = 1
FIRST_AVX_LEVEL = 3

_NT_GNU_PROPERTY_TYPE_0 = 5
_LEVEL_BITS = 0xF  # One for each level, from the baseline up.
_PROPERTY_HEADER_SIZE = 8
_PROPERTY_ALIGNMENT = 8
_R_X86_64_IRELATIVE = 37

# Functions by which a library asks another about the CPU: libgcc, cpuinfo, torch, Highway, OpenCV, ...
_ASKS_ABOUT_CPU = re.compile(
    r"cpu_?(info|id|model|feature|flags|capabilit|indicator|supports|has|dispatch)"
    r"|DispatchStub|SupportedTargets|GetChosenTarget|checkHardwareSupport|GetX86Info",
    re.IGNORECASE,
)
_CPUID = re.compile(rb"\x0f\xa2")
# Those two bytes also occur inside other instructions. A real cpuid closely follows the choice of its leaf.
_CHOOSES_LEAF = re.compile(
    rb"\xb8[\x00\x01\x07]\0\0[\0\x80]"  # mov eax, LEAF
    rb"|\x31[\xc0\xc9]"  # xor eax, eax; xor ecx, ecx
    rb"|\x89[\xc8\xd0\xd8\xf0\xf8]$"  # mov eax, REGISTER
    rb"|\x8b[\x45\x4d].$"  # mov eax or ecx, [rbp + OFFSET]
    rb"|\x48[\x87\x89][\xd8-\xdf\xf3\xfb]|\x49[\x87\x89][\xd8-\xdf]",  # rbx is saved
    re.DOTALL,
)
_LEAF_DISTANCE = 16


def isa_level(elf: ElfFile, wanted_property: int) -> int:
    """The highest level in ISA_1_NEEDED or ISA_1_USED. The baseline if the file has no such note."""
    row = struct.Struct(f"{elf.order}3I")
    for note in elf.notes:
        if note.owner != b"GNU" or note.type != _NT_GNU_PROPERTY_TYPE_0:
            continue
        start = 0
        while start + row.size <= len(note.content):
            found_property, size, value = row.unpack_from(note.content, start)
            if found_property == wanted_property:
                return max(BASELINE, int(value & _LEVEL_BITS).bit_length())
            start += _PROPERTY_HEADER_SIZE + round_up(size, _PROPERTY_ALIGNMENT)
    return BASELINE


def dispatches_by_cpu(dynamic: Dynamic, symbols: SymbolTable, imports: Iterable[Import]) -> bool:
    """Whether there is any sign that the file picks its code at run time. It may read all of that code."""
    if symbols.exports_ifunc():
        return True
    if any(_ASKS_ABOUT_CPU.search(symbol.name) for symbol in imports):
        return True
    if next(symbols_of_relocations(dynamic, [_R_X86_64_IRELATIVE]), None) is not None:
        return True
    return _executes_cpuid(dynamic.elf)


def _executes_cpuid(elf: ElfFile) -> bool:
    offset, size = _code_range(elf)
    for piece in read_pieces(elf.view, offset, size, overlap=2 * _LEAF_DISTANCE):
        for cpuid in _CPUID.finditer(piece):
            if _CHOOSES_LEAF.search(piece, max(0, cpuid.start() - _LEAF_DISTANCE), cpuid.start()):
                return True
    return False


def _code_range(elf: ElfFile) -> tuple[int, int]:
    """The section is preferred, because the segment may hold constants and device code as well."""
    if text := elf.find_section(".text"):
        return text.offset, text.size
    for segment in elf.segments("PT_LOAD"):
        if segment.p_flags & PF_X:
            return segment.p_offset, segment.p_filesz
    return 0, 0
