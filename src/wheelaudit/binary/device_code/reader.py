"""Gather a library's containers as its bytes pass, and make its device code of them.

The section table comes last, so containers are found by their magic, and kept by offset for when it is known
which of them count. A container that is missed or fails then is read again through the view.
"""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.binary.device_code import bundle, fatbin
from wheelaudit.binary.device_code.model import Backend, Container, DeviceCode
from wheelaudit.binary.device_code.parsing import Budget, Parsed, Parser, Request
from wheelaudit.binary.view import Section, View, read_up_to, require_inside
from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.words import KIB

PARSERS = {"cuda": fatbin.parse_fatbin, "rocm": bundle.parse_bundle}

_FATBIN_ALIGNMENT = 8
_LONGEST_CUT_FATBIN_MAGIC = len(fatbin.MAGIC) - 1
_RAREST_BYTE = 3  # Of the magic: as rare as any in x86 code, and far rarer in aarch64 code.
_PROBED_AT_ONCE = 64 * KIB

_BUNDLE_MAGICS = (bundle.PLAIN_MAGIC, bundle.COMPRESSED_MAGIC)
_BUNDLE_ALIGNMENT = 512  # 4,096 within a section, but a PE section is aligned only this far.

_LONGEST_PADDING = 4 * KIB
_MOST_FALSE_STARTS = 1000

# Each in ELF, then in PE, which cuts section names to eight bytes.
_CUDA_SECTIONS = (".nv_fatbin", ".nv_fatb")
_RELOCATABLE_SECTIONS = ("__nv_relfatbin", "__nv_rel")
_ROCM_SECTIONS = (".hip_fatbin", ".hip_fat")

_SYCL_TABLE_SECTION = ".tgtimg"
_SYCL_IMAGE_SECTION = re.compile(r"__CLANG_OFFLOAD_BUNDLE__sycl-(?P<kind>.+)")

_ROCM_VERSION = re.compile(rb"roc-(\d+\.\d+(?:\.\d+)?)")
_ONEAPI_VERSION = re.compile(rb"DPC\+\+/C\+\+ Compiler (\d+\.\d+(?:\.\d+)?)")
_LONGEST_COMMENT = 64 * KIB
_PADDING_STEP = 4 * KIB


class Collected(dict[tuple[Backend, int], Parsed]):
    """The containers that went by, by back end and offset."""

    def __init__(self) -> None:
        super().__init__()
        self.after_padding: dict[int, int] = {}  # From a container's end to the end of the zeros behind it.
        self.budget = Budget()


class _ActiveParser(NamedTuple):
    backend: Backend
    start: int
    parser: Parser


