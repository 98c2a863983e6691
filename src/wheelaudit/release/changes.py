"""What users lose and gain from one release to the next."""

import copy
import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence, Set
from typing import NamedTuple

from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from wheelaudit.audit import Audit
from wheelaudit.distribution import Distribution
from wheelaudit.environment.choosing import machines_of
from wheelaudit.failures import NAMES
from wheelaudit.gpu.changes import gpu_differences
from wheelaudit.inspection import bundled_libraries, license_files, outside_libraries
from wheelaudit.linking.floors import macos_version, real_floor, versions_lacking
from wheelaudit.metadata.filenames import version_of
from wheelaudit.metadata.requirements import extras_named, parse_requirement, parse_requirements
from wheelaudit.metadata.secrets import redacted
from wheelaudit.metadata.variants import label_of_wheel
from wheelaudit.names import base_name
from wheelaudit.policy.platforms import Platform
from wheelaudit.policy.pythons import NEWEST_KNOWN
from wheelaudit.release.file_changes import file_differences
from wheelaudit.release.packages import dependencies_at_hand, script_names, startup_files
from wheelaudit.report import Change, Difference, Effect, Subject
from wheelaudit.words import VersionTuple, format_size, format_version, join_words, sorted_unique

_SYSTEM_NAMES = {"manylinux": "glibc", "linux": "glibc", "musllinux": "musl", "macos": "macOS"}
_MOST_CAUSES_SHOWN = 3

_REQUIRES_DIST = "Requires-Dist"
_MOST_EXTRAS_SHOWN = 8

_ANY_PLATFORM = "any platform"
_OLDEST_PYTHON_SHOWN = (3, 5)
_CPYTHON_TAG_PREFIXES = ("cp3", "py3", "py2")
_SMALLEST_SIZE_CHANGE = 0.01
_SIZE_TOLERANCE = 0.25

_MOST_NAMES_SHOWN = 12
_DEVELOPMENT_EXTRA = re.compile(
    r"(?:.*-)?(?:dev(?:el|elop|elopment)?|test(?:s|ing)?|docs?|lint(?:ing)?|ci|mypy)(?:-.*)?"
)


class Floors(NamedTuple):
    """The oldest system version in the old release and in the new. Empty where there is none."""

    before: VersionTuple
    after: VersionTuple

    @property
    def moved(self) -> bool:
        return bool(self.before and self.after and self.before != self.after)

    @property
    def rose(self) -> bool:
        return self.after > self.before

    def describe(self) -> str:
        verb = "rises" if self.rose else "falls"
        return f"{verb} from {format_version(self.before)} to {format_version(self.after)}"


def floor_differences(
    audit: Audit, platform: Platform, cpu: str, *, promised: Floors, needed: Floors
) -> Iterator[Difference]:
    """`promised` is what the tags say, and `needed` what the binaries really need."""
    system = _SYSTEM_NAMES.get(platform.family, platform.family)
    highest_promise = max(promised)
    if platform.family == "macos":
        promised, needed = _on_macos(promised, cpu), _on_macos(needed, cpu)

    subjects = (Subject(system),)
    if promised.moved:
        effect: Effect = "loss" if promised.rose else "gain"
        yield Difference(effect, "os", f"the tag's {system} floor {promised.describe()}", subjects)
    if not needed.moved:
        return

    text = f"the real {system} need {needed.describe()}"
    if not needed.rose:
        yield Difference("gain", "os", text)
        return
    if highest_promise and system == "glibc" and (causes := _needing_more_than(audit, needed.before)):
        text += f", for {join_words(causes, at_most=_MOST_CAUSES_SHOWN)}"
    # A real need that stays within a tag's promise costs nobody more than the tag does.
    yield Difference("loss" if needed.after > highest_promise else "change", "os", text, subjects)


def _on_macos(floors: Floors, cpu: str) -> Floors:
    if not floors.before or not floors.after:
        return floors
    return Floors(macos_version(floors.before, cpu), macos_version(floors.after, cpu))


def _needing_more_than(audit: Audit, glibc: VersionTuple) -> tuple[str, ...]:
    return sorted_unique(
        library.file_name
        for library in audit.distribution.native
        if versions_lacking(audit.linkage, library, glibc)
    )


class _Field(NamedTuple):
    """What an old and a new line must share to be told as one change."""

    field: str
    project: str | None = None


