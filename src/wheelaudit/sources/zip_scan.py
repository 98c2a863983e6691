"""Read a wheel, or another ZIP archive, into its contents."""

from packaging.utils import canonicalize_name

from wheelaudit.errors import Malformed, OverLimit
from wheelaudit.metadata.filenames import is_wheel_name, split_file_name
from wheelaudit.metadata.model import DistInfo
from wheelaudit.metadata.record import Record, other_algorithms
from wheelaudit.problems import Problem
from wheelaudit.python.source import Candidate, sources_to_keep
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.member import Plan
from wheelaudit.sources.metadata_files import MetadataFiles, is_pkg_info
from wheelaudit.sources.model import Contents
from wheelaudit.sources.scan import MemberPass, Scan, in_order
from wheelaudit.sources.zip_source import ZipSource
from wheelaudit.sources.zipdir import ZipEntry


class ZipScan:
    """Lists the members when it is made. Then `start` and `read_metadata` may be called in either order."""

    def __init__(self, file: InputFile, as_dependency: bool = False) -> None:
        """Of a dependency, neither RECORD nor the Python files are of use."""
        self._as_dependency = as_dependency
        self._file = file
        self._parts = split_file_name(file.path.name)
        self._is_wheel = is_wheel_name(file.path.name)
        self._source = ZipSource(file)
        self._failure: Problem | None = None
        entries: list[ZipEntry] = []
        try:
            entries = self._source.list_members()
        except (Malformed, OverLimit) as error:
            self._failure = Problem.of(error, "bytes")
        self._scan = Scan(self._source, entries)
        self._metadata_files = MetadataFiles(self._source, entries)
        self._record: Record | None = None
        self._info = self._find_dist_info() if self._is_wheel else DistInfo()

    def start(self, member_pass: MemberPass) -> None:
        if self._as_dependency:
            self._scan.start(member_pass, Plan())
            return
        # Parsing RECORD can wait until the pool is at work, unless it asks for other digests.
        folder = self._info.folder
        if folder and self._metadata_files.record_may_name_other_algorithms(folder):
            self._record = self._metadata_files.record(folder)
        algorithms = other_algorithms(self._record.rows) if self._record else {}
        self._scan.start(member_pass, Plan(algorithms, self._python_files()))

    def read_metadata(self) -> None:
        """Kept apart from `start`, because it imports a slow library while the pool is already at work."""
        files = self._metadata_files
        folder = self._info.folder
        if folder and self._as_dependency:
            self._info = self._info._replace(metadata=files.metadata(f"{folder}/METADATA"))
        elif folder:
            info = files.dist_info(folder, self._record or files.record(folder))
            self._info = info._replace(
                all_folders=self._info.all_folders, shadowing_metadata=files.shadowing_metadata(folder)
            )
        elif not self._is_wheel and (name := next(filter(is_pkg_info, files.entries), None)):
            self._info = DistInfo(metadata=files.metadata(name))

    def finish(self) -> Contents:
        problems = [*self._scan.problems, *self._metadata_files.problems]
        if self._failure:
            problems.append(self._failure)
        elif self._as_dependency:
            problems += self._metadata_files.unreadable
            if not self._info.folder:
                problems.append(Problem("metadata", "it has no .dist-info folder"))
        members = self._scan.members()
        return Contents(
            kind="wheel" if self._is_wheel else "sdist",
            name=self._file.path.name,
            path=self._file.path,
            parts=self._parts,
            opened=self._failure is None,
            archive=self._file.finish(),
            members=tuple(member for member in members if not member.name.endswith("/")),
            folders=tuple(member.name for member in members if member.name.endswith("/")),
            info=self._info,
            problems=in_order(problems),
            irregularities=frozenset(self._source.irregularities),
        )

    def _python_files(self) -> dict[str, ZipEntry]:
        if not self._is_wheel:
            return {}
        entries = self._metadata_files.entries
        candidates = (Candidate(entry.name, entry.size, entry.stored_size) for entry in entries.values())
        return {name: entries[name] for name in sources_to_keep(candidates)}

    def _find_dist_info(self) -> DistInfo:
        """Of several folders, the one that the wheel's name points to is read."""
        top_folders = {
            name.partition("/")[0] for name in self._metadata_files.entries if ".dist-info/" in name
        }
        folders = tuple(sorted(folder for folder in top_folders if folder.endswith(".dist-info")))
        if not folders:
            return DistInfo()
        if self._parts:
            own_name = canonicalize_name(f"{self._parts.project}-{self._parts.version}.dist-info")
            for folder in folders:
                if canonicalize_name(folder) == own_name:
                    return DistInfo(folder, all_folders=folders)
        return DistInfo(folders[0], all_folders=folders)
