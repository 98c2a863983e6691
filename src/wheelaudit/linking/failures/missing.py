"""Libraries that will not be there at all."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from packaging.requirements import Requirement

from wheelaudit.linking.companions import is_companion
from wheelaudit.linking.environment import Host, Installation, release_name
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import SYSTEMS, Link, Linkage
from wheelaudit.metadata.requirements import extras_named
from wheelaudit.names import base_name, without_repair_hash
from wheelaudit.policy import cuda, providers
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

Cause = Literal[
    "unprovided",  # Nothing that is known has it.
    "unconfirmed",  # A package that was not given may have it.
    "not-in-dependency",  # The package that should have it was given, and does not.
    "other-soname",  # A given package has it under another version.
    "other-cuda-major",  # The required package is for another CUDA.
    "not-in-image",
    "unreadable-in-image",
    "absolute-path",  # It is named by a path of the build machine.
]

_SONAME_VERSION = re.compile(r"(?<=\.so)(\.\d+)+$|(\.\d+)+(?=\.dylib$)|[-_\d]*\d(?=\.dll$)")
_FIRST_UNSUFFIXED_CUDA = 13
_VERSIONED_AS_CUDA = (
    "cuda-toolkit",
    "nvidia-cuda-runtime",
    "nvidia-cuda-nvrtc",
    "nvidia-nvjitlink",
    "nvidia-cublas",
)


@dataclass(frozen=True)
class MissingLibrary(LoadFailure):
    link: Link
    cause: Cause
    dependency: Installation | None = None  # The given distribution that lacks it.
    instead: str = ""  # The soname that the dependency has, or the requirement for the other CUDA.
    has_alternative: bool = False  # Another build in the wheel, or another requirement, may serve.

    @property
    def is_certain(self) -> bool:
        """A library that no package brings may still be on the user's system."""
        return self.cause not in ("unprovided", "unconfirmed", "absolute-path") and not self.has_alternative

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        if need.optional or self.cause == "unconfirmed" or self.has_alternative:
            return None
        if self.dependency:
            if python.version not in {admitted.version for admitted in self.dependency.pythons}:
                return None
            return f"needs {base_name(need.name)}, which {release_name(self.dependency)} lacks"
        if self.cause == "other-cuda-major":
            return f"needs {base_name(need.name)}, which {self.instead} cannot have"
        return f"needs {need.name}, which nothing provides"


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
        for library, resolved in linkage.loads[module][0].resolved.items():
            if linkage.environment.owner(library):
                continue
            for need in library.image.needs:
                link = Link(library, need, linkage.outside.provider_of(need.name, library.platform).provider)
                if need not in resolved and not need.optional and (cause := _absence_from_image(link, host)):
                    yield MissingLibrary(module, link, cause)


def _absence_from_image(link: Link, host: Host) -> Cause | None:
    """None for the GPU driver, which is mounted when an image runs, and for what the settings excuse."""
    if link.provider.kind in ("driver", "external"):
        return None
    name = base_name(link.need.name)
    is_unreadable = any(not member.binary and base_name(member.name) == name for member in host.libraries)
    return "unreadable-in-image" if is_unreadable else "not-in-image"


