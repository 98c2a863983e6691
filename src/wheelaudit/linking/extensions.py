"""A wheel's extension modules, and the Pythons that can import them."""

import re
from collections.abc import Iterable

from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable, without_platform_words
from wheelaudit.names import folder_of
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python, can_import

_SUFFIX = re.compile(r"(\.(cp|abi3|pypy|graalpy)[\w-]*)?\.\w+$")
_BUILD_WORDS = re.compile(r"c?python|cp|py|abi|linux|darwin|mac(osx?)?|osx|win(dows)?|\d+t?|/")


def suffix_of(loadable: Loadable) -> str:
    """Any further dotted part, as in MPI.mpich.abi3.so, is for a package's own finder to deal with."""
    match = _SUFFIX.search(loadable.file_name)
    return match[0] if match else ""


def only_python(loadable: Loadable) -> str:
    """'312' or '313t' if its suffix names one CPython, else nothing."""
    match = re.match(r"\.(?:cpython-|cp)(\d+t?)", suffix_of(loadable))
    return match[1] if match else ""


def modules(linkage: Linkage, loadables: Iterable[Loadable]) -> list[list[Loadable]]:
    """The copies of each module: side by side, or in folders named for a Python or a platform."""
    found: dict[tuple[str, str], list[Loadable]] = {}
    for each in loadables:
        is_plain_library = each.file_name.lower() in linkage.linked_names or ".so." in each.file_name
        if each.module and not is_plain_library:
            place = _BUILD_WORDS.sub("", without_platform_words(folder_of(each.path)))
            found.setdefault((place, each.module), []).append(each)
    return list(found.values())


def importable(copies: Iterable[Loadable], python: Python, platform: Platform) -> list[Loadable]:
    return [each for each in copies if can_import(python, platform, suffix_of(each))]
