"""Read attestations, and verify their signatures."""

import base64
import json
import logging
from pathlib import Path

from wheelaudit.errors import AuditError, one_line
from wheelaudit.files import decode, read_limited
from wheelaudit.provenance.model import Attestation

_ISSUERS = {"github.com": "https://token.actions.githubusercontent.com", "gitlab.com": "https://gitlab.com"}
# The certificate extensions in which Sigstore states them.
_ISSUER_OID = "1.3.6.1.4.1.57264.1.8"
_REPOSITORY_OID = "1.3.6.1.4.1.57264.1.12"

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


def verify_signature(attestation: Attestation, text: str, repository: str) -> Attestation:
    """The attestation, with the result filled in. `text` is its whole file."""
    try:
        import pypi_attestations
        from sigstore.verify import policy
    except ImportError:
        raise AuditError("--repository needs an extra: pip install 'wheelaudit[attestations]'") from None
    issuer, address = _issuer_and_address(repository)
    _require_trust_root()
    try:
        document = pypi_attestations.Attestation.model_validate_json(text)
        claims = document.certificate_claims
        if claims.get(_ISSUER_OID, issuer) not in _ISSUERS.values():
            return attestation._replace(unknown_issuer=claims[_ISSUER_OID])
        # Both hosts ignore letter case in a repository's name, and Sigstore's policy does not.
        if claims.get(_REPOSITORY_OID, "").lower() == address.lower():
            address = claims[_REPOSITORY_OID]
        signer = policy.AllOf([policy.OIDCIssuerV2(issuer), policy.OIDCSourceRepositoryURI(address)])
        # The rule compares this subject with the real file.
        subject = pypi_attestations.Distribution(name=attestation.subject, digest=attestation.sha256)
        document.verify(signer, subject, offline=True)
    except Exception as error:  # Errors of four libraries come through, and each means "not verified".
        fault = f"its signature is not that of {repository}: {one_line(error)}"
        return attestation._replace(signature_fault=fault)
    return attestation._replace(verified_for=repository)


def _issuer_and_address(repository: str) -> tuple[str, str]:
    host, _, path = repository.partition("/")
    if "." not in host:  # An owner's name on GitHub has no dot.
        host, path = "github.com", repository
    if host.lower() not in _ISSUERS:
        raise AuditError(f"cannot verify signatures from {host}: only those from {' and '.join(_ISSUERS)}")
    return _ISSUERS[host.lower()], f"https://{host}/{path}"


def _require_trust_root() -> None:
    """sigstore copies it to the user's cache folder first. A failure there says nothing about a signature."""
    from sigstore.verify import Verifier

    logging.getLogger("sigstore").setLevel(logging.ERROR)  # It warns of being offline, which is the point.
    try:
        Verifier.production(offline=True)
    except Exception as error:
        raise AuditError(
            f"cannot keep Sigstore's trust root in the user's cache folder: {one_line(error)};"
            " set HOME or XDG_CACHE_HOME to a writable folder"
        ) from None


def read_attestation(path: Path, repository: str | None) -> Attestation:
    """With a `repository`, also verify that it signed the attestation."""
    text = decode(read_limited(path))
    if text is None:
        return Attestation(path.name, fault="it is malformed: it is not text")
    try:
        attestation = _parse(path.name, text)
    except (ValueError, RecursionError) as error:
        return Attestation(path.name, fault=f"it is malformed: {error}")
    if not repository:
        return attestation
    return verify_signature(attestation, text, repository)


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
