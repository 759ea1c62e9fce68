"""What an operator's commands change."""

from collections.abc import Callable, Collection
from dataclasses import replace

from clexporter.health.probes import without_failures
from clexporter.model.history import Capacity, History
from clexporter.model.host import Card, Host
from clexporter.model.moment import Moment
from clexporter.model.verdict import LASTING, SENSED, Reason


def forget(host: Host, physical_id: str, now: Moment) -> Host:
    return replace(
        host,
        cards=tuple(card for card in host.cards if card.physical_id != physical_id),
        hidden=tuple(card for card in host.hidden if card.physical_id != physical_id),
        forgotten={**host.forgotten, physical_id: now},
    )


def apply(host: Host, ids: Collection[str], order: Callable[[History], History]) -> Host:
    def after(cards: tuple[Card, ...]) -> tuple[Card, ...]:
        return tuple(replace(c, history=order(c.history)) if c.id in ids else c for c in cards)

    return replace(host, cards=after(host.cards), hidden=after(host.hidden))


def clear(history: History) -> History:
    return without_failures(history.without(LASTING | SENSED))


def rebaseline(history: History) -> History:
    watch = history.watch
    if Reason.PCIE_LINK in history.faults:
        watch = replace(watch, accepted_width=watch.narrow_width)
    return replace(
        history.without({Reason.SLOW, Reason.PCIE_LINK}),
        baselines={},
        capacity=Capacity(),
        watch=watch,
        usual_latency_seconds=history.figures.get("launch_latency"),
    )
