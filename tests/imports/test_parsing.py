"""From bytes to a tree, and what no Python compiles. The CPythons on this machine are the judges."""

import ast
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import wheelaudit
from support.importing import interpreters
from support.syntax import CASES, ORDINARY, REFUSED, ask, compiled_by, mutants
from wheelaudit import limits
from wheelaudit.imports.parsing import Invalid, Parsed, Source, Unread, parse_cython
from wheelaudit.imports.rewriting import UNKNOWN


def source(content):
    return Source(content.encode() if isinstance(content, str) else content)


def unparsed(statements):
    return "\n".join(map(ast.unparse, statements))


def pythons(oldest):
    return sorted(minor for minor in interpreters() if minor >= oldest)


@pytest.mark.parametrize("text", [text for _, text in CASES] + ORDINARY)
def test_what_some_python_takes_is_parsed(text):
    assert source(text).compile_error() is None
    assert isinstance(source(text).parse(), Parsed)


@pytest.mark.parametrize(("content", "line", "reason"), REFUSED, ids=lambda value: str(value)[:24])
def test_what_no_python_compiles(content, line, reason):
    error = source(content).compile_error()
    assert reason in error.reason
    assert error.line == line
    assert source(content).newest_syntax((3, 8)) is None


def test_real_interpreters_refuse_the_same():
    texts = [content for content, _, _ in REFUSED if isinstance(content, str) and len(content) < 100]
    assert not any(compiled_by(texts, pythons(8)))


def test_changed_code_gets_the_verdict_of_real_interpreters():
    minors = pythons(8)
    # The names of characters grow with Unicode, so an unknown one is let pass.
    texts = [text for text in mutants(seed=1, count=1500) if "\\N{" not in text or "\\N{DIGIT ONE}" in text]
    verdicts = dict(zip(texts, compiled_by(texts, minors), strict=True))
    assert 200 < sum(map(bool, verdicts.values())) < len(verdicts) - 200
    missed = []
    for text, accepting in verdicts.items():
        if accepting:
            assert source(text).compile_error() is None, text
            assert isinstance(source(text).parse(), Parsed), text
        elif not source(text).compile_error() and not source(text).newest_syntax((3, minors[-1])):
            missed.append(text)
    assert len(missed) <= 2, missed  # Versions that are not installed may take these.


ANSWERS = f"""
import json, sys
sys.path.insert(0, {str(Path(wheelaudit.__file__).parents[1])!r})
from wheelaudit.imports.parsing import Source
sources = [Source(text.encode()) for text in json.load(sys.stdin)]
print(json.dumps([[source.compile_error() is None, source.newest_syntax((3, 8))] for source in sources]))
"""


@pytest.mark.parametrize("minor", range(11, 16))
def test_every_host_gives_the_same_answers(minor):
    if minor not in interpreters() or minor == sys.version_info.minor:
        pytest.skip(f"Python 3.{minor} is not installed beside this one")
    texts = [text for _, text in CASES] + list(mutants(seed=2, count=300))
    assert ask(minor, ANSWERS, texts) == ask(sys.version_info.minor, ANSWERS, texts)


@pytest.mark.parametrize(
    "content",
    [
        b"\xef\xbb\xbfimport a\nb = '\xc3\xa9'\n",
        b"import a\r\nb = '\xc3\xa9'\r\n",
        b"import a\rb = '\xc3\xa9'",
        b"# coding: latin-1\nimport a\nb = '\xe9'\n",
        b"import a  # caf\xe9\nb = '\xc3\xa9'\n",
        b"# Ends in C:\\\nimport a\nb = \\\n  '\xc3\xa9'\n",
    ],
)
def test_encodings_and_line_ends(content):
    assert unparsed(Source(content).parse().body) == "import a\nb = '\xe9'"


def test_a_codec_that_a_package_must_register_is_not_judged():
    content = source("# coding: future_fstrings\nprint 'a'\n")
    assert isinstance(content.parse(), Unread)
    assert content.compile_error() is None


FUNCTIONS = '''\
class A:
    @b
    def f(self, c=(lambda: 1),
          ) -> "d:":  # e:
        """Text.
import g
"""
        h = [
1]
# A comment at the margin.
        return h
    i = 1
    async def j(self): return 2
import k
'''


