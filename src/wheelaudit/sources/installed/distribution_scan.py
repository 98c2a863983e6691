"""Read one installed distribution into its contents."""

import posixpath
import re
from collections.abc import Container, Iterable, Iterator

from wheelaudit import limits
from wheelaudit.errors import OverLimit, reason_of
from wheelaudit.metadata.installed import egg_requirements, installed_name, is_editable
from wheelaudit.metadata.model import DistInfo, RecordRow
from wheelaudit.metadata.record import other_algorithms
from wheelaudit.names import base_name
from wheelaudit.problems import Problem
from wheelaudit.python.source import Candidate, sources_to_keep
from wheelaudit.sources.folder_source import FileEntry, FolderSource
from wheelaudit.sources.installed.layout import Layout
from wheelaudit.sources.installed.tree import is_inside
from wheelaudit.sources.member import Plan
from wheelaudit.sources.metadata_files import MetadataFiles
from wheelaudit.sources.model import Contents, InstallFacts, Member
from wheelaudit.sources.scan import MemberPass, Scan, in_order
from wheelaudit.sources.source import enforce_path_limits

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


class DistributionScan:
    """Reads the metadata when it is made. Then come `list_members`, `start` and `finish`."""

    def __init__(self, layout: Layout, site: str, metadata_path: str, is_develop: bool = False) -> None:
        """`metadata_path` is a .dist-info or .egg-info. `is_develop` is for one that an .egg-link leads to."""
        self._layout = layout
        self._site = site
        self._metadata_path = metadata_path
        self._folder = posixpath.relpath(metadata_path, site or "/")
        self._problems: list[Problem] = []
        self._absent: list[str] = []
        self._unreadable: list[Member] = []  # They count as there, so that they are not also missed.
        self._entries: dict[str, FileEntry] = {}

        metadata_entries = list(self._metadata_entries())
        self._files = MetadataFiles(FolderSource(metadata_entries), metadata_entries)
        self.info = self._read_dist_info() if metadata_path.endswith(".dist-info") else self._read_egg_info()
        self._is_editable = is_develop or is_editable(self._text("direct_url.json"))
        self._scan = Scan(FolderSource([]), [])

        stem = base_name(metadata_path.removesuffix("/EGG-INFO")).rpartition(".")[0]
        self.project, _, rest = stem.partition("-")
        self._version = rest.partition("-")[0]
        if self.info.metadata:
            self.project = self.info.metadata.fields["name"].strip()
            self._version = self.info.metadata.fields["version"].strip()

    @property
    def file_names(self) -> Iterable[str]:
        """Those that `list_members` found."""
        return self._entries.keys()

    def list_members(self, claimed: Container[str]) -> None:
        """Find its files. With no RECORD, they are its packages' files but the `claimed`."""
        try:
            if self.info.record is None:
                has_digest = {name: False for name in self._files_of_packages() if name not in claimed}
            else:
                has_digest = {row.name: bool(row.algorithm) for row in self.info.record}
            limits.MEMBERS.enforce(len(has_digest))
            enforce_path_limits(has_digest)
            for name in has_digest:
                self._add(name, has_digest[name])
            limits.UNPACKED_SIZE.enforce(sum(entry.size for entry in self._entries.values()))
        except OverLimit as error:
            self._problems.append(Problem.of(error, "bytes"))
            self._entries.clear()
        entries = list(self._entries.values())
        self._scan = Scan(FolderSource(entries), entries)

    def start(self, member_pass: MemberPass) -> None:
        # The Python files stay on disk, so none counts against the memory for compressed ones.
        candidates = (Candidate(entry.name, entry.size, stored_size=0) for entry in self._entries.values())
        python_files = {name: self._entries[name] for name in sources_to_keep(candidates)}
        self._scan.start(member_pass, Plan(other_algorithms(self.info.record or ()), python_files))

    def finish(self) -> Contents:
        problems = [*self._problems, *self._files.unreadable, *self._scan.problems]
        failed = {problem.member for problem in problems}
        problems += [problem for problem in self._files.problems if problem.member not in failed]
        tags = (self.info.wheel_fields or {}).get("tag", ())
        return Contents(
            kind="installed",
            name="-".join(filter(None, [self.project.replace("-", "_"), self._version])),
            path=self._layout.tree.host_path(self._metadata_path),
            parts=installed_name(self.project, self._version, tags),
            opened=True,
            members=(*self._scan.members(), *self._unreadable),
            info=self.info,
            problems=in_order(problems),
            site_packages=self._site,
            install=InstallFacts(
                package_manager=self._package_manager(),
                is_editable=self._is_editable,
                absent=tuple(self._absent),
                written_later=self._written_later(),
            ),
        )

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
            self._problems.append(Problem("bytes", reason_of(error), f"{self._folder}/{core}"))
            return
        for file_name in present:
            name = f"{self._folder}/{file_name}"
            try:
                yield tree.file(name, f"{self._metadata_path}/{file_name}")
            except _ABSENT:
                continue
            except OSError as error:
                self._problems.append(Problem("bytes", reason_of(error), name))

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
        module = self.project.replace("-", "_")
        modules = set(self._text("top_level.txt").split()) or {module, module.lower()}
        for name in tree.names(self._site):
            path = f"{self._site}/{name}"
            if name in modules and tree.is_folder(path):
                try:
                    files = [file for file in tree.files_below(path) if tree.is_file(file)]
                except OSError as error:
                    self._problems.append(Problem("bytes", reason_of(error), name))
                    continue
                yield from (file.removeprefix(f"{self._site}/") for file in files)
            elif name.partition(".")[0] in modules and name.endswith((".py", ".so", ".pyd")):
                yield name

    def _add(self, name: str, has_digest: bool) -> None:
        """A row with no digest may name a folder, or bytecode in a cache outside the environment."""
        path = f"{self._site}/{name}"
        if name.startswith(".."):
            path = posixpath.normpath(path)
            if not is_inside(path, self._layout.prefix):
                if has_digest:
                    self._add_outside(name)
                return
        try:
            self._entries[name] = self._layout.tree.file(name, path)
        except _ABSENT:
            self._absent.append(name)
        except OSError as error:
            if has_digest or not self._layout.tree.is_folder(path):
                self._problems.append(Problem("bytes", reason_of(error), name))
                self._unreadable.append(Member(name, size=0, stored_size=0))

    def _add_outside(self, name: str) -> None:
        """It is not read. A folder that was copied out of its environment has simply left such files behind."""
        if self._layout.kind == "target":
            self._absent.append(name)
        else:
            self._problems.append(Problem("bytes", "it lies outside the environment", name))

    def _written_later(self) -> frozenset[str]:
        record = self._files.entries.get(f"{self._folder}/RECORD")
        if not record:
            return frozenset()
        return frozenset(
            name for name, entry in self._entries.items() if entry.modified_ns > record.modified_ns
        )

    def _package_manager(self) -> str | None:
        installer = self._text("INSTALLER").strip().lower()
        if installer in _PACKAGE_MANAGERS:
            return installer
        if not installer and _SYSTEM_SITE.search(self._site):
            return "the system's package manager"
        return None
