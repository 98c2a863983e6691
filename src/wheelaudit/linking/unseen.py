"""What may have loaded a library, or shared its symbols, where the trace of the imports cannot say.

All of it is evidence for doubt. The steps that the importer could not resolve count for every load. The words in the
code count only for a load that the package does not begin itself, since any function may have run before that one.
"""

import contextlib
import re
from functools import cache, cached_property

from wheelaudit.distribution import Distribution
from wheelaudit.errors import Malformed
from wheelaudit.linking.process import TracedLoad
from wheelaudit.names import base_name
from wheelaudit.placement import Loadable
from wheelaudit.policy import system_symbols
from wheelaudit.trace import Step

_CTYPES = rb"DLL\b|LoadLibrary|dlopen"
_LOADS = _CTYPES + (
    rb"|load_(?:[a-z]+_)?librar|load_dynamic|load_extension|spec_from_file_location|ExtensionFileLoader"
    rb"|register_plugin"
)
_ADDS_FOLDERS = rb"add_dll_directory|DllDirectory"
_USES_PATH = rb"(?:environ|putenv)\W+(?:\w+\W+)?(?i:path)\b"
_CLASSIC_SEARCH = rb"winmode|LoadLibrary(?:Ex)?[AW]"
_SHARES_SYMBOLS = rb"RTLD_GLOBAL|setdlopenflags"

_LOADING_FUNCTIONS = ("dlopen", "AddDllDirectory", "SetDllDirectoryA", "SetDllDirectoryW")
_FIRST_PYTHON_WITHOUT_PATH = (3, 8)


class Words:
    """What one distribution's Python files say anywhere. Each question searches them all, so only a fault asks."""

    def __init__(self, distribution: Distribution) -> None:
        self._distribution = distribution
        self._has = cache(distribution.modules.has_text)

    def mention(self, name: str) -> bool:
        return self._has(re.escape(name.encode(errors="replace")))

    def name_library(self, library: str) -> bool:
        return self.mention(base_name(library).partition(".")[0])

    @property
    def use_ctypes(self) -> bool:
        return self._has(_CTYPES)

    @property
    def load_libraries(self) -> bool:
        return self._has(_LOADS)

    @property
    def add_folders(self) -> bool:
        return self._has(_ADDS_FOLDERS)

    @property
    def share_symbols(self) -> bool:
        return self._has(_SHARES_SYMBOLS)

    @property
    def use_path(self) -> bool:
        return self._has(_USES_PATH)

    def put_on_path(self, load: TracedLoad) -> bool:
        """Windows searches PATH only before Python 3.8, and where code asks for its classic search."""
        pythons = self._distribution.pythons
        is_old = not pythons or pythons[-1].version < _FIRST_PYTHON_WITHOUT_PATH
        return (is_old or (not load.root.module and self._has(_CLASSIC_SEARCH))) and self.use_path

    @cached_property
    def load_at_startup(self) -> bool:
        """Whether a .pth file runs code that may load a library or add a folder."""
        for path, member in self._distribution.modules.files.items():
            if path.endswith(".pth") and "/" not in path:
                with contextlib.suppress(Malformed):
                    text = self._distribution.contents.read(member.name)
                    if re.search(_CTYPES + b"|" + _ADDS_FOLDERS, text):
                        return True
                    imports_module = re.search(rb"(?m)^import\s+[\w.]+\s*$", text)
                    if imports_module and (self.use_ctypes or self.add_folders):
                        return True
        return False


def steps_that_may_load(load: TracedLoad, library: str) -> list[Step]:
    """The earlier steps that lead to nothing that was read, and may have loaded this library or added its folder."""

    def may_load(step: Step) -> bool:
        if step.action == "add-folder":
            return load.root.image.format == "pe"
        is_other_name = (
            step.target and "/" not in step.target and step.target.lower() != base_name(library).lower()
        )
        return step.action == "open" and not is_other_name

    return list(filter(may_load, load.unseen))


def may_have_opened(owner: Distribution, library: str, load: TracedLoad) -> bool:
    """Whether this distribution's code opened something before the load that may be this library."""
    return any(step.action == "open" and step.by is owner for step in steps_that_may_load(load, library))


def steps_that_may_share(load: TracedLoad) -> list[Step]:
    """Those that may have shared the symbols of a library that was not read, or is not known."""
    is_always_global = load.root.image.format == "macho"
    return [
        step
        for step in load.unseen
        if step.action == "open"
        and (is_always_global or step.is_global is not False)
        and not system_symbols.table_name(step.target or "")
    ]


def unread_imports(load: TracedLoad) -> list[str]:
    """The top-level names of the packages that were imported before it, and were not read."""
    return [step.target for step in load.unseen if step.action == "unread" and step.target]


def loads_libraries(binary: Loadable) -> bool:
    """Whether its own code may load a library, or add a folder."""
    return any(symbol.name in _LOADING_FUNCTIONS for symbol in binary.image.symbols.imports)


def imports_modules(binary: Loadable) -> bool:
    return any(symbol.name.startswith("PyImport_Import") for symbol in binary.image.symbols.imports)
