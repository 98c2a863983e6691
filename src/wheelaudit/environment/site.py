"""The distributions in one site-packages folder, each as a source."""

import posixpath
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from packaging.utils import canonicalize_name

from wheelaudit import limits
from wheelaudit.environment.discovery import Layout
from wheelaudit.errors import OverLimit, ReadError, reason_of
from wheelaudit.metadata.dist_info import (
    DistInfo,
    RecordRow,
    egg_requirements,
    installed_name,
    is_editable,
    other_algorithms,
)
from wheelaudit.metadata.filenames import FileName
from wheelaudit.names import base_name
from wheelaudit.sources.folder import FileEntry, FolderSource, file_pieces, is_inside
from wheelaudit.sources.metadata_files import MetadataFiles
from wheelaudit.sources.model import Contents, InstallFacts, Member
from wheelaudit.sources.scan import Scanned, in_order
from wheelaudit.sources.source import Plan, enforce_path_limits

_METADATA_FILES = (
    *("METADATA", "WHEEL", "RECORD", "INSTALLER", "entry_points.txt", "direct_url.json"),
    *("PKG-INFO", "requires.txt", "top_level.txt"),
)
# These change files after RECORD is written, and keep their own account of them.
_PACKAGE_MANAGERS = (
    *("rpm", "dpkg", "debian", "apk", "pacman", "portage"),
    *("conda", "brew", "macports", "spack", "nix"),
)
_SYSTEM_SITE = re.compile(r"/usr/lib(64)?/python[^/]*/[^/]*$")
_ABSENT = (FileNotFoundError, NotADirectoryError)
_MODULE_SUFFIXES = (".py", ".so", ".pyd")
_OTHER_SITE = re.compile(r"(site|dist)-packages[/\\]?([\"']|\s*$)", re.MULTILINE)


class _Listing(NamedTuple):
    entries: list[FileEntry]
    absent: list[str]
    unreadable: list[Member]  # They count as there, so that they are not also missed.


