"""Progress, colour, and how much is printed."""

import contextlib
import os
import re
import subprocess

from support.platforms import LINUX
from support.process import command, posix_only
from support.wheels import make_wheel

COLOUR = re.compile(r"\x1b\[[\d;]*m")


def test_notes_need_verbose(wheelaudit):
    path = make_wheel(fixture="elf/needs-libcuda.so", platform=LINUX)
    assert "note[" not in wheelaudit("check", path).out
    assert "note[library-undeclared]" in wheelaudit("check", path, "--verbose").out


def test_quiet_shows_only_what_fails(wheelaudit):
    good, bad = make_wheel(), make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX)
    assert wheelaudit("check", good, "--quiet").out == ""
    output = wheelaudit("check", good, bad, "--quiet").out
    assert bad.name in output
    assert good.name not in output


def on_terminal(*arguments, **environment):
    """What a terminal receives from a scan that lasts long enough for a progress bar."""
    import pty
    import termios

    ours, theirs = pty.openpty()
    termios.tcsetwinsize(theirs, (24, 100))
    launch = command(*arguments, "--jobs", 1, mid_scan="time.sleep(0.3)")
    received = b""
    with subprocess.Popen(
        launch, stdout=theirs, stderr=theirs, env=os.environ | {"TERM": "xterm"} | environment
    ):
        os.close(theirs)
        with contextlib.suppress(OSError):  # How Linux says that the other end has closed.
            while piece := os.read(ours, 4096):
                received += piece
    os.close(ours)
    return received.decode(errors="replace")


@posix_only
def test_terminal_gets_progress_and_colour():
    shown = on_terminal("check", make_wheel())
    assert "B/s" in shown
    assert COLOUR.search(shown)


@posix_only
def test_no_color_and_quiet_on_a_terminal():
    shown = on_terminal(
        "check", make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX), "--quiet", NO_COLOR="1"
    )
    assert "error[executable-stack]" in shown
    assert "B/s" not in shown
    assert "\x1b" not in shown


def test_no_colour_in_a_pipe(wheelaudit):
    assert (
        "\x1b" not in wheelaudit("check", make_wheel(fixture="elf/x86_64-execstack.so", platform=LINUX)).out
    )
