"""Whether these are the very bytes that were built, listed and attested."""

import dataclasses
from collections import defaultdict
from collections.abc import Iterator

from wheelaudit.findings import Severity
from wheelaudit.metadata.filenames import DISTRIBUTION_SUFFIXES, is_wheel_name
from wheelaudit.policy import pypi
from wheelaudit.provenance.matching import Matching, attested_files, subject_fault
from wheelaudit.provenance.model import Attestation, SizeRange
from wheelaudit.release.model import Release
from wheelaudit.report import TrailStep
from wheelaudit.rules.faults import Fault
from wheelaudit.rules.registry import release_rule
from wheelaudit.sources.model import HashedFile
from wheelaudit.words import format_size

_DO_NOT_PUBLISH = "do not publish it: fetch it again from the job that built it, and find out what changed it"
_WRAPPING_ZIP = "GitHub's digest is that of the zip that wraps an artifact, not of the files inside"
_GATHER = "check the step that gathers the artifacts, and start it from an empty folder"
_ATTEST = "attest the final files, in the job that publishes them"
_REPAIRED = "nothing, if a repair tool ran"

_LIBRARY_FAULTS = {
    "differs": Fault(
        message="differs from what was built for this name and platform",
        remedy=_GATHER,
        severity="error",
    ),
    "untraced": Fault(
        message="is in no artifact",
        remedy="nothing, if the wheel's own job built or bundled it",
        severity="note",
    ),
    "renamed": Fault(
        message="was renamed after the build",
        remedy=_REPAIRED,
        severity="note",
    ),
    "patched": Fault(
        message="was patched after the build",
        remedy=_REPAIRED,
        severity="note",
    ),
}


@release_rule("digest-mismatch", "error", needs="digests")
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
            yield Fault(message=message, remedy=_DO_NOT_PUBLISH, file=file.name)
        elif row.sizes and not row.sizes.admits(file.size):
            message = f"it has {file.size:,} bytes, but {row.source} says {_stated_size(row.sizes)}"
            yield Fault(message=message, remedy=_DO_NOT_PUBLISH, file=file.name)


def _stated_size(sizes: SizeRange) -> str:
    if sizes.least == sizes.most:
        return f"{sizes.least:,} bytes"
    return format_size((sizes.least + sizes.most) / 2)


@release_rule("digest-missing", "error", needs="digests")
def digest_missing(release: Release) -> Iterator[Fault]:
    """A file is not in the listing, or a listed file is not here.

    An artifact that is here only as an unpacked folder cannot be confirmed, because GitHub hashes the zip around
    it. With `--partial`, listed files may be absent.
    """
    if not release.listing:
        return
    yield from _unlisted(release.listing)
    yield from _unconfirmed(release.listing)
    if release.partial:
        return
    for row in release.listing.absent:
        yield Fault(
            message="is listed but not here",
            remedy="fetch it, give it to `verify --removed`, or pass --partial if this job sees only some files",
            member=row.name,
            detail=row.source,
            noun="artifact" if row.is_artifact else "file",
        )


def _unlisted(listing: Matching) -> Iterator[Fault]:
    matched_rows = [row for _, row in listing.pairs]
    lists_only_artifacts = all(row.is_artifact for row in (*matched_rows, *listing.absent, *listing.unpacked))
    for file in listing.unlisted:
        if lists_only_artifacts and file.name.lower().endswith((".whl", ".tar.gz")):
            message = f"it is not in the listing: {_WRAPPING_ZIP}"
            remedy = "download the artifacts' zips, and give their folder to `check --artifacts`"
        else:
            message = "it is not in the listing"
            remedy = "remove it, or audit it with the others"
        yield Fault(message=message, remedy=remedy, file=file.name)


def _unconfirmed(listing: Matching) -> Iterator[Fault]:
    for file, row in listing.pairs:
        if not row.sha256:
            yield Fault(
                message=f"{row.source} has no digest for it",
                remedy="upload it with actions/upload-artifact v4 or later",
                file=file.name,
            )
    for row in listing.unpacked:
        yield Fault(
            message=f"cannot be confirmed from an unpacked folder: {_WRAPPING_ZIP}",
            remedy="download the zip itself: gh api repos/OWNER/REPO/actions/artifacts/ID/zip",
            member=row.name,
            noun="artifact",
        )


