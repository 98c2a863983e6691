"""What the loaders of glibc and musl refuse."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass

from wheelaudit.binary.model import VersionNeed
from wheelaudit.failures import NAMES
from wheelaudit.linking import floors
from wheelaudit.linking.debug_builds import is_sanitizer_runtime
from wheelaudit.linking.extensions import suffix_of
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Linkage
from wheelaudit.names import demangle
from wheelaudit.placement import Loadable, has_libc_of
from wheelaudit.policy import linux
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.trace import Root
from wheelaudit.words import KIB, join_words, sorted_unique

_MUCH_STATIC_TLS = KIB
PYFPE_SYMBOLS = frozenset({"PyFPE_jbuf", "PyFPE_dummy", "PyFPE_counter"})

_FIRST_GLIBC_WITHOUT_EXECUTABLE_STACK = (2, 41)
_EXECUTABLE_STACK_BY_DEFAULT = ("x86_64", "i686", "armv7l", "s390x")

_GLIBC_RESERVE = 1712  # Bytes. The largest block that glibc 2.36 placed in a fresh process.


@dataclass(frozen=True)
class WrongLibc(LoadFailure):
    platform: Platform  # The tag that promises the other C library.

    @property
    def message(self) -> str:
        promise = f"{self.platform.family} promises {self.platform.libc}"
        return f"is linked to {self.loadable.image.libc}, but {promise}"

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return not has_libc_of(self.loadable.image, machine)


@dataclass(frozen=True)
class NewerSymbolVersions(LoadFailure):
    """It needs symbol versions that the oldest system under its tag may lack."""

    platform: Platform | None  # The strictest manylinux tag. None under linux_*, which promises nothing.
    needs: tuple[VersionNeed, ...]
    promise: str = ""  # What the tag has of the same families of versions.

    @property
    def message(self) -> str:
        if not self.platform:
            return f"needs {NAMES}"
        return f"needs {NAMES}, but {self.platform.policy_name} promises {self.promise}"

    @property
    def names(self) -> tuple[str, ...]:
        return _headline(self.needs)

    @property
    def detail(self) -> str:
        return ", ".join(
            _with_symbols(version, self.needs) for version in floors.newest_of_each_family(self.needs)
        )

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        arch = self.loadable.image.arch
        return machine.family == "manylinux" and not all(
            linux.provides(machine.version, arch, need.version) for need in self.needs
        )


@dataclass(frozen=True)
class ExecutableStack(LoadFailure):
    is_implied: bool  # It says nothing about its stack, on a CPU where that counts as asking.

    @property
    def message(self) -> str:
        return "asks for an executable stack, which glibc 2.41 and later refuse"

    @property
    def detail(self) -> str:
        return "no PT_GNU_STACK header" if self.is_implied else ""

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return machine.family == "manylinux" and machine.version >= _FIRST_GLIBC_WITHOUT_EXECUTABLE_STACK


@dataclass(frozen=True)
class MisalignedSegment(LoadFailure):
    @property
    def message(self) -> str:
        return "has a segment whose offset and address disagree, which the loader refuses"


@dataclass(frozen=True)
class ForbiddenSymbols(LoadFailure):
    """It imports names that only some of the systems or Python builds under its tag have."""

    forbidden: tuple[str, ...]
    libraries: tuple[str, ...]  # The system libraries that it needs.

    @property
    def message(self) -> str:
        return f"imports {NAMES}, which the tag does not guarantee"

    @property
    def names(self) -> tuple[str, ...]:
        return self.forbidden

    @property
    def detail(self) -> str:
        return join_words(self.forbidden)

    @property
    def depends_on_machine(self) -> bool:
        return True

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return not _forbidden_names(machine, self.loadable.image.arch, self.libraries).isdisjoint(
            self.forbidden
        )


def linux_failures(linkage: Linkage, loadable: Loadable) -> Iterator[LoadFailure]:
    image = loadable.image
    for platform in loadable.platforms:
        if not has_libc_of(image, platform):
            yield WrongLibc(loadable, platform)
    is_for_glibc = any(platform.libc != "musl" for platform in loadable.platforms)
    is_implied = image.stack == "unstated" and image.arch in _EXECUTABLE_STACK_BY_DEFAULT and is_for_glibc
    if not image.is_program and (image.stack == "executable" or is_implied):
        yield ExecutableStack(loadable, is_implied, stakes="essential" if is_for_glibc else "secondary")
    if any((segment.offset - segment.address) % max(segment.alignment, 1) for segment in image.segments):
        yield MisalignedSegment(loadable)
    yield from _forbidden_symbols(linkage, loadable)


def newer_symbol_versions(linkage: Linkage) -> Iterator[NewerSymbolVersions]:
    """The binaries under one tag state its promise alike, so that they make one finding."""
    by_tag: dict[Platform, dict[Loadable, list[VersionNeed]]] = {}
    for loadable in linkage.native:
        if loadable.platform.system != "linux" or loadable.image.libc == "musl":
            continue
        promises = [tag for tag in loadable.platforms if tag.family == "manylinux" and tag.arches]
        strictest = min(promises, key=lambda platform: platform.version, default=None)
        if strictest and (lacking := floors.versions_lacking(linkage, loadable, strictest.version)):
            by_tag.setdefault(strictest, {})[loadable] = lacking
        if any(platform.family == "linux" for platform in loadable.platforms):
            yield NewerSymbolVersions(loadable, None, tuple(floors.system_versions(linkage, loadable)))
    for tag, needs_of in by_tag.items():
        families = {version.partition("_")[0] for needs in needs_of.values() for version in _headline(needs)}
        promise = join_words(sorted_unique(linux.promised(tag, family) for family in families))
        for loadable, needs in needs_of.items():
            yield NewerSymbolVersions(loadable, tag, tuple(needs), promise)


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
        yield ForbiddenSymbols(loadable, forbidden=sorted_unique(used), libraries=libraries)


def _forbidden_names(platform: Platform, arch: str, libraries: tuple[str, ...]) -> set[str]:
    forbidden = set(PYFPE_SYMBOLS)
    if platform.libc:
        policy = linux.policy_for(platform.family, platform.version, arch)
        for library in libraries:
            forbidden.update(policy.forbidden.get(library, ()))
    return forbidden


@dataclass(frozen=True)
class TooMuchStaticTls(LoadFailure):
    """A library asks for more initial-exec thread storage than the loader keeps, or for most of it."""

    total: int  # With the libraries that are loaded together with it.

    @property
    def message(self) -> str:
        reserve = _smallest_reserve(self.loadable)
        if not reserve:
            return "needs static thread storage, which the loader refuses in a library opened at run time"
        if self.total > reserve:
            return f"needs more static thread storage than the {reserve:,} bytes that glibc keeps for dlopen"
        return "needs most of the static thread storage that glibc keeps for all the libraries of a process"

    @property
    def detail(self) -> str:
        size = _static_tls_of(self.loadable)
        beside = f", and {self.total:,} with the libraries loaded beside it" if self.total > size else ""
        return f"{size:,} bytes{beside}"

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.confidence == "certain" and self.total > _reserve_on(machine)


def _reserve_on(platform: Platform) -> int:
    """The bytes of static thread storage that all libraries opened at run time must share."""
    return 0 if platform.family in ("musllinux", "android") else _GLIBC_RESERVE


def _smallest_reserve(loadable: Loadable) -> int:
    return min(map(_reserve_on, loadable.platforms))


def _static_tls_of(loadable: Loadable) -> int:
    """A sanitizer's runtime is left out: it is a fault of its own, and is meant to be preloaded."""
    if not loadable.image.static_tls or loadable.image.is_program or is_sanitizer_runtime(loadable):
        return 0
    return loadable.image.static_tls


