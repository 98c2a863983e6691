"""Load binaries as a Python process would: in the order of the imports, each on top of what came before."""

from collections.abc import Iterator, Sequence

from wheelaudit.binary.model import Need
from wheelaudit.distribution import Distribution
from wheelaudit.environment.model import Environment, LookupKey, lookup_key
from wheelaudit.linking.loader import Load
from wheelaudit.names import folder_of
from wheelaudit.placement import Folders, Loadable, normalise_path
from wheelaudit.trace import Event, Root, Step, replay


class Process:
    """What has been loaded so far.

    A step that may not happen is taken to happen where that helps a later load, and never where it harms one.
    """

    def __init__(self, environment: Environment) -> None:
        self.environment = environment
        self.loads: tuple[TracedLoad, ...] = ()
        self.dll_folders: Folders = ()
        self.unseen: tuple[Step, ...] = ()  # The steps that lead to no file that was read.
        self.by_name: dict[LookupKey, Loadable] = {}
        self.surely_by_name: dict[LookupKey, Loadable] = {}
        self.resolved: dict[Loadable, dict[Need, Loadable]] = {}

    def take(self, event: Event) -> None:
        step = event.step
        if step.action == "add-folder" and step.target and step.target.startswith("/"):
            self.dll_folders = tuple(dict.fromkeys([*self.dll_folders, normalise_path(step.target)]))
            return
        libraries = self._files(step.target) if step.target and step.action in ("import", "open") else []
        for library in libraries:
            self._keep(TracedLoad(library, self, event))
        if not libraries and not _is_known_to_be_absent(step) and step not in self.unseen:
            self.unseen += (step,)

    def _files(self, target: str) -> list[Loadable]:
        """One for each slice of a fat file."""
        environment = self.environment
        if target.startswith("/"):
            path = normalise_path(target)
            return environment.binaries_at(path) or environment.binaries_at(f"{path}.dll")
        if loaded := [library for key, library in self.by_name.items() if key == lookup_key(library, target)]:
            return loaded
        for folder in (*self.dll_folders, *environment.system.library_folders):
            if found := self._files(f"{folder}/{target}"):
                return found
        return []

    def _keep(self, load: "TracedLoad") -> None:
        self.loads += (load,)
        for name, library in load.loaded_by_name.items():
            is_first = self.by_name.setdefault(name, library) is library
            if is_first and load.is_certain and not load.first_copies:
                self.surely_by_name[name] = library
        for library, resolved in load.resolved.items():
            self.resolved[library] = resolved | self.resolved.get(library, {})


def _is_known_to_be_absent(step: Step) -> bool:
    return bool(step.target and step.by and folder_of(step.target) in step.by.folders)


class TracedLoad(Load):
    """A load, with how it begins and what its process has done by then."""

    def __init__(self, root: Loadable, process: Process, event: Event | None = None) -> None:
        """Without an `event`, no code that was followed loads it."""
        self._process = process
        super().__init__(root, process.environment, process.dll_folders)
        self.earlier, self.unseen = process.loads, process.unseen
        self.start = event.root if event else None
        self.is_import = bool(event and event.step.action == "import")
        # dyld shows every image to a flat look-up.
        self.is_global = root.image.format == "macho" or bool(event and event.step.is_global is not False)
        self.is_certain = bool(event and event.step.is_certain and not event.step.is_guarded)
        # Whether a top-level package or a script cannot do without it.
        self.is_essential = self.is_certain and self.start is not None and self.start.stakes == "essential"
        # Users may import a top-level extension after anything, as they do torch's after torch.
        owner = process.environment.owner(root)
        self.is_by_package = self.is_essential and not (owner and folder_of(root.path) == owner.site_packages)
        # For a library that its search leads to, the one of that name which the process already has, and uses.
        self.first_copies = dict(self._first_copies()) if self.is_certain else {}

    def _loaded_before(self, importer: Loadable, need: Need) -> Loadable | None:
        met = self._process.resolved.get(importer, {}).get(need)
        return met or self._process.by_name.get(lookup_key(importer, need.name))

    def _first_copies(self) -> Iterator[tuple[Loadable, Loadable]]:
        for importer, resolved in self.resolved.items():
            for need, library in resolved.items():
                first = self._process.surely_by_name.get(lookup_key(importer, need.name))
                if first and first is not library:
                    yield library, first


def traced_loads(
    distribution: Distribution, environment: Environment, roots: Sequence[Root]
) -> list[TracedLoad]:
    """One load for each binary from which loading begins, those of other distributions included.

    Each root begins in a fresh process. A module that no root imports is loaded on top of them all, and so is any
    other library that nothing needs, as by ctypes or as a plugin. A program has a process of its own.
    """
    whole = Process(environment)
    starts: dict[Root, None] = {}
    for event in replay(roots):
        count = len(whole.loads)
        whole.take(event)
        is_own = any(environment.owner(load.root) is distribution for load in whole.loads[count:])
        if is_own or event.root.stakes == "essential":
            starts[event.root] = None

    chosen: dict[Loadable, TracedLoad] = {}
    for root in starts:
        for load in _loads_from(root, environment):
            if load.root not in chosen or _rank(load) > _rank(chosen[load.root]):
                chosen[load.root] = load

    loads = list(chosen.values())
    loaded = set(chosen)
    loaded.update(library for load in loads for library in load.resolved if not library.is_entry_point)
    for binary in _needed_ones_last(distribution, environment):
        if binary not in loaded:
            loads.append(TracedLoad(binary, Process(environment) if binary.image.is_program else whole))
            loaded.update(library for library in loads[-1].resolved if not library.is_entry_point)
    return loads


def _loads_from(root: Root, environment: Environment) -> Sequence[TracedLoad]:
    process = Process(environment)
    for event in replay([root]):
        process.take(event)
    return process.loads


def _rank(load: TracedLoad) -> tuple[bool, bool, int]:
    """Of two ways to one binary that matter alike, users are meant to take the one that finds more."""
    return load.is_essential, load.is_certain, sum(map(len, load.resolved.values()))


def _needed_ones_last(distribution: Distribution, environment: Environment) -> list[Loadable]:
    binaries = distribution.loadables
    needed = {
        library
        for importer in binaries
        for need in importer.image.needs
        for library in environment.libraries_by_owner(need.name, importer).get(distribution, ())
        if library is not importer
    }
    return sorted(binaries, key=lambda binary: (not binary.is_entry_point, binary in needed))


def loads_by_binary(
    binaries: Sequence[Loadable], loads: Sequence[TracedLoad]
) -> dict[Loadable, list[TracedLoad]]:
    """The loads that bring each one in. An extension module or a program answers only for its own, if it has one."""
    roots = {load.root for load in loads}
    found: dict[Loadable, list[TracedLoad]] = {binary: [] for binary in binaries}
    for load in loads:
        for library in load.resolved:
            has_own_load = library.is_entry_point and library in roots
            if library in found and (library is load.root or not has_own_load):
                found[library].append(load)
    return {binary: own for binary, own in found.items() if own}
