"""One wheel, sdist or installed distribution, with all that follows from its contents worked out at most once."""

from functools import cached_property
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.metadata.compatibility import admitted_pythons, promised_platforms, requires_python_admits
from wheelaudit.metadata.filenames import FileName
from wheelaudit.metadata.requirements import applies, extras_named, parse_requirements
from wheelaudit.metadata.variants import Variant, variant_of
from wheelaudit.modules import Modules, folders_above, top_of
from wheelaudit.names import base_name
from wheelaudit.placement import SITE_PACKAGES, Loadable, installed_path, place
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.policy.pythons import Python, default_pythons
from wheelaudit.settings import Expectation, Settings
from wheelaudit.sources.model import Contents, Member
from wheelaudit.words import VersionTuple, sorted_unique

_SYSTEM_CLASSIFIERS = {
    "Operating System :: POSIX": ("linux", "macos"),
    "Operating System :: POSIX :: Linux": ("linux",),
    "Operating System :: Unix": ("linux", "macos"),
    "Operating System :: MacOS": ("macos",),
    "Operating System :: MacOS :: MacOS X": ("macos",),
}
_WINDOWS_CLASSIFIER = "Operating System :: Microsoft"
_ANY_SYSTEM = "Operating System :: OS Independent"


class InstalledFor(NamedTuple):
    python: Python | None  # None for another interpreter than CPython.
    platform: Platform


class Distribution:
    """It knows nothing of its neighbours. An sdist, or a file that could not be opened, has no binary."""

    def __init__(
        self,
        contents: Contents,
        settings: Settings,
        installed_for: InstalledFor | None = None,
        sdist: "Distribution | None" = None,
    ) -> None:
        """With `installed_for` it is taken as it lies on disk, and otherwise as its tags promise."""
        self.contents, self.settings, self.name = contents, settings, contents.name
        self.parts = contents.parts or FileName("", "")
        self.project: str = canonicalize_name(self.parts.project)
        self.fields = contents.info.metadata.fields if contents.info.metadata else {}
        self.is_installed = contents.kind == "installed"
        self.site_packages = contents.site_packages if installed_for else SITE_PACKAGES
        self.sdist = sdist  # Of a wheel, if it was given too. It has the sources of compiled modules.
        self._installed_for = installed_for
        self._requirements_on: dict[tuple[Python, Platform, str], list[Requirement]] = {}

    @property
    def release_name(self) -> str:
        """Such as 'torch 2.5.1'."""
        return f"{self.project} {self.parts.version}"

    def only_member_ending(self, path: str) -> Member | None:
        """The one file at this path below any folder, as a module lies in an sdist."""
        found = [
            each for each in self._by_base_name.get(base_name(path), ()) if each.name.endswith(f"/{path}")
        ]
        return found[0] if len(found) == 1 else None

    @cached_property
    def _by_base_name(self) -> dict[str, list[Member]]:
        members: dict[str, list[Member]] = {}
        for member in self.contents.members:
            members.setdefault(base_name(member.name), []).append(member)
        return members

    @cached_property
    def is_read_in_full(self) -> bool:
        """The sources of an editable install lie elsewhere."""
        is_damaged = any(error.hides_content for error in self.contents.errors)
        return not is_damaged and not self.contents.install.is_editable

    @cached_property
    def platforms(self) -> tuple[Platform, ...]:
        return (self._installed_for.platform,) if self._installed_for else promised_platforms(self.parts)

    @property
    def is_for_any_platform(self) -> bool:
        return all(platform.family == "any" for platform in self.platforms)

    @property
    def claims_any_system(self) -> bool:
        return _ANY_SYSTEM in self.fields.get("classifiers", [])

    @cached_property
    def targeted_systems(self) -> set[str]:
        return {platform.system for target in self.settings.target for platform in target.platform} - {"any"}

    @cached_property
    def named_systems(self) -> set[str]:
        """Those that a wheel for any platform says it is for. Empty if it does not say."""
        if not self.is_for_any_platform:
            return set()
        if self.targeted_systems or self.claims_any_system:
            return self.targeted_systems
        classifiers = self.fields.get("classifiers", [])
        systems = {system for each in classifiers for system in _SYSTEM_CLASSIFIERS.get(each, ())}
        return systems | {"windows" for each in classifiers if each.startswith(_WINDOWS_CLASSIFIER)}

    @cached_property
    def pythons(self) -> list[Python]:
        """The CPython builds that may install it, far into the future if nothing bounds them."""
        if self._installed_for:
            return [self._installed_for.python] if self._installed_for.python else []
        return admitted_pythons(self.parts, self.fields.get("requires_python", ""))

    @property
    def has_python_floor(self) -> bool:
        """The tag py3 alone promises nothing about old Pythons."""
        return bool(self.pythons) and self.pythons[0].version > (3, 0)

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

    def requirements_on(self, python: Python, platform: Platform, extra: str = "") -> list[Requirement]:
        """The lines that hold on one machine with no extra, or those that one extra adds."""
        key = (python, platform, extra)
        if key not in self._requirements_on:
            lines = self._lines_by_extra.get(extra, ())
            self._requirements_on[key] = [
                line for line in lines if applies(line, [python], [platform], [extra])
            ]
        return self._requirements_on[key]

    @property
    def extras(self) -> list[str]:
        return [extra for extra in self._lines_by_extra if extra]

    @cached_property
    def _lines_by_extra(self) -> dict[str, list[Requirement]]:
        by_extra: dict[str, list[Requirement]] = {}
        for line in parse_requirements(self.fields.get("requires_dist", ())):
            for extra in extras_named(line) or [""]:
                by_extra.setdefault(canonicalize_name(extra), []).append(line)
        return by_extra

    @cached_property
    def expectations(self) -> list[Expectation]:
        """The `expect` blocks of the settings that name it."""
        return [block for block in self.settings.expect if block.is_about(self.contents.kind, self.name)]

    @cached_property
    def paths(self) -> list[str]:
        """Where each member is installed, or for an sdist unpacked."""
        names = [member.name for member in self.contents.members]
        if self.contents.kind == "sdist":
            return names
        return [installed_path(name, self.site_packages) for name in names]

    @cached_property
    def folders(self) -> set[str]:
        """Every folder above one of `paths`, also outside site-packages."""
        return folders_above(self.paths)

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
    def modules(self) -> Modules:
        prefix = f"{self.site_packages}/"
        pairs = zip(self.paths, self.contents.members, strict=True)
        return Modules(
            self.contents,
            {path.removeprefix(prefix): each for path, each in pairs if path.startswith(prefix)},
        )

    @cached_property
    def top_level(self) -> frozenset[str]:
        """The names under which its files can be imported."""
        entries = self.modules.top_entries
        names = (top_of(each) for each in entries if "." not in each or each.endswith((".py", ".so", ".pyd")))
        return frozenset(filter(str.isidentifier, names))

    @cached_property
    def linked_names(self) -> set[str]:
        """The file names, in lower case, that its binaries need."""
        return {base_name(need.name).lower() for loadable in self.loadables for need in loadable.image.needs}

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
