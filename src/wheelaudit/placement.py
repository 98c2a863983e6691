"""Where each binary is installed, and whether it is for the platform that the wheel promises."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Literal

from wheelaudit.binary.model import Image
from wheelaudit.names import base_name, folder_of, init_functions, without_repair_hash
from wheelaudit.policy.platforms import Platform, parse_platform
from wheelaudit.sources.model import Member

SITE_PACKAGES = "/prefix/lib/python/site-packages"
SCRIPTS = "/prefix/bin"

Fit = Literal[
    "native",
    "extra-slice",  # Part of a fat file that is right without it.
    "spare",  # For another CPU or C library, beside what the platform needs.
    "other-system",
    "wrong",
    "unbound",  # The tag names no platform whose binaries are known.
]

_SCHEME = {"purelib": SITE_PACKAGES, "platlib": SITE_PACKAGES, "scripts": SCRIPTS, "data": "/prefix"}
_PYTHON_FOLDER = re.compile(r"^/prefix/lib(64)?/python3\.\d+t?(?=/|$)")
_PLATFORM_WORDS = re.compile(
    r"x86[_-]?64|amd64|x64|aarch64|arm(64|v\d+l?|hf|el)?|i[3-6]86|x86|ia32|ppc(64)?(le|el)?|powerpc|s390x|riscv"
    r"|win(?=32|64|_)|musl|glibc|gnu|eabihf|32|64|[_.-]"
)
_RUNS_UNDER_WINDOWS = {"x64": ("x86",), "arm64": ("x86", "x64")}
_ANY_PLATFORM_OF = {"elf": "linux_x86_64", "macho": "macosx_11_0_universal2", "pe": "win_amd64"}

Folders = tuple[str, ...]

_ORIGIN = re.compile(r"(\$ORIGIN|\$\{ORIGIN\})(?=/|$)")

LOADER_PATH = re.compile(r"@loader_path(?=/|$)")

_EXECUTABLE_PATH = re.compile(r"@executable_path(?=/|$)")


@dataclass(eq=False)
class Loadable:
    """One image, in its place."""

    member: Member
    image: Image
    path: str
    platforms: tuple[Platform, ...]  # The wheel's platforms that it is built for.
    fit: Fit = "native"
    lacks: tuple[str, ...] = ()  # CPUs that the tag promises and neither this file nor a twin has.

    @property
    def name(self) -> str:
        return self.member.name

    @cached_property
    def file_name(self) -> str:
        return base_name(self.path)

    @property
    def noun(self) -> str:
        return "program" if self.image.is_program else "library"

    @cached_property
    def platform(self) -> Platform:
        """The oldest platform whose system libraries it may count on."""
        if not self.platforms:
            return parse_platform(_ANY_PLATFORM_OF.get(self.image.format, "any"))
        versioned = [platform for platform in self.platforms if platform.version]
        return min(versioned or self.platforms, key=lambda platform: platform.version)

    @property
    def libc(self) -> str:
        """The C library that it is linked to, or else the one that its tag names."""
        return self.image.libc or self.platform.libc

    @property
    def import_name(self) -> str:
        """The last part of the name by which Python would import a file at this path."""
        stem = self.file_name.partition(".")[0]
        return base_name(folder_of(self.path)) if stem == "__init__" else stem

    @cached_property
    def module(self) -> str | None:
        """Its name as an extension module. None for any other library."""
        name = self.import_name
        if self.image.is_program:
            return None
        has_init = any(map(self.image.symbols.exports.defines, init_functions(name)))
        return name if has_init else None

    @property
    def is_entry_point(self) -> bool:
        """Whether loading starts from it: it is a program or an extension module."""
        return self.image.is_program or self.module is not None


def installed_path(member: str, site_packages: str = SITE_PACKAGES) -> str:
    """Where an installer puts a wheel's member, or where a row of an installed RECORD leads."""
    top, _, rest = member.partition("/")
    if top.endswith(".data") and site_packages == SITE_PACKAGES:
        key, _, rest = rest.partition("/")
        folder = _SCHEME.get(key, f"/prefix/{key}")
        return normalise_path(f"{folder}/{rest}")
    path = f"{site_packages}/{member}"
    if "/." in path or "//" in path:  # Normalising every member's path would be slow.
        return posixpath.normpath(path)
    return path


def normalise_path(path: str) -> str:
    """Without `..`, and with the one name that stands for any Python's folder."""
    return _PYTHON_FOLDER.sub("/prefix/lib/python", posixpath.normpath(path))


def built_for(image: Image, platform: Platform) -> bool:
    return _same_system(image, platform) and (image.arch in platform.arches or not platform.arches)


def has_libc_of(image: Image, platform: Platform) -> bool:
    return not image.libc or not platform.libc or image.libc == platform.libc


