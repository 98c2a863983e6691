"""What the verdict says of a Python that the name tables do not cover."""

from collections.abc import Iterator, Sequence

from wheelaudit.distribution import Distribution
from wheelaudit.policy import python_symbols, stdlib
from wheelaudit.rules.engine import Judgement
from wheelaudit.words import join_words, sorted_unique


def unknown_pythons(distributions: Sequence[Distribution], judgement: Judgement) -> Iterator[str]:
    """A wheel that also admits a known Python was judged on that one, and is not mentioned."""
    rules = {run.rule.info.id for run in judgement.runs}
    for_imports, for_symbols = [], []
    for wheel in distributions:
        if wheel.contents.kind == "sdist":
            continue
        if not any(stdlib.is_covered(python.version) for python in wheel.pythons):
            for_imports += _interpreters(wheel)
        for system in {loadable.platform.system for loadable in wheel.native}:
            if not any(python_symbols.is_covered(python, system) for python in wheel.pythons):
                for_symbols += _interpreters(wheel)

    if for_imports and "import-undeclared" in rules:
        yield _sentence("Imports from the standard library", for_imports)
    if for_symbols and "symbol-undefined" in rules:
        yield _sentence("Symbols of the C API", for_symbols)


def _interpreters(wheel: Distribution) -> list[str]:
    """The oldest CPython 3 that it admits, or else its tags if they are all for other interpreters."""
    if wheel.pythons:
        return [f"Python {wheel.pythons[0]}"]
    tags = wheel.parts.pythons
    return [] if any(tag.startswith(("cp3", "py3")) for tag in tags) else list(tags)


def _sentence(subject: str, interpreters: list[str]) -> str:
    return f"{subject} were not checked for {join_words(sorted_unique(interpreters))} (no table of names)."
