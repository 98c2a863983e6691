"""What the loaders of glibc and musl refuse."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.binary.model import VersionNeed
from wheelaudit.linking import floors
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable, has_libc_of
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.words import format_version, join_words, sorted_unique

PYFPE_SYMBOLS = frozenset({"PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter"})

_FIRST_GLIBC_WITHOUT_EXECUTABLE_STACK = (2, 41)
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686", "armv7l", "s390x")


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
class ForbiddenSymbols(LoadFailure):
    """It imports names that only some of the systems or Python builds under its tag have."""

    names: tuple[str, ...]
    libraries: tuple[str, ...]  # The system libraries that it needs.

    @property
    def is_certain(self) -> bool:
        return False

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        forbidden = _forbidden_names(machine, self.loadable.image.arch, self.libraries)
        names = [name for name in self.names if name in forbidden]
        return f"imports {join_words(names)}, which not every such machine has" if names else None


def linux_failures(linkage: Linkage, loadable: Loadable) -> Iterator[LoadFailure]:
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
    yield from _forbidden_symbols(linkage, loadable)


def _newer_symbol_versions(linkage: Linkage, loadable: Loadable) -> Iterator[NewerSymbolVersions]:
    promises = [tag for tag in loadable.platforms if tag.family == "manylinux" and tag.arches]
    if promises:
        strictest = min(promises, key=lambda platform: platform.version)
        if lacking := floors.versions_lacking(linkage, loadable, strictest.version):
            yield NewerSymbolVersions(loadable, strictest, tuple(lacking))
    if any(platform.family == "linux" for platform in loadable.platforms):
        yield NewerSymbolVersions(loadable, None, tuple(floors.system_versions(linkage, loadable)))


def _forbidden_symbols(linkage: Linkage, loadable: Loadable) -> Iterator[ForbiddenSymbols]:
    libraries = tuple(link.need.name for link in linkage.links_of[loadable] if link.provider.kind == "system")
    forbidden: set[str] = set()
    for platform in loadable.platforms:
        forbidden |= _forbidden_names(platform, loadable.image.arch, libraries)
    used = [
        symbol.name
        for symbol in loadable.image.symbols.imports
        if symbol.name in forbidden and not symbol.weak
    ]
    if used:
        yield ForbiddenSymbols(loadable, names=sorted_unique(used), libraries=libraries)


def _forbidden_names(platform: Platform, arch: str, libraries: tuple[str, ...]) -> set[str]:
    forbidden = set(PYFPE_SYMBOLS)
    if platform.libc:
        policy = linux.policy_for(platform.family, platform.version, arch)
        for library in libraries:
            forbidden.update(policy.forbidden.get(library, ()))
    return forbidden
