"""Follow a distribution's imports without running anything.

A module is *reached* if importing a top-level package, or running a script, imports it unconditionally.
"""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import cached_property
from typing import Literal, NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit.imports.layout import DEVELOPMENT_SCRIPTS, STRAY_TOP_FOLDERS, is_auxiliary
from wheelaudit.metadata.entry_points import EntryPoint
from wheelaudit.python.imports import Import, all_imports, apparent_imports
from wheelaudit.python.lexer import decode_leniently, mask
from wheelaudit.python.source import Source
from wheelaudit.python.survey import Survey
from wheelaudit.python.tree import Module, ModuleFile, ModuleTree, lineage, module_name, parent_of, top_of
from wheelaudit.python.walk import Reach, Walk
from wheelaudit.words import VersionTuple

HowImported = Literal["always", "sometimes", "never"]

_DEEPEST_NAMESPACE = 3  # As in google.cloud.storage.


class _Usage(NamedTuple):
    """Something that code may do."""

    words: tuple[bytes, ...]  # One of these is in every match. They are found far faster than the pattern.
    pattern: str


_PRELOADING = _Usage(
    words=(b"DLL", b"ibrar", b"dlopen", b"load_", b"_file_location", b"FileLoader", b"register_plugin"),
    pattern=(
        r"(?:CDLL|WinDLL|PyDLL|OleDLL|LoadLibrary\w*|dlopen|load_(?:[a-z]+_)?librar(?:y|ies)|load_dynamic"
        r"|load_extension|spec_from_file_location|ExtensionFileLoader|register_plugin(?:_function)?)\b"
    ),
)
_DLL_FOLDERS = _Usage(
    words=(b"add_dll_directory", b"DllDirectory", b"environ", b"putenv"),
    pattern=r"add_dll_directory|(?:Add|Set)DllDirectory|(?:environ|putenv)\W+(?:\w+\W+)?(?i:path)\b",
)
_SHARED_SYMBOLS = _Usage(words=(b"RTLD_GLOBAL", b"setdlopenflags"), pattern=r"RTLD_GLOBAL|setdlopenflags")
_CHANGED_MODES = _Usage(words=(b"chmod",), pattern=r"chmod")


