"""A close reading of one file: its code without strings, its brackets, and its syntax tree."""

import ast
import re
import symtable
import warnings
from functools import cached_property

from wheelaudit import limits
from wheelaudit.python.lexer import MOST_NESTING, Unreadable, mask

_BRACKET = re.compile(r"[()\[\]{}]")
_OPENING_BRACKET = re.compile(r"[(\[{]")

# What Python 3.11 cannot parse, as it appears in the outline.
_TYPE_PARAMETERS = r"\b(?:def|class|type)[ \t]+(?!(?:and|else|if|in|is|not|or)\b)\w+[ \t]*(\[ *\])"
_SOFT_KEYWORD = (
    r"(?m)(?:^|[;:])[ \t]*+(?P<both>(?:type|lazy)[ \t]+(?P<word>\w+))"
    r"(?:(?<= import)|(?<= from)|(?=[ \t]*(?:\[ *\][ \t]*)?=[^=]))"
)
_EXCEPTION_TYPES = r"(?m)^[ \t]*+except\b([^:\n]*[^:,\s])(?P<last_comma>[ \t]*,)?"


class Code:
    """Raises `Unreadable` for a string that is not closed, and for such a bracket once brackets are looked at."""

    def __init__(self, text: str) -> None:
        self.masked, self.string_features, fault = mask(text)
        if fault:
            raise fault

    @cached_property
    def _closing(self) -> dict[int, int]:
        return _pair_brackets(self.masked)

    @cached_property
    def outline(self) -> str:
        """With blanks inside all brackets too, so that each statement is on one line."""
        return self._flatten(0, len(self.masked))

    def inside(self, opening: int) -> str:
        """The outline of what the bracket at this offset holds."""
        return self._flatten(opening + 1, self._closing[opening])

    def parse(self) -> ast.Module | None:
        """The same tree on every host, with empty strings. None if the code is too large or too deep.

        Raises `Unreadable` if it is invalid in every version of Python.
        """
        if len(self.masked) > limits.PARSED_SOURCES_SIZE.maximum:
            return None
        return _parse(self._in_old_syntax())

    def _flatten(self, start: int, end: int) -> str:
        pieces = []
        while opening := _OPENING_BRACKET.search(self.masked, start, end):
            closing = self._closing[opening.start()]
            pieces.append(self.masked[start : opening.end()].ljust(closing - start))
            start = closing
        pieces.append(self.masked[start:end])
        return "".join(pieces)

    def _in_old_syntax(self) -> str:
        """With the newer statements turned into older ones that bind the same names, at the same offsets."""
        characters = list(self.masked)

        def replace(span: tuple[int, int], text: str) -> None:
            start, end = span
            characters[start:end] = text.ljust(end - start)

        for match in re.finditer(_TYPE_PARAMETERS, self.outline):
            replace(match.span(1), "")
        for match in re.finditer(_SOFT_KEYWORD, self.outline):
            replace(match.span("both"), match["word"])
        for match in re.finditer(_EXCEPTION_TYPES, self.outline):
            for offset in range(*match.span(1)):
                if self.outline[offset] == ",":
                    characters[offset] = "|"
            if match["last_comma"]:
                replace(match.span("last_comma"), "")
        return "".join(characters)


def _parse(code: str) -> ast.Module | None:
    """By the host's own grammar. None if it is nested too deeply, and `Unreadable` if it is invalid."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(code)
    except (RecursionError, MemoryError):
        return None
    except (SyntaxError, ValueError) as error:
        # The parser's own words differ from host to host.
        line, column = getattr(error, "lineno", None) or 1, getattr(error, "offset", None) or 1
        line_start = sum(len(earlier) + 1 for earlier in code.split("\n")[: line - 1])
        raise Unreadable("its syntax is invalid", line_start + max(column - 1, 0)) from None


def host_accepts(text: str) -> bool:
    """Twice as quick as `Code.parse`, since it makes no tree of Python objects."""
    try:
        with warnings.catch_warnings(action="ignore"):
            symtable.symtable(text, "", "exec")
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return False
    return True


def _pair_brackets(code: str) -> dict[int, int]:
    """The offset of each opening bracket, and of the one that closes it."""
    closing = {}
    unclosed: list[int] = []
    for bracket in _BRACKET.finditer(code):
        if bracket[0] in "([{":
            unclosed.append(bracket.start())
            if len(unclosed) > MOST_NESTING:
                raise Unreadable("its brackets are nested too deeply", bracket.start())
        elif unclosed:
            closing[unclosed.pop()] = bracket.start()
        else:
            raise Unreadable("a bracket was never opened", bracket.start())
    if unclosed:
        raise Unreadable("a bracket is never closed", unclosed[-1])
    return closing
