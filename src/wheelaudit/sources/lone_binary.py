"""Read a library or program that was given by itself."""

from collections.abc import Sequence
from pathlib import Path

from wheelaudit.binary.formats import format_of
from wheelaudit.names import LIBRARY_NAME
from wheelaudit.problems import Problem
from wheelaudit.sources.collections import Collection, read_collections
from wheelaudit.sources.input_file import InputFile
from wheelaudit.sources.inputs import is_distribution
from wheelaudit.sources.model import Contents
from wheelaudit.sources.pool import Progress

_MAGIC_SIZE = 4


def is_lone_binary(path: Path) -> bool:
    """Whether it is named like a library, or begins like a binary."""
    if is_distribution(path):
        return False
    if LIBRARY_NAME.search(path.name):
        return True
    with InputFile(path).open() as file:
        return format_of(file.read(_MAGIC_SIZE)) is not None


def read_lone_binaries(
    paths: Sequence[Path], workers: int | None = None, progress: Progress | None = None
) -> list[Contents]:
    """Each is its own only member."""
    return [_contents(found) for found in read_collections(paths, workers, progress, unzip=False)]


def _contents(collection: Collection) -> Contents:
    (member,) = collection.members
    problems = collection.problems
    if not member.binary and not problems:
        problems = (Problem("binary", "it is no library or program that a loader takes", member.name),)
    return Contents(
        kind="binary",
        name=member.name,
        path=collection.path,
        parts=None,
        opened=True,
        archive=collection.file,
        members=(member,),
        problems=problems,
    )
