"""Which NVIDIA driver a GPU and its device code need."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelaudit.gpu.coverage import Coverage
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import Gpu, first_toolkit
from wheelaudit.words import VersionTuple, format_version


class DriverFloor(NamedTuple):
    version: VersionTuple
    cause: str

    def excludes(self, driver: VersionTuple) -> bool:
        """Whether `driver` is too old. A bare branch stands for its newest build."""
        return driver < self.version[: len(driver)]

    def __str__(self) -> str:
        return f"{self.cause} needs driver {driver_name(self.version)} or newer"


class DriverNeed(NamedTuple):
    floor: DriverFloor | None  # The highest that is known.
    unknown_cause: str | None  # Something whose floor the tables lack.


def driver_name(version: VersionTuple) -> str:
    """As NVIDIA writes it: 450.80.02."""
    return ".".join(f"{part:02}" for part in version)


def driver_need(coverages: Iterable[Coverage], gpu: Gpu, system: str) -> DriverNeed:
    """What the GPU, and the code that would run on it, ask of the driver on "linux" or "windows"."""
    floors = []
    unknown_causes = []
    for version, cause in _floors(coverages, gpu, system):
        if version:
            floors.append(DriverFloor(version, cause))
        else:
            unknown_causes.append(cause)
    return DriverNeed(floor=max(floors, default=None), unknown_cause=next(iter(unknown_causes), None))


def _floors(
    coverages: Iterable[Coverage], gpu: Gpu, system: str
) -> Iterator[tuple[VersionTuple | None, str]]:
    """Each driver floor that applies, with its cause. None where the tables do not have it."""
    toolkit = first_toolkit(gpu)
    if not toolkit:
        yield None, gpu.name
    elif driver := cuda.driver_of(toolkit, system):  # Toolkits before 9.0 set no floor that matters.
        branch = driver[:1]  # Known only roughly.
        yield branch, gpu.name

    for coverage in coverages:
        for container in coverage.native + coverage.compiled:
            if container.toolkit:
                yield cuda.driver_floor(container.toolkit, system), f"code from CUDA {container.toolkit}"
            if container.zstd:
                yield cuda.driver_of(cuda.zstd_toolkit(), system), "zstd-compressed device code"
        for container in coverage.compiled:
            toolkit = cuda.toolkit_of_ptx(container.ptx_isa)
            yield cuda.driver_of(toolkit, system), f"compiling PTX {format_version(container.ptx_isa)}"
