import base64
import datetime
import json
import socket
import sys
from pathlib import Path

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec
from pypi_attestations import AttestationType

from support.digests import change_a_byte, sha256
from support.wheels import make_sdist, make_wheel

PUBLISH, PROVENANCE = AttestationType.PYPI_PUBLISH_V1.value, AttestationType.SLSA_PROVENANCE_V1.value
ISSUER, REPOSITORY = 8, 12  # The last numbers of their certificate extensions.
GITHUB = "https://token.actions.githubusercontent.com"


def encoded(data):
    return base64.b64encode(data).decode()


def self_signed(key, claims):
    name, now = x509.Name.from_rfc4514_string("CN=forger"), datetime.datetime.now(datetime.UTC)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now, now + datetime.timedelta(hours=1))
    for number, text in claims:
        oid = x509.ObjectIdentifier(f"1.3.6.1.4.1.57264.1.{number}")
        utf8_string = bytes([0x0C, len(text)]) + text.encode()
        builder = builder.add_extension(x509.UnrecognizedExtension(oid, utf8_string), critical=False)
    return builder.sign(key, hashes.SHA256()).public_bytes(serialization.Encoding.DER)


def attest(
    path, *, name=None, subjects=1, predicate=PUBLISH, suffix=".publish.attestation", claims=(), **replaced
):
    """A well-formed attestation, really signed, but with a key that nobody vouches for."""
    subject = {"name": name or path.name, "digest": {"sha256": sha256(path)}}
    statement = {"_type": "https://in-toto.io/Statement/v1", "predicateType": predicate, "predicate": None}
    payload = json.dumps(statement | {"subject": [subject] * subjects}).encode()
    key = ec.derive_private_key(7, ec.SECP256R1())
    signed = b"DSSEv1 28 application/vnd.in-toto+json %d %b" % (len(payload), payload)
    log_entry = {
        "logIndex": "1",
        "logId": {"keyId": encoded(bytes(32))},
        "kindVersion": {"kind": "dsse", "version": "0.0.1"},
        "integratedTime": "1700000000",
        "inclusionPromise": {"signedEntryTimestamp": encoded(b"promise")},
        "inclusionProof": {
            "logIndex": "0",
            "rootHash": encoded(bytes(32)),
            "treeSize": "1",
            "hashes": [],
            "checkpoint": {"envelope": "checkpoint"},
        },
        "canonicalizedBody": encoded(b"{}"),
    }
    document = {
        "version": 1,
        "verification_material": {
            "certificate": encoded(self_signed(key, claims)),
            "transparency_entries": [log_entry],
        },
        "envelope": {
            "statement": encoded(payload),
            "signature": encoded(key.sign(signed, ec.ECDSA(hashes.SHA256()))),
        },
    }
    target = Path(f"{path}{suffix}")
    target.write_text(json.dumps(document | replaced))
    return target


@pytest.fixture
def wheel(project, monkeypatch):
    for name in ("XDG_CACHE_HOME", "XDG_DATA_HOME"):  # Where sigstore copies its trust root.
        monkeypatch.setenv(name, str(project / name))
    return make_wheel("dist", {"demo/__init__.py": ""}, tag="py2.py3-none-any")


@pytest.mark.parametrize("command", ["check", "verify"])
@pytest.mark.parametrize("suffix", [".publish.attestation", ".attestation"])
def test_a_matching_digest_is_not_a_verified_signature(wheelaudit, wheel, command, suffix):
    attest(wheel, suffix=suffix)
    result = wheelaudit(command, "dist/*", "--format", "json")
    (status,) = result.json["attestations"]
    assert (result.status, status["digest"], status["signature"]) == (0, "matches", "not checked")
    assert result.only("attestation-mismatch")["severity"] == "note"


@pytest.mark.parametrize("form", ["text", "markdown", "html"])
def test_reports_say_that_the_signature_was_not_checked(wheelaudit, wheel, form):
    attest(wheel)
    text = wheelaudit("verify", "dist", "--format", form).out.lower()
    assert "not checked" in text
    assert "signature verified" not in text


def test_other_bytes(check, wheel):
    attestation = attest(wheel)
    change_a_byte(wheel)
    result = check("dist")
    finding = result.only("attestation-mismatch")
    assert (finding["severity"], finding["file"], finding["members"]) == (
        "error",
        wheel.name,
        [attestation.name],
    )
    assert result.json["attestations"][0]["digest"] == "differs"


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"name": "other-1.0-py2.py3-none-any.whl"}, "subject"),
        ({"name": "demo-1.1-py2.py3-none-any.whl"}, "subject"),
        ({"name": "demo-1.0-1-py2.py3-none-any.whl"}, "subject"),
        ({"name": "demo-1.0-py3-none-any.whl"}, "subject"),
        ({"subjects": 0}, "exactly one subject"),
        ({"subjects": 2}, "exactly one subject"),
        ({"predicate": "urn:other"}, "type"),
        ({"version": 2}, "malformed"),
        ({"verification_material": {"certificate": "AA==", "transparency_entries": []}}, "malformed"),
        ({"envelope": {"statement": "A", "signature": "AA=="}}, "malformed"),
    ],
)
def test_a_faulty_attestation(check, wheel, arguments, words):
    attest(wheel, **arguments)
    finding = check("dist").only("attestation-mismatch")
    assert finding["severity"] == "error"
    assert words in finding["details"][0]


@pytest.mark.parametrize("content", [b"", b"<html>", b"null", b"\xff\0\xfe", b"[" * 100_000], ids=len)
def test_a_file_that_is_no_attestation(check, wheel, content):
    attest(wheel).write_bytes(content)
    assert check("dist").rules == {"attestation-mismatch": "error"}


