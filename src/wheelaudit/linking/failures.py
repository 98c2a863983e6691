"""Why a binary would not load. Rules word these failures, and `matrix` asks which of them stop one machine."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.binary.model import VersionNeed
from wheelaudit.linking import floors
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.placement import Loadable, has_libc_of
from wheelaudit.names import base_name
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple, format_version, join_words

_FIRST_GLIBC_WITHOUT_EXECUTABLE_STACK = (2, 41)
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686", "armv7l", "s390x")
_FIRST_ARM64_SIMULATOR = (14, 0)


@dataclass(frozen=True)
class LoadFailure:
    """Something that stops one binary from loading, on every machine or on some."""

    loadable: Loadable

    @property
    def is_certain(self) -> bool:
        """False where the user's machine may still supply what is lacking."""
        return True

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        """What to say after the binary's name. None if this machine loads it all the same."""
        raise NotImplementedError


@dataclass(frozen=True)
class WrongLibc(LoadFailure):
    platform: Platform  # The tag that promises the other C library.

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        image = self.loadable.image
        return None if has_libc_of(image, machine) else f"is built for {image.libc}"


@dataclass(frozen=True)
class NewerSymbolVersions(LoadFailure):
    """It needs symbol versions that the oldest system under its tag may lack."""

    platform: Platform | None  # The strictest manylinux tag. None under linux_*, which promises nothing.
    needs: tuple[VersionNeed, ...]

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if machine.family != "manylinux":
            return None
        arch = self.loadable.image.arch
        lacking = [need for need in self.needs if not linux.provides(machine.version, arch, need.version)]
        if not lacking:
            return None
        versions = join_words(floors.newest_of_each_family(lacking))
        return f"needs {versions}, which a system with glibc {format_version(machine.version)} lacks"


@dataclass(frozen=True)
class ExecutableStack(LoadFailure):
    is_implied: bool  # It says nothing about its stack, on a CPU where that counts as asking.

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if machine.family != "manylinux" or machine.version < _FIRST_GLIBC_WITHOUT_EXECUTABLE_STACK:
            return None
        return f"asks for an executable stack, which glibc {format_version(machine.version)} refuses"


@dataclass(frozen=True)
class MisalignedSegment(LoadFailure):
    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return "has a segment whose offset and address disagree"


@dataclass(frozen=True)
class OtherAppleSystem(LoadFailure):
    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return f"is built for {system_name(self.loadable.image.system)}"


@dataclass(frozen=True)
class NewerAppleSystem(LoadFailure):
    needed: VersionTuple
    promised: VersionTuple

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if self.needed <= _apple_version(machine, self.loadable.image.arch):
            return None
        return f"needs {system_name(machine.system)} {format_version(self.loadable.image.minimum_os)}"


@dataclass(frozen=True)
class InvalidSignature(LoadFailure):
    """An arm64 file for macOS with no signature, or a stale one."""

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return "has no valid signature"


@dataclass(frozen=True)
class NeedsPythonLibrary(LoadFailure):
    """It links to the shared library of one Python."""

    link: Link

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        match = re.search(r"(\d)\.?(\d+)", need.name)
        if not match or need.optional or not self.loadable.module:
            return None
        if (int(match[1]), int(match[2])) == python.version:
            return None
        return f"needs {base_name(need.name)}, which Python {python} lacks"


@dataclass(frozen=True)
class UnprovidedLibrary(LoadFailure):
    """Nothing that is known provides a library, or it is named by a path from the build machine."""

    link: Link

    @property
    def is_certain(self) -> bool:
        return False

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        return None if need.optional else f"needs {need.name}, which nothing provides"


def load_failures(linkage: Linkage) -> Iterator[LoadFailure]:
    """Every failure of a distribution's binaries. One binary's gravest failure comes first."""
    for loadable in linkage.loadables:
        if loadable.fit == "native" and loadable.platform.system == "linux":
            yield from _linux_failures(linkage, loadable)
        elif loadable.fit == "native" and loadable.image.format == "macho":
            yield from _apple_failures(loadable)
        for link in linkage.links_of[loadable]:
            if link.provider.kind == "python":
                yield NeedsPythonLibrary(loadable, link)
            elif link.provider.kind in ("missing", "absolute"):
                yield UnprovidedLibrary(loadable, link)


def _linux_failures(linkage: Linkage, loadable: Loadable) -> Iterator[LoadFailure]:
    image = loadable.image
    for platform in loadable.platforms:
        if not has_libc_of(image, platform):
            yield WrongLibc(loadable, platform)
    if image.libc != "musl":
        yield from _newer_symbol_versions(linkage, loadable)
    is_for_glibc = any(platform.libc != "musl" for platform in loadable.platforms)
    is_implied = image.stack == "unstated" and image.arch in _EXECUTABLE_STACK_BY_DEFAULT and is_for_glibc
    if not image.is_program and (image.stack == "executable" or is_implied):
        yield ExecutableStack(loadable, is_implied)
    if any((segment.offset - segment.address) % max(segment.alignment, 1) for segment in image.segments):
        yield MisalignedSegment(loadable)


def _newer_symbol_versions(linkage: Linkage, loadable: Loadable) -> Iterator[NewerSymbolVersions]:
    promises = [tag for tag in loadable.platforms if tag.family == "manylinux" and tag.arches]
    if promises:
        strictest = min(promises, key=lambda platform: platform.version)
        if lacking := floors.versions_lacking(linkage, loadable, strictest.version):
            yield NewerSymbolVersions(loadable, strictest, tuple(lacking))
    if any(platform.family == "linux" for platform in loadable.platforms):
        yield NewerSymbolVersions(loadable, None, tuple(floors.system_versions(linkage, loadable)))


def _apple_failures(loadable: Loadable) -> Iterator[LoadFailure]:
    image, platform = loadable.image, loadable.platform
    needed = floors.macos_need(image) if platform.family == "macos" else image.minimum_os
    promised = _apple_version(platform, image.arch)
    if image.system != platform.system:
        yield OtherAppleSystem(loadable)
    elif needed > promised:
        yield NewerAppleSystem(loadable, needed, promised)
    if platform.family == "macos" and image.arch == "arm64" and (image.signature_fault or not image.signed):
        yield InvalidSignature(loadable)


def _apple_version(platform: Platform, arch: str) -> VersionTuple:
    """The oldest system that a tag stands for on this CPU."""
    if platform.family == "macos":
        return floors.macos_version(platform.version, arch)
    if platform.tag.endswith("arm64_iphonesimulator"):
        return max(platform.version, _FIRST_ARM64_SIMULATOR)
    return platform.version
