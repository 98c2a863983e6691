"""What users lose and gain from one release to the next."""

import re
from collections.abc import Iterable, Iterator, Sequence
from typing import Literal

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import label_of_wheel
from wheelaudit.linking.floors import macos_version, real_floor, versions_lacking
from wheelaudit.names import requirement_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import NEWEST_KNOWN
from wheelaudit.release.declarations import declarations
from wheelaudit.release.gpu_changes import gpu_differences
from wheelaudit.release.inspection import outside_libraries
from wheelaudit.report import Change
from wheelaudit.sizes import format_size
from wheelaudit.words import VersionTuple, format_version, join_words, sorted_unique

Effect = Literal["loss", "gain", "change"]
Difference = tuple[Effect, str, str]  # With its topic and its text.
Slots = dict[str, list[tuple[Distribution, Platform]]]

_ANY = "any platform"
_SIZE_TOLERANCE = 0.25
_SYSTEM_NAMES = {"manylinux": "glibc", "linux": "glibc", "musllinux": "musl", "macos": "macOS"}


def compare(old: Sequence[Distribution], new: Sequence[Distribution], partial: bool = False) -> list[Change]:
    """With `partial`, platforms and Pythons that `new` lacks are not taken as dropped."""
    shared = {wheel.project for wheel in old} & {wheel.project for wheel in new}
    # With no project in common, the user compares a renamed project with its forerunner.
    groups = [{project} for project in sorted(shared)] or [{wheel.project for wheel in (*old, *new)}]
    return [
        change
        for group in groups
        for change in _compare_project(
            _slots(wheel for wheel in old if wheel.project in group),
            _slots(wheel for wheel in new if wheel.project in group),
            partial,
        )
    ]


def _compare_project(before: Slots, after: Slots, partial: bool) -> list[Change]:
    changes = []
    for slot in sorted_unique([*before, *after]):
        if slot not in after:
            if _ANY not in after and not partial:
                changes.append(Change("loss", "platform", slot, None, f"{slot} no longer has a wheel"))
        elif earlier := before.get(slot) or before.get(_ANY):
            changes += _compare_slot(slot, earlier, after[slot], partial)
        else:
            changes.append(
                Change("gain", "platform", slot, after[slot][0][0].name, f"{slot} now has a wheel")
            )
    return changes


def _slots(wheels: Iterable[Distribution]) -> Slots:
    """By kind of machine, whatever its age. Each wheel comes with its oldest tag for that kind."""
    slots: Slots = {}
    for wheel in wheels:
        kinds: dict[str, Platform] = {}
        for platform in sorted(wheel.platforms, key=lambda each: each.version):
            name = _ANY if platform.family == "any" else platform.tag
            cpus = platform.arches if platform.family == "macos" else [platform.cpu_label]
            for cpu in cpus:
                kinds.setdefault(f"{platform.family} {cpu}" if cpu else name, platform)
        for slot, platform in kinds.items():
            slots.setdefault(slot, []).append((wheel, platform))
    return slots


def _compare_slot(
    slot: str,
    before: list[tuple[Distribution, Platform]],
    after: list[tuple[Distribution, Platform]],
    partial: bool,
) -> Iterator[Change]:
    for topic, noun, names_of in (("python", "Python", _python_names), ("variant", "builds", _build_names)):
        had, has = ({name for wheel, _ in side for name in names_of(wheel)} for side in (before, after))
        if partial:
            had &= has
        for effect, _, text in _sets(topic, noun, had, has):
            yield Change(effect, topic, slot, None, text)
    seen = set()
    for wheel, platform in after:
        earlier, earlier_platform = _forerunner(wheel, platform, before)
        # Where one Python has wheels for several systems, users are bound by the oldest.
        tags = [_oldest_tag(wheel, side) for side in (before, after)] if not partial else [(), ()]
        promised = (tags[0] or earlier_platform.version, tags[1] or platform.version)
        needed = (real_floor(earlier.linkage, earlier_platform), real_floor(wheel.linkage, platform))
        arch = slot.rpartition(" ")[2]
        for difference in (
            *_floors(promised, needed, wheel, platform, arch),
            *_contents(earlier, wheel, arch),
        ):
            key = difference[:2] if difference[1] == "size" else difference
            if key not in seen:
                seen.add(key)
                yield Change(difference[0], difference[1], slot, wheel.name, difference[2])


def _forerunner(
    wheel: Distribution, platform: Platform, before: list[tuple[Distribution, Platform]]
) -> tuple[Distribution, Platform]:
    """The old wheel that is most like it, or else the one for the newest Python."""
    return max(
        before,
        key=lambda pair: (
            _build_names(pair[0]) == _build_names(wheel),
            not set(wheel.pythons).isdisjoint(pair[0].pythons),
            pair[1] == platform,
            pair[0].pythons[-1:],
        ),
    )


