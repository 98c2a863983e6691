"""Whether these are the very bytes that were built, listed and attested."""

from collections import Counter
from collections.abc import Iterator

from wheelaudit.findings import Severity
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES, is_wheel_name
from wheelaudit.policy import pypi
from wheelaudit.provenance.attestations import attested_files, subject_fault
from wheelaudit.release.model import Release
from wheelaudit.report import TrailStep
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sizes import format_size

_DO_NOT_PUBLISH = "do not publish it: fetch it again from the job that built it, and find out what changed it"
_WRAPPING_ZIP = "GitHub's digest is that of the zip that wraps an artifact, not of the files inside"
_GATHER = "check the step that gathers the artifacts, and start it from an empty folder"
_ATTEST = "attest the final files, in the job that publishes them"
_TRAIL_FINDINGS: dict[str, tuple[str, str, Severity]] = {
    "differs": ("differ from what was built for this name and platform", _GATHER, "error"),
    "untraced": ("are in no artifact", "nothing, if the wheel's own job built or bundled it", "note"),
    "renamed": ("were renamed after the build", "nothing, if a repair tool ran", "note"),
    "patched": ("were patched after the build", "nothing, if a repair tool ran", "note"),
}


@release_rule("digest-mismatch", "error")
def digest_mismatch(release: Release) -> Iterator[Fault]:
    """A file's SHA-256 or size differs from the listing.

    It is not the file that was built or audited. Sizes from a pasted artifact table are compared within their
    rounding.
    """
    if not release.listing:
        return
    for file, row in release.listing.pairs:
        if row.sha256 and row.sha256 != file.sha256:
            message = f"its SHA-256 is {file.sha256}, but {row.source} says {row.sha256}"
            yield Fault(message, _DO_NOT_PUBLISH, file=file.name)
        elif row.sizes and not row.sizes[0] <= file.size <= row.sizes[1]:
            least, most = row.sizes
            stated = f"{least:,} bytes" if least == most else format_size((least + most) / 2)
            message = f"it has {file.size:,} bytes, but {row.source} says {stated}"
            yield Fault(message, _DO_NOT_PUBLISH, file=file.name)


@release_rule("digest-missing", "error")
def digest_missing(release: Release) -> Iterator[Fault]:
    """A file is not in the listing, or a listed file is not here.

    An artifact that is here only as an unpacked folder cannot be confirmed, because GitHub hashes the zip around
    it. With `--partial`, listed files may be absent.
    """
    listing = release.listing
    if not listing:
        return
    rows = [*(row for _, row in listing.pairs), *listing.absent, *listing.unpacked]
    only_artifacts = all(row.is_artifact for row in rows)
    for file in listing.unlisted:
        if only_artifacts and file.name.lower().endswith((".whl", ".tar.gz")):
            remedy = "download the artifacts' zips, and give their folder to `check --artifacts`"
            yield Fault(f"it is not in the listing: {_WRAPPING_ZIP}", remedy, file=file.name)
        else:
            yield Fault("it is not in the listing", "remove it, or audit it with the others", file=file.name)
    for file, row in listing.pairs:
        if not row.sha256:
            remedy = "upload it with actions/upload-artifact v4 or later"
            yield Fault(f"{row.source} has no digest for it", remedy, file=file.name)
    for row in listing.unpacked:
        remedy = "download the zip itself: gh api repos/OWNER/REPO/actions/artifacts/ID/zip"
        message = f"cannot be confirmed from an unpacked folder: {_WRAPPING_ZIP}"
        yield Fault(message, remedy, row.name, noun="artifact")
    if release.partial:
        return
    for row in listing.absent:
        remedy = "fetch it, or pass --partial if this job sees only some of the files"
        noun = "artifact" if row.is_artifact else "file"
        yield Fault("are listed but not here", remedy, row.name, row.source, noun)


@release_rule("artifact-mismatch", "error")
def artifact_mismatch(release: Release) -> Iterator[Fault]:
    """A wheel or library is not the one that its build job made, or a built library reached no wheel.

    Libraries are matched by name and platform. One that a repair tool renamed or patched is recognised by its
    build id and its code, and only noted, as is one that is in no artifact. It needs `--artifacts`.
    """
    for artifact in release.artifacts:
        for problem in artifact.problems:
            yield Fault("cannot be read", "download it again", artifact.name, str(problem), "artifact")
    if release.trail is not None and not any(step.artifact for step in release.trail):
        message = "no wheel or library could be traced to these artifacts"
        yield Fault(message, "give --artifacts the folder of the build jobs' artifacts", severity="warning")
    for step in release.trail or ():
        yield from _trail_faults(step)


def _trail_faults(step: TrailStep) -> Iterator[Fault]:
    if step.status == "dropped":
        if is_wheel_name(step.member or ""):
            yield Fault(
                "are not in the release", _GATHER, step.artifact, noun="built wheel", severity="warning"
            )
        else:
            yield Fault("are in no wheel", _GATHER, step.artifact, noun="built library", severity="error")
    elif step.member is None:
        if step.status == "differs":
            yield Fault(f"it differs from the artifact {step.artifact}", _DO_NOT_PUBLISH, file=step.file)
        elif step.status == "untraced":
            yield Fault("it is in no artifact", _GATHER, severity="warning", file=step.file)
    elif step.status != "same":
        message, remedy, severity = _TRAIL_FINDINGS[step.status]
        origin = f"{step.detail}: {step.artifact}" if step.detail else step.artifact or ""
        yield Fault(message, remedy, step.member, origin, "library", severity=severity, file=step.file)


@release_rule("attestation-mismatch", "error")
def attestation_mismatch(release: Release) -> Iterator[Fault]:
    """An attestation is malformed or names other bytes, or its signature fails.

    The subject's name and digest are always compared. The signature is verified only with `--repository` and
    the `attestations` extra, and a note says when it was not. Every file needs one with `--repository`, or
    where `verify` has nothing else to compare it with.
    """
    kinds: Counter[tuple[str, str]] = Counter()
    for attestation, file in attested_files(release.attestations, release.files):
        name = attestation.name
        if not file:
            if not release.partial:
                yield Fault(
                    "have no file beside them", "remove it, or add its file", name, noun="attestation"
                )
            continue
        kinds[file.name, attestation.predicate] += 1
        fault = attestation.fault or subject_fault(attestation, file) or attestation.signature_fault
        if not fault and not pypi.ATTESTATION_TYPES.fullmatch(attestation.predicate):
            fault = f"PyPI does not know its type, {attestation.predicate}"
        if not fault and kinds[file.name, attestation.predicate] > 1:
            fault = "PyPI takes one attestation of each type"
        if fault:
            yield Fault("do not vouch for this file", _ATTEST, name, fault, "attestation", file=file.name)
        elif not attestation.verified_for:
            message = "match this file's digest, but the signature was not checked"
            advice = "install wheelaudit[attestations] and pass --repository"
            yield Fault(message, advice, name, noun="attestation", severity="note", file=file.name)
    if release.settings.repository or release.attestations:
        yield from _unattested(release, attested={name for name, _ in kinds})


def _unattested(release: Release, attested: set[str]) -> Iterator[Fault]:
    sole_evidence = not (release.wheels or release.listing or release.index)
    severity: Severity = "error" if release.settings.repository or sole_evidence else "warning"
    for file in release.files:
        if file.name not in attested and (sole_evidence or file.name.lower().endswith(DISTRIBUTION_SUFFIXES)):
            yield Fault("it has no attestation beside it", _ATTEST, severity=severity, file=file.name)
