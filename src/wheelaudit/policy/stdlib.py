"""The standard library of each CPython, whichever Python runs wheelaudit.

An answer of False holds for every build, as far as the table can vouch. Where builds differ, it is None.
A `version` is such as (3, 12), and a `system` is a platform's.
"""

import functools
import re

from packaging.utils import canonicalize_name

from wheelaudit.policy import DATA
from wheelaudit.words import VersionTuple

MINORS = range(8, 16)
NEWEST_KNOWN = (3, MINORS[-1])
SYSTEM_LETTERS = {"linux": "L", "macos": "M", "windows": "W"}
MODULES = "*"  # The heading of the table's section that lists the modules.

ALWAYS_THERE = frozenset(
    ["__class__", "__dict__", "__doc__", "__loader__", "__name__", "__package__", "__spec__"]
)
# Their names depend on the headers and libraries that a build found, so no table has all their constants.
BUILD_DEPENDENT = frozenset(
    """
    _ctypes _curses _hashlib _locale _signal _socket _sqlite3 _ssl _stat _thread _tkinter _uuid compression.zlib
    crypt ctypes curses errno faulthandler fcntl grp locale mmap nt os ossaudiodev posix pwd pyexpat pyexpat.errors
    readline resource select signal socket sqlite3 sqlite3.dbapi2 ssl syslog termios time tty
    xml.parsers.expat xml.parsers.expat.errors zlib
    """.split()  # noqa: SIM905
)
# Modules of a packager's or an administrator's choosing, which lie among the standard ones.
_LOCAL_MODULES = ("_sysconfigdata", "sitecustomize", "usercustomize")
# Packagers patch it, and setuptools puts its own in its place.
_REPLACED_PACKAGE = "distutils"


def is_standard(top_level_name: str) -> bool:
    """Whether any Python 3 has the module, on any system."""
    return top_level_name in _rows(MODULES)


def is_local(name: str) -> bool:
    return name.startswith(_LOCAL_MODULES)


def has_module(name: str, version: VersionTuple, system: str) -> bool | None:
    """Whether the standard library lets `import name` work, for a dotted name."""
    if is_local(name):
        return None
    if not is_covered(version):
        is_older = version[0] == 3 and version < NEWEST_KNOWN
        return False if is_older and not is_standard(name.partition(".")[0]) else None

    row = _rows(MODULES).get(name)
    if name.startswith(f"{_REPLACED_PACKAGE}.") and has_module(_REPLACED_PACKAGE, version, system):
        return _is_present(row or "", version, system) or None
    if row is not None:
        return _is_present(row, version, system)
    # The table does not look into a package that may be missing, such as `test`.
    parent = name.rpartition(".")[0]
    return None if parent and has_module(parent, version, system) is None else False


def has_name(module: str, name: str, version: VersionTuple, system: str) -> bool | None:
    """Whether `from module import name` works, submodules included. None unless the module is there."""
    if not has_module(module, version, system):
        return None
    as_submodule = has_module(f"{module}.{name}", version, system)
    if as_submodule or name in ALWAYS_THERE:
        return True

    rows = _rows(module)
    if not rows or as_submodule is None or _differs_in_any_name(module, system):
        return _is_present(rows.get(name, ""), version, system) or None
    if name in rows:
        return _is_present(rows[name], version, system)
    return None if _may_be_unlisted(module, name) else False


@functools.cache
def module_behind(module: str, name: str) -> str | None:
    """The standard module that an attribute is, in every Python that has it: os.path, or os for shutil.os."""
    submodule = f"{module}.{name}"
    row = _rows(module).get(name, "")
    found: set[str | None] = set()
    for minor in MINORS:
        facts = _facts(row, minor)
        if alias := next((fact[1:] for fact in facts if fact.startswith("=")), None):
            found.add(alias)
        elif facts & set(SYSTEM_LETTERS.values()):
            found.add(None)
        elif _facts(_rows(MODULES).get(submodule, ""), minor):
            found.add(submodule)
    return found.pop() if len(found) == 1 else None


