"""Guess which requirement may bring a library that neither the environment nor the table of providers has."""

import re

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.binary.model import Need
from wheelaudit.linking.environment import Installation
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.search import expand, rpath_folders
from wheelaudit.names import base_name, folder_of, without_repair_hash

_NOT_PACKAGES = re.compile(r"libs?|lib64|bin|build|_solib.*|\..*|.*\.(libs|dylibs|runfiles)")
_CUDA_SUFFIX = re.compile(r"-(cu|cuda)\d+\w*$")
_SHORTEST_STEM = 3


def likely_supplier(need: Need, importer: Loadable, installation: Installation) -> str | None:
    """A requirement that is made to bring this library, or the other package that a search path leads into."""
    is_repaired = without_repair_hash(need.name) != need.name  # Then it was meant to be in this very wheel.
    if not is_repaired and (companion := _named_like(need.name, installation)):
        return companion
    path = expand(need.name, importer)
    for folder in [folder_of(path)] if path else rpath_folders(importer):
        if owner := _owner_of(folder, installation, is_repaired):
            return owner
    return None


def is_companion(requirement: Requirement, project: str) -> bool:
    """Whether a requirement may share compiled code with the project.

    That takes a package made for it (libcudf-cu12), a part of the same project (PyQt6-Qt6), or a pin that fixes
    the ABI. A likeness of names is not enough: PyYAML has no libyaml to lend.
    """
    return _is_pinned(requirement) or requirement.name.startswith(("lib", project))


def is_part_of(requirement: Requirement, project: str) -> bool:
    """Whether the two are wheels of one split project: cudf and libcudf, or PySide6-Addons and a pinned PySide6.

    A plugin that only has its host in its name, as polars-talib has, is none.
    """
    theirs, ours = (_stem(_CUDA_SUFFIX.sub("", name)) for name in (requirement.name, project))
    if len(ours) >= _SHORTEST_STEM and theirs.startswith(ours):
        return True
    return requirement.name.partition("-")[0] == project.partition("-")[0] and _is_pinned(requirement)


def _is_pinned(requirement: Requirement) -> bool:
    return any(specifier.operator in ("==", "~=") for specifier in requirement.specifier)


def _sharing_a_prefix(top: str, installation: Installation) -> str | None:
    """A requirement that installs into the same tree, as all that are built with cmeel do in cmeel.prefix."""
    family = canonicalize_name(top).partition("-")[0]
    if canonicalize_name(top.removesuffix(".libs")) == installation.project:
        return None
    names = sorted(requirement.name for requirement in installation.requirements)
    sharing = [name for name in names if name.partition("-")[0] == family]
    return f"another package in {top}" if sharing else None


def _named_like(library: str, installation: Installation) -> str | None:
    project = installation.project
    library_stem = _stem(base_name(library).partition(".")[0])
    by_stem = {}
    for requirement in installation.requirements:
        if not is_companion(requirement, project):
            continue
        package = _CUDA_SUFFIX.sub("", requirement.name)
        words = [package]
        if requirement.name.startswith(project):
            words += [project, package.rpartition("-")[2]]
        for word in words:
            by_stem[_stem(word)] = requirement.name
    for stem, name in by_stem.items():
        if len(stem) >= _SHORTEST_STEM and library_stem.startswith(stem):
            return name
    return None


def _stem(name: str) -> str:
    return re.sub(r"^(lib|py)|[^a-z0-9]", "", name.lower())


def _owner_of(folder: str, installation: Installation, is_repaired: bool) -> str | None:
    """The other distribution that may fill a folder of the search path."""
    top = folder.removeprefix(installation.site_packages + "/").partition("/")[0]
    if not top:
        return None
    if folder in installation.folders:
        return None if is_repaired else _sharing_a_prefix(top, installation)
    # A project may be split into wheels that share one top folder.
    owner = canonicalize_name(top.removesuffix(".libs"))
    names = sorted(requirement.name for requirement in installation.requirements)
    sharing = [name for name in names if name == owner or name.startswith(f"{owner}-")]
    if sharing and not (is_repaired and owner == installation.project):
        return sharing[0]
    if f"{installation.site_packages}/{top}" not in installation.folders and not _NOT_PACKAGES.fullmatch(top):
        return top
    return None
