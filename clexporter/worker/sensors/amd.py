"""An AMD card's sensors, from the files of the amdgpu driver."""

import re
from pathlib import Path

from clexporter.host.files import parse_number, read_fields, read_number, read_text
from clexporter.model.device import PciAddress
from clexporter.model.reading import Reading
from clexporter.worker.sensors import kfd, pci, values
from clexporter.worker.sensors.tenants import Tenants, is_busy

_JUNCTION, _EDGE = "temp2", "temp1"


class AmdSource:
    """Gives no throttle reasons: the firmware of several models sets them on a cool, idle card."""

    def __init__(self, address: PciAddress, sysfs: str) -> None:
        self._address = address
        self._sysfs = sysfs
        self._gpu_ids = kfd.gpu_ids(address, sysfs)

    def tenants(self) -> Tenants | None:
        return kfd.read_tenants(self._gpu_ids, self._sysfs)

    def read(self, tenants: Tenants | None) -> Reading:
        card = pci.locate(self._address, self._sysfs)
        hwmon = pci.hwmon(card)
        utilization = values.ratio(read_number(card / "gpu_busy_percent"))
        used = values.count(read_number(card / "mem_info_vram_used"))
        total = values.count(read_number(card / "mem_info_vram_total"))
        temperature, slowdown_temperature = _temperatures(hwmon)
        power = read_number(hwmon / "power1_average", hwmon / "power1_input")
        errors = read_fields(card / "ras/umc_err_count")
        return Reading(
            address=self._address,
            model=_label(card / "product_name"),
            serial=_label(card / "serial_number") or _label(card / "unique_id"),
            vbios=_label(card / "vbios_version"),
            busy=is_busy(tenants, utilization),
            utilization_ratio=utilization,
            memory_used_bytes=used,
            memory_free_bytes=values.count(total - used) if total and used is not None else None,
            temperature_celsius=temperature,
            slowdown_temperature_celsius=slowdown_temperature,
            power_watts=values.watts(power, per_watt=10**6),
            power_limit_watts=values.watts(read_number(hwmon / "power1_cap"), per_watt=10**6),
            clocks_hertz=values.clocks(
                read_number(hwmon / "freq1_input"), read_number(hwmon / "freq2_input"), unit_hertz=1
            ),
            max_clocks_hertz=values.clocks(
                _top_level(card / "pp_dpm_sclk"), _top_level(card / "pp_dpm_mclk"), unit_hertz=10**6
            ),
            corrected_errors=parse_number(errors.get("ce", "")),
            uncorrected_errors=parse_number(errors.get("ue", "")),
        )


def _temperatures(hwmon: Path) -> tuple[float | None, float | None]:
    """A temperature and the limit of the same sensor. The junction is what throttles first."""
    for sensor in (_JUNCTION, _EDGE):
        if now := values.celsius(read_number(hwmon / f"{sensor}_input"), per_degree=1000):
            return now, values.celsius(read_number(hwmon / f"{sensor}_crit"), per_degree=1000)
    return None, None


def _top_level(path: Path) -> int | None:
    levels = re.findall(r"\b([0-9]{1,5})mhz", read_text(path).lower())
    return max(map(int, levels), default=None)


def _label(path: Path) -> str:
    return values.label(read_text(path))
