"""The grid of GPU libraries against architectures, as every format draws it."""

from collections.abc import Iterable, Sequence
from typing import Literal, NamedTuple

from wheelaudit.gpu.coverage import architecture_order
from wheelaudit.names import base_name
from wheelaudit.policy.gpus import needs_jit, runs_on
from wheelaudit.render.phrases import BACKEND_NAMES
from wheelaudit.report import BinaryInfo, GpuCode, Inspection
from wheelaudit.words import counted, join_words, natural_key

CellState = Literal["built", "compatible", "jit", "partial", "none"]
MARKS: dict[CellState, str] = {"built": "●", "compatible": "○", "jit": "~", "partial": "◐", "none": "·"}
MEANINGS: dict[CellState, str] = {
    "built": "built for it",
    "compatible": "runs compatible code",
    "jit": "by JIT only",
    "partial": "some kernels only",
    "none": "no code",
}

_TOOLKITS_NAMED = 3


class Cell(NamedTuple):
    state: CellState
    suffix: str = ""  # a or f

    def __str__(self) -> str:
        return MARKS[self.state] + self.suffix


class GridRow(NamedTuple):
    label: str
    members: tuple[str, ...]
    toolkit: str
    size: int
    remark: str  # PTX targets, or what else there is to say.
    cells: tuple[Cell, ...]


class Grid(NamedTuple):
    backend: str
    columns: tuple[str, ...]  # sm_90 or gfx942
    rows: tuple[GridRow, ...]


class _Group(NamedTuple):
    """Libraries whose device code is alike."""

    code: GpuCode
    binaries: list[BinaryInfo]


def variant_grids(inspection: Inspection) -> list[Grid]:
    """One for each back end. Libraries that are not variants share a row where their code is alike."""
    grids = []
    for backend in BACKEND_NAMES:
        groups = _groups(inspection.binaries, backend)
        if not groups:
            continue
        columns = _columns(groups)
        rows = [_row(group, columns) for group in groups]
        rows.sort(key=lambda row: natural_key(row.label))
        grids.append(Grid(backend, columns, tuple(rows)))
    return grids


def states_in(grids: Iterable[Grid]) -> list[CellState]:
    """The states that a legend must explain, best first."""
    used: set[CellState] = set()
    for grid in grids:
        for row in grid.rows:
            used.update(cell.state for cell in row.cells)
    return [state for state in MARKS if state in used]


def _groups(binaries: Iterable[BinaryInfo], backend: str) -> list[_Group]:
    groups: dict[object, _Group] = {}
    for binary in binaries:
        code = binary.gpu
        if code and code.backend == backend:
            key = (binary.variant, code.toolkits, code.sass, code.ptx, code.gfx, code.partial, code.other)
            groups.setdefault(key, _Group(code, [])).binaries.append(binary)
    return list(groups.values())


def _columns(groups: Iterable[_Group]) -> tuple[str, ...]:
    architectures: set[str] = set()
    for code, _ in groups:
        architectures.update(map(_architecture, code.sass + code.ptx + code.gfx))
    return tuple(sorted(architectures, key=architecture_order))


def _architecture(target: str) -> str:
    if target.startswith(("gfx", "amd")):
        return target
    return "sm_" + target.partition("_")[2].rstrip("af")


def _row(group: _Group, columns: Sequence[str]) -> GridRow:
    return GridRow(
        label=_label(group.binaries),
        members=tuple(binary.member for binary in group.binaries),
        toolkit=join_words(group.code.toolkits, at_most=_TOOLKITS_NAMED),
        size=sum(binary.size for binary in group.binaries),
        remark=_remark(group.code),
        cells=tuple(_cell(group.code, column) for column in columns),
    )


def _label(binaries: Sequence[BinaryInfo]) -> str:
    first = binaries[0]
    if first.variant:
        return first.variant
    if len(binaries) == 1:
        return base_name(first.member)
    return counted(len(binaries), "library")


def _remark(code: GpuCode) -> str:
    parts = []
    if code.ptx:
        parts.append("PTX " + " ".join(target.removeprefix("compute_") for target in code.ptx))
    parts += code.other
    if code.external:
        parts.append("device code is external")
    return ", ".join(filter(None, parts))


def _cell(code: GpuCode, arch: str) -> Cell:
    usable = [target for target in code.sass + code.gfx + code.ptx if _runs(target, arch)]
    whole = [target for target in usable if target not in code.partial]
    native = [target for target in whole if not needs_jit(target)]
    if built := [target for target in native if _architecture(target) == arch]:
        return Cell("built", suffix=min(target.removeprefix(arch) for target in built))
    if native:
        return Cell("compatible")
    if whole:
        return Cell("jit")
    return Cell("partial" if usable else "none")


def _runs(target: str, arch: str) -> bool:
    if _architecture(target) == arch:
        return True
    return arch != "amdgcnspirv" and runs_on(target, arch)
