"""What a binary assumes about the Python that loads it."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.linking.extensions import only_python, suffix_of
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python, has_dll
from wheelaudit.words import join_words

# Each takes a PyModuleDef, whose layout differs between builds with and without the GIL.
_TAKE_A_MODULE_DEF = frozenset({"PyModuleDef_Init", "PyModule_Create2", "PyModule_FromDefAndSpec2"})
_VERSION_IN_NAME = re.compile(r"(?P<major>\d)\.?(?P<minor>\d+)")
_OTHER_INTERPRETERS = ("pypy", "python-native")


@dataclass(frozen=True)
class NeedsPythonLibrary(LoadFailure):
    """It links to the shared library of one Python."""

    link: Link

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        if need.optional or not self.loadable.module or self._comes_with(python):
            return None
        return f"needs {base_name(need.name)}, which Python {python} lacks"

    def _comes_with(self, python: Python) -> bool:
        if self.loadable.image.format == "pe":
            return has_dll(python, self.link.need.name)
        match = _VERSION_IN_NAME.search(self.link.need.name)
        return match is None or (int(match["major"]), int(match["minor"])) == python.version


@dataclass(frozen=True)
class NeedsSharedPython(LoadFailure):
    """It links to libpython on a system where many builds of Python have none."""

    link: Link

    @property
    def is_certain(self) -> bool:
        return False

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        need = self.link.need
        return None if need.optional else f"needs {base_name(need.name)}, which many builds of Python lack"


@dataclass(frozen=True)
class DefinesModuleByStruct(LoadFailure):
    """A module of an abi3t wheel that is defined in the way that only builds with the GIL understand."""

    names: tuple[str, ...]
    has_export_hook: bool  # Python 3.15 prefers that, and may never come to these calls.

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if not python.threading_flag or self.has_export_hook:
            return None
        return f"calls {join_words(self.names)}, which the free-threaded stable ABI cannot use"


def interpreter_failures(linkage: Linkage, loadable: Loadable) -> Iterator[LoadFailure]:
    for link in linkage.links_of[loadable]:
        if link.provider.kind != "python":
            continue
        yield NeedsPythonLibrary(loadable, link)
        if loadable.platform.system in ("linux", "macos") and not is_other_interpreters(link.need.name):
            yield NeedsSharedPython(loadable, link)

    if "abi3t" not in linkage.installation.parts.abis or not _is_for_any_free_threaded_python(loadable):
        return
    if names := _TAKE_A_MODULE_DEF.intersection(loadable.image.c_imports):
        has_export_hook = any(loadable.image.symbols.exports.starting_with("PyModExport"))
        yield DefinesModuleByStruct(loadable, tuple(sorted(names)), has_export_hook)


def _is_for_any_free_threaded_python(loadable: Loadable) -> bool:
    """Unlike a copy for one Python, or one for builds with the GIL."""
    if loadable.fit != "native" or not loadable.module or only_python(loadable):
        return False
    links_gil_dll = any(need.name.lower() == "python3.dll" for need in loadable.image.needs)
    return not links_gil_dll and not suffix_of(loadable).startswith((".abi3.", ".abi3-"))


def is_other_interpreters(library: str) -> bool:
    """Whether an interpreter's library is PyPy's or GraalPy's. Every build of those has it."""
    return any(word in base_name(library).lower() for word in _OTHER_INTERPRETERS)
