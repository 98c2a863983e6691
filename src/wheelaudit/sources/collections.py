"""Read files that are no distributions: any ZIP archive, a folder, or one file by itself."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.errors import AuditError, Malformed, OverLimit, reason_of
from wheelaudit.problems import Problem
from wheelaudit.sources.folder_source import FileEntry, FolderSource, file_entry
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.member import FullPass, Plan
from wheelaudit.sources.model import HashedFile, Member
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.scan import Scan, in_order
from wheelaudit.sources.zip_scan import ZipScan
from wheelaudit.sources.zip_source import ZipSource
from wheelaudit.sources.zipdir import LOCAL_MAGIC
from wheelaudit.words import natural_key


class Collection(NamedTuple):
    path: Path
    file: HashedFile | None  # None for a folder.
    members: tuple[Member, ...]
    problems: tuple[Problem, ...]


def read_collections(
    paths: Sequence[Path], workers: int | None = None, progress: Progress | None = None, unzip: bool = True
) -> list[Collection]:
    """A folder's members are its files, by their relative names. A wheel or any other file is its only member."""
    try:
        scans = [_Zipped(path) if unzip and _is_zip(path) else _Loose(path) for path in paths]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    with Pool(workers, progress) as pool:
        full_pass = FullPass(pool)
        for scan in scans:
            scan.start(full_pass)
    return [scan.finish() for scan in scans]


def member_pieces(path: Path, name: str) -> Iterator[bytes]:
    """Read one member of a collection or a wheel again."""
    try:
        if path.is_dir() or path.name == name:
            entry = _entry(name, InputFile(path / name if path.is_dir() else path))
            yield from FolderSource([entry]).pieces(entry)
        else:
            source = ZipSource(InputFile(path))
            by_name = {entry.name: entry for entry in source.list_members()}
            yield from source.pieces(by_name[name])
    except (Malformed, OverLimit, KeyError):
        raise AuditError(f"{path} changed while it was being read") from None


def _is_zip(path: Path) -> bool:
    """`gh api` saves an artifact under whatever name it is given."""
    suffix = path.suffix.lower()
    if not path.is_file() or suffix == ".whl":
        return False
    if suffix == ".zip":
        return True
    with path.open("rb") as file:
        return file.read(len(LOCAL_MAGIC)) == LOCAL_MAGIC


class _Zipped:
    def __init__(self, path: Path) -> None:
        self._file = InputFile(path)
        self._scan = ZipScan(self._file)

    def start(self, full_pass: FullPass) -> None:
        self._file.hash_on(full_pass.pool)
        self._scan.start(full_pass)

    def finish(self) -> Collection:
        contents = self._scan.finish()
        return Collection(contents.path, contents.archive, contents.members, contents.problems)


class _Loose:
    def __init__(self, path: Path) -> None:
        self._path = path
        self._is_folder = path.is_dir()
        if self._is_folder:
            self._files = {file.relative_to(path).as_posix(): InputFile(file) for file in _files_below(path)}
        else:
            self._files = {path.name: InputFile(path)}
        source = FolderSource([_entry(name, file) for name, file in self._files.items()])
        self._scan = Scan(source, source.list_members())

    def start(self, full_pass: FullPass) -> None:
        self._scan.start(full_pass, Plan())

    def finish(self) -> Collection:
        for file in self._files.values():
            file.require_unchanged()
        problems = in_order(self._scan.problems)
        for problem in problems:
            if problem.layer == "bytes" and problem.member:
                raise AuditError(f"cannot read {self._files[problem.member].path}: {problem.reason}")

        members = tuple(self._scan.members())
        if self._is_folder:
            return Collection(self._path, None, members, problems)
        (member,) = members
        return Collection(
            self._path, HashedFile(self._path, member.size, member.sha256.hex()), members, problems
        )


def _files_below(folder: Path) -> list[Path]:
    """Hidden ones too, since delocate bundles into `.dylibs`. Links to folders are not followed."""
    files = []
    pending = [folder]
    while pending:
        for path in pending.pop().iterdir():
            if not path.is_dir():
                files.append(path)
            elif path.name != ".git" and not path.is_symlink():
                pending.append(path)
    return sorted(files, key=lambda file: natural_key(file.as_posix()))


def _entry(name: str, file: InputFile) -> FileEntry:
    return file_entry(name, str(file.path), file.status)
