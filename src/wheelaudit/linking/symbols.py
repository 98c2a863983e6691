"""Look each strong import up where the loader would."""

import functools
from collections.abc import Iterable, Iterator
from itertools import chain

from wheelaudit.binary.model import MAIN_PROGRAM, Import
from wheelaudit.linking.diagnosis import Diagnoser, Diagnosis, UndefinedSymbols
from wheelaudit.linking.extensions import only_python
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.loader import MOST_FORWARDS
from wheelaudit.linking.mangling import namespace_of
from wheelaudit.linking.scope import Scopes
from wheelaudit.placement import Loadable
from wheelaudit.policy import python_symbols, system_symbols
from wheelaudit.policy.pythons import Python
from wheelaudit.words import format_version

Undefined = tuple[str, Diagnosis | None]  # With no diagnosis, something that was not read defines it.


def is_python_name(name: str) -> bool:
    return name.startswith(("Py", "_Py", "PY_"))


class Interpreters:
    """The Pythons that may load one binary."""

    def __init__(self, linkage: Linkage, importer: Loadable, *, stable_dll: bool = False) -> None:
        """With `stable_dll`, names are taken from python3.dll, which has only the stable ABI."""
        distribution = linkage.distribution
        self._stable_dll = stable_dll
        self._system = importer.platform.system
        self._pythons = tuple(distribution.pythons)
        suffixes = {only_python(load.root) for load in linkage.loads[importer]}
        if None not in suffixes:  # Each module that loads it is named for one Python.
            self._pythons = tuple(python for python in self._pythons if _as_in_suffix(python) in suffixes)
        # A tag that names no ABI leaves it to the package to load such a file, or the right copy of it.
        self._is_one_enough = "none" in distribution.parts.abis

    def diagnose(self, name: str) -> Diagnosis | None:
        """None if they all have the name, or if the tables cannot tell.

        A name that no Python has ever had gets the cause "nowhere", since a library may well define it.
        """
        return _diagnose(name, self._pythons, self._system, self._stable_dll, self._is_one_enough)


def _as_in_suffix(python: Python) -> str:
    return python.digits + python.threading_flag


@functools.lru_cache(maxsize=8192)
def _diagnose(
    name: str, pythons: tuple[Python, ...], system: str, stable_dll: bool, is_one_enough: bool
) -> Diagnosis | None:
    if name.startswith("PyFPE_"):  # forbidden-symbol reports these.
        return None
    answers = {
        python: python_symbols.python_defines(name, python, system, stable_dll=stable_dll)
        for python in pythons
    }
    lacking = tuple(python for python, is_defined in answers.items() if is_defined is False)
    if not lacking or (is_one_enough and any(answers.values())):
        return None
    lifetime = python_symbols.lifetime(name, system, stable_dll=stable_dll)
    if not lifetime:
        return Diagnosis("nowhere")
    if lifetime.first and lifetime.first > lacking[0].version:
        return Diagnosis("other-python", pythons=lacking, since=format_version(lifetime.first))
    return Diagnosis("other-python", pythons=lacking)


def undefined_symbols(linkage: Linkage) -> Iterator[UndefinedSymbols]:
    """One failure for each binary and cause."""
    lookup = _Lookup(linkage)
    for loadable in linkage.native:
        if loadable.image.format not in ("elf", "macho", "pe") or loadable.platform.family == "android":
            continue  # There is no table of Android's C library.
        names_by_diagnosis: dict[Diagnosis, list[str]] = {}
        for name, diagnosis in lookup.undefined_in(loadable):
            if diagnosis:
                names_by_diagnosis.setdefault(diagnosis, []).append(name)
        _join_those_of_one_dependency(names_by_diagnosis)
        for diagnosis, names in names_by_diagnosis.items():
            confidence = linkage.doubt if diagnosis.unless else "certain"
            yield UndefinedSymbols(loadable, diagnosis, tuple(sorted(set(names))), confidence=confidence)


def _join_those_of_one_dependency(names_by_diagnosis: dict[Diagnosis, list[str]]) -> None:
    """Where a dependency plainly lacks some names, the importer's other lost names have that cause too."""
    for diagnosis in list(names_by_diagnosis):
        if diagnosis.cause == "not-in-library" and diagnosis.dependency:
            unplaced = Diagnosis("nowhere", dependency=diagnosis.dependency)
            names_by_diagnosis[diagnosis] += names_by_diagnosis.pop(unplaced, [])


