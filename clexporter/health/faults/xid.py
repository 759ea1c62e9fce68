"""`xid`, and the other faults that a line of the kernel's log raises."""

from clexporter.health.context import Context
from clexporter.model.card import Card
from clexporter.model.faults import Reason
from clexporter.model.log_event import LogEvent


def on_log(card: Card, line: LogEvent, context: Context) -> Card:
    logged = context.now.earlier_by(line.age_seconds)
    text = f"The kernel logged {line.name} for it."
    for reason in map(Reason, sorted(line.reasons)):
        data = {"name": line.name, "xid": line.xid, "line": line.text}
        card = card.with_fault(reason, logged, text, data, action=line.action)
    return card


def on_log_read(card: Card, context: Context) -> Card:
    fault = card.faults.get(Reason.XID)
    quiet = fault and context.now.since(fault.last_seen) >= context.thresholds.xid_seconds
    return card.without(Reason.XID) if quiet else card


def on_reboot(card: Card, context: Context) -> Card:
    return card.without(Reason.XID)
