"""What can be learnt of a card without opening it. `None` stands for a value not reported.

A field that is annotated with a `Metric` is exported: this is the table of sensors.
"""

from dataclasses import dataclass, field, replace
from enum import StrEnum, auto
from typing import Annotated

from clexporter.model.hardware.device import Device, PciAddress
from clexporter.model.hardware.vendors import DISPLAY


@dataclass(frozen=True, slots=True)
class Metric:
    """How a sensor is exported."""

    name: str
    """After `opencl_device_`."""
    help: str
    label: str = ""
    """Its values are a dictionary's keys, the members of `choices`, or `label_value`."""
    label_value: str = ""
    """For fields that share a metric."""
    choices: tuple[str, ...] = ()
    """For a set: each choice is exported as 1 if it is in the set, else as 0."""
    unless_in: str = ""
    """The field that holds the choices which this card cannot tell. They are left out."""

    def of(self, label_value: str) -> "Metric":
        return replace(self, label_value=label_value)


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
    pci_class: int = DISPLAY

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
THERMAL_THROTTLES = frozenset({Throttle.HARDWARE_THERMAL, Throttle.SOFTWARE_THERMAL})


@dataclass(frozen=True, slots=True)
class Residency:
    """How often an MI300's firmware has looked, and how often it found each slowdown at work."""

    ticks: int
    throttled: dict[Throttle, int]


def describe_throttles(causes: frozenset[Throttle]) -> str:
    return ", ".join(sorted(causes)).replace("_", " ")


class Direction(StrEnum):
    TRANSMIT = auto()
    RECEIVE = auto()


class Codec(StrEnum):
    ENCODER = auto()
    DECODER = auto()


class Activity(StrEnum):
    ENGINE = auto()
    COMPUTE_UNITS = auto()
    TENSOR = auto()
    MEMORY = auto()


class Recovery(StrEnum):
    """What NVIDIA's driver asks for."""

    NONE = auto()
    RESET = auto()
    REBOOT = auto()
    DRAIN_PEERS = auto()
    """Stop the jobs that copy between cards, then ask again."""
    DRAIN_AND_RESET = auto()
    """Running jobs are unharmed, but the card needs a reset before the next."""
    RECOVER_DOMAIN = auto()
    """Of the IMEX service, by which the cards of several hosts share memory."""
    OTHER = auto()
    """An answer of a driver that is newer than this table."""


class FabricState(StrEnum):
    """How far a card has got in joining its NVSwitch fabric."""

    NOT_STARTED = auto()
    IN_PROGRESS = auto()
    READY = auto()
    FAILED = auto()


AWAITING_MANAGER = (FabricState.NOT_STARTED, FabricState.IN_PROGRESS)


class LinkError(StrEnum):
    CRC = auto()
    """Corrected. A sound link has some."""
    REPLAY = auto()
    RECOVERY = auto()
    PACKET = auto()
    """A packet arrived damaged, or was dropped."""
    SYMBOL = auto()
    """NVLink 5's error correction could not mend it."""
    UNCORRECTED = auto()


GIGATRANSFERS = {1: 2.5, 2: 5, 3: 8, 4: 16, 5: 32, 6: 64, 7: 128}
"""A second and lane, by PCIe generation."""


@dataclass(frozen=True, slots=True)
class Link:
    """The PCIe link."""

    width: Annotated[int, Metric("pcie_link_width", "PCIe lanes in use.")]
    max_width: Annotated[
        int, Metric("pcie_link_max_width", "PCIe lanes that both the card and its slot offer.")
    ]
    resting: bool = False
    """It runs below its top speed, as idle links do. Some also shed lanes then."""
    generation: Annotated[
        int | None, Metric("pcie_link_generation", "PCIe generation in use. Idle links lower it.")
    ] = None
    max_generation: Annotated[
        int | None,
        Metric(
            "pcie_link_max_generation", "PCIe generation that both the card and its slot offer."
        ),
    ] = None
    slot_known: bool = True
    """False in a virtual machine, where the real slot may offer less than `max_generation`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fabric:
    """The links to other cards: NVLink or XGMI."""

    state: Annotated[
        FabricState | None,
        Metric(
            "fabric_info", "How far the card has joined its NVSwitch fabric. Always 1.", "state"
        ),
    ] = None
    """`None` where there is no fabric to join."""
    left_out: bool = False
    """The driver does not try to join a fabric. That is a fault only where there is one."""
    restarts: bool = False
    """Without persistence mode each reading sets the card up anew, so the rest is unseen."""
    on_baseboard: bool = False
    """It is an SXM or OAM module, whose links need no bridge."""
    problem: str = ""
    """Why it could not join, or what the driver says is wrong with the fabric."""
    links_up: Annotated[
        int | None, Metric("fabric_links_up", "NVLink or XGMI links that are up.")
    ] = None
    inactive_links: tuple[int, ...] = ()
    """Their numbers. A link that leads nowhere is inactive too."""
    peers: dict[str, bool] = field(default_factory=dict)
    """By the address of each other card that has links: whether they can copy over them."""
    bit_error_rate: Annotated[
        float | None,
        Metric("fabric_bit_error_ratio", "Wrong bits after correction on the worst NVLink."),
    ] = None
    errors: Annotated[
        dict[LinkError, int],
        Metric("fabric_errors_total", "Errors on all NVLink or XGMI links together.", "type"),
    ] = field(default_factory=dict)
    traffic_bytes: Annotated[
        dict[Direction, int],
        Metric("fabric_bytes_total", "Payload on all NVLink or XGMI links together.", "direction"),
    ] = field(default_factory=dict)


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

    @property
    def name(self) -> str:
        """Empty for a job that is neither Slurm's nor a pod."""
        if self.slurm_job:
            return f"Slurm job {self.slurm_job}"
        return f"pod {self.pod_uid}" if self.pod_uid else ""

    @property
    def title(self) -> str:
        """As it starts a sentence."""
        name = self.name or "a job"
        return name[0].upper() + name[1:]


