"""Tell code from strings and comments, by the grammar of the newest Python.

The host's `tokenize` cannot do this: it knows only its own version's strings, and is far too slow.

No pattern repeats a group possessively, which Python 3.11 gets wrong before 3.11.5.
"""

import codecs
import io
import re
import tokenize
from array import array
from dataclasses import dataclass, field
from functools import cached_property
from typing import Literal

from wheelaudit import limits

Span = tuple[int, int]
StringFeature = Literal["t-string", "self-documenting", "unrestricted"]

_MOST_BRACKETS = 200  # Every CPython refuses deeper ones.

_PARENTHESES = str.maketrans("[]{}", "()()")
_ALL_BUT_PARENTHESES = bytes(byte for byte in range(128) if byte not in b"()")
_PARENTHESIS = re.compile(r"[()]")

# With a set for its first character, `re` finds a token several times faster. The group is empty for a
# comment and for the commonest strings, which are matched whole.
_COMMENT_OR_QUOTE = re.compile(
    r"""[#"'](?:(?<=#)[^\n]*+|(?<=[^fFtTrR]")[^"\\\n]++"|(?<=[^fFtTrR]')[^'\\\n]++'|((?<=")""|(?<=')''|))"""
)
_PREFIX = re.compile(r"(?<!\w)(?:[bft]r?|r[bft]?|u)\Z", re.IGNORECASE)
_FORMATTED_TOKEN = re.compile(r"""\\N\{|\\[^{}]|\{\{?|["'\n]""")
_EXPRESSION_TOKEN = re.compile(r"""#[^\n]*|"{3}|'{3}|[!=<>]=|["'!=:()\[\]{}]""")
_BLANK = r"(?:\s|#.*+\n|\\\n)*"
_AFTER_EXPRESSION = re.compile(rf"(?P<equals>={_BLANK})?(?:![rsa](?P<space>{_BLANK}))?(?=[:}}])")
_SPECIFICATION_TOKEN = re.compile(r"\\N\{[\w -]+\}|[{}]")


class Unreadable(Exception):
    """No Python can compile this text."""

    def __init__(self, reason: str, line: int = 1) -> None:
        super().__init__(reason)
        self.line = line


class UnknownEncoding(Exception):
    """The coding line names no ordinary codec. Another package may register it, and rewrite the code."""

    def __init__(self) -> None:
        super().__init__("its coding line names an unknown codec")


def with_plain_line_ends(data: bytes) -> bytes:
    return data.replace(b"\r\n", b"\n").replace(b"\r", b"\n") if b"\r" in data else data


def decode(data: bytes) -> str:
    """The text as Python reads it, by its BOM or coding line, and with plain line ends."""
    data = with_plain_line_ends(data)
    if (offset := data.find(b"\0")) >= 0:
        line = data.count(b"\n", 0, offset) + 1
        raise Unreadable("it has a null byte, as a file saved in UTF-16 does", line)
    encoding = _encoding(data)
    try:
        return data.decode(encoding)
    except UnicodeError:
        if not encoding.startswith("utf-8"):
            raise Unreadable(f"it is not {encoding}, as its coding line says") from None

    # Before 3.14, Python lets other bytes pass in a comment.
    code = Lexed(data.decode(encoding, errors="surrogateescape"))
    undecoded = re.compile("[\udc80-\udcff]")
    for token in re.finditer(r'" *"|[^"\s]+', code.masked):
        if byte := undecoded.search(code.text, *token.span()):
            raise code.error("it is not UTF-8, and has no coding line that says what it is", byte.start())
    return data.decode(encoding, errors="replace")


def _encoding(data: bytes) -> str:
    lines = io.BytesIO(data)
    try:
        encoding, _ = tokenize.detect_encoding(lambda: _without_stray_bytes(lines.readline()))
    except SyntaxError:
        if data.startswith(codecs.BOM_UTF8):
            raise Unreadable("its coding line contradicts its byte order mark") from None
        raise UnknownEncoding from None
    try:
        is_ordinary = b"#\n".decode(encoding, errors="replace") == "#\n"
    except (LookupError, ValueError):
        is_ordinary = False
    if not is_ordinary or "escape" in encoding:
        raise UnknownEncoding
    return encoding


def _without_stray_bytes(line: bytes) -> bytes:
    return line.decode(errors="ignore").encode()


