"""What one look at a module shows: what it imports, and whether a Python can compile it."""

import re
from typing import NamedTuple

from wheelaudit.python.code import Code, host_accepts
from wheelaudit.python.imports import Import, unconditional_imports
from wheelaudit.python.lexer import UnknownEncoding, Unreadable, decode, line_at, mask
from wheelaudit.python.syntax import NewSyntax, newest_syntax
from wheelaudit.words import VersionTuple

_UNDECODED_BYTE = "[\udc80-\udcff]"
_CONFLICT_MARKER = ">>>>>>>"


class Invalid(NamedTuple):
    """Why no Python compiles a file."""

    reason: str
    line: int


class Survey(NamedTuple):
    imports: tuple[Import, ...] = ()  # The unconditional ones.
    too_new: NewSyntax | None = None
    invalid: Invalid | None = None
    unknown_encoding: bool = False


def survey(data: bytes, oldest: VersionTuple | None) -> Survey:
    """Syntax is judged against the `oldest` Python, if there is one."""
    text = ""
    try:
        text = decode(data)
        _require_source_text(text)
        return Survey(unconditional_imports(text), newest_syntax(text, oldest) if oldest else None)
    except UnknownEncoding:
        return Survey(unknown_encoding=True)
    except Unreadable as error:
        return Survey(invalid=Invalid(error.reason, line_at(text, error.offset)))


def new_syntax(data: bytes, oldest: VersionTuple) -> NewSyntax | None:
    """For a module that nothing reaches. None also for a file that is no Python, such as a template."""
    try:
        text = decode(data)
        if found := newest_syntax(text, oldest):
            Code(text).parse()
    except (UnknownEncoding, Unreadable):
        return None
    return found


def invalid_syntax(data: bytes) -> Invalid | None:
    """Parses the whole file, which takes some fifteen times as long as a survey."""
    text = ""
    try:
        text = decode(data)
        if not host_accepts(text):
            Code(text).parse()  # It may only be newer than the host.
    except UnknownEncoding:
        return None
    except Unreadable as error:
        return Invalid(error.reason, line_at(text, error.offset))
    return None


def _require_source_text(text: str) -> None:
    if (offset := text.find("\0")) >= 0:
        raise Unreadable("it has a null byte, as a file saved in UTF-16 does", offset)
    is_undecoded = not text.isascii() and re.search(_UNDECODED_BYTE, text)
    if is_undecoded and (byte := re.search(_UNDECODED_BYTE, mask(text, keep_strings=True).code)):
        raise Unreadable("it is not UTF-8, and has no coding line that says what it is", byte.start())
    if _CONFLICT_MARKER in text and (offset := mask(text).code.find(f"\n{_CONFLICT_MARKER} ")) >= 0:
        raise Unreadable("it has the markers of a merge conflict", offset + 1)
