"""Pair attestations with the files that they are about."""

from collections.abc import Hashable, Iterator, Sequence

from packaging.utils import canonicalize_name

from wheelaudit.metadata.filenames import split_file_name, version_of
from wheelaudit.provenance.model import Attestation
from wheelaudit.report import AttestationStatus, SignatureState
from wheelaudit.sources.model import HashedFile


def attested_files(
    attestations: Sequence[Attestation], files: Sequence[HashedFile]
) -> Iterator[tuple[Attestation, HashedFile | None]]:
    """Each attestation with its file, by name as twine does: FILE.KIND.attestation, or FILE.attestation."""
    by_name = {file.name: file for file in files}
    for attestation in attestations:
        without_suffix = attestation.name.rpartition(".")[0]
        without_kind = without_suffix.rpartition(".")[0]
        yield attestation, by_name.get(without_suffix) or by_name.get(without_kind)


def subject_fault(attestation: Attestation, file: HashedFile) -> str | None:
    """Why the attestation is not about this file, if it is not."""
    if attestation.fault:
        return attestation.fault
    if _identity(attestation.subject) != _identity(file.name):
        return f"its subject is {attestation.subject}"
    if attestation.sha256 != file.sha256:
        return f"it names other bytes, {attestation.sha256}"
    return None


def _identity(file_name: str) -> Hashable:
    """Equal for two spellings of one distribution's name."""
    parts = split_file_name(file_name)
    if not parts:
        return file_name
    suffix = file_name.rpartition(".")[2]
    return (
        canonicalize_name(parts.project),
        version_of(parts.version),
        parts.build,
        frozenset(parts.tags),
        parts.variant_label,
        suffix,
    )


def statuses(attestations: Sequence[Attestation], files: Sequence[HashedFile]) -> Iterator[AttestationStatus]:
    """What a report shows of each attestation that has a file."""
    for attestation, file in attested_files(attestations, files):
        if not file:
            continue
        matches = subject_fault(attestation, file) is None
        # A signature for other bytes proves nothing here.
        signer = attestation.verified_for if matches else None
        yield AttestationStatus(
            name=attestation.name,
            file=file.name,
            digest="matches" if matches else "differs",
            signature=_signature_state(attestation, signer),
            repository=signer,
        )


def _signature_state(attestation: Attestation, signer: str | None) -> SignatureState:
    if attestation.signature_fault:
        return "failed"
    return "verified" if signer else "not checked"
