"""`clexporter serve`."""

from clexporter.daemon import Daemon
from clexporter.settings import Settings


def run(settings: Settings) -> int:
    Daemon(settings).run()
    return 0
