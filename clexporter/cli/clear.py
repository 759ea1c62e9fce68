"""`clexporter clear`."""

from clexporter.cli.stored import commit, named_cards, open_state
from clexporter.config.settings import Settings
from clexporter.health import operator_actions as orders


def run(settings: Settings) -> int:
    keeper = open_state(settings)
    cards = named_cards([*keeper.host.cards, *keeper.host.hidden], settings.device)
    commit(keeper, lambda host: orders.apply(host, {card.id for card in cards}, orders.clear))
    for card in cards:
        after = keeper.host.card(card.id)
        if after is None:
            print(f"{card.id}: cleared.")  # it is hidden, so it has no verdict
            continue
        cleared = [reason for reason in card.verdict.faults if reason not in after.verdict.faults]
        print(f"{card.id}: cleared {', '.join(cleared) or 'nothing; it has no fault that stays'}.")
        if others := after.verdict.faults:
            print(f"{card.id}: {', '.join(others)} will go when the cause does.")
    return 0
