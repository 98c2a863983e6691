"""From a release to its verdict, with everything that the formats show beside it."""

from typing import Literal

from wheelaudit.distribution import Distribution
from wheelaudit.provenance.attestations import statuses
from wheelaudit.release.inspection import inspect_wheel
from wheelaudit.release.model import Release
from wheelaudit.report import Outcome
from wheelaudit.rules import engine


def outcome_of(command: Literal["check", "verify", "env"], release: Release) -> Outcome:
    """Run the rules."""
    return Outcome(
        command=command,
        report=engine.judge(release),
        strict=release.settings.strict,
        partial=release.partial,
        rules=engine.describe_rules(),
        paths={file.name: file.path.as_posix() for file in release.files},
        settings_path=release.settings.source,
        inspections=tuple(inspect_wheel(wheel) for wheel in release.wheels),
        size_limits={wheel.name: limit for wheel in release.wheels if (limit := _size_limit(wheel))},
        matrix=None if release.matrix is None else tuple(release.matrix),
        changes=None if release.changes is None else tuple(release.changes),
        trail=None if release.trail is None else tuple(release.trail),
        attestations=tuple(statuses(release.attestations, release.files)),
    )


def _size_limit(wheel: Distribution) -> int | None:
    """The tightest that applies to the whole file."""
    limits = [block.max_size for block in wheel.expectations if block.max_size and not block.member]
    if not wheel.settings.ignores("pypi-size"):
        limits.append(wheel.settings.pypi_size_limit)
    return min(limits, default=None)
