"""The files of amdgpu, and of its compute driver KFD."""

import shutil
from dataclasses import dataclass, replace

from . import tree
from .pci import AMD, Pci
from .processes import Processes


@dataclass(frozen=True)
class AmdSensors:
    """In degrees, watts, megahertz, percent and bytes. None removes the file."""

    model: str | None = "Radeon Simulated"
    serial: str | None = None
    unique_id: str | None = None
    vbios: str | None = "113-D67301-063"
    utilization: int | None = 0
    memory_total: int | None = 16 << 30
    memory_used: int | None = 10 << 20
    temperature: float | None = 41
    edge_temperature: float | None = 38
    power: float | None = 42
    power_limit: float | None = 300
    core_clock: int | None = 800
    memory_clock: int | None = 1600
    corrected_errors: int = 0
    uncorrected_errors: int = 0
    processes: tuple[int, ...] = ()


class AmdCard:
    def __init__(self, machine, bus=0xC1, *, domain=0, kfd=True, **sensors):
        Processes(machine)
        self.pci = Pci(machine).add(
            bus, domain=domain, vendor=AMD, device=0x740F, driver="amdgpu", own_switch=True
        )
        self.address = self.pci.address
        self.kfd = machine.sysfs / "class/kfd/kfd"
        self._location = (domain, bus << 8)
        self._partitions = 0
        self.gpu_id = self.add_partition() if kfd else None
        self.sensors = AmdSensors(unique_id=f"9a3c51f0{domain:04x}00{bus:02x}")
        self.set(**sensors)

    def add_partition(self):
        """Return its GPU ID."""
        domain, location = self._location
        node = len(list(self.kfd.glob("topology/nodes/*")))
        properties = f"simd_count 416\nlocation_id {location | self._partitions}\ndomain {domain}"
        gpu_id = 50000 + node
        tree.write(
            self.kfd / f"topology/nodes/{node}", {"gpu_id": gpu_id, "properties": properties}
        )
        self._partitions += 1
        return gpu_id

    def set(self, **changes):
        before, now = self.sensors, replace(self.sensors, **changes)
        self.sensors = now
        self.pci.write(
            {
                "product_name": now.model,
                "serial_number": now.serial,
                "unique_id": now.unique_id,
                "vbios_version": now.vbios,
                "gpu_busy_percent": now.utilization,
                "mem_info_vram_total": now.memory_total,
                "mem_info_vram_used": now.memory_used,
                "pp_dpm_sclk": "S: 95Mhz\n0: 500Mhz\n1: 800Mhz *\n2: 1700Mhz",
                "pp_dpm_mclk": "0: 400Mhz\n1: 1600Mhz *",
                "ras/umc_err_count": f"ue: {now.uncorrected_errors}\nce: {now.corrected_errors}",
            }
        )
        hwmon = {
            "name": "amdgpu",
            "temp1_input": tree.scaled(now.edge_temperature, 1000),
            "temp1_crit": 100_000,
            "temp2_input": tree.scaled(now.temperature, 1000),
            "temp2_crit": 110_000,
            "power1_average": tree.scaled(now.power, 10**6),
            "power1_cap": tree.scaled(now.power_limit, 10**6),
            "freq1_input": tree.scaled(now.core_clock, 10**6),
            "freq2_input": tree.scaled(now.memory_clock, 10**6),
        }
        tree.write(self.pci.path / "hwmon/hwmon4", hwmon)
        for pid in {*before.processes} - {*now.processes}:
            shutil.rmtree(self.kfd / f"proc/{pid}")
        for pid in now.processes:
            tree.write(self.kfd / f"proc/{pid}", {f"queues/{self.gpu_id}/gpuid": self.gpu_id})
