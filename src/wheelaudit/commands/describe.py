"""What is inside, where will it run, and what changed?"""

from collections.abc import Sequence

from wheelaudit.commands.reading import Context, read_wheels, require_readable
from wheelaudit.release.changes import compare
from wheelaudit.release.inspection import inspect_wheel
from wheelaudit.release.matrix import matrix_rows
from wheelaudit.report import Change, Inspection, MatrixRow
from wheelaudit.settings import Target
from wheelaudit.sources.inputs import PathArgument


def show(paths: Sequence[PathArgument], context: Context) -> list[Inspection]:
    """What could not be read is among each inspection's problems."""
    return [inspect_wheel(wheel) for wheel in read_wheels(paths, context)]


def matrix(paths: Sequence[PathArgument], target: Target, context: Context) -> list[MatrixRow]:
    """One row for each combination of the target's values."""
    wheels = read_wheels(paths, context)
    if unopened := [wheel for wheel in wheels if not wheel.contents.opened]:
        require_readable(unopened)
    return matrix_rows(wheels, target, explore=True)


def diff(old: PathArgument, new: PathArgument, context: Context) -> list[Change]:
    """What users lose and gain by going from `old` to `new`."""
    before = read_wheels([old], context)
    after = read_wheels([new], context)
    require_readable(before)
    require_readable(after)
    return compare(before, after)
