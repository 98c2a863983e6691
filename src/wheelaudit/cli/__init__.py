"""The command line.

A command's module is imported only when that command is asked for. All together take several times as long to
load as `check` needs before its workers start.
"""

import atexit
import gc
import importlib
import os
import signal
import sys
from typing import Any, NoReturn

import click

from wheelaudit import __version__
from wheelaudit.cli.output import complain
from wheelaudit.errors import AuditError, without_credentials
from wheelaudit.words import MIB

_COULD_NOT_RUN = 2
_INTERRUPTED = 130
_TRACEBACK_VARIABLE = "WHEELAUDIT_TRACEBACK"
# In the order of `--help`.
_MODULE_OF_COMMAND = {
    "check": "check",
    "verify": "verify",
    "env": "env",
    "show": "describing",
    "matrix": "describing",
    "diff": "describing",
    "fetch": "fetch",
    "init": "describing",
    "explain": "describing",
}


class _Commands(click.Group):
    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except AuditError as error:
            complain(f"error: {error}")
        except MemoryError:
            complain("error: out of memory; try --jobs 1")
        except KeyboardInterrupt:
            complain("interrupted")
            raise click.exceptions.Exit(_INTERRUPTED) from None
        except click.UsageError as error:
            raise click.UsageError(without_credentials(error.format_message()), error.ctx) from None
        except click.exceptions.Exit:
            raise
        except Exception as error:  # Left to Python, this would exit with 1, which means "findings".
            _report_bug(error)
        raise click.exceptions.Exit(_COULD_NOT_RUN)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(_MODULE_OF_COMMAND)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in _MODULE_OF_COMMAND:
            return None
        module = importlib.import_module(f"wheelaudit.cli.{_MODULE_OF_COMMAND[cmd_name]}")
        command: click.Command = getattr(module, cmd_name)
        return command


def _report_bug(error: Exception) -> None:
    failure = f"error: wheelaudit itself failed with {error!r}; please report this"
    if os.environ.get(_TRACEBACK_VARIABLE, "0") in ("", "0"):
        complain(f"{failure}, with the traceback that setting {_TRACEBACK_VARIABLE}=1 prints")
        return
    import traceback  # Only a failed run needs it.

    for line in "".join(traceback.format_exception(error)).splitlines():
        complain(line)
    complain(failure)


@click.group(
    cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100}
)
@click.version_option(__version__, prog_name="wheelaudit", message="%(prog)s %(version)s")
def cli() -> None:
    """Check that Linux, macOS and Windows wheels keep their promises, before they are uploaded.

    \b
    Examples:
      wheelaudit check dist/*
      wheelaudit show dist/*.whl
      wheelaudit matrix dist --gpu "RTX 5090" --cuda 12.8

    Exit codes: 0 passed, 1 did not pass, 2 could not run.
    """


def main() -> None:
    """The entry point of the `wheelaudit` program."""
    _tune_interpreter()
    for name in ("SIGTERM", "SIGHUP"):
        number = getattr(signal, name, None)
        if number and signal.getsignal(number) == signal.SIG_DFL:  # `nohup` asks for it to be ignored.
            signal.signal(number, _unwind)
    cli(prog_name="wheelaudit", windows_expand_args=False)


def _unwind(number: int, _frame: object) -> NoReturn:
    """A signal's default action would end the process with its partial files still there."""
    raise SystemExit(128 + number)


def _tune_interpreter() -> None:
    """Suit the interpreter to a short run in which threads inflate while the main thread imports and parses.

    These settings hold for the whole process, so the Python API makes none of them.
    """
    # A worker needs the GIL for an instant between two pieces, and would wait 5 ms for it behind an import.
    sys.setswitchinterval(0.0002)
    # The facts are many, small and kept to the end, so collections find little. That holds for the last one too.
    gc.set_threshold(100_000, 50, 100)
    atexit.register(gc.freeze)
    # Once glibc has freed a block this large, it reuses the pieces' memory instead of mapping each afresh.
    # A smaller one brings the page faults back, and a larger one makes each worker keep more memory.
    bytes(10 * MIB)
