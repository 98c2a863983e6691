"""The names that each CPython exports to extension modules."""

import functools
from typing import NamedTuple

from wheelaudit.policy.name_tables import read_sections
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple


class Lifetime(NamedTuple):
    """The Pythons that define a name."""

    first: VersionTuple | None  # None if the oldest Python in the table has it.
    last: VersionTuple | None  # None if the newest has it.
    free_threaded_only: bool


class _Table(NamedTuple):
    builds: frozenset[Python]
    builds_by_name: dict[str, frozenset[Python]]


def python_defines(name: str, python: Python, system: str, *, stable_dll: bool = False) -> bool | None:
    """Whether some patch release of this Python has the name. None if the tables cannot tell.

    `system` is a platform's; Linux and macOS share a table. On Windows the answer is for python3X.dll,
    or with `stable_dll` for python3.dll.
    """
    table = _table(_table_name(system, stable_dll))
    build = Python(python.version, python.threading_flag)
    if build not in table.builds:
        return None
    if build in table.builds_by_name.get(name, ()):
        return True
    # A debug build has more names than the release builds that the tables were made from.
    # Other systems, such as Android, may have names of their own.
    if "d" in python.flags or system not in ("linux", "macos", "windows"):
        return None
    return False


def is_covered(python: Python, system: str) -> bool:
    return Python(python.version, python.threading_flag) in _table(_table_name(system, False)).builds


def lifetime(name: str, system: str, *, stable_dll: bool = False) -> Lifetime | None:
    """None if no Python in the table has the name."""
    table = _table(_table_name(system, stable_dll))
    builds = table.builds_by_name.get(name)
    if builds is None:
        return None

    free_threaded_only = all(build.flags for build in builds)
    known = [build.version for build in table.builds if build.flags or not free_threaded_only]
    first = min(builds).version
    last = max(builds).version
    return Lifetime(
        first=None if first == min(table.builds).version else first,
        last=None if last == max(known) else last,
        free_threaded_only=free_threaded_only,
    )


def _table_name(system: str, stable_dll: bool) -> str:
    if system != "windows":
        return "cpython-posix"
    return "cpython-stable-dll" if stable_dll else "cpython-windows"


@functools.cache
def _table(name: str) -> _Table:
    all_builds: set[Python] = set()
    builds_by_name: dict[str, frozenset[Python]] = {}
    for section in read_sections(name):
        builds = frozenset(build for span in section.heading for build in _builds(span))
        all_builds |= builds
        builds_by_name.update(dict.fromkeys(section.names, builds))
    return _Table(frozenset(all_builds), builds_by_name)


def _builds(span: str) -> list[Python]:
    """The builds of '3.8', '3.6-3.12' or '3.13t-3.14t'."""
    flags = "t" if span.endswith("t") else ""
    minors = [int(end.removeprefix("3.").removesuffix("t")) for end in span.split("-")]
    return [Python((3, minor), flags) for minor in range(minors[0], minors[-1] + 1)]
