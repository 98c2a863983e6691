"""The body of `env`'s result, for a terminal: short enough to paste into a bug report."""

import itertools
from collections.abc import Iterator, Sequence
from dataclasses import replace

from wheelaudit import __version__
from wheelaudit.findings import Finding
from wheelaudit.render import environments, text_findings
from wheelaudit.render.terminal import paint
from wheelaudit.render.text_matrix import answered
from wheelaudit.report import EnvironmentInfo, MatrixRow, Outcome
from wheelaudit.words import join_words

_DISTRIBUTIONS_NAMED = 20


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
    """The broken ones first. Those with the very same findings share them, as many do with an old driver."""
    findings_by_name = text_findings.findings_to_show(outcome, verbosity)
    names_by_findings: dict[tuple[Finding, ...], list[str]] = {}
    for name, findings in findings_by_name.items():
        shared = tuple(replace(finding, file=None) for finding in findings)
        names_by_findings.setdefault(shared, []).append(name or "the environment")
    if verbosity > 0:
        names_by_findings[()] = [
            file.name for file in outcome.report.files if file.name not in findings_by_name
        ]

    for shared in sorted(
        names_by_findings, key=lambda shared: not text_findings.fails(shared, outcome.strict)
    ):
        failed = text_findings.fails(shared, outcome.strict)
        for name in names_by_findings[shared]:
            yield text_findings.heading(name, failed)
        yield from text_findings.finding_lines(shared, in_full=verbosity > 0)


def _gpu_answers(rows: Sequence[MatrixRow], in_full: bool) -> Iterator[str]:
    """In short, only who gets which answer: the findings have given the reasons that matter."""
    if not rows:
        yield environments.NO_GPU_CODE
    for machine, answers in environments.answers_by_machine(rows).items():
        yield paint(machine, "bold")
        for answer, alike in itertools.groupby(answers, key=lambda row: row.answer):
            if in_full or answer == "jit":  # Its finding is a note, and so hidden.
                texts = [f"{row.file}: {row.reason}" for row in alike]
            else:
                texts = [join_words((str(row.file) for row in alike), at_most=_DISTRIBUTIONS_NAMED)]
            for text in texts:
                yield from answered(answer, text)
