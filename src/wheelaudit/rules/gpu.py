"""Whether the device code covers the GPUs that the settings expect, or that `env` was asked about."""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.gpu.coverage import (
    Coverage,
    coverage,
    device_code,
    targets_of,
    toolkits,
    variants_without_code,
    without_repeats,
)
from wheelaudit.gpu.verdict import STACK_NAMES
from wheelaudit.names import members_by_glob
from wheelaudit.policy.gpus import (
    DEFAULT_GPUS,
    GPU_BACKENDS,
    Gpu,
    GpuBackend,
    backend_of,
    builds_for,
    find_gpu,
    needs_jit,
)
from wheelaudit.release.model import Release
from wheelaudit.report import Answer, MatrixRow, stack_words
from wheelaudit.rules.faults import Fault, advice
from wheelaudit.rules.registry import release_rule
from wheelaudit.rules.variants import is_third_party
from wheelaudit.settings import Expectation
from wheelaudit.sources.model import Member
from wheelaudit.words import join_words

_HOW_IT_RUNS: dict[Answer, str] = {
    "no": f"it does not run with {NAMES}",
    "partial": f"it may run only in part with {NAMES}",
    "unknown": f"it cannot be confirmed to run with {NAMES}",
    "jit": f"it starts slowly with {NAMES}",
}


class _Scope(NamedTuple):
    """An `expect` block, with the binaries of one wheel that it is about."""

    wheel: Distribution
    block: Expectation
    members: list[Member]
    code: Mapping[GpuBackend, dict[str, DeviceCode]]  # By member.
    lacking_code: Mapping[GpuBackend, list[str]]  # The members that should have some, and have none.


class _Trial(NamedTuple):
    """One library, tested against one expected GPU."""

    member: str
    code: DeviceCode
    gpu: Gpu
    coverage: Coverage


def _names_gpus(release: Release) -> bool:
    if release.environments and release.matrix is not None:
        return True
    return any(block.gpus or block.architectures for block in release.settings.expect)


@release_rule("gpu-not-covered", "error", installed=True, has_work=_names_gpus)
def gpu_not_covered(release: Release) -> Iterator[Fault]:
    """A library has no code that runs on a GPU that the settings expect.

    Users of that GPU get "no kernel image is available". For `gpus`, compatible code counts: sm_80 runs on
    sm_86. For `architectures`, each library must have exactly those targets among its own.
    In `env`, it reports the distributions that have no code for `--gpu`, or need a newer driver than `--driver`.
    """
    for row in _installed_rows(release):
        if row.answer == "no":
            yield _installed_fault(row)

    for scope in _scopes(release):
        for trial in _trials(scope):
            if trial.coverage.answer == "no":
                built_for = join_words(targets_of(trial.code), at_most=12) or "only intermediate code"
                yield _no_code(scope, trial.member, str(trial.gpu), detail=f"has {built_for}")
        for gpu in scope.block.gpus:
            yield from _without_device_code(scope, gpu.backend, str(gpu))
        for architecture in scope.block.architectures:
            yield from _without_device_code(scope, backend_of(architecture), architecture)
        yield from _without_architectures(scope)


def _names_gpus_or_has_cuda_code(release: Release) -> bool:
    members = (loadable.member for wheel in release.wheels for loadable in wheel.native)
    return _names_gpus(release) or any(device_code(member, "cuda") for member in members)


