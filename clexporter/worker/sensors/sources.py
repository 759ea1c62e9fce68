"""Picks the source of a card's sensors."""

from dataclasses import replace
from typing import Protocol

from clexporter.model.device import NVIDIA, PciAddress
from clexporter.model.reading import Paths, Reading
from clexporter.worker.sensors import intel, pci
from clexporter.worker.sensors.amd import AmdSource
from clexporter.worker.sensors.link import read_link
from clexporter.worker.sensors.tenants import DESKTOP_BYTES, Tenants


class Source(Protocol):
    def tenants(self) -> Tenants | None:
        """`None` if the driver does not tell."""

    def read(self, tenants: Tenants | None) -> Reading: ...


class _NoSource:
    def __init__(self, address: PciAddress) -> None:
        self._address = address

    def tenants(self) -> None:
        return None

    def read(self, tenants: Tenants | None) -> Reading:
        return Reading(address=self._address)


def open_source(
    address: PciAddress, vendor_id: int | None, paths: Paths, *, spare_sleepers: bool
) -> Source:
    """Wakes the card. With `spare_sleepers` it wakes no other."""
    function = pci.locate(address, paths.sysfs)
    driver = pci.driver(function)
    if driver == "amdgpu":
        return AmdSource(address, paths.sysfs)
    if driver in intel.LAYOUTS:
        return intel.IntelSource(address, paths.sysfs, intel.LAYOUTS[driver])
    if driver in ("nvidia", "") and (vendor_id or pci.vendor(function)) in (NVIDIA, None):
        # Imported here because the bindings cost more than all the rest of a reading.
        from clexporter.worker.sensors import nvidia, nvml

        spare_others = spare_sleepers and pci.driver_has_sleeper("nvidia", paths.sysfs)
        if handle := nvml.find(address, spare_others=spare_others):
            return nvidia.NvidiaSource(address, handle, paths.procfs)
    return _NoSource(address)


def read_awake(source: Source, tenants: Tenants | None, sysfs: str) -> Reading:
    reading = source.read(tenants)
    used, free = reading.memory_used_bytes or 0, reading.memory_free_bytes or 0
    if used > max(DESKTOP_BYTES, (used + free) / 4):  # a job that the driver does not list as one
        reading = replace(reading, busy=True)
    return replace(reading, link=read_link(pci.locate(reading.address, sysfs), reading.link))


def asleep(address: PciAddress) -> Reading:
    return Reading(address=address, asleep=True, busy=False)


def is_blank(reading: Reading) -> bool:
    return reading == Reading(address=reading.address)