class _Lookup:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage, self._scopes = linkage, Scopes(linkage)
        self._diagnoser = Diagnoser(linkage, self._scopes)

    def undefined_in(self, importer: Loadable) -> Iterator[Undefined]:
        by_library: dict[str, list[Import]] = {}
        for symbol in importer.image.symbols.imports:
            if not symbol.weak:
                by_library.setdefault(symbol.library, []).append(symbol)
        anywhere = by_library.pop("", []) + by_library.pop(MAIN_PROGRAM, [])
        links = {link.need.name.lower(): link for link in self._linkage.links_of[importer]}
        for name, symbols in by_library.items():
            link = links.get(name.lower())
            if link and link.provider.kind == "python":
                yield from self._from_python(link, symbols)
            elif not link or not link.library or link.library.fit == "wrong":
                continue  # The library is the system's, or is itself the finding.
            elif self._is_hidden_by_windows(importer, link.library):
                hidden = Diagnosis("shadowed", link.library.file_name, instead="Windows' own")
                yield from ((symbol.name, hidden) for symbol in symbols)
            elif importer.image.format != "elf":
                yield from self._from_named_library(link, link.library, symbols)
            elif importer.libc == "musl":
                anywhere += [Import(symbol.name) for symbol in symbols]
            else:
                yield from self._with_versions(link, link.library, symbols)
        yield from self._from_anywhere(importer, anywhere)
        if importer.image.format == "elf":
            for link in links.values():
                yield from self._lost_to_first_copy(link)

    def _lost_to_first_copy(self, link: Link) -> Iterator[Undefined]:
        """The names that only its own copy of a library has, where another was loaded first."""
        own, first = link.library, self._linkage.first_copy(link)
        if not own or not first:
            return
        importer = link.importer
        strong = [symbol for symbol in importer.image.symbols.imports if not symbol.weak]
        wanted = [
            symbol for symbol in strong if own.image.symbols.exports.defines(symbol.name, symbol.version)
        ]
        others = [
            *self._scopes.load_of(first).order,
            *(library for library in self._scopes.of(importer).libraries if library is not own),
            *self._scopes.shared_with(importer).libraries,
        ]
        for symbol in _not_in(others, wanted):
            if not system_symbols.lookup(symbol.name, importer.platform):
                yield symbol.name, self._diagnoser.shadowed(link, first)

    def _is_hidden_by_windows(self, importer: Loadable, library: Loadable) -> bool:
        is_hidden = system_symbols.is_hidden_by_windows(
            library.file_name, library.image.symbols.exports.defines
        )
        return is_hidden and self._linkage.is_loaded_by_python(importer)

    def _from_python(self, link: Link, symbols: list[Import]) -> Iterator[Undefined]:
        is_stable_dll = link.need.name.lower() == "python3.dll"
        interpreters = Interpreters(self._linkage, link.importer, stable_dll=is_stable_dll)
        for symbol in symbols:
            if is_python_name(symbol.name):
                yield symbol.name, interpreters.diagnose(symbol.name)

    def _from_named_library(
        self, link: Link, library: Loadable, symbols: list[Import]
    ) -> Iterator[Undefined]:
        """Windows, and dyld with two-level names, look in no other library."""
        first = self._linkage.first_copy(link)
        for symbol in symbols:
            if self._may_export(first or library, symbol.name, set()):
                continue
            if first and self._may_export(library, symbol.name, set()):
                yield symbol.name, self._diagnoser.shadowed(link, first)
            else:
                yield symbol.name, self._diagnoser.lacking_in(library, symbol.name)

    def _may_export(self, library: Loadable, name: str, seen: set[tuple[Loadable, str]]) -> bool:
        """True also where it passes the name on to a library that was not read."""
        if (library, name) in seen or len(seen) > MOST_FORWARDS + len(library.image.needs):
            return False
        seen.add((library, name))
        exports = library.image.symbols.exports
        if not exports.defines(name):
            onward = [(need.name, name) for need in library.image.needs if need.reexported]
        elif forward := exports.forwarded(name):
            onward = [(forward.library, forward.name)]
        else:
            return True
        for library_name, symbol_name in onward:
            target = self._library_behind(library, library_name)
            if not target or self._may_export(target, symbol_name, seen):
                return True
        return False

    def _library_behind(self, library: Loadable, name: str) -> Loadable | None:
        for need, target in self._scopes.load_of(library).resolved[library].items():
            if need.name == name:
                return target
        return next(self._linkage.off_the_search_path(library, name), None)

    def _with_versions(self, link: Link, library: Loadable, symbols: list[Import]) -> Iterator[Undefined]:
        """glibc first wants each version in the library that it names, and then takes a symbol from any."""
        defined = library.image.symbols.exports.versions
        needed = {
            need.version for need in link.importer.image.version_needs if need.library == link.need.name
        }
        absent = needed - defined - {library.image.soname} if defined else set()
        for version in absent:
            yield version, self._diagnoser.lacking_version_in(library)
        remaining = _not_in([library], [symbol for symbol in symbols if symbol.version not in absent])
        if not remaining:
            return
        scope = self._scopes.of(link.importer)
        for symbol in _not_in(scope.libraries, remaining):
            yield symbol.name, self._diagnoser.lacking_in(library, symbol.name)

    def _from_anywhere(self, importer: Loadable, symbols: list[Import]) -> Iterator[Undefined]:
        interpreters = Interpreters(self._linkage, importer)
        remaining = [
            symbol
            for symbol in symbols
            if not is_python_name(symbol.name) or interpreters.diagnose(symbol.name)
        ]
        if not remaining:
            return

        scope = self._scopes.of(importer)
        if scope.unread_namespaces and not scope.supplied:  # Most names of a torch extension, without torch.
            remaining = [
                symbol for symbol in remaining if namespace_of(symbol.name) not in scope.unread_namespaces
            ]

        linked = [link.library for link in self._linkage.links_of[importer] if link.library]
        linked.sort(key=lambda library: library.member.size, reverse=True)  # The likeliest first.
        others = (library for library in scope.libraries if library not in linked)
        remaining = _not_in(chain(linked, others), remaining)
        if not remaining:
            return

        shared = self._scopes.shared_with(importer)
        first_copies = [
            copy for load in self._linkage.imports_of(importer) for copy in load.first_copies.values()
        ]
        for symbol in _not_in(chain(first_copies, shared.libraries), remaining):
            diagnosis = interpreters.diagnose(symbol.name) if is_python_name(symbol.name) else None
            if diagnosis and diagnosis.cause == "other-python":
                yield symbol.name, diagnosis
            else:
                yield symbol.name, self._diagnoser.unresolved(importer, symbol.name, scope)


def _not_in(libraries: Iterable[Loadable], symbols: list[Import]) -> list[Import]:
    for library in libraries:
        if not symbols:
            break
        defines = library.image.symbols.exports.defines
        symbols = [symbol for symbol in symbols if not defines(symbol.name, symbol.version)]
    return symbols
