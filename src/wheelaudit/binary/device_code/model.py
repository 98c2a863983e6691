"""The GPU code inside one binary."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal, NamedTuple

from wheelaudit.words import VersionTuple

if TYPE_CHECKING:
    pass

Backend = Literal["cuda", "rocm", "xpu"]


class Container(NamedTuple):
    """Device code from which a driver picks one entry: a CUDA fatbin or a ROCm bundle."""

    targets: frozenset[str]  # sm_90a, compute_90, lto_90, gfx90a:xnack-
    toolkit: str = ""
    ptx_isa: VersionTuple = ()
    zstd: bool = False
    has_code: bool = True
    relocatable: bool = False


class DeviceCode(NamedTuple):
    backend: Backend
    containers: tuple[Container, ...] = ()
    version: str = ""  # Of ROCm or oneAPI. CUDA containers each name their own toolkit.
    kinds: tuple[str, ...] = ()  # SYCL image kinds.
    external: bool = False  # Kept in separate files.
