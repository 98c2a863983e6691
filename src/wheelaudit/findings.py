"""What a check found."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal

Severity = Literal["error", "warning", "note"]
SEVERITIES: tuple[Severity, ...] = ("error", "warning", "note")


@dataclass(frozen=True)
class Finding:
    """One cause, with every member that it affects."""

    rule: str
    severity: Severity
    file: str | None
    """None for a finding about the whole release."""
    members: tuple[str, ...]
    message: str
    remedy: str
    details: tuple[str, ...] = ()
    """The evidence for each of `members`, in the same order. An entry may be empty."""
    reason: str | None = None
    """Why the finding is waived, if it is."""
    lines: tuple[int | None, ...] = ()
    """The line of each of `members` at which the fault is, in the same order. None where it has no line."""


def is_milder(severity: Severity, than: Severity) -> bool:
    return SEVERITIES.index(severity) > SEVERITIES.index(than)


def any_fails(findings: Iterable[Finding], strict: bool) -> bool:
    """Whether there is an error, or with `strict` a warning."""
    failing = ("error", "warning") if strict else ("error",)
    return any(finding.severity in failing for finding in findings)
