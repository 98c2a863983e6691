"""The libraries in which a symbol is looked for, and what they export."""

import bisect
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property

from wheelaudit.linking import mangling
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.placement import Loadable
from wheelaudit.policy import system_symbols
from wheelaudit.policy.providers import Provider

# What the interpreter has loaded, on whichever system. Its zlib module may be built in.
_LOADED_BY_PYTHON = frozenset(
    ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1", "libz.so.1")
) | {system_symbols.GLIBC_LOADER, system_symbols.MUSL}
_IN_THE_APPLE_TABLE = ("/usr/lib/libSystem", "/usr/lib/libc++", "/usr/lib/libobjc")
_BROUGHT_BY = {"libstdc++.so.6": ("libgcc_s.so.1",)}

# An index costs an object for each export, so it is built only once this much has been asked without one.
_SCANS_BEFORE_SORTING = 16
_PROBES_BEFORE_INDEXING = 50_000


@dataclass
class Scope:
    """All that is loaded with a binary, by any of the loads that bring it in."""

    libraries: dict[Loadable, None] = field(default_factory=dict)  # A set that keeps its order.
    supplied: list[Loadable] = field(default_factory=list)  # Those of other distributions, smallest first.
    system: set[str] = field(default_factory=lambda: set(_LOADED_BY_PYTHON))  # As the name tables spell them.
    unread: dict[str, Provider] = field(default_factory=dict)  # By the name that they are needed under.

    def add(self, other: "Scope") -> None:
        self.libraries |= other.libraries
        self.system |= other.system
        self.unread |= other.unread

    @cached_property
    def has_unread_beyond_system(self) -> bool:
        return any(provider.kind != "system" for provider in self.unread.values())

    @cached_property
    def unread_namespaces(self) -> frozenset[str]:
        """The C++ namespaces that the unread libraries are known to export."""
        return frozenset(name for provider in self.unread.values() for name in provider.namespaces)


class Scopes:
    """Works each scope out once. A library that is off the search path is taken as loaded beforehand."""

    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self.load_of = cache(lambda library: Load(library, linkage.environment))
        self.shared_with = cache(self._shared_with)
        self._of_loads = cache(self._build)

    def of(self, loadable: Loadable) -> Scope:
        return self._of_loads(tuple(self._linkage.deciding_loads(loadable)))

    def _shared_with(self, loadable: Loadable) -> Scope:
        """All that was loaded before it with RTLD_GLOBAL, or that brought it in before."""
        earlier = {each: None for load in self._linkage.deciding_loads(loadable) for each in load.earlier}
        return self._of_loads(tuple(each for each in earlier if each.is_global or loadable in each.resolved))

    def _build(self, loads: tuple[Load, ...]) -> Scope:
        scope = Scope()
        if len(loads) == 1:
            self._fill(scope, loads[0])
        else:
            for load in loads:
                scope.add(self._of_loads((load,)))
        supplied = filter(self._linkage.dependency_of, scope.libraries)
        scope.supplied = sorted(supplied, key=lambda library: library.member.size)
        return scope

    def _fill(self, scope: Scope, first: Load) -> None:
        waiting, started = [first], {first.root}
        while waiting:
            load = waiting.pop()
            for importer, resolved in load.resolved.items():
                if importer in scope.libraries:
                    continue
                scope.libraries[importer] = None
                for need in importer.image.needs:
                    library = None if need in resolved else self._unresolved(scope, importer, need.name)
                    if library and library not in started:
                        started.add(library)
                        waiting.append(self.load_of(library))

    def _unresolved(self, scope: Scope, importer: Loadable, name: str) -> Loadable | None:
        """The file that stands in for a need that the loader does not find. Any other is noted in the scope."""
        provider = self._linkage.outside.provider_of(name, importer.platform).provider
        copies = self._linkage.off_the_search_path(importer, name)
        if provider.kind != "system" and (preloaded := next(copies, None)):
            return preloaded
        if table_name := system_symbols.table_name(name):
            scope.system.update((table_name, *_BROUGHT_BY.get(table_name, ())))
        elif provider.kind != "python" and not name.startswith(_IN_THE_APPLE_TABLE):
            scope.unread[name] = provider
        return None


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
        own = self._linkage.distribution.native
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
        return [
            library
            for dependency in self._linkage.dependencies.present.values()
            for library in dependency.loadables
        ]

    @cached_property
    def _own_by_name(self) -> dict[str, list[Loadable]]:
        by_name: dict[str, list[Loadable]] = {}
        for binary in self._linkage.distribution.native:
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
