"""What a rule yields: one fault for each piece of evidence."""

from dataclasses import dataclass
from typing import NamedTuple

from wheelaudit.findings import Severity
from wheelaudit.linking.placement import Loadable

NAMES = "{names}"


class Slice(NamedTuple):
    """One image of a binary, which has several if it is a fat file."""

    arch: str
    out_of: int


@dataclass(frozen=True, kw_only=True)
class Fault:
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
    slice: Slice | None = None
    plural: str = ""
    line: int | None = None  # In `member`, counted from 1.
    weight: int = 0  # Heavier members are listed first, and equal ones by name.


def binary_fault(
    loadable: Loadable,
    *,
    message: str,
    plural: str,
    remedy: str,
    detail: str = "",
    names: tuple[str, ...] = (),
    severity: Severity | None = None,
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
        slice=Slice(arch=loadable.image.arch, out_of=slice_count),
    )


def error_if_native(loadable: Loadable) -> Severity:
    """What the wheel's own platform never loads is at most a warning."""
    return "error" if loadable.fit == "native" else "warning"
