"""Which x86-64 CPUs an ELF file's code needs, and whether it asks before it uses their instructions."""

import bisect
import itertools
import re
import struct
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Sequence

from wheelaudit.binary.elf.code import symbols_of_relocations
from wheelaudit.binary.elf.file import PF_X, Dynamic, ElfFile, round_up
from wheelaudit.binary.elf.symbols import SymbolTable
from wheelaudit.binary.model import Image, Import
from wheelaudit.binary.view import BytesView, Section, read_pieces, read_table, read_up_to
from wheelaudit.errors import Malformed
from wheelaudit.words import KIB

ISA_1_NEEDED = 0xC0008002
ISA_1_USED = 0xC0010002
BASELINE = 1
_AVX2_LEVEL, _AVX512_LEVEL = 3, 4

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
    rb"|\x89[\xc8\xd0\xd8\xf0\xf8](\x89[\xc1\xd1\xd9\xf1\xf9])?$"  # mov eax, REGISTER; mov ecx, REGISTER
    rb"|\x8b[\x45\x4d].$"  # mov eax or ecx, [rbp + OFFSET]
    rb"|\x48[\x87\x89][\xd8-\xdf\xf3\xfb]|\x49[\x87\x89][\xd8-\xdf]",  # rbx is saved
    re.DOTALL,
)
_LEAF_DISTANCE = 16
_XGETBV = b"\x0f\x01\xd0"  # It asks whether the system saves the wide registers.

# The prefix of an AVX-512 instruction, in the forms that compilers mostly write, and its opcode. Other code has these
# bytes by chance, mostly as the end of a jump and the start of an ordinary instruction, whose opcodes are left out.
_EVEX_PREFIX = re.compile(
    rb"\x62[\xf1-\xf3\xd1-\xd3\xb1-\xb3\x71-\x73\x51-\x53\xe1-\xe3\x61-\x63]"
    rb"[\x64-\x67\x6c-\x6f\x74-\x77\x7c-\x7f\xe4-\xe7\xec-\xef\xf4-\xf7\xfc-\xff][\x08\x28\x48]"
    rb"[^\x00-\x07\x0f\x39\x3b\x63\x80-\x8f\xc1\xc7\xf7\xff]"
)
_EVEX_PREFIX_SIZE = 5
_MOST_CANDIDATES = 2048
_MOST_DISASSEMBLED_FUNCTIONS = 8
_MOST_DISASSEMBLED_BYTES = 64 * KIB  # Of one function.
_LONGEST_INSTRUCTION = 15
_UNWIND_INDEX = struct.Struct("<4s4xI")  # A header, the address of .eh_frame, and the count of rows.
# How every linker begins .eh_frame_hdr: its version, and encodings of four bytes for all that follows.
_UNWIND_INDEX_HEADER = b"\x01\x1b\x03\x3b"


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


class EvexScreen:
    """Notes what looks like AVX-512 while a large file streams by, to spare inflating its code again."""

    def __init__(self) -> None:
        self._screened = range(0)
        self._found: list[int] = []
        self._offset = 0
        self._tail = b""

    def feed(self, piece: bytes) -> None:
        start = self._offset
        self._offset += len(piece)
        if not start:
            self._screened = _segment_of_code_alone(piece)
        if start < self._screened.stop and self._offset > self._screened.start:
            seam = self._tail + piece[: _EVEX_PREFIX_SIZE - 1]
            self._note(seam, start - len(self._tail))
            self._note(piece, start)
            self._tail = (self._tail + piece[1 - _EVEX_PREFIX_SIZE :])[1 - _EVEX_PREFIX_SIZE :]

    def candidates(self, elf: ElfFile) -> list[int]:
        """The first offsets in the file's code. What did not stream by is read now."""
        code = _code(elf)
        end = code.offset + code.size
        if code.offset not in self._screened or end > min(self._screened.stop, self._offset):
            self._found.clear()
            for start, piece in read_pieces(elf.view, code.offset, code.size, overlap=_EVEX_PREFIX_SIZE - 1):
                self._note(piece, start)
        return [offset for offset in self._found if code.offset <= offset < end]

    def _note(self, data: bytes, start: int) -> None:
        prefixes = itertools.islice(_EVEX_PREFIX.finditer(data), _MOST_CANDIDATES - len(self._found))
        self._found += [start + prefix.start() for prefix in prefixes]


def _segment_of_code_alone(head: bytes) -> range:
    """Empty for other CPUs, and where an older linker has put the headers, constants and device code in with it."""
    try:
        elf = ElfFile(BytesView(head))
        loads = elf.segments("PT_LOAD") if elf.header.e_machine == "EM_X86_64" else []
    except Malformed:
        return range(0)
    code = next((load for load in loads if load.p_flags & PF_X), None)
    return range(code.p_offset, code.p_offset + code.p_filesz) if code and code.p_offset else range(0)


