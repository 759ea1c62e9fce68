"""`clexporter forget`."""

import functools

from clexporter.cli.stored import commit, named_cards
from clexporter.config.settings import Settings
from clexporter.engine.monitor import Monitor
from clexporter.health.operator_actions import forget
from clexporter.model.errors import UsageError
from clexporter.state.directory import choose_directory


def run(settings: Settings) -> int:
    with Monitor(settings, choose_directory(settings.state_dir)) as monitor:
        keeper = monitor.keeper
        commit(keeper, lambda host: host)
        host = monitor.list_devices()
        cards = named_cards([*host.cards, *host.hidden], settings.device)
        for card in cards:
            if card in host.cards and card.present and not host.pause:
                raise UsageError(
                    f"{card.id} is still here. Forget it once it is removed;"
                    " `clear` and `rebaseline` are for a card that stays."
                )
        for label in dict.fromkeys(card.physical_id for card in cards):
            commit(keeper, functools.partial(forget, physical_id=label, now=keeper.now()))
            print(f"{label} is forgotten.")
    return 0
