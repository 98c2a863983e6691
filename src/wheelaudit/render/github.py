"""Annotations for GitHub Actions."""

from collections import Counter
from collections.abc import Iterator, Sequence

from wheelaudit.findings import SEVERITIES, Finding, Severity
from wheelaudit.render import phrases
from wheelaudit.render.terminal import clipped, without_commands
from wheelaudit.report import Outcome
from wheelaudit.words import counted, printable

_COMMANDS = {"error": "error", "warning": "warning", "note": "notice"}
_SHOWN_PER_LEVEL = 10  # GitHub drops the rest of a step's annotations.
_LONGEST_MESSAGE = 4096
_MEMBERS_SHOWN = 10
_MESSAGE_ESCAPES = str.maketrans({"%": "%25", "\r": "%0D", "\n": "%0A"})


def render_outcome(outcome: Outcome, verbosity: int) -> str:
    findings = phrases.reported(outcome, with_notes=verbosity > 0)
    lines: list[str] = []
    for severity in SEVERITIES:
        lines += _annotations(severity, [finding for finding in findings if finding.severity == severity])
    if remark := phrases.signature_remark(outcome):
        lines.append(remark)
    lines.append(f"{phrases.tally(outcome)}. {phrases.verdict(outcome)}.")
    return "\n".join(lines) + "\n"


def _annotations(severity: Severity, findings: Sequence[Finding]) -> Iterator[str]:
    """With too many findings, the last annotation lists the rest."""
    shown = _varied_first(findings)
    rest: list[Finding] = []
    if len(shown) > _SHOWN_PER_LEVEL:
        shown, rest = shown[: _SHOWN_PER_LEVEL - 1], shown[_SHOWN_PER_LEVEL - 1 :]
    for finding in shown:
        yield _command(severity, title=finding.rule, message=phrases.in_full(finding, _MEMBERS_SHOWN))
    if rest:
        lines = [counted(len(rest), f"more {severity}") + ":"]
        lines += [printable(f"{finding.rule}: {finding.file or 'the release'}") for finding in rest]
        yield _command(severity, title=f"{len(rest)} more", message="\n".join(lines))


def _varied_first(findings: Sequence[Finding]) -> list[Finding]:
    """One finding of each rule comes before the same fault in further wheels."""
    seen: Counter[str] = Counter()

    def occurrence(finding: Finding) -> int:
        seen[finding.rule] += 1
        return seen[finding.rule]

    return sorted(findings, key=occurrence)


def _command(severity: Severity, title: str, message: str) -> str:
    message = clipped(without_commands(message), _LONGEST_MESSAGE)
    return f"::{_COMMANDS[severity]} title=wheelaudit%3A {title}::{message.translate(_MESSAGE_ESCAPES)}"
