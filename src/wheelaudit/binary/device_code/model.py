"""The GPU code inside one binary."""

from typing import Literal, NamedTuple

from wheelaudit.words import VersionTuple

Backend = Literal["cuda", "rocm", "xpu"]


class Container(NamedTuple):
    """Device code from which a driver picks one entry: a CUDA fatbin or a ROCm bundle."""

    targets: frozenset[str]  # sm_90a, compute_90, lto_90, gfx90a:xnack-
    toolkit: str | None = None
    ptx_isa: VersionTuple = ()
    zstd: bool = False
    has_code: bool = True  # False for a link stub.
    relocatable: bool = False  # From before the device link, with -rdc.


class DeviceCode(NamedTuple):
    """All that a binary holds for one back end."""

    backend: Backend
    containers: tuple[Container, ...] = ()
    version: str | None = None  # Of ROCm or oneAPI. CUDA containers each name their own toolkit.
    kinds: tuple[str, ...] = ()  # SYCL image kinds.
    external: bool = False  # Kept in separate files.
