"""Reads every card's sensors once."""

import functools
from collections.abc import Sequence
from dataclasses import replace

from clexporter.host.cgroups import workloads_of
from clexporter.model.device import NVIDIA, PciAddress
from clexporter.model.reading import Paths, Reading
from clexporter.worker.sensors import drm, pci, sources


def read_cards(cards: Sequence[tuple[PciAddress, int | None]], paths: Paths) -> tuple[Reading, ...]:
    """Takes addresses with their PCI vendor IDs. Leaves out a card of which nothing is known."""
    vendors = {
        address: vendor_id or pci.vendor(pci.locate(address, paths.sysfs))
        for address, vendor_id in cards
    }
    # All are opened before any is read, so that those that measure a rate share one wait.
    awake = {
        address: sources.open_source(address, vendor_id, paths, spare_sleepers=True)
        for address, vendor_id in vendors.items()
        if not pci.is_asleep(pci.locate(address, paths.sysfs))
    }
    drm_clients = functools.cache(lambda: drm.read_clients(paths.procfs))

    def read(address: PciAddress) -> Reading:
        if address not in awake:
            return sources.asleep(address)
        tenants = awake[address].tenants()
        reading = sources.read_awake(awake[address], tenants, paths.sysfs)
        pids = {*tenants.jobs, *tenants.bystanders} if tenants else set()
        if reading.busy and not pids and vendors[address] != NVIDIA:
            pids = drm_clients().get(str(address), set())
        return replace(reading, workloads=workloads_of(pids, paths.procfs))

    return tuple(reading for reading in map(read, vendors) if not sources.is_blank(reading))
