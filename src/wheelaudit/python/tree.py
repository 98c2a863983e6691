"""Find a distribution's modules among its files, as Python's path finder does."""

from collections.abc import Iterable, Iterator, Mapping
from functools import cached_property
from typing import Literal, NamedTuple

from wheelaudit.names import base_name, folder_of
from wheelaudit.python.source import Source
from wheelaudit.python.survey import Survey, survey
from wheelaudit.words import VersionTuple

ModuleKind = Literal["source", "extension", "bytecode", "namespace"]

EXTENSION_SUFFIXES = (".so", ".pyd")
_SOURCE_SUFFIXES = (".py", ".pyw")


class ModuleFile(NamedTuple):
    """Any file that is installed where Python looks for modules."""

    member: str  # Its name in the distribution.
    source: Source | None = None


class Module(NamedTuple):
    name: str
    kind: ModuleKind
    is_package: bool
    paths: tuple[str, ...] = ()  # An extension module may have a file for each Python.
    member: str | None = None
    source: Source | None = None  # None also for a source file that is over the limits.

    @property
    def package(self) -> str:
        """What a relative import in it starts from."""
        return self.name if self.is_package else parent_of(self.name)

    def survey(self, oldest_python: VersionTuple | None) -> Survey:
        return self.source.fact(survey, oldest_python) if self.source else Survey()

    def absolute(self, name: str, level: int) -> str | None:
        """The module that an import in it names. None if the dots lead out of the top-level package."""
        if not level:
            return name
        base = self.package
        for _ in range(level - 1):
            base = parent_of(base)
        if not base:
            return None
        return f"{base}.{name}" if name else base


def parent_of(name: str) -> str:
    return name.rpartition(".")[0]


def top_of(name: str) -> str:
    return name.partition(".")[0]


def lineage(name: str) -> Iterator[str]:
    """'a', 'a.b' and 'a.b.c' for 'a.b.c'."""
    end = -1
    while (end := name.find(".", end + 1)) >= 0:
        yield name[:end]
    yield name


def module_name(path: str) -> str | None:
    """The name under which a file would be imported. None if it is no module."""
    if path.endswith(EXTENSION_SUFFIXES):
        stem = _extension_stem(path)
    elif path.endswith(_SOURCE_SUFFIXES):
        stem = path.rpartition(".")[0]
    else:
        return None
    if "." in stem or "-" in stem or stem == "__init__":
        return None
    return stem.removesuffix("/__init__").replace("/", ".")


def folders_above(paths: Iterable[str]) -> set[str]:
    folders = set(map(folder_of, paths))
    for folder in list(folders):
        while (folder := folder_of(folder)) and folder not in folders:
            folders.add(folder)
    return folders


class ModuleTree:
    """`files` are by their paths from site-packages."""

    def __init__(self, files: Mapping[str, ModuleFile]) -> None:
        self.files = files
        self._found: dict[str, Module | None] = {}
        self._extensions: dict[str, list[str]] = {}
        self.module_paths = [path for path in files if path.endswith(_SOURCE_SUFFIXES + EXTENSION_SUFFIXES)]
        for path in self.module_paths:
            if path.endswith(EXTENSION_SUFFIXES):
                self._extensions.setdefault(_extension_stem(path), []).append(path)

    def find(self, name: str) -> Module | None:
        """Whatever its parents are."""
        if name not in self._found:
            stem = name.replace(".", "/")
            module = self._at(f"{stem}/__init__", name, is_package=True) or self._at(
                stem, name, is_package=False
            )
            if module is None and stem in self.folders:
                module = Module(name, "namespace", is_package=True)
            self._found[name] = module
        return self._found[name]

    @cached_property
    def names(self) -> list[str]:
        """Of every module with a file. Those nearest the top come first."""
        names = {name for path in self.module_paths if (name := module_name(path))}
        return sorted(names, key=lambda name: (name.count("."), name))

    def is_shared_namespace(self, name: str) -> bool:
        """Whether other distributions can add to this package: neither it nor a parent has an `__init__`."""
        modules = map(self.find, lineage(name))
        return all(module is None or module.kind == "namespace" for module in modules)

    @property
    def has_extensions(self) -> bool:
        return bool(self._extensions)

    @cached_property
    def pth_file(self) -> str | None:
        """One that may add folders to the search path, or run code, whenever Python starts.

        Those that setuptools writes for namespace packages do not count.
        """
        paths = (path for path in self.files if path.endswith(".pth") and "/" not in path)
        return next((path for path in paths if not path.endswith("-nspkg.pth")), None)

    def has_anywhere(self, name: str) -> bool:
        """Whether a module, a folder or an archive at any depth has this undotted name."""
        return name in self._stems

    @cached_property
    def _stems(self) -> set[str]:
        paths = (*self.files, *self.folders)
        return {base_name(path).partition(".")[0].partition("-")[0] for path in paths}

    @cached_property
    def folders(self) -> set[str]:
        return folders_above(self.files)

    def _at(self, stem: str, name: str, *, is_package: bool) -> Module | None:
        if paths := self._extensions.get(stem):
            # Python tries the suffixes that name it before the bare one.
            paths = [path for path in paths if base_name(path).count(".") > 1] or paths
            return Module(name, "extension", is_package, tuple(paths), self.files[paths[0]].member)
        for suffix in _SOURCE_SUFFIXES:
            if file := self.files.get(stem + suffix):
                return Module(name, "source", is_package, (stem + suffix,), file.member, file.source)
        if file := self.files.get(f"{stem}.pyc"):
            return Module(name, "bytecode", is_package, (f"{stem}.pyc",), file.member)
        return None


def _extension_stem(path: str) -> str:
    file_name = base_name(path)
    return path.removesuffix(file_name) + file_name.partition(".")[0]
