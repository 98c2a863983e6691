"""The result of `check` and `verify`, for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from wheelaudit.findings import Finding, any_fails
from wheelaudit.render import phrases
from wheelaudit.render.terminal import WIDTH, clipped, joined, paint
from wheelaudit.report import Outcome
from wheelaudit.sizes import format_size
from wheelaudit.words import counted

_MEMBERS_SHOWN = 4
_WIDEST_PADDING = 60


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    """Verbosity below zero keeps only what fails; above zero adds notes and every member."""
    if verbosity < 0 and outcome.report.passed:
        return ""
    return joined([*_files(outcome, verbosity), "", *_remarks(outcome), _verdict(outcome)])


def _files(outcome: Outcome, verbosity: int) -> Iterator[str]:
    findings_by_file = phrases.by_file(_findings_to_show(outcome, verbosity))
    descriptions = _descriptions(outcome)
    for name in dict.fromkeys([*descriptions, *findings_by_file]):
        findings = findings_by_file.get(name, [])
        unwaived = [finding for finding in findings if finding.reason is None]
        failed = any_fails(unwaived, outcome.strict)
        if verbosity < 0 and not failed:
            continue
        status = paint("FAIL", "error") if failed else paint("ok", "ok") + "  "
        description = paint(descriptions.get(name, ""), "dim")
        yield f"{status}  {paint(name or 'the release', 'bold')}  {description}"
        for finding in findings:
            yield from _finding(finding, in_full=verbosity > 0)


def _findings_to_show(outcome: Outcome, verbosity: int) -> list[Finding]:
    report = outcome.report
    if verbosity < 0:
        return [finding for finding in report.findings if any_fails([finding], outcome.strict)]
    return [*phrases.reported(outcome, with_notes=verbosity > 0), *report.waived]


def _descriptions(outcome: Outcome) -> dict[str | None, str]:
    """The size of each file and what it holds, by its name."""
    contents = {inspection.name: phrases.contents(inspection) for inspection in outcome.inspections}
    descriptions: dict[str | None, str] = {}
    for file in outcome.report.files:
        descriptions[file.name] = f"{format_size(file.size)}  {contents.get(file.name, '')}".rstrip()
    return descriptions


def _finding(finding: Finding, in_full: bool) -> Iterator[str]:
    level = phrases.level_of(finding)
    yield f"  {paint(f'{level}[{finding.rule}]', level)} {paint(finding.message)}"
    if finding.reason is None or in_full:
        yield from _members(finding, in_full)
    if finding.reason is None:
        yield f"    {paint('fix:', 'label')} {paint(finding.remedy)}"
    else:
        yield f"    {paint('reason:', 'label')} {paint(finding.reason)}"


def _members(finding: Finding, in_full: bool) -> Iterator[str]:
    shown = finding.members
    # "And 1 more" would take the line that the member itself needs.
    if not in_full and len(shown) > _MEMBERS_SHOWN + 1:
        shown = shown[:_MEMBERS_SHOWN]
    width = min(_WIDEST_PADDING, max(map(len, shown), default=0))
    for member, detail in zip(shown, finding.details, strict=False):
        evidence = detail if in_full else clipped(detail, WIDTH)
        yield f"    {paint(member.ljust(width))}  {paint(evidence, 'dim')}"
    if hidden := len(finding.members) - len(shown):
        yield "    " + paint(f"and {hidden:,} more (--verbose lists them)", "dim")


def _remarks(outcome: Outcome) -> Iterator[str]:
    """What was confirmed, since a pass is otherwise silent about it."""
    if outcome.trail is not None:
        statuses = _count_words(step.status for step in outcome.trail)
        yield f"Artifacts: {statuses or 'nothing to trace'}"
    if outcome.matrix is not None:
        answers = _count_words(row.answer for row in outcome.matrix)
        yield f"Targets: {counted(len(outcome.matrix), 'combination')}: {answers}"
    if remark := phrases.signature_remark(outcome):
        yield remark


def _count_words(words: Iterable[str]) -> str:
    """Such as '3 yes, 1 no'."""
    return ", ".join(f"{count} {word}" for word, count in Counter(words).items())


def _verdict(outcome: Outcome) -> str:
    style = "ok" if outcome.report.passed else "error"
    return f"{phrases.tally(outcome)}. {paint(phrases.verdict(outcome) + '.', style)}"
