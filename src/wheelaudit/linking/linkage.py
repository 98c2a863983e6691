"""Give each library that a distribution's binaries need one provider."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from typing import NamedTuple

from wheelaudit.binary.model import Need
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Catalog, Dependencies, Environment
from wheelaudit.failures import Confidence
from wheelaudit.linking.loader import Load, load_all
from wheelaudit.linking.providers import Outside, OutsideProviders, likely_supplier
from wheelaudit.linking.python_code import PythonCode
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.placement import Loadable
from wheelaudit.policy import cuda, providers
from wheelaudit.policy.providers import Provider

SYSTEMS = ("macOS", "Windows")  # As the name of a doubtful provider, which no --with can settle.


class Link(NamedTuple):
    """One need of one binary, and who meets it."""

    importer: Loadable
    need: Need
    provider: Provider
    target: Loadable | None = None  # The file in the same distribution.
    supplied: Loadable | None = None  # Or the file in another distribution, or of the system.
    is_found: bool = False  # Whether the loader's own search leads to that file.
    declared: bool = True  # For a package: whether the requirements bring it.

    @property
    def library(self) -> Loadable | None:
        return self.target or self.supplied

    @property
    def home(self) -> str:
        """The library's own package, also where it is torch that brings it along."""
        known = providers.known_providers(without_repair_hash(self.need.name))
        return known[0].name if known and not self.provider.packages else self.provider.name

    @property
    def package_name(self) -> str:
        """Up to CUDA 12, NVIDIA's packages carry the major in their name."""
        name, major = self.provider.name, cuda.runtime_major(self.need.name)
        if name.startswith("nvidia-") and major in (11, 12) and not self.supplied:
            return f"{name}-cu{major}"
        return name


