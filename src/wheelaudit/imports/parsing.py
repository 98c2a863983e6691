"""From the bytes of a Python file to a syntax tree, with the same answers on every host.

The host's own parser and compiler do the work, on text that was cut down and rewritten for them. Nothing is run.
"""

import ast
import bisect
import re
import threading
import unicodedata
import warnings
from collections import Counter
from dataclasses import dataclass, field, replace
from functools import cached_property, lru_cache
from typing import Any, NamedTuple

from wheelaudit import limits
from wheelaudit.errors import OverLimit
from wheelaudit.imports import rewriting
from wheelaudit.imports.lexer import Lexed, Span, UnknownEncoding, Unreadable, decode
from wheelaudit.imports.rewriting import LAZY, UNKNOWN
from wheelaudit.imports.syntax import NewSyntax, newest_syntax
from wheelaudit.words import VersionTuple

Function = ast.FunctionDef | ast.AsyncFunctionDef

_FILENAME = "<wheelaudit>"
_COMPILING = threading.Lock()
_FUNCTION_NAME = re.compile(r"(?:def|class)[ \t]++\w++|lambda\b|for\b")
_ALL_BUT_TOKENS = bytes(byte for byte in range(128) if byte not in b'\n"%&()*+,-./:;<=>@[]^{|}~')


class Invalid(NamedTuple):
    """Why no Python 3 compiles a file."""

    reason: str
    line: int


class Unread(NamedTuple):
    """Why nothing can be said of a file."""

    reason: str


_decoded = lru_cache(maxsize=8)(decode)


class Body(NamedTuple):
    """Where a function's body is, from the colon on. A copy of each would take as much memory as the files."""

    file: bytes
    start: int
    end: int
    line: int

    @property
    def text(self) -> str:
        return _decoded(self.file)[self.start : self.end]

    def parse(self) -> list[ast.stmt] | None:
        try:
            (function,) = _parse(Lexed("\n" * (self.line - 1) + f"def _():{self.text}\n")).body
        except (Unreadable, OverLimit, ValueError):
            return None
        return function.body if isinstance(function, ast.FunctionDef) else None


@dataclass(frozen=True)
class Parsed:
    """What runs at import. The body of each function is the name UNKNOWN, and is parsed only on demand."""

    body: list[ast.stmt]
    type_parameters: dict[int, tuple[str, ...]]  # By the line of the class or function.
    lazy_imports: set[ast.AST] = field(default_factory=set)
    file: bytes = b""
    bodies: dict[int, Span] = field(default_factory=dict)  # By the line of the function.

    def source_of(self, function: Function) -> Body:
        """For a function of this tree, not one from `Body.parse`, which is whole."""
        start, end = self.bodies[function.lineno]
        return Body(self.file, start, end, function.body[0].lineno)


