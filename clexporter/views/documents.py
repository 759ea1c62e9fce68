"""The JSON forms of devices, drivers and probes."""

import dataclasses

from clexporter.model.device import PciAddress
from clexporter.model.driver import Listing
from clexporter.model.history import Record
from clexporter.model.host import Card, Host
from clexporter.model.probe import ProbeResult

Document = dict[str, object]


def _card_document(card: Card) -> Document:
    device, history = card.device, card.history
    fields = _fields(device)
    del fields["position"]
    return {
        "id": device.id,
        "model": device.model,
        "device_type": device.device_type,
        "present": card.present,
        **verdict_document(card),
        **fields,
        "problem": device.obstacle or None,
        "serial": card.serial,
        "vbios": card.vbios,
        "busy": card.busy,
        "sensors": _plain(card.reading),
        "results": history.figures if card.present else {},
        "last_probe": _record_document(history.last_probe),
        "last_failure": _record_document(history.last_failure),
        "diagnostics": {level: _record_document(r) for level, r in history.diagnostics.items()},
        "recent": [
            {"time": point.time, "outcome": point.outcome, "results": point.figures}
            for point in history.recent
        ],
    }


def verdict_document(card: Card) -> Document:
    verdict = card.verdict
    return {
        "state": verdict.state,
        "reasons": list(verdict.faults),
        "summary": verdict.summary,
        "faults": verdict.faults,
        "baseline_ratios": verdict.baseline_ratios,
        "limit_ratios": verdict.limit_ratios,
    }


def host_document(host: Host) -> Document:
    return {
        "devices": [_card_document(card) for card in host.cards],
        "drivers": [driver_document(listing) for listing in host.listings],
        "paused": host.pause is not None,
        "expected": host.expected,
        "state_problem": host.state_problem or None,
        "sensor_problem": host.sensor_problem or None,
    }


def driver_document(listing: Listing) -> Document:
    return {
        **_fields(listing.driver),
        "up": listing.up,
        "status": listing.status,
        "problem": listing.detail or None,
        "cure": listing.cure or None,
        "platforms": _plain(listing.platforms),
    }


def probe_document(result: ProbeResult) -> Document:
    return {
        "outcome": result.outcome,
        "detail": result.detail or None,
        "results": result.figures,
        "duration_seconds": result.duration_seconds,
        "busy_seconds": result.busy_seconds,
        "host_timed": result.host_timed,
        "level": result.level,
        "contended": result.contended,
        **_fields(result.findings),
    }


def _record_document(record: Record | None) -> Document | None:
    return {"time": record.at.wall, **probe_document(record.result)} if record else None


def _fields(value: object) -> Document:
    assert dataclasses.is_dataclass(value)
    return {field.name: _plain(getattr(value, field.name)) for field in dataclasses.fields(value)}


def _plain(value: object) -> object:
    if isinstance(value, PciAddress):
        return str(value)
    if dataclasses.is_dataclass(value):
        return _fields(value)
    if isinstance(value, frozenset):
        return sorted(value)
    if isinstance(value, tuple):
        return [_plain(item) for item in value]
    return value