@release_rule("gpu-partly-covered", "warning", installed=True, has_work=_names_gpus_or_has_cuda_code)
def gpu_partly_covered(release: Release) -> Iterator[Fault]:
    """Only part of a library has code for an expected GPU, or it runs only after the driver compiles it.

    The driver picks code for each source file's container, so a gap fails only if that kernel is launched. A
    library that is seen to choose among kernels for single architectures, as cuBLAS does, is not reported.
    Compiling PTX makes the first start slow, and needs a driver as new as the toolkit. In `env`, the GPU is
    that of `--gpu`, and compiling is only noted.

    Where the settings name no GPU, it notes the common NVIDIA GPUs that a library's own toolkit could build for,
    and that get only PTX or nothing. It also notes a toolkit that is too old for most of them.
    """
    for row in _installed_rows(release):
        if row.answer in ("partial", "unknown"):
            yield _installed_fault(row)
        elif row.answer == "jit":
            yield _installed_fault(row, severity="note")

    for scope in _scopes(release):
        for trial in _trials(scope):
            if trial.coverage.answer not in ("yes", "no"):
                yield _doubt(scope, trial)

    if not any(target.gpu for target in release.settings.target):
        for wheel in release.wheels:
            if not wheel.is_installed and not any(block.gpus for block in wheel.expectations):
                yield from _common_gpus_left_out(wheel)


def _common_gpus_left_out(wheel: Distribution) -> Iterator[Fault]:
    common = [find_gpu(model) for model in DEFAULT_GPUS["cuda"]]
    for loadable in wheel.native:
        code = device_code(loadable.member, "cuda")
        built_by = toolkits(code) if code else ()
        if not code or not built_by or is_third_party(loadable):
            continue
        code = without_repeats(code)
        answers = {gpu: coverage(code, gpu.arch).answer for gpu in common}
        # A vendor's static library brings code from other toolkits.
        possible = [gpu for gpu in common if all(builds_for(toolkit, gpu) for toolkit in built_by)]
        for gpu in possible:
            if answers[gpu] in ("jit", "no"):
                yield Fault(
                    message=f"has no machine code for {NAMES}, which its toolkit could build",
                    plural=f"have no machine code for {NAMES}, which their toolkits could build",
                    remedy=_add_architecture(wheel),
                    file=wheel.name,
                    member=loadable.name,
                    detail=f"{'only PTX' if answers[gpu] == 'jit' else 'nothing'} for {gpu.arch}",
                    noun="library",
                    names=(str(gpu),),
                    severity="note",
                )

        too_new = [gpu for gpu in common if answers[gpu] != "yes" and not builds_for(built_by[-1], gpu)]
        # A variant is old on purpose, and has newer ones beside it.
        if len(too_new) > len(common) / 2 and loadable.name not in wheel.variants:
            yield Fault(
                message=f"was built with CUDA {built_by[-1]}, which is too old for {NAMES}",
                plural=f"were built with CUDA {built_by[-1]}, which is too old for {NAMES}",
                remedy="build with a newer toolkit",
                file=wheel.name,
                member=loadable.name,
                noun="library",
                names=tuple(map(str, too_new)),
                severity="note",
            )


def _add_architecture(wheel: Distribution) -> str:
    return "add the architecture to the build" + advice(
        wheel,
        cmake="CMAKE_CUDA_ARCHITECTURES or GPU_TARGETS",
        setuptools="TORCH_CUDA_ARCH_LIST or PYTORCH_ROCM_ARCH with torch, or else the compiler's own options",
        meson="-gencode in cuda_args",
    )


def _installed_rows(release: Release) -> list[MatrixRow]:
    """Outside `env`, the matrix is that of the `target` blocks, which another rule judges."""
    return list(release.matrix or ()) if release.environments else []


def _installed_fault(row: MatrixRow, severity: Severity | None = None) -> Fault:
    machine = [row.gpu] if row.gpu else []
    machine += stack_words(row)
    remedy = "install a build that has code for this GPU"
    if row.driver:
        remedy = "install a build that suits this GPU and driver, or a driver that suits the build"
    return Fault(
        message=f"{_HOW_IT_RUNS[row.answer]}: {row.reason}",
        remedy=remedy,
        names=(" + ".join(machine),),
        severity=severity,
        file=row.file,
    )


def _scopes(release: Release) -> Iterator[_Scope]:
    for wheel in release.wheels:
        blocks = [block for block in wheel.expectations if block.gpus or block.architectures]
        if blocks and wheel.contents.opened:
            yield from _scopes_of(wheel, blocks)


