"""Find syntax that an older Python refuses.

Each feature has signs: quick searches of the raw text, of which one succeeds wherever the feature is used. A
string or a comment may fool them, so a file that shows a sign is then read closely.
"""

import functools
import re
from collections.abc import Callable, Iterator
from typing import NamedTuple

from wheelaudit.imports.lexer import Lexed, StringFeature, plain_fields
from wheelaudit.words import VersionTuple

Search = Callable[[Lexed], Iterator[re.Match[str]]]


class NewSyntax(NamedTuple):
    needs: VersionTuple
    description: str
    line: int


class Feature(NamedTuple):
    needs: VersionTuple
    description: str
    signs: tuple[str, ...]  # One that begins with ^ begins a line, after its indentation.
    find: Search  # The group `use` of each match begins where the feature does.


def _in_code(pattern: str) -> Search:
    return lambda code: re.finditer(f"(?P<use>{pattern})", code.masked)


def _in_line(pattern: str) -> Search:
    """What begins a line of the outline, as a compound statement does."""
    return lambda code: re.finditer(rf"(?m)^[ \t\f]*+(?P<use>{pattern})", code.outline)


def _in_statement(pattern: str) -> Search:
    return lambda code: re.finditer(rf"(?m)(?:^|[;:])[ \t\f]*+(?P<use>{pattern})", code.outline)


def _holding(find_bracket: Search, content: str) -> Search:
    """Those matches that end in a bracket with this in its outline."""
    return lambda code: (
        match for match in find_bracket(code) if re.search(content, code.inside(match.end() - 1))
    )


def _in_index(content: str) -> Search:
    """The square brackets after an operand that have this in their outline."""
    operand = rf'(?:(?<![\w.])\d*{_KEYWORD}|(?P<operand>[\w)\]}}"])){_SPACE}*+\Z'

    def find(code: Lexed) -> Iterator[re.Match[str]]:
        for match in _holding(_in_code(r"\[(?![\w\s.,]*+\])"), content)(code):
            before = re.compile(operand).search(code.masked, max(match.start() - 80, 0), match.start())
            if before and before["operand"]:
                yield match

    return find


def _plus_in_patterns(code: Lexed) -> Iterator[re.Match[str]]:
    plus = re.compile(r"(?:[(\[{,:|=]|\bcase)\s*+(?P<use>\+)(?=\s*+[\d.])")
    for clause in _in_line(rf"case\b(?!{_SPACE}*+[=.]).*?(?:\bif\b|:)")(code):
        yield from plus.finditer(code.masked, *clause.span("use"))


def _balanced(depth: int, *, until_star: bool = False) -> str:
    """Raw text whose brackets certainly pair up, since none of them is in a string or a comment."""
    brackets = r"()\[\]{}"
    choices = [rf"""[^{brackets}"'#{"*" if until_star else ""}]++""", rf"#[^{brackets}\n]*+\n"]
    choices += [rf"{quote}[^{brackets}{quote}\\\n]*+{quote}" for quote in "\"'"]
    if depth:
        choices.append(rf"[(\[{{]{_balanced(depth - 1)}[)\]}}]")
    if until_star:
        choices.append(r"(?<=[\w)\]*])\*|(?<=[\w)\]] )\*")  # A product or a power is no starred item.
    return f"(?>(?:{'|'.join(choices)}){{0,99}})"


_SPACE = r"[ \t\f]"
_GAP = r"[\s\\]"  # In raw text, where a line may be continued.
_KEYWORD = (
    "(?:and|as|assert|await|case|del|elif|else|except|for|from|if|in|is|match|not|or|raise|return|while"
    "|with|yield)"
)
_TARGET = rf"(?!(?:else|except|finally|lambda|try)\b)[\w.]++{_SPACE}*+"
_BEFORE_COMMA = r"(?![^\n;]*\blambda\b)[^\n;:]*"
_STARRED_ITEM = rf"(?:{_BEFORE_COMMA},)?{_SPACE}*+\*"
_DEFINITION = rf"(?:(?:async{_SPACE}+)?def|class){_SPACE}+\w++{_SPACE}*+(?P<parameters>\[)"
_ALIAS = rf"type{_SPACE}+(?P<name>\w++){_SPACE}*+"

