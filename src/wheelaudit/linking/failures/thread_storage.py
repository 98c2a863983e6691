"""Initial-exec thread storage, which must fit into what the process set aside when it started."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from wheelaudit.linking.extensions import suffix_of
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.failures.debug_builds import is_sanitizer_runtime
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

GLIBC_RESERVE = 1712  # Bytes. The largest block that glibc 2.36 placed in a fresh process.


@dataclass(frozen=True)
class TooMuchStaticTls(LoadFailure):
    """Importing an extension module asks for more than the loader keeps, and this library for the most."""

    total: int  # With the libraries that are loaded together with it.

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if self.total <= reserve_on(machine):
            return None
        return f"needs {self.total:,} bytes of static thread storage, which the loader cannot give it"


def reserve_on(platform: Platform) -> int:
    """The bytes of static thread storage that all libraries opened at run time must share."""
    return 0 if platform.family in ("musllinux", "android") else GLIBC_RESERVE


def smallest_reserve(loadable: Loadable) -> int:
    return min(map(reserve_on, loadable.platforms))


def static_tls_of(loadable: Loadable) -> int:
    """A sanitizer's runtime is left out: it is a fault of its own, and is meant to be preloaded."""
    if not loadable.image.static_tls or loadable.image.is_program or is_sanitizer_runtime(loadable):
        return 0
    return loadable.image.static_tls


def thread_storage_failures(linkage: Linkage) -> Iterator[TooMuchStaticTls]:
    """The library that asks for most is blamed for what is loaded with it."""
    own = {loadable for loadable in linkage.native if static_tls_of(loadable)}
    totals: dict[Loadable, int] = {}
    for loaded in _loaded_together(linkage, own):
        sizes = {library: static_tls_of(library) for library in loaded}
        total, largest = sum(sizes.values()), max(sizes.values())
        for library in own & loaded:
            if sizes[library] == largest:
                totals[library] = max(totals.get(library, 0), total)

    for loadable in linkage.native:
        if loadable in totals and totals[loadable] > smallest_reserve(loadable):
            yield TooMuchStaticTls(loadable, totals[loadable])


def _loaded_together(linkage: Linkage, libraries: set[Loadable]) -> Iterable[set[Loadable]]:
    """What each `dlopen` that reaches them loads. The modules that one package always imports count as one."""
    groups: dict[Loadable | tuple[str, str], set[Loadable]] = {}
    for load in {load for library in libraries for load in linkage.loads[library]}:
        root = load.root
        if root.module or _is_opened_by_code(linkage, root):
            package = linkage.code.package_importing(root)
            key = (package, suffix_of(root)) if package else root  # A Python takes one copy of each module.
            groups.setdefault(key, set()).update(load.order)
    return groups.values()


def _is_opened_by_code(linkage: Linkage, library: Loadable) -> bool:
    """An allocator is meant for LD_PRELOAD, whatever else the code opens."""
    return linkage.code.opens(library) and not library.image.symbols.exports.defines("malloc")
