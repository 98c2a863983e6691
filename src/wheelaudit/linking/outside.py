"""Who provides a library that is not in the environment, as far as its name tells."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.linking.environment import Installation
from wheelaudit.names import base_name, matches, without_repair_hash
from wheelaudit.policy import providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.providers import Provider, ProviderKind

_ABSOLUTE_PATH = re.compile(r"/|[A-Za-z]:[\\/]")
_KINDS_BY_GROUP: dict[str, ProviderKind] = {
    "debug-runtime": "debug-runtime",
    "msvc": "msvc",
    "nvidia-driver": "driver",
    "driver": "driver",
}


class Outside(NamedTuple):
    provider: Provider
    declared: bool = True  # For a package: whether the requirements bring it.


class OutsideLibraries:
    """The providers of one distribution's outside libraries, by the policy tables and the settings."""

    def __init__(self, installation: Installation, external: Sequence[str]) -> None:
        self._project, self._external = installation.project, external
        self._required = sorted({requirement.name for requirement in installation.requirements})
        self._linked_packages = _linked_packages(installation)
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


def _linked_packages(installation: Installation) -> list[str]:
    """A wheel that links to torch has torch at hand, and whatever that brings, declared or not."""
    needed = {need.name for loadable in installation.loadables for need in loadable.image.needs}
    linked = {provider.name for name in needed for provider in providers.known_providers(name)}
    return sorted(name for name in linked - {installation.project} if not name.startswith("nvidia-"))
