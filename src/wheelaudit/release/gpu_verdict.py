"""Whether the device code of the libraries in use runs on a machine's GPU."""

from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution, variants_without_code
from wheelaudit.gpu.coverage import Coverage, coverage, device_code, overall, targets_of, toolkits
from wheelaudit.gpu.drivers import DriverNeed, driver_need
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import Gpu, needs_jit
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.report import Answer
from wheelaudit.words import VersionTuple, format_version, join_words, parse_version

STACK_NAMES = {"cuda": "CUDA", "rocm": "ROCm"}
BEST_FIRST: tuple[Answer, ...] = ("yes", "jit", "partial", "unknown", "no")


class Machine(NamedTuple):
    python: Python
    platform: Platform
    gpu: Gpu | None = None
    stack: VersionTuple = ()  # The CUDA or ROCm version.
    driver: VersionTuple = ()

    @property
    def driver_system(self) -> str:
        """The system by which NVIDIA numbers its drivers."""
        return "windows" if self.platform.family == "windows" else "linux"


class GpuVerdict(NamedTuple):
    answer: Answer
    reason: str


class _Library(NamedTuple):
    loadable: Loadable
    code: DeviceCode
    coverage: Coverage


def judge_gpu(wheel: Distribution, used: list[Loadable], machine: Machine, gpu: Gpu) -> GpuVerdict:
    """Judge the `used` binaries against the machine's toolkit, its GPU and its driver, in that order."""
    libraries = []
    for loadable in used:
        if code := device_code(loadable.member, gpu.backend):
            libraries.append(_Library(loadable, code, coverage(code, gpu.arch)))
    if not libraries:
        return GpuVerdict("no", _explain_absence(wheel, used, gpu.backend))

    if machine.stack:
        find_clash = _cuda_clash if gpu.backend == "cuda" else _rocm_clash
        if clash := find_clash(wheel, used, machine.stack[0]):
            return GpuVerdict("no", clash)

    verdict = _judge_coverage(libraries, gpu)
    if gpu.backend != "cuda" or verdict.answer == "no":
        return verdict
    coverages = [library.coverage for library in libraries]
    if machine.driver:
        return _on_driver(verdict, coverages, machine, gpu)
    return _assuming_a_driver(verdict, driver_need(coverages, gpu, machine.driver_system))


def _explain_absence(wheel: Distribution, used: list[Loadable], backend: str) -> str:
    without_code = variants_without_code(wheel, backend)
    culprits = (loadable.file_name for loadable in used if loadable.name in without_code)
    return f"{next(culprits, 'the wheel')} has no {STACK_NAMES[backend]} device code"


def _rocm_clash(wheel: Distribution, used: list[Loadable], major: int) -> str | None:
    for loadable in used:
        if loadable.name in wheel.variants:
            continue  # It is taken at its name, which may follow HIP's numbering and not ROCm's.
        code = device_code(loadable.member, "rocm")
        built_by = _newest_toolkit(code) if code else None
        if built_by and built_by[0] != major:
            return f"{loadable.file_name} was built by ROCm {format_version(built_by)}"
    return None


def _cuda_clash(wheel: Distribution, used: list[Loadable], major: int) -> str | None:
    for loadable in used:
        for link in wheel.links_of[loadable]:
            if link.target or link.need.optional:
                continue
            needed = cuda.runtime_major(link.need.name)
            if needed and needed != major:
                return f"{loadable.file_name} needs {base_name(link.need.name)}, from CUDA {needed}"
        # With the runtime linked in or bundled, a newer installation still serves; an older one does not.
        code = device_code(loadable.member, "cuda")
        built_by = _newest_toolkit(code) if code else None
        if built_by and built_by[0] > major:
            return f"{loadable.file_name} was built by CUDA {format_version(built_by)}"
    return None


def _newest_toolkit(code: DeviceCode) -> VersionTuple | None:
    versions = filter(None, map(parse_version, toolkits(code)))
    return max(versions, default=None)


def _judge_coverage(libraries: list[_Library], gpu: Gpu) -> GpuVerdict:
    """The reason is that of the largest among the libraries that fare worst."""
    answers = [library.coverage.answer for library in libraries]
    worst_answer = max(answers, key=BEST_FIRST.index)
    worst = [library for library in libraries if library.coverage.answer == worst_answer]
    reason = _explain(max(worst, key=lambda library: library.loadable.member.size), gpu)
    if len(libraries) > 1:
        share = "all" if len(worst) == len(libraries) else f"{len(worst)} of"
        reason += f" ({share} {len(libraries)} GPU libraries)"
    return GpuVerdict(overall(answers), reason)


def _explain(library: _Library, gpu: Gpu) -> str:
    name = library.loadable.file_name
    covered = library.coverage
    targets = join_words(covered.targets)
    if covered.answer == "yes" and covered.running < covered.total:
        share = f"{covered.running:,} of its {covered.total:,} containers"
        return f"{name} has {targets} code in {share}, and chooses among them at run time"
    if covered.answer == "yes":
        has_amd_feature = ":" in targets
        proviso = ", if the GPU is set to that mode" if has_amd_feature else ""
        return f"{name} has {targets} code{proviso}"
    if covered.answer == "jit" and covered.native:
        ptx = join_words(target for target in covered.targets if needs_jit(target))
        return f"{name} lacks machine code for {gpu.arch} in part, but the driver can compile its {ptx}"
    if covered.answer == "jit":
        return f"{name} has no machine code for {gpu.arch}, but the driver can compile its {targets}"
    if covered.answer == "partial":
        return f"{name} has code for {gpu.arch} in only {covered.running} of {covered.total} containers"
    if covered.answer == "no":
        built_for = join_words(targets_of(library.code), at_most=16) or "intermediate code"
        return f"{name} has no code for {gpu.arch}, only {built_for}"
    return f"{name} keeps its device code in separate files"


def _on_driver(verdict: GpuVerdict, coverages: list[Coverage], machine: Machine, gpu: Gpu) -> GpuVerdict:
    need = driver_need(coverages, gpu, machine.driver_system)
    if need.floor and need.floor.excludes(machine.driver):
        # A driver that is too old only for the PTX still runs the containers that have machine code.
        native = [covered._replace(compiled=()) for covered in coverages if covered.native]
        native_floor = driver_need(native, gpu, machine.driver_system).floor
        if native and not (native_floor and native_floor.excludes(machine.driver)):
            return GpuVerdict("partial", f"some kernels have only PTX for {gpu.arch}, and {need.floor}")
        return GpuVerdict("no", str(need.floor))
    if need.unknown_cause:
        return GpuVerdict("unknown", f"it is not known which driver {need.unknown_cause} needs")
    return verdict


def _assuming_a_driver(verdict: GpuVerdict, need: DriverNeed) -> GpuVerdict:
    """With no driver named, a new enough one is assumed, and the reason says which."""
    if need.unknown_cause:
        return verdict._replace(
            reason=f"{verdict.reason}, given a driver new enough for {need.unknown_cause}"
        )
    if need.floor:
        branch = need.floor.version[0]
        return verdict._replace(reason=f"{verdict.reason}, given driver {branch} or newer")
    return verdict