def star_may_bind(module: str, name: str, version: VersionTuple, system: str) -> bool:
    """False only if `from module import *` certainly does not bind the name."""
    answer = has_name(module, name, version, system)
    if name in ALWAYS_THERE or (answer is None and not name.startswith("_")):
        return True
    return answer is not False and "*" in _facts_of(module, name, version)


def is_plain_class(module: str, name: str, version: VersionTuple) -> bool:
    """Whether it is certainly a class whose metaclass has no `|` of its own: `X | None` needs 3.10."""
    return "class" in _facts_of(module, name, version)


def is_subscriptable(module: str, name: str, version: VersionTuple) -> bool | None:
    """Whether a class takes a subscript, as in `list[int]`. None for what is no class."""
    facts = _facts_of(module, name, version)
    if "generic" in facts:
        return True
    return False if "not-generic" in facts else None


def is_constant(name: str) -> bool:
    """Whether it is spelt like a macro of C: SIGINT, B0, OP_NO_TLSv1."""
    return re.match(r"_*[A-Z][A-Z0-9_]", name) is not None


def _differs_in_any_name(module: str, system: str) -> bool:
    # typeshed tells which functions other builds have, but only for public modules on the three systems.
    return module in BUILD_DEPENDENT and (module.startswith("_") or system not in SYSTEM_LETTERS)


def _may_be_unlisted(module: str, name: str) -> bool:
    if module == "builtins":
        return name.startswith("__") and name.endswith("__")
    # Packagers and later patch releases add private names freely.
    return name.startswith("_") or (module in BUILD_DEPENDENT and is_constant(name))


def is_covered(version: VersionTuple) -> bool:
    return version[0] == 3 and version[1] in MINORS


def _is_present(row: str, version: VersionTuple, system: str) -> bool | None:
    if system not in SYSTEM_LETTERS:
        answers = {_is_present(row, version, known) for known in SYSTEM_LETTERS}
        return answers.pop() if len(answers) == 1 else None
    facts = _facts(row, version[1])
    letter = SYSTEM_LETTERS[system]
    if letter in facts:
        return True
    return None if letter.lower() in facts else False


def _facts_of(module: str, name: str, version: VersionTuple) -> frozenset[str]:
    return _facts(_rows(module).get(name, ""), version[1]) if is_covered(version) else frozenset()


@functools.cache
def _facts(row: str, minor: int) -> frozenset[str]:
    """What a row says of one version, with each system's letter as a fact of its own."""
    facts: set[str] = set()
    for word in row.split():
        fact, _, span = word.partition(":")
        first, _, last = span.partition("-")
        if not span or int(first) <= minor <= int(last):
            facts.update(fact if fact[0] in "LMWlmw" else [fact])
    return frozenset(facts)


@functools.cache
def _rows(section: str) -> dict[str, str]:
    """The facts of each name in one section, still as text. The table's first lines explain them."""
    if section != MODULES and section not in _rows(MODULES):
        return {}
    heading = f"\n[{section}]\n"
    start = _table().find(heading)
    if start < 0:
        return {}
    end = _table().find("\n[", start + 1)
    rows = (line.partition(" ") for line in _table()[start + len(heading) : end].splitlines())
    return {name: facts for name, _, facts in rows}


@functools.cache
def _table() -> str:
    return (DATA / "stdlib.names").read_text("utf-8")


def pypi_refuses(project: str) -> bool:
    """Whether PyPI refuses to create a project because a standard module or submodule has its name."""
    return canonicalize_name(project) in _refused_projects()


@functools.cache
def _refused_projects() -> frozenset[str]:
    import stdlib_list  # 4 ms, and only a new project's name leads here.

    names = set()
    for version in stdlib_list.short_versions:
        for module in stdlib_list.stdlib_list(version):
            while module and module not in names:
                names.add(module)
                module = module.rpartition(".")[0]
    return frozenset(canonicalize_name(name.strip("-_.")) for name in names)
