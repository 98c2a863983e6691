"""Who supplies a library that a wheel does not carry."""

import fnmatch
import functools
import re
from collections.abc import Iterable
from typing import Literal, NamedTuple

from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import linux, load_table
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


_PYTHON = re.compile(
    r"libpython\d[\d.]*[dmut]*\.(so[\d.]*|dylib)|python\d+t?(_d)?\.dll|libpypy[\d.]*-c\.(so|dylib|dll)"
    r"|.*python3?t?\.framework/.*python3?t?"
)


def any_matches(name: str, patterns: Iterable[str]) -> bool:
    """For patterns in lower case. Compiling a glob is slow, so its plain beginning is compared first."""
    name = name.lower()
    return any(name.startswith(_beginning(each)) and fnmatch.fnmatchcase(name, each) for each in patterns)


@functools.cache
def _beginning(pattern: str) -> str:
    return pattern.partition("*")[0].partition("[")[0]


@functools.cache
def _group(name: str) -> tuple[frozenset[str], tuple[str, ...]]:
    names = load_table("providers")["groups"][name].lower().split()
    return frozenset(names), tuple(name for name in names if _beginning(name) != name)


@functools.lru_cache(maxsize=4096)
def in_group(library: str, group: str) -> bool:
    plain, globs = _group(group)
    return library.lower() in plain or any_matches(library, globs)


def is_python(library: str) -> bool:
    library = library.lower()
    return bool(_PYTHON.fullmatch(without_repair_hash(base_name(library))) or _PYTHON.fullmatch(library))


def is_system(library: str, platform: Platform) -> bool:
    if platform.family == "windows":
        return in_group(library, "windows")
    if platform.format == "macho":
        return _is_apple(library)
    if platform.family == "android":
        return in_group(library, "android")
    if in_group(library, "linux"):
        return True
    family = "musllinux" if platform.family == "musllinux" else "manylinux"
    return library in linux.policy_for(family, platform.version, "".join(platform.arches)).libraries


def _is_apple(library: str) -> bool:
    if library.startswith(("/usr/lib/lib", "/System/Library/")):  # Nearly all; spares a slow import.
        return True
    from delocate.delocating import filter_system_libs

    return not filter_system_libs(library)


@functools.lru_cache(maxsize=4096)
def known_providers(library: str) -> tuple[Provider, ...]:
    """The packages and vendor stacks that have a library of this name, likeliest first."""
    table = load_table("providers")
    kinds: tuple[ProviderKind, ...] = ("package", "vendor")
    # Linux, macOS and Windows names of one library share a stem: libc10.so, libc10.dylib, c10.dll.
    stem = re.sub(r"^lib|(\.\d+)*\.(so|dylib|dll)(\.[\d.]+)?$", "", base_name(library).lower())
    return tuple(
        Provider(kind, entry["name"], tuple(entry.get("packages", "").split()))
        for kind in kinds
        for entry in table[kind]
        if any_matches(stem, entry["libraries"].split())
    )


def brought_along(library: str, package: str) -> bool:
    """Whether a package that is not this library's home ships it too, as torch does CUDA's."""
    carriers = load_table("providers")["carriers"]
    return any(
        provider.name in carried
        for pattern, carried in carriers.items()
        if fnmatch.fnmatchcase(package, pattern)
        for provider in known_providers(library)
    )
