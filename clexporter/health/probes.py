"""What one probe changes in what is known of a card."""

from dataclasses import replace

from clexporter.model.host import Card, Host
from clexporter.model.probe import Outcome, ProbeResult


def with_probe(host: Host, device_id: str, result: ProbeResult, now: float) -> Host:
    cards = (_after(card, result, now) if card.id == device_id else card for card in host.cards)
    return replace(host, cards=tuple(cards))


def _after(card: Card, result: ProbeResult, now: float) -> Card:
    runs = {**card.runs, result.outcome: card.runs.get(result.outcome, 0) + 1}
    card = replace(card, runs=runs, last_probe=result)
    if result.outcome is Outcome.BUSY:
        return card
    if result.outcome is Outcome.OK:
        # A listing may have lost the card while its probe ran.
        return replace(card, figures=result.figures if card.present else {}, last_success_time=now)
    return replace(card, figures={})
