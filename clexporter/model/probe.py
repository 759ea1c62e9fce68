"""The tests of a probe, and what came of one."""

from dataclasses import dataclass, field
from enum import StrEnum, auto

from clexporter.model.findings import Findings
from clexporter.model.plan import Level


class Outcome(StrEnum):
    OK = auto()
    BUSY = auto()
    WRONG_RESULT = auto()
    TIMEOUT = auto()
    CRASH = auto()
    ERROR = auto()


class Unit(StrEnum):
    OPERATIONS_PER_SECOND = "op/s"
    BYTES_PER_SECOND = "B/s"
    SECONDS = "s"


UNITS = {
    "fp32": Unit.OPERATIONS_PER_SECOND,
    "fp64": Unit.OPERATIONS_PER_SECOND,
    "fp16": Unit.OPERATIONS_PER_SECOND,
    "int32": Unit.OPERATIONS_PER_SECOND,
    "tensor": Unit.OPERATIONS_PER_SECOND,
    "memory_read": Unit.BYTES_PER_SECOND,
    "memory_write": Unit.BYTES_PER_SECOND,
    "memory_copy": Unit.BYTES_PER_SECOND,
    "host_to_device": Unit.BYTES_PER_SECOND,
    "device_to_host": Unit.BYTES_PER_SECOND,
    "launch_latency": Unit.SECONDS,
}
"""Every figure that a probe can give, in the order in which they are shown."""

Figures = dict[str, float]


@dataclass(frozen=True, slots=True)
class ProbeResult:
    outcome: Outcome
    detail: str = ""
    figures: Figures = field(default_factory=dict)
    """Empty unless the outcome is ok."""
    duration_seconds: float = 0.0
    """From the worker's start to its end."""
    busy_seconds: float | None = None
    """How long the device spent on the probe's kernels and transfers."""
    host_timed: bool = False
    """The driver's timer was not believed, so the host's clock gave some figures."""
    host_at_fault: bool = False
    """The host is misconfigured, so the error says nothing about the device."""
    level: Level = Level.QUICK
    contended: bool = False
    """Something else used the device, so the figures are not its best."""
    restricted: bool = False
    """Scheduling controls held the probe to a part of the device."""
    conditions: str = ""
    """All that the figures depend on besides the card's health. Each has its own baseline."""
    findings: Findings = field(default_factory=Findings)

    @property
    def failed(self) -> bool:
        return self.outcome not in (Outcome.OK, Outcome.BUSY) and not self.host_at_fault
