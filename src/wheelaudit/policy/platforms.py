"""What a platform tag promises, and which tags a machine accepts."""

import functools
import re
from typing import Literal, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.words import VersionTuple, suggestion

BinaryFormat = Literal["elf", "macho", "pe", "wasm"]
Family = Literal[
    "any",
    "manylinux",
    "musllinux",
    "linux",
    "macos",
    "windows",
    "android",
    "ios",
    "emscripten",
    "wasi",
    "other",
]

LEGACY_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
FIRST_ARM64_MACOS = (11, 0)
_FIRST_MACOS = (10, 0)
_LAST_MACOS_10 = (10, 16)
_MACOS_11 = (11, 0)  # From here on, the major alone names a release.

_LINUX_CPUS = ("x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64")
_MISNAMED_LINUX_CPUS = ("amd64", "arm64", "x64", "x86")  # As other systems spell them.
_LINUX_ALIASES = {"armv6l": "armv7l", "armv8l": "armv7l", "i386": "i686", "i586": "i686"}
_WINDOWS_CPUS = {"win32": "x86", "win_amd64": "x64", "win_arm64": "arm64", "win_ia64": "ia64"}
_MACOS_CPUS = {
    "x86_64": ("x86_64",),
    "arm64": ("arm64",),
    "i386": ("i386",),
    "ppc": ("ppc",),
    "ppc64": ("ppc64",),
    "universal2": ("x86_64", "arm64"),
    "intel": ("i386", "x86_64"),
    "fat": ("i386", "ppc"),
    "fat3": ("i386", "ppc", "x86_64"),
    "fat64": ("ppc64", "x86_64"),
    "universal": ("i386", "ppc", "ppc64", "x86_64"),
}
_ANDROID_CPUS = {"arm64_v8a": "aarch64", "armeabi_v7a": "armv7l", "x86": "i686", "x86_64": "x86_64"}
_OTHER_SYSTEMS = re.compile(
    r"(pyodide|pyemscripten|emscripten|wasi|freebsd|netbsd|openbsd|dragonfly|solaris|sunos|illumos|aix"
    r"|cygwin|mingw|msys|haiku|os400|os390|zos|gnu|ohos|tvos|watchos|visionos|xros)\w+"
)
_FORMATS: dict[str, BinaryFormat] = {
    "linux": "elf",
    "android": "elf",
    "macos": "macho",
    "ios": "macho",
    "windows": "pe",
    "emscripten": "wasm",
    "wasi": "wasm",
}
_SYSTEM_NAMES = {"wasi": "WASI", "wasm": "WebAssembly"}
_LIBCS = {"manylinux": "glibc", "musllinux": "musl"}
_EXAMPLE_MACHINES = (
    "manylinux_2_28_x86_64",
    "manylinux_2_28_aarch64",
    "musllinux_1_2_x86_64",
    "macosx_14_0_arm64",
    "macosx_13_0_x86_64",
    "win_amd64",
    "win_arm64",
    "win32",
)

_NUMBER = r"(?:0|[1-9][0-9]{0,3})"
_VERSION = rf"(?P<major>{_NUMBER})_(?P<minor>{_NUMBER})"


class Platform(NamedTuple):
    """One platform tag, taken apart."""

    tag: str
    family: Family
    version: VersionTuple = ()  # Of the C library, of macOS or iOS, or Android's API level.
    arches: tuple[str, ...] = ()  # Empty where the CPU is one that wheelaudit does not know.
    cpu_label: str = ""  # As the tag spells it: universal2, armv6l.
    dead: str | None = None  # Why no installer ever picks this tag.

    @property
    def system(self) -> str:
        """The family, with the three kinds of Linux as one."""
        return "linux" if self.family.endswith("linux") else self.family

    @property
    def format(self) -> BinaryFormat | None:
        return _FORMATS.get(self.system)

    @property
    def libc(self) -> str:
        """The C library that the tag promises, as `Image.libc` spells it. Empty if it promises none."""
        return _LIBCS.get(self.family, "")

    @property
    def has_known_suffixes(self) -> bool:
        """Whether `suffixes.can_import` knows how its extension modules are named."""
        return self.format is not None

    @property
    def policy_name(self) -> str:
        """The tag without its CPU, in today's spelling: manylinux_2_17 for manylinux2014_x86_64."""
        major, minor = self.version
        return f"{self.family}_{major}_{minor}"


