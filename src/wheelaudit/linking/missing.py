"""The libraries that will not be there at all, and the cause for each."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Literal

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import System
from wheelaudit.failures import NAMES, Confidence, Stakes
from wheelaudit.linking.failure import LoadFailure, stakes_of
from wheelaudit.linking.linkage import SYSTEMS, Link, Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.providers import may_be_for_cuda, may_be_split_off, requirements_with
from wheelaudit.linking.unseen import may_have_opened
from wheelaudit.metadata.requirements import extras_named
from wheelaudit.names import base_name, folder_of, without_repair_hash
from wheelaudit.placement import Loadable, rpath_folders
from wheelaudit.policy import cuda, providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import join_words

Cause = Literal[
    "unprovided",  # Nothing that is known has it.
    "unconfirmed",  # A package that was not given may have it.
    "preloaded",  # The code names it, and loads something from a place that is not known.
    "not-in-dependency",  # The package that should have it was given, and does not.
    "other-soname",  # A given package has it under another version.
    "other-cuda-major",  # The required package is for another CUDA.
    "not-in-image",
    "unreadable",  # It is there, and damaged.
    "deleted",  # An installed distribution lists it, and it is gone.
    "absolute-path",  # It is named by a path of the build machine.
]

_MAY_BE_ON_THE_MACHINE = ("unprovided", "unconfirmed", "preloaded", "unreadable", "absolute-path")

_SONAME_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|(\.\d+)+(?=\.dylib$)|[-_\d]*\d(?=\.dll$)")


@dataclass(frozen=True)
class MissingLibrary(LoadFailure):
    link: Link
    cause: Cause
    dependency: Distribution | None = None  # The given distribution that lacks it.
    instead: str = ""  # The soname that the dependency has, or the requirement for the other CUDA.
    has_alternative: bool = False  # Another build in the wheel, or another requirement, may serve.
    suspects: tuple[str, ...] = ()  # For "unconfirmed": what was not read, and may have it.
    is_installed: bool = False

    @property
    def message(self) -> str:
        if self.cause == "absolute-path" and not self.is_installed:
            return f"loads {NAMES} by a path from the build machine"
        verb = f"loads {NAMES} on demand" if self.link.need.optional else f"needs {NAMES}"
        return f"{verb}, {_why_missing(self)}"

    @property
    def names(self) -> tuple[str, ...]:
        return (base_name(self.link.need.name),)

    @property
    def detail(self) -> str:
        name = self.link.need.name
        return f"{name} (it has {self.instead})" if self.cause == "other-soname" else name

    @property
    def lacked_by(self) -> Distribution | None:
        return self.dependency

    @property
    def is_private(self) -> bool:
        """It is looked for beside the binary, and has no version in its name, as a system's libraries have."""
        importer = self.link.importer
        is_sought_beside = folder_of(importer.path) in rpath_folders(importer)
        return self.cause == "unprovided" and is_sought_beside and self.link.need.name.endswith(".so")

    @property
    def is_only_carried(self) -> bool:
        """Whether the dependency is not the library's home, and only some of its builds bring it along."""
        if not self.dependency or providers.any_matches(self.dependency.project, self.link.provider.packages):
            return False
        return providers.brought_along(without_repair_hash(self.link.need.name), self.dependency.project)

    @property
    def is_left_to_system(self) -> bool:
        """The dependency does not carry it, and it has no package of its own. Most systems have libgomp."""
        return self.is_only_carried and not providers.packages_with(self.link.need.name)

    @property
    def depends_on_machine(self) -> bool:
        """A library that no package brings may still be on the user's system."""
        return self.is_left_to_system or self.cause in _MAY_BE_ON_THE_MACHINE

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        if self.link.need.optional or self.cause in ("unconfirmed", "preloaded") or self.has_alternative:
            return False
        return not self.dependency or any(python.version == each.version for each in self.dependency.pythons)


