"""The grid of GPU libraries against architectures, as every format draws it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from wheelaudit.names import base_name
from wheelaudit.policy.gpus import DEFAULT_GPUS, find_gpu
from wheelaudit.render.phrases import BACKEND_NAMES
from wheelaudit.report import BinaryInfo, CellState, GpuCell, GpuCode, Inspection
from wheelaudit.words import counted, join_words, natural_key

MARKS: dict[CellState, str] = {
    "built": "●",
    "compatible": "○",
    "jit": "~",
    "partial": "◐",
    "none": "·",
    "unknown": "?",
}
MEANINGS: dict[CellState, str] = {
    "built": "built for it",
    "compatible": "runs compatible code",
    "jit": "by JIT only",
    "partial": "some kernels only",
    "none": "no code",
    "unknown": "cannot be told",
}

_TOOLKITS_NAMED = 3


def mark_of(cell: GpuCell) -> str:
    return MARKS[cell.state] + cell.suffix


class GridRow(NamedTuple):
    label: str
    members: tuple[str, ...]
    toolkit: str
    size: int
    remark: str  # PTX targets, or what else there is to say.
    cells: tuple[GpuCell, ...]


class Grid(NamedTuple):
    backend: str
    columns: tuple[str, ...]  # sm_90 or gfx942
    rows: tuple[GridRow, ...]

    @property
    def missing_gpus(self) -> str:
        """Such as 'T4 (sm_75) and RTX 5090 (sm_120)': the common GPUs that no row has any code for."""
        missing = []
        for gpu in map(find_gpu, DEFAULT_GPUS.get(self.backend, ())):
            if gpu.arch not in self.columns:
                continue
            column = self.columns.index(gpu.arch)
            if all(row.cells[column].state == "none" for row in self.rows):
                missing.append(str(gpu))
        return join_words(missing, at_most=len(missing) + 1)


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
        columns = tuple(groups[0].binaries[0].cells)
        rows = sorted(map(_row, groups), key=lambda row: natural_key(row.label))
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
            key = (binary.variant, code.toolkits, code.sass, code.ptx, code.gfx, code.other)
            cells = tuple(binary.cells.values())
            groups.setdefault((key, cells), _Group(code, [])).binaries.append(binary)
    return list(groups.values())


def _row(group: _Group) -> GridRow:
    return GridRow(
        label=_label(group.binaries),
        members=tuple(binary.member for binary in group.binaries),
        toolkit=join_words(group.code.toolkits, at_most=_TOOLKITS_NAMED),
        size=sum(binary.size for binary in group.binaries),
        remark=_remark(group.code),
        cells=tuple(group.binaries[0].cells.values()),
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
    if "amdgcnspirv" in code.gfx:
        parts.append("SPIR-V")
    parts += code.other
    if code.external:
        parts.append("device code is external")
    return ", ".join(filter(None, parts))