class Linkage:
    """How one distribution's binaries link in one environment."""

    def __init__(self, distribution: Distribution, environment: Environment, all_versions: Catalog) -> None:
        """`all_versions` has what is in any of the distribution's environments."""
        self.distribution, self.environment, self._all_versions = distribution, environment, all_versions
        # Whoever installed it cannot settle a doubt, as its maintainer can.
        self.doubt: Confidence = "possible" if environment.is_installed else "likely"
        self.loadables = distribution.loadables
        self.native = [loadable for loadable in self.loadables if loadable.fit == "native"]
        self.loads = load_all(self.loadables, environment)
        self.code = PythonCode(distribution)
        self._imports_of = {
            loadable: [load for load in loads if load.root.module] for loadable, loads in self.loads.items()
        }
        self.outside = OutsideProviders(distribution, distribution.settings.external_libraries)
        self._for_wrong_cpu = {
            loadable.file_name.lower(): loadable for loadable in self.loadables if loadable.fit == "wrong"
        }
        self.links_of = {
            importer: [self._link(importer, need) for need in self._needs_of(importer)]
            for importer in self.loadables
        }
        self.links = [link for links in self.links_of.values() for link in links]
        self.linked_names = {base_name(link.need.name).lower() for link in self.links}

    @cached_property
    def dependencies(self) -> Dependencies:
        return self.environment.dependencies_of(self.distribution)

    def versions_of(self, project: str) -> Sequence[Distribution]:
        return self._all_versions.by_project.get(project, ())

    def is_loaded_here(self, loadable: Loadable) -> bool:
        """False for the slice of a universal2 wheel that another environment is for."""
        other_cpus = {
            cpu for platform in self.distribution.platforms for cpu in platform.arches
        } - self.environment.cpus
        return loadable.image.arch not in other_cpus

    def imports_of(self, loadable: Loadable) -> list[Load]:
        """The imports of extension modules that load it."""
        return self._imports_of[loadable]

    def is_loaded_by_python(self, loadable: Loadable) -> bool:
        """By an import or through ctypes, so that no host program adds symbols."""
        return any(load.root.module or self.code.opens(load.root) for load in self.loads[loadable])

    def dependency_of(self, library: Loadable) -> Distribution | None:
        """The other distribution that a library belongs to."""
        owner = self.environment.owner(library)
        return None if owner is self.distribution else owner

    def sole_dependency_of(self, importer: Loadable) -> Distribution | None:
        """The one other distribution that it links to. None if there are several."""
        supplied = [link.supplied for link in self.links_of[importer] if link.supplied]
        dependencies = set(map(self.dependency_of, supplied)) - {None}
        return dependencies.pop() if len(dependencies) == 1 else None

    def off_the_search_path(self, importer: Loadable, name: str) -> list[Loadable]:
        """The files that would meet a need if something had loaded them first, the importer's own first."""
        home = self.environment.owner(importer)
        own, others = [], []
        for library in self.environment.libraries_named(name, importer):
            owner = self.environment.owner(library)
            if owner and owner is home:
                own.append(library)
            elif owner and owner.project in self.dependencies.present:
                others.append(library)
        return own + others

    def _needs_of(self, importer: Loadable) -> Iterable[Need]:
        forwarded = [need for load in self.loads[importer] for need in load.forwarded.get(importer, ())]
        return dict.fromkeys([*importer.image.needs, *forwarded]) if forwarded else importer.image.needs

    def _link(self, importer: Loadable, need: Need) -> Link:
        if library := self._found_by_loader(importer, need):
            return self._link_to(library, importer, need, is_found=True)
        outside = self.outside.provider_of(need.name, importer.platform)
        if outside.provider.kind not in ("system", "absolute"):
            if library := self._preloaded(importer, need, outside):
                return self._link_to(library, importer, need, is_found=False)
            if target := self._for_wrong_cpu.get(base_name(need.name).lower()):
                # wrong-architecture has the cause.
                return Link(importer, need, Provider("wheel"), target=target, is_found=True)
        provider = outside.provider
        if provider.kind == "missing":
            provider = self._doubtful_provider(importer, need) or provider
        return Link(importer, need, provider, declared=outside.declared)

    def _found_by_loader(self, importer: Loadable, need: Need) -> Loadable | None:
        """Every import has to find it. Which of a plain library's loads happen is not known, so one will do."""
        if imports := [load for load in self.imports_of(importer) if load.comes_to(importer, need)]:
            found = [load.resolved[importer].get(need) for load in imports]
            return found[0] if all(found) else None
        for load in self.loads[importer]:
            if need in load.resolved[importer]:
                return load.resolved[importer][need]
        return None

    def _link_to(self, library: Loadable, importer: Loadable, need: Need, is_found: bool) -> Link:
        owner = self.environment.owner(library)
        if owner is self.distribution:
            provider = Provider("wheel" if is_found else "unreachable")
            return Link(importer, need, provider, target=library, is_found=is_found)
        if not owner:
            return Link(importer, need, Provider("system"), supplied=library, is_found=is_found)
        declared = (
            any(line.name == owner.project for line in self.dependencies.lines)
            or self.outside.provider_of(need.name, importer.platform).declared
        )
        provider = Provider("package", owner.project)
        return Link(importer, need, provider, supplied=library, is_found=is_found, declared=declared)

    def _preloaded(self, importer: Loadable, need: Need, outside: Outside) -> Loadable | None:
        is_from_requirement = outside.provider.kind == "package" and outside.declared
        for library in self.off_the_search_path(importer, need.name):
            is_renamed_copy = library.file_name != base_name(need.name) and not self.dependency_of(library)
            if not (is_from_requirement and is_renamed_copy):
                return library
        return None

    def _doubtful_provider(self, importer: Loadable, need: Need) -> Provider | None:
        if providers.in_group(base_name(need.name), "macos"):
            # Without a search path into /usr/lib, only dyld's fallback finds it, which newer SDKs turn off.
            is_searched = any(entry.startswith("/usr/lib") for entry in importer.image.rpath)
            return Provider("system") if is_searched else Provider("sibling", "macOS")
        if providers.may_be_windows(need.name):
            return Provider("sibling", "Windows")
        present = self.dependencies.present.values()
        editable = (other.project for other in present if other.contents.install.is_editable)
        supplier = likely_supplier(need, importer, self.distribution) or next(editable, None)
        return Provider("sibling", supplier) if supplier else None