def declarations(wheel: Distribution) -> frozenset[str]:
    """Its metadata lines, such as 'Requires-Dist: numpy>=2', each in one canonical spelling."""
    lines = set()
    for line in wheel.fields.get("requires_dist", ()):
        lines.add(f"{_REQUIRES_DIST}: {_canonical_requirement(line)}")
    for extra in wheel.fields.get("provides_extra", ()):
        lines.add(f"Provides-Extra: {canonicalize_name(extra)}")
    if requires_python := _canonical_specifiers(wheel.fields.get("requires_python", "")):
        lines.add(f"Requires-Python: {requires_python}")
    return frozenset(lines)


def declaration_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """Pairs the old and new lines about each project. The requirements of extras are only summed up."""
    had, has = declarations(old), declarations(new)
    if had == has:
        return
    yield from _extra_differences(old, new)
    unconditional = set()
    for marked in _lost_markers(old, new):
        unconditional.add(marked.name)
        text = f"the requirement {marked.name} has lost its marker, {marked.marker}"
        yield Difference("loss", "requirement", text, (Subject(marked.name),))

    removed: defaultdict[_Field, list[str]] = defaultdict(list)
    added: defaultdict[_Field, list[str]] = defaultdict(list)
    subjects = []
    projects_in_extras = set()
    for line in sorted_unique(had ^ has):
        field, _, value = line.partition(": ")
        requirement = parse_requirement(value) if field == _REQUIRES_DIST else None
        if field == "Provides-Extra":
            continue
        if requirement and _belongs_to_an_extra(requirement):
            projects_in_extras.add(requirement.name)
            continue
        subject = _Field(field, requirement.name if requirement else None)
        subjects.append(subject)
        if line in has:
            added[subject].append(value)
        else:
            removed[subject].append(value)

    for subject in dict.fromkeys(subjects):
        if subject.project not in unconditional:
            yield Difference("change", "requirement", _describe(subject, removed[subject], added[subject]))
    if projects_in_extras:
        projects = join_words(sorted_unique(projects_in_extras), at_most=_MOST_EXTRAS_SHOWN)
        yield Difference("change", "requirement", f"extras change in {projects}")


def _extra_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """Those for the project's own development are no loss to users."""
    had, has = ({*map(canonicalize_name, each.fields.get("provides_extra", ()))} for each in (old, new))
    for_development = set(filter(_DEVELOPMENT_EXTRA.fullmatch, had - has))
    yield from _set_differences(topic="extra", noun="extras", before=had - for_development, after=has)
    if for_development:
        yield Difference("change", "extra", f"extras dropped: {join_words(sorted_unique(for_development))}")


def _lost_markers(old: Distribution, new: Distribution) -> Iterator[Requirement]:
    """The old lines whose project is now required everywhere, also where it used not to be."""
    old_lines, new_lines = (parse_requirements(each.fields.get("requires_dist", ())) for each in (old, new))
    unconditional = {(line.name, *extras_named(line)) for line in new_lines if not _has_condition(line)}
    unconditional -= {(line.name, *extras_named(line)) for line in old_lines if not _has_condition(line)}
    for line in old_lines:
        key = (line.name, *extras_named(line))
        if key not in unconditional:
            continue
        unconditional.remove(key)
        extras = ["", *map(canonicalize_name, extras_named(line))]
        was_required = (
            any(
                each.name == line.name
                for extra in extras
                for each in old.requirements_on(*machine[:2], extra)
            )
            for machine in machines_of(new)
        )
        if "implementation" in str(line.marker) or not all(was_required):  # Those machines all have CPython.
            yield line


def _has_condition(line: Requirement) -> bool:
    """Other than an extra."""
    return line.marker is not None and not re.fullmatch(r'extra == "[^"]*"', str(line.marker))


def _describe(subject: _Field, removed: list[str], added: list[str]) -> str:
    if not added:
        return f"{subject.field} loses {join_words(removed)}"
    if not removed:
        return f"{subject.field} gains {join_words(added)}"
    return f"{subject.field} goes from {join_words(removed)} to {join_words(added)}"


def _belongs_to_an_extra(requirement: Requirement) -> bool:
    # packaging writes a marker with spaces around each variable, and quotes around each value.
    words = str(requirement.marker or "").split()
    return any(word.strip("()") == "extra" for word in words)


