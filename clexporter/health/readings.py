"""What a reading of its sensors changes in what is known of a card."""

from collections.abc import Collection, Mapping
from dataclasses import replace

from clexporter.health.xids import with_xids
from clexporter.model.device import PciAddress
from clexporter.model.history import History
from clexporter.model.host import Card, Host
from clexporter.model.moment import Moment
from clexporter.model.reading import HARDWARE_THROTTLES, Reading, describe_throttles
from clexporter.model.verdict import Reason

_THROTTLED_READINGS = 2  # a change of clocks can show as one


def with_readings(
    host: Host, readings: Mapping[PciAddress, Reading], ours: Collection[str], now: Moment
) -> Host:
    """`ours` are the physical cards that a probe was using, so that it passed for a job."""

    def after(card: Card) -> Card:
        reading = readings.get(card.device.pci_address) if card.device.pci_address else None
        if reading and not reading.is_of(card.device):
            reading = None
        if reading and reading is card.reading:
            return card  # or it would count as two in a row
        busy: bool | None
        if reading and reading.busy is not None:
            busy = bool(card.busy) if card.physical_id in ours else reading.busy
        else:
            sensors_told = card.reading is not None and card.reading.busy is not None
            busy = None if sensors_told else card.busy
        history = with_xids(watch(card.history, reading, now), reading, now)
        return replace(card, reading=reading, busy=busy, history=history)

    return replace(host, cards=tuple(map(after, host.cards)))


def watch(history: History, reading: Reading | None, now: Moment) -> History:
    """No reading is no news, for another process may well have one."""
    if reading is None:
        return history
    if history.watch.boot != now.boot:
        seen = replace(history.watch, boot=now.boot, uncorrected_errors=0, throttled_in_a_row=0)
        history = replace(history, watch=seen)
    for rule in (_throttling, _link, _memory):
        history = rule(history, reading)
    return history


def _throttling(history: History, reading: Reading) -> History:
    if reading.throttles is None and not reading.asleep:
        return history
    causes = HARDWARE_THROTTLES.intersection(reading.throttles or ())
    streak = min(history.watch.throttled_in_a_row + 1, _THROTTLED_READINGS) if causes else 0
    sentence = f"The hardware holds its clocks down: {describe_throttles(causes)}."
    history = replace(history, watch=replace(history.watch, throttled_in_a_row=streak))
    return history.with_fault(Reason.THROTTLED, sentence if streak == _THROTTLED_READINGS else "")


def _link(history: History, reading: Reading) -> History:
    if not (link := reading.link):
        return history
    full = max(link.max_width, history.watch.widest_link)
    if link.width >= full:
        seen = replace(history.watch, widest_link=link.width, accepted_width=None)
        history = replace(history, watch=seen)
    if link.width >= (history.watch.accepted_width or full):
        return history.with_fault(Reason.PCIE_LINK, "")
    if link.resting and not reading.busy:
        return history
    history = replace(history, watch=replace(history.watch, narrow_width=link.width))
    sentence = f"Its PCIe link has {link.width} of {full} lanes."
    return history.with_fault(Reason.PCIE_LINK, sentence)


def _memory(history: History, reading: Reading) -> History:
    """Only news raises the fault, so that `clear` holds while the card's counters stand."""
    seen = history.watch
    if (count := reading.uncorrected_errors) is not None and count != seen.uncorrected_errors:
        if count:  # also after a fall: the counter was reset, and has counted again
            sentence = f"It has had uncorrectable memory errors: {count} since its driver loaded."
            history = history.with_fault(Reason.MEMORY_ERRORS, sentence)
        seen = replace(seen, uncorrected_errors=count)
    if reading.remap_failed is not None:
        if reading.remap_failed and not seen.remap_failed:
            sentence = "A faulty memory row could not be remapped."
            history = history.with_fault(Reason.MEMORY_ERRORS, sentence)
        seen = replace(seen, remap_failed=reading.remap_failed)
    return replace(history, watch=seen)
