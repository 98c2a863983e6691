"""Where each format goes, writing it there, and the progress bar."""

import contextlib
import errno
import importlib
import os
import sys
import threading
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, NoReturn, TextIO, TypeVar

import click

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import is_same_file, write_atomically
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.render import terminal
from wheelaudit.words import join_words, suggestion

if TYPE_CHECKING:
    from wheelaudit.report import Outcome

T = TypeVar("T")

_STDOUT = "-"
_INPUT_SUFFIXES = (*DISTRIBUTION_SUFFIXES, ".attestation")
_SETTINGS_NAMES = ("pyproject.toml", "wheelaudit.toml")

OUTCOME_FORMATS = ("text", "json", "markdown", "github", "sarif", "html")


class Bar:
    """Workers report to it from their own threads."""

    def __init__(self) -> None:
        from tqdm import tqdm  # Slow to import, and only a terminal needs it.

        self._lock = threading.Lock()
        tqdm.set_lock(threading.RLock())  # Its own lock would import multiprocessing.
        self._bar = tqdm(
            total=0, unit="B", unit_scale=True, unit_divisor=1024, leave=False, delay=0.2, miniters=1
        )

    def close(self) -> None:
        self._bar.close()

    def say(self, message: str) -> None:
        with self._lock:
            self._bar.clear()
            complain(message)

    def expect(self, amount: int) -> None:
        with self._lock:
            self._bar.total = (self._bar.total or 0) + amount

    def advance(self, amount: int) -> None:
        with self._lock:
            self._bar.update(amount)


@contextlib.contextmanager
def progress_bar(wanted: bool) -> Iterator[Bar | None]:
    """None where stderr is not a terminal."""
    if not (wanted and sys.stderr and sys.stderr.isatty()):
        yield None
        return
    with contextlib.closing(Bar()) as bar:
        yield bar


class Destination(NamedTuple):
    format: str
    path: Path | None  # None for stdout.


def destinations(
    chosen: Sequence[str], known: Sequence[str], output: Path | None, inputs: Sequence[Path]
) -> list[Destination]:
    """If every format names its own file, the first of `known` still goes to `output` or stdout."""
    found = []
    without_file = []
    for choice in dict.fromkeys(chosen):
        destination = _parse_format(choice, known)
        if destination.path:
            found.append(destination)
        elif destination.format not in without_file:
            without_file.append(destination.format)
    if len(without_file) > 1:
        place = output or "stdout"
        raise AuditError(f"only one format can go to {place}: write --format {without_file[1]}=FILE")
    main_format = without_file[0] if without_file else known[0]
    found.append(Destination(main_format, None if output == Path(_STDOUT) else output))

    taken = list(inputs)
    for destination in found:
        if destination.path:
            require_own_file(destination.path, taken, takes_settings=destination.format == "toml")
            taken.append(destination.path)
    return found


def _parse_format(choice: str, known: Sequence[str]) -> Destination:
    """FORMAT or FORMAT=FILE."""
    spelled, _, file = choice.partition("=")
    name = spelled.lower()
    if name not in known:
        hint = suggestion(name, known) or f"; the formats are {join_words(known, at_most=len(known))}"
        raise AuditError(f"unknown format {spelled!r}{hint}")
    if file in ("", _STDOUT):
        return Destination(name, None)
    # A shell leaves the tilde in `json=~/report.json` alone.
    return Destination(name, Path(os.path.expanduser(file)))  # noqa: PTH111


def require_own_file(output: Path, others: Sequence[Path], takes_settings: bool = False) -> None:
    """`--output dist/*.whl`, with the file name forgotten, must not destroy a wheel."""
    for name in (output.name.lower(), Path(os.path.realpath(output)).name.lower()):
        if name.endswith(_INPUT_SUFFIXES) or LIBRARY_NAME.search(name):
            raise AuditError(f"will not overwrite {output}, which is named like an input")
        if name.endswith(_SETTINGS_NAMES) and not takes_settings:
            raise AuditError(f"will not overwrite {output}, which is named like the settings")
    if any(is_same_file(output, other) for other in others):
        raise AuditError(f"will not overwrite {output}, which this run also reads or writes")
    if os.path.isdir(output):  # noqa: PTH112 (Path.is_dir raises for a name that is too long)
        raise AuditError(f"cannot write {output}: it is a folder")