class InstalledSource(FolderSource):
    """One installed distribution."""

    def __init__(self, site: "SiteFolder", metadata_path: str, is_develop: bool = False) -> None:
        """`metadata_path` is a .dist-info or .egg-info. `is_develop` is for one that an .egg-link leads to."""
        super().__init__(site.layout.tree.host_path(metadata_path))
        self._site_folder, self._layout, self._site = site, site.layout, site.path
        self._metadata_path, self._is_develop = metadata_path, is_develop
        self._folder = posixpath.relpath(metadata_path, site.path or "/")
        self._errors: list[ReadError] = []

    @cached_property
    def info(self) -> DistInfo:
        return self._read_dist_info() if self._metadata_path.endswith(".dist-info") else self._read_egg_info()

    @cached_property
    def parts(self) -> FileName:
        stem = base_name(self._metadata_path.removesuffix("/EGG-INFO")).rpartition(".")[0]
        project, _, rest = stem.partition("-")
        version = rest.partition("-")[0]
        if metadata := self.info.metadata:
            project, version = metadata.fields["name"].strip(), metadata.fields["version"].strip()
        return installed_name(project, version, (self.info.wheel_fields or {}).get("tag", ()))

    @property
    def entries(self) -> Sequence[FileEntry]:
        return self._listing.entries

    @cached_property
    def plan(self) -> Plan:
        names = [entry.name for entry in self.entries]
        return Plan(
            algorithms=other_algorithms(self.info.record or ()),
            device_code=self._site_folder.wants_device_code(names),
            instructions=False,  # No rule asks that of an installed distribution.
        )

    def contents(self, scanned: Scanned) -> Contents:
        listing, parts = self._listing, self.parts
        errors = [*self._errors, *self._files.unreadable, *scanned.errors]
        failed = {error.member for error in errors}
        errors += [error for error in self._files.errors if error.member not in failed]
        return Contents(
            kind="installed",
            name="-".join(filter(None, [parts.project.replace("-", "_"), parts.version])),
            path=self.path,
            parts=parts,
            opened=True,
            members=(*scanned.members_of(listing.entries), *listing.unreadable),
            info=self.info,
            errors=in_order(errors),
            read=self.read,
            site_packages=self._site,
            install=InstallFacts(
                package_manager=self._package_manager(),
                is_editable=self._is_develop or is_editable(self._text("direct_url.json")),
                absent=tuple(listing.absent),
                written_later=self._written_later(),
            ),
        )

    @cached_property
    def _files(self) -> MetadataFiles[FileEntry]:
        return MetadataFiles(self._metadata_entries(), file_pieces)

    @cached_property
    def _listing(self) -> _Listing:
        """With no RECORD, its files are those of its packages that no other distribution's RECORD claims."""
        listing = _Listing([], [], [])
        try:
            if self.info.record is None:
                claimed = self._site_folder.recorded_files
                has_digest = {name: False for name in self._files_of_packages() if name not in claimed}
            else:
                has_digest = {row.name: bool(row.algorithm) for row in self.info.record}
            limits.MEMBERS.enforce(len(has_digest))
            enforce_path_limits(has_digest)
            for name in has_digest:
                self._add(listing, name, has_digest[name])
            limits.UNPACKED_SIZE.enforce(sum(entry.size for entry in listing.entries))
        except OverLimit as error:
            self._errors.append(ReadError.of(error, "bytes"))
            listing.entries.clear()
        return listing

    def _metadata_entries(self) -> Iterator[FileEntry]:
        tree = self._layout.tree
        if tree.is_file(self._metadata_path):  # distutils wrote PKG-INFO by itself, under the folder's name.
            yield tree.file(f"{self._folder}/PKG-INFO", self._metadata_path)
            return
        try:
            present = [
                entry.name for entry in tree.scan(self._metadata_path) if entry.name in _METADATA_FILES
            ]
        except _ABSENT:
            return
        except OSError as error:
            core = "METADATA" if self._metadata_path.endswith(".dist-info") else "PKG-INFO"
            self._errors.append(ReadError("bytes", reason_of(error), f"{self._folder}/{core}"))
            return
        for file_name in present:
            name = f"{self._folder}/{file_name}"
            try:
                yield tree.file(name, f"{self._metadata_path}/{file_name}")
            except _ABSENT:
                continue
            except OSError as error:
                self._errors.append(ReadError("bytes", reason_of(error), name))

    def _has(self, file_name: str) -> bool:
        return f"{self._folder}/{file_name}" in self._files.entries

    def _text(self, file_name: str) -> str:
        return self._layout.tree.text(f"{self._metadata_path}/{file_name}") if self._has(file_name) else ""

    def _read_dist_info(self) -> DistInfo:
        record = self._files.record(self._folder) if self._has("RECORD") else None
        return DistInfo(
            folder=self._folder,
            metadata=self._files.metadata(f"{self._folder}/METADATA"),
            wheel_fields=self._files.wheel_fields(self._folder) if self._has("WHEEL") else None,
            record=tuple(self._own_rows(record.rows)) if record and record.rows else None,
            misshapen_record_lines=record.misshapen_lines if record else (),
            entry_points=self._files.entry_points(self._folder),
        )

    def _read_egg_info(self) -> DistInfo:
        metadata = self._files.metadata(f"{self._folder}/PKG-INFO")
        if metadata and "requires_dist" not in metadata.fields:
            metadata.fields["requires_dist"] = egg_requirements(self._text("requires.txt"))
        return DistInfo(self._folder, metadata, entry_points=self._files.entry_points(self._folder))

    def _own_rows(self, rows: Iterable[RecordRow]) -> Iterator[RecordRow]:
        """With one spelling for each file. Bytecode caches come and go, so they are left out."""
        for row in rows:
            name = row.name
            if "__pycache__/" in name or name.endswith("/"):
                continue
            if name.startswith("/") or "./" in name or "//" in name:
                yield row._replace(name=self._plain_name(name))
            else:
                yield row

    def _plain_name(self, name: str) -> str:
        if self._layout.kind == "target":
            # pip writes RECORD in a temporary prefix, and then moves bin, include and the like into the target.
            moved = re.sub(r"^(\.\./)+", "", name)
            if moved != name and self._layout.tree.is_file(f"{self._site}/{moved}"):
                name = moved
        return posixpath.relpath(posixpath.join("/", self._site, name), self._site or "/")

    def _files_of_packages(self) -> Iterator[str]:
        """The files of the top-level modules that top_level.txt names, or else of the one named like the project."""
        tree = self._layout.tree
        project = self.parts.project.replace("-", "_")
        modules = set(self._text("top_level.txt").split()) or {project, project.lower()}
        by_module = self._site_folder.names_by_module
        for name in sorted(name for module in modules for name in by_module.get(module, ())):
            path = f"{self._site}/{name}"
            if name in modules and tree.is_folder(path):
                try:
                    files = [file for file in tree.files_below(path) if tree.is_file(file)]
                except OSError as error:
                    self._errors.append(ReadError("bytes", reason_of(error), name))
                    continue
                yield from (file.removeprefix(f"{self._site}/") for file in files)
            elif name.endswith(_MODULE_SUFFIXES):
                yield name

    def _add(self, listing: _Listing, name: str, has_digest: bool) -> None:
        """A row with no digest may name a folder, or bytecode in a cache outside the environment."""
        path = f"{self._site}/{name}"
        if name.startswith(".."):
            path = posixpath.normpath(path)
            if not is_inside(path, self._layout.prefix):
                if has_digest:
                    self._add_outside(listing, name)
                return
        try:
            listing.entries.append(self._layout.tree.file(name, path))
        except _ABSENT:
            listing.absent.append(name)
        except OSError as error:
            if has_digest or not self._layout.tree.is_folder(path):
                self._errors.append(ReadError("bytes", reason_of(error), name))
                listing.unreadable.append(Member(name, size=0, stored_size=0))

    def _add_outside(self, listing: _Listing, name: str) -> None:
        """It is not read. A folder that was copied out of its environment has simply left such files behind."""
        if self._layout.kind == "target":
            listing.absent.append(name)
        else:
            self._errors.append(ReadError("bytes", "it lies outside the environment", name))

    def _written_later(self) -> frozenset[str]:
        record = self._files.entries.get(f"{self._folder}/RECORD")
        if not record:
            return frozenset()
        return frozenset(entry.name for entry in self.entries if entry.modified_ns > record.modified_ns)

    def _package_manager(self) -> str | None:
        installer = self._text("INSTALLER").strip().lower()
        if installer in _PACKAGE_MANAGERS:
            return installer
        if not installer and _SYSTEM_SITE.search(self._site):
            return "the system's package manager"
        return None


