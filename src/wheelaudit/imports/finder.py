"""Where Python finds a module or a file among the distributions of one environment. Paths are as installed."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Literal, NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, Machine
from wheelaudit.modules import top_of
from wheelaudit.names import base_name, folder_of
from wheelaudit.policy.pythons import can_import
from wheelaudit.sources.model import Member


class File(NamedTuple):
    path: str
    distribution: Distribution
    member: Member

    @property
    def kind(self) -> Literal["source", "bytecode", "extension"]:
        if self.path.endswith((".py", ".pyw")):
            return "source"
        return "bytecode" if self.path.endswith(".pyc") else "extension"


class Finder:
    def __init__(self, environment: Environment) -> None:
        self._environment = environment
        self.sites = list(dict.fromkeys(each.site_packages for each in environment.distributions))
        self._holders: dict[tuple[str, str], list[Distribution]] = {}  # By site-packages and top-level name.
        self._shared_folders: dict[tuple[str, str], dict[str, list[Distribution]]] = {}
        for distribution in environment.distributions:
            for top in distribution.modules.tops:
                self._holders.setdefault((distribution.site_packages, top), []).append(distribution)

    def candidates(self, name: str, folders: Iterable[str]) -> tuple[list[File], tuple[str, ...] | None]:
        """The files that may be the module with this last name, and its folders if it is a package."""
        portions = []
        for folder in folders:
            stem = f"{folder}/{name}"
            if files := self._with_stem(f"{stem}/__init__"):
                return files, (stem,)
            if files := self._with_stem(stem):
                return files, None
            if self.is_folder(stem):
                portions.append(stem)
        return [], tuple(portions) or None

    def file_at(self, path: str) -> File | None:
        for holder, inner in self._holders_of(path):
            if member := holder.modules.files.get(inner):
                return File(path, holder, member)
        return None

    def source_of(self, extension: File) -> File | None:
        """The file that Cython or mypyc compiled: beside the extension, or else in the wheel's sdist."""
        stem = f"{folder_of(extension.path)}/{top_of(base_name(extension.path))}"
        paths = (f"{stem}.pyx", f"{stem}.py")
        for path in paths:
            if file := self.file_at(path):
                return file
        wheel = extension.distribution
        for path in paths:
            inner = path.removeprefix(f"{wheel.site_packages}/")
            if wheel.sdist and (member := wheel.sdist.only_member_ending(inner)):
                return File(path, wheel.sdist, member)
        return None

    def is_folder(self, path: str) -> bool:
        holders = self._holders_of(path)
        return path in self.sites or any(inner in holder.modules.folders for holder, inner in holders)

    def owner_of(self, path: str) -> Distribution | None:
        """One that has files in the same top-level folder."""
        for site in self.sites:
            if path.startswith(f"{site}/"):
                top = path[len(site) + 1 :].partition("/")[0]
                if holders := self._holders.get((site, top_of(top))):
                    return holders[0]
        return None

    def names_in(self, folder: str) -> list[str]:
        """Of the files and folders directly in it."""
        holders = self._holders_of(folder)
        return sorted({name for holder, inner in holders for name in holder.modules.by_folder.get(inner, ())})

    def is_unlisted(self, folder: str, name: str, as_module: bool = False) -> bool:
        """Whether it lies on disk, although no RECORD has it."""
        names = self._environment.place.names_in(folder)
        return name in names or (as_module and any(top_of(each) == name for each in filter(_is_code, names)))

    def _with_stem(self, stem: str) -> list[File]:
        return [
            File(f"{holder.site_packages}/{path}", holder, holder.modules.files[path])
            for holder, inner in self._holders_of(stem)
            for path in holder.modules.by_stem.get(inner, ())
        ]

    def _holders_of(self, path: str) -> Iterator[tuple[Distribution, str]]:
        """Those that may have it, with any suffix. Each comes with the path from its site-packages."""
        for site in self.sites:
            if path.startswith(f"{site}/"):
                inner = path[len(site) + 1 :]
                folder, _, rest = inner.partition("/")
                holders = self._holders.get((site, folder.partition(".")[0]), ())
                # Thousands may share a namespace package, and asking each of them every time is quadratic.
                while rest and len(holders) > 1:
                    name, _, rest = rest.partition("/")
                    holders = self._holders_by_name(site, folder, holders).get(top_of(name), ())
                    folder = f"{folder}/{name}"
                for holder in holders:
                    yield holder, inner

    def _holders_by_name(
        self, site: str, folder: str, holders: Sequence[Distribution]
    ) -> dict[str, list[Distribution]]:
        """Which of a folder's holders have each name in it, without its suffixes."""
        if (site, folder) not in self._shared_folders:
            by_name: dict[str, list[Distribution]] = {}
            for holder in holders:
                for name in set(map(top_of, holder.modules.by_folder.get(folder, ()))):
                    by_name.setdefault(name, []).append(holder)
            self._shared_folders[site, folder] = by_name
        return self._shared_folders[site, folder]


def _is_code(file_name: str) -> bool:
    return file_name.endswith((".py", ".pyc", ".so", ".pyd"))


def can_import_file(extension: File, machine: Machine) -> bool:
    _, dot, suffix = base_name(extension.path).partition(".")
    return can_import(machine.python, machine.platform, dot + suffix)


def preferred(files: Sequence[File], machine: Machine) -> File | None:
    """The one that this Python takes. An extension for another is the last resort: the rules on tags report it."""

    def rank(file: File) -> int:
        if file.kind != "extension":
            return 2 if file.kind == "source" else 3
        if not can_import_file(file, machine):
            return 4
        return 0 if base_name(file.path).count(".") > 1 else 1

    is_windows = machine.platform.system == "windows"
    return min(
        (file for file in files if is_windows or not file.path.endswith(".pyw")), key=rank, default=None
    )
