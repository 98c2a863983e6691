"""Which minor versions of another project a distribution's requirements admit."""

from collections.abc import Iterator, Sequence

from packaging.requirements import Requirement
from packaging.specifiers import SpecifierSet
from packaging.version import Version

from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import applies, extras_named
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import Python

Minor = tuple[int, int]

_LAST = 999  # Stands for any late major, minor or patch release.


def bounds(
    requirements: Sequence[Requirement], pythons: Sequence[Python], platforms: Sequence[Platform]
) -> Iterator[SpecifierSet]:
    """What the requirements for one project leave pip to choose from, on each Python and platform.

    Where only extras name the project, all of them count. Where nothing names it, any version is admitted.
    """
    for python in pythons:
        for platform in platforms:
            yield _bound_on(requirements, python, platform)


def _bound_on(requirements: Sequence[Requirement], python: Python, platform: Platform) -> SpecifierSet:
    lines = [line for line in requirements if applies(line, [python], [platform])]
    if not lines:
        lines = [line for line in requirements if applies(line, [python], [platform], extras_named(line))]

    combined = SpecifierSet()
    for line in lines:
        combined &= line.specifier
    return combined


def admitted_minors(specifiers: SpecifierSet) -> list[Minor]:
    """Enough of the admitted minor versions, oldest first, to show their ends and whether there are several."""
    candidates = {Version("0"), Version(f"{_LAST}")}
    for named in named_versions(specifiers):
        candidates.add(named)
        candidates.update(_neighbours(named))
    admitted = specifiers.filter(candidates, prereleases=True)
    return sorted({(version.major, version.minor) for version in admitted})


def named_versions(specifiers: SpecifierSet) -> list[Version]:
    """Those that the clauses mention. A clause with === may mention any text instead."""
    versions = (version_of(clause.version.removesuffix(".*")) for clause in specifiers)
    return [version for version in versions if version]


def _neighbours(version: Version) -> Iterator[Version]:
    major, minor = version.major, version.minor
    yield Version(f"{major}.{minor}.{version.micro + 1}")
    for near_minor in (0, max(minor - 1, 0), minor, minor + 1, _LAST):
        yield Version(f"{major}.{near_minor}")
        yield Version(f"{major}.{near_minor}.{_LAST}")
    yield Version(f"{max(major - 1, 0)}.{_LAST}")
    yield Version(f"{major + 1}")
