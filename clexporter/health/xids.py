"""Which of NVIDIA's Xid events count against a card."""

from dataclasses import replace

from clexporter.model.history import History, XidCause
from clexporter.model.moment import Moment
from clexporter.model.reading import Reading, Xid
from clexporter.model.verdict import Reason

FAULT_SECONDS = 3600

# Any other is counted, but blames nobody.
_CAUSES = {
    **dict.fromkeys((13, 31, 43, 45, 68, 69), XidCause.APPLICATION),
    **dict.fromkeys((61, 62, 74, 79, 92, 119, 120, 143), XidCause.HARDWARE),
    **dict.fromkeys((48, 64, 94, 95, 140), XidCause.MEMORY),
}


def with_xids(history: History, reading: Reading | None, now: Moment) -> History:
    for event in (reading and reading.xids) or ():
        boot, sequence = history.watch.xid_cursor
        if boot != now.boot or event.sequence > sequence:
            history = _with_event(history, event, now)
    raised = history.watch.hardware_xid_at
    if raised and (raised.boot != now.boot or now.since(raised) >= FAULT_SECONDS):
        history = replace(history, watch=replace(history.watch, hardware_xid_at=None))
        return history.with_fault(Reason.XID, "")
    return history


def _with_event(history: History, event: Xid, now: Moment) -> History:
    cause, watch = _CAUSES.get(event.code, XidCause.OTHER), history.watch
    watch = replace(
        watch,
        xid_cursor=(now.boot, event.sequence),
        xid_counts={**watch.xid_counts, cause: watch.xid_counts.get(cause, 0) + 1},
        last_xid=event.code,
    )
    if cause is XidCause.MEMORY:
        sentence = f"The kernel logged Xid {event.code}, an uncorrectable memory error."
        history = history.with_fault(Reason.MEMORY_ERRORS, sentence)
    elif cause is XidCause.HARDWARE:
        logged = Moment(now.wall - event.age_seconds, now.boot, now.uptime - event.age_seconds)
        watch = replace(watch, hardware_xid_at=logged)
        history = history.with_fault(Reason.XID, f"The kernel logged Xid {event.code} for it.")
    return replace(history, watch=watch)
