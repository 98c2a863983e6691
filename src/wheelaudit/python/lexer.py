"""Tell code from strings and comments, by the grammar of the newest Python.

The host's `tokenize` cannot do this: it knows only its own version's strings, and is far too slow.
"""

import codecs
import io
import re
import tokenize
from typing import Literal, NamedTuple

StringFeature = Literal["f-string", "t-string", "self-documenting", "assignment", "unrestricted"]

MOST_NESTING = 200  # CPython refuses deeper brackets.

_QUOTE = "\"\"\"|'''|\"|'"
# With a set for its first character, `re` finds it several times faster.
_COMMENT_OR_QUOTE = re.compile(r"""[#"'](?:(?<=#)[^\n]*+(?:\n#[^\n]*+)*+|(?<=")""|(?<=')''|)""")
_PREFIX = re.compile(r"(?<!\w)(?:[bft]r?|r[bft]?|u)\Z", re.IGNORECASE)
_LONGEST_PREFIX = 2
_FORMATTED_TOKEN = re.compile(r"""\\N\{|\\[^{}]|\{\{?|["'\n]""")
_FIELD_TOKEN = re.compile(rf"#[^\n]*|{_QUOTE}|:=|[:()\[\]{{}}]")
_SELF_DOCUMENTING = re.compile(r"=\s*(?:![rsa]\s*)?\Z")
_SPACE_AFTER_CONVERSION = re.compile(r"![rsa]\s+\Z")
_BRACE = re.compile(r"[{}]")


class Unreadable(Exception):
    """No Python can compile this text."""

    def __init__(self, reason: str, offset: int = 0) -> None:
        super().__init__(reason)
        self.reason = reason
        self.offset = offset


class UnknownEncoding(Exception):
    """The coding line names no ordinary codec. Another package may register it, and rewrite the code."""


class Masked(NamedTuple):
    """Code with blanks for its comments, line continuations and the insides of its strings.

    Every character keeps its offset.
    """

    code: str
    string_features: dict[StringFeature, int]  # Where each is first used.
    fault: Unreadable | None  # Everything after it is blank.


def decode(data: bytes) -> str:
    """The text as Python reads it, by its BOM or coding line, and with plain line ends.

    Bytes that are not UTF-8 become lone surrogates, since Python lets them pass in a comment.
    """
    if b"\r" in data:
        data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    lines = io.BytesIO(data)
    if b"coding" not in lines.readline() + lines.readline():
        return data.removeprefix(codecs.BOM_UTF8).decode(errors="surrogateescape")
    lines.seek(0)
    try:
        encoding, _ = tokenize.detect_encoding(lambda: lines.readline().decode(errors="ignore").encode())
    except SyntaxError as error:
        if data.startswith(codecs.BOM_UTF8):
            raise Unreadable("its coding line contradicts its byte order mark") from None
        raise UnknownEncoding(str(error)) from None
    if encoding.startswith("utf-8"):
        return data.decode(encoding, errors="surrogateescape")
    try:
        if b"#\n".decode(encoding, errors="replace") != "#\n":
            raise UnknownEncoding(encoding)
        return data.decode(encoding)
    except UnicodeDecodeError:
        raise Unreadable(f"it is not {encoding}, as its coding line says") from None
    except (LookupError, ValueError):
        raise UnknownEncoding(encoding) from None


def decode_leniently(data: bytes) -> str:
    """For a search that may be approximate."""
    try:
        return decode(data)
    except (Unreadable, UnknownEncoding):
        return data.decode("latin-1")


def line_at(text: str, offset: int) -> int:
    return text.count("\n", 0, offset) + 1


def mask(text: str, *, keep_strings: bool = False) -> Masked:
    """With `keep_strings`, only the comments and the line continuations are blanked."""
    scanner = _StringScanner(text)
    pieces: list[str] = []
    position = 0
    fault = None
    while token := _COMMENT_OR_QUOTE.search(text, position):
        start, end = token.span()
        if text[start] == "#":
            pieces += (text[position:start], " " * (end - start))
            position = end
            continue

        prefix = scanner.prefix_before(start)
        start -= len(prefix)
        pieces.append(text[position:start])
        try:
            position = scanner.skip_string(token, prefix)
        except Unreadable as error:
            fault = error
            pieces.append(" " * (len(text) - start))
            position = len(text)
            break
        if keep_strings:
            pieces.append(text[start:position])
        else:
            quote = token[0][0]
            opening = f"r{quote}" if prefix else quote
            pieces.append(opening.ljust(position - start - 1) + quote)
    pieces.append(text[position:])
    return Masked("".join(pieces).replace("\\\n", "  "), scanner.features, fault)