def thread_storage_failures(linkage: Linkage) -> Iterator[TooMuchStaticTls]:
    """The library that asks for most is blamed for what is loaded with it."""
    own = {loadable for loadable in linkage.native if _static_tls_of(loadable)}
    totals: dict[Loadable, int] = {}
    for loaded in _loaded_together(linkage, own):
        sizes = {library: _static_tls_of(library) for library in loaded}
        total, largest = sum(sizes.values()), max(sizes.values())
        for library in own & loaded:
            if sizes[library] == largest:
                totals[library] = max(totals.get(library, 0), total)

    for loadable in linkage.native:
        size, reserve = _static_tls_of(loadable), _smallest_reserve(loadable)
        if totals.get(loadable, 0) > reserve:
            yield TooMuchStaticTls(loadable, totals[loadable])
        elif size > min(reserve, _MUCH_STATIC_TLS) and not _is_loaded_at_start(linkage, loadable):
            yield TooMuchStaticTls(loadable, size, confidence="likely")


def _loaded_together(linkage: Linkage, libraries: set[Loadable]) -> Iterable[set[Loadable]]:
    """What each `dlopen` that reaches them loads. The modules that one package always imports count as one."""
    groups: dict[Loadable | tuple[Root | None, str], set[Loadable]] = {}
    for load in {load for library in libraries for load in linkage.loads[library]}:
        root = load.root
        # An allocator is meant for LD_PRELOAD, whatever else the code opens.
        is_allocator = (
            not root.module and not load.is_certain and root.image.symbols.exports.defines("malloc")
        )
        if linkage.is_begun_by_python(load) and not is_allocator:
            # A Python takes one copy of each module.
            key = (load.start, suffix_of(root)) if load.is_essential else root
            groups.setdefault(key, set()).update(load.order)
    return groups.values()


def _headline(needs: Sequence[VersionNeed]) -> tuple[str, ...]:
    """The other families rise with GLIBC and GLIBCXX, and would only lengthen the sentence."""
    newest = floors.newest_of_each_family(needs)
    return tuple([version for version in newest if version.startswith("GLIBC")] or newest)


def _with_symbols(version: str, needs: Sequence[VersionNeed]) -> str:
    symbols = sorted_unique(
        demangle(name) for need in needs if need.version == version for name in need.symbols
    )
    return f"{version} ({join_words(symbols)})" if symbols else version


def _is_loaded_at_start(linkage: Linkage, library: Loadable) -> bool:
    """Whether only programs need it, or it is an allocator for LD_PRELOAD."""
    roots = [load.root for load in linkage.loads[library]]
    if any(root.module for root in roots):
        return False
    return all(root.image.is_program for root in roots) or library.image.symbols.exports.defines("malloc")
