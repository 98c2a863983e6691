"""Parse entry_points.txt.

pip reads it line by line, through `importlib.metadata`. PyPI and pypa/installer read it as an INI file, which is
stricter about repeats. Both readings are reported.
"""

import re
from typing import Literal, NamedTuple

from wheelaudit.errors import one_line

SCRIPT_GROUPS = ("console_scripts", "gui_scripts")

_TARGET = re.compile(r"(?P<module>[\w.]+)\s*(?::\s*(?P<attribute>[\w.]+)\s*)?(?:\[.*\])?")


class EntryPoint(NamedTuple):
    group: str
    name: str
    target: str  # As written: `module:attribute [extras]`.
    line: int
    module: str | None = None  # None if the target is not of that form.
    attribute: str | None = None

    @property
    def is_script(self) -> bool:
        return self.group in SCRIPT_GROUPS


class MalformedLine(NamedTuple):
    """A line that stops `importlib.metadata`, and so pip, from reading any of the file."""

    kind: Literal["not-utf-8", "no-equals-sign"]
    line: int
    text: str


class EntryPoints(NamedTuple):
    entries: tuple[EntryPoint, ...] = ()
    malformed: tuple[MalformedLine, ...] = ()
    ini_error: str | None = None  # Why `configparser` cannot read the file.


def parse_entry_points(data: bytes) -> EntryPoints:
    """Never fails: what is wrong with the file is part of the result."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        return EntryPoints(malformed=(MalformedLine("not-utf-8", line, text=""),), ini_error=one_line(error))

    entries = []
    malformed = []
    group = None
    for number, line_text in enumerate(map(str.strip, text.splitlines()), start=1):
        if not line_text or line_text.startswith("#"):
            continue
        if line_text.startswith("[") and line_text.endswith("]"):
            group = line_text.strip("[]")
        elif group is None:
            continue
        elif "=" in line_text:
            entries.append(_entry_point(group, line_text, number))
        else:
            malformed.append(MalformedLine("no-equals-sign", number, line_text))
    return EntryPoints(tuple(entries), tuple(malformed), _ini_error(text))


def _entry_point(group: str, text: str, line: int) -> EntryPoint:
    name, _, target = map(str.strip, text.partition("="))
    match = _TARGET.fullmatch(target)
    if not match:
        return EntryPoint(group, name, target, line)
    return EntryPoint(group, name, target, line, module=match["module"], attribute=match["attribute"])


def _ini_error(text: str) -> str | None:
    import configparser  # 3 ms, and most wheels have no entry points.

    parser = configparser.ConfigParser(delimiters=("=",), interpolation=None)
    vars(parser)["optionxform"] = str  # Names are case-sensitive.
    try:
        parser.read_string(text, "entry_points.txt")
    except (configparser.Error, AttributeError) as error:
        return one_line(error)
    return None
