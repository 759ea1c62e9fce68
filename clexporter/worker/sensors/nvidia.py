"""An NVIDIA card's sensors and processes, from NVML."""

from collections import Counter
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import pynvml

from clexporter.host.files import read_text
from clexporter.model.device import PciAddress
from clexporter.model.reading import Clock, Reading, Throttle
from clexporter.worker.sensors import values
from clexporter.worker.sensors.link import link_in_unknown_slot
from clexporter.worker.sensors.nvml import Handle
from clexporter.worker.sensors.tenants import DESKTOP_BYTES, Tenants, in_host_namespace, is_busy

_THROTTLE_BITS = {
    Throttle.POWER_CAP: 0x04,
    Throttle.HARDWARE_SLOWDOWN: 0x08,
    Throttle.SOFTWARE_THERMAL: 0x20,
    Throttle.HARDWARE_THERMAL: 0x40,
    Throttle.POWER_BRAKE: 0x80,
}
_MPS_SERVER = "nvidia-cuda-mps"  # the kernel cuts a process's name at 15 characters
_HIDDEN_JOB_BYTES = 256 << 20


class NvidiaSource:
    def __init__(self, address: PciAddress, handle: Handle, procfs: str) -> None:
        self._address = address
        self._handle = handle
        self._procfs = procfs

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
        if mps_clients is not None:
            jobs = [pid for pid in jobs if not self._is_mps_server(pid)]
        held = {process.pid: process.usedGpuMemory or 0 for process in everyone}
        return Tenants(tuple(jobs), tuple(held.keys() - jobs), sum(held.values()))

    def read(self, tenants: Tenants | None) -> Reading:
        get = self._handle.get
        utilization = values.ratio(getattr(get("UtilizationRates"), "gpu", None))
        exact_memory = get("MemoryInfo", pynvml.nvmlMemory_v2)
        memory = exact_memory or get("MemoryInfo")  # which counts the driver's reserve as used
        hides_job = self._hides_job(exact_memory, tenants)
        corrected_rows, uncorrected_rows, pending, failed = get("RemappedRows") or (None,) * 4
        return replace(
            self._constants,
            exclusive=bool(get("ComputeMode")),
            busy=hides_job or is_busy(tenants, utilization),
            utilization_ratio=utilization,
            memory_used_bytes=values.count(memory and memory.used),
            memory_free_bytes=values.count(memory and memory.free),
            temperature_celsius=values.celsius(get("Temperature", pynvml.NVML_TEMPERATURE_GPU)),
            power_watts=values.watts(get("PowerUsage"), per_watt=1000),
            power_limit_watts=values.watts(get("EnforcedPowerLimit"), per_watt=1000),
            clocks_hertz=self._clocks("ClockInfo"),
            throttles=self._throttles(),
            link=link_in_unknown_slot(
                get("CurrPcieLinkWidth"),
                values.count(get("CurrPcieLinkGeneration")) or None,
                values.count(get("MaxPcieLinkGeneration")),
            ),
            corrected_errors=self._errors(pynvml.NVML_MEMORY_ERROR_TYPE_CORRECTED),
            uncorrected_errors=self._errors(pynvml.NVML_MEMORY_ERROR_TYPE_UNCORRECTED),
            rows_remapped_corrected=values.count(corrected_rows),
            rows_remapped_uncorrected=values.count(uncorrected_rows),
            remap_pending=_flag(pending),
            remap_failed=_flag(failed),
        )

    @cached_property
    def _constants(self) -> Reading:
        get = self._handle.get
        mig_mode, _after_reset = get("MigMode") or (None, None)
        slowdown = get("TemperatureThreshold", pynvml.NVML_TEMPERATURE_THRESHOLD_SLOWDOWN)
        return Reading(
            address=self._address,
            model=values.label(get("Name")),
            uuid=values.label(get("UUID")).lower().removeprefix("gpu-"),
            serial=values.label(get("Serial")),
            vbios=values.label(get("VbiosVersion")),
            mig=mig_mode == pynvml.NVML_DEVICE_MIG_ENABLE,
            slowdown_temperature_celsius=values.celsius(slowdown),
            max_clocks_hertz=self._clocks("MaxClockInfo"),
            memory_bus_bits=values.count(get("MemoryBusWidth")) or None,
        )

    def _processes(self, kind: str) -> list[Any] | None:
        query = f"{kind}RunningProcesses"
        processes: list[Any] | None = self._handle.get_first(f"{query}_v3", f"{query}_v2")
        return processes

    def _is_mps_server(self, pid: int) -> bool:
        return read_text(Path(self._procfs, str(pid), "comm")) == _MPS_SERVER

    def _hides_job(self, memory: Any, tenants: Tenants | None) -> bool:
        """Where the list of processes may be incomplete, memory that it leaves out is a job's."""
        if memory is None or (tenants is not None and in_host_namespace(self._procfs)):
            return False
        unexplained = (values.count(memory.used) or 0) - (tenants.memory_bytes if tenants else 0)
        return unexplained > _HIDDEN_JOB_BYTES and not self._handle.get("DisplayActive")

    def _clocks(self, query: str) -> dict[Clock, float]:
        core = self._handle.get(query, pynvml.NVML_CLOCK_SM)
        memory = self._handle.get(query, pynvml.NVML_CLOCK_MEM)
        return values.clocks(core, memory, unit_hertz=10**6)

    def _throttles(self) -> frozenset[Throttle] | None:
        queries = ("CurrentClocksEventReasons", "CurrentClocksThrottleReasons")
        mask = values.count(self._handle.get_first(*queries))
        if mask is None:
            return None
        return frozenset(cause for cause, bit in _THROTTLE_BITS.items() if mask & bit)

    def _errors(self, kind: int) -> int | None:
        return values.count(self._handle.get("TotalEccErrors", kind, pynvml.NVML_VOLATILE_ECC))


def _ids(processes: list[Any]) -> Counter[int]:
    return Counter(process.pid for process in processes)


def _flag(value: int | None) -> bool | None:
    return None if values.count(value) is None else bool(value)
