"""What a module's code may do that makes a name importable without a file."""

import re
from typing import NamedTuple

from wheelaudit.python.lexer import decode_leniently, line_at, mask
from wheelaudit.python.scopes import definitions, names_used, running_code, with_their_users

# Few distributions need these, so they are compiled on first use.
_OWN_PATH = (
    r"\b(?:__path__|submodule_search_locations) *"
    r"(?:[:+]?=[^=]|: |\.(?:append|extend|insert)|\[[^\]]{0,80}\] *=[^=])"
    r"|declare_namespace\("
)
_OWN_ENTRY = r"modules *\[ *__name__ *\] *=[^=]"
_GIVES_OWN_NAME = r"\(\s*(?:\w+ *= *)?__(?:name|package|spec)__\s*[,)]"
_WANTS_A_LABEL = r"(?i)logg|version|distribution|require|print|format|resource|files|data|warn|error"
_WORKS_ON_MODULES = r"(?i)import|export|finder|hook|alias|module|pkg|redirect"
_LONGEST_CALL = 200
_REGISTRATION = (
    r"modules(?:(?<=sys\.modules)|(?<![\w.]modules)) *"
    r"(?:\[(?P<key>[^=]{0,200}?)\] *=[^=]|\.(?:setdefault|update)\(|\|=)"
)
_RENAMED_REGISTRY = r"from sys import [\w, ]{0,80}\bmodules as |= *_*sys\.modules *\n"
_LITERAL = r"""\s*(["'])([\w.]+)\1\s*"""
_IMPORT_HOOK = (
    r"(?:meta_path|path_hooks) *(?:\.(?:append|extend|insert)|\[[^\]]{0,80}\] *=[^=]|\+?=[^=])"
    r"|load_(?:dynamic|source)\("
    r"|\.__(?:path|import)__ *(?:\+?=[^=]|\.(?:append|extend|insert))"
)
_SEARCH_PATH = (
    r"path *(?:\.(?:append|extend|insert)\b|\[[^\]\n]{0,80}\] *=[^=])|sys\.path *\+?=[^=]|addsitedir"
)
_HOOK_WORDS = (
    *("modules[", "modules.", "modules |", "modules as", "sys.modules\n", "meta_path", "path_hooks"),
    *("load_dynamic", "load_source", ".__path__", ".__import__", "sys.path", "path.insert", "addsitedir"),
)
_SET_ATTRIBUTE = r"\.(?<!\bself\.)(?<!\bcls\.)(\w++) *=[^=]"
_SETATTR = r"setattr\(\s*([\w.]+)"


class Hooks(NamedTuple):
    """To hook is to add a finder, or to put computed names in `sys.modules`."""

    aliases: frozenset[str]  # The names that it puts in `sys.modules`, where it spells them out.
    hooks_on_import: bool
    hooking_names: frozenset[str]  # Its functions and classes that hook, if they are used.
    changes_search_path: bool
    attributes_set: frozenset[str]  # On any object but `self` and `cls`.
    objects_filled: frozenset[str]  # Those on which it sets computed attributes.

    @property
    def may_hook(self) -> bool:
        return self.hooks_on_import or bool(self.hooking_names)


def hooks(data: bytes) -> Hooks:
    text = decode_leniently(data)
    # Few modules have any of these words, and masking takes far longer than looking for them.
    code = mask(text).code if any(word in text for word in _HOOK_WORDS) else ""
    for renamed in re.findall(r"import sys as (\w+)", code)[:1]:
        code = code.replace(f"{renamed}.modules", " " * len(f"{renamed}.") + "modules")

    aliases = set()
    for registration in re.finditer(_REGISTRATION, code):
        if literal := re.fullmatch(_LITERAL, text[registration.start("key") : registration.end("key")]):
            aliases.add(literal[2])
    hooking_names: set[str] = set()
    if may_hook := _has_hook(code):
        hooking_names = with_their_users((name for name, body in definitions(code) if _has_hook(body)), code)
    return Hooks(
        aliases=frozenset(aliases),
        hooks_on_import=may_hook and _has_hook(running_code(code)),
        hooking_names=frozenset(hooking_names),
        changes_search_path=bool(re.search(_SEARCH_PATH, code)),
        attributes_set=frozenset(re.findall(_SET_ATTRIBUTE, text)),
        objects_filled=frozenset(re.findall(_SETATTR, text)),
    )


def _has_hook(code: str) -> bool:
    for registration in re.finditer(_REGISTRATION, code):
        if not re.fullmatch(r"""\s*(?:__name__|(["']) *\1)\s*""", registration["key"] or ""):
            return True
    return bool(re.search(_IMPORT_HOOK, code) or re.search(_RENAMED_REGISTRY, code))


def names_used_on_import(data: bytes) -> frozenset[str]:
    """Without leading underscores, which a name often gains as it is imported."""
    names = names_used(running_code(mask(decode_leniently(data)).code))
    return frozenset(name.lstrip("_") for name in names)


def first_own_hook(data: bytes) -> int | None:
    """The first line where it changes its `__path__`, replaces itself, or hands itself over."""
    text = decode_leniently(data)
    code = mask(text).code
    offsets = [match.start() for pattern in (_OWN_PATH, _OWN_ENTRY) if (match := re.search(pattern, code))]
    if (handover := first_handover(code)) is not None:
        offsets.append(handover)
    return line_at(text, min(offsets)) if offsets else None


def first_handover(code: str) -> int | None:
    """Where masked code gives its module's name to something that may fill the module.

    A call whose result is kept, as in `app = Flask(__name__)`, is taken to be made for that result.
    """
    for call in re.finditer(_GIVES_OWN_NAME, code):
        line = code[max(call.start() - _LONGEST_CALL, 0) : call.start()].rpartition("\n")[2]
        callee = re.split(r"[^\w.]", line)[-1]
        if re.search(_WANTS_A_LABEL, callee):
            continue
        if "=" not in line or re.search(_WORKS_ON_MODULES, callee):
            return call.start()
    return None
