"""Each system's dynamic loader: where it looks for a library, and in which order it loads all that a file needs."""

from collections import deque
from collections.abc import Iterator
from itertools import islice

from wheelaudit.binary.model import Need
from wheelaudit.environment.model import Environment, LookupKey, lookup_key
from wheelaudit.names import folder_of
from wheelaudit.placement import LOADER_PATH, Folders, Loadable, expand, normalise_path, rpath_folders

MOST_FORWARDS = 32  # Forwarders and re-exports may form a loop.


class Load:
    """One `dlopen` of `root`, or one start of it as a program, in a process that has loaded nothing else.

    Where the real loader would stop at a library that it cannot find, this goes on with the others.
    """

    def __init__(self, root: Loadable, environment: Environment, dll_folders: Folders = ()) -> None:
        self.root = root
        self.resolved: dict[Loadable, dict[Need, Loadable]] = {}  # For each loaded file, in load order.
        self.forwarded: dict[Loadable, dict[Need, None]] = {}  # The DLLs that the forwarders in use lead to.
        self._environment, self._search = environment, _search_for(root, dll_folders)
        self.loaded_by_name: dict[LookupKey, Loadable] = {}
        self._inherited: dict[Loadable, Folders] = {}
        self._add(root, loaded_as=root.path, inherited=())
        waiting = deque([root])
        while waiting:
            newly_loaded = self._load_needs_of(waiting.popleft())
            if self._search.is_depth_first:
                waiting.extendleft(reversed(newly_loaded))
            else:
                waiting.extend(newly_loaded)

    @property
    def order(self) -> list[Loadable]:
        return list(self.resolved)

    def loaded_as(self, name: str) -> Loadable | None:
        """The loaded library that would satisfy a later need of this name."""
        return self.loaded_by_name.get(lookup_key(self.root, name))

    def comes_to(self, importer: Loadable, need: Need) -> bool:
        """Whether it has to meet this need. That of a forwarder arises only if a forwarded name is imported."""
        return need in importer.image.needs or need in self.forwarded.get(importer, ())

    def _load_needs_of(self, importer: Loadable) -> list[Loadable]:
        """Returns the libraries that were not loaded before."""
        count = len(self.resolved)
        for need in importer.image.needs:
            library = self._meet(importer, need)
            if library and library.image.symbols.exports.has_forwarders:
                for symbol in importer.image.symbols.imports:
                    if symbol.library == need.name and not symbol.weak:
                        self._follow_forwarders(library, symbol.name)
        return list(islice(reversed(self.resolved), len(self.resolved) - count))[::-1]

    def _follow_forwarders(self, library: Loadable, name: str) -> None:
        for _ in range(MOST_FORWARDS):
            forward = library.image.symbols.exports.forwarded(name)
            if not forward:
                return
            linked = (need for need in library.image.needs if need.name.lower() == forward.library.lower())
            need = next(linked, Need(forward.library))
            self.forwarded.setdefault(library, {})[need] = None
            target = self._meet(library, need)
            if not target:
                return
            library, name = target, forward.name

    def _meet(self, importer: Loadable, need: Need) -> Loadable | None:
        library = (
            self.loaded_as(need.name) or self._find(need, importer) or self._loaded_before(importer, need)
        )
        if library:
            self.resolved[importer][need] = library
            passed_on = self._search.passed_on(importer, self._inherited[importer])
            self._add(library, loaded_as=need.name, inherited=passed_on)
        return library

    def _loaded_before(self, importer: Loadable, need: Need) -> Loadable | None:
        """What its process already has for this need. Here that is nothing."""
        return None

    def _find(self, need: Need, importer: Loadable) -> Loadable | None:
        name = need.name
        # Most needs are the system's.
        if not self._environment.libraries_by_owner(name, importer) or not self._search.looks_for(need):
            return None
        folders = self._search.folders(importer, self._inherited[importer])
        if importer.image.format != "macho":
            folders = (*folders, *self._environment.system.library_folders)
        for path in self._search.paths(name, importer, folders):
            if library := self._environment.library_at(path, importer):
                return library
        return None

    def _add(self, library: Loadable, loaded_as: str, inherited: Folders) -> None:
        self.resolved.setdefault(library, {})
        self._inherited.setdefault(library, inherited)
        for name in self._search.answers_to(library, loaded_as):
            if name and not name.startswith("$"):  # $ORIGIN is another folder for each importer.
                self.loaded_by_name.setdefault(lookup_key(library, name), library)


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


def _search_for(root: Loadable, dll_folders: Folders) -> Search:
    """The rules of the loader that would load this file."""
    if root.image.format == "pe":
        return WindowsSearch(root, dll_folders)
    if root.image.format == "macho":
        return DyldSearch(root)
    return MuslSearch(root) if root.libc == "musl" else GlibcSearch(root)


def _joined(first: Folders, second: Folders) -> Folders:
    """Without repeats, so that a long chain of libraries does not build a long path."""
    return tuple(dict.fromkeys(first + second)) if first else second
