"""The calls that x86-64 and ARM64 code makes, and the constants that it passes to them.

This is no disassembler. It knows the few instructions by which compilers pass a string literal, and reads straight
on, past any jump.
"""

import itertools
import re
import struct
from collections.abc import Collection, Iterator
from typing import NamedTuple

_WINDOW = 1024  # Bytes to read from one place.
_ARGUMENT_REACH = 32  # How far apart two arguments of one call may be loaded.
CONTEXT_SIZE = 192  # The most bytes on either side of a string's use that `constants_passed_with` looks at.


class Call(NamedTuple):
    target: int | None  # None for a function of another file, which is reached through a stub or a table.
    first_argument: int | None
    loaded: list[int]  # Each address that was put in a register since the call before.
    end: int


class Code:
    """One section of code. This base, for the other CPUs, finds nothing."""

    def __init__(self, data: bytes, address: int) -> None:
        self._data = data
        self._address = address

    def calls_from(self, address: int) -> Iterator[Call]:
        """Those that follow closely."""
        return iter(())

    def external_calls(self) -> Iterator[Call]:
        """Those to other files that take a constant address first, and whose result is at once tested for null."""
        return iter(())

    def on_success(self, call: Call) -> int:
        """Where the code goes on if one of those gives a result."""
        return call.end

    def constants_passed_with(self, strings: Collection[int], plausible: Collection[int]) -> Iterator[int]:
        """At each use of one of these addresses, the nearest plausible constant.

        Where the function was inlined, what is left of the constant is a comparison soon after.
        """
        for place in self._uses(strings):
            near = [
                (abs(at - place), value) for at, value in self._constants_near(place) if value in plausible
            ]
            if near:
                yield min(near)[1]
                continue
            for compared in self._comparisons_after(place):
                # "Less than N" may be compiled as "at most N - 1".
                yield from (value for value in (compared, compared + 1) if value in plausible)

    def _uses(self, addresses: Collection[int]) -> Iterator[int]:
        """The offset of each instruction that puts one of them in a register."""
        return iter(())

    def _constants_near(self, place: int) -> Iterator[tuple[int, int]]:
        """The offset and the value of each small number that may be loaded for the same call."""
        return iter(())

    def _comparisons_after(self, place: int) -> Iterator[int]:
        """The small numbers with which a size is compared."""
        return iter(())

    def _call_ending(self, start: int, end: int) -> Iterator[Call]:
        """The call that ends at the second offset, if reading from the first shows its argument."""
        calls = self.calls_from(self._address + start)
        call = next((call for call in calls if call.end >= self._address + end), None)
        if call and call.end == self._address + end and call.first_argument is not None:
            yield call

    def _local(self, address: int) -> int | None:
        return address if 0 <= address - self._address < len(self._data) else None


def _any_of(values: range) -> bytes:
    return b"[%s]" % re.escape(bytes(values))


def _signed(value: int, bits: int) -> int:
    return (value & (1 << bits - 1) - 1) - (value & 1 << bits - 1)


_X86_RELATIVE = _any_of(range(0x05, 0x40, 8))  # The operand [rip + offset], with any register.
_X86_CALL = rb"(?P<call>\xe8(?P<distance>...[\x00\xff])|\xff\x15....|\xff[\xd0-\xd7])"
_X86_NULL_TEST = rb"(?>.{0,10}?[\x48\x4d]\x85[\xc0-\xff])"
_X86_INSTRUCTION = re.compile(
    rb"(?s)(?P<lea>[\x48\x4c]\x8d%s....)|(?P<mov>[\x48\x49\x4c\x4d][\x89\x8b][\xc0-\xff])|%s"
    % (_X86_RELATIVE, _X86_CALL)
)
# After the test: `jne`, or `je` and then `jmp`.
_X86_JUMP_ON_SUCCESS = re.compile(
    rb"(?s)%s(?:\x75(.)|\x0f\x85(....)|(?:\x74.|\x0f\x84....)(?:\xeb(.)|\xe9(....)))" % _X86_NULL_TEST
)
_X86_LOAD_ADDRESS = re.compile(rb"(?s)\x8d%s(?=....)" % _X86_RELATIVE)  # `lea`, without its prefix
# `mov R, N`, into a register that carries an argument on Linux, macOS or Windows.
_X86_LOAD_CONSTANT = re.compile(rb"(?s)(?:\x41[\xb8\xb9]|(?<!\x41)[\xb9\xba\xbe])(.)\0\0\0")
# `cmp R, N` or `cmp [R + offset], N`, on 64 bits.
_X86_COMPARE = re.compile(rb"(?s)[\x48\x49]\x83(?:[\xf8-\xff]|[\x78-\x7b\x7d-\x7f].|\x7c\x24.)(.)")
_RCX, _RDI = 1, 7


