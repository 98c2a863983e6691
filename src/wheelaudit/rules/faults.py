"""What a rule yields, and the words that rules of several topics share."""

import dataclasses
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.resolution import Resolution
from wheelaudit.errors import Layer, ReadError
from wheelaudit.failures import Failure
from wheelaudit.findings import Severity, Symbol
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.placement import Loadable
from wheelaudit.sources.model import IrregularityKind


class Slice(NamedTuple):
    """One image of a binary, which has several if it is a fat file."""

    arch: str
    out_of: int


@dataclass(frozen=True, kw_only=True)
class Fault:
    """One piece of evidence. After waivers, faults that share a message become one finding.

    With a `noun`, the count of members is put in front: `message` is what one of them does ("needs
    GLIBC_2.34"). The `names` of all the faults in a finding are listed where the message says NAMES.
    """

    message: str
    remedy: str
    member: str | None = None
    detail: str = ""
    noun: str = ""
    names: tuple[str, ...] = ()
    severity: Severity | None = None  # Where it differs from the rule's.
    file: str | None = None
    of_release: bool = False  # It is stated once for all files. `file` then only serves waivers.
    slice: Slice | None = None
    plural: str = ""  # The message for several members, where more than its first word changes.
    symbols: tuple[Symbol, ...] = ()
    chain: tuple[str, ...] = ()
    line: int | None = None  # In `member`, counted from 1.
    failure: Failure | None = None  # The one that it words, if it is about one.
    weight: int = 0  # Heavier members are listed first, and equal ones by name.


def binary_fault(
    loadable: Loadable,
    *,
    message: str,
    remedy: str,
    plural: str = "",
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


def load_fault(failure: LoadFailure, remedy: str) -> Fault:
    message = failure.message
    if owner := failure.owner:
        message += f" (in {owner.release_name})"
        remedy = (
            f"the fault is in {owner.project}: use a version of it that loads, or add what that version lacks"
        )
    fault = binary_fault(
        failure.loadable,
        message=message,
        remedy=remedy,
        detail=failure.detail,
        names=failure.names,
        severity=failure.severity,
    )
    return dataclasses.replace(fault, symbols=failure.symbols, failure=failure)


def advice(wheel: Distribution, **by_back_end: str) -> str:
    """Such as ' (CMake: INSTALL_RPATH)' to end a remedy, or nothing if the wheel's back end is not among these.

    The keywords are setuptools, cmake, meson, maturin, hatch, flit, poetry, pdm and uv.
    """
    back_end = wheel.contents.info.back_end
    if back_end not in by_back_end:
        return ""
    return f" ({'CMake' if back_end == 'cmake' else back_end}: {by_back_end[back_end]})"


def packing_remedy(wheel: Distribution) -> str:
    return "check what the build back end packs" + advice(
        wheel,
        setuptools="packages and package-data",
        cmake="the install() commands and wheel.packages",
        meson="py.install_sources and install_subdir",
        maturin="python-source and include",
        hatch="packages and include in [tool.hatch.build], and .gitignore",
        flit="[tool.flit.module]",
        poetry="packages in [tool.poetry], and .gitignore",
        pdm="includes and package-dir in [tool.pdm.build]",
        uv="module-name and module-root in [tool.uv.build-backend]",
    )


def with_bound(fault: Fault, resolution: Resolution | None) -> Fault:
    """Where `--resolve` found a release without the failure, the remedy is to require that."""
    bounds = resolution.bounds_for(fault.failure) if resolution and fault.failure else ()
    if not bounds:
        return fault
    remedy = f"require {bounds[0].project}{','.join(bound.clause for bound in bounds)}"
    if bound := next((bound for bound in bounds if bound.other_python), None):
        remedy += f" ({bound.works} was tried on Python {bound.other_python}, as the nearest with a wheel)"
    return dataclasses.replace(fault, remedy=remedy)


def read_errors_in(wheel: Distribution, layer: Layer) -> list[ReadError]:
    """Without those at a limit, which `limit-exceeded` reports whatever their layer."""
    return [problem for problem in wheel.contents.errors if problem.layer == layer and not problem.over_limit]


def read_error_faults(
    problems: Iterable[ReadError], message: str, remedy: str, noun: str = "member"
) -> Iterator[Fault]:
    """A member's problem is a detail under `message`. That of a whole file is the message itself."""
    for problem in problems:
        if problem.member is None:
            yield Fault(message=problem.reason, remedy=remedy)
        else:
            yield Fault(
                message=message,
                remedy=remedy,
                member=problem.member,
                detail=problem.reason,
                noun=noun,
            )


def irregular_members(wheel: Distribution, wordings: Mapping[IrregularityKind, str]) -> list[tuple[str, str]]:
    """Each member that has one of these irregularities, with the words for it."""
    found = set()
    for irregularity in wheel.contents.irregularities:
        if irregularity.member is not None and irregularity.kind in wordings:
            found.add((irregularity.member, wordings[irregularity.kind]))
    return sorted(found)
