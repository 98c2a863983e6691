"""What an ELF file's code does: its thread storage and its floating-point mode."""

import re
import struct
from collections.abc import Collection, Iterator
from typing import NamedTuple

from wheelaudit.binary.elf.file import Dynamic, ElfFile
from wheelaudit.binary.elf.symbols import SymbolTable
from wheelaudit.binary.view import read_up_to
from wheelaudit.errors import Malformed
from wheelaudit.words import MIB

_DT_RELA = 7
_WORDS_IN_REL, _WORDS_IN_RELA = 2, 3  # r_offset, r_info, and perhaps r_addend
_SYMBOL_SHIFTS = {32: 8, 64: 32}  # `r_info` has the symbol's number above the type.
_ROWS_AT_ONCE = 32_768

_DF_STATIC_TLS = 0x10
# The relocations that ask for an offset from the thread pointer: each CPU's TPOFF or TPREL.
_INITIAL_EXEC_RELOCATIONS = {
    "x86_64": (18, 23),
    "i686": (14, 37),
    "aarch64": (1030,),
    "armv7l": (19,),
    "ppc64": (73,),
    "ppc64le": (73,),
    "s390x": (56,),
    "riscv64": (11,),
    "loongarch64": (11,),
}

_STORE_MXCSR = rb"\x0f\xae[\x18-\x1f\x58-\x5f]"
_LOAD_MXCSR = rb"\x0f\xae[\x10-\x17\x50-\x57]"
_PATTERNS = {
    # Read the SSE control word, set flush-to-zero and denormals-are-zero, write it back.
    "x86_64": rb".{0,12}%b.{1,12}\x40\x80\0\0.{0,12}%b" % (_STORE_MXCSR, _LOAD_MXCSR),
    # The same after asking cpuid whether there is SSE.
    "i686": rb".{0,120}\x0f\xa2.{0,200}(\x40\x80\0\0|\x80[\xc9\xca\xcc\xcd\xce]\x80|\0\x80\0\0).{0,120}"
    + _LOAD_MXCSR,
    # mov 0x1000000, then msr fpcr.
    "aarch64": rb"(.{4})?.\x20\xa0[\x52\xd2].\x44\x1b\xd5",
}
_MATCHED_CODE_SIZE = 512
_CHECKED_AT_EACH_END = 3  # The linker puts crtfastmath.o last or first.
_MOST_CONSTRUCTORS = 65_536
_LARGEST_SEARCHED_RELOCATIONS = 4 * MIB
_LARGEST_SEARCHED_NAMES = 16 * MIB
_ADDRESS_MASK = (1 << 64) - 1


class _Table(NamedTuple):
    address_tag: str
    size_tag: str
    row_words: int
    relative_count: int = 0  # So many rows at its start refer to no symbol. They are most, and are skipped.


def symbols_of_relocations(dynamic: Dynamic, types: Collection[int]) -> Iterator[int]:
    """The symbol number of each relocation of these types."""
    plt_row_words = _WORDS_IN_RELA if dynamic.value("DT_PLTREL") == _DT_RELA else _WORDS_IN_REL
    tables = (
        _Table("DT_RELA", "DT_RELASZ", _WORDS_IN_RELA, relative_count=dynamic.value("DT_RELACOUNT")),
        _Table("DT_REL", "DT_RELSZ", _WORDS_IN_REL, relative_count=dynamic.value("DT_RELCOUNT")),
        _Table("DT_JMPREL", "DT_PLTRELSZ", plt_row_words),
    )
    for table in tables:
        row_size = table.row_words * dynamic.elf.word_size
        for rows in _read_rows(dynamic, table, row_size):
            for wanted in types:
                yield from _search(dynamic.elf, rows, row_size, wanted)


