"""Read PEP 740 attestations and, given a repository, verify their signatures offline."""

import base64
import json
from pathlib import Path

from wheelaudit.files import decode, read_limited
from wheelaudit.provenance.model import Attestation
from wheelaudit.provenance.signatures import verify_signature

_STATEMENT_TYPE = "https://in-toto.io/Statement/v1"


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
