"""What `--resolve` tried, in the words that every format uses."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from wheelaudit.report import Bisection, Outcome, ResolvedEnvironment
from wheelaudit.words import counted, join_words

_MOST_NAMED = 12


class Row(NamedTuple):
    """One environment, with every platform that has the same versions."""

    file: str
    end: str
    python: str
    platforms: list[str]
    direct: list[str]  # Such as 'click 8.1.3'.
    indirect: list[str]


def rows(environments: Iterable[ResolvedEnvironment]) -> list[Row]:
    """For each file, the oldest come first."""
    by_file: dict[str, dict[tuple[object, ...], Row]] = {}
    for each in environments:
        direct = [
            f"{project} {version}" for project, version in each.versions.items() if project in each.direct
        ]
        indirect = [
            f"{project} {version}" for project, version in each.versions.items() if project not in each.direct
        ]
        row = Row(each.file, each.end, each.python, [], direct, indirect)
        row = by_file.setdefault(each.file, {}).setdefault((each.end, each.python, *direct, *indirect), row)
        row.platforms.append(each.platform)
    return [
        row
        for alike in by_file.values()
        for row in sorted(alike.values(), key=lambda row: row.end != "oldest")
    ]


def bisection_sentence(bisection: Bisection) -> str:
    failing = join_words(bisection.failing, at_most=_MOST_NAMED)
    if not bisection.working:
        return f"fails with {bisection.project} {failing}"
    working = join_words(bisection.working, at_most=_MOST_NAMED)
    return f"works with {bisection.project} {working}, but not with {failing}"


def lines_for(file: str | None, outcome: Outcome, in_full: bool) -> Iterator[str]:
    """In short, the requirements of requirements are only counted."""
    for row in rows(each for each in outcome.resolved if each.file == file):
        named = [*row.direct, *row.indirect] if in_full else row.direct[:_MOST_NAMED]
        if others := len(row.direct) + len(row.indirect) - len(named):
            named.append(counted(others, "other"))
        releases = join_words(named, at_most=len(named)) or "no requirement"
        yield f"{row.end}: Python {row.python} on {', '.join(row.platforms)}, with {releases}"
    for bisection in outcome.bisections:
        if bisection.file == file:
            yield f"bisected: {bisection_sentence(bisection)}"


def all_lines(outcome: Outcome, in_full: bool) -> Iterator[str]:
    for file in dict.fromkeys(each.file for each in outcome.resolved):
        yield from (f"{file}, {line}" for line in lines_for(file, outcome, in_full))
