"""Who may connect, and how: what --web.config.file says."""

import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field


@dataclass(frozen=True, slots=True)
class Tls:
    context: ssl.SSLContext
    client_authorities: bytes = b""
    allowed_names: frozenset[str] = frozenset()
    """Empty if any verified client will do."""


@dataclass(frozen=True, slots=True)
class RateLimit:
    interval_seconds: float
    burst: int


@dataclass(frozen=True, slots=True)
class WebConfig:
    tls: Tls | None = None
    users: Mapping[bytes, bytes] = field(default_factory=dict, repr=False)
    """Each name's bcrypt hash."""
    headers: Mapping[str, str] = field(default_factory=dict)
    rate_limit: RateLimit | None = None

    @property
    def trust(self) -> tuple[ssl.VerifyMode, bytes] | None:
        """What a handshake proves. A connection does not outlive a change in it."""
        return (self.tls.context.verify_mode, self.tls.client_authorities) if self.tls else None

    @property
    def safeguards(self) -> list[str]:
        """Those in force, by the words that switch them on."""
        tls = self.tls
        switches = {
            "tls_server_config": tls,
            "RequireAndVerifyClientCert": tls and tls.context.verify_mode is ssl.CERT_REQUIRED,
            "client_allowed_sans": tls and tls.allowed_names,
            "basic_auth_users": self.users,
        }
        return [name for name, switch in switches.items() if switch]