_MATCH_SIGN = r"^match\b(?! *+(?:[=,:)]|\.[^\W\d]))"
_DEFINITION_SIGNS = tuple(rf"^{word}{_GAP}++\w++{_GAP}*+\[" for word in ("def", "class", f"async{_GAP}++def"))
_ALIAS_SIGN = rf"type(?<!\wtype)(?<![\w,] type){_GAP}++\w++{_GAP}*+(?:=|\[(?!{_balanced(1)}\](?!{_GAP}*+=)))"
# What may be an index, and is not seen to close without a starred item.
_STARRED_INDEX_SIGN = (
    r"\[(?!\w*+\])(?<![=(,\[{]\[)(?<![=(,:+ ] \[)(?<! in \[)(?<!return \[)"
    rf"(?!{_balanced(2, until_star=True)}[)\]])"
)
# A starred item that is not seen to stand in brackets. The last of several speaks for them all.
_BARE_STAR_SIGN = rf",{_GAP}*+\*(?![*,])(?!{_balanced(2, until_star=True)}[)\]}}*])"
# A starred item that comes first in its brackets, and is not seen to end without a `for`.
_STARRED_FIRST_SIGNS = tuple(
    rf"\{bracket}\s*+(?:#.{{0,200}}+\s*+){{0,9}}\*"
    rf"(?![\w.*]*+(?:[(\[]{_balanced(1)}[)\]][\w.]*+){{0,9}}\s*+[,)\]}}:])"
    for bracket in "([{"
)

TYPE_ALIAS = Feature(
    (3, 12),
    "a `type` statement",
    (_ALIAS_SIGN,),
    _in_statement(rf"{_ALIAS}(?:(?P<parameters>\[) *+\]{_SPACE}*+)?=(?!=)"),
)
TYPE_PARAMETERS = Feature((3, 12), "a type parameter list", _DEFINITION_SIGNS, _in_line(_DEFINITION))
EXCEPTION_LIST = Feature(
    (3, 14),
    "several exception types without parentheses",
    (rf"^except\b(?![\w. *]*+(?:\({_balanced(0)}\)[\w ]*+)?:)",),
    _in_line(rf"except\b{_SPACE}*+\*?(?P<types>[^:,*\n]*+,[^:*\n]*+):"),
)
LAZY_IMPORT = Feature(
    (3, 15),
    "a lazy import",
    (rf"lazy{_GAP}++(?:import|from)\b",),
    _in_statement(rf"lazy(?={_SPACE}+(?:import|from)\b[^\n;*]*+(?!\*))"),
)
UNPACKING_COMPREHENSION = Feature(
    (3, 15),
    "unpacking in a comprehension",
    _STARRED_FIRST_SIGNS,
    _holding(_in_code(r"[(\[{](?=\s*+\*)"), r"\A[^,]*?\bfor\b"),
)
PLUS_IN_PATTERN = Feature((3, 15), "`+` before a number in a pattern", (_MATCH_SIGN,), _plus_in_patterns)

