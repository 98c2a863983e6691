"""Gather a library's device code from the sections that hold it."""

import re
from collections.abc import Iterator, Sequence

from wheelaudit.binary.device_code.collector import PARSERS, Collected
from wheelaudit.binary.device_code.model import Backend, Container, DeviceCode
from wheelaudit.binary.device_code.parsing import Parsed
from wheelaudit.binary.sections import Section
from wheelaudit.binary.view import View, read_up_to, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB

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
