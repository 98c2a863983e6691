"""Whether the wheels have the files that the last release had, and that the sdist has."""

from collections.abc import Iterator

from wheelaudit.release.file_changes import FILE_TOPICS, modules_left_out
from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule


@release_rule("files-dropped", "warning", serves="baseline")
def files_dropped(release: Release) -> Iterator[Fault]:
    """A wheel lacks files that the baseline had, or modules that the sdist beside it has.

    Against `--baseline`: a subpackage, all extension modules, or all data files of a folder or of a kind. Against
    the sdist: modules of the wheel's own packages. Renames and moves, tests, examples and single private modules
    do not count. `wheelaudit diff` lists every change.
    """
    for change in release.changes or ():
        if change.topic in FILE_TOPICS and change.effect == "loss":
            yield Fault(
                message=f"against the baseline, {change.text}",
                remedy="check what the build back end packs, or say so in the release notes if it is meant",
                file=change.file,
            )
    for wheel, sdist, members in modules_left_out(release.wheels):
        for member in members:
            yield Fault(
                message=f"is in {sdist.name}, but not in the wheel",
                remedy="check which packages the build back end finds, or waive what is only for building",
                member=member,
                noun="module",
                file=wheel.name,
            )
