"""The options that commands share."""

import contextlib
import functools
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

import click

from wheelaudit.cli.output import Destination, destinations
from wheelaudit.cli.progress import progress_bar

if TYPE_CHECKING:
    from wheelaudit.commands.reading import Context
    from wheelaudit.settings import Settings

Command = Callable[..., None]

FILE = click.Path(path_type=Path, readable=False)
paths_argument = click.argument(
    "paths", metavar="PATH...", nargs=-1, required=True, type=click.Path(readable=False)
)


class Common(NamedTuple):
    formats: Sequence[str]
    chosen: tuple[str, ...]
    output: Path | None
    config: Path | None
    jobs: int | None
    verbosity: int

    def destinations(self) -> list[Destination]:
        return destinations(self.chosen, self.formats, self.output, [self.config] if self.config else [])

    def settings(self) -> "Settings":
        from wheelaudit.config import load_settings

        return load_settings(self.config)

    @contextlib.contextmanager
    def context(self, settings: "Settings | None" = None) -> "Iterator[Context]":
        from wheelaudit.commands.reading import Context

        with progress_bar(wanted=self.verbosity >= 0) as progress:
            yield Context(settings or self.settings(), self.jobs, progress)


def common_options(*formats: str) -> Callable[[Command], Command]:
    """The command receives them together, as `common`."""
    options = (
        click.option(
            "--format",
            "chosen",
            multiple=True,
            metavar="FORMAT[=FILE]",
            help=f"One of {', '.join(formats)}. Repeat it with =FILE to write several.",
            shell_complete=lambda _context, _option, typed: [
                name for name in formats if name.startswith(typed)
            ],
            hidden=len(formats) == 1,
        ),
        click.option("-o", "--output", type=FILE, metavar="FILE", help="Write to this file, not to stdout."),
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
        def gathered(
            chosen: tuple[str, ...],
            output: Path | None,
            config: Path | None,
            jobs: int | None,
            quiet: bool,
            verbose: bool,
            **own: Any,
        ) -> None:
            command(common=Common(formats, chosen, output, config, jobs, verbose - quiet), **own)

        return with_options(*options)(gathered)

    return decorate


def with_options(*options: Callable[[Command], Command]) -> Callable[[Command], Command]:
    return lambda command: functools.reduce(lambda inner, option: option(inner), reversed(options), command)


def split_commas(values: Sequence[str]) -> tuple[str, ...]:
    return tuple(part.strip() for value in values for part in value.split(",") if part.strip())


def complete_rule(_context: click.Context, _option: click.Parameter, typed: str) -> list[str]:
    from wheelaudit.rules.engine import describe_rules

    return [rule for rule in describe_rules() if rule.startswith(typed)]
