"""What is inside a file, in Markdown."""

from collections.abc import Iterator, Sequence

from wheelaudit.policy.gpus import model_of
from wheelaudit.render import phrases
from wheelaudit.render.grids import MARKS, MEANINGS, Grid, mark_of, states_in, variant_grids
from wheelaudit.render.markdown.fitting import Block, fitted
from wheelaudit.render.markdown.syntax import code, cut_notice, paragraphs, prose, table
from wheelaudit.report import Inspection
from wheelaudit.sizes import format_size
from wheelaudit.words import join_words

_PROBLEMS_SHOWN = 50
_LIBRARIES_NAMED = 30


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    return fitted([Block("file", _inspection(inspection)) for inspection in inspections])


def _inspection(inspection: Inspection) -> str:
    return paragraphs(
        f"### {code(inspection.name)}",
        _summary(inspection),
        *_problems(inspection.problems),
        gpu_tables(inspection),
        _outside_libraries(inspection),
        _bytes(inspection) if inspection.kind != "binary" else "",
    )


def _summary(inspection: Inspection) -> str:
    if inspection.kind == "binary":
        facts = [prose(phrases.lone_binary(inspection))]
    else:
        sizes = f"{format_size(inspection.size)}, {format_size(inspection.unpacked_size)} unpacked"
        facts = [sizes, phrases.contents(inspection)]
    facts += [f"oldest honest tag {code(tag)}" for tag in inspection.oldest_tags]
    return "; ".join(filter(None, facts))


def _problems(problems: Sequence[str]) -> Iterator[str]:
    for problem in problems[:_PROBLEMS_SHOWN]:
        yield f"❌ Unreadable: {prose(problem)}"
    if len(problems) > _PROBLEMS_SHOWN:
        yield cut_notice(len(problems) - _PROBLEMS_SHOWN, "problem")


def gpu_tables(inspection: Inspection) -> str:
    """Its grids with their legend, or nothing if it has no device code."""
    grids = variant_grids(inspection)
    legend = ", ".join(f"{prose(MARKS[state])} {MEANINGS[state]}" for state in states_in(grids))
    return paragraphs(*map(_grid, grids), legend)


def _grid(grid: Grid) -> str:
    header = (phrases.BACKEND_NAMES[grid.backend], "Toolkit", "Size", *map(_column_title, grid.columns), "")
    rows = []
    for row in grid.rows:
        marks = [mark_of(cell) for cell in row.cells]
        rows.append([code(row.label), prose(row.toolkit), format_size(row.size), *marks, prose(row.remark)])
    gaps = f"**No code for** {grid.missing_gpus}." if grid.missing_gpus else ""
    return paragraphs(table(header, rows, align="<<>" + "^" * len(grid.columns)), gaps)


def _column_title(architecture: str) -> str:
    if model := model_of(architecture):
        return f"{prose(architecture)}<br><sub>{model}</sub>"
    return prose(architecture)


def _outside_libraries(inspection: Inspection) -> str:
    rows = []
    for group in inspection.outside_libraries:
        libraries = join_words(map(code, group.libraries), at_most=_LIBRARIES_NAMED)
        rows.append([prose(phrases.provider_name(group)), libraries])
    return table(("Provider", "Outside libraries"), rows) if rows else ""


def _bytes(inspection: Inspection) -> str:
    rows = []
    for size in phrases.bytes_by_kind(inspection):
        rows.append([size.kind, format_size(size.stored), format_size(size.unpacked)])
    return table(("Bytes", "Stored", "Unpacked"), rows, align="<>>") if rows else ""
