import ssl

import pytest
import trustme

from tests.web.clients import connection, fetch
from tests.web.site import MUTUAL_TLS, TLS


def negotiated(daemon, context):
    """The cipher suite and the version."""
    with connection(daemon, context) as client:
        return client.sock.cipher()[:2]


def test_plain_http_on_a_tls_port_is_told_to_use_https(serve, site):
    daemon = serve(tls_server_config=TLS)
    assert b"clexporter_build_info" in fetch(daemon, tls=site.client()).body
    answer = fetch(daemon)
    assert (answer.status, answer.body) == (400, b"Use https://.\n")


def test_inline_pem_works_and_a_required_certificate_is_verified(serve, site):
    inline = {"cert": "server.crt", "key": "server.key", "client_ca": "ca.crt"}
    pems = {key: site.text(name) for key, name in inline.items()}
    daemon = serve(tls_server_config=pems | {"client_auth_type": "RequireAndVerifyClientCert"})
    assert fetch(daemon, tls=site.client("a.example")).status == 200
    with pytest.raises(ssl.SSLError, match="CERTIFICATE_REQUIRED"):
        fetch(daemon, tls=site.client())
    with pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
        fetch(daemon, tls=site.client("a.example", signed_by=trustme.CA()))


def test_optional_certificate_is_verified_if_given(serve, site):
    daemon = serve(tls_server_config=MUTUAL_TLS | {"client_auth_type": "VerifyClientCertIfGiven"})
    assert fetch(daemon, tls=site.client()).status == 200
    assert fetch(daemon, tls=site.client("a.example")).status == 200
    with pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
        fetch(daemon, tls=site.client("a.example", signed_by=trustme.CA()))


def test_intermediate_authority_admits_only_its_own_clients(serve, site):
    intermediate = site.authority.create_child_ca()
    intermediate.cert_pem.write_to_path(site.directory / "ca.crt")
    daemon = serve(tls_server_config=MUTUAL_TLS)
    assert fetch(daemon, tls=site.client("a.example", signed_by=intermediate)).status == 200
    with pytest.raises(ssl.SSLError, match="UNKNOWN_CA"):
        fetch(daemon, tls=site.client("a.example"))


def test_allowed_names_match_exactly(serve, site):
    allowed = ["a.example", "ops@example.org", "192.0.2.1", "2001:db8::1"]
    daemon = serve(tls_server_config=MUTUAL_TLS | {"client_allowed_sans": allowed})
    for name in allowed:
        assert fetch(daemon, tls=site.client("other.example", name)).status == 200
    for name in ("b.a.example", "*.example", "192.0.2.10"):
        assert fetch(daemon, tls=site.client(name)).status == 403


def test_versions_suites_and_curve_bind_the_handshake(serve, site):
    old = site.client()
    old.maximum_version = ssl.TLSVersion.TLSv1_2
    daemon = serve(tls_server_config=TLS)
    assert negotiated(daemon, site.client())[1] == "TLSv1.3"
    assert negotiated(daemon, old)[1] == "TLSv1.2"

    site.write(tls_server_config=TLS | {"min_version": "TLS13"})
    with pytest.raises(ssl.SSLError, match="PROTOCOL_VERSION"):
        negotiated(daemon, old)

    suites = [f"TLS_ECDHE_ECDSA_WITH_AES_{size}" for size in ("128_GCM_SHA256", "256_GCM_SHA384")]
    limited = TLS | {"max_version": "TLS12", "cipher_suites": suites}
    site.write(tls_server_config=limited)
    assert negotiated(daemon, site.client()) == ("ECDHE-ECDSA-AES128-GCM-SHA256", "TLSv1.2")
    site.write(tls_server_config=limited | {"prefer_server_cipher_suites": False})
    assert negotiated(daemon, site.client())[0] == "ECDHE-ECDSA-AES256-GCM-SHA384"
    old.set_ciphers("ECDHE-ECDSA-CHACHA20-POLY1305")
    with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"):
        negotiated(daemon, old)

    site.write(tls_server_config=TLS | {"curve_preferences": ["X25519"]})
    assert negotiated(daemon, site.client())
    other_curve = site.client()
    other_curve.set_ecdh_curve("prime256v1")
    with pytest.raises(ssl.SSLError, match="HANDSHAKE_FAILURE"):
        negotiated(daemon, other_curve)
