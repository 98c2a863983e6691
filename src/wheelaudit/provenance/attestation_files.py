"""Read PEP 740 attestations and, given a repository, verify their signatures offline."""

import base64
import json
import logging
from pathlib import Path

from wheelaudit.errors import AuditError
from wheelaudit.files import read_text
from wheelaudit.provenance.model import Attestation

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"
_GITHUB_ISSUER = "https://token.actions.githubusercontent.com"
_GITLAB_ISSUER = "https://gitlab.com"


def read_attestation(path: Path, repository: str | None) -> Attestation:
    """With a `repository`, also verify that it signed the attestation."""
    text = read_text(path)
    try:
        attestation = _parse(path.name, text)
    except (ValueError, RecursionError) as error:
        return Attestation(path.name, fault=f"it is malformed: {error}")
    if not repository:
        return attestation
    if fault := _signature_fault(text, attestation, repository):
        return attestation._replace(signature_fault=fault)
    return attestation._replace(verified_for=repository)


def _parse(name: str, text: str) -> Attestation:
    match json.loads(text):
        case {
            "version": 1,
            "verification_material": {"certificate": str() as certificate, "transparency_entries": [_, *_]},
            "envelope": {"statement": str() as statement, "signature": str() as signature},
        }:
            payload = base64.b64decode(statement)
            is_signed = all([base64.b64decode(certificate), base64.b64decode(signature)])
        case _:
            raise ValueError("it lacks version 1, a certificate, a log entry or a signed statement")
    match json.loads(payload):
        case {
            "_type": statement_type,
            "subject": [{"name": str() as subject, "digest": {"sha256": str() as sha256}}],
            "predicateType": str() as predicate_type,
        } if statement_type == _STATEMENT_TYPE and is_signed:
            return Attestation(name, subject=subject, sha256=sha256, predicate_type=predicate_type)
    raise ValueError("it is not a signed in-toto statement with exactly one subject and its SHA-256")


def _signature_fault(text: str, attestation: Attestation, repository: str) -> str | None:
    try:
        import pypi_attestations
        from sigstore.verify import policy
    except ImportError:
        raise AuditError("--repository needs an extra: pip install 'wheelaudit[attestations]'") from None
    if repository.startswith("gitlab.com/"):
        issuer, address = _GITLAB_ISSUER, f"https://{repository}"
    else:
        issuer, address = _GITHUB_ISSUER, f"https://github.com/{repository}"
    signer = policy.AllOf([policy.OIDCIssuerV2(issuer), policy.OIDCSourceRepositoryURI(address)])
    logging.getLogger("sigstore").setLevel(logging.ERROR)  # It warns of being offline, which is the point.
    try:
        # The rule compares this subject with the real file.
        subject = pypi_attestations.Distribution(name=attestation.subject, digest=attestation.sha256)
        pypi_attestations.Attestation.model_validate_json(text).verify(signer, subject, offline=True)
    except Exception as error:  # Errors of four libraries come through, and each means "not verified".
        reason = " ".join(str(error).split())
        return f"its signature is not that of {repository}: {reason[:200]}"
    return None
