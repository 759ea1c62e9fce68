"""`throttled`: the hardware holds the card's clocks down."""

from dataclasses import dataclass, replace

from clexporter.health.context import Context
from clexporter.model.action import Action
from clexporter.model.card import Card, Partition
from clexporter.model.faults import Reason
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import HARDWARE_THROTTLES, Reading, Throttle, describe_throttles

_THERMAL = frozenset({Throttle.HARDWARE_THERMAL, Throttle.SOFTWARE_THERMAL})


@dataclass(frozen=True, slots=True)
class _Notes:
    in_a_row: int = 0
    thermal: bool = False
    """Heat raised the fault. Any card cools once it is drained, so only load can end it."""
    sound_seconds: float = 0
    """Of load without a slowdown, since the last slowdown."""
    loaded_at: Moment | None = None
    """The time of the last reading, if it was under such load."""


def on_reading(card: Card, reading: Reading, context: Context) -> Card:
    if reading.throttles is None and not reading.asleep:
        return card
    notes, throttles = card.recall(Reason.THROTTLED, _Notes), reading.throttles or frozenset()
    if causes := HARDWARE_THROTTLES & throttles:
        return _with_slowdown(card, notes, causes, reading, context)
    if notes.thermal and Reason.THROTTLED in card.faults:
        notes = _retested(notes, reading, context)
        if notes.sound_seconds < context.thresholds.thermal_retest_seconds:
            return card.remember(Reason.THROTTLED, notes)
    return _ended(card)


def on_probe(card: Card, partition: Partition, result: ProbeResult, context: Context) -> Card:
    burn = result.findings.burn
    if result.outcome is not Outcome.OK or burn is None or burn.throttles is None:
        return card
    long_enough = burn.seconds >= context.thresholds.thermal_retest_seconds
    slowed = burn.throttles & (_THERMAL | HARDWARE_THROTTLES)
    return _ended(card) if long_enough and not slowed else card


def on_reboot(card: Card, context: Context) -> Card:
    notes = card.recall(Reason.THROTTLED, _Notes)
    return card.remember(Reason.THROTTLED, replace(notes, in_a_row=0, loaded_at=None))


def on_clear(card: Card, context: Context) -> Card:
    return _ended(card)


def _with_slowdown(
    card: Card, notes: _Notes, causes: frozenset[Throttle], reading: Reading, context: Context
) -> Card:
    enough = context.thresholds.throttled_readings
    in_a_row = min(notes.in_a_row + 1, enough)
    if in_a_row < enough:
        return card.remember(Reason.THROTTLED, _Notes(in_a_row, notes.thermal))
    thermal = bool(causes & _THERMAL)
    card = card.remember(Reason.THROTTLED, _Notes(in_a_row, notes.thermal or thermal))
    text = f"The hardware holds its clocks down: {describe_throttles(causes)}."
    if thermal:
        text += f" Check its cooling, then run `clexporter check --level burn --device {card.id}`."
    action = Action.RETEST if thermal else None
    return card.with_fault(Reason.THROTTLED, context.now, text, {"causes": causes}, action=action)


def _retested(notes: _Notes, reading: Reading, context: Context) -> _Notes:
    if _THERMAL.intersection(reading.throttles or ()):
        return _Notes(thermal=True)
    utilization = reading.utilization_ratio or 0
    if context.ours or not reading.busy or utilization < context.thresholds.load_utilization:
        return _Notes(thermal=True, sound_seconds=notes.sound_seconds)
    gap = context.now.since(notes.loaded_at) if notes.loaded_at else 0
    # Two readings that lie far apart say nothing of the time between them.
    watched = gap if gap <= context.thresholds.thermal_retest_seconds / 2 else 0
    return _Notes(0, True, notes.sound_seconds + watched, context.now)


def _ended(card: Card) -> Card:
    return card.without(Reason.THROTTLED).remember(Reason.THROTTLED, _Notes())
