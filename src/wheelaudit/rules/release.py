"""Whether the files make one whole release."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from wheelaudit.distribution import Distribution
from wheelaudit.failures import NAMES
from wheelaudit.findings import Severity
from wheelaudit.gpu.changes import VARIANTS_DROPPED
from wheelaudit.metadata.filenames import version_of
from wheelaudit.names import GlobSet
from wheelaudit.release.changes import declarations, machines_in
from wheelaudit.release.model import Release
from wheelaudit.report import Change, Subject, stack_words
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.rules.variants import absent_variants
from wheelaudit.words import join_words, sorted_unique

_EMPTY_THE_FOLDER = "empty the folder before building"
_COMPARED_FIELDS = ("requires_dist", "provides_extra", "requires_python")
# Other rules report these losses.
_OTHER_TOPICS = ("package", "module", "data", "upgrade", "successor", "startup")
_TARGET_SEVERITIES: dict[str, Severity] = {
    "no": "error",
    "partial": "warning",
    "unknown": "warning",
    "jit": "note",
}


def _expects_wheels(release: Release) -> bool:
    return bool(release.settings.expect) and not release.partial


def _has_targets(release: Release) -> bool:
    return release.matrix is not None


@release_rule("release-incomplete", "error", has_work=_expects_wheels)
def release_incomplete(release: Release) -> Iterator[Fault]:
    """No wheel, or no sdist, matches an `expect` block.

    A build job failed, or its artifact was not downloaded. `--partial` skips this, for a job that sees only
    some of the wheels.
    """
    if not _expects_wheels(release):
        return
    blocks = release.settings.expect
    for kind, expected in (
        ("wheel", dict.fromkeys(glob for block in blocks for glob in block.wheel)),
        ("sdist", dict.fromkeys(glob for block in blocks for glob in block.sdist)),
    ):
        globs = GlobSet(expected)
        files = [file for file in release.wheels if file.contents.kind == kind]
        matched = {glob for file in files for glob in globs.matching(file.name)}
        for glob in expected:
            if glob not in matched:
                yield Fault(
                    message=f"no {kind} matches {glob}",
                    remedy=f"add the missing {kind}, pass --partial if this job sees only some of the files, "
                    "or run `wheelaudit init` again if it was dropped on purpose",
                )


@release_rule("version-unexpected", "error", serves="version")
def version_unexpected(release: Release) -> Iterator[Fault]:
    """A file has another version than `--expect-version`, or the version 0.0.0.

    The option takes a version or a tag, such as `v1.2` or `demo-1.2`, and admits local versions such as
    `1.2+cu126`. The version 0.0.0 is a warning: it is what a build gives when it finds no version.
    """
    expected = release.expected_version
    for file in release.wheels:
        version = None if file.is_installed else version_of(file.parts.version)
        if version is None:
            continue
        if expected is not None and expected not in (version, version_of(version.public)):
            yield Fault(
                message=f"{file.project} has the version {version}, not {expected}",
                remedy="build the tagged commit in an empty folder, and check where the version is set",
                file=file.name,
                of_release=True,
            )
        elif expected is None and not any(version.release) and not version.pre and not version.dev:
            yield Fault(
                message=f"{file.project} has the version {version}, which a build gives when it finds none",
                remedy="set the version; if it comes from a tag, check out the tags too (fetch-depth: 0)",
                severity="warning",
                file=file.name,
                of_release=True,
            )


@release_rule("release-mixed", "warning")
def release_mixed(release: Release) -> Iterator[Fault]:
    """The files hold two versions of one project, or two wheels that installers cannot choose between.

    Usually an earlier build was left in the folder. Two different files of the same name are an error.
    """
    yield from _mixed_versions(release.wheels)
    yield from _shared_tags(release.wheels)
    distinct_files = dict.fromkeys((file.name, file.sha256) for file in release.files)
    for name, count in Counter(name for name, _ in distinct_files).items():
        if count > 1:
            yield Fault(
                message=f"{count} different files have this name",
                remedy="keep one of them",
                severity="error",
                file=name,
            )


def _mixed_versions(wheels: Sequence[Distribution]) -> Iterator[Fault]:
    versions: dict[str, dict[object, str]] = {}
    for wheel in wheels:
        if version := version_of(wheel.parts.version):
            # 1.0+cpu and 1.0+cu126 are builds of one version, and 1.0.0 is another spelling of it.
            versions.setdefault(wheel.project, {})[version_of(version.public)] = version.public
    for project, spellings in versions.items():
        if len(spellings) > 1:
            message = f"{project} is here in versions {join_words(sorted_unique(spellings.values()))}"
            yield Fault(message=message, remedy=_EMPTY_THE_FOLDER)


def _shared_tags(wheels: Sequence[Distribution]) -> Iterator[Fault]:
    candidates: dict[object, set[str]] = {}
    for wheel in wheels:
        parts = wheel.parts
        if version := version_of(parts.version):
            for tag in parts.tags:
                what_installers_compare = (wheel.project, version, parts.build, parts.variant_label, tag)
                candidates.setdefault(what_installers_compare, set()).add(wheel.name)
    rivals = [sorted_unique(names) for names in candidates.values() if len(names) > 1]
    for names in dict.fromkeys(rivals):
        message = f"{join_words(names)} share a tag, so installers may pick either"
        yield Fault(message=message, remedy=_EMPTY_THE_FOLDER)


@release_rule("release-metadata-differs", "warning")
def release_metadata_differs(release: Release) -> Iterator[Fault]:
    """Wheels of one version declare different requirements, extras or Requires-Python.

    Lock files read one wheel's metadata and apply it to every platform. Use environment markers instead.
    """
    by_version: dict[object, list[Distribution]] = {}
    for wheel in release.wheels:
        if wheel.contents.is_wheel and wheel.contents.info.metadata:
            by_version.setdefault((wheel.project, version_of(wheel.parts.version)), []).append(wheel)
    for wheels in by_version.values():
        if not _spelled_alike(wheels):  # Only then is it worth parsing the lines.
            yield from _differing_declarations(wheels)


def _spelled_alike(wheels: Sequence[Distribution]) -> bool:
    first, *others = wheels
    return all(other.fields.get(key) == first.fields.get(key) for other in others for key in _COMPARED_FIELDS)


def _differing_declarations(wheels: Sequence[Distribution]) -> Iterator[Fault]:
    declared = {wheel.name: declarations(wheel) for wheel in wheels}
    if len(set(declared.values())) == 1:
        return
    shared = frozenset.intersection(*declared.values())
    first = wheels[0]
    for name, lines in declared.items():
        extra_lines = sorted_unique(lines - shared)
        yield Fault(
            message=f"the wheels of {first.project} {first.parts.version} differ in their metadata",
            remedy="declare the same everywhere, with environment markers",
            member=name,
            detail=f"also has {join_words(extra_lines)}" if extra_lines else "has only the shared lines",
        )


@release_rule("target-not-covered", "error", has_work=_has_targets)
def target_not_covered(release: Release) -> Iterator[Fault]:
    """A combination in a `target` block gets no wheel, or one that cannot run there.

    The answers are those of `wheelaudit matrix`: "no" is an error, "partial" and "unknown" are warnings, and
    "jit" is noted. `--partial` skips this.
    """
    for row in release.matrix or ():
        if row.answer == "yes":
            continue
        machine = [f"Python {row.python}"]
        if row.gpu:
            machine.append(row.gpu)
        machine += stack_words(row)
        yield Fault(
            message=f"the answer is {row.answer!r} on {row.platform} for {NAMES}: {row.reason}",
            remedy="build for it, or take it out of the target block",
            names=(" + ".join(machine),),
            severity=_TARGET_SEVERITIES[row.answer],
            file=row.file,
        )


@release_rule("release-regression", "warning", needs="baseline")
def release_regression(release: Release) -> Iterator[Fault]:
    """Users lose something that the baseline gave them.

    A platform, Python, variant, GPU, script, entry point, extra, licence file or the sdist is dropped, the oldest
    supported system rises, a new outside library is needed, a requirement loses its marker, the size moves by more
    than 25%, or the version is not above the baseline's. It needs `--baseline`.

    Each change is stated once for the release, and lists what it is about, such as `cuda117`. A waiver with that
    as its `member` waives it alone.
    """
    changes = [change for change in release.changes or () if change.topic not in _OTHER_TOPICS]
    remedy = "if a change is meant, say so in the release notes, and waive it with its name as `member`"
    missing = {
        (wheel.name, label)
        for wheel in release.wheels
        if release.settings.enables("variant-missing")
        for label in absent_variants(wheel)
    }
    for loss in losses(release, changes):
        is_missing_variant = (loss.change.file, loss.subject.name) in missing
        if not (is_missing_variant and loss.wording == VARIANTS_DROPPED):
            yield loss.fault(remedy)


class Loss(NamedTuple):
    """One subject of a change for the worse."""

    change: Change
    subject: Subject
    where: str = ""  # The platforms that it concerns, unless that is all of them.

    @property
    def wording(self) -> str:
        return self.change.wording or self.change.text

    def fault(self, remedy: str, severity: Severity | None = None) -> Fault:
        return Fault(
            message=f"against the baseline, {self.wording}",
            remedy=remedy,
            member=self.subject.name,
            detail=f"{self.subject.detail} {self.where}".strip(),
            names=(self.subject.label or self.subject.name,),
            severity=severity,
            file=self.change.file,
            of_release=True,
        )


def losses(release: Release, changes: Sequence[Change]) -> Iterator[Loss]:
    found = [
        Loss(change, subject) for change in changes if change.effect == "loss" for subject in change.subjects
    ]
    concerned: dict[tuple[str, Subject], set[str]] = {}
    for loss in found:
        if loss.change.platform and loss.change.topic != "platform":
            concerned.setdefault((loss.wording, loss.subject), set()).add(loss.change.platform)
    machines = machines_in(release.wheels)
    everywhere = machines & machines_in(release.baseline) or machines  # A new platform has nothing to lose.
    for loss in found:
        platforms = concerned.get((loss.wording, loss.subject), everywhere)
        where = "" if platforms >= everywhere else f"on {join_words(sorted_unique(platforms))}"
        yield loss._replace(where=where)


@release_rule("unused-waiver", "warning")
def unused_waiver(release: Release) -> Iterator[Fault]:
    """A waiver matched nothing.

    The fault is gone, and the waiver would hide its return. `--partial` skips this.
    """
    if release.partial:
        return
    for waiver in release.unused_waivers:
        scope = ""
        if waiver.member:
            scope += f" in {join_words(waiver.member)}"
        if waiver.wheel:
            scope += f" in {join_words(waiver.wheel)}"
        yield Fault(
            message=f"the waiver of {waiver.rule}{scope} matched nothing",
            remedy="remove it from the settings",
        )
