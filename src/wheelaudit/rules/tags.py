"""Whether the tags can be installed, and fit the binaries."""

import itertools
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.policy.platforms import parse_platform, system_name
from wheelaudit.policy.pythons import admitted_by, why_dead
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import wheel_rule
from wheelaudit.words import join_words, sorted_unique

_RETAG = "retag it with `wheel tags`, which keeps the name and WHEEL in step"
_MOST_TAG_LINES = 1000
_MOST_TAG_PARTS = 64  # No file name is long enough to hold more.


@wheel_rule("tag-mismatch", "error")
def tag_mismatch(wheel: Distribution) -> Iterator[Fault]:
    """The WHEEL file gives other tags, or another build number, than the file's name.

    The wheel was renamed by hand. pip picks it by its name, and `pip check` later judges it by WHEEL.
    """
    fields, member = wheel.contents.info.wheel_fields, f"{wheel.contents.info.folder}/WHEEL"
    if fields is None or not wheel.contents.parts:
        return
    named = {"-".join(tag) for tag in wheel.parts.tags}
    stated = {tag for line in fields.get("tag", ())[:_MOST_TAG_LINES] for tag in _expanded(line)}
    if stated != named:
        in_name = join_words(sorted_unique(named))
        in_wheel = join_words(sorted_unique(stated)) or "no tag"
        yield Fault(
            message=f"the name says {in_name}, but WHEEL says {in_wheel}", remedy=_RETAG, member=member
        )
    build = fields.get("build", [""])[0]
    if build != wheel.parts.build:
        message = f"the name has build tag {wheel.parts.build or '(none)'}, but WHEEL has {build or '(none)'}"
        yield Fault(message=message, remedy=_RETAG, member=member)


def _expanded(line: str) -> list[str]:
    """The single tags of a compressed set such as py2.py3-none-any. Any other line stands for itself."""
    sets = [part.split(".") for part in line.lower().split("-")]
    if len(sets) != 3 or sum(map(len, sets)) > _MOST_TAG_PARTS:
        return [line]
    return ["-".join(tag) for tag in itertools.product(*sets)]


@wheel_rule("tag-uninstallable", "error")
def tag_uninstallable(wheel: Distribution) -> Iterator[Fault]:
    """No installer ever picks this tag.

    Examples are `macosx_13_1_arm64`, `macosx_10_9_arm64`, `py3-abi3` and `cp311-cp312`. So is a tag that
    Requires-Python rules out. A dead tag beside a live one is a warning.
    Pythons and systems newer than wheelaudit are taken on trust.
    """
    reasons = {tag: _why_dead(*tag) for tag in wheel.parts.tags}
    live_parts = {part for tag, reason in reasons.items() if not reason for part in enumerate(tag)}
    for tag, reason in reasons.items():
        # cp311.cp312-cp311.cp312 spells dead pairs too, but each of its parts is of use.
        if reason and not live_parts.issuperset(enumerate(tag)):
            yield Fault(
                message=f"no installer picks {NAMES}: {reason}",
                remedy="build with a tag that installers look for, or retag it with `wheel tags`",
                names=("-".join(tag),),
                severity="warning" if live_parts else "error",
            )
    if live_parts and not wheel.pythons and all(admitted_by(py, abi) for py, abi, _ in reasons):
        message = f"Requires-Python is {wheel.fields.get('requires_python')}, which excludes every Python of the tag"
        yield Fault(message=message, remedy="correct Requires-Python, or stop building this wheel")


def _why_dead(python: str, abi: str, platform: str) -> str | None:
    if platform == "any" and abi != "none":
        return "the platform tag any goes only with the ABI tag none"
    return parse_platform(platform).dead or why_dead(python, abi)


@wheel_rule("native-in-pure-wheel", "error")
def native_in_pure_wheel(wheel: Distribution) -> Iterator[Fault]:
    """A wheel tagged `any` holds compiled libraries.

    It installs on every system, and fails on all but those that the libraries were built for. Stand-alone
    programs, such as launchers, are only noted.
    """
    if "any" not in wheel.parts.platforms:
        return
    for loadable in wheel.loadables:
        image = loadable.image
        yield Fault(
            message="is compiled code, but the tag `any` promises every platform",
            remedy="build one wheel for each platform, with that platform's tag",
            member=loadable.name,
            detail=f"{system_name(image.system)} {image.arch}",
            noun=loadable.noun,
            severity="note" if image.is_program else "error",
        )


@wheel_rule("wrong-architecture", "error")
def wrong_architecture(wheel: Distribution) -> Iterator[Fault]:
    """A binary is built for another CPU than the tag's, or lacks a slice or system that the tags promise.

    Word size, byte order and the ARM floating-point ABI count as part of the CPU. A spare that nothing links
    to, beside a right build of the same name, is `foreign-binary` instead.
    """
    for loadable in wheel.loadables:
        if loadable.lacks:
            yield Fault(
                message=f"has no code for {join_words(loadable.lacks)}, which the tag promises",
                remedy="build it for that CPU, or tag the wheel for the CPU that it has",
                member=loadable.name,
                detail=loadable.image.arch,
                noun=loadable.noun,
            )
    formats = {loadable.image.format for loadable in wheel.loadables}
    for platform in wheel.platforms:
        if not platform.format or platform.format in formats:
            continue
        for loadable in wheel.native:
            yield Fault(
                message=f"has no build for {system_name(platform.system)}, which the tag promises",
                remedy="build one wheel for each system",
                member=loadable.name,
                noun=loadable.noun,
            )


@wheel_rule("foreign-binary", "warning")
def foreign_binary(wheel: Distribution) -> Iterator[Fault]:
    """A binary is for another operating system, or is a spare for another CPU.

    It takes space in every download and cannot be loaded. Device code, firmware and `.wasm` files are left alone.
    It is an error where the wheel has no binary for its own system, since the wrong build was then packed.
    """
    has_none_of_its_own = all(loadable.fit == "other-system" for loadable in wheel.loadables)
    if has_none_of_its_own:
        message = "is built for another system, and the wheel has no binary for its own"
        remedy = "pack the build for the system that the tag names, or correct the tag"
    else:
        message = "is built for another platform than the wheel's"
        remedy = "leave it out of this wheel, or waive it if it is meant for other machines or processes"
    for loadable in wheel.loadables:
        if loadable.fit not in ("spare", "other-system"):
            continue
        image = loadable.image
        libc = " musl" if image.libc == "musl" else ""
        yield Fault(
            message=message,
            remedy=remedy,
            member=loadable.name,
            detail=f"{system_name(image.system)} {image.arch}{libc}",
            noun="binary",
            severity="error" if has_none_of_its_own else "warning",
        )
