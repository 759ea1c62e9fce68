"""What can be learnt of a card without opening it. `None` stands for a value not reported."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from clexporter.model.device import Device, PciAddress


@dataclass(frozen=True, slots=True)
class Paths:
    sysfs: str = "/sys"
    procfs: str = "/proc"
    kmsg: str = "/dev/kmsg"


@dataclass(frozen=True, slots=True)
class BusDevice:
    """A display or accelerator function on the PCI bus."""

    address: PciAddress
    vendor_id: int
    device_id: int
    kernel_driver: str = ""
    virtual: bool = False
    """An SR-IOV slice of another function."""

    @property
    def passed_through(self) -> bool:
        """It is set aside for a virtual machine."""
        return "vfio" in self.kernel_driver or self.kernel_driver in ("pci-stub", "pciback")


class Clock(StrEnum):
    CORE = auto()
    MEMORY = auto()


class Throttle(StrEnum):
    POWER_CAP = auto()
    SOFTWARE_THERMAL = auto()
    HARDWARE_SLOWDOWN = auto()
    HARDWARE_THERMAL = auto()
    POWER_BRAKE = auto()


HARDWARE_THROTTLES = frozenset(
    {Throttle.HARDWARE_SLOWDOWN, Throttle.HARDWARE_THERMAL, Throttle.POWER_BRAKE}
)


def describe_throttles(causes: frozenset[Throttle]) -> str:
    return ", ".join(sorted(causes)).replace("_", " ")


@dataclass(frozen=True, slots=True)
class Link:
    width: int
    max_width: int
    """The most that both the card and its slot offer."""
    resting: bool = False
    """It runs below its top speed, as idle links do. Some also shed lanes then."""


@dataclass(frozen=True, slots=True)
class Xid:
    """An event that NVIDIA's kernel module logged."""

    code: int
    sequence: int
    """Its number in the kernel's log, which only grows until a reboot."""
    age_seconds: float


@dataclass(frozen=True, slots=True, order=True)
class Workload:
    pod_uid: str = ""
    slurm_job: str = ""


@dataclass(frozen=True, slots=True, kw_only=True)
class Reading:
    """One physical card's sensors."""

    address: PciAddress
    asleep: bool = False
    """It is runtime-suspended, so nothing that would wake it was read."""

    model: str = ""
    uuid: str = ""
    """Spelled as `Device.uuid`."""
    serial: str = ""
    vbios: str = ""
    exclusive: bool = False
    mig: bool = False

    busy: bool | None = None
    """A job is on it. An idle desktop is none. Our own workers count, if they have it open."""
    workloads: tuple[Workload, ...] = ()
    utilization_ratio: float | None = None
    memory_used_bytes: int | None = None
    memory_free_bytes: int | None = None

    temperature_celsius: float | None = None
    slowdown_temperature_celsius: float | None = None
    power_watts: float | None = None
    power_limit_watts: float | None = None
    clocks_hertz: dict[Clock, float] = field(default_factory=dict)
    max_clocks_hertz: dict[Clock, float] = field(default_factory=dict)
    memory_bus_bits: int | None = None
    throttles: frozenset[Throttle] | None = None
    link: Link | None = None

    corrected_errors: int | None = None
    uncorrected_errors: int | None = None
    """Both count from when the kernel's driver was loaded."""
    rows_remapped_corrected: int | None = None
    rows_remapped_uncorrected: int | None = None
    remap_pending: bool | None = None
    remap_failed: bool | None = None
    xids: tuple[Xid, ...] | None = None
    """The latest in the kernel's log, oldest first."""

    def is_of(self, device: Device) -> bool:
        """False if the slot's card was swapped between the reading and the listing."""
        return self.mig or not (self.uuid and device.uuid) or self.uuid == device.uuid