def _canonical_requirement(line: str) -> str:
    parsed = parse_requirement(line)
    if parsed is None:
        return line
    requirement = copy.copy(parsed)
    requirement.extras = {canonicalize_name(extra) for extra in parsed.extras}
    return str(requirement)


def _canonical_specifiers(text: str) -> str:
    """Works on the text, so that an invalid value can be compared too."""
    specifiers = text.replace(" ", "").split(",")
    return ",".join(sorted(specifier for specifier in specifiers if specifier))


class _Build(NamedTuple):
    """A wheel, with its oldest tag for one kind of machine."""

    audit: Audit
    platform: Platform

    @property
    def wheel(self) -> Distribution:
        return self.audit.distribution


def compare(old: Sequence[Audit], new: Sequence[Audit], partial: bool = False) -> list[Change]:
    """With `partial`, platforms and Pythons that `new` lacks are not taken as dropped."""
    shared_projects = {audit.distribution.project for audit in old} & {
        audit.distribution.project for audit in new
    }
    if not shared_projects:
        # The user compares a renamed project with its forerunner.
        return list(_compare_project(old, new, partial))

    changes: list[Change] = []
    for project in sorted(shared_projects):
        old_wheels = [audit for audit in old if audit.distribution.project == project]
        new_wheels = [audit for audit in new if audit.distribution.project == project]
        changes += _compare_project(old_wheels, new_wheels, partial)
    return changes


def _compare_project(old: Sequence[Audit], new: Sequence[Audit], partial: bool) -> Iterator[Change]:
    old_files, new_files = ([audit.distribution for audit in audits] for audits in (old, new))
    for difference in (
        *_version_differences(old_files, new_files),
        *_sdist_differences(old_files, new_files),
    ):
        if not partial or difference.topic != "sdist":
            yield _as_change(difference, None, file=None)

    before, after = _builds_by_machine(old), _builds_by_machine(new)
    for machine in sorted_unique([*before, *after]):
        if machine not in after:
            if _ANY_PLATFORM in after and _ANY_PLATFORM not in before:
                yield from _compare_builds(machine, before[machine], after[_ANY_PLATFORM], partial)
            elif _ANY_PLATFORM not in after and not partial:
                wording = f"there is no longer a wheel for {NAMES}"
                text = f"{machine} no longer has a wheel"
                yield Change("loss", "platform", machine, None, text, (Subject(machine),), wording)
            continue

        earlier_builds = before.get(machine) or before.get(_ANY_PLATFORM)
        if earlier_builds:
            fallbacks = after.get(_ANY_PLATFORM, [])
            yield from _compare_coverage(machine, earlier_builds, after[machine], fallbacks, partial)
            yield from _compare_builds(machine, earlier_builds, after[machine], partial)
        else:
            file = after[machine][0].wheel.name
            text = f"{machine} now has a wheel"
            yield Change(effect="gain", topic="platform", platform=machine, file=file, text=text)


def _version_differences(old: Sequence[Distribution], new: Sequence[Distribution]) -> Iterator[Difference]:
    """The same version is fine for the very same files, and for wheels that are added to a release."""
    if old[0].project != new[0].project:
        return
    had, has = ({version_of(file.parts.version.partition("+")[0]) for file in files} for files in (old, new))
    before, after = (max(filter(None, versions), default=None) for versions in (had, has))
    if before is None or after is None:
        return
    digests = {file.name: file.contents.file.sha256 for file in old}
    is_rebuilt = any(digests.get(file.name) not in (None, file.contents.file.sha256) for file in new)
    subjects = (Subject("version"),)
    if after < before:
        yield Difference("loss", "version", f"the version falls from {before} to {after}", subjects)
    elif after == before and is_rebuilt:
        yield Difference("loss", "version", f"the version is still {after}, but the files differ", subjects)


def _sdist_differences(old: Sequence[Distribution], new: Sequence[Distribution]) -> Iterator[Difference]:
    had, has = (any(file.contents.kind == "sdist" for file in files) for files in (old, new))
    if had and not has:
        yield Difference("loss", "sdist", "there is no longer an sdist", (Subject("sdist"),))
    elif has and not had:
        yield Difference("gain", "sdist", "there is now an sdist")


