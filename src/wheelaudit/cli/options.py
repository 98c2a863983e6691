"""The options that commands share."""

import contextlib
import dataclasses
import functools
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from wheelaudit.cli.output import (
    Destination,
    complain,
    destinations,
    progress_bar,
)

if TYPE_CHECKING:
    from wheelaudit.cli.reading import Context
    from wheelaudit.settings import Settings, Target

Command = Callable[..., None]
Decorator = Callable[[Command], Command]

FILE = click.Path(path_type=Path, readable=False)
PATH_OR_GLOB = click.Path(readable=False)
paths_argument = click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=PATH_OR_GLOB)
optional_paths_argument = click.argument("paths", metavar="[PATH]...", nargs=-1, type=PATH_OR_GLOB)
output_option = click.option(
    "-o", "--output", type=FILE, metavar="FILE", help="Write to this file, not to stdout."
)
dependencies_option = click.option(
    "--with",
    "dependencies",
    multiple=True,
    type=PATH_OR_GLOB,
    metavar="PATH",
    help="Link against this wheel, folder of wheels or installed environment.",
)

_AXIS_HELP = {
    "python": ("VERSION", "Such as 3.12 or 3.13t."),
    "platform": ("TAG", "A machine, such as manylinux_2_28_x86_64, macosx_14_0_arm64 or win_amd64."),
    "gpu": ("NAME", "Such as H100, 'RTX 5090', 9.0, sm_90, MI300X or gfx942."),
    "cuda": ("VERSION", "The CUDA version on the machine, such as 12.6."),
    "rocm": ("VERSION", "The ROCm version on the machine, such as 7.2."),
    "driver": ("VERSION", "The NVIDIA driver, such as 550 or 550.54.14."),
}


class Common(NamedTuple):
    """The values of `common_options`."""

    known_formats: Sequence[str]
    formats: tuple[str, ...]  # As given: FORMAT or FORMAT=FILE.
    output: Path | None
    config: Path | None
    jobs: int | None
    verbosity: int  # -1 with --quiet, 1 with --verbose.

    def destinations(self) -> list[Destination]:
        inputs = [self.config] if self.config else []
        return destinations(self.formats, self.known_formats, self.output, inputs)

    def settings(self) -> "Settings":
        from wheelaudit.config import load_settings

        return load_settings(self.config)

    def settings_with(self, select: Sequence[str], ignore: Sequence[str], strict: bool | None) -> "Settings":
        """The settings, with the values of `rule_options` applied."""
        return self.settings().with_options(split_commas(select), split_commas(ignore), strict)

    @contextlib.contextmanager
    def context(self, load_settings: "Callable[[], Settings] | None" = None) -> "Iterator[Context]":
        """A progress bar shows for as long as the block runs."""
        from wheelaudit.cli.reading import Context

        with progress_bar(wanted=self.verbosity >= 0) as progress:
            say = progress.say if progress else complain if self.verbosity >= 0 else None
            yield Context(load_settings or self.settings, workers=self.jobs, progress=progress, say=say)

    @contextlib.contextmanager
    def describing_context(
        self, load_settings: "Callable[[], Settings] | None" = None
    ) -> "Iterator[Context]":
        """For a command that has no verdict in which to say what was left out, and so says it on stderr."""
        with self.context(load_settings) as context:
            yield context
        for sentence in (*context.left_out, *context.settings.warnings):
            complain(f"warning: {sentence}")


def common_options(*known_formats: str) -> Decorator:
    """The command receives them together, as `common`. The first format is the default."""

    def complete_format(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
        return [name for name in known_formats if name.startswith(typed)]

    add_options = with_options(
        click.option(
            "--format",
            "formats",
            multiple=True,
            metavar="FORMAT[=FILE]",
            help=f"One of {', '.join(known_formats)}. Repeat it with =FILE to write several.",
            shell_complete=complete_format,
            hidden=len(known_formats) == 1,
        ),
        output_option,
        click.option("--config", type=FILE, metavar="FILE", help="Take the settings from this file."),
        click.option(
            "-j",
            "--jobs",
            type=click.IntRange(1, 256),
            metavar="N",
            help="Threads [default: cores, up to 8].",
        ),
        click.option("-q", "--quiet", is_flag=True, help="Show only what fails, and no progress."),
        click.option("-v", "--verbose", is_flag=True, help="Show notes, and shorten no list."),
    )

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def gather(
            formats: tuple[str, ...],
            output: Path | None,
            config: Path | None,
            jobs: int | None,
            quiet: bool,
            verbose: bool,
            **own_options: Any,
        ) -> None:
            common = Common(
                known_formats=known_formats,
                formats=formats,
                output=output,
                config=config,
                jobs=jobs,
                verbosity=int(verbose) - int(quiet),
            )
            command(common=common, **own_options)

        return add_options(gather)

    return decorate


def with_options(*options: Decorator) -> Decorator:
    """One decorator for several options, which `--help` lists in this order."""

    def decorate(command: Command) -> Command:
        for option in reversed(options):
            command = option(command)
        return command

    return decorate


def axis_options(*axes: str) -> Decorator:
    """Options that describe a machine, each named like a field of `Target`."""
    options = []
    for axis in axes:
        metavar, help_text = _AXIS_HELP[axis]
        options.append(click.option(f"--{axis}", multiple=True, metavar=metavar, help=help_text))
    return with_options(*options)


def target_from(axes: Mapping[str, Sequence[str]]) -> "Target":
    """The machines that the values of `axis_options` describe."""
    from wheelaudit.config.keys import read_target

    return read_target({axis: split_commas(values) for axis, values in axes.items()})


def split_commas(values: Sequence[str]) -> tuple[str, ...]:
    """The values of an option that both repeats and takes a list with commas."""
    parts = [part.strip() for part in ",".join(values).split(",")]
    return tuple(part for part in parts if part)


def complete_rule(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from wheelaudit.rules.engine import describe_rules

    return [rule for rule in describe_rules() if rule.startswith(typed)]


rule_options = with_options(
    click.option(
        "--select",
        multiple=True,
        metavar="RULE",
        shell_complete=complete_rule,
        help="Run only these rules. Takes globs.",
    ),
    click.option(
        "--ignore",
        multiple=True,
        metavar="RULE",
        shell_complete=complete_rule,
        help="Skip these rules. Takes globs.",
    ),
    click.option("--strict/--no-strict", default=None, help="Fail on warnings too."),
)


resolve_options = with_options(
    click.option(
        "--resolve/--no-resolve", default=None, help="Try the oldest and newest requirements, from the index."
    ),
    click.option("--extra", "extras", multiple=True, metavar="NAME", help="Resolve with this extra too."),
    click.option("--resolve-index", metavar="URL", help="Resolve from this index, not from uv's."),
)


def with_repository(settings: "Settings", repository: str | None) -> "Settings":
    from wheelaudit.config.keys import find_repository

    if repository is None:
        return settings
    return dataclasses.replace(settings, repository=find_repository(repository))


release_options = with_options(
    click.option("--partial", is_flag=True, help="These are only some of the release's files."),
    click.option(
        "--digests",
        multiple=True,
        type=FILE,
        metavar="FILE",
        help="Checksums or a GitHub artifact list to compare with.",
    ),
    click.option("--index-url", metavar="URL", help="Ask this index (its /simple/ address), not PyPI."),
    click.option(
        "--repository", metavar="OWNER/NAME", help="Verify that this repository signed the attestations."
    ),
)
