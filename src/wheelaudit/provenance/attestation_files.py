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


def read_attestation(path: Path, repository: str | None) -> Attestation:
    text = read_text(path)
    try:
        attestation = _parse(path.name, text)
    except (ValueError, RecursionError) as error:
        return Attestation(path.name, f"it is malformed: {error}")
    if not repository:
        return attestation
    fault = _signature_fault(text, attestation, repository)
    return attestation._replace(signature_fault=fault, verified_for="" if fault else repository)


def _parse(name: str, text: str) -> Attestation:
    match json.loads(text):
        case {
            "version": 1,
            "verification_material": {"certificate": str() as certificate, "transparency_entries": [_, *_]},
            "envelope": {"statement": str() as statement, "signature": str() as signature},
        }:
            decoded = [base64.b64decode(part) for part in (statement, certificate, signature)]
        case _:
            raise ValueError("it lacks version 1, a certificate, a log entry or a signed statement")
    match json.loads(decoded[0]):
        case {
            "_type": kind,
            "subject": [{"name": str() as subject, "digest": {"sha256": str() as sha256}}],
            "predicateType": str() as predicate,
        } if kind == _STATEMENT_TYPE and all(decoded):
            return Attestation(name, "", subject, sha256, predicate)
    raise ValueError("it is not a signed in-toto statement with exactly one subject and its SHA-256")


def _signature_fault(text: str, attestation: Attestation, repository: str) -> str:
    try:
        import pypi_attestations
        from sigstore.verify import policy
    except ImportError:
        raise AuditError("--repository needs an extra: pip install 'wheelaudit[attestations]'") from None
    on_gitlab = repository.startswith("gitlab.com/")
    signer = policy.AllOf(
        [
            policy.OIDCIssuerV2("https://gitlab.com" if on_gitlab else _GITHUB_ISSUER),
            policy.OIDCSourceRepositoryURI(f"https://{'' if on_gitlab else 'github.com/'}{repository}"),
        ]
    )
    logging.getLogger("sigstore").setLevel(logging.ERROR)  # It warns of being offline, which is the point.
    try:
        # The rule compares this subject with the real file.
        subject = pypi_attestations.Distribution(name=attestation.subject, digest=attestation.sha256)
        pypi_attestations.Attestation.model_validate_json(text).verify(signer, subject, offline=True)
    except Exception as error:  # Errors of four libraries come through, and each means "not verified".
        return f"its signature is not that of {repository}: {' '.join(str(error).split())[:200]}"
    return ""
