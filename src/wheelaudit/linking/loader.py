"""Load a file and all that it needs, in the order in which the real loader would."""

from collections import deque
from itertools import islice

from wheelaudit.binary.model import Need
from wheelaudit.environment.model import Environment, LookupKey, lookup_key
from wheelaudit.linking.search import search_for
from wheelaudit.placement import Folders, Loadable

MOST_FORWARDS = 32  # Forwarders and re-exports may form a loop.


class Load:
    """One `dlopen` of `root`, or one start of it as a program, in a process that has loaded nothing else.

    Where the real loader would stop at a library that it cannot find, this goes on with the others.
    """

    def __init__(self, root: Loadable, environment: Environment, dll_folders: Folders = ()) -> None:
        self.root = root
        self.resolved: dict[Loadable, dict[Need, Loadable]] = {}  # For each loaded file, in load order.
        self.forwarded: dict[Loadable, dict[Need, None]] = {}  # The DLLs that the forwarders in use lead to.
        self._environment, self._search = environment, search_for(root, dll_folders)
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

    def _follow_forwarders(self, first: Loadable, name: str) -> None:
        library: Loadable | None = first
        for _ in range(MOST_FORWARDS):
            forward = library.image.symbols.exports.forwarded(name) if library else None
            if not library or not forward:
                return
            linked = (need for need in library.image.needs if need.name.lower() == forward.library.lower())
            need = next(linked, Need(forward.library))
            self.forwarded.setdefault(library, {})[need] = None
            library, name = self._meet(library, need), forward.name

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