def _builds_by_machine(audits: Iterable[Audit]) -> dict[str, list[_Build]]:
    """By kind of machine, such as 'manylinux x86_64', whatever its age."""
    builds: dict[str, list[_Build]] = {}
    for audit in audits:
        oldest_tags: dict[str, Platform] = {}
        for platform in sorted(audit.distribution.platforms, key=lambda platform: platform.version):
            for machine in _machines(platform):
                oldest_tags.setdefault(machine, platform)
        for machine, platform in oldest_tags.items():
            builds.setdefault(machine, []).append(_Build(audit, platform))
    return builds


def machines_in(files: Iterable[Distribution]) -> set[str]:
    """As the changes name them."""
    machines = {machine for file in files for platform in file.platforms for machine in _machines(platform)}
    return machines - {_ANY_PLATFORM}


def _machines(platform: Platform) -> list[str]:
    if platform.family == "macos":
        return [f"macos {cpu}" for cpu in platform.arches]
    if platform.cpu_label:
        return [f"{platform.family} {platform.cpu_label}"]
    if platform.family == "any":
        return [_ANY_PLATFORM]
    return [platform.tag]


def _compare_coverage(
    machine: str, before: list[_Build], after: list[_Build], fallbacks: list[_Build], partial: bool
) -> Iterator[Change]:
    """The Pythons and the labelled builds that a kind of machine has a wheel for, if only a pure one."""

    def compare_names(
        topic: str, noun: str, names_of: Callable[[Distribution], set[str]]
    ) -> Iterator[Change]:
        had = {name for build in before for name in names_of(build.wheel)}
        has = {name for build in after for name in names_of(build.wheel)}
        has |= had & {name for build in fallbacks for name in names_of(build.wheel)}
        if partial:
            had &= has
        for difference in _set_differences(topic=topic, noun=noun, before=had, after=has):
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
            *floor_differences(build.audit, build.platform, cpu, promised=promised, needed=needed),
            *_content_differences(earlier.audit, build.audit, cpu),
        ]
        for difference in differences:
            # Sizes differ a little from wheel to wheel, so one of them stands for the rest.
            gist = difference._replace(text="", subjects=()) if difference.topic == "size" else difference
            if gist not in told:
                told.add(gist)
                yield _as_change(difference, machine, file=build.wheel.name)


def _as_change(difference: Difference, machine: str | None, *, file: str | None) -> Change:
    effect, topic, text, subjects, wording = difference
    return Change(effect, topic, machine, file, redacted(text), subjects, wording)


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
    return real_floor(build.audit.linkage, build.platform) or ()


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


def _content_differences(before: Audit, after: Audit, cpu: str) -> Iterator[Difference]:
    old, new = before.distribution, after.distribution
    yield from _set_differences(
        topic="variant", noun="variants", before=set(old.variant_labels), after=set(new.variant_labels)
    )
    yield from gpu_differences(old, new, cpu)
    yield from _set_differences(
        topic="library",
        noun="outside libraries",
        before=_outside_libraries(before, compared_with=new),
        after=_outside_libraries(after, compared_with=old),
        more_is_better=False,
    )
    yield from _bundled_differences(old, new)
    yield from file_differences(old, after)
    yield from _entry_point_differences(old, after)
    yield from _startup_differences(old, new)
    yield from _license_differences(old, new)
    yield from declaration_differences(old, new)
    yield from _size_differences(old.contents.file.size, new.contents.file.size)


def _outside_libraries(audit: Audit, *, compared_with: Distribution) -> set[str]:
    """Less those that merely come and go with a variant."""
    unshared_variants = {
        member
        for member, variant in audit.distribution.variants.items()
        if variant.label not in compared_with.variant_labels
    }
    libraries: set[str] = set()
    for group in outside_libraries(audit, leave_out=unshared_variants):
        if group.kind not in ("system", "python"):
            libraries.update(group.libraries)
    return libraries


def _bundled_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    had, has = ({library.name: library for library in bundled_libraries(each)} for each in (old, new))
    for difference in _set_differences(
        topic="bundled", noun="bundled libraries", before=set(had), after=set(has)
    ):
        yield difference._replace(effect="change")
    updates = [
        f"{name} {had[name].version} to {library.version}"
        for name, library in has.items()
        if name in had
        and had[name].version != library.version
        and had[name].version_source == library.version_source
    ]
    if updates:
        yield Difference(
            "change", "bundled", f"bundled libraries change: {join_words(updates, _MOST_NAMES_SHOWN)}"
        )


