"""A wheel's extension modules, and the Pythons that can import them."""

import re
from collections.abc import Iterable

from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable, without_platform_words
from wheelaudit.names import folder_of
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.policy.suffixes import can_import

_SUFFIX = re.compile(r"(\.(cp|abi3|pypy|graalpy)[\w-]*)?\.\w+$")
_BUILD_WORDS = re.compile(r"c?python|cp|py|abi|linux|darwin|mac(osx?)?|osx|win(dows)?|\d+t?|/")


def suffix_of(loadable: Loadable) -> str:
    """Any further dotted part, as in MPI.mpich.abi3.so, is for a package's own finder to deal with."""
    match = _SUFFIX.search(loadable.file_name)
    return match[0] if match else ""


def only_python(loadable: Loadable) -> str | None:
    """'312' or '313t' if its suffix names one CPython."""
    match = re.match(r"\.(?:cpython-|cp)(\d+t?)", suffix_of(loadable))
    return match[1] if match else None


def modules(linkage: Linkage, loadables: Iterable[Loadable]) -> list[list[Loadable]]:
    """The copies of each module: side by side, or in folders named for a Python or a platform."""
    copies: dict[tuple[str, str], list[Loadable]] = {}
    for loadable in loadables:
        is_plain_library = loadable.file_name.lower() in linkage.linked_names or ".so." in loadable.file_name
        if loadable.module and not is_plain_library:
            package = _BUILD_WORDS.sub("", without_platform_words(folder_of(loadable.path)))
            copies.setdefault((package, loadable.module), []).append(loadable)
    return list(copies.values())


def importable(copies: Iterable[Loadable], python: Python, platform: Platform) -> list[Loadable]:
    """The copies whose file name this Python looks for."""
    return [copy for copy in copies if can_import(python, platform, suffix_of(copy))]
