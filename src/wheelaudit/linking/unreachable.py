"""Libraries that are installed, but not where the loader looks."""

import functools
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Literal

from wheelaudit.environment.model import LookupKey, lookup_key
from wheelaudit.failures import NAMES, Confidence
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.providers import frameworks, is_library_only, may_preload
from wheelaudit.names import base_name
from wheelaudit.placement import Loadable, expand
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

LoadedFirst = Literal["never", "perhaps", "by-design"]


@dataclass(frozen=True)
class UnreachableLibrary(LoadFailure):
    link: Link

    @property
    def message(self) -> str:
        home = "the wheel" if self.link.target else self.link.package_name
        return f"needs {NAMES}, in {home} but not on the loader's path"

    @property
    def names(self) -> tuple[str, ...]:
        return (base_name(self.link.need.name),)

    @property
    def detail(self) -> str:
        return self.link.need.name

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.confidence == "certain"


def unreachable_libraries(linkage: Linkage) -> Iterator[UnreachableLibrary]:
    judge = _Judge(linkage)
    verdicts: dict[Link, LoadedFirst | None] = {}
    for link in linkage.links:
        if link.provider.kind == "unreachable":
            verdicts[link] = judge.own_library(link)
        elif link.provider.kind == "package" and link.declared and not link.is_found:
            verdicts[link] = judge.required_library(link)

    # Where the package's own import fails for a library, its later modules have the same fault.
    confidences: dict[LoadedFirst, Confidence] = {
        "never": "certain",
        "perhaps": linkage.doubt,
        "by-design": "possible",
    }
    fatal = {link.need.name for link, verdict in verdicts.items() if verdict == "never"}
    for link, verdict in verdicts.items():
        if verdict == "perhaps" and link.need.name in fatal and linkage.code.always_imports(link.importer):
            yield UnreachableLibrary(link.importer, link)
        elif verdict:
            yield UnreachableLibrary(link.importer, link, confidence=confidences[verdict])


def _meets(load: Load, link: Link) -> bool:
    return link.need in load.resolved.get(link.importer, ())


class _Judge:
    """Says whether something loads a library before it is needed. None where there is nothing to report."""

    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self._distribution = linkage.distribution
        self._code = linkage.code
        self._searches_outside = functools.cache(self._has_path_outside)

    def own_library(self, link: Link) -> LoadedFirst | None:
        importer = link.importer
        failing = self._failing_imports(link)
        finder = self._first_import_that_loads(link)
        if failing and finder and self._code.position(finder) < self._code.position(failing[0].root):
            return None

        is_met_by_some_load = any(_meets(load, link) for load in self._linkage.loads[importer])
        if is_met_by_some_load and (not failing or may_preload(self._distribution, importer)):
            return None

        if failing and self._nothing_loads_it_first(link, failing[0].root, finder):
            return "never"
        if importer.image.format == "pe":
            return None  # Adding a folder from code is the usual way on Windows.
        if importer.image.is_program or importer.libc == "musl":  # musl forgets a preloaded name.
            return "perhaps"

        is_plugin_of_finder = finder and not failing
        return "by-design" if is_plugin_of_finder or self._is_preloaded_by_name(link) else "perhaps"

    def required_library(self, link: Link) -> LoadedFirst | None:
        failing = self._failing_imports(link)
        if not failing or self._first_import_that_loads(link):
            return None
        if not link.supplied and any(map(self._searches_outside, failing)):
            return None  # Only the package itself could show whether that is the right folder.
        if self._is_imported_by_user_first(link, failing) or may_preload(self._distribution, link.importer):
            return None

        imported = self._code.packages_imported_before(failing[0].root)
        if imported is None:
            imported = self._code.imported_packages
        if not imported:
            return "never"
        return None if self._is_loaded_by_one_of(imported, link) else "perhaps"

    def _failing_imports(self, link: Link) -> list[Load]:
        """The imports of extension modules that come to this need, earliest first."""
        if link.need.optional or link.importer.fit != "native":
            return []
        imports = self._linkage.imports_of(link.importer)
        failing = [
            load for load in imports if load.comes_to(link.importer, link.need) and not _meets(load, link)
        ]
        return sorted(failing, key=self._position)

    def _first_import_that_loads(self, link: Link) -> Loadable | None:
        """The earliest extension module whose import leaves the library loaded."""
        loads = [load for load in self._linkage.imports_of(link.importer) if _meets(load, link)]
        for load in self._imports_by_loaded_name.get(lookup_key(link.importer, link.need.name), ()):
            if link.importer not in load.resolved:
                loads.append(load)
                break
        return min(loads, key=self._position).root if loads else None

    @functools.cached_property
    def _imports_by_loaded_name(self) -> dict[LookupKey, list[Load]]:
        imports = [self._linkage.loads[binary][0] for binary in self._linkage.native if binary.module]
        by_name: dict[LookupKey, list[Load]] = {}
        for load in sorted(imports, key=self._position):
            for name in load.loaded_by_name:
                by_name.setdefault(name, []).append(load)
        return by_name

    def _position(self, load: Load) -> int:
        return self._code.position(load.root)

    def _nothing_loads_it_first(self, link: Link, module: Loadable, finder: Loadable | None) -> bool:
        outside = self._linkage.outside.provider_of(link.need.name, link.importer.platform)
        if outside.provider.kind != "missing":
            return False  # A driver or a package has one too.
        if may_preload(self._distribution, link.importer):
            return False
        is_surely_first = self._code.packages_imported_before(module) is not None
        return not finder or is_surely_first

    def _is_preloaded_by_name(self, link: Link) -> bool:
        stem = base_name(link.need.name).partition(".")[0]
        return self._distribution.modules.preloads_libraries and self._code.mentions(stem)

    def _is_loaded_by_one_of(self, imported: frozenset[str], link: Link) -> bool:
        """Whether these imports bring the library's package, or a framework that loads it."""
        supplier = self._linkage.dependency_of(link.supplied) if link.supplied else None
        if supplier and not is_library_only(supplier.project) and imported & supplier.top_level:
            return True
        imported_too_late = self._code.imported_packages - imported
        return not imported_too_late.issuperset(frameworks(self._distribution))

    def _has_path_outside(self, load: Load) -> bool:
        """Whether some file of this load searches, or names, a folder that another package could fill."""
        for binary in load.resolved:
            for entry in (*binary.image.rpath, *(need.name for need in binary.image.needs)):
                path = None if entry.startswith("/") else expand(entry, binary)
                if not path or path in self._distribution.folders:
                    continue
                if not self._linkage.environment.library_at(path, binary):
                    return True
        return False

    def _is_imported_by_user_first(self, link: Link, failing: list[Load]) -> bool:
        """Users know to import torch before its extension. Only a package's own import can come too early."""
        if is_library_only(link.provider.name) and not frameworks(self._distribution):
            return False
        return not any(self._code.package_always_imports(load.root) for load in failing)
