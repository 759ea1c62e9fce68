"""An installed OpenCL driver, and what came of asking it for its devices."""

from dataclasses import dataclass
from enum import StrEnum, auto

from clexporter.model.cause import Cause
from clexporter.model.hardware.device import Device, PciAddress, Platform


@dataclass(frozen=True, slots=True)
class Driver:
    name: str
    library: str
    """A path, or a name for the dynamic linker to find. Empty if `source` names none."""
    source: str
    """The `.icd` file or the environment variable that names the library."""


class DriverStatus(StrEnum):
    OK = auto()
    NO_DEVICES = auto()
    NOT_INSTALLED = auto()
    LOAD_FAILED = auto()
    TIMEOUT = auto()
    CRASH = auto()
    ERROR = auto()
    PAUSED = auto()
    """It was not asked, since it could open a card that is paused."""


@dataclass(frozen=True, slots=True)
class Listing:
    driver: Driver
    status: DriverStatus
    detail: str = ""
    platforms: tuple[Platform, ...] = ()
    devices: tuple[Device, ...] = ()
    cause: Cause | None = None
    """Set if the host stood in the way, so that it says nothing of any card.

    `detail` then has the cure.
    """
    hidden: frozenset[PciAddress] = frozenset()
    """The cards that it lists only without this process's variables, if that was tried."""
    lost: frozenset[PciAddress] = frozenset()
    """Those of its vendor that it lacks then too, though this process may open them."""

    @property
    def up(self) -> bool:
        return self.status is DriverStatus.OK

    @property
    def unasked(self) -> bool:
        """The host or a pause stood in the way, so it says nothing of any card."""
        return self.cause is not None or self.status is DriverStatus.PAUSED

    @property
    def broken(self) -> bool:
        """It loaded and then failed, so nobody knows what it would have listed."""
        return self.status in (DriverStatus.TIMEOUT, DriverStatus.CRASH, DriverStatus.ERROR)

    @property
    def cure(self) -> str:
        return "" if self.cause else _CURES.get(self.status, "")


_CURES = {
    DriverStatus.NO_DEVICES: (
        "If this host has that vendor's cards, check that the kernel module is loaded, and that"
        " this user may open /dev/nvidia*, /dev/kfd or /dev/dri (groups render and video)."
    ),
    DriverStatus.NOT_INSTALLED: (
        "Reinstall it. If it is installed, check OCL_ICD_VENDORS and /etc/OpenCL/vendors."
    ),
    DriverStatus.LOAD_FAILED: "Reinstall the driver, or remove the entry that names it.",
    DriverStatus.TIMEOUT: (
        "Look for a stuck card in the kernel log (dmesg). If the driver is only slow to start,"
        " raise --inventory.timeout."
    ),
    DriverStatus.CRASH: "Check that the driver's libraries match its kernel module.",
    DriverStatus.ERROR: "Look for the cause in the kernel log (dmesg), and try clinfo.",
}