def _scopes_of(wheel: Distribution, blocks: list[Expectation]) -> Iterator[_Scope]:
    """What all blocks share is worked out once: `init` writes a glob for every library."""
    binaries = {member.name: member for member in wheel.own_binaries}
    matching = members_by_glob(binaries, [glob for block in blocks for glob in block.member])
    empty_variants = {backend: set(variants_without_code(wheel, backend)) for backend in GPU_BACKENDS}
    for block in blocks:
        if block.member:
            names = dict.fromkeys(name for glob in block.member for name in matching[glob])
            members = [binaries[name] for name in names]
        else:
            members = wheel.own_binaries

        # Each glob has to bring device code of its own.
        named_in_vain = set()
        for glob in block.member:
            if not any(_has_any_code(binaries[name]) for name in matching[glob]):
                named_in_vain.update(matching[glob])

        code = {}
        lacking_code = {}
        for backend in GPU_BACKENDS:
            code[backend] = _code_by_member(members, backend)
            lacking_code[backend] = [
                member.name
                for member in members
                if member.name in named_in_vain or member.name in empty_variants[backend]
            ]
        yield _Scope(wheel=wheel, block=block, members=members, code=code, lacking_code=lacking_code)


def _has_any_code(member: Member) -> bool:
    return bool(member.binary and member.binary.device_code)


def _code_by_member(members: list[Member], backend: str) -> dict[str, DeviceCode]:
    codes = {}
    for member in members:
        if code := device_code(member, backend):
            codes[member.name] = code
    return codes


def _trials(scope: _Scope) -> Iterator[_Trial]:
    for gpu in scope.block.gpus:
        for member, code in scope.code[gpu.backend].items():
            yield _Trial(member, code, gpu, coverage(code, gpu.arch))


def _library_fault(scope: _Scope, member: str, wanted: str, *, message: str, detail: str) -> Fault:
    return Fault(
        message=message,
        remedy=_add_architecture(scope.wheel),
        file=scope.wheel.name,
        member=member,
        detail=detail,
        noun="library",
        names=(wanted,),
    )


def _no_code(scope: _Scope, member: str, wanted: str, *, detail: str) -> Fault:
    message = f"has no code for {NAMES}"
    return _library_fault(scope, member, wanted, message=message, detail=detail)


def _doubt(scope: _Scope, trial: _Trial) -> Fault:
    covered = trial.coverage
    if covered.answer == "partial":
        message = f"runs only in part on {NAMES}"
        detail = f"{covered.running} of {covered.total} containers on {trial.gpu.arch}"
    elif covered.answer == "jit":
        message = f"runs on {NAMES} only by JIT"
        detail = join_words(target for target in covered.targets if needs_jit(target))
    else:
        message = f"keeps device code in separate files, so {NAMES} cannot be confirmed"
        detail = ""
    return _library_fault(scope, trial.member, str(trial.gpu), message=message, detail=detail)


def _without_device_code(scope: _Scope, backend: GpuBackend, wanted: str) -> Iterator[Fault]:
    """The libraries that should have code for this back end, and have none at all."""
    if scope.code[backend]:
        for name in scope.lacking_code[backend]:
            yield _no_code(scope, name, wanted, detail="has no device code")
        return

    # A block that names no members is about the wheel as a whole.
    names: list[str | None] = [member.name for member in scope.members] if scope.block.member else [None]
    for member in names:
        yield Fault(
            message=f"there is no {STACK_NAMES[backend]} device code for {NAMES}",
            remedy="check that the build found the GPU compiler",
            file=scope.wheel.name,
            member=member,
            names=(wanted,),
        )


def _without_architectures(scope: _Scope) -> Iterator[Fault]:
    for backend, codes in scope.code.items():
        wanted = [target for target in scope.block.architectures if backend_of(target) == backend]
        if not wanted:
            continue
        for member, code in codes.items():
            built = targets_of(code)
            for target in wanted:
                if target not in built:
                    message = f"lacks {NAMES}"
                    yield _library_fault(scope, member, target, message=message, detail=target)