@release_rule("artifact-mismatch", "error", needs="artifacts")
def artifact_mismatch(release: Release) -> Iterator[Fault]:
    """A wheel or library is not the one that its build job made, or a built library reached no wheel.

    Libraries are matched by name and platform. One that a repair tool renamed or patched is recognised by its
    build id and its code, and only noted, as is one that is in no artifact. It needs `--artifacts`.
    """
    if release.trail is None:
        return
    for artifact in release.artifacts:
        for problem in artifact.problems:
            yield Fault(
                message="cannot be read",
                remedy="download it again",
                member=artifact.name,
                detail=str(problem),
                noun="artifact",
            )
    if not any(step.artifact for step in release.trail):
        yield Fault(
            message="no wheel or library could be traced to these artifacts",
            remedy="give --artifacts the folder of the build jobs' artifacts",
            severity="warning",
        )
    for step in release.trail:
        if step.status == "dropped":
            yield _dropped(step)
        elif step.member is None:
            yield from _whole_file_faults(step)
        elif step.status != "same":
            origin = ": ".join(filter(None, [step.detail, step.artifact]))
            fault = _LIBRARY_FAULTS[step.status]
            yield dataclasses.replace(
                fault, member=step.member, detail=origin, noun="library", file=step.file
            )


def _dropped(step: TrailStep) -> Fault:
    if is_wheel_name(step.member or ""):
        return Fault(
            message="is not in the release",
            remedy=_GATHER,
            member=step.artifact,
            noun="built wheel",
            severity="warning",
        )
    return Fault(
        message="is in no wheel",
        remedy=_GATHER,
        member=step.artifact,
        noun="built library",
    )


def _whole_file_faults(step: TrailStep) -> Iterator[Fault]:
    if step.status == "differs":
        message = f"it differs from the artifact {step.artifact}"
        yield Fault(message=message, remedy=_DO_NOT_PUBLISH, file=step.file)
    elif step.status == "untraced":
        yield Fault(message="it is in no artifact", remedy=_GATHER, severity="warning", file=step.file)


@release_rule("attestation-mismatch", "error", needs="attestations")
def attestation_mismatch(release: Release) -> Iterator[Fault]:
    """An attestation is malformed or names other bytes, or its signature fails.

    The subject's name and digest are always compared. The signature is verified only with `--repository` and
    the `attestations` extra, and a note says when it was not. Every file needs one with `--repository`, or
    where `verify` has nothing else to compare it with. Only signatures from GitHub Actions and gitlab.com can be
    verified, and another issuer is named as such.
    """
    types_by_file: dict[str, set[str]] = defaultdict(set)
    for attestation, file in attested_files(release.attestations, release.files):
        if file:
            yield from _attestation_faults(attestation, file, earlier_types=types_by_file[file.name])
            types_by_file[file.name].add(attestation.predicate_type)
        elif not release.partial:
            yield Fault(
                message="has no file beside it",
                plural="have no file beside them",
                remedy="remove it, or add its file",
                member=attestation.name,
                noun="attestation",
            )
    yield from _unattested(release, attested=set(types_by_file))


def _attestation_faults(
    attestation: Attestation, file: HashedFile, earlier_types: set[str]
) -> Iterator[Fault]:
    reason = (
        subject_fault(attestation, file)
        or attestation.signature_fault
        or _type_fault(attestation.predicate_type, earlier_types)
    )
    if reason:
        yield Fault(
            message="does not vouch for this file",
            remedy=_ATTEST,
            member=attestation.name,
            detail=reason,
            noun="attestation",
            file=file.name,
        )
    elif attestation.unknown_issuer:
        yield Fault(
            message="comes from an issuer that wheelaudit cannot verify",
            remedy="--repository is for GitHub Actions and gitlab.com: drop it, and use `pypi-attestations verify`",
            member=attestation.name,
            detail=attestation.unknown_issuer,
            noun="attestation",
            file=file.name,
        )
    elif not attestation.verified_for:
        yield Fault(
            message="matches this file's digest, but the signature was not checked",
            remedy="install wheelaudit[attestations] and pass --repository",
            member=attestation.name,
            noun="attestation",
            severity="note",
            file=file.name,
        )


def _type_fault(predicate_type: str, earlier_types: set[str]) -> str | None:
    if not pypi.ATTESTATION_TYPES.fullmatch(predicate_type):
        return f"PyPI does not know its type, {predicate_type}"
    if predicate_type in earlier_types:
        return "PyPI takes one attestation of each type"
    return None


def _unattested(release: Release, attested: set[str]) -> Iterator[Fault]:
    is_sole_evidence = not (release.wheels or release.listing or release.index)
    severity: Severity = "error" if release.settings.repository or is_sole_evidence else "warning"
    for file in release.files:
        needs_one = is_sole_evidence or file.name.lower().endswith(DISTRIBUTION_SUFFIXES)
        if needs_one and file.name not in attested:
            message = "it has no attestation beside it"
            yield Fault(message=message, remedy=_ATTEST, severity=severity, file=file.name)
