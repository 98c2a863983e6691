"""The installed files of one or more distributions, which is all that linking looks at."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple, Protocol

from packaging.requirements import Requirement

from wheelaudit.linking.placement import Loadable, normalise_path
from wheelaudit.metadata.filenames import FileName
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python
from wheelaudit.sources.model import Contents, Member

if TYPE_CHECKING:
    from wheelaudit.python.graph import ModuleGraph


class Installation(Protocol):
    """What linking asks of a distribution. `Distribution` documents each part, and works it out on demand."""

    name: str
    project: str
    parts: FileName
    contents: Contents
    site_packages: str

    @property
    def is_read_in_full(self) -> bool: ...
    @property
    def platforms(self) -> tuple[Platform, ...]: ...
    @property
    def pythons(self) -> list[Python]: ...
    @property
    def requirements(self) -> list[Requirement]: ...
    @property
    def loadables(self) -> list[Loadable]: ...
    @property
    def folders(self) -> frozenset[str]: ...
    @property
    def top_level(self) -> frozenset[str]: ...
    @property
    def modules(self) -> "ModuleGraph": ...


def release_name(installation: Installation) -> str:
    """Such as 'torch 2.5.1'."""
    return f"{installation.project} {installation.parts.version}"


class Host(NamedTuple):
    """The system around an installed environment, as far as its own tree shows it."""

    python: Python
    platform: Platform
    library_folders: Sequence[str] = ()  # Where the loader looks after a binary's own search path.
    libraries: Sequence[Member] = ()  # Those outside any distribution, named by absolute path.
    is_complete: bool = False  # True for an image, where a library that is not found is really absent.
    is_cpython: bool = True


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
    """One wheel alone is the smallest environment. Only one that is really installed has a host."""

    def __init__(self, installations: Sequence[Installation], host: Host | None = None) -> None:
        self.installations, self.host = installations, host
        self.by_project = {installation.project: installation for installation in installations}
        self._owners: dict[Loadable, Installation] = {}
        self._by_path: dict[LookupKey, Loadable] = {}
        self._by_name: dict[LookupKey, list[Loadable]] = {}
        for installation in installations:
            for loadable in installation.loadables:
                self._owners[loadable] = installation
                self._add(loadable)
        if host:
            self._add_system_libraries(host)

    def _add_system_libraries(self, host: Host) -> None:
        for member in host.libraries:
            for image in member.binary.images if member.binary else ():
                self._add(Loadable(member, image, normalise_path(member.name), (host.platform,)))

    def _add(self, loadable: Loadable) -> None:
        self._by_path.setdefault(lookup_key(loadable, loadable.path), loadable)
        names = {loadable.file_name}
        if loadable.image.soname and loadable.image.format != "pe":
            names.add(base_name(loadable.image.soname))
        for name in names:
            self._by_name.setdefault(lookup_key(loadable, name), []).append(loadable)

    def owner(self, loadable: Loadable) -> Installation | None:
        """None for a library of the host."""
        return self._owners.get(loadable)

    def library_at(self, path: str, importer: Loadable) -> Loadable | None:
        """The file at this path, if `importer` could load it."""
        return self._by_path.get(lookup_key(importer, path))

    def libraries_named(self, name: str, importer: Loadable) -> Sequence[Loadable]:
        """The files with this file name or soname, in whichever folder, that `importer` could load."""
        return self._by_name.get(lookup_key(importer, base_name(name)), ())