_FEATURES = (
    Feature((3, 5), "`async def`", (rf"^async{_GAP}++def\b",), _in_line(rf"async{_SPACE}+def\b")),
    Feature(
        (3, 6),
        "a variable annotation",
        (rf"^{_TARGET}: *+(?:[\"']|[\w.]++(?:\[| ?=| \|| *+[#\n]))",),
        _in_line(rf"{_TARGET}:{_SPACE}*+[^\s=]"),
    ),
    Feature((3, 6), "an f-string", (r"""["'](?<=[fFrR].)""",), _in_code(r'\b(?i:fr?|rf)"')),
    Feature((3, 6), "an underscore in a number", (r"_(?<=\d_)\d",), _in_code(r"(?<![\w.])\d[\d.]*+_\d")),
    Feature(
        (3, 7),
        "`from __future__ import annotations`",
        (r"^from\s++__future__\s++import\b(?:(?![\w, ]*+\n)|[\w, ]*annotations)",),
        _in_code(r"\bfrom\s++__future__\s++import\s*+(?:\([\w\s,]*|[\w \t,]*)\bannotations\b"),
    ),
    Feature((3, 8), "an assignment expression (`:=`)", (":=",), _in_code(":=")),
    Feature(
        (3, 8), "a positional-only parameter (`/`)", (r"/(?<=[\s,]/) *+[,):#\n]",), _in_code(r"/\s*+[,):]")
    ),
    Feature(
        (3, 8),
        "unpacking without parentheses after `return` or `yield`",
        (_BARE_STAR_SIGN, r"return *+\*", r"yield *+\*"),
        _in_statement(rf"(?:return|(?:[\w.]++ *+= *+)?yield)\b{_STARRED_ITEM}"),
    ),
    Feature(
        (3, 8),
        "`yield` or a tuple without parentheses in an annotated assignment",
        (rf"^{_TARGET}:[^\n=]++= *+(?:yield\b|[^\n(\[{{,]*+, *+[^\s#])",),
        _in_line(rf"{_TARGET}:[^\n=;]++=(?:{_SPACE}*+yield\b|{_BEFORE_COMMA},)"),
    ),
    Feature(
        (3, 9),
        "unpacking without parentheses in an augmented assignment",
        (_BARE_STAR_SIGN, r"\*(?<=[-+*|]= \*)"),
        _in_line(rf"[^\n=]*[-+*|]={_STARRED_ITEM}"),
    ),
    Feature(
        (3, 9),
        "unpacking without parentheses in a `for` statement",
        (_BARE_STAR_SIGN, r"\*(?:(?<=\bin\*)|(?<=\bin \*))(?!\w++\*)"),
        _in_line(rf"(?:async{_SPACE}+)?for\b(?>[^\n:]*?\bin\b){_STARRED_ITEM}"),
    ),
    Feature(
        (3, 9),
        "a decorator that is more than a name and a call",
        (rf"^@(?![^\W\d][\w.]*+(?:\({_balanced(3)}\))? *+[#\n])",),
        _in_line(r"@(?![ \t]*+[^\W\d]\w*+(?:[ \t]*+\.[ \t]*+\w++)*[ \t]*+(?:\( *+\))?[ \t]*+$)"),
    ),
    # Python 3.9 accepts these, though only 3.10 documents them.
    Feature(
        (3, 9),
        "parentheses around context managers",
        (rf"^with{_GAP}*+\(", rf"^async{_GAP}++with{_GAP}*+\("),
        _holding(_in_line(rf"(?:async{_SPACE}+)?with{_SPACE}*\("), r"\bas\b"),
    ),
    Feature((3, 9), "`:=` without parentheses in a set", (":=",), _holding(_in_code(r"\{"), ":=")),
    Feature(
        (3, 9),
        "`:=` without parentheses in a generator that is an argument",
        (":=",),
        _holding(_in_code(r"\((?<=[\w)\]]\()(?=\s*+\w++\s*+:=)"), r"\bfor\b"),
    ),
    Feature((3, 10), "`:=` without parentheses in an index", (":=",), _in_index(":=")),
    Feature((3, 10), "a `match` statement", (_MATCH_SIGN,), _in_line(rf"match\b.*:{_SPACE}*+$")),
    Feature((3, 11), "`except*`", (rf"^except{_GAP}*+\*",), _in_line(rf"except{_SPACE}*+\*")),
    Feature(
        (3, 11),
        "unpacking in an index",
        (_STARRED_INDEX_SIGN,),
        _in_index(r"(?s)\A(?:(?!.*\blambda\b).*,)?\s*+\*[^*]"),
    ),
    Feature(
        (3, 11),
        "unpacking in an annotation",
        (r"\*\s*+\w++\s*+:\s*+\*(?!\*)",),
        _in_code(r"(?<=[(,\s])\*\s*+\w++\s*+:\s*+\*(?![^\n()]{0,200}=)"),
    ),
    TYPE_ALIAS,
    TYPE_PARAMETERS,
    Feature(
        (3, 13),
        "a default for a type parameter",
        (*_DEFINITION_SIGNS, _ALIAS_SIGN),
        _holding(_in_statement(rf"{_DEFINITION}|{_ALIAS}\[(?= *+\]{_SPACE}*+=(?!=))"), r"(?<![=!<>])=(?!=)"),
    ),
    EXCEPTION_LIST,
    LAZY_IMPORT,
    UNPACKING_COMPREHENSION,
    PLUS_IN_PATTERN,
)
_STRING_FEATURES: dict[StringFeature, tuple[VersionTuple, str]] = {
    "self-documenting": ((3, 8), "`=` in an f-string's field"),
    "unrestricted": ((3, 12), "an f-string whose field reuses its quotes, or has a backslash or line break"),
    "t-string": ((3, 14), "a template string"),
}