class Source:
    """One Python file. Its methods share the decoding and the lexing."""

    def __init__(self, data: bytes) -> None:
        self._data = data

    @cached_property
    def _code(self) -> Lexed:
        limits.SOURCE_SIZE.enforce(len(self._data))
        return Lexed(decode(self._data))

    def parse(self) -> Parsed | Invalid | Unread:
        """It sees few errors within functions, and none that only the compiler finds."""
        try:
            code = self._code
            _ = self._compilable  # What is past the compiler's limits is unread here, where that can be said.
            bodies = rewriting.function_bodies(code)
            top_level = Lexed(rewriting.without_bodies(code, bodies.values()))
            parsed = _parse(rewriting.without_tables(top_level))
        except Unreadable:
            return self.compile_error() or Unread("only some versions of Python accept its syntax")
        except (UnknownEncoding, OverLimit) as error:
            return Unread(str(error))
        return replace(parsed, file=self._data, bodies=bodies)

    def compile_error(self) -> Invalid | None:
        """What `compile()` refuses on every Python. None also for a file that `parse` leaves unread."""
        return self._compile_error

    def newest_syntax(self, oldest: VersionTuple) -> NewSyntax | None:
        """The newest syntax that this Python lacks. None for a file that is no Python, such as a template."""
        try:
            found = newest_syntax(self._code, oldest)
        except (Unreadable, UnknownEncoding, OverLimit):
            return None
        return None if found and self.compile_error() else found

    @cached_property
    def _compilable(self) -> Lexed:
        """Cut down if the compiler would need too much memory or time."""
        code = self._code
        if code.bracket_depth > limits.BRACKET_DEPTH.maximum:
            code = rewriting.flattened(code)
        tokens = _tokens(code)
        if tokens > limits.CODE_TOKENS.maximum:
            code = rewriting.without_tables(code)
            limits.CODE_TOKENS.enforce(_tokens(code))
        if tokens > limits.NAMESAKES.maximum and _most_functions(code) > limits.NAMESAKES.maximum:
            # The compiler compares each function with all that look like it. A comprehension is one too.
            names = Counter(_FUNCTION_NAME.findall(code.masked))
            limits.NAMESAKES.enforce(max(names.values(), default=0))
        return code

    @cached_property
    def _compile_error(self) -> Invalid | None:
        try:
            _check(self._compilable)
        except Unreadable as error:
            return Invalid(str(error), error.line)
        except (UnknownEncoding, OverLimit):
            pass
        return None


def _tokens(code: Lexed) -> int:
    fields = sum(end - start for string in code.formatted for start, end in string.fields)
    return len(code.masked.encode().translate(None, _ALL_BUT_TOKENS)) + fields


def _most_functions(code: Lexed) -> int:
    """Of one kind. It is quick, and errs only upwards."""
    return max(map(code.masked.count, ("def", "class", "lambda", "for")))


class _TooDeep(OverLimit):
    def __init__(self) -> None:
        super().__init__(limits.CODE_DEPTH.exceeded)


def _compile(text: str, flags: int = 0) -> Any:
    # `catch_warnings` would change what other threads see. This filter matches nothing but our file name.
    with _COMPILING:
        warnings.filterwarnings("ignore", module=_FILENAME)
        try:
            return compile(text, _FILENAME, "exec", flags, dont_inherit=True, optimize=0)
        except (RecursionError, MemoryError):
            raise _TooDeep from None
        except (ValueError, SystemError) as error:
            raise OverLimit(f"Python's own compiler fails on it: {error}") from None


def _compiles(text: str) -> bool:
    try:
        _compile(text)
    except SyntaxError:
        return False
    return True


def _parse(code: Lexed) -> Parsed:
    try:
        return _parse_shallow(code)
    except _TooDeep:
        return _parse_shallow(rewriting.flattened(code))


def _parse_shallow(code: Lexed) -> Parsed:
    text, type_parameters = rewriting.in_old_syntax(code, _compiles)
    try:
        module = _compile(text, ast.PyCF_ONLY_AST)
    except SyntaxError:
        raise Unreadable("its syntax is invalid") from None
    if _is_too_deep(module):
        raise _TooDeep
    parsed = Parsed(module.body, type_parameters)
    if f"{UNKNOWN}(" in text or LAZY in text:
        _Markers(parsed.lazy_imports).visit(module)
    return parsed


def _is_too_deep(module: ast.Module) -> bool:
    level: list[Any] = module.body
    for room in range(limits.CODE_DEPTH.maximum, 0, -1):
        # Each level takes a character, so a short node need not be looked into.
        level = [
            child
            for node in level
            if not hasattr(node, "lineno")
            or node.lineno != node.end_lineno
            or node.end_col_offset - node.col_offset >= room - 2
            for child in ast.iter_child_nodes(node)
        ]
        if not level:
            return False
    return True


