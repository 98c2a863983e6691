"""Turn the paths that a user gives into files."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import decode
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES, is_wheel_name
from wheelaudit.words import natural_key

PathArgument = str | os.PathLike[str]

_SIDE_FILE = re.compile(
    r"\..*|.*\.(attestation|asc|sig|sigstore|metadata|sha\d*(sums?)?|md5|intoto\.jsonl|(sigstore|cdx|spdx|sbom)\.json)"
    r"|.*(sha\d*sums|checksums).*",
    re.IGNORECASE,
)


class Inputs(NamedTuple):
    main: list[Path]
    side_files: list[Path]  # What `dist/*` picks up beside the distributions.
    folders: list[Path]  # The ones given, and those directly in them.

    @property
    def attestations(self) -> list[Path]:
        return [path for path in self.side_files if path.name.lower().endswith(".attestation")]


def is_distribution(path: Path) -> bool:
    return path.name.lower().endswith(DISTRIBUTION_SUFFIXES)


def find_inputs(
    arguments: Iterable[PathArgument], *, distributions_only: bool = True, excluded: Sequence[Path] = ()
) -> Inputs:
    """`aside` are files that play another part in this run, such as a listing in the same folder."""
    found: dict[Path, Path] = {}
    folders: list[Path] = []
    try:
        for path in (path for argument in arguments for path in _expand(os.fspath(argument), excluded)):
            files = [path]
            if path.is_dir():
                folders += [path, *children(path, Path.is_dir)]
                files = _files_in(path, distributions_only)
            for file in files:
                found.setdefault(file.parent.resolve() / file.name, file)
        for path in excluded:
            found.pop(path.parent.resolve() / path.name, None)
        side_files = list(filter(_is_side_file, found.values()))
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    main = [path for path in found.values() if path not in side_files]
    if not main and distributions_only:
        raise AuditError("nothing to check: no wheel or sdist was given")
    return Inputs(main, side_files, folders)


def _expand(argument: str, excluded: Sequence[Path]) -> list[Path]:
    """cmd.exe and PowerShell leave globs to the program."""
    if argument and (os.path.lexists(argument) or Path(argument) in excluded):
        return [Path(argument)]
    if not glob.has_magic(argument):
        raise AuditError(f"no such file or folder: {argument or repr(argument)}")
    for pattern in (argument, argument.replace("[", "[[]")):  # Brackets may be part of a folder's name.
        if matches := sorted(glob.glob(pattern, recursive=True), key=natural_key):  # noqa: PTH207
            return list(map(Path, matches))
    raise AuditError(f"no file matches {argument}")


def children(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    visible = (path for path in folder.iterdir() if not path.name.startswith("."))
    return sorted(filter(wanted, visible), key=lambda path: natural_key(path.name))


def files_below(folder: Path) -> Iterator[Path]:
    yield from children(folder, lambda path: not path.is_dir())
    for inner in children(folder, lambda path: path.is_dir() and not path.is_symlink()):
        yield from files_below(inner)


def _files_in(folder: Path, distributions_only: bool) -> list[Path]:
    """Its own files and, if it has no wheel, those one level down, where actions/download-artifact puts them."""
    files = children(folder, lambda path: not path.is_dir())
    if not any(is_wheel_name(file.name) or file.suffix == ".zip" for file in files):
        inner = [file for each in children(folder, Path.is_dir) for file in children(each, Path.is_file)]
        files += [file for file in inner if is_distribution(file) or _is_side_file(file)]
    if not distributions_only:
        return files
    if not any(map(is_distribution, files)):
        raise AuditError(f"nothing to check: {folder} has no wheel or sdist")
    return [file for file in files if is_distribution(file) or _is_side_file(file)]


def _is_side_file(path: Path) -> bool:
    if is_distribution(path) or not path.is_file():
        return False
    if _SIDE_FILE.fullmatch(path.name):
        return True
    with path.open("rb") as file:
        return bool(re.match(r"\s*([0-9a-fA-F]{64} [ *]|SHA256 \()", decode(file.read(256))))
