"""What users lose and gain from one release to the next."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.gpu.variants import label_of_wheel
from wheelaudit.linking.floors import real_floor
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import NEWEST_KNOWN
from wheelaudit.release.declarations import declaration_differences
from wheelaudit.release.difference import Difference, Effect, set_differences
from wheelaudit.release.file_changes import file_differences
from wheelaudit.release.floor_changes import Floors, floor_differences
from wheelaudit.release.gpu_changes import gpu_differences
from wheelaudit.release.inspection import outside_libraries
from wheelaudit.report import Change
from wheelaudit.sizes import format_size
from wheelaudit.words import VersionTuple, sorted_unique

_ANY_PLATFORM = "any platform"
_OLDEST_PYTHON_SHOWN = (3, 5)
_CPYTHON_TAG_PREFIXES = ("cp3", "py3", "py2")
_SMALLEST_SIZE_CHANGE = 0.01
_SIZE_TOLERANCE = 0.25


class _Build(NamedTuple):
    """A wheel, with its oldest tag for one kind of machine."""

    wheel: Distribution
    platform: Platform


def compare(old: Sequence[Distribution], new: Sequence[Distribution], partial: bool = False) -> list[Change]:
    """With `partial`, platforms and Pythons that `new` lacks are not taken as dropped."""
    shared_projects = {wheel.project for wheel in old} & {wheel.project for wheel in new}
    if not shared_projects:
        # The user compares a renamed project with its forerunner.
        return list(_compare_project(old, new, partial))

    changes: list[Change] = []
    for project in sorted(shared_projects):
        old_wheels = [wheel for wheel in old if wheel.project == project]
        new_wheels = [wheel for wheel in new if wheel.project == project]
        changes += _compare_project(old_wheels, new_wheels, partial)
    return changes


def _compare_project(
    old: Iterable[Distribution], new: Iterable[Distribution], partial: bool
) -> Iterator[Change]:
    before, after = _builds_by_machine(old), _builds_by_machine(new)
    for machine in sorted_unique([*before, *after]):
        if machine not in after:
            if _ANY_PLATFORM not in after and not partial:
                text = f"{machine} no longer has a wheel"
                yield Change(effect="loss", topic="platform", platform=machine, file=None, text=text)
            continue

        earlier_builds = before.get(machine) or before.get(_ANY_PLATFORM)
        if earlier_builds:
            yield from _compare_coverage(machine, earlier_builds, after[machine], partial)
            yield from _compare_builds(machine, earlier_builds, after[machine], partial)
        else:
            file = after[machine][0].wheel.name
            text = f"{machine} now has a wheel"
            yield Change(effect="gain", topic="platform", platform=machine, file=file, text=text)


def _builds_by_machine(wheels: Iterable[Distribution]) -> dict[str, list[_Build]]:
    """By kind of machine, such as 'manylinux x86_64', whatever its age."""
    builds: dict[str, list[_Build]] = {}
    for wheel in wheels:
        oldest_tags: dict[str, Platform] = {}
        for platform in sorted(wheel.platforms, key=lambda platform: platform.version):
            for machine in _machines(platform):
                oldest_tags.setdefault(machine, platform)
        for machine, platform in oldest_tags.items():
            builds.setdefault(machine, []).append(_Build(wheel, platform))
    return builds


def _machines(platform: Platform) -> list[str]:
    if platform.family == "macos":
        return [f"macos {cpu}" for cpu in platform.arches]
    if platform.cpu_label:
        return [f"{platform.family} {platform.cpu_label}"]
    if platform.family == "any":
        return [_ANY_PLATFORM]
    return [platform.tag]


def _compare_coverage(
    machine: str, before: list[_Build], after: list[_Build], partial: bool
) -> Iterator[Change]:
    """The Pythons and the labelled builds that a kind of machine has a wheel for."""

    def compare_names(
        topic: str, noun: str, names_of: Callable[[Distribution], set[str]]
    ) -> Iterator[Change]:
        had = {name for build in before for name in names_of(build.wheel)}
        has = {name for build in after for name in names_of(build.wheel)}
        if partial:
            had &= has
        for difference in set_differences(topic=topic, noun=noun, before=had, after=has):
            yield _as_change(difference, machine, file=None)

    yield from compare_names("python", "Python", _python_names)
    yield from compare_names("variant", "builds", _build_labels)


def _compare_builds(
    machine: str, before: list[_Build], after: list[_Build], partial: bool
) -> Iterator[Change]:
    """Each new wheel against its forerunner. What several wheels share is told once, for the first."""
    cpu = machine.rpartition(" ")[2]
    told: set[Difference] = set()
    for build in after:
        earlier = _forerunner(build, before)
        promised = Floors(earlier.platform.version, build.platform.version)
        if not partial:
            # Where one Python has wheels for several systems, users are bound by the oldest.
            promised = Floors(
                before=_oldest_promise(build.wheel, before) or promised.before,
                after=_oldest_promise(build.wheel, after) or promised.after,
            )
        needed = Floors(before=_real_need(earlier), after=_real_need(build))

        differences = [
            *floor_differences(build.wheel, build.platform, cpu, promised=promised, needed=needed),
            *_content_differences(earlier.wheel, build.wheel, cpu),
        ]
        for difference in differences:
            # Sizes differ a little from wheel to wheel, so one of them stands for the rest.
            gist = difference._replace(text="") if difference.topic == "size" else difference
            if gist not in told:
                told.add(gist)
                yield _as_change(difference, machine, file=build.wheel.name)


def _as_change(difference: Difference, machine: str, *, file: str | None) -> Change:
    return Change(
        effect=difference.effect, topic=difference.topic, platform=machine, file=file, text=difference.text
    )


def _forerunner(build: _Build, before: list[_Build]) -> _Build:
    """The old wheel that is most like it, or else the one for the newest Python."""

    def likeness(earlier: _Build) -> tuple[object, ...]:
        return (
            _build_labels(earlier.wheel) == _build_labels(build.wheel),
            _share_a_python(earlier.wheel, build.wheel),
            earlier.platform == build.platform,
            earlier.wheel.pythons[-1:],
        )

    return max(before, key=likeness)


def _oldest_promise(wheel: Distribution, builds: list[_Build]) -> VersionTuple:
    """The oldest system version in the tags of the builds that could stand in for this wheel."""
    versions = []
    for build in builds:
        if _share_a_python(build.wheel, wheel) and _build_labels(build.wheel) == _build_labels(wheel):
            versions.append(build.platform.version)
    return min(versions, default=())


def _real_need(build: _Build) -> VersionTuple:
    return real_floor(build.wheel.linkage, build.platform) or ()


def _share_a_python(wheel: Distribution, other: Distribution) -> bool:
    return not set(wheel.pythons).isdisjoint(other.pythons)


def _build_labels(wheel: Distribution) -> set[str]:
    """Its label, where it has one such as +cu126."""
    variant = label_of_wheel(wheel.parts)
    return {variant.label} if variant else set()


def _python_names(wheel: Distribution) -> set[str]:
    """Such as '3.13t' for CPython, and the tag itself for other interpreters."""
    names = {tag for tag in wheel.parts.pythons if not tag.startswith(_CPYTHON_TAG_PREFIXES)}
    is_open_ended = len(wheel.pythons) > len(wheel.parts.pythons)
    for python in wheel.pythons:
        if python.version < _OLDEST_PYTHON_SHOWN or (is_open_ended and python.version > NEWEST_KNOWN):
            continue
        names.add(str(python))
    return names


def _content_differences(old: Distribution, new: Distribution, cpu: str) -> Iterator[Difference]:
    yield from set_differences(
        topic="variant", noun="variants", before=set(old.variant_labels), after=set(new.variant_labels)
    )
    yield from gpu_differences(old, new, cpu)
    yield from set_differences(
        topic="library",
        noun="outside libraries",
        before=_outside_libraries(old, compared_with=new),
        after=_outside_libraries(new, compared_with=old),
        more_is_better=False,
    )
    yield from file_differences(old, new)
    yield from declaration_differences(old, new)
    yield from _size_differences(old.contents.file.size, new.contents.file.size)


def _outside_libraries(wheel: Distribution, *, compared_with: Distribution) -> set[str]:
    """Less those that merely come and go with a variant."""
    unshared_variants = {
        member
        for member, variant in wheel.variants.items()
        if variant.label not in compared_with.variant_labels
    }
    libraries: set[str] = set()
    for group in outside_libraries(wheel, leave_out=unshared_variants):
        if group.kind not in ("system", "python"):
            libraries.update(group.libraries)
    return libraries


def _size_differences(before: int, after: int) -> Iterator[Difference]:
    if not before:
        return
    growth = (after - before) / before
    if abs(growth) > _SMALLEST_SIZE_CHANGE:
        effect: Effect = "loss" if abs(growth) > _SIZE_TOLERANCE else "change"
        text = f"the size goes from {format_size(before)} to {format_size(after)} ({growth:+.0%})"
        yield Difference(effect, "size", text)
