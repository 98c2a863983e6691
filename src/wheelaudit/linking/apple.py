"""What dyld and the kernel of macOS or iOS refuse."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.binary.model import Image, RepeatedCommand
from wheelaudit.failures import NAMES
from wheelaudit.linking import floors
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.placement import Loadable
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple, format_version

_FIRST_ARM64_SIMULATOR = (14, 0)

# The first system whose dyld refuses a repeated load command.
STRICT_DYLD = {"macos": (15, 4), "ios": (18, 4)}
# It tolerates them in a file that was built with an older SDK than this.
STRICT_SDK = {"macos": (15, 0), "ios": (18, 0)}
_UNSTATED_SDK = (0, 0)


@dataclass(frozen=True)
class OtherAppleSystem(LoadFailure):
    @property
    def message(self) -> str:
        return f"is built for {NAMES}, not {system_name(self.loadable.platform.system)}"

    @property
    def names(self) -> tuple[str, ...]:
        return (system_name(self.loadable.image.system),)


@dataclass(frozen=True)
class NewerAppleSystem(LoadFailure):
    needed: VersionTuple

    @property
    def message(self) -> str:
        platform = self.loadable.platform
        return f"needs {system_name(platform.system)} {NAMES}, but the tag promises {format_version(platform.version)}"

    @property
    def names(self) -> tuple[str, ...]:
        return (self.detail,)

    @property
    def detail(self) -> str:
        return format_version(self.needed)

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.needed > _apple_version(machine, self.loadable.image.arch)


@dataclass(frozen=True)
class InvalidSignature(LoadFailure):
    """A file for macOS with a stale signature, or one for arm64 with none."""

    @property
    def message(self) -> str:
        if not self.loadable.image.signature_fault:
            return "has no signature, which arm64 Macs require"
        consequence = ", so macOS will kill the process" if self.stakes == "essential" else ""
        return f"has a stale signature{consequence}"

    @property
    def detail(self) -> str:
        return self.loadable.image.signature_fault or ""

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.stakes == "essential"


@dataclass(frozen=True)
class RepeatedLoadCommand(LoadFailure):
    repeat: RepeatedCommand

    @property
    def message(self) -> str:
        system = self.loadable.image.system
        if self.stakes == "essential":
            refusal = f"{system_name(system)} {format_version(STRICT_DYLD[system])} and later refuse"
        else:
            refusal = (
                f"dyld will refuse after a rebuild with SDK {format_version(STRICT_SDK[system])} or later"
            )
        return f"repeats an {self.repeat.command}, which {refusal}"

    @property
    def detail(self) -> str:
        return self.repeat.value

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        return self.stakes == "essential" and machine.version >= STRICT_DYLD[machine.system]


def apple_failures(loadable: Loadable) -> Iterator[LoadFailure]:
    image, platform = loadable.image, loadable.platform
    needed = floors.macos_need(image) if platform.family == "macos" else image.minimum_os
    promised = _apple_version(platform, image.arch)
    if image.system != platform.system:
        yield OtherAppleSystem(loadable)
    elif needed > promised:
        is_newer_minor = platform.family == "macos" and needed[0] == promised[0] >= 11  # No tag can say that.
        yield NewerAppleSystem(loadable, needed, stakes="secondary" if is_newer_minor else "essential")
    needs_signature = image.arch == "arm64"
    if platform.family == "macos" and (image.signature_fault or (needs_signature and not image.signed)):
        yield InvalidSignature(loadable, stakes="essential" if needs_signature else "secondary")
    for repeat in image.repeated_commands if image.system in STRICT_DYLD else ():
        yield RepeatedLoadCommand(
            loadable, repeat, stakes="essential" if _is_held_to_current_rules(image) else "secondary"
        )


def _is_held_to_current_rules(image: Image) -> bool:
    """A file that gives its SDK as 0, as those of conda's and GCC's toolchains may, is granted nothing."""
    if image.system not in STRICT_SDK:
        return False
    return image.sdk >= STRICT_SDK[image.system] or image.sdk == _UNSTATED_SDK


def _apple_version(platform: Platform, arch: str) -> VersionTuple:
    """The oldest system that a tag stands for on this CPU."""
    if platform.family == "macos":
        return floors.macos_version(platform.version, arch)
    if platform.tag.endswith("arm64_iphonesimulator"):
        return max(platform.version, _FIRST_ARM64_SIMULATOR)
    return platform.version
