"""The promises of macOS and iOS tags."""

from collections.abc import Iterator

from wheelaudit.audit import Audit
from wheelaudit.linking import floors
from wheelaudit.linking.apple import (
    REPEATS,
    InvalidSignature,
    NewerAppleSystem,
    OtherAppleSystem,
    RefusedLoadCommand,
)
from wheelaudit.policy.platforms import system_name
from wheelaudit.rules.faults import Fault, load_fault
from wheelaudit.rules.registry import audit_rule
from wheelaudit.words import format_version

_SIGN = "sign it after the last change to it: codesign --force --sign - FILE"
_RELINK = "link it again with a current linker, and without -segprot or a tool that edits its segments"
_COMMAND_REMEDIES = {
    "repeated-rpath": "remove the repeat with install_name_tool -delete_rpath, then sign the file again",
    "repeated-library": "link the library once, and under one install name",
    "no-uuid": "link without -no_uuid; with Go, build with 1.24 or later",
    "no-library": "link with -lSystem, and without -nostdlib",
    "no-install-name": "link it with -dynamiclib and -install_name",
    "stray-install-name": "link it with -dynamiclib, or without -install_name",
}


@audit_rule("macos-target-too-new", "error")
def macos_target_too_new(audit: Audit) -> Iterator[Fault]:
    """A binary needs a newer macOS than the tag promises, or is built for another Apple platform.

    Every slice that the tag needs is judged; arm64 may need 11.0 under any tag. A newer minor version of the
    tag's own major (14.2 under `macosx_14_0`) is a warning, because no tag can say that.
    """
    for stray in audit.failures(OtherAppleSystem):
        yield load_fault(stray, f"build it with the {system_name(stray.loadable.platform.system)} SDK")
    honest_tags = {
        platform: floors.oldest_tag(audit.linkage, platform) for platform in audit.distribution.platforms
    }
    for failure in audit.failures(NewerAppleSystem):
        platform = failure.loadable.platform
        remedy = f"build with a deployment target of {format_version(platform.version)}"
        if honest_tag := honest_tags[platform]:
            remedy += f", or tag the wheel {honest_tag}"
        yield load_fault(failure, remedy)


@audit_rule("code-signature", "error")
def code_signature(audit: Audit) -> Iterator[Fault]:
    """An arm64 binary has no code signature, or one that no longer matches its bytes.

    macOS kills the process that loads it. Every page hash is verified; an ad-hoc signature is enough. On
    x86_64 no signature is needed, and a stale one is a warning.
    """
    return (load_fault(failure, _SIGN) for failure in audit.failures(InvalidSignature))


@audit_rule("load-command-duplicate", "error", installed=True)
def load_command_duplicate(audit: Audit) -> Iterator[Fault]:
    """A Mach-O file names the same search path, or the same library, twice.

    From macOS 15.4 on, dyld refuses a repeated `LC_LOAD_DYLIB` in a file that was built with SDK 15 or later, and a
    repeated `LC_RPATH` from SDK 15.4. macOS 26 refuses both only from SDK 26. A file that gives its SDK as 0 counts
    as new. With an older SDK it is a warning, since the next rebuild will fail. Repeats usually come from
    `install_name_tool`, which rewrites two entries to the same value.
    """
    return _command_faults(audit, repeats=True)


@audit_rule("load-command-invalid", "error", installed=True)
def load_command_invalid(audit: Audit) -> Iterator[Fault]:
    """A Mach-O file has load commands that a newer dyld refuses.

    The file works on older systems, and fails to load from macOS 15.4 or 26 on. dyld holds each file to the rules of
    the SDK that built it, so older builds are left alone. It wants an `LC_UUID` in a library from SDK 12, and in a
    program from SDK 26; Go before 1.24 writes none. From SDK 15.4 a file must link to some library, and mark its
    `__DATA_CONST` segment read-only. Segments must have their usual permissions and different names, and only a
    dylib has an install name.
    """
    return _command_faults(audit, repeats=False)


def _command_faults(audit: Audit, repeats: bool) -> Iterator[Fault]:
    for failure in audit.failures(RefusedLoadCommand):
        kind = failure.fault.kind
        if (kind in REPEATS) == repeats:
            yield load_fault(failure, _COMMAND_REMEDIES.get(kind, _RELINK))
