import ssl
from datetime import UTC, datetime, timedelta
from ipaddress import ip_address

import pytest
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from tests.fake_judge import FakeJudge

from .calls import judge_one

pytestmark = pytest.mark.usefixtures("quick_retries")


@pytest.fixture
def certificate(tmp_path):
    key, now = ec.generate_private_key(ec.SECP256R1()), datetime.now(UTC)
    name = x509.Name.from_rfc4514_string("CN=judge")
    host = x509.SubjectAlternativeName([x509.IPAddress(ip_address("127.0.0.1"))])
    day = timedelta(days=1)
    builder = x509.CertificateBuilder(name, name, key.public_key(), 1, now - day, now + day)
    signed = builder.add_extension(host, critical=False).sign(key, hashes.SHA256())
    pem, path = serialization.Encoding.PEM, tmp_path / "judge.pem"
    secret = key.private_bytes(pem, serialization.PrivateFormat.PKCS8, serialization.NoEncryption())
    path.write_bytes(signed.public_bytes(pem) + secret)
    return path


def test_a_key_goes_only_to_a_trusted_certificate(certificate, monkeypatch, impatient):
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain(certificate)
    with FakeJudge(tls=tls) as judge:
        assert "is not trusted" in str(judge_one(judge.endpoint()))
        assert judge.calls == 0
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate))
        assert judge_one(judge.endpoint()).is_valid


def test_https_to_a_plain_server_is_reported(judge, impatient):
    endpoint = judge.endpoint(base_url=judge.url.replace("http", "https"))
    assert "Could not connect" in str(judge_one(endpoint))


@pytest.mark.parametrize("content", [None, "not a certificate"])
def test_an_unusable_certificate_file_is_named(judge, monkeypatch, tmp_path, content):
    path = tmp_path / "authority.pem"
    if content:
        path.write_text(content)
    monkeypatch.setenv("SSL_CERT_FILE", str(path))
    cause = str(judge_one(judge.endpoint(base_url=judge.url.replace("http", "https"))))
    assert cause.startswith(f"SSL_CERT_FILE names {path}, which is not")
