"""Whether the device code covers the GPUs that the settings expect."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.distribution import Distribution, variants_without_code
from wheelaudit.gpu.coverage import Coverage, coverage, device_code, targets_of
from wheelaudit.names import member_matches
from wheelaudit.policy.gpus import Gpu, backend_of
from wheelaudit.release.gpu_verdict import STACK_NAMES
from wheelaudit.rules.faults import NAMES, Fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.settings import Expectation
from wheelaudit.sources.model import Member
from wheelaudit.words import join_words

_ADD_ARCHITECTURE = (
    "add the architecture to the build (CMAKE_CUDA_ARCHITECTURES, TORCH_CUDA_ARCH_LIST, GPU_TARGETS)"
)


class _Trial(NamedTuple):
    """One library, tested against one expected GPU."""

    member: str
    code: DeviceCode
    gpu: Gpu
    coverage: Coverage


@wheel_rule("gpu-not-covered", "error")
def gpu_not_covered(wheel: Distribution) -> Iterator[Fault]:
    """A library has no code that runs on a GPU that the settings expect.

    Users of that GPU get "no kernel image is available". For `gpus`, compatible code counts: sm_80 runs on
    sm_86. For `architectures`, each library must have exactly those targets among its own.
    """
    for trial in _trials(wheel):
        if trial.coverage.answer == "no":
            built_for = join_words(targets_of(trial.code), at_most=12) or "only intermediate code"
            yield _no_code(trial.member, str(trial.gpu), detail=f"has {built_for}")
    for block in wheel.expectations:
        for gpu in block.gpus:
            yield from _without_device_code(wheel, block, gpu.backend, str(gpu))
        for architecture in block.architectures:
            yield from _without_device_code(wheel, block, backend_of(architecture), architecture)
            yield from _without_architecture(wheel, block, architecture)


@wheel_rule("gpu-partly-covered", "warning")
def gpu_partly_covered(wheel: Distribution) -> Iterator[Fault]:
    """Only part of a library runs on an expected GPU, or it runs only after the driver compiles it.

    The driver picks code for each source file's container, so a gap fails only when that kernel is launched.
    Compiling PTX makes the first start slow, and needs a driver as new as the toolkit.
    """
    for trial in _trials(wheel):
        covered = trial.coverage
        if covered.answer == "partial":
            message = f"runs only in part on {NAMES}"
            plural = f"run only in part on {NAMES}"
            detail = f"{covered.running} of {covered.total} containers on {trial.gpu.arch}"
        elif covered.answer == "jit":
            message = f"runs on {NAMES} only by JIT"
            plural = f"run on {NAMES} only by JIT"
            detail = join_words(covered.targets)
        elif covered.answer == "unknown":
            message = f"keeps device code in separate files, so {NAMES} cannot be confirmed"
            plural = f"keep device code in separate files, so {NAMES} cannot be confirmed"
            detail = ""
        else:
            continue
        yield Fault(
            message=message,
            plural=plural,
            remedy=_ADD_ARCHITECTURE,
            member=trial.member,
            detail=detail,
            noun="library",
            names=(str(trial.gpu),),
        )


def _trials(wheel: Distribution) -> Iterator[_Trial]:
    for block in wheel.expectations:
        for gpu in block.gpus:
            for member, code in _code_in_scope(wheel, block, gpu.backend).items():
                yield _Trial(member, code, gpu, coverage(code, gpu.arch))


def _scope(wheel: Distribution, block: Expectation) -> list[Member]:
    """The binaries that an `expect` block is about."""
    if not block.member:
        return wheel.own_binaries
    return [
        member
        for member in wheel.own_binaries
        if any(member_matches(member.name, pattern) for pattern in block.member)
    ]


def _code_in_scope(wheel: Distribution, block: Expectation, backend: str) -> dict[str, DeviceCode]:
    codes = {}
    for member in _scope(wheel, block):
        if code := device_code(member, backend):
            codes[member.name] = code
    return codes


def _no_code(member: str, wanted: str, *, detail: str) -> Fault:
    return Fault(
        message=f"has no code for {NAMES}",
        plural=f"have no code for {NAMES}",
        remedy=_ADD_ARCHITECTURE,
        member=member,
        detail=detail,
        noun="library",
        names=(wanted,),
    )


def _without_device_code(
    wheel: Distribution, block: Expectation, backend: str, wanted: str
) -> Iterator[Fault]:
    """The libraries that should have code for this back end, and have none at all."""
    scope = _scope(wheel, block)
    if _code_in_scope(wheel, block, backend):
        without_code = {*variants_without_code(wheel, backend), *_named_without_code(scope, block)}
        for member in scope:
            if member.name in without_code:
                yield _no_code(member.name, wanted, detail="has no device code")
        return

    # A block that names no members is about the wheel as a whole.
    members: list[str | None] = [member.name for member in scope] if block.member else [None]
    for name in members:
        yield Fault(
            message=f"there is no {STACK_NAMES[backend]} device code for {NAMES}",
            remedy="check that the build found the GPU compiler",
            member=name,
            names=(wanted,),
        )


def _named_without_code(scope: list[Member], block: Expectation) -> Iterator[str]:
    """Each `member` pattern has to bring device code of its own."""
    for pattern in block.member:
        named = [member for member in scope if member_matches(member.name, pattern)]
        if not any(member.binary and member.binary.device_code for member in named):
            yield from (member.name for member in named)


def _without_architecture(wheel: Distribution, block: Expectation, architecture: str) -> Iterator[Fault]:
    for member, code in _code_in_scope(wheel, block, backend_of(architecture)).items():
        if architecture not in targets_of(code):
            yield Fault(
                message=f"lacks {NAMES}",
                plural=f"lack {NAMES}",
                remedy=_ADD_ARCHITECTURE,
                member=member,
                detail=architecture,
                noun="library",
                names=(architecture,),
            )
