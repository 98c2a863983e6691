"""What dyld and the kernel of macOS or iOS refuse."""

from collections.abc import Iterator
from dataclasses import dataclass

from wheelaudit.binary.model import Image, RepeatedCommand
from wheelaudit.linking import floors
from wheelaudit.linking.failures.base import LoadFailure
from wheelaudit.linking.placement import Loadable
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
    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return f"is built for {system_name(self.loadable.image.system)}"


@dataclass(frozen=True)
class NewerAppleSystem(LoadFailure):
    needed: VersionTuple
    promised: VersionTuple

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if self.needed <= _apple_version(machine, self.loadable.image.arch):
            return None
        return f"needs {system_name(machine.system)} {format_version(self.loadable.image.minimum_os)}"


@dataclass(frozen=True)
class InvalidSignature(LoadFailure):
    """An arm64 file for macOS with no signature, or a stale one."""

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        return "has no valid signature"


@dataclass(frozen=True)
class RepeatedLoadCommand(LoadFailure):
    repeat: RepeatedCommand

    def reason_on(self, python: Python, machine: Platform) -> str | None:
        if machine.version < STRICT_DYLD[machine.system]:
            return None
        return f"repeats the {self.repeat.command} {self.repeat.value}, which dyld refuses"


def apple_failures(loadable: Loadable) -> Iterator[LoadFailure]:
    image, platform = loadable.image, loadable.platform
    needed = floors.macos_need(image) if platform.family == "macos" else image.minimum_os
    promised = _apple_version(platform, image.arch)
    if image.system != platform.system:
        yield OtherAppleSystem(loadable)
    elif needed > promised:
        yield NewerAppleSystem(loadable, needed, promised)
    if platform.family == "macos" and image.arch == "arm64" and (image.signature_fault or not image.signed):
        yield InvalidSignature(loadable)
    if _is_held_to_current_rules(image):
        for repeat in image.repeated_commands:
            yield RepeatedLoadCommand(loadable, repeat)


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
