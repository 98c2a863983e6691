"""Markdown for a job summary or a pull request."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.findings import SEVERITIES, Finding, any_fails
from wheelaudit.render import phrases
from wheelaudit.render.grids import MARKS, MEANINGS, matrix_blocks, variant_grids
from wheelaudit.render.terminal import clipped, without_commands
from wheelaudit.report import Change, Inspection, MatrixRow, Outcome
from wheelaudit.sizes import MIB, format_size
from wheelaudit.words import counted, join_words, printable

SUMMARY_LIMIT = MIB  # GitHub drops a larger summary whole.

_RESERVE = 1000  # For the line that says what was left out.
_MEMBERS_SHOWN = 50
_ROWS_SHOWN = 500
_ICONS = {"error": "❌", "warning": "⚠️", "note": "💬"}
_ANSWER_ICONS = {"yes": "✅", "jit": "🟡", "partial": "⚠️", "no": "❌", "unknown": "❔"}
_EFFECT_ICONS = {"loss": "🔻", "gain": "✅", "change": "▫️"}
_WORD = re.compile(r"`[^`]+`[.,;:)]*(?!\S)|\S+")  # What a message puts in backticks is one word.
# Markup, and what GitHub turns into links, mentions, references, emoji or formulas.
_SPECIAL = re.compile(r"(?i)[\\`*\[\]<>&|~#$@:]|(?<![^\W_])_|_(?![^\W_])|www(\.|$)|gh-\d|[0-9a-f]{7}")


class _Block(NamedTuple):
    priority: int  # The highest number is the first to be left out.
    noun: str
    text: str
    members: str = ""  # Follows the text, if there is room once every block has had its turn.


def _prose(text: str) -> str:
    """GitHub finds mentions and links after it has undone backslashes, so only a code span stops them."""
    return _WORD.sub(lambda word: _word(word[0]), printable(clipped(text, 2000)))


def _word(word: str) -> str:
    core = word.lstrip("('").rstrip(".,;:)'")
    if not _SPECIAL.search(core):
        return word
    quoted = re.fullmatch(r"`([^`]+)`", core)
    return word.replace(core, _code(quoted[1] if quoted else core), 1)


def _code(text: str) -> str:
    # GitHub's parser limits the length of a fence, so runs of backticks are spelled out.
    inside = without_commands(printable(clipped(text, 500))).replace("``", r"\x60\x60")
    if not inside:
        return ""
    return f"`` {inside} ``" if "`" in inside else f"`{inside}`"


def _table(
    header: Sequence[str], rows: Iterable[Sequence[str]], align: str = "", most: int = _ROWS_SHOWN
) -> str:
    body = list(rows)
    rule = [{">": "--:", "^": ":-:"}.get(side, "---") for side in align.ljust(len(header))]
    cells = ([cell.replace("|", r"\|") for cell in row] for row in (header, rule, *body[:most]))
    lines = [f"| {' | '.join(row)} |" for row in cells]
    if rest := len(body[most:]):
        lines += ["", f"Left out: {counted(rest, 'more row')}. The JSON report is complete."]
    return "\n".join(lines)


def _folded(summary: str, body: str, is_open: bool = False) -> str:
    opening = "<details open>" if is_open else "<details>"
    return f"{opening}<summary>{summary}</summary>\n\n{body}\n\n</details>"


def _fitted(blocks: Sequence[_Block], limit: int = SUMMARY_LIMIT) -> str:
    room = limit - _RESERVE
    kept: dict[int, str] = {}
    left_out: Counter[str] = Counter()

    def offer(number: int, noun: str, text: str) -> None:
        nonlocal room
        if (size := len(text.encode()) + 2) <= room:
            room -= size
            kept[number] = kept.get(number, "") + text + "\n\n"
        else:
            left_out[noun] += 1

    ranked = sorted(enumerate(blocks), key=lambda each: each[1].priority)
    for number, block in ranked:
        if block.text:
            offer(number, block.noun, block.text)
    for number, block in ranked:
        if block.members and number in kept:
            offer(number, "member list", block.members)
    text = "".join(kept[number] for number in sorted(kept))
    if left_out:
        what = join_words((counted(count, noun) for noun, count in left_out.items()), at_most=len(left_out))
        text += f"**Left out to stay under GitHub's 1 MiB:** {what}. The JSON report is complete."
    # With no room even to say so, one byte more would cost the whole summary.
    return text.rstrip("\n") + "\n" if len(text.encode()) < limit else ""


def render_outcome(outcome: Outcome, verbosity: int, limit: int = SUMMARY_LIMIT) -> str:
    return _fitted(list(_outcome_blocks(outcome, verbosity > 0)), limit)


def _outcome_blocks(outcome: Outcome, in_full: bool) -> Iterator[_Block]:
    report = outcome.report
    heading = f"## {'✅' if report.passed else '❌'} wheelaudit: {phrases.verdict(outcome)}"
    summary = ". ".join(filter(None, (phrases.tally(outcome), phrases.signature_remark(outcome))))
    yield _Block(0, "heading", f"{heading}\n\n{summary}.")
    yield _Block(2, "file table", _files(outcome))
    for inspection in outcome.inspections:
        yield _Block(4, "variant grid", _grids(inspection, is_open=len(outcome.inspections) == 1))
    findings = [each for each in report.findings if each.severity != "note" or in_full]
    yield _Block(0, "heading", "### Findings" if findings else "")
    for finding in sorted(findings, key=lambda each: SEVERITIES.index(each.severity)):
        yield _Block(
            1 + 2 * SEVERITIES.index(finding.severity), finding.severity, *_finding(finding, in_full)
        )
    yield _Block(0, "heading", "### Waived" if report.waived else "")
    for finding in report.waived:
        yield _Block(5, "waived finding", *_finding(finding, in_full))
    if outcome.matrix is not None:
        yield _Block(6, "target table", _folded("Install matrix", "\n\n".join(_matrix(outcome.matrix))))
    if outcome.changes is not None:
        yield _Block(6, "baseline table", _folded("Changes against the baseline", _changes(outcome.changes)))
    if outcome.trail is not None:
        rows = (
            [_code(s.file or ""), _code(s.member or ""), s.status, _code(s.artifact or ""), _prose(s.detail)]
            for s in outcome.trail
        )
        table = _table(("File", "Library", "Status", "Artifact", "Remark"), rows)
        yield _Block(6, "artifact trail", _folded("Artifact trail", table))


def _files(outcome: Outcome) -> str:
    grouped = phrases.by_file(outcome.report.findings)
    holds = {inspection.name: phrases.contents(inspection) for inspection in outcome.inspections}
    rows = (
        [
            "❌ fails" if any_fails(grouped.get(file.name, ()), outcome.strict) else "✅ ok",
            _code(file.name),
            format_size(file.size).replace(" ", "&nbsp;"),
            *([holds[file.name]] if holds else []),
            f"<sub>`{file.sha256}`</sub>",
        ]
        for file in outcome.report.files
    )
    holds_column = ["Holds"] if holds else []
    return _table(("Result", "File", "Size", *holds_column, "SHA-256"), rows, "<<>")


def _finding(finding: Finding, in_full: bool) -> tuple[str, str]:
    """Its sentences, and its folded list of members."""
    where = f" in {_code(finding.file)}" if finding.file else ""
    if finding.reason is None:
        level, advice = f"{_ICONS[finding.severity]} **{finding.severity}**", f"Fix: {_prose(finding.remedy)}"
    else:
        level, advice = "☑️ **waived**", f"Reason: {_prose(finding.reason)}"
    text = f"{level} `{finding.rule}`{where}: {_prose(finding.message)}<br>{advice}"
    if not finding.members:
        return text, ""
    columns = {"Member": finding.members} | ({"Evidence": finding.details} if any(finding.details) else {})
    rows = (list(map(_code, row)) for row in zip(*columns.values(), strict=True))
    members = _table(list(columns), rows, most=_ROWS_SHOWN if in_full else _MEMBERS_SHOWN)
    return text, _folded(counted(len(finding.members), "member"), members)


def _grid_tables(inspection: Inspection) -> Iterator[str]:
    grids = variant_grids(inspection)
    for grid in grids:
        header = (phrases.BACKEND_NAMES[grid.backend], "Toolkit", "Size", *map(_prose, grid.columns), "")
        rows = (
            [
                _code(row.label),
                _prose(row.toolkit),
                format_size(row.size),
                *map(str, row.cells),
                _prose(row.remark),
            ]
            for row in grid.rows
        )
        yield _table(header, rows, "<<>" + "^" * len(grid.columns))
    if states := {cell.state for grid in grids for row in grid.rows for cell in row.cells}:
        yield ", ".join(f"{_prose(MARKS[state])} {MEANINGS[state]}" for state in MARKS if state in states)


def _grids(inspection: Inspection, is_open: bool) -> str:
    tables = list(_grid_tables(inspection))
    name = re.sub(r"[<>&#]", lambda mark: f"&#{ord(mark[0])};", printable(inspection.name))
    return _folded(f"GPU code in <code>{name}</code>", "\n\n".join(tables), is_open) if tables else ""


def render_inspections(inspections: Sequence[Inspection], verbosity: int) -> str:
    return _fitted([_Block(0, "file", "\n\n".join(_inspection(each))) for each in inspections])


def _inspection(inspection: Inspection) -> Iterator[str]:
    yield f"### {_code(inspection.name)}"
    facts = [f"{format_size(inspection.size)}, {format_size(inspection.unpacked_size)} unpacked"]
    facts += [
        phrases.contents(inspection),
        *(f"oldest honest tag {_code(tag)}" for tag in inspection.oldest_tags),
    ]
    yield "; ".join(filter(None, facts))
    yield from (f"❌ Unreadable: {_prose(problem)}" for problem in inspection.problems[:_MEMBERS_SHOWN])
    if rest := len(inspection.problems[_MEMBERS_SHOWN:]):
        yield f"Left out: {counted(rest, 'more problem')}. The JSON report is complete."
    yield from _grid_tables(inspection)
    if groups := inspection.outside_libraries:
        rows = (
            [_prose(phrases.provider_name(each)), join_words(map(_code, each.libraries), 30)]
            for each in groups
        )
        yield _table(("Provider", "Outside libraries"), rows)
    if kinds := phrases.bytes_by_kind(inspection):
        sizes = ([kind, format_size(stored), format_size(size)] for kind, stored, size in kinds)
        yield _table(("Bytes", "Stored", "Unpacked"), sizes, "<>>")


def _matrix(rows: Sequence[MatrixRow]) -> Iterator[str]:
    for block in matrix_blocks(rows):
        parts = [
            f"**{_prose(block.platform)}, Python {block.pythons}**: {_code(block.file or '') or 'no wheel'}"
        ]
        for gpus, lines in block.tables():
            answers = ([stack, *(_answer(line, gpu) for gpu in gpus)] for stack, line in lines.items())
            parts.append(_table(("", *map(_prose, gpus)), answers))
        reasons = (
            [_prose(row.gpu or "no GPU"), phrases.stack_of(row), _answer([row], row.gpu), _prose(row.reason)]
            for row in block.rows
        )
        table = _table(("GPU", "Toolkit", "Answer", "Reason"), reasons)
        yield "\n\n".join([*parts, _folded("Reasons", table, is_open=len(parts) == 1)])
    yield phrases.MATRIX_CAVEAT


def _answer(line: Sequence[MatrixRow], gpu: str | None) -> str:
    return next((f"{_ANSWER_ICONS[row.answer]} {row.answer}" for row in line if row.gpu == gpu), "")


def render_matrix(rows: Sequence[MatrixRow], verbosity: int) -> str:
    return _fitted([_Block(0, "platform", block) for block in _matrix(rows)])


def _changes(changes: Sequence[Change]) -> str:
    rows = (
        [f"{_EFFECT_ICONS[c.effect]} {c.effect}", _prose(c.platform or ""), _prose(c.text)] for c in changes
    )
    table = [_table(("Effect", "Platform", "Change"), rows)] if changes else []
    return "\n\n".join([phrases.change_tally(changes), *table])


def render_changes(changes: Sequence[Change], verbosity: int) -> str:
    return _fitted([_Block(0, "table", _changes(changes))])
