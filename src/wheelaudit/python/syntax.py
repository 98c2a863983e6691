"""Find syntax that an older Python refuses.

A few quick searches of the raw text come first. They may be fooled by a string or a comment, so a file that
one of them picks out is then read closely.
"""

import functools
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.python.code import Code
from wheelaudit.python.lexer import StringFeature, line_at
from wheelaudit.words import VersionTuple

NEWEST_SYNTAX = (3, 14)  # The newest Python whose grammar is known in full.


class NewSyntax(NamedTuple):
    needs: VersionTuple
    description: str
    line: int


class _Use(NamedTuple):
    needs: VersionTuple
    offset: int
    description: str


class _Feature(NamedTuple):
    needs: VersionTuple
    description: str
    sign: str  # What the raw text shows wherever it is used. One that begins with ^ begins a statement.
    pattern: str  # Where it is used: in the outline if it begins with ^, and otherwise in the masked code.
    inside: str | None = None  # What the bracket that ends `pattern` must hold.


_DEFINITION = r"(?:(?:async +)?def|class|type) +\w+ *\["
# Flat, because `re` skips at once an alternative whose first character is wrong.
_DEFINITION_SIGN = r"^def \w++ ?\[|class \w++ ?\[|async def \w++ ?\[|type \w++ ?\["
_SUBSCRIPT = r"(?:\b(?!(?:and|await|case|else|if|in|is|match|not|or|return|yield)\b)\w+|[\])])\["
_NO_LAMBDA = r"(?![^\n]*\blambda\b)"
_NOT_A_BLOCK = r"(?!(?:else|except|finally|lambda|try)\b)"

_FEATURES = (
    _Feature((3, 5), "`async def`", sign=r"^async +def\b", pattern=r"^async +def\b"),
    _Feature(
        (3, 6),
        "a variable annotation",
        sign=rf"^{_NOT_A_BLOCK}[\w.]+: *(?:[\"']|[\w.]+(?:\[| =|\n))",
        pattern=rf"^{_NOT_A_BLOCK}[\w.]+ *: *[^\s=]",
    ),
    _Feature((3, 6), "an underscore in a number", sign=r"_(?<=\d_)\d\d\d\b", pattern=r"(?<![\w.])\d+_\d"),
    _Feature(
        (3, 7),
        "`from __future__ import annotations`",
        sign=r"^from __future__ import (?:\(|[^\n]*annotations)",
        pattern=r"\bfrom +__future__ +import *(?:\([\w\s,]*|[\w ,]*)\bannotations\b",
    ),
    _Feature((3, 8), "an assignment expression (`:=`)", sign=":=", pattern=":="),
    _Feature(
        (3, 8), "a positional-only parameter (`/`)", sign=r"/(?<=[\s,]/) *[,):\n]", pattern=r"/\s*[,):]"
    ),
    _Feature(
        (3, 8),
        "unpacking without parentheses after `return` or `yield`",
        sign=r"^return (?:[^\n(]*, ?)?\*|yield (?:[^\n(]*, ?)?\*",
        pattern=rf"^(?:return|yield)\b{_NO_LAMBDA}(?:[^\n]*,)? *\*",
    ),
    _Feature(
        (3, 8),
        "`yield` without parentheses in an annotated assignment",
        sign=r"^[\w.]++:[^\n=]+= yield",
        pattern=rf"^{_NOT_A_BLOCK}[\w.]+ *:[^\n=]+= *yield\b",
    ),
    _Feature(
        (3, 9),
        "unpacking without parentheses in a `for` statement",
        sign=r"^for [^\n(]*(?: in|,) \*",
        pattern=r"^for\b(?>[^\n:]*?\bin\b)(?:[^\n:]*,)? *\*",
    ),
    _Feature(
        (3, 9),
        "a decorator that is more than a name and a call",
        sign=r"^@(?:\(|[\w.]+(?:\[|\([^()\n]*\)[.(\[]))",
        pattern=r"^@(?![\w. \t]+(?:\( *\))?[ \t]*$)",
    ),
    # Python 3.9 accepts these, though only 3.10 documents them.
    _Feature(
        (3, 9),
        "parentheses around context managers",
        sign=r"^with ?\(|async with ?\(",
        pattern=r"^(?:async +)?with *\(",
        inside=r"\bas\b",
    ),
    _Feature((3, 9), "`:=` without parentheses in a set", sign=r"\{\w+ ?:=", pattern=r"\{", inside=":="),
    _Feature(
        (3, 10), "`:=` without parentheses in an index", sign=r"\[\w+ ?:=", pattern=_SUBSCRIPT, inside=":="
    ),
    _Feature(
        (3, 10), "a `match` statement", sign=r"^match\b(?! *[=.,:)])", pattern=r"^match\b[^\n]*:[ \t]*$"
    ),
    _Feature((3, 11), "`except*`", sign=r"^except *\*", pattern=r"^except *\*"),
    _Feature(
        (3, 11),
        "unpacking in an index",
        sign=r"\[(?<=[\w\])]\[)(?:[^\[\]()]*,)?\s*\*[\w(\[]",
        pattern=_SUBSCRIPT,
        inside=r"(?s)\A(?!.*\blambda\b)(?:.*,)?\s*\*[^*]",
    ),
    _Feature((3, 11), "unpacking in an annotation", sign=r"\*\w+: ?\*", pattern=r"\*\w+ *: *\*"),
    _Feature(
        (3, 12),
        "a `type` statement",
        sign=r"^type +\w+ *[=\[]",
        pattern=r"^type +\w+ *(?:\[ *\] *)?=[^=]",
    ),
    _Feature(
        (3, 12),
        "a type parameter list",
        sign=_DEFINITION_SIGN,
        pattern=r"^(?:(?:async +)?def|class) +\w+ *\[",
    ),
    _Feature(
        (3, 13),
        "a default for a type parameter",
        sign=_DEFINITION_SIGN,
        pattern=rf"^{_DEFINITION}",
        inside=r"(?<![=!<>])=[^=]",
    ),
    _Feature(
        (3, 14),
        "several exception types without parentheses",
        sign=r"^except[ *]+[\w.]+ *,",
        pattern=r"^except\b[^:\n]*,",
    ),
    _Feature((3, 15), "a lazy import", sign=r"^lazy +(?:import|from) ", pattern=r"^lazy +(?:import|from)\b"),
)
_STRING_FEATURES: dict[StringFeature, tuple[VersionTuple, str]] = {
    "f-string": ((3, 6), "an f-string"),
    "self-documenting": ((3, 8), "`=` in an f-string's field"),
    "assignment": ((3, 8), "an assignment expression (`:=`)"),
    "unrestricted": ((3, 12), "an f-string whose field reuses its quotes, or has a backslash or line break"),
    "t-string": ((3, 14), "a template string"),
}


