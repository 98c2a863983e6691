"""Whose symbol a name plainly is, though nothing that was read defines it."""

import re
from collections.abc import Iterator

from wheelaudit.linking import mangling
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.lookup.export_index import ExportIndex
from wheelaudit.linking.lookup.scope import Scope
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy.providers import Provider

_C_PREFIX = re.compile(r"[a-z]{3,}_[a-z]{3,}_")  # Such as aoti_torch_. One word says too little.
_NVIDIA_NAME = re.compile(r"_*(cu|nv|nccl|pnccl|npp|fftw)", re.IGNORECASE)
_TORCH_GLOBAL_FUNCTIONS = ("TH", "_TH")  # torch's oldest names are in no namespace.
_UNIDENTIFIED = ("missing", "sibling", "external")


class Ownership:
    def __init__(self, linkage: Linkage, exports: ExportIndex) -> None:
        self._linkage = linkage
        self._exports = exports
        self._twins: dict[Loadable, list[Loadable]] = {}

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

    def _other_versions_of(self, library: Loadable) -> list[Loadable]:
        """The same file in the other given versions of its distribution."""
        if library not in self._twins:
            self._twins[library] = list(self._find_other_versions(library))
        return self._twins[library]

    def _find_other_versions(self, library: Loadable) -> Iterator[Loadable]:
        dependency = self._linkage.dependency_of(library)
        if not dependency:
            return
        for version in self._linkage.related.given.get(dependency.project, ()):
            for twin in version.loadables:
                is_same_file = twin.file_name == library.file_name and twin.image.arch == library.image.arch
                if is_same_file and version is not dependency:
                    yield twin

    def _may_be_shared_with_unread(self, importer: Loadable, name: str, scope: Scope) -> bool:
        """Whether an unread library may have names of the same family as a given one."""
        for link in self._linkage.links_of[importer]:
            if not link.library and link.provider.kind in _UNIDENTIFIED:
                return True
        namespace = mangling.namespace_of(name)
        if not namespace:
            return False
        return any(namespace.lower() in base_name(library).lower() for library in scope.unread)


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
