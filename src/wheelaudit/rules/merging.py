"""Merge the faults that share a cause into one finding."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.findings import Finding, Severity
from wheelaudit.rules.faults import NAMES, Fault, Slice
from wheelaudit.words import counted, join_words, natural_key, sorted_unique


class Cause(NamedTuple):
    """What the faults of one finding have in common."""

    rule: str
    severity: Severity
    file: str | None
    message: str
    plural: str
    remedy: str
    reason: str | None  # Why it is waived, if it is.


def merge_faults(cause: Cause, faults: Sequence[Fault]) -> Finding:
    by_member: dict[str, list[Fault]] = {}
    for fault in faults:
        if fault.member is not None:
            by_member.setdefault(fault.member, []).append(fault)
    members = sorted(by_member, key=lambda member: (-by_member[member][0].weight, natural_key(member)))
    return Finding(
        rule=cause.rule,
        severity=cause.severity,
        file=cause.file,
        members=tuple(members),
        message=_message(cause, faults, member_count=len(members)),
        remedy=cause.remedy,
        details=tuple(_evidence(by_member[member]) for member in members),
        reason=cause.reason,
        lines=tuple(_first_line(by_member[member]) for member in members),
    )


def _message(cause: Cause, faults: Sequence[Fault], member_count: int) -> str:
    message = cause.message
    if cause.plural and member_count != 1:
        message = cause.plural
    names = sorted_unique(name for fault in faults for name in fault.names)
    if names:
        message = message.replace(NAMES, join_words(names), 1)
    nouns = {fault.noun for fault in faults if fault.noun}
    if not nouns:
        return message
    noun = nouns.pop() if len(nouns) == 1 else "binary"  # Libraries and programs together.
    return f"{counted(member_count, noun)} {message}"


def _evidence(faults: Sequence[Fault]) -> str:
    """The distinct details of one member's faults."""
    slices_by_detail: dict[str, set[Slice]] = {}
    for fault in faults:
        slices = slices_by_detail.setdefault(fault.detail, set())
        if fault.slice:
            slices.add(fault.slice)
    details = [_with_slices(detail, slices) for detail, slices in slices_by_detail.items()]
    return ", ".join(detail for detail in details if detail)


def _with_slices(detail: str, slices: set[Slice]) -> str:
    """A fat file's slices are named only where they are not all alike."""
    if all(len(slices) == image.out_of for image in slices):
        return detail
    architectures = join_words(sorted(image.arch for image in slices))
    return f"{detail} ({architectures})" if detail else architectures


def _first_line(faults: Sequence[Fault]) -> int | None:
    return min((fault.line for fault in faults if fault.line is not None), default=None)
