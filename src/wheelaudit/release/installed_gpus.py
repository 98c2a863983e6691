"""Which installed distributions run on a GPU and its driver, and which CUDA each of them is for.

Whether their libraries load is left to the linking rules.
"""

import itertools
from collections.abc import Iterator, Sequence

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.coverage import device_code
from wheelaudit.gpu.drivers import DriverFloor
from wheelaudit.gpu.variants import choose_variants, label_of_wheel, nearest_version
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import GPU_BACKENDS, Gpu
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.release.gpu_verdict import BEST_FIRST, Machine, judge_gpu
from wheelaudit.release.matrix import default_gpus, matrix_row
from wheelaudit.release.runtime import Verdict
from wheelaudit.report import MatrixRow
from wheelaudit.words import VersionTuple, parse_version

_CUDA_RUNTIME_PROJECT = "nvidia-cuda-runtime"  # With or without a suffix such as -cu12.


def cuda_majors(distributions: Sequence[Distribution]) -> dict[int, tuple[str, ...]]:
    """For each major version of CUDA, the names of the distributions that are for that one alone."""
    names: dict[int, list[str]] = {}
    for distribution in distributions:
        if major := _linked_major(distribution) or _labelled_major(distribution):
            names.setdefault(major, []).append(distribution.name)
    return {major: tuple(names[major]) for major in sorted(names)}


def installed_rows(
    distributions: Sequence[Distribution],
    python: Python,
    platform: Platform,
    *,
    gpus: Sequence[Gpu],
    drivers: Sequence[VersionTuple],
) -> list[MatrixRow]:
    """An answer for each GPU and driver, from each distribution that has device code or needs a newer driver.

    With drivers alone, a distribution need only run on some GPU.
    """
    installed_cuda = _installed_cuda(distributions)
    rows = []
    for distribution in distributions:
        for machine in _machines(python, platform, gpus, drivers):
            verdict = _judge(distribution, machine, installed_cuda)
            if verdict:
                rows.append(
                    matrix_row(machine, verdict, file=distribution.name, project=distribution.project)
                )
    return list(dict.fromkeys(rows))


def _machines(
    python: Python, platform: Platform, gpus: Sequence[Gpu], drivers: Sequence[VersionTuple]
) -> Iterator[Machine]:
    if not gpus:
        yield from (Machine(python, platform, driver=driver) for driver in drivers)
    for gpu, driver in itertools.product(gpus, drivers or [()]):
        yield Machine(python, platform, gpu=gpu, driver=driver if gpu.backend == "cuda" else ())


def _judge(
    distribution: Distribution, machine: Machine, installed_cuda: VersionTuple | None
) -> Verdict | None:
    """None where the machine's GPU and driver are nothing to it."""
    verdict = None
    if machine.gpu:
        if any(_has_device_code(distribution, backend) for backend in GPU_BACKENDS):
            verdict = _judge_best_variant(distribution, machine, machine.gpu, installed_cuda)
    elif _has_device_code(distribution, "cuda"):
        gpu = _best_served_gpu(distribution, machine, installed_cuda)
        verdict = _judge_best_variant(distribution, machine, gpu, installed_cuda)
    if verdict and verdict.answer == "no":
        return verdict
    return _runtime_against_driver(distribution, machine) or verdict


def _has_device_code(distribution: Distribution, backend: str) -> bool:
    return any(device_code(member, backend) for member in distribution.own_binaries)


def _rank(verdict: Verdict) -> int:
    return BEST_FIRST.index(verdict.answer)


def _best_served_gpu(
    distribution: Distribution, machine: Machine, installed_cuda: VersionTuple | None
) -> Gpu:
    """Of equals the oldest, which asks least of the driver."""
    on_any_driver = machine._replace(driver=())
    return min(
        default_gpus(distribution, "cuda"),
        key=lambda gpu: _rank(_judge_best_variant(distribution, on_any_driver, gpu, installed_cuda)),
    )


def _judge_best_variant(
    distribution: Distribution, machine: Machine, gpu: Gpu, installed_cuda: VersionTuple | None
) -> Verdict:
    versions = _versions_to_try(distribution, gpu.backend, installed_cuda)
    return min((_judge_variant(distribution, machine, gpu, version) for version in versions), key=_rank)


def _versions_to_try(
    distribution: Distribution, backend: str, installed_cuda: VersionTuple | None
) -> Sequence[VersionTuple | None]:
    """That of the variant for the installed CUDA. Where there is no telling which is loaded, those of all."""
    offered = {variant.version for variant in distribution.variants.values() if variant.backend == backend}
    if not offered:
        return [None]
    if backend == "cuda" and installed_cuda and (nearest := nearest_version(installed_cuda, offered)):
        return [nearest]
    return sorted(offered, reverse=True)


def _judge_variant(
    distribution: Distribution, machine: Machine, gpu: Gpu, version: VersionTuple | None
) -> Verdict:
    chosen = choose_variants(distribution.variants.values(), gpu.backend, version)
    passed_over = {name for name, variant in distribution.variants.items() if variant not in chosen}
    used = [
        loadable
        for loadable in distribution.loadables
        if loadable.fit in ("native", "unbound") and loadable.name not in passed_over
    ]
    answer, reason = judge_gpu(distribution, used, machine, gpu)
    label = max((variant.label for variant in chosen if variant.backend == gpu.backend), default=None)
    return Verdict(answer, reason, label)


def _runtime_against_driver(distribution: Distribution, machine: Machine) -> Verdict | None:
    """The CUDA runtime refuses a driver of an older major, whatever device code there is."""
    major = _linked_major(distribution)
    if not major or not machine.driver:
        return None
    version = cuda.driver_floor(f"{major}.0", machine.driver_system)
    if not version:
        return None
    floor = DriverFloor(version, cause=f"CUDA {major}")
    return Verdict("no", str(floor)) if floor.excludes(machine.driver) else None


def _linked_major(distribution: Distribution) -> int | None:
    """That of the CUDA libraries that it needs or brings. None if it has builds for several, and so can choose."""
    names = set()
    for loadable in distribution.loadables:
        if loadable.fit in ("native", "unbound"):
            names.add(loadable.file_name)
            names.update(need.name for need in loadable.image.needs if not need.optional)
    majors = {cuda.runtime_major(name) for name in names} - {None}
    return majors.pop() if len(majors) == 1 else None


def _labelled_major(distribution: Distribution) -> int | None:
    label = label_of_wheel(distribution.parts)
    return label.version[0] if label and label.backend == "cuda" else None


def _installed_cuda(distributions: Sequence[Distribution]) -> VersionTuple | None:
    """The version by which a package would choose among its variants, if the environment has just one."""
    majors = cuda_majors(distributions)
    if len(majors) != 1:
        return None
    for distribution in distributions:
        if distribution.project.startswith(_CUDA_RUNTIME_PROJECT):
            version = parse_version(distribution.parts.version)
            if version and version[0] in majors:
                return version[:2]
    return tuple(majors)
