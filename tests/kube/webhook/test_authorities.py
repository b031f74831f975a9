"""The life of the two certificate authorities."""

from datetime import UTC, datetime, timedelta

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import rsa
from cryptography.x509.verification import PolicyBuilder, Store

from yk.kube.webhook.authorities import Authorities, Schedule

START = datetime(2030, 1, 1, tzinfo=UTC)
HOST = "yk-webhook.yunikorn.svc"


def verify(server_pem, bundle, now):
    policy = PolicyBuilder().store(Store(x509.load_pem_x509_certificates(bundle))).time(now)
    policy.build_server_verifier(x509.DNSName(HOST)).verify(x509.load_pem_x509_certificate(server_pem), [])


def test_a_replica_or_an_api_server_that_lags_never_breaks_the_trust():
    schedule = Schedule(timedelta(hours=40), timedelta(hours=10), settle=timedelta(hours=2))
    data, signers, before = {}, set(), None
    for hour in range(200):
        now = START + timedelta(hours=hour)
        pair = Authorities(data, now, schedule)
        data |= pair.changes
        if before:
            verify(before.signer.issue(HOST, now), pair.bundle, now)
            verify(pair.signer.issue(HOST, now), before.bundle, now)
        signers.add(pair.signer.certificate)
        before = pair
    assert len(signers) > 10


def test_a_second_replica_finds_nothing_to_change():
    first = Authorities({}, START, Schedule())
    second = Authorities(first.changes, START, Schedule())
    assert (second.changes, second.bundle, second.signer.certificate) == ({}, first.bundle, first.signer.certificate)


@pytest.mark.parametrize("damage", [lambda data: b"junk", lambda data: data["cakey2.pem"]])
def test_a_damaged_authority_is_replaced_while_the_other_signs(damage):
    data = Authorities({}, START, Schedule()).changes
    pair = Authorities({**data, "cakey1.pem": damage(data)}, START + timedelta(days=1), Schedule())
    assert sorted(pair.changes) == ["cacert1.pem", "cakey1.pem"]
    assert pair.signer.certificate == x509.load_pem_x509_certificate(data["cacert2.pem"])


def test_both_are_replaced_after_a_long_absence():
    later = START + timedelta(days=400)
    pair = Authorities(Authorities({}, START, Schedule()).changes, later, Schedule())
    assert len(pair.changes) == 4
    verify(pair.signer.issue(HOST, later), pair.bundle, later)


def test_an_rsa_authority_such_as_yunikorn_leaves_is_kept():
    key = rsa.generate_private_key(65537, 2048)
    name = x509.Name.from_rfc4514_string("O=YuniKorn")
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, START, START + timedelta(days=180))
    certificate = builder.add_extension(x509.BasicConstraints(True, None), critical=True).sign(key, hashes.SHA256())
    pem = serialization.Encoding.PEM
    key_pem = key.private_bytes(pem, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption())
    now = START + timedelta(days=1)
    pair = Authorities({"cacert1.pem": certificate.public_bytes(pem), "cakey1.pem": key_pem}, now, Schedule())
    assert sorted(pair.changes) == ["cacert2.pem", "cakey2.pem"]
    x509.load_pem_x509_certificate(pair.signer.issue(HOST, now)).verify_directly_issued_by(certificate)
