"""What a simulated NVIDIA card measures, and how NVML words it."""

import os
import struct
import sys
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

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
RECOVERY_ACTIONS = {
    "none": 0,
    "reset": 1,
    "reboot": 2,
    "drain_p2p": 3,
    "drain_and_reset": 4,
    "recover_imex_domain": 5,
}
FABRIC_STATES = {None: 0, "not_started": 1, "in_progress": 2, "completed": 3}
SLOWDOWNS = ("software_thermal", "hardware_thermal", "power_brake")  # in the order of their IDs
NVLINK_5_COUNTERS = (*range(206, 216), 219, 221)
NO_BIT_ERRORS = 15 << 8 | 255  # a mantissa, and a negative power of ten
GPM_METRICS = {"engine": 1, "compute_units": 2, "tensor": 5, "memory": 10}
GPM_PCIE_METRICS = (20, 21)  # out and in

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
    hosts_virtual_gpus: bool = False
    persistence: bool | None = True
    inforom_corrupt: bool | None = False

    processes: ProcessList = ()
    """IDs, or the bytes that each holds by its ID."""
    graphics_processes: ProcessList = ()
    mps_clients: ProcessList = ()
    utilization: int | None = 0
    """With no process and no memory in use, the card is idle whatever this says."""
    memory_utilization: int = 0
    encoder: int | None = 0
    decoder: int | None = 0
    activity: Mapping[str, int] | None = field(default_factory=dict)
    """By the keys of GPM_METRICS, of which the rest are 0. None is a card without GPM."""
    numa_node: int | None = None
    memory_total: int = 16 << 30
    memory_reserved: int = 600 << 20
    memory_used: int | None = 1 << 20

    temperature: int | None = 35
    memory_temperature: int | None = 34
    energy: float | None = 3056
    throttled_seconds: Mapping[str, float] = field(default_factory=dict)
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
    max_link_generation: int | None = 4
    pcie_replays: int | None = 0
    pcie_kibibytes_per_second: tuple[int | None, int | None] = (400, 500)

    nvlinks: Sequence[bool | str | None] = ()
    """Whether each is up, or "asleep". None is not supported."""
    nvlink_errors: Mapping[str, int] = field(default_factory=dict)
    """By "crc", "replay" and "recovery"."""
    nvlink_version: int = 4
    """5, which is Blackwell's, has other counters, and only for each link."""
    nvlink_fields: Mapping[int, int] = field(default_factory=dict)
    """Version 5's counters and bit error rates on the last link, by their IDs."""
    p2p_status: Mapping[str, int] = field(default_factory=dict)
    """Over NVLink, by the other card's address or "all". Otherwise 0 if a link is up, else 5."""
    nvlink_kibibytes: tuple[int, int] = (0, 0)
    fabric_state: str | None = None
    fabric_status: int = 0
    fabric_health: int = 0
    fabric_summary: int = 0

    recovery_action: str | int | None = "none"

    corrected_errors: int | None = 0
    uncorrected_errors: int | None = 0
    rows_remapped_corrected: int | None = 0
    rows_remapped_uncorrected: int | None = 0
    remap_pending: bool | None = False
    remap_failed: bool | None = False
    banks_without_spare_rows: int | None = 0
    retired_pages: int | None = None
    retirement_pending: bool | None = None
    repair_pending: bool | None = False
    unrepairable: bool | None = False
    sram_corrected_errors: int | None = 0
    sram_uncorrected_errors: int | None = 0
    sram_threshold_exceeded: bool | None = False


def answers(card: Sensors, driver: str) -> dict[str, list[int] | int | None]:
    """By query, and after a slash its argument. Text is a list of its bytes, an int an error."""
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
        "VirtualizationMode": [3 if card.hosts_virtual_gpus else 0],
        "PersistenceMode": _numbers(card.persistence),
        "ValidateInforom": {None: None, False: [], True: 14}[card.inforom_corrupt],
        "DisplayActive": _numbers(card.display),
        "UtilizationRates": None
        if card.mig
        else _numbers(card.utilization, card.memory_utilization),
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
        "MaxPcieLinkGeneration": _numbers(card.max_link_generation),
        "PcieThroughput/0": _numbers(card.pcie_kibibytes_per_second[0]),
        "PcieThroughput/1": _numbers(card.pcie_kibibytes_per_second[1]),
        "EncoderUtilization": _numbers(card.encoder),
        "DecoderUtilization": _numbers(card.decoder),
        "NumaNodeId": _numbers(card.numa_node),
        "MemoryErrorCounter/0/0/7": _numbers(card.sram_corrected_errors),
        "MemoryErrorCounter/1/0/7": _numbers(card.sram_uncorrected_errors),
        "SramEccErrorStatus": _numbers(*[0] * 11, card.sram_threshold_exceeded),
        "RowRemapperHistogram": _numbers(3072, 0, 0, 0, card.banks_without_spare_rows),
        "RepairStatus": _numbers(card.repair_pending, 0),
        "UnrepairableMemoryFlag_v1": _numbers(card.unrepairable),
        **_fields(card, driver),
        **_nvlinks(card),
        **_gpm(card),
        "TotalEccErrors/0/0": _numbers(card.corrected_errors),
        "TotalEccErrors/1/0": _numbers(card.uncorrected_errors),
        "RemappedRows": _numbers(*rows, card.remap_pending, card.remap_failed),
    } | {
        f"{kind}RunningProcesses_{version}": _processes(processes)
        for kind, processes in lists.items()
        for version in ("v2", "v3")
    }