def _oldest_tag(wheel: Distribution, side: list[tuple[Distribution, Platform]]) -> VersionTuple:
    pythons = set(wheel.pythons)
    alike = (
        platform.version
        for other, platform in side
        if pythons.intersection(other.pythons) and _build_names(other) == _build_names(wheel)
    )
    return min(alike, default=())


def _build_names(wheel: Distribution) -> list[str]:
    """Its label, where it has one such as +cu126."""
    label = label_of_wheel(wheel.parts)
    return [label.label] if label else []


def _python_names(wheel: Distribution) -> list[str]:
    others = [tag for tag in wheel.parts.pythons if not tag.startswith(("cp3", "py3", "py2"))]
    horizon = NEWEST_KNOWN if len(wheel.pythons) > len(wheel.parts.pythons) else (4,)
    return [*(str(python) for python in wheel.pythons if (3, 5) <= python.version <= horizon), *others]


def _sets(
    topic: str, noun: str, had: set[str], has: set[str], worse: str = "dropped"
) -> Iterator[Difference]:
    for verb, names in (("dropped", had - has), ("added", has - had)):
        if names:
            effect: Effect = "change"
            if worse:
                effect = "loss" if verb == worse else "gain"
            yield effect, topic, f"{noun} {verb}: {join_words(sorted_unique(names), at_most=12)}"


def _floors(
    promised: tuple[VersionTuple, VersionTuple],
    needed: tuple[VersionTuple | None, VersionTuple | None],
    wheel: Distribution,
    platform: Platform,
    arch: str,
) -> Iterator[Difference]:
    system = _SYSTEM_NAMES.get(platform.family, platform.family)
    # A real need that stays within a tag's promise costs nobody more than the tag does.
    for subject, (before, after), harmless in (
        (f"the tag's {system} floor", promised, ()),
        (f"the real {system} need", needed, max(promised)),
    ):
        if before and after and platform.family == "macos":
            before, after = macos_version(before, arch), macos_version(after, arch)
        if before and after and before != after:
            effect: Effect = "gain"
            if after > before:
                effect = "loss" if after > harmless else "change"
            verb = "rises" if after > before else "falls"
            causes = _newer_than(wheel, before) if harmless and system == "glibc" else ()
            because = f", for {join_words(causes, at_most=3)}" if causes and after > before else ""
            yield (
                effect,
                "os",
                f"{subject} {verb} from {format_version(before)} to {format_version(after)}{because}",
            )


def _newer_than(wheel: Distribution, glibc: VersionTuple) -> tuple[str, ...]:
    return sorted_unique(
        each.file_name for each in wheel.native if versions_lacking(wheel.linkage, each, glibc)
    )


def _contents(old: Distribution, new: Distribution, arch: str) -> Iterator[Difference]:
    yield from _sets("variant", "variants", set(old.variant_labels), set(new.variant_labels))
    yield from gpu_differences(old, new, arch)
    yield from _sets("library", "outside libraries", _needed(old, new), _needed(new, old), worse="added")
    yield from _requirements(old, new)
    before, after = old.contents.file.size, new.contents.file.size
    if before and abs(after - before) > before / 100:
        effect: Effect = "loss" if abs(after - before) > before * _SIZE_TOLERANCE else "change"
        sizes = f"{format_size(before)} to {format_size(after)} ({(after - before) / before:+.0%})"
        yield effect, "size", f"the size goes from {sizes}"


def _needed(wheel: Distribution, other: Distribution) -> set[str]:
    """Its outside libraries, less those that merely come and go with a variant."""
    apart = {name for name, variant in wheel.variants.items() if variant.label not in other.variant_labels}
    groups = outside_libraries(wheel, leave_out=apart)
    return {name for group in groups if group.kind not in ("system", "python") for name in group.libraries}


def _requirements(old: Distribution, new: Distribution) -> Iterator[Difference]:
    had, has = declarations(old), declarations(new)
    by_subject: dict[str, tuple[list[str], list[str]]] = {}
    extras = set()
    for line in sorted_unique(had ^ has):
        field, _, value = line.partition(": ")
        name = requirement_name(value) if field == "Requires-Dist" else ""
        if name and re.search(r"\bextra\b", value.partition(";")[2]):
            extras.add(name)
        else:
            by_subject.setdefault(f"{field} {name}", ([], []))[line in has].append(value)
    for subject, (before, after) in by_subject.items():
        field, was, now = subject.partition(" ")[0], join_words(before), join_words(after)
        if was and now:
            how = f"goes from {was} to {now}"
        elif was:
            how = f"loses {was}"
        else:
            how = f"gains {now}"
        yield "change", "requirement", f"{field} {how}"
    if extras:
        yield "change", "requirement", f"extras change in {join_words(sorted_unique(extras), at_most=8)}"