class _StringScanner:
    """Finds where strings end. Each `skip` method returns the offset after what it skipped."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._depth = 0
        self.features: dict[StringFeature, int] = {}

    def prefix_before(self, quote_offset: int) -> str:
        if not self._text[quote_offset - 1].isalpha():
            return ""
        prefix = _PREFIX.search(self._text, max(quote_offset - _LONGEST_PREFIX, 0), quote_offset)
        return prefix[0].lower() if prefix else ""

    def skip_string(self, opening: re.Match[str], prefix: str) -> int:
        quote = opening[0]
        if "f" in prefix or "t" in prefix:
            self.features.setdefault("f-string" if "f" in prefix else "t-string", opening.start())
            return self._skip_formatted(opening, is_raw="r" in prefix)
        end = opening.end()
        while (end := self._text.find(quote, end)) >= 0 and self._is_escaped(end):
            end += 1
        if end < 0 or (len(quote) == 1 and self._has_line_break(opening.end(), end)):
            raise Unreadable("a string is never closed", opening.start())
        return end + len(quote)

    def _is_escaped(self, offset: int) -> bool:
        first_backslash = offset
        while self._text[first_backslash - 1] == "\\":
            first_backslash -= 1
        return (offset - first_backslash) % 2 == 1

    def _has_line_break(self, start: int, end: int) -> bool:
        while (line_end := self._text.find("\n", start, end)) >= 0 and self._is_escaped(line_end):
            start = line_end + 1
        return line_end >= 0

    def _skip_formatted(self, opening: re.Match[str], *, is_raw: bool) -> int:
        quote, position = opening[0], opening.end()
        while token := _FORMATTED_TOKEN.search(self._text, position):
            position = token.end()
            if self._text.startswith(quote, token.start()):
                return token.start() + len(quote)
            if token[0] == "\n" and len(quote) == 1:
                break
            if token[0] == "\\N{" and is_raw:
                position -= 1  # No character's name follows, but a field or a doubled brace.
            elif token[0] == "{":
                position = self._skip_field(position, quote, nesting=0)
        raise Unreadable("a string is never closed", opening.start())

    def _skip_field(self, start: int, quote: str, nesting: int) -> int:
        """From just inside a field's opening brace. `nesting` counts the format specifications around it."""
        self._depth += 1
        if self._depth > MOST_NESTING:
            raise Unreadable("its strings are nested too deeply", start)
        end = self._find_end_of_expression(start)
        expression = self._text[start:end]
        if _SELF_DOCUMENTING.search(expression):
            self.features.setdefault("self-documenting", start)
        if nesting > 1 or _was_restricted(expression, quote):
            self.features.setdefault("unrestricted", start)

        position = end
        while brace := _BRACE.search(self._text, position):
            if brace[0] == "}":
                self._depth -= 1
                return brace.end()
            position = self._skip_field(brace.end(), quote, nesting + 1)
        raise Unreadable("a field of an f-string is never closed", start)

    def _find_end_of_expression(self, start: int) -> int:
        position, brackets = start, 0
        while token := _FIELD_TOKEN.search(self._text, position):
            position = token.end()
            first = token[0][0]
            if first in ":}" and not brackets:
                return token.start()
            if first in "([{":
                brackets += 1
            elif first in ")]}":
                brackets -= 1
            elif first in "\"'":
                position = self.skip_string(token, self.prefix_before(token.start()))
            elif first == "#":
                self.features.setdefault("unrestricted", token.start())
            elif token[0] == ":=":
                self.features.setdefault("assignment", token.start())
        raise Unreadable("a field of an f-string is never closed", start)


def _was_restricted(expression: str, quote: str) -> bool:
    """Whether an f-string could not hold this expression before Python 3.12."""
    if quote in expression or "\\" in expression:
        return True
    if len(quote) == 1 and "\n" in expression:
        return True
    return _SPACE_AFTER_CONVERSION.search(expression) is not None
