"""Puts the listener, the routes and the server together."""

from collections.abc import Callable

from clexporter.metrics.exposition import Exposition
from clexporter.model.host import Host
from clexporter.settings import ListenAddress, Settings
from clexporter.web.listener import listen
from clexporter.web.routes import Routes
from clexporter.web.server import Server


def serve(
    settings: Settings,
    snapshot: Callable[[], Host],
    is_alive: Callable[[], bool],
    exposition: Exposition,
) -> ListenAddress:
    """Serve from a thread until the process ends. Returns the address that was bound."""
    listener = listen(settings.web_listen_address)
    Server(listener, Routes(snapshot, is_alive, exposition)).start()
    return ListenAddress(settings.web_listen_address.host, listener.getsockname()[1])
