"""Find the libraries that will not be there, and the cause for each."""

import re
from collections.abc import Iterator
from functools import cached_property

from packaging.requirements import Requirement

from wheelaudit.linking.cuda_requirements import may_be_for_cuda, requirements_with
from wheelaudit.linking.dependencies import runs_on
from wheelaudit.linking.environment import Host, Installation
from wheelaudit.linking.failures.missing import Cause, MissingLibrary
from wheelaudit.linking.linkage import SYSTEMS, Link, Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.placement import Loadable
from wheelaudit.metadata.requirements import extras_named
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import cuda, providers

_SONAME_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|(\.\d+)+(?=\.dylib$)|[-_\d]*\d(?=\.dll$)")


def missing_libraries(linkage: Linkage) -> Iterator[MissingLibrary]:
    finder = _Finder(linkage)
    for link in linkage.links:
        # An auxiliary filter is a hint, and often a stray -f option that the linker took for one.
        is_hint = link.need.optional and link.importer.image.format == "elf"
        if not link.library and not is_hint and (failure := finder.failure_of(link)):
            yield failure
    host = linkage.environment.host
    if host and host.is_complete:
        yield from _missing_from_image(linkage, host)


def _missing_from_image(linkage: Linkage, host: Host) -> Iterator[MissingLibrary]:
    """What the image's own libraries need in turn, where a module of this distribution loads them."""
    modules = [loadable for loadable in linkage.native if loadable.module and loadable.image.format == "elf"]
    for module in modules:
        for link in _unmet_needs_of_host(linkage, linkage.loads[module][0]):
            if cause := _absence_from_image(link, host):
                yield MissingLibrary(module, link, cause)


def _unmet_needs_of_host(linkage: Linkage, load: Load) -> Iterator[Link]:
    for library, resolved in load.resolved.items():
        if linkage.environment.owner(library):
            continue
        for need in library.image.needs:
            if need not in resolved and not need.optional:
                yield Link(library, need, linkage.outside.provider_of(need.name, library.platform).provider)


def _absence_from_image(link: Link, host: Host) -> Cause | None:
    """None for the GPU driver, which is mounted when an image runs, and for what the settings excuse."""
    if link.provider.kind in ("driver", "external"):
        return None
    name = base_name(link.need.name)
    is_unreadable = any(not member.binary and base_name(member.name) == name for member in host.libraries)
    return "unreadable" if is_unreadable else "not-in-image"


class _Finder:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage

    def failure_of(self, link: Link) -> MissingLibrary | None:
        importer, kind = link.importer, link.provider.kind
        if kind in ("missing", "sibling", "package") and (failure := self._lost(link)):
            return failure
        if kind in ("missing", "sibling", "package") and (failure := self._lacking_in_dependency(link)):
            return failure
        if kind == "package" and (failure := self._other_cuda_major(link)):
            return failure

        host = self._linkage.environment.host
        if host and host.is_complete and importer.image.format == "elf":  # Only Linux has images.
            cause = _absence_from_image(link, host)
            return MissingLibrary(importer, link, cause) if cause else None
        if kind == "absolute":
            return MissingLibrary(importer, link, "absolute-path")
        if kind == "sibling" and (suspects := self._suspects(link)):
            return MissingLibrary(importer, link, "unconfirmed", suspects=suspects)
        if kind in ("missing", "sibling"):
            return MissingLibrary(importer, link, "unprovided")
        return None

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
        owners = (self._linkage.installation, *self._linkage.dependencies)
        problems = [problem for owner in owners for problem in owner.contents.problems]
        return {base_name(problem.member) for problem in problems if problem.member and problem.hides_content}

    @cached_property
    def _owners_of_deleted(self) -> dict[str, Installation]:
        owners = (*self._linkage.dependencies, self._linkage.installation)
        return {base_name(path): owner for owner in owners for path in owner.contents.install.absent}

    def _suspects(self, link: Link) -> tuple[str, ...]:
        """What was not read and may have the library: the likeliest supplier, or else the other requirements."""
        likeliest = link.provider.name
        if self._linkage.environment.host and likeliest not in SYSTEMS:
            return ()  # All that is installed was read.
        not_given = self._linkage.not_given_for(link.importer)
        if likeliest in SYSTEMS or likeliest in not_given or not self._linkage.related.given:
            return (likeliest,)
        return tuple(sorted(not_given))

    def _lacking_in_dependency(self, link: Link) -> MissingLibrary | None:
        importer = link.importer
        dependencies = [
            dependency
            for dependency in self._linkage.dependencies
            if dependency.is_read_in_full and runs_on(dependency, importer.image.arch)
        ]
        if not dependencies:
            return None

        # torch may bundle libcudart.so.12 while nvidia-cuda-runtime, which was not given, has .so.13.
        not_given = self._linkage.not_given_for(importer)
        if link.provider.name in not_given or any(_is_home_of(link, project) for project in not_given):
            return None

        has_alternative = self._is_one_of_several(link)
        for dependency in dependencies:
            if soname := self._sonames[dependency].get(_unversioned(link.need.name)):
                return MissingLibrary(
                    importer,
                    link,
                    "other-soname",
                    dependency,
                    instead=soname,
                    has_alternative=has_alternative,
                )
        for dependency in dependencies:
            if self._should_have(dependency, link):
                return MissingLibrary(
                    importer, link, "not-in-dependency", dependency, has_alternative=has_alternative
                )
        return None

    @cached_property
    def _sonames(self) -> dict[Installation, dict[str, str]]:
        """Those of each dependency, by what is left of them without a version."""
        sonames: dict[Installation, dict[str, str]] = {}
        for dependency in self._linkage.dependencies:
            sonames[dependency] = {}
            for library in dependency.loadables:
                soname = base_name(library.image.soname) or library.file_name
                sonames[dependency].setdefault(_unversioned(soname), soname)
        return sonames

    def _should_have(self, dependency: Installation, link: Link) -> bool:
        """Whether the library is expected in this distribution, and nothing unread can have it instead."""
        not_given = self._linkage.not_given_for(link.importer)
        for line in dependency.requirements:
            if line.name in not_given and _may_be_split_off(line, dependency.project):
                return False

        name = base_name(link.need.name)
        versions = self._linkage.related.given[dependency.project]
        if any(library.file_name == name for version in versions for library in version.loadables):
            return True

        if link.provider.name != dependency.project and not _is_home_of(link, dependency.project):
            return False
        if link.provider.kind != "package":  # Only a guess leads here, so any requirement may have it.
            return not not_given
        return not any(providers.any_matches(project, providers.packages_with(name)) for project in not_given)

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
        if self._linkage.code.package_always_imports(link.importer):
            return False
        return any(package.startswith("nvidia-") for package in providers.packages_with(link.need.name))

    def _other_cuda_major(self, link: Link) -> MissingLibrary | None:
        major = cuda.runtime_major(link.need.name)
        if not major or self._is_one_of_several(link):
            return None
        library = without_repair_hash(base_name(link.need.name))
        homes = requirements_with(library, self._linkage.related.requirements)
        if not homes or any(may_be_for_cuda(home, major) for home in homes):
            return None

        own = self._linkage.installation.requirements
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


def _may_be_split_off(requirement: Requirement, project: str) -> bool:
    """A pin alone, such as torch's on triton, does not make a requirement hold the project's libraries."""
    return requirement.name.startswith(("lib", project))


def _unversioned(library: str) -> str:
    return _SONAME_VERSION.sub("", base_name(library).lower())
