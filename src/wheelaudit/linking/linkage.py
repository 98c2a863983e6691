"""Give each library that a distribution's binaries need one provider."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.binary.model import Need
from wheelaudit.linking.companions import likely_supplier
from wheelaudit.linking.environment import Environment, Installation
from wheelaudit.linking.loader import load_all
from wheelaudit.linking.outside import Outside, OutsideLibraries
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy import providers
from wheelaudit.policy.providers import Provider


class Link(NamedTuple):
    """One need of one binary, and who meets it."""

    importer: Loadable
    need: Need
    provider: Provider
    target: Loadable | None = None  # The file in the same distribution, reachable or not.
    declared: bool = True  # For a package: whether the requirements bring it.


class Linkage:
    """How one distribution's binaries link in an environment."""

    def __init__(self, installation: Installation, environment: Environment, external: Sequence[str] = ()):
        """`external` has the globs of the libraries that users install themselves."""
        self.installation, self.environment = installation, environment
        self.loadables = installation.loadables
        self.native = [loadable for loadable in self.loadables if loadable.fit == "native"]
        self.loads = load_all(self.loadables, environment)
        self._outside = OutsideLibraries(installation, external)
        self._for_wrong_cpu = {
            loadable.file_name.lower(): loadable for loadable in self.loadables if loadable.fit == "wrong"
        }
        self.links_of = {
            importer: [self._link(importer, need) for need in importer.image.needs]
            for importer in self.loadables
        }
        self.links = [link for links in self.links_of.values() for link in links]
        self.linked_names = {base_name(link.need.name).lower() for link in self.links}

    def _link(self, importer: Loadable, need: Need) -> Link:
        if target := self._found_by_loader(importer, need):
            return Link(importer, need, Provider("wheel"), target)
        outside = self._outside.provider_of(need.name, importer.platform)
        if outside.provider.kind not in ("system", "absolute"):
            if target := self._off_the_search_path(importer, need, outside):
                return Link(importer, need, Provider("unreachable"), target)
            if target := self._for_wrong_cpu.get(base_name(need.name).lower()):
                return Link(importer, need, Provider("wheel"), target)  # wrong-architecture has the cause.
        provider = outside.provider
        if provider.kind == "missing":
            provider = self._doubtful_provider(importer, need) or provider
        return Link(importer, need, provider, declared=outside.declared)

    def _found_by_loader(self, importer: Loadable, need: Need) -> Loadable | None:
        for load in self.loads[importer]:
            if library := load.resolved[importer].get(need):
                return library
        if importer.image.format == "pe":  # Any folder may have been added with os.add_dll_directory.
            return next(iter(self.environment.libraries_named(need.name, importer)), None)
        return None

    def _off_the_search_path(self, importer: Loadable, need: Need, outside: Outside) -> Loadable | None:
        is_from_requirement = outside.provider.kind == "package" and outside.declared
        for library in self.environment.libraries_named(need.name, importer):
            is_renamed_copy = library.file_name != base_name(need.name)
            if not (is_from_requirement and is_renamed_copy):
                return library
        return None

    def _doubtful_provider(self, importer: Loadable, need: Need) -> Provider | None:
        if providers.in_group(base_name(need.name), "macos"):
            # Without a search path into /usr/lib, only dyld's fallback finds it, which newer SDKs turn off.
            is_searched = any(entry.startswith("/usr/lib") for entry in importer.image.rpath)
            return Provider("system") if is_searched else Provider("sibling", "macOS")
        supplier = likely_supplier(need, importer, self.installation)
        return Provider("sibling", supplier) if supplier else None
