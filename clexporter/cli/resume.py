"""`clexporter resume`."""

from dataclasses import replace

from clexporter.cli.stored import commit, open_state
from clexporter.config.settings import Settings


def run(settings: Settings) -> int:
    keeper = open_state(settings)
    was_paused = keeper.host.pause is not None
    commit(keeper, lambda host: replace(host, pause=None))
    print("Resumed." if was_paused else "It was not paused.")
    return 0