class _Markers(ast.NodeTransformer):
    """Takes out what the rewriting left for the compiler to check, and notes the lazy imports."""

    def __init__(self, lazy: set[ast.AST]) -> None:
        self._lazy = lazy
        self._is_marked = False

    def visit_Call(self, node: ast.Call) -> ast.AST:
        return node.func if _is_name(node.func, UNKNOWN) else self.generic_visit(node)

    def visit_Expr(self, node: ast.Expr) -> ast.AST | None:
        self._is_marked = _is_name(node.value, LAZY)
        return None if self._is_marked else self.generic_visit(node)

    def visit_Import(self, node: ast.Import | ast.ImportFrom) -> ast.AST:
        if self._is_marked:
            self._lazy.add(node)
        self._is_marked = False
        return node

    visit_ImportFrom = visit_Import


def _is_name(node: ast.AST, name: str) -> bool:
    return isinstance(node, ast.Name) and node.id == name


def _check(code: Lexed) -> None:
    """Raises `Unreadable` for what no Python compiles."""
    try:
        _check_shallow(code)
    except _TooDeep:
        _check_shallow(rewriting.flattened(code))


def _check_shallow(code: Lexed) -> None:
    if _compiles(rewriting.without_finally(code)[0]):
        return
    # It may only be newer than the host. If not, every host finds the error in the same text.
    code = Lexed(rewriting.in_old_syntax(code, _compiles).text)
    text, added_lines = rewriting.without_finally(code)
    try:
        _compile(text)
    except SyntaxError as error:
        line = max(error.lineno or 1, 1)
        line -= bisect.bisect_right(added_lines, line)
        if not _is_disputed(code, error.msg, line):
            raise Unreadable(_reason(code, error.msg), line) from None
        return
    if LAZY in code.text:
        _check_lazy_imports(_compile(code.text, ast.PyCF_ONLY_AST))


def _check_lazy_imports(module: ast.Module) -> None:
    nodes: list[tuple[Any, bool]] = [(module, True)]
    for node, is_allowed in nodes:
        if _is_name(node, LAZY) and not is_allowed:
            raise Unreadable("a lazy import is in a function, a class or a `try` statement", node.lineno)
        is_allowed &= not isinstance(node, Function | ast.ClassDef | ast.Try | ast.TryStar)
        nodes += ((child, is_allowed) for child in ast.iter_child_nodes(node))


# What some Python from 3.7 on accepts and a host may refuse: the host's message, and code on the same line.
_DISPUTED = (
    ("'yield' inside|used within an annotation|too many statically|Exceeds the limit", ""),
    (
        "outside (?:async )?(?:function|loop)|not properly in loop",
        r"^([ \t]*)(?:if|while) (?:0|False):.*(?:\n\1[ \t].*)*",
    ),
    ("global declaration", r"^([ \t]*)except\b.*(?:\n\1[ \t].*)*\n\1else:.*(?:\n\1[ \t].*)*"),
    ("__debug__", r"\bdel\b|\.__debug__ *[^\s=,]{1,2}="),
    ("__future__|future feature", r"\. *__future__"),
    ("cannot use starred expression", r"\( *\*"),
    ("cannot contain assignment", r"\(\w+\) *="),
    ("illegal target for annotation", r"\(\w+\) *[.\[]"),
    ("rebind comprehension", r"\bfor +\w+\["),
    ("", r"\bif +lambda\b"),
    ("", r"(?s)\bbarry_as_FLUFL\b.*"),
)


def _is_disputed(code: Lexed, message: str, line: int) -> bool:
    if character := re.search(r"character .*U\+(\w+)", message):
        return _may_be_in_later_names(chr(int(character[1], 16)))
    start = sum(len(earlier) + 1 for earlier in code.text.split("\n")[: line - 1])
    end = start + len(code.text[start:].partition("\n")[0])
    return any(
        not pattern
        or any(m.start() <= end and m.end() >= start for m in re.finditer(f"(?m){pattern}", code.masked))
        for words, pattern in _DISPUTED
        if re.search(words, message)
    )


