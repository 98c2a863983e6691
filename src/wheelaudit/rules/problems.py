"""Words for what the readers met, which rules of several topics report."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.problems import Layer, Problem
from wheelaudit.rules.faults import Fault
from wheelaudit.sources.irregularities import IrregularityKind


class Wording(NamedTuple):
    """What one member does, and what several do."""

    singular: str
    plural: str


_MALFORMED_EXTRA_FIELD = Wording("has a malformed extra field", "have a malformed extra field")
_REFUSED_BY_PYPI: dict[IrregularityKind, Wording] = {
    "unflagged-name": Wording(
        "has a non-ASCII name without the UTF-8 flag", "have a non-ASCII name without the UTF-8 flag"
    ),
    "comment": Wording("has a ZIP comment", "have a ZIP comment"),
    "data-descriptor": Wording(
        "uses a data descriptor, as streamed archives do", "use a data descriptor, as streamed archives do"
    ),
    "rare-compression": Wording(
        "uses a compression other than deflate", "use a compression other than deflate"
    ),
    "extra-field-cut-off": _MALFORMED_EXTRA_FIELD,
    "extra-field-repeated": _MALFORMED_EXTRA_FIELD,
    "zip64-field-length": _MALFORMED_EXTRA_FIELD,
    "unicode-path-unprintable": _MALFORMED_EXTRA_FIELD,
    "sparse": Wording("is stored as sparse", "are stored as sparse"),
}


def problems_in(wheel: Distribution, layer: Layer) -> list[Problem]:
    """Without those at a limit, which `limit-exceeded` reports whatever their layer."""
    return [
        problem for problem in wheel.contents.problems if problem.layer == layer and not problem.over_limit
    ]


def problem_faults(
    problems: Iterable[Problem], message: str, remedy: str, noun: str = "member"
) -> Iterator[Fault]:
    """A member's problem is a detail under `message`. That of a whole file is the message itself."""
    for problem in problems:
        if problem.member is None:
            yield Fault(message=problem.reason, remedy=remedy)
        else:
            yield Fault(
                message=message,
                plural=message,
                remedy=remedy,
                member=problem.member,
                detail=problem.reason,
                noun=noun,
            )


def irregular_members(
    wheel: Distribution, wordings: Mapping[IrregularityKind, Wording]
) -> list[tuple[str, Wording]]:
    """Each member that has one of these irregularities, with the words for it."""
    found = set()
    for irregularity in wheel.contents.irregularities:
        if irregularity.member is not None and irregularity.kind in wordings:
            found.add((irregularity.member, wordings[irregularity.kind]))
    return sorted(found)


def unreadable_binaries(wheel: Distribution) -> Iterator[Fault]:
    remedy = "reinstall it" if wheel.host else "build it again, and check the step that copies it"
    return problem_faults(problems_in(wheel, "binary"), message="cannot be read as a binary", remedy=remedy)


def packing_that_pypi_refuses(wheel: Distribution) -> Iterator[Fault]:
    for member, wording in irregular_members(wheel, _REFUSED_BY_PYPI):
        yield Fault(
            message=f"{wording.singular}, which PyPI refuses",
            plural=f"{wording.plural}, which PyPI refuses",
            remedy="pack it with a standard tool, writing to a file",
            member=member,
            noun="member",
        )
