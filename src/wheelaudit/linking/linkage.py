"""Give each library that a distribution's binaries need one provider."""

from collections.abc import Container, Iterable, Iterator, Sequence
from functools import cache, cached_property
from typing import NamedTuple

from wheelaudit.binary.model import Need
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Catalog, Dependencies, Environment
from wheelaudit.failures import Confidence
from wheelaudit.linking.process import TracedLoad, loads_by_binary
from wheelaudit.linking.providers import (
    Outside,
    OutsideProviders,
    is_library_only,
    is_same_release,
    likely_supplier,
)
from wheelaudit.linking.unseen import Words, loads_libraries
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
    def was_bundled(self) -> bool:
        """A repair tool renamed the library, so no system or other folder has it."""
        return without_repair_hash(self.need.name) != self.need.name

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

    def __init__(
        self,
        distribution: Distribution,
        environment: Environment,
        all_versions: Catalog,
        loads: Sequence[TracedLoad],
    ) -> None:
        """`all_versions` has what is in any of its environments. Only the binaries that `loads` bring in are linked."""
        self.distribution, self.environment, self._all_versions = distribution, environment, all_versions
        # Whoever installed it cannot settle a doubt, as its maintainer can.
        self.doubt: Confidence = "possible" if environment.is_installed else "likely"
        self.all_loads = loads
        self.loads = loads_by_binary(distribution.loadables, loads)
        self.loadables = list(self.loads)
        self.native = [loadable for loadable in self.loadables if loadable.fit == "native"]
        self.words_of = cache(Words)
        self.words = self.words_of(distribution)
        self._imports_of = {
            loadable: [load for load in own if load.root.module or load.is_certain]
            for loadable, own in self.loads.items()
        }
        self.outside = OutsideProviders(distribution)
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
        cpu = loadable.image.arch
        is_promised = any(cpu in platform.arches for platform in self.distribution.platforms)
        return cpu in self.environment.cpus or not is_promised

    def of_dependency(self, dependency: Distribution, loads: Sequence[TracedLoad]) -> "Linkage":
        return Linkage(dependency, self.environment, self._all_versions, loads)

    def imports_of(self, loadable: Loadable) -> list[TracedLoad]:
        """The loads of it that Python begins: imports of extension modules, and what its code surely opens."""
        return self._imports_of.get(loadable, [])

    def deciding_loads(self, loadable: Loadable) -> list[TracedLoad]:
        """Its imports, or for want of any, whatever else loads it."""
        return self.imports_of(loadable) or self.loads[loadable]

    def is_essential(self, loadable: Loadable) -> bool:
        """Whether a top-level package or module, or a script, cannot do without it."""
        return any(load.is_essential for load in self.imports_of(loadable))

    def is_loaded_by_package(self, loadable: Loadable) -> bool:
        """The same, where the package's own code decides what is loaded before."""
        return any(load.is_by_package for load in self.imports_of(loadable))

    def is_loaded_by_python(self, loadable: Loadable) -> bool:
        """By an import or through ctypes, so that no host program adds symbols."""
        return any(map(self.is_begun_by_python, self.loads[loadable]))

    def is_begun_by_python(self, load: TracedLoad) -> bool:
        """That includes a library which a function opens later, where nothing else could be its host."""
        root = load.root
        if root.module or load.start:
            return True
        if any(binary.image.is_program for binary in self.native) or self.has_loader_beside(root):
            return False
        if not self.words.use_ctypes:
            return False
        names = {binary.file_name for binary in self.native}
        unlinked = {name for name in names if name.lower() not in self.linked_names}
        return unlinked == {root.file_name} or self.words.name_library(root.file_name)

    def has_loader_beside(self, binary: Loadable) -> bool:
        """Whether another of its binaries may load libraries, unseen."""
        return any(loader is not binary for loader in self._loaders)

    @cached_property
    def _loaders(self) -> list[Loadable]:
        return list(filter(loads_libraries, self.distribution.native))

    def binaries_before(self, load: TracedLoad, owners: Container[Distribution | None]) -> list[Loadable]:
        """Those of these distributions whose code may have run by then."""
        loaded = {library: None for earlier in load.earlier for library in earlier.resolved}
        return [library for library in loaded if self.environment.owner(library) in owners]

    def first_copy(self, link: Link) -> Loadable | None:
        """The library of the same name that an import gets in place of the link's, since it was loaded before."""
        for load in self.imports_of(link.importer):
            if link.library and link.library in load.first_copies:
                return load.first_copies[link.library]
        return None

    @cached_property
    def frameworks(self) -> list[str]:
        """The packages that it requires or links to, and that are known to load libraries for others."""
        names = {*(line.name for line in self.distribution.requirements), *self.dependencies.present}
        return sorted(
            name for name in names if providers.is_known_package(name) and not is_library_only(name)
        )

    @cached_property
    def unread_parts(self) -> list[str]:
        """The other wheels of its own release that were not read. One of them often loads the libraries of all."""
        lines = [line for line in self.distribution.requirements if line.name in self.dependencies.unread]
        return [line.name for line in lines if is_same_release(line, self.distribution)]

    def dependency_of(self, library: Loadable) -> Distribution | None:
        """The other distribution that a library belongs to."""
        owner = self.environment.owner(library)
        return None if owner is self.distribution else owner

    def sole_dependency_of(self, importer: Loadable) -> Distribution | None:
        """The one other distribution that it links to. None if there are several."""
        supplied = [link.supplied for link in self.links_of[importer] if link.supplied]
        dependencies = set(map(self.dependency_of, supplied)) - {None}
        return dependencies.pop() if len(dependencies) == 1 else None

    def off_the_search_path(self, importer: Loadable, name: str) -> Iterator[Loadable]:
        """The files that would meet a need if something had loaded them first, the importer's own first."""
        home = self.environment.owner(importer)
        by_owner = self.environment.libraries_by_owner(name, importer)
        if home:
            yield from by_owner.get(home, ())
        for owner, libraries in by_owner.items():
            if owner and owner is not home and owner.project in self.dependencies.present:
                yield from libraries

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
