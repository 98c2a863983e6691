"""The installed files of one or more distributions, which is all that linking looks at."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from packaging.requirements import Requirement

from wheelaudit.linking.placement import Loadable
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.sources.model import Member


@dataclass(eq=False)
class Installation:
    """What one distribution puts on the disk, and what it asks to have beside it."""

    project: str
    loadables: Sequence[Loadable]
    folders: frozenset[str] = frozenset()  # Those that it installs into, and their parents.
    requirements: Sequence[Requirement] = ()  # Those whose markers can hold, with those of extras.


class Host(NamedTuple):
    """The system around an installed environment, as far as its own tree shows it."""

    python: Python
    platform: Platform
    library_folders: Sequence[str] = ()  # Where the loader looks after a binary's own search path.
    libraries: Sequence[Member] = ()  # Those outside any distribution, named by absolute path.
    is_complete: bool = False  # True for an image, where a library that is not found is really absent.


class LookupKey(NamedTuple):
    """A loader passes over files of another format or CPU."""

    format: str
    arch: str
    name: str


def lookup_key(binary: Loadable, name: str) -> LookupKey:
    """The key under which a library of this name or path would suit `binary`. Windows ignores case."""
    image = binary.image
    return LookupKey(image.format, image.arch, name.lower() if image.format == "pe" else name)


class Environment:
    """One wheel alone is the smallest environment."""

    def __init__(self, installations: Sequence[Installation]) -> None:
        self.installations = installations
        self._by_path: dict[LookupKey, Loadable] = {}
        self._by_name: dict[LookupKey, list[Loadable]] = {}
        for installation in installations:
            for loadable in installation.loadables:
                self._add(loadable)

    def _add(self, loadable: Loadable) -> None:
        self._by_path.setdefault(lookup_key(loadable, loadable.path), loadable)
        names = {loadable.file_name}
        if loadable.image.soname and loadable.image.format != "pe":
            names.add(base_name(loadable.image.soname))
        for name in names:
            self._by_name.setdefault(lookup_key(loadable, name), []).append(loadable)

    def library_at(self, path: str, importer: Loadable) -> Loadable | None:
        """The file at this path, if `importer` could load it."""
        return self._by_path.get(lookup_key(importer, path))

    def libraries_named(self, name: str, importer: Loadable) -> Sequence[Loadable]:
        """The files with this file name or soname, in whichever folder, that `importer` could load."""
        return self._by_name.get(lookup_key(importer, base_name(name)), ())