class ModuleGraph:
    """`files` holds everything that is installed into site-packages, by its path from there."""

    def __init__(
        self,
        files: Mapping[str, ModuleFile],
        *,
        project: str = "",
        entry_points: Sequence[EntryPoint] = (),
        oldest_python: VersionTuple | None = None,
    ) -> None:
        self.tree = ModuleTree(files)
        self.project = project
        self.oldest_python = oldest_python
        self._scripts = [entry_point for entry_point in entry_points if entry_point.is_script]

    @cached_property
    def walk(self) -> Walk:
        walk = Walk(self.tree, self.oldest_python)
        for name in self._top_level_modules():
            walk.start_at(name, script=None)
        for script in self._scripts:
            if script.module:
                walk.start_at(script.module, script=script)
        return walk

    @property
    def reached(self) -> dict[str, Reach]:
        """By module name, in the order in which they begin to run."""
        return self.walk.reached

    def survey_of(self, module: Module) -> Survey:
        return module.survey(self.oldest_python)

    def is_named_for_project(self, name: str) -> bool:
        """Whether the project's name is this module's, give or take separators and a word such as 'py'."""
        module, project = (canonicalize_name(text).replace("-", "") for text in (name, self.project))
        return bool(module) and module in project

    @cached_property
    def reached_extensions(self) -> list[str]:
        """The paths of the extension modules that are always imported, in the order of their import."""
        modules = (reach.module for reach in self.reached.values())
        return [path for module in modules if module.kind == "extension" for path in module.paths]

    def how_imported(self, path: str) -> HowImported:
        """Whether the distribution's own code imports this file as a module."""
        name = module_name(path)
        module = self.tree.find(name) if name else None
        if module is None or path not in module.paths:
            return "never"
        if module.name in self.reached:
            return "always"
        return "sometimes" if any(self.importers_of(module.name)) else "never"

    def importers_of(self, name: str) -> Iterator[tuple[Module, Import]]:
        """Every import of this module or of something in it. This searches all the code."""
        for module, source in self._apparent_importers.get(name, {}).items():
            for statement in source.fact(all_imports):
                if name in modules_run_by(statement, module):
                    yield module, statement

    @cached_property
    def outside_imports(self) -> frozenset[str]:
        """The top-level names that reached modules import from elsewhere, the standard library's included."""
        return frozenset(map(top_of, self.walk.outside))

    @cached_property
    def all_outside_imports(self) -> frozenset[str]:
        """The same for every module and every import. This searches all the code."""
        tops = {top_of(name) for name in self._apparent_importers}
        return self.outside_imports | {top for top in tops if self.tree.is_shared_namespace(top)}

    @cached_property
    def preloads_libraries(self) -> bool:
        """Whether any of its code may load a library by its path, as with ctypes, cffi or importlib."""
        return self._any_code_has(_PRELOADING)

    @cached_property
    def adds_dll_folders(self) -> bool:
        return self._any_code_has(_DLL_FOLDERS)

    @cached_property
    def shares_symbols(self) -> bool:
        """Whether any of its code may load a library with RTLD_GLOBAL."""
        return self._any_code_has(_SHARED_SYMBOLS)

    @cached_property
    def changes_file_modes(self) -> bool:
        return self._any_code_has(_CHANGED_MODES)

    def mentions(self, text: str) -> bool:
        """Whether any of its code that was read has this text. An answer of no costs a search of all of it."""
        word = text.encode()
        return any(
            module.source and module.source.fact(bytes.__contains__, word) for module in self.source_modules
        )

    @cached_property
    def source_modules(self) -> list[Module]:
        """The reached ones come first."""
        modules = map(self.tree.find, dict.fromkeys([*self.reached, *self.tree.names]))
        return [module for module in modules if module and module.kind == "source"]

    @cached_property
    def _apparent_importers(self) -> dict[str, dict[Module, Source]]:
        importers: dict[str, dict[Module, Source]] = {}
        for module in self.source_modules:
            if source := module.source:
                for statement in source.fact(apparent_imports):
                    for name in modules_run_by(statement, module):
                        importers.setdefault(name, {})[module] = source
        return importers

    def _any_code_has(self, usage: _Usage) -> bool:
        """Code that was not read may have anything."""
        return any(not module.source or module.source.fact(_has, usage) for module in self.source_modules)

    def _top_level_modules(self) -> list[str]:
        """In a namespace such as `google`, those are the outermost packages. The project's own come first."""
        names = []
        for name in self.tree.names:
            if name.count(".") > _DEEPEST_NAMESPACE:
                break
            is_outermost = "." not in name or self.tree.is_shared_namespace(parent_of(name))
            if is_outermost and self._is_meant_for_import(name):
                names.append(name)
        # Its namespace may have an `__init__`, as with pkgutil.
        if (dotted := self.project.replace("-", ".")) in self.tree.names:
            names.append(dotted)
        return sorted(names, key=lambda name: not self.is_named_for_project(name))

    def _is_meant_for_import(self, name: str) -> bool:
        module = self.tree.find(name)
        if module is None or not all(part.isidentifier() for part in name.split(".")):
            return False
        if self.is_named_for_project(name) and top_of(name) not in STRAY_TOP_FOLDERS - {self.project}:
            return True
        if name.startswith("__") or name in DEVELOPMENT_SCRIPTS or is_auxiliary(module.paths[0]):
            return False
        if "." in name:
            # Only the project's name tells a namespace from a folder that was packed by accident.
            return module.is_package and any(map(self.is_named_for_project, name.split(".")))
        # A library beside the packages may be there for ctypes.
        is_bare_library = module.kind == "extension" and module.paths[0].count(".") == 1
        return not is_bare_library


def modules_run_by(statement: Import, importer: Module) -> list[str]:
    """The absolute names of the modules that a statement may import, with their parents."""
    base = importer.absolute(statement.module, statement.level)
    if not base:
        return []
    return [*lineage(base), *(f"{base}.{name}" for name in statement.names if name != "*")]


def _has(data: bytes, usage: _Usage) -> bool:
    """Comments do not count."""
    if not any(word in data for word in usage.words):
        return False
    text = decode_leniently(data)
    return bool(
        re.search(usage.pattern, text) and re.search(usage.pattern, mask(text, keep_strings=True).code)
    )
