"""Read the libraries that installed binaries need from outside any distribution, and the interpreter.

Only the tree that was given is read. Which of the libraries a loader would take is left to the linking.
"""

import fnmatch
import functools
import os
import posixpath
import re
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path

from wheelaudit.binary.model import Image
from wheelaudit.environment.discovery import Layout
from wheelaudit.environment.model import System
from wheelaudit.names import base_name, folder_of
from wheelaudit.sources.folder import FileEntry, FolderSource, Tree, is_inside
from wheelaudit.sources.model import Contents, Member
from wheelaudit.sources.passes import LinkingPass
from wheelaudit.sources.scan import scan

_OWN_FOLDER = re.compile(r"(\$ORIGIN|\$\{ORIGIN\}|@loader_path)(?=/|$)")
_GLIBC = "libc.so.6"
_MUSL_LOADER = "/lib/ld-musl-*.so.1"
_GLIBC_FOLDERS = ("/lib/*-linux-*", "/usr/lib/*-linux-*", "/lib64", "/usr/lib64", "/lib", "/usr/lib")
_MUSL_FOLDERS = ("/lib", "/usr/local/lib", "/usr/lib")
_CONDA_WINDOWS_FOLDERS = ("", "/Library/mingw-w64/bin", "/Library/usr/bin", "/Library/bin")


def read_system(
    layout: Layout, distributions: Sequence[Contents], library_path: Sequence[str], workers: int | None
) -> System:
    """`library_path` are folders that the loader is told of when Python runs. In an image they are the image's."""
    tree = layout.tree
    given_folders = list(_given_folders(tree, library_path))
    library_folders = _existing(tree, [*given_folders, *_prefix_folders(layout), *_system_folders(tree)])
    search = _Search(
        tree, readable=(layout.readable, *given_folders), folders=library_folders, workers=workers
    )
    for contents in distributions:
        for member in contents.members:
            if member.binary:
                search.add(_plain(f"{contents.site_packages}/{member.name}"), member)

    c_libraries = [library for library in search.read(_c_library_paths(tree)) if library.binary]
    interpreters = search.read(list(filter(tree.is_file, layout.interpreter_paths))[:1])
    while search.read(search.next_paths()):
        pass
    return System(
        library_folders=library_folders,
        libraries=search.libraries,
        interpreter=next((interpreter for interpreter in interpreters if interpreter.binary), None),
        c_libraries=c_libraries,
    )


class _Search:
    """Tries each needed name in each folder that any binary searches, and so finds all that a loader could."""

    def __init__(
        self, tree: Tree, readable: Sequence[str], folders: Sequence[str], workers: int | None
    ) -> None:
        self.libraries: list[Member] = []
        self._tree = tree
        self._readable = readable
        self._workers = workers
        self._seen: set[str] = set()
        self._by_file: dict[str, Member] = {}  # Links lead to one file under several names.
        self._listings: dict[str, list[str]] = {}
        self._needed_names: set[str] = set()  # In lower case, since Windows ignores it.
        self._needed_paths: set[str] = set()
        self._add_folders(folders)

    def add(self, path: str, member: Member) -> None:
        """Note what this file needs, and where it looks."""
        self._seen.add(path)
        for image in member.binary.images if member.binary else ():
            self._add_needs(path, image)

    def next_paths(self) -> list[str]:
        paths = set(self._needed_paths)
        for folder, names in self._listings.items():
            paths.update(f"{folder}/{name}" for name in names if name.lower() in self._needed_names)
        return sorted(paths - self._seen)

    def read(self, paths: Iterable[str]) -> list[Member]:
        """Those of these files that are there and may be read."""
        entries = [entry for path in paths if (entry := self._entry(path))]
        unread = list({entry.path: entry for entry in entries if entry.path not in self._by_file}.values())
        if unread:
            every_file = functools.partial(LinkingPass, only_libraries=False)
            (found,) = scan([FolderSource(Path(), unread)], every_file, self._workers).values()
            self._by_file.update(zip((entry.path for entry in unread), found.members, strict=True))

        members = [self._by_file[entry.path]._replace(name=entry.name) for entry in entries]
        for member in members:
            self.add(member.name, member)
        self.libraries += members
        return members

    def _add_needs(self, path: str, image: Image) -> None:
        folders = [folder for entry in image.rpath if (folder := _expand(entry, path))]
        self._add_folders([folder_of(path)] if image.format == "pe" else folders)
        for need in image.needs:
            if "/" not in need.name:
                self._needed_names.add(need.name.lower())
            elif need.name.startswith("@rpath/"):
                self._needed_names.add(base_name(need.name).lower())
                self._needed_paths.update(
                    _plain(need.name.replace("@rpath", folder, 1)) for folder in folders
                )
            elif needed_path := _expand(need.name, path):
                self._needed_paths.add(needed_path)

    def _add_folders(self, folders: Iterable[str]) -> None:
        for folder in folders:
            if folder not in self._listings:
                self._listings[folder] = self._tree.names(folder) if self._may_read(f"{folder}/") else []

    def _entry(self, path: str) -> FileEntry | None:
        if path in self._seen or not self._may_read(path):
            return None
        self._seen.add(path)
        try:
            return self._tree.file(path, path) if self._may_read(self._tree.resolve(path)) else None
        except OSError:
            return None  # The loader would not find it either.

    def _may_read(self, path: str) -> bool:
        return any(is_inside(path, folder) for folder in self._readable)


