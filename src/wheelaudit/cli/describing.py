"""The commands that describe: show, matrix, diff, init and explain."""

from collections.abc import Sequence
from pathlib import Path

import click

from wheelaudit.audit import Audit
from wheelaudit.cli.options import (
    PATH_OR_GLOB,
    Common,
    axis_options,
    common_options,
    complete_rule,
    dependencies_option,
    output_option,
    paths_argument,
    target_from,
)
from wheelaudit.cli.output import destinations, emit, write
from wheelaudit.cli.reading import Context, read_files, read_wheels, require_readable, require_wholly_read
from wheelaudit.config.update import updated_settings
from wheelaudit.distribution import Distribution
from wheelaudit.environment.given import plan_environments
from wheelaudit.errors import AuditError
from wheelaudit.inspection import inspect_wheel
from wheelaudit.names import matches
from wheelaudit.release.changes import compare
from wheelaudit.release.expectations import suggest_settings
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.render import json, markdown, rule_pages, text_show, text_tables
from wheelaudit.report import Change, Inspection, MatrixRow
from wheelaudit.rules.engine import describe_rules
from wheelaudit.rules.examples import load_examples
from wheelaudit.settings import Settings, Target
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.sources.reading import is_lone_binary, scan_lone_binaries
from wheelaudit.words import suggestion

_FORMATS = ("text", "json", "markdown")


@click.command(short_help="What is inside?")
@paths_argument
@common_options(*_FORMATS)
def show(common: Common, paths: tuple[str, ...]) -> None:
    """Show each wheel's variants and GPU code, outside libraries, oldest honest tag and sizes.

    A PATH may also be a lone .so, .dylib or .dll.

    \b
    Examples:
      wheelaudit show dist/*.whl
      wheelaudit show dist --format json
      wheelaudit show build/libkernels.so
    """

    targets = common.destinations()
    with common.describing_context() as context:
        inspections = inspect_files(paths, context)
    renderers = {
        "text": text_show.render_inspections,
        "json": json.render_inspections,
        "markdown": markdown.render_inspections,
    }
    emit(targets, renderers, inspections, common.verbosity)
    if any(inspection.problems for inspection in inspections):
        raise click.exceptions.Exit(1)


@click.command(short_help="Where will it install and run?")
@paths_argument
@axis_options("python", "platform", "gpu", "cuda", "rocm", "driver")
@dependencies_option
@common_options(*_FORMATS)
def matrix(
    common: Common, paths: tuple[str, ...], dependencies: tuple[str, ...], **axes: tuple[str, ...]
) -> None:
    """Say which wheel pip would pick for each machine, and whether it would run there.

    Every option can be repeated, and every combination is answered: yes, jit, partial, no or unknown. The
    answers come from the vendors' compatibility rules; no code is run.

    \b
    Examples:
      wheelaudit matrix dist
      wheelaudit matrix dist --gpu "RTX 5090" --gpu h100 --cuda 12.8
      wheelaudit matrix dist --python 3.12 --platform win_amd64 --gpu t4 --driver 535
    """

    targets = common.destinations()
    target = target_from(axes)
    with common.describing_context() as context:
        rows = _matrix_rows(paths, target, dependencies, context)
    renderers = {
        "text": text_tables.render_matrix,
        "json": json.render_matrix,
        "markdown": markdown.render_matrix,
    }
    emit(targets, renderers, rows, common.verbosity)


@click.command(short_help="What changed for users?")
@click.argument("old", type=PATH_OR_GLOB)
@click.argument("new", type=PATH_OR_GLOB)
@common_options(*_FORMATS)
def diff(common: Common, old: str, new: str) -> None:
    """Show what users lose and gain between two wheels, or two folders of wheels.

    \b
    Examples:
      wheelaudit diff previous dist
      wheelaudit diff previous dist --format markdown
    """

    targets = common.destinations()
    with common.describing_context() as context:
        changes = _changes(old, new, context)
    renderers = {
        "text": text_tables.render_changes,
        "json": json.render_changes,
        "markdown": markdown.render_changes,
    }
    emit(targets, renderers, changes, common.verbosity)


