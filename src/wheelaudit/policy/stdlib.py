"""The standard library's modules in each Python, whichever Python runs wheelaudit."""

import functools

import stdlib_list
import stdlibs
from packaging.utils import canonicalize_name

from wheelaudit.words import VersionTuple

_VERSIONS = sorted(tuple(map(int, version.split("."))) for version in stdlibs.KNOWN_VERSIONS)
NEWEST_KNOWN = _VERSIONS[-1]


def modules(version: VersionTuple) -> frozenset[str]:
    """The top-level modules of one Python, on any platform. An unknown version gets the nearest one's."""
    major, minor = max((known for known in _VERSIONS if known <= version), default=_VERSIONS[0])
    return stdlibs.stdlib_module_names(f"{major}.{minor}")


def versions_with(module: str) -> list[VersionTuple]:
    """The versions of Python 3 that have a top-level module, oldest first."""
    return [version for version in _VERSIONS if version >= (3, 0) and module in modules(version)]


def pypi_refuses(project: str) -> bool:
    """Whether PyPI refuses to create a project because a standard module or submodule has its name."""
    return canonicalize_name(project) in _refused_projects()


@functools.cache
def _refused_projects() -> frozenset[str]:
    names = set()
    for version in stdlib_list.short_versions:
        for module in stdlib_list.stdlib_list(version):
            while module and module not in names:
                names.add(module)
                module = module.rpartition(".")[0]
    return frozenset(canonicalize_name(name.strip("-_.")) for name in names)
