"""Annotations for GitHub Actions."""

import os
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from wheelaudit.findings import SEVERITIES, Finding, Severity
from wheelaudit.render import phrases, resolved
from wheelaudit.render.evidence import source_line
from wheelaudit.render.terminal import clipped, joined, without_commands
from wheelaudit.render.views import summary
from wheelaudit.report import Outcome
from wheelaudit.words import counted, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_SHOWN_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations.
_LONGEST_MESSAGE = 4096
_MEMBERS_SHOWN = 10
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})
_PROPERTY_ESCAPES = _MESSAGE_ESCAPES | str.maketrans({":": "%3A", ",": "%2C"})


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    findings = phrases.reported(outcome, with_notes=verbosity > 0)
    annotations = []
    for severity in SEVERITIES:
        of_severity = [finding for finding in findings if finding.severity == severity]
        annotations += [line + "\n" for line in _annotations(severity, of_severity, outcome)]
    return "".join(annotations) + joined(map(printable, _closing_lines(outcome)))


def _closing_lines(outcome: Outcome) -> Iterator[str]:
    for environment in outcome.environments:
        yield f"{environment.path}: {summary(environment)}"
        yield from (f"  assumed: {assumption}" for assumption in environment.assumed)
    yield from resolved.all_lines(outcome, in_full=False)
    if remark := phrases.signature_remark(outcome):
        yield remark
    yield from outcome.left_out
    yield f"{phrases.tally(outcome)}. {phrases.verdict(outcome)}."


def _annotations(severity: Severity, findings: Sequence[Finding], outcome: Outcome) -> Iterator[str]:
    """With too many findings, the last annotation lists the rest."""
    shown = _varied_first(findings)
    rest: list[Finding] = []
    if len(shown) > _SHOWN_PER_LEVEL:
        shown, rest = shown[: _SHOWN_PER_LEVEL - 1], shown[_SHOWN_PER_LEVEL - 1 :]
    for finding in shown:
        properties = {"title": f"wheelaudit: {finding.rule}"} | _position(finding, outcome)
        yield _command(severity, properties, phrases.in_full(finding, _MEMBERS_SHOWN))
    if rest:
        lines = [counted(len(rest), f"more {severity}") + ":"]
        lines += [printable(f"{finding.rule}: {phrases.subject_of(finding, outcome)}") for finding in rest]
        yield _command(severity, {"title": f"wheelaudit: {len(rest)} more"}, "\n".join(lines))


def _position(finding: Finding, outcome: Outcome) -> dict[str, str]:
    """The file and line to annotate. GitHub wants the path from the repository's root, whatever the step's folder."""
    source = source_line(finding, outcome)
    if source is None:
        return {}
    root = Path(os.environ.get("GITHUB_WORKSPACE", ".")).resolve()
    if not source.path.is_relative_to(root):
        root = Path.cwd().resolve()
    file = without_commands(printable(source.path.relative_to(root).as_posix()))
    return {"file": file, "line": str(source.line)}


def _varied_first(findings: Sequence[Finding]) -> list[Finding]:
    """One finding of each rule comes before the same fault in further wheels."""
    seen: Counter[str] = Counter()

    def occurrence(finding: Finding) -> int:
        seen[finding.rule] += 1
        return seen[finding.rule]

    return sorted(findings, key=occurrence)


def _command(severity: Severity, properties: Mapping[str, str], message: str) -> str:
    pairs = ",".join(f"{key}={value.translate(_PROPERTY_ESCAPES)}" for key, value in properties.items())
    message = clipped(without_commands(message), _LONGEST_MESSAGE)
    return f"::{_COMMANDS[severity]} {pairs}::{message.translate(_MESSAGE_ESCAPES)}"
