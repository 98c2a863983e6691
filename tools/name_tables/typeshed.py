"""The names that typeshed, as mypy bundles it, gives a standard module on one version and system."""

import ast
import functools
from pathlib import Path
from types import SimpleNamespace

import mypy

STUBS = Path(mypy.__file__).parent / "typeshed" / "stdlib"
OLDEST_MINOR = 10  # The stubs have no guards for older Pythons.
_PLATFORMS = {"linux": "linux", "macos": "darwin", "windows": "win32"}


@functools.cache
def names(module, minor, system):
    """Without the stub's own imports, and the classes that it marks as made up."""
    version = (3, max(minor, OLDEST_MINOR), 99)
    scope = {"sys": SimpleNamespace(platform=_PLATFORMS[system], version_info=version)}
    found = set()
    for statement in _taken(_statements(module), scope):
        match statement:
            case ast.FunctionDef(name) | ast.AsyncFunctionDef(name) | ast.ClassDef(name):
                if "type_check_only" not in map(ast.unparse, statement.decorator_list):
                    found.add(name)
            case ast.AnnAssign(ast.Name(name)) | ast.Assign([ast.Name(name)]):
                found.add(name)
            case ast.ImportFrom(source, [ast.alias("*")], level):
                absolute = f"{module}.{source}" if level else source
                found.update(name for name in names(absolute, minor, system) if not name.startswith("_"))
            case ast.Import() | ast.ImportFrom():
                found.update(alias.name for alias in statement.names if alias.asname == alias.name)
    return frozenset(found)


@functools.cache
def _statements(module):
    path = STUBS.joinpath(*module.split("."))
    stub = path / "__init__.pyi" if path.is_dir() else path.with_suffix(".pyi")
    return ast.parse(stub.read_bytes()).body if stub.exists() else []


def _taken(statements, scope):
    for statement in statements:
        if isinstance(statement, ast.If):
            holds = eval(ast.unparse(statement.test), scope)
            yield from _taken(statement.body if holds else statement.orelse, scope)
        else:
            yield statement
