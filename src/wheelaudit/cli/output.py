"""Where each format goes, and writing it there."""

import contextlib
import errno
import os
import sys
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple, TextIO, TypeVar

import click

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import write_atomically
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES
from wheelaudit.render import terminal
from wheelaudit.words import join_words, suggestion

T = TypeVar("T")


class Destination(NamedTuple):
    format: str
    path: Path | None  # None for stdout.


def destinations(
    chosen: Sequence[str], known: Sequence[str], output: Path | None, inputs: Sequence[Path]
) -> list[Destination]:
    """If every format names its own file, the first of `known` still goes to `output` or stdout."""
    found, unplaced = [], []
    for choice in dict.fromkeys(chosen):
        spelled, _, file = choice.partition("=")
        if (name := spelled.lower()) not in known:
            hint = suggestion(name, known) or f"; the formats are {join_words(known, at_most=9)}"
            raise AuditError(f"unknown format {spelled!r}{hint}")
        if file and file != "-":
            # A shell leaves the tilde in `json=~/report.json` alone.
            found.append(Destination(name, Path(os.path.expanduser(file))))  # noqa: PTH111
        elif name not in unplaced:
            unplaced.append(name)
    if len(unplaced) > 1:
        raise AuditError(f"only one format can go to {output or 'stdout'}: write --format {unplaced[1]}=FILE")
    found.append(Destination((unplaced or known)[0], None if output == Path("-") else output))
    paths = [each.path for each in found if each.path]
    for number, path in enumerate(paths):
        require_own_file(path, [*inputs, *paths[:number]])
        if path.name.lower() == "wheelaudit.toml" and "toml" not in known:
            raise AuditError(f"will not overwrite {path}, which is named like the settings")
    return found


def require_own_file(output: Path, others: Sequence[Path]) -> None:
    """`--output dist/*.whl`, with the file name forgotten, must not destroy a wheel."""
    names = (output.name.lower(), os.path.basename(os.path.realpath(output)).lower())  # noqa: PTH119
    if any(name.endswith((*DISTRIBUTION_SUFFIXES, ".attestation", "pyproject.toml")) for name in names):
        raise AuditError(f"will not overwrite {output}, which is named like an input")
    if os.path.realpath(output) in map(os.path.realpath, others):
        raise AuditError(f"will not overwrite {output}, which this run also reads or writes")
    if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise AuditError(f"cannot write {output}: it is a folder")


def emit(
    targets: Sequence[Destination],
    renderers: Mapping[str, Callable[[T, int], str]],
    result: T,
    verbosity: int,
) -> None:
    for target in targets:
        write(renderers[target.format](result, verbosity), target)


def write(text: str, destination: Destination) -> None:
    if destination.path:
        write_atomically(destination.path, terminal.without_colour(text))
        return
    stream = sys.stdout
    if stream is None:
        return
    forced = os.environ.get("FORCE_COLOR", "0") not in ("", "0")
    coloured = not os.environ.get("NO_COLOR") and (
        forced or (stream.isatty() and os.environ.get("TERM") != "dumb")
    )
    # Documents are UTF-8 wherever they go. Text for a console has to fit that console.
    encoding = (stream.encoding or "utf-8") if destination.format == "text" else "utf-8"
    text = terminal.for_encoding(text if coloured else terminal.without_colour(text), encoding)
    data = text.encode(encoding, "backslashreplace")
    try:
        click.echo(data.decode(encoding) if destination.format == "text" else data, nl=False, color=coloured)
    except OSError as error:
        _abandon(stream)
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # A reader that has gone changes no verdict.
            raise AuditError(f"cannot write to stdout: {reason_of(error)}") from None


def complain(message: str) -> None:
    try:
        click.echo(terminal.joined([terminal.paint(f"wheelaudit: {message}")]), err=True, nl=False)
    except OSError:
        _abandon(sys.stderr)


def _abandon(stream: TextIO) -> None:
    """Or Python would fail again as it flushes at exit, and change the exit code to 120."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
