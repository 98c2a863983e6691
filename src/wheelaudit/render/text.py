"""The result of `check`, `verify` and `env`, for a terminal."""

from collections import Counter
from collections.abc import Iterable, Iterator

from wheelaudit.render import link_trials, phrases, text_findings
from wheelaudit.render.terminal import joined, paint
from wheelaudit.render.text_env import environment_lines
from wheelaudit.report import Outcome
from wheelaudit.sizes import format_size
from wheelaudit.words import counted


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    """Verbosity below zero keeps only what fails; above zero adds notes and every member."""
    if verbosity < 0 and outcome.report.passed:
        # Silence would read as "the digests match".
        return joined(_verdict(outcome)) if outcome.unconfirmed else ""
    if outcome.command == "env":
        return joined([*environment_lines(outcome, verbosity), "", *_verdict(outcome)])
    return joined([*_files(outcome, verbosity), "", *_remarks(outcome), *_verdict(outcome)])


def _files(outcome: Outcome, verbosity: int) -> Iterator[str]:
    findings_by_file = text_findings.findings_to_show(outcome, verbosity)
    descriptions = _descriptions(outcome)
    for name in dict.fromkeys([*descriptions, *findings_by_file]):
        findings = findings_by_file.get(name, [])
        failed = text_findings.fails(findings, outcome.strict)
        if verbosity < 0 and not failed:
            continue
        yield text_findings.heading(name or "the release", failed, descriptions.get(name, ""))
        for sentence in link_trials.sentences(trial for trial in outcome.link_trials if trial.file == name):
            yield f"  {paint(sentence)}"
        yield from text_findings.finding_lines(findings, in_full=verbosity > 0)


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
