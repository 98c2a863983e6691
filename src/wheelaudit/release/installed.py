"""An installed environment, with its distributions linked to each other and to what surrounds them."""

import contextlib
from collections.abc import Iterator
from functools import cached_property

from packaging.markers import UndefinedComparison, UndefinedEnvironmentName
from packaging.requirements import Requirement

from wheelaudit.distribution import Distribution, link_installed
from wheelaudit.linking.environment import Host
from wheelaudit.metadata.requirements import marker_environments
from wheelaudit.policy.linux import policy_for
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.release.installed_files import BrokenClaims, broken_claims
from wheelaudit.settings import Settings
from wheelaudit.sources.installed.model import EnvironmentContents, PlatformProfile

_IMPLEMENTATION_NAMES = {"cpython": "CPython", "pypy": "PyPy", "graalpy": "GraalVM"}
_UNKNOWABLE_MARKERS = ("platform_release", "platform_version")


class InstalledEnvironment:
    def __init__(self, contents: EnvironmentContents, settings: Settings) -> None:
        self.contents = contents
        self.distributions = [Distribution(installed, settings) for installed in contents.distributions]
        inherited = [Distribution(installed, settings) for installed in contents.inherited]
        self.visible = [*self.distributions, *inherited]
        surroundings = contents.surroundings
        self.host = Host(
            python=contents.python.candidates[0],
            platform=_most_lenient(contents.platform),
            library_folders=surroundings.library_folders,
            libraries=surroundings.libraries,
            is_complete=bool(surroundings.c_libraries),
            is_cpython=contents.python.implementation == "cpython",
        )
        link_installed(self.visible, self.host)

    @cached_property
    def by_project(self) -> dict[str, list[Distribution]]:
        """A failed upgrade can leave the metadata of two versions."""
        found: dict[str, list[Distribution]] = {}
        for distribution in self.visible:
            found.setdefault(distribution.project, []).append(distribution)
        return found

    @cached_property
    def broken_claims(self) -> BrokenClaims:
        return broken_claims(self.distributions)

    def other_versions(self, distribution: Distribution) -> list[Distribution]:
        """Those of its project whose metadata lies beside its own."""
        if not distribution.contents.opened:
            return []
        return [other for other in self.by_project[distribution.project] if other is not distribution]

    def surely_needs(self, requirement: Requirement) -> bool:
        """Whether its marker holds, with no extra, on each Python and machine that the environment may be for."""
        marker = requirement.marker
        if marker is None:
            return True
        if any(name in str(marker) for name in _UNKNOWABLE_MARKERS):
            return False
        with contextlib.suppress(UndefinedComparison, UndefinedEnvironmentName, ValueError):
            return all(marker.evaluate(variables) for variables in self._marker_variables)
        return False

    @cached_property
    def _marker_variables(self) -> list[dict[str, str]]:
        known = dict(self._known_variables())
        return [
            variables | known
            for python in self.contents.python.candidates
            for platform in self.contents.platform.candidates
            for variables in marker_environments(python, platform)
        ]

    def _known_variables(self) -> Iterator[tuple[str, str]]:
        python = self.contents.python
        yield "extra", ""
        yield "implementation_name", python.implementation
        yield "platform_python_implementation", _IMPLEMENTATION_NAMES.get(python.implementation, "")
        if python.full_version:
            yield "python_full_version", python.full_version


def _most_lenient(profile: PlatformProfile) -> Platform:
    """A Linux whose version is not known may be the newest, so nothing is too new for it."""
    platform = profile.candidates[0]
    if profile.has_exact_version or not platform.libc or not platform.arches:
        return platform
    newest = policy_for(platform.family, version=(), arch=platform.arches[0])
    major, minor = max(newest.version, platform.version)
    return parse_platform(f"{platform.family}_{major}_{minor}_{platform.cpu_label}")
