"""Which names a module may define."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.python.code import Code
from wheelaudit.python.hooks import first_handover
from wheelaudit.python.imports import Import
from wheelaudit.python.lexer import UnknownEncoding, Unreadable, decode, decode_leniently, mask
from wheelaudit.python.scopes import running_code

# Few distributions need these, so they are compiled on first use.
_PLAIN_DEFINITION = r"\n(?:(?:async def|def|class) (\w+)|(\w++) ?(?::[^\n=]*)?=)"
_MODULE_GETATTR = r"def __getattr__\(\w+(?:: \w+)?\)"  # With one parameter, it is no method.
_COMPUTED_NAMES = (
    r"\bglobals *\( *\)|\bmodules *(?:\[|\.get\() *__(?:name|package)__"
    r"|\b(?:global_enum|_convert_|f_globals)\b"
)
_COMPUTED_LOCALS = r"\b(?:locals|vars) *\( *\)|(?<![\w.])exec *\("
_MAIN_GUARD = r"""if __name__ *== *(["'])__main__\1 *:"""
_IS_MAIN = "__is_main__"  # Stands for that test, since the syntax tree has only empty strings.
_HARMLESS_CALLEES = frozenset({"all", "log", "logger", "logging", "os", "print", "sys", "warnings"})


class Namespace(NamedTuple):
    """The names that a module may define, on any of its branches."""

    names: frozenset[str]
    from_imports: tuple[Import, ...]  # What these bind is not in `names`.
    calls_for_effect: bool  # What it calls may add names to it.


def apparent_names(data: bytes) -> frozenset[str]:
    """The names that it plainly seems to define. Quick, but neither complete nor sure."""
    text = "\n" + decode_leniently(data)
    names = {defined or assigned for defined, assigned in re.findall(_PLAIN_DEFINITION, text)}
    if re.search(_MODULE_GETATTR, text):
        names.add("__getattr__")
    return frozenset(names)


def defines_function(data: bytes, name: str) -> bool:
    """Whether it has an unindented `def` of this name. Much quicker than `namespace`."""
    return f"\ndef {name}(" in "\n" + mask(decode_leniently(data)).code


def namespace(data: bytes) -> Namespace | None:
    """None if it may define any name."""
    try:
        code = Code(re.sub(_MAIN_GUARD, f"if {_IS_MAIN}:", decode(data)))
        if _computes_names(code.masked):
            return None
        tree = code.parse()
    except (UnknownEncoding, Unreadable):
        return None
    if tree is None:
        return None

    names = set()
    from_imports = []
    calls_for_effect = False
    for node in _module_scope(tree):
        calls_for_effect = calls_for_effect or _calls_for_effect(node)
        if isinstance(node, ast.ImportFrom):
            imported = tuple(alias.name for alias in node.names)
            bound = tuple(alias.asname or alias.name for alias in node.names)
            from_imports.append(Import(node.module or "", node.level, imported, bound, node.lineno, False))
        else:
            names.update(_bound_by(node))
    if "global" in code.masked:
        for node in ast.walk(tree):
            if isinstance(node, ast.Global):
                names.update(node.names)
    return Namespace(frozenset(names), tuple(from_imports), calls_for_effect)


def _computes_names(code: str) -> bool:
    if re.search(_COMPUTED_NAMES, code) or re.search(_COMPUTED_LOCALS, running_code(code)):
        return True
    return first_handover(code) is not None


def _calls_for_effect(node: ast.AST) -> bool:
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return False
    callee: ast.AST = node.value
    while isinstance(callee, ast.Call | ast.Attribute):
        callee = callee.func if isinstance(callee, ast.Call) else callee.value
    return not (isinstance(callee, ast.Name) and callee.id.strip("_").lower() in _HARMLESS_CALLEES)


def _module_scope(tree: ast.Module) -> Iterator[ast.AST]:
    """Every node but those inside functions and classes, and those that run only in the main program."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        yield node
        if isinstance(node, ast.If) and isinstance(node.test, ast.Name) and node.test.id == _IS_MAIN:
            pending += node.orelse
        elif not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            pending += ast.iter_child_nodes(node)


def _bound_by(node: ast.AST) -> list[str]:
    match node:
        case ast.Name(id=name, ctx=ast.Store()):
            return [name]
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return [name]
        case ast.MatchAs(name=str(name)) | ast.MatchStar(name=str(name)) | ast.MatchMapping(rest=str(name)):
            return [name]
        case ast.Import(names=aliases):
            return [alias.asname or alias.name.partition(".")[0] for alias in aliases]
    return []
