"""One wheel, sdist or installed distribution, with all that follows from its contents worked out at most once."""

from collections.abc import Sequence
from functools import cached_property
from typing import TypeVar

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.gpu.coverage import device_code
from wheelaudit.gpu.variants import Variant, variant_of
from wheelaudit.linking.dependencies import Versions, by_version, combinations, related_to
from wheelaudit.linking.environment import Environment, Host
from wheelaudit.linking.failures import LoadFailure, load_failures
from wheelaudit.linking.floors import oldest_tag
from wheelaudit.linking.linkage import Link, Linkage
from wheelaudit.linking.placement import SITE_PACKAGES, Loadable, installed_path, place
from wheelaudit.linking.trials import Trial
from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms, requires_python_admits
from wheelaudit.metadata.filenames import FileName
from wheelaudit.metadata.requirements import applies, extras_named, parse_requirements
from wheelaudit.names import base_name, folder_of, matches
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.python.graph import ModuleGraph
from wheelaudit.python.tree import ModuleFile
from wheelaudit.settings import Expectation, Settings
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, sorted_unique

Failure = TypeVar("Failure", bound=LoadFailure)


class Distribution:
    """An sdist, or a file that could not be opened, has no platform and no binary."""

    def __init__(self, contents: Contents, settings: Settings) -> None:
        self.contents, self.settings, self.name = contents, settings, contents.name
        self.parts = contents.parts or FileName("", "")
        self.project: str = canonicalize_name(self.parts.project)
        self.fields = contents.info.metadata.fields if contents.info.metadata else {}
        self.dependencies: Sequence[Distribution] = ()  # Those at hand that count for it. Set before linking.
        self.site_packages = SITE_PACKAGES
        self.host: Host | None = None
        self._installed_with: InstalledTogether | None = None

    def install_in(self, together: "InstalledTogether") -> None:
        """Take it as it is really installed: in its own folder, for one Python, beside the others."""
        self._installed_with, self.dependencies, self.host = together, together.distributions, together.host
        self.site_packages = self.contents.site_packages

    @cached_property
    def is_read_in_full(self) -> bool:
        return not any(problem.hides_content for problem in self.contents.problems)

    @cached_property
    def platforms(self) -> tuple[Platform, ...]:
        return (self.host.platform,) if self.host else promised_platforms(self.parts)

    @cached_property
    def pythons(self) -> list[Python]:
        """The CPython builds that may install it, far into the future if nothing bounds them."""
        if self.host:
            return [self.host.python] if self.host.is_cpython else []
        return admitted_pythons(self.parts, self.fields.get("requires_python", ""))

    def allows_python(self, version: VersionTuple) -> bool:
        """Whether Requires-Python admits some release of this minor version."""
        return requires_python_admits(self.fields.get("requires_python", ""), version)

    @cached_property
    def requirements(self) -> list[Requirement]:
        """Those that pip could install with it on a Python and platform of its tags, extras included."""
        pythons = self.pythons or default_pythons()
        platforms = self.platforms or [parse_platform("any")]
        return [
            requirement
            for requirement in parse_requirements(self.fields.get("requires_dist", ()))
            if requirement.name != self.project
            and applies(requirement, pythons, platforms, extras_named(requirement))
        ]

    @cached_property
    def expectations(self) -> list[Expectation]:
        """The `expect` blocks of the settings that name it."""
        blocks = self.settings.expect if self.contents.is_wheel else ()
        return [block for block in blocks if any(matches(self.name, pattern) for pattern in block.wheel)]

    @cached_property
    def paths(self) -> list[str]:
        """Where each member is installed, or for an sdist unpacked."""
        names = [member.name for member in self.contents.members]
        if self.contents.kind == "sdist":
            return names
        return [installed_path(name, self.site_packages) for name in names]

    @cached_property
    def folders(self) -> frozenset[str]:
        """Every folder above one of `paths`."""
        found = set(map(folder_of, self.paths))
        for folder in list(found):
            parent = folder_of(folder)
            while parent and parent not in found:
                found.add(parent)
                parent = folder_of(parent)
        return frozenset(found)

    @cached_property
    def loadables(self) -> list[Loadable]:
        if self.contents.kind == "sdist":
            return []
        return place(self.contents.members, self.platforms, self.site_packages)

    @cached_property
    def native(self) -> list[Loadable]:
        """The binaries that its platforms load."""
        return [loadable for loadable in self.loadables if loadable.fit == "native"]

    @cached_property
    def own_binaries(self) -> list[Member]:
        """The members that are meant for its users, whether or not they are right."""
        meant = [loadable for loadable in self.loadables if loadable.fit in ("native", "wrong", "unbound")]
        return list({loadable.name: loadable.member for loadable in meant}.values())

    @cached_property
    def modules(self) -> ModuleGraph:
        """Its Python modules, and what they import."""
        prefix = f"{self.site_packages}/"
        files = {}
        for member, path in zip(self.contents.members, self.paths, strict=True):
            if path.startswith(prefix):
                files[path.removeprefix(prefix)] = ModuleFile(member.name, member.python)
        oldest = self.pythons[0].version if self.pythons else None
        if oldest == (3, 0) and not self.fields.get("requires_python"):
            oldest = None  # The tag py3 alone promises no syntax.
        entry_points = self.contents.info.entry_points.entries
        return ModuleGraph(files, project=self.project, entry_points=entry_points, oldest_python=oldest)

    @cached_property
    def top_level(self) -> frozenset[str]:
        """The names under which its files can be imported."""
        prefix = f"{self.site_packages}/"
        tops = {path.removeprefix(prefix).partition("/")[0] for path in self.paths if path.startswith(prefix)}
        names = {
            top.partition(".")[0] for top in tops if "." not in top or top.endswith((".py", ".so", ".pyd"))
        }
        return frozenset(name for name in names if name.isidentifier())

    def dependencies_holding(self, top_level: str) -> Sequence["Distribution"]:
        """Those with files that are imported under this name."""
        if self._installed_with:
            return self._installed_with.by_top_level.get(top_level, ())
        return [dependency for dependency in self.dependencies if top_level in dependency.top_level]

    @cached_property
    def trials(self) -> list[Trial]:
        """How it links with the newest version of each dependency, and then with each older one."""
        external = self.settings.external_libraries
        if self._installed_with:
            related = related_to(self, self._installed_with.versions if self.loadables else {})
            return [Trial(Linkage(self, self._installed_with.environment, related, external))]
        related = related_to(self, by_version(self.dependencies if self.loadables else ()))
        environments = [Environment([self, *versions]) for versions in combinations(related.given)]
        return [Trial(Linkage(self, environment, related, external)) for environment in environments]

    @property
    def linkage(self) -> Linkage:
        """With the newest version of each dependency."""
        return self.trials[0].linkage

    @property
    def links(self) -> list[Link]:
        return self.linkage.links

    @property
    def links_of(self) -> dict[Loadable, list[Link]]:
        return self.linkage.links_of

    @cached_property
    def linked_names(self) -> set[str]:
        """The file names, in lower case, that its binaries need."""
        return {base_name(need.name).lower() for loadable in self.loadables for need in loadable.image.needs}

    @cached_property
    def load_failures(self) -> list[LoadFailure]:
        """Those of every trial, each once."""
        of_trials = [failure for trial in self.trials for failure in trial.failures]
        return list(dict.fromkeys([*load_failures(self.linkage), *of_trials]))

    def failures(self, kind: type[Failure]) -> list[Failure]:
        """Its load failures of one kind."""
        return [failure for failure in self.load_failures if isinstance(failure, kind)]

    @cached_property
    def oldest_tags(self) -> tuple[str, ...]:
        """The oldest platform tags that its binaries would honour."""
        tags = [oldest_tag(self.linkage, platform) for platform in self.platforms]
        return sorted_unique(tag for tag in tags if tag)

    @cached_property
    def variants(self) -> dict[str, Variant]:
        """By member. libtorch_cpu.so is none: other libraries link to it, so it is not one choice of several."""
        variants = {}
        for member in self.own_binaries:
            variant = variant_of(member.name)
            if variant and (variant.digits or base_name(member.name).lower() not in self.linked_names):
                variants[member.name] = variant
        return variants

    @cached_property
    def variant_labels(self) -> tuple[str, ...]:
        return sorted_unique(variant.label for variant in self.variants.values())


