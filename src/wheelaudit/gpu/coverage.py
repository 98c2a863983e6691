"""What a library's device code is built for, and whether it runs on a GPU."""

import functools
import string
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from wheelaudit.binary.device_code.model import Container, DeviceCode
from wheelaudit.distribution import Distribution
from wheelaudit.metadata.variants import library_stem
from wheelaudit.policy import cuda
from wheelaudit.policy.gpus import (
    DEFAULT_GPUS,
    GPU_BACKENDS,
    architecture_of,
    find_gpu,
    known_architectures,
    needs_jit,
    runs_on,
)
from wheelaudit.report import Answer, CellState, GpuCell, GpuCode
from wheelaudit.sources.model import Member
from wheelaudit.words import sorted_unique

# This many containers for one GPU are a design. Fewer may be source files that were given the wrong targets.
_SEVERAL = 3
_MOST_KINDS_OF_CONTAINER = 1000  # Bounds the search for that design. cuBLAS has a few dozen.

_MOST_ARCHITECTURES = 100  # More than either vendor has, so only a made-up file loses columns.
_STATES: dict[str, CellState] = {"jit": "jit", "partial": "partial", "no": "none", "unknown": "unknown"}


def has_code_for(container: Container, arch: str) -> bool:
    """Whether it has machine code for the GPU, or code that the driver can compile for it."""
    return any(runs_on(target, arch) for target in container.targets)


def counted_containers(code: DeviceCode, *, relocatable: bool) -> list[Container]:
    """Those with kernels of the library's own. Link stubs are left out only where the containers differ."""
    containers = [
        container
        for container in code.containers
        if container.targets and container.relocatable == relocatable and not container.device_runtime
    ]
    if len({container.targets for container in containers}) <= 1:
        return containers
    return [container for container in containers if container.has_code] or containers


def tried_containers(code: DeviceCode, arch: str) -> list[Container]:
    """Where the result of the device link has no code for the GPU, the relocatable containers stand in for it.

    The driver then links them at load time, and the kernels of each run or fail on their own.
    """
    loadable = counted_containers(code, relocatable=False)
    relocatable = counted_containers(code, relocatable=True)
    if not any(has_code_for(container, arch) for container in relocatable):
        return loadable
    if not loadable:
        return relocatable
    linked = _linked_container(code, relocatable)
    if linked is None or has_code_for(linked, arch):
        return loadable
    if linked in loadable:
        loadable.remove(linked)
    return loadable + relocatable


def _linked_container(code: DeviceCode, relocatable: list[Container]) -> Container | None:
    """The result of the device link, which no field marks.

    It holds machine code alone, and as a rule just the machine code that went into it. With PTX alone going in,
    it is empty.
    """
    candidates = [
        container
        for container in code.containers
        if not container.relocatable
        and (container.has_code or not container.targets)
        and container.targets == _machine_targets(container)
    ]
    went_in = {_machine_targets(container) for container in relocatable}
    return max(candidates, key=lambda container: container.targets in went_in, default=None)


def _machine_targets(container: Container) -> frozenset[str]:
    return frozenset(target for target in container.targets if target.startswith("sm_"))


class Coverage(NamedTuple):
    """How one library fares on one GPU."""

    answer: Answer
    running: int = 0  # Containers, as is `total`.
    total: int = 0
    targets: tuple[str, ...] = ()  # The code that would be used.
    native: tuple[Container, ...] = ()
    compiled: tuple[Container, ...] = ()  # Those whose PTX the driver must compile.


def device_code(member: Member, backend: str) -> DeviceCode | None:
    """A member's code for one back end. None also where there are only link stubs."""
    if not member.binary:
        return None
    for code in member.binary.device_code:
        if code.backend != backend:
            continue
        if code.external or any(container.has_code for container in code.containers):
            return code._replace(chooses_at_run_time=cuda.chooses_at_run_time(library_stem(member.name)))
    return None


