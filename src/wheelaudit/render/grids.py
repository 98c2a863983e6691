"""The two grids that several formats draw: variants against architectures, and the install matrix."""

from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from wheelaudit.gpu.coverage import architecture_order
from wheelaudit.names import base_name
from wheelaudit.policy.gpus import needs_jit, runs_on
from wheelaudit.render.phrases import python_range, stack_of
from wheelaudit.report import BinaryInfo, GpuCode, Inspection, MatrixRow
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


def variant_grids(inspection: Inspection) -> list[Grid]:
    """One for each back end. Libraries that are not variants share a row where their code is alike."""
    grids = []
    for backend in ("cuda", "rocm", "xpu"):
        groups: dict[object, list[tuple[BinaryInfo, GpuCode]]] = {}
        for binary in inspection.binaries:
            if (code := binary.gpu) and code.backend == backend:
                key = binary.variant, code.toolkits, code.sass, code.ptx, code.gfx, code.partial, code.other
                groups.setdefault(key, []).append((binary, code))
        targets = (target for (_, code), *_ in groups.values() for target in code.sass + code.ptx + code.gfx)
        columns = tuple(sorted(set(map(_architecture, targets)), key=architecture_order))
        if rows := sorted(
            (_row(group, columns) for group in groups.values()), key=lambda row: natural_key(row.label)
        ):
            grids.append(Grid(backend, columns, tuple(rows)))
    return grids


def _architecture(target: str) -> str:
    return target if target.startswith(("gfx", "amd")) else "sm_" + target.partition("_")[2].rstrip("af")


def _row(group: list[tuple[BinaryInfo, GpuCode]], columns: Sequence[str]) -> GridRow:
    first, code = group[0]
    label = first.variant or (base_name(first.member) if len(group) == 1 else counted(len(group), "library"))
    ptx = "PTX " + " ".join(target.removeprefix("compute_") for target in code.ptx) if code.ptx else ""
    external = "device code is external" if code.external else ""
    return GridRow(
        label,
        tuple(binary.member for binary, _ in group),
        join_words(code.toolkits, at_most=3),
        sum(binary.size for binary, _ in group),
        ", ".join(filter(None, (ptx, *code.other, external))),
        tuple(_cell(code, column) for column in columns),
    )


def _cell(code: GpuCode, arch: str) -> Cell:
    usable = [
        each for each in code.sass + code.gfx + code.ptx if _architecture(each) == arch or _runs(each, arch)
    ]
    whole = [target for target in usable if target not in code.partial]
    native = [target for target in whole if not needs_jit(target)]
    if built := [target for target in native if _architecture(target) == arch]:
        return Cell("built", min(target.removeprefix(arch) for target in built))
    if native:
        return Cell("compatible")
    if whole:
        return Cell("jit")
    return Cell("partial" if usable else "none")


def _runs(target: str, arch: str) -> bool:
    return arch != "amdgcnspirv" and runs_on(target, arch)


class MatrixBlock(NamedTuple):
    """The answers for one platform and wheel, with the Pythons that share them."""

    platform: str
    pythons: str
    file: str | None
    rows: tuple[MatrixRow, ...]

    def tables(self) -> Iterator[tuple[list[str], dict[str, list[MatrixRow]]]]:
        """For each GPU vendor: the GPUs, and their answers for each toolkit and driver."""
        for prefix in ("sm_", "gfx"):
            lines: dict[str, list[MatrixRow]] = {}
            for row in self.rows:
                if (row.arch or "").startswith(prefix):
                    lines.setdefault(stack_of(row) or "best variant", []).append(row)
            if lines:
                yield list(dict.fromkeys(row.gpu or "" for line in lines.values() for row in line)), lines


def matrix_blocks(rows: Sequence[MatrixRow]) -> list[MatrixBlock]:
    by_python: dict[tuple[str, str, str | None], list[MatrixRow]] = {}
    for row in rows:
        by_python.setdefault((row.platform, row.python, row.file), []).append(row)
    alike: dict[tuple[MatrixRow, ...], list[list[MatrixRow]]] = {}
    for own in by_python.values():
        alike.setdefault(tuple(row._replace(python="") for row in own), []).append(own)
    return [
        MatrixBlock(
            first[0].platform, python_range([each[0].python for each in group]), first[0].file, tuple(first)
        )
        for group in alike.values()
        for first in group[:1]
    ]
