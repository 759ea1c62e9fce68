"""What the commands that change the stored state have in common."""

import functools
from collections.abc import Sequence

from clexporter.config.settings import Settings
from clexporter.host import clock
from clexporter.model.errors import UsageError
from clexporter.model.host import Card
from clexporter.state.directory import choose_directory
from clexporter.state.snapshot_store import Change, SnapshotStore


def open_state(settings: Settings) -> SnapshotStore:
    now = functools.partial(clock.now, settings.path_procfs)
    keeper = SnapshotStore(choose_directory(settings.state_dir), now)
    commit(keeper, lambda host: host)
    return keeper


def commit(keeper: SnapshotStore, change: Change) -> None:
    if problem := keeper.update(change).state_problem:
        raise UsageError(f"{problem}.")


def named_cards(cards: Sequence[Card], ids: Sequence[str]) -> list[Card]:
    """A partitioned card's address names all of its partitions."""
    for device_id in ids:
        if not any(device_id in (card.id, card.physical_id) for card in cards):
            known = ", ".join(card.id for card in cards) or "none"
            raise UsageError(f"there is no device {device_id}. This host has: {known}.")
    return [card for card in cards if card.id in ids or card.physical_id in ids]
