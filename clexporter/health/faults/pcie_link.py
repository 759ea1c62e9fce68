"""`pcie_link`: the link has fewer lanes than the card and its slot allow."""

from dataclasses import dataclass, replace

from clexporter.health.context import Context
from clexporter.model.card import Card
from clexporter.model.faults import Reason
from clexporter.model.reading import Reading


@dataclass(frozen=True, slots=True)
class _Notes:
    widest_link: int = 0
    """In this slot. A virtual machine is not told what the slot offers."""
    narrow_width: int | None = None
    accepted_width: int | None = None


def on_reading(card: Card, reading: Reading, context: Context) -> Card:
    if not (link := reading.link):
        return card
    notes = card.recall(Reason.PCIE_LINK, _Notes)
    full = max(link.max_width, notes.widest_link)
    if link.width >= full:
        notes = replace(notes, widest_link=link.width, accepted_width=None)
        card = card.remember(Reason.PCIE_LINK, notes)
    if link.width >= (notes.accepted_width or full):
        return card.without(Reason.PCIE_LINK)
    if link.resting and not reading.busy:
        return card
    card = card.remember(Reason.PCIE_LINK, replace(notes, narrow_width=link.width))
    text = f"Its PCIe link has {link.width} of {full} lanes."
    return card.with_fault(Reason.PCIE_LINK, context.now, text, {"width": link.width, "of": full})


def on_move(card: Card, context: Context) -> Card:
    return card.remember(Reason.PCIE_LINK, _Notes())


def on_rebaseline(card: Card, context: Context) -> Card:
    if Reason.PCIE_LINK not in card.faults:
        return card
    notes = card.recall(Reason.PCIE_LINK, _Notes)
    accepted = replace(notes, accepted_width=notes.narrow_width)
    return card.without(Reason.PCIE_LINK).remember(Reason.PCIE_LINK, accepted)
