"""Whether the device code covers the GPUs that the settings expect."""

from collections.abc import Iterator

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

_NO_CODE = f"have no code for {NAMES}"
_ADD_ARCHITECTURE = (
    "add the architecture to the build (CMAKE_CUDA_ARCHITECTURES, TORCH_CUDA_ARCH_LIST, GPU_TARGETS)"
)


def _in_scope(wheel: Distribution, block: Expectation) -> list[Member]:
    if not block.member:
        return wheel.own_binaries
    return [
        each for each in wheel.own_binaries if any(member_matches(each.name, glob) for glob in block.member)
    ]


def _codes(wheel: Distribution, block: Expectation, backend: str) -> dict[str, DeviceCode]:
    return {each.name: code for each in _in_scope(wheel, block) if (code := device_code(each, backend))}


def _named_without_code(scope: list[Member], block: Expectation) -> Iterator[str]:
    """Each `member` pattern has to bring device code of its own."""
    for pattern in block.member:
        named = [each for each in scope if member_matches(each.name, pattern)]
        if not any(each.binary and each.binary.device_code for each in named):
            yield from (each.name for each in named)


def _with_coverage(
    wheel: Distribution, answers: tuple[str, ...]
) -> Iterator[tuple[str, DeviceCode, Gpu, Coverage]]:
    for block in wheel.expectations:
        for gpu in block.gpus:
            for member, code in _codes(wheel, block, gpu.backend).items():
                if (found := coverage(code, gpu.arch)).answer in answers:
                    yield member, code, gpu, found


@wheel_rule("gpu-not-covered", "error")
def gpu_not_covered(wheel: Distribution) -> Iterator[Fault]:
    """A library has no code that runs on a GPU that the settings expect.

    Users of that GPU get "no kernel image is available". For `gpus`, compatible code counts: sm_80 runs on
    sm_86. For `architectures`, each library must have exactly those targets among its own.
    """
    for member, code, gpu, _ in _with_coverage(wheel, ("no",)):
        detail = f"has {join_words(targets_of(code), at_most=12) or 'only intermediate code'}"
        yield Fault(_NO_CODE, _ADD_ARCHITECTURE, member, detail, "library", (str(gpu),))
    for block in wheel.expectations:
        wanted = [(gpu.backend, str(gpu)) for gpu in block.gpus]
        wanted += [(backend_of(arch), arch) for arch in block.architectures]
        for backend, name in wanted:
            yield from _without_device_code(wheel, block, backend, name)
            if name in block.architectures:
                yield from _without_architecture(wheel, block, backend, name)


def _without_device_code(
    wheel: Distribution, block: Expectation, backend: str, wanted: str
) -> Iterator[Fault]:
    scope = _in_scope(wheel, block)
    if _codes(wheel, block, backend):
        hollow = {*variants_without_code(wheel, backend), *_named_without_code(scope, block)}
        for each in scope:
            if each.name in hollow:
                yield Fault(
                    _NO_CODE, _ADD_ARCHITECTURE, each.name, "has no device code", "library", (wanted,)
                )
        return
    message = f"there is no {STACK_NAMES[backend]} device code for {NAMES}"
    fault = Fault(message, "check that the build found the GPU compiler", names=(wanted,))
    if block.member:
        yield from (fault._replace(member=each.name) for each in scope)
    else:
        yield fault


def _without_architecture(
    wheel: Distribution, block: Expectation, backend: str, wanted: str
) -> Iterator[Fault]:
    for member, code in _codes(wheel, block, backend).items():
        if wanted not in targets_of(code):
            yield Fault(f"lack {NAMES}", _ADD_ARCHITECTURE, member, wanted, "library", (wanted,))


@wheel_rule("gpu-partly-covered", "warning")
def gpu_partly_covered(wheel: Distribution) -> Iterator[Fault]:
    """Only part of a library runs on an expected GPU, or it runs only after the driver compiles it.

    The driver picks code for each source file's container, so a gap fails only when that kernel is launched.
    Compiling PTX makes the first start slow, and needs a driver as new as the toolkit.
    """
    for member, _, gpu, found in _with_coverage(wheel, ("partial", "jit", "unknown")):
        if found.answer == "partial":
            message = f"run only in part on {NAMES}"
            detail = f"{found.running} of {found.total} containers on {gpu.arch}"
        elif found.answer == "jit":
            message, detail = f"run on {NAMES} only by JIT", join_words(found.targets)
        else:
            message, detail = f"keep device code in separate files, so {NAMES} cannot be confirmed", ""
        yield Fault(message, _ADD_ARCHITECTURE, member, detail, "library", (str(gpu),))
