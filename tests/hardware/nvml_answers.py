"""What a simulated NVIDIA card measures, and how NVML words it."""

import os
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from .tree import scaled

THROTTLE_BITS = {
    "idle": 0x01,
    "application_clocks": 0x02,
    "power_cap": 0x04,
    "hardware_slowdown": 0x08,
    "software_thermal": 0x20,
    "hardware_thermal": 0x40,
    "power_brake": 0x80,
}
PROCESS_BYTES = 512 << 20

ProcessList = Collection[int] | Mapping[int, int] | None


@dataclass(frozen=True)
class Sensors:
    """In degrees, watts, megahertz, percent and bytes. None is not supported."""

    model: str | bytes | None = "NVIDIA Simulated"
    uuid: str | None = None
    serial: str | None = None
    vbios: str | None = "96.00.74.00.01"
    exclusive: bool | None = False
    mig: bool | None = False
    display: bool | None = False

    processes: ProcessList = ()
    """IDs, or the bytes that each holds by its ID."""
    graphics_processes: ProcessList = ()
    mps_clients: ProcessList = ()
    utilization: int | None = 0
    memory_total: int = 16 << 30
    memory_reserved: int = 600 << 20
    memory_used: int | None = 1 << 20

    temperature: int | None = 35
    slowdown_temperature: int | None = 89
    power: float | None = 70
    power_limit: float | None = 700
    core_clock: int | None = 345
    memory_clock: int | None = 2619
    max_core_clock: int | None = 1980
    max_memory_clock: int | None = 2619
    memory_bus_bits: int | None = 5120
    throttles: Collection[str] | None = ("idle",)
    link_width: int | None = 16
    link_generation: int | None = 4

    corrected_errors: int | None = 0
    uncorrected_errors: int | None = 0
    rows_remapped_corrected: int | None = 0
    rows_remapped_uncorrected: int | None = 0
    remap_pending: bool | None = False
    remap_failed: bool | None = False


def answers(card: Sensors) -> dict[str, list[int] | None]:
    """By query, and after a slash its argument. Text is a list of its bytes."""
    used, reserved, total = card.memory_used, card.memory_reserved, card.memory_total
    free = None if used is None else max(total - reserved - used, 0)
    mask = None if card.throttles is None else sum(THROTTLE_BITS[each] for each in card.throttles)
    rows = (card.rows_remapped_corrected, card.rows_remapped_uncorrected)
    lists = {
        "Compute": card.processes,
        "Graphics": card.graphics_processes,
        "MPSCompute": card.mps_clients,
    }
    return {
        "HandleByPciBusId_v2": [],
        "Name": _text(card.model),
        "UUID": _text(card.uuid and f"GPU-{card.uuid}"),
        "Serial": _text(card.serial),
        "VbiosVersion": _text(card.vbios),
        "ComputeMode": _numbers(scaled(card.exclusive, 3)),
        "MigMode": _numbers(card.mig, card.mig),
        "DisplayActive": _numbers(card.display),
        "UtilizationRates": None if card.mig else _numbers(card.utilization, 0),
        "MemoryInfo": _numbers(total, free, None if used is None else used + reserved),
        "MemoryInfo_v2": _numbers(total, reserved, free, used),
        "Temperature/0": _numbers(card.temperature),
        "TemperatureThreshold/1": _numbers(card.slowdown_temperature),
        "PowerUsage": _numbers(scaled(card.power, 1000)),
        "EnforcedPowerLimit": _numbers(scaled(card.power_limit, 1000)),
        "ClockInfo/1": _numbers(card.core_clock),
        "ClockInfo/2": _numbers(card.memory_clock),
        "MaxClockInfo/1": _numbers(card.max_core_clock),
        "MaxClockInfo/2": _numbers(card.max_memory_clock),
        "MemoryBusWidth": _numbers(card.memory_bus_bits),
        "CurrentClocksEventReasons": _numbers(mask),
        "CurrentClocksThrottleReasons": _numbers(mask),
        "CurrPcieLinkWidth": _numbers(card.link_width),
        "CurrPcieLinkGeneration": _numbers(card.link_generation),
        "MaxPcieLinkGeneration": [4],
        "TotalEccErrors/0/0": _numbers(card.corrected_errors),
        "TotalEccErrors/1/0": _numbers(card.uncorrected_errors),
        "RemappedRows": _numbers(*rows, card.remap_pending, card.remap_failed),
    } | {
        f"{kind}RunningProcesses_{version}": _processes(processes)
        for kind, processes in lists.items()
        for version in ("v2", "v3")
    }


def _numbers(*values):
    return None if None in values else [int(value) for value in values]


def _text(text):
    return None if text is None else list(os.fsencode(text))


def _processes(processes):
    if processes is None:
        return None
    held = processes if isinstance(processes, Mapping) else {}
    return [number for pid in processes for number in (pid, held.get(pid, PROCESS_BYTES))]