def newest_syntax(code: Lexed, oldest: VersionTuple) -> NewSyntax | None:
    """Of the syntax that this Python lacks, the first use of the newest: that is the bound to declare."""
    uses = list(_uses(code, oldest))
    if not uses:
        return None
    newest = max(needs for needs, _, _ in uses)
    _, offset, description = min(use for use in uses if use[0] == newest)
    return NewSyntax(newest, description, code.line_at(offset))


def uses_newer_syntax(code: Lexed, oldest: VersionTuple) -> bool:
    return any(_uses(code, oldest))


def _uses(code: Lexed, oldest: VersionTuple) -> Iterator[tuple[VersionTuple, int, str]]:
    """The version, offset and description of at least the first use of each feature."""
    text = f"\n{code.text}"
    shown = [sign for sign in _signs(oldest) if sign.search(text)]
    if not shown:
        return

    masked = f"\n{code.masked}"
    if any(sign.search(masked) for sign in shown):
        for feature in _FEATURES:
            is_possible = feature.needs > oldest and any(
                _compile(sign).search(masked) for sign in feature.signs
            )
            if is_possible and (first := next(feature.find(code), None)):
                yield feature.needs, first.start("use"), feature.description

    for string in code.formatted:
        for name in string.features:
            needs, description = _STRING_FEATURES[name]
            if needs > oldest:
                yield needs, string.start, description
        for start, end in string.expressions:
            for needs, offset, description in _uses(Lexed(f"({code.text[start:end]})"), oldest):
                yield needs, start + offset - 1, description


@functools.cache
def _signs(oldest: VersionTuple) -> list[re.Pattern[str]]:
    """Each begins with one fixed character, which `re` finds several times faster than a choice of them."""
    signs = dict.fromkeys(sign for feature in _FEATURES if feature.needs > oldest for sign in feature.signs)
    patterns = [sign for sign in signs if not sign.startswith("^")]
    if lines := [sign[1:] for sign in signs if sign.startswith("^")]:
        patterns.append(f"^{'|'.join(lines)}")
    if oldest < _STRING_FEATURES["t-string"][0]:
        patterns += [_string_sign(quote, oldest) for quote in "\"'"]
    return [_compile(pattern) for pattern in patterns]


@functools.cache
def _compile(sign: str) -> re.Pattern[str]:
    return re.compile(rf"\n{_SPACE}*+(?:{sign[1:]})" if sign.startswith("^") else sign)


def _string_sign(quote: str, oldest: VersionTuple) -> str:
    """The opening quote of a t-string, or of an f-string that this Python may not take."""

    def after_prefix(letters: str) -> str:
        forms = (f"[{letters}]", f"[rR][{letters}]", f"[{letters}][rR]")
        # After a backslash, the letter ends another string, such as "\t".
        return "(?:" + "|".join(rf"(?<=[^\w\\]{form}{quote})" for form in forms) + ")"

    opening = f"{quote}(?<=[fFtTrR]{quote})"
    if oldest >= _STRING_FEATURES["unrestricted"][0]:
        return opening + after_prefix("tT")
    plain = plain_fields(quote, excluded="=" if oldest < _STRING_FEATURES["self-documenting"][0] else "")
    return f"{opening}(?:{after_prefix('tT')}|{after_prefix('fF')}(?!{plain}))"
