"""One wheel, sdist or installed distribution, with all that follows from its contents worked out at most once."""

from functools import cached_property
from typing import TypeVar

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.gpu.coverage import device_code
from wheelaudit.gpu.variants import Variant, variant_of
from wheelaudit.linking.environment import Environment, Installation
from wheelaudit.linking.failures import LoadFailure, load_failures
from wheelaudit.linking.floors import oldest_tag
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.placement import Loadable, installed_path, place
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms, requires_python_admits
from wheelaudit.metadata.filenames import FileName
from wheelaudit.metadata.requirements import applies, extras_named, parse_requirements
from wheelaudit.names import base_name, folder_of, matches
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.settings import Expectation, Settings
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, sorted_unique

Failure = TypeVar("Failure", bound=LoadFailure)


class Distribution:
    """An sdist, or a file that could not be opened, has no platform and no binary."""

    def __init__(self, contents: Contents, settings: Settings) -> None:
        self.contents, self.settings, self.name = contents, settings, contents.name
        self.parts = contents.parts or FileName("", "")
        self.project: str = canonicalize_name(self.parts.project)
        self.fields = contents.info.metadata.fields if contents.info.metadata else {}

    @cached_property
    def platforms(self) -> tuple[Platform, ...]:
        return promised_platforms(self.parts)

    @cached_property
    def pythons(self) -> list[Python]:
        """The CPython builds that may install it, far into the future if nothing bounds them."""
        return admitted_pythons(self.parts, self.fields.get("requires_python", ""))

    def allows_python(self, version: VersionTuple) -> bool:
        """Whether Requires-Python admits some release of this minor version."""
        return requires_python_admits(self.fields.get("requires_python", ""), version)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Those that pip could install with it on a Python and platform of its tags, extras included."""
        pythons = self.pythons or default_pythons()
        platforms = self.platforms or [parse_platform("any")]
        return [
            requirement
            for requirement in parse_requirements(self.fields.get("requires_dist", ()))
            if requirement.name != self.project
            and applies(requirement, pythons, platforms, extras_named(requirement))
        ]

    @cached_property
    def expectations(self) -> list[Expectation]:
        """The `expect` blocks of the settings that name it."""
        blocks = self.settings.expect if self.contents.is_wheel else ()
        return [block for block in blocks if any(matches(self.name, pattern) for pattern in block.wheel)]

    @cached_property
    def paths(self) -> list[str]:
        """Where each member is installed, or for an sdist unpacked."""
        names = [member.name for member in self.contents.members]
        return names if self.contents.kind == "sdist" else list(map(installed_path, names))

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder above one of `paths`."""
        found = set(map(folder_of, self.paths))
        for folder in list(found):
            parent = folder_of(folder)
            while parent and parent not in found:
                found.add(parent)
                parent = folder_of(parent)
        return frozenset(found)

    @cached_property
    def loadables(self) -> list[Loadable]:
        return [] if self.contents.kind == "sdist" else place(self.contents.members, self.platforms)

    @cached_property
    def native(self) -> list[Loadable]:
        """The binaries that its platforms load."""
        return [loadable for loadable in self.loadables if loadable.fit == "native"]

    @cached_property
    def own_binaries(self) -> list[Member]:
        """The members that are meant for its users, whether or not they are right."""
        meant = [loadable for loadable in self.loadables if loadable.fit in ("native", "wrong", "unbound")]
        return list({loadable.name: loadable.member for loadable in meant}.values())

    @cached_property
    def installation(self) -> Installation:
        if not self.loadables:
            return Installation(self.project, ())
        return Installation(self.project, self.loadables, self.folders, self.requirements)

    @cached_property
    def linkage(self) -> Linkage:
        return Linkage(self.installation, Environment([self.installation]), self.settings.external_libraries)

    @property
    def links(self) -> list[Link]:
        return self.linkage.links

    @property
    def links_of(self) -> dict[Loadable, list[Link]]:
        return self.linkage.links_of

    @cached_property
    def linked_names(self) -> set[str]:
        """The file names, in lower case, that its binaries need."""
        return {base_name(need.name).lower() for loadable in self.loadables for need in loadable.image.needs}

    @cached_property
    def load_failures(self) -> list[LoadFailure]:
        return list(load_failures(self.linkage))

    def failures(self, kind: type[Failure]) -> list[Failure]:
        """Its load failures of one kind."""
        return [failure for failure in self.load_failures if isinstance(failure, kind)]

    @cached_property
    def oldest_tags(self) -> tuple[str, ...]:
        """The oldest platform tags that its binaries would honour."""
        tags = [oldest_tag(self.linkage, platform) for platform in self.platforms]
        return sorted_unique(tag for tag in tags if tag)

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """By member. libtorch_cpu.so is none: other libraries link to it, so it is not one choice of several."""
        variants = {}
        for member in self.own_binaries:
            variant = variant_of(member.name)
            if variant and (variant.digits or base_name(member.name).lower() not in self.linked_names):
                variants[member.name] = variant
        return variants

    @cached_property
    def variant_labels(self) -> tuple[str, ...]:
        return sorted_unique(variant.label for variant in self.variants.values())


def variants_without_code(wheel: Distribution, backend: str) -> list[str]:
    """The members that are named for a back end and lack its device code, although their siblings have it."""
    named = {name: variant for name, variant in wheel.variants.items() if variant.backend == backend}
    with_code = {member.name for member in wheel.own_binaries if device_code(member, backend)}
    families = {variant.family for name, variant in named.items() if name in with_code}
    return [name for name, variant in named.items() if variant.family in families and name not in with_code]