def _same_system(image: Image, platform: Platform) -> bool:
    # Apple's other systems are left to macos-target-too-new, and Android code need not say that it is.
    return image.format == platform.format and (platform.system != "linux" or image.system == "linux")


def without_platform_words(name: str) -> str:
    return _PLATFORM_WORDS.sub("", name.lower())


def place(members: Sequence[Member], platforms: Sequence[Platform], site_packages: str) -> list[Loadable]:
    """Every image of these members, with its path and how it fits these platforms."""
    placed = []
    for member in members:
        for image in member.binary.images if member.binary else ():
            own_platforms = tuple(platform for platform in platforms if built_for(image, platform))
            placed.append(Loadable(member, image, installed_path(member.name, site_packages), own_platforms))
    if any(platform.format for platform in platforms):
        _set_fits(placed, platforms)
    else:
        for loadable in placed:
            loadable.fit = "unbound"
    return placed


def _set_fits(placed: list[Loadable], platforms: Sequence[Platform]) -> None:
    twins: dict[tuple[str, str], list[Loadable]] = {}
    for loadable in placed:
        plain_name = without_platform_words(without_repair_hash(loadable.file_name))
        twins.setdefault((loadable.image.format, plain_name), []).append(loadable)
    fitting = [loadable for loadable in placed if loadable.platforms]
    linked_names = {base_name(need.name).lower() for loadable in fitting for need in loadable.image.needs}
    for builds in twins.values():
        group = _Twins(builds, platforms, linked_names, wheel_has_native_code=bool(fitting))
        for loadable in builds:
            group.set_fit(loadable)


class _Twins:
    """The builds of one file for several CPUs, such as tool-x86.dll and x64/tool.dll."""

    def __init__(
        self,
        builds: list[Loadable],
        platforms: Sequence[Platform],
        linked_names: set[str],
        wheel_has_native_code: bool,
    ) -> None:
        self._platforms, self._linked_names = platforms, linked_names
        self._wheel_has_native_code = wheel_has_native_code
        fitting = [build for build in builds if build.platforms]
        self._arches = {build.image.arch for build in fitting}
        self._fitting_members = {build.name for build in fitting}
        self._fitting_names = {build.file_name.lower() for build in fitting}
        self._has_right_libc = any(map(_has_promised_libc, fitting))

    def set_fit(self, loadable: Loadable) -> None:
        promised = self._promised_cpus(loadable.image)
        lacking = tuple(arch for arch in promised if arch not in self._arches)
        if loadable.platforms:
            loadable.lacks = lacking
            if self._has_right_libc and not _has_promised_libc(loadable):
                loadable.fit = "spare"
        elif not promised:
            loadable.fit = "other-system"
        elif loadable.name in self._fitting_members:
            loadable.fit = "extra-slice"
        elif self._is_spare(loadable, lacking):
            loadable.fit = "spare"
        else:
            loadable.fit, loadable.lacks = "wrong", lacking or promised

    def _promised_cpus(self, image: Image) -> tuple[str, ...]:
        same_system = [platform for platform in self._platforms if _same_system(image, platform)]
        return tuple(dict.fromkeys(arch for platform in same_system for arch in platform.arches))

    def _is_spare(self, loadable: Loadable, lacking: tuple[str, ...]) -> bool:
        name = loadable.file_name.lower()
        is_linked_in_vain = name in self._linked_names and name not in self._fitting_names
        if not lacking and not is_linked_in_vain:
            return True
        return self._wheel_has_native_code and _is_windows_helper(loadable, lacking)


def _has_promised_libc(loadable: Loadable) -> bool:
    return any(has_libc_of(loadable.image, platform) for platform in loadable.platforms)


def _is_windows_helper(loadable: Loadable, lacking: tuple[str, ...]) -> bool:
    """A side program that Windows itself runs on the promised CPU."""
    image = loadable.image
    runs = all(image.arch in _RUNS_UNDER_WINDOWS.get(arch, ()) for arch in lacking)
    return image.format == "pe" and image.is_program and runs and folder_of(loadable.path) != SCRIPTS


def expand(entry: str, binary: Loadable, program: Loadable | None = None) -> str | None:
    """The installed path that a search path entry or a library's name stands for.

    None where it depends on the working folder, or on a program that is not known.
    """
    if entry.startswith("/"):
        return normalise_path(entry)
    own_folder = LOADER_PATH if binary.image.format == "macho" else _ORIGIN
    if match := own_folder.match(entry):
        return normalise_path(folder_of(binary.path) + entry[match.end() :])
    if binary.image.is_program:
        program = binary
    if program and binary.image.format == "macho" and (match := _EXECUTABLE_PATH.match(entry)):
        return normalise_path(folder_of(program.path) + entry[match.end() :])
    return None


def rpath_folders(binary: Loadable, program: Loadable | None = None) -> Folders:
    """The folders of a binary's own search path."""
    return tuple(folder for entry in binary.image.rpath if (folder := expand(entry, binary, program)))