class Collector:
    """Is fed a binary of `size` bytes in pieces, and fills `collected`."""

    def __init__(self, size: int) -> None:
        self.collected = Collected()
        self._size = size
        self._window = b""  # The bytes at hand.
        self._window_start = 0
        self._active: _ActiveParser | None = None
        self._request = Request(0, 0)  # With no active parser, where the search goes on.
        self._false_starts = 0
        self._last_container_end = -1
        self._next_fatbin = -1  # An index into the window, or its length if it has none.

    @property
    def _window_end(self) -> int:
        return self._window_start + len(self._window)

    @property
    def _given_up(self) -> bool:
        return self._false_starts >= _MOST_FALSE_STARTS

    def feed(self, piece: bytes) -> None:
        self._extend_window(piece)
        self._next_fatbin = -1
        end = self._window_end
        while self._request.end <= end and not self._given_up:
            index = self._request.offset - self._window_start
            if self._active:
                self._send(self._window[index : index + self._request.length])
            elif not self._start_next_container(index):
                self._request = Request(max(self._request.offset, self._start_of_cut_magic()), 0)
                break
        keep_from = end if self._given_up else min(self._request.offset, end)
        self._window = self._window[keep_from - self._window_start :]
        self._window_start = keep_from

    def _extend_window(self, piece: bytes) -> None:
        """A request that began in an earlier piece is answered first, which spares copying all of this one."""
        piece_start = self._window_end
        if self._active and self._window:
            missing = self._request.end - piece_start
            if missing <= len(piece):
                self._send(self._window + memoryview(piece)[:missing])
        if self._window and self._request.offset < piece_start:
            self._window += piece
        else:
            self._window = piece
            self._window_start = piece_start

    def _start_of_cut_magic(self) -> int:
        """Where a magic may begin that the next piece completes. Keeping bytes costs a copy of that piece."""
        end = self._window_end
        past_alignment = end % _BUNDLE_ALIGNMENT
        if 0 < past_alignment < len(bundle.PLAIN_MAGIC):
            tail = self._window[-past_alignment:]
            if any(magic.startswith(tail) for magic in _BUNDLE_MAGICS):
                return end - max(past_alignment, _LONGEST_CUT_FATBIN_MAGIC)
        if fatbin.MAGIC[0] in self._window[-_LONGEST_CUT_FATBIN_MAGIC:]:
            return end - _LONGEST_CUT_FATBIN_MAGIC
        return end

    def _start_next_container(self, index: int) -> bool:
        """Start a parser on the first magic from `index` on, if the window has one."""
        if self._window_start + index == self._last_container_end:
            self._note_padding(index)
        if self._next_fatbin < index:
            self._next_fatbin = _find_fatbin(self._window, self._aligned(index, _FATBIN_ALIGNMENT))
        first_place = self._aligned(index, _BUNDLE_ALIGNMENT)
        for place in _bundle_candidates(self._window, first_place, self._next_fatbin):
            if self._window.startswith(_BUNDLE_MAGICS, place):
                self._start_parser("rocm", place)
                return True
        if self._next_fatbin < len(self._window):
            self._start_parser("cuda", self._next_fatbin)
            return True
        return False

    def _aligned(self, index: int, alignment: int) -> int:
        """The first index from `index` on whose offset in the file is aligned."""
        return index + -(self._window_start + index) % alignment

    def _note_padding(self, index: int) -> None:
        block = self._window[index : index + _LONGEST_PADDING]
        zeros = len(block) - len(block.lstrip(b"\0"))
        if zeros:
            self.collected.after_padding[self._last_container_end] = self._last_container_end + zeros
            self._last_container_end += zeros

    def _start_parser(self, backend: Backend, index: int) -> None:
        start = self._window_start + index
        parser = PARSERS[backend](start, self._size, self.collected.budget)
        self._active = _ActiveParser(backend, start, parser)
        self._send(None)

    def _send(self, data: bytes | None) -> None:
        """Give the active parser what it asked for, or with None start it."""
        assert self._active
        backend, start, parser = self._active
        try:
            self._request = next(parser) if data is None else parser.send(data)
        except StopIteration as stop:
            parsed: Parsed = stop.value
            self.collected[backend, start] = parsed
            self._last_container_end = parsed.end
            self._search_from(parsed.end)
        except (Malformed, OverLimit):
            self._false_starts += 1
            self._search_from(start + _FATBIN_ALIGNMENT)

    def _search_from(self, offset: int) -> None:
        self._active = None
        # What lies before the last bytes asked for may be gone, depending on how the pieces fell.
        self._request = Request(max(offset, self._request.offset), 0)


def _find_fatbin(window: bytes, first: int) -> int:
    """The first aligned magic, or the window's length.

    Searching every byte holds the GIL for a sixth of the scan. Looking at the magic's rarest byte, in aligned
    places only, is four times as fast.
    """
    rarest = fatbin.MAGIC[_RAREST_BYTE]
    for start in range(first, len(window), _PROBED_AT_ONCE):
        probes = window[start + _RAREST_BYTE : start + _PROBED_AT_ONCE : _FATBIN_ALIGNMENT]
        hit = probes.find(rarest)
        while hit >= 0:
            place = start + hit * _FATBIN_ALIGNMENT
            if window.startswith(fatbin.MAGIC, place):
                return place
            hit = probes.find(rarest, hit + 1)
    return len(window)


def _bundle_candidates(window: bytes, first: int, end: int) -> Iterator[int]:
    """The aligned places that hold the first letter of either of a bundle's magics."""
    initials = window[first:end:_BUNDLE_ALIGNMENT].replace(b"_", b"C")
    hit = initials.find(b"C")
    while hit >= 0:
        yield first + hit * _BUNDLE_ALIGNMENT
        hit = initials.find(b"C", hit + 1)


