"""The result of `check`, `verify` and `env`, in Markdown."""

from collections.abc import Iterator, Sequence

from wheelaudit.findings import SEVERITIES, Finding, any_fails
from wheelaudit.render import phrases
from wheelaudit.render.evidence import evidence_of
from wheelaudit.render.markdown.changes import change_table
from wheelaudit.render.markdown.environments import environment_blocks
from wheelaudit.render.markdown.fitting import SUMMARY_LIMIT, Block, Priority, fitted
from wheelaudit.render.markdown.inspections import gpu_tables
from wheelaudit.render.markdown.link_trials import trial_section
from wheelaudit.render.markdown.matrix import matrix_sections
from wheelaudit.render.markdown.syntax import ROWS_SHOWN, code, folded, html_code, paragraphs, prose, table
from wheelaudit.report import Inspection, Outcome, TrailStep
from wheelaudit.sizes import format_size
from wheelaudit.words import counted

_MEMBERS_SHOWN = 50
_LONGEST_PART = 200
_ICONS = {"ok": "✅", "error": "❌", "warning": "⚠️", "note": "💬", "waived": "☑️"}
_PRIORITIES = {"error": Priority.ERRORS, "warning": Priority.WARNINGS}


def render_outcome(outcome: Outcome, verbosity: int, limit: int = SUMMARY_LIMIT) -> str:
    """The report, cut to `limit` bytes."""
    blocks = [Block("heading", _heading(outcome))]
    findings = _findings(outcome, in_full=verbosity > 0)
    if outcome.command == "env":
        blocks += [*environment_blocks(outcome), *findings, *_grids(outcome.inspections)]
    else:
        blocks.append(Block("file table", _files(outcome), Priority.FILES))
        blocks.append(Block("dependency table", trial_section(outcome.link_trials), Priority.FILES))
        blocks += [*_grids(outcome.inspections), *findings, *_appendices(outcome)]
    return fitted(blocks, limit)


def _heading(outcome: Outcome) -> str:
    icon = _ICONS[phrases.tone(outcome)]
    summary = f"{phrases.tally(outcome)}."
    if remark := phrases.signature_remark(outcome):
        summary += f" {remark}."
    lines = [summary, *map(prose, outcome.left_out)]
    return paragraphs(f"## {icon} wheelaudit: {phrases.verdict(outcome)}", "<br>".join(lines))


def _files(outcome: Outcome) -> str:
    findings_by_file = phrases.by_file(outcome.report.findings)
    contents = {inspection.name: phrases.contents(inspection) for inspection in outcome.inspections}
    header = ["Result", "File", "Size", "Holds", "SHA-256"]
    if not contents:
        header.remove("Holds")
    rows = []
    for file in outcome.report.files:
        fails = any_fails(findings_by_file.get(file.name, ()), outcome.strict)
        cells = {
            "Result": "❌ fails" if fails else "✅ ok",
            "File": code(file.name),
            "Size": format_size(file.size).replace(" ", "&nbsp;"),
            "Holds": contents.get(file.name, ""),
            "SHA-256": f"<sub>`{file.sha256}`</sub>",
        }
        rows.append([cells[column] for column in header])
    return table(header, rows, align="<<>")


def _grids(inspections: Sequence[Inspection]) -> Iterator[Block]:
    for inspection in inspections:
        if tables := gpu_tables(inspection):
            text = folded(f"GPU code in {html_code(inspection.name)}", tables, is_open=len(inspections) == 1)
            yield Block("variant grid", text, Priority.GRIDS)


def _findings(outcome: Outcome, in_full: bool) -> Iterator[Block]:
    findings = phrases.reported(outcome, with_notes=in_full)
    findings.sort(key=lambda finding: SEVERITIES.index(finding.severity))
    for title, listed in (("Findings", findings), ("Waived", outcome.report.waived)):
        if listed:
            yield Block("heading", f"### {title}")
        for finding in listed:
            yield _finding(finding, in_full)


def _finding(finding: Finding, in_full: bool) -> Block:
    level = phrases.level_of(finding)
    where = f" in {code(finding.file)}" if finding.file else ""
    if finding.reason is None:
        noun, advice = level, f"Fix: {prose(finding.remedy)}"
    else:
        noun, advice = "waived finding", f"Reason: {prose(finding.reason)}"
    return Block(
        noun=noun,
        text=f"{_ICONS[level]} **{level}** `{finding.rule}`{where}: {prose(finding.message)}<br>{advice}",
        priority=_PRIORITIES.get(level, Priority.NOTES),
        members=_members(finding, most=ROWS_SHOWN if in_full else _MEMBERS_SHOWN),
    )


def _members(finding: Finding, most: int) -> str:
    if not finding.members:
        return ""
    has_details = any(finding.details)
    rows = []
    for evidence in evidence_of(finding):
        row = [code(evidence.place)]
        if has_details:
            row.append("<br>".join(map(code, evidence.parts(width=_LONGEST_PART))))
        rows.append(row)
    header = ("Member", "Evidence") if has_details else ("Member",)
    return folded(counted(len(rows), "member"), table(header, rows, most=most))


def _appendices(outcome: Outcome) -> Iterator[Block]:
    if outcome.matrix is not None:
        text = folded("Install matrix", paragraphs(*matrix_sections(outcome.matrix)))
        yield Block("target table", text, Priority.APPENDIX)
    if outcome.changes is not None:
        text = folded("Changes against the baseline", change_table(outcome.changes))
        yield Block("baseline table", text, Priority.APPENDIX)
    if outcome.trail is not None:
        yield Block("artifact trail", folded("Artifact trail", _trail(outcome.trail)), Priority.APPENDIX)


def _trail(steps: Sequence[TrailStep]) -> str:
    rows = []
    for step in steps:
        rows.append(
            [code(step.file), code(step.member), step.status, code(step.artifact), prose(step.detail)]
        )
    return table(("File", "Library", "Status", "Artifact", "Remark"), rows)
