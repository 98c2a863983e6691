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

_SIDE_FILE_NAME = re.compile(
    r"""
      \..*                                              # hidden files
    | .*\.(attestation|asc|sig|sigstore|intoto\.jsonl)  # signatures
    | .*\.(metadata|(sigstore|cdx|spdx|sbom)\.json)     # descriptions
    | .*\.(sha\d*(sums?)?|md5)                          # one file's checksum
    | .*(sha\d*sums|checksums).*                        # lists of checksums
    """,
    re.IGNORECASE | re.VERBOSE,
)
_CHECKSUM_LINE = re.compile(r"\s*([0-9a-fA-F]{64} [ *]|SHA256 \()")
_SNIFFED_BYTES = 320  # Enough for one digest, even in UTF-32.


class Inputs(NamedTuple):
    main: list[Path]
    side_files: list[Path]  # What `dist/*` picks up beside the distributions.
    folders: list[Path]  # The ones given, and those directly in them.

    @property
    def attestations(self) -> list[Path]:
        return [path for path in self.side_files if path.name.lower().endswith(".attestation")]


def is_distribution(path: Path) -> bool:
    """Whether it is named like a wheel or sdist."""
    return path.name.lower().endswith(DISTRIBUTION_SUFFIXES)


def find_inputs(
    arguments: Iterable[PathArgument], *, distributions_only: bool = True, excluded: Sequence[Path] = ()
) -> Inputs:
    """`excluded` are files that play another part in this run, such as a listing in the same folder."""
    inputs = Inputs(main=[], side_files=[], folders=[])
    files: list[Path] = []
    try:
        for argument in arguments:
            for path in _expand(os.fspath(argument), excluded):
                if path.is_dir():
                    inputs.folders.extend([path, *children(path, Path.is_dir)])
                    files += _files_in(path, distributions_only)
                else:
                    files.append(path)
        for file in _distinct(files, excluded):
            if _is_side_file(file):
                inputs.side_files.append(file)
            else:
                inputs.main.append(file)
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    if distributions_only and not inputs.main:
        raise AuditError("nothing to check: no wheel or sdist was given")
    return inputs


def children(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """What lies directly in the folder and is not hidden, sorted by name."""
    found = [path for path in folder.iterdir() if not path.name.startswith(".") and wanted(path)]
    return sorted(found, key=lambda path: natural_key(path.name))


def files_below(folder: Path) -> Iterator[Path]:
    """At any depth, without following links to folders."""
    yield from children(folder, _is_no_folder)
    for inner in children(folder, Path.is_dir):
        if not inner.is_symlink():
            yield from files_below(inner)


def _is_no_folder(path: Path) -> bool:
    """Unlike `is_file`, true of a broken link, which must be reported."""
    return not path.is_dir()


def _expand(argument: str, excluded: Sequence[Path]) -> list[Path]:
    """cmd.exe and PowerShell leave globs to the program."""
    if argument and (os.path.lexists(argument) or Path(argument) in excluded):
        return [Path(argument)]
    if not glob.has_magic(argument):
        raise AuditError(f"no such file or folder: {argument or repr(argument)}")
    with_literal_brackets = argument.replace("[", "[[]")  # They may be part of a folder's name.
    for pattern in (argument, with_literal_brackets):
        if found := glob.glob(pattern, recursive=True):  # noqa: PTH207
            return [Path(name) for name in sorted(found, key=natural_key)]
    raise AuditError(f"no file matches {argument}")


def _distinct(files: Iterable[Path], excluded: Iterable[Path]) -> Iterator[Path]:
    """Each file once, as it was first spelled."""
    seen = {_location(path) for path in excluded}
    for file in files:
        location = _location(file)
        if location not in seen:
            seen.add(location)
            yield file


def _location(path: Path) -> Path:
    """A link keeps its own name, which is the one that would be uploaded."""
    return path.parent.resolve() / path.name


def _files_in(folder: Path, distributions_only: bool) -> list[Path]:
    """Its own files and, if it has no wheel, those one level down, where actions/download-artifact puts them."""
    files = children(folder, _is_no_folder)
    if not any(is_wheel_name(file.name) or file.suffix == ".zip" for file in files):
        for inner in children(folder, Path.is_dir):
            files += filter(_belongs_to_release, children(inner, Path.is_file))
    if not distributions_only:
        return files
    if not any(map(is_distribution, files)):
        raise AuditError(f"nothing to check: {folder} has no wheel or sdist")
    return list(filter(_belongs_to_release, files))


def _belongs_to_release(path: Path) -> bool:
    return is_distribution(path) or _is_side_file(path)


def _is_side_file(path: Path) -> bool:
    if is_distribution(path) or not path.is_file():
        return False
    if _SIDE_FILE_NAME.fullmatch(path.name):
        return True
    with path.open("rb") as file:
        start = decode(file.read(_SNIFFED_BYTES))
    return start is not None and _CHECKSUM_LINE.match(start) is not None