def emit(
    targets: Sequence[Destination],
    renderers: Mapping[str, Callable[[T, int], str]],
    result: T,
    verbosity: int,
) -> None:
    """Render the result for each destination, and write it there."""
    for target in targets:
        write(renderers[target.format](result, verbosity), target)


def write(text: str, destination: Destination) -> None:
    """To its file, atomically, or to stdout."""
    if destination.path:
        write_atomically(destination.path, terminal.without_colour(text))
    elif sys.stdout is not None:
        _write_to_stdout(text, is_document=destination.format != "text")


def _write_to_stdout(text: str, is_document: bool) -> None:
    """Documents are UTF-8 wherever they go. Text for a console has to fit that console."""
    coloured = _wants_colour(sys.stdout)
    if not coloured:
        text = terminal.without_colour(text)
    encoding = "utf-8" if is_document else sys.stdout.encoding or "utf-8"
    data = terminal.for_encoding(text, encoding).encode(encoding, "backslashreplace")
    try:
        click.echo(data if is_document else data.decode(encoding), nl=False, color=coloured)
    except OSError as error:
        _abandon(sys.stdout)
        if error.errno not in (errno.EPIPE, errno.EINVAL):  # A reader that has gone changes no verdict.
            raise AuditError(f"cannot write to stdout: {reason_of(error)}") from None


def _wants_colour(stream: TextIO) -> bool:
    if os.environ.get("NO_COLOR"):
        return False
    if os.environ.get("FORCE_COLOR", "0") not in ("", "0"):
        return True
    return stream.isatty() and os.environ.get("TERM") != "dumb"


def complain(message: str) -> None:
    """One line on stderr."""
    try:
        click.echo(terminal.joined([terminal.paint(f"wheelaudit: {message}")]), err=True, nl=False)
    except OSError:
        _abandon(sys.stderr)


def _abandon(stream: TextIO) -> None:
    """Or Python would fail again as it flushes at exit, and change the exit code to 120."""
    with contextlib.suppress(OSError):
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def write_outcome(outcome: "Outcome", targets: Sequence[Destination], verbosity: int) -> None:
    """The format `github` also adds to the job summary."""
    if verbosity > 0 and outcome.has_settings:
        complain(f"settings from {outcome.settings_path}")
    if verbosity < 0 and outcome.report.passed and not outcome.unconfirmed:  # No verdict will be printed.
        for sentence in outcome.warnings:
            complain(f"warning: {sentence}")
    renderers = {target.format: _renderer(target.format) for target in targets}
    emit(targets, renderers, outcome, verbosity)
    summary = os.environ.get("GITHUB_STEP_SUMMARY")
    if summary and "github" in renderers:
        _append_summary(Path(summary), outcome, verbosity)


def exit_with_verdict(outcome: "Outcome") -> NoReturn:
    raise click.exceptions.Exit(0 if outcome.report.passed else 1)


def _renderer(format_name: str) -> "Callable[[Outcome, int], str]":
    """Each format is a module of that name. Only those that were asked for are imported."""
    module = importlib.import_module(f"wheelaudit.render.{format_name}")
    render: Callable[[Outcome, int], str] = module.render_outcome
    return render


def _append_summary(path: Path, outcome: "Outcome", verbosity: int) -> None:
    from wheelaudit.render import markdown

    try:
        with path.open("ab") as file:
            separator = b"\n" if file.tell() else b""
            room = markdown.SUMMARY_LIMIT - file.tell() - len(b"\n")
            text = markdown.render_outcome(outcome, verbosity, room)
            if text:
                file.write(separator + text.encode())
    except OSError as error:
        raise AuditError(f"cannot write the job summary {path}: {reason_of(error)}") from None


def report_files(targets: Sequence[Destination], other_files: Sequence[Path]) -> list[Path]:
    """The files that the reports go to, none of which may be one of the run's other files."""
    reports = [target.path for target in targets if target.path]
    for report in reports:
        require_own_file(report, other_files)
    return reports
