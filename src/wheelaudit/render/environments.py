"""What every format says about installed environments."""

from collections.abc import Iterable

from wheelaudit.render import phrases
from wheelaudit.report import Answer, EnvironmentInfo, MatrixRow
from wheelaudit.words import counted, join_words

NO_GPU_CODE = "No installed distribution has GPU code."

_WORST_FIRST: tuple[Answer, ...] = ("no", "partial", "unknown", "jit", "yes")
_DISTRIBUTIONS_NAMED = 4


def summary(environment: EnvironmentInfo) -> str:
    """Such as 'Python 3.12 on win_amd64, 200 distributions'."""
    python = f"Python {environment.python}" if environment.python else "an unknown Python"
    platform = environment.platform or "an unknown platform"
    return f"{python} on {platform}, {counted(len(environment.distributions), 'distribution')}"


def cuda_majors(environment: EnvironmentInfo) -> list[str]:
    """A line for each major version of CUDA, where there are several."""
    if len(environment.cuda_majors) < 2:
        return []
    lines = []
    for major, names in sorted(environment.cuda_majors.items()):
        lines.append(f"CUDA {major}: {join_words(names, at_most=_DISTRIBUTIONS_NAMED)}")
    return lines


def answers_by_machine(rows: Iterable[MatrixRow]) -> dict[str, list[MatrixRow]]:
    """The distributions' answers, worst first, under headings such as 'H100, driver 550'."""
    by_machine: dict[str, list[MatrixRow]] = {}
    for row in rows:
        by_machine.setdefault(phrases.machine_of(row), []).append(row)
    for answers in by_machine.values():
        answers.sort(key=lambda row: _WORST_FIRST.index(row.answer))
    return by_machine
