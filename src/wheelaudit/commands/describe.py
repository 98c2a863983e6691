"""What is inside, where will it run, and what changed?"""

from collections.abc import Sequence
from pathlib import Path

from wheelaudit.commands.dependencies import supply_dependencies
from wheelaudit.commands.reading import (
    Context,
    read_files,
    read_wheels,
    require_readable,
    require_wholly_read,
)
from wheelaudit.distribution import Distribution
from wheelaudit.release.changes import compare
from wheelaudit.release.inspection import inspect_wheel
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.report import Change, Inspection, MatrixRow
from wheelaudit.settings import Target
from wheelaudit.sources.inputs import PathArgument, find_inputs
from wheelaudit.sources.lone_binary import is_lone_binary, read_lone_binaries


def show(paths: Sequence[PathArgument], context: Context) -> list[Inspection]:
    """Wheels, sdists and lone binaries. What could not be read is among each inspection's problems."""
    inputs = find_inputs(paths)
    context.left_out.extend(inputs.left_out())
    binaries: list[Path] = []
    archives: list[Path] = []
    for path in inputs.main:
        if is_lone_binary(path):
            binaries.append(path)
        else:
            archives.append(path)
    found = {archive.contents.path: archive for archive in read_files(archives, context)}
    for contents in read_lone_binaries(binaries, context.workers, context.progress):
        found[contents.path] = Distribution(contents, context.settings)
    return [inspect_wheel(found[path]) for path in inputs.main]


def matrix(
    paths: Sequence[PathArgument], target: Target, dependencies: Sequence[PathArgument], context: Context
) -> list[MatrixRow]:
    """One row for each combination of the target's values."""
    wheels = read_wheels(paths, context)
    if unopened := [wheel for wheel in wheels if not wheel.contents.opened]:
        require_readable(unopened)
    for given in supply_dependencies(wheels, dependencies, context):
        for dependency in given.used:
            if not dependency.contents.opened:
                require_wholly_read(dependency)
        if not given.used:
            context.left_out.append(f"Nothing in --with {given.path} counts for these wheels.")
    return matrix_rows(wheels, target, explore=True)


def diff(old: PathArgument, new: PathArgument, context: Context) -> list[Change]:
    """What users lose and gain by going from `old` to `new`."""
    before = read_wheels([old], context)
    after = read_wheels([new], context)
    require_readable(before)
    require_readable(after)
    return compare(before, after)
