"""Whether the Pythons that a wheel admits can compile its modules."""

from collections.abc import Iterator, Sequence

from wheelaudit import limits
from wheelaudit.distribution import Distribution
from wheelaudit.python.survey import invalid_syntax
from wheelaudit.python.syntax import NEWEST_SYNTAX, NewSyntax
from wheelaudit.python.unreached import search_unreached
from wheelaudit.rules.faults import Fault, reached_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import VersionTuple, counted, format_size, format_version

_OLDEST_IN_USE = (3, 6)  # Anything older is admitted by neglect, and hardly anyone meets the failure.
_ASYNC_IS_RESERVED = (3, 7)  # Older Pythons take code that the host refuses.


@wheel_rule("syntax-too-new", "error", installed=True)
def syntax_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A module uses syntax that the oldest Python of the tags and Requires-Python refuses.

    It is an error in a module that is always imported, and a warning in the rest of the package's own code.
    Syntax of 3.6 or older is always a warning. Tests, templates, vendored code and modules behind a test of
    Python's version are left alone. So is a wheel with no Requires-Python, unless it is built for one Python.
    """
    oldest = wheel.modules.oldest_python
    is_for_one_python = len({python.version for python in wheel.pythons}) == 1
    if oldest is None or not (wheel.fields.get("requires_python") or is_for_one_python):
        return
    yield from _in_reached_modules(wheel, oldest)
    if wheel.contents.kind != "installed":
        yield from _in_other_modules(wheel, oldest)


def _in_reached_modules(wheel: Distribution, oldest: VersionTuple) -> Iterator[Fault]:
    graph = wheel.modules
    found = [
        (reach, syntax)
        for reach in graph.reached.values()
        if (syntax := graph.survey_of(reach.module).too_new)
    ]
    if not found:
        return
    remedy = _remedy(wheel, [syntax for _, syntax in found])
    consequence = f"syntax that Python {format_version(oldest)} refuses, so the import fails there"
    for reach, syntax in found:
        yield reached_fault(
            reach,
            message=f"uses {consequence}",
            remedy=remedy,
            line=syntax.line,
            evidence=_evidence(syntax),
            severity="warning" if syntax.needs <= _OLDEST_IN_USE else "error",
        )


def _in_other_modules(wheel: Distribution, oldest: VersionTuple) -> Iterator[Fault]:
    found, skipped = search_unreached(wheel.modules, oldest)
    if found:
        remedy = _remedy(wheel, [syntax for _, syntax in found])
        consequence = f"syntax that Python {format_version(oldest)} refuses, and cannot be imported there"
        for module, syntax in found:
            yield Fault(
                message=f"uses {consequence}",
                remedy=remedy,
                member=module.member,
                detail=_evidence(syntax),
                noun="module",
                severity="warning",
                line=syntax.line,
            )
    if skipped:
        limit = format_size(limits.UNREACHED_SOURCES_SIZE.maximum)
        yield Fault(
            message=(
                f"the search for newer syntax left out {counted(len(skipped), 'module')} that no import is "
                f"sure to reach, past its limit of {limit}"
            ),
            remedy=f"run `python -m compileall` on the package with Python {format_version(oldest)}",
            severity="note",
        )


def _evidence(syntax: NewSyntax) -> str:
    return f"{syntax.description} needs Python {format_version(syntax.needs)}"


def _remedy(wheel: Distribution, found: Sequence[NewSyntax]) -> str:
    needed = format_version(max(syntax.needs for syntax in found))
    if wheel.contents.kind == "installed":
        return f"use Python {needed} or later, or an older version of {wheel.project}"
    return f"write it in older syntax, or set Requires-Python to >={needed}"


@wheel_rule("syntax-invalid", "error", installed=True)
def syntax_invalid(wheel: Distribution) -> Iterator[Fault]:
    """No Python can compile a module that is always imported.

    It cannot be decoded, or has a null byte or the markers of a merge conflict. Where those modules are small
    enough together, each is also parsed in full, which finds any other syntax error.
    """
    graph = wheel.modules
    if not wheel.pythons:
        return  # It may be for Python 2.
    size = sum(reach.module.source.size for reach in graph.reached.values() if reach.module.source)
    parses_in_full = wheel.contents.is_wheel and size <= limits.PARSED_SOURCES_SIZE.maximum
    if wheel.pythons[0].version > NEWEST_SYNTAX or wheel.pythons[-1].version < _ASYNC_IS_RESERVED:
        parses_in_full = False

    for reach in graph.reached.values():
        invalid = graph.survey_of(reach.module).invalid
        if invalid is None and parses_in_full and reach.module.source:
            invalid = reach.module.source.fact(invalid_syntax)
        if invalid:
            yield reached_fault(
                reach,
                message="cannot be compiled, so the import fails",
                remedy="correct the file, and save it as UTF-8",
                line=invalid.line,
                evidence=invalid.reason,
            )
