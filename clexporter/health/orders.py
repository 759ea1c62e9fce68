"""What an operator's commands change."""

from collections.abc import Callable, Collection
from dataclasses import replace

from clexporter.model.history import Capacity, History
from clexporter.model.host import Card, Host
from clexporter.model.moment import Moment
from clexporter.model.verdict import Reason

_CLEARABLE = (Reason.WRONG_RESULT, Reason.MEMORY_ERRORS, Reason.XID)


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
    for reason in _CLEARABLE:
        history = history.with_fault(reason, "")
    return replace(history, diagnostic_failures={})


def rebaseline(history: History) -> History:
    watch = history.watch
    if Reason.PCIE_LINK in history.faults:
        watch = replace(watch, accepted_width=watch.narrow_width)
    history = replace(
        history,
        baselines={},
        capacity=Capacity(),
        watch=watch,
        usual_latency_seconds=history.figures.get("launch_latency"),
    )
    return history.with_fault(Reason.SLOW, "").with_fault(Reason.PCIE_LINK, "")
