"""An NVIDIA card's sensors and processes, from NVML."""

import re
from collections import Counter
from collections.abc import Container
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import Any

from clexporter.host.files import read_text
from clexporter.model.hardware.device import PciAddress
from clexporter.model.hardware.reading import (
    Clock,
    Codec,
    Direction,
    Paths,
    Reading,
    Recovery,
    Throttle,
)
from clexporter.worker.sensors import pci, values
from clexporter.worker.sensors.interface import SensorSource
from clexporter.worker.sensors.link import link_in_unknown_slot
from clexporter.worker.sensors.nvidia import nvml
from clexporter.worker.sensors.nvidia.activity import ActivityWindow
from clexporter.worker.sensors.nvidia.fabric import with_fabric
from clexporter.worker.sensors.nvidia.memory import with_memory_health
from clexporter.worker.sensors.nvidia.nvml import API
from clexporter.worker.sensors.tenants import DESKTOP_BYTES, Tenants, in_host_namespace, is_busy

_THROTTLE_BITS = {  # by the names that every release of pynvml has
    Throttle.POWER_CAP: API.nvmlClocksThrottleReasonSwPowerCap,
    Throttle.HARDWARE_SLOWDOWN: API.nvmlClocksThrottleReasonHwSlowdown,
    Throttle.SOFTWARE_THERMAL: API.nvmlClocksThrottleReasonSwThermalSlowdown,
    Throttle.HARDWARE_THERMAL: API.nvmlClocksThrottleReasonHwThermalSlowdown,
    Throttle.POWER_BRAKE: API.nvmlClocksThrottleReasonHwPowerBrakeSlowdown,
}
_CLOCKS_SET_BIT = API.nvmlClocksThrottleReasonApplicationsClocksSetting
_SLOWDOWNS = (Throttle.SOFTWARE_THERMAL, Throttle.HARDWARE_THERMAL, Throttle.POWER_BRAKE)
# Their fields came with driver 575, and changed places with those of power smoothing in 580.82.
# So each release of pynvml has the right IDs for only some drivers.
_FIRST_SLOWDOWN_FIELDS = {(580, 82): 269, (575,): 251}
_OLDER_THERMAL = API.NVML_FI_DEV_PERF_POLICY_THERMAL
_ENERGY = API.NVML_FI_DEV_TOTAL_ENERGY_CONSUMPTION
_FIELDS = (
    _ENERGY,
    API.NVML_FI_DEV_MEMORY_TEMP,
    API.NVML_FI_DEV_PCIE_REPLAY_COUNTER,
    API.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION,
)
_RECOVERY = {
    API.NVML_GPU_RECOVERY_ACTION_NONE: Recovery.NONE,
    API.NVML_GPU_RECOVERY_ACTION_GPU_RESET: Recovery.RESET,
    API.NVML_GPU_RECOVERY_ACTION_NODE_REBOOT: Recovery.REBOOT,
    API.NVML_GPU_RECOVERY_ACTION_DRAIN_P2P: Recovery.DRAIN_PEERS,
    API.NVML_GPU_RECOVERY_ACTION_DRAIN_AND_RESET: Recovery.DRAIN_AND_RESET,
    API.NVML_GPU_RECOVERY_ACTION_RECOVER_IMEX_DOMAIN: Recovery.RECOVER_DOMAIN,
    API.NVML_GPU_RECOVERY_ACTION_BUS_RESET: Recovery.RESET,
    API.NVML_GPU_RECOVERY_ACTION_SYSTEM_REBOOT: Recovery.REBOOT,
}
_PCIE_COUNTERS = {
    Direction.TRANSMIT: API.NVML_PCIE_UTIL_TX_BYTES,
    Direction.RECEIVE: API.NVML_PCIE_UTIL_RX_BYTES,
}
_INFOROM_VERDICTS = {API.NVML_SUCCESS: False, API.NVML_ERROR_CORRUPTED_INFOROM: True}
_NO_PEER_VERDICT = (None, API.NVML_P2P_STATUS_UNKNOWN, API.NVML_P2P_STATUS_DISABLED_BY_REGKEY)
_MPS_SERVER = "nvidia-cuda-mps"  # the kernel cuts a process's name at 15 characters
_HIDDEN_JOB_BYTES = 256 << 20
_EMPTY_BYTES = 32 << 20  # less than any context takes
_JOINED_TO_PROCESSOR = re.compile(r"\b(GH200|GB10|GB[23]00)\b")  # for drivers that do not say so


