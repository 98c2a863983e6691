"""Extension modules: which Pythons can import them, and what they assume about the one that does."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from wheelaudit.failures import NAMES, Confidence
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.modules import module_name
from wheelaudit.names import base_name, folder_of, init_functions
from wheelaudit.placement import Loadable, without_platform_words
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python, can_import, has_dll
from wheelaudit.words import join_words

_SUFFIX = re.compile(r"(\.(cp|abi3|pypy|graalpy)[\w-]*)?\.\w+$")
_BUILD_WORDS = re.compile(r"c?python|cp|py|abi|linux|darwin|mac(osx?)?|osx|win(dows)?|\d+t?|/")

# Each takes a PyModuleDef, whose layout differs between builds with and without the GIL.
_TAKE_A_MODULE_DEF = frozenset({"PyModuleDef_Init", "PyModule_Create2", "PyModule_FromDefAndSpec2"})
_VERSION_IN_NAME = re.compile(r"(?P<major>\d)\.?(?P<minor>\d+)")
_OTHER_INTERPRETERS = ("pypy", "python-native")

_INTERPRETER_SUFFIX = re.compile(r"\.(cpython-3|cp3|abi3)[\w-]*\.(so|pyd)", re.IGNORECASE)


def suffix_of(loadable: Loadable) -> str:
    """Any further dotted part, as in MPI.mpich.abi3.so, is for a package's own finder to deal with."""
    match = _SUFFIX.search(loadable.file_name)
    return match[0] if match else ""


def only_python(loadable: Loadable) -> str | None:
    """'312' or '313t' if its suffix names one CPython."""
    match = re.match(r"\.(?:cpython-|cp)(\d+t?)", suffix_of(loadable))
    return match[1] if match else None


def modules(linkage: Linkage, loadables: Iterable[Loadable]) -> list[list[Loadable]]:
    """The copies of each module: side by side, or in folders named for a Python or a platform."""
    copies: dict[tuple[str, str], list[Loadable]] = {}
    for loadable in loadables:
        is_plain_library = loadable.file_name.lower() in linkage.linked_names or ".so." in loadable.file_name
        if loadable.module and not is_plain_library:
            package = _BUILD_WORDS.sub("", without_platform_words(folder_of(loadable.path)))
            copies.setdefault((package, loadable.module), []).append(loadable)
    return list(copies.values())


def importable(copies: Iterable[Loadable], python: Python, platform: Platform) -> list[Loadable]:
    """The copies whose file name this Python looks for."""
    return [copy for copy in copies if can_import(python, platform, suffix_of(copy))]


@dataclass(frozen=True)
class NeedsPythonLibrary(LoadFailure):
    """It links to the shared library of one Python."""

    link: Link

    @property
    def message(self) -> str:
        return f"imports {NAMES}, which not every Python that the tag admits has"

    @property
    def names(self) -> tuple[str, ...]:
        return (base_name(self.link.need.name),)

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return not self.link.need.optional and bool(self.loadable.module) and not self._comes_with(python)

    def _comes_with(self, python: Python) -> bool:
        name = self.link.need.name
        if self.loadable.image.format == "pe":
            return has_dll(python, name)
        # A framework has its version in the last folder. Other folders, such as lib64, say nothing of it.
        match = _VERSION_IN_NAME.search(base_name(folder_of(name) if ".framework/" in name else name))
        return match is None or (int(match["major"]), int(match["minor"])) == python.version


@dataclass(frozen=True)
class NeedsSharedPython(LoadFailure):
    """It links to libpython on a system where many builds of Python have none."""

    link: Link

    @property
    def message(self) -> str:
        return f"needs {NAMES}, which many Pythons do not have"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.link.need.name,)

    @property
    def depends_on_machine(self) -> bool:
        return True

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return not self.link.need.optional


@dataclass(frozen=True)
class DefinesModuleByStruct(LoadFailure):
    """A module of an abi3t wheel that is defined in the way that only builds with the GIL understand."""

    calls: tuple[str, ...]

    @property
    def message(self) -> str:
        return f"calls {NAMES}, which the free-threaded stable ABI cannot use"

    @property
    def names(self) -> tuple[str, ...]:
        return self.calls

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return bool(python.threading_flag) and self.confidence == "certain"