class _Finder:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage

    def failure_of(self, link: Link) -> MissingLibrary | None:
        importer, kind = link.importer, link.provider.kind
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
        if kind == "missing":
            return MissingLibrary(importer, link, "unprovided")
        if kind == "sibling":
            is_settled = (
                not self._not_given(link)
                and link.provider.name not in SYSTEMS
                and self._linkage.related.given
            )
            return MissingLibrary(importer, link, "unprovided" if is_settled else "unconfirmed")
        return None

    def _lacking_in_dependency(self, link: Link) -> MissingLibrary | None:
        importer = link.importer
        suiting = [
            dependency
            for dependency in self._linkage.dependencies
            if dependency.is_read_in_full
            and any(tag.family == "any" or importer.image.arch in tag.arches for tag in dependency.platforms)
        ]
        has_alternative = self._is_one_of_several(link)
        stem = _unversioned(link.need.name)
        for dependency in suiting:
            for library in dependency.loadables:
                soname = base_name(library.image.soname) or library.file_name
                if _unversioned(soname) == stem and not self._home_is_not_given(link):
                    return MissingLibrary(importer, link, "other-soname", dependency, soname, has_alternative)
        for dependency in suiting:
            is_expected_there = self._is_home_of(link, dependency) and not self._not_given(
                link, beside=dependency
            )
            if is_expected_there or self._other_version_has(link, dependency):
                return MissingLibrary(importer, link, "not-in-dependency", dependency, "", has_alternative)
        return None

    def _other_version_has(self, link: Link, dependency: Installation) -> bool:
        """Unless the library has since moved to a package that was not given."""
        name, not_given = base_name(link.need.name), self._linkage.related.not_given
        if any(
            line.name in not_given and _may_split_off(line, dependency.project)
            for line in dependency.requirements
        ):
            return False
        versions = self._linkage.related.given[dependency.project]
        has_it = any(library.file_name == name for version in versions for library in version.loadables)
        return has_it and not self._home_is_not_given(link)

    def _is_home_of(self, link: Link, dependency: Installation) -> bool:
        """Whether the table of providers, or the search path, expects the library in this distribution."""
        provider = link.provider
        return provider.name == dependency.project or providers.any_matches(
            dependency.project, provider.packages
        )

    def _home_is_not_given(self, link: Link) -> bool:
        """torch may bundle libcudart.so.12 while nvidia-cuda-runtime, which was not given, has .so.13."""
        return any(
            providers.any_matches(name, link.provider.packages) for name in self._linkage.related.not_given
        )

    def _not_given(self, link: Link, beside: Installation | None = None) -> list[str]:
        """The requirements that were not given, and that may have the library.

        Where its home is known and was given, only that package's own parts are left to have it.
        """
        not_given = self._linkage.related.not_given
        if not beside or link.provider.kind != "package":
            return sorted(not_given)
        known = providers.known_providers(without_repair_hash(link.need.name))
        packages = [glob for provider in known for glob in provider.packages]
        parts = {line.name for line in beside.requirements if _may_split_off(line, beside.project)}
        return sorted(name for name in not_given if name in parts or providers.any_matches(name, packages))

    @cached_property
    def _cuda_majors(self) -> set[int]:
        majors = {cuda.runtime_major(link.need.name) for link in self._linkage.links}
        return {major for major in majors if major}

    def _is_one_of_several(self, link: Link) -> bool:
        """The wheel has builds for several CUDA majors, and picks the one that suits."""
        return len(self._cuda_majors) > 1 and cuda.runtime_major(link.need.name) is not None

    def _other_cuda_major(self, link: Link) -> MissingLibrary | None:
        major = cuda.runtime_major(link.need.name)
        if not major or self._is_one_of_several(link):
            return None
        library = without_repair_hash(base_name(link.need.name))
        packages = [glob for provider in providers.known_providers(library) for glob in provider.packages]
        homes = [
            requirement
            for requirement in self._linkage.related.requirements
            if requirement.name == "cuda-toolkit" or providers.any_matches(requirement.name, packages)
        ]
        if not homes or any(_may_be_for_cuda(requirement, major) for requirement in homes):
            return None
        own = self._linkage.installation.requirements
        is_binding = any(requirement in own and not extras_named(requirement) for requirement in homes)
        is_carried = any(line not in homes and providers.brought_along(library, line.name) for line in own)
        instead = f"{homes[0].name}{homes[0].specifier}"
        return MissingLibrary(
            link.importer, link, "other-cuda-major", None, instead, is_carried or not is_binding
        )


def _may_split_off(requirement: Requirement, project: str) -> bool:
    """A pin alone, such as torch's on triton, does not make a requirement hold the project's libraries."""
    return is_companion(requirement, project) and requirement.name.startswith(("lib", project))


def _unversioned(library: str) -> str:
    return _SONAME_VERSION.sub("", base_name(library).lower())


def _may_be_for_cuda(requirement: Requirement, major: int) -> bool:
    """NVIDIA's packages name their CUDA major up to 12, and from 13 on some have it as their version."""
    if suffix := re.search(r"-cu(\d\d)\d?$", requirement.name):
        return int(suffix[1]) == major
    if requirement.name not in _VERSIONED_AS_CUDA:
        return True
    if requirement.name != "cuda-toolkit" and major < _FIRST_UNSUFFIXED_CUDA:
        return False
    named = [specifier.version.removesuffix(".*") for specifier in requirement.specifier]
    candidates = [f"{major}.0", f"{major}.99", *(f"{version}.1" for version in named), *named]
    admitted = requirement.specifier.filter(candidates, prereleases=True)
    return any(version.partition(".")[0] == str(major) for version in admitted)