def _why_missing(failure: MissingLibrary) -> str:
    dependency = failure.dependency.release_name if failure.dependency else None
    match failure.cause:
        case "other-soname":
            return f"which {dependency} has only in another version"
        case "not-in-dependency":
            return f"which {dependency} does not have"
        case "deleted":
            return f"which is gone from {dependency}"
        case "unreadable":
            return "which is there but cannot be read"
        case "other-cuda-major":
            return f"but the requirement {failure.instead} is for another CUDA major"
        case "not-in-image":
            return "which the image does not have"
        case "unconfirmed":
            return f"which nothing provides unless {join_words(failure.suspects, last='or')} does"
        case "preloaded":
            return "which nothing provides unless the package's code finds it on the user's machine"
        case _ if failure.is_installed and not failure.link.was_bundled and not failure.is_private:
            return "which no installed package has, so the system must"
        case _:
            return "which nothing provides"


def may_be_from_system(failure: MissingLibrary) -> bool:
    """Whether it is named like a Linux library that users install with their system's packages."""
    is_own = failure.link.was_bundled or failure.is_private
    return failure.depends_on_machine and failure.loadable.image.format == "elf" and not is_own


def weighed(linkage: Linkage, failure: MissingLibrary) -> MissingLibrary:
    """With its confidence and its stakes."""
    if linkage.environment.is_installed:
        confidence, stakes = _weight_as_installed(linkage, failure)
        return replace(failure, confidence=confidence, stakes=stakes, is_installed=True)
    return replace(failure, confidence=_confidence_in_wheel(failure), stakes=stakes_of(failure.loadable))


def _confidence_in_wheel(failure: MissingLibrary) -> Confidence:
    if failure.has_alternative:
        return "likely" if failure.cause == "other-cuda-major" else "possible"
    if (
        failure.cause in ("unconfirmed", "preloaded")
        or failure.is_left_to_system
        or failure.link.need.optional
    ):
        return "likely"
    promises_nothing = failure.loadable.platform.family == "linux"
    return "likely" if failure.cause == "unprovided" and promises_nothing else "certain"


def _weight_as_installed(linkage: Linkage, failure: MissingLibrary) -> tuple[Confidence, Stakes]:
    """Only an import that fails is essential. Plugins are optional, and a system that was not read leaves doubt."""
    link = failure.link
    if link.need.optional or failure.has_alternative:
        return "possible", "incidental"
    if failure.cause == "unreadable":
        return "likely", "essential"
    may_be_from_toolkit = not linkage.environment.system.is_complete and cuda.runtime_major(link.need.name)
    is_absent = link.was_bundled or not (failure.depends_on_machine or may_be_from_toolkit)
    if not _is_always_loaded(linkage, failure.loadable):
        is_missed = linkage.imports_of(failure.loadable) or failure.dependency or link.was_bundled
        return "certain" if is_absent else "possible", "secondary" if is_missed else "incidental"
    tags = linkage.distribution.parts.platforms
    is_portable = not any(tag == "any" or tag.startswith("linux_") for tag in tags)
    if is_absent or (is_portable and failure.is_private):
        return "certain", "essential"
    if is_portable or not failure.depends_on_machine:
        return "likely", "essential"
    return "possible", "essential"


def _is_always_loaded(linkage: Linkage, loadable: Loadable) -> bool:
    """Whether importing one of the distribution's packages loads it, or each of its extension modules does."""
    if linkage.is_essential(loadable):
        return True
    roots = {load.root for load in linkage.imports_of(loadable)}
    modules = {module for module in linkage.native if module.module}
    return bool(modules) and modules <= roots


def missing_libraries(linkage: Linkage) -> Iterator[MissingLibrary]:
    finder = _Finder(linkage)
    for link in linkage.links:
        # An auxiliary filter is a hint, and often a stray -f option that the linker took for one.
        is_hint = link.need.optional and link.importer.image.format == "elf"
        if not link.library and not is_hint and (failure := finder.failure_of(link)):
            yield failure
    if linkage.environment.system.is_complete:
        yield from _missing_from_image(linkage, linkage.environment.system)


def _missing_from_image(linkage: Linkage, system: System) -> Iterator[MissingLibrary]:
    """What the image's own libraries need in turn, where a module of this distribution loads them."""
    modules = [loadable for loadable in linkage.native if loadable.module and loadable.image.format == "elf"]
    for module in modules:
        for link in _unmet_needs_of_system(linkage, linkage.loads[module][0]):
            if cause := _absence_from_image(link, system):
                yield MissingLibrary(module, link, cause)


