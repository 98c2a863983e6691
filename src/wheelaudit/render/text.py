"""The outcome of `check`, `verify` and `env`, for a terminal."""

import itertools
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from wheelaudit import __version__
from wheelaudit.findings import Evidence, Finding, any_fails
from wheelaudit.render import phrases, resolved
from wheelaudit.render.evidence import evidence_lines
from wheelaudit.render.terminal import joined, paint
from wheelaudit.render.text_tables import answered
from wheelaudit.render.views import (
    NO_GPU_CODE,
    answers_by_machine,
    cuda_majors,
    installed_requirements,
    sentences,
    summary,
)
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.words import counted, format_size, join_words

_MEMBERS_SHOWN = 4
_PARTS_SHOWN = 6
_LONGEST_PART = 120
_WIDEST_PADDING = 60

_DISTRIBUTIONS_NAMED = 20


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


def finding_lines(findings: Sequence[Finding], in_full: bool) -> Iterator[str]:
    """A run of one rule's findings with the same remedy gets it once, at the end."""
    for finding, following in itertools.zip_longest(findings, findings[1:]):
        level = phrases.level_of(finding)
        yield f"  {paint(f'{level}[{finding.rule}]', level)} {paint(finding.message)}"
        if finding.reason is None or in_full:
            yield from _members(finding.evidence, in_full)
        if finding.reason is not None:
            yield f"    {paint('reason:', 'label')} {paint(finding.reason)}"
        elif not following or (following.rule, following.remedy, following.reason) != (
            finding.rule,
            finding.remedy,
            None,
        ):
            yield f"    {paint('fix:', 'label')} {paint(finding.remedy)}"


def _members(members: Sequence[Evidence], in_full: bool) -> Iterator[str]:
    shown = members[: _count_to_show(len(members), _MEMBERS_SHOWN, in_full)]
    width = min(_WIDEST_PADDING, max((len(evidence.place) for evidence in shown), default=0))
    for evidence in shown:
        parts = evidence_lines(evidence, width=None if in_full else _LONGEST_PART)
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


def environment_lines(outcome: Outcome, verbosity: int) -> Iterator[str]:
    """What was read, what is wrong with it, and the answers for GPUs."""
    for environment in outcome.environments:
        yield from _environment(environment)
    if distributions := list(_distributions(outcome, verbosity)):
        yield from ("", *distributions)
    if outcome.matrix is not None and verbosity >= 0:
        yield from ("", *_gpu_answers(outcome.matrix, in_full=verbosity > 0))


def _environment(environment: EnvironmentInfo) -> Iterator[str]:
    version = paint(f"(wheelaudit {__version__})", "dim")
    yield f"{paint(environment.path, 'bold')}: {paint(summary(environment))} {version}"
    for assumption in environment.assumed:
        yield f"  {paint('assumed:', 'label')} {paint(assumption)}"
    for line in cuda_majors(environment):
        yield f"  {paint('mixed', 'warning')} {paint(line)}"


def _distributions(outcome: Outcome, verbosity: int) -> Iterator[str]:
    """The broken ones first. Those with the very same findings share them, as many do with an old driver."""
    findings_by_name = findings_to_show(outcome, verbosity)
    names_by_findings: dict[tuple[Finding, ...], list[str]] = {}
    for name, findings in findings_by_name.items():
        shared = tuple(replace(finding, file=None) for finding in findings)
        names_by_findings.setdefault(shared, []).append(name or "the environment")
    if verbosity > 0:
        names_by_findings[()] = [
            file.name for file in outcome.report.files if file.name not in findings_by_name
        ]

    for shared in sorted(names_by_findings, key=lambda shared: not fails(shared, outcome.strict)):
        failed = fails(shared, outcome.strict)
        for name in names_by_findings[shared]:
            yield heading(name, failed, installed_requirements(outcome.environments, name, verbosity > 0))
        yield from finding_lines(shared, in_full=verbosity > 0)


def _gpu_answers(rows: Sequence[MatrixRow], in_full: bool) -> Iterator[str]:
    """In short, only who gets which answer: the findings have given the reasons that matter."""
    if not rows:
        yield NO_GPU_CODE
    for machine, answers in answers_by_machine(rows).items():
        yield paint(machine, "bold")
        for answer, alike in itertools.groupby(answers, key=lambda row: row.answer):
            if in_full or answer == "jit":  # Its finding is a note, and so hidden.
                texts = [f"{row.file}: {row.reason}" for row in alike]
            else:
                texts = [join_words((str(row.file) for row in alike), at_most=_DISTRIBUTIONS_NAMED)]
            for text in texts:
                yield from answered(answer, text)


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    """Verbosity below zero keeps only what fails; above zero adds notes and every member."""
    if verbosity < 0 and outcome.report.passed:
        # Silence would read as "the digests match".
        return joined(_verdict(outcome)) if outcome.unconfirmed else ""
    if outcome.command == "env":
        return joined([*environment_lines(outcome, verbosity), "", *_verdict(outcome)])
    return joined([*_files(outcome, verbosity), "", *_remarks(outcome), *_verdict(outcome)])


def _files(outcome: Outcome, verbosity: int) -> Iterator[str]:
    findings_by_file = findings_to_show(outcome, verbosity)
    descriptions = _descriptions(outcome)
    for name in dict.fromkeys([*descriptions, *findings_by_file]):
        findings = findings_by_file.get(name, [])
        failed = fails(findings, outcome.strict)
        if verbosity < 0 and not failed:
            continue
        yield heading(name or "the release", failed, descriptions.get(name, ""))
        for line in resolved.lines_for(name, outcome, in_full=verbosity > 0):
            yield f"  {paint(line, 'dim')}"
        for sentence in sentences(trial for trial in outcome.link_trials if trial.file == name):
            yield f"  {paint(sentence)}"
        yield from finding_lines(findings, in_full=verbosity > 0)


def _descriptions(outcome: Outcome) -> dict[str | None, str]:
    """The size of each file and what it holds, by its name."""
    contents = {inspection.name: phrases.contents(inspection) for inspection in outcome.inspections}
    descriptions: dict[str | None, str] = {}
    for file in outcome.report.files:
        descriptions[file.name] = f"{format_size(file.size)}  {contents.get(file.name, '')}".rstrip()
    return descriptions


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


def _verdict(outcome: Outcome) -> Iterator[str]:
    for sentence in outcome.left_out:
        yield paint(sentence)
    yield f"{phrases.tally(outcome)}. {paint(phrases.verdict(outcome) + '.', phrases.tone(outcome))}"
