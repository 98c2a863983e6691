"""Word a fault of a module together with the imports that lead to it."""

from collections.abc import Sequence

from wheelaudit.findings import Severity
from wheelaudit.python.walk import Reach
from wheelaudit.rules.faults import Fault
from wheelaudit.words import join_words

_MOST_LINKS_SHOWN = 6


def reached_fault(
    reach: Reach,
    *,
    message: str,
    plural: str,
    remedy: str,
    line: int | None = None,
    names: Sequence[str] = (),
    evidence: str | None = None,
    severity: Severity | None = None,
) -> Fault:
    """`names` are what the module imports: they end the chain, and are listed where the message says NAMES."""
    links = reach.chain(at_most=_MOST_LINKS_SHOWN)
    if reach.script:
        links.insert(0, f"the script {reach.script.name}")
    if names:
        links.append(join_words(names))
    chain = " -> ".join(links) if len(links) > 1 else None
    return Fault(
        message=message,
        plural=plural,
        remedy=remedy,
        member=reach.module.member,
        detail="; ".join(part for part in (evidence, chain) if part),
        noun="module",
        names=tuple(names),
        severity=severity,
        line=line,
    )
