"""The result of `show`, for a terminal."""

import heapq
import re
import textwrap
from collections.abc import Iterator, Sequence

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy.platforms import parse_platform
from wheelaudit.render import phrases
from wheelaudit.render.grids import MARKS, MEANINGS, Cell, Grid, variant_grids
from wheelaudit.render.terminal import WIDTH, clipped, column_runs, joined, paint, table, without_colour
from wheelaudit.report import Inspection, OutsideLibraries
from wheelaudit.sizes import format_size
from wheelaudit.words import counted, join_words, printable

_LABEL_WIDTH = 16
_TEXT_WIDTH = WIDTH - _LABEL_WIDTH - 3
_FEW_PROBLEMS = 5
_VERSIONED = re.compile(r"(.+\.so\.)([\d.]+)()|(.+?)(\d+)(\.dll)")


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    lines = []
    for inspection in inspections:
        lines += [*_inspection(inspection, in_full=verbosity > 0), ""]
    states = {
        cell.state
        for each in inspections
        for grid in variant_grids(each)
        for row in grid.rows
        for cell in row.cells
    }
    legend = "   ".join(
        f"{paint(MARKS[state], state)} {MEANINGS[state]}" for state in MARKS if state in states
    )
    return joined([*lines, legend] if legend else lines[:-1])


def _labelled(label: str, text: str) -> list[str]:
    wrapped = textwrap.wrap(printable(text), _TEXT_WIDTH, break_on_hyphens=False)
    if len(label) > _LABEL_WIDTH:
        return [f"  {paint(label, 'cyan')}", *(" " * (_LABEL_WIDTH + 3) + line for line in wrapped)]
    heads = [paint(label.ljust(_LABEL_WIDTH), "cyan"), *[" " * _LABEL_WIDTH] * len(wrapped)]
    return [f"  {head} {line}" for head, line in zip(heads, wrapped, strict=False)]


def _inspection(inspection: Inspection, in_full: bool) -> Iterator[str]:
    yield paint(inspection.name, "bold")
    size = f"{format_size(inspection.size)}, {format_size(inspection.unpacked_size)} unpacked"
    holds = (phrases.contents(inspection), counted(len(inspection.members), "file"), size)
    yield from _labelled("holds", "; ".join(filter(None, holds)))
    problems = inspection.problems if in_full else inspection.problems[:_FEW_PROBLEMS]
    for problem in problems:
        yield from _labelled("UNREADABLE", problem)
    yield from _labelled("oldest tag", join_words(inspection.oldest_tags) + _tag_remark(inspection))
    for grid in variant_grids(inspection):
        yield from _grid(grid)
    with_code = {"cpu", *(each.variant for each in inspection.binaries if each.gpu)}
    without_code = [each for each in inspection.variants if each not in with_code]
    yield from _labelled("no device code", ", ".join(without_code))
    for group in inspection.outside_libraries:
        yield from _labelled(f"from {phrases.provider_name(group)}", _libraries(group, in_full))
    yield from _bytes(inspection, in_full)


def _tag_remark(inspection: Inspection) -> str:
    claimed = [parse_platform(tag) for tag in inspection.platforms]
    too_new = (
        honest.version > each.version > ()
        for honest in map(parse_platform, inspection.oldest_tags)
        for each in claimed
        if (each.family, each.cpu_label) == (honest.family, honest.cpu_label)
    )
    return ", NEWER than its tag; `wheelaudit check` says why" if any(too_new) else ""


def _libraries(group: OutsideLibraries, in_full: bool) -> str:
    """In short, versions share a name, as in libcublas.so.{11,12}, and the system's get one line."""
    names = [name if group.kind == "absolute" else base_name(name) for name in group.libraries]
    if in_full:
        return ", ".join(names)
    names = _with_versions_merged(names)
    lines = 1 if group.kind == "system" else 3
    shortened = (join_words(names, at_most=count) for count in range(min(len(names), 24), 1, -1))
    return next(
        (text for text in shortened if len(text) <= lines * _TEXT_WIDTH), join_words(names, at_most=2)
    )


