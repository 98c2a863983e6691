"""One distribution, tried in each of its environments. What follows from that is worked out at most once."""

import dataclasses
import re
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TypeVar

from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import alone, usual_platforms
from wheelaudit.environment.model import Catalog, Environment, Machine
from wheelaudit.environment.resolution import Resolution
from wheelaudit.failures import Failure
from wheelaudit.imports.failures import ImportFailure
from wheelaudit.imports.outcome import Imports
from wheelaudit.linking.apple import apple_failures
from wheelaudit.linking.debug_builds import debug_build_failures
from wheelaudit.linking.extensions import interpreter_failures, missing_init_functions
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.floors import oldest_tag
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.linux import linux_failures, newer_symbol_versions, thread_storage_failures
from wheelaudit.linking.missing import MissingLibrary, may_be_from_system, missing_libraries, weighed
from wheelaudit.linking.numpy import numpy_failures
from wheelaudit.linking.process import TracedLoad, traced_loads
from wheelaudit.linking.symbols import undefined_symbols
from wheelaudit.linking.unreachable import unreachable_libraries
from wheelaudit.placement import Loadable
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.report import LinkTrial
from wheelaudit.words import sorted_unique

_BUILD_WORDS = re.compile(r"\d+|cpu|cuda|cu(?=\d)|rocm|hip|xpu|[_.-]")

Kind = TypeVar("Kind", bound=Failure)


class Audit:
    def __init__(
        self,
        distribution: Distribution,
        environments: Sequence[Environment] = (),
        resolution: Resolution | None = None,
        known_from: Sequence[Environment] = (),
    ) -> None:
        """The environment with the newest dependencies comes first. With none, it is tried alone.

        It is not tried in those that it is `known_from`, but they show which dependency a symbol belongs to.
        """
        self.distribution = distribution
        self.environments = environments or [alone(distribution)]
        self.resolution, self._known_from = resolution, known_from
        self._failures_on: dict[tuple[Python, str], list[ImportFailure]] = {}

    @cached_property
    def fullest_environments(self) -> list[Environment]:
        """Without those that only lack some of what another has, for a Python that less was given for."""

        def is_part_of(environment: Environment, other: Environment) -> bool:
            if other is environment or (self.distribution.loadables and not environment.cpus <= other.cpus):
                return False
            return set(environment.distributions) < set(other.distributions)

        environments = self.environments
        return [each for each in environments if not any(is_part_of(each, other) for other in environments)]

    @cached_property
    def imports(self) -> Imports:
        return Imports(self.distribution, self.environments)

    def package_failures_on(self, python: Python, platform: Platform) -> list[ImportFailure]:
        """What stops its top-level package on one machine, which need not be among those that it is tried on."""
        machines = [Machine(python, each) for each in usual_platforms(platform)]
        key = (python, platform.system)
        if key not in self._failures_on:
            suitable = [each for each in self.environments if _has_machine_like(each, machines[0])]
            environments = [
                Environment(each.distributions, tuple(machines))
                for each in suitable or [alone(self.distribution)]
            ]
            failures = Imports(self.distribution, environments).failures
            self._failures_on[key] = [
                each for each in failures if each.stops_package and not each.failing_systems
            ]
        return self._failures_on[key]

    @cached_property
    def linkages(self) -> list[Linkage]:
        environments = self.fullest_environments
        all_versions: Catalog = environments[0]
        known = [*environments, *self._known_from]
        if len(known) > 1:
            versions = dict.fromkeys(each for other in known for each in other.distributions)
            all_versions = Catalog(tuple(versions))
        return [
            Linkage(self.distribution, environment, all_versions, self._loads_in(environment))
            for environment in environments
        ]

    def _loads_in(self, environment: Environment) -> list[TracedLoad]:
        # In an installed environment, each distribution answers for its own extension modules.
        others = () if environment.is_installed else environment.distributions
        if not any(each.loadables for each in (self.distribution, *others)):
            return []
        return traced_loads(self.distribution, environment, self.imports.followed[environment].traces)

    @property
    def linkage(self) -> Linkage:
        """With the newest version of each dependency."""
        return self.linkages[0]

    def failures(self, kind: type[Kind]) -> list[Kind]:
        """Those of one kind, in any of its environments, each once."""
        failures = self.imports.failures if issubclass(kind, ImportFailure) else self._load_failures
        return [failure for failure in failures if isinstance(failure, kind)]

    @cached_property
    def blamed_dependencies(self) -> list[tuple[Failure, list[Distribution]]]:
        """Each failure that another version of a dependency might cure. The one that lacks something comes first."""
        found: list[tuple[Failure, list[Distribution]]] = []
        for load in self._load_failures:
            lacked_by = load.lacked_by
            if isinstance(load, MissingLibrary) and (load.is_only_carried or load.has_alternative):
                lacked_by = None  # It is another build that would have the library, not another version.
            if blamed := [each for each in (lacked_by, load.owner) if each]:
                found.append((load, blamed))
        for failure in self.failures(ImportFailure):
            involved = (*failure.lacked_by, *failure.found_in)
            if blamed := [each for each in involved if each is not self.distribution]:
                found.append((failure, blamed))
        return found

    @cached_property
    def oldest_tags(self) -> tuple[str, ...]:
        """The oldest platform tags that its binaries would honour."""
        tags = [oldest_tag(self.linkage, platform) for platform in self.distribution.platforms]
        return sorted_unique(tag for tag in tags if tag)

    @cached_property
    def link_trials(self) -> list[LinkTrial]:
        """One for each version of each dependency that it links to."""
        blamed: dict[Distribution, list[LoadFailure]] = {}
        linked_projects = set()
        for linkage, failures in self._failures_by_linkage.items():
            if not linkage.loadables:
                continue
            suppliers = {linkage.dependency_of(link.supplied) for link in linkage.links if link.supplied}
            certain = [each for each in failures if each.confidence == "certain"]
            for dependency in linkage.dependencies.present.values():
                own = [each for each in certain if (each.lacked_by or each.owner) is dependency]
                blamed.setdefault(dependency, []).extend(own)
                if own or dependency in suppliers:
                    linked_projects.add(dependency.project)
        return [
            self._link_trial(dependency, failures)
            for dependency, failures in blamed.items()
            if dependency.project in linked_projects
        ]

    def _link_trial(self, dependency: Distribution, failures: Sequence[LoadFailure]) -> LinkTrial:
        return LinkTrial(
            file=self.distribution.name,
            dependency=dependency.project,
            version=dependency.parts.version,
            dependency_file=dependency.name,
            links=not failures,
            missing_symbols=len({symbol.name for failure in failures for symbol in failure.symbols}),
            missing_libraries=len(
                {each.link.need.name for each in failures if isinstance(each, MissingLibrary)}
            ),
        )

    @cached_property
    def unchecked_links(self) -> list[Link]:
        """Its needs of packages that are known to have the library, and were not given."""
        missing = {failure.link for failure in self.failures(MissingLibrary)}
        unchecked = []
        for linkage in self.linkages:
            for link in linkage.links:
                is_unread = link.provider.kind == "package" and not link.library and link not in missing
                if is_unread and link.importer.fit == "native" and linkage.is_loaded_here(link.importer):
                    unchecked.append(link)
        return list(dict.fromkeys(unchecked))

    @cached_property
    def _load_failures(self) -> list[LoadFailure]:
        of_environments = [failure for failures in self._failures_by_linkage.values() for failure in failures]
        return list(dict.fromkeys([*_failures_in_any_environment(self.linkage), *of_environments]))

    @cached_property
    def _failures_by_linkage(self) -> dict[Linkage, list[LoadFailure]]:
        return {linkage: _failures_in_environment(linkage) for linkage in self.linkages}