def _entry_point_differences(old: Distribution, audit: Audit) -> Iterator[Difference]:
    new = audit.distribution
    had_scripts, has_scripts = script_names(old), script_names(new)
    for dependency in dependencies_at_hand(audit) if had_scripts - has_scripts else ():
        had_scripts -= script_names(dependency) - has_scripts
    yield from _set_differences(topic="script", noun="scripts", before=had_scripts, after=has_scripts)

    had, has = (
        {f"{entry.group}:{entry.name}": entry for entry in each.contents.info.entry_points.entries}
        for each in (old, new)
    )
    yield from _set_differences(
        topic="entry-point",
        noun="entry points",
        before={name for name, entry in had.items() if not entry.is_script},
        after={name for name, entry in has.items() if not entry.is_script},
    )
    for name in sorted_unique(had.keys() & has.keys()):
        if (had[name].module, had[name].attribute) != (has[name].module, has[name].attribute):
            yield Difference(
                "change", "entry-point", f"{name} goes from {had[name].target} to {has[name].target}"
            )


def _startup_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """The code itself is never quoted."""
    before, after = startup_files(old), startup_files(new)
    for file in after:
        earlier = [each.code for each in before if each.hook == file.hook]
        if not earlier:
            yield Difference("loss", "startup", f"{file.member} now runs code whenever Python starts")
        elif file.code not in earlier:
            yield Difference("change", "startup", f"{file.member} runs other code whenever Python starts")
    for file in before:
        if all(each.hook != file.hook for each in after):
            yield Difference("change", "startup", f"{file.member} no longer runs code whenever Python starts")


def _license_differences(old: Distribution, new: Distribution) -> Iterator[Difference]:
    """Those in .dist-info. One that was moved, renamed or replaced is no loss."""
    before, after = license_files(old), license_files(new)
    had, has = (
        {
            base_name(member.name): member
            for member in files
            if member.name.startswith(f"{wheel.contents.info.folder}/")
        }
        for wheel, files in ((old, before), (new, after))
    )
    elsewhere = {member.sha256 for member in after}
    gone = {name for name in had.keys() - has.keys() if had[name].sha256 not in elsewhere}
    is_replaced = len(has.keys() - had.keys()) >= len(gone)
    for difference in _set_differences(
        topic="license", noun="licence files", before=set(had), after=set(has)
    ):
        is_loss = difference.effect == "loss" and not is_replaced
        yield difference if is_loss else difference._replace(effect="change")
    for name in sorted_unique(had.keys() & has.keys()):
        if old.contents.read_text(had[name]).split() != new.contents.read_text(has[name]).split():
            yield Difference("change", "license", f"the text of {name} changes")
    stated = [each.fields.get("license_expression") for each in (old, new)]
    if all(stated) and stated[0] != stated[1]:
        yield Difference("change", "license", f"the licence goes from {stated[0]} to {stated[1]}")


def _size_differences(before: int, after: int) -> Iterator[Difference]:
    if not before:
        return
    growth = (after - before) / before
    if abs(growth) > _SMALLEST_SIZE_CHANGE:
        effect: Effect = "loss" if abs(growth) > _SIZE_TOLERANCE else "change"
        sizes = f"from {format_size(before)} to {format_size(after)} ({growth:+.0%})"
        wording = f"the size {'grows' if growth > 0 else 'shrinks'} by more than {_SIZE_TOLERANCE:.0%}"
        yield Difference(effect, "size", f"the size goes {sizes}", (Subject("size", detail=sizes),), wording)


def _set_differences(
    *, topic: str, noun: str, before: Set[str], after: Set[str], more_is_better: bool = True
) -> Iterator[Difference]:
    """The names that were dropped, and then those that were added."""
    fewer: Effect = "loss" if more_is_better else "gain"
    more: Effect = "gain" if more_is_better else "loss"
    sides = [(fewer, "dropped", before - after), (more, "added", after - before)]
    for effect, verb, unordered in sides:
        if names := sorted_unique(unordered):
            text = f"{noun} {verb}: {join_words(names, at_most=_MOST_NAMES_SHOWN)}"
            yield Difference(
                effect, topic, text, tuple(map(Subject, names)), wording=f"{noun} {verb}: {NAMES}"
            )