class InstalledTogether:
    """The distributions of one installed environment."""

    def __init__(self, distributions: Sequence[Distribution], host: Host) -> None:
        self.distributions, self.host = distributions, host

    @cached_property
    def environment(self) -> Environment:
        return Environment(self.distributions, self.host)

    @cached_property
    def versions(self) -> Versions:
        return by_version(self.distributions)

    @cached_property
    def by_top_level(self) -> dict[str, list[Distribution]]:
        holders: dict[str, list[Distribution]] = {}
        for distribution in self.distributions:
            for name in distribution.top_level:
                holders.setdefault(name, []).append(distribution)
        return holders


def link_installed(distributions: Sequence[Distribution], host: Host) -> None:
    """Make them one environment. Nothing may have been asked of them yet."""
    together = InstalledTogether(distributions, host)
    for distribution in distributions:
        distribution.install_in(together)


def variants_without_code(wheel: Distribution, backend: str) -> list[str]:
    """The members that are named for a back end and lack its device code, although their siblings have it."""
    named = {name: variant for name, variant in wheel.variants.items() if variant.backend == backend}
    with_code = {member.name for member in wheel.own_binaries if device_code(member, backend)}
    families = {variant.family for name, variant in named.items() if name in with_code}
    return [name for name, variant in named.items() if variant.family in families and name not in with_code]
