"""Say why a symbol was not found, or that something unread may well define it.

Each doubt here keeps a kind of healthy wheel from failing. docs/contributing/linking.md lists them.
"""

import functools
import re
from dataclasses import dataclass
from typing import Literal, NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES, SYMBOL_VERSIONS, SYMBOLS
from wheelaudit.findings import Symbol
from wheelaudit.linking import mangling
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.process import TracedLoad
from wheelaudit.linking.providers import is_library_only, is_pinned
from wheelaudit.linking.scope import ExportIndex, Scope, Scopes
from wheelaudit.linking.unseen import (
    imports_modules,
    loads_libraries,
    may_have_opened,
    steps_that_may_share,
    unread_imports,
)
from wheelaudit.names import base_name
from wheelaudit.placement import Loadable
from wheelaudit.policy import linux, providers, system_symbols
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.providers import Provider
from wheelaudit.policy.pythons import Python

Cause = Literal[
    "not-in-library",  # The library that it was linked to, or that has its namespace, lacks it.
    "no-such-version",  # That library lacks a whole symbol version.
    "string-abi",  # That library has it for the other std::string.
    "shadowed",  # Its own library has it, but another of that name is already loaded and does not.
    "not-linked",  # A library that is not loaded with it has it.
    "newer-system",  # A system library has it, but only after the oldest system of the tag.
    "glibc-only",
    "other-python",
    "device-link",
    "nowhere",
]

_C_PREFIX = re.compile(r"[a-z]{3,}_[a-z]{3,}_")  # Such as aoti_torch_. One word says too little.
_NVIDIA_NAME = re.compile(r"_*(cu|nv|nccl|pnccl|npp|fftw)", re.IGNORECASE)
_TORCH_GLOBAL_FUNCTIONS = ("TH", "_TH")  # torch's oldest names are in no namespace.
_UNIDENTIFIED = ("missing", "sibling", "external")

_DEVICE_LINK = "__cudaRegisterLinkedBinary"
# Debuggers, profilers and the C library supply these to the libraries that they load.
_FROM_THE_PROCESS = re.compile(r"ps_[a-z_]+|_?_environ|__progname(_full)?|main|MAIN__|__tls_get_addr")
_SANITIZER = re.compile(r"__(a|t|m|l|ub|hwa)san_|__sanitizer_")  # debug-runtime reports these.
_USUALLY_LOADED = "librt.so.1"  # By many builds of Python, and by many other libraries.


class Diagnosis(NamedTuple):
    """Why a symbol is not found. Symbols with equal diagnoses are one failure."""

    cause: Cause
    library: str = ""  # The file name of the library that lacks it, or that has it and is not linked.
    dependency: Distribution | None = None  # The given distribution that this library belongs to.
    pythons: tuple[Python, ...] = ()  # Those that lack it.
    since: str | None = None  # The first version of the system library, or of Python, that has it.
    instead: str = ""  # The library that shadows it.
    unless: str | None = None  # Something unread that could still supply it.

    @property
    def is_about_tags(self) -> bool:
        """Whether it holds only on some of the Pythons or systems that the binary's wheel admits."""
        return self.cause in ("other-python", "newer-system")


@dataclass(frozen=True)
class UndefinedSymbols(LoadFailure):
    diagnosis: Diagnosis
    undefined: tuple[str, ...]  # Mangled, or for "no-such-version" the versions.

    @property
    def message(self) -> str:
        diagnosis = self.diagnosis
        unless = f", unless {diagnosis.unless}" if diagnosis.unless else ""
        return f"needs {_what_is_needed(diagnosis)}{unless}"

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(map(str, self.diagnosis.pythons)) or (self.diagnosis.library,)

    @property
    def symbols(self) -> tuple[Symbol, ...]:
        return tuple(Symbol(name, self.diagnosis.since or "") for name in self.undefined)

    @property
    def lacked_by(self) -> Distribution | None:
        return self.diagnosis.dependency

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        diagnosis = self.diagnosis
        if diagnosis.dependency:
            return any(python.version == admitted.version for admitted in diagnosis.dependency.pythons)
        if diagnosis.cause == "other-python":
            return any(str(python) == str(lacking) for lacking in diagnosis.pythons)
        if diagnosis.cause != "newer-system":
            return True
        if machine.family != "manylinux" or not diagnosis.since:
            return False
        return not linux.provides(machine.version, self.loadable.image.arch, diagnosis.since)


