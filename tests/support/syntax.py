"""Samples of Python's syntax, changes to them, and what real interpreters say of each."""

import json
import random
import re
import subprocess

from support.importing import interpreters

MATCH = "match 1:\n    case 1:\n        pass\n"
ALWAYS = 4

# By the first minor version of Python 3 that compiles them.
SAMPLES = {
    ALWAYS: [
        "match = type = case = lazy = 1\nmatch[0]\nmatch (1)\nmatch -1\ntype in [1]\ntype (a)[0] = 1",
        "'x := 1'  # y := 2",
        f'"""\n{MATCH}type A = int\ndef f[T](a, /): pass\nexcept* A, B:\n"""',
        "with (a), (b) as c: pass\nwith (a) as b: pass",
        "a[b * c], a[(lambda *b: 1)()], a[lambda b, *c: 1], a[1:-1] / 2",
        "for a, *b in c: pass\ndef f():\n    return a * b, lambda a, *b: 1",
        "@a.b(c[0])\n@d  # e[0]\ndef f(a, *b, c: int = 1) -> int: pass",
        "try: pass\nexcept (A, B) as e: a, b = c\nelse: x = 1",
        "a = b if'f'else't'\nc = ' f\"{d[\"e\"]}\" t\"'",
        "from pytz.lazy import a\nx_1_000 = {\n  a: b,\n}",
    ],
    5: ["async def f(): pass"],
    6: [
        "a = f'{b}'",
        "a: int = 1",
        "a = 1_000",
        "a = f'{b:=5} {c!r:>{d}} {e == 1} {g != 2} {h:#x} {{i=}} \\N{DIGIT ONE} {j:\\x20>5}'",
        "a = f\"{b['c']} {'#'}\" + f'''{b['c']}\n{d +\n1}''' + rf'\\{e}\\N{g}'",
    ],
    7: ["from __future__ import annotations", "from __future__ import (\n  division,\n  annotations,\n)"],
    8: [
        "if (a := 1): pass",
        "a[(b := 1)], {(c := 1)}",
        "def f(a, /, b): pass",
        "def f(\n  a,\n  /,\n): pass",
        "a = lambda b, /: 1",
        "a = f'{b=}'",
        "a = F'{b = !r:>5}'",
        "def f():\n    return 1, *a",
        "def f():\n    a: int = yield",
    ],
    9: [
        "@a[0]\ndef f(): pass",
        "@a(1).b\ndef f(): pass",
        "with (a as b, c as d): pass",
        "with (\n  a() as b,\n): pass",
        "for a in *b, *c: pass",
        "{a := 1}",
    ],
    10: [MATCH, "def f():\n\tmatch (a,\n b):  # c\n\t\tcase [*d]: pass", "a[b := 1]"],
    11: [
        "try: pass\nexcept* A: pass",
        "a[*b]",
        "a: B[int, *C]",
        "def f(*a: *B): pass",
        "def f(*\n  a : *B): pass",
    ],
    12: [
        "type A = int",
        "class C:\n    type A[T] = list[T]",
        "def f[T: int, *U](a=1): pass",
        "class A[T](B): pass",
        'a = f"{b["c"]}"',
        "a = rf'{b['c']}'",
        "a = f\"{'\\n'.join(b)}\"",
        'a = f"{b +\n c}"',
        'a = f"""{b  # "c\n}"""',
        'a = f"{b:{c:{d}}}"',
        'a = f"{b!r }"',
        'a = f"{b!r :>5}"',
        'a = f"{f"{f"{1}"}"}"',
    ],
    13: ["def f[T = int](): pass", "type A[\n  T: list[int] = B,\n] = T", "class A[**P = ...]: pass"],
    14: ["a = t'{b}'", 'a = Rt"""b"""', "try: pass\nexcept A, B: pass", "try: pass\nexcept* a.A, B,: pass"],
    15: [
        "lazy import a.b, c",
        "if a: lazy from . import (b,\n  c as d)",
        "[*a for a in b]",
        "{**a for a in b if a}, {*a for a in b}",
        "f(*a for a in b)",
        "async def f():\n    return (*a async for a in b)",
        "match a:\n    case +1 | [+2.0]: pass",
    ],
}
CASES = [(minor, f"{text}\n") for minor, texts in SAMPLES.items() for text in texts]

ORDINARY = [
    """\
from __future__ import annotations
import os.path as p, sys
from . import (a, b as c)
@d.e(1)
class A(B, metaclass=M):
    "Text."
    x: int = 0x1F
    def f(self, a, b=1, *c, d, **e) -> None:
        global g
        for g in range(3):
            if g: continue
            elif not g: break
        else: return {**e, 'k': [*c]}
""",
    """\
async def f(a):
    b = 1
    def g():
        nonlocal b
        b += yield from a
    async with a as c, d:
        return [await e async for e in c if e], lambda x=1, *y: x if y else -x
""",
    """\
try:
    del a[1:2, ...], b.c
except (A, B) as e:
    raise C(f"{e!r:>{w}} {{x}}", b'\\x00', r'\\d' "\\N{DIGIT ONE}") from None
except:
    assert a < b <= c, 1.5e3j
finally:
    while a: a, *b = c @ d, e ** -f  # Why.
""",
    """\
match a, b:
    case A(x, y=1) | {"k": [x, *_]} if x: pass
    case {"a": -1 + 2j, **rest}: pass
    case (None as c, d.e): pass
    case _: pass
""",
]

