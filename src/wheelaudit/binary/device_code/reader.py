"""Gather a library's device code from the sections that hold it."""

import re
from collections.abc import Iterator, Sequence

from wheelaudit.binary.device_code import Found
from wheelaudit.binary.device_code.collector import PARSERS, Collected
from wheelaudit.binary.device_code.model import Backend, Container, DeviceCode
from wheelaudit.binary.sections import Section
from wheelaudit.binary.view import View, read_up_to, require_inside
from wheelaudit.errors import Malformed
from wheelaudit.sizes import KIB

# PE cuts section names to eight bytes.
_CUDA, _CUDA_RELOCATABLE = (".nv_fatbin", ".nv_fatb"), ("__nv_relfatbin", "__nv_rel")
_ROCM = (".hip_fatbin", ".hip_fat")
_SYCL = re.compile(r"__CLANG_OFFLOAD_BUNDLE__sycl-(.+)|__CLANG_|\.tgtimg")
_VERSIONS = {"rocm": rb"roc-(\d+\.\d+(?:\.\d+)?)", "xpu": rb"DPC\+\+/C\+\+ Compiler (\d+\.\d+(?:\.\d+)?)"}


def read_device_code(view: View, sections: Sequence[Section], collected: Collected) -> tuple[DeviceCode, ...]:
    if not sections:  # Stripped of its section table; what the first pass came across is all there is.
        collected.work.add()  # It is not all if the first pass stopped at a limit.
        by_backend: dict[Backend, list[Container]] = {}
        for (backend, _), found in collected.items():
            by_backend.setdefault(backend, []).append(found.container)
        return tuple(DeviceCode(backend, tuple(each)) for backend, each in by_backend.items())
    walker = _Walker(view, collected)
    code = []
    if cuda := [section for section in sections if section.name in _CUDA + _CUDA_RELOCATABLE]:
        containers = [
            container._replace(relocatable=section.name in _CUDA_RELOCATABLE)
            for section in cuda
            for container in walker.containers("cuda", section)
        ]
        code.append(DeviceCode("cuda", tuple(containers)))
    if rocm := [section for section in sections if section.name in _ROCM]:
        bundles = tuple(container for section in rocm for container in walker.containers("rocm", section))
        code.append(DeviceCode("rocm", bundles, _version(view, sections, "rocm"), external=not bundles))
    sycl = [match for section in sections if (match := _SYCL.fullmatch(section.name))]
    if any(match[0] != "__CLANG_" for match in sycl):
        kinds = tuple(sorted({match[1] for match in sycl if match[1]}))
        code.append(DeviceCode("xpu", version=_version(view, sections, "xpu"), kinds=kinds))
    return tuple(code)


def _version(view: View, sections: Sequence[Section], backend: Backend) -> str:
    for section in sections:
        if section.name == ".comment" and section.offset < view.size:
            match = re.search(
                _VERSIONS[backend], read_up_to(view, section.offset, min(section.size, 64 * KIB))
            )
            return match[1].decode() if match else ""
    return ""


class _Walker:
    def __init__(self, view: View, collected: Collected) -> None:
        self._view, self._collected, self._walked = view, collected, 0

    def containers(self, backend: Backend, section: Section) -> Iterator[Container]:
        if section.size:
            require_inside(self._view, section.offset, section.size, "device code")
        self._walked += section.size
        if self._walked > self._view.size:
            raise Malformed("its sections of device code overlap")
        at, end = section.offset, section.offset + section.size
        while (at := self._next_start(backend, at, end)) < end:
            found = self._collected.get((backend, at))
            if not found or found.end > end:
                found = self._parse(backend, at, end)
            yield found.container
            at = found.end

    def _next_start(self, backend: Backend, at: int, end: int) -> int:
        """Skip padding. Reading it would mean inflating again, so the first pass is asked where it can say."""
        while at < end and (backend, at) not in self._collected:
            if (padded := self._collected.after_padding.get(at)) is not None:
                at = padded
                continue
            block = self._view.read(at, min(4 * KIB, end - at))
            rest = block.lstrip(b"\0")
            at += len(block) - len(rest)
            if rest:
                break
        return at

    def _parse(self, backend: Backend, start: int, bound: int) -> Found:
        parser = PARSERS[backend](start, bound, self._collected.work)
        try:
            wanted = next(parser)
            while True:
                wanted = parser.send(self._view.read(*wanted))
        except StopIteration as stop:
            found: Found = stop.value
            return found
