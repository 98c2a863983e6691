"""Search the modules that no import is sure to reach for syntax that is too new."""

import functools
import re
from typing import NamedTuple

from wheelaudit import limits
from wheelaudit.imports.layout import DEVELOPMENT_SCRIPTS, is_auxiliary, is_test, is_vendored
from wheelaudit.python.graph import ModuleGraph
from wheelaudit.python.lexer import decode_leniently
from wheelaudit.python.survey import new_syntax
from wheelaudit.python.syntax import NewSyntax
from wheelaudit.python.tree import Module, lineage, parent_of
from wheelaudit.words import VersionTuple

_NAMED_FOR_A_PYTHON = r"(?:py|python|cp)_?3|(?:^|[._])3_?\d\d?(?:$|[._])|pep_?\d{3}"
_VERSION_TEST = (
    r"version_info|hexversion|python_version|\b_*(?:IS_)?PY(?:THON)?_?\w*\d|(?i:py(?:thon)?_?ver)|SyntaxError"
)


class Search(NamedTuple):
    found: list[tuple[Module, NewSyntax]]
    skipped: list[Module]  # Past the limit.


def search_unreached(graph: ModuleGraph, oldest: VersionTuple) -> Search:
    """Covers the distribution's own code, less what it imports only behind a test of Python's version."""
    search = Search(found=[], skipped=[])
    size = 0
    holds_own_code = functools.cache(functools.partial(_holds_own_code, graph))
    for module in graph.source_modules:
        if module.name in graph.reached or module.name in DEVELOPMENT_SCRIPTS:
            continue
        if not holds_own_code(module.package) or is_test(module.name.rpartition(".")[2]):
            continue
        size += module.source.size if module.source else 0
        if module.source is None or size > limits.UNREACHED_SOURCES_SIZE.maximum:
            search.skipped.append(module)
        elif (syntax := module.source.fact(new_syntax, oldest)) and not _is_guarded(graph, module.name):
            search.found.append((module, syntax))
    return search


def _holds_own_code(graph: ModuleGraph, package: str) -> bool:
    path = f"{package.replace('.', '/')}/__init__.py"
    if is_auxiliary(path) or is_vendored(path):
        return False
    # Inside a package, a folder with no `__init__` usually holds data.
    for parent in filter(None, map(graph.tree.find, lineage(package))):
        if parent.kind == "namespace" and not graph.tree.is_shared_namespace(parent.name):
            return False
    return True


def _is_guarded(graph: ModuleGraph, name: str) -> bool:
    """Whether the way to this module leads through a test of Python's version."""
    pending, seen = [name], {name}
    while pending:
        current = pending.pop()
        if re.search(_NAMED_FOR_A_PYTHON, current.partition(".")[2]):
            return True
        earlier = [parent_of(current)]
        for importer, statement in graph.importers_of(current):
            if current in lineage(importer.name):
                continue
            if not statement.conditional:
                earlier.append(importer.name)
            elif importer.source and importer.source.fact(_tests_version):
                return True
        for module in earlier:
            if module and module not in seen and module not in graph.reached:
                seen.add(module)
                pending.append(module)
    return False


def _tests_version(data: bytes) -> bool:
    return re.search(_VERSION_TEST, decode_leniently(data)) is not None
