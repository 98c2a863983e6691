"""What dyld and the kernel of macOS or iOS refuse."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

from wheelaudit.binary.model import CommandFault, CommandFaultKind, Image
from wheelaudit.failures import NAMES
from wheelaudit.linking import floors
from wheelaudit.linking.failure import LoadFailure
from wheelaudit.placement import Loadable
from wheelaudit.policy.platforms import Platform, system_name
from wheelaudit.policy.pythons import Python
from wheelaudit.words import VersionTuple, format_version

_FIRST_ARM64_SIMULATOR = (14, 0)

# dyld goes by the season in which a system or an SDK came out. Each is named here by its macOS.
_IOS_OF_THE_SEASON: dict[VersionTuple, VersionTuple] = {
    (10, 11): (9, 0),
    (10, 15): (13, 0),
    (12, 0): (15, 0),
    (15, 0): (18, 0),
    (15, 4): (18, 4),
}
_FIRST_STRICT_DYLD = (15, 4)
# This one began to check programs in full, and let older files repeat commands again.
_SECOND_STRICT_DYLD = (26, 0)
_ANY_SDK = _UNSTATED_SDK = (0, 0)


class _Refusal(NamedTuple):
    """A check of dyld's, as its `Policy.cpp` applies it."""

    wording: str
    first_sdk: VersionTuple
    first_sdk_of_programs: VersionTuple = ()  # Where that differs.


_REFUSALS: dict[CommandFaultKind, _Refusal] = {
    "repeated-rpath": _Refusal("repeats an LC_RPATH", (15, 4)),
    "repeated-library": _Refusal("repeats an LC_LOAD_DYLIB", (15, 0)),
    "repeated-segment": _Refusal("has two segments of one name", (26, 0)),
    "no-uuid": _Refusal("has no LC_UUID", (12, 0), (26, 0)),
    "no-library": _Refusal("has no LC_LOAD_DYLIB, not even for libSystem", (15, 4)),
    "no-install-name": _Refusal("has a dylib's file type and no LC_ID_DYLIB", _ANY_SDK),
    "stray-install-name": _Refusal("has an LC_ID_DYLIB without a dylib's file type", _ANY_SDK, (26, 0)),
    "text-permissions": _Refusal("has a __TEXT segment that is not r-x", (10, 15)),
    "data-permissions": _Refusal("has a data segment that is not rw-", (26, 0)),
    "linkedit-permissions": _Refusal("has a __LINKEDIT segment that is not r--", (10, 11), (26, 0)),
    "writable-constants": _Refusal("has a __DATA_CONST segment without SG_READ_ONLY", (15, 4)),
}
REPEATS: tuple[CommandFaultKind, ...] = ("repeated-rpath", "repeated-library")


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
class RefusedLoadCommand(LoadFailure):
    """It is secondary where only a rebuild with a newer SDK will be refused."""

    fault: CommandFault

    @property
    def message(self) -> str:
        image = self.loadable.image
        first, end = self._refusing_systems
        systems = f"{system_name(image.system)} {format_version(first)}"
        if self.stakes != "essential":
            sdk = format_version(_first_sdk(self.fault, image))
            refusal = f"dyld will refuse after a rebuild with SDK {sdk} or later"
        elif end:
            refusal = f"{systems} and later refuse, until {format_version(end)}"
        else:
            refusal = f"{systems} and later refuse"
        return f"{_REFUSALS[self.fault.kind].wording}, which {refusal}"

    @property
    def detail(self) -> str:
        return self.fault.value

    def occurs_on(self, python: Python, machine: Platform) -> bool:
        first, end = self._refusing_systems
        return (
            self.stakes == "essential" and machine.version >= first and not (end and machine.version >= end)
        )

    @property
    def _refusing_systems(self) -> tuple[VersionTuple, VersionTuple]:
        """The first, and the first that takes the file again, if there is one."""
        image = self.loadable.image
        first = _of_the_season(max(_FIRST_STRICT_DYLD, _first_macos_sdk(self.fault, image)), image)
        is_forgiven = self.fault.kind in REPEATS and not _has_sdk(image, _SECOND_STRICT_DYLD)
        return first, _SECOND_STRICT_DYLD if is_forgiven else ()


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
    for fault in image.command_faults if image.system in ("macos", "ios") else ():
        if _has_sdk(image, _first_sdk(fault, image)):
            yield RefusedLoadCommand(loadable, fault)
        elif fault.kind in REPEATS:
            yield RefusedLoadCommand(loadable, fault, stakes="secondary")


def _first_macos_sdk(fault: CommandFault, image: Image) -> VersionTuple:
    refusal = _REFUSALS[fault.kind]
    if image.is_program and refusal.first_sdk_of_programs:
        return refusal.first_sdk_of_programs
    return refusal.first_sdk


def _first_sdk(fault: CommandFault, image: Image) -> VersionTuple:
    return _of_the_season(_first_macos_sdk(fault, image), image)


def _of_the_season(macos: VersionTuple, image: Image) -> VersionTuple:
    return _IOS_OF_THE_SEASON.get(macos, macos) if image.system == "ios" else macos


def _has_sdk(image: Image, at_least: VersionTuple) -> bool:
    """A file that gives its SDK as 0, as those of conda's and GCC's toolchains may, is granted nothing."""
    return image.sdk >= at_least or image.sdk == _UNSTATED_SDK


def _apple_version(platform: Platform, arch: str) -> VersionTuple:
    """The oldest system that a tag stands for on this CPU."""
    if platform.family == "macos":
        return floors.macos_version(platform.version, arch)
    if platform.tag.endswith("arm64_iphonesimulator"):
        return max(platform.version, _FIRST_ARM64_SIMULATOR)
    return platform.version