def _with_versions_merged(names: Sequence[str]) -> list[str]:
    versions: dict[tuple[str, str], list[str]] = {}
    for name in names:
        name = re.sub(r"^api-ms-win-.*", "api-ms-win-*", name)
        if match := _VERSIONED.fullmatch(name):
            head, version, tail = (part for part in match.groups() if part is not None)
            versions.setdefault((head, tail), []).append(version)
        else:
            versions.setdefault((name, ""), [])
    merged = []
    for (head, tail), own in versions.items():
        joint = ",".join(own)
        merged.append(f"{head}{{{joint}}}{tail}" if len(own) > 1 else f"{head}{joint}{tail}")
    return merged


def _bytes(inspection: Inspection, in_full: bool) -> Iterator[str]:
    by_download = any(each.stored_size for each in inspection.members)
    shares = [
        (kind, stored if by_download else size) for kind, stored, size in phrases.bytes_by_kind(inspection)
    ]
    total = sum(size for _, size in shares) or 1
    kinds = ", ".join(f"{kind} {size / total:.0%}" for kind, size in shares if size >= total / 100)
    yield from _labelled("download" if by_download else "bytes", kinds)
    largest = heapq.nlargest(
        10 if in_full else 3, inspection.members, key=lambda each: each.stored_size or each.size
    )
    sized = [
        f"{without_repair_hash(base_name(each.member))} {(each.stored_size or each.size) / total:.0%}"
        for each in largest
    ]
    while not in_full and len(sized) > 1 and len(", ".join(sized)) > _TEXT_WIDTH:
        sized.pop()
    yield from _labelled("largest", ", ".join(sized))


def _columns(grid: Grid, merge: bool) -> list[tuple[str, list[Cell]]]:
    """With `merge`, consecutive targets that every row treats alike share a column: 1031-6."""
    columns: list[tuple[str, list[Cell]]] = []
    previous = ""
    for number, column in enumerate(grid.columns):
        title = column.removeprefix("sm_").removeprefix("gfx")
        cells = [row.cells[number] for row in grid.rows]
        follows = bool(previous) and title == previous[:-1] + chr(ord(previous[-1]) + 1)
        if merge and follows and cells == columns[-1][1]:
            columns[-1] = f"{columns[-1][0][: len(title)]}-{title[-1]}", cells
        else:
            columns.append((title, cells))
        previous = title
    return columns


def _grid(grid: Grid) -> Iterator[str]:
    """Columns that do not fit even when merged continue in a block below."""
    prefix = {"cuda": "sm_", "rocm": "gfx"}.get(grid.backend, "") if grid.columns else ""
    heads = (paint(head, "dim") for head in ("toolkit", "unpacked", prefix))
    lead = [[paint(phrases.BACKEND_NAMES[grid.backend], "cyan"), *heads]]
    lead += [
        [paint(clipped(row.label, 34)), paint(clipped(row.toolkit, 21)), format_size(row.size), ""]
        for row in grid.rows
    ]
    lead_lines = table(lead, "<<>>")
    remarks = ["", *(paint(clipped(row.remark, 23), "dim") for row in grid.rows)]
    room = WIDTH - len(without_colour(lead_lines[0])) - max(len(without_colour(each)) + 2 for each in remarks)
    for merge in (False, True):
        columns = _columns(grid, merge)
        runs = column_runs([max(len(title), 2) + 1 for title, _ in columns], room)
        if len(runs) == 1:
            break
    for run in runs:
        cells = [[paint(title, "dim") for title, _ in columns[run]]]
        cells += [
            [paint(str(own[number]).ljust(2), own[number].state) for _, own in columns[run]]
            for number in range(len(grid.rows))
        ]
        body = table(cells, "<" * len(cells[0]), indent=1, gap=1)
        for left, middle, remark in zip(lead_lines, body, remarks, strict=True):
            yield f"{left}{middle} {remark if run == runs[-1] else ''}"
