"""What `show` says, for a terminal."""

import heapq
import re
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy.gpus import model_of
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.render import phrases
from wheelaudit.render.terminal import (
    WIDTH,
    clipped,
    column_runs,
    hanging,
    joined,
    paint,
    table,
    visible_width,
    wrapped,
)
from wheelaudit.render.views import MARKS, MEANINGS, Grid, mark_of, states_in, variant_grids
from wheelaudit.report import BundledLibrary, GpuCell, Inspection, MemberSize, OutsideLibraries
from wheelaudit.words import counted, format_size, join_words

_LONGEST_LABEL = 34
_LONGEST_TOOLKIT = 21
_LONGEST_REMARK = 23
_CELL_WIDTH = 2  # A mark and its suffix.
_PREFIXES = {"cuda": "sm_", "rocm": "gfx"}

_LABEL_WIDTH = 16
_INDENT = _LABEL_WIDTH + 3
_TEXT_WIDTH = WIDTH - _INDENT
_PROBLEMS_SHOWN = 5
_LIBRARIES_NAMED = 24
_LARGEST_SHOWN = 3
_LARGEST_SHOWN_IN_FULL = 10
_API_SETS = "api-ms-win-"
_VERSIONED_NAMES = (
    re.compile(r"(?P<stem>.+\.so\.)(?P<version>[\d.]+)(?P<suffix>)"),
    re.compile(r"(?P<stem>.+?)(?P<version>\d+)(?P<suffix>\.dll)"),
)


class _Column(NamedTuple):
    title: str
    cells: list[GpuCell]
    model: str = ""


def _legend(grids: Iterable[Grid]) -> str:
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


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    lines: list[str] = []
    all_grids = []
    for inspection in inspections:
        grids = variant_grids(inspection)
        all_grids += grids
        if lines:
            lines.append("")
        lines += _inspection(inspection, grids, in_full=verbosity > 0)
    if key := _legend(all_grids):
        lines += ["", key]
    return joined(lines)


def _labelled(label: str, text: str) -> list[str]:
    """The text beside its label, or under a long one. An empty text needs no line."""
    lines = wrapped(text, _TEXT_WIDTH)
    if len(label) > _LABEL_WIDTH:
        return [f"  {paint(label, 'label')}", *hanging(" " * _INDENT, lines)]
    return hanging(f"  {paint(label.ljust(_LABEL_WIDTH), 'label')} ", lines)


def _inspection(inspection: Inspection, grids: Sequence[Grid], in_full: bool) -> Iterator[str]:
    yield paint(inspection.name, "bold")
    if inspection.kind == "binary":
        yield from _labelled("is", phrases.lone_binary(inspection))
    else:
        yield from _labelled("holds", _summary(inspection))
    for problem in inspection.problems if in_full else inspection.problems[:_PROBLEMS_SHOWN]:
        yield from _labelled("UNREADABLE", problem)
    yield from _labelled("oldest tag", _oldest_tags(inspection))
    for grid in grids:
        yield from draw(grid)
        yield from _labelled("no code for", grid.missing_gpus)
    yield from _labelled("no device code", ", ".join(_variants_without_code(inspection)))
    for group in inspection.outside_libraries:
        yield from _labelled(f"from {phrases.provider_name(group)}", _libraries(group, in_full))
    yield from _labelled("bundles", ", ".join(map(_bundled, inspection.bundled_libraries)))
    if inspection.kind != "binary":
        yield from _bytes(inspection, in_full)


def _bundled(library: BundledLibrary) -> str:
    return " ".join(filter(None, [library.name, library.version, library.license and f"({library.license})"]))


def _summary(inspection: Inspection) -> str:
    parts = [
        phrases.contents(inspection),
        counted(len(inspection.members), "file"),
        f"{format_size(inspection.size)}, {format_size(inspection.unpacked_size)} unpacked",
    ]
    return "; ".join(filter(None, parts))


def _oldest_tags(inspection: Inspection) -> str:
    tags = join_words(inspection.oldest_tags)
    if _needs_newer_tag(inspection):
        return f"{tags}, NEWER than its tag; `wheelaudit check` says why"
    return tags


def _needs_newer_tag(inspection: Inspection) -> bool:
    for needed in map(parse_platform, inspection.oldest_tags):
        for claimed in map(parse_platform, inspection.platforms):
            same_machine = claimed.family == needed.family and claimed.cpu_label == needed.cpu_label
            if same_machine and claimed.version and needed.version > claimed.version:
                return True
    return False


def _variants_without_code(inspection: Inspection) -> list[str]:
    with_code = {binary.variant for binary in inspection.binaries if binary.gpu}
    return [label for label in inspection.variants if label != "cpu" and label not in with_code]


def _libraries(group: OutsideLibraries, in_full: bool) -> str:
    """In short, as many as fit in three lines, or in one for the system's."""
    names = list(group.libraries)
    if group.kind != "absolute":
        names = [base_name(name) for name in names]
    if in_full:
        return ", ".join(names)
    names = _with_versions_merged(names)
    room = _TEXT_WIDTH if group.kind == "system" else 3 * _TEXT_WIDTH
    for count in range(min(len(names), _LIBRARIES_NAMED), 2, -1):
        text = join_words(names, at_most=count)
        if len(text) <= room:
            return text
    return join_words(names, at_most=2)


def _with_versions_merged(names: Sequence[str]) -> list[str]:
    """Versions share a name, as in libcublas.so.{11,12}."""
    versions_by_name: dict[tuple[str, str], list[str]] = {}
    for name in names:
        if name.startswith(_API_SETS):
            versions_by_name.setdefault((f"{_API_SETS}*", ""), [])
        elif match := _versioned(name):
            versions_by_name.setdefault((match["stem"], match["suffix"]), []).append(match["version"])
        else:
            versions_by_name.setdefault((name, ""), [])
    merged = []
    for (stem, suffix), versions in versions_by_name.items():
        middle = ",".join(versions)
        if len(versions) > 1:
            middle = "{" + middle + "}"
        merged.append(stem + middle + suffix)
    return merged


def _versioned(name: str) -> re.Match[str] | None:
    for pattern in _VERSIONED_NAMES:
        if match := pattern.fullmatch(name):
            return match
    return None


def _bytes(inspection: Inspection, in_full: bool) -> Iterator[str]:
    kinds = phrases.bytes_by_kind(inspection)
    if phrases.has_stored_sizes(inspection):
        label, sizes = "download", {size.kind: size.stored for size in kinds}
    else:
        label, sizes = "bytes", {size.kind: size.unpacked for size in kinds}
    total = sum(sizes.values()) or 1
    shares = [f"{kind} {size / total:.0%}" for kind, size in sizes.items() if size >= total / 100]
    yield from _labelled(label, ", ".join(shares))
    yield from _labelled("largest", _largest(inspection.members, total, in_full))


def _largest(members: Sequence[MemberSize], total: int, in_full: bool) -> str:
    def weight(member: MemberSize) -> int:
        return member.stored_size or member.size

    count = _LARGEST_SHOWN_IN_FULL if in_full else _LARGEST_SHOWN
    shares = []
    for member in heapq.nlargest(count, members, key=weight):
        shares.append(f"{without_repair_hash(base_name(member.member))} {weight(member) / total:.0%}")
    while not in_full and len(shares) > 1 and len(", ".join(shares)) > _TEXT_WIDTH:
        shares.pop()
    return ", ".join(shares)
