"""What a library's device code is built for, and whether it runs on a GPU."""

import string
from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from wheelaudit.binary.device_code.model import Container, DeviceCode
from wheelaudit.policy.gpus import GPU_BACKENDS, needs_jit, runs_on
from wheelaudit.report import Answer, GpuCode
from wheelaudit.sources.model import Member
from wheelaudit.words import sorted_unique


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
            return code
    return None


def _counted_containers(code: DeviceCode, *, relocatable: bool) -> list[Container]:
    """Without empty containers and, where the rest differ, without link stubs."""
    containers = [
        container
        for container in code.containers
        if container.targets and container.relocatable == relocatable
    ]
    if len({container.targets for container in containers}) <= 1:
        return containers
    return [container for container in containers if container.has_code] or containers


def _machine_code(container: Container, arch: str) -> list[str]:
    return [target for target in container.targets if not needs_jit(target) and runs_on(target, arch)]


def _compilable_code(container: Container, arch: str) -> list[str]:
    return [target for target in container.targets if needs_jit(target) and runs_on(target, arch)]


def coverage(code: DeviceCode, arch: str) -> Coverage:
    """Test each container against a GPU, as the driver picks code from each on its own."""
    if code.external:
        return Coverage("unknown")
    containers = _counted_containers(code, relocatable=False)
    relocatable = _counted_containers(code, relocatable=True)
    # The driver has to compile and link every relocatable container, or none is of use.
    can_relink = bool(relocatable) and all(_compilable_code(container, arch) for container in relocatable)

    native: list[Container] = []
    compiled: list[Container] = []
    targets: set[str] = set()
    running = 0
    for container, count in Counter(containers).items():
        if usable := _machine_code(container, arch):
            native.append(container)
        elif usable := _compilable_code(container, arch):
            compiled.append(container)
        elif can_relink:
            usable = _compilable_code(relocatable[0], arch)
            compiled.extend(set(relocatable))
        else:
            continue
        targets.add(_best_target(usable))
        running += count

    return Coverage(
        answer=_answer(running=running, total=len(containers), needs_compiling=bool(compiled)),
        running=running,
        total=len(containers),
        targets=sorted_unique(targets),
        native=tuple(native),
        compiled=tuple(compiled),
    )


def _answer(*, running: int, total: int, needs_compiling: bool) -> Answer:
    if not running:
        return "no"
    if running < total:
        return "partial"
    return "jit" if needs_compiling else "yes"


def _best_target(usable: list[str]) -> str:
    """The newest target, with only those AMD features that leave no choice: xnack+ beside xnack- is none."""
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
    loadable = _counted_containers(code, relocatable=False)
    relocatable = _counted_containers(code, relocatable=True)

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
