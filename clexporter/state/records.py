"""The part of a snapshot that is stored, as JSON: a document for each card, one for the host."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import msgspec

from clexporter.inventory.naming import label_order
from clexporter.model.host import Card, Host, Pause
from clexporter.model.moment import Moment
from clexporter.model.verdict import Verdict


@dataclass(frozen=True, slots=True)
class _HostRecord:
    pause: Pause | None = None
    forgotten: dict[str, Moment] = field(default_factory=dict)
    stale_after_seconds: float = Host().stale_after_seconds


Record = Card | _HostRecord

_HOST = "host"
_NEVER_STORED: dict[str, Any] = {"reading": None, "busy": None, "verdict": Verdict()}


def to_records(host: Host) -> dict[str, Record]:
    cards = {
        **{f"card {card.id}": card for card in host.cards},
        **{f"hidden {card.id}": card for card in host.hidden},
        **{f"retired {index:03}": card for index, card in enumerate(host.retired)},
    }
    return {
        _HOST: _HostRecord(host.pause, host.forgotten, host.stale_after_seconds),
        **{k: replace(c, **_NEVER_STORED) for k, c in cards.items()},
    }


def from_records(records: Mapping[str, Record], live: Host) -> Host:
    """What is never stored comes from `live`."""

    def cards(kind: str) -> list[Card]:
        found = (records[key] for key in sorted(records) if key.startswith(kind))
        return [card for card in found if isinstance(card, Card)]

    def with_sensors(card: Card) -> Card:
        own = next((each for each in (*live.cards, *live.hidden) if each.id == card.id), None)
        return replace(card, reading=own.reading, busy=own.busy) if own else card

    host = records.get(_HOST, _HostRecord())
    assert isinstance(host, _HostRecord)
    shown = sorted(map(with_sensors, cards("card")), key=lambda card: label_order(card.device))
    return replace(
        live,
        cards=tuple(shown),
        hidden=tuple(with_sensors(c) for c in cards("hidden") if f"card {c.id}" not in records),
        retired=tuple(cards("retired")),
        pause=host.pause,
        forgotten=host.forgotten,
        stale_after_seconds=host.stale_after_seconds,
    )


def encode(record: Record) -> str:
    document = msgspec.to_builtins(record)
    for never_stored in _NEVER_STORED:
        document.pop(never_stored, None)
    return msgspec.json.encode(document).decode()


def decode(key: str, document: str) -> Record:
    if key == _HOST:
        return msgspec.json.decode(document, type=_HostRecord)
    return msgspec.json.decode(document, type=Card)


def with_unstored_faults(theirs: Record, own: Record | None, before: Record | None) -> Record:
    """Their record wins, but evidence that only this process has seen must not be lost."""
    if not isinstance(theirs, Card) or not isinstance(own, Card):
        return theirs
    stored = before.history.faults if isinstance(before, Card) else {}
    unstored = {why: what for why, what in own.history.faults.items() if why not in stored}
    history = replace(theirs.history, faults=unstored | theirs.history.faults)
    return replace(theirs, history=history)