def _what_is_needed(diagnosis: Diagnosis) -> str:
    owner = f" of {diagnosis.dependency.release_name}" if diagnosis.dependency else ""
    match diagnosis.cause:
        case "not-in-library":
            return f"{SYMBOLS} missing from {NAMES}{owner}"
        case "no-such-version":
            return f"{SYMBOL_VERSIONS} missing from {NAMES}{owner}"
        case "string-abi":
            return f"{SYMBOLS} found in {NAMES}{owner} only for the other C++ string ABI"
        case "not-linked":
            return f"{SYMBOLS} from {NAMES} without linking to it"
        case "newer-system":
            return f"{SYMBOLS} from a newer {NAMES} than the tag promises"
        case "shadowed":
            return f"{SYMBOLS} from {NAMES}, but gets {diagnosis.instead}, which is loaded first"
        case "glibc-only":
            return f"{SYMBOLS} of glibc that musl lacks"
        case "other-python":
            return f"{SYMBOLS} missing from Python {NAMES}"
        case "device-link":
            return f"{SYMBOLS} from a CUDA device link that was left out"
        case "nowhere" if diagnosis.dependency:
            return f"{SYMBOLS} that nothing defines, not even {diagnosis.dependency.release_name}"
        case "nowhere":
            return f"{SYMBOLS} that nothing defines"


class Suppliers:
    """What was not read, and may have shared its symbols with the process before a binary is loaded."""

    def __init__(self, linkage: Linkage, scopes: Scopes) -> None:
        self._linkage, self._scopes = linkage, scopes
        self._distribution = linkage.distribution
        self.global_library = functools.cache(self._global_library)

    def of_any_name(self, importer: Loadable) -> str | None:
        return self.global_library(importer) or self._host_of(importer)

    def _global_library(self, importer: Loadable) -> str | None:
        """One that the wheel's code, or a package that was not given, may load with RTLD_GLOBAL."""
        linkage = self._linkage
        packages = [name for name in linkage.frameworks if name not in linkage.dependencies.present]
        packages += linkage.unread_parts
        for load in linkage.deciding_loads(importer):
            imported = unread_imports(load)
            known = [name for name in imported if providers.is_known_package(name)]
            if known or (packages and self._may_follow_any_import(load)):
                return _loaded_by([*known, *packages][0])
            if self.has_shared_unseen(load, self._distribution):
                return "a library that is loaded with RTLD_GLOBAL does"
        return None

    def has_shared_unseen(self, load: TracedLoad, owner: Distribution) -> bool:
        """Whether the Python code of this distribution may have loaded something globally that the trace lacks."""
        steps = [step for step in steps_that_may_share(load) if step.by is owner]
        if any(step.is_global or load.root.image.format == "macho" for step in steps):
            return True
        return bool(steps or not load.is_by_package) and self._linkage.words_of(owner).share_symbols

    def named_in(self, importer: Loadable, name: str, scope: Scope) -> str | None:
        """What was not read, and is named like the symbol. A plugin may take it from there without linking."""
        if scope.has_unread_beyond_system:
            return None

        owner = (mangling.namespace_of(name) or name).lower().lstrip("_")
        for library, provider in self._scopes.shared_with(importer).unread.items():
            is_named = owner.startswith(base_name(library).lower().removeprefix("lib").partition(".")[0])
            if is_named or (is_library_only(provider.name) and is_nvidias(name)):
                return f"{base_name(library)} does"
        if not any(map(self._may_follow_any_import, self._linkage.deciding_loads(importer))):
            return None
        for package in sorted(self._linkage.dependencies.unread):
            if owner.startswith(package.replace("-", "_")):
                return _loaded_by(package)
        return None

    def _may_follow_any_import(self, load: TracedLoad) -> bool:
        """Whether a requirement may have been imported before it: by the user, or by code that was not followed."""
        if not load.is_by_package or unread_imports(load):
            return True
        return any(map(imports_modules, self._linkage.binaries_before(load, [self._distribution])))

    def _host_of(self, importer: Loadable) -> str | None:
        """None for a program, and where Python loads it, which adds no symbols but its own."""
        linkage = self._linkage
        if (
            importer.image.is_program
            or linkage.is_loaded_by_python(importer)
            or linkage.sole_dependency_of(importer)
        ):
            return None
        return "the program that loads it does"


def _loaded_by(package: str) -> str:
    return f"{package} loads a library that does"


