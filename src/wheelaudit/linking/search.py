"""Where each system's dynamic loader looks for a library. docs/contributing/linking.md gives the sources."""

from collections.abc import Iterator

from wheelaudit.binary.model import Need
from wheelaudit.names import folder_of
from wheelaudit.placement import LOADER_PATH, Folders, Loadable, expand, normalise_path, rpath_folders


class Search:
    """The rules of one loader, for loading `root` and all that it needs."""

    is_depth_first = False

    def __init__(self, root: Loadable) -> None:
        self.root = root
        self.program = root if root.image.is_program else None

    def folders(self, importer: Loadable, inherited: Folders) -> Folders:
        """Where to look for the needs of `importer`, given what the file that loaded it passed on."""
        return _joined(rpath_folders(importer, self.program), inherited)

    def passed_on(self, importer: Loadable, inherited: Folders) -> Folders:
        """What the libraries that `importer` loads inherit."""
        return self.folders(importer, inherited)

    def looks_for(self, need: Need) -> bool:
        """False where only a library that is already loaded, or the system, can meet it."""
        return True

    def paths(self, name: str, importer: Loadable, folders: Folders) -> Iterator[str]:
        """The paths that are tried for a needed name, in order."""
        if "/" not in name:
            yield from (f"{folder}/{name}" for folder in folders)
        elif path := expand(name, importer):
            yield path

    def answers_to(self, library: Loadable, loaded_as: str) -> list[str]:
        """The names that a library satisfies once it is loaded, with no search."""
        return [loaded_as, library.image.soname]


class GlibcSearch(Search):
    """DT_RPATH is inherited. A file with DT_RUNPATH uses that alone, and does not pass it on."""

    def folders(self, importer: Loadable, inherited: Folders) -> Folders:
        return super().folders(importer, inherited if importer.image.rpath_inherited else ())

    def passed_on(self, importer: Loadable, inherited: Folders) -> Folders:
        return self.folders(importer, inherited) if importer.image.rpath_inherited else inherited


class MuslSearch(Search):
    """Both kinds of search path are inherited. Sonames, and $ORIGIN in a needed name, mean nothing."""

    def paths(self, name: str, importer: Loadable, folders: Folders) -> Iterator[str]:
        if not name.startswith("$"):
            yield from super().paths(name, importer, folders)

    def answers_to(self, library: Loadable, loaded_as: str) -> list[str]:
        return [loaded_as]


class DyldSearch(Search):
    """Only @rpath names are searched for. A loaded library answers to its install name."""

    is_depth_first = True

    def paths(self, name: str, importer: Loadable, folders: Folders) -> Iterator[str]:
        if name.startswith("@rpath/"):
            yield from (normalise_path(folder + name.removeprefix("@rpath")) for folder in folders)
        elif path := expand(name, importer, self.program):
            yield path

    def answers_to(self, library: Loadable, loaded_as: str) -> list[str]:
        install_name = library.image.soname
        return [] if LOADER_PATH.match(install_name) else [install_name]


class WindowsSearch(Search):
    """DLLs are looked for beside the file that is being loaded and in added folders, and answer to their file name."""

    def __init__(self, root: Loadable, dll_folders: Folders) -> None:
        super().__init__(root)
        self._dll_folders = dll_folders

    def folders(self, importer: Loadable, inherited: Folders) -> Folders:
        return _joined((folder_of(self.root.path), folder_of(importer.path)), self._dll_folders)

    def looks_for(self, need: Need) -> bool:
        """A delay-loaded DLL is asked for later and by its bare name, which leads only to the program's folder."""
        return not need.optional or self.program is not None

    def answers_to(self, library: Loadable, loaded_as: str) -> list[str]:
        return [library.file_name]


def search_for(root: Loadable, dll_folders: Folders = ()) -> Search:
    """The rules of the loader that would load this file."""
    if root.image.format == "pe":
        return WindowsSearch(root, dll_folders)
    if root.image.format == "macho":
        return DyldSearch(root)
    return MuslSearch(root) if root.libc == "musl" else GlibcSearch(root)


def _joined(first: Folders, second: Folders) -> Folders:
    """Without repeats, so that a long chain of libraries does not build a long path."""
    return tuple(dict.fromkeys(first + second)) if first else second
