"""Find a file's import statements."""

import re
import unicodedata
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.python.lexer import decode_leniently, mask

_STATEMENT = (
    r"(?P<statement>(?:from\b(?P<dots>[. \t]*+)(?P<module>[^\s;(]*)[ \t]*)?"
    r"\bimport\b[ \t]*(?P<names>\([^()]*\)|[^\n;:()]*))"
)
_ANY_STATEMENT = rf"[\n;:][ \t\f]*+{_STATEMENT}"
_UNINDENTED_STATEMENT = rf"\n(?=[fi]){_STATEMENT}"  # Found several times faster.
# A line that is indented, or begins a block, or closes a bracket of an earlier line that may have.
_COMPOUND_STATEMENT = re.compile(
    r"\s|(?:async|class|def|elif|else|except|finally|for|if|try|while|with)\b"
    r"|(?!from|import)[^\n(\[{]{0,200}[)\]}]"
)
_EXIT = re.compile(r"\n(?:raise SystemExit\b|(?:sys\.)?exit\()")
_LOGICAL_LINE = re.compile(r"(?:[^(#\\\n]+|\\\n?|#[^\n]*|\((?:[^#)]+|#[^\n]*)*)*")
_COMMENT = r"#[^\n]*"


class Import(NamedTuple):
    """`import module`, or `from module import names`."""

    module: str
    level: int  # The number of leading dots.
    names: tuple[str, ...]
    bound: tuple[str, ...]  # The names that it gives the importer.
    line: int
    conditional: bool  # It is under `try`, `if`, `with`, `def` or the like.


def unconditional_imports(text: str) -> tuple[Import, ...]:
    """Reads the text only as far as the last import that may be one, which is usually near the top."""
    head = text[: _end_of_last_unindented_import(text)]
    code = mask(head).code
    if exit_statement := _EXIT.search(f"\n{code}"):
        code = code[: exit_statement.start()]
    statements = _ANY_STATEMENT if ";" in code else _UNINDENTED_STATEMENT
    return tuple([found for found in _imports_in(code, head, statements) if not found.conditional])


def all_imports(data: bytes) -> tuple[Import, ...]:
    text = decode_leniently(data)
    return tuple(_imports_in(mask(text).code, text))


def apparent_imports(data: bytes) -> tuple[Import, ...]:
    """Much quicker than `all_imports`, but it counts the examples in docstrings too, and has no lines."""
    text = decode_leniently(data)
    statements = []
    end = 0
    while (keyword := text.find("import", end)) >= 0:
        line_start = max(_start_of_line(text, keyword), end)
        end = max(_end_of_statement(text, line_start), keyword + 1)
        statements.append(text[line_start:end])
    code = re.sub(_COMMENT, "", "\n".join(statements)).replace("\\\n", " ")
    return tuple(_imports_in(code, text=""))


def _end_of_last_unindented_import(text: str) -> int:
    line_start = len(text)
    while (keyword := text.rfind("import", 0, line_start)) >= 0:
        line_start = _start_of_line(text, keyword)
        if text.startswith(("import", "from"), line_start):
            return _end_of_statement(text, line_start)
        if text[line_start] not in " \t#" and ";" in text[line_start:keyword]:
            return _end_of_statement(text, line_start)
    return 0


def _start_of_line(text: str, offset: int) -> int:
    """A backslash joins two lines into one."""
    start = text.rfind("\n", 0, offset) + 1
    while text.endswith("\\\n", 0, start):
        start = text.rfind("\n", 0, start - 1) + 1
    return start


def _end_of_statement(text: str, line_start: int) -> int:
    line = _LOGICAL_LINE.match(text, line_start)
    return line.end() if line else len(text)


def _imports_in(code: str, text: str, statements: str = _ANY_STATEMENT) -> Iterator[Import]:
    """`code` is the masked `text`."""
    code = f"\n{code}"  # So offsets in it are one more than those in `text`.
    line, counted_to = 1, 0
    line_start = 1
    for match in re.finditer(statements, code):
        start = match.start("statement")
        line += text.count("\n", counted_to, start - 1)
        line_start = code.rfind("\n", counted_to, start) + 1 or line_start
        counted_to = start - 1
        conditional = _COMPOUND_STATEMENT.match(code, line_start) is not None

        dots, module, listed = match.group("dots", "module", "names")
        if not match[0].isascii():
            # As Python does with every identifier.
            module, listed = (unicodedata.normalize("NFKC", part or "") for part in (module, listed))
        # Each is a name, or a name followed by `as` and another.
        clauses = [words for clause in listed.strip("()").split(",") if (words := clause.split())]
        if dots is None:
            for words in clauses:
                yield Import(words[0], 0, (), (words[-1].partition(".")[0],), line, conditional)
        elif clauses:
            names = tuple([words[0] for words in clauses])
            bound = tuple([words[-1] for words in clauses])
            yield Import(module, dots.count("."), names, bound, line, conditional)