def _may_be_in_later_names(character: str) -> bool:
    return unicodedata.category(character) == "Cn" or character in "\u200c\u200d\u30fb\uff65"


# The hosts word their errors differently, so only those that all of them tell alike are passed on.
_REASONS = {
    "expected ':'": "a colon is missing",
    "expected an indented block": "an indented block is missing",
    "unexpected indent|unindent does not match": "its indentation is wrong",
    "inconsistent use of tabs": "its indentation mixes tabs and spaces",
    "Missing parentheses in call": "it has a statement of Python 2",
    "unicodeescape|invalid \\\\x escape": "a string has an invalid escape",
    "bytes can only contain ASCII": "a bytes literal has a character that is not ASCII",
    "invalid (non-printable )?character": "it has a character that cannot stand in code",
    "__future__ imports must occur": "a `from __future__` import is not at the top",
    "future feature": "`__future__` has no such feature",
    "'(return|yield|yield from)' outside function": "`return` or `yield` is outside a function",
    "outside (of an asynchronous|async) function|'await' outside": "`await` or `async` is outside an `async def`",
    "outside loop|not properly in loop": "`break` or `continue` is outside a loop",
    "duplicate (argument|parameter)": "two parameters have the same name",
    "keyword argument repeated": "a keyword argument is repeated",
    "follows (default argument|parameter with a default)": "a parameter without a default follows one with",
    "positional argument follows": "a positional argument follows a keyword argument",
    r"import \* only allowed": "`import *` is in a function or a class",
    "(global|nonlocal) declaration|no binding for nonlocal": "a `global` or `nonlocal` declaration is invalid",
}


def _reason(code: Lexed, message: str) -> str:
    if "\n>>>>>>> " in code.masked:
        return "it has the markers of a merge conflict"
    return next(
        (reason for words, reason in _REASONS.items() if re.search(words, message)), "its syntax is invalid"
    )


_CYTHON_LINE = re.compile(
    r"(?m)^(?P<indentation>[ \t]*+)(?=\S)(?P<header>(?P<keyword>try|except|finally|if|elif|else)\b.*?:(?!=))?"
    r"[ \t]*+(?P<rest>(?:.*\S)?)"
)
# Cython's own modules exist only while it compiles.
_CYTHON_STATEMENT = re.compile(r"(?:import|from)\b(?! *(?:cython|__future__)\b)(?!.*\bcimport\b)|raise\b")


def parse_cython(data: bytes) -> Parsed | Unread:
    """The imports of a `.pyx` file's top level, with the `try`, `if` and `raise` around them."""
    try:
        code = Source(data)._code
        limits.CODE_TOKENS.enforce(_tokens(code))
        return _parse(Lexed(rewriting.edited(code.text, _cython_edits(code))))
    except (Unreadable, UnknownEncoding, OverLimit) as error:
        return Unread(str(error))


def _cython_edits(code: Lexed) -> list[rewriting.Edit]:
    edits = []
    dropped: int | None = None  # The indentation of the statement whose block is being dropped.
    for line in _CYTHON_LINE.finditer(code.outline):
        indentation = len(line["indentation"])
        start, end = line.span("rest")
        is_clause = indentation == dropped and line["keyword"] in ("elif", "else")
        if dropped is not None and (indentation > dropped or is_clause):
            edits.append(rewriting.Edit(line.start(), end, "\n" * code.text.count("\n", line.start(), end)))
            continue
        dropped = None if line["header"] else indentation
        if line["keyword"] in ("if", "elif"):
            condition = (line.end("keyword"), line.end("header") - 1)
            if not _compiles(f"({code.text[slice(*condition)]})"):
                edits += (
                    rewriting.Edit(condition[0], condition[0], " "),
                    rewriting.unknown(code, *condition),
                )
        if line["rest"] and not (_CYTHON_STATEMENT.match(line["rest"]) and _compiles(code.text[start:end])):
            edits.append(rewriting.unknown(code, start, end))
    return edits