def newest_syntax(text: str, oldest: VersionTuple) -> NewSyntax | None:
    """Of the syntax that this Python lacks, the first use of the newest: that is the bound to declare."""
    if not _shows_sign(text, oldest):
        return None
    code = Code(text)
    uses = list(_uses_in_strings(code, oldest))
    if uses or _shows_sign(code.masked, oldest):
        uses += _uses_in_code(code, oldest)
    if not uses:
        return None
    newest = max(use.needs for use in uses)
    first = min(use for use in uses if use.needs == newest)
    return NewSyntax(newest, first.description, line_at(text, first.offset))


def _shows_sign(text: str, oldest: VersionTuple) -> bool:
    text = f"\n{text}"
    return any(sign.search(text) for sign in _signs(oldest))


def _uses_in_strings(code: Code, oldest: VersionTuple) -> Iterator[_Use]:
    for name, offset in code.string_features.items():
        needs, description = _STRING_FEATURES[name]
        if needs > oldest:
            yield _Use(needs, offset, description)


def _uses_in_code(code: Code, oldest: VersionTuple) -> Iterator[_Use]:
    for feature in _FEATURES:
        if feature.needs > oldest and (first := _first_use(feature, code)) is not None:
            yield _Use(feature.needs, first, feature.description)


def _first_use(feature: _Feature, code: Code) -> int | None:
    if feature.pattern.startswith("^"):
        matches = re.finditer(rf"(?m)^[ \t]*+({feature.pattern[1:]})", code.outline)
    elif re.search(feature.sign.removeprefix("^"), code.masked):
        matches = re.finditer(f"({feature.pattern})", code.masked)
    else:
        return None
    for match in matches:
        if feature.inside is None or re.search(feature.inside, code.inside(match.end() - 1)):
            return match.start(1)
    return None


@functools.cache
def _signs(oldest: VersionTuple) -> list[re.Pattern[str]]:
    """Each begins with one fixed character, which `re` finds several times faster than a choice of them."""
    signs = dict.fromkeys(feature.sign for feature in _FEATURES if feature.needs > oldest)
    patterns = [sign for sign in signs if not sign.startswith("^")]
    if statements := [sign[1:] for sign in signs if sign.startswith("^")]:
        patterns.append(rf"\n\t*+ *+(?:{'|'.join(statements)})")
    if oldest < _STRING_FEATURES["t-string"][0]:
        patterns += [_string_sign(quote, oldest) for quote in "\"'"]
    return [re.compile(pattern) for pattern in patterns]


def _string_sign(quote: str, oldest: VersionTuple) -> str:
    """The opening quote of a t-string, or of an f-string that this Python may not take."""

    def after_prefix(letters: str) -> str:
        before = r"[\s(\[{,=:+]"
        forms = (f"[{letters}]", f"[rR][{letters}]", f"[{letters}][rR]")
        return "(?:" + "|".join(f"(?<={before}{form}{quote})" for form in forms) + ")"

    opening = f"{quote}(?<=[fFtTrR]{quote})"
    if oldest < _STRING_FEATURES["f-string"][0]:
        return opening + after_prefix("fFtT")
    if oldest >= _STRING_FEATURES["unrestricted"][0]:
        return opening + after_prefix("tT")

    equals = "=" if oldest < _STRING_FEATURES["self-documenting"][0] else ""
    field = rf"\{{\{{|\{{[^{{}}{quote}\\#\n{equals}]*+(?<!![rsa] )\}}"
    short = rf"(?!{quote * 2})(?:[^{{{quote}\\\n]++|\\[^{{]|{field})*{quote}"
    long = rf"{quote * 2}(?:[^{{{quote}\\]++|\\[^{{]|{field}|{quote}(?!{quote * 2}))*{quote * 3}"
    return f"{opening}(?:{after_prefix('tT')}|{after_prefix('fF')}(?!{short}|{long}))"
