"""Say why a symbol was not found, or that something unread may well define it.

Each doubt here keeps a kind of healthy wheel from failing. docs/linking.md lists them.
"""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from wheelaudit.linking import mangling
from wheelaudit.linking.companions import is_companion, is_part_of
from wheelaudit.linking.environment import Installation
from wheelaudit.linking.failures.undefined import Diagnosis
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.lookup.scope import Scope
from wheelaudit.linking.placement import Loadable
from wheelaudit.linking.preloading import frameworks
from wheelaudit.names import base_name
from wheelaudit.policy import linux, system_symbols
from wheelaudit.policy.providers import Provider

_DEVICE_LINK = "__cudaRegisterLinkedBinary"
_C_PREFIX = re.compile(r"[a-z]{3,}_[a-z]{3,}_")  # Such as aoti_torch_. One word says too little.
# Debuggers, profilers and the C library supply these to the libraries that they load.
_FROM_THE_PROCESS = re.compile(r"ps_[a-z_]+|_?_environ|__progname(_full)?|main|MAIN__|__tls_get_addr")
_SANITIZER = re.compile(r"__(a|t|m|l|ub|hwa)san_|__sanitizer_")  # debug-runtime reports these.
_USUALLY_LOADED = ("librt.so.1",)  # By many builds of Python, and by many other libraries.
_HOST_PROGRAM = "the program that loads it does"


