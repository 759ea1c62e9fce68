"""What the kernel's log changes in what is known of a card."""

from dataclasses import replace

from clexporter.health import faults
from clexporter.health.context import Context
from clexporter.model.card import Card
from clexporter.model.device import NVIDIA
from clexporter.model.log_event import Log, LogEvent
from clexporter.model.moment import Moment
from clexporter.model.reading import Xid

_SHOWN_XIDS = 64


def new_lines(card: Card, log: Log, now: Moment) -> list[LogEvent]:
    boot, sequence = card.log.cursor
    return [
        line
        for line in log.events
        if _is_about(line, card) and (boot != now.boot or line.sequence > sequence)
    ]


def with_log(card: Card, log: Log, context: Context) -> Card:
    for line in new_lines(card, log, context.now):
        card = faults.run("on_log", _counted(card, line, context.now), line, context)
    if log.problem:
        return replace(card, xids=None)
    if card.device.vendor_id == NVIDIA:
        own = (line for line in log.events if line.address and _is_about(line, card))
        xids = [Xid(each.xid, each.sequence, each.age_seconds) for each in own if each.xid]
        card = replace(card, xids=tuple(xids[-_SHOWN_XIDS:]))
    return faults.run("on_log_read", card, context)


def _is_about(line: LogEvent, card: Card) -> bool:
    if line.address is None:
        return card.device.vendor_id == NVIDIA
    return line.address == card.device.pci_address


def _counted(card: Card, line: LogEvent, now: Moment) -> Card:
    state = replace(card.log, cursor=(now.boot, line.sequence))
    if line.xid is not None:
        counts = {**state.xid_counts, line.cause: state.xid_counts.get(line.cause, 0) + 1}
        state = replace(state, xid_counts=counts, last_xid=line.xid)
    return replace(card, log=state)