def read_device_code(
    view: View, sections: Sequence[Section], collected: Collected | None
) -> tuple[DeviceCode, ...]:
    """One `DeviceCode` for each back end that the binary has sections for.

    `collected` is None where device code is not wanted. Then nothing is read.
    """
    if collected is None:
        return ()
    if not sections:
        return _collected_code(collected)
    walker = _SectionWalker(view, collected)
    found = (_cuda_code(sections, walker), _rocm_code(view, sections, walker), _sycl_code(view, sections))
    return tuple(code for code in found if code)


def _collected_code(collected: Collected) -> tuple[DeviceCode, ...]:
    """In a binary stripped of its section table, what the first pass came across is all there is."""
    collected.budget.enforce()  # It is not all if the first pass stopped at a limit.
    by_backend: dict[Backend, list[Container]] = {}
    for (backend, _offset), parsed in collected.items():
        by_backend.setdefault(backend, []).append(parsed.container)
    return tuple(DeviceCode(backend, tuple(containers)) for backend, containers in by_backend.items())


def _cuda_code(sections: Sequence[Section], walker: "_SectionWalker") -> DeviceCode | None:
    own = [section for section in sections if section.name in _CUDA_SECTIONS + _RELOCATABLE_SECTIONS]
    if not own:
        return None
    containers = []
    for section in own:
        relocatable = section.name in _RELOCATABLE_SECTIONS
        for container in walker.containers("cuda", section):
            containers.append(container._replace(relocatable=relocatable))
    return DeviceCode("cuda", tuple(containers))


def _rocm_code(view: View, sections: Sequence[Section], walker: "_SectionWalker") -> DeviceCode | None:
    own = [section for section in sections if section.name in _ROCM_SECTIONS]
    if not own:
        return None
    bundles: list[Container] = []
    for section in own:
        bundles.extend(walker.containers("rocm", section))
    version = _version_in_comment(view, sections, _ROCM_VERSION)
    return DeviceCode("rocm", tuple(bundles), version=version, external=not bundles)


def _sycl_code(view: View, sections: Sequence[Section]) -> DeviceCode | None:
    kinds = set()
    for section in sections:
        if match := _SYCL_IMAGE_SECTION.fullmatch(section.name):
            kinds.add(match["kind"])
    if not kinds and not any(section.name == _SYCL_TABLE_SECTION for section in sections):
        return None
    version = _version_in_comment(view, sections, _ONEAPI_VERSION)
    return DeviceCode("xpu", version=version, kinds=tuple(sorted(kinds)))


def _version_in_comment(view: View, sections: Sequence[Section], pattern: re.Pattern[bytes]) -> str | None:
    for section in sections:
        if section.name == ".comment" and section.offset < view.size:
            comment = read_up_to(view, section.offset, min(section.size, _LONGEST_COMMENT))
            match = pattern.search(comment)
            return match[1].decode() if match else None
    return None


class _SectionWalker:
    """Lists the containers of sections, from the first pass where it has them and else through the view."""

    def __init__(self, view: View, collected: Collected) -> None:
        self._view = view
        self._collected = collected
        self._bytes_walked = 0

    def containers(self, backend: Backend, section: Section) -> Iterator[Container]:
        if section.size:
            require_inside(self._view, section.offset, section.size, "device code")
        self._bytes_walked += section.size
        if self._bytes_walked > self._view.size:
            raise Malformed("its sections of device code overlap")

        end = section.offset + section.size
        position = self._skip_padding(backend, section.offset, end)
        while position < end:
            parsed = self._collected.get((backend, position))
            if not parsed or parsed.end > end:
                parsed = self._parse(backend, position, end)
            yield parsed.container
            position = self._skip_padding(backend, parsed.end, end)

    def _skip_padding(self, backend: Backend, position: int, end: int) -> int:
        """Reading it would mean inflating again, so the first pass is asked where it can say."""
        while position < end and (backend, position) not in self._collected:
            if position in self._collected.after_padding:
                position = self._collected.after_padding[position]
                continue
            block = self._view.read(position, min(_PADDING_STEP, end - position))
            after_zeros = block.lstrip(b"\0")
            position += len(block) - len(after_zeros)
            if after_zeros:
                break
        return position

    def _parse(self, backend: Backend, start: int, bound: int) -> Parsed:
        parser = PARSERS[backend](start, bound, self._collected.budget)
        try:
            request = next(parser)
            while True:
                request = parser.send(self._view.read(request.offset, request.length))
        except StopIteration as stop:
            parsed: Parsed = stop.value
            return parsed