class X86Code(Code):
    def __init__(self, data: bytes, address: int, *, is_windows: bool) -> None:
        super().__init__(data, address)
        self._first = _RCX if is_windows else _RDI

    def calls_from(self, address: int) -> Iterator[Call]:
        start = address - self._address
        registers: dict[int, int | None] = {}
        loaded: list[int] = []
        for match in _X86_INSTRUCTION.finditer(self._data, start, start + _WINDOW):
            end = self._address + match.end()
            if match["call"]:
                yield Call(self._target(match), registers.pop(self._first, None), loaded, end)
                loaded = []
                continue
            prefix, opcode, operands = match[0][:3]
            register = (operands >> 3 & 7) | (prefix & 4) << 1
            other = (operands & 7) | (prefix & 1) << 3
            if match["lea"]:
                loaded.append(end + int.from_bytes(match[0][3:], "little", signed=True))
                registers[register] = loaded[-1]
                continue
            source, destination = (register, other) if opcode == 0x89 else (other, register)
            value = registers[destination] = registers.get(source)
            if value is not None:
                loaded.append(value)

    def external_calls(self) -> Iterator[Call]:
        direct = re.escape(bytes([0x05 | self._first << 3]))
        moved = rb"[\x48\x4c]\x89%s|[\x48\x49]\x8b%s" % (
            _any_of(range(0xC0 | self._first, 0x100, 8)),
            _any_of(range(0xC0 | self._first << 3, 0xC8 + (self._first << 3))),
        )
        # With a fixed first byte, `re` searches several times faster.
        pattern = rb"(?s)\x8d(?=%s)(?<=[\x48\x4c]\x8d)(?:%s....|..{4,12}?(?:%s)).{0,24}?%s(?=%s)"
        pattern %= (_X86_RELATIVE, direct, moved, _X86_CALL, _X86_NULL_TEST)
        for match in re.finditer(pattern, self._data):
            if self._target(match) is None:
                yield from self._call_ending(match.start() - 1, match.end())

    def on_success(self, call: Call) -> int:
        jump = _X86_JUMP_ON_SUCCESS.match(self._data, call.end - self._address)
        if not jump:
            return call.end
        distance = int.from_bytes(b"".join(jump.groups(b"")), "little", signed=True)
        return self._local(self._address + jump.end() + distance) or call.end

    def _uses(self, addresses: Collection[int]) -> Iterator[int]:
        places = (load.start() for load in _X86_LOAD_ADDRESS.finditer(self._data))
        return (place for place in places if self._loaded_at(place) in addresses)

    def _constants_near(self, place: int) -> Iterator[tuple[int, int]]:
        loads = _X86_LOAD_CONSTANT.finditer(self._data, place - _ARGUMENT_REACH, place + _ARGUMENT_REACH)
        return ((load.start(), load[1][0]) for load in loads)

    def _comparisons_after(self, place: int) -> Iterator[int]:
        return (compare[1][0] for compare in _X86_COMPARE.finditer(self._data, place, place + CONTEXT_SIZE))

    def _loaded_at(self, place: int) -> int:
        """The address that the `lea` with its opcode at this offset loads."""
        end = place + 6
        return self._address + end + int.from_bytes(self._data[place + 2 : end], "little", signed=True)

    def _target(self, call: re.Match[bytes]) -> int | None:
        if not call["distance"]:
            return None
        distance = int.from_bytes(call["distance"], "little", signed=True)
        return self._local(self._address + call.end() + distance)


_ARM_LOOK_BACK = 32  # To the `adrp` that gives the page.
_ARM_X0 = _any_of(range(0, 0x100, 32))  # The first byte of an instruction that sets x0.
# A `bl` or `blr`, and then a `cbz`, `cbnz` or `cmp x0, #0`.
_ARM_TESTED_CALL = (
    rb"(?:....){0,4}?(?:...[\x94\x97]|..\x3f\xd6)(?=(?:....){0,2}?(?:...[\xb4\xb5]|\x1f\0\0\xf1))"
)
# Each begins with the last byte of an instruction.
_ARM_ARGUMENTS = (
    rb"(?s)\x91(?:(?<=%s...)|(?:....)??\xe0\x03.\xaa)" % _ARM_X0,  # `add x0`, or `add xN` and `mov x0, xN`
    rb"(?s)\xd5(?<=%s..[\x10\x30\x50\x70]\x1f\x20\x03\xd5)" % _ARM_X0,  # The linker's `adr x0` and `nop`
)
_ARM_ADR_OR_ADD = re.compile(rb"[\x10\x30\x50\x70\x91]")  # By their last bytes.
_ARM_NOP = 0xD503201F


