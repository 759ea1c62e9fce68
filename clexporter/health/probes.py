"""What one probe changes in what is known of a card."""

from dataclasses import replace

from clexporter.model.history import History, Record
from clexporter.model.host import Host
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome, ProbeResult


def with_probe(host: Host, device_id: str, result: ProbeResult, now: Moment) -> Host:
    cards = (
        replace(card, history=_after(card.history, result, now)) if card.id == device_id else card
        for card in host.cards
    )
    return replace(host, cards=tuple(cards))


def _after(history: History, result: ProbeResult, now: Moment) -> History:
    runs = {**history.runs, result.outcome: history.runs.get(result.outcome, 0) + 1}
    history = replace(history, runs=runs, last_probe=Record(now, result))
    if result.outcome is Outcome.BUSY:
        return history
    if result.outcome is Outcome.OK:
        return replace(history, figures=result.figures, last_success=history.last_probe)
    return replace(history, figures={})
