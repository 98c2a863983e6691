"""What a rule yields: one fault for each piece of evidence."""

from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking.placement import Loadable
from wheelaudit.problems import ProblemKind

NAMES = "{names}"


class Fault(NamedTuple):
    """One piece of evidence. After waivers, faults that share a message become one finding.

    With a `noun`, the count of members is put in front: `message` is what one of them does ("needs
    GLIBC_2.34"), and `plural` what several do. The `names` of all the faults in a finding are listed where
    the message says NAMES.
    """

    message: str
    remedy: str
    member: str | None = None
    detail: str = ""
    noun: str = ""
    names: tuple[str, ...] = ()
    severity: Severity | None = None  # Where it differs from the rule's.
    file: str | None = None
    slice: tuple[str, int] | None = None  # The CPU of a fat file's slice, and how many slices the file has.
    plural: str = ""


def binary_fault(
    loadable: Loadable,
    message: str,
    remedy: str,
    detail: str = "",
    names: tuple[str, ...] = (),
    severity: Severity | None = None,
    plural: str = "",
) -> Fault:
    """A fault of one library or program, or of one slice of it."""
    binary = loadable.member.binary
    slice_count = len(binary.images) if binary else 1
    return Fault(
        message=message,
        plural=plural,
        remedy=remedy,
        member=loadable.name,
        detail=detail,
        noun=loadable.noun,
        names=names,
        severity=severity,
        slice=(loadable.image.arch, slice_count),
    )


def problems_as_faults(
    wheel: Distribution, kind: ProblemKind, remedy: str, of_members: str = ""
) -> Iterator[Fault]:
    """With `of_members` as the message, each problem's text is a detail. Otherwise it is the message."""
    for problem in wheel.contents.problems:
        if problem.kind != kind:
            continue
        if problem.member is None:
            yield Fault(problem.text, remedy)
        else:
            detail = problem.text if of_members else ""
            yield Fault(of_members or problem.text, remedy, problem.member, detail, "member")