def _unmet_needs_of_system(linkage: Linkage, load: Load) -> Iterator[Link]:
    for library, resolved in load.resolved.items():
        if linkage.environment.owner(library):
            continue
        for need in library.image.needs:
            if need not in resolved and not need.optional:
                yield Link(library, need, linkage.outside.provider_of(need.name, library.platform).provider)


def _absence_from_image(link: Link, system: System) -> Cause | None:
    """None for the GPU driver, which is mounted when an image runs, and for what the settings excuse."""
    if link.provider.kind in ("driver", "external"):
        return None
    name = base_name(link.need.name)
    is_unreadable = any(not member.binary and base_name(member.name) == name for member in system.libraries)
    return "unreadable" if is_unreadable else "not-in-image"


class _Finder:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage

    def failure_of(self, link: Link) -> MissingLibrary | None:
        importer, kind = link.importer, link.provider.kind
        may_be_packaged = kind in ("missing", "sibling", "package")
        if may_be_packaged and (failure := self._lost(link) or self._lacking_in_dependency(link)):
            return failure
        if kind == "package" and (failure := self._other_cuda_major(link)):
            return failure

        system = self._linkage.environment.system
        if system.is_complete and importer.image.format == "elf":  # Only Linux has images.
            cause = _absence_from_image(link, system)
            return MissingLibrary(importer, link, cause) if cause else None
        if kind == "absolute":
            return MissingLibrary(importer, link, "absolute-path")
        if kind == "sibling" and (suspects := self._suspects(link)):
            return MissingLibrary(importer, link, "unconfirmed", suspects=suspects)
        if kind == "missing" and not link.was_bundled and (suspects := self._unread_suppliers(importer)):
            return MissingLibrary(importer, link, "unconfirmed", suspects=suspects)
        if kind in ("missing", "sibling"):
            return MissingLibrary(
                importer, link, "preloaded" if self._may_be_preloaded(link) else "unprovided"
            )
        return None

    def _may_be_preloaded(self, link: Link) -> bool:
        linkage, name = self._linkage, link.need.name
        imports = linkage.imports_of(link.importer)
        if not imports or not all(may_have_opened(linkage.distribution, name, load) for load in imports):
            return False
        return linkage.words.mention(base_name(name))

    def _lost(self, link: Link) -> MissingLibrary | None:
        """A distribution was to have it, and its file is damaged or gone."""
        name = base_name(link.need.name)
        if name in self._unreadable_names:
            return MissingLibrary(link.importer, link, "unreadable")
        if owner := self._owners_of_deleted.get(name):
            return MissingLibrary(link.importer, link, "deleted", owner)
        return None

    @cached_property
    def _unreadable_names(self) -> set[str]:
        owners = (self._linkage.distribution, *self._linkage.dependencies.present.values())
        problems = [problem for owner in owners for problem in owner.contents.errors]
        return {base_name(problem.member) for problem in problems if problem.member and problem.hides_content}

    @cached_property
    def _owners_of_deleted(self) -> dict[str, Distribution]:
        owners = (*self._linkage.dependencies.present.values(), self._linkage.distribution)
        return {base_name(path): owner for owner in owners for path in owner.contents.install.absent}

    def _suspects(self, link: Link) -> tuple[str, ...]:
        """What was not read and may have the library: the likeliest supplier, or else the other requirements."""
        likeliest = link.provider.name
        if likeliest in SYSTEMS:
            return (likeliest,)
        environment = self._linkage.environment
        installed = environment.find(likeliest)
        if environment.is_installed and (not installed or installed.is_read_in_full):
            return ()
        unread = self._linkage.dependencies.unread
        if likeliest in unread or not self._linkage.dependencies.present:
            return (likeliest,)
        return tuple(sorted(unread))

    def _unread_suppliers(self, importer: Loadable) -> tuple[str, ...]:
        """A requirement that brings one of the binary's libraries may bring what that one is built on."""
        guessed = [link for link in self._linkage.links_of[importer] if link.provider.kind == "sibling"]
        unread = {link.provider.name for link in guessed if link.provider.name in self._suspects(link)}
        required = {line.name for line in self._linkage.distribution.requirements}
        return tuple(sorted(unread & required))

    def _lacking_in_dependency(self, link: Link) -> MissingLibrary | None:
        dependencies = [each for each in self._linkage.dependencies.present.values() if each.is_read_in_full]
        if not dependencies:
            return None

        # torch may bundle libcudart.so.12 while nvidia-cuda-runtime, which was not given, has .so.13.
        unread = self._linkage.dependencies.unread
        if link.provider.name in unread or any(_is_home_of(link, project) for project in unread):
            return None

        failure = partial(MissingLibrary, link.importer, link, has_alternative=self._is_one_of_several(link))
        stem = _unversioned(link.need.name)
        for dependency in dependencies:
            if soname := self._sonames[dependency].get(stem):
                return failure("other-soname", dependency, instead=soname)
        for dependency in dependencies:
            if self._should_have(dependency, link):
                return failure("not-in-dependency", dependency)
        return None

    @cached_property
    def _sonames(self) -> dict[Distribution, dict[str, str]]:
        """Those of each dependency, by what is left of them without a version."""
        sonames: dict[Distribution, dict[str, str]] = {}
        for dependency in self._linkage.dependencies.present.values():
            sonames[dependency] = {}
            for library in dependency.loadables:
                soname = base_name(library.image.soname) or library.file_name
                sonames[dependency].setdefault(_unversioned(soname), soname)
        return sonames

    def _should_have(self, dependency: Distribution, link: Link) -> bool:
        """Whether the library is expected in this distribution, and nothing unread can have it instead."""
        unread = self._linkage.dependencies.unread
        for line in dependency.requirements:
            # A pin alone, such as torch's on triton, does not make a requirement hold the project's libraries.
            if line.name in unread and may_be_split_off(line, dependency.project):
                return False

        name = base_name(link.need.name)
        versions = self._linkage.versions_of(dependency.project)
        if any(library.file_name == name for version in versions for library in version.loadables):
            return True

        if link.provider.name != dependency.project and not _is_home_of(link, dependency.project):
            return False
        if link.provider.kind != "package":  # Only a guess leads here, so any requirement may have it.
            return not unread
        return not any(providers.any_matches(project, providers.packages_with(name)) for project in unread)

    @cached_property
    def _cuda_majors(self) -> dict[Loadable, frozenset[int]]:
        """Those that each binary needs, where it needs any."""
        majors: dict[Loadable, frozenset[int]] = {}
        for importer, links in self._linkage.links_of.items():
            if needed := frozenset(filter(None, (cuda.runtime_major(link.need.name) for link in links))):
                majors[importer] = needed
        return majors

    @cached_property
    def _has_builds_for_several_cudas(self) -> bool:
        return len(set(self._cuda_majors.values())) > 1

    def _is_one_of_several(self, link: Link) -> bool:
        """The wheel has builds for several CUDA majors, and picks the one that suits."""
        if link.importer not in self._cuda_majors or not self._has_builds_for_several_cudas:
            return False
        if self._linkage.is_loaded_by_package(link.importer):
            return False
        return any(package.startswith("nvidia-") for package in providers.packages_with(link.need.name))

    def _other_cuda_major(self, link: Link) -> MissingLibrary | None:
        major = cuda.runtime_major(link.need.name)
        if not major or self._is_one_of_several(link):
            return None
        library = without_repair_hash(base_name(link.need.name))
        homes = requirements_with(library, self._linkage.dependencies.lines)
        if not homes or any(may_be_for_cuda(home, major) for home in homes):
            return None

        own = self._linkage.distribution.requirements
        is_binding = any(home in own and not extras_named(home) for home in homes)
        is_carried = any(line not in homes and providers.brought_along(library, line.name) for line in own)
        return MissingLibrary(
            link.importer,
            link,
            "other-cuda-major",
            instead=f"{homes[0].name}{homes[0].specifier}",
            has_alternative=is_carried or not is_binding,
        )


def _is_home_of(link: Link, project: str) -> bool:
    """By the table of providers."""
    return providers.any_matches(project, link.provider.packages)


def _unversioned(library: str) -> str:
    return _SONAME_VERSION.sub("", base_name(library).lower())
