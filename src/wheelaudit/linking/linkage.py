"""Give each needed library one provider."""

import re
from collections.abc import Sequence
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.binary.model import Need
from wheelaudit.linking.companions import companion_for
from wheelaudit.linking.loader import Loader, anchored, search_folders
from wheelaudit.linking.placement import SITE_PACKAGES, Loadable
from wheelaudit.names import base_name, folder_of, matches, without_repair_hash
from wheelaudit.policy import providers
from wheelaudit.policy.providers import Provider, ProviderKind

_NOT_PACKAGES = re.compile(r"libs?|lib64|bin|build|_solib.*|\..*|.*\.(libs|dylibs|runfiles)")
_GROUPS: tuple[tuple[str, ProviderKind], ...] = (
    ("debug-runtime", "debug-runtime"),
    ("msvc", "msvc"),
    ("nvidia-driver", "driver"),
    ("driver", "driver"),
)


class Link(NamedTuple):
    importer: Loadable
    need: Need
    provider: Provider
    target: Loadable | None = None  # The file in the wheel, reachable or not.
    declared: bool = True  # For a package: whether the requirements bring it.


class Linkage:
    """One distribution's binaries, and who provides each library that they need."""

    def __init__(self, loadables: Sequence[Loadable], links: Sequence[Link]) -> None:
        self.loadables, self.links = loadables, links
        self.native = [loadable for loadable in loadables if loadable.fit == "native"]
        self.linked_names = {base_name(link.need.name).lower() for link in links}
        self.links_of: dict[Loadable, list[Link]] = {loadable: [] for loadable in loadables}
        for link in links:
            self.links_of[link.importer].append(link)


class Surroundings(NamedTuple):
    project: str
    requirements: frozenset[str]
    folders: frozenset[str]  # Those that the wheel installs into, and their parents.
    external: tuple[str, ...]
    companions: dict[str, str]


def link_all(loadables: Sequence[Loadable], around: Surroundings) -> list[Link]:
    return _Linker(loadables, around).links


class _Linker:
    def __init__(self, loadables: Sequence[Loadable], around: Surroundings) -> None:
        self._around, self._loader = around, Loader(loadables)
        self._wrong = {each.file_name.lower(): each for each in loadables if each.fit == "wrong"}
        needed = {need.name for each in loadables for need in each.image.needs}
        # A wheel that links to torch has torch at hand, and whatever that brings, declared or not.
        linked = {each.name for name in needed for each in providers.known_providers(name)}
        self._linked_packages = {name for name in linked - {around.project} if not name.startswith("nvidia-")}
        self._outside: dict[tuple[str, str], tuple[Provider, bool]] = {}
        self.links = [self._link(each, need) for each in loadables for need in each.image.needs]

    def _link(self, importer: Loadable, need: Need) -> Link:
        if target := self._loader.resolved[importer].get(need):
            return Link(importer, need, Provider("wheel"), target)
        key = need.name, importer.platform.tag
        if key not in self._outside:
            self._outside[key] = self._provider_outside(need.name, importer)
        provider, declared = self._outside[key]
        if provider.kind not in ("system", "absolute"):
            candidates = self._loader.candidates(importer, need)
            if provider.kind == "package" and declared:  # A renamed copy is not the one that was meant.
                candidates = [each for each in candidates if each.file_name == base_name(need.name)]
            if candidates:
                return Link(importer, need, Provider("unreachable"), candidates[0])
            if target := self._wrong.get(base_name(need.name).lower()):
                return Link(importer, need, Provider("wheel"), target)  # wrong-architecture has the cause.
        if provider.kind == "missing" and providers.in_group(base_name(need.name), "macos"):
            # Without a search path into /usr/lib, only dyld's fallback finds it, which newer SDKs turn off.
            searched = any(entry.startswith("/usr/lib") for entry in importer.image.rpath)
            provider = Provider("system") if searched else Provider("sibling", "macOS")
        if provider.kind == "missing" and (sibling := self._sibling(importer, need)):
            provider = Provider("sibling", sibling)
        return Link(importer, need, provider, None, declared)

    def _provider_outside(self, name: str, importer: Loadable) -> tuple[Provider, bool]:
        file_name = base_name(name)
        if providers.is_python(name):
            return Provider("python"), True
        if providers.is_system(name, importer.platform) or (
            name.startswith(("/lib", "/usr/lib")) and providers.in_group(file_name, "linux")
        ):
            return Provider("system"), True
        if any(matches(each, pattern) for pattern in self._around.external for each in (name, file_name)):
            return Provider("external"), True
        if re.match(r"/|[A-Za-z]:[\\/]", name):
            return Provider("absolute"), True
        for group, kind in _GROUPS:
            if providers.in_group(file_name, group):
                return Provider(kind), True
        return self._known_provider(file_name)

    def _known_provider(self, library: str) -> tuple[Provider, bool]:
        project, requirements = self._around.project, self._around.requirements
        # A hash in the name means that a repair tool renamed it, for this wheel or for torch's.
        known = providers.known_providers(without_repair_hash(library))
        for provider in known:
            if any(providers.any_matches(required, provider.packages) for required in requirements):
                return provider, True
        for package in (*sorted(requirements), *sorted(self._linked_packages)):
            if providers.brought_along(without_repair_hash(library), package):
                return Provider("package", package), package in requirements
        others = (each for each in known if not providers.any_matches(project, each.packages))
        usable = (each for each in others if each.kind == "vendor" or each.packages)
        return (next(usable, None) if library == without_repair_hash(library) else None) or Provider(
            "missing"
        ), False

    def _sibling(self, importer: Loadable, need: Need) -> str:
        """A requirement that is made to bring this library, or the other package that a search path leads into."""
        is_repaired = (
            without_repair_hash(need.name) != need.name
        )  # Then it was meant to be in this very wheel.
        if not is_repaired and (companion := companion_for(need.name, self._around.companions)):
            return companion
        direct = anchored(need.name, importer)
        folders = [folder_of(direct)] if direct else search_folders(importer)
        for folder in folders:
            top = folder.removeprefix(SITE_PACKAGES + "/").partition("/")[0]
            if not top or folder in self._around.folders:
                continue
            # A project may be split into wheels that share one top folder.
            owner = canonicalize_name(top.removesuffix(".libs"))
            sharing = sorted(each for each in self._around.requirements if f"{each}-".startswith(f"{owner}-"))
            if sharing and not (is_repaired and owner == self._around.project):
                return sharing[0]
            if f"{SITE_PACKAGES}/{top}" not in self._around.folders and not _NOT_PACKAGES.fullmatch(top):
                return top
        return ""
