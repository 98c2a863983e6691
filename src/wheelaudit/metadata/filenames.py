"""What the name of a wheel or sdist says."""

import re
from typing import NamedTuple

from packaging.utils import canonicalize_name
from packaging.version import InvalidVersion, Version

SDIST_SUFFIXES = (".tar.gz", ".zip")
DISTRIBUTION_SUFFIXES = (".whl", *SDIST_SUFFIXES)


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
        return [(py, abi, where) for py in self.pythons for abi in self.abis for where in self.platforms]


def is_wheel_name(name: str) -> bool:
    return name.lower().endswith(".whl")


def split_file_name(name: str) -> FileName | None:
    if not is_wheel_name(name):
        project, dash, version = re.sub(r"(?i)\.(tar\.gz|zip)$", "", name).rpartition("-")
        return FileName(project, version) if dash and project and version else None
    parts = name[:-4].split("-")
    if len(parts) < 5 or not all(parts):
        return None
    # A build tag starts with a digit and a Python tag never does, which tells it from a PEP 825 label.
    build = parts.pop(2) if len(parts) > 5 and parts[2][0].isdigit() else ""
    label = parts.pop() if len(parts) == 6 else ""
    if len(parts) != 5 or not re.fullmatch(r"[0-9a-z._]*", label) or re.search(r"[^\w.]", "".join(parts[2:])):
        return None
    pythons, abis, platforms = (tuple(dict.fromkeys(part.lower().split("."))) for part in parts[2:])
    return FileName(parts[0], parts[1], build, pythons, abis, platforms, label)


def project_of(file_name: str) -> str:
    """The normalised project, or nothing if this is no distribution's name."""
    parts = split_file_name(file_name) if file_name.lower().endswith(DISTRIBUTION_SUFFIXES) else None
    return canonicalize_name(parts.project) if parts else ""


def version_of(text: str) -> Version | None:
    try:
        return Version(text)
    except InvalidVersion:
        return None