class SiteFolder:
    def __init__(
        self, layout: Layout, path: str, wants_device_code: Callable[[Iterable[str]], bool] = lambda _: False
    ) -> None:
        """`wants_device_code` is asked with the names of each distribution's files."""
        self.layout, self.path, self.wants_device_code = layout, path, wants_device_code
        self.failure: Contents | None = None  # Stands for the whole folder, if that cannot be listed.
        try:
            self._names = [entry.name for entry in layout.tree.scan(path)]
        except OSError as error:
            self._names = []
            self.failure = self._unlisted(reason_of(error))

    @property
    def leftovers(self) -> list[str]:
        """pip renames a distribution's folders with `~` while it removes them, and may be interrupted."""
        return [name for name in self._names if name.startswith("~") and name.endswith(".dist-info")]

    @property
    def adds_other_sites(self) -> bool:
        """Whether a .pth file puts another environment's packages on the path, as pipx and `uv run --with` do."""
        texts = (
            self.layout.tree.text(f"{self.path}/{name}") for name in self._names if name.endswith(".pth")
        )
        return any(map(_OTHER_SITE.search, texts))

    @cached_property
    def sources(self) -> list[InstalledSource]:
        names = [
            name for name in self._names if name.endswith(".dist-info") and not name.startswith(("~", "."))
        ]
        sources = [InstalledSource(self, f"{self.path}/{name}") for name in names]
        if eggs := list(self._eggs()):  # Debian ships both forms for some projects.
            projects = {canonicalize_name(source.parts.project) for source in sources}
            by_project = {canonicalize_name(egg.parts.project): egg for egg in reversed(eggs)}
            sources += [egg for project, egg in by_project.items() if project not in projects]
        return sources

    @cached_property
    def recorded_files(self) -> set[str]:
        return {row.name for source in self.sources for row in source.info.record or ()}

    @cached_property
    def names_by_module(self) -> dict[str, list[str]]:
        by_module: dict[str, list[str]] = {}
        for name in self._names:
            module = name.partition(".")[0] if name.endswith(_MODULE_SUFFIXES) else name
            by_module.setdefault(module, []).append(name)
        return by_module

    def _eggs(self) -> Iterator[InstalledSource]:
        tree = self.layout.tree
        for name in self._names:
            path = f"{self.path}/{name}"
            if name.startswith(("~", ".")):
                continue
            if name.endswith(".egg-info"):
                yield InstalledSource(self, path)
            elif name.endswith(".egg") and tree.is_folder(path):
                yield InstalledSource(self, f"{path}/EGG-INFO")
            elif name.endswith(".egg-link"):
                source_folder = posixpath.join(self.path, tree.text(path).partition("\n")[0].strip())
                for inner in tree.names(source_folder):
                    if inner.endswith(".egg-info"):
                        yield InstalledSource(self, f"{source_folder}/{inner}", is_develop=True)

    def _unlisted(self, reason: str) -> Contents:
        path = self.layout.tree.host_path(self.path)
        return Contents(
            kind="installed",
            name=path.name,
            path=path,
            parts=None,
            opened=False,
            errors=(ReadError("bytes", f"the folder cannot be listed: {reason}"),),
            site_packages=self.path,
        )
