"""Change Python source so that every host can parse it, quickly and to the same tree.

Every change keeps the line numbers. An expression that is changed becomes `__unknown__(...)`, whose arguments are
what the compiler should still check.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.imports import syntax
from wheelaudit.imports.lexer import Formatted, Lexed, Span

UNKNOWN = "__unknown__"  # The name that stands for an expression which was cut out or rewritten.
LAZY = "__lazy__"  # As a statement of its own, it marks the import after it.

OLDEST_HOST = (3, 11)

# Together they stay within limits.CODE_DEPTH, in code that is not indented dozens of times.
_MOST_BRANCHES = 30
_DEEPEST_EXPRESSION = 40

_DEF = re.compile(r"def(?<!\wdef)[ \t\f]")
_END_OF_HEADER = re.compile(r"\)[^():\n]*+:")
_LITERALS = r'(?:[-+\d\s.,:"()\[\]{}]++|(?<=\d)\w++|[bru]{1,2}"|(?:True|False|None)\b)'
_TABLE = re.compile(rf"=\s*+(?P<opening>[(\[{{])(?>{_LITERALS}{{0,1000}})")
_MORE_LITERALS = re.compile(f"(?>{_LITERALS}{{1,1000}})")


class Edit(NamedTuple):
    start: int
    end: int
    text: str


def edited(text: str, edits: Iterable[Edit]) -> str:
    """An edit that lies within another is dropped."""
    pieces: list[str] = []
    position = 0
    for edit in sorted(edits, key=lambda edit: edit[:2]):
        if edit.start >= position:
            pieces += (text[position : edit.start], edit.text)
            position = edit.end
    return "".join([*pieces, text[position:]])


def _replace(code: Lexed, start: int, end: int, text: str) -> Edit:
    lost_lines = code.text.count("\n", start, end) - text.count("\n")
    return Edit(start, end, "\\\n" * lost_lines + text)


def _insert(offset: int, text: str) -> Edit:
    return Edit(offset, offset, text)


def unknown(code: Lexed, start: int, end: int, arguments: str = "") -> Edit:
    lost_lines = code.text.count("\n", start, end) - arguments.count("\n")
    return Edit(start, end, f"{UNKNOWN}({arguments}" + "\n" * lost_lines + ")")


def function_bodies(code: Lexed) -> dict[int, Span]:
    """From the colon to the end of the block, by the line of the `def`. Nested functions are within them."""
    masked = code.masked
    bodies = {}
    position, counted, line = 0, 0, 1
    while keyword := _DEF.search(masked, position):
        header = code.search_outside_brackets(_END_OF_HEADER, keyword.start())
        if not header:
            break
        before = masked[masked.rfind("\n", 0, keyword.start()) + 1 : keyword.start()]
        indentation = before.partition("async")[0].rpartition("\f")[2]
        dedent = re.compile(rf"\n(?:[ \t\f]*\f)?[ \t]{{0,{len(indentation)}}}+(?=\S)")
        following = code.search_outside_brackets(dedent, header.end())
        position = following.start() if following else len(masked)
        line += code.text.count("\n", counted, keyword.start())
        counted = keyword.start()
        bodies[line] = (header.end(), position)
    return bodies


def without_bodies(code: Lexed, bodies: Iterable[Span]) -> str:
    edits = (Edit(start, end, UNKNOWN + "\n" * code.text.count("\n", start, end)) for start, end in bodies)
    return edited(code.text, edits)


def without_tables(code: Lexed) -> Lexed:
    """With the long tables of literals cut out that are assigned to something, except to `__all__`."""
    most = limits.TABLE_ITEMS.maximum
    if code.text.count(",") <= most:
        return code
    masked, edits, position = code.masked, [], 0
    while table := _TABLE.search(masked, position):
        start, position = table.start("opening"), table.end()
        while more := _MORE_LITERALS.match(masked, position):
            position = more.end()
        if masked.count(",", start, position) <= most or "__all__" in masked[max(start - 80, 0) : start]:
            continue
        end = code.closing[start] + 1
        if end <= position and masked.count(",", start, end) > most:
            edits.append(unknown(code, start, end))
    return Lexed(edited(code.text, edits)) if edits else code


def flattened(code: Lexed) -> Lexed:
    """With very deep expressions cut out, and with the tail of a very long `elif` chain in doubt."""
    code = Lexed(edited(code.text, _deep_expressions(code)))
    return Lexed(edited(code.text, _late_branches(code)))


def _deep_expressions(code: Lexed) -> Iterator[Edit]:
    keywords = r"@|(?:assert|elif|if|match|raise|return|while|with)\b|for\b[^\n:]*?\bin\b"
    part = rf"\s*+(?:{keywords})?[ \t]*+(?P<part>(?>(?:[=!<>]=|(?!\bas\b)[^=:;\n])*))(?:as|[=:;\n]|\Z)"
    for match in re.finditer(part, code.outline):
        start, end = match.start("part"), match.start("part") + len(match["part"].rstrip())
        if end - start <= _DEEPEST_EXPRESSION or _depth(code, start, end) <= _DEEPEST_EXPRESSION:
            continue
        if header := re.match(r"(?:async +)?(?:def|class) [^(]*\(", match["part"]):
            opening = start + header.end() - 1
            yield _replace(code, opening + 1, code.closing[opening], f"*{UNKNOWN}")
        elif not re.match(r"(?:from|import)\b", match["part"]):
            yield unknown(code, start, end)


def _depth(code: Lexed, start: int, end: int) -> int:
    """No less than that of the tree: each operator may add a level, and each bracket two."""
    tokens = re.compile(r"[-+*/%&|^~@.,()\[\]{}]|<<|>>|\b(?:await|if|lambda|not)\b")
    operators = inner = deepest = 0
    outer = []
    for match in tokens.finditer(code.masked, start, end):
        if match[0] in "([{":
            outer.append((operators + 2, inner, deepest))
            operators = inner = deepest = 0
        elif match[0] in ")]}":
            depth = max(deepest, operators + inner)
            operators, inner, deepest = outer.pop()
            inner = max(inner, depth)
        elif match[0] == ",":
            deepest = max(deepest, operators + inner)
            operators = inner = 0
        else:
            operators += 1
    return max(deepest, operators + inner)


def _late_branches(code: Lexed) -> Iterator[Edit]:
    """Each becomes an `if` of its own, which may or may not be taken."""
    branches: dict[int, int] = {}  # How many `elif` have come in a row, by indentation.
    for line in re.finditer(r"(?m)^([ \t]*+)(?:(elif|else)\b.*?(:)(?!=)|\S)", code.outline):
        indentation = len(line[1])
        branches[indentation] = branches.get(indentation, 0) + 1 if line[2] else 0
        if branches[indentation] > _MOST_BRANCHES:
            yield Edit(*line.span(2), f"if {UNKNOWN}(")
            yield _insert(line.start(3), ")")


def without_finally(code: Lexed) -> tuple[str, list[int]]:
    """For the compiler, which copies a `finally` block for each way out of its `try`, and so can take for ever.

    This change alone adds lines, whose numbers it gives.
    """
    edits, added = [], list[int]()
    counted, line = 0, 1
    for clause in re.finditer(r"\n([ \t]*+)finally[ \t]*:", code.masked):
        line += code.text.count("\n", counted, clause.end())
        counted = clause.end()
        edits.append(_insert(clause.end(), f"pass\n{clause[1]}with {UNKNOWN}:"))
        added.append(line + len(added) + 1)
    return edited(code.text, edits), added


class Rewritten(NamedTuple):
    text: str
    type_parameters: dict[int, tuple[str, ...]]  # By the line of the class or function.


def in_old_syntax(code: Lexed, compiles: Callable[[str], bool]) -> Rewritten:
    """In the syntax of the oldest host. `compiles` judges the parts that cannot stay where they are."""
    if "\\N{" in code.text:
        code = Lexed(re.sub(r"(?<=\\N\{)[\w -]+(?=\})", _known_character, code.text))
    if not syntax.uses_newer_syntax(code, OLDEST_HOST) and not _may_have_generator_field(code.text):
        return Rewritten(code.text, {})
    rewriter = _Rewriter(code, compiles)
    return Rewritten(edited(code.text, rewriter.edits()), rewriter.type_parameters)


def _known_character(name: re.Match[str]) -> str:
    """A name that the host lacks may be in a later Unicode."""
    try:
        unicodedata.lookup(name[0])
    except KeyError:
        return "SPACE"
    return name[0]


def _may_have_generator_field(text: str) -> bool:
    """Python 3.12 dropped `f"{a for a in b}"`."""
    return re.search(r"\{(?:[^{}\n]{0,200} )for [^{}\n]{0,200}\}[^\n]{0,200}[\"']", text) is not None


class _Rewriter:
    def __init__(self, code: Lexed, compiles: Callable[[str], bool]) -> None:
        self._code = code
        self._compiles = compiles
        self.type_parameters: dict[int, tuple[str, ...]] = {}

    def edits(self) -> Iterator[Edit]:
        code = self._code
        yield from self._definitions()
        yield from self._strings()
        for match in syntax.TYPE_ALIAS.find(code):
            yield from self._alias(match)
        for match in syntax.UNPACKING_COMPREHENSION.find(code):
            yield from self._comprehension(match.start())
        for match in syntax.EXCEPTION_LIST.find(code):
            yield _insert(match.start("types"), "(")
            yield _insert(match.end("types"), ")")
        for match in syntax.LAZY_IMPORT.find(code):
            yield Edit(*match.span("use"), f"{LAZY};")
        for match in syntax.PLUS_IN_PATTERN.find(code):
            yield Edit(*match.span("use"), "-")

    def _definitions(self) -> Iterator[Edit]:
        code, counted, line = self._code, 0, 1
        for match in syntax.TYPE_PARAMETERS.find(code):
            line += code.text.count("\n", counted, match.start("use"))
            counted, opening = match.start("use"), match.start("parameters")
            self.type_parameters[line] = self._parameter_names(opening)
            yield _replace(code, opening, code.closing[opening] + 1, " ")

    def _alias(self, match: re.Match[str]) -> Iterator[Edit]:
        code = self._code
        if match["parameters"]:
            self._parameter_names(match.start("parameters"))
        name = code.text[slice(*match.span("name"))]
        value = re.compile(r"[^;\n]*[^;\s]").match(code.outline, match.end())
        if value:
            # A dictionary's value is one expression, as an alias's is.
            yield _replace(code, match.start("use"), match.end(), f"{name} = {UNKNOWN}({{0:")
            yield _insert(value.end(), ", 0: 0})")

    def _parameter_names(self, opening: int) -> tuple[str, ...]:
        """Without their stars, type parameters follow the rules of a function's."""
        code, inside = self._code, f",{self._code.inside(opening)}"
        names, edits = [], []
        parameter = r",\s*+(?P<stars>\*{0,2})\s*+(?P<name>\w++)\s*+(?P<bound>:)?(?:=\s*+(?P<unpacked>\*))?"
        for match in re.finditer(parameter, inside):
            names.append(code.text[opening + match.start("name") : opening + match.end("name")])
            if not match["bound"]:
                edits.append(Edit(*match.span("stars"), ""))
            if match["unpacked"] and match["stars"] == "*":
                edits.append(Edit(*match.span("unpacked"), ""))
        parameters = edited(code.text[opening : code.closing[opening]], edits)[1:]
        is_misspelt = not names or re.search(r",\s*+(?:/|\*\s*+(?:,|\w++\s*+:)|\*\*\s*+\w++\s*+:)", inside)
        is_closed = code.masked[code.closing[opening]] == "]"
        if is_misspelt or not is_closed or not self._compiles(f"def _{self._expression(parameters)}: pass"):
            raise code.error("a type parameter list is invalid", opening)
        return tuple(names)

    def _comprehension(self, opening: int) -> Iterator[Edit]:
        code = self._code
        item = re.match(r"(?s)\s*+(?P<stars>\*\*?).*?(?P<loop>(?:\basync\s++)?\bfor\b)", code.inside(opening))
        bracket = code.masked[opening]
        if not item or (item["stars"] == "**" and bracket != "{"):
            return
        stars = (opening + 1 + item.start("stars"), opening + 1 + item.end("stars"))
        before, after = (f"{UNKNOWN}(", ")") if bracket == "(" else (f"{UNKNOWN}([", f"]) for _ in {UNKNOWN}")
        if item["stars"] == "**":
            before = f"{UNKNOWN}: {before}"
        yield Edit(*stars, before + ("[*" if item["stars"] == "*" else "[0 if 0 else "))
        yield _insert(opening + 1 + item.start("loop"), "]")
        yield _insert(code.closing[opening], after)

    def _strings(self) -> Iterator[Edit]:
        """A string goes together with those beside it, to which Python would join it."""
        code = self._code
        newer = {string.start: string for string in code.formatted if self._is_newer(string)}
        if not newer:
            return
        run: list[re.Match[str]] = []
        for string in re.finditer(r'(?P<prefix>\b(?i:[bft]r?|r[bft]?|u))?(?P<quote>") *+"', code.masked):
            if run and not self._are_joined(run[-1].end(), string.start()):
                yield from self._joined_strings(run, newer)
                run = []
            run.append(string)
        yield from self._joined_strings(run, newer)

    def _is_newer(self, string: Formatted) -> bool:
        if string.features - {"self-documenting"}:
            return True
        for start, end in string.expressions:
            field = Lexed(f"({self._code.text[start:end]})")
            if syntax.uses_newer_syntax(field, OLDEST_HOST) or re.search(r"\bfor\b", field.inside(0)):
                return True
        return False

    def _are_joined(self, end: int, start: int) -> bool:
        return not self._code.masked[end:start].strip() and "\n" not in self._code.outline[end:start]

    def _joined_strings(self, run: list[re.Match[str]], newer: dict[int, Formatted]) -> Iterator[Edit]:
        code = self._code
        strings = [newer[string.start("quote")] for string in run if string.start("quote") in newer]
        if not strings:
            return
        start, end = run[0].start(), run[-1].end()
        templates = [string for string in run if "t" in (string["prefix"] or "").lower()]
        if templates and len(templates) < len(run):
            raise code.error("a template string is joined to another kind of string", start)

        edits = [
            Edit(*string.span("prefix"), string["prefix"].lower().replace("t", "f")) for string in templates
        ]
        edits += [Edit(*field, "{0}") for string in strings for field in string.fields]
        literal = edited(code.text[start:end], (Edit(a - start, b - start, text) for a, b, text in edits))
        fields = [self._expression(code.text[a:b]) for string in strings for a, b in string.expressions]
        yield unknown(code, start, end, ",".join([literal, *fields]))

    def _expression(self, text: str) -> str:
        return in_old_syntax(Lexed(f"({text})"), self._compiles).text
