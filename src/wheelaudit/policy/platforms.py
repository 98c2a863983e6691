"""What a platform tag promises, and which tags a machine accepts."""

import functools
import re
from typing import Literal, NamedTuple

from wheelaudit.errors import AuditError
from wheelaudit.words import VersionTuple, suggestion

BinaryFormat = Literal["elf", "macho", "pe"]
Family = Literal["any", "manylinux", "musllinux", "linux", "macos", "windows", "android", "ios", "other"]

LEGACY_MANYLINUX = {"manylinux1": (2, 5), "manylinux2010": (2, 12), "manylinux2014": (2, 17)}
FIRST_ARM64_MACOS = (11, 0)

_LINUX_CPUS = ("x86_64", "i686", "aarch64", "armv7l", "ppc64", "ppc64le", "s390x", "riscv64", "loongarch64")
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
}
_NUMBER = r"(0|[1-9][0-9]{0,3})"


class Platform(NamedTuple):
    tag: str
    family: Family
    version: VersionTuple = ()
    arches: tuple[str, ...] = ()
    cpu_label: str = ""  # As the tag spells it: universal2, armv6l.
    dead: str = ""  # Why no installer ever picks this tag.

    @property
    def system(self) -> str:
        return "linux" if self.family.endswith("linux") else self.family

    @property
    def format(self) -> BinaryFormat | None:
        return _FORMATS.get(self.system)

    @property
    def libc(self) -> str:
        return {"manylinux": "glibc", "musllinux": "musl"}.get(self.family, "")

    @property
    def has_known_suffixes(self) -> bool:
        """Whether `pythons.can_import` knows how its extension modules are named."""
        return self.system in ("linux", "macos", "windows")

    @property
    def policy_name(self) -> str:
        return f"{self.family}_{self.version[0]}_{self.version[1]}"


def system_name(system: str) -> str:
    """As people spell it: macOS, tvOS, FreeBSD, Linux."""
    return system[:-2] + "OS" if system.endswith("os") else system.title().replace("bsd", "BSD")


@functools.lru_cache(maxsize=4096)
def parse_platform(tag: str) -> Platform:
    if tag == "any":
        return Platform(tag, "any")
    if tag in _WINDOWS_CPUS:
        return Platform(tag, "windows", (), (_WINDOWS_CPUS[tag],), _WINDOWS_CPUS[tag])
    if match := re.fullmatch(r"(manylinux1|manylinux2010|manylinux2014)_(\w+)", tag):
        return _linux(tag, "manylinux", LEGACY_MANYLINUX[match[1]], match[2])
    if match := re.fullmatch(rf"(many|musl)linux_{_NUMBER}_{_NUMBER}_(\w+)", tag):
        family: Family = "manylinux" if match[1] == "many" else "musllinux"
        return _linux(tag, family, (int(match[2]), int(match[3])), match[4])
    if match := re.fullmatch(r"linux_(\w+)", tag):
        return _linux(tag, "linux", (), match[1])
    if match := re.fullmatch(rf"macosx_{_NUMBER}_{_NUMBER}_(\w+)", tag):
        return _macos(tag, (int(match[1]), int(match[2])), match[3])
    if match := re.fullmatch(rf"ios_{_NUMBER}_{_NUMBER}_(arm64|x86_64)_iphone(os|simulator)", tag):
        return Platform(tag, "ios", (int(match[1]), int(match[2])), (match[3],), match[3])
    if (match := re.fullmatch(rf"android_{_NUMBER}_(\w+)", tag)) and match[2] in _ANDROID_CPUS:
        return Platform(tag, "android", (int(match[1]),), (_ANDROID_CPUS[match[2]],), match[2])
    return Platform(tag, "other", dead="" if _OTHER_SYSTEMS.fullmatch(tag) else "no system has this name")


def _linux(tag: str, family: Family, version: VersionTuple, cpu: str) -> Platform:
    arch, dead = _LINUX_ALIASES.get(cpu, cpu), ""
    if cpu in ("amd64", "arm64", "x64", "x86") or (family == "manylinux" and arch not in _LINUX_CPUS):
        dead = f"installers know no Linux CPU named {cpu}"
    elif family == "manylinux":
        oldest = (2, 5) if arch in ("x86_64", "i686") else (2, 17)
        if version < oldest or version[0] != 2:
            dead = f"manylinux on {cpu} means glibc 2.{oldest[1]} or a later 2.x"
    elif family == "musllinux" and version[0] != 1:
        dead = f"there is no musl {version[0]}"
    return Platform(tag, family, version, (arch,) if arch in _LINUX_CPUS else (), cpu, dead)


def _macos(tag: str, version: VersionTuple, cpu: str) -> Platform:
    dead = ""
    if cpu not in _MACOS_CPUS:
        dead = f"installers know no Mac CPU named {cpu}"
    elif version[0] >= 11 and version[1]:
        dead = f"from macOS 11 on, installers look only for macosx_{version[0]}_0"
    elif cpu == "arm64" and version < FIRST_ARM64_MACOS:
        dead = "arm64 Macs start at macOS 11 and look for no older arm64 tag"
    elif version < (10, 0) or (10, 16) < version < (11, 0):
        dead = f"there is no macOS {version[0]}.{version[1]}"
    return Platform(tag, "macos", version, _MACOS_CPUS.get(cpu, ()), cpu, dead)


def find_machine(text: str) -> Platform:
    """A machine, described by the newest tag that it accepts."""
    platform = parse_platform(re.sub(r"[-.]", "_", text.strip().lower()))
    real_mac = platform.family == "macos" and platform.version > (11, 0)  # 13.1 is a machine, if not a tag.
    if len(platform.arches) == 1 and (real_mac or not platform.dead):
        return platform
    examples = ["manylinux_2_28_x86_64", "manylinux_2_28_aarch64", "musllinux_1_2_x86_64"]
    examples += ["macosx_14_0_arm64", "macosx_13_0_x86_64", "win_amd64", "win_arm64", "win32"]
    hint = suggestion(text, examples, 3) or ", such as manylinux_2_28_x86_64 or win_amd64"
    raise AuditError(f"unknown platform {text!r}: give the tag of one kind of machine{hint}")


def accepted_tags(machine: Platform) -> list[str]:
    """The platform tags that an installer on this machine takes, best first."""
    from packaging import tags

    cpu, version = machine.cpu_label, machine.version
    if machine.family == "macos":
        return list(tags.mac_platforms((version[0], version[1]), cpu))
    if machine.family == "ios":
        return list(tags.ios_platforms((version[0], version[1]), machine.tag.split("_", 3)[3]))
    if machine.family == "android":
        return list(tags.android_platforms(version[0], cpu))
    if not machine.libc:
        return [machine.tag]
    aliases = {number: name for name, number in LEGACY_MANYLINUX.items()}
    accepted = []
    for minor in range(version[1], -1, -1):
        accepted.append(f"{machine.family}_{version[0]}_{minor}_{cpu}")
        if alias := aliases.get((version[0], minor)):
            accepted.append(f"{alias}_{cpu}")
    return [*(tag for tag in accepted if not parse_platform(tag).dead), f"linux_{cpu}"]