def with_cpu_facts(image: Image, dynamic: Dynamic, symbols: SymbolTable, screen: EvexScreen) -> Image:
    """Adds the level that its code uses, and whether it asks first. It may read all of that code."""
    elf = dynamic.elf
    candidates = screen.candidates(elf)
    if image.x86_level_used < _AVX2_LEVEL and not candidates:
        return image
    if _leaves_the_choice_to_others(dynamic, symbols, image.symbols.imports):
        return image._replace(dispatches_by_cpu=True)
    try:
        if candidates and _any_is_an_instruction(elf, candidates):
            image = image._replace(x86_level_used=_AVX512_LEVEL)
    except ImportError:  # The disassembler has no build for Windows on Arm.
        image = image._replace(may_use_avx512=True)
    if image.x86_level_used < _AVX2_LEVEL and not image.may_use_avx512:
        return image
    return image._replace(dispatches_by_cpu=_asks_the_cpu(elf))


def _any_is_an_instruction(elf: ElfFile, candidates: Sequence[int]) -> bool:
    """x86 code can be decoded only from a known start, and only the unwind tables tell functions from data."""
    functions = _functions_around(elf, candidates)
    if not functions:
        return False
    import capstone  # Few wheels need it, and it is slow to import.

    disassembler = capstone.Cs(capstone.CS_ARCH_X86, capstone.CS_MODE_64)
    for start, end in functions:
        inside = {candidate for candidate in candidates if start <= candidate < end}
        size = min(max(inside) + _LONGEST_INSTRUCTION - start, _MOST_DISASSEMBLED_BYTES)
        instructions = disassembler.disasm_lite(read_up_to(elf.view, start, size), start)
        if any(offset in inside for offset, *_ in instructions):
            return True
    return False


def _functions_around(elf: ElfFile, candidates: Sequence[int]) -> list[tuple[int, int]]:
    """The first and the end offset of the functions that hold the most candidates. `strip` keeps these tables."""
    if not elf.segments("PT_GNU_EH_FRAME"):
        return []
    index, code = elf.segments("PT_GNU_EH_FRAME")[0], _code(elf)
    try:
        header, count = _UNWIND_INDEX.unpack(elf.view.read(index.p_offset, _UNWIND_INDEX.size))
        if header != _UNWIND_INDEX_HEADER:
            return []
        # Each row has a function's start and its unwind record, sorted, and counted from the index's address.
        rows = array("i", read_table(elf.view, index.p_offset + _UNWIND_INDEX.size, count * 8))
        if sys.byteorder == "big":
            rows.byteswap()
        starts, records = rows[0::2], rows[1::2]
        shift = code.address - code.offset - index.p_vaddr
        counts = Counter(bisect.bisect(starts, candidate + shift) - 1 for candidate in candidates)
        counts.pop(-1, None)
        functions = []
        for row, _ in sorted(counts.most_common(_MOST_DISASSEMBLED_FUNCTIONS)):
            (size,) = elf.unpack("12xI", elf.offset_of(index.p_vaddr + records[row]))
            start = starts[row] - shift
            if any(start <= candidate < start + size for candidate in candidates):
                functions.append((start, start + size))
        return functions
    except Malformed:
        return []  # The loader needs none of these tables.


def _leaves_the_choice_to_others(dynamic: Dynamic, symbols: SymbolTable, imports: Iterable[Import]) -> bool:
    """Whether the loader picks its code, through an ifunc, or it asks a library about the CPU."""
    if symbols.exports_ifunc():
        return True
    if any(_ASKS_ABOUT_CPU.search(symbol.name) for symbol in imports):
        return True
    return next(symbols_of_relocations(dynamic, [_R_X86_64_IRELATIVE]), None) is not None


def _asks_the_cpu(elf: ElfFile) -> bool:
    code = _code(elf)
    for _, piece in read_pieces(elf.view, code.offset, code.size, overlap=2 * _LEAF_DISTANCE):
        if _XGETBV in piece:
            return True
        for cpuid in _CPUID.finditer(piece):
            if _CHOOSES_LEAF.search(piece, max(0, cpuid.start() - _LEAF_DISTANCE), cpuid.start()):
                return True
    return False


def _code(elf: ElfFile) -> Section:
    """The section is preferred, because the segment may hold constants and device code as well."""
    if text := elf.find_section(".text"):
        return text
    for segment in elf.segments("PT_LOAD"):
        if segment.p_flags & PF_X:
            return Section("", segment.p_offset, segment.p_filesz, segment.p_vaddr)
    return Section("", 0, 0, 0)
