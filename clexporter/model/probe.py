"""What came of a probe."""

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
