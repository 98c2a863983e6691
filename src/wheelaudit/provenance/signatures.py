"""Verify offline that a repository signed an attestation."""

import logging

from wheelaudit.errors import AuditError, one_line
from wheelaudit.provenance.model import Attestation

_ISSUERS = {"github.com": "https://token.actions.githubusercontent.com", "gitlab.com": "https://gitlab.com"}
# The certificate extensions in which Sigstore states them.
_ISSUER_OID = "1.3.6.1.4.1.57264.1.8"
_REPOSITORY_OID = "1.3.6.1.4.1.57264.1.12"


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
