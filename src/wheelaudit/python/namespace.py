"""Which names a module may define, and what it may do to the import system."""

import ast
import re
from collections.abc import Iterator
from typing import NamedTuple

from wheelaudit.python.code import Code
from wheelaudit.python.imports import Import
from wheelaudit.python.lexer import UnknownEncoding, Unreadable, decode, decode_leniently, line_at, mask

# Few distributions need these, so they are compiled on first use.
_PLAIN_DEFINITION = r"\n(?:(?:async def|def|class) (\w+)|(\w++) ?(?::[^\n=]*)?=)"
_MODULE_GETATTR = r"def __getattr__\(\w+(?:: \w+)?\)"  # With one parameter, it is no method.
_COMPUTED_NAMES = (
    r"\b(?:globals|locals|vars) *\( *\)|(?<![\w.])exec *\(|\bmodules *(?:\[|\.get\() *__(?:name|package)__"
    r"|\b(?:global_enum|_convert_|f_globals)\b"
)
# A package hands its name to a lazy loader or a finder. These common callees only want a label.
_HANDS_OVER_NAME = (
    r"(?<![\w.])(?![\w.]*(?i:logg|version|distribution|require|print|format|resource|files|data|warn|error))"
    r"[\w.]+\(\s*(?:\w+ *= *)?__(?:name|package|spec)__\s*[,)]"
)
_OWN_PATH = (
    r"\b(?:__path__|submodule_search_locations) *"
    r"(?:[:+]?=[^=]|: |\.(?:append|extend|insert)|\[[^\]]{0,80}\] *=[^=])"
)
_OWN_ENTRY = r"modules *\[ *__name__ *\] *=[^=]"
_REGISTRATION = (
    r"modules(?:(?<=sys\.modules)|(?<![\w.]modules)) *"
    r"(?:\[(?P<key>[^\n=]{0,200})\] *=[^=]|\.(?:setdefault|update)\(|\|=)"
)
_LITERAL = r"""\s*(["'])([\w.]+)\1\s*"""
_IMPORT_HOOK = (
    r"(?:meta_path|path_hooks) *(?:\.(?:append|extend|insert)|\[[^\]]{0,80}\] *=[^=]|\+?=[^=])"
    r"|declare_namespace|load_(?:dynamic|source)\("
    r"|\.__(?:path|import)__ *(?:\+?=[^=]|\.(?:append|extend|insert))"
)
_SEARCH_PATH = (
    r"path *(?:\.(?:append|extend|insert)\b|\[[^\]\n]{0,80}\] *=[^=])|sys\.path *\+?=[^=]|addsitedir"
)
_HOOK_WORDS = (
    *("modules[", "modules.", "modules |", "meta_path", "path_hooks", "declare_namespace"),
    *("load_dynamic", "load_source", ".__path__", ".__import__", "sys.path", "path.insert", "addsitedir"),
)
_SET_ATTRIBUTE = r"\.(\w++) *=[^=]"
_SETATTR = r"setattr\(\s*([\w.]+)"
_HARMLESS_CALLEES = frozenset({"all", "log", "logger", "logging", "os", "print", "sys", "warnings"})


class Namespace(NamedTuple):
    """The names that a module may define, on any of its branches."""

    names: frozenset[str]
    from_imports: tuple[Import, ...]  # What these bind is not in `names`.
    calls_for_effect: bool  # What it calls may add names to it.


class Hooks(NamedTuple):
    """What a module's code may do that makes a name importable without a file."""

    aliases: frozenset[str]  # The names that it puts in `sys.modules`, where it spells them out.
    hooks_any_name: bool  # It adds a finder, or puts computed names in `sys.modules`.
    changes_search_path: bool
    attributes_set: frozenset[str]  # On any object.
    objects_filled: frozenset[str]  # Those on which it sets computed attributes.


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
        code = Code(decode(data))
        if re.search(_COMPUTED_NAMES, code.masked) or re.search(_HANDS_OVER_NAME, code.masked):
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


def hooks(data: bytes) -> Hooks:
    text = decode_leniently(data)
    # Few modules have any of these words, and masking takes far longer than looking for them.
    code = mask(text).code if any(word in text for word in _HOOK_WORDS) else ""
    aliases = set()
    registers_computed_names = False
    for registration in re.finditer(_REGISTRATION, code):
        key = text[registration.start("key") : registration.end("key")]
        if literal := re.fullmatch(_LITERAL, key):
            aliases.add(literal[2])
        elif key.strip() != "__name__":
            registers_computed_names = True
    return Hooks(
        aliases=frozenset(aliases),
        hooks_any_name=registers_computed_names or bool(re.search(_IMPORT_HOOK, code)),
        changes_search_path=bool(re.search(_SEARCH_PATH, code)),
        attributes_set=frozenset(re.findall(_SET_ATTRIBUTE, text)),
        objects_filled=frozenset(re.findall(_SETATTR, text)),
    )


def first_own_hook(data: bytes) -> int | None:
    """The first line where it changes its `__path__`, replaces itself, or hands its name to something that may."""
    text = decode_leniently(data)
    code = mask(text).code
    matches = (re.search(pattern, code) for pattern in (_OWN_PATH, _OWN_ENTRY, _HANDS_OVER_NAME))
    return min((line_at(text, match.start()) for match in matches if match), default=None)


def _calls_for_effect(node: ast.AST) -> bool:
    if not isinstance(node, ast.Expr) or not isinstance(node.value, ast.Call):
        return False
    callee: ast.AST = node.value
    while isinstance(callee, ast.Call | ast.Attribute):
        callee = callee.func if isinstance(callee, ast.Call) else callee.value
    return not (isinstance(callee, ast.Name) and callee.id.strip("_").lower() in _HARMLESS_CALLEES)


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
