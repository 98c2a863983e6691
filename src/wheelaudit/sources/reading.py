"""Read what the user names: wheels, sdists, build artifacts and lone binaries."""

from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from wheelaudit.binary.formats import format_of
from wheelaudit.errors import AuditError, Malformed, OverLimit, ReadError, reason_of
from wheelaudit.files import files_below
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.sources.folder import FileEntry, FolderSource, file_entry, file_pieces
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import is_distribution
from wheelaudit.sources.model import Contents, HashedFile
from wheelaudit.sources.passes import FullPass
from wheelaudit.sources.pool import Progress
from wheelaudit.sources.scan import Scanned, Source, scan
from wheelaudit.sources.zip import ZipSource
from wheelaudit.sources.zip_format import LOCAL_MAGIC
from wheelaudit.words import natural_key

_ZIP_SUFFIXES = (".whl", ".zip", ".egg")

_MAGIC_SIZE = 4


def scan_distributions(
    paths: Sequence[Path],
    workers: int | None = None,
    progress: Progress | None = None,
    meanwhile: Callable[[], object] = lambda: None,
) -> list[Contents]:
    """The contents of each wheel or sdist, in order."""
    files = [InputFile(path) for path in paths]
    largest_first = sorted(files, key=lambda file: file.size, reverse=True)
    found = scan(map(_archive, largest_first), FullPass, workers, progress, meanwhile)
    by_file = {source.file: contents for source, contents in found.items()}
    return [by_file[file] for file in files]


def _archive(file: InputFile) -> Source[Any]:
    if file.path.name.lower().endswith(_ZIP_SUFFIXES):
        return ZipSource(file)
    from wheelaudit.sources.tar import TarSource  # With tarfile and gzip it takes 5 ms.

    return TarSource(file)


def scan_artifacts(paths: Sequence[Path], workers: int | None, progress: Progress | None) -> list[Contents]:
    """A folder's or a ZIP archive's members are its files. A wheel or any other file is its only member."""
    try:
        sources = [ZipSource(InputFile(path)) if _is_zip(path) else _LooseFiles(path) for path in paths]
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    return list(scan(sources, FullPass, workers, progress).values())


def scan_lone_binaries(
    paths: Sequence[Path], workers: int | None, progress: Progress | None
) -> list[Contents]:
    found = []
    for contents in scan(map(_LooseFiles, paths), FullPass, workers, progress).values():
        (member,) = contents.members
        errors = contents.errors
        if not member.binary and not errors:
            errors = (ReadError("binary", "it is no library or program that a loader takes", member.name),)
        found.append(contents._replace(kind="binary", errors=errors))
    return found


class _LooseFiles(FolderSource):
    """A folder or one file that the user named. Failing to read any of it ends the run."""

    def __init__(self, path: Path) -> None:
        self._is_folder = path.is_dir()
        if self._is_folder:
            # Hidden files count, since delocate bundles into `.dylibs`.
            found = files_below(path, leaves_out=lambda name: name == ".git")
            by_name = {file.relative_to(path).as_posix(): file for file in found}
        else:
            by_name = {path.name: path}
        self._files = {name: InputFile(by_name[name]) for name in sorted(by_name, key=natural_key)}
        super().__init__(path, [_entry(name, file) for name, file in self._files.items()])

    def contents(self, scanned: Scanned) -> Contents:
        contents = super().contents(scanned)
        for file in self._files.values():
            file.require_unchanged()
        for error in contents.errors:
            if error.layer == "bytes" and error.member:
                raise AuditError(f"cannot read {self._files[error.member].path}: {error.reason}")
        if self._is_folder:
            return contents
        (member,) = contents.members
        return contents._replace(archive=HashedFile(self.path, member.size, member.sha256.hex()))


def member_pieces(path: Path, name: str) -> Iterator[bytes]:
    """Read one member of an artifact or a wheel again."""
    try:
        if path.is_dir() or path.name == name:
            entry = _entry(name, InputFile(path / name if path.is_dir() else path))
            yield from file_pieces(entry)
        else:
            source = ZipSource(InputFile(path))
            by_name = {entry.name: entry for entry in source.entries}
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


def _entry(name: str, file: InputFile) -> FileEntry:
    return file_entry(name, str(file.path), file.status)


def is_lone_binary(path: Path) -> bool:
    """Whether it is named like a library, or begins like a binary."""
    if is_distribution(path):
        return False
    if LIBRARY_NAME.search(path.name):
        return True
    with InputFile(path).open() as file:
        return format_of(file.read(_MAGIC_SIZE)) is not None
