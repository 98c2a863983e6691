"""Why a binary would not load. Rules word these failures, and `matrix` asks which of them stop one machine."""

from collections.abc import Iterator

from wheelaudit.linking.failures.apple import apple_failures
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.failures.debug_builds import debug_build_failures
from wheelaudit.linking.failures.interpreter import NeedsPythonLibrary, interpreter_failures
from wheelaudit.linking.failures.linux import linux_failures
from wheelaudit.linking.failures.thread_storage import thread_storage_failures
from wheelaudit.linking.linkage import Linkage

__all__ = ["LoadFailure", "NeedsPythonLibrary", "load_failures"]


def load_failures(linkage: Linkage) -> Iterator[LoadFailure]:
    """The failures that do not depend on other distributions. One binary's gravest failure comes first."""
    for loadable in linkage.loadables:
        if loadable.fit == "native":
            if loadable.platform.system == "linux":
                yield from linux_failures(linkage, loadable)
            elif loadable.image.format == "macho":
                yield from apple_failures(loadable)
        yield from debug_build_failures(loadable)
        yield from interpreter_failures(linkage, loadable)
    yield from thread_storage_failures(linkage)