class Ownership:
    """Whose symbol it is, as far as its name tells."""

    def __init__(self, linkage: Linkage, exports: ExportIndex) -> None:
        self._linkage = linkage
        self._exports = exports
        self._other_versions_of = functools.cache(functools.partial(_other_versions, linkage))

    def rightful_library(self, importer: Loadable, name: str, scope: Scope) -> Loadable | None:
        """The library that the symbol belongs to, so that no unread one excuses it."""
        for library in scope.supplied:
            if any(twin.image.symbols.exports.defines(name) for twin in self._other_versions_of(library)):
                return library

        for library in scope.libraries:
            if library is not importer and self._exports.has_for_other_string_abi(library, name):
                return library

        if not scope.supplied or self._may_be_shared_with_unread(importer, name, scope):
            return None
        for prefix in _family_prefixes(name):
            for library in scope.supplied:
                if self._exports.has_prefix(library, prefix):
                    return library
        return None

    def is_importers_own(self, importer: Loadable, name: str, scope: Scope) -> bool:
        """Whether it is a C++ name of the importer's own code, and like nothing in the unread libraries."""
        unread = scope.unread.values()
        if not unread or not all(provider.namespaces or _has_c_interface(provider) for provider in unread):
            return False

        if function := mangling.global_function_of(name):
            return not function.startswith(_TORCH_GLOBAL_FUNCTIONS) and not is_nvidias(function)
        if namespace := mangling.namespace_of(name):
            is_foreign = namespace in scope.unread_namespaces or is_nvidias(namespace)
            return not is_foreign and self._exports.has_namespace(importer, namespace)
        return False

    def _may_be_shared_with_unread(self, importer: Loadable, name: str, scope: Scope) -> bool:
        """Whether an unread library may have names of the same family as a given one."""
        for link in self._linkage.links_of[importer]:
            if not link.library and link.provider.kind in _UNIDENTIFIED:
                return True
        namespace = mangling.namespace_of(name)
        if not namespace:
            return False
        return any(namespace.lower() in base_name(library).lower() for library in scope.unread)


def _other_versions(linkage: Linkage, library: Loadable) -> list[Loadable]:
    """The same file in the other given versions of its distribution."""
    dependency = linkage.dependency_of(library)
    if not dependency:
        return []
    others = [each for each in linkage.versions_of(dependency.project) if each is not dependency]
    return [
        twin
        for version in others
        for twin in version.loadables
        if twin.file_name == library.file_name and twin.image.arch == library.image.arch
    ]


def is_nvidias(name: str) -> bool:
    """Whether a C name or a namespace begins as those of the CUDA libraries do."""
    return bool(_NVIDIA_NAME.match(name))


def _has_c_interface(provider: Provider) -> bool:
    return provider.kind in ("system", "driver") or provider.name.startswith("nvidia-")


def _family_prefixes(name: str) -> list[str]:
    """The beginnings that it shares with its relatives, closest first: function, class, then namespace."""
    if namespace := mangling.namespace_of(name):
        closer = [mangling.function_prefix(name), mangling.class_prefix(name)]
        return [*filter(None, closer), *mangling.namespace_prefixes(namespace)]
    c_prefix = _C_PREFIX.match(name)
    return [c_prefix[0]] if c_prefix else []


