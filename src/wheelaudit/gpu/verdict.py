"""Whether a distribution runs on a machine's GPU: which of its builds is loaded, its code, and the driver."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Machine
from wheelaudit.gpu.coverage import (
    Coverage,
    coverage,
    device_code,
    overall,
    targets_in,
    targets_of,
    toolkits,
    variants_without_code,
)
from wheelaudit.linking.linkage import Linkage
from wheelaudit.metadata.variants import Variant
from wheelaudit.names import base_name
from wheelaudit.placement import Loadable
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import (
    DEFAULT_GPUS,
    Gpu,
    backend_of,
    find_gpu,
    first_toolkit,
    model_of,
    needs_jit,
    runs_on,
)
from wheelaudit.report import Answer, MatrixRow
from wheelaudit.words import VersionTuple, format_version, join_words, parse_version

STACK_NAMES = {"cuda": "CUDA", "rocm": "ROCm"}
BEST_FIRST: tuple[Answer, ...] = ("yes", "jit", "partial", "unknown", "no")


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

    for covered in coverages:
        for container in covered.native + covered.compiled:
            if container.toolkit:
                yield cuda.driver_floor(container.toolkit, system), f"code from CUDA {container.toolkit}"
            if container.zstd:
                yield cuda.driver_of(cuda.zstd_toolkit(), system), "zstd-compressed device code"
        for container in covered.compiled:
            toolkit = cuda.toolkit_of_ptx(container.ptx_isa)
            yield cuda.driver_of(toolkit, system), f"compiling PTX {format_version(container.ptx_isa)}"


class Verdict(NamedTuple):
    answer: Answer
    reason: str
    variant: str | None = None


class Build(NamedTuple):
    """What a package loads once it has chosen among its variants."""

    label: str | None
    loadables: list[Loadable]  # All but the variants that it passed over.


def builds_to_try(wheel: Distribution, backend: str | None, stack: VersionTuple) -> list[Build]:
    """The one that is nearest to this CUDA or ROCm version, if any is. With no version, all, the newest first."""
    offered = offered_versions(wheel, backend)
    versions: Sequence[VersionTuple | None] = offered[::-1] or [None]
    if offered and stack:
        versions = list(filter(None, [nearest_version(stack, offered)]))
    builds = []
    for version in versions:
        variants = _choose_variants(wheel.variants.values(), backend or "cpu", version)
        labels = {variant.label for variant in variants}
        passed_over = {name for name, variant in wheel.variants.items() if variant not in variants}
        loadables = [loadable for loadable in wheel.loadables if loadable.name not in passed_over]
        builds.append(Build(max(labels - {"cpu"} or labels, default=None), loadables))
    return builds


def offered_versions(wheel: Distribution, backend: str | None) -> list[VersionTuple]:
    return sorted({variant.version for variant in wheel.variants.values() if variant.backend == backend})


def best_of(verdicts: Iterable[Verdict]) -> Verdict:
    return min(verdicts, key=lambda verdict: BEST_FIRST.index(verdict.answer))


class _Library(NamedTuple):
    loadable: Loadable
    code: DeviceCode
    coverage: Coverage


def judge_gpu(linkage: Linkage, used: list[Loadable], machine: Machine, gpu: Gpu) -> Verdict:
    """Judge the `used` binaries against the machine's toolkit, its GPU and its driver, in that order."""
    libraries = []
    for loadable in used:
        if code := device_code(loadable.member, gpu.backend):
            libraries.append(_Library(loadable, code, coverage(code, gpu.arch)))
    if not libraries:
        return Verdict("no", _explain_absence(linkage.distribution, used, gpu.backend))

    if machine.stack:
        find_clash = _cuda_clash if gpu.backend == "cuda" else _rocm_clash
        if clash := find_clash(linkage, used, machine.stack[0]):
            return Verdict("no", clash)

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


def _rocm_clash(linkage: Linkage, used: list[Loadable], major: int) -> str | None:
    for loadable in used:
        if loadable.name in linkage.distribution.variants:
            continue  # It is taken at its name, which may follow HIP's numbering and not ROCm's.
        code = device_code(loadable.member, "rocm")
        built_by = _newest_toolkit(code) if code else None
        if built_by and built_by[0] != major:
            return f"{loadable.file_name} was built by ROCm {format_version(built_by)}"
    return None


def _cuda_clash(linkage: Linkage, used: list[Loadable], major: int) -> str | None:
    for loadable in used:
        for link in linkage.links_of[loadable]:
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


