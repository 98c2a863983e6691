"""Advice that several rules give."""

from packaging.version import Version

from wheelaudit.distribution import Distribution
from wheelaudit.linking.environment import Installation, release_name
from wheelaudit.metadata.filenames import version_of
from wheelaudit.words import join_words, sorted_unique


def dependency_remedy(wheel: Distribution, dependency: Installation) -> str:
    """What to do about a version of a dependency that the wheel does not link with."""
    project = dependency.project
    if wheel.host:
        return (
            f"install a {wheel.project} that was built for {release_name(dependency)}, or another {project}"
        )
    working = _versions_that_link(wheel, project)
    failing = version_of(dependency.parts.version)
    advice = f"it was built for another {project}"
    if not any(requirement.name == project for requirement in wheel.requirements):
        return f"{advice}: require the version that it was built for"
    if not working or not failing:
        return f"{advice}: tighten the requirement so that it excludes {dependency.parts.version}"
    if failing > max(working):
        bound = f"<{failing.public}"
    elif failing < min(working):
        bound = f">={min(working).public}"
    else:
        bound = f"!={failing.public}"
    linking = join_words(sorted_unique(map(str, working)))
    return f"it links with {project} {linking}: tighten the requirement, at least to {project}{bound}"


def _versions_that_link(wheel: Distribution, project: str) -> list[Version]:
    working, failing = set(), set()
    for trial in wheel.trials:
        dependency = trial.linkage.environment.by_project[project]
        if version := version_of(dependency.parts.version):
            if trial.failures_with(dependency):
                failing.add(version)
            else:
                working.add(version)
    return sorted(working - failing)
