"""Who may provide a library that is not in the environment, as far as names and requirements tell."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.binary.model import Need
from wheelaudit.distribution import Distribution
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import releases_of
from wheelaudit.names import base_name, folder_of, matches, without_repair_hash
from wheelaudit.placement import Loadable, expand, rpath_folders
from wheelaudit.policy import providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.providers import Provider, ProviderKind

_NOT_PACKAGES = re.compile(r"libs?|lib64|bin|build|_solib.*|\..*|.*\.(libs|dylibs|runfiles)")
_CUDA_SUFFIX = re.compile(r"-(cu|cuda)\d+\w*$")
_SHORTEST_STEM = 3

_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:[\\/]")
_KINDS_BY_GROUP: dict[str, ProviderKind] = {
    "debug-runtime": "debug-runtime",
    "msvc": "msvc",
    "nvidia-driver": "driver",
    "driver": "driver",
}

_TOOLKIT = "cuda-toolkit"
_MAJOR_IN_NAME = re.compile(r"-cu(\d\d)\d?$")
_FIRST_UNSUFFIXED_CUDA = 13
_VERSIONED_AS_CUDA = (
    _TOOLKIT,
    "nvidia-cuda-runtime",
    "nvidia-cuda-nvrtc",
    "nvidia-nvjitlink",
    "nvidia-cublas",
)


def likely_supplier(need: Need, importer: Loadable, distribution: Distribution) -> str | None:
    """A requirement that is made to bring this library, or the other package that a search path leads into."""
    is_repaired = without_repair_hash(need.name) != need.name  # Then it was meant to be in this very wheel.
    if not is_repaired and (companion := _named_like(need.name, distribution)):
        return companion
    path = expand(need.name, importer)
    for folder in [folder_of(path)] if path else rpath_folders(importer):
        if owner := _owner_of(folder, distribution, is_repaired):
            return owner
    return None


def may_be_split_off(requirement: Requirement, project: str) -> bool:
    """Whether it is a package made for the project (libcudf-cu12), or a part of it (PyQt6-Qt6).

    A likeness of names is not enough: PyYAML has no libyaml to lend.
    """
    return requirement.name.startswith(("lib", project))


def is_same_release(requirement: Requirement, distribution: Distribution) -> bool:
    """Whether it is pinned to the distribution's own version, as the wheels of a split project are."""
    version = version_of(distribution.parts.version)
    return bool(
        version and is_pinned(requirement) and requirement.specifier.contains(version, prereleases=True)
    )


def is_pinned(requirement: Requirement) -> bool:
    return any(specifier.operator in ("==", "~=") for specifier in requirement.specifier)


def _sharing_a_prefix(top: str, distribution: Distribution) -> str | None:
    """A requirement that installs into the same tree, as all that are built with cmeel do in cmeel.prefix."""
    family = canonicalize_name(top).partition("-")[0]
    if canonicalize_name(top.removesuffix(".libs")) == distribution.project:
        return None
    is_shared = any(line.name.partition("-")[0] == family for line in distribution.requirements)
    return f"another package in {top}" if is_shared else None


def _named_like(library: str, distribution: Distribution) -> str | None:
    project = distribution.project
    library_stem = _stem(base_name(library).partition(".")[0])
    by_stem = {}
    for requirement in distribution.requirements:
        # A pin may fix the ABI of shared code.
        if not is_pinned(requirement) and not may_be_split_off(requirement, project):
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


def _owner_of(folder: str, distribution: Distribution, is_repaired: bool) -> str | None:
    """The other distribution that may fill a folder of the search path."""
    top = folder.removeprefix(distribution.site_packages + "/").partition("/")[0]
    if not top:
        return None
    if folder in distribution.folders:
        return None if is_repaired else _sharing_a_prefix(top, distribution)
    # A project may be split into wheels that share one top folder.
    owner = canonicalize_name(top.removesuffix(".libs"))
    names = sorted(requirement.name for requirement in distribution.requirements)
    sharing = [name for name in names if name == owner or name.startswith(f"{owner}-")]
    if sharing and not (is_repaired and owner == distribution.project):
        return sharing[0]
    if f"{distribution.site_packages}/{top}" not in distribution.folders and not _NOT_PACKAGES.fullmatch(top):
        return top
    return None


