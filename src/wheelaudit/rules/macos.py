"""The promises of macOS and iOS tags."""

from collections.abc import Iterator

from wheelaudit.binary.model import RepeatedCommand
from wheelaudit.distribution import Distribution
from wheelaudit.linking import floors
from wheelaudit.linking.failures.apple import (
    STRICT_DYLD,
    STRICT_SDK,
    InvalidSignature,
    NewerAppleSystem,
    OtherAppleSystem,
    RepeatedLoadCommand,
)
from wheelaudit.linking.placement import Loadable
from wheelaudit.policy.platforms import system_name
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import format_version

_SIGN = "sign it after the last change to it: codesign --force --sign - FILE"
_REMOVE_REPEAT = {
    "LC_RPATH": "remove the repeat with install_name_tool -delete_rpath, then sign the file again",
    "LC_LOAD_DYLIB": "link the library once, and under one install name",
}


@wheel_rule("macos-target-too-new", "error")
def macos_target_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a newer macOS than the tag promises, or is built for another Apple platform.

    Every slice that the tag needs is judged; arm64 may need 11.0 under any tag. A newer minor version of the
    tag's own major (14.2 under `macosx_14_0`) is a warning, because no tag can say that.
    """
    for stray in wheel.failures(OtherAppleSystem):
        system = system_name(stray.loadable.platform.system)
        yield binary_fault(
            stray.loadable,
            message=f"is built for {NAMES}, not {system}",
            plural=f"are built for {NAMES}, not {system}",
            remedy=f"build it with the {system} SDK",
            names=(system_name(stray.loadable.image.system),),
        )
    honest_tags = {platform: floors.oldest_tag(wheel.linkage, platform) for platform in wheel.platforms}
    for failure in wheel.failures(NewerAppleSystem):
        yield _too_new(failure, honest_tags[failure.loadable.platform])


def _too_new(failure: NewerAppleSystem, honest_tag: str | None) -> Fault:
    platform = failure.loadable.platform
    system, needed = system_name(platform.system), format_version(failure.needed)
    promised = format_version(platform.version)
    remedy = f"build with a deployment target of {promised}"
    if honest_tag:
        remedy += f", or tag the wheel {honest_tag}"
    is_newer_minor = platform.family == "macos" and failure.needed[0] == failure.promised[0] >= 11
    return binary_fault(
        failure.loadable,
        message=f"needs {system} {NAMES}, but the tag promises {promised}",
        plural=f"need {system} {NAMES}, but the tag promises {promised}",
        remedy=remedy,
        detail=needed,
        names=(needed,),
        severity="warning" if is_newer_minor else "error",
    )


@wheel_rule("code-signature", "error")
def code_signature(wheel: Distribution) -> Iterator[Fault]:
    """An arm64 binary has no code signature, or one that no longer matches its bytes.

    macOS kills the process that loads it. Every page hash is verified; an ad-hoc signature is enough. On
    x86_64 no signature is needed, and a stale one is a warning.
    """
    refused = {failure.loadable for failure in wheel.failures(InvalidSignature)}
    for loadable in wheel.native:
        staleness = loadable.image.signature_fault
        if staleness and loadable.platform.family == "macos":
            consequence = ", so macOS will kill the process" if loadable in refused else ""
            yield binary_fault(
                loadable,
                message=f"has a stale signature{consequence}",
                plural=f"have a stale signature{consequence}",
                remedy=_SIGN,
                detail=staleness,
                severity="error" if loadable in refused else "warning",
            )
        elif loadable in refused:
            yield binary_fault(
                loadable,
                message="has no signature, which arm64 Macs require",
                plural="have no signature, which arm64 Macs require",
                remedy=_SIGN,
            )


@wheel_rule("load-command-duplicate", "error", installed=True)
def load_command_duplicate(wheel: Distribution) -> Iterator[Fault]:
    """A Mach-O file names the same search path, or the same library, twice.

    From macOS 15.4 on, dyld refuses a repeated `LC_RPATH` or `LC_LOAD_DYLIB` in a file that was built with the
    macOS 15 SDK or a later one, or that names no SDK. With an older SDK it is a warning, since the next rebuild
    will fail. Repeats usually come from `install_name_tool`, which rewrites two entries to the same value.
    """
    refused = {(failure.loadable, failure.repeat) for failure in wheel.failures(RepeatedLoadCommand)}
    for loadable in wheel.native:
        if loadable.image.system in STRICT_DYLD:
            for repeat in loadable.image.repeated_commands:
                yield _repeated(loadable, repeat, is_refused=(loadable, repeat) in refused)


def _repeated(loadable: Loadable, repeat: RepeatedCommand, *, is_refused: bool) -> Fault:
    system = loadable.image.system
    if is_refused:
        consequence = f"{system_name(system)} {format_version(STRICT_DYLD[system])} and later refuse"
    else:
        consequence = (
            f"dyld will refuse after a rebuild with SDK {format_version(STRICT_SDK[system])} or later"
        )
    return binary_fault(
        loadable,
        message=f"repeats an {repeat.command}, which {consequence}",
        plural=f"repeat an {repeat.command}, which {consequence}",
        remedy=_REMOVE_REPEAT[repeat.command],
        detail=repeat.value,
        severity="error" if is_refused else "warning",
    )
