"""What `diff`, `show` and `matrix` say, in Markdown."""

from collections.abc import Iterator, Sequence

from wheelaudit.policy.gpus import model_of
from wheelaudit.render import phrases
from wheelaudit.render.markdown.syntax import (
    Block,
    code,
    cut_notice,
    fitted,
    folded,
    paragraphs,
    prose,
    table,
)
from wheelaudit.render.views import (
    MARKS,
    MEANINGS,
    AnswerTable,
    Grid,
    MatrixBlock,
    mark_of,
    matrix_blocks,
    states_in,
    variant_grids,
)
from wheelaudit.report import Change, Inspection, MatrixRow
from wheelaudit.words import format_size, join_words

_EFFECT_ICONS = {"loss": "🔻", "gain": "✅", "change": "▫️"}

_PROBLEMS_SHOWN = 50
_LIBRARIES_NAMED = 30

_ANSWER_ICONS = {"yes": "✅", "jit": "🟡", "partial": "⚠️", "no": "❌", "unknown": "❔"}


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    return fitted([Block("table", change_table(changes))])


def change_table(changes: Sequence[Change]) -> str:
    tally = phrases.change_tally(changes)
    if not changes:
        return tally
    rows = []
    for change in changes:
        effect = f"{_EFFECT_ICONS[change.effect]} {change.effect}"
        rows.append([effect, prose(change.platform or ""), prose(change.text)])
    return paragraphs(tally, table(("Effect", "Platform", "Change"), rows))


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    return fitted([Block("file", _inspection(inspection)) for inspection in inspections])


def _inspection(inspection: Inspection) -> str:
    return paragraphs(
        f"### {code(inspection.name)}",
        _summary(inspection),
        *_problems(inspection.problems),
        gpu_tables(inspection),
        _outside_libraries(inspection),
        _bundled_libraries(inspection),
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
    return paragraphs(*map(_gpu_grid, grids), legend)


def _gpu_grid(grid: Grid) -> str:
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


def _bundled_libraries(inspection: Inspection) -> str:
    rows = []
    for library in inspection.bundled_libraries:
        rows.append([code(library.name), prose(library.version or ""), prose(library.license or "")])
    return table(("Bundled library", "Version", "Licence"), rows) if rows else ""


def _bytes(inspection: Inspection) -> str:
    rows = []
    for size in phrases.bytes_by_kind(inspection):
        rows.append([size.kind, format_size(size.stored), format_size(size.unpacked)])
    return table(("Bytes", "Stored", "Unpacked"), rows, align="<>>") if rows else ""


def render_matrix(rows: Sequence[MatrixRow], verbosity: int) -> str:
    return fitted([Block("platform", section) for section in matrix_sections(rows)])


def matrix_sections(rows: Sequence[MatrixRow]) -> list[str]:
    """One for each platform and wheel, and then the caveat."""
    return [*map(_section, matrix_blocks(rows)), phrases.MATRIX_CAVEAT]


def _section(block: MatrixBlock) -> str:
    heading = (
        f"**{prose(block.platform)}, Python {block.pythons}**: {code(block.file) or prose(block.absence)}"
    )
    grids = [_answer_grid(answers) for answers in block.tables()]
    return paragraphs(heading, *grids, folded("Reasons", _reasons(block.rows), is_open=not grids))


def _answer_grid(answers: AnswerTable) -> str:
    rows = []
    for stacks, own in answers.joined().items():
        by_gpu = {row.gpu: row for row in own}
        rows.append([stacks, *(answer_of(by_gpu.get(gpu)) for gpu in answers.gpus)])
    return table(("", *map(prose, answers.gpus)), rows)


def _reasons(rows: Sequence[MatrixRow]) -> str:
    lines = []
    for row in rows:
        lines.append([prose(row.gpu or "no GPU"), phrases.stack_of(row), answer_of(row), prose(row.reason)])
    return table(("GPU", "Toolkit", "Answer", "Reason"), lines)


def answer_of(row: MatrixRow | None) -> str:
    """Its answer with an icon, or nothing for no row."""
    return f"{_ANSWER_ICONS[row.answer]} {row.answer}" if row else ""
