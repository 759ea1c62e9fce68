"""`memory_errors`: the memory has corrupted data that ECC could not repair."""

from dataclasses import dataclass, replace

from clexporter.health.context import Context
from clexporter.model.action import Action
from clexporter.model.card import Card
from clexporter.model.faults import Reason
from clexporter.model.reading import Reading

_REMAP_FAILED = "the card still reports a failed row remapping, which no reset repairs. Replace it"


@dataclass(frozen=True, slots=True)
class _Notes:
    uncorrected_errors: int = 0
    """In this boot. Only a new error raises the fault, so that `clear` holds."""


def on_reading(card: Card, reading: Reading, context: Context) -> Card:
    return _with_remapping(_with_count(card, reading, context), reading, context)


def on_reboot(card: Card, context: Context) -> Card:
    return card.remember(Reason.MEMORY_ERRORS, _Notes())


def _with_count(card: Card, reading: Reading, context: Context) -> Card:
    count = reading.uncorrected_errors
    if count is None or count == card.recall(Reason.MEMORY_ERRORS, _Notes).uncorrected_errors:
        return card
    card = card.remember(Reason.MEMORY_ERRORS, _Notes(count))
    if not count:
        return card
    # Also after a fall: the counter was reset, and has counted again.
    text = f"It has had uncorrectable memory errors: {count} since its driver loaded."
    return card.with_fault(Reason.MEMORY_ERRORS, context.now, text, {"uncorrected_errors": count})


def _with_remapping(card: Card, reading: Reading, context: Context) -> Card:
    if reading.remap_failed:
        return card.with_fault(
            Reason.MEMORY_ERRORS,
            context.now,
            "A faulty memory row could not be remapped.",
            {"remap_failed": True},
            action=Action.REPLACE,
            not_clearable=_REMAP_FAILED,
        )
    fault = card.faults.get(Reason.MEMORY_ERRORS)
    if fault and reading.remap_failed is False:
        return replace(card, faults={**card.faults, fault.reason: replace(fault, not_clearable="")})
    return card