def test_bodies_are_cut_out_and_parsed_on_demand():
    parsed, whole = source(FUNCTIONS).parse(), ast.parse(FUNCTIONS)
    assert [statement.lineno for statement in parsed.body] == [1, 14]
    for ours, real in zip(parsed.body[0].body, whole.body[0].body, strict=True):
        assert ours.lineno == real.lineno
        if hasattr(real, "args"):
            assert unparsed(ours.body) == UNKNOWN
            body = parsed.source_of(ours).parse()
            assert unparsed(body) == unparsed(real.body)
            assert body[-1].lineno == real.body[-1].lineno


def test_this_package_parses_to_the_real_top_level():
    for path in sorted(Path(wheelaudit.__file__).parent.glob("[bir]*/*.py")):
        whole = ast.parse(path.read_bytes())
        for node in ast.walk(whole):
            if isinstance(node, ast.FunctionDef):
                node.body = [ast.Expr(ast.Name(UNKNOWN))]
        assert unparsed(Source(path.read_bytes()).parse().body) == unparsed(whole.body), path


def test_new_syntax_keeps_its_meaning_and_its_lines():
    text = "import a\nlazy import b\nclass C[T,\n  *U]: pass\ntype D = (\n  e)\nf = t'{g}'\nimport h\n"
    parsed = source(text).parse()
    eager, lazy, generic, alias, template, last = parsed.body
    assert [node in parsed.lazy_imports for node in (eager, lazy, last)] == [False, True, False]
    assert parsed.type_parameters[generic.lineno] == ("T", "U")
    assert unparsed([alias, template]) == f"D = {UNKNOWN}\nf = {UNKNOWN}"
    assert last.lineno == 8


@pytest.mark.parametrize(
    "text",
    [
        "a = " + "+".join("1" * 20_000),
        "a = " + "-" * 20_000 + "1",
        "a = " + "[" * 150 + "]" * 150,
        "a = b" + ".c()" * 5000,
        "if a: pass\n" + "elif b: pass\n" * 3000 + "else: pass",
        "a = {" + "1: 'b', " * 200_000 + "}",
        "def f():\n"
        + "".join(f"{' ' * n}try: return\n{' ' * n}finally:\n" for n in range(1, 19))
        + " " * 19
        + "a",
    ],
    ids=lambda text: text[:16],
)
def test_what_follows_a_deep_or_long_part_is_still_read(text):
    whole = source(f"{text}\nimport last\n")
    assert whole.compile_error() is None
    assert unparsed(whole.parse().body[-1:]) == "import last"
    assert source(f"{text}\nreturn\n").compile_error().line == text.count("\n") + 2


@pytest.mark.parametrize(
    ("limit", "unit"),
    [
        (limits.SOURCE_SIZE, "#"),
        (limits.CODE_TOKENS, "a\n"),
        (limits.NAMESAKES, "lambda: 0\n"),
        (limits.STRING_NESTING, 'f"{'),
    ],
    ids=lambda value: str(value)[:40],
)
def test_a_file_past_a_limit_is_unread_and_says_which(limit, unit):
    content = source(unit * (limit.maximum + 1))
    assert limit.subject in content.parse().reason
    assert isinstance(content.parse(), Unread)
    assert content.compile_error() is None


def test_a_cython_file_gives_the_imports_of_its_top_level():
    text = b"""\
# cython: language_level=3
import cython, os
cimport numpy as cnp
from libc.math cimport sqrt
from . import (a,
    b)
cdef extern from "x.h":
    int f(int *p)
try:
    import c
except ImportError:
    c = <object>NULL
IF UNAME_SYSTEM == "Windows":
    import d
cdef class E:
    def f(self):
        import g
import h
"""
    body = parse_cython(text).body
    imports = [
        node for top in body for node in ast.walk(top) if isinstance(node, ast.Import | ast.ImportFrom)
    ]
    assert [(node.lineno, node.names[0].name) for node in imports] == [(5, "a"), (10, "c"), (18, "h")]
    assert any(isinstance(node, ast.Try) for node in body)


PIECES = [*"'\"ftr{}()[]\\\n#:;= .,*\0\xe9a", '"""', "coding:", ":=", "\n "]
PIECES += [f"{word} " for word in ("import", "from", "type", "except", "def", "lazy", "for", "if", "finally")]


@given(st.lists(st.sampled_from(PIECES)).map("".join))
def test_any_text_gets_an_answer(text):
    data = text.encode("latin-1")
    content = Source(data)
    for fact in (content.compile_error(), content.newest_syntax((3, 4))):
        assert fact is None or 1 <= fact.line <= text.count("\n") + 1
    assert isinstance(content.parse(), Parsed | Invalid | Unread)
    assert isinstance(parse_cython(data), Parsed | Unread)
