"""Made-up hosts of eight cards, as the daemon would know them."""

import random
import uuid
from dataclasses import dataclass, replace

from clexporter.model.device import (
    NVIDIA,
    Device,
    DeviceType,
    Features,
    PciAddress,
    Platform,
    SvmCapability,
    VectorWidths,
)
from clexporter.model.driver import Driver, DriverStatus, Listing
from clexporter.model.history import Baseline, History, Record
from clexporter.model.host import Card, Host
from clexporter.model.moment import Moment
from clexporter.model.probe import Outcome, ProbeResult
from clexporter.model.reading import Clock, Link, Reading, Workload

NOW = Moment(1_800_000_000)
CARDS = tuple(f"0000:{bus:02x}:00.0" for bus in range(0x10, 0x90, 0x10))
DRIVER = Driver("acme", "libacme.so", "acme.icd")
FIGURES = {
    "fp32": 65e12,
    "fp64": 33e12,
    "fp16": 120e12,
    "int32": 33e12,
    "tensor": 900e12,
    "memory_read": 3e12,
    "memory_write": 3e12,
    "memory_copy": 2.9e12,
    "host_to_device": 43e9,
    "device_to_host": 50e9,
    "launch_latency": 20e-6,
}

_PLATFORM = Platform("Acme Compute", "Acme Corporation", "OpenCL 3.0 Acme")
_CLOCKS = {Clock.CORE: 1.98e9, Clock.MEMORY: 2.6e9}
_SPREAD = 0.02  # between sound cards of one model


@dataclass(frozen=True)
class Kind:
    model: str = "Acme Large 80GB"
    driver_version: str = "580.1"
    compute_units: int = 132
    memory_bus_bits: int = 5120
    power_limit_watts: float = 700
    speed: float = 1


LARGE = Kind()
SMALL = Kind(
    "Acme Small 24GB", compute_units=58, memory_bus_bits=1024, power_limit_watts=72, speed=0.2
)


def host(name, kind=LARGE):
    """Sound, idle and just probed. The same name always gives the same host."""
    chance = random.Random(name)
    return Host(
        listings=(Listing(DRIVER, DriverStatus.OK, platforms=(_PLATFORM,)),),
        cards=tuple(_card(label, kind, chance) for label in CARDS),
        listed=True,
        expected=len(CARDS),
        sensor_problem="",
    )


def probed(card, figures, baselines=None, seconds_ago=60):
    """By default the figures are also the card's baselines."""
    at = Moment(NOW.wall - seconds_ago)
    record = Record(at, ProbeResult(Outcome.OK, figures=figures, duration_seconds=1.2))
    learnt = {
        test: Baseline(samples=(level,) * 32, level=level)
        for test, level in (baselines or figures).items()
        if test != "launch_latency"
    }
    history = History(
        runs={Outcome.OK: 100},
        last_probe=record,
        last_success=record,
        figures=figures,
        baselines={"": learnt},
    )
    return replace(card, history=history)


def scaled(figures, factor, tests=None):
    return {
        test: value * factor if test in (tests or figures) else value
        for test, value in figures.items()
    }


def sensed(card, **changes):
    return replace(card, reading=replace(card.reading, **changes))


def occupied(card, workload=None):
    """By default by a pod whose UID is the card's own UUID."""
    workloads = (workload or Workload(pod_uid=card.device.uuid),)
    return replace(sensed(card, workloads=workloads, utilization_ratio=1), busy=True)


def _card(label, kind, chance):
    address = PciAddress.parse(label)
    device = Device(
        id=label,
        name=kind.model,
        vendor=_PLATFORM.vendor,
        vendor_id=NVIDIA,
        types=frozenset({DeviceType.GPU}),
        uuid=str(uuid.UUID(int=chance.getrandbits(128))),
        pci_address=address,
        driver=DRIVER.name,
        driver_version=kind.driver_version,
        opencl_version="3.0",
        compute_capability=(9, 0),
        compute_units=kind.compute_units,
        max_clock_hertz=int(_CLOCKS[Clock.CORE]),
        global_memory_bytes=80 << 30,
        local_memory_bytes=48 << 10,
        max_allocation_bytes=20 << 30,
        max_work_group_size=1024,
        max_work_item_dimensions=3,
        max_work_item_sizes=(1024, 1024, 64),
        preferred_vector_widths=VectorWidths(1, 1, 1, 1, 0, 1, 1),
        features=Features(True, False, True, True, False, True),
        svm_capabilities=frozenset({SvmCapability.COARSE_GRAIN_BUFFER}),
    )
    reading = Reading(
        address=address,
        utilization_ratio=0,
        memory_used_bytes=1 << 20,
        temperature_celsius=41,
        power_watts=60,
        power_limit_watts=kind.power_limit_watts,
        clocks_hertz=_CLOCKS,
        max_clocks_hertz=_CLOCKS,
        memory_bus_bits=kind.memory_bus_bits,
        throttles=frozenset(),
        link=Link(16, 16),
        corrected_errors=0,
        uncorrected_errors=0,
        rows_remapped_corrected=0,
        rows_remapped_uncorrected=0,
        remap_pending=False,
        remap_failed=False,
        xids=(),
    )
    serial = str(chance.getrandbits(43))
    card = Card(device, serial=serial, vbios="96.00.01", reading=reading, busy=False)
    return probed(card, scaled(FIGURES, kind.speed * chance.uniform(1 - _SPREAD, 1 + _SPREAD)))
