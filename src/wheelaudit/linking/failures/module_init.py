"""Files that Python would import as extension modules, and that have no function to start them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.linking.extensions import suffix_of
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import Linkage
from wheelaudit.linking.placement import Loadable, init_functions
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

_INTERPRETER_SUFFIX = re.compile(r"\.(cpython-3|cp3|abi3)[\w-]*\.(so|pyd)", re.IGNORECASE)
_CREATES_MODULES = ("PyModule_Create2", "PyModuleDef_Init", "PyModule_FromDefAndSpec2")


@dataclass(frozen=True)
class NoInitFunction(LoadFailure):
    expected: str
    exported: tuple[str, ...]  # The init functions of other names that it has.
    is_imported: bool  # False where nothing shows that it is imported under its file's name.

    @property
    def is_certain(self) -> bool:
        return self.is_imported

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return f"has no {self.expected}" if self.is_imported else None


def missing_init_functions(linkage: Linkage) -> Iterator[NoInitFunction]:
    if not linkage.installation.pythons:  # Python 2, PyPy's cffi and HPy have other ways.
        return
    for loadable in linkage.native:
        if not loadable.is_entry_point and _is_named_like_a_module(loadable):
            yield from _judge(linkage, loadable)


def _is_named_like_a_module(loadable: Loadable) -> bool:
    stem, _, rest = loadable.file_name.partition(".")
    suffix = suffix_of(loadable)
    is_suffix = suffix.lower() in (".so", ".pyd") or _INTERPRETER_SUFFIX.fullmatch(suffix)
    return stem.isidentifier() and suffix == f".{rest}" and bool(is_suffix)


def _judge(linkage: Linkage, loadable: Loadable) -> Iterator[NoInitFunction]:
    code, path = linkage.installation.modules, linkage.code.path_of(loadable)
    has_interpreter_suffix = bool(_INTERPRETER_SUFFIX.fullmatch(suffix_of(loadable)))
    is_linked = loadable.file_name.lower() in linkage.linked_names
    exported = tuple(sorted(loadable.image.symbols.exports.starting_with("PyInit_"))) if not is_linked else ()
    creates_module = any(symbol.name in _CREATES_MODULES for symbol in loadable.image.symbols.imports)
    failure = NoInitFunction(loadable, init_functions(loadable.import_name)[0], exported, is_imported=True)
    if linkage.code.package_always_imports(loadable):
        yield failure
    elif is_linked or not (creates_module or exported or has_interpreter_suffix):
        return
    elif "/" in path and code.how_imported(path) != "never":
        yield failure
    elif has_interpreter_suffix and not code.preloads_libraries:
        # setuptools gives this suffix to any library, even an empty one that only forces a platform tag.
        is_meant_as_module = creates_module or bool(exported)
        yield NoInitFunction(loadable, failure.expected, exported, is_imported=is_meant_as_module)
