"""Files that Python would import as extension modules, and that have no function to start them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, replace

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
        if loadable.is_entry_point or not _is_named_like_a_module(loadable):
            continue
        if failure := _judge(linkage, loadable):
            yield failure


def _is_named_like_a_module(loadable: Loadable) -> bool:
    stem, _, rest = loadable.file_name.partition(".")
    suffix = suffix_of(loadable)
    is_suffix = suffix.lower() in (".so", ".pyd") or _INTERPRETER_SUFFIX.fullmatch(suffix)
    return stem.isidentifier() and suffix == f".{rest}" and bool(is_suffix)


def _judge(linkage: Linkage, loadable: Loadable) -> NoInitFunction | None:
    expected = init_functions(loadable.import_name)[0]
    if linkage.code.package_always_imports(loadable):
        return NoInitFunction(loadable, expected, _other_init_functions(loadable, expected), is_imported=True)
    if loadable.file_name.lower() in linkage.linked_names:
        return None

    creates_module = any(symbol.name in _CREATES_MODULES for symbol in loadable.image.symbols.imports)
    has_interpreter_suffix = bool(_INTERPRETER_SUFFIX.fullmatch(suffix_of(loadable)))
    is_offered_for_import = has_interpreter_suffix or "/" not in linkage.code.path_of(loadable)
    if not creates_module and not is_offered_for_import:
        return None

    failure = NoInitFunction(loadable, expected, _other_init_functions(loadable, expected), is_imported=True)
    if linkage.code.has_import_of(loadable):
        return failure
    if not is_offered_for_import or linkage.installation.modules.preloads_libraries:
        return None
    if creates_module or failure.exported:
        return failure
    # setuptools gives this suffix to any library, even an empty one that only forces a platform tag.
    return replace(failure, is_imported=False) if has_interpreter_suffix else None


def _other_init_functions(loadable: Loadable, expected: str) -> tuple[str, ...]:
    """Those of other modules, and the right one as C++ spells it without `extern "C"`."""
    exports = loadable.image.symbols.exports
    mangled = (f"_Z{len(expected)}{expected}v", f"?{expected}@@YAPEAU_object@@XZ")
    return tuple(sorted([*exports.starting_with("PyInit_"), *filter(exports.defines, mangled)]))
