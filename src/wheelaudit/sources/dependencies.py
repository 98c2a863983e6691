"""Read the distributions that `--with` gives, as far as linking against them needs."""

import glob
import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple, Protocol

from wheelaudit.errors import AuditError
from wheelaudit.metadata.filenames import is_wheel_name
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import PathArgument, children, find_inputs
from wheelaudit.sources.installed.discovery import discover
from wheelaudit.sources.installed.site_folder import SiteFolder
from wheelaudit.sources.linking_pass import LinkingPass
from wheelaudit.sources.model import Contents
from wheelaudit.sources.pool import Pool, Progress
from wheelaudit.sources.scan import MemberPass
from wheelaudit.sources.zip_scan import ZipScan


class _Scan(Protocol):
    def start(self, member_pass: MemberPass) -> None: ...

    def finish(self) -> Contents: ...


class Dependency(NamedTuple):
    outline: Contents  # Its name, tags, metadata and list of members. No binary has been read.
    scan: _Scan


def find_dependencies(paths: Iterable[PathArgument]) -> list[Dependency]:
    """The cheap first step. Each path is a wheel, a glob, a folder of wheels, or what `env` takes.

    A folder may be empty. What cannot be read of a dependency is among its problems.
    """
    found: dict[Path, Dependency] = {}
    for argument in paths:
        for dependency in _dependencies_at(argument):
            found.setdefault(dependency.outline.path.absolute(), dependency)
    return list(found.values())


def read_libraries(
    dependencies: Sequence[Dependency], workers: int | None = None, progress: Progress | None = None
) -> list[Contents]:
    """The second step: each outline, with the images and symbols of its libraries."""
    with Pool(workers, progress) as pool:
        linking_pass = LinkingPass(pool)
        for dependency in dependencies:
            dependency.scan.start(linking_pass)
    return [dependency.scan.finish() for dependency in dependencies]


def _dependencies_at(argument: PathArgument) -> Iterator[Dependency]:
    path = Path(argument)
    if not os.fspath(argument) or not path.is_dir():
        files = find_inputs([argument], distributions_only=False).main
        wheels = [file for file in files if is_wheel_name(file.name)]
        if not wheels and not glob.has_magic(os.fspath(argument)):
            raise AuditError(f"{path} is no wheel, folder of wheels or installed environment")
        yield from map(_wheel, wheels)
        return

    installed = [] if _has_wheels(path) else list(_installed(path))
    if installed:
        yield from installed
    else:
        files = find_inputs([path], distributions_only=False).main
        yield from (_wheel(file) for file in files if is_wheel_name(file.name))


def _has_wheels(folder: Path) -> bool:
    return os.access(folder, os.R_OK) and bool(children(folder, lambda path: is_wheel_name(path.name)))


def _wheel(path: Path) -> Dependency:
    scan = ZipScan(InputFile(path), as_dependency=True)
    scan.read_metadata()
    return Dependency(scan.finish(), scan)


def _installed(path: Path) -> Iterator[Dependency]:
    for layout in discover(path):
        for site in layout.sites:
            folder = SiteFolder(layout, site)
            if folder.failure:
                raise AuditError(f"cannot read {folder.failure.path}: {folder.failure.problems[0]}")
            for scan in folder.scans():
                yield Dependency(scan.finish(), scan)
