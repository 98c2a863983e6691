"""Which versions of its dependencies each wheel links against, as every format tells it."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from packaging.version import InvalidVersion, Version

from wheelaudit.report import LinkTrial
from wheelaudit.words import counted, join_words

_VERSIONS_NAMED = 12


class TrialTable(NamedTuple):
    """The wheels that were tried against one dependency."""

    dependency: str
    versions: list[str]  # Oldest first.
    by_file: dict[str, dict[str, LinkTrial]]  # Then by version. A wheel need not admit every version.

    @property
    def is_worth_drawing(self) -> bool:
        """One version that everything links against takes only a few words."""
        if len(self.versions) > 1:
            return True
        return any(not trials[self.versions[0]].links for trials in self.by_file.values())


def trial_tables(trials: Iterable[LinkTrial]) -> list[TrialTable]:
    """One for each dependency. Of two builds of one version, the one that does not link counts."""
    tables: dict[str, TrialTable] = {}
    for trial in sorted(trials, key=lambda trial: (_version_order(trial.version), trial.links)):
        table = tables.setdefault(trial.dependency, TrialTable(trial.dependency, [], {}))
        if trial.version not in table.versions:
            table.versions.append(trial.version)
        table.by_file.setdefault(trial.file, {}).setdefault(trial.version, trial)
    return [tables[dependency] for dependency in sorted(tables)]


def _version_order(version: str) -> Version:
    try:
        return Version(version)
    except InvalidVersion:
        return Version("0")


def result_of(trial: LinkTrial) -> str:
    """Such as 'links' or '3 symbols missing'."""
    if trial.links:
        return "links"
    missing = []
    if trial.missing_libraries:
        missing.append(counted(trial.missing_libraries, "library"))
    if trial.missing_symbols:
        missing.append(counted(trial.missing_symbols, "symbol"))
    return f"{join_words(missing)} missing" if missing else "does not link"


def undrawn(tables: Iterable[TrialTable]) -> str:
    """Such as 'numpy 2.2.6 and torch 2.9.1': the dependencies that need no table."""
    names = [f"{table.dependency} {table.versions[0]}" for table in tables if not table.is_worth_drawing]
    return join_words(names, at_most=_VERSIONS_NAMED)


def sentences(trials: Iterable[LinkTrial]) -> list[str]:
    """For one wheel's trials, such as 'links with torch 2.3.0, but not with 2.5.1 (3 symbols missing)'."""
    tables = trial_tables(trials)
    lines = []
    for table in tables:
        if table.is_worth_drawing:
            lines += [_sentence(table.dependency, list(row.values())) for row in table.by_file.values()]
    if others := undrawn(tables):
        lines.append(f"links with {others}")
    return lines


def _sentence(dependency: str, trials: Sequence[LinkTrial]) -> str:
    linking = [trial.version for trial in trials if trial.links]
    failing = [f"{trial.version} ({result_of(trial)})" for trial in trials if not trial.links]
    good = join_words(linking, at_most=_VERSIONS_NAMED)
    bad = join_words(failing, at_most=_VERSIONS_NAMED, last="or")
    if not linking:
        return f"does not link with {dependency} {bad}"
    if not failing:
        return f"links with {dependency} {good}"
    return f"links with {dependency} {good}, but not with {bad}"
