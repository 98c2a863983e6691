"""Whether the device code of the libraries in use runs on a machine's GPU."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution, variants_without_code
from wheelaudit.gpu.coverage import Coverage, coverage, device_code, overall, targets_of, toolkits
from wheelaudit.gpu.drivers import judge_driver
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import Gpu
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


def judge_gpu(wheel: Distribution, used: list[Loadable], machine: Machine, gpu: Gpu) -> tuple[Answer, str]:
    codes = {each: code for each in used if (code := device_code(each.member, gpu.backend))}
    if not codes:
        empty = (each.file_name for each in used if each.name in variants_without_code(wheel, gpu.backend))
        return "no", f"{next(empty, 'the wheel')} has no {STACK_NAMES[gpu.backend]} device code"
    clashes = _cuda_clashes if gpu.backend == "cuda" else _rocm_clashes
    if machine.stack and (clash := next(clashes(wheel, used, machine.stack[0]), "")):
        return "no", clash
    covered = {each: coverage(code, gpu.arch) for each, code in codes.items()}
    answer = overall(each.answer for each in covered.values())
    worst = max(covered, key=lambda each: (BEST_FIRST.index(covered[each].answer), each.member.size))
    reason = _explain(worst, codes[worst], covered[worst], gpu)
    if len(covered) > 1:
        alike = sum(each.answer == covered[worst].answer for each in covered.values())
        share = "all" if alike == len(covered) else f"{alike} of"
        reason += f" ({share} {len(covered)} GPU libraries)"
    if gpu.backend != "cuda" or answer == "no":
        return answer, reason
    system = "windows" if machine.platform.family == "windows" else "linux"
    return judge_driver(answer, reason, covered.values(), gpu, system, machine.driver)


def _rocm_clashes(wheel: Distribution, used: list[Loadable], major: int) -> Iterator[str]:
    """A variant is taken at its name, which may follow HIP's numbering and not ROCm's."""
    for each in used:
        code = device_code(each.member, "rocm")
        built = parse_version(code.version) if code and each.name not in wheel.variants else None
        if built and built[0] != major:
            yield f"{each.file_name} was built by ROCm {format_version(built)}"


def _cuda_clashes(wheel: Distribution, used: list[Loadable], major: int) -> Iterator[str]:
    for each in used:
        for link in wheel.links_of[each]:
            needed = cuda.runtime_major(link.need.name)
            if needed and needed != major and not link.target and not link.need.optional:
                yield f"{each.file_name} needs {base_name(link.need.name)}, from CUDA {needed}"
        # With the runtime linked in or bundled, a newer installation still serves; an older one does not.
        code = device_code(each.member, "cuda")
        if not code:
            continue
        built = [version for toolkit in toolkits(code) if (version := parse_version(toolkit))]
        if built and built[-1][0] > major:
            yield f"{each.file_name} was built by CUDA {format_version(built[-1])}"


def _explain(loadable: Loadable, code: DeviceCode, found: Coverage, gpu: Gpu) -> str:
    name, targets = loadable.file_name, join_words(found.targets)
    proviso = ", if the GPU is set to that mode" if ":" in targets else ""
    built = join_words(targets_of(code), at_most=16) or "intermediate code"
    return {
        "yes": f"{name} has {targets} code{proviso}",
        "jit": f"{name} has no machine code for {gpu.arch}, but the driver can compile its {targets}",
        "partial": f"{name} has code for {gpu.arch} in only {found.running} of {found.total} containers",
        "no": f"{name} has no code for {gpu.arch}, only {built}",
        "unknown": f"{name} keeps its device code in separate files",
    }[found.answer]
