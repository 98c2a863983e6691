"""Whether a library's device code runs on a GPU."""

from collections import Counter
from collections.abc import Iterable
from typing import NamedTuple

from wheelaudit.binary.device_code.model import Container, DeviceCode
from wheelaudit.policy.gpus import needs_jit, runs_on
from wheelaudit.report import Answer, GpuCode
from wheelaudit.sources.model import Member
from wheelaudit.words import sorted_unique


class Coverage(NamedTuple):
    answer: Answer
    running: int = 0
    total: int = 0
    targets: tuple[str, ...] = ()  # The code that would be used.
    native: tuple[Container, ...] = ()
    compiled: tuple[Container, ...] = ()  # Those whose PTX the driver must compile.


def device_code(member: Member, backend: str) -> DeviceCode | None:
    """None also where there are only link stubs."""
    if not member.binary:
        return None
    for code in member.binary.device_code:
        if code.backend == backend and (code.external or any(each.has_code for each in code.containers)):
            return code
    return None


def _counted(code: DeviceCode, relocatable: bool) -> list[Container]:
    """Without empty containers and, where the rest differ, without link stubs."""
    containers = [each for each in code.containers if each.targets and each.relocatable == relocatable]
    if len({each.targets for each in containers}) > 1:
        return [each for each in containers if each.has_code] or containers
    return containers


def coverage(code: DeviceCode, arch: str) -> Coverage:
    if code.external:
        return Coverage("unknown")
    containers, relocatable = _counted(code, False), _counted(code, True)

    def usable(container: Container, by_jit: bool) -> list[str]:
        return [each for each in container.targets if needs_jit(each) == by_jit and runs_on(each, arch)]

    # The driver has to compile and link every relocatable container, or none is of use.
    can_relink = bool(relocatable) and all(usable(each, by_jit=True) for each in relocatable)
    native, compiled, running = [], [], 0
    targets: set[str] = set()
    for container, count in Counter(containers).items():
        if found := usable(container, by_jit=False):
            native.append(container)
        elif found := usable(container, by_jit=True):
            compiled.append(container)
        elif can_relink:
            found = usable(relocatable[0], by_jit=True)
            compiled += set(relocatable)
        if found:
            targets.add(_best(found))
            running += count
    answer: Answer
    if not running:
        answer = "no"
    elif running < len(containers):
        answer = "partial"
    else:
        answer = "jit" if compiled else "yes"
    return Coverage(answer, running, len(containers), sorted_unique(targets), tuple(native), tuple(compiled))


def _best(usable: list[str]) -> str:
    """The newest target, with only those AMD features that leave no choice: xnack+ beside xnack- is none."""
    features = set.intersection(*(set(target.split(":")[1:]) for target in usable))
    return ":".join([sorted_unique(usable)[-1].partition(":")[0], *sorted(features)])


def overall(answers: Iterable[Answer]) -> Answer:
    """For a set of libraries that are all in use."""
    found = set(answers)
    if found <= {"no"}:
        return "no"
    if found & {"no", "partial"}:
        return "partial"
    if "unknown" in found:
        return "unknown"
    return "jit" if "jit" in found else "yes"


def toolkits(code: DeviceCode) -> tuple[str, ...]:
    found = [each for each in code.containers if each.toolkit]
    built = [each.toolkit for each in [each for each in found if each.has_code] or found]
    return sorted_unique([code.version] if code.version else built)


def architecture_order(target: str) -> tuple[str, int, str]:
    """sm_90a before sm_100, and gfx90a before gfx942 before gfx1030."""
    name = target.partition(":")[0]
    digits = name.lstrip("abcdefghijklmnopqrstuvwxyz_")
    width = len(digits) if name.startswith("gfx") else len(digits.rstrip("af"))
    return name.removesuffix(digits), width, target


def summarise(code: DeviceCode) -> GpuCode:
    loadable, relocatable = _counted(code, False), _counted(code, True)
    per_container = [{target.partition(":")[0] for target in each.targets} for each in loadable]
    counts = Counter(target for targets in per_container for target in targets)
    partial = [target for target, count in counts.items() if count < len(loadable)]
    extra = Counter(target for each in relocatable for target in each.targets if not target.startswith("sm_"))
    partial += [
        target for target, count in extra.items() if count < len(relocatable) and target not in counts
    ]
    names = sorted(counts | extra, key=architecture_order)
    sass, ptx, gfx = (
        tuple(name for name in names if name.startswith(prefix))
        for prefix in ("sm_", "compute_", ("gfx", "amdgcn"))
    )
    other = (*(name for name in names if name not in sass + ptx + gfx), *code.kinds)
    return GpuCode(
        code.backend,
        toolkits(code),
        sass,
        ptx,
        gfx,
        other,
        tuple(sorted(partial, key=architecture_order)),
        {name: counts[name] or extra[name] for name in names},
        code.external,
    )


def targets_of(code: DeviceCode) -> tuple[str, ...]:
    summary = summarise(code)
    return summary.sass + summary.ptx + summary.gfx


def targets_in(member: Member) -> tuple[str, ...]:
    codes = filter(None, (device_code(member, backend) for backend in ("cuda", "rocm")))
    return tuple(target for code in codes for target in targets_of(code))
