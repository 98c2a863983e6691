"""The grid of GPU libraries against architectures, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.policy.gpus import model_of
from wheelaudit.render import phrases
from wheelaudit.render.grids import MARKS, MEANINGS, Grid, mark_of, states_in
from wheelaudit.render.terminal import WIDTH, clipped, column_runs, paint, table, visible_width
from wheelaudit.report import GpuCell
from wheelaudit.sizes import format_size

_LONGEST_LABEL = 34
_LONGEST_TOOLKIT = 21
_LONGEST_REMARK = 23
_CELL_WIDTH = 2  # A mark and its suffix.
_PREFIXES = {"cuda": "sm_", "rocm": "gfx"}


class _Column(NamedTuple):
    title: str
    cells: list[GpuCell]
    model: str = ""


def legend(grids: Iterable[Grid]) -> str:
    return "   ".join(f"{paint(MARKS[state], state)} {MEANINGS[state]}" for state in states_in(grids))


def draw(grid: Grid) -> Iterator[str]:
    """Columns that do not fit even when narrowed continue in a block below."""
    labels = _labels(grid)
    remarks = ["", *(paint(clipped(row.remark, _LONGEST_REMARK), "dim") for row in grid.rows)]
    label_width = visible_width(labels[0])
    room = WIDTH - label_width - max(map(visible_width, remarks)) - len("  ")

    columns = _narrowed(_columns(grid), room)
    runs = _runs(columns, room)
    for run in runs:
        marks = _marks(columns[run], len(grid.rows))
        if len(marks) > len(labels):  # The models' names have a line of their own.
            yield " " * label_width + marks.pop(0)
        for label, line, remark in zip(labels, marks, remarks, strict=True):
            yield f"{label}{line} {remark}" if run == runs[-1] else f"{label}{line}"


def _narrowed(columns: list[_Column], room: int) -> list[_Column]:
    """To fit, columns first lose their models' names, and then merge."""
    without_models = [column._replace(model="") for column in columns]
    for candidate in (columns, without_models):
        if len(_runs(candidate, room)) == 1:
            return candidate
    return _merged(without_models)


def _labels(grid: Grid) -> list[str]:
    """The left part of each line, headings first."""
    prefix = _PREFIXES.get(grid.backend, "") if grid.columns else ""
    backend = paint(phrases.BACKEND_NAMES[grid.backend], "label")
    rows = [[backend, paint("toolkit", "dim"), paint("unpacked", "dim"), paint(prefix, "dim")]]
    for row in grid.rows:
        label = paint(clipped(row.label, _LONGEST_LABEL))
        toolkit = paint(clipped(row.toolkit, _LONGEST_TOOLKIT))
        rows.append([label, toolkit, format_size(row.size), ""])
    return table(rows, align="<<>>")


def _columns(grid: Grid) -> list[_Column]:
    columns = []
    for number, architecture in enumerate(grid.columns):
        title = architecture.removeprefix("sm_").removeprefix("gfx")
        columns.append(_Column(title, [row.cells[number] for row in grid.rows], model_of(architecture)))
    return columns


def _merged(columns: Sequence[_Column]) -> list[_Column]:
    """Consecutive targets that every row treats alike share a column, such as 1031-6."""
    groups: list[list[_Column]] = []
    for column in columns:
        if groups and _continues(groups[-1][-1], column):
            groups[-1].append(column)
        else:
            groups.append([column])
    merged = []
    for first, *rest in groups:
        title = f"{first.title}-{rest[-1].title[-1]}" if rest else first.title
        merged.append(_Column(title, first.cells))
    return merged


def _continues(previous: _Column, column: _Column) -> bool:
    if not previous.title or previous.cells != column.cells:
        return False
    stem, last = previous.title[:-1], previous.title[-1]
    return column.title == stem + chr(ord(last) + 1)


def _runs(columns: Sequence[_Column], room: int) -> list[slice]:
    return column_runs(
        [max(len(column.title), len(column.model), _CELL_WIDTH) + 1 for column in columns], room
    )


def _marks(columns: Sequence[_Column], row_count: int) -> list[str]:
    """The middle part of each line, headings first."""
    rows = [[paint(column.title, "dim") for column in columns]]
    if any(column.model for column in columns):
        rows.insert(0, [paint(column.model, "dim") for column in columns])
    for number in range(row_count):
        cells = [column.cells[number] for column in columns]
        rows.append([paint(mark_of(cell).ljust(_CELL_WIDTH), cell.state) for cell in cells])
    return table(rows, align="<" * len(columns), indent=1, gap=1)
