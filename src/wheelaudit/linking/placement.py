"""Where each binary is installed, and whether it is for the platform that the wheel promises."""

import posixpath
import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from wheelaudit.binary.model import Image
from wheelaudit.names import base_name, folder_of, without_repair_hash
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
_PLATFORM_WORDS = re.compile(
    r"x86[_-]?64|amd64|x64|aarch64|arm(64|v\d+l?|hf|el)?|i[3-6]86|x86|ia32|ppc(64)?(le|el)?|powerpc|s390x|riscv"
    r"|win(?=32|64|_)|musl|glibc|gnu|eabihf|32|64|[_.-]"
)
_RUNS_UNDER_WINDOWS = {"x64": ("x86",), "arm64": ("x86", "x64")}
_ANY_PLATFORM_OF = {"elf": "linux_x86_64", "macho": "macosx_11_0_universal2", "pe": "win_amd64"}


@dataclass(eq=False, slots=True)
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

    @property
    def file_name(self) -> str:
        return base_name(self.path)

    @property
    def noun(self) -> str:
        return "program" if self.image.is_program else "library"

    @property
    def platform(self) -> Platform:
        """The platform whose system libraries it may count on."""
        anywhere = parse_platform(_ANY_PLATFORM_OF[self.image.format])
        return min(self.platforms, key=lambda each: (not each.version, each.version), default=anywhere)

    @property
    def module(self) -> str:
        """Its name as an extension module, or nothing for any other library."""
        stem = self.file_name.partition(".")[0]
        name = base_name(folder_of(self.path)) if stem == "__init__" else stem
        entries = (f"PyInit_{name}", f"PyModExport_{name}")
        return (
            name if not self.image.is_program and any(map(self.image.c_exports.__contains__, entries)) else ""
        )


def installed_path(member: str) -> str:
    top, _, rest = member.partition("/")
    if top.endswith(".data"):
        key, _, rest = rest.partition("/")
        return tidy(f"{_SCHEME.get(key, f'/prefix/{key}')}/{rest}")
    path = f"{SITE_PACKAGES}/{member}"
    return posixpath.normpath(path) if "/." in path or "//" in path else path


def tidy(path: str) -> str:
    return posixpath.normpath(re.sub(r"/lib(64)?/python3\.\d+t?/", "/lib/python/", path + "/"))


def built_for(image: Image, platform: Platform) -> bool:
    return _same_system(image, platform) and (image.arch in platform.arches or not platform.arches)


def has_libc_of(image: Image, platform: Platform) -> bool:
    return not image.libc or not platform.libc or image.libc == platform.libc


def _same_system(image: Image, platform: Platform) -> bool:
    # Apple's other systems are left to macos-target-too-new, and Android code need not say that it is.
    return image.format == platform.format and (platform.system != "linux" or image.system == "linux")


def without_platform_words(name: str) -> str:
    return _PLATFORM_WORDS.sub("", name.lower())


def twin_key(loadable: Loadable) -> tuple[str, str]:
    """Equal for the builds of one file for several CPUs: tool-x86.dll and x64/tool.dll."""
    return loadable.image.format, without_platform_words(without_repair_hash(loadable.file_name))


def place(members: Sequence[Member], platforms: Sequence[Platform]) -> list[Loadable]:
    placed = [
        Loadable(
            member, image, installed_path(member.name), tuple(p for p in platforms if built_for(image, p))
        )
        for member in members
        if member.binary
        for image in member.binary.images
    ]
    if not any(platform.format for platform in platforms):
        for loadable in placed:
            loadable.fit = "unbound"
        return placed
    twins: dict[tuple[str, str], list[Loadable]] = {}
    for loadable in placed:
        twins.setdefault(twin_key(loadable), []).append(loadable)
    fitting = [loadable for loadable in placed if loadable.platforms]
    linked = {base_name(need.name).lower() for loadable in fitting for need in loadable.image.needs}
    for group in twins.values():
        _judge_twins(group, platforms, linked, bool(fitting))
    return placed


def _judge_twins(
    group: list[Loadable], platforms: Sequence[Platform], linked: set[str], any_fit: bool
) -> None:
    fitting = [each for each in group if each.platforms]
    arches = {each.image.arch for each in fitting}
    fitting_members = {each.name for each in fitting}
    fitting_names = {each.file_name.lower() for each in fitting}
    has_right_libc = any(has_libc_of(each.image, where) for each in fitting for where in each.platforms)
    for loadable in group:
        image, name = loadable.image, loadable.file_name.lower()
        promised = [arch for where in platforms if _same_system(image, where) for arch in where.arches]
        lacks = tuple(arch for arch in dict.fromkeys(promised) if arch not in arches)
        if loadable.platforms:
            loadable.lacks = lacks
            if has_right_libc and not any(has_libc_of(image, where) for where in loadable.platforms):
                loadable.fit = "spare"
        elif not promised:
            loadable.fit = "other-system"
        elif loadable.name in fitting_members:
            loadable.fit = "extra-slice"
        elif (not lacks and (name not in linked or name in fitting_names)) or (
            any_fit and _is_helper(loadable, lacks)
        ):
            loadable.fit = "spare"
        else:
            loadable.fit, loadable.lacks = "wrong", lacks or tuple(dict.fromkeys(promised))


def _is_helper(loadable: Loadable, lacks: tuple[str, ...]) -> bool:
    """A side program that Windows itself runs on the promised CPU."""
    image = loadable.image
    runs = all(image.arch in _RUNS_UNDER_WINDOWS.get(arch, ()) for arch in lacks)
    return image.format == "pe" and image.is_program and runs and folder_of(loadable.path) != SCRIPTS