@dataclass(frozen=True, slots=True, order=True)
class Process:
    """One of a job that is neither Slurm's nor a pod. Only commands show it, and never HTTP."""

    pid: int
    name: str
    uid: int


_ECC_ERRORS = Metric(
    "ecc_errors_total", "Memory errors since the kernel's driver was loaded.", "type"
)
_SRAM_ERRORS = Metric(
    "sram_errors_total", "Errors in caches and registers since the driver was loaded.", "type"
)
_REMAPPED_ROWS = Metric(
    "remapped_rows",
    "Memory rows that were replaced by spares, by the type of error that led to it.",
    "type",
)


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
    mps: bool = False
    """An MPS server or one of its clients is on it."""
    host_memory: bool = False
    """Its memory is the host's, or a NUMA node of the host, so its use shows no job."""

    busy: bool | None = None
    """A job is on it. An idle desktop is none. Our own workers count, if they have it open."""
    workloads: tuple[Workload, ...] = ()
    processes: tuple[int, ...] | None = None
    """The IDs of those that compute on it, as the driver gives them."""
    plain_processes: tuple[Process, ...] = ()
    """Those of them that belong to none of `workloads`, where they can be seen."""
    hides_processes: bool = False
    """The driver may leave out those of other PID namespaces."""
    utilization_ratio: Annotated[
        float | None,
        Metric(
            "utilization_ratio", "Share of the time in which a kernel ran, our probes included."
        ),
    ] = None
    memory_utilization_ratio: Annotated[
        float | None,
        Metric(
            "memory_utilization_ratio", "Share of the time in which memory was read or written."
        ),
    ] = None
    codec_utilization_ratios: Annotated[
        dict[Codec, float],
        Metric("codec_utilization_ratio", "Use of the video encoder or decoder.", "codec"),
    ] = field(default_factory=dict)
    activity_ratios: Annotated[
        dict[Activity, float],
        Metric(
            "activity_ratio",
            "How active this part was: since the last reading while all NVIDIA"
            " cards have jobs, else over about 0.1 s.",
            "part",
        ),
    ] = field(default_factory=dict)
    memory_used_bytes: Annotated[
        int | None, Metric("memory_used_bytes", "Memory in use, our probes' included.")
    ] = None
    memory_free_bytes: Annotated[
        int | None, Metric("memory_free_bytes", "Memory that is neither in use nor reserved.")
    ] = None
    memory_reserved_bytes: Annotated[
        int | None, Metric("memory_reserved_bytes", "Memory that the driver keeps for itself.")
    ] = None
    leaked_bytes: Annotated[
        int | None,
        Metric(
            "memory_leaked_bytes",
            "Memory of an idle card that processes which no longer exist hold. Left out otherwise.",
        ),
    ] = None

    temperature_celsius: Annotated[
        float | None, Metric("temperature_celsius", "Temperature of the chip.")
    ] = None
    memory_temperature_celsius: Annotated[
        float | None, Metric("memory_temperature_celsius", "Temperature of the memory.")
    ] = None
    slowdown_temperature_celsius: float | None = None
    power_watts: Annotated[float | None, Metric("power_watts", "Power that the card draws.")] = None
    power_limit_watts: Annotated[
        float | None, Metric("power_limit_watts", "The power limit in force.")
    ] = None
    energy_joules: Annotated[
        float | None, Metric("energy_joules_total", "Energy used since the driver set up the card.")
    ] = None
    """It never stands still, so a fall shows that the card was reset or its driver reloaded."""
    clocks_hertz: Annotated[
        dict[Clock, float],
        Metric("clock_hertz", "The present rate of the core or memory clock.", "clock"),
    ] = field(default_factory=dict)
    max_clocks_hertz: dict[Clock, float] = field(default_factory=dict)
    clocks_locked: bool | None = None
    """An administrator's setting holds the clocks down."""
    memory_bus_bits: int | None = None
    throttles: Annotated[
        frozenset[Throttle] | None,
        Metric(
            "throttled",
            "1 if this cause holds the clocks down.",
            "cause",
            choices=(*Throttle,),
            unless_in="unseen_throttles",
        ),
    ] = None
    unseen_throttles: frozenset[Throttle] = frozenset()
    residency: Residency | None = None
    throttled_seconds: Annotated[
        dict[Throttle, float],
        Metric(
            "throttled_seconds_total", "Time for which this cause held the clocks down.", "cause"
        ),
    ] = field(default_factory=dict)

    link: Link | None = None
    pcie_replays: Annotated[
        int | None, Metric("pcie_replays_total", "PCIe packets that had to be sent again.")
    ] = None
    pcie_bytes_per_second: Annotated[
        dict[Direction, float],
        Metric(
            "pcie_bytes_per_second",
            "PCIe traffic: over the same time as the activity, or on cards without that, 20 ms.",
            "direction",
        ),
    ] = field(default_factory=dict)
    fabric: Fabric | None = None
    linkless: bool = False
    """The driver says that it has no link to other cards. Links that go unread are not this."""

    recovery_action: Annotated[
        Recovery | None,
        Metric("recovery_action_info", "What the driver asks for, or `none`. Always 1.", "action"),
    ] = None
    """`None` if the driver is too old to be asked."""
    reset_required: bool = False
    """The driver refused a query because the card needs a reset."""
    inforom_corrupt: bool | None = None
    """Seldom known, since the check is slow."""

    corrected_errors: Annotated[int | None, _ECC_ERRORS.of("corrected")] = None
    uncorrected_errors: Annotated[int | None, _ECC_ERRORS.of("uncorrected")] = None
    deferred_errors: Annotated[int | None, _ECC_ERRORS.of("deferred")] = None
    """Uncorrectable errors in data that nothing has read yet. Only AMD counts them."""
    corrected_in_probe: int | None = None
    """Only in a probe's own readings: the growth of `corrected_errors` since it began."""
    uncorrected_blocks: Annotated[
        dict[str, int],
        Metric(
            "block_errors_total",
            "Uncorrected and deferred errors in one of AMD's RAS blocks other than memory.",
            "block",
        ),
    ] = field(default_factory=dict)
    sram_corrected_errors: Annotated[int | None, _SRAM_ERRORS.of("corrected")] = None
    sram_uncorrected_errors: Annotated[int | None, _SRAM_ERRORS.of("uncorrected")] = None
    sram_threshold_exceeded: Annotated[
        bool | None,
        Metric("sram_threshold_exceeded", "1 if its SRAM errors qualify the card for return."),
    ] = None
    rows_remapped_corrected: Annotated[int | None, _REMAPPED_ROWS.of("corrected")] = None
    rows_remapped_uncorrected: Annotated[int | None, _REMAPPED_ROWS.of("uncorrected")] = None
    remap_pending: Annotated[
        bool | None,
        Metric("remap_pending", "1 if a row will be remapped at the card's next reset."),
    ] = None
    remap_failed: Annotated[
        bool | None, Metric("remap_failed", "1 if a row could not be remapped.")
    ] = None
    banks_without_spare_rows: Annotated[
        int | None, Metric("banks_without_spare_rows", "Memory banks that have no spare row left.")
    ] = None
    retired_pages: Annotated[
        int | None, Metric("retired_pages", "Memory pages that were taken out of use after errors.")
    ] = None
    retired_pages_limit: int | None = None
    """At this many, the card's maker considers it worn out."""
    retirement_pending: Annotated[
        bool | None,
        Metric("retirement_pending", "1 if a page will be retired at the card's next reset."),
    ] = None
    repair_pending: Annotated[
        bool | None,
        Metric(
            "repair_pending", "1 if a spare memory channel or unit takes over at the next reset."
        ),
    ] = None
    unrepairable: Annotated[
        bool | None,
        Metric(
            "memory_unrepairable", "1 if the driver says that faulty memory cannot be repaired."
        ),
    ] = None

    @property
    def leak(self) -> str:
        """In words, with the cure."""
        if not self.leaked_bytes:
            return ""
        return (
            f"{self.leaked_bytes / 2**30:.1f} GiB of its memory is held by processes that no longer"
            " exist. End their children, which `fuser -v /dev/nvidia* /dev/kfd` lists."
            " If there are none, reset the card."
        )

    def is_loaded(self, least_utilization: float) -> bool:
        """Whether it computes. A process that merely holds the card leaves it at rest."""
        if self.utilization_ratio is None:
            return bool(self.busy) and self.mig  # which hides the utilisation
        return bool(self.busy) and self.utilization_ratio >= least_utilization

    def is_of(self, device: Device) -> bool:
        """False if the slot's card was swapped between the reading and the listing."""
        return self.mig or not (self.uuid and device.uuid) or self.uuid == device.uuid