def _adr_distance(word: int) -> int:
    return _signed((word >> 3 & 0x1FFFFC) | (word >> 29 & 3), 21)


class ArmCode(Code):
    def calls_from(self, address: int) -> Iterator[Call]:
        start = max(address - self._address, 0)
        count = min(_WINDOW, len(self._data) - start) // 4
        pages: dict[int, int] = {}
        registers: dict[int, int | None] = {}
        loaded: list[int] = []
        for number, (word,) in enumerate(struct.iter_unpack("<I", self._data[start : start + 4 * count])):
            here = self._address + start + 4 * number
            register, source = word & 31, word >> 5 & 31
            if word >> 26 == 0b100101 or word & 0xFFFFFC1F == 0xD63F0000:  # bl, blr
                yield Call(self._target(word, here), registers.pop(0, None), loaded, here + 4)
                loaded = []
            elif word >> 24 & 31 == 16:  # adr, adrp
                distance = _adr_distance(word)
                if word >> 31:
                    pages[register] = (here & ~0xFFF) + (distance << 12)
                else:
                    loaded.append(here + distance)
                    registers[register] = loaded[-1]
            elif word >> 22 == 0x244 and source in pages:  # add
                loaded.append(pages[source] + (word >> 10 & 0xFFF))
                registers[register] = loaded[-1]
                pages.pop(register, None)
            elif word & 0xFFE0FFE0 == 0xAA0003E0:  # mov
                value = registers[register] = registers.get(word >> 16 & 31)
                if value is not None:
                    loaded.append(value)

    def external_calls(self) -> Iterator[Call]:
        searches = (re.finditer(argument + _ARM_TESTED_CALL, self._data) for argument in _ARM_ARGUMENTS)
        for match in itertools.chain.from_iterable(searches):
            end = self._address + match.end()
            if not end % 4 and self._target(int.from_bytes(match[0][-4:], "little"), end - 4) is None:
                yield from self._call_ending(match.start() - 3 - _ARM_LOOK_BACK, match.end())

    def _uses(self, addresses: Collection[int]) -> Iterator[int]:
        offsets_in_page = {address & 0xFFF for address in addresses}
        for match in _ARM_ADR_OR_ADD.finditer(self._data[3::4]):
            place = 4 * match.start()
            if match[0] == b"\x91" and self._word(place) >> 10 & 0xFFF not in offsets_in_page:
                continue  # That spares most of them the search for their page.
            if self._loaded_at(place) in addresses:
                yield place

    def _constants_near(self, place: int) -> Iterator[tuple[int, int]]:
        """Those between two branches. Apple passes a format's arguments on the stack, by way of any register."""
        for step in (-4, 4):
            for at in range(place + step, place + step * (_ARGUMENT_REACH // 4 + 1), step):
                word = self._word(at)
                if word >> 26 & 7 == 0b101 and word != _ARM_NOP:  # A branch.
                    break
                if word >> 21 & 0x3FF == 0x294:  # movz
                    yield at, word >> 5 & 0xFFFF

    def _comparisons_after(self, place: int) -> Iterator[int]:
        words = map(self._word, range(place, place + CONTEXT_SIZE, 4))
        return (word >> 10 & 0xFFF for word in words if word & 0xFFC0001F == 0xF100001F)  # cmp

    def _loaded_at(self, place: int) -> int | None:
        """The address that an `adr` loads, or that an `add` makes of an earlier `adrp`."""
        word = self._word(place)
        if word & 0x9F000000 == 0x10000000:  # adr
            return self._address + place + _adr_distance(word)
        adrp = 0x90000000 | word >> 5 & 31
        for at in range(place - 4, place - CONTEXT_SIZE, -4) if word >> 22 == 0x244 else ():  # add
            if (earlier := self._word(at)) & 0x9F00001F == adrp:
                return (self._address + at & ~0xFFF) + (_adr_distance(earlier) << 12) + (word >> 10 & 0xFFF)
        return None

    def _word(self, place: int) -> int:
        """Zero, which is no instruction, outside the code."""
        return int.from_bytes(self._data[place : place + 4], "little") if place >= 0 else 0

    def _target(self, word: int, here: int) -> int | None:
        is_direct = word >> 26 == 0b100101
        return self._local(here + 4 * _signed(word, 26)) if is_direct else None


def code_of(arch: str, data: bytes, address: int) -> Code:
    """`arch` is that of an `Image`. Only PE says "x64", and Windows passes arguments in other registers."""
    if arch in ("x86_64", "x86_64h", "x64"):
        return X86Code(data, address, is_windows=arch == "x64")
    if arch in ("aarch64", "arm64"):
        return ArmCode(data, address)
    return Code(data, address)
