"""The install matrix, in Markdown."""

from collections.abc import Sequence

from wheelaudit.render import phrases
from wheelaudit.render.markdown.fitting import Block, fitted
from wheelaudit.render.markdown.syntax import code, folded, paragraphs, prose, table
from wheelaudit.render.matrix_blocks import AnswerTable, MatrixBlock, matrix_blocks
from wheelaudit.report import MatrixRow

_ICONS = {"yes": "✅", "jit": "🟡", "partial": "⚠️", "no": "❌", "unknown": "❔"}


def render_matrix(rows: Sequence[MatrixRow], verbosity: int) -> str:
    return fitted([Block("platform", section) for section in matrix_sections(rows)])


def matrix_sections(rows: Sequence[MatrixRow]) -> list[str]:
    """One for each platform and wheel, and then the caveat."""
    return [*map(_section, matrix_blocks(rows)), phrases.MATRIX_CAVEAT]


def _section(block: MatrixBlock) -> str:
    heading = (
        f"**{prose(block.platform)}, Python {block.pythons}**: {code(block.file) or prose(block.absence)}"
    )
    grids = [_grid(answers) for answers in block.tables()]
    return paragraphs(heading, *grids, folded("Reasons", _reasons(block.rows), is_open=not grids))


def _grid(answers: AnswerTable) -> str:
    rows = []
    for stack in answers.by_stack:
        rows.append([stack, *(answer_of(answers.row_for(stack, gpu)) for gpu in answers.gpus)])
    return table(("", *map(prose, answers.gpus)), rows)


def _reasons(rows: Sequence[MatrixRow]) -> str:
    lines = []
    for row in rows:
        lines.append([prose(row.gpu or "no GPU"), phrases.stack_of(row), answer_of(row), prose(row.reason)])
    return table(("GPU", "Toolkit", "Answer", "Reason"), lines)


def answer_of(row: MatrixRow | None) -> str:
    """Its answer with an icon, or nothing for no row."""
    return f"{_ICONS[row.answer]} {row.answer}" if row else ""
