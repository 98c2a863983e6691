"""Which platforms and Pythons a distribution's tags and Requires-Python admit."""

import functools
from collections.abc import Iterator

from packaging.specifiers import SpecifierSet

from wheelaudit.metadata.filenames import FileName
from wheelaudit.metadata.requirements import releases_of
from wheelaudit.policy.platforms import LEGACY_MANYLINUX, Platform, parse_platform
from wheelaudit.policy.pythons import Python, admitted_by
from wheelaudit.words import VersionTuple

_FAR_FUTURE_MINOR = 40


def promised_platforms(name: FileName) -> tuple[Platform, ...]:
    """Without aliases: manylinux2014 and manylinux_2_17 are one promise, known by the newer spelling."""
    parsed = sorted(map(parse_platform, name.platforms), key=_is_spelled_otherwise)
    by_promise: dict[object, Platform] = {}
    for platform in parsed:
        promise = (platform.family, platform.version, platform.cpu_label) if platform.libc else platform.tag
        by_promise.setdefault(promise, platform)
    return tuple(by_promise.values())


def _is_spelled_otherwise(platform: Platform) -> bool:
    """Than as FAMILY_MAJOR_MINOR_CPU or linux_CPU."""
    return platform.system != "linux" or platform.tag.startswith(tuple(LEGACY_MANYLINUX))


@functools.lru_cache(maxsize=4096)
def requires_python_admits(requires_python: str, version: VersionTuple) -> bool:
    """Whether it admits some release of this minor version."""
    try:
        specifiers = SpecifierSet(requires_python)
    except ValueError:
        return True  # As pip does.
    return not specifiers.is_disjoint(releases_of(version))


def admitted_pythons(name: FileName, requires_python: str) -> list[Python]:
    """The CPython builds that may install it, oldest first, and far into the future if nothing bounds them."""
    tagged = set(_tagged_pythons(name))
    return sorted(python for python in tagged if requires_python_admits(requires_python, python.version))


def _tagged_pythons(name: FileName) -> Iterator[Python]:
    for python_tag in name.pythons:
        for abi in name.abis:
            admitted = admitted_by(python_tag, abi)
            if not admitted:
                continue
            oldest = admitted.oldest
            yield oldest
            for minor in range(oldest.version[1] + 1, _FAR_FUTURE_MINOR) if admitted.and_later else ():
                yield Python((3, minor), "m" if minor < 8 else oldest.threading_flag)
