"""Whether the files make one whole release."""

from collections import Counter
from collections.abc import Iterator

from wheelaudit.distribution import Distribution
from wheelaudit.findings import Severity
from wheelaudit.metadata.filenames import version_of
from wheelaudit.names import matches
from wheelaudit.release.declarations import declarations
from wheelaudit.release.model import Release
from wheelaudit.report import stack_words
from wheelaudit.rules.faults import NAMES, Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.words import join_words, sorted_unique

_COMPARED = ("requires_dist", "provides_extra", "requires_python")
_TARGET_SEVERITIES: dict[str, Severity] = {
    "no": "error",
    "partial": "warning",
    "unknown": "warning",
    "jit": "note",
}


@release_rule("release-incomplete", "error")
def release_incomplete(release: Release) -> Iterator[Fault]:
    """No wheel matches an `expect` block.

    A build job failed, or its artifact was not downloaded. `--partial` skips this, for a job that sees only
    some of the wheels.
    """
    if release.partial or not release.wheels:
        return
    names = [wheel.name for wheel in release.wheels if wheel.contents.is_wheel]
    patterns = dict.fromkeys(pattern for block in release.settings.expect for pattern in block.wheel)
    for pattern in patterns:
        if not any(matches(name, pattern) for name in names):
            remedy = "add the missing wheel, or pass --partial if this job sees only some of them"
            yield Fault(f"no wheel matches {pattern}", remedy)


@release_rule("release-mixed", "warning")
def release_mixed(release: Release) -> Iterator[Fault]:
    """The files hold two versions of one project, or two wheels that installers cannot choose between.

    Usually an earlier build was left in the folder. Two different files of the same name are an error.
    """
    remedy = "empty the folder before building"
    versions: dict[str, dict[object, str]] = {}
    by_tag: dict[object, set[str]] = {}
    for wheel in release.wheels:
        parts = wheel.parts
        if version := version_of(parts.version):
            # 1.0+cpu and 1.0+cu126 are builds of one version.
            versions.setdefault(wheel.project, {})[version_of(version.public)] = version.public
            for tag in parts.tags:
                slot = (wheel.project, version, parts.build, parts.variant_label, tag)
                by_tag.setdefault(slot, set()).add(wheel.name)
    for project, found in versions.items():
        if len(found) > 1:
            yield Fault(f"{project} is here in versions {join_words(sorted_unique(found.values()))}", remedy)
    for names in dict.fromkeys(sorted_unique(names) for names in by_tag.values() if len(names) > 1):
        yield Fault(f"{join_words(names)} share a tag, so installers may pick either", remedy)
    distinct = {(file.name, file.sha256) for file in release.files}
    for name, count in Counter(name for name, _ in distinct).items():
        if count > 1 and release.wheels:
            message = f"{count} different files have this name"
            yield Fault(message, "keep one of them", severity="error", file=name)


@release_rule("release-metadata-differs", "warning")
def release_metadata_differs(release: Release) -> Iterator[Fault]:
    """Wheels of one version declare different requirements, extras or Requires-Python.

    Lock files read one wheel's metadata and apply it to every platform. Use environment markers instead.
    """
    groups: dict[object, list[Distribution]] = {}
    for wheel in release.wheels:
        if wheel.contents.is_wheel and wheel.contents.info.metadata:
            groups.setdefault((wheel.project, version_of(wheel.parts.version)), []).append(wheel)
    for wheels in groups.values():
        spelled = {str([wheel.fields.get(key) for key in _COMPARED]) for wheel in wheels}
        declared = {wheel.name: declarations(wheel) for wheel in wheels} if len(spelled) > 1 else {}
        if len(set(declared.values())) > 1:
            shared = frozenset.intersection(*declared.values())
            message = f"the wheels of {wheels[0].project} {wheels[0].parts.version} differ in their metadata"
            for name, lines in declared.items():
                own = sorted_unique(lines - shared)
                detail = f"also has {join_words(own)}" if own else "has only the shared lines"
                yield Fault(message, "declare the same everywhere, with environment markers", name, detail)


@release_rule("target-not-covered", "error")
def target_not_covered(release: Release) -> Iterator[Fault]:
    """A combination in a `target` block gets no wheel, or one that cannot run there.

    The answers are those of `wheelaudit matrix`: "no" is an error, "partial" and "unknown" are warnings, and
    "jit" is noted. `--partial` skips this.
    """
    for row in release.matrix or ():
        if row.answer != "yes":
            setup = (f"Python {row.python}", row.gpu, *stack_words(row))
            yield Fault(
                f"the answer is {row.answer!r} on {row.platform} for {NAMES}: {row.reason}",
                "build for it, or take it out of the target block",
                names=(" + ".join(filter(None, setup)),),
                severity=_TARGET_SEVERITIES[row.answer],
                file=row.file,
            )


@release_rule("release-regression", "warning", needs="baseline")
def release_regression(release: Release) -> Iterator[Fault]:
    """Users lose something that the baseline gave them.

    A platform, Python, variant or GPU is dropped, the oldest supported system rises, a new outside library is
    needed, or the size moves by more than 25%. It needs `--baseline`.
    """
    for change in release.changes or ():
        if change.effect == "loss":
            where = f" on {change.platform}" if change.topic == "python" else ""
            remedy = "if that is meant, say so in the release notes"
            yield Fault(f"against the baseline{where}, {change.text}", remedy, file=change.file)


@release_rule("unused-waiver", "warning")
def unused_waiver(release: Release) -> Iterator[Fault]:
    """A waiver matched nothing.

    The fault is gone, and the waiver would hide its return. `--partial` skips this.
    """
    if release.partial or not release.wheels:
        return
    for waiver in release.unused_waivers:
        scope = "".join(
            f" in {each}" for each in (join_words(waiver.member), join_words(waiver.wheel)) if each
        )
        yield Fault(f"the waiver of {waiver.rule}{scope} matched nothing", "remove it from the settings")