# What no Python compiles, with the line and some words of the reason.
REFUSED = [
    ("a = 1\nprint 'b'\n", 2, "Python 2"),
    ("class A(B)\n    pass\n", 1, "colon is missing"),
    ('"""A\nB"""\ndef f():\nreturn\n', 4, "indented block is missing"),
    ("if a:\n\tb\n        c\n", 3, "tabs and spaces"),
    ("a = (\n", 1, "never closed"),
    ("a = 1\nb = 'c\n", 2, "never closed"),
    ("<<<<<<< HEAD\na = 1\n=======\n>>>>>>> other\n", 1, "merge conflict"),
    (b"a = 1\n\nb = 'caf\xe9'\n", 3, "not UTF-8"),
    (b"# coding: ascii\n# caf\xe9\n", 1, "not ascii"),
    (b"\xef\xbb\xbf# coding: latin-1\n", 1, "byte order mark"),
    ("a = 1\n".encode("utf-16"), 1, "UTF-16"),
    ("a = " + "(" * 5000 + ")" * 5000, 1, "nested too deeply"),
    ("a = \u201cb\u201d\n", 1, "cannot stand in code"),
    ('a = "C:\\Users"\n', 1, "invalid escape"),
    ('a = b"\xe9"\n', 1, "not ASCII"),
    ('a = f"{}"\n', 1, "invalid"),
    ('a = f"""{ # b\n}"""\n', 1, "invalid"),
    ("a = 1\nfrom __future__ import annotations\n", 2, "not at the top"),
    ("def f():\n    await g()\n", 2, "outside an `async def`"),
    ("def f(a, a): pass\n", 1, "same name"),
    ("def f(a=1, b): pass\n", 1, "without a default"),
    ("f(a=1, a=2)\n", 1, "repeated"),
    ("return 1\n", 1, "outside a function"),
    ("try: pass\nfinally: pass\ntry: pass\nfinally:\n    break\n", 5, "outside a loop"),
    ("def f():\n    nonlocal a\n", 2, "`nonlocal`"),
    ("def f():\n    from a import *\n", 2, "`import *`"),
    ("type A = int\ndef f[T](a):\n    return = 1\n", 3, "invalid"),
    ("def f[T, T](): pass\n", 1, "type parameter"),
    ("class A[T)(B): pass\n", 1, "type parameter"),
    ("type A = int,\n", 1, "invalid"),
    ("a = t'{b}' 'c'\n", 1, "template string"),
    ("a = t'{await b}'\n", 1, "`await`"),
    ("def f():\n    lazy import a\n", 2, "lazy import"),
    ("lazy from a import *\n", 1, "invalid"),
    ("a[*b for b in c]\n", 1, "invalid"),
    ("[**a for a in b]\n", 1, "invalid"),
]

_TOKEN = re.compile(r"\w+|\n *|\*\*|:=|\S| +")
_EXTRA = [*"()[]{},:;=*.@\\'\"#!\t", "\n", "\n    ", "**", ":=", "\\\n", "f", "t", "b", "_", "1"]
_KEYWORDS = "as async await class def for if import in lambda lazy not return type yield"
_EXTRA += [f" {word} " for word in _KEYWORDS.split()]


def mutants(seed, count, texts=None):
    """Texts with one or two tokens dropped, doubled, replaced or added."""
    chance = random.Random(seed)
    texts = texts or [text for _, text in CASES] + ORDINARY * 10
    for _ in range(count):
        tokens = _TOKEN.findall(chance.choice(texts))
        for _ in range(chance.choice((1, 1, 2))):
            at, other = chance.randrange(len(tokens)), chance.choice(chance.choice((tokens, _EXTRA)))
            tokens[at] = chance.choice(("", tokens[at] * 2, other, other + tokens[at]))
        yield "".join(tokens)


_COMPILES = """
import json, sys
def compiles(text):
    try:
        return bool(compile(text.encode(), "", "exec"))
    except (SyntaxError, ValueError, SystemError):
        return False
print(json.dumps([compiles(text) for text in json.load(sys.stdin)]))
"""


def ask(minor, program, texts):
    """What this program prints, as JSON, when that Python gives it the texts."""
    command = [interpreters()[minor], "-B", "-W", "ignore", "-c", program]
    done = subprocess.run(command, input=json.dumps(texts), capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def compiled_by(texts, minors):
    """For each text, those of these Pythons that compile it."""
    answers = {minor: ask(minor, _COMPILES, texts) for minor in minors}
    return [[minor for minor in minors if answers[minor][number]] for number in range(len(texts))]