def system_name(system: str) -> str:
    """As people spell it: macOS, tvOS, FreeBSD, Linux."""
    if system in _SYSTEM_NAMES:
        return _SYSTEM_NAMES[system]
    if system.endswith("os"):
        return system.removesuffix("os") + "OS"
    return system.title().replace("bsd", "BSD")


@functools.lru_cache(maxsize=4096)
def parse_platform(tag: str) -> Platform:
    """Any text is accepted: what no installer would pick is marked as dead."""
    if tag == "any":
        return Platform(tag, "any")

    for parse in (_parse_windows, _parse_linux, _parse_macos, _parse_ios, _parse_android, _parse_wasm):
        platform = parse(tag)
        if platform is not None:
            return platform

    if _OTHER_SYSTEMS.fullmatch(tag):
        return Platform(tag, "other")
    return Platform(tag, "other", dead="no system has this name")


def _version_in(match: re.Match[str]) -> VersionTuple:
    return int(match["major"]), int(match["minor"])


def _parse_windows(tag: str) -> Platform | None:
    cpu = _WINDOWS_CPUS.get(tag)
    if cpu is None:
        return None
    return Platform(tag, "windows", arches=(cpu,), cpu_label=cpu)


def _parse_linux(tag: str) -> Platform | None:
    name, _, cpu = tag.partition("_")
    if not re.fullmatch(r"\w+", cpu):
        return None
    if name == "linux":
        return _linux(tag, family="linux", version=(), cpu=cpu)
    if name in LEGACY_MANYLINUX:
        return _linux(tag, family="manylinux", version=LEGACY_MANYLINUX[name], cpu=cpu)

    match = re.fullmatch(rf"(?:many|musl)linux_{_VERSION}_(?P<cpu>\w+)", tag)
    if match is None:
        return None
    family: Family = "manylinux" if name == "manylinux" else "musllinux"
    return _linux(tag, family=family, version=_version_in(match), cpu=match["cpu"])


def _linux(tag: str, *, family: Family, version: VersionTuple, cpu: str) -> Platform:
    arch = _LINUX_ALIASES.get(cpu, cpu)
    return Platform(
        tag,
        family,
        version=version,
        arches=(arch,) if arch in _LINUX_CPUS else (),
        cpu_label=cpu,
        dead=_why_linux_is_dead(family, version, cpu),
    )


def _why_linux_is_dead(family: Family, version: VersionTuple, cpu: str) -> str | None:
    arch = _LINUX_ALIASES.get(cpu, cpu)
    if cpu in _MISNAMED_LINUX_CPUS or (family == "manylinux" and arch not in _LINUX_CPUS):
        return f"installers know no Linux CPU named {cpu}"
    if family == "linux":
        return None

    major, minor = version
    if family == "musllinux":
        return None if major == 1 else f"there is no musl {major}"

    oldest_minor = 5 if arch in ("x86_64", "i686") else 17
    if major != 2 or minor < oldest_minor:
        return f"manylinux on {cpu} means glibc 2.{oldest_minor} or a later 2.x"
    return None


def _parse_macos(tag: str) -> Platform | None:
    match = re.fullmatch(rf"macosx_{_VERSION}_(?P<cpu>\w+)", tag)
    if match is None:
        return None
    version = _version_in(match)
    cpu = match["cpu"]
    return Platform(
        tag,
        "macos",
        version=version,
        arches=_MACOS_CPUS.get(cpu, ()),
        cpu_label=cpu,
        dead=_why_macos_is_dead(version, cpu),
    )