class Diagnoser:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage, self._installation = linkage, linkage.installation
        self._has_prefix: dict[tuple[Loadable, str], bool] = {}
        self._overloads: dict[tuple[Loadable, str], list[str]] = {}

    def lacking_version_in(self, library: Loadable) -> Diagnosis:
        return Diagnosis("no-such-version", library.file_name, self._linkage.dependency_of(library))

    def lacking_in(self, library: Loadable, name: str) -> Diagnosis:
        """For a symbol that is known to be this library's to define."""
        dependency = self._linkage.dependency_of(library)
        if self._has_for_other_string_abi(library, name):
            return Diagnosis("string-abi", library.file_name, dependency)
        return Diagnosis("not-in-library", library.file_name, dependency)

    def unresolved(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        """For a symbol that no library in its scope defines. None if that is no sign of a fault."""
        if _FROM_THE_PROCESS.fullmatch(name) or _SANITIZER.match(name):
            return None
        if importer.image.format == "macho":
            if system_symbols.apple_may_define(name):
                return None
        elif known := system_symbols.lookup(name, importer.platform):
            return self._from_system(importer, name, known, scope)
        elif _is_forbidden(importer, name):
            return None
        if definers := self._definers(importer, name, self._everything):
            return self._not_linked(importer, definers, scope)
        if name.startswith(_DEVICE_LINK):
            return Diagnosis("device-link")
        if library := self._rightful_library(importer, name, scope):
            return self.lacking_in(library, name)
        return self._nowhere(importer, name, scope)

    @cached_property
    def _everything(self) -> list[Loadable]:
        others = [library for dependency in self._linkage.dependencies for library in dependency.loadables]
        return [*self._linkage.native, *others]

    def _definers(self, importer: Loadable, name: str, binaries: Sequence[Loadable]) -> list[Loadable]:
        arch = importer.image.arch
        return [
            binary
            for binary in binaries
            if binary.image.arch == arch and binary.image.symbols.exports.defines(name)
        ]

    def _is_imported(self, importer: Loadable) -> bool:
        """Whether Python loads it, which binds every symbol at once and adds nothing of its own."""
        return bool(self._linkage.imports_of(importer))

    def _from_system(
        self, importer: Loadable, name: str, known: system_symbols.SystemSymbol, scope: Scope
    ) -> Diagnosis | None:
        if known.libraries & scope.system:
            return None
        later = [definition for definition in known.too_new if definition.library in scope.system]
        if later and self._linkage.environment.host:
            return None  # The tag's oldest system is not the one that it is installed on.
        if self._definers(importer, name, self._everything) and not self._is_imported(importer):
            return None
        if later and not known.libraries:
            if any(map(self._may_export_newer_runtime, scope.unread.values())):
                return None
            return Diagnosis("newer-system", later[0].library, since=later[0].label or "")
        if scope.unread:
            return None  # What that library loads is not known.
        library = min(known.libraries, default=None) or known.too_new[0].library
        if library in _USUALLY_LOADED:
            return Diagnosis("not-linked", library, unless=f"something else has loaded {library}")
        return Diagnosis("not-linked", library, unless=self._other_supplier(importer))

    def _may_export_newer_runtime(self, provider: Provider) -> bool:
        """A library that was built with a newer compiler on an old system carries the newer parts itself.

        torch has always exported them. Any other package may stop, unless its version is pinned.
        """
        if provider.kind != "package":
            return provider.kind not in ("system", "driver")
        lines = [line for line in self._installation.requirements if line.name == provider.name]
        return bool(provider.namespaces) or any(
            is_companion(line, self._installation.project) for line in lines
        )

    def _not_linked(self, importer: Loadable, definers: list[Loadable], scope: Scope) -> Diagnosis | None:
        """A library at hand has it, but is not loaded with the importer."""
        if importer.image.format == "macho":
            return None  # A flat look-up searches all that the process has loaded.
        if not self._is_imported(importer) or scope.unread or any(map(self._linkage.dependency_of, definers)):
            return None
        code = self._installation.modules
        if code.shares_symbols or code.preloads_libraries:
            return None
        is_loaded_otherwise = any(self._is_imported(definer) for definer in definers)
        unless = "another module loads it with RTLD_GLOBAL" if is_loaded_otherwise else ""
        return Diagnosis("not-linked", definers[0].file_name, unless=unless or self._other_supplier(importer))

    def _rightful_library(self, importer: Loadable, name: str, scope: Scope) -> Loadable | None:
        """The library that the symbol plainly belongs to, so that no unread one excuses it."""
        supplied = [library for library in scope.libraries if self._linkage.dependency_of(library)]
        for library in supplied:
            if any(self._definers(importer, name, [twin]) for twin in self._other_versions(library)):
                return library
        for library in scope.libraries:
            if library is not importer and self._has_for_other_string_abi(library, name):
                return library
        links = self._linkage.links_of[importer]
        if any(
            not link.library and link.provider.kind in ("missing", "sibling", "external") for link in links
        ):
            return None
        family = mangling.namespace_of(name) or ""
        if family and any(family.lower() in base_name(unread).lower() for unread in scope.unread):
            return None
        return self._library_with_family(name, supplied)

    def _other_versions(self, library: Loadable) -> Iterator[Loadable]:
        """The same file in the other given versions of its distribution."""
        dependency = self._linkage.dependency_of(library)
        for version in self._linkage.related.given.get(dependency.project, ()) if dependency else ():
            if version is not dependency:
                yield from (twin for twin in version.loadables if twin.file_name == library.file_name)

    def _library_with_family(self, name: str, libraries: list[Loadable]) -> Loadable | None:
        """The one that defines the symbol's class or function, else its namespace, else its C prefix."""
        prefixes = (
            [mangling.function_prefix(name), mangling.class_prefix(name)]
            if mangling.namespace_of(name)
            else []
        )
        if namespace := mangling.namespace_of(name):
            prefixes += mangling.namespace_prefixes(namespace)
        elif c_prefix := _C_PREFIX.match(name):
            prefixes.append(c_prefix[0])
        smallest_first = sorted(libraries, key=lambda library: library.member.size)
        for prefix in filter(None, prefixes):
            for library in smallest_first:
                if self._exports_prefix(library, prefix):
                    return library
        return None

    def _exports_prefix(self, library: Loadable, prefix: str) -> bool:
        key = (library, prefix)
        if key not in self._has_prefix:
            self._has_prefix[key] = any(library.image.symbols.exports.starting_with(prefix))
        return self._has_prefix[key]

    def _has_for_other_string_abi(self, library: Loadable, name: str) -> bool:
        prefix = mangling.function_prefix(name)
        if library.image.format != "elf" or not prefix:
            return False
        key = (library, prefix)
        if key not in self._overloads:
            self._overloads[key] = list(library.image.symbols.exports.starting_with(prefix))
        return any(mangling.differs_by_string_abi(name, offered) for offered in self._overloads[key])

    def _nowhere(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        if package := self._package_named_in(importer, name, scope):
            return Diagnosis("nowhere", unless=f"{package} loads a library that does")
        if importer.image.format == "macho" and not importer.image.flat_namespace:
            return self._left_to_flat_lookup(importer, name, scope)
        if scope.unread:
            if not self._is_plainly_own(importer, name, scope):
                return None
            return Diagnosis("nowhere", unless=f"{base_name(min(scope.unread))} does")
        if not system_symbols.covers(importer.platform) and importer.libc == "musl":
            return Diagnosis("nowhere", unless="a newer musl does")
        return Diagnosis(
            "nowhere", dependency=self._sole_dependency(importer), unless=self._other_supplier(importer)
        )

    def _package_named_in(self, importer: Loadable, name: str, scope: Scope) -> str | None:
        """A requirement that was not given, and that a plugin may take the symbol from without linking to it."""
        if any(provider.kind != "system" for provider in scope.unread.values()):
            return None
        owner = (mangling.namespace_of(name) or name).lower().lstrip("_")
        extended = self._installation.project.split("-")
        for package in sorted(self._linkage.related.not_given):
            if owner.startswith(package.replace("-", "_")):
                return package
            if package in extended and importer.image.format == "macho":  # There every module is global.
                return package
        return None

    def _left_to_flat_lookup(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        """The linker found it in none of the linked libraries, so only a newer version of one could have it."""
        unless = self._other_supplier(importer)
        if unless and unless != _HOST_PROGRAM:
            return (
                Diagnosis("nowhere", unless=unless) if self._is_plainly_own(importer, name, scope) else None
            )
        for library, provider in scope.unread.items():
            if provider.kind != "system":
                return Diagnosis("nowhere", unless=f"{base_name(library)} does")
            if ".framework/" in library and not library.endswith("/CoreFoundation"):
                unless = unless or f"the {base_name(library)} framework does"
        return Diagnosis("nowhere", unless=unless)

    def _is_plainly_own(self, importer: Loadable, name: str, scope: Scope) -> bool:
        """A C++ function of the importer's own namespace, or of none, where no unread library exports such."""
        foreign: set[str] = set()
        for provider in scope.unread.values():
            has_only_c_names = provider.kind in ("system", "driver") or provider.name.startswith("nvidia-")
            if not provider.namespaces and not has_only_c_names:
                return False
            foreign.update(provider.namespaces)
        if not foreign:
            return False
        if function := mangling.global_function_of(name):
            return not function.startswith(("TH", "_TH"))  # torch's oldest names are in no namespace.
        namespace = mangling.namespace_of(name)
        if not namespace or namespace in foreign:
            return False
        return any(
            self._exports_prefix(importer, prefix) for prefix in mangling.namespace_prefixes(namespace)
        )

    def _sole_dependency(self, importer: Loadable) -> Installation | None:
        supplied = [link.supplied for link in self._linkage.links_of[importer] if link.supplied]
        dependencies = {self._linkage.dependency_of(library) for library in supplied} - {None}
        return dependencies.pop() if len(dependencies) == 1 else None

    def _other_supplier(self, importer: Loadable) -> str:
        """What else in the process could define any name, as the end of a sentence. Empty if nothing."""
        if self._global_supplier:
            return self._global_supplier
        if self._is_imported(importer) or self._sole_dependency(importer) or self._is_made_for_ctypes:
            return ""
        return _HOST_PROGRAM

    @cached_property
    def _global_supplier(self) -> str:
        installation, given = self._installation, self._linkage.related.given
        parts = [line.name for line in installation.requirements if is_part_of(line, installation.project)]
        for package in (*frameworks(installation), *parts):
            if package not in given:
                return f"{package} loads a library that does"
        return "a library that is loaded with RTLD_GLOBAL does" if installation.modules.shares_symbols else ""

    @cached_property
    def _is_made_for_ctypes(self) -> bool:
        """Its code loads libraries, and it has nothing else that they could be plugins of."""
        native = self._linkage.native
        if any(loadable.is_entry_point for loadable in native):
            return False
        return self._installation.modules.preloads_libraries and not any(map(_calls_dlopen, native))


def _is_forbidden(importer: Loadable, name: str) -> bool:
    """Whether some systems have it and the tag's policy does not allow it, which forbidden-symbol reports."""
    platform = importer.platform
    if not platform.libc:
        return False
    forbidden = linux.policy_for(platform.family, platform.version, importer.image.arch).forbidden
    return any(name in forbidden.get(need.name, ()) for need in importer.image.needs)


def _calls_dlopen(loadable: Loadable) -> bool:
    return any(symbol.name == "dlopen" for symbol in loadable.image.symbols.imports)