@click.command(short_help="Which settings describe this good release?")
@paths_argument
@common_options("toml")
def init(common: Common, paths: tuple[str, ...]) -> None:
    """Print settings that hold later releases to this one's wheels, variants, GPUs and sizes.

    With --output, only the blocks that init wrote there before are replaced.

    \b
    Examples:
      wheelaudit init dist
      wheelaudit init dist --output wheelaudit.toml
    """

    targets = common.destinations()
    with common.describing_context(load_settings=Settings) as context:
        distributions = read_wheels(paths, context)
    require_readable(distributions)
    text = suggest_settings(distributions)
    for target in targets:
        if target.path:
            write(updated_settings(target.path, text), target)
        else:
            write(f"# Add this to pyproject.toml, or save it as wheelaudit.toml.\n{text}", target)


@click.command(short_help="What does a rule mean?")
@click.argument("rule", required=False, shell_complete=complete_rule)
@click.option("--format", "format_name", default="text", type=click.Choice(_FORMATS), help="How to print it.")
@output_option
def explain(rule: str | None, format_name: str, output: Path | None) -> None:
    """Explain a rule, with a failing example and its fix, or list them all.

    \b
    Examples:
      wheelaudit explain
      wheelaudit explain symbol-version-too-new
    """

    known = describe_rules()
    chosen = [info for info in known.values() if matches(info.id, rule or "*")]
    if not chosen:
        raise AuditError(f"unknown rule {rule!r}{suggestion(rule or '', known, count=2)}")
    renderers = {
        "text": rule_pages.render_text,
        "markdown": rule_pages.render_page,
        "json": rule_pages.render_json,
    }
    (target,) = destinations([format_name], _FORMATS, output, inputs=[])
    write(renderers[format_name](chosen, load_examples()), target)


def inspect_files(paths: Sequence[PathArgument], context: Context) -> list[Inspection]:
    """Wheels, sdists and lone binaries. What could not be read is among each inspection's problems."""
    inputs = find_inputs(paths)
    context.left_out.extend(inputs.left_out())
    binaries: list[Path] = []
    archives: list[Path] = []
    for path in inputs.main:
        if is_lone_binary(path):
            binaries.append(path)
        else:
            archives.append(path)
    found = {archive.contents.path: archive for archive in read_files(archives, context)}
    for contents in scan_lone_binaries(binaries, context.workers, context.progress):
        found[contents.path] = Distribution(contents, context.settings)
    return [inspect_wheel(Audit(found[path])) for path in inputs.main]


def _matrix_rows(
    paths: Sequence[PathArgument], target: Target, dependencies: Sequence[PathArgument], context: Context
) -> list[MatrixRow]:
    """One row for each combination of the target's values."""
    wheels = read_wheels(paths, context)
    if unopened := [wheel for wheel in wheels if not wheel.contents.opened]:
        require_readable(unopened)
    environments, given = plan_environments(
        wheels, dependencies, context.settings, context.workers, context.progress
    )
    for dependency in given.used:
        if not dependency.contents.opened:
            require_wholly_read(dependency)
    for passed_over in given.passed_over:
        if not passed_over.has_substitute:
            context.left_out.append(f"Passed over: {passed_over.dependency.name} {passed_over.reason}.")
    return matrix_rows([Audit(wheel, environments[wheel]) for wheel in wheels], target, explore=True)


def _changes(old: PathArgument, new: PathArgument, context: Context) -> list[Change]:
    """What users lose and gain by going from `old` to `new`."""
    before = read_wheels([old], context)
    after = read_wheels([new], context)
    require_readable(before)
    require_readable(after)
    return compare([Audit(wheel) for wheel in before], [Audit(wheel) for wheel in after])
