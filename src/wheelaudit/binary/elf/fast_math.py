"""Find the constructor that `-ffast-math` links in. Stripping removes its name, so its code is matched."""

import re
import struct
from collections.abc import Iterator

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.view import read_up_to
from wheelaudit.errors import Malformed
from wheelaudit.sizes import MIB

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
