"""Which names a module may define, and what it may do to the import system."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.python.code import Code
from wheelaudit.python.imports import Import
from wheelaudit.python.lexer import UnknownEncoding, Unreadable, decode, decode_leniently, mask

_PLAIN_DEFINITION = re.compile(r"\n(?:(?:async def|def|class) (\w+)|(\w+) ?(?::[^\n=]*)?=)")
_COMPUTED_NAMES = re.compile(
    r"\b(?:globals|locals|vars) *\( *\)|(?<![\w.])exec *\(|\bmodules *(?:\[|\.get\() *__(?:name|package)__"
    r"|\b(?:global_enum|_convert_|f_globals)\b"
)
# A package hands its name to a lazy loader or a finder. These common callees only want a label.
_HANDS_OVER_NAME = re.compile(
    r"(?<![\w.])(?![\w.]*(?i:logg|version|distribution|require|print|format|resource|files|data|warn|error))"
    r"[\w.]+\(\s*(?:\w+ *= *)?__(?:name|package|spec)__\s*[,)]"
)
_OWN_PATH = re.compile(
    r"\b(?:__path__|submodule_search_locations) *(?:[:+]?=[^=]|: |\.(?:append|extend|insert)|\[[^\]]*\] *=[^=])"
)
_REGISTRATION = re.compile(
    r"\b(?:\w*sys\w*\.|(?<![\w.]))modules *(?:\[(?P<key>[^\n=]*)\] *=[^=]|\.(?:setdefault|update)\(|\|=)"
)
_LITERAL = re.compile(r"""\s*(["'])([\w.]+)\1\s*""")
_IMPORT_HOOK = re.compile(
    r"\b(?:meta_path|path_hooks|declare_namespace|load_module|load_dynamic|load_source)\b"
    r"|\.__(?:path|import)__ *(?:\+?=[^=]|\.(?:append|extend|insert))"
    # Packages that teach `import` to compile other kinds of file.
    r"|\b(?:import|from) +(?:coconut|cppimport|enaml|hy|import_ipynb|importnb"
    r"|maturin_import_hook|pyximport|rustimport)\b"
)
_SEARCH_PATH = re.compile(
    r"\bpath *(?:\.(?:append|extend|insert)\b|\[[^\]\n]*\] *=[^=])|sys\.path *\+?=[^=]|\baddsitedir\b"
)
_SET_ATTRIBUTE = re.compile(r"\.(\w+) *=[^=]")
_SETATTR = re.compile(r"\bsetattr\(\s*([\w.]+)|(?<![\w.])([\w.]+)\.__dict__(?:\.update|\[)")


class Namespace(NamedTuple):
    """The names that a module may define, on any of its branches."""

    names: frozenset[str]
    from_imports: tuple[Import, ...]  # What these bind is not in `names`.


class Hooks(NamedTuple):
    """What a module's code may do that makes a name importable without a file."""

    aliases: frozenset[str]  # The names that it puts in `sys.modules`, where it spells them out.
    hooks_own_names: bool  # It changes its `__path__`, or replaces itself.
    hooks_any_name: bool  # It adds a finder, or puts computed names in `sys.modules`.
    changes_search_path: bool
    attributes_set: frozenset[str]  # On any object.
    objects_filled: frozenset[str]  # Those on which it sets computed attributes.


def apparent_names(data: bytes) -> frozenset[str]:
    """The names that it plainly seems to define. Quick, but neither complete nor sure."""
    text = "\n" + decode_leniently(data)
    return frozenset(defined or assigned for defined, assigned in _PLAIN_DEFINITION.findall(text))


def namespace(data: bytes) -> Namespace | None:
    """None if it may define any name."""
    try:
        code = Code(decode(data))
        if _COMPUTED_NAMES.search(code.masked) or _HANDS_OVER_NAME.search(code.masked):
            return None
        tree = code.parse()
    except (UnknownEncoding, Unreadable):
        return None
    if tree is None:
        return None

    names = set()
    from_imports = []
    for node in _module_scope(tree):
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
    return Namespace(frozenset(names), tuple(from_imports))


def hooks(data: bytes) -> Hooks:
    text = decode_leniently(data)
    code = mask(text).code
    aliases = set()
    replaces_itself = registers_computed_names = False
    for registration in _REGISTRATION.finditer(code):
        key = text[registration.start("key") : registration.end("key")]
        if literal := _LITERAL.fullmatch(key):
            aliases.add(literal[2])
        elif key.strip() == "__name__":
            replaces_itself = True
        else:
            registers_computed_names = True
    return Hooks(
        aliases=frozenset(aliases),
        hooks_own_names=replaces_itself or bool(_OWN_PATH.search(code) or _HANDS_OVER_NAME.search(code)),
        hooks_any_name=registers_computed_names or bool(_IMPORT_HOOK.search(code)),
        changes_search_path=bool(_SEARCH_PATH.search(code)),
        attributes_set=frozenset(_SET_ATTRIBUTE.findall(code)),
        objects_filled=frozenset(target or owner for target, owner in _SETATTR.findall(code)),
    )


def _module_scope(tree: ast.Module) -> Iterator[ast.AST]:
    """Every node but those inside functions and classes."""
    pending: list[ast.AST] = [tree]
    while pending:
        node = pending.pop()
        yield node
        if not isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.Lambda):
            pending.extend(ast.iter_child_nodes(node))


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