def is_library_only(project: str) -> bool:
    """NVIDIA's wheels hold libraries and no code that would load them."""
    return project.startswith(("nvidia-", "cuda-toolkit"))


class Outside(NamedTuple):
    provider: Provider
    declared: bool = True  # For a package: whether the requirements bring it.


class OutsideProviders:
    """The providers of one distribution's outside libraries, by the policy tables and the settings."""

    def __init__(self, distribution: Distribution) -> None:
        self._project, self._external = distribution.project, distribution.settings.external_libraries
        self._required = sorted({requirement.name for requirement in distribution.requirements})
        self._linked_packages = _linked_packages(distribution)
        self._known: dict[tuple[str, str], Outside] = {}

    def provider_of(self, name: str, platform: Platform) -> Outside:
        key = (name, platform.tag)
        if key not in self._known:
            kind = self._kind_of(name, platform)
            self._known[key] = Outside(Provider(kind)) if kind else self._package_of(base_name(name))
        return self._known[key]

    def _kind_of(self, name: str, platform: Platform) -> ProviderKind | None:
        """None for a library that only a package or a vendor's stack could bring."""
        file_name = base_name(name)
        if providers.is_python(name):
            return "python"
        if providers.is_system(name, platform):
            return "system"
        if name.startswith(("/lib", "/usr/lib")) and providers.in_group(file_name, "linux"):
            return "system"
        if any(matches(name, pattern) or matches(file_name, pattern) for pattern in self._external):
            return "external"
        if _ABSOLUTE_PATH.match(name):
            return "absolute"
        if providers.in_group(without_repair_hash(file_name), "sanitizer"):
            return "debug-runtime"
        for group, kind in _KINDS_BY_GROUP.items():
            if providers.in_group(file_name, group):
                return kind
        return None

    def _package_of(self, library: str) -> Outside:
        # A hash in the name means that a repair tool renamed it, for this wheel or for torch's.
        plain_name = without_repair_hash(library)
        known = providers.known_providers(plain_name)
        for provider in known:
            if any(providers.any_matches(name, provider.packages) for name in self._required):
                return Outside(provider)
        for package in (*self._required, *self._linked_packages):
            if providers.brought_along(plain_name, package):
                return Outside(Provider("package", package), declared=package in self._required)
        for provider in known if library == plain_name else ():
            is_this_project = providers.any_matches(self._project, provider.packages)
            if not is_this_project and (provider.kind == "vendor" or provider.packages):
                return Outside(provider, declared=False)
        return Outside(Provider("missing"), declared=False)


def _linked_packages(distribution: Distribution) -> list[str]:
    """A wheel that links to torch has torch at hand, and whatever that brings, declared or not."""
    needed = {need.name for loadable in distribution.loadables for need in loadable.image.needs}
    linked = {provider.name for name in needed for provider in providers.known_providers(name)}
    return sorted(name for name in linked - {distribution.project} if not name.startswith("nvidia-"))


def requirements_with(library: str, requirements: Sequence[Requirement]) -> list[Requirement]:
    """Those whose package has this library, for one CUDA major or another."""
    packages = [_TOOLKIT, *providers.packages_with(library)]
    return [line for line in requirements if providers.any_matches(line.name, packages)]


def may_be_for_cuda(requirement: Requirement, major: int) -> bool:
    """NVIDIA's packages name their CUDA major up to 12, and from 13 on some have it as their version."""
    if suffix := _MAJOR_IN_NAME.search(requirement.name):
        return int(suffix[1]) == major
    if requirement.name not in _VERSIONED_AS_CUDA:
        return True
    if requirement.name != _TOOLKIT and major < _FIRST_UNSUFFIXED_CUDA:
        return False

    return not requirement.specifier.is_disjoint(releases_of((major,)))