def plain_fields(quote: str, excluded: str) -> str:
    """A pattern for the rest of a one-line f-string that Python 3.6 takes, after its opening quote."""
    other = "'" if quote == '"' else '"'
    common = rf"""[^{{}}"'\\#\n!{excluded}]"""
    replacement = rf"\{{(?:{common}|!(?![rsa]\s)|{other}{common}*+{other})*\}}"
    return rf"(?!{quote * 2})(?>(?:[^{{{quote}\\\n]++|\\[^{{]|\{{\{{|{replacement}){{0,99}}){quote}"


# These fields are too simple to hold any new syntax.
_PLAIN_FIELDS = {quote: re.compile(plain_fields(quote, excluded=r"\s=*/")) for quote in "\"'"}


@dataclass
class Formatted:
    """An f-string or t-string that needed a close look."""

    start: int  # Of its first quote.
    quote: str
    is_raw: bool
    fields: list[Span] = field(default_factory=list)  # With their braces.
    expressions: list[Span] = field(default_factory=list)  # Those in format specifications too.
    features: set[StringFeature] = field(default_factory=set)


class Lexed:
    """Views of one text, in each of which every character keeps its offset.

    Each is made on first use, and raises `Unreadable` if a string or a bracket that it needs is not closed.
    """

    def __init__(self, text: str) -> None:
        self.text = text

    def line_at(self, offset: int) -> int:
        return self.text.count("\n", 0, offset) + 1

    def error(self, reason: str, offset: int) -> Unreadable:
        return Unreadable(reason, self.line_at(offset))

    @property
    def masked(self) -> str:
        """ASCII, with blanks for comments and line continuations. A string is its prefix and `"   "`."""
        return self._scanned[0]

    @property
    def formatted(self) -> list[Formatted]:
        return self._scanned[1]

    @cached_property
    def _scanned(self) -> tuple[str, list[Formatted]]:
        scanner = _Scanner(self)
        return scanner.mask(), scanner.formatted

    @cached_property
    def _parenthesized(self) -> str:
        return self.masked.translate(_PARENTHESES)

    @cached_property
    def bracket_depth(self) -> int:
        """Takes off the innermost pairs until none is left, which is far quicker than pairing them."""
        brackets = self._parenthesized.encode().translate(None, _ALL_BUT_PARENTHESES)
        depth = 0
        while b"()" in brackets and depth < _MOST_BRACKETS:
            brackets = brackets.replace(b"()", b"")
            depth += 1
        if brackets:
            self._pair_brackets()  # Says which one is wrong.
        return depth

    def search_outside_brackets(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        """The first match that ends outside all brackets. It is to spell each kind as a parenthesis."""
        code, depth = self._parenthesized, 0
        while match := pattern.search(code, start):
            depth += code.count("(", start, match.end()) - code.count(")", start, match.end())
            if depth <= 0:
                break
            start = match.end()
        return match

    @cached_property
    def closing(self) -> "array[int]":
        """At the offset of each opening bracket, that of the one which closes it."""
        return self._pair_brackets()

    def _pair_brackets(self) -> "array[int]":
        closing = array("i", [0]) * len(self.text)
        unclosed: list[int] = []
        for bracket in _PARENTHESIS.finditer(self._parenthesized):
            if bracket[0] == "(":
                unclosed.append(bracket.start())
                if len(unclosed) > _MOST_BRACKETS:
                    raise self.error("its brackets are nested too deeply", bracket.start())
            elif unclosed:
                closing[unclosed.pop()] = bracket.start()
            else:
                raise self.error("a bracket was never opened", bracket.start())
        if unclosed:
            raise self.error("a bracket is never closed", unclosed[-1])
        return closing

    @cached_property
    def outline(self) -> str:
        """With blanks inside all brackets too, so that each statement is on one line."""
        return self._flatten(0, len(self.text))

    def inside(self, opening: int) -> str:
        """The outline of what the bracket at this offset holds."""
        return self._flatten(opening + 1, self.closing[opening])

    def _flatten(self, start: int, end: int) -> str:
        masked, closing, flat = self.masked, self.closing, io.StringIO()
        while (opening := self._parenthesized.find("(", start, end)) >= 0:
            flat.write(masked[start : opening + 1].ljust(closing[opening] - start))
            start = closing[opening]
        flat.write(masked[start:end])
        return flat.getvalue()


class _Scanner:
    """Finds where strings end. Each `skip` method returns the offset after what it skipped."""

    def __init__(self, code: Lexed) -> None:
        self._text = code.text
        self._error = code.error
        self._depth = 0
        self.formatted: list[Formatted] = []

    def mask(self) -> str:
        text, position = self._text, 0
        # Outside strings and comments, only a name can have other characters than ASCII's.
        masked = bytearray(text.encode("ascii", errors="replace").replace(b"?", b"x"))
        while token := _COMMENT_OR_QUOTE.search(text, position):
            start, position = token.span()
            if text[start] == "#":
                masked[start:position] = b" " * (position - start)
                continue
            if token.lastindex:
                position = self._skip_string(start, token[0])
            masked[start:position] = b'"'.ljust(position - start - 1) + b'"'
        # A continuation that begins a line does not indent what follows it.
        return masked.decode().replace("\n\\\n", "\n \n").replace("\\\n", "  ")

    def _skip_string(self, start: int, quote: str) -> int:
        match = _PREFIX.search(self._text, max(start - 2, 0), start)
        prefix = match[0].lower() if match else ""
        if "f" not in prefix and "t" not in prefix:
            return self._skip_ordinary(start, quote)
        if "f" in prefix and (plain := _PLAIN_FIELDS[quote[0]].match(self._text, start + 1)):
            return plain.end()

        string = Formatted(start, quote, is_raw="r" in prefix)
        if "t" in prefix:
            string.features.add("t-string")
        if not self._depth:
            self.formatted.append(string)
        return self._skip_formatted(string)

    def _skip_ordinary(self, start: int, quote: str) -> int:
        end = self._find_unescaped(quote, start + len(quote), len(self._text))
        if end < 0 or (len(quote) == 1 and self._find_unescaped("\n", start, end) >= 0):
            raise self._error("a string is never closed", start)
        return end + len(quote)

    def _find_unescaped(self, wanted: str, start: int, end: int) -> int:
        while (found := self._text.find(wanted, start, end)) >= 0:
            first_backslash = found
            while self._text[first_backslash - 1] == "\\":
                first_backslash -= 1
            if (found - first_backslash) % 2 == 0:
                break
            start = found + 1
        return found

    def _skip_formatted(self, string: Formatted) -> int:
        position = string.start + len(string.quote)
        while token := _FORMATTED_TOKEN.search(self._text, position):
            position = token.end()
            if self._text.startswith(string.quote, token.start()):
                return token.start() + len(string.quote)
            if token[0] == "\n" and len(string.quote) == 1:
                break
            if token[0] == "\\N{" and string.is_raw:
                position -= 1  # No character's name follows, but a field or a doubled brace.
            elif token[0] == "{":
                position = self._skip_field(string, position, nesting=0)
                string.fields.append((token.start(), position))
        raise self._error("a string is never closed", string.start)

    def _skip_field(self, string: Formatted, start: int, nesting: int) -> int:
        """From just inside a field's opening brace. `nesting` counts the format specifications around it."""
        self._depth += 1
        limits.STRING_NESTING.enforce(self._depth)
        end = self._skip_expression(string, start)
        expression = self._text[start:end]
        after = _AFTER_EXPRESSION.match(self._text, end)
        if not after or re.fullmatch(_BLANK, expression) or nesting > 2:
            raise self._error("a field of an f-string is invalid", start)
        string.expressions.append((start, end))
        if after["equals"]:
            string.features.add("self-documenting")
        if after["space"] or nesting > 1 or string.quote in expression or "\\" in expression:
            string.features.add("unrestricted")

        position = after.end()
        while (token := _SPECIFICATION_TOKEN.search(self._text, position)) and token[0] != "}":
            position = self._skip_field(string, token.end(), nesting + 1) if token[0] == "{" else token.end()
        if not token:
            raise self._error("a field of an f-string is invalid", start)
        has_line_break = "\n" in self._text[start : token.end()].replace("\\\n", "")
        if "#" in after[0] or "\\" in after[0] or (len(string.quote) == 1 and has_line_break):
            string.features.add("unrestricted")
        self._depth -= 1
        return token.end()

    def _skip_expression(self, string: Formatted, start: int) -> int:
        position, brackets = start, 0
        while token := _EXPRESSION_TOKEN.search(self._text, position):
            position = token.end()
            if token[0] in ("!", "=", ":", "}") and not brackets:
                return token.start()
            first = token[0][0]
            if first in "([{":
                brackets += 1
            elif first in ")]}":
                brackets -= 1
            elif first in "\"'":
                position = self._skip_string(token.start(), token[0])
            elif first == "#":
                string.features.add("unrestricted")
        return len(self._text)
