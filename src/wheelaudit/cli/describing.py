"""The commands that describe: show, matrix, diff, init and explain."""

from pathlib import Path

import click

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
from wheelaudit.errors import AuditError
from wheelaudit.names import matches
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
    from wheelaudit.commands import describe
    from wheelaudit.render import json, markdown, text_show

    targets = common.destinations()
    with common.describing_context() as context:
        inspections = describe.show(paths, context)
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
    from wheelaudit.commands import describe
    from wheelaudit.render import json, markdown, text_matrix

    targets = common.destinations()
    target = target_from(axes)
    with common.describing_context() as context:
        rows = describe.matrix(paths, target, dependencies, context)
    renderers = {
        "text": text_matrix.render_matrix,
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
    from wheelaudit.commands import describe
    from wheelaudit.render import json, markdown, text_diff

    targets = common.destinations()
    with common.describing_context() as context:
        changes = describe.diff(old, new, context)
    renderers = {
        "text": text_diff.render_changes,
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
    from wheelaudit.commands.init import suggest_settings
    from wheelaudit.config.update import updated_settings
    from wheelaudit.settings import Settings

    targets = common.destinations()
    with common.describing_context(load_settings=Settings) as context:
        text = suggest_settings(paths, context)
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
    """Explain a rule, or list them all.

    \b
    Examples:
      wheelaudit explain
      wheelaudit explain symbol-version-too-new
    """
    from wheelaudit.render import rule_pages
    from wheelaudit.rules.engine import describe_rules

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
    write(renderers[format_name](chosen), target)
