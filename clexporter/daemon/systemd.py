"""systemd's readiness and watchdog notifications."""

import contextlib
import os
import socket


def notify(state: str) -> None:
    """Does nothing outside systemd."""
    address = os.environ.get("NOTIFY_SOCKET")
    if not address:
        return
    with contextlib.suppress(OSError), socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
        abstract = address.startswith("@")
        channel.sendto(
            state.encode(), socket.MSG_DONTWAIT, "\0" + address[1:] if abstract else address
        )
