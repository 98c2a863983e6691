"""What the name of a wheel or sdist says.

`packaging` refuses a name at its first fault and normalises the rest. The rules need the parts as they are spelled.
"""

import itertools
import re
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

SDIST_SUFFIXES = (".tar.gz", ".zip")
DISTRIBUTION_SUFFIXES = (".whl", *SDIST_SUFFIXES)

_SDIST_SUFFIX = re.compile(r"\.(tar\.gz|zip)$", re.IGNORECASE)
# A build tag starts with a digit and a Python tag never does, which tells it from a PEP 825 label.
_WHEEL_STEM = re.compile(
    r"""
    (?P<project>[^-]+) - (?P<version>[^-]+)
    (?: - (?P<build>\d[^-]*) )?
    - (?P<pythons>[\w.]+) - (?P<abis>[\w.]+) - (?P<platforms>[\w.]+)
    (?: - (?P<label>[0-9a-z._]+) )?
    """,
    re.VERBOSE,
)


class FileName(NamedTuple):
    """The parts of a wheel's or sdist's name, spelled as they are there."""

    project: str
    version: str
    build: str = ""
    pythons: tuple[str, ...] = ()
    abis: tuple[str, ...] = ()
    platforms: tuple[str, ...] = ()
    variant_label: str = ""

    @property
    def tags(self) -> list[tuple[str, str, str]]:
        return list(itertools.product(self.pythons, self.abis, self.platforms))


def is_wheel_name(name: str) -> bool:
    return name.lower().endswith(".whl")


def split_file_name(name: str) -> FileName | None:
    """None if the name does not have the parts of a wheel's, or else of an sdist's."""
    if is_wheel_name(name):
        return _split_wheel_stem(name[: -len(".whl")])
    project, _, version = _SDIST_SUFFIX.sub("", name).rpartition("-")
    if not project or not version:
        return None
    return FileName(project, version)


def project_of(file_name: str) -> str:
    """The normalised project, or nothing if this is no distribution's name."""
    if not file_name.lower().endswith(DISTRIBUTION_SUFFIXES):
        return ""
    parts = split_file_name(file_name)
    return canonicalize_name(parts.project) if parts else ""


def version_of(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None


def version_in_tag(tag: str) -> Version | None:
    """1.2 for `1.2`, `v1.2`, `refs/tags/v1.2`, `demo-1.2` and `demo@1.2`."""
    starts = [0, *(separator.end() for separator in re.finditer(r"[-_/@=]", tag))]
    return next((version for start in starts if (version := version_of(tag[start:]))), None)


def _split_wheel_stem(stem: str) -> FileName | None:
    match = _WHEEL_STEM.fullmatch(stem)
    if not match:
        return None
    return FileName(
        project=match["project"],
        version=match["version"],
        build=match["build"] or "",
        pythons=_tag_set(match["pythons"]),
        abis=_tag_set(match["abis"]),
        platforms=_tag_set(match["platforms"]),
        variant_label=match["label"] or "",
    )


def _tag_set(compressed: str) -> tuple[str, ...]:
    return tuple(dict.fromkeys(compressed.lower().split(".")))