def coverage(code: DeviceCode, arch: str) -> Coverage:
    """Test each container against a GPU, as the driver picks code from each on its own."""
    if code.external:
        return Coverage("unknown")
    counts = Counter(tried_containers(code, arch))
    native = [container for container in counts if _machine_code(container, arch)]
    running = [container for container in counts if has_code_for(container, arch)]
    compiled = [container for container in running if not _machine_code(container, arch)]

    running_count = sum(counts[container] for container in running)
    native_count = sum(counts[container] for container in native)
    answer = _answer(running=running_count, total=counts.total(), needs_compiling=bool(compiled))
    if answer != "yes" and native_count >= _SEVERAL and _chooses_at_run_time(code, counts, arch):
        answer, running_count, compiled = "yes", native_count, []
    return Coverage(
        answer=answer,
        running=running_count,
        total=counts.total(),
        targets=sorted_unique(_best_target(container, arch) for container in native + compiled),
        native=tuple(native),
        compiled=tuple(compiled),
    )


def _machine_code(container: Container, arch: str) -> list[str]:
    return [target for target in container.targets if not needs_jit(target) and runs_on(target, arch)]


def _chooses_at_run_time(code: DeviceCode, counts: Counter[Container], arch: str) -> bool:
    """Whether the containers that lack machine code for the GPU are meant for other GPUs.

    A source file that missed an architecture leaves some GPU on which the whole library runs, or is a single
    case. A library that chooses has no such GPU, and has several containers for this one that another cannot
    use, and the other way round.
    """
    if code.chooses_at_run_time:
        return True
    if len(counts) > _MOST_KINDS_OF_CONTAINER:
        return False
    lacking = [container for container in counts if not has_code_for(container, arch)]
    native = [container for container in counts if _machine_code(container, arch)]
    served = {container: _architectures_served(container.targets) for container in counts}
    if frozenset.intersection(*served.values()):
        return False
    for other in known_architectures():
        only_here = sum(counts[container] for container in native if other not in served[container])
        only_there = sum(counts[container] for container in lacking if other in served[container])
        if only_here >= _SEVERAL and only_there >= _SEVERAL:
            return True
    return False


@functools.lru_cache(maxsize=_MOST_KINDS_OF_CONTAINER)
def _architectures_served(targets: frozenset[str]) -> frozenset[str]:
    return frozenset(
        arch for arch in known_architectures() if any(runs_on(target, arch) for target in targets)
    )


def without_repeats(code: DeviceCode) -> DeviceCode:
    """For trying many GPUs: thousands of containers may be alike, and beyond a few that changes no answer."""
    containers: list[Container] = []
    for container, count in Counter(code.containers).items():
        containers += [container] * min(count, _SEVERAL + 1)  # One of them may be the device link's.
    return code._replace(containers=tuple(containers))


def _answer(*, running: int, total: int, needs_compiling: bool) -> Answer:
    if not running:
        return "no"
    if running < total:
        return "partial"
    return "jit" if needs_compiling else "yes"


def _best_target(container: Container, arch: str) -> str:
    """The newest target, with only those AMD features that leave no choice: xnack+ beside xnack- is none."""
    usable = _machine_code(container, arch)
    if not usable:
        usable = [target for target in container.targets if runs_on(target, arch)]
    newest = sorted_unique(usable)[-1]
    processor, *features = newest.split(":")
    required = [feature for feature in features if all(feature in target.split(":") for target in usable)]
    return ":".join([processor, *sorted(set(required))])


def overall(answers: Iterable[Answer]) -> Answer:
    """The answer for a set of libraries that are all in use."""
    given = set(answers)
    if given <= {"no"}:
        return "no"
    if "no" in given or "partial" in given:
        return "partial"
    if "unknown" in given:
        return "unknown"
    return "jit" if "jit" in given else "yes"


def toolkits(code: DeviceCode) -> tuple[str, ...]:
    """The versions that built it, oldest first. Link stubs count only where nothing else says."""
    if code.version:
        return (code.version,)
    of_code = [container.toolkit for container in code.containers if container.toolkit and container.has_code]
    of_any = [container.toolkit for container in code.containers if container.toolkit]
    return sorted_unique(of_code or of_any)


def architecture_order(target: str) -> tuple[str, int, str]:
    """A sort key: sm_90a before sm_100, and gfx90a before gfx942 before gfx1030."""
    processor = target.partition(":")[0]
    number = processor.lstrip(string.ascii_lowercase + "_")
    prefix = processor.removesuffix(number)
    if not processor.startswith("gfx"):  # There a final letter is a hexadecimal digit, not a suffix.
        number = number.rstrip("af")
    return prefix, len(number), target


