"""The GPUs and accelerators on the PCI bus.

Only what the kernel has cached is read, so this neither wakes a card nor hangs with one.
"""

import contextlib
import os
from pathlib import Path

from clexporter.model.device import PciAddress
from clexporter.model.reading import BusDevice
from clexporter.model.text import printable

_DEVICES = "bus/pci/devices"
_CLASSES = (0x03, 0x12)  # display controllers, processing accelerators


def scan_bus(sysfs: str) -> dict[PciAddress, BusDevice]:
    found = {}
    with contextlib.suppress(OSError):
        for path in Path(sysfs, _DEVICES).iterdir():
            with contextlib.suppress(OSError, ValueError):
                if _number(path / "class") >> 16 in _CLASSES:
                    device = _describe(path)
                    found[device.address] = device
    return found


def has_bus(sysfs: str) -> bool:
    return os.path.isdir(Path(sysfs, _DEVICES))  # noqa: PTH112 - Path raises for want of permission


def _describe(path: Path) -> BusDevice:
    driver = path / "driver"
    return BusDevice(
        PciAddress.parse(path.name),
        _number(path / "vendor"),
        _number(path / "device"),
        printable(driver.readlink().name) if driver.is_symlink() else "",
        virtual=(path / "physfn").is_symlink(),
    )


def _number(path: Path) -> int:
    return int(path.read_text(), 16)