class Diagnoser:
    def __init__(self, linkage: Linkage, scopes: Scopes) -> None:
        self._linkage, self._scopes = linkage, scopes
        self._exports = ExportIndex(linkage)
        self._ownership = Ownership(linkage, self._exports)
        self._suppliers = Suppliers(linkage, scopes)
        self._forbidden_for = functools.cache(_forbidden_names)

    def lacking_version_in(self, library: Loadable) -> Diagnosis:
        return Diagnosis("no-such-version", library.file_name, self._linkage.dependency_of(library))

    def lacking_in(self, library: Loadable, name: str) -> Diagnosis:
        """For a symbol that is known to be this library's to define."""
        dependency = self._linkage.dependency_of(library)
        if self._exports.has_for_other_string_abi(library, name):
            return Diagnosis("string-abi", library.file_name, dependency)
        return Diagnosis("not-in-library", library.file_name, dependency)

    def shadowed(self, link: Link, first: Loadable) -> Diagnosis:
        """For a symbol that the link's own library has, and the one that was loaded before it lacks."""
        linkage = self._linkage
        dependency = linkage.dependency_of(first)
        imports = linkage.imports_of(link.importer)
        is_open = any(may_have_opened(linkage.distribution, link.need.name, load) for load in imports)
        return Diagnosis(
            "shadowed",
            base_name(link.need.name),
            dependency,
            instead=f"the one of {dependency.release_name}" if dependency else first.name,
            unless="the code has loaded the right one by then" if is_open else None,
        )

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
        if known.libraries & (scope.system | self._scopes.shared_with(importer).system):
            return None
        if not self._linkage.imports_of(importer) and self._exports.definers(name, importer):
            return None  # It may be a plugin of the binary that has it.

        later = [definition for definition in known.too_new if definition.library in scope.system]
        if later and self._linkage.environment.is_installed:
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
        requirements = self._linkage.distribution.requirements
        return any(line.name == provider.name and is_pinned(line) for line in requirements)

    def _not_linked(self, importer: Loadable, definers: list[Loadable], scope: Scope) -> Diagnosis | None:
        """A binary at hand has it, but is not loaded with the importer, nor globally before it."""
        linkage = self._linkage
        if not linkage.is_loaded_by_python(importer) or self._may_be_plugin_of(definers, importer):
            return None
        is_macos = importer.image.format == "macho"
        if scope.has_unread_beyond_system or (scope.unread and not is_macos):
            return None
        if not linkage.is_loaded_by_package(importer) and self._may_be_shared_first(definers, is_macos):
            return None

        library = definers[-1]  # A dependency's, if one has it.
        unless = self._how_it_may_be_shared(importer, library) or self._suppliers.global_library(importer)
        return Diagnosis("not-linked", library.file_name, unless=unless)

    def _may_be_shared_first(self, definers: list[Loadable], is_macos: bool) -> bool:
        """Where the order is the user's, or that of a function which the importer did not follow."""
        linkage = self._linkage
        if not is_macos:
            return linkage.words.share_symbols
        # There every load shares its symbols.
        is_imported = any(linkage.dependency_of(each) or linkage.imports_of(each) for each in definers)
        return is_imported or linkage.words.load_libraries

    def _how_it_may_be_shared(self, importer: Loadable, definer: Loadable) -> str | None:
        linkage = self._linkage
        dependency = linkage.dependency_of(definer)
        owners = [linkage.distribution, *filter(None, [dependency])]
        shared = f"{dependency.project if dependency else 'something'} loads it with RTLD_GLOBAL"
        is_macos = importer.image.format == "macho"
        has_way = any(is_macos or importer in load.resolved for load in linkage.imports_of(definer))
        for load in linkage.deciding_loads(importer):
            earlier = linkage.binaries_before(load, owners)
            may_be_imported_first = not load.is_by_package or any(map(imports_modules, earlier))
            if may_be_imported_first and (has_way or (is_macos and dependency)):
                return "a module that loads it is imported first"
            if any(self._suppliers.has_shared_unseen(load, owner) for owner in owners):
                return shared
            if any(map(loads_libraries, earlier)):
                return shared
            if not load.is_by_package and linkage.has_loader_beside(importer):
                return shared
        return None

    def _may_be_plugin_of(self, definers: list[Loadable], importer: Loadable) -> bool:
        """A program that embeds Python supplies its own modules, which the package alone cannot import."""
        return not self._linkage.is_essential(importer) and any(
            definer.image.is_program for definer in definers
        )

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
        if importer.libc == "musl" and system_symbols.is_glibc_only(name, importer.platform):
            return Diagnosis("glibc-only")
        return Diagnosis(
            "nowhere",
            dependency=self._linkage.sole_dependency_of(importer),
            unless=self._suppliers.of_any_name(importer),
        )

    def _left_to_flat_lookup(self, importer: Loadable, name: str, scope: Scope) -> Diagnosis | None:
        """The linker found it in none of the linked libraries, so only a newer version of one could have it."""
        if global_library := self._suppliers.global_library(importer):
            return self._if_own(importer, name, scope, unless=global_library)
        for library, provider in scope.unread.items():
            if provider.kind != "system":
                return Diagnosis("nowhere", unless=f"{base_name(library)} does")
        if host := self._suppliers.of_any_name(importer):
            return Diagnosis("nowhere", unless=host)
        for library in scope.unread:
            is_framework = ".framework/" in library and not library.endswith("/CoreFoundation")
            if is_framework and system_symbols.framework_may_define(base_name(library), name):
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
