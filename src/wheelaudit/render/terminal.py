"""Colour and columns, for text that a terminal or a CI log shows."""

import re
import textwrap
from collections.abc import Iterable, Sequence

from wheelaudit.words import printable

WIDTH = 100

_BOLD, _DIM, _RED, _GREEN, _YELLOW, _CYAN = "1", "2", "1;31", "32", "33", "36"
# Severities, answers, effects and cell states are styles too, so that each has one colour everywhere.
_STYLES = {
    "bold": _BOLD,
    "dim": _DIM,
    "none": _DIM,
    "change": _DIM,
    "waived": _DIM,
    "error": _RED,
    "no": _RED,
    "loss": _RED,
    "ok": _GREEN,
    "yes": _GREEN,
    "gain": _GREEN,
    "built": _GREEN,
    "compatible": _GREEN,
    "warning": _YELLOW,
    "partial": _YELLOW,
    "jit": _YELLOW,
    "unknown": _YELLOW,
    "label": _CYAN,
    "note": _CYAN,
}
_ESCAPE = re.compile(r"\x1b\[[\d;]*m")
# Colour may be taken out later, so it hides no command.
_COLON_COMMAND = re.compile(rf"(?m)^((?: |{_ESCAPE.pattern})*):(?=:)")
_BRACKET_COMMAND = re.compile(rf"(?i)(##(?:vso|teamcity)?(?:{_ESCAPE.pattern})*)\[")
_TO_ASCII = str.maketrans({"●": "#", "○": "o", "◐": "%", "·": ".", "█": "#"})
_ELLIPSIS = "..."


def paint(text: str, style: str = "") -> str:
    """Make text safe to print, and colour it. Every text from a wheel passes through here."""
    code = _STYLES.get(style)
    if not code or not text:
        return printable(text)
    return f"\x1b[{code}m{printable(text)}\x1b[0m"


def without_colour(text: str) -> str:
    return _ESCAPE.sub("", text)


def visible_width(text: str) -> int:
    return len(without_colour(text))


def for_encoding(text: str, encoding: str) -> str:
    """Replace the grids' marks with ASCII, if the encoding lacks them."""
    try:
        "●○◐".encode(encoding)
    except (UnicodeError, LookupError):
        return text.translate(_TO_ASCII)
    return text


def without_commands(text: str) -> str:
    """CI runners obey `::` at the start of a line and `##[` anywhere, so a member's name must not spell them."""
    text = _COLON_COMMAND.sub(r"\1\\x3a", text)
    return _BRACKET_COMMAND.sub(r"\1\\x5b", text)


def joined(lines: Iterable[str]) -> str:
    """The lines as one text that is safe in a CI log."""
    return without_commands("".join(line.rstrip() + "\n" for line in lines))


def clipped(text: str, width: int) -> str:
    if len(text) <= width:
        return text
    return text[: width - len(_ELLIPSIS)] + _ELLIPSIS


def wrapped(text: str, width: int) -> list[str]:
    """Lines that are safe to print. File names and options stay whole at their hyphens."""
    return textwrap.wrap(printable(text), width, break_on_hyphens=False)


def hanging(lead: str, lines: Iterable[str]) -> list[str]:
    """Put `lead` before the first line, and indent the others to match."""
    result = []
    for line in lines:
        result.append(lead + line)
        lead = " " * visible_width(lead)
    return result


def table(rows: Sequence[Sequence[str]], align: str, indent: int = 2, gap: int = 2) -> list[str]:
    """Line up cells that are already painted. `align` has `<` or `>` for each column."""
    widths = [max(map(visible_width, column)) for column in zip(*rows, strict=True)]
    lines = []
    for row in rows:
        cells = []
        for cell, width, side in zip(row, widths, align, strict=True):
            padding = " " * (width - visible_width(cell))
            cells.append(padding + cell if side == ">" else cell + padding)
        lines.append(" " * indent + (" " * gap).join(cells))
    return lines


def column_runs(widths: Sequence[int], room: int) -> list[slice]:
    """Split columns into runs, each as long as the room allows."""
    runs = []
    start = 0
    for end in range(1, len(widths)):
        if sum(widths[start : end + 1]) > room:
            runs.append(slice(start, end))
            start = end
    runs.append(slice(start, len(widths)))
    return runs
