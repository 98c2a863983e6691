"""The body of `env`'s result, for a terminal: short enough to paste into a bug report."""

from collections.abc import Iterator, Sequence

from wheelaudit import __version__
from wheelaudit.render import environments, text_findings
from wheelaudit.render.terminal import paint
from wheelaudit.render.text_matrix import answered
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.words import join_words

_RUNNING_NAMED = 6


def environment_lines(outcome: Outcome, verbosity: int) -> Iterator[str]:
    """What was read, what is wrong with it, and the answers for GPUs."""
    for environment in outcome.environments:
        yield from _environment(environment)
    if distributions := list(_distributions(outcome, verbosity)):
        yield from ("", *distributions)
    if outcome.matrix is not None and verbosity >= 0:
        yield from ("", *_gpu_answers(outcome.matrix, in_full=verbosity > 0))


def _environment(environment: EnvironmentInfo) -> Iterator[str]:
    version = paint(f"(wheelaudit {__version__})", "dim")
    yield f"{paint(environment.path, 'bold')}: {paint(environments.summary(environment))} {version}"
    for assumption in environment.assumed:
        yield f"  {paint('assumed:', 'label')} {paint(assumption)}"
    for line in environments.cuda_majors(environment):
        yield f"  {paint('mixed', 'warning')} {paint(line)}"


def _distributions(outcome: Outcome, verbosity: int) -> Iterator[str]:
    """The broken ones first. One with nothing to report gets a line only with --verbose."""
    findings_by_name = text_findings.findings_to_show(outcome, verbosity)
    if verbosity > 0:
        for distribution in outcome.report.files:
            findings_by_name.setdefault(distribution.name, [])
    failed = {name: text_findings.fails(found, outcome.strict) for name, found in findings_by_name.items()}
    for name in sorted(findings_by_name, key=lambda name: not failed[name]):
        yield text_findings.heading(name or "the environment", failed[name])
        yield from text_findings.finding_lines(findings_by_name[name], in_full=verbosity > 0)


def _gpu_answers(rows: Sequence[MatrixRow], in_full: bool) -> Iterator[str]:
    """Distributions that simply run share a line."""
    if not rows:
        yield environments.NO_GPU_CODE
    for machine, answers in environments.answers_by_machine(rows).items():
        yield paint(machine, "bold")
        running = []
        for row in answers:
            if row.answer == "yes" and not in_full:
                running.append(row.file or "")
            else:
                yield from answered(row.answer, f"{row.file}: {row.reason}")
        yield from answered("yes", join_words(running, at_most=_RUNNING_NAMED))
