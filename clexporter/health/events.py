"""The events that an observation makes, from the host before it and after it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from clexporter.health.faults import fabric
from clexporter.health.intake.log_events import new_lines
from clexporter.health.intake.operator_actions import named_cards
from clexporter.inventory.presence import all_partitions
from clexporter.inventory.retired import with_lasting_faults_only
from clexporter.model.card import Card, Presence
from clexporter.model.event import Event, EventKind
from clexporter.model.faults.evidence import Fault, as_json
from clexporter.model.faults.table import FAULTS, Reason
from clexporter.model.hardware.reading import Process, Workload
from clexporter.model.log.lines import LogEvent, XidCause
from clexporter.model.observation import (
    Cleared,
    Forgotten,
    JobMarked,
    JobPhase,
    Logged,
    Observation,
    OperatorAction,
    Paused,
    PausesRecovered,
    Probed,
    Rebaselined,
    Resumed,
    Returned,
    Skipped,
)
from clexporter.model.probing.plan import Level
from clexporter.model.probing.result import Outcome
from clexporter.model.snapshot import Host
from clexporter.model.text.duration import format_duration

_BURST_SECONDS = 60
_COMMANDS = {
    Cleared: "clear",
    Rebaselined: "rebaseline",
    Forgotten: "forget",
    Paused: "pause",
    Resumed: "resume",
    Returned: "return",
}
_JOB_MARKS = {
    JobPhase.STARTED: {EventKind.JOB_STARTED: "got the card"},
    JobPhase.ENDED: {EventKind.JOB_ENDED: "gave the card back"},
    JobPhase.TURNED_AWAY: {
        EventKind.JOB_STARTED: "was to get the card",
        EventKind.JOB_ENDED: "was turned away by its prolog",
    },
}


def events_of(before: Host, after: Host, seen: Observation) -> Iterator[Event]:
    now = seen.at.wall
    for action in _actions(seen):
        yield from _action_events(before, action)
    if before.pause and not after.pause and not _resumes(seen):
        yield Event(time=now, kind=EventKind.OPERATOR, text="The pause expired.")
    if before.policy and before.policy != after.policy:
        text, data = "The daemon loaded a changed config file.", {"what": "config"}
        yield Event(time=now, kind=EventKind.CHANGED, text=text, data=data)

    earlier = {card.key: card for card in before.known}
    retired = {card.key: card for card in before.retired}
    for card in after.known:
        old = earlier.pop(card.key, None)
        if isinstance(seen, Probed):
            yield from _probe_events(card, seen)
        elif isinstance(seen, Skipped):
            for probe in seen.by_card.get(card.id, ()):
                yield from _probe_events(card, probe)
        elif isinstance(seen, JobMarked) and card.id in seen.card_ids:
            yield from _mark_events(card, seen)
        elif isinstance(seen, Logged) and old:
            yield from _log_events(old, seen)
        yield from _presence_events(old, card, now)
        if old:
            yield from _change_events(old, card, seen)
            for text in fabric.passing_errors(old, card):
                yield _event(card, now, EventKind.LINK_ERROR, text)
        yield from _job_events(old, card, now)
        if old is None and card.key in retired:
            brought_back = _fault_events(_as_retired(retired[card.key]), card, now)
            yield from (replace(event, time=now) for event in brought_back)
        else:
            yield from _fault_events(old, card, now)
    for old in earlier.values():
        yield from _job_events(old, _as_retired(old), now)
        yield from _fault_events(old, _as_retired(old), now)
        how = "was forgotten" if isinstance(seen, Forgotten) else "is no longer in its slot"
        yield _event(old, now, EventKind.CARD_WENT, f"{old.device.model} {how}.")
    if after.standing.out != before.standing.out:
        yield _service_event(after, now)


def _actions(seen: Observation) -> list[OperatorAction]:
    parts = seen.actions if isinstance(seen, PausesRecovered) else [seen]
    return [each for each in parts if isinstance(each, OperatorAction)]


def _resumes(seen: Observation) -> bool:
    return any(isinstance(each, Resumed) for each in _actions(seen))


def _service_event(host: Host, now: float) -> Event:
    if not host.standing.out:
        return Event(time=now, kind=EventKind.BACK_IN_SERVICE, text="The host is back in service.")
    text = f"The host is out of service: {host.service.reason}."
    data = {"devices": [card.id for card in host.service.devices]}
    return Event(time=now, kind=EventKind.OUT_OF_SERVICE, text=text, data=data)


def _as_retired(card: Card) -> Card:
    """Its jobs and its other faults end as it goes, but the lasting ones wait for its return."""
    return replace(with_lasting_faults_only(card), jobs=(), processes=())


def _event(card: Card, time: float, kind: EventKind, text: str, **data: Any) -> Event:
    return Event(
        time=time,
        kind=kind,
        text=text,
        card=card.id,
        card_key=card.key,
        serial=card.serial,
        uuid=card.device.uuid,
        jobs=card.jobs,
        processes=card.processes,
        data=as_json(data),
    )


def _action_events(host: Host, action: OperatorAction) -> Iterator[Event]:
    command = _COMMANDS[type(action)]
    lasting = f" --for {format_duration(action.seconds)}" if isinstance(action, Paused) else ""
    who = f"User {action.user}" if action.user else "An operator"
    text, data = f"{who} ran `{command}{lasting}`.", {"command": command, "user": action.user}
    if action.note:
        text, data = f"{text} Note: {action.note}", data | {"note": action.note}
    if not action.device_ids:
        yield Event(time=action.at.wall, kind=EventKind.OPERATOR, text=text, data=data)
    for card in named_cards(host, action):
        yield _event(card, action.at.wall, EventKind.OPERATOR, text, **data)


def _probe_events(card: Card, seen: Probed) -> Iterator[Event]:
    partition, result, now = card.partition(seen.device.id), seen.result, seen.at.wall
    if partition is None or partition.device.uuid != seen.device.uuid:
        return
    last = partition.history.last_probe
    clean = result.level is Level.QUICK and last is not None and not last.result.contended
    figures = result.figures if clean else {}
    judged = result.failed or result.outcome in (Outcome.OK, Outcome.BUSY)
    outcome = result.outcome if judged else Outcome.INCONCLUSIVE
    probed = _event(card, now, EventKind.PROBED, "", outcome=outcome, figures=figures)
    yield replace(probed, device=partition.id)
    if result.outcome not in (Outcome.OK, Outcome.BUSY):
        how = "failed" if result.failed else "could not be run"
        failed = _event(
            card,
            now,
            EventKind.PROBE_FAILED,
            f"A {result.level} probe {how}: {result.detail}.",
            outcome=result.outcome,
            level=result.level,
            cause=result.cause,
            findings=result.findings,
        )
        yield replace(failed, device=partition.id)


def _log_events(old: Card, seen: Logged) -> Iterator[Event]:
    """Lines of one kind that come close together make one event."""
    bursts: list[list[LogEvent]] = []
    latest: dict[str, list[LogEvent]] = {}
    for line in new_lines(old, seen.log, seen.at):
        burst = latest.get(line.sentence)
        if burst is None or burst[0].age_seconds - line.age_seconds > _BURST_SECONDS:
            bursts.append(burst := [])
            latest[line.sentence] = burst
        burst.append(line)
    for burst in bursts:
        line, count = burst[0], sum(1 + len(each.repeats) for each in burst)
        kind = EventKind.JOB_ERROR if line.cause is XidCause.APPLICATION else EventKind.LOGGED
        text = f"{line.sentence} It was logged {count} times." if count > 1 else line.sentence
        data = {"name": line.name, "xid": line.xid, "line": line.text, "count": count}
        event = _event(old, seen.at.wall - line.age_seconds, kind, text, **data)
        late = line.age_seconds > _BURST_SECONDS
        yield replace(event, jobs=(), processes=()) if late else event


def _presence_events(old: Card | None, card: Card, now: float) -> Iterator[Event]:
    model = card.device.model
    gone = (Presence.ABSENT, Presence.DRIVER_DOWN, Presence.UNLISTED)
    if old is None:
        yield _event(card, now, EventKind.CARD_CAME, f"{model} was found.", model=model)
    elif card.present and old.presence in gone:
        yield _event(card, now, EventKind.CARD_CAME, f"{model} is listed again.", model=model)
    elif card.presence is Presence.ABSENT and old.presence is not Presence.ABSENT:
        yield _event(card, now, EventKind.CARD_WENT, f"{model} is no longer listed.", model=model)


def _settings(card: Card) -> dict[str, str]:
    device, watts = card.device, card.power_limit_watts
    return {
        "slot": card.id,
        "driver": f"{device.driver} {device.driver_version}" if device.driver_version else "",
        "firmware": card.vbios,
        "power limit": f"{watts:.0f} W" if watts else "",
        "number of partitions": str(len(all_partitions(card))),
    }


def _change_events(old: Card, card: Card, seen: Observation) -> Iterator[Event]:
    now, earlier = seen.at.wall, _settings(old)
    if old.boot and old.boot != card.boot:
        booted = now - seen.at.uptime
        yield _event(card, booted, EventKind.CHANGED, "The host rebooted.", what="boot")
    for what, value in _settings(card).items():
        if value and earlier[what] not in ("", value):
            text = f"Its {what} changed from {earlier[what]} to {value}."
            yield _event(
                card, now, EventKind.CHANGED, text, what=what, old=earlier[what], new=value
            )
    if old.pause and not card.pause and not _resumes(seen):
        yield _event(card, now, EventKind.OPERATOR, "Its pause expired.")
    if old.job_ended_at and not card.job_ended_at:
        yield _event(card, now, EventKind.VERIFIED, "It gave right results after its last job.")


def _job_events(old: Card | None, card: Card, now: float) -> Iterator[Event]:
    jobs, processes = (old.jobs, old.processes) if old else ((), ())
    if (jobs, processes) == (card.jobs, card.processes):
        return
    verified = card.last_verified and card.last_verified.wall

    def event(kind: EventKind, job: Workload, *own: Process) -> Event:
        text = f"{job.title} {'ended' if kind is EventKind.JOB_ENDED else 'started'}."
        made = _event(card, now, kind, text, last_verified=verified)
        return replace(made, jobs=(job,), processes=own)

    # Where the processes of a job without a name are known, each stands for a job.
    for kind, changed, own, other in (
        (EventKind.JOB_ENDED, card.jobs_gone(jobs), processes, card.processes),
        (EventKind.JOB_STARTED, [j for j in card.jobs if j not in jobs], card.processes, processes),
    ):
        yield from (event(kind, job) for job in changed if job.name or not own)
        yield from (event(kind, Workload(), each) for each in own if each not in other)


def _mark_events(card: Card, seen: JobMarked) -> Iterator[Event]:
    verified = card.last_verified and card.last_verified.wall
    for kind, words in _JOB_MARKS[seen.phase].items():
        text = f"{seen.job.title} {words}."
        event = _event(card, seen.at.wall, kind, text, last_verified=verified, phase=seen.phase)
        yield replace(event, jobs=(seen.job,))


def _all_faults(card: Card | None) -> dict[tuple[int, Reason], tuple[str, Fault]]:
    """By the partition's place, since its label changes with the slot. The card's own are at 0."""
    owners = [("", card), *((each.id, each) for each in all_partitions(card))] if card else []
    return {
        (place, reason): (label, fault)
        for place, (label, owner) in enumerate(owners)
        for reason, fault in owner.faults.items()
    }


def _fault_events(old: Card | None, card: Card, now: float) -> Iterator[Event]:
    def event(kind: EventKind, label: str, fault: Fault, index: int) -> Event:
        seen = fault.evidence[index]
        made = _event(card, seen.time, kind, seen.text, action=fault.action, evidence=seen.data)
        return replace(made, device=label, reason=fault.reason)

    earlier = _all_faults(old)
    for key, (label, fault) in _all_faults(card).items():
        _, before = earlier.pop(key, ("", None))
        if before is None:
            yield event(EventKind.FAULT_RAISED, label, fault, 0)
        known = before.evidence if before else fault.evidence[:1]
        if FAULTS[fault.reason].lasting:
            for index, each in enumerate(fault.evidence):
                if each not in known:
                    yield event(EventKind.FAULT_EVIDENCE, label, fault, index)
    for label, fault in earlier.values():
        text = f"The fault {fault.reason} ended."
        ended = _event(card, now, EventKind.FAULT_ENDED, text, since=fault.since.wall)
        yield replace(ended, device=label, reason=fault.reason)
