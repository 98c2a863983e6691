"""Imports that stand under `try` or `if`, and that a package still cannot do without."""

import ast
import re
from collections.abc import Iterator, Sequence

from wheelaudit.python.code import Code
from wheelaudit.python.graph import ModuleGraph, modules_run_by
from wheelaudit.python.imports import Import
from wheelaudit.python.lexer import Unreadable, decode_leniently

# A flag that is set only while the package is being built: `if __NUMPY_SETUP__: ... else: <all the rest>`.
_BUILD_FLAG = re.compile(r"_+[A-Z]+_SETUP_+")


def is_essential(graph: ModuleGraph, name: str) -> bool:
    """Whether importing a top-level package fails if importing this module does."""
    seen = {name}
    waiting = [name]
    while waiting:
        needed = waiting.pop()
        if needed in graph.reached:
            return True
        for importer in dict.fromkeys(module for module, _ in graph.importers_of(needed)):
            if importer.name in seen or not importer.source:
                continue
            statements = importer.source.fact(_essential_imports)
            if any(needed in modules_run_by(statement, importer) for statement in statements):
                seen.add(importer.name)
                waiting.append(importer.name)
    return False


def _essential_imports(data: bytes) -> tuple[Import, ...]:
    try:
        tree = Code(decode_leniently(data)).parse()
    except Unreadable:
        return ()
    return tuple(_imports_in(tree.body)) if tree else ()


def _imports_in(block: Sequence[ast.stmt]) -> Iterator[Import]:
    for node in block:
        match node:
            case ast.Import():
                for alias in node.names:
                    yield Import(alias.name, level=0, names=(), bound=(), line=node.lineno, conditional=False)
            case ast.ImportFrom():
                names = tuple(alias.name for alias in node.names)
                yield Import(
                    node.module or "", node.level, names, bound=(), line=node.lineno, conditional=False
                )
            case ast.Try() if all(isinstance(handler.body[-1], ast.Raise) for handler in node.handlers):
                yield from _imports_in([*node.body, *node.orelse, *node.finalbody])
            case ast.If(test=ast.Name(id=flag)) if _BUILD_FLAG.fullmatch(flag):
                yield from _imports_in(node.orelse)
