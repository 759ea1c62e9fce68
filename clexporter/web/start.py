"""Puts the web config, the listener, the routes and the server together."""

import sys
from collections.abc import Callable

from clexporter.config.settings import ListenAddress, Settings
from clexporter.host import clock
from clexporter.model.host import Host
from clexporter.views.metrics.exposition import Exposition
from clexporter.web.config.values import WebConfig
from clexporter.web.listener import listen
from clexporter.web.routes import Routes
from clexporter.web.server import Server

# While another thread computes, a scrape waits this long for the interpreter after each of its
# system calls. Python's 5 ms would add up to many times the scrape itself.
_SWITCH_SECONDS = 0.0002


def serve(
    settings: Settings,
    snapshot: Callable[[], Host],
    is_alive: Callable[[], bool],
    exposition: Exposition,
) -> ListenAddress:
    """Serve from a thread until the process ends. Returns the address that was bound."""
    config = _config_source(settings.web_config_file)
    listener = listen(settings.web_listen_address)
    sys.setswitchinterval(_SWITCH_SECONDS)
    routes = Routes(snapshot, lambda: clock.now(settings.path_procfs), is_alive, exposition)
    Server(listener, config, routes).start()
    return ListenAddress(settings.web_listen_address.host, listener.getsockname()[1])


def _config_source(path: str) -> Callable[[], WebConfig]:
    if not path:
        return WebConfig
    from clexporter.web.config.reload import ConfigFile  # only a daemon with a file pays for YAML

    return ConfigFile(path).config
