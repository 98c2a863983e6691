"""What the dependencies that were given showed, and what they left unchecked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.linking.failures.missing import MissingLibrary
from wheelaudit.linking.failures.undefined import UndefinedSymbols
from wheelaudit.linking.linkage import SYSTEMS, Link
from wheelaudit.report import LinkTrial
from wheelaudit.words import join_words, sorted_unique


class PassedOver(NamedTuple):
    name: str
    reason: str


class GivenPath(NamedTuple):
    """What one `--with` brought."""

    path: str
    used: Sequence[Distribution]
    passed_over: Sequence[PassedOver]


def link_trials(wheels: Sequence[Distribution]) -> tuple[LinkTrial, ...]:
    """For each wheel, each given version of each dependency that it links to."""
    return tuple(row for wheel in wheels if wheel.dependencies for row in _trials_of(wheel))


def _trials_of(wheel: Distribution) -> Iterator[LinkTrial]:
    rows = {}
    linked_projects = set()
    for trial in wheel.trials:
        linkage = trial.linkage
        suppliers = {linkage.dependency_of(link.supplied) for link in linkage.links if link.supplied}
        for dependency in linkage.dependencies:
            if dependency in rows:
                continue
            failures = trial.failures_with(dependency)
            if failures or dependency in suppliers:
                linked_projects.add(dependency.project)
            symbols = {
                name
                for failure in failures
                if isinstance(failure, UndefinedSymbols)
                for name in failure.names
            }
            libraries = {
                failure.link.need.name for failure in failures if isinstance(failure, MissingLibrary)
            }
            rows[dependency] = LinkTrial(
                file=wheel.name,
                dependency=dependency.project,
                version=dependency.parts.version,
                dependency_file=dependency.name,
                links=not failures,
                missing_symbols=len(symbols),
                missing_libraries=len(libraries),
            )
    return (row for row in rows.values() if row.dependency in linked_projects)


def unchecked_links(wheel: Distribution) -> list[Link]:
    """Its needs of other packages that were not given."""
    missing = {failure.link for failure in wheel.failures(MissingLibrary) if failure.cause != "unconfirmed"}
    return [
        link
        for link in wheel.links
        if link.provider.kind in ("package", "sibling")
        and link.provider.name not in SYSTEMS
        and link.importer.fit == "native"
        and not link.library
        and link not in missing
    ]


def unchecked_symbols(wheels: Sequence[Distribution]) -> str | None:
    """The sentence for the verdict, if the symbols of some dependency were not checked."""
    names = sorted_unique(link.provider.name for wheel in wheels for link in unchecked_links(wheel))
    return (
        f"Symbols from {join_words(names)} were not checked (--with gives a dependency)." if names else None
    )
