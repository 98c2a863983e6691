"""What `matrix` and `diff` say, for a terminal."""

import textwrap
from collections.abc import Iterator, Sequence

from wheelaudit.render import phrases
from wheelaudit.render.terminal import WIDTH, column_runs, hanging, joined, paint, table, wrapped
from wheelaudit.render.views import AnswerTable, MatrixBlock, matrix_blocks
from wheelaudit.report import Change, MatrixRow
from wheelaudit.words import join_words

_FEW_ROWS = 6  # Up to here every reason is shown; a larger matrix is a grid.
_FEW_REASONS = 4
_ANSWER_WIDTH = len("unknown")
_INDENT = len("  unknown ")
_GAP = 2
_MEANINGS = {"jit": "the driver compiles it first", "partial": "only some kernels have code"}

_SIGNS = {"loss": "-", "gain": "+", "change": "~"}
_CHANGE_INDENT = len("  - ")


def render_matrix(rows: Sequence[MatrixRow], verbosity: int) -> str:
    blocks = matrix_blocks(rows)
    in_full = verbosity > 0 or sum(len(block.rows) for block in blocks) <= _FEW_ROWS
    blocks_by_platform: dict[str, list[MatrixBlock]] = {}
    for block in blocks:
        blocks_by_platform.setdefault(block.platform, []).append(block)

    lines = []
    for platform, platform_blocks in blocks_by_platform.items():
        lines.append(paint(platform, "bold"))
        for block in platform_blocks:
            lines += _block(block, in_full)
        lines.append("")
    if not in_full:
        lines.append(_legend(rows))
    lines.append(paint(phrases.MATRIX_CAVEAT, "dim"))
    return joined(lines)


def _legend(rows: Sequence[MatrixRow]) -> str:
    answers = {row.answer for row in rows}
    parts = []
    for answer, meaning in _MEANINGS.items():
        if answer in answers:
            parts.append(f"{paint(answer, answer)}: {meaning}")
    parts.append(paint("--verbose gives every reason.", "dim"))
    return "   ".join(parts)


def answered(answer: str, text: str) -> list[str]:
    """The text, with the answer in the margin. An empty text needs no line."""
    margin = f"  {paint(answer.ljust(_ANSWER_WIDTH), answer)} "
    return hanging(margin, wrapped(text, WIDTH - _INDENT))


def _reasons(rows: Sequence[MatrixRow]) -> Iterator[str]:
    for row in rows:
        yield from answered(row.answer, f"{phrases.machine_of(row)}: {row.reason}")


def _block(block: MatrixBlock, in_full: bool) -> Iterator[str]:
    first = block.rows[0]
    if not block.file:
        project = f"{block.project}: " if block.project else ""
        yield from answered("no", f"Python {block.pythons}: {project}{first.reason}")
        return

    heading = f"Python {block.pythons}: {block.file}"
    if first.gpu:
        yield from answered("", heading)
    else:
        yield from answered(first.answer, heading)
        if in_full or first.answer != "yes":
            yield from answered("", first.reason)

    if in_full:
        yield from _reasons([row for row in block.rows if row.gpu])
    elif first.gpu or any(row.reason != first.reason for row in block.rows):
        for answers in block.tables():
            yield from _grid(answers)
            yield from _doubts(answers)


def _grid(answers: AnswerTable) -> Iterator[str]:
    """GPUs that do not fit in the width continue in a grid below."""
    widths = []
    for column, gpu in enumerate(answers.gpus):
        words = [rows[column].answer for rows in answers.by_stack.values()]
        widths.append(max(map(len, [gpu, *words])) + _GAP)
    by_stack = answers.joined()
    room = WIDTH - _INDENT - max(map(len, by_stack))
    for run in column_runs(widths, room):
        heading = ["", *(paint(gpu, "dim") for gpu in answers.gpus[run])]
        body = []
        for stack, rows in by_stack.items():
            body.append([paint(stack), *(paint(row.answer, row.answer) for row in rows[run])])
        yield from table([heading, *body], align="<" * len(heading), indent=_INDENT, gap=_GAP)


def _doubts(answers: AnswerTable) -> Iterator[str]:
    """The reasons that the grid cannot show, if they are few."""
    doubtful: list[MatrixRow] = []
    for stack, rows in answers.by_stack.items():
        first = rows[0]
        # A reason that holds for every GPU is about the system.
        is_shared = len(rows) > 1 and all(row.reason == first.reason for row in rows)
        if is_shared and first.answer != "yes":
            yield from answered(first.answer, f"{stack}: {first.reason}")
        else:
            doubtful += [row for row in rows if row.answer != "yes"]
    if len(answers.by_stack) == 1 and len(doubtful) <= _FEW_REASONS:
        yield from _reasons(doubtful)


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    """What changes alike on several platforms is told once, and losses come first."""
    platforms_by_change = _merged(changes)
    sections: dict[tuple[str, ...], list[Change]] = {}
    for change, platforms in platforms_by_change.items():
        sections.setdefault(tuple(platforms), []).append(change)
    lines: list[str] = []
    for shared_by in sorted(sections, key=len, reverse=True):
        lines += _section(shared_by, sections[shared_by])
    if lines:
        lines.append("")
    lines.append(phrases.change_tally(list(platforms_by_change)))
    return joined(lines)


def _merged(changes: Sequence[Change]) -> dict[Change, list[str]]:
    """Each distinct change, without its platform and file, and the platforms that have it."""
    merged: dict[Change, list[str]] = {}
    for change in changes:
        text = change.text.removeprefix(f"{change.platform} ")
        platforms = merged.setdefault(change._replace(platform=None, file=None, text=text, subjects=()), [])
        platform = change.platform or "the release"
        if platform not in platforms:
            platforms.append(platform)
    return merged


def _section(platforms: Sequence[str], changes: Sequence[Change]) -> Iterator[str]:
    for line in textwrap.wrap(join_words(platforms, at_most=len(platforms)), WIDTH):
        yield paint(line, "bold")
    for effect, sign in _SIGNS.items():
        for change in changes:
            if change.effect == effect:
                yield from hanging(f"  {paint(sign, effect)} ", wrapped(change.text, WIDTH - _CHANGE_INDENT))