def _judge_coverage(libraries: list[_Library], gpu: Gpu) -> Verdict:
    """The reason is that of the largest among the libraries that fare worst."""
    answers = [library.coverage.answer for library in libraries]
    worst_answer = max(answers, key=BEST_FIRST.index)
    worst = [library for library in libraries if library.coverage.answer == worst_answer]
    reason = _explain(max(worst, key=lambda library: library.loadable.member.size), gpu)
    if len(libraries) > 1:
        share = "all" if len(worst) == len(libraries) else f"{len(worst)} of"
        reason += f" ({share} {len(libraries)} GPU libraries)"
    return Verdict(overall(answers), reason)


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


def _on_driver(verdict: Verdict, coverages: list[Coverage], machine: Machine, gpu: Gpu) -> Verdict:
    need = driver_need(coverages, gpu, machine.driver_system)
    if need.floor and need.floor.excludes(machine.driver):
        # A driver that is too old only for the PTX still runs the containers that have machine code.
        native = [covered._replace(compiled=()) for covered in coverages if covered.native]
        native_floor = driver_need(native, gpu, machine.driver_system).floor
        if native and not (native_floor and native_floor.excludes(machine.driver)):
            return Verdict("partial", f"some kernels have only PTX for {gpu.arch}, and {need.floor}")
        return Verdict("no", str(need.floor))
    if need.unknown_cause:
        return Verdict("unknown", f"it is not known which driver {need.unknown_cause} needs")
    return verdict


def _assuming_a_driver(verdict: Verdict, need: DriverNeed) -> Verdict:
    """With no driver named, a new enough one is assumed, and the reason says which."""
    if need.unknown_cause:
        return verdict._replace(
            reason=f"{verdict.reason}, given a driver new enough for {need.unknown_cause}"
        )
    if need.floor:
        branch = need.floor.version[0]
        return verdict._replace(reason=f"{verdict.reason}, given driver {branch} or newer")
    return verdict


def nearest_version(wanted: VersionTuple, offered: Iterable[VersionTuple]) -> VersionTuple | None:
    """The same version, else the nearest lower one of its major, else the nearest higher one."""
    same_major = [version for version in offered if version[0] == wanted[0]]
    lower = [version for version in same_major if version[: len(wanted)] <= wanted]
    return max(lower) if lower else min(same_major, default=None)


def _choose_variants(variants: Iterable[Variant], backend: str, version: VersionTuple | None) -> set[Variant]:
    """One build from each family of variants: the one for this back end and version, else the CPU's."""
    families: dict[str, list[Variant]] = {}
    for variant in variants:
        families.setdefault(variant.family, []).append(variant)
    chosen = set()
    for family in families.values():
        for_backend = [variant for variant in family if variant.backend == backend]
        nearest = nearest_version(version, [variant.version for variant in for_backend]) if version else None
        fitting = [variant for variant in for_backend if variant.version == nearest]
        for_cpu = [variant for variant in family if variant.backend == "cpu"]
        if fitting or for_cpu:
            chosen.add(min(fitting or for_cpu))
    return chosen


def matrix_row(machine: Machine, verdict: Verdict, *, file: str | None, project: str) -> MatrixRow:
    gpu = machine.gpu
    backend = gpu.backend if gpu else None
    stack = format_version(machine.stack) or None
    return MatrixRow(
        python=str(machine.python),
        platform=machine.platform.tag,
        gpu=gpu.name if gpu else None,
        arch=gpu.arch if gpu else None,
        cuda=stack if backend == "cuda" else None,
        rocm=stack if backend == "rocm" else None,
        driver=driver_name(machine.driver) or None,
        file=file,
        variant=verdict.variant,
        answer=verdict.answer,
        reason=verdict.reason,
        project=project,
    )


def default_gpus(wheel: Distribution | None, backend: str) -> list[Gpu]:
    """The common ones, and those that the wheel is built for where it runs on none of them."""
    common = [find_gpu(name) for name in DEFAULT_GPUS[backend]]
    if not wheel:
        return common
    built: list[str] = []
    for member in wheel.own_binaries:
        built.extend(target for target in targets_in(member) if backend_of(target) == backend)
    if any(runs_on(target, gpu.arch) for target in built for gpu in common):
        return common
    models = dict.fromkeys(model_of(target) for target in built)
    return common + [find_gpu(model) for model in models if model]
