"""The JSON form of events."""

from collections.abc import Iterable

import msgspec

from clexporter.model.event import Event
from clexporter.views.documents import Document


def event_document(event: Event) -> Document:
    return {
        "time": event.time,
        "kind": event.kind,
        "text": event.text,
        "device": event.device or event.card or None,
        "card": event.card or None,
        "serial": event.serial or None,
        "uuid": event.uuid or None,
        "reason": event.reason,
        "jobs": msgspec.to_builtins(event.jobs),
        "data": event.data,
    }


def events_document(events: Iterable[Event]) -> Document:
    return {"events": [event_document(event) for event in events]}
