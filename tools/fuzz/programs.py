"""Packages of valid Python that give every modelled operation the wrong kinds of value. They are never run."""

import re
import textwrap

from wheelaudit.imports.library.calls import FUNCTIONS, LOADING_METHODS, METHODS, STRING_METHODS
from wheelaudit.policy import stdlib

_DEEPEST = 4
_MODULES = ("demo/__init__.py", "demo/a.py", "demo/b/__init__.py", "demo/b/c.py")
_FUNCTIONS = sorted(FUNCTIONS)
_STANDARD = sorted(
    {name.rpartition(".")[0] for name in FUNCTIONS if stdlib.is_standard(name.rpartition(".")[0])}
)
_NAMES = ["a", "b", "c", "f", "x", "y", "__all__", "__path__", "__name__", "__package__", "__getattr__"]

# Each capital letter in braces stands for one of its own choices. The first choice of each leads no deeper.
_CHOICES = {
    "N": _NAMES,
    "A": [
        *_NAMES,
        "__dict__",
        "__file__",
        "parent",
        "parents",
        "name",
        "origin",
        "major",
        "version_info",
        "path",
    ],
    "F": _FUNCTIONS,
    "M": sorted({name for _, name in METHODS} | STRING_METHODS | LOADING_METHODS),
    "I": ["demo", "demo.a", "demo.b", "demo.b.c", "demo.gone", "base", "gone", "os", "tomllib", "winreg"],
    "O": ["+", "-", "%", "|", "&", "/", ">>", "==", "<", ">=", "in", "not in", "is", "is not", "and", "or"],
    "E": [
        *(
            "__file__",
            "None",
            "True",
            "0",
            "-1",
            "3",
            "1.5",
            "b'a'",
            "''",
            "'.'",
            "'..'",
            "'%s'",
            "'{}'",
            "'*'",
        ),
        *(
            "'{N}'",
            "'{I}'",
            "'data.txt'",
            "'/'",
            "{N}",
            "{N}",
            "{N}",
            "{F}",
            "int",
            "globals()",
            "ImportError",
        ),
        *(
            "sys.version_info",
            "sys.platform",
            "sys.modules",
            "sys.path",
            "os.environ",
            "pathlib.Path(__file__)",
        ),
        *("{F}()", "{F}({E})", "{F}({E}, {E})", "{F}({E}, {E}, {E})", "{F}({E}, name={E})", "{F}(*{E})"),
        *("({E}).{M}()", "({E}).{M}({E})", "({E}).{M}({E}, {E})", "({E}).{A}", "{N}({E})", "{N}(x={E})"),
        *(
            "({E} {O} ({E}))",
            "(not {E})",
            "({E})[{E}]",
            "({E})[{E}:{E}]",
            "[{E}, *({E})]",
            "({E}, {E})",
            "[]",
        ),
        *(
            "{{E}: {E}}",
            "({E} if {E} else {E})",
            "[{E} for z in {N}]",
            "(x := {E})",
            "(lambda: {E})",
            "f'{{N}}'",
        ),
    ],
    "S": [
        *("pass", "{E}", "{E}", "{N} = {E}", "{N} = {E}", "{N} += {E}", "{N}: {N} = {E}", "{N}, *{N} = {E}"),
        *("({E}).{A} = {E}", "({E})[{E}] = {E}", "del {N}", "del ({E})[{E}]", "assert {E}", "raise {E}"),
        *(
            "import {I}",
            "import {I} as {N}",
            "from {I} import {N}",
            "from . import {N}",
            "from .. import {N}",
        ),
        *("if {E}:{B}", "if {E}:{B}else:{B}", "for {N} in {E}:{B}", "while {E}:{B}", "with {E} as {N}:{B}"),
        *("for {N} in {E}:{B}    if {E}: break\nelse:{B}", "try:{B}except {E}:{B}", "try:{B}finally:{B}"),
        *("def {N}(x={E}):{B}    return {E}", "@{E}\ndef {N}():{B}", "class {N}({E}):{B}"),
    ],
    "T": ["{S}", "{S}", "{S}", "from {I} import *"],
}
_BLANK = re.compile(r"\{([A-Z])\}")


def package_from(data):
    """Each byte makes one choice."""
    numbers = iter(data)

    def fill(template, depth):
        return _BLANK.sub(lambda blank: choose(blank[1], depth + 1), template)

    def choose(letter, depth):
        if letter == "B":
            return textwrap.indent(fill("\n{S}\n{S}\n", depth - 1), "    ")
        choices = _CHOICES[letter]
        number = 0 if depth > _DEEPEST and letter in "ES" else next(numbers, 0)
        return fill(choices[number % len(choices)], depth)

    start = f"import sys, {', '.join(_STANDARD)}\n"
    members = {name: start + fill("{T}\n" * 8, depth=-1) for name in _MODULES}
    return members | {"demo/data.txt": ""}
