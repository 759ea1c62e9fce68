"""A web config with its certificates, as an operator keeps them in one directory."""

import ssl

import bcrypt
import trustme
import yaml

TLS = {"cert_file": "server.crt", "key_file": "server.key"}
MUTUAL_TLS = TLS | {"client_auth_type": "RequireAndVerifyClientCert", "client_ca_file": "ca.crt"}


def hashed(password, cost=4):
    return bcrypt.hashpw(password.encode(), bcrypt.gensalt(cost)).decode()


class Site:
    def __init__(self, directory):
        directory.mkdir()
        self.directory = directory
        self.file = directory / "web.yml"
        self.flag = f"--web.config.file={self.file}"
        self.authority = trustme.CA()
        self.authority.cert_pem.write_to_path(directory / "ca.crt")
        self.issue("server", "127.0.0.1")

    def issue(self, stem, *names):
        certificate = self.authority.issue_cert(*names)
        certificate.cert_chain_pems[0].write_to_path(self.directory / f"{stem}.crt")
        certificate.private_key_pem.write_to_path(self.directory / f"{stem}.key")

    def text(self, name):
        return (self.directory / name).read_text()

    def write(self, **sections):
        self.file.write_text(yaml.safe_dump(sections))

    def client(self, *names, signed_by=None):
        """A client's TLS context, with a certificate if it has names."""
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
        self.authority.configure_trust(context)
        if names:
            (signed_by or self.authority).issue_cert(*names).configure_cert(context)
        return context