def summarise(code: DeviceCode) -> GpuCode:
    """Its targets by kind, and how many containers have each."""
    loadable = counted_containers(code, relocatable=False)
    relocatable = counted_containers(code, relocatable=True)

    counts: Counter[str] = Counter()
    for container in loadable:
        counts.update({target.partition(":")[0] for target in container.targets})
    partial = [target for target, count in counts.items() if count < len(loadable)]

    relocatable_counts = Counter(target for container in relocatable for target in container.targets)
    for target, count in relocatable_counts.items():
        if target in counts or target.startswith("sm_"):
            continue
        counts[target] = count
        if count < len(relocatable):
            partial.append(target)

    targets = sorted(counts, key=architecture_order)
    sass = tuple(target for target in targets if target.startswith("sm_"))
    ptx = tuple(target for target in targets if target.startswith("compute_"))
    gfx = tuple(target for target in targets if target.startswith(("gfx", "amdgcn")))
    other = tuple(target for target in targets if target not in sass + ptx + gfx)
    return GpuCode(
        backend=code.backend,
        toolkits=toolkits(code),
        sass=sass,
        ptx=ptx,
        gfx=gfx,
        other=other + code.kinds,
        partial=tuple(sorted(partial, key=architecture_order)),
        containers={target: counts[target] for target in targets},
        external=code.external,
    )


def targets_of(code: DeviceCode) -> tuple[str, ...]:
    """The targets that can run on some GPU: no LTO IR, and no entry of an unknown kind."""
    summary = summarise(code)
    return summary.sass + summary.ptx + summary.gfx


def targets_in(member: Member) -> tuple[str, ...]:
    """`targets_of` a member's code, for both vendors."""
    targets: list[str] = []
    for backend in GPU_BACKENDS:
        if code := device_code(member, backend):
            targets.extend(targets_of(code))
    return tuple(targets)


def gpu_cells(members: Iterable[Member]) -> dict[str, dict[str, GpuCell]]:
    """For each GPU library, a cell for each architecture. Libraries of one back end get the same ones."""
    codes = {member.name: code for member in members if (code := _code_to_draw(member))}
    cells = {}
    for backend in DEFAULT_GPUS:
        own = {name: code for name, code in codes.items() if code.backend == backend}
        architectures = _architectures(own.values(), backend)
        for name, code in own.items():
            cells[name] = {arch: _cell(code, arch) for arch in architectures}
    return cells


def _code_to_draw(member: Member) -> DeviceCode | None:
    if not member.binary or not member.binary.device_code:
        return None
    first = member.binary.device_code[0]
    return without_repeats(device_code(member, first.backend) or first)


def _architectures(codes: Iterable[DeviceCode], backend: str) -> list[str]:
    """Those that anything is built for, and those of the common GPUs, so that gaps show."""
    targets = {target for code in codes for target in targets_of(code)}
    if not targets:
        return []
    built = sorted(filter(_is_a_gpu, set(map(architecture_of, targets))), key=architecture_order)
    common = [find_gpu(model).arch for model in DEFAULT_GPUS[backend]]
    return sorted({*common, *built[:_MOST_ARCHITECTURES]}, key=architecture_order)


def _is_a_gpu(architecture: str) -> bool:
    """SPIR-V is built for none in particular."""
    return architecture.startswith("gfx") or architecture.removeprefix("sm_").isdecimal()


def _cell(code: DeviceCode, arch: str) -> GpuCell:
    found = coverage(code, arch)
    if found.answer != "yes":
        return GpuCell(_STATES[found.answer])
    built = [target.partition(":")[0] for target in found.targets if architecture_of(target) == arch]
    if not built:
        return GpuCell("compatible")
    return GpuCell("built", suffix=min(built).removeprefix(arch))


def variants_without_code(wheel: Distribution, backend: str) -> list[str]:
    """The members that are named for a back end and lack its device code, although their siblings have it."""
    named = {name: variant for name, variant in wheel.variants.items() if variant.backend == backend}
    with_code = {member.name for member in wheel.own_binaries if device_code(member, backend)}
    families = {variant.family for name, variant in named.items() if name in with_code}
    return [name for name, variant in named.items() if variant.family in families and name not in with_code]