def interpreter_failures(linkage: Linkage, loadable: Loadable) -> Iterator[LoadFailure]:
    for link in linkage.links_of[loadable]:
        if link.provider.kind != "python":
            continue
        confidence: Confidence = "likely" if link.need.optional else "certain"
        yield NeedsPythonLibrary(loadable, link, confidence=confidence)
        if loadable.platform.system in ("linux", "macos") and not is_other_interpreters(link.need.name):
            yield NeedsSharedPython(loadable, link, confidence=confidence)

    if "abi3t" not in linkage.distribution.parts.abis or not _is_for_any_free_threaded_python(loadable):
        return
    if names := _TAKE_A_MODULE_DEF.intersection(loadable.image.c_imports):
        # Python 3.15 prefers a hook, and may never come to these calls.
        has_export_hook = any(loadable.image.symbols.exports.starting_with("PyModExport"))
        yield DefinesModuleByStruct(
            loadable, tuple(sorted(names)), confidence="likely" if has_export_hook else "certain"
        )


def _is_for_any_free_threaded_python(loadable: Loadable) -> bool:
    """Unlike a copy for one Python, or one for builds with the GIL."""
    if loadable.fit != "native" or not loadable.module or only_python(loadable):
        return False
    links_gil_dll = any(need.name.lower() == "python3.dll" for need in loadable.image.needs)
    return not links_gil_dll and not suffix_of(loadable).startswith((".abi3.", ".abi3-"))


def is_other_interpreters(library: str) -> bool:
    """Whether an interpreter's library is PyPy's or GraalPy's. Every build of those has it."""
    return any(word in base_name(library).lower() for word in _OTHER_INTERPRETERS)


@dataclass(frozen=True)
class NoInitFunction(LoadFailure):
    expected: str
    exported: tuple[str, ...]  # The init functions of other names that it has.

    @property
    def message(self) -> str:
        return "cannot be imported, for lack of an init function"

    @property
    def detail(self) -> str:
        only = f", only {join_words(self.exported)}" if self.exported else ""
        return f"no {self.expected}{only}"

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.confidence == "certain"


def missing_init_functions(linkage: Linkage) -> Iterator[NoInitFunction]:
    if not linkage.distribution.pythons:  # Python 2, PyPy's cffi and HPy have other ways.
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
    own_loads = [load for load in linkage.loads[loadable] if load.root is loadable]
    if any(load.is_by_package and load.is_import for load in own_loads):
        return NoInitFunction(loadable, expected, _other_init_functions(loadable, expected))
    if loadable.file_name.lower() in linkage.linked_names:
        return None

    creates_module = any(symbol.name in _TAKE_A_MODULE_DEF for symbol in loadable.image.symbols.imports)
    has_interpreter_suffix = bool(_INTERPRETER_SUFFIX.fullmatch(suffix_of(loadable)))
    path = loadable.path.removeprefix(f"{linkage.distribution.site_packages}/")
    is_offered_for_import = has_interpreter_suffix or "/" not in path
    if not creates_module and not is_offered_for_import:
        return None

    failure = NoInitFunction(loadable, expected, _other_init_functions(loadable, expected))
    name = module_name(path)
    if name and linkage.distribution.modules.has_import_of(name):
        return failure
    if not is_offered_for_import or linkage.words.load_libraries:
        return None
    if creates_module or failure.exported:
        return failure
    # setuptools gives this suffix to any library, even an empty one that only forces a platform tag.
    return replace(failure, confidence=linkage.doubt) if has_interpreter_suffix else None


def _other_init_functions(loadable: Loadable, expected: str) -> tuple[str, ...]:
    """Those of other modules, and the right one as C++ spells it without `extern "C"`."""
    exports = loadable.image.symbols.exports
    mangled = (f"_Z{len(expected)}{expected}v", f"?{expected}@@YAPEAU_object@@XZ")
    return tuple(sorted([*exports.starting_with("PyInit_"), *filter(exports.defines, mangled)]))
