"""The promises of macOS and iOS tags."""

from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.linking import floors
from wheelaudit.policy.platforms import system_name
from wheelaudit.rules.faults import NAMES, Fault, binary_fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import format_version

_FIRST_ARM64_SIMULATOR = (14, 0)


@wheel_rule("macos-target-too-new", "error")
def macos_target_too_new(wheel: Distribution) -> Iterator[Fault]:
    """A binary needs a newer macOS than the tag promises, or is built for another Apple platform.

    Every slice that the tag needs is judged; arm64 may need 11.0 under any tag. A newer minor version of the
    tag's own major (14.2 under `macosx_14_0`) is a warning, because no tag can say that.
    """
    honest = {platform: floors.oldest_tag(wheel.linkage, platform) for platform in wheel.platforms}
    for each in wheel.native:
        image, platform = each.image, each.platform
        if image.format != "macho":
            continue
        system = system_name(platform.system)
        if platform.family == "macos":
            needed, promised = floors.macos_need(image), floors.macos_version(platform.version, image.arch)
        else:
            on_arm_simulator = platform.tag.endswith("arm64_iphonesimulator")
            needed, promised = (
                image.minimum_os,
                max(platform.version, _FIRST_ARM64_SIMULATOR * on_arm_simulator),
            )
        if image.system != platform.system:
            message = f"are built for {NAMES}, not {system}"
            yield binary_fault(
                each, message, f"build it with the {system} SDK", names=(system_name(image.system),)
            )
        elif needed > promised:
            tag = honest[platform]
            yield binary_fault(
                each,
                f"need {system} {NAMES}, but the tag promises {format_version(platform.version)}",
                f"build with a deployment target of {format_version(platform.version)}"
                + (f", or tag the wheel {tag}" if tag else ""),
                format_version(needed),
                (format_version(needed),),
                "warning" if platform.family == "macos" and needed[0] == promised[0] >= 11 else "error",
            )


@wheel_rule("code-signature", "error")
def code_signature(wheel: Distribution) -> Iterator[Fault]:
    """An arm64 binary has no code signature, or one that no longer matches its bytes.

    macOS kills the process that loads it. Every page hash is verified; an ad-hoc signature is enough. On
    x86_64 no signature is needed, and a stale one is a warning.
    """
    remedy = "sign it after the last change to it: codesign --force --sign - FILE"
    for each in wheel.native:
        image, required = each.image, each.image.arch == "arm64"
        if each.platform.family != "macos":
            continue
        if image.signature_fault:
            consequence = ", so macOS will kill the process" if required else ""
            severity: Severity = "error" if required else "warning"
            message = f"have a stale signature{consequence}"
            yield binary_fault(each, message, remedy, image.signature_fault, severity=severity)
        elif required and not image.signed:
            yield binary_fault(each, "have no signature, which arm64 Macs require", remedy)
