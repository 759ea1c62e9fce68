"""The JSON forms of devices, drivers and probes."""

import dataclasses

from clexporter.model.device import PciAddress
from clexporter.model.driver import Listing
from clexporter.model.host import Card
from clexporter.model.probe import ProbeResult

Document = dict[str, object]


def device_document(card: Card) -> Document:
    device = card.device
    fields = _fields(device)
    del fields["position"]
    return {
        "id": device.id,
        "model": device.model,
        "device_type": device.device_type,
        **fields,
        "problem": device.obstacle or None,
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
    }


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
