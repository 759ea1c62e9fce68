"""`clexporter devices`."""

import sys

from clexporter.cli.output import explain_drivers, print_json, print_table
from clexporter.documents import device_document, driver_document
from clexporter.model.host import Card
from clexporter.model.quantity import format_bytes
from clexporter.monitor import Monitor
from clexporter.settings import Settings

_HEADINGS = ("DEVICE", "MODEL", "TYPE", "UNITS", "MEMORY", "OPENCL", "DRIVER")


def run(settings: Settings) -> int:
    with Monitor(settings) as monitor:
        host = monitor.list_devices()
    if settings.json:
        print_json(
            {
                "devices": [device_document(card) for card in host.cards],
                "drivers": [driver_document(listing) for listing in host.listings],
            }
        )
    elif host.cards:
        print_table([_HEADINGS, *map(_row, host.cards)])
    explain_drivers(host)
    for card in host.cards:
        if card.device.obstacle:
            print(f"device {card.id}: {card.device.obstacle}.", file=sys.stderr)
    return 0


def _row(card: Card) -> list[str]:
    device = card.device
    cells = (
        device.id,
        device.model,
        device.device_type,
        device.compute_units,
        device.global_memory_bytes and format_bytes(device.global_memory_bytes),
        device.opencl_version,
        f"{device.driver} {device.driver_version:.40}",
    )
    return [str(cell or "-") for cell in cells]