def _has_machine_like(environment: Environment, machine: Machine) -> bool:
    wanted = (machine.python.version, machine.platform.system)
    return any((each.python.version, each.platform.system) == wanted for each in environment.machines)


def _failures_in_any_environment(linkage: Linkage) -> Iterator[LoadFailure]:
    yield from newer_symbol_versions(linkage)
    for loadable in linkage.loadables:
        if loadable.fit == "native":
            if loadable.platform.system == "linux":
                yield from linux_failures(linkage, loadable)
            elif loadable.image.format == "macho":
                yield from apple_failures(loadable)
        yield from debug_build_failures(loadable)
        yield from interpreter_failures(linkage, loadable)
    yield from thread_storage_failures(linkage)


def _failures_in_environment(linkage: Linkage) -> list[LoadFailure]:
    absences = _with_alternatives(linkage, [*missing_libraries(linkage), *undefined_symbols(linkage)])
    failures = [
        *(weighed(linkage, each) if isinstance(each, MissingLibrary) else each for each in absences),
        *unreachable_libraries(linkage),
        *missing_init_functions(linkage),
        *numpy_failures(linkage),
        *_failures_in_dependencies(linkage),
    ]
    return [failure for failure in failures if linkage.is_loaded_here(failure.loadable)]


def _failures_in_dependencies(linkage: Linkage) -> Iterator[LoadFailure]:
    """What surely stops a library of a dependency, where the distribution's own imports come to load it."""
    is_installed = linkage.environment.is_installed

    def is_its_concern(load: TracedLoad) -> bool:
        if linkage.dependency_of(load.root):
            return load.is_essential and not is_installed
        return load.root.fit == "native" and bool(load.root.module or load.is_certain)

    loads = list(filter(is_its_concern, linkage.all_loads))
    owners = dict.fromkeys(linkage.dependency_of(library) for load in loads for library in load.resolved)
    for owner in filter(None, owners):
        inner = linkage.of_dependency(owner, loads)
        failures: list[LoadFailure] = [
            weighed(inner, failure) for failure in missing_libraries(inner) if not may_be_from_system(failure)
        ]
        if not is_installed:  # There they are errors of the dependency itself.
            failures += unreachable_libraries(inner)
            failures += [each for each in undefined_symbols(inner) if not each.diagnosis.is_about_tags]
        yield from (dataclasses.replace(each, owner=owner) for each in failures if each.severity == "error")


def _with_alternatives(linkage: Linkage, failures: list[LoadFailure]) -> Iterator[LoadFailure]:
    """A wheel may hold one build for each version or back end of a dependency, and load the one that suits."""
    failing = {failure.loadable for failure in failures if failure.lacked_by}
    if not failing:
        yield from failures
        return
    users = {link.importer for link in linkage.links if link.supplied}
    linking_families = {_family(loadable) for loadable in users - failing}
    loading_families = {_family(loadable) for loadable in set(linkage.native) - failing}
    for failure in failures:
        # A torch without CUDA's libraries is served by a build that needs no dependency at all.
        is_carried = isinstance(failure, MissingLibrary) and failure.is_only_carried
        has_alternative = _family(failure.loadable) in (loading_families if is_carried else linking_families)
        is_no_choice = linkage.is_loaded_by_package(failure.loadable)
        if not failure.lacked_by or not has_alternative or is_no_choice:
            yield failure
        elif isinstance(failure, MissingLibrary):
            yield dataclasses.replace(failure, has_alternative=True)


def _family(loadable: Loadable) -> tuple[str, str]:
    """Equal for addon_torch24_cpu.so and addon_torch29_cuda.so."""
    return loadable.image.arch, _BUILD_WORDS.sub("", loadable.path)
