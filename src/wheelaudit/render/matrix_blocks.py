"""The install matrix, grouped as every format draws it."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.render.phrases import python_range, stack_of
from wheelaudit.report import MatrixRow

_VENDOR_PREFIXES = ("sm_", "gfx")


class AnswerTable(NamedTuple):
    """One vendor's GPUs, and their answers for each toolkit and driver."""

    gpus: list[str]
    by_stack: dict[str, list[MatrixRow]]

    def row_for(self, stack: str, gpu: str) -> MatrixRow | None:
        for row in self.by_stack[stack]:
            if row.gpu == gpu:
                return row
        return None


class MatrixBlock(NamedTuple):
    """The answers for one platform and wheel, with the Pythons that share them."""

    platform: str
    pythons: str
    file: str | None
    rows: tuple[MatrixRow, ...]
    project: str | None = None  # Given where the matrix has several.

    @property
    def absence(self) -> str:
        """What stands in the place of `file` when there is none."""
        return f"no wheel of {self.project}" if self.project else "no wheel"

    def tables(self) -> list[AnswerTable]:
        """One for each GPU vendor that was asked about."""
        tables = []
        for prefix in _VENDOR_PREFIXES:
            rows = [row for row in self.rows if row.arch and row.arch.startswith(prefix)]
            if rows:
                tables.append(_answer_table(rows))
        return tables


def _answer_table(rows: Sequence[MatrixRow]) -> AnswerTable:
    by_stack: dict[str, list[MatrixRow]] = {}
    for row in rows:
        by_stack.setdefault(stack_of(row) or "best variant", []).append(row)
    gpus = dict.fromkeys(row.gpu for row in rows if row.gpu)
    return AnswerTable(list(gpus), by_stack)


def matrix_blocks(rows: Sequence[MatrixRow]) -> list[MatrixBlock]:
    """Pythons that get the same wheel and the same answers share a block."""
    by_installation: dict[tuple[str | None, ...], list[MatrixRow]] = {}
    for row in rows:
        by_installation.setdefault((row.project, row.platform, row.python, row.file), []).append(row)

    pythons_by_answers: dict[tuple[MatrixRow, ...], list[str]] = {}
    for own_rows in by_installation.values():
        answers = tuple(row._replace(python="") for row in own_rows)
        pythons_by_answers.setdefault(answers, []).append(own_rows[0].python)

    has_several_projects = len({row.project for row in rows}) > 1
    blocks = []
    for answers, pythons in pythons_by_answers.items():
        first = answers[0]
        block = MatrixBlock(
            platform=first.platform,
            pythons=python_range(pythons),
            file=first.file,
            rows=answers,
            project=first.project if has_several_projects else None,
        )
        blocks.append(block)
    return blocks
