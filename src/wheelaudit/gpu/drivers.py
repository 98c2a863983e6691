"""Which NVIDIA driver a GPU and its device code need."""

from collections.abc import Iterable, Iterator

from wheelaudit.gpu.coverage import Coverage
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import Gpu, first_toolkit
from wheelaudit.report import Answer
from wheelaudit.words import VersionTuple, format_version


def driver_name(version: VersionTuple) -> str:
    return ".".join(f"{part:02}" for part in version)


def judge_driver(
    answer: Answer, reason: str, found: Iterable[Coverage], gpu: Gpu, system: str, driver: VersionTuple
) -> tuple[Answer, str]:
    """The answer on this driver. With none named, a new enough one is assumed, and the reason says which."""
    needs = list(_needs(found, gpu, system))
    floor, cause = max(((version, why) for version, why in needs if version), default=((), ""))
    unknown = next((why for version, why in needs if not version), "")
    if not driver:
        if unknown:
            return answer, f"{reason}, given a driver new enough for {unknown}"
        return answer, f"{reason}, given driver {floor[0]} or newer" if floor else reason
    if driver < floor[: len(driver)]:  # A bare branch stands for its newest build.
        return "no", f"{cause} needs driver {driver_name(floor)} or newer"
    return ("unknown", f"it is not known which driver {unknown} needs") if unknown else (answer, reason)


def _needs(found: Iterable[Coverage], gpu: Gpu, system: str) -> Iterator[tuple[VersionTuple | None, str]]:
    """Each driver floor that applies, with its cause. None where the tables do not have it."""
    if not first_toolkit(gpu):
        yield None, gpu.name
    elif driver := cuda.driver_of(
        first_toolkit(gpu), system
    ):  # Toolkits before 9.0 set no floor that matters.
        yield driver[:1], gpu.name  # Known only roughly, so only by its branch.
    for each in found:
        for container in each.native + each.compiled:
            if container.toolkit:
                yield cuda.driver_floor(container.toolkit, system), f"code from CUDA {container.toolkit}"
            if container.zstd:
                yield cuda.driver_of(cuda.zstd_toolkit(), system), "zstd-compressed device code"
        for container in each.compiled:
            toolkit = cuda.toolkit_of_ptx(container.ptx_isa)
            yield cuda.driver_of(toolkit, system), f"compiling PTX {format_version(container.ptx_isa)}"