def _fields(card, driver):
    """By their IDs in nvml.h. Between 12.9 and 13.0 Update 1, two ranges of them moved."""
    release = tuple(map(int, driver.split(".")))
    slowdowns, smoothing = (251, 269) if (575,) <= release < (580, 82) else (269, 251)
    ids = {"power_cap": 74} | {name: slowdowns + n for n, name in enumerate(SLOWDOWNS)}
    seconds = {id: card.throttled_seconds.get(name, 0) for name, id in ids.items()}
    values = {
        29: card.retired_pages,
        30: None if card.retired_pages is None else 0,
        31: card.retirement_pending,
        75: scaled(seconds[slowdowns], 10**9),
        82: card.memory_temperature,
        83: scaled(card.energy, 1000),
        94: card.pcie_replays,
        **dict.fromkeys(range(smoothing, smoothing + 3), 7),  # Blackwell's power smoothing
        230: RECOVERY_ACTIONS.get(card.recovery_action, card.recovery_action),
    } | {id: scaled(value, 10**9) for id, value in seconds.items()}
    return {"FieldValues": []} | {f"Field/{id}/0": _numbers(value) for id, value in values.items()}


def _nvlinks(card):
    fabric = [FABRIC_STATES[card.fabric_state], card.fabric_status]
    found = {
        f"GpuFabricInfo_v{version}": [*fabric, card.fabric_health, card.fabric_summary]
        for version in (1, 2, 3)
    }
    found["P2PStatus/2"] = [card.p2p_status.get("all", 0 if any(card.nvlinks) else 5)]
    found |= {f"P2PStatus/2/{other}": [status] for other, status in card.p2p_status.items()}
    if not card.nvlinks:
        return found
    errors = {"crc": 0, "replay": 0, "recovery": 0} | dict(card.nvlink_errors)
    fields = {(91, 0): sum(state is not None for state in card.nvlinks)}
    fields |= zip([(138, 2**32 - 1), (139, 2**32 - 1)], card.nvlink_kibibytes, strict=True)
    for link, state in enumerate(card.nvlinks):
        if state is None:
            continue
        found[f"NvLinkState/{link}"] = [int(state is True)]
        fields[165, link] = 2 if state == "asleep" else int(state)
        if card.nvlink_version == 5:
            own = dict.fromkeys(NVLINK_5_COUNTERS, 0) | dict.fromkeys((220, 222), NO_BIT_ERRORS)
            own |= {215: 0 if link else errors["recovery"]}
            own |= card.nvlink_fields if link == len(card.nvlinks) - 1 else {}
            fields |= {(id, link): value for id, value in own.items()}
    if card.nvlink_version < 5:
        totals = {38: errors["crc"], 45: 0, 52: errors["replay"], 59: errors["recovery"]}
        fields |= {(id, 0): count for id, count in totals.items()}
    return found | {f"Field/{id}/{scope}": [value] for (id, scope), value in fields.items()}


def _gpm(card):
    if card.activity is None:
        return {"GpmSupport": [0]}
    percents = {
        f"GpmMetric/{id}": [bits_of(card.activity.get(part, 0))] for part, id in GPM_METRICS.items()
    }
    rates = zip(GPM_PCIE_METRICS, card.pcie_kibibytes_per_second, strict=True)
    mebibytes = {f"GpmMetric/{id}": [bits_of(kib / 1024)] for id, kib in rates if kib is not None}
    return {"GpmSupport": [1], "GpmSample": [], **percents, **mebibytes}


def bits_of(double):
    return int.from_bytes(struct.pack("d", double), sys.byteorder)


def _numbers(*values):
    return None if None in values else [int(value) for value in values]


def _text(text):
    return None if text is None else list(os.fsencode(text))


def _processes(processes):
    if processes is None:
        return None
    held = processes if isinstance(processes, Mapping) else {}
    return [number for pid in processes for number in (pid, held.get(pid, PROCESS_BYTES))]
