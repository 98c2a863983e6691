"""Give each wheel the distributions that count as its dependencies: from `--with`, and from the same run."""

import os
from collections.abc import Sequence
from pathlib import Path

from wheelaudit.commands.reading import Context
from wheelaudit.distribution import Distribution
from wheelaudit.linking.dependencies import why_passed_over
from wheelaudit.release.dependencies import GivenPath, PassedOver
from wheelaudit.sources.inputs import PathArgument


def supply_dependencies(
    distributions: Sequence[Distribution], paths: Sequence[PathArgument], context: Context
) -> list[GivenPath]:
    """Call this before anything asks how they link."""
    wheels = [wheel for wheel in distributions if wheel.contents.is_wheel and wheel.contents.opened]
    given = _read_given(wheels, paths, context) if paths else []
    at_hand = {wheel.name: wheel for wheel in wheels}
    for path in given:
        for dependency in path.used:
            at_hand.setdefault(dependency.name, dependency)
    for wheel in wheels:
        wheel.dependencies = [other for other in at_hand.values() if not why_passed_over(wheel, other)]
    return given


def _read_given(
    wheels: Sequence[Distribution], paths: Sequence[PathArgument], context: Context
) -> list[GivenPath]:
    """Only the libraries of what counts for some wheel are read."""
    from wheelaudit.sources.dependencies import Dependency, find_dependencies, read_libraries  # 8 ms

    counting: dict[Path, Dependency] = {}
    sorted_out = []
    for path in paths:
        used, passed_over = [], []
        for dependency in find_dependencies([path]):
            outline = Distribution(dependency.outline, context.settings)
            if reason := _why_unused(outline, wheels):
                passed_over.append(PassedOver(outline.name, reason))
            else:
                used.append(dependency.outline.path)
                counting.setdefault(dependency.outline.path, dependency)
        sorted_out.append((os.fspath(path), used, passed_over))
    contents = read_libraries(list(counting.values()), context.workers, context.progress)
    read = {
        place: Distribution(found, context.settings) for place, found in zip(counting, contents, strict=True)
    }
    return [
        GivenPath(path, [read[place] for place in used], passed_over)
        for path, used, passed_over in sorted_out
    ]


def _why_unused(dependency: Distribution, wheels: Sequence[Distribution]) -> str | None:
    if not dependency.contents.opened:
        return None  # That is a finding of its own.
    reasons = [why_passed_over(wheel, dependency) for wheel in wheels]
    if None in reasons:
        return None
    # A version that is excluded says more than another platform does.
    return max(
        filter(None, reasons), key=lambda reason: "excluded" in reason, default="has no wheel to count for"
    )
