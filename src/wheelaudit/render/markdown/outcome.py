"""The outcome of `check`, `verify` and `env`, in Markdown."""

from collections.abc import Iterator, Sequence

from wheelaudit.findings import SEVERITIES, Finding, any_fails
from wheelaudit.render import phrases, resolved
from wheelaudit.render.evidence import evidence_lines
from wheelaudit.render.markdown.descriptions import answer_of, change_table, gpu_tables, matrix_sections
from wheelaudit.render.markdown.syntax import (
    ROWS_SHOWN,
    SUMMARY_LIMIT,
    Block,
    Priority,
    code,
    fitted,
    folded,
    html_code,
    paragraphs,
    prose,
    table,
)
from wheelaudit.render.views import (
    NO_GPU_CODE,
    TrialTable,
    answers_by_machine,
    cuda_majors,
    installed_requirements,
    result_of,
    summary,
    trial_tables,
    undrawn,
)
from wheelaudit.report import EnvironmentInfo, Inspection, LinkTrial, MatrixRow, Outcome, TrailStep
from wheelaudit.words import counted, format_size

_MEMBERS_SHOWN = 50
_LONGEST_PART = 200
_ICONS = {"ok": "✅", "error": "❌", "warning": "⚠️", "note": "💬", "waived": "☑️"}
_PRIORITIES = {"error": Priority.ERRORS, "warning": Priority.WARNINGS}


def trial_section(trials: Sequence[LinkTrial]) -> str:
    """A table of wheels against versions for each dependency, or nothing if none was tried."""
    if not trials:
        return ""
    tables = trial_tables(trials)
    parts = [_table(dependency) for dependency in tables if dependency.is_worth_drawing]
    if others := undrawn(tables):
        parts.append(f"Every wheel that was tried links with {prose(others)}.")
    return paragraphs("### Dependencies", *parts)


def _resolved(outcome: Outcome) -> str:
    lines = [
        [
            code(row.file),
            row.end,
            row.python,
            *(prose(", ".join(each)) for each in (row.platforms, row.direct, row.indirect)),
        ]
        for row in resolved.rows(outcome.resolved)
    ]
    if not lines:
        return ""
    header = ("Wheel", "End", "Python", "Platforms", "Requirements", "What they bring")
    bisected = [
        f"{code(each.file)} {prose(resolved.bisection_sentence(each))}." for each in outcome.bisections
    ]
    return paragraphs("### Requirements that were tried", table(header, lines), *bisected)


def _table(trials: TrialTable) -> str:
    header = ["Wheel", *(prose(f"{trials.dependency} {version}") for version in trials.versions)]
    rows = []
    for file, by_version in sorted(trials.by_file.items()):
        rows.append([code(file), *(_result(by_version.get(version)) for version in trials.versions)])
    return table(header, rows)


def _result(trial: LinkTrial | None) -> str:
    if trial is None:
        return "not tried"
    return f"{'✅' if trial.links else '❌'} {result_of(trial)}"


def environment_blocks(outcome: Outcome) -> Iterator[Block]:
    """What was read and assumed, the distributions, and the answers for GPUs."""
    for environment in outcome.environments:
        yield Block("environment", _environment(environment))
    yield Block("distribution table", _distributions(outcome), Priority.FILES)
    if outcome.matrix is not None:
        yield Block("GPU table", _gpu_answers(outcome.matrix), Priority.GRIDS)


def _environment(environment: EnvironmentInfo) -> str:
    items = [f"- Assumed: {prose(assumption)}" for assumption in environment.assumed]
    items += [f"- Mixed {prose(line)}" for line in cuda_majors(environment)]
    for name in environment.requires:
        items.append(
            f"- {code(name)} is installed {prose(installed_requirements([environment], name, in_full=False))}"
        )
    return paragraphs(f"{code(environment.path)}: {prose(summary(environment))}.", "\n".join(items))


def _distributions(outcome: Outcome) -> str:
    """Those that fail are in view, and the others folded."""
    findings_by_name = phrases.by_file(outcome.report.findings)
    failing, passing = [], []
    for distribution in outcome.report.files:
        cells = [code(distribution.name), format_size(distribution.size)]
        if any_fails(findings_by_name.get(distribution.name, ()), outcome.strict):
            failing.append(["❌ fails", *cells])
        else:
            passing.append(["✅ ok", *cells])
    header = ("Result", "Distribution", "Size")
    parts = []
    if failing:
        parts.append(table(header, failing, align="<<>"))
    if passing:
        parts.append(
            folded(counted(len(passing), "passing distribution"), table(header, passing, align="<<>"))
        )
    return paragraphs(*parts)


def _gpu_answers(rows: Sequence[MatrixRow]) -> str:
    parts = []
    for machine, answers in answers_by_machine(rows).items():
        lines = [[answer_of(row), code(row.file), prose(row.reason)] for row in answers]
        parts += [f"**{prose(machine)}**", table(("Answer", "Distribution", "Reason"), lines)]
    return paragraphs(*parts) or NO_GPU_CODE


def render_outcome(outcome: Outcome, verbosity: int, limit: int = SUMMARY_LIMIT) -> str:
    """The report, cut to `limit` bytes."""
    blocks = [Block("heading", _heading(outcome))]
    findings = _findings(outcome, in_full=verbosity > 0)
    if outcome.command == "env":
        blocks += [*environment_blocks(outcome), *findings, *_grids(outcome.inspections)]
    else:
        blocks.append(Block("file table", _files(outcome), Priority.FILES))
        blocks.append(Block("table of requirements", _resolved(outcome), Priority.FILES))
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
    for evidence in finding.evidence:
        row = [code(evidence.place)]
        if has_details:
            row.append("<br>".join(map(code, evidence_lines(evidence, width=_LONGEST_PART))))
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
