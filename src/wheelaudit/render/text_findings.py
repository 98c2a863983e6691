"""A file's findings, for a terminal."""

from collections.abc import Iterable, Iterator, Sequence

from wheelaudit.findings import Finding, any_fails
from wheelaudit.render import phrases
from wheelaudit.render.evidence import Evidence, evidence_of
from wheelaudit.render.terminal import paint
from wheelaudit.report import Outcome

_MEMBERS_SHOWN = 4
_PARTS_SHOWN = 6
_LONGEST_PART = 120
_WIDEST_PADDING = 60


def findings_to_show(outcome: Outcome, verbosity: int) -> dict[str | None, list[Finding]]:
    """By file. Verbosity below zero keeps only what fails, and above zero adds notes."""
    report = outcome.report
    if verbosity < 0:
        return phrases.by_file(finding for finding in report.findings if any_fails([finding], outcome.strict))
    return phrases.by_file([*phrases.reported(outcome, with_notes=verbosity > 0), *report.waived])


def fails(findings: Iterable[Finding], strict: bool) -> bool:
    """Waived findings fail nothing."""
    return any_fails((finding for finding in findings if finding.reason is None), strict)


def heading(name: str, failed: bool, description: str = "") -> str:
    status = paint("FAIL", "error") if failed else paint("ok", "ok") + "  "
    return f"{status}  {paint(name, 'bold')}  {paint(description, 'dim')}"


def finding_lines(findings: Iterable[Finding], in_full: bool) -> Iterator[str]:
    for finding in findings:
        level = phrases.level_of(finding)
        yield f"  {paint(f'{level}[{finding.rule}]', level)} {paint(finding.message)}"
        if finding.reason is None or in_full:
            yield from _members(evidence_of(finding), in_full)
        if finding.reason is None:
            yield f"    {paint('fix:', 'label')} {paint(finding.remedy)}"
        else:
            yield f"    {paint('reason:', 'label')} {paint(finding.reason)}"


def _members(members: Sequence[Evidence], in_full: bool) -> Iterator[str]:
    shown = members[: _count_to_show(len(members), _MEMBERS_SHOWN, in_full)]
    width = min(_WIDEST_PADDING, max((len(evidence.place) for evidence in shown), default=0))
    for evidence in shown:
        parts = evidence.parts(width=None if in_full else _LONGEST_PART)
        if len(parts) == 1:
            yield f"    {paint(evidence.place.ljust(width))}  {paint(parts[0], 'dim')}"
            continue
        yield f"    {paint(evidence.place)}"
        count = _count_to_show(len(parts), _PARTS_SHOWN, in_full)
        for part in parts[:count]:
            yield f"      {paint(part, 'dim')}"
        if count < len(parts):
            yield "      " + paint("... (--verbose has the rest)", "dim")
    if hidden := len(members) - len(shown):
        yield "    " + paint(f"and {hidden:,} more (--verbose lists them)", "dim")


def _count_to_show(total: int, usual: int, in_full: bool) -> int:
    """'And 1 more' would take the line that the item itself needs."""
    return total if in_full or total <= usual + 1 else usual
