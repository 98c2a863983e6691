"""How each library of a wheel fares on each GPU architecture that is worth drawing."""

from collections.abc import Iterable

from wheelaudit.binary.device_code.model import DeviceCode
from wheelaudit.gpu.coverage import architecture_order, coverage, device_code, targets_of, without_repeats
from wheelaudit.policy.gpus import DEFAULT_GPUS, architecture_of, find_gpu
from wheelaudit.report import CellState, GpuCell
from wheelaudit.sources.model import Member

_MOST_ARCHITECTURES = 100  # More than either vendor has, so only a made-up file loses columns.
_STATES: dict[str, CellState] = {"jit": "jit", "partial": "partial", "no": "none", "unknown": "unknown"}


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
