"""Turn the paths that a user gives into files."""

import glob
import os
import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

from wheelaudit.errors import AuditError, reason_of
from wheelaudit.files import decode, files_below
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES, is_wheel_name, project_of
from wheelaudit.words import join_words, natural_key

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
_PINNED_RELEASE = re.compile(r"[\w.-]+==[\w.!+-]+")
_SNIFFED_BYTES = 320  # Enough for one digest, even in UTF-32.


class Inputs(NamedTuple):
    main: list[Path]
    side_files: list[Path]  # What `dist/*` picks up beside the distributions.
    folders: list[Path]  # The ones given, and those directly in them.
    foreign: list[Path]  # Files in a given folder that belong to no release, and were passed over.
    too_deep: list[Path]  # Wheels and sdists that lie deeper in a given folder than it is searched.

    @property
    def attestations(self) -> list[Path]:
        return [path for path in self.side_files if path.name.lower().endswith(".attestation")]

    def left_out(self) -> list[str]:
        """Sentences that name the files which were passed over."""
        sentences = []
        if self.too_deep:
            sentences.append(f"Passed over, in subfolders that are not searched: {_listed(self.too_deep)}.")
        if self.foreign:
            sentences.append(f"Passed over, as neither wheel nor sdist: {_listed(self.foreign)}.")
        return sentences


def is_distribution(path: Path) -> bool:
    """Whether it is named like a wheel or sdist."""
    return path.name.lower().endswith(DISTRIBUTION_SUFFIXES)


def find_inputs(
    arguments: Iterable[PathArgument], *, distributions_only: bool = True, excluded: Sequence[Path] = ()
) -> Inputs:
    """The wheels and sdists that these files, folders and globs give. A file that is named counts as one.

    Without `distributions_only`, a folder gives its other files too, and may be empty.
    `excluded` are files that play another part in this run, such as a listing in the same folder.
    """
    if not distributions_only:
        return find_files(arguments, files_in, excluded)
    inputs = find_files(arguments, _release_files_in, excluded)
    if not inputs.main:
        raise AuditError("nothing to check: no wheel or sdist was given")
    return inputs


def find_files(
    arguments: Iterable[PathArgument], search: Callable[[Path], Iterable[Path]], excluded: Sequence[Path] = ()
) -> Inputs:
    """The files that are named, and those that `search` gives for each folder that is."""
    inputs = Inputs(main=[], side_files=[], folders=[], foreign=[], too_deep=[])
    paths = [path for argument in arguments for path in _expand(os.fspath(argument), excluded)]
    seen = set(map(_identity, excluded))
    try:
        folders = list(filter(Path.is_dir, paths))
        for path in paths:
            for file in _unseen(search(path) if path.is_dir() else [path], seen):
                if _is_side_file(file):
                    inputs.side_files.append(file)
                else:
                    inputs.main.append(file)
        for folder in folders:
            inputs.folders.extend([folder, *children(folder, Path.is_dir)])
            inputs.foreign.extend(_unseen(children(folder, _is_no_folder), seen))
            inputs.too_deep.extend(_unseen(_distributions_below(folder), seen))
    except OSError as error:
        raise AuditError(f"cannot read {error.filename}: {reason_of(error)}") from None
    return inputs


def files_in(folder: Path) -> list[Path]:
    """Its own files and, if it has no wheel, a release's files one level down, as downloaded artifacts lie."""
    files = children(folder, _is_no_folder)
    if not any(is_wheel_name(file.name) or file.suffix == ".zip" for file in files):
        for inner in children(folder, Path.is_dir):
            files += filter(_belongs_to_release, children(inner, Path.is_file))
    return files


def children(folder: Path, wanted: Callable[[Path], bool]) -> list[Path]:
    """What lies directly in the folder and is not hidden, sorted by name."""
    found = [path for path in folder.iterdir() if not path.name.startswith(".") and wanted(path)]
    return sorted(found, key=lambda path: natural_key(path.name))


def visible_files_below(folder: Path) -> Iterator[Path]:
    return files_below(folder, leaves_out=_is_hidden)


def _is_hidden(name: str) -> bool:
    return name.startswith(".")


def _is_no_folder(path: Path) -> bool:
    """Unlike `is_file`, true of a broken link, which must be reported."""
    return not path.is_dir()


def _expand(argument: str, excluded: Sequence[Path]) -> list[Path]:
    """cmd.exe and PowerShell leave globs to the program."""
    if argument and (os.path.lexists(argument) or Path(argument) in excluded):
        return [Path(argument)]
    if not glob.has_magic(argument):
        hint = ""
        if _PINNED_RELEASE.fullmatch(argument):
            hint = f"; to download that release, run `wheelaudit fetch {argument} --dest DIR`"
        raise AuditError(f"no such file or folder: {argument or repr(argument)}{hint}")
    with_literal_brackets = argument.replace("[", "[[]")  # They may be part of a folder's name.
    for pattern in (argument, with_literal_brackets):
        if found := glob.glob(pattern, recursive=True):  # noqa: PTH207
            return [Path(name) for name in sorted(found, key=natural_key)]
    raise AuditError(f"no file matches {argument}")


def _unseen(files: Iterable[Path], seen: set[object]) -> Iterator[Path]:
    """Each file once, as it was first spelled."""
    for file in files:
        identity = _identity(file)
        if identity not in seen:
            seen.add(identity)
            yield file


def _identity(path: Path) -> object:
    """The same for every spelling of one folder entry. A link has its own, since its name would be uploaded."""
    try:
        folder, entry = path.parent.stat(), path.lstat()
    except OSError:
        return os.path.abspath(path)  # noqa: PTH100 (Path.absolute keeps "..")
    if not entry.st_ino:  # Some network drives number no files.
        return os.path.normcase(path.parent.resolve() / path.name)
    return folder.st_dev, folder.st_ino, entry.st_ino, path.name.casefold()


def _release_files_in(folder: Path) -> list[Path]:
    files = list(filter(_belongs_to_release, files_in(folder)))
    has_wheel = any(is_wheel_name(file.name) for file in files)
    if not has_wheel and _is_environment(folder):
        raise AuditError(f"nothing to check: {folder} is installed, so run `wheelaudit env {folder}`")
    if not any(map(is_distribution, files)):
        deeper = list(_distributions_below(folder))
        hint = f", except in subfolders that are not searched: {_listed(deeper)}" if deeper else ""
        raise AuditError(f"nothing to check: {folder} has no wheel or sdist{hint}")
    return files


def _is_environment(folder: Path) -> bool:
    """A virtual or conda environment, a site-packages or a --target folder."""
    names = [path.name for path in folder.iterdir()]
    return any(name in ("pyvenv.cfg", "conda-meta") or name.endswith(".dist-info") for name in names)


def _distributions_below(folder: Path) -> Iterator[Path]:
    """At any depth, and then the folders that could not be listed. Zips do not count, since most are no sdist."""
    errors: list[OSError] = []
    for inner in children(folder, Path.is_dir):
        for path in files_below(inner, leaves_out=_is_hidden, on_error=errors.append):
            if not path.name.lower().endswith(".zip") and project_of(path.name):
                yield path
    yield from (Path(error.filename) for error in errors)


def _listed(paths: Iterable[Path]) -> str:
    return join_words(path.as_posix() for path in paths)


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
