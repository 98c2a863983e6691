"""Pair attestations with the files that they are about."""

from collections.abc import Iterator, Sequence

from packaging.utils import canonicalize_name

from wheelaudit.metadata.filenames import split_file_name, version_of
from wheelaudit.provenance.model import Attestation
from wheelaudit.report import AttestationStatus, SignatureState
from wheelaudit.sources.model import HashedFile


def attested_files(
    attestations: Sequence[Attestation], files: Sequence[HashedFile]
) -> Iterator[tuple[Attestation, HashedFile | None]]:
    """By name, as twine does: FILE.KIND.attestation, or FILE.attestation."""
    by_name = {file.name: file for file in files}
    for each in attestations:
        yield each, by_name.get(each.name.rsplit(".", 1)[0]) or by_name.get(each.name.rsplit(".", 2)[0])


def _identity(name: str) -> object:
    """Equal for two spellings of one distribution's name."""
    parts = split_file_name(name)
    if not parts:
        return name
    version, suffix = version_of(parts.version), name.rpartition(".")[2]
    return (
        canonicalize_name(parts.project),
        version,
        parts.build,
        frozenset(parts.tags),
        parts.variant_label,
        suffix,
    )


def subject_fault(attestation: Attestation, file: HashedFile) -> str:
    if _identity(attestation.subject) != _identity(file.name):
        return f"its subject is {attestation.subject}"
    return "" if attestation.sha256 == file.sha256 else f"it names other bytes, {attestation.sha256}"


def _signature_state(attestation: Attestation, signer: str) -> SignatureState:
    if attestation.signature_fault:
        return "failed"
    return "verified" if signer else "not checked"


def statuses(attestations: Sequence[Attestation], files: Sequence[HashedFile]) -> Iterator[AttestationStatus]:
    for each, file in attested_files(attestations, files):
        if file:
            matches = not each.fault and not subject_fault(each, file)
            signer = each.verified_for if matches else ""  # A signature for other bytes proves nothing here.
            yield AttestationStatus(
                each.name,
                file.name,
                "matches" if matches else "differs",
                _signature_state(each, signer),
                signer or None,
            )
