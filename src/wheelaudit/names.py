"""What the names of distributions and libraries say."""

import fnmatch
import re

LIBRARY_NAME = re.compile(r"\.(?:so(?:\.\d+)*|dylib|dll|pyd)$", re.IGNORECASE)
_REPAIR_HASH = re.compile(r"(?:-(?:[0-9a-f]{32}|[0-9a-f]{8}))+(?=\.|$)|\.[0-9a-f]{8}(?=\.(?:so|dylib|dll))")


def base_name(path: str) -> str:
    return path.rpartition("/")[2]


def folder_of(path: str) -> str:
    return path.rpartition("/")[0]


def without_repair_hash(library: str) -> str:
    """A library's name without the hash that a repair tool added."""
    return _REPAIR_HASH.sub("", library)


def matches(name: str, pattern: str) -> bool:
    """A glob match that is the same on every host, and ignores letter case."""
    return fnmatch.fnmatchcase(name.lower(), pattern.lower())


def member_matches(member: str, pattern: str) -> bool:
    pattern = pattern.replace("\\", "/")
    return member == pattern or matches(member, pattern) or matches(base_name(member), pattern)


def requirement_name(line: str) -> str:
    """As it is spelled, even in a line that is no valid requirement."""
    return re.split(r"[^\w.-]", line, maxsplit=1)[0]
