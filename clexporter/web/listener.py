"""Opens the port, or says why it cannot."""

import errno
import socket

from clexporter.config.settings import ListenAddress
from clexporter.model.errors import UsageError

_BACKLOG = 1024
_CAUSES = {
    errno.EADDRINUSE: "the address is in use",
    errno.EADDRNOTAVAIL: "this host has no such address",
    errno.EACCES: "this user may not use that port",
}


def listen(address: ListenAddress) -> socket.socket:
    try:
        if not address.host and socket.has_dualstack_ipv6():
            family, place = socket.AF_INET6, ("", address.port)
        else:
            found = socket.getaddrinfo(
                address.host or "0.0.0.0", address.port, 0, socket.SOCK_STREAM
            )
            family, *_, place = min(found)  # type: ignore[assignment]  # IPv4 first, as in Go
        both = family == socket.AF_INET6 and place[0] in ("", "::")
        return socket.create_server(place, family=family, backlog=_BACKLOG, dualstack_ipv6=both)
    except (socket.gaierror, UnicodeError):
        cause = "the name does not resolve"
    except (OSError, ValueError) as error:
        cause = _CAUSES.get(getattr(error, "errno", 0), str(error))
    raise UsageError(
        f"cannot listen on {address}: {cause}. Choose another with --web.listen-address."
    )
