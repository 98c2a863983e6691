"""Which installed distributions run on a GPU and its driver, and which CUDA each of them is for.

Whether their libraries load is left to the linking rules.
"""

import itertools
from collections.abc import Iterator, Sequence

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.gpu.coverage import device_code
from wheelaudit.gpu.verdict import (
    BEST_FIRST,
    DriverFloor,
    Verdict,
    best_of,
    builds_to_try,
    default_gpus,
    judge_gpu,
    matrix_row,
)
from wheelaudit.metadata.variants import label_of_wheel
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import GPU_BACKENDS, Gpu
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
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
    audits: Sequence[Audit],
    python: Python,
    platform: Platform,
    *,
    gpus: Sequence[Gpu],
    drivers: Sequence[VersionTuple],
) -> list[MatrixRow]:
    """An answer for each GPU and driver, from each distribution that has device code or needs a newer driver.

    With drivers alone, a distribution need only run on some GPU.
    """
    installed_cuda = _installed_cuda([audit.distribution for audit in audits])
    rows = []
    for audit in audits:
        distribution = audit.distribution
        for machine in _machines(python, platform, gpus, drivers):
            verdict = _judge(audit, machine, installed_cuda)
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


def _judge(audit: Audit, machine: Machine, installed_cuda: VersionTuple | None) -> Verdict | None:
    """None where the machine's GPU and driver are nothing to it."""
    distribution, verdict = audit.distribution, None
    if machine.gpu:
        if any(_has_device_code(distribution, backend) for backend in GPU_BACKENDS):
            verdict = _judge_best_build(audit, machine, machine.gpu, installed_cuda)
    elif _has_device_code(distribution, "cuda"):
        gpu = _best_served_gpu(audit, machine, installed_cuda)
        verdict = _judge_best_build(audit, machine, gpu, installed_cuda)
    if verdict and verdict.answer == "no":
        return verdict
    return _runtime_against_driver(distribution, machine) or verdict


def _has_device_code(distribution: Distribution, backend: str) -> bool:
    return any(device_code(member, backend) for member in distribution.own_binaries)


def _best_served_gpu(audit: Audit, machine: Machine, installed_cuda: VersionTuple | None) -> Gpu:
    """Of equals the oldest, which asks least of the driver."""
    on_any_driver = machine._replace(driver=())
    return min(
        default_gpus(audit.distribution, "cuda"),
        key=lambda gpu: BEST_FIRST.index(_judge_best_build(audit, on_any_driver, gpu, installed_cuda).answer),
    )


def _judge_best_build(
    audit: Audit, machine: Machine, gpu: Gpu, installed_cuda: VersionTuple | None
) -> Verdict:
    """That for the installed CUDA. Where there is no telling which one is loaded, the best of all."""
    stack = installed_cuda if gpu.backend == "cuda" and installed_cuda else ()
    builds = builds_to_try(audit.distribution, gpu.backend, stack) or builds_to_try(
        audit.distribution, gpu.backend, ()
    )
    verdicts = []
    for build in builds:
        used = [loadable for loadable in build.loadables if loadable.fit in ("native", "unbound")]
        verdict = judge_gpu(audit.linkage, used, machine, gpu)
        verdicts.append(verdict._replace(variant=None if build.label == "cpu" else build.label))
    return best_of(verdicts)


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
