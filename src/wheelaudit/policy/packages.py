"""What popular projects install for import, and what they require."""

import functools
from typing import NamedTuple

from wheelaudit.policy import DATA

TABLE = DATA / "packages.txt"
ANY_NAME = "*"  # Among a project's import names: it adds folders to the search path.


class Package(NamedTuple):
    import_names: frozenset[str]
    requires: tuple[str, ...]  # On any Python and platform.


@functools.lru_cache(maxsize=4096)
def known_package(project: str) -> Package | None:
    """By its canonical name."""
    row = _rows().get(project)
    if row is None:
        return None
    import_names, _, requires = row.partition("|")
    return Package(frozenset(import_names.split()), tuple(requires.split()))


@functools.cache
def _rows() -> dict[str, str]:
    lines = (line for line in TABLE.read_text("utf-8").splitlines() if not line.startswith("#"))
    return dict(line.split(" |", maxsplit=1) for line in lines)
