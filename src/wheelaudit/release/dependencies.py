"""What the dependencies that were given showed, and what they left unchecked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.linking.failures.missing import MissingLibrary
from wheelaudit.linking.failures.undefined import UndefinedSymbols
from wheelaudit.linking.linkage import SYSTEMS, Link
from wheelaudit.names import without_repair_hash
from wheelaudit.policy import providers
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
    """Its needs of packages that are known to have the library, and were not given."""
    missing = {failure.link for failure in wheel.failures(MissingLibrary)}
    unchecked = []
    for trial in wheel.trials:
        for link in trial.linkage.links:
            is_unread = link.provider.kind == "package" and not link.library and link not in missing
            if (
                is_unread
                and link.importer.fit == "native"
                and not trial.linkage.is_left_to_other_trial(link.importer)
            ):
                unchecked.append(link)
    return list(dict.fromkeys(unchecked))


def home_of(link: Link) -> str:
    """The library's own package, also where it is torch that brings it along."""
    known = providers.known_providers(without_repair_hash(link.need.name))
    return known[0].name if known and not link.provider.packages else link.provider.name


def unchecked_symbols(wheels: Sequence[Distribution]) -> str | None:
    """The sentence for the verdict, if the symbols of some dependency were not checked."""
    names: list[str] = []
    for wheel in wheels:
        names += map(home_of, unchecked_links(wheel))
        for failure in wheel.failures(MissingLibrary):
            if failure.loadable.fit == "native":
                names += [name for name in failure.suspects if name not in SYSTEMS]
    if not names:
        return None
    return f"Symbols from {join_words(sorted_unique(names))} were not checked (--with gives a dependency)."
