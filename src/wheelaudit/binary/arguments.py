"""The constants that compiled code passes to a function together with a string, on x86-64 and 64-bit Arm.

A compiler loads a call's arguments just before it, so the constant stands next to the string's address. Where the
function was inlined, what is left of the constant is a comparison soon after.
"""

import re
import struct
from collections.abc import Collection, Iterator

_X86_64_NAMES, _ARM64_NAMES = ("x86_64", "x64"), ("aarch64", "arm64")

_LOAD_ADDRESS = re.compile(
    rb"\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d](?=(....))", re.DOTALL
)  # lea R, [rip + N]
_LOAD_ADDRESS_SIZE = 6  # Without its prefix.
# mov R, N, into a register that carries an argument on Linux, macOS or Windows.
_LOAD_CONSTANT = re.compile(rb"(?:\x41[\xb8\xb9]|(?<!\x41)[\xb9\xba\xbe])(.)\0\0\0", re.DOTALL)
# cmp R, N, or cmp [R + OFFSET], N, on 64 bits.
_COMPARE = re.compile(rb"[\x48\x49]\x83(?:[\xf8-\xff]|[\x78-\x7b\x7d-\x7f].|\x7c\x24.)(.)", re.DOTALL)
_X86_REACH = 32  # Bytes.

_WORD = 4
_ARM_REACH = 8  # Instructions.
_PAGE_BITS = 12
_ADR, _ADRP, _ADR_MASK = 0x1000_0000, 0x9000_0000, 0x9F00_0000
_ADD, _ADD_MASK = 0x9100_0000, 0xFFC0_0000
_MOVZ, _MOVZ_MASK = 0x5280_0000, 0x7FE0_0000
_CMP, _CMP_MASK = 0xF100_001F, 0xFFC0_001F
_BRANCH, _BRANCH_MASK = 0x1400_0000, 0x1C00_0000
_NOP = 0xD503_201F  # It is encoded among the branches.
_REGISTER_MASK = 0x1F
_ADR_OR_ADD = re.compile(rb"[\x10\x30\x50\x70\x91]")  # By their highest bytes.

CONTEXT_SIZE = 192  # The most bytes of code on either side of a string's use that are looked at.


def constants_passed_with(
    code: bytes, address: int, arch: str, strings: Collection[int], plausible: Collection[int]
) -> Iterator[int]:
    """At each use of one of the strings' addresses, the nearest plausible constant. `address` is the code's."""
    if arch in _X86_64_NAMES:
        uses, constants_near, comparisons_after = _x86_uses, _x86_constants, _x86_comparisons
    elif arch in _ARM64_NAMES:
        uses, constants_near, comparisons_after = _arm_uses, _arm_constants, _arm_comparisons
    else:
        return
    for place in uses(code, {string - address for string in strings}, address):
        found = [(abs(at - place), value) for at, value in constants_near(code, place) if value in plausible]
        if found:
            yield min(found)[1]
            continue
        for compared in comparisons_after(code, place):
            yield from (
                value for value in (compared, compared + 1) if value in plausible
            )  # < N may be <= N - 1.


def _x86_uses(code: bytes, targets: Collection[int], address: int) -> Iterator[int]:
    """The targets, and the places that refer to them, count from the start of the code."""
    for load in _LOAD_ADDRESS.finditer(code):
        place = load.start()
        if place + _LOAD_ADDRESS_SIZE + int.from_bytes(load[1], "little", signed=True) in targets:
            yield place


def _x86_constants(code: bytes, place: int) -> Iterator[tuple[int, int]]:
    for load in _LOAD_CONSTANT.finditer(code, max(0, place - _X86_REACH), place + _X86_REACH):
        yield load.start(), load[1][0]


def _x86_comparisons(code: bytes, place: int) -> Iterator[int]:
    return (compare[1][0] for compare in _COMPARE.finditer(code, place, place + CONTEXT_SIZE))


def _arm_uses(code: bytes, targets: Collection[int], address: int) -> Iterator[int]:
    """An address is made by adrp and add, or by one adr where the linker found it near enough."""
    offsets_in_page = {(address + target) % (1 << _PAGE_BITS) for target in targets}
    for match in _ADR_OR_ADD.finditer(code[_WORD - 1 :: _WORD]):
        place = match.start() * _WORD
        word = _word_at(code, place)
        if word & _ADR_MASK == _ADR:
            if place + _distance(word) in targets:
                yield place
        elif word & _ADD_MASK == _ADD and (offset := word >> 10 & 0xFFF) in offsets_in_page:
            page = _page_in(word >> 5 & _REGISTER_MASK, code, place, address)
            if page is not None and page + offset - address in targets:
                yield place


def _page_in(register: int, code: bytes, place: int, address: int) -> int | None:
    """What the last adrp before this place put into the register."""
    for earlier in reversed(range(max(0, place - CONTEXT_SIZE), place, _WORD)):
        word = _word_at(code, earlier)
        if word & _ADR_MASK == _ADRP and word & _REGISTER_MASK == register:
            return ((address + earlier >> _PAGE_BITS) + _distance(word)) << _PAGE_BITS
    return None


def _distance(word: int) -> int:
    """The signed 21 bits of an adr or adrp."""
    distance = (word >> 5 & 0x7FFFF) << 2 | word >> 29 & 3
    return distance - (1 << 21) if distance >> 20 else distance


def _arm_constants(code: bytes, place: int) -> Iterator[tuple[int, int]]:
    """Those between the branches around this place. Apple passes printf's on the stack, by way of any register."""
    for step in (-_WORD, _WORD):
        for at in range(place + step, place + step * (_ARM_REACH + 1), step):
            if not 0 <= at <= len(code) - _WORD:
                break
            word = _word_at(code, at)
            if word & _BRANCH_MASK == _BRANCH and word != _NOP:
                break
            if word & _MOVZ_MASK == _MOVZ:
                yield at, word >> 5 & 0xFFFF


def _arm_comparisons(code: bytes, place: int) -> Iterator[int]:
    for at in range(place, min(place + CONTEXT_SIZE, len(code) - _WORD + 1), _WORD):
        word = _word_at(code, at)
        if word & _CMP_MASK == _CMP:
            yield word >> 10 & 0xFFF


def _word_at(code: bytes, place: int) -> int:
    return int(struct.unpack_from("<I", code, place)[0])
