"""Follow each dynamic loader's search through the installed wheel."""

import re
from collections import deque
from collections.abc import Iterator, Sequence

from wheelaudit.binary.model import Image, Need
from wheelaudit.linking.placement import Loadable, tidy
from wheelaudit.names import base_name, folder_of

_OWN_FOLDER = re.compile(r"^(\$ORIGIN|\$\{ORIGIN\}|@loader_path)(?=/|$)")
_PROGRAM_FOLDER = re.compile(r"^@executable_path(?=/|$)")


def anchored(entry: str, loadable: Loadable) -> str | None:
    """The installed path that a relocatable entry names. None for any other entry."""
    match = _OWN_FOLDER.match(entry) or (loadable.image.is_program and _PROGRAM_FOLDER.match(entry))
    return tidy(folder_of(loadable.path) + entry[match.end() :]) if match else None


def search_folders(loadable: Loadable) -> list[str]:
    return [folder for entry in loadable.image.rpath if (folder := anchored(entry, loadable))]


def _lookup_name(loadable: Loadable, name: str) -> tuple[str, str, str]:
    """A loader passes over files for another CPU, and Windows ignores case."""
    image = loadable.image
    return image.format, image.arch, base_name(name).lower() if image.format == "pe" else base_name(name)


def _inherits(image: Image) -> bool:
    """With a DT_RUNPATH, glibc neither passes a file's search path on nor gives it an inherited one."""
    return image.rpath_inherited or image.libc == "musl"


class Loader:
    """Which file of the wheel each need resolves to, if any.

    A library is found through its importer's own search path, through one inherited from a file that loads
    the importer, or because such a file has already loaded it. What can be inherited is tracked as bits of an
    integer, which keeps thousands of libraries with cycles cheap.
    """

    def __init__(self, loadables: Sequence[Loadable]) -> None:
        self._by_name: dict[tuple[str, str, str], list[Loadable]] = {}
        for loadable in loadables:
            # A library that is already loaded answers to its own name too, except on Windows.
            soname = "" if loadable.image.format == "pe" else loadable.image.soname
            for name in {loadable.file_name, soname} - {""}:
                self._by_name.setdefault(_lookup_name(loadable, name), []).append(loadable)
        self._bits: dict[str | Loadable, int] = {}  # Of a search folder, or of an already loaded library.
        self._own = {each: self._mask(search_folders(each)) for each in loadables}
        self._inherited = dict.fromkeys(loadables, 0)
        self.resolved: dict[Loadable, dict[Need, Loadable]] = {each: {} for each in loadables}
        for loadable in loadables:
            self._resolve(loadable)
        if wanted := self._worth_inheriting(loadables):
            self._spread(loadables, wanted)

    def candidates(self, importer: Loadable, need: Need) -> list[Loadable]:
        return self._by_name.get(_lookup_name(importer, need.name), [])

    def _mask(self, keys: Sequence[str | Loadable]) -> int:
        mask = 0
        for key in keys:
            mask |= 1 << self._bits.setdefault(key, len(self._bits))
        return mask

    def _worth_inheriting(self, loadables: Sequence[Loadable]) -> int:
        """The folders and loaded libraries that would resolve a need that is still open."""
        wanted = 0
        for importer in loadables:
            for need in importer.image.needs:
                if need in self.resolved[importer]:
                    continue
                for target in self.candidates(importer, need):
                    wanted |= self._mask([target, *self._folders_giving(need, target)])
        return wanted

    def _spread(self, loadables: Sequence[Loadable], wanted: int) -> None:
        """Hand what is wanted down from importer to library, first from the files that nothing needs."""
        modules = {each for each in loadables if each.module}  # Python loads these first-hand.
        needed = {target for found in self.resolved.values() for target in found.values()}
        visited: set[Loadable] = set()
        for start in sorted(loadables, key=needed.__contains__):
            if start in visited:
                continue
            queue, queued = deque([start]), {start}
            while queue:
                current = queue.popleft()
                queued.discard(current)
                visited.add(current)
                for target in self._pass_on(current, wanted, modules, visited):
                    if target not in queued:
                        queued.add(target)
                        queue.append(target)

    def _pass_on(
        self, importer: Loadable, wanted: int, modules: set[Loadable], visited: set[Loadable]
    ) -> Iterator[Loadable]:
        """Yields the libraries that have something new to try."""
        self._resolve(importer)
        targets = list(self.resolved[importer].values())
        own = self._own[importer] if _inherits(importer.image) else 0
        passed = (self._inherited[importer] | own | self._mask([importer, *targets])) & wanted
        for target in targets:
            gained = 0 if target in modules else passed & ~self._inherited[target]
            self._inherited[target] |= gained
            if gained or target not in visited:
                yield target

    def _resolve(self, importer: Loadable) -> None:
        image, inherited, found = importer.image, self._inherited[importer], self.resolved[importer]
        folders = self._own[importer] | (inherited if _inherits(image) else 0)
        for need in image.needs:
            if need in found:
                continue
            for target in self.candidates(importer, need):
                already_loaded = self._has(inherited, target) and (
                    need.name == target.image.soname or "/" not in need.name
                )
                if (
                    image.format == "pe"  # Any folder may have been added with os.add_dll_directory.
                    or already_loaded
                    or (target is importer and need.name == image.soname)
                    or anchored(need.name, importer) == target.path
                    or any(self._has(folders, folder) for folder in self._folders_giving(need, target))
                ):
                    found[need] = target
                    break

    def _has(self, mask: int, key: str | Loadable) -> bool:
        return key in self._bits and bool(mask >> self._bits[key] & 1)

    @staticmethod
    def _folders_giving(need: Need, target: Loadable) -> list[str]:
        """The search folder, if there is one, under which this need would name this file."""
        if "/" in need.name and not need.name.startswith("@rpath/"):
            return []
        relative = "/" + need.name.removeprefix("@rpath/").removeprefix("./")
        return [target.path.removesuffix(relative)] if target.path.endswith(relative) else []
