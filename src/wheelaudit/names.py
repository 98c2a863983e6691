"""What the names of distributions, libraries and symbols say."""

import fnmatch
import re
from collections import Counter
from collections.abc import Iterable

LIBRARY_NAME = re.compile(r"\.(?:so(?:\.\d+)*|dylib|dll|pyd)$", re.IGNORECASE)
_MAY_BE_LIBRARY = re.compile(
    r"""
      \.(so([.-][\w+~-]*)*|dylib|dll|pyd)$  # Any version will do, as in libfoo.so.5.7.0-0.
    | \.framework/(.*/)?[^./]+$
    """,
    re.IGNORECASE | re.VERBOSE,
)
_REPAIR_HASH = re.compile(
    r"""
      (?:-(?:[0-9a-f]{32}|[0-9a-f]{8}))+ (?=\.|$)  # libz-0a1b2c3d.so.1, once for each repair
    | \.[0-9a-f]{8} (?=\.(?:so|dylib|dll))         # libcudart.0a1b2c3d.so.12
    """,
    re.VERBOSE,
)
_WILDCARDS = re.compile(r"[*?]|\[.*\]", re.DOTALL)
_FRAGMENT_LENGTH = 4


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def may_be_library(path: str) -> bool:
    return _MAY_BE_LIBRARY.search(path) is not None


def without_repair_hash(library: str) -> str:
    """A library's name without the hash that a repair tool added."""
    return _REPAIR_HASH.sub("", library)


def matches(name: str, pattern: str) -> bool:
    """A glob match that is the same on every host, and ignores letter case."""
    return fnmatch.fnmatchcase(name.lower(), pattern.lower())


def member_matches(member: str, pattern: str) -> bool:
    """Whether the glob matches the member's whole path or its file name."""
    pattern = pattern.replace("\\", "/")
    return member == pattern or matches(member, pattern) or matches(base_name(member), pattern)


class GlobSet:
    """Many globs, matched against a name without trying each of them.

    A glob is filed under the rarest fragment of its literal text, and tried only on names that contain it.
    """

    def __init__(self, globs: Iterable[str]) -> None:
        fragments_of = {glob: _literal_fragments(glob) for glob in globs}
        frequency = Counter(fragment for fragments in fragments_of.values() for fragment in fragments)
        self._by_fragment: dict[str, list[str]] = {}
        self._always_tried: list[str] = []
        for glob, fragments in fragments_of.items():
            if fragments:
                rarest = min(fragments, key=frequency.__getitem__)
                self._by_fragment.setdefault(rarest, []).append(glob)
            else:
                self._always_tried.append(glob)

    def matching(self, name: str) -> list[str]:
        """The globs that match the name, in no particular order."""
        return [glob for glob in self._candidates(name) if matches(name, glob)]

    def matching_member(self, member: str) -> list[str]:
        """The globs that match the member's whole path or its file name, in no particular order."""
        return [glob for glob in self._candidates(member) if member_matches(member, glob)]

    def _candidates(self, name: str) -> list[str]:
        candidates = list(self._always_tried)
        if self._by_fragment:
            for fragment in _fragments(name.lower()):
                candidates += self._by_fragment.get(fragment, ())
        return candidates


def members_by_glob(members: Iterable[str], globs: Iterable[str]) -> dict[str, list[str]]:
    """For each glob the members that it matches, in their order, in time linear in both."""
    found: dict[str, list[str]] = {glob: [] for glob in globs}
    if not found:
        return found
    glob_set = GlobSet(found)
    for member in members:
        for glob in glob_set.matching_member(member):
            found[glob].append(member)
    return found


def _fragments(text: str) -> set[str]:
    return {text[start : start + _FRAGMENT_LENGTH] for start in range(len(text) - _FRAGMENT_LENGTH + 1)}


def _literal_fragments(glob: str) -> set[str]:
    """Fragments that every name which the glob matches must contain."""
    fragments: set[str] = set()
    for literal in _WILDCARDS.split(glob.lower()):
        for part in literal.split("\\"):  # In a member glob, a backslash stands for a slash.
            fragments |= _fragments(part)
    return fragments


def init_functions(module: str) -> tuple[str, ...]:
    """The functions, of which one is enough, through which Python 3 starts an extension module."""
    if module.isascii():
        return f"PyInit_{module}", f"PyModExport_{module}"
    encoded = module.encode("punycode").decode().replace("-", "_")
    return f"PyInitU_{encoded}", f"PyModExportU_{encoded}"


def demangle(symbol: str) -> str:
    """The name as its source spells it. A C name stays as it is, even one such as `f` that is also a type's code."""
    if not symbol.startswith(("_Z", "?")):
        return symbol
    try:
        import pycxxfilt  # Only a finding needs it, and it has no build for Windows on Arm.

        return pycxxfilt.demangle(symbol) or symbol
    except (ImportError, ValueError):
        return symbol
