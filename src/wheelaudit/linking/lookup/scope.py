"""The libraries in which a symbol is looked for."""

from dataclasses import dataclass, field
from functools import cache, cached_property

from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.loader import Load
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy import system_symbols
from wheelaudit.policy.providers import Provider

# What the interpreter has loaded, on whichever system. Its zlib module may be built in.
_LOADED_BY_PYTHON = frozenset(
    ("libc.so.6", "libm.so.6", "libdl.so.2", "libpthread.so.0", "libutil.so.1", "libz.so.1")
) | {system_symbols.GLIBC_LOADER, system_symbols.MUSL}
_IN_THE_APPLE_TABLE = ("/usr/lib/libSystem", "/usr/lib/libc++", "/usr/lib/libobjc")
_BROUGHT_BY = {"libstdc++.so.6": ("libgcc_s.so.1",)}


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
        self._by_loads: dict[tuple[Load, ...], Scope] = {}
        self._load_of = cache(lambda library: Load(library, linkage.environment))

    def of(self, loadable: Loadable) -> Scope:
        return self._of_loads(tuple(self._linkage.imports_of(loadable) or self._linkage.loads[loadable]))

    def _of_loads(self, loads: tuple[Load, ...]) -> Scope:
        if loads not in self._by_loads:
            scope = Scope()
            if len(loads) == 1:
                self._fill(scope, loads[0])
            else:
                for load in loads:
                    scope.add(self._of_loads((load,)))
            supplied = filter(self._linkage.dependency_of, scope.libraries)
            scope.supplied = sorted(supplied, key=lambda library: library.member.size)
            self._by_loads[loads] = scope
        return self._by_loads[loads]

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
                        waiting.append(self._load_of(library))

    def _unresolved(self, scope: Scope, importer: Loadable, name: str) -> Loadable | None:
        """The file that stands in for a need that the loader does not find. Any other is noted in the scope."""
        provider = self._linkage.outside.provider_of(name, importer.platform).provider
        if provider.kind != "system" and (preloaded := self._linkage.off_the_search_path(importer, name)):
            return preloaded[0]
        if table_name := system_symbols.table_name(name):
            scope.system.update((table_name, *_BROUGHT_BY.get(table_name, ())))
        elif provider.kind != "python" and not name.startswith(_IN_THE_APPLE_TABLE):
            scope.unread[name] = provider
        return None
