"""One wheel, with everything that follows from its facts worked out at most once."""

import re
from collections.abc import Iterator
from functools import cached_property
from typing import TYPE_CHECKING

from packaging.utils import canonicalize_name

from wheelaudit.gpu.coverage import device_code
from wheelaudit.gpu.variants import Variant, variant_of
from wheelaudit.linking.companions import companions
from wheelaudit.linking.floors import oldest_tag
from wheelaudit.linking.linkage import Link, Linkage, Surroundings, link_all
from wheelaudit.linking.placement import Loadable, installed_path, place
from wheelaudit.metadata.filenames import FileName
from wheelaudit.names import base_name, folder_of, matches, requirement_name
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, admitted_by
from wheelaudit.settings import Expectation, Settings
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, format_version, sorted_unique

if TYPE_CHECKING:
    from packaging.specifiers import SpecifierSet

_FAR_FUTURE_MINOR = 40


class Distribution:
    """Also wraps an sdist or an unreadable file, which then has no platform and no binary."""

    def __init__(self, contents: Contents, settings: Settings) -> None:
        self.contents, self.settings, self.name = contents, settings, contents.name
        self.parts = contents.parts or FileName("", "")
        self.project = canonicalize_name(self.parts.project)
        self.fields = contents.info.metadata.fields if contents.info.metadata else {}

    @cached_property
    def platforms(self) -> tuple[Platform, ...]:
        """Without aliases: manylinux2014 and manylinux_2_17 are one promise."""
        parsed = sorted(
            map(parse_platform, self.parts.platforms), key=lambda each: "linux_" not in each.tag[:10]
        )
        by_promise: dict[object, Platform] = {}
        for platform in parsed:
            by_promise.setdefault(platform[1:] if platform.libc else platform.tag, platform)
        return tuple(by_promise.values())

    @cached_property
    def expectations(self) -> list[Expectation]:
        return [
            block
            for block in self.settings.expect
            if self.contents.is_wheel and any(matches(self.name, pattern) for pattern in block.wheel)
        ]

    @cached_property
    def paths(self) -> list[str]:
        """Where each of `dist.members` is installed, or for an sdist unpacked."""
        names = [member.name for member in self.contents.members]
        return list(map(installed_path, names)) if self.contents.is_wheel else names

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder above one of `paths`."""
        found = set(map(folder_of, self.paths))
        for folder in list(found):
            while (folder := folder_of(folder)) and folder not in found:
                found.add(folder)
        return frozenset(found)

    @cached_property
    def loadables(self) -> list[Loadable]:
        return place(self.contents.members if self.contents.is_wheel else (), self.platforms)

    @cached_property
    def native(self) -> list[Loadable]:
        return [loadable for loadable in self.loadables if loadable.fit == "native"]

    @cached_property
    def own_binaries(self) -> list[Member]:
        """The members that are meant for this wheel's users, whether or not they are right."""
        meant = (each for each in self.loadables if each.fit in ("native", "wrong", "unbound"))
        return list({each.name: each.member for each in meant}.values())

    @cached_property
    def links(self) -> list[Link]:
        if not self.loadables:
            return []
        systems = {platform.system for platform in self.platforms}
        known = companions(self.project, self.fields.get("requires_dist", ()), systems)
        external = self.settings.external_libraries
        return link_all(
            self.loadables, Surroundings(self.project, self.requirements, self.folders, external, known)
        )

    @cached_property
    def linkage(self) -> Linkage:
        return Linkage(self.loadables, self.links)

    @property
    def links_of(self) -> dict[Loadable, list[Link]]:
        return self.linkage.links_of

    @cached_property
    def oldest_tags(self) -> tuple[str, ...]:
        """The oldest platform tags that its binaries would honour."""
        return sorted_unique(
            filter(None, (oldest_tag(self.linkage, platform) for platform in self.platforms))
        )

    @cached_property
    def linked_names(self) -> set[str]:
        return {base_name(need.name).lower() for each in self.loadables for need in each.image.needs}

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """By member. libtorch_cpu.so is none: other libraries link to it, so it is not one choice of several."""
        named = {member.name: variant_of(member.name) for member in self.own_binaries}
        return {
            name: variant
            for name, variant in named.items()
            if variant and (variant.digits or base_name(name).lower() not in self.linked_names)
        }

    @cached_property
    def variant_labels(self) -> tuple[str, ...]:
        return sorted_unique(variant.label for variant in self.variants.values())

    @cached_property
    def requirements(self) -> frozenset[str]:
        """Names, whatever their markers and extras."""
        names = (requirement_name(line.lstrip()) for line in self.fields.get("requires_dist", ()))
        return frozenset(canonicalize_name(name) for name in names if name) - {self.project}

    @cached_property
    def _requires_python(self) -> "SpecifierSet":
        from packaging.specifiers import SpecifierSet

        try:
            return SpecifierSet(self.fields.get("requires_python", ""))
        except ValueError:
            return SpecifierSet()  # As pip does.

    def allows_python(self, version: VersionTuple) -> bool:
        """Whether Requires-Python admits some release of this minor version."""
        named = map(int, re.findall(r"\d\.\d+\.(\d{1,2})", self.fields.get("requires_python", ""))[:20])
        patches = (99, 0, *(patch + step for patch in named for step in (0, 1)))
        return any(self._requires_python.contains(format_version((*version, patch))) for patch in patches)

    @cached_property
    def pythons(self) -> list[Python]:
        """The CPython builds that may install it, far into the future if nothing bounds them."""
        return sorted(python for python in set(self._admitted()) if self.allows_python(python.version))

    def _admitted(self) -> Iterator[Python]:
        for python in self.parts.pythons:
            for abi in self.parts.abis:
                if admitted := admitted_by(python, abi):
                    yield admitted.oldest
                    if admitted.and_later:
                        later = range(admitted.oldest.version[1] + 1, _FAR_FUTURE_MINOR)
                        flags = admitted.oldest.threading_flag
                        yield from (Python((3, minor), "m" if minor < 8 else flags) for minor in later)


def variants_without_code(wheel: Distribution, backend: str) -> list[str]:
    """The members that are named for a back end and lack its device code, although their siblings have it."""
    own = {each.name: each for each in wheel.own_binaries}
    named = {name: variant for name, variant in wheel.variants.items() if variant.backend == backend}
    filled = {name for name in named if device_code(own[name], backend)}
    families = {named[name].family for name in filled}
    return [name for name, variant in named.items() if variant.family in families and name not in filled]