def test_another_spelling_of_the_subject_is_the_same_file(check, wheel):
    attest(wheel, name="Demo-1.0.0-py3.py2-none-any.whl")
    assert check("dist").rules == {}


@pytest.mark.parametrize(("name", "status"), [("Demo-1.0.tar.gz", 0), ("demo-1.0.zip", 1), ("demo-1.0", 1)])
def test_the_subject_of_an_sdist(check, name, status):
    attest(make_sdist("dist"), name=name)
    assert check("dist").status == status


@pytest.mark.parametrize(("second", "status"), [(PROVENANCE, 0), (PUBLISH, 1)])
def test_one_of_each_type(check, wheel, second, status):
    attest(wheel)
    attest(wheel, predicate=second, suffix=".slsa.attestation")
    assert check("dist").status == status


def test_an_attestation_without_its_file(check, wheel):
    sdist = make_sdist("dist")
    attest(wheel)
    attest(sdist)
    sdist.unlink()
    assert check("dist").rules == {"attestation-mismatch": "error"}
    assert check("dist", "--partial").rules == {}


def test_a_file_without_an_attestation_is_never_verified_by_anothers(check, wheelaudit, wheel):
    attest(make_sdist("dist"))
    assert check("dist").rules == {"attestation-mismatch": "warning"}
    assert wheelaudit("verify", "dist", "--format", "json").rules == {"attestation-mismatch": "error"}


def test_a_stated_repository_needs_an_attestation(check, wheel):
    assert check("dist", "--repository", "demo/demo").rules == {"attestation-mismatch": "error"}


@pytest.mark.parametrize("repository", ["demo/demo", "gitlab.com/demo/demo"])
def test_a_forged_signature_fails_offline(check, wheel, monkeypatch, repository):
    attempts = []
    monkeypatch.setattr(socket, "getaddrinfo", lambda *address, **_: attempts.append(address) or [])
    attest(wheel)
    result = check("dist", "--repository", repository)
    (status,) = result.json["attestations"]
    assert (result.status, status["digest"], status["signature"]) == (1, "matches", "failed")
    assert "certificate" in result.only("attestation-mismatch")["details"][0].lower()
    assert attempts == []


def test_a_signature_that_verifies_counts_only_for_its_own_bytes(check, wheel, monkeypatch):
    """Only Sigstore can issue a good signature, so its verifier is replaced here."""
    monkeypatch.setattr("pypi_attestations.Attestation.verify", lambda *_, offline: None)
    attest(wheel)
    (status,) = check("dist", "--repository", "demo/demo").json["attestations"]
    assert (status["signature"], status["repository"]) == ("verified", "demo/demo")
    change_a_byte(wheel)
    result = check("dist", "--repository", "demo/demo")
    (status,) = result.json["attestations"]
    assert (result.status, status["signature"], status["repository"]) == (1, "not checked", None)


@pytest.mark.parametrize(
    ("issuer", "signer", "repository", "signature"),
    [
        (GITHUB, "github.com/Owner/Demo", "owner/demo", "verified"),
        (GITHUB, "github.com/owner/demo", "GitHub.com/OWNER/Demo", "verified"),
        ("https://gitlab.com", "gitlab.com/Group/Demo", "gitlab.com/group/demo", "verified"),
        (GITHUB, "github.com/owner/demo2", "owner/demo", "failed"),
        ("https://gitlab.com", "github.com/owner/demo", "owner/demo", "failed"),
    ],
)
def test_who_signed(check, wheel, monkeypatch, issuer, signer, repository, signature):
    """With Sigstore's own test of the signer, but not its test of the certificate chain."""

    def verify_signer(attestation, policy, _subject, offline):
        policy.verify(x509.load_der_x509_certificate(attestation.verification_material.certificate))

    monkeypatch.setattr("pypi_attestations.Attestation.verify", verify_signer)
    attest(wheel, claims=[(ISSUER, issuer), (REPOSITORY, f"https://{signer}")])
    result = check("dist", "--repository", repository)
    assert result.json["attestations"][0]["signature"] == signature
    assert result.status == (signature == "failed")


def test_an_issuer_that_cannot_be_verified_is_said_to_be_so(check, wheel):
    attest(wheel, claims=[(ISSUER, "https://accounts.example.org")])
    result = check("dist", "--repository", "demo/demo")
    finding = result.only("attestation-mismatch")
    assert (result.status, result.json["attestations"][0]["signature"]) == (1, "not checked")
    assert "cannot verify" in finding["message"]
    assert finding["details"] == ["https://accounts.example.org"]


def test_a_repository_on_another_host_cannot_be_verified(wheelaudit, wheel):
    attest(wheel)
    result = wheelaudit("check", "dist", "--repository", "git.example.org/demo/demo")
    assert result.status == 2
    assert "cannot verify signatures from git.example.org" in result.err


@pytest.mark.skipif("sys.platform == 'win32'", reason="Windows takes the cache folder from elsewhere")
def test_an_unusable_home_is_no_failed_signature(wheelaudit, wheel, monkeypatch):
    monkeypatch.delenv("XDG_CACHE_HOME")
    monkeypatch.setenv("HOME", str(wheel.resolve()))
    attest(wheel)
    result = wheelaudit("check", "dist", "--repository", "demo/demo")
    assert (result.status, result.out) == (2, "")
    assert "HOME" in result.err


def test_a_missing_extra_is_not_a_pass(wheelaudit, wheel, monkeypatch):
    monkeypatch.setitem(sys.modules, "pypi_attestations", None)
    attest(wheel)
    result = wheelaudit("check", "dist", "--repository", "demo/demo")
    assert result.status == 2
    assert "wheelaudit[attestations]" in result.err