def _why_macos_is_dead(version: VersionTuple, cpu: str) -> str | None:
    major, minor = version
    if cpu not in _MACOS_CPUS:
        return f"installers know no Mac CPU named {cpu}"
    if version >= _MACOS_11 and minor != 0:
        return f"from macOS 11 on, installers look only for macosx_{major}_0"
    if cpu == "arm64" and version < FIRST_ARM64_MACOS:
        return "arm64 Macs start at macOS 11 and look for no older arm64 tag"
    if version < _FIRST_MACOS or _LAST_MACOS_10 < version < _MACOS_11:
        return f"there is no macOS {major}.{minor}"
    return None


def _parse_ios(tag: str) -> Platform | None:
    match = re.fullmatch(rf"ios_{_VERSION}_(?P<cpu>arm64|x86_64)_iphone(?:os|simulator)", tag)
    if match is None:
        return None
    return Platform(tag, "ios", version=_version_in(match), arches=(match["cpu"],), cpu_label=match["cpu"])


def _parse_android(tag: str) -> Platform | None:
    match = re.fullmatch(rf"android_(?P<level>{_NUMBER})_(?P<abi>\w+)", tag)
    if match is None or match["abi"] not in _ANDROID_CPUS:
        return None
    abi = match["abi"]
    return Platform(
        tag, "android", version=(int(match["level"]),), arches=(_ANDROID_CPUS[abi],), cpu_label=abi
    )


def _parse_wasm(tag: str) -> Platform | None:
    match = re.fullmatch(r"(?P<system>pyodide|pyemscripten|emscripten|wasi)(_\w+)?_wasm32", tag)
    if match is None:
        return None
    family: Family = "wasi" if match["system"] == "wasi" else "emscripten"
    return Platform(tag, family, arches=("wasm32",), cpu_label="wasm32")


def find_machine(text: str) -> Platform:
    """A machine, described by the newest tag that it accepts."""
    platform = parse_platform(re.sub(r"[-.]", "_", text.strip().lower()))
    # macOS 13.1 is a machine, though no tag.
    is_recent_mac = platform.family == "macos" and platform.version > _MACOS_11
    if len(platform.arches) == 1 and (is_recent_mac or not platform.dead):
        return platform

    hint = suggestion(text, _EXAMPLE_MACHINES, 3) or ", such as manylinux_2_28_x86_64 or win_amd64"
    raise AuditError(f"unknown platform {text!r}: give the tag of one kind of machine{hint}")


def accepted_tags(machine: Platform) -> list[str]:
    """The platform tags that an installer on this machine takes, best first."""
    from packaging import tags  # Slow to import, and only `matrix` and targets need it.

    if machine.family in ("manylinux", "musllinux"):
        return _accepted_linux_tags(machine)
    if machine.family == "android":
        [api_level] = machine.version
        return list(tags.android_platforms(api_level, machine.cpu_label))
    if machine.family not in ("macos", "ios"):
        return [machine.tag]

    major, minor = machine.version
    if machine.family == "macos":
        return list(tags.mac_platforms((major, minor), machine.cpu_label))
    multiarch = machine.tag.removeprefix(f"ios_{major}_{minor}_")
    return list(tags.ios_platforms((major, minor), multiarch))


def _accepted_linux_tags(machine: Platform) -> list[str]:
    major, newest_minor = machine.version
    legacy_names = {version: name for name, version in LEGACY_MANYLINUX.items()}

    names = []
    for minor in range(newest_minor, -1, -1):
        names.append(f"{machine.family}_{major}_{minor}")
        if (major, minor) in legacy_names:
            names.append(legacy_names[major, minor])

    tags = [f"{name}_{machine.cpu_label}" for name in names]
    live_tags = [tag for tag in tags if not parse_platform(tag).dead]
    return [*live_tags, f"linux_{machine.cpu_label}"]
