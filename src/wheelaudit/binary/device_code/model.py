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
    debug: bool = False  # Built with -G, which turns optimisation off.
    device_runtime: bool = False  # NVIDIA's cudadevrt, which nvcc adds to a build with -rdc.


class DeviceCode(NamedTuple):
    """All that a binary holds for one back end."""

    backend: Backend
    containers: tuple[Container, ...] = ()
    version: str | None = None  # Of ROCm or oneAPI. CUDA containers each name their own toolkit.
    kinds: tuple[str, ...] = ()  # SYCL image kinds.
    external: bool = False  # Kept in separate files.
    chooses_at_run_time: bool = (
        False  # Known to keep kernels for single architectures, and to pick among them.
    )

    @property
    def debug(self) -> bool:
        """Whether any of its kernels were built with -G."""
        return any(container.debug and container.has_code for container in self.containers)
