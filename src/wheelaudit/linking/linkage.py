"""Give each library that a distribution's binaries need one provider."""

from collections.abc import Sequence
from typing import NamedTuple

from wheelaudit.binary.model import Need
from wheelaudit.linking.companions import likely_supplier
from wheelaudit.linking.dependencies import Related, runs_on
from wheelaudit.linking.environment import Environment, Installation
from wheelaudit.linking.loader import Load, load_all
from wheelaudit.linking.outside import Outside, OutsideLibraries
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.python_code import PythonCode
from wheelaudit.names import base_name
from wheelaudit.policy import providers
from wheelaudit.policy.providers import Provider

SYSTEMS = ("macOS", "Windows")  # As the name of a doubtful provider, which no --with can settle.


class Link(NamedTuple):
    """One need of one binary, and who meets it."""

    importer: Loadable
    need: Need
    provider: Provider
    target: Loadable | None = None  # The file in the same distribution.
    supplied: Loadable | None = None  # Or the file in another distribution, or of the host.
    is_found: bool = False  # Whether the loader's own search leads to that file.
    declared: bool = True  # For a package: whether the requirements bring it.

    @property
    def library(self) -> Loadable | None:
        return self.target or self.supplied


class Linkage:
    """How one distribution's binaries link in one environment."""

    def __init__(
        self, installation: Installation, environment: Environment, related: Related, external: Sequence[str]
    ) -> None:
        """`external` has the globs of the libraries that users install themselves."""
        self.installation, self.environment, self.related = installation, environment, related
        self.loadables = installation.loadables
        self.native = [loadable for loadable in self.loadables if loadable.fit == "native"]
        self.loads = load_all(self.loadables, environment)
        self.code = PythonCode(installation)
        self._imports_of = {
            loadable: [load for load in loads if load.root.module] for loadable, loads in self.loads.items()
        }
        self.outside = OutsideLibraries(installation, external)
        self._required = {requirement.name for requirement in related.requirements}
        self._for_wrong_cpu = {
            loadable.file_name.lower(): loadable for loadable in self.loadables if loadable.fit == "wrong"
        }
        self.links_of = {
            importer: [self._link(importer, need) for need in importer.image.needs]
            for importer in self.loadables
        }
        self.links = [link for links in self.links_of.values() for link in links]
        self.linked_names = {base_name(link.need.name).lower() for link in self.links}

    @property
    def dependencies(self) -> list[Installation]:
        """The related distributions, in the versions that this environment has."""
        return [self.environment.by_project[project] for project in self.related.given]

    def imports_of(self, loadable: Loadable) -> list[Load]:
        """The imports of extension modules that load it."""
        return self._imports_of[loadable]

    def is_loaded_by_python(self, loadable: Loadable) -> bool:
        """By an import or through ctypes, so that no host program adds symbols."""
        return any(load.root.module or self.code.opens(load.root) for load in self.loads[loadable])

    def dependency_of(self, library: Loadable) -> Installation | None:
        """The other distribution that a library belongs to."""
        owner = self.environment.owner(library)
        return None if owner is self.installation else owner

    def sole_dependency_of(self, importer: Loadable) -> Installation | None:
        """The one other distribution that it links to. None if there are several."""
        supplied = [link.supplied for link in self.links_of[importer] if link.supplied]
        dependencies = set(map(self.dependency_of, supplied)) - {None}
        return dependencies.pop() if len(dependencies) == 1 else None

    def not_given_for(self, importer: Loadable) -> set[str]:
        """The requirements that may have any library, which includes those given only for another CPU."""
        for_other_cpus = {
            other.project for other in self.dependencies if not runs_on(other, importer.image.arch)
        }
        return self.related.not_given | for_other_cpus

    def is_left_to_other_trial(self, importer: Loadable) -> bool:
        """Whether a dependency is here for another CPU, and was also given for this slice's."""
        cpu = importer.image.arch
        for dependency in self.dependencies:
            versions = self.related.given[dependency.project]
            if not runs_on(dependency, cpu) and any(runs_on(version, cpu) for version in versions):
                return True
        return False

    def off_the_search_path(self, importer: Loadable, name: str) -> list[Loadable]:
        """The files that would meet a need if something had loaded them first, the importer's own first."""
        home = self.environment.owner(importer)
        own, others = [], []
        for library in self.environment.libraries_named(name, importer):
            owner = self.environment.owner(library)
            if owner and owner is home:
                own.append(library)
            elif owner and owner.project in self.related.given:
                others.append(library)
        return own + others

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
        if imports := self.imports_of(importer):
            found = [load.resolved[importer].get(need) for load in imports]
            return found[0] if all(found) else None
        for load in self.loads[importer]:
            if need in load.resolved[importer]:
                return load.resolved[importer][need]
        return None

    def _link_to(self, library: Loadable, importer: Loadable, need: Need, is_found: bool) -> Link:
        owner = self.environment.owner(library)
        if owner is self.installation:
            provider = Provider("wheel" if is_found else "unreachable")
            return Link(importer, need, provider, target=library, is_found=is_found)
        if not owner:
            return Link(importer, need, Provider("system"), supplied=library, is_found=is_found)
        declared = (
            owner.project in self._required or self.outside.provider_of(need.name, importer.platform).declared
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
        supplier = likely_supplier(need, importer, self.installation)
        return Provider("sibling", supplier) if supplier else None
