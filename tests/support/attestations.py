"""Writes attestation files."""

import base64
import hashlib
import json


def attest(wheel, kind, appended=b""):
    """An unsigned attestation beside the wheel. With `appended`, it names other bytes."""
    digest = hashlib.sha256(wheel.read_bytes() + appended).hexdigest()
    statement = {
        "_type": "https://in-toto.io/Statement/v1",
        "subject": [{"name": wheel.name, "digest": {"sha256": digest}}],
        "predicateType": "https://slsa.dev/provenance/v1",
    }
    attestation = {
        "version": 1,
        "verification_material": {"certificate": "AAAA", "transparency_entries": [{}]},
        "envelope": {
            "statement": base64.b64encode(json.dumps(statement).encode()).decode(),
            "signature": "AAAA",
        },
    }
    path = wheel.with_name(f"{wheel.name}.{kind}.attestation")
    path.write_text(json.dumps(attestation))
    return path
