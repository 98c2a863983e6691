"""Libraries that are installed, but not where the loader looks."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.preloading import (
    frameworks,
    import_path,
    imported_packages,
    is_library_only,
    may_preload,
)
from wheelaudit.linking.search import expand
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python


@dataclass(frozen=True)
class UnreachableLibrary(LoadFailure):
    link: Link
    loaded_first: Literal["never", "perhaps", "by-design"]

    @property
    def is_certain(self) -> bool:
        return self.loaded_first == "never"

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if not self.is_certain:
            return None
        return f"needs {base_name(self.link.need.name)}, which is not on the loader's path"


def unreachable_libraries(linkage: Linkage) -> Iterator[UnreachableLibrary]:
    reach = _Reach(linkage)
    for link in linkage.links:
        failure = None
        if link.provider.kind == "unreachable":
            failure = reach.own_library(link)
        elif link.provider.kind == "package" and link.declared and not link.is_found:
            failure = reach.required_library(link)
        if failure:
            yield failure


def _meets(load: Load, link: Link) -> bool:
    return link.need in load.resolved.get(link.importer, ())


class _Reach:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage, self._installation = linkage, linkage.installation

    def own_library(self, link: Link) -> UnreachableLibrary | None:
        importer, failing = link.importer, self._failing_imports(link)
        if failing and self._is_loaded_earlier(link, failing):
            return None
        is_met_otherwise = any(_meets(load, link) for load in self._linkage.loads[importer])
        if is_met_otherwise and (not failing or may_preload(self._installation, importer)):
            return None
        provider = self._linkage.outside.provider_of(link.need.name, importer.platform).provider
        is_certain = (
            bool(failing)
            and provider.kind == "missing"  # Otherwise a driver or a package may have one too.
            and not self._other_imports_that_load(link)
            and not may_preload(self._installation, importer)
        )
        if not is_certain and importer.image.format == "pe":
            return None  # Adding a folder from code is the usual way on Windows.
        if self._is_loaded_by_design(link, failing):
            return UnreachableLibrary(importer, link, "by-design")
        # Under a plain linux_* tag the user's system may have a copy.
        is_promised = importer.platform.family != "linux"
        return UnreachableLibrary(importer, link, "never" if is_certain and is_promised else "perhaps")

    def required_library(self, link: Link) -> UnreachableLibrary | None:
        importer, failing = link.importer, self._failing_imports(link)
        if not failing or self._other_imports_that_load(link):
            return None
        if not link.supplied and any(map(self._searches_outside, failing)):
            return None  # Only the package itself could show whether that is the right folder.
        if self._is_imported_by_user_first(link, failing) or may_preload(self._installation, importer):
            return None
        imported = imported_packages(self._installation)
        supplier = self._linkage.dependency_of(link.supplied) if link.supplied else None
        if supplier and not is_library_only(supplier.project) and imported & supplier.top_level:
            return None
        if imported and frameworks(self._installation):
            return None
        return UnreachableLibrary(importer, link, "perhaps" if imported else "never")

    def _is_loaded_by_design(self, link: Link, failing: list[Load]) -> bool:
        """The code preloads this very library, or the importer is a plugin of a module that has loaded it."""
        if link.importer.image.is_program or link.importer.libc == "musl":  # musl forgets a preloaded name.
            return False
        if not failing and self._other_imports_that_load(link):
            return True
        code = self._installation.modules
        return code.preloads_libraries and code.mentions(base_name(link.need.name).partition(".")[0])

    def _failing_imports(self, link: Link) -> list[Load]:
        """The imports of extension modules that come to this need. How others are loaded is not known."""
        if link.need.optional or link.importer.fit != "native":
            return []
        return [load for load in self._linkage.imports_of(link.importer) if not _meets(load, link)]

    @cached_property
    def _imports(self) -> list[Load]:
        return [self._linkage.loads[loadable][0] for loadable in self._linkage.native if loadable.module]

    @cached_property
    def _import_order(self) -> dict[str, int]:
        return {path: number for number, path in enumerate(self._installation.modules.reached_extensions)}

    def _position(self, module: Loadable) -> int:
        """A module that is not imported unconditionally comes after all that are."""
        return self._import_order.get(import_path(self._installation, module), len(self._import_order))

    def _other_imports_that_load(self, link: Link) -> list[Load]:
        return [
            load
            for load in self._imports
            if _meets(load, link) or (link.importer not in load.resolved and load.loaded_as(link.need.name))
        ]

    def _is_loaded_earlier(self, link: Link, failing: list[Load]) -> bool:
        first_failure = min(self._position(load.root) for load in failing)
        return any(self._position(load.root) < first_failure for load in self._other_imports_that_load(link))

    def _searches_outside(self, load: Load) -> bool:
        """Whether some file of this load searches, or names, a folder that another package could fill."""
        for loadable in load.resolved:
            entries = (*loadable.image.rpath, *(need.name for need in loadable.image.needs))
            for entry in entries:
                path = None if entry.startswith("/") else expand(entry, loadable)
                if not path or path in self._installation.folders:
                    continue
                if not self._linkage.environment.library_at(path, loadable):
                    return True
        return False

    def _is_imported_by_user_first(self, link: Link, failing: list[Load]) -> bool:
        """Users know to import torch before its extension. Only a package's own import can come too early."""
        if is_library_only(link.provider.name) and not frameworks(self._installation):
            return False
        paths = [import_path(self._installation, load.root) for load in failing]
        return not any("/" in path and path in self._import_order for path in paths)
