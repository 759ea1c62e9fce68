"""`clexporter rebaseline`."""

from clexporter.cli.stored import commit, named_cards, open_state
from clexporter.config.settings import Settings
from clexporter.health import operator_actions as orders
from clexporter.health.baselines import LEAST_SAMPLES


def run(settings: Settings) -> int:
    keeper = open_state(settings)
    known = [*keeper.host.cards, *keeper.host.hidden]
    cards = known if settings.all else named_cards(known, settings.device)
    commit(keeper, lambda host: orders.apply(host, {card.id for card in cards}, orders.rebaseline))
    for card in cards:
        print(f"{card.id}: its next {LEAST_SAMPLES} clean probes set a new baseline.")
    if not cards:
        print("No device is remembered yet.")
    return 0
