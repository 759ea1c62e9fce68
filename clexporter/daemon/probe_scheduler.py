"""When the daemon probes which card. Times are on a monotonic clock."""

import math
import random
from collections.abc import Sequence

from clexporter.health.probes import needs_second_look
from clexporter.model.host import Card, Presence
from clexporter.model.probe import Outcome

IDLE_SECONDS = 60
SECOND_LOOK_SECONDS = 30

_JITTER = 0.1


class ProbeScheduler:
    def __init__(self, interval: float, share: bool) -> None:
        self._interval = interval
        self._share = share
        self._due: dict[str, float] = {}
        self._probed_at: dict[str, float] = {}
        self._busy_at: dict[str, float] = {}
        self._skipped_at: dict[str, float] = {}

    def observe(self, cards: Sequence[Card], now: float) -> None:
        """Call often."""
        for card in cards:
            if _has_job(card):
                self._busy_at[card.id] = now
            last = card.history.last_probe
            if card.reading and card.reading.busy and last and last.result.outcome is Outcome.BUSY:
                self._due.pop(card.id, None)  # the sensors will see this job leave
            if card.presence is not Presence.LISTED:
                self._due.pop(card.id, None)  # so that it is probed as soon as it is back

    def next_card(self, cards: Sequence[Card], now: float) -> Card | None:
        """The most overdue of those that have been idle for a while."""
        idle_since = now - min(IDLE_SECONDS, self._interval)
        ready = [
            card
            for card in self._due_cards(cards, now)
            if self._share or self._busy_at.get(card.id, -math.inf) < idle_since
        ]
        return min(ready, key=self._due_at, default=None)

    def skipped(self, cards: Sequence[Card], now: float) -> list[Card]:
        """Cards that are due but have a job: each once an interval. They stay due."""
        skipped = [
            card
            for card in self._due_cards(cards, now)
            if not self._share
            and _has_job(card)
            and now - self._skipped_at.get(card.id, -math.inf) >= self._interval
        ]
        self._skipped_at |= {card.id: now for card in skipped}
        return skipped

    def probed(self, card: Card, started: float, now: float) -> None:
        self._probed_at[card.id] = now
        self._skipped_at[card.id] = started
        self._due[card.id] = started + self._interval * random.uniform(1 - _JITTER, 1 + _JITTER)

    def _due_cards(self, cards: Sequence[Card], now: float) -> list[Card]:
        return [
            card
            for card in cards
            if card.presence is Presence.LISTED
            and card.verdict.probeable
            and self._due_at(card) <= now
        ]

    def _due_at(self, card: Card) -> float:
        due = self._due.get(card.id, -math.inf)
        if needs_second_look(card.history):
            return min(due, self._probed_at.get(card.id, -math.inf) + SECOND_LOOK_SECONDS)
        return due


def _has_job(card: Card) -> bool:
    """Only by its sensors, since without them it takes a probe to see the job leave."""
    return bool(card.busy) and card.reading is not None and card.reading.busy is not None
