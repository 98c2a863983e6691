"""Who supplies a library that a wheel does not carry."""

import fnmatch
import functools
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import linux, load_table
from wheelaudit.policy.name_tables import all_names
from wheelaudit.policy.platforms import Platform

ProviderKind = Literal[
    "wheel",
    "unreachable",  # In the wheel, but not on the loader's path.
    "system",
    "python",
    "msvc",
    "debug-runtime",
    "driver",
    "external",
    "package",
    "vendor",
    "sibling",  # A search path leads into another package.
    "absolute",
    "missing",
]


class Provider(NamedTuple):
    kind: ProviderKind
    name: str = ""
    packages: tuple[str, ...] = ()  # Globs for the requirements that bring it.
    namespaces: tuple[str, ...] = ()  # The C++ namespaces that its libraries export, where they are known.


class _Group(NamedTuple):
    names: frozenset[str]
    globs: tuple[str, ...]


_PYTHON_LIBRARY = re.compile(
    r"""
      libpython\d[\d.]*[dmut]*\.(so[\d.]*|dylib)  # libpython3.12.so.1.0
    | python\d+t?(_d)?\.dll                       # python312.dll, python3.dll
    | (lib)?python-native\.(so|dylib|dll)         # GraalPy
    | libpypy[\d.]*-c\.(so|dylib|dll)
    | .*python3?t?\.framework/.*python3?t?        # Python.framework/Versions/3.12/Python
    """,
    re.VERBOSE,
)
# api-ms-win-core-synch-l1-2-0.dll. Windows takes the numbers for a version of the contract.
_API_SET = re.compile(r"(?P<contract>(?P<family>api-ms-[a-z]+-[a-z0-9]+)[a-z0-9-]*?)-l\d+-\d+-\d+\.dll")
_C_RUNTIME_API_SETS = "api-ms-win-crt"  # A closed family.
# What differs between the Linux, macOS and Windows names of one library: libc10.so, libc10.dylib, c10.dll.
_PREFIX_AND_SUFFIX = re.compile(r"^lib|(\.\d+)*\.(so|dylib|dll)(\.[\d.]+)?$")


def any_matches(name: str, patterns: Iterable[str]) -> bool:
    """Whether a name, in any letter case, matches one of these lower-case globs."""
    name = name.lower()
    for pattern in patterns:
        # Compiling a glob is slow, so its plain beginning is compared first.
        if name.startswith(_plain_beginning(pattern)) and fnmatch.fnmatchcase(name, pattern):
            return True
    return False


@functools.cache
def _plain_beginning(pattern: str) -> str:
    return re.split(r"[*\[]", pattern, maxsplit=1)[0]


@functools.cache
def _group(name: str) -> _Group:
    patterns = load_table("providers")["groups"][name].lower().split()
    globs = tuple(pattern for pattern in patterns if _plain_beginning(pattern) != pattern)
    return _Group(names=frozenset(patterns), globs=globs)


@functools.lru_cache(maxsize=4096)
def in_group(library: str, group: str) -> bool:
    """Whether a library is in one of the [groups] of providers.toml."""
    members = _group(group)
    return library.lower() in members.names or any_matches(library, members.globs)


def is_python(library: str) -> bool:
    """Whether a needed library, given by name or by path, is the interpreter's own."""
    path = library.lower()
    name = without_repair_hash(base_name(path))
    return bool(_PYTHON_LIBRARY.fullmatch(name) or _PYTHON_LIBRARY.fullmatch(path))


def is_system(library: str, platform: Platform) -> bool:
    """Whether every machine that the tag admits has this library."""
    if platform.family == "windows":
        return _is_windows(library)
    if platform.format == "macho":
        return _is_apple(library)
    if platform.family == "android":
        return in_group(library, "android")
    if in_group(library, "linux"):
        return True

    family = "musllinux" if platform.family == "musllinux" else "manylinux"
    arch = platform.arches[0] if platform.arches else ""
    return library in linux.policy_for(family, platform.version, arch).libraries


def _is_windows(library: str) -> bool:
    name = library.lower()
    api_set = _API_SET.fullmatch(name)
    return (api_set["contract"] if api_set else name) in all_names("windows") or in_group(name, "windows")


def may_be_windows(library: str) -> bool:
    """Whether it is named like an API set that a newer Windows could have added to a known family."""
    api_set = _API_SET.fullmatch(library.lower())
    if api_set is None or api_set["family"] == _C_RUNTIME_API_SETS:
        return False
    return any(name.startswith(api_set["family"]) for name in all_names("windows"))


def _is_apple(library: str) -> bool:
    if library.startswith(("/usr/lib/lib", "/System/Library/")):
        return True

    from delocate.delocating import filter_system_libs  # Slow to import, and seldom needed.

    return not filter_system_libs(library)


@functools.lru_cache(maxsize=4096)
def known_providers(library: str) -> tuple[Provider, ...]:
    """The packages and vendor stacks that have a library of this name, likeliest first."""
    stem = _PREFIX_AND_SUFFIX.sub("", base_name(library).lower())
    kinds: tuple[ProviderKind, ...] = ("package", "vendor")

    found = []
    for kind in kinds:
        for entry in load_table("providers")[kind]:
            if any_matches(stem, entry["libraries"].split()):
                packages = tuple(entry.get("packages", "").split())
                namespaces = tuple(entry.get("namespaces", "").split())
                found.append(Provider(kind, name=entry["name"], packages=packages, namespaces=namespaces))
    return tuple(found)


def packages_with(library: str) -> list[str]:
    """Globs for the projects that are home to a library."""
    return [glob for provider in known_providers(without_repair_hash(library)) for glob in provider.packages]


def is_known_package(project: str) -> bool:
    """Whether the table says which libraries a project brings."""
    table = load_table("providers")
    homes = [pattern for entry in table["package"] for pattern in entry.get("packages", "").split()]
    return any_matches(project, [*homes, *table["carriers"]])


def brought_along(library: str, package: str) -> bool:
    """Whether a package that is not this library's home ships it too, as torch does CUDA's."""
    homes = {provider.name for provider in known_providers(library)}
    for pattern, carried in load_table("providers")["carriers"].items():
        if homes.intersection(carried) and fnmatch.fnmatchcase(package, pattern):
            return True
    return False
