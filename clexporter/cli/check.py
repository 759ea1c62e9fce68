"""`clexporter check`."""

from clexporter.cli.output import explain_drivers, print_json, print_table
from clexporter.documents import probe_document
from clexporter.errors import UsageError
from clexporter.health.presence import benchmark_targets
from clexporter.model.driver import DriverStatus
from clexporter.model.host import Card, Host
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.quantity import format_figure
from clexporter.monitor import Monitor
from clexporter.settings import Settings

_GOOD, _FAULT, _UNPROBED = 0, 1, 3


def run(settings: Settings) -> int:
    results: list[tuple[Card, ProbeResult]] = []
    with Monitor(settings) as monitor:
        host = monitor.list_devices()
        explain_drivers(host)
        for card in _chosen(host, settings.device):
            if card.device.obstacle:
                result = ProbeResult(Outcome.ERROR, card.device.obstacle, host_at_fault=True)
            else:
                result = monitor.probe(card)
            results.append((card, result))
            if not settings.json:
                _print(card, result)
    if settings.json:
        devices = [
            {"id": card.id, "model": card.device.model, **probe_document(result)}
            for card, result in results
        ]
        print_json({"devices": devices})

    if any(result.failed for _, result in results):
        return _FAULT
    unasked = not settings.device and any(
        listing.status in (DriverStatus.TIMEOUT, DriverStatus.CRASH, DriverStatus.ERROR)
        for listing in host.listings
    )
    if unasked or not results or any(result.outcome is not Outcome.OK for _, result in results):
        return _UNPROBED
    return _GOOD


def _chosen(host: Host, ids: tuple[str, ...]) -> list[Card]:
    if not ids:
        return benchmark_targets(host)
    for device_id in ids:
        if not host.card(device_id):
            known = ", ".join(card.id for card in host.cards) or "none"
            raise UsageError(f"there is no device {device_id}. This host has: {known}.")
    return [card for card in host.cards if card.id in ids]


def _print(card: Card, result: ProbeResult) -> None:
    print(f"{card.id}  {card.device.model}: {result.outcome} in {result.duration_seconds:.1f} s")
    if result.detail:
        print(f"  {result.detail}")
    print_table(
        [(test, format_figure(test, value)) for test, value in result.figures.items()], "  "
    )
