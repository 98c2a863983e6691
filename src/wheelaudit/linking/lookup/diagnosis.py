"""Say why a symbol was not found, or that something unread may well define it.

Each doubt here keeps a kind of healthy wheel from failing. docs/linking.md lists them.
"""

import functools
import re

from wheelaudit.linking.companions import is_companion
from wheelaudit.linking.failures.undefined import Diagnosis
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.lookup.export_index import ExportIndex
from wheelaudit.linking.lookup.ownership import Ownership
from wheelaudit.linking.lookup.scope import Scope
from wheelaudit.linking.lookup.suppliers import Suppliers
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy import linux, system_symbols
from wheelaudit.policy.providers import Provider

_DEVICE_LINK = "__cudaRegisterLinkedBinary"
# Debuggers, profilers and the C library supply these to the libraries that they load.
_FROM_THE_PROCESS = re.compile(r"ps_[a-z_]+|_?_environ|__progname(_full)?|main|MAIN__|__tls_get_addr")
_SANITIZER = re.compile(r"__(a|t|m|l|ub|hwa)san_|__sanitizer_")  # debug-runtime reports these.
_USUALLY_LOADED = "librt.so.1"  # By many builds of Python, and by many other libraries.


class Diagnoser:
    def __init__(self, linkage: Linkage) -> None:
        self._linkage = linkage
        self._exports = ExportIndex(linkage)
        self._ownership = Ownership(linkage, self._exports)
        self._suppliers = Suppliers(linkage)
        self._forbidden_for = functools.cache(_forbidden_names)

    def lacking_version_in(self, library: Loadable) -> Diagnosis:
        return Diagnosis("no-such-version", library.file_name, self._linkage.dependency_of(library))

    def lacking_in(self, library: Loadable, name: str) -> Diagnosis:
        """For a symbol that is known to be this library's to define."""
        dependency = self._linkage.dependency_of(library)
        if self._exports.has_for_other_string_abi(library, name):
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
        elif name in self._forbidden_for(importer):
            return None

        if definers := self._exports.definers(name, importer):
            return self._not_linked(importer, definers, scope)
        if name.startswith(_DEVICE_LINK):
            return Diagnosis("device-link")
        if library := self._ownership.rightful_library(importer, name, scope):
            return self.lacking_in(library, name)
        return self._nowhere(importer, name, scope)

    def _from_system(
        self, importer: Loadable, name: str, known: system_symbols.SystemSymbol, scope: Scope
    ) -> Diagnosis | None:
        """A system library has it, on some system."""
        if known.libraries & scope.system:
            return None
        if not self._linkage.imports_of(importer) and self._exports.definers(name, importer):
            return None  # It may be a plugin of the binary that has it.

        later = [definition for definition in known.too_new if definition.library in scope.system]
        if later and self._linkage.environment.host:
            return None  # The tag's oldest system is not the one that it is installed on.
        if later and not known.libraries:
            if any(map(self._may_export_newer_runtime, scope.unread.values())):
                return None
            return Diagnosis("newer-system", later[0].library, since=later[0].label)

        if scope.unread:
            return None  # What that library loads is not known.
        library = min(known.libraries, default=None) or known.too_new[0].library
        if library == _USUALLY_LOADED:
            return Diagnosis("not-linked", library, unless=f"something else has loaded {library}")
        return Diagnosis("not-linked", library, unless=self._suppliers.of_any_name(importer))

    def _may_export_newer_runtime(self, provider: Provider) -> bool:
        """A library that was built with a newer compiler on an old system carries the newer parts itself.

        torch has always exported them. Any other package may stop, unless its version is pinned.
        """
        if provider.kind != "package":
            return provider.kind not in ("system", "driver")
        if provider.namespaces:
            return True
        installation = self._linkage.installation
        lines = [line for line in installation.requirements if line.name == provider.name]
        return any(is_companion(line, installation.project) for line in lines)

    def _not_linked(self, importer: Loadable, definers: list[Loadable], scope: Scope) -> Diagnosis | None:
        """A binary at hand has it, but is not loaded with the importer."""
        linkage = self._linkage
        if not linkage.is_loaded_by_python(importer) or self._may_be_plugin_of(definers, importer):
            return None
        if importer.image.format == "macho":
            return self._not_loaded_on_macos(importer, definers, scope)
        if scope.unread:
            return None

        library = definers[-1]  # A dependency's, if one has it.
        if dependency := linkage.dependency_of(library):
            unless = f"{dependency.project} loads it with RTLD_GLOBAL"
            return Diagnosis("not-linked", library.file_name, unless=unless)

        if linkage.installation.modules.shares_symbols:
            return None
        return Diagnosis(
            "not-linked", library.file_name, unless=self._how_it_may_be_shared(importer, library)
        )

    def _how_it_may_be_shared(self, importer: Loadable, definer: Loadable) -> str | None:
        linkage = self._linkage
        if any(importer in load.resolved for load in linkage.imports_of(definer)):
            return "a module that links to both is imported first"
        if linkage.code.is_dlopen_called_beside(importer) or linkage.installation.modules.preloads_libraries:
            return "something loads it with RTLD_GLOBAL"
        return self._suppliers.global_library

    def _may_be_plugin_of(self, definers: list[Loadable], importer: Loadable) -> bool:
        """A program that embeds Python supplies its own modules, which the package alone cannot import."""
        if not any(definer.image.is_program for definer in definers):
            return False
        roots = [load.root for load in self._linkage.imports_of(importer)]
        return not any(map(self._linkage.code.always_imports, roots))

    def _not_loaded_on_macos(
        self, importer: Loadable, definers: list[Loadable], scope: Scope
    ) -> Diagnosis | None:
        """A flat look-up searches all that the process has loaded, by whichever means."""
        linkage = self._linkage
        if any(linkage.dependency_of(definer) or linkage.imports_of(definer) for definer in definers):
            return None
        if scope.has_unread_beyond_system or linkage.installation.modules.preloads_libraries:
            return None
        if linkage.code.is_dlopen_called_beside(importer):
            return Diagnosis("not-linked", definers[0].file_name, unless="another module loads it first")
        return Diagnosis("not-linked", definers[0].file_name, unless=self._suppliers.global_library)

    def _nowhere(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        """Nothing that was read has it."""
        if package := self._suppliers.named_in(importer, name, scope):
            return Diagnosis("nowhere", unless=package)
        if importer.image.format == "macho" and not importer.image.flat_namespace:
            return self._left_to_flat_lookup(importer, name, scope)
        if scope.unread:
            return self._if_own(importer, name, scope, unless=f"{base_name(min(scope.unread))} does")
        if importer.libc == "musl" and not system_symbols.covers(importer.platform):
            return Diagnosis("nowhere", unless="a newer musl does")
        return Diagnosis(
            "nowhere",
            dependency=self._linkage.sole_dependency_of(importer),
            unless=self._suppliers.of_any_name(importer),
        )

    def _left_to_flat_lookup(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        """The linker found it in none of the linked libraries, so only a newer version of one could have it."""
        if global_library := self._suppliers.global_library:
            return self._if_own(importer, name, scope, unless=global_library)
        for library, provider in scope.unread.items():
            if provider.kind != "system":
                return Diagnosis("nowhere", unless=f"{base_name(library)} does")
        if host := self._suppliers.of_any_name(importer):
            return Diagnosis("nowhere", unless=host)
        for library in scope.unread:
            if ".framework/" in library and not library.endswith("/CoreFoundation"):
                return Diagnosis("nowhere", unless=f"the {base_name(library)} framework does")
        return Diagnosis("nowhere")

    def _if_own(self, importer: Loadable, name: str, scope: Scope, unless: str) -> Diagnosis | None:
        """Taking a name from an unread library is ordinary, unless it looks like the importer's own."""
        if self._ownership.is_importers_own(importer, name, scope):
            return Diagnosis("nowhere", unless=unless)
        return None


def _forbidden_names(importer: Loadable) -> frozenset[str]:
    """Those that some systems have and the tag's policy does not allow, which forbidden-symbol reports."""
    platform = importer.platform
    if not platform.libc:
        return frozenset()
    forbidden = linux.policy_for(platform.family, platform.version, importer.image.arch).forbidden
    return frozenset(name for need in importer.image.needs for name in forbidden.get(need.name, ()))