def _expand(entry: str, importer: str) -> str | None:
    """None where the path depends on the working folder or the program."""
    if match := _OWN_FOLDER.match(entry):
        return _plain(folder_of(importer) + entry[match.end() :])
    return _plain(entry) if entry.startswith("/") else None


def _plain(path: str) -> str:
    return posixpath.normpath("/" + path.lstrip("/"))


def _existing(tree: Tree, folders: Iterable[str]) -> list[str]:
    return [folder for folder in dict.fromkeys(folders) if tree.is_folder(folder)]


def _given_folders(tree: Tree, library_path: Iterable[str]) -> Iterator[str]:
    for value in library_path:
        for folder in filter(None, value.split(":" if tree.is_image else os.pathsep)):
            if tree.is_image:
                yield _plain(folder)
            else:
                _, path = Tree.around(Path(folder))
                yield path


def _prefix_folders(layout: Layout) -> list[str]:
    """conda's interpreter passes these on to all that it loads."""
    if layout.kind != "conda":
        return []
    if layout.is_windows:
        return [layout.prefix + folder for folder in _CONDA_WINDOWS_FOLDERS]
    return [f"{layout.prefix}/lib"]


def _system_folders(tree: Tree) -> list[str]:
    """Those of an image's loader. ld.so.cache is taken to be up to date with ld.so.conf."""
    if not tree.is_image:
        return []
    if _glob(tree, _MUSL_LOADER) and not _glibc_paths(tree):
        configured = "\n".join(map(tree.text, _glob(tree, "/etc/ld-musl-*.path")))
        return [_plain(folder) for folder in re.findall(r"[^:\s]+", configured)] or list(_MUSL_FOLDERS)
    return [*_configured_folders(tree, "/etc/ld.so.conf", seen=set()), *_glibc_folders(tree)]


def _configured_folders(tree: Tree, path: str, seen: set[str]) -> Iterator[str]:
    if path in seen:
        return
    seen.add(path)
    for line in tree.text(path).splitlines():
        setting = line.partition("#")[0].strip()
        if setting.startswith("/"):
            yield _plain(setting)
        elif setting.startswith("include"):
            for pattern in setting.split()[1:]:
                for included in _glob(tree, _plain(posixpath.join(folder_of(path), pattern))):
                    yield from _configured_folders(tree, included, seen)


def _c_library_paths(tree: Tree) -> list[str]:
    if not tree.is_image:
        return []
    return _glibc_paths(tree) or _glob(tree, _MUSL_LOADER)


def _glibc_paths(tree: Tree) -> list[str]:
    return list(filter(tree.is_file, [f"{folder}/{_GLIBC}" for folder in _glibc_folders(tree)]))


def _glibc_folders(tree: Tree) -> list[str]:
    return [folder for pattern in _GLIBC_FOLDERS for folder in _glob(tree, pattern)]


def _glob(tree: Tree, pattern: str) -> list[str]:
    """Only the last part of the path may be a pattern."""
    folder, _, name_pattern = pattern.rpartition("/")
    return [f"{folder}/{name}" for name in tree.names(folder) if fnmatch.fnmatchcase(name, name_pattern)]