def _read_rows(dynamic: Dynamic, table: _Table, row_size: int) -> Iterator[bytes]:
    view = dynamic.elf.view
    try:
        offset = dynamic.offset(table.address_tag)
    except Malformed:
        return  # It has no such table.
    end = min(offset + dynamic.value(table.size_tag), view.size)
    for start in range(offset + table.relative_count * row_size, end, _ROWS_AT_ONCE * row_size):
        count = min(_ROWS_AT_ONCE, (end - start) // row_size)
        yield view.read(start, count * row_size)


def _search(elf: ElfFile, rows: bytes, row_size: int, wanted_type: int) -> Iterator[int]:
    """Only rows whose type has the right lowest byte are unpacked."""
    shift = _SYMBOL_SHIFTS[elf.bits]
    lowest_byte = elf.word_size if elf.little_endian else 2 * elf.word_size - 1
    lowest_bytes = rows[lowest_byte::row_size]
    row = lowest_bytes.find(wanted_type & 0xFF)
    while row >= 0:
        (info,) = struct.unpack_from(elf.order + elf.word, rows, row * row_size + elf.word_size)
        symbol, found_type = divmod(info, 1 << shift)
        if found_type == wanted_type:
            yield symbol
        row = lowest_bytes.find(wanted_type & 0xFF, row + 1)


def static_tls_size(dynamic: Dynamic, symbols: SymbolTable, arch: str) -> int:
    """The size of the library's whole block if any of its variables is initial-exec, or else zero.

    DF_STATIC_TLS is only a last resort. Linkers also set it for the use of another library's variable, such
    as errno, and on some CPUs they never set it.
    """
    segments = dynamic.elf.segments("PT_TLS")
    if not segments:
        return 0
    if arch in _INITIAL_EXEC_RELOCATIONS:
        used = symbols_of_relocations(dynamic, _INITIAL_EXEC_RELOCATIONS[arch])
        is_static = any(not symbols.is_import(number) for number in used)
    else:
        is_static = bool(dynamic.value("DT_FLAGS") & _DF_STATIC_TLS)
    return int(segments[-1].p_memsz) if is_static else 0


def has_fast_math(dynamic: Dynamic, arch: str) -> bool:
    """Whether loading the library makes the whole process flush subnormal numbers to zero."""
    elf = dynamic.elf
    if arch not in _PATTERNS:
        return _names_the_constructor(elf)
    pattern = re.compile(_PATTERNS[arch], re.DOTALL)
    for address in sorted([*_old_constructors(elf), *_constructors(dynamic)]):
        try:
            code = read_up_to(elf.view, elf.offset_of(address), _MATCHED_CODE_SIZE)
        except Malformed:
            continue  # A placeholder, or an address that only a symbol look-up gives.
        if pattern.match(code):
            return True
    return False


def _names_the_constructor(elf: ElfFile) -> bool:
    names = elf.find_section(".strtab")
    if not names or names.size >= _LARGEST_SEARCHED_NAMES or names.offset + names.size > elf.view.size:
        return False
    return b"set_fast_math\0" in elf.view.read(names.offset, names.size)


def _old_constructors(elf: ElfFile) -> list[int]:
    """The addresses at both ends of `.ctors`, which old toolchains use."""
    section = elf.find_section(".ctors")
    if not section:
        return []
    count = min(section.size // elf.word_size, _MOST_CONSTRUCTORS)
    addresses = [address for (address,) in elf.unpack_table(elf.word, section.offset, count)]
    return [addresses[number] for number in _both_ends(count)]


def _constructors(dynamic: Dynamic) -> Iterator[int]:
    """The addresses at both ends of DT_INIT_ARRAY."""
    elf = dynamic.elf
    if not dynamic.has("DT_INIT_ARRAY"):
        return
    empty_slots = []
    for number in _both_ends(dynamic.value("DT_INIT_ARRAYSZ") // elf.word_size):
        distance = number * elf.word_size
        (address,) = elf.unpack(elf.word, dynamic.offset("DT_INIT_ARRAY") + distance)
        if address:
            yield address
        else:
            empty_slots.append(dynamic.value("DT_INIT_ARRAY") + distance)
    if empty_slots and dynamic.has("DT_RELA") and elf.bits == 64:
        yield from _addends(dynamic, empty_slots)


def _both_ends(count: int) -> list[int]:
    numbers = range(count)
    return sorted({*numbers[:_CHECKED_AT_EACH_END], *numbers[-_CHECKED_AT_EACH_END:]})


def _addends(dynamic: Dynamic, slots: list[int]) -> Iterator[int]:
    """lld leaves the slots empty; their values are in relocations, which come early in their table."""
    elf = dynamic.elf
    relocation = struct.Struct(f"{elf.order}3Q")
    size = min(dynamic.value("DT_RELASZ"), _LARGEST_SEARCHED_RELOCATIONS)
    table = read_up_to(elf.view, dynamic.offset("DT_RELA"), size)
    for slot in slots:
        start = table.find(struct.pack(f"{elf.order}Q", slot & _ADDRESS_MASK))
        if start >= 0 and start % relocation.size == 0 and start + relocation.size <= len(table):
            _, _, addend = relocation.unpack_from(table, start)
            yield addend
