"""Tell the code that runs when a module is imported from the functions and classes that it only defines.

Each function here takes masked code.
"""

import re
from collections.abc import Iterable

_DEFINITION = r"(?m)^(?:async +def|def|class) +(\w+).*+(?:\n(?![^\s)\]]).*+)*+"
_IMPORT = r"(?m)^[ \t]*+(?:from [\w.]++ +)?import (?:\([^()]*\)|[^;\n]*)"


def running_code(code: str) -> str:
    """Without its unindented functions and classes."""
    return re.sub(_DEFINITION, "", code)


def definitions(code: str) -> list[tuple[str, str]]:
    """The name and the code of each unindented function and class."""
    return [(match[1], match[0]) for match in re.finditer(_DEFINITION, code)]


def names_used(code: str) -> set[str]:
    """Importing a name is no use of it."""
    return set(re.findall(r"\w+", re.sub(_IMPORT, "", code)))


def with_their_users(names: Iterable[str], code: str) -> set[str]:
    """These names, and the functions and classes that lead to one of them."""
    users: dict[str, list[str]] = {}
    for name, body in definitions(code):
        for used in names_used(body):
            users.setdefault(used, []).append(name)
    found = set(names)
    pending = list(found)
    while pending:
        new = set(users.get(pending.pop(), ())) - found
        found |= new
        pending += new
    return found
