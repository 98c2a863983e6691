"""Requirements that may bring a library, although the table of providers does not know them."""

import re
from collections.abc import Collection, Iterable

from packaging.utils import canonicalize_name

from wheelaudit.names import base_name

_MARKER_SYSTEMS = {"linux": "linux", "darwin": "macos", "win": "windows"}


def companions(project: str, requires_dist: Iterable[str], systems: Collection[str]) -> dict[str, str]:
    """How each one's libraries would begin, and its name.

    A likeness of names is not enough: PyYAML has no libyaml to lend. Sharing a library takes a package made
    for that (libcudf-cu12), a part of the same project (PyQt6-Qt6), or a pin that fixes the ABI.
    """
    found: dict[str, str] = {}
    for line in requires_dist:
        match = re.match(r"\s*([\w.-]+)[^;=~<>!]*(==|~=)?", line)
        only_on = [
            _MARKER_SYSTEMS[name] for name in re.findall(r"==\s*['\"](linux|darwin|win)", line.lower())
        ]
        if not match or (only_on and not any(system in systems for system in only_on)):
            continue
        name = canonicalize_name(match[1])
        is_part = name.startswith(project) and name != project
        if match[2] or is_part or name.startswith("lib"):
            package = re.sub(r"-(cu|cuda)\d+\w*$", "", name)
            words = [package, *([project, package.rpartition("-")[2]] if is_part else ())]
            found |= {stem: name for stem in map(_stem, words) if len(stem) > 2}
    return found


def companion_for(library: str, known: dict[str, str]) -> str:
    stem = _stem(base_name(library).partition(".")[0])
    return next((name for beginning, name in known.items() if stem.startswith(beginning)), "")


def _stem(name: str) -> str:
    return re.sub(r"^(lib|py)|[^a-z0-9]", "", name.lower())