class NvidiaSource(SensorSource):
    lists_every_process = True

    def __init__(self, address: PciAddress, paths: Paths, *, in_probe: bool) -> None:
        super().__init__(address, paths, in_probe=in_probe)
        # A probe's OpenCL driver wakes all of its cards anyway.
        spare_others = not in_probe and pci.driver_has_sleeper("nvidia", paths.sysfs)
        self.handle = nvml.find(address, spare_others=spare_others)
        # Not a cached_property: in Python 3.11 its one lock would let a hung card block all.
        self._constants = cache(self._read_constants)
        self._activity = cache(lambda: ActivityWindow(self.handle))
        self._throttle_fields: dict[nvml.Field, Throttle] = {}

    def tenants(self) -> Tenants | None:
        compute = self._processes("Compute")
        if compute is None:
            return None
        graphics = self._processes("Graphics") or []
        mps_clients = self._processes("MPSCompute")
        everyone = [*compute, *graphics, *(mps_clients or [])]

        # A desktop's programs are in both lists, but so is a job that also renders.
        desktop = [each for each in graphics if (each.usedGpuMemory or 0) <= DESKTOP_BYTES]
        jobs = list(((_ids(compute) | _ids(mps_clients or [])) - _ids(desktop)).elements())
        servers = set(filter(self._is_mps_server, jobs))
        if mps_clients is not None:
            jobs = [pid for pid in jobs if pid not in servers]
        held = {process.pid: process.usedGpuMemory or 0 for process in everyone}
        return Tenants(tuple(jobs), tuple(held.keys() - jobs), held, bool(servers or mps_clients))

    def read(self, tenants: Tenants | None) -> Reading:
        get = self.handle.get
        window = None if self._in_probe else self._activity()
        counters = self._throttle_fields or self._choose_throttle_fields()
        fields = self.handle.fields([*_FIELDS, *counters])
        self._throttle_fields = _still_needed(counters, fields)
        rates = get("UtilizationRates")
        utilization = values.ratio(rates and rates.gpu)
        exact_memory = get("MemoryInfo", API.nvmlMemory_v2)
        memory = exact_memory or get("MemoryInfo")  # which counts the driver's reserve as used
        queries = ("CurrentClocksEventReasons", "CurrentClocksThrottleReasons")
        causes = values.count(self.handle.get_first(*queries))
        reading = replace(
            self._constants(),
            exclusive=bool(get("ComputeMode")),
            mps=bool(tenants and tenants.mps),
            hides_processes=tenants is not None and not in_host_namespace(self._paths.procfs),
            busy=self._is_busy(tenants, utilization, exact_memory),
            utilization_ratio=utilization,
            memory_utilization_ratio=values.ratio(rates and rates.memory),
            memory_used_bytes=values.count(memory and memory.used),
            memory_free_bytes=values.count(memory and memory.free),
            memory_reserved_bytes=values.count(exact_memory and exact_memory.reserved),
            temperature_celsius=values.celsius(get("Temperature", API.NVML_TEMPERATURE_GPU)),
            memory_temperature_celsius=values.celsius(fields.get(API.NVML_FI_DEV_MEMORY_TEMP)),
            power_watts=values.watts(get("PowerUsage"), per_watt=1000),
            power_limit_watts=values.watts(get("EnforcedPowerLimit"), per_watt=1000),
            energy_joules=values.scaled(fields.get(_ENERGY), 1e-3),
            clocks_hertz=self._clocks("ClockInfo"),
            clocks_locked=None if causes is None else bool(causes & _CLOCKS_SET_BIT),
            throttles=_throttles(causes),
            throttled_seconds={
                cause: fields[field] / 1e9 for field, cause in counters.items() if field in fields
            },
            link=link_in_unknown_slot(
                get("CurrPcieLinkWidth"),
                values.count(get("CurrPcieLinkGeneration")) or None,
                values.count(get("MaxPcieLinkGeneration")) or None,
            ),
            pcie_replays=fields.get(API.NVML_FI_DEV_PCIE_REPLAY_COUNTER),
            recovery_action=_recovery(fields.get(API.NVML_FI_DEV_GET_GPU_RECOVERY_ACTION)),
        )
        reading = with_memory_health(reading, self.handle)
        if window:
            reading = self._with_slow_values(reading, window)
        corrupt = self.handle.has_corrupt_inforom or None
        return replace(reading, reset_required=self.handle.needs_reset, inforom_corrupt=corrupt)

    def inforom_is_corrupt(self) -> bool | None:
        """Takes 70 ms on an H200."""
        self.handle.ask("nvmlDeviceValidateInforom")
        return _INFOROM_VERDICTS.get(self.handle.last_error) if self.handle.is_open else None

    def reaches(self, other: SensorSource) -> bool | None:
        status = self.handle.peer_status(other.handle) if isinstance(other, NvidiaSource) else None
        return None if status in _NO_PEER_VERDICT else status == API.NVML_P2P_STATUS_OK

    def problem(self) -> tuple[str, str] | None:
        return self.handle.problem()

    def _with_slow_values(self, reading: Reading, window: ActivityWindow) -> Reading:
        """Those that take tens of milliseconds, which a probe has no use for."""
        get = self.handle.get
        codecs = {Codec.ENCODER: "EncoderUtilization", Codec.DECODER: "DecoderUtilization"}
        uses = {codec: values.ratio((get(query) or [None])[0]) for codec, query in codecs.items()}
        reading = with_fabric(reading, self.handle, self._paths.sysfs)
        activity, traffic = window.turn()
        glimpses = {  # each takes 20 ms, and holds up a job's allocations
            direction: values.scaled(get("PcieThroughput", counter), 1024)
            for direction, counter in _PCIE_COUNTERS.items()
            if direction not in traffic
        }
        return replace(
            reading,
            codec_utilization_ratios=values.known(uses),
            pcie_bytes_per_second=traffic | values.known(glimpses),
            activity_ratios=activity,
        )

    def _read_constants(self) -> Reading:
        get = self.handle.get
        mig_mode, _after_reset = get("MigMode") or (None, None)
        slowdown = get("TemperatureThreshold", API.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN)
        model = values.label(get("Name"))
        return Reading(
            address=self.address,
            model=model,
            host_memory=get("NumaNodeId") is not None or bool(_JOINED_TO_PROCESSOR.search(model)),
            uuid=values.label(get("UUID")).lower().removeprefix("gpu-"),
            serial=values.label(get("Serial")),
            vbios=values.label(get("VbiosVersion")),
            mig=mig_mode == API.NVML_DEVICE_MIG_ENABLE,
            slowdown_temperature_celsius=values.celsius(slowdown),
            max_clocks_hertz=self._clocks("MaxClockInfo"),
            memory_bus_bits=values.count(get("MemoryBusWidth")) or None,
        )

    def _choose_throttle_fields(self) -> dict[nvml.Field, Throttle]:
        """Of two fields for one cause, the later counts if the driver answers it."""
        version = self.handle.call("nvmlSystemGetDriverVersion") or ""
        release = tuple(map(int, re.findall("[0-9]{1,4}", version)))
        firsts = [field for since, field in _FIRST_SLOWDOWN_FIELDS.items() if release >= since]
        return {
            API.NVML_FI_DEV_PERF_POLICY_POWER: Throttle.POWER_CAP,
            _OLDER_THERMAL: Throttle.SOFTWARE_THERMAL,
            **dict(enumerate(_SLOWDOWNS, firsts[0]) if firsts else ()),
        }

    def _processes(self, kind: str) -> list[Any] | None:
        query = f"{kind}RunningProcesses"
        processes: list[Any] | None = self.handle.get_first(f"{query}_v3", f"{query}_v2")
        return processes

    def _is_mps_server(self, pid: int) -> bool:
        return read_text(Path(self._paths.procfs, str(pid), "comm")) == _MPS_SERVER

    def _is_busy(
        self, tenants: Tenants | None, utilization: float | None, memory: Any
    ) -> bool | None:
        used = values.count(memory and memory.used)
        if used is None:
            return is_busy(tenants, utilization)
        if tenants == Tenants() and used < _EMPTY_BYTES:
            return False  # some idle cards, the L40S among them, report 100% utilisation
        return self._hides_job(used, tenants) or is_busy(tenants, utilization)

    def _hides_job(self, used: int, tenants: Tenants | None) -> bool:
        """Where the list of processes may be incomplete, memory that it leaves out is a job's."""
        all_listed = tenants is not None and in_host_namespace(self._paths.procfs)
        if all_listed or self._constants().host_memory:
            return False
        unexplained = used - (sum(tenants.memory_bytes.values()) if tenants else 0)
        return unexplained > _HIDDEN_JOB_BYTES and not self.handle.get("DisplayActive")

    def _clocks(self, query: str) -> dict[Clock, float]:
        core = self.handle.get(query, API.NVML_CLOCK_SM)
        memory = self.handle.get(query, API.NVML_CLOCK_MEM)
        return values.clocks(core, memory, unit_hertz=10**6)


def _still_needed(
    counters: dict[nvml.Field, Throttle], answered: Container[nvml.Field]
) -> dict[nvml.Field, Throttle]:
    """Without the older thermal counter once the newer has answered: 0.85 ms on an H200."""
    newer = {field: cause for field, cause in counters.items() if field != _OLDER_THERMAL}
    causes = {cause for field, cause in newer.items() if field in answered}
    return newer if Throttle.SOFTWARE_THERMAL in causes else counters


def _ids(processes: list[Any]) -> Counter[int]:
    return Counter(process.pid for process in processes)


def _throttles(mask: int | None) -> frozenset[Throttle] | None:
    if mask is None:
        return None
    return frozenset(cause for cause, bit in _THROTTLE_BITS.items() if mask & bit)


def _recovery(action: int | None) -> Recovery | None:
    return None if action is None else _RECOVERY.get(action, Recovery.OTHER)
