"""Which versions of its dependencies each wheel links against, in Markdown."""

from collections.abc import Sequence

from wheelaudit.render.link_trials import TrialTable, result_of, trial_tables, undrawn
from wheelaudit.render.markdown.syntax import code, paragraphs, prose, table
from wheelaudit.report import LinkTrial


def trial_section(trials: Sequence[LinkTrial]) -> str:
    """A table of wheels against versions for each dependency, or nothing if none was tried."""
    if not trials:
        return ""
    tables = trial_tables(trials)
    parts = [_table(dependency) for dependency in tables if dependency.is_worth_drawing]
    if others := undrawn(tables):
        parts.append(f"Every wheel that was tried links with {prose(others)}.")
    return paragraphs("### Dependencies", *parts)


def _table(trials: TrialTable) -> str:
    header = ["Wheel", *(prose(f"{trials.dependency} {version}") for version in trials.versions)]
    rows = []
    for file, by_version in sorted(trials.by_file.items()):
        rows.append([code(file), *(_result(by_version.get(version)) for version in trials.versions)])
    return table(header, rows)


def _result(trial: LinkTrial | None) -> str:
    if trial is None:
        return "not tried"
    return f"{'✅' if trial.links else '❌'} {result_of(trial)}"
