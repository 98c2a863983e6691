"""The command that passes or fails an installed environment."""

import click

from wheelaudit.cli.options import (
    Common,
    axis_options,
    common_options,
    paths_argument,
    rule_options,
    target_from,
)
from wheelaudit.cli.outcome import OUTCOME_FORMATS, exit_with_verdict, write_outcome


@click.command(short_help="Is this installed environment sound?")
@paths_argument
@rule_options
@axis_options("gpu", "driver")
@click.option(
    "--library-path",
    multiple=True,
    metavar="DIR[:DIR]",
    help="Folders that LD_LIBRARY_PATH will name. In an image, give the image's own paths.",
)
@common_options(*OUTCOME_FORMATS)
def env(
    common: Common,
    paths: tuple[str, ...],
    select: tuple[str, ...],
    ignore: tuple[str, ...],
    strict: bool | None,
    gpu: tuple[str, ...],
    driver: tuple[str, ...],
    library_path: tuple[str, ...],
) -> None:
    """Check that installed packages are intact, have what they require, and link with each other.

    A PATH is a virtual or conda environment, a site-packages or `pip install --target` folder, or an unpacked
    image in which to find them. Nothing in it is run.

    \b
    Examples:
      wheelaudit env .venv
      wheelaudit env .venv --gpu H100 --driver 550
      wheelaudit env rootfs --library-path /opt/ucx/lib
    """
    targets = common.destinations()
    target = target_from({"gpu": gpu, "driver": driver})

    from wheelaudit.commands import env as job

    with common.context(lambda: common.settings_with(select, ignore, strict)) as context:
        outcome = job.env(paths, target, context, library_path)
    write_outcome(outcome, targets, common.verbosity)
    exit_with_verdict(outcome)
