"""Initial-exec thread storage, which must fit into what the process set aside when it started."""

from collections.abc import Iterator
from dataclasses import dataclass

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


def thread_storage_failures(linkage: Linkage, loadable: Loadable) -> Iterator[TooMuchStaticTls]:
    if not static_tls_of(loadable):
        return

    total = 0
    for load in linkage.loads[loadable]:
        sizes = [static_tls_of(library) for library in load.order]
        if load.root.module and static_tls_of(loadable) == max(sizes):
            total = max(total, sum(sizes))
    if total > smallest_reserve(loadable):
        yield TooMuchStaticTls(loadable, total)
