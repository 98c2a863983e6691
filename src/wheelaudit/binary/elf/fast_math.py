"""Find the constructor that `-ffast-math` links in. Stripping removes its name, so its code is matched."""

import re
import struct
from collections.abc import Iterator

from wheelaudit.binary.elf.dynamic import Dynamic
from wheelaudit.binary.elf.file import ElfFile
from wheelaudit.binary.view import read_up_to, unpack_table
from wheelaudit.errors import Malformed
from wheelaudit.sizes import MIB

_STORE_MXCSR, _LOAD_MXCSR = rb"\x0f\xae[\x18-\x1f\x58-\x5f]", rb"\x0f\xae[\x10-\x17\x50-\x57]"
_PATTERNS = {
    # Read the SSE control word, set flush-to-zero and denormals-are-zero, write it back.
    "x86_64": rb".{0,12}%b.{1,12}\x40\x80\0\0.{0,12}%b" % (_STORE_MXCSR, _LOAD_MXCSR),
    # The same after asking cpuid whether there is SSE.
    "i686": rb".{0,120}\x0f\xa2.{0,200}(\x40\x80\0\0|\x80[\xc9\xca\xcc\xcd\xce]\x80|\0\x80\0\0).{0,120}"
    + _LOAD_MXCSR,
    # mov 0x1000000, then msr fpcr.
    "aarch64": rb"(.{4})?.\x20\xa0[\x52\xd2].\x44\x1b\xd5",
}
_CHECKED_AT_EACH_END = 3  # The linker puts crtfastmath.o last or first.
_LARGEST_SEARCHED_TABLE = 4 * MIB


def has_fast_math(elf: ElfFile, dynamic: Dynamic, arch: str) -> bool:
    if arch not in _PATTERNS:
        names = next((each for each in elf.sections if each.name == ".strtab"), None)
        searchable = names and names.offset + names.size <= elf.view.size and names.size < 16 * MIB
        return bool(names and searchable and b"set_fast_math\0" in elf.view.read(names.offset, names.size))
    pattern = re.compile(_PATTERNS[arch], re.DOTALL)
    for address in sorted(_constructors(elf, dynamic)):
        try:
            code = read_up_to(elf.view, elf.offset_of(address), 512)
        except Malformed:
            continue  # A placeholder, or an address that only a symbol look-up gives.
        if pattern.match(code):
            return True
    return False


def _constructors(elf: ElfFile, dynamic: Dynamic) -> Iterator[int]:
    word, layout = elf.bits // 8, elf.order + elf.word
    for section in elf.sections:
        if section.name == ".ctors":
            table = list(unpack_table(elf.view, layout, section.offset, min(section.size // word, 65536)))
            yield from (table[number][0] for number in _ends(len(table)))
            break
    count = dynamic.value("DT_INIT_ARRAYSZ") // word
    if not count or not dynamic.has("DT_INIT_ARRAY"):
        return
    unfilled = []
    for number in _ends(count):
        ((address,),) = unpack_table(elf.view, layout, dynamic.offset("DT_INIT_ARRAY") + number * word, 1)
        if address:
            yield address
        else:
            unfilled.append(dynamic.value("DT_INIT_ARRAY") + number * word)
    if unfilled and dynamic.has("DT_RELA") and elf.bits == 64:
        yield from _addends(elf, dynamic, unfilled)


def _ends(count: int) -> list[int]:
    return sorted({*range(count)[:_CHECKED_AT_EACH_END], *range(count)[-_CHECKED_AT_EACH_END:]})


def _addends(elf: ElfFile, dynamic: Dynamic, slots: list[int]) -> Iterator[int]:
    """lld leaves the slots empty; their values are in relocations, which come early in their table."""
    size = min(dynamic.value("DT_RELASZ"), _LARGEST_SEARCHED_TABLE)
    table = read_up_to(elf.view, dynamic.offset("DT_RELA"), size)
    for slot in slots:
        at = table.find(struct.pack(f"{elf.order}Q", slot & (1 << 64) - 1))
        if at >= 0 and not at % 24 and at + 24 <= len(table):
            yield struct.unpack_from(f"{elf.order}Q", table, at + 16)[0]
