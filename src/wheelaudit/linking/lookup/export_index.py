"""Questions about exports that would be slow to ask of each table, for each of many names."""

import bisect
from collections import Counter
from collections.abc import Iterator
from functools import cached_property

from wheelaudit.linking import mangling
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable

# An index costs an object for each export, so it is built only once this much has been asked without one.
_SCANS_BEFORE_SORTING = 16
_PROBES_BEFORE_INDEXING = 50_000


class ExportIndex:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self._probes = 0
        self._scans: Counter[Loadable] = Counter()
        self._sorted: dict[Loadable, list[str]] = {}
        self._has_prefix: dict[tuple[Loadable, str], bool] = {}
        self._overloads: dict[tuple[Loadable, str], mangling.Overloads] = {}

    def definers(self, name: str, importer: Loadable) -> list[Loadable]:
        """The binaries for the importer's CPU that define it, loaded or not. The wheel's own come first."""
        own = self._linkage.native
        self._probes += len(own)
        if self._probes > _PROBES_BEFORE_INDEXING:
            own = self._own_by_name.get(name, [])
        return [
            binary
            for binary in (*own, *self._of_dependencies)
            if binary.image.arch == importer.image.arch and binary.image.symbols.exports.defines(name)
        ]

    def has_prefix(self, library: Loadable, prefix: str) -> bool:
        """Whether it exports any name that begins so."""
        key = (library, prefix)
        if key not in self._has_prefix:
            self._has_prefix[key] = any(self._starting_with(library, prefix))
        return self._has_prefix[key]

    def has_namespace(self, library: Loadable, namespace: str) -> bool:
        return any(self.has_prefix(library, prefix) for prefix in mangling.namespace_prefixes(namespace))

    def has_for_other_string_abi(self, library: Loadable, name: str) -> bool:
        """Whether it has the same function, built with libstdc++'s other std::string."""
        prefix = mangling.function_prefix(name)
        if library.image.format != "elf" or not prefix:
            return False
        namespace = mangling.namespace_of(name)
        if namespace and not self.has_namespace(library, namespace):
            return False
        key = (library, prefix)
        if key not in self._overloads:
            self._overloads[key] = mangling.Overloads(self._starting_with(library, prefix))
        return self._overloads[key].have_with_other_string_abi(name)

    @cached_property
    def _of_dependencies(self) -> list[Loadable]:
        return [library for dependency in self._linkage.dependencies for library in dependency.loadables]

    @cached_property
    def _own_by_name(self) -> dict[str, list[Loadable]]:
        by_name: dict[str, list[Loadable]] = {}
        for binary in self._linkage.native:
            for name in binary.image.symbols.exports.starting_with(""):
                by_name.setdefault(name, []).append(binary)
        return by_name

    def _starting_with(self, library: Loadable, prefix: str) -> Iterator[str]:
        exports = library.image.symbols.exports
        self._scans[library] += 1
        if self._scans[library] <= _SCANS_BEFORE_SORTING:
            yield from exports.starting_with(prefix)
            return

        if library not in self._sorted:
            self._sorted[library] = sorted(exports.starting_with(""))
        names = self._sorted[library]
        for position in range(bisect.bisect_left(names, prefix), len(names)):
            if not names[position].startswith(prefix):
                return
            yield names[position]
