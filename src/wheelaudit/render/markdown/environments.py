"""Installed environments, in Markdown."""

from collections.abc import Iterator, Sequence

from wheelaudit.findings import any_fails
from wheelaudit.render import environments, phrases
from wheelaudit.render.markdown.fitting import Block, Priority
from wheelaudit.render.markdown.matrix import answer_of
from wheelaudit.render.markdown.syntax import code, folded, paragraphs, prose, table
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.sizes import format_size
from wheelaudit.words import counted


def environment_blocks(outcome: Outcome) -> Iterator[Block]:
    """What was read and assumed, the distributions, and the answers for GPUs."""
    for environment in outcome.environments:
        yield Block("environment", _environment(environment))
    yield Block("distribution table", _distributions(outcome), Priority.FILES)
    if outcome.matrix is not None:
        yield Block("GPU table", _gpu_answers(outcome.matrix), Priority.GRIDS)


def _environment(environment: EnvironmentInfo) -> str:
    items = [f"- Assumed: {prose(assumption)}" for assumption in environment.assumed]
    items += [f"- Mixed {prose(line)}" for line in environments.cuda_majors(environment)]
    return paragraphs(
        f"{code(environment.path)}: {prose(environments.summary(environment))}.", "\n".join(items)
    )


def _distributions(outcome: Outcome) -> str:
    """Those that fail are in view, and the others folded."""
    findings_by_name = phrases.by_file(outcome.report.findings)
    failing, passing = [], []
    for distribution in outcome.report.files:
        cells = [code(distribution.name), format_size(distribution.size)]
        if any_fails(findings_by_name.get(distribution.name, ()), outcome.strict):
            failing.append(["❌ fails", *cells])
        else:
            passing.append(["✅ ok", *cells])
    header = ("Result", "Distribution", "Size")
    parts = []
    if failing:
        parts.append(table(header, failing, align="<<>"))
    if passing:
        parts.append(
            folded(counted(len(passing), "passing distribution"), table(header, passing, align="<<>"))
        )
    return paragraphs(*parts)


def _gpu_answers(rows: Sequence[MatrixRow]) -> str:
    parts = []
    for machine, answers in environments.answers_by_machine(rows).items():
        lines = [[answer_of(row), code(row.file), prose(row.reason)] for row in answers]
        parts += [f"**{prose(machine)}**", table(("Answer", "Distribution", "Reason"), lines)]
    return paragraphs(*parts) or environments.NO_GPU_CODE
