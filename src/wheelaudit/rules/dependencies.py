"""Whether what was given with `--with` could be used."""

from collections.abc import Iterator

from wheelaudit.release.model import Release
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule


@release_rule("dependency-unreadable", "error", needs="dependencies", reports_unread=True)
def dependency_unreadable(release: Release) -> Iterator[Fault]:
    """A dependency that was given with `--with` cannot be read in full.

    Whether the wheels link with it is then not known.
    """
    for given in release.dependencies:
        for dependency in given.used:
            for problem in dependency.contents.problems:
                yield Fault(
                    message="given with --with cannot be read",
                    plural="given with --with cannot be read",
                    remedy="fetch or install it again",
                    member=dependency.name,
                    detail=str(problem),
                    noun="distribution",
                )


@release_rule("dependency-passed-over", "warning", needs="dependencies")
def dependency_passed_over(release: Release) -> Iterator[Fault]:
    """Nothing in a `--with` counts for any of the wheels.

    A dependency counts if its tags suit a wheel's platform and Python, and Requires-Dist does not exclude its
    version. One that is passed over beside others that count is only noted.
    """
    for given in release.dependencies:
        for dependency in given.passed_over:
            if given.used:
                message = f"--with {given.path} has files that count for no wheel"
            else:
                message = f"nothing in --with {given.path} counts for these wheels"
            yield Fault(
                message=message,
                remedy="give wheels for the same platform and Python, in versions that Requires-Dist admits",
                member=dependency.name,
                detail=dependency.reason,
                severity="note" if given.used else "warning",
            )
